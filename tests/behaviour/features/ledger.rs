//! The ledger of commits, and `who-wrote`, which reads it.

use crate::support::*;

#[tokio::test]
async fn db_the_ledger_tells_a_rollback_from_an_expiry_and_deletes_make_a_count_a_bound() {
    let (world, mut table) = World::with_orders(&[]).await;
    let admin = &world.admin;
    for (id, deletes) in [(1, "0"), (2, "30")] {
        let mut commit = append(&table, id);
        let summary = &mut commit["updates"][0]["snapshot"]["summary"];
        *summary = with(
            summary.take(),
            &json!({"total-records": "100", "total-position-deletes": deletes}),
        );
        table = admin.post("$/orders", &commit).await.is(200);
    }
    let counted = async |exact: &str| {
        let row = admin.get("@/information_schema/tables").await.is(200)[0].take();
        row["row_count"] == 100 && row["row_count_exact"] == exact
    };
    eventually("the count is a bound", async || counted("NO").await).await;
    assert!(
        world
            .run("object show main.sales.orders")
            .await
            .output
            .contains("row_count: at most 100")
    );

    let set = |kind, name| json!({"action": "set-snapshot-ref", "type": kind, "ref-name": name, "snapshot-id": 1});
    for update in [
        set("branch", "main"),
        set("tag", "v1"),
        json!({"action": "remove-snapshot-ref", "ref-name": "v1"}),
    ] {
        admin
            .post("$/orders", &commit_of(&json!([update])))
            .await
            .is(200);
    }
    eventually("the count is exact again", async || counted("YES").await).await;
    let shown = world
        .run("who-wrote main.sales.orders")
        .await
        .exits(0)
        .output;
    let rows: Vec<_> = shown
        .lines()
        .skip(1)
        .map(|row| (row.ends_with(" true"), row.contains("at most 100")))
        .collect();
    assert_eq!(rows, [(false, true), (true, false)], "{shown}");

    admin
        .post(
            "$/orders",
            &commit_of(&json!([{"action": "remove-snapshots", "snapshot-ids": [2]}])),
        )
        .await
        .is(200);
    let commits = admin.get("@/ledger").await.is(200)["commits"].take();
    assert_eq!(
        each(&commits, "change")[..5],
        ["metadata", "metadata", "metadata", "metadata", "append"]
    );
    let updates: Vec<_> = commits
        .as_array()
        .unwrap()
        .iter()
        .take(5)
        .map(|one| one["updates"].clone())
        .collect();
    assert_eq!(
        json!(updates),
        json!([
            ["expire 1 snapshot"],
            ["remove ref v1"],
            ["set tag v1 to 1"],
            ["set branch main to 1"],
            []
        ])
    );
}

#[tokio::test]
async fn db_who_wrote_leads_from_a_snapshot_to_its_operation_and_person() {
    let (world, _) = World::with_orders(&[]).await;
    let credentials = world
        .run("principal create spark --require-operation --json")
        .await
        .exits(0)
        .json();
    world.run("grant spark editor main").await.exits(0);
    world
        .run("operation open main.sales.orders --id q+1 --executor spark")
        .await
        .exits(0);
    world
        .admin
        .logged_in(credentials)
        .await
        .with("user-agent", "engine/1")
        .append("orders", i64::MIN)
        .await
        .is(200);
    assert!(
        world
            .run("operation close q+1")
            .await
            .exits(0)
            .output
            .contains("-9223372036854775808")
    );
    world.admin.append("orders", 2).await.is(200);

    let one = world
        .run("who-wrote main.sales.orders -9223372036854775808 --json")
        .await
        .exits(0)
        .json();
    let facts = ["operation_id", "principal", "executor", "engine", "status"]
        .map(|key| one["snapshots"][0][key].clone());
    assert_eq!(facts, ["q+1", "admin", "spark", "engine/1", "committed"]);
    assert_eq!(
        each(
            &world.run("who-wrote main.sales.orders --json").await.json()["snapshots"],
            "snapshot_id"
        ),
        ["2", "-9223372036854775808"]
    );
    assert!(
        world
            .run("who-wrote main.sales.orders 7")
            .await
            .exits(1)
            .errors
            .contains("has no snapshot 7")
    );
    assert!(
        world
            .run("ledger main.sales.orders --limit 1")
            .await
            .exits(0)
            .output
            .contains("append")
    );

    world.run("object drop main.sales.orders").await.exits(0);
    let id = world.run("dropped list --json").await.json()["dropped"][0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(
        world
            .run(&format!("dropped undrop {id} --to main.sales.back"))
            .await
            .exits(0)
            .output
            .contains("main.sales.back")
    );
    eventually("its events are listed", async || {
        world
            .run("events main.sales.back --principal spark")
            .await
            .output
            .contains("update_table")
    })
    .await;
}

#[tokio::test]
async fn db_who_wrote_finds_a_snapshot_whose_writers_clock_was_far_behind() {
    let (world, created) = World::with_orders(&[]).await;
    world
        .admin
        .post("$/orders", &append(&created, 1))
        .await
        .is(200);
    world.admin.append("orders", 2).await.is(200);
    world.upstream_proxy.always(
        ProxiedRequest::is_load,
        Fault::edit(|_, loaded, _| {
            for snapshot in loaded["metadata"]["snapshots"].as_array_mut().unwrap() {
                snapshot["timestamp-ms"] = 1000.into();
            }
        }),
    );
    for (query, count) in [("", 2), ("&snapshot=1", 1)] {
        let history = world
            .admin
            .get(&format!("@/history?on=main&on=sales&on=orders{query}"))
            .await
            .is(200);
        assert_eq!(
            each(&history["snapshots"], "status"),
            vec!["committed"; count]
        );
    }
}
