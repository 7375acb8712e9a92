//! Several users share one engine, and each snapshot is stamped with the user whose operation made it.

use crate::support::*;

struct Fixture {
    world: World,
    spark: Client,
    ann: Client,
    bob: Client,
}

async fn fixture(settings: &[(&str, &str)]) -> Fixture {
    let (world, _) = World::with_orders(settings).await;
    let credentials = world
        .admin
        .post(
            "@/principals",
            &json!({"name": "spark", "require_operation": true}),
        )
        .await
        .is(201);
    for privilege in ["TABLE_WRITE_DATA", "TABLE_WRITE_PROPERTIES", "TABLE_DROP"] {
        world.admin.grant("spark", privilege, ORDERS).await.is(204);
    }
    world
        .admin
        .grant("spark", "TABLE_CREATE", SALES)
        .await
        .is(204);
    let ann = world.principal("ann", &[("editor", SALES)]).await;
    let bob = world
        .principal("bob", &[("TABLE_WRITE_DATA", ORDERS)])
        .await;
    Fixture {
        spark: world.admin.logged_in(credentials).await,
        world,
        ann,
        bob,
    }
}

async fn open(opener: &Client, id: &str, more: Value) -> Reply {
    opener
        .post(
            "@/operations",
            &with(
                json!({"id": id, "targets": [ORDERS], "executor": "spark"}),
                &more,
            ),
        )
        .await
}

async fn close(opener: &Client, id: &str) -> Value {
    opener
        .post(&format!("@/operations/{id}/close"), &json!({}))
        .await
        .is(200)
}

#[tokio::test]
async fn db_each_snapshot_gets_the_operation_and_the_name_of_its_opener() {
    let Fixture {
        world,
        spark,
        ann,
        bob,
    } = fixture(&[]).await;
    let refusal = "changes only the targets of an open operation";
    let commit = append(&ann.load("orders").await, 9);
    spark.post("$/orders", &commit).await.refused(403, refusal);
    spark.post("$", &table("t")).await.refused(403, refusal);
    spark.delete("$/orders").await.refused(403, refusal);
    spark.rename("orders", "t").await.refused(403, refusal);

    open(&ann, "q:1+a", json!({})).await.is(201);
    open(
        &bob,
        "q2",
        json!({"targets": [["MAIN", "sales", "Orders"]]}),
    )
    .await
    .refused(409, "Another operation holds");
    spark
        .with("x-carbon-operation-id", "fixed-at-start")
        .append("orders", 1)
        .await
        .is(200);
    bob.get("@/operations/q:1+a")
        .await
        .refused(404, "does not exist");
    spark
        .post("@/operations/q:1+a/close", &json!({}))
        .await
        .refused(403, "MANAGE");
    let report = close(&ann, "q:1+a").await;
    assert_eq!(
        ["status", "opener", "executor"].map(|key| &report[key]),
        ["closed", "ann", "spark"]
    );
    assert_eq!(
        ["rule", "status", "change"].map(|key| &report["commits"][0][key]),
        ["operation", "committed", "append"]
    );

    open(&bob, "q2", json!({})).await.is(201);
    // A commit that names the operation before must not get this one's id, and no one else may use either.
    spark
        .with("x-carbon-operation-id", "q:1+a")
        .append("orders", 9)
        .await
        .refused(403, "names operation q:1+a");
    ann.with("x-carbon-operation-id", "q2")
        .append("orders", 9)
        .await
        .refused(403, "names operation q2");
    spark
        .post("$/orders", &set_property("a", "b"))
        .await
        .refused(403, "bob lacks TABLE_WRITE_PROPERTIES");
    spark.append("orders", 2).await.is(200);

    let signed: Vec<_> = snapshots(&world.only_upstream_table().await)
        .iter()
        .map(|s| {
            json!([
                s["summary"]["carbon.operation-id"],
                s["summary"]["carbon.principal"]
            ])
        })
        .collect();
    assert_eq!(signed, [json!(["q:1+a", "ann"]), json!(["q2", "bob"])]);
}

