//! Birth and death.

use std::path::Path;

use crate::support::*;

fn files_exist(loaded: &Value) -> bool {
    Path::new(loaded["metadata-location"].as_str().unwrap().strip_prefix("file://").unwrap()).exists()
}

#[tokio::test]
async fn a_create_that_the_upstream_refuses_frees_its_name_at_once() {
    let world = World::new().await;
    world.admin.post("$", &json!({"name": "orders", "schema": {"type": "nonsense"}})).await.is(400);
    assert_eq!(world.index.column("SELECT state FROM datasets").await, [""; 0]);
    world.admin.create("orders").await;
    world.settled().await;
}

#[tokio::test]
async fn a_stage_is_invisible_claims_no_name_and_is_its_creators_alone() {
    let world = World::new().await;
    let ann = world.principal("ann", &[("TABLE_CREATE", SALES)]).await;
    let (first, second) = (ann.stage("orders").await, world.admin.stage("orders").await);
    ann.get("$/orders").await.is(404);
    ann.post("$/orders/metrics", &json!({})).await.is(204);
    assert_eq!(world.admin.tables().await, [""; 0]);
    world.admin.post("$/orders", &end_stage(&first, 1)).await.refused(404, "No create of yours is staged");

    // A commit that the upstream refuses gives the name back, and the stage lives on.
    world.behind.once(Seen::is_commit, Fault::refusal(400, "BadRequestException", "no"));
    ann.post("$/orders", &end_stage(&first, 1)).await.refused(400, "no");
    ann.post("$/orders", &end_stage(&first, 2)).await.is(200);
    world
        .admin
        .post("$/orders", &end_stage(&second, 3))
        .await
        .refused(409, "Requirement failed: table already exists");
    ann.append("orders", 4).await.is(200);
    assert_eq!(snapshot_ids(&world.the_table().await), [2, 4]);
}

#[tokio::test]
async fn stages_and_old_records_expire() {
    let settings =
        [("retention.stages", "1s"), ("retention.ledger", "2s"), ("retention.access_events", "2s")];
    let (world, _) = World::with_orders(&settings).await;
    let staged = world.admin.stage("never").await;
    world.admin.with("x-request-id", "old").append("orders", 1).await.is(200);
    let old = "SELECT status FROM dataset_transactions UNION ALL SELECT action FROM access_events WHERE request_id = 'old'";
    eventually("they are stored", async || world.index.column(old).await.contains(&"update_table".into()))
        .await;
    eventually("they are gone", async || world.index.column(old).await.is_empty()).await;
    assert_eq!(world.index.column("SELECT name FROM datasets WHERE state <> 'remains'").await, ["orders"]);
    world.admin.post("$/never", &end_stage(&staged, 2)).await.refused(404, "may have expired");
}

#[tokio::test]
async fn a_dropped_table_comes_back_with_its_snapshots_and_grants() {
    let (world, _) = World::with_orders(&[]).await;
    let (admin, reader) = (&world.admin, world.principal("reader", &[("viewer", ORDERS)]).await);
    admin.append("orders", 1).await.is(200);
    admin.delete("$/orders").await.is(204);
    admin.create("orders").await;
    assert_eq!(reader.get("@/dropped").await.is(200)["dropped"], json!([]));
    let undrop = format!("@/dropped/{}/undrop", admin.dropped_id().await);
    admin.post(&undrop, &json!({})).await.refused(409, "already exists");
    assert_eq!(
        admin.post(&undrop, &json!({"to": ["main", "sales", "old"]})).await.is(200)["dataset"],
        json!(["main", "sales", "old"])
    );
    assert_eq!(snapshot_ids(&reader.load("old").await["metadata"]), [1]);
    admin.post(&undrop, &json!({})).await.refused(404, "No dropped dataset");

    // It can outlive its schema.
    for path in ["$/old", "$/orders?purgeRequested=true", "~/namespaces/sales"] {
        admin.delete(path).await.is(204);
    }
    admin.post(&undrop, &json!({})).await.refused(409, "another name");
    admin.post(&undrop, &json!({"to": ["main", "default", "old"]})).await.is(200);
    reader.get("~/namespaces/default/tables/old").await.is(200);
}

