//! Catalogs and schemas, through the admin API and the command line.

use crate::support::*;

#[tokio::test]
async fn db_containers_are_made_renamed_and_dropped_without_the_upstream() {
    let (world, _) = World::with_orders(&[]).await;
    let user = world.principal("user", &[]).await;
    for line in [
        "object create empty --comment a\u{1b}[31m",
        "object create main.\"a.b\"",
        "object rename main.sales Retail",
        "object rename main lake",
    ] {
        world.run(line).await.exits(0);
    }
    assert!(
        world
            .run("object rename lake.retail A.B")
            .await
            .exits(1)
            .errors
            .contains("already exists")
    );
    assert!(
        world
            .run("object drop lake")
            .await
            .exits(1)
            .errors
            .contains("is not empty")
    );
    world.run("object drop lake.\"a.b\"").await.exits(0);
    world.run("object show a..b").await.exits(2);
    assert!(world.upstream_proxy.take().is_empty());

    let tree = world.run("tree --json").await.exits(0).json();
    assert_eq!(
        (
            each(&tree["catalogs"], "name"),
            &tree["catalogs"][0]["schemas"]
        ),
        (vec!["empty", "lake"], &json!([]))
    );
    assert_eq!(
        each(&tree["catalogs"][1]["schemas"], "name"),
        ["default", "Retail"]
    );
    let shown = world.run("tree").await.exits(0).output;
    assert!(
        shown.contains("lake.Retail.orders") && !shown.contains('\u{1b}'),
        "{shown}"
    );
    // The engine's prefix has survived both renames.
    world
        .admin
        .get("~/namespaces/retail/tables/orders")
        .await
        .is(200);

    assert_eq!(user.get("@/tree").await.is(200)["catalogs"], json!([]));
    world
        .run("object owner lake.retail.orders user")
        .await
        .exits(0);
    assert_eq!(
        each(
            &user.get("@/tree").await.is(200)["catalogs"][0]["schemas"],
            "name"
        ),
        ["Retail"]
    );
    user.delete("~/namespaces/retail/tables/orders")
        .await
        .is(204);
}

#[tokio::test]
async fn the_command_line_sets_shows_and_removes_a_schemas_properties() {
    let (world, _) = World::with_orders(&[]).await;
    world
        .run("object set main.sales icefront.rebuilds=KEEP team=a=b")
        .await
        .exits(0);
    assert!(
        world
            .run("object show main.sales")
            .await
            .exits(0)
            .output
            .contains("a=b")
    );
    world.run("object unset main.sales team").await.exits(0);
    assert_eq!(
        world.admin.get("~/namespaces/sales").await.is(200)["properties"],
        json!({"icefront.rebuilds": "KEEP"})
    );
    for (line, saying) in [
        (
            "main.sales icefront.rebuilds=true",
            "its only value is keep",
        ),
        (
            "main.sales icefront.rebuild=keep",
            "It knows icefront.rebuilds",
        ),
        ("main icefront.rebuilds=keep", "is for a schema"),
        ("main.sales.orders a=b", "Set a table's with an engine"),
        ("main.sales location=relative", "must be absolute"),
    ] {
        assert!(
            world
                .run(&format!("object set {line}"))
                .await
                .exits(1)
                .errors
                .contains(saying),
            "{line}"
        );
    }
    let editor = world.principal("editor", &[("editor", SALES)]).await;
    editor
        .send(
            "PATCH",
            "@/objects",
            json!({"on": SALES, "properties": {"a": "b"}}).to_string(),
        )
        .await
        .refused(403, "MANAGE");
}
