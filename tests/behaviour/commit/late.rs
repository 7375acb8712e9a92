//! A commit may land long after its time is up. No verdict goes by the clock, and the Index's copies catch up unasked.

use futures_util::future::join_all;

use crate::features::changes::{brief, marked};
use crate::support::manifests::*;
use crate::support::proxy::Gate;
use crate::support::receiver::Receiver;
use crate::support::*;

/// A commit is overdue after two seconds.
const HASTY: &[(&str, &str)] = &[("commits.wait", "1s"), ("upstream.timeout", "1s")];

/// Holds the next request of this kind on its way upstream, and loses the gateway's further tries.
fn stall(world: &World, applies: fn(&Seen) -> bool) -> Gate {
    let gate = Gate::default();
    world.behind.always(applies, Fault::LoseBefore);
    world.behind.once(applies, Fault::HoldBefore(gate.clone()));
    gate
}

/// Sends a commit that stalls upstream until the gate is opened, and waits until it is overdue.
async fn overdue(world: &World, client: &Client, path: &str, commit: &Value) -> Gate {
    let gate = stall(world, Seen::is_commit);
    client.post(path, commit).await.refused(500, "cannot tell");
    world.behind.heal();
    world.settled().await;
    gate
}

async fn until_ledger_is(world: &World, statuses: &[&str]) {
    eventually(&format!("the ledger is {statuses:?}"), async || world.admin.ledger().await == statuses).await;
}

async fn until_columns_are(world: &World, table: &str, names: &[&str]) {
    eventually(&format!("{table} has the columns {names:?}"), async || {
        let rows = world.admin.get("@/information_schema/columns").await.is(200);
        let own = rows.as_array().unwrap().iter().filter(|row| row["table_name"] == table);
        own.map(|row| row["column_name"].as_str().unwrap()).eq(names.iter().copied())
    })
    .await;
}

fn adding_a_column() -> Value {
    set_columns(&json!([
        column(1, "id", "long", false),
        column(2, "note", "string", false),
        column(3, "zip", "string", false)
    ]))
}

#[tokio::test]
async fn a_commit_that_lands_late_is_corrected_with_all_that_hangs_on_it() {
    let receiver = Receiver::new().await;
    let allowed = format!("['{}']", receiver.front.base);
    let more = [LOCAL, ("cache.freshness", "index"), ("cache.recheck", "1h"), ("webhooks.allow", &allowed)];
    let (world, _) = World::with_orders(&[HASTY, &more].concat()).await;
    let admin = &world.admin;
    let loaded = admin.insert("orders", &[1]).await.is(200);
    receiver.subscribe(admin, "hook", json!({})).await;
    let mut commit = insertion(&loaded, &[2, 3]).await;
    let id = snapshot_in(&mut commit)["snapshot-id"].as_i64().unwrap();
    let gate = overdue(&world, &admin.labelled("late"), "$/orders", &commit).await;
    assert_ne!(admin.head("orders", "main").await, Some(id));

    gate.open();
    until_ledger_is(&world, &["committed"; 2]).await;
    assert_eq!(admin.head("orders", "main").await, Some(id));
    assert_eq!(marked(&receiver.changes(1).await), ["late"]);
    eventually("its rows are counted", async || {
        admin.get("@/information_schema/tables").await.is(200)[0]["row_count"] == 3
    })
    .await;
    let wrote = world.run(&format!("who-wrote main.sales.orders {id}")).await.exits(0).output;
    assert!(wrote.contains("committed"), "{wrote}");
    admin.post("@/operations/late/undo", &json!({})).await.is(200);
    assert_eq!(admin.ids("orders").await, [1]);
}

