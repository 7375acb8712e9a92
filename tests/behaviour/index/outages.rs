//! The Index is down, refuses writes, or has a full disk.

use crate::support::world::{RARE_POLLS, SHORT_TIMEOUTS};
use crate::support::*;

#[tokio::test]
async fn db_with_the_index_down_reads_go_on_for_a_while_and_no_write_goes_upstream() {
    let settings = [
        SHORT_TIMEOUTS,
        &[("index.max_staleness", "12s"), ("index.timeout", "1s")],
    ]
    .concat();
    let (world, created) = World::with_orders(&settings).await;
    let admin = &world.admin;
    let landed = append(&created, 1);
    let next = append(&admin.post("$/orders", &landed).await.is(200), 2);
    world.index.set_down(true).await;
    world.upstream_proxy.take();

    admin
        .with("x-request-id", "in-the-dark")
        .load("orders")
        .await;
    admin.get("$/missing").await.is(404);
    let body = table("t");
    let property = set_property("a", "b");
    let replies = tokio::join!(
        admin.post("$", &body),
        admin.post("$/orders", &property),
        admin.delete("$/orders?purgeRequested=true"),
        admin.post("$/orders", &next),
        admin.post("$/orders", &landed),
    );
    // With no ledger, a snapshot's commit may be a resend, and is never refused.
    assert_eq!(
        [
            replies.0.status,
            replies.1.status,
            replies.2.status,
            replies.3.status,
            replies.4.status
        ],
        [503, 503, 503, 500, 200]
    );

    eventually("reads fail closed", async || {
        admin.get("$/orders").await.status == 503
    })
    .await;
    admin.get("$/missing").await.refused(503, "Index");
    admin.get("/readyz").await.is(503);
    admin.get("/healthz").await.is(200);
    admin.post("$/orders", &next).await.is(500);
    assert!(
        world
            .upstream_proxy
            .take()
            .iter()
            .all(|request| request.method == "GET")
    );

    world.index.set_down(false).await;
    eventually("it is ready again", async || {
        admin.get("/readyz").await.status == 200
    })
    .await;
    admin.post("$/orders", &next).await.is(200);
    let kept = "SELECT id FROM access_events WHERE request_id = 'in-the-dark'";
    eventually("the outage's events are stored", async || {
        !world.index.column(kept).await.is_empty()
    })
    .await;
}

#[tokio::test]
async fn db_a_commit_that_landed_is_a_success_even_if_the_index_then_fails() {
    let (world, _) = World::with_orders(&[]).await;
    world.index.block_writes("dataset_transactions").await;
    world
        .admin
        .post("$/orders", &set_property("leaves", "no evidence"))
        .await
        .is(200);
    assert_eq!(world.admin.ledger().await, ["pending"]);
    world.index.allow_writes("dataset_transactions").await;
    world.wait_until_settled().await;
    assert_eq!(world.admin.ledger().await, ["committed"]);
}

/// The gateway may write no file past its first byte, and then may again. PostgreSQL is told to say the same.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn db_on_a_full_disk_a_write_surely_fails_and_the_replica_is_not_ready() {
    let (mut world, created) = World::with_orders(&[]).await;
    let landed = append(&created, 1);
    let next = append(&world.admin.post("$/orders", &landed).await.is(200), 2);
    world.gateway.kill();
    let mut serve = std::process::Command::new("sh");
    let plain = process::command(&world.settings);
    serve
        .env_clear()
        .envs(plain.get_envs().map(|(name, value)| (name, value.unwrap())));
    serve
        .args(["-c", "trap '' XFSZ; exec \"$0\" serve"])
        .arg(plain.get_program());
    let gateway = process::Replica::start(serve).await;
    let admin = world.admin.at(&gateway.base);

    world.index.set_full(true, gateway.id()).await;
    admin.post("$/orders", &next).await.refused(503, "no room");
    admin
        .post("~/namespaces", &json!({"namespace": ["new"]}))
        .await
        .refused(503, "no room");
    admin.post("$/orders", &landed).await.is(200);
    admin.get("/readyz").await.is(503);

    world.index.set_full(false, gateway.id()).await;
    eventually("it is ready again", async || {
        admin.get("/readyz").await.status == 200
    })
    .await;
    admin.post("$/orders", &next).await.is(200);
}

#[tokio::test]
async fn db_a_replica_that_is_cut_off_does_not_deny_what_another_may_have_made() {
    let settings = [RARE_POLLS, SHORT_TIMEOUTS, &[("index.heartbeat", "10min")]].concat();
    let (world, _) = World::with_orders(&settings).await;
    let other = world.another_replica().await;
    let there = world.admin.at(&other.base);
    let newcomer = world.principal("newcomer", &[]).await;
    world.index.set_down(true).await;

    // There is no such table, and no such grant, but this replica cannot know that.
    there.load("orders").await;
    there.get("$/new").await.refused(503, "Index");
    let newcomer = newcomer.at(&other.base);
    newcomer.get("$/orders").await.refused(503, "Index");
}
