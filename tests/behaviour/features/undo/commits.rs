//! An undo takes back what one job committed, all of it or none, and nothing of anyone else's unless it is forced.

use crate::support::catalogs::gravitino;
use crate::support::proxy::Gate;
use crate::support::undo::undo;
use crate::support::world::SHORT_TIMEOUTS;
use crate::support::*;

const WITHOUT_FILES: &str = "main is removed, since icefront cannot write to the table's storage. DuckDB goes on showing its rows";

const BEFORE: [Option<i64>; 3] = [Some(1), Some(1), None];

const AFTER: [Option<i64>; 3] = [Some(3), Some(2), Some(2)];

/// Returns a world in which the label `job` has appended twice to `a`, replaced `b`, and written
/// the first snapshot of `c`.
async fn after_a_job(settings: &[(&str, &str)]) -> World {
    let world = World::with(settings).await;
    let job = world.admin.labelled("job");
    for name in ["a", "b", "c"] {
        world.admin.create(name).await;
    }
    for name in ["a", "b"] {
        world.admin.append(name, 1).await.is(200);
    }
    job.append("a", 2).await.is(200);
    job.post("$/b", &replacement(&job.load("b").await, 2))
        .await
        .is(200);
    let both = [
        ("a", append(&job.load("a").await, 3)),
        ("c", append(&job.load("c").await, 2)),
    ];
    job.post("~/transactions/commit", &transaction(&both))
        .await
        .is(204);
    world
}

async fn heads(client: &Client) -> [Option<i64>; 3] {
    [
        client.head("a", "main").await,
        client.head("b", "main").await,
        client.head("c", "main").await,
    ]
}

#[tokio::test]
async fn db_a_job_goes_back_in_one_transaction_and_that_undo_can_be_undone() {
    let world = after_a_job(&[]).await;
    let admin = &world.admin;
    let cursor = world.admin.changes("now").await.1;
    let plan = undo(admin, "job", json!({"dry_run": true})).await.is(200);
    let row = |name: &str, from: &str, to: Value| json!({"object": ["main", "sales", name], "ref": "main", "from": from, "to": to, "by": ["admin"], "discards": []});
    assert_eq!(
        plan["tables"],
        json!([
            row("a", "3", "1".into()),
            row("b", "2", "1".into()),
            row("c", "2", Value::Null)
        ])
    );
    assert_eq!(heads(admin).await, AFTER);

    world.upstream_proxy.take();
    let done = undo(&admin.labelled("job"), "job", json!({"plan": plan["plan"]}))
        .await
        .is(200);
    assert_eq!(
        (heads(admin).await, &done["tables"], &done["atomic"]),
        (BEFORE, &plan["tables"], &json!(true))
    );
    assert_eq!(world.upstream_proxy.take_commit_count(), 1);
    let id = done["id"].as_str().unwrap();
    let report = admin.get(&format!("@/operations/{id}")).await.is(200);
    assert_eq!(
        (
            each(&report["commits"], "status"),
            &report["commits"][0]["updates"][0]
        ),
        (vec!["committed"; 3], &json!("undo job"))
    );
    assert_eq!(
        each(&admin.changes(&cursor).await.0.into(), "operation"),
        [id; 3]
    );

    let again = undo(admin, "job", json!({})).await.is(200);
    assert_eq!([&again["id"], &again["tables"]], [&Value::Null, &json!([])]);
    undo(admin, id, json!({})).await.is(200);
    assert_eq!(heads(admin).await, AFTER);
    undo(admin, "other", json!({}))
        .await
        .refused(404, "Operation does not exist: other");
}

