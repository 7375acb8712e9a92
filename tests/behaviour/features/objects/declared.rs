//! A dataset may be declared before it has a table.

use crate::support::*;

#[tokio::test]
async fn a_declared_dataset_is_listed_and_a_later_create_fills_it() {
    let world = World::new().await;
    let admin = &world.admin;
    let reader = world.principal("reader", &[]).await;
    let maker = world
        .principal("maker", &[("TABLE_CREATE", SALES), ("BROWSE", SALES)])
        .await;
    for name in ["plain", "staged"] {
        let on = ["main", "sales", name];
        let path = format!("$/{name}");
        let id = admin
            .post("@/objects", &json!({"on": on, "comment": "soon"}))
            .await
            .is(201)["id"]
            .as_str()
            .unwrap()
            .replace('-', "");
        admin.grant("reader", "viewer", &on).await.is(204);
        assert!(reader.tables().await.contains(&name.to_owned()));
        assert_eq!(
            reader
                .get(&path)
                .await
                .refused(404, "is registered but has no table yet"),
            "NoSuchTableException"
        );
        maker
            .post("$", &table(name))
            .await
            .refused(403, "TABLE_WRITE_DATA");
        // A create that comes to nothing leaves the declaration.
        admin
            .post("$", &json!({"name": name, "schema": {}}))
            .await
            .is(400);
        if name == "plain" {
            admin.create(name).await;
        } else {
            let earlier = admin.stage(name).await;
            let later = admin.stage(name).await;
            admin.post(&path, &commit_staged(&earlier, 1)).await.is(404);
            world.upstream_proxy.once(
                ProxiedRequest::is_commit,
                Fault::refusal(400, "BadRequestException", "no"),
            );
            admin.post(&path, &commit_staged(&later, 2)).await.is(400);
            admin.post(&path, &commit_staged(&later, 3)).await.is(200);
        }
        reader.load(name).await;
        assert!(
            world
                .upstream_tables()
                .await
                .contains_key(&format!("ds_{id}"))
        );
        let shown = world
            .run(&format!("object show main.sales.{name} --json"))
            .await
            .exits(0)
            .json();
        assert_eq!(
            (&shown["comment"], each(&shown["columns"], "type")),
            (&json!("soon"), vec!["BIGINT", "STRING"])
        );
    }
    world.run("object create main.sales.never").await.exits(0);
    admin.rename("never", "ever").await.is(204);
    admin.delete("$/ever").await.is(204);
    assert_eq!(
        world
            .index
            .column("SELECT state FROM datasets WHERE state <> 'remains'")
            .await,
        ["active"; 2]
    );
}

#[tokio::test]
async fn declaring_a_name_gives_no_access_to_what_another_creates_there() {
    let world = World::new().await;
    let squatter = world
        .principal("squatter", &[("TABLE_CREATE", SALES)])
        .await;
    let editor = world.principal("editor", &[("editor", SALES)]).await;
    for name in ["plain", "staged", "handed_over", "own"] {
        squatter.declare(name).await;
        squatter
            .grant("squatter", "viewer", &["main", "sales", name])
            .await
            .is(204);
    }
    let hand_over =
        |name, owner| json!({"on": ["main", "sales", name], "owner": owner}).to_string();
    squatter
        .send("PATCH", "@/objects", hand_over("handed_over", "editor"))
        .await
        .is(204);
    // A manager's declaration is no better, once someone else has chosen its name.
    world.admin.declare("given").await;
    world
        .admin
        .send("PATCH", "@/objects", hand_over("given", "squatter"))
        .await
        .is(204);
    squatter.rename("given", "renamed").await.is(204);

    editor
        .post("$/staged", &commit_staged(&editor.stage("staged").await, 1))
        .await
        .is(200);
    for name in ["plain", "handed_over", "renamed"] {
        editor.create(name).await;
    }
    for name in ["plain", "staged", "handed_over", "renamed"] {
        squatter.get(&format!("$/{name}")).await.is(404);
        assert_eq!(
            editor
                .get(&format!("@/objects?on=main&on=sales&on={name}"))
                .await
                .is(200)["owner"],
            "editor"
        );
    }
    squatter.create("own").await;
    assert_eq!(
        each(
            &squatter
                .get("@/grants?on=main&on=sales&on=own")
                .await
                .is(200)["grants"],
            "privilege"
        )
        .last(),
        Some(&"viewer")
    );
}

#[tokio::test]
async fn db_a_rename_fills_a_declaration_for_whoever_could_create_it() {
    let world = World::new().await;
    let admin = &world.admin;
    let reader = world.principal("reader", &[]).await;
    let maker = world
        .principal("maker", &[("TABLE_CREATE", SALES), ("BROWSE", SALES)])
        .await;
    admin.declare("orders").await;
    admin.grant("reader", "viewer", ORDERS).await.is(204);
    maker.create("built").await;
    maker.insert("built", &[1]).await.is(200);
    maker
        .rename("built", "orders")
        .await
        .refused(403, "TABLE_WRITE_DATA");

    admin.grant("maker", "editor", SALES).await.is(204);
    let built = ["main", "sales", "built"];
    admin.grant("maker", "admin", &built).await.is(204);
    maker.rename("built", "orders").await.refused(403, "MANAGE");
    world
        .run("revoke maker admin main.sales.built")
        .await
        .exits(0);
    maker.rename("built", "orders").await.is(204);
    assert_eq!(reader.loaded_ids("orders").await, [1]);
    let shown = admin
        .get("@/objects?on=main&on=sales&on=orders")
        .await
        .is(200);
    assert_eq!(shown["owner"], "admin");
    assert_eq!(admin.tables().await, ["orders"]);
}
