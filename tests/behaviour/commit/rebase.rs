//! A stale append lands on top of its branch where its table asks for that. When in doubt, its conflict stands.

use std::collections::BTreeSet;

use futures_util::future::join_all;

use crate::support::manifests::*;
use crate::support::proxy::Gate;
use crate::support::world::{ENV, SHORT_TIMEOUTS};
use crate::support::*;

type Edit = fn(&mut Vec<::iceberg::spec::ManifestFile>);

/// Waits until the table's folder has the lists of its snapshots and these, and no other.
async fn wait_for_unused_lists_to_go(world: &World, kept: &[&Value]) {
    let table = world.only_upstream_table().await;
    let all = snapshots(&table);
    let used = all
        .iter()
        .chain(kept.iter().copied())
        .map(|snapshot| on_disk(&snapshot["manifest-list"]));
    let used: BTreeSet<_> = used.collect();
    eventually("the unused lists are gone", async || {
        let files = on_disk(&table["location"])
            .join("metadata")
            .read_dir()
            .unwrap()
            .map(|file| file.unwrap().path());
        files
            .filter(|file| file.to_str().unwrap().contains("/snap-"))
            .collect::<BTreeSet<_>>()
            == used
    })
    .await;
}

#[tokio::test]
async fn db_appends_that_wait_together_are_sent_together_each_as_its_own_snapshot() {
    let (world, empty) = World::rebasing(&[]).await;
    let gate = Gate::default();
    let admin = &world.admin;
    admin.insert("orders", &[0]).await.is(200);
    let mut stale = join_all((1..=6).map(async |id| insertion(&empty, &[id, -id]).await)).await;
    world.upstream_proxy.take();
    world
        .upstream_proxy
        .once(ProxiedRequest::is_rebased, Fault::HoldBefore(gate.clone()));
    let others = async {
        gate.reached().await;
        let sending = join_all(stale[1..].iter().map(async |commit| {
            admin
                .post(
                    "~/transactions/commit",
                    &transaction(&[("orders", commit.clone())]),
                )
                .await
                .is(204)
        }));
        tokio::join!(sending, async {
            eventually("all wait", async || admin.ledger().await.len() == 7).await;
            pause(1500).await;
            gate.open();
        })
    };
    tokio::join!(admin.post("$/orders", &stale[0]), others)
        .0
        .is(200);

    assert_eq!(
        world
            .upstream_proxy
            .take()
            .iter()
            .filter(|request| request.is_rebased())
            .count(),
        2
    );
    assert_eq!(admin.ids("orders").await, (-6..=6).collect::<Vec<_>>());
    let all = snapshots(&world.only_upstream_table().await);
    for (at, pair) in (1..).zip(all.windows(2)) {
        let parent = &pair[0];
        let snapshot = &pair[1];
        assert_eq!(
            [
                &snapshot["parent-snapshot-id"],
                &snapshot["sequence-number"]
            ],
            [&parent["snapshot-id"], &json!(at + 1)]
        );
        assert!(snapshot["timestamp-ms"].as_i64() > parent["timestamp-ms"].as_i64());
        assert_eq!(
            [
                &snapshot["summary"]["total-records"],
                &snapshot["summary"]["carbon.principal"]
            ],
            [&json!((2 * at + 1).to_string()), &json!("admin")]
        );
        let listed = manifests(snapshot);
        assert_eq!(
            (listed[0].sequence_number, &listed[1..]),
            (at + 1, &manifests(parent)[..])
        );
        assert!(
            stale
                .iter_mut()
                .any(|commit| snapshot_in(commit)["snapshot-id"] == snapshot["snapshot-id"])
        );
    }
    assert_eq!(
        admin
            .metric("icefront_rebases_total{result=\"landed\"}")
            .await,
        6
    );
    wait_for_unused_lists_to_go(&world, &[]).await;
}

#[tokio::test]
async fn an_append_that_is_not_stale_goes_as_it_came_and_no_file_is_read() {
    let (world, empty) = World::rebasing(&[]).await;
    world.upstream_proxy.take();
    world
        .admin
        .post("$/orders", &append(&empty, 1))
        .await
        .is(200);
    assert_eq!(world.upstream_proxy.take().len(), 1);
}