#[tokio::test]
async fn files_go_only_when_a_purge_is_asked_for() {
    let (mut world, orders) = World::with_orders(&[]).await;
    let admin = world.admin.clone();
    let queries = |world: &World| {
        world
            .behind
            .take()
            .iter()
            .filter(|seen| seen.is_delete())
            .map(|seen| seen.path.split_once('?').unwrap().1.to_owned())
            .collect::<Vec<_>>()
    };
    admin.delete("$/orders?purgeRequested=yes").await.refused(400, "true or false");
    admin.delete("$/orders?purgeRequested=True").await.is(204);
    let by_id = admin.create("by_id").await;
    admin.delete("$/by_id").await.is(204);
    assert!(files_exist(&by_id) && !files_exist(&orders));
    admin.delete(&format!("@/dropped/{}", admin.dropped_id().await)).await.is(204);
    assert!(!files_exist(&by_id));
    assert_eq!(queries(&world), ["purgeRequested=true"; 2]);

    for (undrop, purge) in [("300ms", false), ("0s", false), ("300ms", true)] {
        world.restart(&[("retention.undrop", undrop), ("retention.purge_dropped", &purge.to_string())]).await;
        let table = world.admin.create("kept").await;
        world.admin.delete("$/kept").await.is(204);
        eventually("its record goes", async || {
            world.index.column("SELECT id FROM datasets WHERE state <> 'remains'").await.is_empty()
        })
        .await;
        assert!(world.stored().await.is_empty() && files_exist(&table) != purge);
        assert_eq!(queries(&world), [format!("purgeRequested={purge}")]);
    }
}

#[tokio::test]
async fn a_request_with_an_idempotency_key_is_done_once() {
    let world = World::new().await;
    let keyed = |key: &str| world.admin.with("idempotency-key", key);
    let (namespace, removal) =
        (json!({"namespace": ["n"], "properties": {"a": "1"}}), json!({"removals": ["a"]}));
    let mut uuids = Vec::new();
    for _ in 0..2 {
        keyed("1").post("~/namespaces", &namespace).await.is(200);
        assert_eq!(
            keyed("2").post("~/namespaces/n/properties", &removal).await.is(200)["removed"],
            json!(["a"])
        );
        uuids.push(keyed("3").create("orders").await["metadata"]["table-uuid"].take());
        keyed("4").post("$/orders", &setting("a", "first")).await.is(200);
        world.admin.post("$/orders", &setting("a", "second")).await.is(200);
    }
    assert_eq!(uuids[0], uuids[1]);
    assert_eq!(world.admin.ledger().await.len(), 3);
    // The key counts only with its own route and body.
    assert_eq!(
        keyed("4").post("$/orders", &setting("a", "third")).await.is(200)["metadata"]["properties"]["a"],
        "third"
    );
    keyed("4").delete("$/orders").await.is(204);
    world.admin.create("orders").await;
    keyed("4").delete("$/orders").await.is(204);
    assert_eq!(world.admin.tables().await, ["orders"]);
    assert!(world.behind.take().iter().all(|seen| seen.header("idempotency-key").is_empty()));
}

#[tokio::test]
async fn a_table_is_unregistered_and_registered_without_touching_its_files() {
    let (world, created) = World::with_orders(&[]).await;
    let admin = &world.admin;
    admin.append("orders", 1).await.is(200);
    let last = admin.post("$/orders/unregister", &json!({})).await.is(200);
    assert!(files_exist(&last) && world.stored().await.is_empty() && admin.tables().await.is_empty());

    let register = async |name: &str, of: &Value, overwrite: bool| {
        admin
            .post(
                "~/namespaces/sales/register",
                &json!({"name": name, "metadata-location": of["metadata-location"], "overwrite": overwrite}),
            )
            .await
    };
    assert_eq!(snapshot_ids(&register("again", &last, false).await.is(200)["metadata"]), [1]);
    register("again", &last, false).await.refused(409, "Table already exists: sales.again");
    register("twin", &last, false).await.refused(400, "overlaps");
    assert_eq!(snapshot_ids(&register("again", &created, true).await.is(200)["metadata"]), [0; 0]);

    // A dropped table's file brings that table back, for one who manages it. A failure leaves it undroppable.
    admin.delete("$/again").await.is(204);
    let other = world.principal("other", &[("TABLE_REGISTER", SALES)]).await;
    other
        .post(
            "~/namespaces/sales/register",
            &json!({"name": "mine", "metadata-location": last["metadata-location"]}),
        )
        .await
        .refused(400, "overlaps");
    let missing =
        json!({"metadata-location": format!("{}.gone", last["metadata-location"].as_str().unwrap())});
    assert!(register("back", &missing, false).await.status >= 400);
    let still_dropped = admin.get("@/dropped").await.is(200)["dropped"][0].take();
    assert_eq!(
        (&still_dropped["dataset"][2], &still_dropped["dropped_by"]),
        (&json!("again"), &json!("admin"))
    );
    assert_eq!(snapshot_ids(&register("back", &last, false).await.is(200)["metadata"]), [1]);
    assert_eq!(admin.tables().await, ["back"]);
    world.settled().await;
}
