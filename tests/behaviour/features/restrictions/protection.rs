//! No rename, rebuild, share or engine takes a table out from under its restriction.

use crate::support::branches::moment;
use crate::support::restrictions::rows_for_ann;
use crate::support::undo::undo;
use crate::support::*;

#[tokio::test]
async fn a_restricted_caller_writes_nothing_and_a_manager_below_lifts_nothing() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    let admin = &world.admin;
    admin.delete("@/restrictions/r").await.is(204);
    admin.tag(ORDERS, "note", "pii=yes").await.is(204);
    admin
        .restrict(
            "r",
            &json!({"on": MAIN, "masks": [{"tag": "pii", "with": "null"}]}),
        )
        .await
        .is(200);
    admin.grant("ann", "admin", SALES).await.is(204);

    let raw = admin.load("orders").await;
    for reply in [
        ann.post("$/orders", &append(&raw, 7)).await,
        ann.post("$/orders", &set_property("a", "b")).await,
        ann.delete("$/orders").await,
        ann.rename("orders", "mine").await,
        ann.post(
            "@/erasures",
            &json!({"on": ORDERS, "where": "note = 'a note'", "dry_run": true}),
        )
        .await,
    ] {
        reply.refused(403, "ann is restricted on table");
    }
    let tag = json!({"on": ORDERS, "column": "note", "key": "pii"}).to_string();
    ann.send("DELETE", "@/tags", tag)
        .await
        .refused(403, "take away a tag");
    ann.delete("@/restrictions/r").await.refused(403, "MANAGE");
    ann.restrict("probe", &rows_for_ann("note LIKE 'a%'"))
        .await
        .refused(403, "cannot set another below it");
    assert_eq!(
        ann.sample("orders").await.is(200)["rows"][0],
        json!([1, null])
    );
}

#[tokio::test]
async fn a_filter_follows_a_rename_and_gives_no_rows_once_its_column_is_gone() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    let admin = &world.admin;
    admin
        .restrict("r", &rows_for_ann("note = 'a note'"))
        .await
        .is(200);
    let id = column(1, "id", "long", false);
    for (columns, ids) in [
        (
            json!([
                id,
                column(2, "remark", "string", false),
                column(3, "note", "string", false)
            ]),
            &[1, 2, 30][..],
        ),
        (json!([id, column(3, "note", "string", false)]), &[]),
    ] {
        admin.post("$/orders", &set_columns(&columns)).await.is(200);
        assert_eq!(ann.loaded_ids("orders").await, ids);
    }
}

#[tokio::test]
async fn db_a_rebuilt_table_and_the_one_that_it_replaced_are_both_restricted() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    let admin = &world.admin;
    admin.create("next").await;
    admin.insert("next", &[3, 40]).await.is(200);
    admin.rename("orders", "backup").await.is(204);
    admin.rename("next", "orders").await.is(204);
    assert_eq!(ann.loaded_ids("orders").await, [3]);
    assert_eq!(ann.loaded_ids("backup").await, [1, 2]);

    admin.delete("$/orders?purgeRequested=true").await.is(204);
    admin.create("orders").await;
    admin.insert("orders", &[4, 50]).await.is(200);
    assert_eq!(ann.loaded_ids("orders").await, [4]);
}

#[tokio::test]
async fn a_share_gives_only_the_rows_that_name_it() {
    let (world, _) = World::with_restricted_reader(&[]).await;
    let rival = world.other_workspace("rival").await;
    let share = world
        .admin
        .post(
            "@/shares",
            &json!({"on": ORDERS, "to": "rival", "name": "deal"}),
        )
        .await
        .is(201);
    rival
        .post(
            &format!("@/shares/{}/accept", share["id"].as_str().unwrap()),
            &json!({"as": SALES}),
        )
        .await
        .is(204);
    assert_eq!(rival.loaded_ids("orders").await, [0; 0]);

    world
        .admin
        .restrict(
            "r",
            &json!({"rows": [{"to": ["share:deal"], "where": "id > 1"}]}),
        )
        .await
        .is(200);
    assert_eq!(rival.loaded_ids("orders").await, [2, 30]);
    let own = json!({"on": SALES, "except": [], "rows": [{"to": ["admin"], "where": "id < 10"}]});
    rival.restrict("own", &own).await.is(200);
    assert_eq!(rival.loaded_ids("orders").await, [2]);
}

