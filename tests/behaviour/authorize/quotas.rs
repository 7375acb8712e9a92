//! Quotas bound the records that every replica keeps in memory.

use crate::support::*;

#[tokio::test]
async fn what_replicas_keep_in_memory_has_quotas() {
    let quotas = [
        ("quotas.namespaces", "4"),
        ("quotas.stages", "1"),
        ("quotas.grants", "2"),
        ("quotas.principals", "2"),
        ("quotas.shares", "1"),
    ];
    let (world, _) = World::with_orders(&quotas).await;
    let admin = &world.admin;
    admin
        .post("~/namespaces", &json!({"namespace": ["fourth"]}))
        .await
        .is(200);
    admin
        .post("~/namespaces", &json!({"namespace": ["fifth"]}))
        .await
        .refused(403, "quotas.namespaces");

    let user = world
        .principal("user", &[("editor", SALES), ("viewer", SALES)])
        .await;
    admin
        .post("@/principals", &json!({"name": "third"}))
        .await
        .refused(403, "quotas.principals");
    admin
        .grant("user", "MANAGE", SALES)
        .await
        .refused(403, "at most 2 grants on one object");
    admin.grant("user", "viewer", SALES).await.is(204);

    let first = user.stage("first").await;
    let second = with(table("second"), &json!({"stage-create": true}));
    user.post("$", &second).await.refused(403, "quotas.stages");
    admin.stage("another").await;
    user.post("$/first", &commit_staged(&first, 1))
        .await
        .is(200);
    user.post("$", &second).await.is(200);

    admin
        .post("@/shares", &json!({"on": SALES, "to": "one"}))
        .await
        .is(201);
    admin
        .post("@/shares", &json!({"on": SALES, "to": "two"}))
        .await
        .refused(403, "quotas.shares");
}

#[tokio::test]
async fn one_opener_holds_only_so_many_operations_and_targets() {
    let quotas = [
        ("quotas.operations", "2"),
        ("quotas.operation_objects", "3"),
    ];
    let (world, _) = World::with_orders(&quotas).await;
    let editor = world.principal("editor", &[("editor", SALES)]).await;
    let open = async |opener: &Client, id: &str, targets: &[&str]| {
        let targets: Vec<_> = targets.iter().map(|name| ["main", "sales", name]).collect();
        let operation = json!({"id": id, "targets": targets, "inputs": [ORDERS]});
        opener.post("@/operations", &operation).await
    };

    open(&editor, "a", &["a"]).await.is(201);
    open(&editor, "b", &["b"])
        .await
        .refused(403, "quotas.operation_objects");
    open(&editor, "b", &[]).await.is(201);
    open(&editor, "c", &[])
        .await
        .refused(403, "quotas.operations)");
    open(&world.admin, "c", &["c"]).await.is(201);

    editor
        .post("@/operations/a/close", &json!({}))
        .await
        .is(200);
    open(&editor, "d", &["d"]).await.is(201);
}

#[tokio::test]
async fn large_records_fill_a_workspace_and_leave_the_others_room() {
    let (world, _) = World::with_orders(&[("quotas.memory", "100 KiB")]).await;
    let other = world.other_workspace("other").await;
    let large = |name: &str| json!({"namespace": [name], "properties": {"a": "x".repeat(60_000)}});

    world
        .admin
        .post("~/namespaces", &large("one"))
        .await
        .is(200);
    world
        .admin
        .post("~/namespaces", &large("two"))
        .await
        .refused(403, "quotas.memory");
    other.post("~/namespaces", &large("one")).await.is(200);
    world.admin.delete("~/namespaces/one").await.is(204);
    world
        .admin
        .post("~/namespaces", &large("two"))
        .await
        .is(200);
}

#[tokio::test]
async fn db_a_workspace_that_is_over_its_memory_is_served_and_can_shrink() {
    let mut world = issuer::world_with_issuer(&[]).await;
    world.principal("ann", &[("viewer", SALES)]).await;
    // In such a schema, a drop stores the name that it frees.
    let keep = json!({"updates": {"icefront.rebuilds": "keep"}});
    world
        .admin
        .post("~/namespaces/sales/properties", &keep)
        .await
        .is(200);
    world
        .admin
        .post("@/operations", &json!({"id": "a"}))
        .await
        .is(201);
    world.restart(&[("quotas.memory", "1 KiB")]).await;
    let admin = &world.admin;

    let loaded = admin.load("orders").await;
    let location = format!("{}-more", loaded["metadata"]["location"].as_str().unwrap());
    let updates = json!([{"action": "set-location", "location": location}]);
    let moving = json!({"requirements": [], "updates": updates});
    for refused in [
        admin.post("$", &table("another")).await,
        admin.post("$/orders", &moving).await,
        admin.grant("ann", "editor", SALES).await,
        admin.tag(ORDERS, "", "pii=yes").await,
        admin.post("@/operations", &json!({})).await,
    ] {
        refused.refused(403, "quotas.memory");
    }

    admin.insert("orders", &[1]).await.is(200);
    admin.revoke("ann", "viewer", SALES).await.is(204);
    admin.revoke("user:corp:new", "viewer", SALES).await.is(204);
    for line in [
        "principal disable user:corp:newer",
        "principal rotate ann",
        "operation close a",
    ] {
        world.run(line).await.exits(0);
    }
    admin.delete("$/orders").await.is(204);
}
