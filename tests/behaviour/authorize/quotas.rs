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
