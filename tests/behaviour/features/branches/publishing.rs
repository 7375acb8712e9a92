//! A publish is whole, or it is nothing.

use std::cell::Cell;

use super::{contents, untouched, world_with_branch};
use crate::support::crash::{Step, crash};
use crate::support::late::adding_a_column;
use crate::support::proxy::Gate;
use crate::support::undo::undo;
use crate::support::world::{LONG_LEASES, SHORT_TIMEOUTS};
use crate::support::*;

/// Writes to two tables of `main`, and replaces a third.
async fn work(world: &World) -> (Client, Value, Value) {
    world.admin.create("summary").await;
    let dev = world.admin.branch("work").await;
    dev.insert("orders", &[2]).await.is(200);
    dev.insert("totals", &[2]).await.is(200);
    dev.rebuild("summary", &[2]).await;
    (
        dev,
        with(untouched(), &json!({"summary": []})),
        json!({"orders": [1, 2], "summary": [2], "totals": [1, 2]}),
    )
}

#[tokio::test]
async fn db_a_publish_is_one_operation_that_undo_takes_back() {
    let (world, dev) = world_with_branch(&[]).await;
    let admin = &world.admin;
    let totals = ["main", "sales", "totals"];
    let bob = world.principal("bob", &[("viewer", &totals)]).await;
    let (_, cursor) = admin.changes("").await;
    dev.insert("orders", &[2, 3]).await.is(200);
    dev.rebuild("totals", &[4]).await;
    dev.post("$/totals", &adding_a_column()).await.is(200);
    dev.post("~/namespaces/sales/views", &view("v"))
        .await
        .is(200);

    let diff = admin.diff("dev").await;
    let rows: Vec<_> = diff["tables"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| {
            json!([
                row["object"][2],
                row["change"],
                row["rows_on_main"],
                row["rows_on_branch"],
                row["columns"]
            ])
        })
        .collect();
    assert_eq!(
        rows,
        [
            json!(["orders", "written", 1, 3, []]),
            json!(["totals", "replaced", 1, 1, ["+ zip STRING"]]),
            json!(["v", "created", null, null, []])
        ]
    );
    dev.insert("orders", &[5]).await.is(200);
    admin
        .post("@/branches/dev/publish", &json!({"digest": diff["digest"]}))
        .await
        .refused(409, "since that diff");

    let id = world.run("branch publish dev --json").await.exits(0).json()["operation"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(
        contents(admin).await,
        json!({"orders": [1, 2, 3, 5], "totals": [4]})
    );
    assert_eq!(bob.loaded_ids("totals").await, [4]);
    assert_eq!(
        admin.load("orders").await["metadata"]["refs"]
            .as_object()
            .unwrap()
            .len(),
        1
    );
    eventually(
        "the feed has the publish, and nothing of the branch's own tables before it",
        async || {
            let (changes, _) = admin.changes(&cursor).await;
            let of_names = changes
                .iter()
                .filter(|change| change["type"] != "commit" && change["operation"] == id);
            let leaked = changes
                .iter()
                .any(|change| change.to_string().contains("__dbt"));
            assert!(!leaked, "{changes:?}");
            of_names.count() == 3
        },
    )
    .await;
    eventually("search finds it", async || {
        admin.get("@/search?q=zip").await.text.contains("totals")
    })
    .await;

    undo(admin, &id, json!({})).await.is(200);
    assert_eq!(contents(admin).await, untouched());
    assert_eq!(bob.loaded_ids("totals").await, [1]);
}

#[tokio::test]
async fn a_conflict_names_each_table_and_publishes_nothing() {
    let (world, _) = world_with_branch(&[]).await;
    let admin = &world.admin;
    let (dev, ..) = work(&world).await;
    dev.create("new").await;
    dev.create("fine").await;
    admin.insert("orders", &[9]).await.is(200);
    admin.post("$/totals", &adding_a_column()).await.is(200);
    admin.rebuild("summary", &[9]).await;
    admin.create("new").await;
    let before = contents(admin).await;

    let answer = admin.publish("work").await;
    let message = answer.text.clone();
    answer.refused(409, "Nothing was published");
    for name in ["orders", "totals", "summary", "new"] {
        assert!(
            message.contains(&format!("main.sales.{name}: main has")),
            "{message}"
        );
    }
    assert!(!message.contains("fine"));
    assert_eq!(contents(admin).await, before);
    world.run("branch diff work").await.exits(1);
    dev.insert("orders", &[3]).await.is(200);
}

#[tokio::test]
async fn db_no_reader_sees_an_old_table_after_a_new_one() {
    let (world, _) = world_with_branch(LONG_LEASES).await;
    let other = world.another_replica().await;
    let readers = [world.admin.clone(), world.admin.at(&other.base)];
    let (_, old, _) = work(&world).await;
    // Longer than a load waits, so that loads are answered half-way through.
    world.upstream_proxy.once(
        |request| request.path.ends_with("/transactions/commit"),
        Fault::StallAfter(2500),
    );

    let is_done = Cell::new(false);
    let read = async |first: usize| {
        let mut seen = Vec::new();
        for (reader, name) in readers
            .iter()
            .cycle()
            .skip(first)
            .zip(["orders", "summary", "totals"].into_iter().cycle())
        {
            let was_done = is_done.get();
            seen.push(json!(reader.loaded_ids(name).await) != old[name]);
            if was_done {
                break;
            }
        }
        assert!(
            seen.is_sorted() && seen.contains(&false) && seen.contains(&true),
            "{seen:?}"
        );
    };
    let publish = async {
        pause(200).await;
        world.admin.publish("work").await.is(200);
        is_done.set(true);
    };
    tokio::join!(publish, read(0), read(1));
}

#[tokio::test]
async fn what_a_publish_changes_is_closed_to_others_until_it_is_done() {
    let (world, _) = world_with_branch(&[]).await;
    let admin = &world.admin;
    let (dev, _, new) = work(&world).await;
    dev.create("new").await;
    let [orders, summary] = [admin.load("orders").await, admin.load("summary").await];
    let gate = Gate::default();
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::HoldBefore(gate.clone()));

    let meanwhile = async {
        gate.reached().await;
        for reply in [
            admin.post("$/orders", &append(&orders, 7)).await,
            admin.post("$/summary", &append(&summary, 7)).await,
            admin.delete("$/totals").await,
            admin.post("$", &table("new")).await,
            dev.post("$", &table("more")).await,
            admin.delete("@/branches/work").await,
        ] {
            reply.refused(409, "is being published");
        }
        admin.create("unrelated").await;
        gate.open();
    };
    tokio::join!(admin.publish("work"), meanwhile).0.is(200);
    assert_eq!(
        contents(admin).await,
        with(new, &json!({"new": [], "unrelated": []}))
    );
}

