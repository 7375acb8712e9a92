//! `information_schema`. `tests/engines` reads it with Spark and DuckDB.

use crate::support::late::{adding_a_column, wait_for_columns};
use crate::support::*;

async fn relation(client: &Client, name: &str) -> Value {
    client
        .get(&format!("@/information_schema/{name}"))
        .await
        .is(200)
}

fn with_columns(fields: &[Value]) -> Value {
    let schema = json!({"type": "struct", "schema-id": 9, "fields": fields});
    commit_of(
        &json!([{"action": "add-schema", "schema": schema}, {"action": "set-current-schema", "schema-id": -1}]),
    )
}

#[tokio::test]
async fn db_columns_and_totals_follow_every_kind_of_commit_and_are_read_without_the_upstream() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    admin
        .post("$/staged", &commit_staged(&admin.stage("staged").await, 1))
        .await
        .is(200);
    let price = json!({"id": 3, "name": "price", "type": "decimal(38, 9)", "required": false, "doc": "it's \\ \0"});
    admin
        .post(
            "~/transactions/commit",
            &transaction(&[(
                "orders",
                with_columns(&[schema()["fields"][0].clone(), price]),
            )]),
        )
        .await
        .is(204);
    admin
        .post("$/orders", &set_property("comment", "All orders"))
        .await
        .is(200);
    let mut counted = append(&admin.load("orders").await, 2);
    counted["updates"][0]["snapshot"]["summary"] =
        json!({"operation": "append", "total-records": "7", "total-files-size": "900"});
    admin.post("$/orders", &counted).await.is(200);
    admin
        .post("~/namespaces/sales/views", &view("v"))
        .await
        .is(200);
    let replace = json!([{"action": "add-view-version", "view-version": view_version("select 2")}, {"action": "set-current-view-version", "view-version-id": -1}]);
    admin
        .post("~/namespaces/sales/views/v", &commit_of(&replace))
        .await
        .is(200);
    world.upstream_proxy.take();

    let columns = relation(admin, "columns").await;
    assert_eq!(
        each(&columns, "column_name"),
        ["id", "price", "id", "note", "id", "note"]
    );
    let expected = json!({
        "table_catalog": "main", "table_schema": "sales", "table_name": "orders", "column_name": "price", "ordinal_position": 2,
        "is_nullable": "YES", "data_type": "DECIMAL(38,9)", "character_maximum_length": null, "numeric_precision": 38,
        "numeric_precision_radix": 10, "numeric_scale": 9, "datetime_precision": null, "comment": "it's \\ \0",
    });
    assert_eq!(columns[1], expected);
    assert_eq!(
        each(&relation(admin, "views").await, "view_definition"),
        ["select 2"]
    );
    assert_eq!(
        each(&relation(admin, "SCHEMATA").await, "schema_name"),
        ["default", "sales"]
    );
    eventually("the totals are stored", async || {
        relation(admin, "tables").await[0]["row_count"] == 7
    })
    .await;
    let tables = relation(admin, "tables").await;
    assert_eq!(
        (&tables[0]["size_bytes"], &tables[0]["comment"]),
        (&json!(900), &json!("All orders"))
    );
    assert_eq!(
        each(&tables, "table_type"),
        ["BASE TABLE", "BASE TABLE", "VIEW"]
    );
    admin
        .get("@/information_schema/routines")
        .await
        .refused(404, "is not one of");
    assert!(world.upstream_proxy.take().is_empty());

    admin.delete("$/orders?purgeRequested=true").await.is(204);
    assert_eq!(
        world
            .index
            .column("SELECT dataset_id FROM dataset_details")
            .await
            .len(),
        2
    );
}

