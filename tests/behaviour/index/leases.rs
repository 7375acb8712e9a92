//! Loads go by a lease and ask the Index nothing, and writers wait for those leases.

use std::time::Duration;

use tokio::time::timeout;

use crate::support::process::Replica;
use crate::support::world::LONG_LEASES;
use crate::support::*;

const STALE_UNTIL: &str = "x-icefront-stale-until";

async fn shown(client: &Client) -> Vec<i64> {
    snapshot_ids(&client.load("orders").await["metadata"])
}

#[tokio::test]
async fn db_a_table_is_loaded_without_the_index_once_it_is_quiet_again() {
    for freshness in ["index", "upstream"] {
        let (world, _) = World::with_orders(&[("cache.freshness", freshness)]).await;
        let other = world.another_replica().await;
        let there = world.admin.at(&other.base);
        there.wait_until_leased("orders").await;

        world.admin.append("orders", 1).await.is(200);
        assert_eq!(shown(&there).await, [1]);
        for client in [&there, &world.admin] {
            client.wait_until_leased("orders").await;
            assert_eq!(shown(client).await, [1]);
        }
    }
}

#[tokio::test]
async fn db_a_commit_that_ends_a_tables_quiet_waits_for_the_lease_and_the_next_does_not() {
    let (world, created) = World::with_orders(LONG_LEASES).await;
    let other = world.another_replica().await;
    let there = world.admin.at(&other.base);
    there.wait_until_leased("orders").await;

    let first = world.admin.post("$/orders", &append(&created, 1)).await;
    assert_eq!(shown(&there).await, [1]);
    assert!(first.header("server-timing").contains("replicas"));

    let second = world.admin.post("$/orders", &append(&first.json, 2)).await;
    assert_eq!(shown(&there).await, [1, 2]);
    assert!(!second.header("server-timing").contains("replicas"));
}

#[tokio::test]
async fn db_a_lone_replica_never_waits_and_shows_its_own_commit() {
    let (world, created) = World::with_orders(LONG_LEASES).await;
    let mut other = world.another_replica().await;
    other.terminate();
    other.exit().await;
    world.principal("reader", &[("viewer", ORDERS)]).await;
    world.admin.wait_until_leased("orders").await;

    for reply in [
        world.admin.post("$/orders", &append(&created, 1)).await,
        world.admin.revoke("reader", "viewer", ORDERS).await,
    ] {
        assert!(reply.status < 300 && reply.header(STALE_UNTIL).is_empty());
        assert!(!reply.header("server-timing").contains("replicas"));
    }
    assert_eq!(shown(&world.admin).await, [1]);
}

#[tokio::test]
async fn db_a_resend_and_the_feed_wait_as_the_commit_does() {
    for by_feed in [false, true] {
        let (world, created) = World::with_orders(LONG_LEASES).await;
        let other = world.another_replica().await;
        let there = world.admin.at(&other.base);
        let commit = append(&created, 1);
        let cursor = world.admin.get("@/changes?after=now").await.is(200)["next"].take();
        there.wait_until_leased("orders").await;

        let hear_of_it = async {
            let has_landed = async || world.admin.ledger().await == ["committed"];
            eventually("it has landed", has_landed).await;
            if by_feed {
                let path = format!("@/changes?after={}", cursor.as_str().unwrap());
                let changes = world.admin.get(&path).await.is(200);
                assert_eq!(each(&changes["changes"], "type"), ["commit"]);
            } else {
                world.admin.post("$/orders", &commit).await.is(200);
            }
            assert_eq!(shown(&there).await, [1], "by the feed: {by_feed}");
        };
        let (reply, ()) = tokio::join!(world.admin.post("$/orders", &commit), hear_of_it);
        reply.is(200);
    }
}

#[tokio::test]
async fn db_what_is_taken_away_is_gone_from_every_replica_once_that_is_answered() {
    let (world, _) = World::with_orders(LONG_LEASES).await;
    let other = world.another_replica().await;
    let admin = &world.admin;
    let there = admin.at(&other.base);
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    let reader = reader.at(&other.base);

    reader.wait_until_leased("orders").await;
    admin.revoke("reader", "viewer", ORDERS).await.is(204);
    reader.get("$/orders").await.is(404);

    admin.grant("reader", "viewer", ORDERS).await.is(204);
    reader.wait_until_leased("orders").await;
    let disable = admin.send("PATCH", "@/principals/reader", r#"{"disabled":true}"#);
    disable.await.is(200);
    reader.get("$/orders").await.is(401);

    there.wait_until_leased("orders").await;
    admin.delete("$/orders").await.is(204);
    assert_eq!(there.tables().await, [""; 0]);
    there.get("$/orders").await.is(404);
}

/// A replica that is stopped in the middle of a write keeps its lock, and SQLite then lets no one write.
async fn stop_between_writes(world: &World, replica: &Replica) {
    eventually("it is stopped with no lock", async || {
        replica.signal("STOP");
        let write = world.index.accepts("UPDATE replicas SET id = id");
        let is_free = timeout(Duration::from_secs(1), write).await == Ok(true);
        if !is_free {
            replica.signal("CONT");
        }
        is_free
    })
    .await;
}

#[tokio::test]
async fn db_a_revoke_says_until_when_a_replica_that_has_stopped_may_still_allow() {
    let (world, _) = World::with_orders(&[("index.max_staleness", "10min")]).await;
    let stopped = world.another_replica().await;
    world.principal("reader", &[("viewer", ORDERS)]).await;
    stop_between_writes(&world, &stopped).await;

    let began = now_ms();
    let reply = world.admin.revoke("reader", "viewer", ORDERS).await;
    let until = stale_until_ms(&reply).unwrap();
    assert!((began..=now_ms()).contains(&(until - 600_000)), "{until}");
    reply.is(204);

    let again = world.run("revoke reader viewer main.sales.orders").await;
    assert!(again.exits(0).errors.contains("has not confirmed"));
    let grant = world.admin.grant("reader", "viewer", SALES).await;
    assert_eq!(grant.header(STALE_UNTIL), "");

    stopped.signal("CONT");
    eventually("it confirms a revoke", async || {
        let reply = world.admin.revoke("reader", "viewer", SALES).await;
        reply.status == 204 && reply.header(STALE_UNTIL).is_empty()
    })
    .await;
}

#[tokio::test]
async fn db_the_row_of_a_replica_that_died_goes_once_it_could_serve_no_more() {
    let world = World::with(&[("index.max_staleness", "1s")]).await;
    let replicas = async || world.index.column("SELECT id FROM replicas").await;
    let first = replicas().await;
    world.another_replica().await.kill();
    assert_eq!(replicas().await.len(), 2);
    eventually("its row is gone", async || replicas().await == first).await;
}
