//! A commit may land long after its deadline. Only proof settles it, and the Index then catches up by itself.

use futures_util::future::join_all;

use crate::support::feed::{operation_ids, summarize};
use crate::support::late::{
    adding_a_column, send_overdue_commit, stall, wait_for_columns, wait_for_ledger,
};
use crate::support::manifests::*;
use crate::support::proxy::Gate;
use crate::support::receiver::Receiver;
use crate::support::world::ONE_SECOND_TIMEOUTS;
use crate::support::*;

#[tokio::test]
async fn db_a_commit_that_lands_late_is_corrected_with_all_that_hangs_on_it() {
    let receiver = Receiver::new().await;
    let allowed = format!("['{}']", receiver.front.base);
    let more = [
        LOCAL,
        ("cache.freshness", "index"),
        ("cache.recheck", "1h"),
        ("webhooks.allow", &allowed),
    ];
    let (world, _) = World::with_orders(&[ONE_SECOND_TIMEOUTS, &more].concat()).await;
    let admin = &world.admin;
    let loaded = admin.insert("orders", &[1]).await.is(200);
    receiver.subscribe(admin, "hook", json!({})).await;
    let mut commit = insertion(&loaded, &[2, 3]).await;
    let id = snapshot_in(&mut commit)["snapshot-id"].as_i64().unwrap();
    let gate = send_overdue_commit(&world, &admin.labelled("late"), "$/orders", &commit).await;
    assert_ne!(admin.head("orders", "main").await, Some(id));

    gate.open();
    wait_for_ledger(&world, &["committed"; 2]).await;
    assert_eq!(admin.head("orders", "main").await, Some(id));
    assert_eq!(operation_ids(&receiver.changes(1).await), ["late"]);
    eventually("its rows are counted", async || {
        admin.get("@/information_schema/tables").await.is(200)[0]["row_count"] == 3
    })
    .await;
    let wrote = world
        .run(&format!("who-wrote main.sales.orders {id}"))
        .await
        .exits(0)
        .output;
    assert!(wrote.contains("committed"), "{wrote}");
    admin
        .post("@/operations/late/undo", &json!({}))
        .await
        .is(200);
    assert_eq!(admin.ids("orders").await, [1]);
}

#[tokio::test]
async fn db_an_overdue_commit_holds_up_no_other_and_is_rejected_only_on_proof() {
    let (world, created) = World::with_orders(ONE_SECOND_TIMEOUTS).await;
    let admin = &world.admin;
    let cursor = world.admin.changes("now").await.1;
    let gate = send_overdue_commit(&world, admin, "$/orders", &append(&created, 1)).await;
    assert_eq!(admin.ledger().await, ["unverifiable"]);

    let alone = transaction(&[("orders", set_property("a", "b"))]);
    admin
        .labelled("property")
        .post("~/transactions/commit", &alone)
        .await
        .is(204);
    eventually("the feed goes on", async || {
        operation_ids(&admin.changes(&cursor).await.0) == ["property"]
    })
    .await;
    assert_eq!(admin.ledger().await, ["unverifiable", "committed"]);
    admin.labelled("rival").append("orders", 2).await.is(200);
    wait_for_ledger(&world, &["rejected", "committed", "committed"]).await;
    gate.open();
    assert_eq!(
        operation_ids(&admin.changes(&cursor).await.0),
        ["property", "rival"]
    );
    assert_eq!(snapshot_ids(&world.only_upstream_table().await), [2]);
}

#[tokio::test]
async fn db_the_feed_has_a_late_commit_before_one_that_was_built_on_it() {
    let (mut world, created) = World::with_orders(ONE_SECOND_TIMEOUTS).await;
    let cursor = world.admin.changes("now").await.1;
    let gate = send_overdue_commit(
        &world,
        &world.admin.labelled("late"),
        "$/orders",
        &append(&created, 1),
    )
    .await;
    world
        .index
        .execute("UPDATE dataset_transactions SET watch_at = watch_at + 3600000")
        .await;
    world.restart(&[]).await;
    gate.open();
    eventually("it lands", async || {
        snapshot_ids(&world.only_upstream_table().await) == [1]
    })
    .await;
    world
        .admin
        .labelled("next")
        .append("orders", 2)
        .await
        .is(200);
    wait_for_ledger(&world, &["committed"; 2]).await;
    assert_eq!(
        operation_ids(&world.admin.changes(&cursor).await.0),
        ["late", "next"]
    );
}

