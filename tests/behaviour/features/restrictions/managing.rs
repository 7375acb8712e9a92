//! Setting restrictions, and what is shown of them.

use crate::support::restrictions::rows_for_ann;
use crate::support::*;

#[tokio::test]
async fn what_cannot_hold_is_refused_with_its_cause() {
    let (mut world, ann) = World::with_restricted_reader(&[]).await;
    let mask = |mask: Value| json!({"masks": [mask]});
    for (request, status, saying) in [
        (
            rows_for_ann("region = 'EU'"),
            400,
            "no column \"region\". It has id, note",
        ),
        (rows_for_ann("id = 'one'"), 400, "has the type long"),
        (
            with(rows_for_ann("note > 1"), &json!({"on": MAIN})),
            400,
            "does not fit table main.sales.orders",
        ),
        (rows_for_ann("lower(note) = 'a'"), 400, "the function lower"),
        (
            mask(json!({"column": "nope", "with": "null"})),
            400,
            "no column",
        ),
        (
            mask(json!({"with": "null"})),
            400,
            "either `tag` or `column`",
        ),
        (json!({}), 400, "needs `rows` or `masks`"),
        (
            json!({"rows": [], "except": ["group:nope"]}),
            404,
            "Group does not exist",
        ),
        (
            json!({"rows": [], "except": ["share:nope"]}),
            404,
            "No share",
        ),
    ] {
        world
            .admin
            .restrict("r", &request)
            .await
            .refused(status, saying);
    }
    assert_eq!(ann.loaded_ids("orders").await, [1, 2]);

    world
        .restart(&[("storage.readers", "share-write-credentials")])
        .await;
    world
        .admin
        .restrict("r", &rows_for_ann("id = 1"))
        .await
        .refused(400, "a writer's keys");
}

#[tokio::test]
async fn db_restrictions_add_up_and_bind_everyone_who_is_not_excepted() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    let admin = &world.admin;
    let bob = world.principal("bob", &[("admin", SALES)]).await;
    assert_eq!(bob.loaded_ids("orders").await, [0; 0]);

    admin.group("large", &["ann", "bob"]).await.is(200);
    let rows = json!({"rows": [{"to": ["ann"], "where": "id < 10"}, {"to": ["group:large"], "where": "id = 30"}]});
    let effects = admin.restrict("r", &rows).await.is(200);
    assert_eq!(effects["stopped_writers"], json!(["ann", "bob"]));
    assert_eq!(ann.loaded_ids("orders").await, [1, 2, 30]);
    assert_eq!(bob.loaded_ids("orders").await, [30]);

    let above = json!({"on": MAIN, "except": ["admin", "bob"], "masks": [{"column": "note", "with": "show-first-4"}]});
    admin
        .restrict(
            "above",
            &with(above, &rows_for_ann("id > 1 AND note = 'a note'")),
        )
        .await
        .is(200);
    assert_eq!(ann.ids("orders").await, [2, 30]);
    assert_eq!(ann.sample("orders").await.is(200)["rows"][0][1], "a noxx");

    for name in ["r", "above"] {
        admin
            .delete(&format!("@/restrictions/{name}"))
            .await
            .is(204);
    }
    assert_eq!(
        ann.load("orders").await["metadata"],
        admin.load("orders").await["metadata"]
    );
}

#[tokio::test]
async fn a_policy_file_sets_exports_and_prunes_them() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    world.write(
        "p.toml",
        r#"
[[tag]]
on = "main.sales.orders"
column = "note"
key = "pii"

[[restriction]]
name = "shop"
on = "main.sales"
except = "admin"
rows = [{ to = "ann", where = "id IN (2, 30) AND note <> 'it''s \"x\"'" }]
masks = [{ tag = "pii", with = "hide" }]
"#,
    );
    let applied = world.run("policy apply p.toml --prune").await.exits(0);
    assert!(
        applied.output.contains("2 added, 1 removed"),
        "{}",
        applied.output
    );
    assert_eq!(
        ann.sample("orders").await.is(200)["rows"],
        json!([[2], [30]])
    );

    world.write(
        "export.toml",
        world.run("policy export").await.exits(0).output,
    );
    assert!(
        world
            .run("policy plan export.toml --prune")
            .await
            .exits(0)
            .output
            .contains("0 added, 0 removed")
    );
    world.write(
        "bad.toml",
        "\n[[restriction]]\nname = 'x'\non = 'main'\nrows = [{to = 'ann', where = 'id ='}]",
    );
    assert!(
        world
            .run("policy plan bad.toml")
            .await
            .exits(1)
            .errors
            .contains("bad.toml, line 2: Cannot read `where`")
    );
}

#[tokio::test]
async fn commands_and_relations_say_what_binds_whom() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    world
        .run("restriction set r main.sales.orders --except admin --rows ann id<2 --mask note null")
        .await
        .exits(0);
    for (line, code, shown) in [
        ("restriction list", 0, "id<2 to ann"),
        (
            "explain ann TABLE_READ_DATA main.sales.orders",
            0,
            "null note",
        ),
        (
            "explain ann TABLE_WRITE_DATA main.sales.orders",
            1,
            "because a restriction binds it",
        ),
        ("who-can TABLE_READ_DATA main.sales.orders", 0, "RESTRICTED"),
        ("sample main.sales.orders --as ann", 0, "1   NULL"),
        ("events", 0, "set_restriction"),
    ] {
        let output = world.run(line).await.exits(code).output;
        assert!(output.contains(shown), "{line}: {output}");
    }

    for (client, binds, filters) in [
        (&world.admin, "NO", json!("id<2 to ann")),
        (&ann, "YES", Value::Null),
    ] {
        let rows = client
            .get("@/information_schema/table_restrictions")
            .await
            .is(200);
        assert_eq!(
            [&rows[0]["binds_caller"], &rows[0]["row_filters"]],
            [&json!(binds), &filters]
        );
    }
    ann.get("@/sample?on=main&on=sales&on=orders&principal=admin")
        .await
        .refused(403, "MANAGE");
}