#[tokio::test]
async fn an_executor_gets_no_table_on_which_one_of_its_openers_is_restricted() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    let admin = &world.admin;
    let spark = world.shared_spark(MAIN).await;
    let operation =
        |id: &str| json!({"id": id, "executor": "spark", "targets": [["main", "sales", id]]});

    admin
        .post("@/operations", &operation("admins"))
        .await
        .is(201);
    assert_eq!(spark.loaded_ids("orders").await, [1, 2, 30]);
    ann.post("@/operations", &operation("anns")).await.is(201);
    spark
        .labelled("admins")
        .get("$/orders")
        .await
        .refused(403, "while ann, who is restricted there");
}

/// Replaces `orders` by a table with the ids 3 and 40.
async fn rebuild(builder: &Client) {
    builder.delete("$/orders").await.is(204);
    builder.create("orders").await;
    builder.insert("orders", &[3, 40]).await.is(200);
}

#[tokio::test]
async fn a_restriction_outlasts_an_undone_rebuild_and_a_view_in_its_tables_place() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    let admin = &world.admin;
    rebuild(&admin.labelled("run")).await;
    undo(admin, "run", json!({})).await.is(200);
    assert_eq!(ann.loaded_ids("orders").await, [1, 2]);
    let listed = admin.get("@/restrictions?below=true").await.is(200);
    assert_eq!(each(&listed["restrictions"], "name"), ["r"]);
    rebuild(admin).await;
    assert_eq!(ann.loaded_ids("orders").await, [3]);

    let views = "~/namespaces/sales/views";
    admin.delete("$/orders").await.is(204);
    admin.post(views, &view("orders")).await.is(200);
    admin.delete(&format!("{views}/orders")).await.is(204);
    admin.create("orders").await;
    admin.insert("orders", &[4, 50]).await.is(200);
    assert_eq!(ann.loaded_ids("orders").await, [4]);
}

#[tokio::test]
async fn a_mask_from_above_outlasts_a_rename_a_new_column_and_a_rebuild() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    let admin = &world.admin;
    let mask = async |masks: Value| {
        admin
            .restrict("r", &json!({"on": SALES, "masks": masks}))
            .await
            .is(200);
    };
    let second_column = async |id, name| {
        let columns = json!([
            column(1, "id", "long", false),
            column(id, name, "string", false)
        ]);
        admin.post("$/orders", &set_columns(&columns)).await
    };
    let columns_of_ann = async || {
        ann.sample("orders").await.is(200)["rows"][0]
            .as_array()
            .unwrap()
            .len()
    };

    mask(json!([{"column": "note", "with": "hide"}])).await;
    second_column(2, "remark")
        .await
        .refused(403, "add a mask for remark first");

    admin.tag(ORDERS, "note", "pii=yes").await.is(204);
    mask(json!([{"tag": "pii", "with": "hide"}])).await;
    second_column(3, "note").await.is(200);
    assert_eq!(columns_of_ann().await, 1);
    rebuild(admin).await;
    assert_eq!(columns_of_ann().await, 1);
}

#[tokio::test]
async fn a_mask_whose_column_never_came_gives_no_rows() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    let admin = &world.admin;
    let policy = |column: &str| {
        format!(
            "dataset = [{{name = 'main.sales.named'}}, {{name = 'main.sales.tagged'}}]
             tag = [{{on = 'main.sales.tagged', column = '{column}', key = 'pii'}}]
             restriction = [
               {{name = 'n', on = 'main.sales.named', except = 'admin', masks = [{{column = '{column}', with = 'null'}}]}},
               {{name = 't', on = 'main.sales.tagged', except = 'admin', masks = [{{tag = 'pii', with = 'null'}}]}},
             ]"
        )
    };
    world.write("typo.toml", policy("noet"));
    world.run("policy apply typo.toml").await.exits(0);
    for name in ["named", "tagged"] {
        admin.create(name).await;
        admin.insert(name, &[1]).await.is(200);
        assert_eq!(ann.loaded_ids(name).await, [0; 0], "{name}");
    }
    let warnings = async || world.run("policy plan typo.toml").await.exits(0).errors;
    eventually("the plan warns of both", async || {
        warnings().await.matches("gives no rows").count() == 2
    })
    .await;

    world.write("right.toml", policy("note"));
    world.run("policy apply right.toml").await.exits(0);
    world
        .run("tag remove main.sales.tagged pii --column noet")
        .await
        .exits(0);
    for name in ["named", "tagged"] {
        assert_eq!(ann.sample(name).await.is(200)["rows"][0][1], Value::Null);
        assert_eq!(ann.loaded_ids(name).await, [1]);
    }
}