#[tokio::test]
async fn a_tables_property_outranks_its_schemas() {
    let (world, empty) = World::with_orders(&[LOCAL]).await;
    let admin = &world.admin;
    admin.insert("orders", &[0]).await.is(200);
    let stale = async |id| {
        admin
            .post("$/orders", &insertion(&empty, &[id]).await)
            .await
    };
    let of_schema = async |value: &str| {
        admin
            .post(
                "~/namespaces/sales/properties",
                &json!({"updates": {REBASE: value}}),
            )
            .await
    };
    assert!(!stale(1).await.refused(409, "").contains("rebased"));
    of_schema("yes").await.refused(400, "true or false");
    of_schema("Admin").await.is(200);
    stale(2).await.is(200);
    admin
        .post("$/orders", &set_property(REBASE, "off"))
        .await
        .refused(400, "true or false");
    admin
        .post("$/orders", &set_property(REBASE, "false"))
        .await
        .is(200);
    stale(3).await.is(409);
    admin.insert("orders", &[4]).await.is(200);
    assert_eq!(admin.ids("orders").await, [0, 2, 4]);
}

#[tokio::test]
async fn true_covers_only_writers_whom_an_append_only_rule_binds() {
    let world = World::with(&[LOCAL]).await;
    let admin = &world.admin;
    let loader = world.principal("loader", &[("editor", SALES)]).await;
    let empty = admin.create_rebasing("orders", "true").await.is(200);
    admin.insert("orders", &[7]).await.is(200);
    // An overwrite that found no row with its key sends just this.
    let stale = async |writer: &Client, id| {
        writer
            .post("$/orders", &insertion(&empty, &[id]).await)
            .await
    };
    stale(&loader, 7)
        .await
        .refused(409, "name loader in that property");
    admin
        .rule("append-only", SALES, json!({"mode": "warn"}))
        .await;
    stale(&loader, 7)
        .await
        .refused(409, "append-only rule binds");

    admin
        .rule("append-only", SALES, json!({"except": ["admin"]}))
        .await;
    stale(&loader, 8).await.is(200);
    stale(admin, 7).await.refused(409, "append-only rule binds");
    assert_eq!(admin.ids("orders").await, [7, 8]);
}

#[tokio::test]
async fn only_named_writers_are_rebased_and_under_an_operation_that_is_the_opener() {
    let world = World::with(&[LOCAL]).await;
    let admin = &world.admin;
    let loader = world.principal("loader", &[("editor", SALES)]).await;
    let member = world.principal("member", &[("editor", SALES)]).await;
    let analyst = world.principal("analyst", &[("editor", SALES)]).await;
    let shared = admin
        .post(
            "@/principals",
            &json!({"name": "spark", "require_operation": true}),
        )
        .await
        .is(201);
    admin.grant("spark", "editor", SALES).await.is(204);
    let spark = admin.logged_in(shared).await;
    admin.group("streams", &["member"]).await.is(200);
    let empty = admin
        .create_rebasing("orders", "loader, group:streams, spark")
        .await
        .is(200);
    admin.insert("orders", &[0]).await.is(200);
    let stale = async |writer: &Client, id| {
        writer
            .post("$/orders", &insertion(&empty, &[id]).await)
            .await
    };

    // They come together, so that one who is not named may be in another's batch.
    let replies = tokio::join!(stale(&loader, 1), stale(&analyst, -1), stale(&member, 2));
    assert_eq!([replies.0.status, replies.2.status], [200; 2]);
    replies.1.refused(409, "name analyst in that property");
    admin.group("streams", &[]).await.is(200);
    stale(&member, -2)
        .await
        .refused(409, "names neither this writer");

    for (opener, name, id, status) in [(&analyst, "merge", -3, 409), (&loader, "load", 3, 200)] {
        let operation = json!({"id": name, "targets": [ORDERS], "executor": "spark"});
        opener.post("@/operations", &operation).await.is(201);
        stale(&spark, id).await.is(status);
        opener
            .post(&format!("@/operations/{name}/close"), &json!({}))
            .await
            .is(200);
    }
    assert_eq!(admin.ids("orders").await, [0, 1, 2, 3]);
}

