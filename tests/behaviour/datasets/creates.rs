//! Creating tables, directly and in stages.

use crate::support::*;

#[tokio::test]
async fn a_create_that_the_upstream_refuses_frees_its_name_at_once() {
    let world = World::new().await;
    world
        .admin
        .post(
            "$",
            &json!({"name": "orders", "schema": {"type": "nonsense"}}),
        )
        .await
        .is(400);
    assert_eq!(
        world.index.column("SELECT state FROM datasets").await,
        [""; 0]
    );
    world.admin.create("orders").await;
    world.wait_until_settled().await;
}

#[tokio::test]
async fn a_stage_is_invisible_claims_no_name_and_is_its_creators_alone() {
    let world = World::new().await;
    let ann = world.principal("ann", &[("TABLE_CREATE", SALES)]).await;
    let first = ann.stage("orders").await;
    let second = world.admin.stage("orders").await;
    ann.get("$/orders").await.is(404);
    ann.post("$/orders/metrics", &json!({})).await.is(204);
    assert_eq!(world.admin.tables().await, [""; 0]);
    world
        .admin
        .post("$/orders", &commit_staged(&first, 1))
        .await
        .refused(404, "No create of yours is staged");

    // A commit that the upstream refuses gives the name back, and the stage lives on.
    world.upstream_proxy.once(
        ProxiedRequest::is_commit,
        Fault::refusal(400, "BadRequestException", "no"),
    );
    ann.post("$/orders", &commit_staged(&first, 1))
        .await
        .refused(400, "no");
    ann.post("$/orders", &commit_staged(&first, 2))
        .await
        .is(200);
    world
        .admin
        .post("$/orders", &commit_staged(&second, 3))
        .await
        .refused(409, "Requirement failed: table already exists");
    ann.append("orders", 4).await.is(200);
    assert_eq!(snapshot_ids(&world.only_upstream_table().await), [2, 4]);
}

#[tokio::test]
async fn db_stages_and_old_records_expire() {
    let settings = [
        ("retention.stages", "1s"),
        ("retention.ledger", "2s"),
        ("retention.access_events", "2s"),
    ];
    let (world, _) = World::with_orders(&settings).await;
    let staged = world.admin.stage("never").await;
    world
        .admin
        .with("x-request-id", "old")
        .append("orders", 1)
        .await
        .is(200);
    let old = "SELECT status FROM dataset_transactions UNION ALL SELECT action FROM access_events WHERE request_id = 'old'";
    eventually("they are stored", async || {
        world
            .index
            .column(old)
            .await
            .contains(&"update_table".into())
    })
    .await;
    eventually("they are gone", async || {
        world.index.column(old).await.is_empty()
    })
    .await;
    assert_eq!(
        world
            .index
            .column("SELECT name FROM datasets WHERE state <> 'remains'")
            .await,
        ["orders"]
    );
    world
        .admin
        .post("$/never", &commit_staged(&staged, 2))
        .await
        .refused(404, "may have expired");
}
