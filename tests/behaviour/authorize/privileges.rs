//! A caller sees and does only what its grants and its ownership allow.

use crate::support::*;

#[tokio::test]
async fn hidden_and_missing_look_alike() {
    let (world, created) = World::with_orders(&[]).await;
    world.admin.create("mine").await;
    world
        .admin
        .post("~/namespaces", &json!({"namespace": ["secret"]}))
        .await
        .is(200);
    let user = world
        .principal("user", &[("admin", &["main", "sales", "mine"])])
        .await;
    let answers = async || {
        let replies = [
            user.get("$/orders").await,
            user.post("$/orders", &append(&created, 1)).await,
            user.delete("$/orders").await,
            user.rename("orders", "other").await,
            user.post("$", &table("orders")).await,
            user.rename("mine", "orders").await,
            user.grant("user", "viewer", ORDERS).await,
            user.post("@/operations", &json!({"targets": [ORDERS]}))
                .await,
            user.get("~/namespaces/secret").await,
            user.get("~/namespaces/secret/tables").await,
            user.post("~/namespaces", &json!({"namespace": ["secret"]}))
                .await,
        ];
        replies.map(|reply| (reply.status, reply.text))
    };
    let hidden = answers().await;
    assert_eq!(
        hidden.each_ref().map(|(status, _)| *status),
        [404, 404, 404, 404, 403, 403, 404, 403, 404, 404, 403]
    );
    world
        .admin
        .delete("$/orders?purgeRequested=true")
        .await
        .is(204);
    world.admin.delete("~/namespaces/secret").await.is(204);
    assert_eq!(answers().await, hidden);
}

#[tokio::test]
async fn a_grant_shows_its_object_and_the_path_to_it_and_follows_a_rename() {
    let (world, _) = World::with_orders(&[]).await;
    world.admin.create("wages").await;
    let user = world.principal("user", &[]).await;
    user.get("/v1/config?warehouse=acme/main")
        .await
        .refused(404, "does not exist");
    world.admin.grant("USER", "Viewer", ORDERS).await.is(204);
    assert_eq!(
        user.get("~/namespaces").await.is(200)["namespaces"],
        json!([["sales"]])
    );
    assert_eq!(user.tables().await, ["orders"]);
    user.append("orders", 1).await.refused(
        403,
        "user lacks TABLE_WRITE_DATA on table main.sales.orders",
    );
    // Create-if-missing works for one who may not create.
    user.post("$", &table("orders"))
        .await
        .refused(409, "already exists");
    user.post("~/namespaces", &json!({"namespace": ["sales"]}))
        .await
        .refused(409, "already exists");

    world.admin.rename("orders", "renamed").await.is(204);
    world.admin.create("orders").await;
    assert_eq!(user.tables().await, ["renamed"]);
    world.admin.delete("$/renamed").await.is(204);
    user.get("~/namespaces")
        .await
        .refused(404, "does not exist");

    world.admin.grant("user", "BROWSE", MAIN).await.is(204);
    world.admin.create("later").await;
    assert_eq!(user.tables().await, ["later", "orders", "wages"]);
    user.get("$/later").await.refused(403, "TABLE_READ_DATA");
    world.admin.revoke("user", "BROWSE", MAIN).await.is(204);
    user.get("$/later").await.refused(404, "does not exist");
}

#[tokio::test]
async fn an_owner_holds_everything_but_the_choice_of_location() {
    let (world, _) = World::with_orders(&[]).await;
    let maker = world.principal("maker", &[("TABLE_CREATE", SALES)]).await;
    let friend = world.principal("friend", &[]).await;
    maker.create("own").await;
    maker.append("own", 1).await.is(200);
    assert_eq!(maker.tables().await, ["own"]);
    let own = &["main", "sales", "own"];
    maker.grant("friend", "viewer", own).await.is(204);
    friend.load("own").await;
    for privilege in ["TABLE_REGISTER", "admin"] {
        maker
            .grant("maker", privilege, own)
            .await
            .refused(403, "MANAGE on workspace acme");
    }
    maker.grant("friend", "reader", own).await.refused(
        400,
        "These are: admin, editor, policy-reader, viewer, BROWSE",
    );
    maker
        .grant("nobody", "viewer", own)
        .await
        .refused(404, "Principal does not exist: nobody");
    let listed = maker.get("@/grants?on=main&on=sales&on=own").await.is(200);
    assert_eq!(
        each(&listed["grants"], "privilege"),
        ["admin", "TABLE_CREATE", "viewer"]
    );
}

#[tokio::test]
async fn a_commit_needs_the_privilege_of_each_update_in_it() {
    let (world, created) = World::with_orders(&[]).await;
    let data = world
        .principal("data", &[("TABLE_WRITE_DATA", ORDERS)])
        .await;
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    let mut both = append(&created, 1);
    both["updates"]
        .as_array_mut()
        .unwrap()
        .push(set_property("a", "b")["updates"][0].clone());
    data.post("$/orders", &both)
        .await
        .refused(403, "TABLE_WRITE_PROPERTIES");
    let old_key = commit_of(
        &json!([{"action": "set-properties", "updates": {"schema.name-mapping.default": "[]"}, "updated": {"a": "b"}}]),
    );
    data.post("$/orders", &old_key)
        .await
        .refused(403, "TABLE_WRITE_PROPERTIES");
    reader
        .post("$/orders", &commit_of(&json!([])))
        .await
        .refused(403, "lacks");
    assert!(world.upstream_proxy.take().is_empty());
    data.post(
        "$/orders",
        &set_property("schema.name-mapping.default", "[]"),
    )
    .await
    .is(200);

    world
        .admin
        .grant("data", "TABLE_DROP", ORDERS)
        .await
        .is(204);
    world
        .admin
        .grant("data", "TABLE_CREATE", MAIN)
        .await
        .is(204);
    let moving = json!({"source": ident("orders"), "destination": {"namespace": ["default"], "name": "orders"}});
    data.post("~/tables/rename", &moving)
        .await
        .refused(403, "MANAGE");
    world
        .admin
        .grant("reader", "TABLE_DROP", ORDERS)
        .await
        .is(204);
    reader
        .delete("$/orders?purgeRequested=true")
        .await
        .refused(403, "TABLE_WRITE_DATA");
}
