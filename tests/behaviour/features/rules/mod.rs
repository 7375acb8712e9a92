//! Rules. Each refuses what it names and nothing else, whoever writes and however.

mod expectations;
mod managing;
mod manifests;
mod policies;
mod races;
mod random;

use crate::support::vending::STORE;
use crate::support::*;

/// `orders` has the snapshots 1, 2 and 3 on `main`, and a rule of this kind on its schema.
async fn ruled(kind: &str, more: Value) -> World {
    let (world, _) = World::with_orders(&[]).await;
    for id in 1..=3 {
        world.admin.append("orders", id).await.is(200);
    }
    world.admin.rule(kind, SALES, more).await;
    world
}

impl World {
    /// Checks that a commit to `orders` is refused, alone and in a transaction, and that the upstream never sees it.
    async fn refuses(&self, commit: Value, saying: &str) {
        self.behind.take();
        self.admin.post("$/orders", &commit).await.refused(403, saying);
        self.admin
            .post("~/transactions/commit", &transaction(&[("orders", commit)]))
            .await
            .refused(403, saying);
        assert!(!self.behind.take().iter().any(Seen::is_commit), "{saying}");
    }

    async fn passes(&self, commit: Value) {
        self.admin.post("$/orders", &commit).await.is(200);
    }

    async fn orders(&self) -> Value {
        self.admin.load("orders").await
    }
}

fn to(schema: &str, name: &str, source: &str) -> Value {
    json!({"source": ident(source), "destination": {"namespace": [schema], "name": name}})
}

#[tokio::test]
async fn append_only_lets_main_go_forward_by_appends_and_compactions_alone() {
    let world = ruled("append-only", json!({})).await;
    let message = "Rule \"append-only\" (append-only, on schema main.sales) guards table main.sales.orders, and this would move \
        main over a snapshot whose operation is \"delete\". Append rows instead, or ask a manager for an exception";
    world.refuses(write(&world.orders().await, 9, "main", "delete"), message).await;
    world.refuses(write(&world.orders().await, 9, "main", "overwrite"), "\"overwrite\"").await;
    world.refuses(set_ref("branch", "main", 2), "move main back").await;
    world.refuses(replacement(&world.orders().await, 9), "to another line").await;
    world.refuses(remove_ref("main"), "remove main").await;
    world.refuses(expire(&[1, 3]), "the snapshot that main points at").await;
    world.refuses(set_ref("tag", "main", 3), "in the place of main").await;
    world.refuses(set_ref("branch", "MAIN ", 2), "in the place of main").await;
    let escaped = set_ref("branch", "main", 2).to_string().replace("main", r"m\u0061in");
    world.admin.send("POST", "$/orders", escaped).await.refused(403, "move main back");

    world.behind.take();
    world.passes(append(&json!({"metadata": world.the_table().await}), 4)).await;
    assert_eq!(world.behind.take().len(), 1, "an append is judged with no load");
    world.admin.write("orders", 5, "main", "replace").await.is(200);
    world.passes(expire(&[1, 2, 3, 4])).await;
    world.passes(set_columns(&json!([column(1, "id", "long", false)]))).await;
    world.passes(set_ref("tag", "v1", 5)).await;

    // A branch is free, and what it holds counts when it is published.
    world.admin.write("orders", 6, "good", "append").await.is(200);
    world.admin.write("orders", 7, "bad", "delete").await.is(200);
    world.admin.write("orders", 8, "bad", "append").await.is(200);
    world.refuses(set_ref("branch", "main", 8), "\"delete\"").await;
    world.passes(set_ref("branch", "main", 6)).await;
    assert_eq!(world.admin.head("orders", "main").await, Some(6));
}