#[tokio::test]
async fn when_in_doubt_the_conflict_stands_and_says_why() {
    let (mut world, _) = World::rebasing(&[]).await;
    let admin = world.admin.clone();
    let first =
        admin.insert("orders", &[0]).await.is(200)["metadata"]["current-snapshot-id"].take();
    let base = admin.insert("orders", &[1]).await.is(200);
    admin.insert("orders", &[2]).await.is(200);
    let stale = async || insertion(&base, &[9]).await;
    let stands = async |commit: &Value, saying: &str| {
        admin.post("$/orders", commit).await.refused(409, saying)
    };

    for (key, value, saying) in [
        (
            "kafka.connect.offsets.control.group",
            "{}",
            "counts on the conflict",
        ),
        (
            "flink.max-committed-checkpoint-id",
            "7",
            "counts on the conflict",
        ),
        ("spark.sql.streaming.epochId", "7", "counts on the conflict"),
        ("operation", "overwrite", ""),
    ] {
        let mut commit = stale().await;
        snapshot_in(&mut commit)["summary"][key] = value.into();
        stands(&commit, saying).await;
    }
    let mut commit = stale().await;
    commit["requirements"]
        .as_array_mut()
        .unwrap()
        .push(json!({"type": "assert-current-schema-id", "current-schema-id": 5}));
    stands(&commit, "does not meet").await;
    let mut commit = stale().await;
    commit["updates"]
        .as_array_mut()
        .unwrap()
        .push(set_property("a", "b")["updates"][0].take());
    stands(&commit, "").await;

    let edits: [(Edit, &str); 5] = [
        (|all| drop(all.pop()), "just its parent's manifests"),
        (|all| all.push(all[0].clone()), "twice"),
        (
            |all| all[0].existing_files_count = Some(1),
            "merged manifests",
        ),
        (|all| all[0].added_rows_count = Some(7), "disagree"),
        (
            |all| all[0].manifest_path = all[1].manifest_path.clone(),
            "more than its new data files",
        ),
    ];
    for (edit, saying) in edits {
        let mut commit = stale().await;
        edit_manifest_list(&mut commit, edit).await;
        stands(&commit, saying).await;
    }
    admin
        .post(
            "$/orders",
            &set_ref("branch", "main", first.as_i64().unwrap()),
        )
        .await
        .is(200);
    stands(&stale().await, "no longer descends").await;
    assert_eq!(admin.ids("orders").await, [0]);

    world.restart(&[("files.local", "")]).await;
    world
        .admin
        .post("$/orders", &stale().await)
        .await
        .refused(409, "files.local");
}

#[tokio::test]
async fn a_lost_answer_and_a_resend_on_another_replica_land_it_once() {
    let (world, empty) = World::rebasing(&[]).await;
    let admin = &world.admin;
    let second = world.another_replica().await;
    admin.insert("orders", &[0]).await.is(200);
    for (id, fault) in (1..).zip([
        Fault::LoseAfter,
        Fault::LoseBefore,
        Fault::StatusAfter(503),
        Fault::CutBody,
    ]) {
        let commit = insertion(&empty, &[id]).await;
        world.upstream_proxy.once(ProxiedRequest::is_rebased, fault);
        admin.post("$/orders", &commit).await.is(200);
        admin
            .at(&second.base)
            .post("$/orders", &commit)
            .await
            .is(200);
        admin
            .send("POST", "$/orders", format!("{commit} "))
            .await
            .is(409);
    }
    assert_eq!(admin.ids("orders").await, [0, 1, 2, 3, 4]);
}