#[tokio::test]
async fn others_commits_on_top_or_in_between_are_named_and_go_only_by_force() {
    let world = after_a_job(&[]).await;
    let ann = world.principal("ann", &[("editor", SALES)]).await;
    ann.write("a", 7, "side", "append").await.is(200);
    ann.post("$/a", &set_property("k", "v")).await.is(200);
    let earlier_plan = undo(&ann, "job", json!({"dry_run": true})).await.is(200)["plan"].take();
    ann.labelled("good").append("b", 8).await.is(200);
    ann.labelled("between").append("c", 9).await.is(200);
    world.admin.labelled("job").append("c", 10).await.is(200);
    let named = "ann (good) to main of main.sales.b; ann (between) to main of main.sales.c";
    undo(&ann, "job", json!({})).await.refused(409, named);
    undo(&ann, "job", json!({"dry_run": true, "partial": true}))
        .await
        .refused(409, named);
    undo(&ann, "job", json!({"force": true, "plan": earlier_plan}))
        .await
        .refused(409, "The plan has changed");
    assert_eq!(heads(&ann).await, [Some(3), Some(8), Some(10)]);
    assert_eq!(
        undo(&ann, "job", json!({"force": true})).await.is(200)["tables"][1]["discards"],
        json!(["ann (good)"])
    );
    assert_eq!(
        (heads(&ann).await, ann.head("a", "side").await),
        (BEFORE, Some(7))
    );
}

#[tokio::test]
async fn a_commit_that_lands_while_the_undo_is_planned_is_not_lost() {
    let world = after_a_job(&[]).await;
    let gate = Gate::default();
    let rival = append(&world.admin.load("a").await, 4);
    world
        .upstream_proxy
        .once(ProxiedRequest::is_load, Fault::HoldAfter(gate.clone()));
    let appending = async {
        gate.reached().await;
        pause(200).await;
        world.admin.post("$/a", &rival).await.is(200);
        gate.open();
    };
    tokio::join!(undo(&world.admin, "job", json!({})), appending)
        .0
        .is(409);
    assert_eq!(heads(&world.admin).await, [Some(4), Some(2), Some(2)]);
}

#[tokio::test]
async fn what_cannot_be_taken_back_is_named_before_anything_changes() {
    let world = after_a_job(&[]).await;
    let admin = &world.admin;
    let job = world.admin.labelled("job");
    job.post(
        "$/a",
        &set_columns(&json!([column(1, "id", "long", false)])),
    )
    .await
    .is(200);
    job.post("$/c", &set_property("k", "v")).await.is(200);
    admin.post("$/b", &expire(&[1])).await.is(200);
    admin.create("gone").await;
    job.append("gone", 1).await.is(200);
    admin.delete("$/gone").await.is(204);
    for saying in [
        "sales.a: Its schema was changed",
        "sales.b: Snapshot 1, where main was before, has expired",
        "sales.gone: The table has been dropped",
    ] {
        undo(admin, "job", json!({"force": true}))
            .await
            .refused(409, saying);
    }
    assert_eq!(heads(admin).await, AFTER);
    let done = undo(admin, "job", json!({"partial": true})).await.is(200);
    assert_eq!(
        (heads(admin).await, each(&done["stays"], "what")),
        (
            [Some(1), Some(2), None],
            vec![WITHOUT_FILES, "set properties"]
        )
    );
}

#[tokio::test]
async fn db_tags_and_branches_go_back_too() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    let job = world.admin.labelled("job");
    admin.append("orders", 1).await.is(200);
    let mut kept = set_ref("branch", "kept", 1);
    kept["updates"][0]["min-snapshots-to-keep"] = 5.into();
    for commit in [set_ref("tag", "v1 \"100%\"", 1), kept] {
        admin.post("$/orders", &commit).await.is(200);
    }
    let refs = async || admin.load("orders").await["metadata"]["refs"].take();
    let before = refs().await;
    job.post("$/orders", &remove_ref("v1 \"100%\""))
        .await
        .is(200);
    job.write("orders", 2, "new", "append").await.is(200);
    let mut moving = write(&job.load("orders").await, 3, "kept", "append");
    moving["updates"][1]["min-snapshots-to-keep"] = 5.into();
    job.post("$/orders", &moving).await.is(200);
    let after = refs().await;
    let done = undo(admin, "job", json!({})).await.is(200);
    assert_eq!(refs().await, before);
    undo(admin, done["id"].as_str().unwrap(), json!({}))
        .await
        .is(200);
    assert_eq!(refs().await, after);
}

