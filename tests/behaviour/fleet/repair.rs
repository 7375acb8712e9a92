//! `repair`, which rewrites a table's metadata while its commits are held.

use super::audited;
use crate::support::proxy::Gate;
use crate::support::receiver::Receiver;
use crate::support::*;

#[tokio::test]
async fn db_a_repair_holds_commits_keeps_everything_and_can_be_undone() {
    let (world, _) = World::with_orders(&[("commits.orphan_sort_orders", "warn")]).await;
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    let by_note = json!([{"source-id": 2, "transform": "identity", "direction": "asc", "null-order": "nulls-first"}]);
    let sorted = |id: i32, fields: Value| json!([{"action": "add-sort-order", "sort-order": {"order-id": id, "fields": fields}}, {"action": "set-default-sort-order", "sort-order-id": -1}]);
    let narrower = json!({"type": "struct", "schema-id": 1, "fields": [schema()["fields"][0]]});
    for updates in [
        sorted(1, by_note),
        sorted(0, json!([])),
        json!([{"action": "add-schema", "schema": narrower}, {"action": "set-current-schema", "schema-id": -1}]),
    ] {
        world
            .admin
            .post("$/orders", &commit_of(&updates))
            .await
            .is(200);
    }
    let broken = world.admin.append("orders", i64::MAX).await.is(200);
    assert_eq!(
        world.run("census --json").await.exits(1).finding_counts(),
        ["ok present 1", "wrong orphan sort order 1"]
    );
    assert_eq!(
        world
            .run("repair sort-orders main.sales.orders --json")
            .await
            .exits(0)
            .finding_counts(),
        ["planned repair 1"]
    );

    let gate = Gate::default();
    world.upstream_proxy.once(
        |request| request.path.ends_with("/register"),
        Fault::HoldBefore(gate.clone()),
    );
    let meanwhile = async {
        gate.reached().await;
        world
            .admin
            .append("orders", 2)
            .await
            .refused(503, "held while it is repaired");
        gate.open();
    };
    let repaired = tokio::join!(
        world.run("repair sort-orders main.sales.orders --apply"),
        meanwhile
    )
    .0
    .exits(0);
    let way_back = broken["metadata-location"].as_str().unwrap();
    assert!(
        repaired.output.contains(&format!("--back-to '{way_back}'")),
        "{}",
        repaired.output
    );
    assert_eq!(
        world.run("census --json").await.exits(0).finding_counts(),
        ["ok present 1"]
    );
    let mended = reader.load("orders").await["metadata"].take();
    assert_eq!(
        (&mended["table-uuid"], snapshot_ids(&mended)),
        (&broken["metadata"]["table-uuid"], vec![i64::MAX])
    );
    world.admin.append("orders", 2).await.is(200);

    world
        .run(&format!(
            "repair sort-orders main.sales.orders --apply --back-to {way_back}"
        ))
        .await
        .exits(0);
    assert_eq!(reader.load("orders").await["metadata-location"], way_back);
    let repairs = audited(&world, "repair").await;
    assert_eq!([&repairs[0]["old"], &repairs[1]["new"]], [way_back; 2]);
}

#[tokio::test]
async fn db_a_repair_that_loses_its_answer_is_in_the_feed_and_at_webhooks_as_uncertain() {
    let receiver = Receiver::new().await;
    let allowed = format!("['{}']", receiver.front.base);
    let (world, created) = World::with_orders(&[("webhooks.allow", &allowed)]).await;
    world.admin.append("orders", 1).await.is(200);
    receiver.subscribe(&world.admin, "hook", json!({})).await;
    let cursor = world.admin.changes("now").await.1;
    let is_register = |request: &ProxiedRequest| request.path.ends_with("/register");
    let file = created["metadata-location"].as_str().unwrap();
    let repair = async || {
        let mut command = world.command(&format!(
            "repair sort-orders main.sales.orders --apply --back-to {file}"
        ));
        // The hold lasts four times their sum.
        command
            .env("ICEFRONT__COMMITS__WAIT", "1s")
            .env("ICEFRONT__UPSTREAM__TIMEOUT", "1s");
        assert!(!process::finish(command).await.0);
    };
    world.upstream_proxy.once(
        is_register,
        Fault::refusal(409, "AlreadyExistsException", "no"),
    );
    repair().await;
    world.upstream_proxy.once(is_register, Fault::LoseAfter);
    repair().await;

    assert_eq!(snapshot_ids(&world.only_upstream_table().await), [0; 0]);
    let delivered = receiver.changes(1).await;
    assert_eq!(
        [&delivered[0]["type"], &delivered[0]["uncertain"]],
        [&json!("commit"), &json!(true)]
    );
    assert_eq!(world.admin.changes(&cursor).await.0, delivered);
}