#[tokio::test]
async fn an_overdue_commit_holds_up_no_other_and_is_rejected_only_on_proof() {
    let (world, created) = World::with_orders(HASTY).await;
    let (admin, cursor) = (&world.admin, world.admin.changes("now").await.1);
    let gate = overdue(&world, admin, "$/orders", &append(&created, 1)).await;
    assert_eq!(admin.ledger().await, ["unverifiable"]);

    let alone = transaction(&[("orders", setting("a", "b"))]);
    admin.labelled("property").post("~/transactions/commit", &alone).await.is(204);
    eventually("the feed goes on", async || marked(&admin.changes(&cursor).await.0) == ["property"]).await;
    assert_eq!(admin.ledger().await, ["unverifiable", "committed"]);
    admin.labelled("rival").append("orders", 2).await.is(200);
    until_ledger_is(&world, &["rejected", "committed", "committed"]).await;
    gate.open();
    assert_eq!(marked(&admin.changes(&cursor).await.0), ["property", "rival"]);
    assert_eq!(snapshot_ids(&world.the_table().await), [2]);
}

#[tokio::test]
async fn the_feed_has_a_late_commit_before_one_that_was_built_on_it() {
    let (mut world, created) = World::with_orders(HASTY).await;
    let cursor = world.admin.changes("now").await.1;
    let gate = overdue(&world, &world.admin.labelled("late"), "$/orders", &append(&created, 1)).await;
    world.index.execute("UPDATE dataset_transactions SET watch_at = watch_at + 3600000").await;
    world.restart(&[]).await;
    gate.open();
    eventually("it lands", async || snapshot_ids(&world.the_table().await) == [1]).await;
    world.admin.labelled("next").append("orders", 2).await.is(200);
    until_ledger_is(&world, &["committed"; 2]).await;
    assert_eq!(marked(&world.admin.changes(&cursor).await.0), ["late", "next"]);
}

#[tokio::test]
async fn a_rebased_batch_that_lands_late_keeps_its_lists_and_is_corrected() {
    let mut world = World::with(&[LOCAL, ("commits.wait", "4s"), ("upstream.timeout", "3s")]).await;
    let admin = world.admin.clone();
    let empty = admin.create_rebasing("orders", "true").await.is(200);
    admin.rule("append-only", ORDERS, json!({})).await;
    admin.insert("orders", &[0]).await.is(200);
    let first = insertion(&empty, &[1]).await;
    let stale = [insertion(&empty, &[2]).await, insertion(&empty, &[3]).await];
    let cursor = admin.changes("now").await.1;
    // While the first is held, the others come to wait together.
    let is_rebased = |seen: &Seen| seen.is_commit() && seen.body.contains("-icefront-");
    let held = Gate::default();
    world.behind.once(is_rebased, Fault::HoldBefore(held.clone()));
    let batch = async {
        held.reached().await;
        let stalling = async {
            eventually("all wait", async || admin.ledger().await.len() == 4).await;
            pause(700).await;
            let gate = stall(&world, is_rebased);
            held.open();
            gate
        };
        tokio::join!(join_all(stale.iter().map(|commit| admin.post("$/orders", commit))), stalling)
    };
    let (reply, (replies, gate)) = tokio::join!(admin.post("$/orders", &first), batch);
    reply.is(200);
    for reply in replies {
        reply.refused(500, "cannot tell");
    }
    world.behind.heal();
    world.settled().await;
    // A replica that stops removes every list that it takes for unused.
    world.gateway.terminate();
    world.gateway.exit().await;
    world.restart(&[]).await;
    for commit in &stale {
        world.admin.post("$/orders", commit).await.refused(500, "cannot tell");
    }

    gate.open();
    until_ledger_is(&world, &["committed"; 4]).await;
    assert_eq!(world.admin.ids("orders").await, [0, 1, 2, 3]);
    let changes = world.admin.changes(&cursor).await.0;
    let told: Vec<i64> =
        changes.iter().map(|one| one["snapshot_ids"][0].as_str().unwrap().parse().unwrap()).collect();
    assert_eq!(told, snapshot_ids(&world.the_table().await)[1..]);
    for commit in &stale {
        world.admin.post("$/orders", commit).await.is(200);
    }
}

