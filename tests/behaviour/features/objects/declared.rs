//! Ways to get or keep access without a grant that says so.

use crate::support::*;

async fn declare(client: &Client, name: &str) {
    client.post("@/objects", &json!({"on": ["main", "sales", name]})).await.is(201);
}

#[tokio::test]
async fn declaring_a_name_gives_no_access_to_what_another_creates_there() {
    let world = World::new().await;
    let squatter = world.principal("squatter", &[("TABLE_CREATE", SALES)]).await;
    let editor = world.principal("editor", &[("editor", SALES)]).await;
    for name in ["plain", "staged", "handed_over", "own"] {
        declare(&squatter, name).await;
        squatter.grant("squatter", "viewer", &["main", "sales", name]).await.is(204);
    }
    let hand_over = |name, owner| json!({"on": ["main", "sales", name], "owner": owner}).to_string();
    squatter.send("PATCH", "@/objects", hand_over("handed_over", "editor")).await.is(204);
    // A manager's declaration is no better, once someone else has chosen its name.
    declare(&world.admin, "given").await;
    world.admin.send("PATCH", "@/objects", hand_over("given", "squatter")).await.is(204);
    squatter.rename("given", "renamed").await.is(204);

    editor.post("$/staged", &end_stage(&editor.stage("staged").await, 1)).await.is(200);
    for name in ["plain", "handed_over", "renamed"] {
        editor.create(name).await;
    }
    for name in ["plain", "staged", "handed_over", "renamed"] {
        squatter.get(&format!("$/{name}")).await.is(404);
        assert_eq!(
            editor.get(&format!("@/objects?on=main&on=sales&on={name}")).await.is(200)["owner"],
            "editor"
        );
    }
    squatter.create("own").await;
    assert_eq!(
        each(&squatter.get("@/grants?on=main&on=sales&on=own").await.is(200)["grants"], "privilege").last(),
        Some(&"viewer")
    );
}

#[tokio::test]
async fn a_register_that_is_refused_leaves_a_declaration_as_it_was() {
    let (world, orders) = World::with_orders(&[]).await;
    let last = world.admin.post("$/orders/unregister", &json!({})).await.is(200);
    declare(&world.admin, "later").await;
    let register = |file: &str| json!({"name": "later", "metadata-location": file, "overwrite": true});
    let missing = format!("{}.gone", orders["metadata-location"].as_str().unwrap());
    assert!(world.admin.post("~/namespaces/sales/register", &register(&missing)).await.status >= 400);
    world.admin.get("$/later").await.refused(404, "has no table yet");
    world
        .admin
        .post("~/namespaces/sales/register", &register(last["metadata-location"].as_str().unwrap()))
        .await
        .is(200);
    world.admin.append("later", 1).await.is(200);
    world.settled().await;
}

#[tokio::test]
async fn a_workspace_has_no_owner_and_all_other_owners_show_beside_the_grants() {
    let (world, _) = World::with_orders(&[]).await;
    let manager = world.principal("manager", &[("MANAGE", &[])]).await;
    let take = async |on: &[&str]| {
        manager.send("PATCH", "@/objects", json!({"on": on, "owner": "manager"}).to_string()).await
    };
    take(&[]).await.refused(400, "A workspace has no owner");
    take(MAIN).await.is(204);
    world.admin.revoke("manager", "MANAGE", &[]).await.is(204);

    let owners = world.admin.get("@/grants?on=main&on=sales&on=orders").await.is(200)["owners"].take();
    assert_eq!(each(&owners, "principal"), ["manager", "admin", "admin"]);
    assert!(world.run("grants main.sales").await.exits(0).output.contains("manager"));
    let export = world.run("policy export").await.exits(0).output;
    assert!(export.contains("# manager owns main"), "{export}");
    world.write("all.toml", export);
    assert!(world.run("policy plan all.toml --prune").await.exits(0).errors.contains("manager owns main"));
}

#[tokio::test]
async fn a_resend_after_a_revoke_shows_nothing_newer_than_itself() {
    let (world, created) = World::with_orders(&[]).await;
    let (writer, commit) =
        (world.principal("writer", &[("editor", SALES), ("BROWSE", MAIN)]).await, append(&created, 1));
    let keyed = writer.with("idempotency-key", "k");
    writer.post("$/orders", &commit).await.is(200);
    keyed.post("$/orders", &setting("own", "")).await.is(200);
    world.admin.append("orders", 424_242).await.is(200);
    world.admin.post("$/orders", &setting("later", "SECRET")).await.is(200);
    assert_eq!(snapshot_ids(&writer.post("$/orders", &commit).await.is(200)["metadata"]), [1, 424_242]);

    world.admin.revoke("writer", "editor", SALES).await.is(204);
    for (resent, own) in [
        (writer.post("$/orders", &commit).await, vec![1]),
        (keyed.post("$/orders", &setting("own", "")).await, vec![]),
    ] {
        assert!(!resent.text.contains("424242") && !resent.text.contains("SECRET"), "{}", resent.text);
        let metadata = resent.is(200)["metadata"].take();
        assert_eq!(
            (snapshot_ids(&metadata), &metadata["table-uuid"]),
            (own, &created["metadata"]["table-uuid"])
        );
    }
}

#[tokio::test]
async fn a_plus_in_a_path_changes_only_what_its_client_means() {
    let world = World::new().await;
    let (go, java) = (&world.admin, world.admin.with("x-client-git-commit-short", "abc"));
    let (spaced, plus) = (go.create("a b").await, go.create("a+b").await);
    let uuid = |table: &Value| table["metadata"]["table-uuid"].clone();
    assert_eq!([uuid(&java.load("a+b").await), uuid(&go.load("a+b").await)], [uuid(&spaced), uuid(&plus)]);
    go.delete("$/a+b").await.is(204);
    assert_eq!(go.tables().await, ["a b"]);
    go.delete("$/a+b").await.is(404);
    go.post("$/a+b", &setting("a", "b")).await.is(404);
    java.delete("$/a+b").await.is(204);
    assert_eq!(go.tables().await, [""; 0]);
}

#[tokio::test]
async fn no_spelling_of_another_tables_file_passes_for_a_tables_own() {
    let (world, orders) = World::with_orders(&[]).await;
    let theirs = world.admin.create("theirs").await["metadata"]["location"].as_str().unwrap().to_owned();
    let (parent, last) = theirs.rsplit_once('/').unwrap();
    let own = orders["metadata"]["location"].as_str().unwrap();
    let naming = |file: &str| {
        let mut commit = append(&orders, 1);
        commit["updates"][0]["snapshot"]["manifest-list"] = file.into();
        commit
    };
    for file in [
        format!("{theirs}//metadata/f"),
        format!("{parent}//{last}/f"),
        format!("{parent}%2F{last}/f"),
        format!("{parent}\\{last}\\f"),
        format!("{theirs}?/f"),
        format!("{theirs}/{}", "f".repeat(3000)),
        format!("{own}/%2e%2e/{last}/f"),
    ] {
        world.admin.post("$/orders", &naming(&file)).await.refused(400, "may be another dataset's");
    }
    world.admin.post("$/orders", &naming(&format!("{own}//metadata/f"))).await.is(200);
}
