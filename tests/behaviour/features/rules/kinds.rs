//! What `append-only`, `protected-ref`, `stable-schema` and `frozen` each refuse, and what they let pass.

use super::world_with_rule;
use crate::support::vending::STORE;
use crate::support::*;

#[tokio::test]
async fn append_only_lets_main_go_forward_by_appends_and_compactions_alone() {
    let world = world_with_rule("append-only", json!({})).await;
    let message = "Rule \"append-only\" (append-only, on schema main.sales) guards table main.sales.orders, and this would move \
        main over a snapshot whose operation is \"delete\". Append rows instead, or ask a manager for an exception";
    world
        .assert_refused(write(&world.orders().await, 9, "main", "delete"), message)
        .await;
    world
        .assert_refused(
            write(&world.orders().await, 9, "main", "overwrite"),
            "\"overwrite\"",
        )
        .await;
    world
        .assert_refused(set_ref("branch", "main", 2), "move main back")
        .await;
    world
        .assert_refused(replacement(&world.orders().await, 9), "to another line")
        .await;
    world
        .assert_refused(remove_ref("main"), "remove main")
        .await;
    world
        .assert_refused(expire(&[1, 3]), "the snapshot that main points at")
        .await;
    world
        .assert_refused(set_ref("tag", "main", 3), "in the place of main")
        .await;
    world
        .assert_refused(set_ref("branch", "MAIN ", 2), "in the place of main")
        .await;
    let escaped = set_ref("branch", "main", 2)
        .to_string()
        .replace("main", r"m\u0061in");
    world
        .admin
        .send("POST", "$/orders", escaped)
        .await
        .refused(403, "move main back");

    world.upstream_proxy.take();
    world
        .assert_accepted(append(
            &json!({"metadata": world.only_upstream_table().await}),
            4,
        ))
        .await;
    assert_eq!(
        world.upstream_proxy.take().len(),
        1,
        "an append is judged with no load"
    );
    world
        .admin
        .write("orders", 5, "main", "replace")
        .await
        .is(200);
    world.assert_accepted(expire(&[1, 2, 3, 4])).await;
    world
        .assert_accepted(set_columns(&json!([column(1, "id", "long", false)])))
        .await;
    world.assert_accepted(set_ref("tag", "v1", 5)).await;

    // A branch is free, and what it holds counts when it is published.
    world
        .admin
        .write("orders", 6, "good", "append")
        .await
        .is(200);
    world
        .admin
        .write("orders", 7, "bad", "delete")
        .await
        .is(200);
    world
        .admin
        .write("orders", 8, "bad", "append")
        .await
        .is(200);
    world
        .assert_refused(set_ref("branch", "main", 8), "\"delete\"")
        .await;
    world.assert_accepted(set_ref("branch", "main", 6)).await;
    assert_eq!(world.admin.head("orders", "main").await, Some(6));
}

#[tokio::test]
async fn protected_ref_holds_one_ref_and_leaves_the_others_free() {
    let world = world_with_rule("protected-ref", json!({})).await;
    world
        .assert_refused(
            append(&world.orders().await, 9),
            "move main. Write to another branch",
        )
        .await;
    world
        .assert_refused(replacement(&world.orders().await, 9), "move main")
        .await;
    world
        .assert_refused(remove_ref("Main"), "remove Main")
        .await;
    world
        .assert_refused(expire(&[3]), "the snapshot that main points at")
        .await;
    world
        .admin
        .write("orders", 4, "audit", "overwrite")
        .await
        .is(200);
    world
        .assert_refused(set_ref("branch", "main", 4), "move main")
        .await;
    world.assert_accepted(expire(&[1])).await;
    world.assert_accepted(set_property("a", "b")).await;
    let staged = world.admin.stage("fresh").await;
    world
        .admin
        .post("$/fresh", &commit_staged(&staged, 1))
        .await
        .refused(403, "create main");
    world.admin.create("fresh").await;

    world.assert_accepted(set_ref("tag", "v1", 2)).await;
    world
        .admin
        .rule("protected-ref", ORDERS, json!({"ref": "v1"}))
        .await;
    world
        .assert_refused(
            remove_ref("v1"),
            "(protected-ref v1, on table main.sales.orders)",
        )
        .await;
    world
        .assert_refused(set_ref("tag", "v1", 3), "move v1")
        .await;
    world
        .assert_refused(set_ref("branch", "v1", 2), "replace v1")
        .await;
    let mut expiring = set_ref("tag", "v1", 2);
    expiring["updates"][0]["max-ref-age-ms"] = 1.into();
    world
        .assert_refused(expiring, "change when v1 expires")
        .await;
    world
        .assert_refused(expire(&[2]), "the snapshot that v1 points at")
        .await;
    world.assert_accepted(set_ref("tag", "v1", 2)).await;
    world.assert_accepted(set_ref("branch", "main", 4)).await;
}