#[tokio::test]
async fn a_resend_is_not_refused_while_its_first_attempt_can_land() {
    let (world, created) = World::with_orders(HASTY).await;
    let writer = world.principal("writer", &[("editor", SALES)]).await;
    let commit = append(&created, 1);
    let gate = overdue(&world, &writer, "$/orders", &commit).await;

    world.behind.once(Seen::is_commit, Fault::refusal(429, "TooManyRequests", "busy"));
    writer.post("$/orders", &commit).await.refused(500, "cannot tell");
    world.settled().await;
    world.admin.revoke("writer", "editor", SALES).await.is(204);
    writer.post("$/orders", &commit).await.refused(500, "cannot tell");

    gate.open();
    until_ledger_is(&world, &["committed"]).await;
    let answer = writer.post("$/orders", &commit).await;
    let stamp = world.the_table().await["snapshots"][0]["summary"]["carbon.operation-id"].take();
    assert_eq!((answer.status, answer.header("x-carbon-operation-id")), (200, stamp.as_str().unwrap()));
}

#[tokio::test]
async fn once_holds_whichever_of_a_late_commit_and_its_second_run_lands() {
    let world = World::with(HASTY).await;
    let admin = &world.admin;
    for (name, lands_late) in [("late", true), ("lost", false)] {
        let created = admin.create(name).await;
        let operation = json!({"id": name, "targets": [["main", "sales", name]], "once": true});
        admin.post("@/operations", &operation).await.is(201);
        let gate = overdue(&world, admin, &format!("$/{name}"), &append(&created, 1)).await;
        if lands_late {
            gate.open();
            until_ledger_is(&world, &["committed"]).await;
        } else {
            admin.append(name, 2).await.is(200);
            until_ledger_is(&world, &["committed", "rejected", "committed"]).await;
        }
        admin.append(name, 3).await.refused(400, "`once`");
        assert_eq!(snapshots(&admin.load(name).await["metadata"]).len(), 1);
    }
}

#[tokio::test]
async fn a_staged_create_that_lands_late_gets_its_name_if_that_is_still_free() {
    let (world, _) = World::with_orders(HASTY).await;
    let admin = &world.admin;
    let mut gates = Vec::new();
    for name in ["free", "taken"] {
        let commit = end_stage(&admin.stage(name).await, 7);
        gates.push(overdue(&world, admin, &format!("$/{name}"), &commit).await);
        admin.post(&format!("$/{name}"), &commit).await.refused(500, "cannot tell");
    }
    admin.create("taken").await;
    let cursor = admin.changes("now").await.1;

    gates.iter().for_each(Gate::open);
    until_ledger_is(&world, &["committed", "rejected"]).await;
    let datasets = "SELECT id FROM datasets WHERE state <> 'remains'";
    eventually("the other is swept", async || world.index.column(datasets).await.len() == 3).await;
    world.settled().await;
    assert_eq!((admin.head("free", "main").await, admin.head("taken", "main").await), (Some(7), None));
    assert_eq!(brief(&admin.changes(&cursor).await.0), ["create free"]);
    until_columns_are(&world, "free", &["id", "note"]).await;
    admin.append("free", 8).await.is(200);
}

#[tokio::test]
async fn a_change_of_columns_that_lands_late_is_uncertain_first_and_then_certain() {
    let (world, _) = World::with_orders(HASTY).await;
    let (admin, cursor) = (&world.admin, world.admin.changes("now").await.1);
    let gate = overdue(&world, &admin.labelled("alter"), "$/orders", &adding_a_column()).await;
    assert_eq!(marked(&admin.changes(&cursor).await.0), ["alter?"]);
    assert!(world.run("changes main.sales.orders --limit 1").await.exits(0).output.contains("true"));

    gate.open();
    until_ledger_is(&world, &["committed"]).await;
    until_columns_are(&world, "orders", &["id", "note", "zip"]).await;
    let changes = admin.changes(&cursor).await.0;
    assert_eq!(marked(&changes), ["alter?", "alter"]);
    assert_ne!(changes[0]["id"], changes[1]["id"]);
}