#[tokio::test]
async fn db_a_rebased_batch_that_lands_late_keeps_its_lists_and_is_corrected() {
    let mut world = World::with(&[LOCAL, ("commits.wait", "4s"), ("upstream.timeout", "3s")]).await;
    let admin = world.admin.clone();
    let empty = admin.create_rebasing("orders", "true").await.is(200);
    admin.rule("append-only", ORDERS, json!({})).await;
    admin.insert("orders", &[0]).await.is(200);
    let first = insertion(&empty, &[1]).await;
    let stale = [insertion(&empty, &[2]).await, insertion(&empty, &[3]).await];
    let cursor = admin.changes("now").await.1;
    // While the first is held, the others come to wait together.
    let held = Gate::default();
    world
        .upstream_proxy
        .once(ProxiedRequest::is_rebased, Fault::HoldBefore(held.clone()));
    let batch = async {
        held.reached().await;
        let stalling = async {
            eventually("all wait", async || admin.ledger().await.len() == 4).await;
            pause(700).await;
            let gate = stall(&world, ProxiedRequest::is_rebased);
            held.open();
            gate
        };
        tokio::join!(
            join_all(stale.iter().map(|commit| admin.post("$/orders", commit))),
            stalling
        )
    };
    let (reply, (replies, gate)) = tokio::join!(admin.post("$/orders", &first), batch);
    reply.is(200);
    for reply in replies {
        reply.refused(500, "cannot tell");
    }
    world.upstream_proxy.clear_rules();
    world.wait_until_settled().await;
    // A replica that stops removes every list that it takes for unused.
    world.gateway.terminate();
    world.gateway.exit().await;
    world.restart(&[]).await;
    for commit in &stale {
        world
            .admin
            .post("$/orders", commit)
            .await
            .refused(500, "cannot tell");
    }

    gate.open();
    wait_for_ledger(&world, &["committed"; 4]).await;
    assert_eq!(world.admin.ids("orders").await, [0, 1, 2, 3]);
    let changes = world.admin.changes(&cursor).await.0;
    let in_feed: Vec<i64> = changes
        .iter()
        .map(|one| one["snapshot_ids"][0].as_str().unwrap().parse().unwrap())
        .collect();
    assert_eq!(
        in_feed,
        snapshot_ids(&world.only_upstream_table().await)[1..]
    );
    for commit in &stale {
        world.admin.post("$/orders", commit).await.is(200);
    }
}

#[tokio::test]
async fn db_once_holds_whichever_of_a_late_commit_and_its_second_run_lands() {
    let world = World::with(ONE_SECOND_TIMEOUTS).await;
    let admin = &world.admin;
    for (name, lands_late) in [("late", true), ("lost", false)] {
        let created = admin.create(name).await;
        let operation = json!({"id": name, "targets": [["main", "sales", name]], "once": true});
        admin.post("@/operations", &operation).await.is(201);
        let gate =
            send_overdue_commit(&world, admin, &format!("$/{name}"), &append(&created, 1)).await;
        if lands_late {
            gate.open();
            wait_for_ledger(&world, &["committed"]).await;
        } else {
            admin.append(name, 2).await.is(200);
            wait_for_ledger(&world, &["committed", "rejected", "committed"]).await;
        }
        admin.append(name, 3).await.refused(400, "`once`");
        assert_eq!(snapshots(&admin.load(name).await["metadata"]).len(), 1);
    }
}

#[tokio::test]
async fn db_a_staged_create_that_lands_late_gets_its_name_if_that_is_still_free() {
    let (world, _) = World::with_orders(ONE_SECOND_TIMEOUTS).await;
    let admin = &world.admin;
    let mut gates = Vec::new();
    for name in ["free", "taken"] {
        let commit = commit_staged(&admin.stage(name).await, 7);
        gates.push(send_overdue_commit(&world, admin, &format!("$/{name}"), &commit).await);
        admin
            .post(&format!("$/{name}"), &commit)
            .await
            .refused(500, "cannot tell");
    }
    admin.create("taken").await;
    let cursor = admin.changes("now").await.1;

    gates.iter().for_each(Gate::open);
    wait_for_ledger(&world, &["committed", "rejected"]).await;
    let datasets = "SELECT id FROM datasets WHERE state <> 'remains'";
    eventually("the other is swept", async || {
        world.index.column(datasets).await.len() == 3
    })
    .await;
    world.wait_until_settled().await;
    assert_eq!(
        (
            admin.head("free", "main").await,
            admin.head("taken", "main").await
        ),
        (Some(7), None)
    );
    assert_eq!(summarize(&admin.changes(&cursor).await.0), ["create free"]);
    wait_for_columns(&world, "free", &["id", "note"]).await;
    admin.append("free", 8).await.is(200);
}

#[tokio::test]
async fn db_a_change_of_columns_that_lands_late_is_uncertain_first_and_then_certain() {
    let (world, _) = World::with_orders(ONE_SECOND_TIMEOUTS).await;
    let admin = &world.admin;
    let cursor = world.admin.changes("now").await.1;
    let gate = send_overdue_commit(
        &world,
        &admin.labelled("alter"),
        "$/orders",
        &adding_a_column(),
    )
    .await;
    assert_eq!(operation_ids(&admin.changes(&cursor).await.0), ["alter?"]);
    assert!(
        world
            .run("changes main.sales.orders --limit 1")
            .await
            .exits(0)
            .output
            .contains("true")
    );

    gate.open();
    wait_for_ledger(&world, &["committed"]).await;
    wait_for_columns(&world, "orders", &["id", "note", "zip"]).await;
    let changes = admin.changes(&cursor).await.0;
    assert_eq!(operation_ids(&changes), ["alter?", "alter"]);
    assert_ne!(changes[0]["id"], changes[1]["id"]);
}
