//! A copy of the Index is served, beside the original or in its place.

use crate::support::index::TestIndex;
use crate::support::process::Replica;
use crate::support::world::QUICK_HEARTBEAT;
use crate::support::*;

impl World {
    async fn copy_index(&self) -> TestIndex {
        self.index.copy(&self.dir.path().join("copy")).await
    }

    async fn serve(&self, copy: &TestIndex) -> Replica {
        let mut serve = process::command(&self.settings);
        serve.arg("serve").env("ICEFRONT__INDEX__URL", &copy.url);
        Replica::start(serve).await
    }
}

#[tokio::test]
async fn db_a_copy_that_is_served_beside_the_original_finds_out_and_changes_nothing() {
    let (world, created) = World::with_orders(&[("index.heartbeat", "2s")]).await;
    world.wait_until_journaled().await;
    // The copy has the last heartbeat, so only the next can show what it is.
    let copy = world.copy_index().await;
    let replica = world.serve(&copy).await;
    let admin = world.admin.at(&replica.base);
    world.upstream_proxy.take();

    admin
        .delete("$/orders?purgeRequested=true")
        .await
        .refused(503, "is a copy");
    admin
        .post("$/orders", &append(&created, 1))
        .await
        .refused(500, "is a copy");
    admin.get("$/orders").await.refused(503, "is a copy");
    let mut recover = world.command("recover --apply");
    recover.env("ICEFRONT__INDEX__URL", &copy.url);
    assert!(
        process::finish(recover)
            .await
            .2
            .contains("Replicas are running on another Index")
    );
    assert!(
        world
            .upstream_proxy
            .take()
            .iter()
            .all(|request| request.method == "GET")
    );
    world.admin.append("orders", 2).await.is(200);
    assert_eq!(snapshot_ids(&world.only_upstream_table().await), [2]);
}

#[tokio::test]
async fn db_a_copy_finishes_no_drop_and_no_purge_of_its_own() {
    let (world, _) = World::with_orders(&[manifests::LOCAL]).await;
    let unregistered = world.admin.create("left").await["metadata-location"].take();
    world
        .admin
        .post("$/left/unregister", &json!({}))
        .await
        .is(200);
    world.admin.delete("$/orders").await.is(204);
    let copy = world.copy_index().await;
    let overdue = r#"UPDATE datasets SET state = 'deleting', pending = '{"deleting":{"since":1,"purge":true}}' WHERE name = 'orders';
        UPDATE datasets SET pending = REPLACE(pending, '"purge":null', '"purge":{"since":1}') WHERE state = 'remains'"#;
    copy.execute(overdue).await;
    assert_eq!(
        copy.column(r#"SELECT state FROM datasets WHERE pending LIKE '%"purge":{%'"#)
            .await,
        ["remains"]
    );
    // Copying has cut the original's connections, and a pooler takes a moment to open new ones.
    eventually("the original goes on", async || {
        world.admin.post("$", &table("later")).await.status == 409
    })
    .await;
    world.wait_until_journaled().await;

    let _replica = world.serve(&copy).await;
    pause(1000).await;
    assert_eq!(world.upstream_tables().await.len(), 2);
    assert!(manifests::on_disk(&unregistered).exists());
}

#[tokio::test]
async fn db_an_index_that_was_moved_goes_on_and_the_one_left_behind_does_not() {
    let (mut world, _) = World::with_orders(QUICK_HEARTBEAT).await;
    world.gateway.terminate();
    world.gateway.exit().await;
    let copy = world.copy_index().await;
    let replica = world.serve(&copy).await;
    let admin = world.admin.at(&replica.base);
    admin.create("after_the_move").await;
    pause(600).await;
    world.restart(&[]).await;
    world.admin.get("$/orders").await.refused(503, "is a copy");
    admin.append("orders", 1).await.is(200);
}

#[tokio::test]
async fn a_read_only_gateway_serves_reads_and_writes_nothing_upstream() {
    let (mut world, _) = World::with_orders(&[
        ("retention.undrop", "1ms"),
        ("reconciler.interval", "10min"),
    ])
    .await;
    world.vend_credentials(3_600_000, &[]).await;
    world.admin.create("overdue").await;
    world.admin.delete("$/overdue").await.is(204);
    world.gateway.kill();
    world
        .settings
        .retain(|(key, _)| key != "reconciler.interval");
    let mut serve = process::command(&world.settings);
    serve
        .args(["serve", "--read-only"])
        .env("ICEFRONT__RECONCILER__INTERVAL", "10ms");
    let drill = process::Replica::start(serve).await;
    let admin = world.admin.at(&drill.base);
    world.upstream_proxy.take();

    let loaded = admin.get("$/orders").await;
    assert!(!loaded.text.contains("WRITER-SECRET"), "{}", loaded.text);
    admin
        .post("$/orders", &append(&loaded.is(200), 1))
        .await
        .refused(403, "read-only");
    admin
        .post("$", &table("new"))
        .await
        .refused(403, "read-only");
    admin
        .delete("$/orders?purgeRequested=true")
        .await
        .refused(403, "read-only");
    admin
        .post(
            &format!("@/dropped/{}/undrop", admin.dropped_id().await),
            &json!({}),
        )
        .await
        .refused(403, "read-only");
    pause(500).await;
    assert!(
        world
            .upstream_proxy
            .take()
            .iter()
            .all(|request| request.method == "GET")
    );
    assert_eq!(world.upstream_tables().await.len(), 2);
}