#[tokio::test]
async fn columns_catch_up_after_a_failed_load_and_a_kill() {
    let (mut world, _) = World::with_orders(&[]).await;
    world.behind.once(
        Seen::is_commit,
        Fault::Watch({
            let behind = world.behind.clone();
            std::sync::Arc::new(move |_, _| behind.always(Seen::is_load, Fault::StatusBefore(503)))
        }),
    );
    world.admin.post("~/transactions/commit", &transaction(&[("orders", adding_a_column())])).await.is(204);
    world.gateway.kill();
    world.behind.heal();
    world.restart(&[]).await;

    until_columns_are(&world, "orders", &["id", "note", "zip"]).await;
    world.admin.tag(ORDERS, "zip", "pii=yes").await.is(204);
    assert!(world.admin.get("@/search?q=zip").await.text.contains("orders"));
}

#[tokio::test]
async fn columns_catch_up_after_creates_registers_and_views_that_could_not_record_them() {
    let (mut world, created) = World::with_orders(&[]).await;
    let admin = world.admin.clone();
    admin.post("$/orders", &adding_a_column()).await.is(200);
    admin.post("~/namespaces/sales/views", &view("replaced")).await.is(200);

    world.index.freeze("details_state").await;
    admin.create("plain").await;
    admin.post("$/staged", &end_stage(&admin.stage("staged").await, 1)).await.is(200);
    admin.post("~/namespaces/sales/views", &view("seen")).await.is(200);
    let over =
        json!({"name": "orders", "metadata-location": created["metadata-location"], "overwrite": true});
    admin.post("~/namespaces/sales/register", &over).await.is(200);
    let version = with(view_version("select 42"), &json!({"version-id": 2}));
    let replacing = json!([
        {"action": "add-view-version", "view-version": version},
        {"action": "set-current-view-version", "view-version-id": -1},
    ]);
    admin.post("~/namespaces/sales/views/replaced", &updating(&replacing)).await.is(200);
    world.gateway.kill();
    world.index.thaw("details_state").await;
    world.restart(&[]).await;

    for name in ["plain", "staged", "seen", "orders"] {
        until_columns_are(&world, name, &["id", "note"]).await;
    }
    eventually("the view has its new text", async || {
        world.admin.get("@/information_schema/views").await.text.contains("select 42")
    })
    .await;
}

#[tokio::test]
async fn a_second_undo_to_one_snapshot_is_in_the_feed_though_its_replica_is_killed() {
    let (mut world, _) = World::with_orders(&[("commits.wait", "2s"), ("upstream.timeout", "2s")]).await;
    let admin = world.admin.clone();
    admin.append("orders", 1).await.is(200);
    admin.labelled("day1").append("orders", 2).await.is(200);
    admin.post("@/operations/day1/undo", &json!({})).await.is(200);
    admin.labelled("day2").append("orders", 3).await.is(200);
    let (gate, cursor) = (Gate::default(), admin.changes("now").await.1);
    world.behind.once(Seen::is_commit, Fault::HoldAfter(gate.clone()));
    let nothing = json!({});
    tokio::select! {
        reply = admin.post("@/operations/day2/undo", &nothing) => panic!("{reply:?}"),
        () = gate.reached() => world.restart(&[]).await,
    }
    world.settled().await;

    assert_eq!(world.admin.head("orders", "main").await, Some(1));
    let changes = world.admin.changes(&cursor).await.0;
    assert_eq!(changes.len(), 1);
    assert_eq!([&changes[0]["refs"], &changes[0]["uncertain"]], [&json!(["main"]), &json!(false)]);
}

