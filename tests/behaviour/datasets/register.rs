//! Registering and unregistering tables.

use super::files_exist;
use crate::support::*;

#[tokio::test]
async fn db_a_table_is_unregistered_and_registered_without_touching_its_files() {
    let (world, created) = World::with_orders(&[]).await;
    let admin = &world.admin;
    admin.append("orders", 1).await.is(200);
    let last = admin.post("$/orders/unregister", &json!({})).await.is(200);
    assert!(
        files_exist(&last)
            && world.upstream_tables().await.is_empty()
            && admin.tables().await.is_empty()
    );

    let register = async |name: &str, of: &Value, overwrite: bool| {
        admin
            .post(
                "~/namespaces/sales/register",
                &json!({"name": name, "metadata-location": of["metadata-location"], "overwrite": overwrite}),
            )
            .await
    };
    assert_eq!(
        snapshot_ids(&register("again", &last, false).await.is(200)["metadata"]),
        [1]
    );
    register("again", &last, false)
        .await
        .refused(409, "Table already exists: sales.again");
    register("twin", &last, false)
        .await
        .refused(400, "overlaps");
    assert_eq!(
        snapshot_ids(&register("again", &created, true).await.is(200)["metadata"]),
        [0; 0]
    );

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
    let missing = json!({"metadata-location": format!("{}.gone", last["metadata-location"].as_str().unwrap())});
    assert!(register("back", &missing, false).await.status >= 400);
    let still_dropped = admin.get("@/dropped").await.is(200)["dropped"][0].take();
    assert_eq!(
        (&still_dropped["dataset"][2], &still_dropped["dropped_by"]),
        (&json!("again"), &json!("admin"))
    );
    assert_eq!(
        snapshot_ids(&register("back", &last, false).await.is(200)["metadata"]),
        [1]
    );
    assert_eq!(admin.tables().await, ["back"]);
    world.wait_until_settled().await;
}

#[tokio::test]
async fn a_register_that_is_refused_leaves_a_declaration_as_it_was() {
    let (world, orders) = World::with_orders(&[]).await;
    let last = world
        .admin
        .post("$/orders/unregister", &json!({}))
        .await
        .is(200);
    world.admin.declare("later").await;
    let register =
        |file: &str| json!({"name": "later", "metadata-location": file, "overwrite": true});
    let missing = format!("{}.gone", orders["metadata-location"].as_str().unwrap());
    assert!(
        world
            .admin
            .post("~/namespaces/sales/register", &register(&missing))
            .await
            .status
            >= 400
    );
    world
        .admin
        .get("$/later")
        .await
        .refused(404, "has no table yet");
    world
        .admin
        .post(
            "~/namespaces/sales/register",
            &register(last["metadata-location"].as_str().unwrap()),
        )
        .await
        .is(200);
    world.admin.append("later", 1).await.is(200);
    world.wait_until_settled().await;
}