#[tokio::test]
async fn a_rebuild_that_renames_a_masked_column_gives_no_rows() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    let admin = &world.admin;
    let masks = json!([{"column": "note", "with": "null"}]);
    admin
        .restrict(
            "r",
            &json!({"on": ORDERS, "except": ["admin"], "masks": masks}),
        )
        .await
        .is(200);
    assert_eq!(ann.loaded_ids("orders").await, [1, 2, 30]);

    admin.delete("$/orders").await.is(204);
    let mut renamed = table("orders");
    renamed["schema"]["fields"][1]["name"] = "remark".into();
    admin.post("$", &renamed).await.is(200);
    admin.insert("orders", &[3]).await.is(200);
    assert_eq!(ann.loaded_ids("orders").await, [0; 0]);
}

#[tokio::test]
async fn db_a_dropped_table_stays_restricted_once_its_schema_and_its_catalog_are_gone() {
    for on in [SALES, MAIN] {
        let (world, ann) = World::with_restricted_reader(&[]).await;
        let admin = &world.admin;
        admin.grant("ann", "viewer", &[]).await.is(204);
        admin
            .restrict("r", &with(rows_for_ann("id < 10"), &json!({"on": on})))
            .await
            .is(200);
        let before = moment().await;
        admin.delete("$/orders").await.is(204);
        for object in ["main.sales", "main.default", "main"] {
            world.run(&format!("object drop {object}")).await.exits(0);
            let sample = format!("@/sample?on=main&on=sales&on=orders&at={before}");
            ann.get(&sample).await.refused(403, "restricted");
            assert_eq!(
                admin.get(&sample).await.is(200)["rows"]
                    .as_array()
                    .unwrap()
                    .len(),
                3
            );
        }
    }
}

#[tokio::test]
async fn a_name_stays_restricted_after_its_table_was_put_to_other_use() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    let admin = &world.admin;
    world
        .run("object set main.sales icefront.rebuilds=keep")
        .await
        .exits(0);
    admin.grant("ann", "viewer", ORDERS).await.is(204);
    admin.rename("orders", "aside").await.is(204);
    admin.rename("aside", "archive").await.is(204);
    admin.create("orders").await;
    admin.insert("orders", &[3, 40]).await.is(200);
    assert_eq!(ann.loaded_ids("orders").await, [3]);
    assert_eq!(ann.loaded_ids("archive").await, [1, 2]);
    let grants = world.run("grants main.sales.archive").await.exits(0).output;
    assert!(grants.contains("viewer"), "{grants}");
}

#[tokio::test]
async fn no_policy_unregister_or_reuse_of_its_name_takes_a_restriction_off_a_table() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    let admin = &world.admin;
    admin.grant("ann", "viewer", MAIN).await.is(204);
    admin
        .post("$/orders/unregister", &json!({}))
        .await
        .refused(409, "The restriction r would not cover");

    world.write(
        "policy.toml",
        world.run("policy export").await.exits(0).output,
    );
    world.run("object rename main.sales shop").await.exits(0);
    let errors = world.run("policy apply policy.toml").await.exits(1).errors;
    assert!(
        errors.contains("r is on table main.shop.orders"),
        "{errors}"
    );
    world.run("object rename main.shop sales").await.exits(0);

    let before = moment().await;
    admin.delete("$/orders").await.is(204);
    admin.create("other").await;
    let elsewhere = with(
        rows_for_ann("id < 10"),
        &json!({"on": ["main", "sales", "other"]}),
    );
    admin.restrict("r", &elsewhere).await.is(200);
    ann.as_of(&before)
        .await
        .get("$/orders")
        .await
        .refused(403, "restricted");
}