#[tokio::test]
async fn a_repair_that_loses_its_answer_is_in_the_feed_and_at_webhooks_as_uncertain() {
    let receiver = Receiver::new().await;
    let allowed = format!("['{}']", receiver.front.base);
    let (world, created) = World::with_orders(&[("webhooks.allow", &allowed)]).await;
    world.admin.append("orders", 1).await.is(200);
    receiver.subscribe(&world.admin, "hook", json!({})).await;
    let cursor = world.admin.changes("now").await.1;
    let is_register = |seen: &Seen| seen.path.ends_with("/register");
    let file = created["metadata-location"].as_str().unwrap();
    let repair = async || {
        let mut command =
            world.command(&format!("repair sort-orders main.sales.orders --apply --back-to {file}"));
        // The hold lasts four times their sum.
        command.env("ICEFRONT__COMMITS__WAIT", "1s").env("ICEFRONT__UPSTREAM__TIMEOUT", "1s");
        assert!(!process::finish(command).await.0);
    };
    world.behind.once(is_register, Fault::refusal(409, "AlreadyExistsException", "no"));
    repair().await;
    world.behind.once(is_register, Fault::LoseAfter);
    repair().await;

    assert_eq!(snapshot_ids(&world.the_table().await), [0; 0]);
    let delivered = receiver.changes(1).await;
    assert_eq!([&delivered[0]["type"], &delivered[0]["uncertain"]], [&json!("commit"), &json!(true)]);
    assert_eq!(world.admin.changes(&cursor).await.0, delivered);
}

#[tokio::test]
async fn a_resend_by_a_disabled_principal_succeeds_and_shows_only_its_own_commit() {
    let (world, created) = World::with_orders(&[]).await;
    let writer = world.principal("writer", &[("editor", SALES)]).await;
    let commit = append(&created, 1);
    let both = transaction(&[("orders", append(&writer.post("$/orders", &commit).await.is(200), 2))]);
    writer.post("~/transactions/commit", &both).await.is(204);
    world.admin.send("PATCH", "@/principals/writer", json!({"disabled": true}).to_string()).await.is(200);
    world.admin.post("$/orders", &setting("news", "SECRET")).await.is(200);
    let later = world.admin.append("orders", 3).await.is(200);
    world.behind.take();

    let again = writer.post("$/orders", &commit).await;
    assert!(!again.text.contains("SECRET"), "{}", again.text);
    assert_eq!(snapshot_ids(&again.is(200)["metadata"]), [1]);
    writer.post("~/transactions/commit", &both).await.is(204);
    writer.post("$/orders", &append(&later, 4)).await.refused(401, "has ended");
    writer.get("$/orders").await.is(401);
    assert!(!world.behind.take().iter().any(Seen::is_commit));

    // With no ledger, a genuine token's commit may be a resend. One with a wrong signature needs no ledger.
    world.index.set_down(true).await;
    writer.post("$/orders", &commit).await.is(500);
    let token = writer.headers.iter().find(|(name, _)| name == "authorization").unwrap().1.clone();
    let unsigned = format!("{}.{}", token.rsplit_once('.').unwrap().0, "A".repeat(43));
    writer.with("authorization", &unsigned).post("$/orders", &commit).await.refused(401, "signature");
    world.index.set_down(false).await;
}

#[tokio::test]
async fn a_resend_with_a_token_that_has_expired_since_succeeds() {
    let (mut world, created) = World::with_orders(&[]).await;
    world.restart(&[("auth.token_lifetime", "2s")]).await;
    let writer = world.principal("writer", &[("editor", SALES)]).await;
    let commit = append(&created, 1);
    writer.post("$/orders", &commit).await.is(200);
    let later = world.admin.append("orders", 2).await.is(200);
    eventually("the token expires", async || writer.get("$").await.status == 401).await;

    assert_eq!(snapshot_ids(&writer.post("$/orders", &commit).await.is(200)["metadata"]), [1]);
    writer.post("$/orders", &append(&later, 3)).await.refused(401, "expired");
    assert_eq!(snapshot_ids(&world.the_table().await), [1, 2]);
}
