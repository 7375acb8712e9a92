//! Views and scan planning.

use crate::support::*;

const VIEWS: &str = "~/namespaces/sales/views";

#[tokio::test]
async fn a_views_default_namespace_survives_an_upstream_that_empties_it() {
    let world = World::new().await;
    let forget = |_: &Seen, answer: &mut Value, _: &mut http::HeaderMap| {
        for version in answer["metadata"]["versions"].as_array_mut().into_iter().flatten() {
            version["default-namespace"] = json!([]);
        }
    };
    world.behind.always(|seen| seen.path.contains("/views"), Fault::edit(forget));
    world.admin.post(VIEWS, &view("v")).await.is(200);
    let version = with(view_version("select 2"), &json!({"version-id": 2, "default-namespace": ["a \"b\""]}));
    let replace = json!([{"action": "add-view-version", "view-version": version}, {"action": "set-current-view-version", "view-version-id": -1}]);
    let replaced = world.admin.post(&format!("{VIEWS}/v"), &updating(&replace)).await.is(200);
    world
        .admin
        .post("~/views/rename", &json!({"source": ident("v"), "destination": ident("w")}))
        .await
        .is(204);
    for answer in [replaced, world.admin.get(&format!("{VIEWS}/w")).await.is(200)] {
        let versions = answer["metadata"]["versions"].as_array().unwrap();
        assert_eq!(
            versions.iter().map(|version| &version["default-namespace"][0]).collect::<Vec<_>>(),
            ["sales", "a \"b\""]
        );
        assert!(versions.iter().all(|version| version["summary"] == json!({"engine-name": "test"})));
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
    admin.post("$", &table("v")).await.refused(409, "View with same name already exists: sales.v");
    admin
        .rename("orders", "v")
        .await
        .refused(409, "Cannot rename sales.orders to sales.v. View already exists");
    admin.delete("$/v").await.refused(404, "Table does not exist");
    admin.delete(&format!("{VIEWS}/orders")).await.refused(404, "View does not exist");
    assert_eq!(
        (admin.tables().await, admin.get(VIEWS).await.is(200)["identifiers"].take()),
        (vec!["orders".into()], json!([ident("v")]))
    );
    admin.delete(&format!("{VIEWS}/v")).await.is(204);
    admin.post(&format!("@/dropped/{}/undrop", admin.dropped_id().await), &json!({})).await.is(200);
    admin.get(&format!("{VIEWS}/v")).await.is(200);
}

#[tokio::test]
async fn a_plan_passes_through_without_keys_and_only_for_its_own_table() {
    let mut world = World::new().await;
    world.vend(3_600_000, &[]).await;
    world.admin.create("orders").await;
    world.admin.create("other").await;
    let keys = json!([{"prefix": "s3://lake", "config": {"s3.secret-access-key": "WRITER-SECRET"}}]);
    let plan = json!({"status": "completed", "plan-id": "p/1", "plan-tasks": ["task"], "file-scan-tasks": [7], "storage-credentials": keys});
    world
        .behind
        .always(|seen| seen.path.contains("/plan") || seen.path.ends_with("/tasks"), Fault::json(200, &plan));

    let planned = world.admin.post("$/orders/plan", &json!({"select": ["id"]})).await.is(200);
    assert_eq!((&planned["file-scan-tasks"], &planned["storage-credentials"]), (&json!([7]), &json!([])));
    let (id, task) = (planned["plan-id"].as_str().unwrap(), json!({"plan-task": planned["plan-tasks"][0]}));
    world.behind.take();
    assert_eq!(
        world.admin.get(&format!("$/other/plan/{id}")).await.refused(404, "No such plan"),
        "NoSuchPlanIdException"
    );
    world.admin.post("$/other/tasks", &task).await.refused(404, "No such plan");
    world.admin.get(&format!("$/orders/plan/{id}")).await.is(200);
    world.admin.post("$/orders/tasks", &task).await.is(200);
    let seen = world.behind.take();
    assert!(seen[0].path.ends_with("/plan/p%2F1") && seen[1].body == r#"{"plan-task":"task"}"#, "{seen:?}");
}
