//! Dropping tables, and undropping them.

use super::files_exist;
use crate::support::*;

#[tokio::test]
async fn db_a_dropped_table_comes_back_with_its_snapshots_and_grants() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    admin.append("orders", 1).await.is(200);
    admin.delete("$/orders").await.is(204);
    admin.create("orders").await;
    assert_eq!(reader.get("@/dropped").await.is(200)["dropped"], json!([]));
    let undrop = format!("@/dropped/{}/undrop", admin.dropped_id().await);
    admin
        .post(&undrop, &json!({}))
        .await
        .refused(409, "already exists");
    assert_eq!(
        admin
            .post(&undrop, &json!({"to": ["main", "sales", "old"]}))
            .await
            .is(200)["dataset"],
        json!(["main", "sales", "old"])
    );
    assert_eq!(snapshot_ids(&reader.load("old").await["metadata"]), [1]);
    admin
        .post(&undrop, &json!({}))
        .await
        .refused(404, "No dropped dataset");

    // It can outlive its schema.
    for path in [
        "$/old",
        "$/orders?purgeRequested=true",
        "~/namespaces/sales",
    ] {
        admin.delete(path).await.is(204);
    }
    admin
        .post(&undrop, &json!({}))
        .await
        .refused(409, "another name");
    admin
        .post(&undrop, &json!({"to": ["main", "default", "old"]}))
        .await
        .is(200);
    reader.get("~/namespaces/default/tables/old").await.is(200);
}

#[tokio::test]
async fn files_go_only_when_a_purge_is_asked_for() {
    let (mut world, orders) = World::with_orders(&[]).await;
    let admin = world.admin.clone();
    let queries = |world: &World| {
        world
            .upstream_proxy
            .take()
            .iter()
            .filter(|request| request.is_delete())
            .map(|request| request.path.split_once('?').unwrap().1.to_owned())
            .collect::<Vec<_>>()
    };
    admin
        .delete("$/orders?purgeRequested=yes")
        .await
        .refused(400, "true or false");
    admin.delete("$/orders?purgeRequested=True").await.is(204);
    let by_id = admin.create("by_id").await;
    admin.delete("$/by_id").await.is(204);
    assert!(files_exist(&by_id) && !files_exist(&orders));
    admin
        .delete(&format!("@/dropped/{}", admin.dropped_id().await))
        .await
        .is(204);
    assert!(!files_exist(&by_id));
    assert_eq!(queries(&world), ["purgeRequested=true"; 2]);

    for (undrop, purge) in [("300ms", false), ("0s", false), ("300ms", true)] {
        world
            .restart(&[
                ("retention.undrop", undrop),
                ("retention.purge_dropped", &purge.to_string()),
            ])
            .await;
        let table = world.admin.create("kept").await;
        world.admin.delete("$/kept").await.is(204);
        eventually("its record goes", async || {
            world
                .index
                .column("SELECT id FROM datasets WHERE state <> 'remains'")
                .await
                .is_empty()
        })
        .await;
        assert!(world.upstream_tables().await.is_empty() && files_exist(&table) != purge);
        assert_eq!(queries(&world), [format!("purgeRequested={purge}")]);
    }
}
