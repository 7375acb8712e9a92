//! Every snapshot is stamped with an operation id and a principal.

use crate::support::*;

fn claiming(mut commit: Value, id: &str) -> Value {
    commit["updates"][0]["snapshot"]["summary"]["carbon.operation-id"] = id.into();
    commit
}

#[tokio::test]
async fn the_id_comes_from_the_summary_then_the_header_and_else_is_made() {
    let (world, mut table) = World::with_orders(&[]).await;
    let cases = [
        (i64::MAX, Some("own"), Some("job")),
        (i64::MIN, None, Some("job")),
        (3, Some("no good"), Some("job")),
        (4, None, Some("no good")),
        (5, None, None),
    ];
    let mut answered = Vec::new();
    for (id, in_summary, in_header) in cases {
        let client = in_header.map_or(world.admin.clone(), |label| {
            world.admin.with("x-carbon-operation-id", label)
        });
        let commit = in_summary.into_iter().fold(append(&table, id), claiming);
        let reply = client.post("$/orders", &commit).await;
        answered.push(reply.header("x-carbon-operation-id").to_owned());
        table = reply.is(200);
    }
    assert_eq!(answered[..3], ["own", "job", "job"]);
    assert!(
        answered[3..]
            .iter()
            .all(|id| id.parse::<uuid::Uuid>().unwrap().get_version_num() == 7)
            && answered[3] != answered[4]
    );

    let stored = snapshots(&world.only_upstream_table().await);
    for ((id, ..), operation) in cases.iter().zip(&answered) {
        let summary = &stored
            .iter()
            .find(|snapshot| snapshot["snapshot-id"] == *id)
            .unwrap()["summary"];
        assert_eq!(
            [
                &summary["carbon.operation-id"],
                &summary["carbon.principal"]
            ],
            [operation, "admin"]
        );
    }
    let ledger = world.admin.get("@/ledger").await.is(200);
    assert_eq!(
        each(&ledger["commits"], "rule"),
        ["generated", "generated", "header", "header", "summary"]
    );
    let label = world.admin.get("@/operations/job").await.is(200);
    assert_eq!(
        (&label["status"], &label["commits"][0]["dataset"]),
        (&json!("label"), &json!(ORDERS))
    );
    assert_eq!(
        label["commits"][0]["snapshot_ids"],
        json!(["-9223372036854775808"])
    );
}

#[tokio::test]
async fn a_transaction_is_signed_throughout_and_lands_whole_or_not_at_all() {
    let (world, orders) = World::with_orders(&[("commits.prefix", "acme")]).await;
    let lines = world.admin.create("lines").await;
    let staged = world.admin.stage("fresh").await;
    let commit = transaction(&[
        ("orders", append(&orders, 1)),
        ("lines", append(&lines, 2)),
        ("fresh", commit_staged(&staged, 3)),
    ]);
    world
        .admin
        .with("x-acme-operation-id", "job")
        .post("~/transactions/commit", &commit)
        .await
        .is(204);
    let stale = transaction(&[
        ("orders", append(&world.admin.load("orders").await, 4)),
        ("lines", append(&lines, 5)),
    ]);
    assert_eq!(
        world
            .admin
            .post("~/transactions/commit", &stale)
            .await
            .refused(409, "Requirement failed"),
        "CommitFailedException"
    );

    let stored: Vec<_> = world
        .upstream_tables()
        .await
        .values()
        .flat_map(snapshots)
        .collect();
    assert_eq!(
        stored
            .iter()
            .map(|snapshot| &snapshot["summary"]["acme.operation-id"])
            .collect::<Vec<_>>(),
        ["job"; 3]
    );
    assert_eq!(world.admin.tables().await, ["fresh", "lines", "orders"]);
    assert_eq!(
        world.admin.ledger().await,
        [
            "committed",
            "committed",
            "committed",
            "rejected",
            "rejected"
        ]
    );
}