#[tokio::test]
async fn an_undo_needs_the_privileges_of_its_commits_and_obeys_rules() {
    let world = after_a_job(&[]).await;
    let of = |name| ["main", "sales", name];
    let writer = world
        .principal("writer", &[("editor", &of("a")), ("editor", &of("b"))])
        .await;
    let refusal = undo(&writer, "job", json!({"dry_run": true})).await;
    assert!(!refusal.text.contains("sales.c"));
    refusal.refused(403, "a table that writer may not see");
    world
        .admin
        .grant("writer", "viewer", &of("c"))
        .await
        .is(204);
    undo(&writer, "job", json!({}))
        .await
        .refused(403, "lacks TABLE_WRITE_DATA on table main.sales.c");
    undo(
        &world.principal("stranger", &[("BROWSE", SALES)]).await,
        "job",
        json!({}),
    )
    .await
    .refused(404, "does not exist");

    world
        .admin
        .grant("writer", "editor", &of("c"))
        .await
        .is(204);
    world
        .admin
        .rule("append-only", &of("b"), json!({"except": ["writer"]}))
        .await;
    for dry_run in [true, false] {
        undo(
            &world.admin,
            "job",
            json!({"dry_run": dry_run, "force": true, "partial": true}),
        )
        .await
        .refused(403, "append-only");
    }
    assert_eq!(heads(&world.admin).await, AFTER);
    undo(&writer, "job", json!({})).await.is(200);
    assert_eq!(heads(&world.admin).await, BEFORE);
}

#[tokio::test]
async fn a_kill_in_the_middle_leaves_all_tables_or_none_and_the_ledger_learns_which() {
    for lands in [false, true] {
        let mut world = after_a_job(SHORT_TIMEOUTS).await;
        let gate = Gate::default();
        let cursor = world.admin.changes("now").await.1;
        world.upstream_proxy.once(
            ProxiedRequest::is_commit,
            if lands {
                Fault::HoldAfter
            } else {
                Fault::HoldBefore
            }(gate.clone()),
        );
        let admin = world.admin.clone();
        let killing = async {
            gate.reached().await;
            world.restart(&[]).await;
        };
        tokio::join!(undo(&admin, "job", json!({})), killing)
            .0
            .is(0);
        world.wait_until_settled().await;
        assert_eq!(
            heads(&world.admin).await,
            if lands { BEFORE } else { AFTER }
        );
        let in_feed = world.admin.changes(&cursor).await.0;
        // One that has not landed still may, and nothing can prove otherwise.
        assert_eq!(
            in_feed
                .iter()
                .map(|one| &one["uncertain"])
                .collect::<Vec<_>>(),
            [!lands; 3]
        );
        undo(
            &world.admin,
            if lands {
                in_feed[0]["operation"].as_str().unwrap()
            } else {
                "job"
            },
            json!({}),
        )
        .await
        .is(200);
        assert_eq!(
            heads(&world.admin).await,
            if lands { AFTER } else { BEFORE }
        );
    }
}

#[tokio::test]
async fn without_transactions_it_goes_table_by_table_says_so_and_can_be_run_again() {
    let mut world = after_a_job(&[]).await;
    world.behave_as(gravitino, &[]).await;
    let plan = world.run("operation undo job").await.exits(0);
    assert!(
        plan.output.contains("several steps") && plan.errors.contains("add --apply"),
        "{}",
        plan.output
    );
    assert_eq!(heads(&world.admin).await, AFTER);
    let mut commits = 0;
    world.upstream_proxy.rule(move |request| {
        commits += usize::from(request.is_commit());
        (request.is_commit() && commits == 2)
            .then(|| Fault::refusal(400, "BadRequestException", "not now"))
    });
    assert!(
        world
            .run("operation undo job --apply")
            .await
            .exits(3)
            .errors
            .contains("Only a part was taken back")
    );
    assert_eq!(heads(&world.admin).await, [Some(1), Some(2), Some(2)]);
    assert!(
        world
            .run("operation undo job --apply")
            .await
            .exits(0)
            .output
            .contains("Undone, as undo-")
    );
    assert_eq!(heads(&world.admin).await, BEFORE);
}