#[tokio::test]
async fn a_refusal_by_the_upstream_leaves_the_branch_open() {
    let (world, _) = world_with_branch(&[]).await;
    let (dev, old, new) = work(&world).await;
    world.upstream_proxy.once(
        ProxiedRequest::is_commit,
        Fault::refusal(400, "BadRequestException", "no"),
    );
    assert_eq!(world.admin.publish("work").await.status, 400);
    assert_eq!(
        [contents(&world.admin).await, contents(&dev).await],
        [old, new.clone()]
    );
    world.admin.publish("work").await.is(200);
    assert_eq!(contents(&world.admin).await, new);
}

#[tokio::test]
async fn db_a_replica_that_is_killed_leaves_all_of_it_or_none() {
    let is_commit: fn(&ProxiedRequest) -> bool = ProxiedRequest::is_commit;
    let is_clearing: fn(&ProxiedRequest) -> bool =
        |request| request.body.contains("remove-snapshot-ref");
    for (step, call, is_published) in [
        (Step::BeforeTheUpstream, ProxiedRequest::is_load as _, false),
        (Step::BeforeTheUpstream, is_commit, true),
        (Step::OnItsWay, is_commit, true),
        (Step::AfterTheUpstream, is_commit, true),
        (Step::BeforeTheLastWrite, is_commit, true),
        (Step::BeforeTheUpstream, is_clearing, true),
    ] {
        let (mut world, _) = world_with_branch(
            &[
                SHORT_TIMEOUTS,
                &[("worker.threads", "0"), ("files.count_rows", "false")],
            ]
            .concat(),
        )
        .await;
        let (_, old, new) = work(&world).await;
        crash(
            &mut world,
            step,
            call,
            ("POST", "@/branches/work/publish", &json!({})),
        )
        .await;

        let admin = &world.admin;
        let is_listed = async || admin.get("@/branches").await.text.contains("work");
        eventually("it is finished", async || {
            let first = contents(admin).await;
            let is_new = |name: &str| first[name] == new[name];
            assert!(
                ["orders", "summary", "totals"].map(is_new).is_sorted(),
                "{step:?}: {first}"
            );
            is_listed().await != is_published
        })
        .await;
        assert_eq!(
            contents(admin).await,
            if is_published { new } else { old },
            "{step:?}"
        );
        eventually("its refs are gone", async || {
            !is_published
                || !admin.load("totals").await["metadata"]["refs"]
                    .to_string()
                    .contains("icefront-branch")
        })
        .await;
    }
}
