//! Views.

use crate::support::*;

const VIEWS: &str = "~/namespaces/sales/views";

#[tokio::test]
async fn a_views_default_namespace_survives_an_upstream_that_empties_it() {
    let world = World::new().await;
    let forget = |_: &ProxiedRequest, answer: &mut Value, _: &mut http::HeaderMap| {
        for version in answer["metadata"]["versions"]
            .as_array_mut()
            .into_iter()
            .flatten()
        {
            version["default-namespace"] = json!([]);
        }
    };
    world.upstream_proxy.always(
        |request| request.path.contains("/views"),
        Fault::edit(forget),
    );
    world.admin.post(VIEWS, &view("v")).await.is(200);
    let version = with(
        view_version("select 2"),
        &json!({"version-id": 2, "default-namespace": ["a \"b\""]}),
    );
    let replace = json!([{"action": "add-view-version", "view-version": version}, {"action": "set-current-view-version", "view-version-id": -1}]);
    let replaced = world
        .admin
        .post(&format!("{VIEWS}/v"), &commit_of(&replace))
        .await
        .is(200);
    world
        .admin
        .post(
            "~/views/rename",
            &json!({"source": ident("v"), "destination": ident("w")}),
        )
        .await
        .is(204);
    for answer in [
        replaced,
        world.admin.get(&format!("{VIEWS}/w")).await.is(200),
    ] {
        let versions = answer["metadata"]["versions"].as_array().unwrap();
        assert_eq!(
            versions
                .iter()
                .map(|version| &version["default-namespace"][0])
                .collect::<Vec<_>>(),
            ["sales", "a \"b\""]
        );
        assert!(
            versions
                .iter()
                .all(|version| version["summary"] == json!({"engine-name": "test"}))
        );
    }
}

#[tokio::test]
async fn tables_and_views_share_names_and_nothing_else() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    admin.post(VIEWS, &view("v")).await.is(200);
    admin
        .post(VIEWS, &view("orders"))
        .await
        .refused(409, "Table with same name already exists: sales.orders");
    admin
        .post("$", &table("v"))
        .await
        .refused(409, "View with same name already exists: sales.v");
    admin.rename("orders", "v").await.refused(
        409,
        "Cannot rename sales.orders to sales.v. View already exists",
    );
    admin
        .delete("$/v")
        .await
        .refused(404, "Table does not exist");
    admin
        .delete(&format!("{VIEWS}/orders"))
        .await
        .refused(404, "View does not exist");
    assert_eq!(
        (
            admin.tables().await,
            admin.get(VIEWS).await.is(200)["identifiers"].take()
        ),
        (vec!["orders".into()], json!([ident("v")]))
    );
    admin.delete(&format!("{VIEWS}/v")).await.is(204);
    admin
        .post(
            &format!("@/dropped/{}/undrop", admin.dropped_id().await),
            &json!({}),
        )
        .await
        .is(200);
    admin.get(&format!("{VIEWS}/v")).await.is(200);
}