#[tokio::test]
async fn db_after_a_kill_the_ledger_knows_the_rebased_form_and_the_other_list_goes() {
    let (mut world, empty) = World::rebasing(SHORT_TIMEOUTS).await;
    world.admin.insert("orders", &[0]).await.is(200);
    let mut commits = [insertion(&empty, &[1]).await, insertion(&empty, &[2]).await];
    for (commit, fault) in commits.iter().zip([Fault::HoldAfter, Fault::HoldBefore]) {
        let gate = Gate::default();
        let admin = world.admin.clone();
        world
            .upstream_proxy
            .once(ProxiedRequest::is_rebased, fault(gate.clone()));
        tokio::select! {
            _ = admin.post("$/orders", commit) => panic!("it was answered"),
            () = gate.reached() => world.restart(&[]).await,
        }
        world.wait_until_settled().await;
        if world.admin.ledger().await.len() == 2 {
            wait_for_unused_lists_to_go(&world, &[&commits[1]["updates"][0]["snapshot"]]).await;
        }
    }
    assert_eq!(
        world.admin.ledger().await,
        ["committed", "committed", "unverifiable"]
    );
    // Only the next commit proves that the lost one cannot land.
    world.admin.insert("orders", &[3]).await.is(200);
    wait_for_unused_lists_to_go(&world, &[snapshot_in(&mut commits[1])]).await;
    assert_eq!(
        world.admin.ledger().await,
        ["committed", "committed", "rejected", "committed"]
    );
    assert_eq!(world.admin.ids("orders").await, [0, 1, 3]);
}

#[tokio::test]
async fn a_commit_past_the_gateway_makes_it_rebase_again() {
    let (world, empty) = World::rebasing(&[]).await;
    let gate = Gate::default();
    let loaded = world.admin.insert("orders", &[0]).await.is(200);
    let stale = insertion(&empty, &[1]).await;
    let direct = insertion(&loaded, &[2]).await;
    world
        .upstream_proxy
        .once(ProxiedRequest::is_rebased, Fault::HoldBefore(gate.clone()));
    let past = async {
        gate.reached().await;
        let name = world.upstream_tables().await.pop_first().unwrap().0;
        world
            .upstream
            .post(&format!("~/namespaces/{ENV}/tables/{name}"), &direct)
            .await
            .is(200);
        gate.open();
    };
    tokio::join!(world.admin.post("$/orders", &stale), past)
        .0
        .is(200);
    assert_eq!(world.admin.ids("orders").await, [0, 1, 2]);
    wait_for_unused_lists_to_go(&world, &[]).await;
}

#[tokio::test]
async fn db_the_feed_and_undo_go_by_the_order_of_landing() {
    let (world, empty) = World::rebasing(&[]).await;
    let gate = Gate::default();
    let admin = &world.admin;
    let second = world.another_replica().await;
    admin.labelled("first").insert("orders", &[0]).await.is(200);
    let stale = insertion(&empty, &[1]).await;
    let cursor = admin.changes("now").await.1;
    world.upstream_proxy.once(
        |request| request.is_load() && request.path.contains("refs"),
        Fault::HoldBefore(gate.clone()),
    );
    let overtaking = async {
        gate.reached().await;
        admin
            .at(&second.base)
            .labelled("quick")
            .insert("orders", &[2])
            .await
            .is(200);
        gate.open();
    };
    let slow = admin.labelled("slow");
    tokio::join!(slow.post("$/orders", &stale), overtaking)
        .0
        .is(200);
    assert_eq!(
        each(&admin.changes(&cursor).await.0.into(), "operation"),
        ["quick", "slow"]
    );

    let undo = async |id: &str| {
        admin
            .post(&format!("@/operations/{id}/undo"), &json!({}))
            .await
    };
    undo("quick").await.refused(409, "admin (slow)");
    for (id, left) in [
        ("slow", &[0, 2][..]),
        ("quick", &[0]),
        ("first", &[]),
        ("first", &[]),
    ] {
        undo(id).await.is(200);
        assert_eq!(admin.ids("orders").await, left);
    }
    assert_eq!(
        snapshots(&world.only_upstream_table().await).len(),
        4,
        "one empty snapshot takes back the first"
    );
}
