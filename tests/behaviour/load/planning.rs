//! Scan planning passes through to the upstream.

use crate::support::*;

#[tokio::test]
async fn a_plan_passes_through_without_keys_and_only_for_its_own_table() {
    let mut world = World::new().await;
    world.vend_credentials(3_600_000, &[]).await;
    world.admin.create("orders").await;
    world.admin.create("other").await;
    let keys =
        json!([{"prefix": "s3://lake", "config": {"s3.secret-access-key": "WRITER-SECRET"}}]);
    let plan = json!({"status": "completed", "plan-id": "p/1", "plan-tasks": ["task"], "file-scan-tasks": [7], "storage-credentials": keys});
    world.upstream_proxy.always(
        |requests| requests.path.contains("/plan") || requests.path.ends_with("/tasks"),
        Fault::json(200, &plan),
    );

    let planned = world
        .admin
        .post("$/orders/plan", &json!({"select": ["id"]}))
        .await
        .is(200);
    assert_eq!(
        (&planned["file-scan-tasks"], &planned["storage-credentials"]),
        (&json!([7]), &json!([]))
    );
    let id = planned["plan-id"].as_str().unwrap();
    let task = json!({"plan-task": planned["plan-tasks"][0]});
    world.upstream_proxy.take();
    assert_eq!(
        world
            .admin
            .get(&format!("$/other/plan/{id}"))
            .await
            .refused(404, "No such plan"),
        "NoSuchPlanIdException"
    );
    world
        .admin
        .post("$/other/tasks", &task)
        .await
        .refused(404, "No such plan");
    world
        .admin
        .get(&format!("$/orders/plan/{id}"))
        .await
        .is(200);
    world.admin.post("$/orders/tasks", &task).await.is(200);
    let requests = world.upstream_proxy.take();
    assert!(
        requests[0].path.ends_with("/plan/p%2F1") && requests[1].body == r#"{"plan-task":"task"}"#,
        "{requests:?}"
    );
}
