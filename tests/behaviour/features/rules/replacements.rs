//! A rule cannot be avoided by dropping, renaming or rebuilding its table.

use super::world_with_rule;
use crate::support::*;

fn rename_request(schema: &str, name: &str, source: &str) -> Value {
    json!({"source": ident(source), "destination": {"namespace": [schema], "name": name}})
}

#[tokio::test]
async fn no_rule_is_walked_around_by_putting_another_table_in_its_place() {
    for kind in ["frozen", "append-only", "protected-ref", "stable-schema"] {
        let world = world_with_rule(kind, json!({})).await;
        let admin = &world.admin;
        let before = world.only_upstream_table().await;
        admin
            .post("~/namespaces", &json!({"namespace": ["free"]}))
            .await
            .is(200);
        admin
            .post("~/namespaces/free/tables", &table("other"))
            .await
            .is(200);
        let file = &before["metadata-log"][0]["metadata-file"];
        let register = json!({"name": "orders", "metadata-location": file, "overwrite": true});
        admin.delete("$/orders").await.refused(403, "drop it");
        admin
            .delete("$/orders?purgeRequested=true")
            .await
            .refused(403, "drop it");
        admin.drop_object(ORDERS).await.refused(403, "drop it");
        admin
            .post("$/orders/unregister", &json!({}))
            .await
            .refused(403, "drop it");
        admin
            .post("~/namespaces/sales/register", &register)
            .await
            .refused(403, "register other metadata over it");
        admin
            .post(
                "~/tables/rename",
                &rename_request("free", "orders", "orders"),
            )
            .await
            .refused(403, "out of the rule's reach");
        if kind != "frozen" {
            admin.rename("orders", "aside").await.is(204);
            admin.rename("aside", "further").await.is(204);
            admin
                .post("$", &table("orders"))
                .await
                .refused(403, "the name that it left");
            admin
                .post("~/namespaces/sales/views", &view("orders"))
                .await
                .refused(403, "the name that it left");
            let moving_in = json!({"source": {"namespace": ["free"], "name": "other"}, "destination": ident("orders")});
            admin
                .post("~/tables/rename", &moving_in)
                .await
                .refused(403, kind);
            admin.rename("further", "orders").await.is(204);
        }
        admin.rule(kind, MAIN, json!({})).await;
        let aside = json!({"on": SALES, "name": "aside"}).to_string();
        admin
            .send("PATCH", "@/objects", aside)
            .await
            .refused(403, "rename it");
        assert_eq!(world.orders().await["metadata"], before, "{kind}");
    }
}

#[tokio::test]
async fn a_renamed_tables_old_name_is_guarded_for_as_long_as_its_rule_lasts() {
    let mut world = world_with_rule("stable-schema", json!({})).await;
    world.admin.rename("orders", "aside").await.is(204);
    world.gateway.kill();
    world
        .index
        .execute("UPDATE vacancies SET since = since - 7200000")
        .await;
    world.restart(&[]).await;
    // Long enough for the reconciler to come by.
    pause(700).await;
    world
        .admin
        .post("$", &table("orders"))
        .await
        .refused(403, "the name that it left");
    world.admin.delete("@/rules/stable-schema").await.is(204);
    let vacancies = async || world.index.column("SELECT id FROM vacancies").await;
    eventually("the name is forgotten", async || {
        vacancies().await.is_empty()
    })
    .await;
    world.admin.create("orders").await;
}

#[tokio::test]
async fn a_dropped_table_keeps_its_rules_and_a_rebuilt_one_hands_them_on() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    let dbt = world.principal("dbt", &[("admin", SALES)]).await;
    admin
        .post(
            "~/namespaces/sales/properties",
            &json!({"updates": {"icefront.rebuilds": "keep"}}),
        )
        .await
        .is(200);
    admin
        .rule("stable-schema", ORDERS, json!({"except": ["dbt"]}))
        .await;
    admin
        .rename("orders", "old")
        .await
        .refused(403, "another table can succeed it");
    dbt.create("next").await;
    dbt.rename("orders", "old").await.is(204);
    dbt.rename("next", "orders").await.is(204);
    world
        .assert_refused(
            set_columns(&json!([column(1, "id", "long", false)])),
            "drop the column",
        )
        .await;
    admin.delete("$/old?purgeRequested=true").await.is(204);

    dbt.delete("$/orders").await.is(204);
    let dropped = format!("@/dropped/{}", admin.dropped_id().await);
    admin.delete(&dropped).await.refused(403, "drop it");
    dbt.delete(&dropped).await.is(204);
}