#[tokio::test]
async fn each_caller_gets_only_its_own_rows() {
    let (world, _) = World::with_orders(&[]).await;
    world.admin.create("wages").await;
    world
        .admin
        .post("~/namespaces/sales/views", &view("v"))
        .await
        .is(200);
    let user = world
        .principal(
            "user",
            &[("BROWSE", ORDERS), ("BROWSE", &["main", "sales", "v"])],
        )
        .await;
    assert_eq!(
        each(&relation(&user, "columns").await, "table_name"),
        ["orders", "orders", "v", "v"]
    );
    assert_eq!(
        each(&relation(&user, "schemata").await, "schema_name"),
        ["sales"]
    );
    assert_eq!(
        each(&relation(&user, "table_privileges").await, "grantee"),
        ["user"; 2]
    );
    assert!(
        relation(&user, "tables").await[0]["row_count"].is_null()
            && relation(&user, "views").await[0]["view_definition"].is_null()
    );
    assert_eq!(
        relation(&world.admin, "table_privileges")
            .await
            .as_array()
            .unwrap()
            .len(),
        3 * 9 + 2
    );

    let spark = user.mounting("acme").await;
    let generated = spark
        .get("~/namespaces/main%1Finformation_schema/views/columns")
        .await
        .is(200);
    let sql = generated["metadata"]["versions"][0]["representations"][0]["sql"]
        .as_str()
        .unwrap();
    assert!(
        sql.contains("('main','sales','orders','id',1,'YES','BIGINT'") && !sql.contains("wages"),
        "{sql}"
    );
    assert_eq!(
        user.get("~/namespaces/information_schema/views")
            .await
            .is(200)["identifiers"]
            .as_array()
            .unwrap()
            .len(),
        11
    );
    world
        .admin
        .post("@/objects", &json!({"on": ["secret"]}))
        .await
        .is(201);
    spark
        .get("~/namespaces/secret%1Finformation_schema/views/columns")
        .await
        .refused(404, "View does not exist");
    assert_eq!(
        relation(&world.other_workspace("rival").await, "columns").await,
        json!([])
    );
}

#[tokio::test]
async fn a_view_of_more_than_twenty_thousand_rows_is_refused_clearly() {
    let (world, _) = World::with_orders(&[]).await;
    let fields: Vec<_> = (3..20_004)
        .map(|id| json!({"id": id, "name": format!("c{id}"), "type": "int", "required": false}))
        .collect();
    world
        .admin
        .post(
            "$",
            &json!({"name": "wide", "schema": {"type": "struct", "fields": fields}}),
        )
        .await
        .is(200);
    world
        .admin
        .get("~/namespaces/information_schema/views/columns")
        .await
        .refused(400, "has more rows for you than the 20000");
    assert_eq!(
        relation(&world.admin, "columns")
            .await
            .as_array()
            .unwrap()
            .len(),
        20_003
    );
}

#[tokio::test]
async fn db_columns_catch_up_after_a_failed_load_and_a_kill() {
    let (mut world, _) = World::with_orders(&[]).await;
    world.upstream_proxy.once(
        ProxiedRequest::is_commit,
        Fault::Watch({
            let upstream_proxy = world.upstream_proxy.clone();
            std::sync::Arc::new(move |_, _| {
                upstream_proxy.always(ProxiedRequest::is_load, Fault::StatusBefore(503));
            })
        }),
    );
    world
        .admin
        .post(
            "~/transactions/commit",
            &transaction(&[("orders", adding_a_column())]),
        )
        .await
        .is(204);
    world.gateway.kill();
    world.upstream_proxy.clear_rules();
    world.restart(&[]).await;

    wait_for_columns(&world, "orders", &["id", "note", "zip"]).await;
    world.admin.tag(ORDERS, "zip", "pii=yes").await.is(204);
    assert!(
        world
            .admin
            .get("@/search?q=zip")
            .await
            .text
            .contains("orders")
    );
}

#[tokio::test]
async fn db_columns_catch_up_after_creates_registers_and_views_that_could_not_record_them() {
    let (mut world, created) = World::with_orders(&[]).await;
    let admin = world.admin.clone();
    admin.post("$/orders", &adding_a_column()).await.is(200);
    admin
        .post("~/namespaces/sales/views", &view("replaced"))
        .await
        .is(200);

    world.index.block_writes("details_state").await;
    admin.create("plain").await;
    admin
        .post("$/staged", &commit_staged(&admin.stage("staged").await, 1))
        .await
        .is(200);
    admin
        .post("~/namespaces/sales/views", &view("seen"))
        .await
        .is(200);
    let over = json!({"name": "orders", "metadata-location": created["metadata-location"], "overwrite": true});
    admin
        .post("~/namespaces/sales/register", &over)
        .await
        .is(200);
    let version = with(view_version("select 42"), &json!({"version-id": 2}));
    let replacing = json!([
        {"action": "add-view-version", "view-version": version},
        {"action": "set-current-view-version", "view-version-id": -1},
    ]);
    admin
        .post("~/namespaces/sales/views/replaced", &commit_of(&replacing))
        .await
        .is(200);
    world.gateway.kill();
    world.index.allow_writes("details_state").await;
    world.restart(&[]).await;

    for name in ["plain", "staged", "seen", "orders"] {
        wait_for_columns(&world, name, &["id", "note"]).await;
    }
    eventually("the view has its new text", async || {
        world
            .admin
            .get("@/information_schema/views")
            .await
            .text
            .contains("select 42")
    })
    .await;
}