#[tokio::test]
async fn an_operation_that_could_mislead_cannot_be_opened() {
    let Fixture {
        ann, bob, world, ..
    } = fixture(&[]).await;
    open(&ann, "a", json!({"executor": "bob"}))
        .await
        .refused(400, "marked `require_operation`");
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    open(&reader, "a", json!({}))
        .await
        .refused(403, "TABLE_WRITE_DATA");
    open(&ann, "not an id", json!({}))
        .await
        .refused(400, "1 to 128 characters");
    open(&ann, "a", json!({"targets": [SALES]}))
        .await
        .refused(400, "three names");
    open(&ann, "a", json!({"lease_seconds": 0}))
        .await
        .refused(400, "lease_seconds");
    open(&bob, "a", json!({"targets": [["main", "sales", "new"]]}))
        .await
        .refused(403, "TABLE_CREATE");
    bob.with("x-carbon-operation-id", "label")
        .append("orders", 1)
        .await
        .is(200);
    open(&ann, "label", json!({}))
        .await
        .refused(409, "used before");
    // With no grant left, bob neither learns the table's name nor holds it against others.
    world
        .admin
        .revoke("bob", "TABLE_WRITE_DATA", ORDERS)
        .await
        .is(204);
    world
        .admin
        .grant("bob", "TABLE_CREATE", SALES)
        .await
        .is(204);
    assert_eq!(
        bob.get("@/operations/label").await.is(200)["commits"][0]["dataset"],
        Value::Null
    );
    open(&bob, "a", json!({}))
        .await
        .refused(409, "already exists");
    world
        .admin
        .grant("bob", "TABLE_WRITE_DATA", ORDERS)
        .await
        .is(204);
    open(&ann, "a", json!({})).await.is(201);
    close(&world.admin, "a").await;
    open(&bob, "a", json!({})).await.refused(409, "used before");
}

#[tokio::test]
async fn db_under_once_a_rerun_adds_nothing_and_a_rejection_does_not_count() {
    let Fixture {
        world, spark, ann, ..
    } = fixture(&[]).await;
    let stale = ann.load("orders").await;
    ann.append("orders", 1).await.is(200);
    open(&ann, "once", json!({"once": true})).await.is(201);
    spark.post("$/orders", &append(&stale, 2)).await.is(409);
    let commit = append(&spark.load("orders").await, 2);
    spark.post("$/orders", &commit).await.is(200);
    spark.post("$/orders", &commit).await.is(200);
    spark.append("orders", 3).await.refused(400, "`once`");
    spark
        .post("$/orders", &set_property("a", "b"))
        .await
        .is(200);
    assert_eq!(snapshot_ids(&world.only_upstream_table().await), [1, 2]);
}

#[tokio::test]
async fn a_table_made_under_an_operation_is_the_openers_and_the_executors_until_the_close() {
    let Fixture {
        world, spark, ann, ..
    } = fixture(&[]).await;
    let targets = json!({"targets": [["main", "sales", "made"], ["main", "sales", "late"]]});
    open(&ann, "ctas", targets.clone()).await.is(201);
    spark
        .post("$/made", &commit_staged(&spark.stage("made").await, 1))
        .await
        .is(200);
    spark.append("made", 2).await.is(200);
    assert_eq!(spark.tables().await, ["made", "orders"]);
    let late = commit_staged(&spark.stage("late").await, 3);
    close(&ann, "ctas").await;
    spark.get("$/made").await.is(404);
    ann.grant("bob", "viewer", &["main", "sales", "made"])
        .await
        .is(204);

    open(&world.admin, "next", targets).await.is(201);
    spark
        .post("$/late", &late)
        .await
        .refused(403, "staged under an operation that has since ended");
}

#[tokio::test]
async fn db_an_expired_operation_refuses_commits_and_holds_its_targets_through_its_quarantine() {
    let Fixture {
        spark,
        ann,
        bob,
        mut world,
    } = fixture(&[]).await;
    open(&ann, "slow", json!({})).await.is(201);
    ann.post("@/operations/slow/renew", &json!({"lease_seconds": 1}))
        .await
        .is(200);
    eventually("the lease runs out", async || {
        ann.get("@/operations/slow").await.is(200)["status"] == "expired"
    })
    .await;
    spark
        .post("$/orders", &append(&ann.load("orders").await, 1))
        .await
        .refused(403, "has run out");
    ann.post("@/operations/slow/renew", &json!({}))
        .await
        .refused(409, "has run out");
    open(&bob, "next", json!({}))
        .await
        .refused(409, "Another operation holds");

    world.restart(&[("operations.quarantine", "0s")]).await;
    let bob = bob.at(&world.gateway.base);
    eventually("the target is free", async || {
        open(&bob, "next", json!({})).await.status == 201
    })
    .await;
}