#[tokio::test]
async fn stable_schema_lets_columns_be_added_and_widened() {
    let world = world_with_rule("stable-schema", json!({})).await;
    let id = column(1, "id", "long", false);
    let note = column(2, "note", "string", false);
    let nested = |name, kind: &str, price: &str| {
        let list =
            json!({"type": "list", "element-id": 6, "element": kind, "element-required": false});
        let inside = json!({"type": "struct", "fields": [column(5, name, list, false)]});
        set_columns(&json!([
            note,
            id,
            column(3, "price", price, false),
            column(4, "more", inside, false)
        ]))
    };
    world
        .assert_refused(
            set_columns(&json!([id])),
            "drop the column note. Add a column instead",
        )
        .await;
    world
        .assert_refused(
            set_columns(&json!([id, column(3, "note", "string", false)])),
            "drop the column note",
        )
        .await;
    world
        .assert_refused(
            set_columns(&json!([id, column(2, "Note", "string", false)])),
            "rename the column note to Note",
        )
        .await;
    world
        .assert_refused(
            set_columns(&json!([column(1, "id", "int", false), note])),
            "from long to int",
        )
        .await;
    world
        .assert_refused(
            set_columns(&json!([column(1, "id", "long", true), note])),
            "make the column id required",
        )
        .await;
    world
        .assert_refused(
            set_columns(&json!([id, note, column(3, "z", "long", true)])),
            "add the required column z",
        )
        .await;
    world
        .assert_accepted(nested("sizes", "int", "decimal(9, 2)"))
        .await;
    world
        .assert_accepted(nested("sizes", "long", "decimal(12,2)"))
        .await;
    world
        .assert_refused(
            nested("sizes", "int", "decimal(12,2)"),
            "more.sizes.element from long to int",
        )
        .await;
    world
        .assert_refused(
            nested("widths", "long", "decimal(12,2)"),
            "more.sizes to more.widths",
        )
        .await;
    world
        .assert_refused(
            nested("sizes", "long", "decimal(13,3)"),
            "change the column price",
        )
        .await;
    world
        .assert_refused(
            commit_of(&json!([{"action": "set-current-schema", "schema-id": 0}])),
            "drop the column price",
        )
        .await;
    world.assert_accepted(set_ref("branch", "main", 1)).await;
}

#[tokio::test]
async fn frozen_refuses_every_change_and_writers_get_a_readers_storage() {
    let mut world = World::new().await;
    world.vend_credentials(3_600_000, &[]).await;
    let orders = world.admin.create("orders").await;
    let loader = world.principal("loader", &[("editor", SALES)]).await;
    assert!(world.orders().await.to_string().contains("WRITER-SECRET"));
    world
        .admin
        .rule("frozen", MAIN, json!({"except": ["loader"]}))
        .await;

    world
        .assert_refused(
            set_property("a", "b"),
            "(frozen, on catalog main) guards table main.sales.orders",
        )
        .await;
    world
        .assert_refused(commit_of(&json!([])), "commit to it")
        .await;
    world
        .admin
        .rename("orders", "other")
        .await
        .refused(403, "rename it");
    world
        .admin
        .post("$", &table("new"))
        .await
        .refused(403, "create it");
    world
        .admin
        .send(
            "PATCH",
            "@/objects",
            json!({"on": SALES, "name": "old"}).to_string(),
        )
        .await
        .refused(403, "rename it");
    world
        .admin
        .post("~/namespaces/sales/views", &view("v"))
        .await
        .is(200);
    let uri = format!(
        "{STORE}/lake/{}/a",
        orders["metadata"]["table-uuid"].as_str().unwrap()
    );
    for (client, writes) in [(&world.admin, false), (&loader, true)] {
        for path in ["$/orders", "$/orders/credentials"] {
            assert_eq!(
                client
                    .get(path)
                    .await
                    .is(200)
                    .to_string()
                    .contains("WRITER-SECRET"),
                writes,
                "{path}"
            );
        }
        let sign = async |method| {
            client
                .post(
                    "~/aws/s3/sign",
                    &json!({"region": "here", "method": method, "uri": uri}),
                )
                .await
        };
        assert_eq!(
            [sign("GET").await.status, sign("PUT").await.status],
            [200, if writes { 200 } else { 403 }]
        );
    }
    loader
        .post("$/orders", &set_property("a", "b"))
        .await
        .is(200);
}