#[tokio::test]
async fn protected_ref_holds_one_ref_and_leaves_the_others_free() {
    let world = ruled("protected-ref", json!({})).await;
    world.refuses(append(&world.orders().await, 9), "move main. Write to another branch").await;
    world.refuses(replacement(&world.orders().await, 9), "move main").await;
    world.refuses(remove_ref("Main"), "remove Main").await;
    world.refuses(expire(&[3]), "the snapshot that main points at").await;
    world.admin.write("orders", 4, "audit", "overwrite").await.is(200);
    world.refuses(set_ref("branch", "main", 4), "move main").await;
    world.passes(expire(&[1])).await;
    world.passes(setting("a", "b")).await;
    let staged = world.admin.stage("fresh").await;
    world.admin.post("$/fresh", &end_stage(&staged, 1)).await.refused(403, "create main");
    world.admin.create("fresh").await;

    world.passes(set_ref("tag", "v1", 2)).await;
    world.admin.rule("protected-ref", ORDERS, json!({"ref": "v1"})).await;
    world.refuses(remove_ref("v1"), "(protected-ref v1, on table main.sales.orders)").await;
    world.refuses(set_ref("tag", "v1", 3), "move v1").await;
    world.refuses(set_ref("branch", "v1", 2), "replace v1").await;
    let mut expiring = set_ref("tag", "v1", 2);
    expiring["updates"][0]["max-ref-age-ms"] = 1.into();
    world.refuses(expiring, "change when v1 expires").await;
    world.refuses(expire(&[2]), "the snapshot that v1 points at").await;
    world.passes(set_ref("tag", "v1", 2)).await;
    world.passes(set_ref("branch", "main", 4)).await;
}

#[tokio::test]
async fn stable_schema_lets_columns_be_added_and_widened() {
    let world = ruled("stable-schema", json!({})).await;
    let (id, note) = (column(1, "id", "long", false), column(2, "note", "string", false));
    let nested = |name, kind: &str, price: &str| {
        let list = json!({"type": "list", "element-id": 6, "element": kind, "element-required": false});
        let inside = json!({"type": "struct", "fields": [column(5, name, list, false)]});
        set_columns(&json!([note, id, column(3, "price", price, false), column(4, "more", inside, false)]))
    };
    world.refuses(set_columns(&json!([id])), "drop the column note. Add a column instead").await;
    world
        .refuses(set_columns(&json!([id, column(3, "note", "string", false)])), "drop the column note")
        .await;
    world
        .refuses(
            set_columns(&json!([id, column(2, "Note", "string", false)])),
            "rename the column note to Note",
        )
        .await;
    world.refuses(set_columns(&json!([column(1, "id", "int", false), note])), "from long to int").await;
    world
        .refuses(set_columns(&json!([column(1, "id", "long", true), note])), "make the column id required")
        .await;
    world
        .refuses(set_columns(&json!([id, note, column(3, "z", "long", true)])), "add the required column z")
        .await;
    world.passes(nested("sizes", "int", "decimal(9, 2)")).await;
    world.passes(nested("sizes", "long", "decimal(12,2)")).await;
    world.refuses(nested("sizes", "int", "decimal(12,2)"), "more.sizes.element from long to int").await;
    world.refuses(nested("widths", "long", "decimal(12,2)"), "more.sizes to more.widths").await;
    world.refuses(nested("sizes", "long", "decimal(13,3)"), "change the column price").await;
    world
        .refuses(
            updating(&json!([{"action": "set-current-schema", "schema-id": 0}])),
            "drop the column price",
        )
        .await;
    world.passes(set_ref("branch", "main", 1)).await;
}

