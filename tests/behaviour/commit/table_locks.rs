//! Commits to one table are kept apart across replicas, over an upstream that would lose one of two racing transactions.

use futures_util::future::join_all;

use crate::support::proxy::Gate;
use crate::support::world::{RARE_POLLS, SHORT_TIMEOUTS};
use crate::support::*;

/// Appends `id` to each of these tables: in a transaction, or for an odd `id` and one table, in a plain commit.
async fn write(client: &Client, names: &[&str], id: i64) -> Reply {
    let mut changes = Vec::new();
    for name in names {
        changes.push((*name, append(&client.load(name).await, id)));
    }
    match &changes[..] {
        [(name, commit)] if id % 2 == 1 => client.post(&format!("$/{name}"), commit).await,
        _ => {
            client
                .post("~/transactions/commit", &transaction(&changes))
                .await
        }
    }
}

#[tokio::test]
async fn db_every_acknowledged_commit_is_in_all_of_its_tables_and_no_other_is() {
    let world = World::new().await;
    world.race_transactions().await;
    let other = world.another_replica().await;
    for name in ["a", "b"] {
        world.admin.create(name).await;
    }
    let writer = async |at: i64, base: &str, names: &'static [&'static str]| {
        let mut acknowledged = Vec::new();
        for id in at * 100..at * 100 + 12 {
            let reply = write(&world.admin.at(base), names, id).await;
            assert!([200, 204, 409].contains(&reply.status), "{}", reply.text);
            acknowledged.extend(
                names
                    .iter()
                    .filter(|_| reply.status != 409)
                    .map(|name| (*name, id)),
            );
        }
        acknowledged
    };
    let one = &world.gateway.base;
    let two = &other.base;
    let writers = [
        writer(1, one, &["a"]),
        writer(2, two, &["a"]),
        writer(3, one, &["a", "b"]),
        writer(4, two, &["b", "a"]),
    ];
    let mut acknowledged = join_all(writers).await.concat();
    let mut stored = Vec::new();
    for name in ["a", "b"] {
        stored.extend(
            snapshot_ids(&world.admin.load(name).await["metadata"])
                .into_iter()
                .map(|id| (name, id)),
        );
    }
    acknowledged.sort_unstable();
    stored.sort_unstable();
    assert!(stored.len() >= 12, "{stored:?}");
    assert_eq!(acknowledged, stored);
}

#[tokio::test]
async fn db_a_transaction_waits_for_as_long_as_an_earlier_commit_may_land_and_a_plain_commit_does_not()
 {
    let (world, created) =
        World::with_orders(&[("commits.wait", "1s"), ("upstream.timeout", "6s")]).await;
    world.upstream_proxy.always(
        |request| request.body.contains("snap-1.avro"),
        Fault::LoseBefore,
    );
    world
        .admin
        .post("$/orders", &append(&created, 1))
        .await
        .is(500);
    world.upstream_proxy.take();
    write(&world.admin, &["orders"], 2)
        .await
        .refused(503, "Earlier commits to the same table");
    assert_eq!(world.upstream_proxy.take_commit_count(), 0);
    write(&world.admin, &["orders"], 3).await.is(200);
    world.wait_until_settled().await;
    write(&world.admin, &["orders"], 4).await.is(204);
}

#[tokio::test]
async fn db_a_commit_that_waited_while_its_table_was_closed_is_not_sent() {
    let (world, _) = World::with_orders(RARE_POLLS).await;
    let other = world.another_replica().await;
    let gate = Gate::default();
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::HoldAfter(gate.clone()));
    let first = set_property("first", "");
    let second = set_property("second", "");
    let queued = async {
        gate.reached().await;
        let close = async {
            eventually("it is in the ledger", async || {
                world.admin.ledger().await.len() == 2
            })
            .await;
            world.admin.at(&other.base).delete("$/orders").await.is(204);
            gate.open();
        };
        tokio::join!(world.admin.post("$/orders", &second), close).0
    };
    let (first, second) = tokio::join!(world.admin.post("$/orders", &first), queued);
    assert_eq!((first.status, second.status), (200, 404));
    assert!(world.only_upstream_table().await["properties"]["second"].is_null());
}

#[tokio::test]
async fn db_a_refused_commit_frees_no_location_that_another_uses() {
    let (world, _) = World::with_orders(&[]).await;
    let place = format!("file://{}/upstream/elsewhere", world.dir.path().display());
    let gate = Gate::default();
    let used = set_property("write.data.path", &place);
    let refused = with(
        used.clone(),
        &json!({"requirements": [{"type": "assert-current-schema-id", "current-schema-id": 9}]}),
    );
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::HoldAfter(gate.clone()));
    let meanwhile = async {
        gate.reached().await;
        let release = async {
            eventually("it is in the ledger", async || {
                world.admin.ledger().await.len() == 2
            })
            .await;
            gate.open();
        };
        tokio::join!(world.admin.post("$/orders", &used), release).0
    };
    let (first, second) = tokio::join!(world.admin.post("$/orders", &refused), meanwhile);
    first.is(409);
    second.refused(409, "have just changed");
    assert!(world.only_upstream_table().await["properties"]["write.data.path"].is_null());

    world.admin.post("$/orders", &used).await.is(200);
    world.admin.post("$/orders", &refused).await.is(409);
    world
        .admin
        .post("$", &with(table("rival"), &json!({"location": place})))
        .await
        .refused(400, "overlaps");
}

#[tokio::test]
async fn db_census_finds_a_commit_that_the_upstream_acknowledged_and_lost() {
    let (world, created) = World::with_orders(SHORT_TIMEOUTS).await;
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::Answer(204, String::new()));
    write(&world.admin, &["orders"], 2).await.is(204);
    write(&world.admin, &["orders"], 4).await.is(204);
    let census = world.run("census --json").await.exits(1);
    assert_eq!(
        census.finding_counts(),
        ["ok present 1", "wrong lost commit 1"]
    );
    assert!(census.output.contains("the newest being 2"));

    // Going back on purpose is no loss.
    let back = json!({"name": "orders", "metadata-location": created["metadata-location"], "overwrite": true});
    world
        .admin
        .post("~/namespaces/sales/register", &back)
        .await
        .is(200);
    assert_eq!(
        world.run("census --json").await.exits(0).finding_counts(),
        ["ok present 1"]
    );
}

#[tokio::test]
async fn db_commits_to_one_table_go_upstream_one_at_a_time() {
    let (world, _) = World::with_orders(&[]).await;
    world.admin.create("other").await;
    let gate = Gate::default();
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::HoldBefore(gate.clone()));
    let bodies: Vec<_> = (0..24)
        .map(|n| set_property(&format!("k{n}"), "v"))
        .collect();
    let watch = async {
        gate.reached().await;
        eventually("all have their intents", async || {
            world.admin.ledger().await.len() == 24
        })
        .await;
        world
            .admin
            .post("$/other", &set_property("a", "b"))
            .await
            .is(200);
        assert_eq!(world.upstream_proxy.take_commit_count(), 2);
        gate.open();
    };
    let writers = futures_util::future::join_all(
        bodies.iter().map(|body| world.admin.post("$/orders", body)),
    );
    assert!(
        tokio::join!(writers, watch)
            .0
            .iter()
            .all(|reply| reply.status == 200)
    );
    assert_eq!(
        world.admin.load("orders").await["metadata"]["properties"]
            .as_object()
            .unwrap()
            .len(),
        24
    );
}