#[tokio::test]
async fn an_open_operations_undo_has_an_id_of_its_own() {
    let (world, _) = World::with_orders(&[]).await;
    world
        .admin
        .post(
            "@/operations",
            &json!({"id": "run", "targets": [ORDERS], "once": true}),
        )
        .await
        .is(201);
    world.admin.append("orders", 1).await.is(200);
    undo(&world.admin, "run", json!({})).await.is(200);
    assert_eq!(world.admin.head("orders", "main").await, None);
    assert_eq!(
        world.admin.get("@/operations/run").await.is(200)["commits"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[tokio::test]
async fn db_a_commit_that_required_nothing_goes_back_to_what_it_displaced() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    admin.append("orders", 1).await.is(200);
    admin.append("orders", 2).await.is(200);
    let mut blind = append(&admin.load("orders").await, 3)["updates"].take();
    blind[0]["snapshot"]["parent-snapshot-id"] = 1.into();
    admin
        .labelled("job")
        .post("$/orders", &commit_of(&blind))
        .await
        .is(200);
    undo(admin, "job", json!({})).await.is(200);
    assert_eq!(admin.head("orders", "main").await, Some(2));
}

#[tokio::test]
async fn a_branch_that_another_has_published_is_undone_after_that() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    admin.append("orders", 1).await.is(200);
    admin
        .labelled("job")
        .write("orders", 2, "audit", "append")
        .await
        .is(200);
    admin
        .labelled("publish")
        .post("$/orders", &set_ref("branch", "main", 2))
        .await
        .is(200);
    undo(admin, "job", json!({}))
        .await
        .refused(409, "snapshot 2 has been published to main");
    for id in ["publish", "job"] {
        undo(admin, id, json!({})).await.is(200);
    }
    assert_eq!(
        [
            admin.head("orders", "main").await,
            admin.head("orders", "audit").await
        ],
        [Some(1), None]
    );
}

#[tokio::test]
async fn a_second_undo_to_one_snapshot_is_in_the_feed_though_its_replica_is_killed() {
    let (mut world, _) =
        World::with_orders(&[("commits.wait", "2s"), ("upstream.timeout", "2s")]).await;
    let admin = world.admin.clone();
    admin.append("orders", 1).await.is(200);
    admin.labelled("day1").append("orders", 2).await.is(200);
    admin
        .post("@/operations/day1/undo", &json!({}))
        .await
        .is(200);
    admin.labelled("day2").append("orders", 3).await.is(200);
    let gate = Gate::default();
    let cursor = admin.changes("now").await.1;
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::HoldAfter(gate.clone()));
    let nothing = json!({});
    tokio::select! {
        reply = admin.post("@/operations/day2/undo", &nothing) => panic!("{reply:?}"),
        () = gate.reached() => world.restart(&[]).await,
    }
    world.wait_until_settled().await;

    assert_eq!(world.admin.head("orders", "main").await, Some(1));
    let changes = world.admin.changes(&cursor).await.0;
    assert_eq!(changes.len(), 1);
    assert_eq!(
        [&changes[0]["refs"], &changes[0]["uncertain"]],
        [&json!(["main"]), &json!(false)]
    );
}

#[tokio::test]
async fn db_an_undone_operation_is_not_undone_again_unless_its_undo_was() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    let undone_by = async || admin.get("@/operations/bad").await.is(200)["undone_by"].clone();
    admin.append("orders", 1).await.is(200);
    admin.labelled("bad").append("orders", 2).await.is(200);
    let plan = undo(admin, "bad", json!({"dry_run": true})).await.is(200)["plan"].clone();
    let first = undo(admin, "bad", json!({"plan": plan})).await.is(200)["id"].clone();
    admin.append("orders", 3).await.is(200);

    let again = undo(admin, "bad", json!({"plan": plan, "force": true}))
        .await
        .is(200);
    assert_eq!([&again["id"], &again["undone_by"]], [&Value::Null, &first]);
    assert_eq!(admin.head("orders", "main").await, Some(3));
    assert_eq!(undone_by().await, first);

    undo(admin, first.as_str().unwrap(), json!({"force": true}))
        .await
        .is(200);
    assert_eq!(admin.head("orders", "main").await, Some(2));
    assert_eq!(undone_by().await, Value::Null);
    undo(admin, "bad", json!({})).await.is(200);
    assert_eq!(admin.head("orders", "main").await, Some(1));

    admin.labelled("bad").append("orders", 4).await.is(200);
    assert_eq!(undone_by().await, Value::Null);
}