#[tokio::test]
async fn frozen_refuses_every_change_and_writers_get_a_readers_storage() {
    let mut world = World::new().await;
    world.vend(3_600_000, &[]).await;
    let orders = world.admin.create("orders").await;
    let loader = world.principal("loader", &[("editor", SALES)]).await;
    assert!(world.orders().await.to_string().contains("WRITER-SECRET"));
    world.admin.rule("frozen", MAIN, json!({"except": ["loader"]})).await;

    world.refuses(setting("a", "b"), "(frozen, on catalog main) guards table main.sales.orders").await;
    world.refuses(updating(&json!([])), "commit to it").await;
    world.admin.rename("orders", "other").await.refused(403, "rename it");
    world.admin.post("$", &table("new")).await.refused(403, "create it");
    world
        .admin
        .send("PATCH", "@/objects", json!({"on": SALES, "name": "old"}).to_string())
        .await
        .refused(403, "rename it");
    world.admin.post("~/namespaces/sales/views", &view("v")).await.is(200);
    let uri = format!("{STORE}/lake/{}/a", orders["metadata"]["table-uuid"].as_str().unwrap());
    for (client, writes) in [(&world.admin, false), (&loader, true)] {
        for path in ["$/orders", "$/orders/credentials"] {
            assert_eq!(
                client.get(path).await.is(200).to_string().contains("WRITER-SECRET"),
                writes,
                "{path}"
            );
        }
        let sign = async |method| {
            client.post("~/aws/s3/sign", &json!({"region": "here", "method": method, "uri": uri})).await
        };
        assert_eq!(
            [sign("GET").await.status, sign("PUT").await.status],
            [200, if writes { 200 } else { 403 }]
        );
    }
    loader.post("$/orders", &setting("a", "b")).await.is(200);
}

#[tokio::test]
async fn no_rule_is_walked_around_by_putting_another_table_in_its_place() {
    for kind in ["frozen", "append-only", "protected-ref", "stable-schema"] {
        let world = ruled(kind, json!({})).await;
        let (admin, before) = (&world.admin, world.the_table().await);
        admin.post("~/namespaces", &json!({"namespace": ["free"]})).await.is(200);
        admin.post("~/namespaces/free/tables", &table("other")).await.is(200);
        let file = &before["metadata-log"][0]["metadata-file"];
        let register = json!({"name": "orders", "metadata-location": file, "overwrite": true});
        admin.delete("$/orders").await.refused(403, "drop it");
        admin.delete("$/orders?purgeRequested=true").await.refused(403, "drop it");
        admin.drop_object(ORDERS).await.refused(403, "drop it");
        admin.post("$/orders/unregister", &json!({})).await.refused(403, "drop it");
        admin
            .post("~/namespaces/sales/register", &register)
            .await
            .refused(403, "register other metadata over it");
        admin
            .post("~/tables/rename", &to("free", "orders", "orders"))
            .await
            .refused(403, "out of the rule's reach");
        if kind != "frozen" {
            admin.rename("orders", "aside").await.is(204);
            admin.rename("aside", "further").await.is(204);
            admin.post("$", &table("orders")).await.refused(403, "the name that it left");
            admin
                .post("~/namespaces/sales/views", &view("orders"))
                .await
                .refused(403, "the name that it left");
            let moving_in =
                json!({"source": {"namespace": ["free"], "name": "other"}, "destination": ident("orders")});
            admin.post("~/tables/rename", &moving_in).await.refused(403, kind);
            admin.rename("further", "orders").await.is(204);
        }
        admin.rule(kind, MAIN, json!({})).await;
        let aside = json!({"on": SALES, "name": "aside"}).to_string();
        admin.send("PATCH", "@/objects", aside).await.refused(403, "rename it");
        assert_eq!(world.orders().await["metadata"], before, "{kind}");
    }
}

#[tokio::test]
async fn a_renamed_tables_old_name_is_guarded_for_as_long_as_its_rule_lasts() {
    let mut world = ruled("stable-schema", json!({})).await;
    world.admin.rename("orders", "aside").await.is(204);
    world.gateway.kill();
    world.index.execute("UPDATE vacancies SET since = since - 7200000").await;
    world.restart(&[]).await;
    // Long enough for the reconciler to come by.
    pause(700).await;
    world.admin.post("$", &table("orders")).await.refused(403, "the name that it left");
    world.admin.delete("@/rules/stable-schema").await.is(204);
    let vacancies = async || world.index.column("SELECT id FROM vacancies").await;
    eventually("the name is forgotten", async || vacancies().await.is_empty()).await;
    world.admin.create("orders").await;
}

