//! The Index goes back in time, as after a restore from a backup.

use crate::replicas::DEAF;
use crate::support::*;

#[tokio::test]
async fn every_replica_notices_even_when_the_same_version_numbers_are_used_again() {
    let (world, created) = World::with_orders(DEAF).await;
    let editor = world.principal("editor", &[("editor", SALES)]).await;
    let make_schemas = async |names: &[&str]| {
        for name in names {
            world.admin.post("~/namespaces", &json!({"namespace": [name]})).await.is(200);
        }
    };
    world.index.back_up().await;
    make_schemas(&["a", "b", "c"]).await;
    let (level, behind) = (world.another_replica().await, world.another_replica().await);
    world.index.put_back().await;
    world.admin.revoke("editor", "editor", SALES).await.is(204);

    // The Index is back at the very number that one replica has, and then passes the other's.
    for (replica, names) in [(&level, ["d", "e"]), (&behind, ["f", "g"])] {
        make_schemas(&names).await;
        editor.at(&replica.base).post("$/orders", &append(&created, 1)).await.is(404);
        let admin = world.admin.at(&replica.base);
        admin.get("~/namespaces/a").await.is(404);
        assert_eq!(admin.metric("icefront_index_rewinds_total").await, 1);
        assert!(replica.log().contains("gone back in time"));
    }
    assert_eq!(snapshot_ids(&world.the_table().await), [0; 0]);
}

#[tokio::test]
async fn a_backup_does_not_drop_a_table_that_was_brought_back_since() {
    let mut world = World::with(&[("retention.undrop", "1s"), ("reconciler.interval", "10min")]).await;
    let registered = world.admin.create("registered").await;
    world.admin.create("undropped").await;
    world.admin.create("left").await;
    world.admin.delete("$/undropped").await.is(204);
    let id = world.admin.dropped_id().await;
    for path in ["$/registered", "$/left"] {
        world.admin.delete(path).await.is(204);
    }
    world.index.back_up().await;
    world.admin.post(&format!("@/dropped/{id}/undrop"), &json!({})).await.is(200);
    let again = json!({"name": "registered", "metadata-location": registered["metadata-location"]});
    world.admin.post("~/namespaces/sales/register", &again).await.is(200);
    let erase = updating(&json!([{"action": "remove-properties", "removals": ["icefront.undropped"]}]));
    world.admin.post("$/undropped", &erase).await.refused(400, "icefront's own");

    world.gateway.kill();
    world.index.put_back().await;
    world.restart(&[("reconciler.interval", "200ms")]).await;
    eventually("each has had its turn", async || {
        world.gateway.log().matches("not dropping a table").count() == 2 && world.stored().await.len() == 2
    })
    .await;
    assert_eq!(world.gateway.log().matches("dropping a table upstream").count(), 1);
    eventually("its record goes", async || world.index.column("SELECT id FROM datasets").await.len() == 2)
        .await;
    assert_eq!(world.run("census --json").await.exits(1).tally(), ["ok present 2", "wrong undropped 2"]);

    // A mark is for its own drop, and holds up no later one.
    world.admin.post(&format!("@/dropped/{id}/undrop"), &json!({})).await.is(200);
    world.admin.delete("$/undropped").await.is(204);
    eventually("it is dropped upstream", async || world.stored().await.len() == 1).await;
}

#[tokio::test]
async fn a_read_only_gateway_serves_reads_and_writes_nothing_upstream() {
    let (mut world, _) =
        World::with_orders(&[("retention.undrop", "1ms"), ("reconciler.interval", "10min")]).await;
    world.vend(3_600_000, &[]).await;
    world.admin.create("overdue").await;
    world.admin.delete("$/overdue").await.is(204);
    world.gateway.kill();
    world.settings.retain(|(key, _)| key != "reconciler.interval");
    let mut serve = process::command(&world.settings);
    serve.args(["serve", "--read-only"]).env("ICEFRONT__RECONCILER__INTERVAL", "10ms");
    let drill = process::Replica::start(serve).await;
    let admin = world.admin.at(&drill.base);
    world.behind.take();

    let loaded = admin.get("$/orders").await;
    assert!(!loaded.text.contains("WRITER-SECRET"), "{}", loaded.text);
    admin.post("$/orders", &append(&loaded.is(200), 1)).await.refused(403, "read-only");
    admin.post("$", &table("new")).await.refused(403, "read-only");
    admin.delete("$/orders?purgeRequested=true").await.refused(403, "read-only");
    admin
        .post(&format!("@/dropped/{}/undrop", admin.dropped_id().await), &json!({}))
        .await
        .refused(403, "read-only");
    pause(500).await;
    assert!(world.behind.take().iter().all(|seen| seen.method == "GET"));
    assert_eq!(world.stored().await.len(), 2);
}