#[tokio::test]
async fn a_dropped_table_keeps_its_rules_and_a_rebuilt_one_hands_them_on() {
    let (world, _) = World::with_orders(&[]).await;
    let (admin, dbt) = (&world.admin, world.principal("dbt", &[("admin", SALES)]).await);
    admin
        .post("~/namespaces/sales/properties", &json!({"updates": {"icefront.rebuilds": "keep"}}))
        .await
        .is(200);
    admin.rule("stable-schema", ORDERS, json!({"except": ["dbt"]})).await;
    admin.rename("orders", "old").await.refused(403, "another table can succeed it");
    dbt.create("next").await;
    dbt.rename("orders", "old").await.is(204);
    dbt.rename("next", "orders").await.is(204);
    world.refuses(set_columns(&json!([column(1, "id", "long", false)])), "drop the column").await;
    admin.delete("$/old?purgeRequested=true").await.is(204);

    dbt.delete("$/orders").await.is(204);
    let dropped = format!("@/dropped/{}", admin.dropped_id().await);
    admin.delete(&dropped).await.refused(403, "drop it");
    dbt.delete(&dropped).await.is(204);
}

#[tokio::test]
async fn under_an_operation_the_openers_exception_counts_and_not_the_engines() {
    let (world, _) = World::with_orders(&[]).await;
    let login =
        world.admin.post("@/principals", &json!({"name": "spark", "require_operation": true})).await.is(201);
    let spark = world.admin.logged_in(login).await;
    world.admin.grant("spark", "editor", SALES).await.is(204);
    let publisher = world.principal("publisher", &[("editor", SALES)]).await;
    world.admin.rule("protected-ref", SALES, json!({"except": ["publisher", "spark"]})).await;
    for (opener, id, status) in [(&world.admin, 1, 403), (&publisher, 2, 200)] {
        opener
            .post("@/operations", &json!({"id": id.to_string(), "targets": [ORDERS], "executor": "spark"}))
            .await
            .is(201);
        spark.append("orders", id).await.is(status);
        opener.post(&format!("@/operations/{id}/close"), &json!({})).await.is(200);
    }
}

#[tokio::test]
async fn a_breach_is_in_the_audit_and_the_metrics_whether_it_is_refused_or_warned_of() {
    let world = ruled("append-only", json!({"mode": "warn"})).await;
    world.passes(set_ref("branch", "main", 2)).await;
    world.admin.write("orders", 4, "main", "delete").await.is(200);
    world.admin.append("orders", 5).await.is(200);
    world.admin.rule("append-only", SALES, json!({})).await;
    world.admin.post("$/orders", &set_ref("branch", "main", 2)).await.is(403);
    world.admin.delete("$/orders").await.is(403);

    let breaches = async || world.admin.get("@/access-events?breaches=true").await.is(200)["events"].take();
    eventually("the audit has them", async || breaches().await.as_array().unwrap().len() == 4).await;
    let events = breaches().await;
    assert_eq!(each(&events, "outcome"), ["denied", "denied", "allowed", "allowed"]);
    assert_eq!(each(&events, "effect"), ["refused", "refused", "done", "done"]);
    assert_eq!(events[1]["object"], json!(ORDERS));
    assert_eq!(events[1]["changes"], json!([{"what": "breach", "rule": "append-only"}]));
    let scrape = world.admin.get("/metrics").await.text;
    for mode in ["refuse", "warn"] {
        assert!(
            scrape.contains(&format!(
                "icefront_rule_breaches_total{{kind=\"append-only\",mode=\"{mode}\"}} 2\n"
            ))
        );
    }
    let log = world.run("events main.sales").await.exits(0).output;
    assert!(log.contains("set_rule append-only append-only, warn"), "{log}");
}
