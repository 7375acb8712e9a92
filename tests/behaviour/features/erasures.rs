//! Erasures. `tests/engines/restrictions` scans a whole bucket after one, with files of each engine.

use crate::support::maintenance::{MAINTAINING, NO_SURVEYS, stored_files};
use crate::support::manifests::{insertion_of, on_disk};
use crate::support::proxy::Gate;
use crate::support::restrictions::rows_for_ann;
use crate::support::rows::{deletion_by_key, ids_at, read_ids};
use crate::support::*;

const WHERE: &str = "id = 918273645";
const GONE: i64 = 918_273_645;

impl Client {
    async fn queue_erasure(&self, on: &[&str]) -> String {
        let queued = self
            .post("@/erasures", &json!({"on": on, "where": WHERE}))
            .await
            .is(202);
        queued["job"].as_str().unwrap().to_owned()
    }

    async fn erase(&self, on: &[&str]) -> Value {
        self.ended_job(&self.queue_erasure(on).await).await
    }
}

/// The table `orders` has the ids 1, 2 and 3, and the row to erase beside the 2.
async fn world_with_row(more: &[(&str, &str)]) -> World {
    let (world, _) = World::with_orders(&[MAINTAINING, more].concat()).await;
    for ids in [&[1][..], &[2, GONE], &[3]] {
        world.admin.insert("orders", ids).await.is(200);
    }
    world
}

/// The files below a table's location that have the row's id as Parquet or a bound has it.
fn files_with_row(loaded: &Value) -> usize {
    let has_row = |file: &std::path::PathBuf| {
        let bytes = std::fs::read(file).unwrap_or_default();
        let decoded = match apache_avro::Reader::new(&bytes[..]) {
            Ok(records) => format!("{:?}", records.collect::<Vec<_>>()),
            Err(_) => format!("{bytes:?}"),
        };
        decoded.contains(format!("{:?}", GONE.to_le_bytes()).trim_matches(['[', ']']))
    };
    stored_files(loaded).into_iter().filter(has_row).count()
}

#[tokio::test]
async fn db_a_plan_changes_nothing_and_the_report_has_no_value() {
    let world = world_with_row(&[]).await;
    let admin = &world.admin;
    let ann = world.principal("ann", &[("viewer", SALES)]).await;
    admin.restrict("r", &rows_for_ann("id > 1")).await.is(200);
    assert_eq!(ann.loaded_ids("orders").await, [2, 3, GONE]);
    let copy = stored_files(&ann.load("orders").await);
    let before = admin.load("orders").await;
    assert_eq!(files_with_row(&before), 2);

    let plan = world
        .run("erase main --where id=918273645")
        .await
        .exits(0)
        .output;
    assert!(
        plan.contains("erase 1 row of main") && plan.contains("expire 2 snapshots"),
        "{plan}"
    );
    assert_eq!(admin.load("orders").await, before);
    let report = world
        .run("erase main --where id=918273645 --apply")
        .await
        .exits(0)
        .output;
    for line in [
        "id=?",
        "erased 1 row of main",
        "deleted 1 restricted copy",
        "found no match",
    ] {
        assert!(report.contains(line), "{report}");
    }

    let after = admin.load("orders").await;
    assert_eq!(
        (ids_at(&after, "main"), files_with_row(&after)),
        (vec![1, 2, 3], 0)
    );
    assert!(
        snapshots(&after["metadata"])
            .iter()
            .all(|snapshot| read_ids(snapshot).is_ok())
    );
    assert!(copy.iter().all(|file| !file.exists()));
    assert_eq!(ann.loaded_ids("orders").await, [2, 3]);
    let kept = [
        report,
        world.gateway.log(),
        admin.get("@/access-events").await.text,
    ];
    assert!(kept.iter().all(|text| !text.contains("918273645")));
    assert_eq!(
        world
            .index
            .column("SELECT id FROM jobs WHERE task IS NOT NULL AND kind = 'erasure'")
            .await,
        [""; 0]
    );
}

#[tokio::test]
async fn a_row_is_found_in_equality_deletes_and_by_a_column_that_was_dropped() {
    let world = world_with_row(&[]).await;
    let admin = &world.admin;
    admin
        .post(
            "$/orders",
            &deletion_by_key(&admin.load("orders").await, &[3, GONE]).await,
        )
        .await
        .is(200);
    assert_eq!(
        admin.erase(ORDERS).await["result"]["tables"][0]["erased"]["rows"],
        0
    );
    let loaded = admin.load("orders").await;
    assert_eq!(
        (ids_at(&loaded, "main"), files_with_row(&loaded)),
        (vec![1, 2], 0)
    );

    admin
        .post(
            "$/orders",
            &insertion_of(&loaded, &[json!([GONE, "her"]), json!([4, "him"])]).await,
        )
        .await
        .is(200);
    admin
        .post(
            "$/orders",
            &set_columns(&json!([column(1, "id", "long", false)])),
        )
        .await
        .is(200);
    world
        .run("erase main --where note='her' --apply")
        .await
        .exits(0);
    assert_eq!(admin.loaded_ids("orders").await, [1, 2, 4]);
}

#[tokio::test]
async fn what_it_may_not_or_cannot_reach_fails_the_job_and_is_named() {
    let world = world_with_row(&[
        ("maintenance.grace", "1h"),
        ("maintenance.orphan_age", "1h"),
    ])
    .await;
    let admin = &world.admin;
    let error_of = async |on| admin.erase(on).await["error"].as_str().unwrap().to_owned();
    for (kind, more) in [
        ("append-only", json!({})),
        ("frozen", json!({})),
        ("protected-ref", json!({"ref": "main"})),
        ("expect", json!({"check": "rows-kept", "share": 0.9})),
    ] {
        admin.rule(kind, ORDERS, more).await;
        assert!(error_of(ORDERS).await.contains(&format!("Rule \"{kind}\"")));
        admin.delete(&format!("@/rules/{kind}")).await.is(204);
    }
    assert_eq!(admin.loaded_ids("orders").await, [1, 2, 3, GONE]);

    admin
        .rule("append-only", ORDERS, json!({"except": ["admin"]}))
        .await;
    admin.create("gone").await;
    admin.insert("gone", &[GONE]).await.is(200);
    admin.post("$/gone/unregister", &json!({})).await.is(200);
    let error = error_of(SALES).await;
    let command = error.split('`').nth(1).unwrap_or_else(|| panic!("{error}"));
    world
        .run(command.strip_prefix("icefront ").unwrap())
        .await
        .exits(0);
    assert_eq!(admin.erase(SALES).await["status"], "done");

    insertion_of(
        &admin.load("orders").await,
        &[json!([GONE, "not committed yet"])],
    )
    .await;
    assert!(
        error_of(ORDERS)
            .await
            .contains("A writer may be about to commit them")
    );
    assert_eq!(admin.loaded_ids("orders").await, [1, 2, 3]);

    for filter in ["note = ann@example.com", "note = \"ann\"", "note = NULL"] {
        let request = json!({"on": ORDERS, "where": filter});
        admin
            .post("@/erasures", &request)
            .await
            .refused(400, "single quotes");
    }
    let events = admin.get("@/access-events").await.is(200).to_string();
    assert!(events.contains("erase") && !events.contains("example.com"));
    let typo = json!({"on": ORDERS, "where": "di = 1", "dry_run": true});
    admin
        .post("@/erasures", &typo)
        .await
        .refused(400, "No table there has all of these columns: \"di\"");
}

#[tokio::test]
async fn an_erasure_of_a_table_reaches_the_one_that_it_replaced() {
    let world = world_with_row(&[]).await;
    let admin = &world.admin;
    let old = admin.load("orders").await;
    admin.delete("$/orders").await.is(204);
    admin.create("orders").await;

    assert_eq!(admin.erase(ORDERS).await["status"], "done");
    assert_eq!(files_with_row(&old), 0);
    assert!(on_disk(&old["metadata"]["location"]).exists());
}

#[tokio::test]
async fn db_an_erasure_of_a_table_follows_its_swaps_and_renames_back_and_to_no_other_table() {
    let world = world_with_row(&[]).await;
    let admin = &world.admin;
    // Every table here is built under one name, and moved aside to another.
    let swap = async |name: &str| {
        let old = admin.load(name).await;
        admin.create("new").await;
        admin.insert("new", &[GONE]).await.is(200);
        admin.rename(name, "old").await.is(204);
        admin.rename("new", name).await.is(204);
        admin.delete("$/old").await.is(204);
        old
    };
    admin.create("returns").await;
    swap("returns").await;
    let unrelated = swap("returns").await;
    let first = swap("orders").await;
    admin.rename("orders", "sold").await.is(204);
    let second = swap("sold").await;
    admin.create("orders").await;
    swap("orders").await;
    let later_namesake = swap("orders").await;

    assert_eq!(
        admin.erase(&["main", "sales", "sold"]).await["status"],
        "done"
    );
    let left = [first, second, unrelated, later_namesake].map(|table| files_with_row(&table));
    assert_eq!(left, [0, 0, 2, 2]);
}

#[tokio::test]
async fn an_erasure_spares_the_backup_of_a_table_that_once_had_its_name_and_went_on() {
    let world = world_with_row(&[]).await;
    let admin = &world.admin;
    let other = admin.load("orders").await;
    admin.rename("orders", "sold").await.is(204);
    admin.create("orders").await;
    admin.rebuild("sold", &[1]).await;

    assert_eq!(admin.erase(ORDERS).await["status"], "done");
    assert_eq!(files_with_row(&other), 2);
}

#[tokio::test]
async fn an_erasure_reaches_a_table_of_the_schema_that_had_the_name_before() {
    for on in [ORDERS, SALES] {
        let world = world_with_row(&[]).await;
        let admin = &world.admin;
        let old = admin.load("orders").await;
        admin.delete("$/orders").await.is(204);
        world.run("object drop main.sales").await.exits(0);
        world.run("object create main.sales").await.exits(0);
        admin.create("orders").await;

        assert_eq!(admin.erase(on).await["status"], "done");
        assert_eq!(files_with_row(&old), 0);
    }
}

#[tokio::test]
async fn db_an_erasure_reaches_the_tables_of_a_schema_that_was_moved_aside_and_dropped() {
    for on in [ORDERS, SALES] {
        let world = world_with_row(&[]).await;
        let admin = &world.admin;
        let backup = admin.load("orders").await;
        admin.rebuild("orders", &[GONE]).await;
        let old = admin.load("orders").await;
        world.run("object rename main.sales aside").await.exits(0);
        admin
            .delete("~/namespaces/aside/tables/orders")
            .await
            .is(204);
        world.run("object drop main.aside").await.exits(0);
        world.run("object create main.sales").await.exits(0);
        admin.create("orders").await;

        assert_eq!(admin.erase(on).await["status"], "done");
        assert_eq!([&backup, &old].map(files_with_row), [0, 0]);
    }
}

#[tokio::test]
async fn an_erasure_follows_a_rename_and_a_rebuild_on_a_branch() {
    for is_published in [false, true] {
        let world = world_with_row(&[]).await;
        let admin = &world.admin;
        let old = admin.load("orders").await;
        let dev = admin.branch("dev").await;
        dev.rename("orders", "sold").await.is(204);
        dev.rebuild("sold", &[1, GONE]).await;
        let new = dev.load("sold").await;
        if is_published {
            admin.publish("dev").await.is(200);
        }

        let name = if is_published { "sold" } else { "orders" };
        assert_eq!(
            admin.erase(&["main", "sales", name]).await["status"],
            "done"
        );
        assert_eq!([files_with_row(&old), files_with_row(&new)], [0, 0]);
    }
}

#[tokio::test]
async fn db_an_erasure_reaches_past_a_version_that_has_been_purged() {
    let world = world_with_row(&[]).await;
    let admin = &world.admin;
    let oldest = admin.load("orders").await;
    admin.rebuild("orders", &[1]).await;
    admin.rename("orders", "sold").await.is(204);
    admin.delete("$/sold?purgeRequested=true").await.is(204);
    admin.create("sold").await;

    assert_eq!(
        admin.erase(&["main", "sales", "sold"]).await["status"],
        "done"
    );
    assert_eq!(files_with_row(&oldest), 0);
}

#[tokio::test]
async fn writers_go_on_during_an_erasure_and_lose_nothing() {
    let world = world_with_row(&[
        ("maintenance.grace", "1h"),
        ("maintenance.orphan_age", "1h"),
    ])
    .await;
    let admin = &world.admin;
    let job = admin.queue_erasure(ORDERS).await;
    for id in 4..30 {
        eventually("the append has landed", async || {
            admin.insert("orders", &[id]).await.status == 200
        })
        .await;
    }
    admin.ended_job(&job).await;
    assert_eq!(
        admin.loaded_ids("orders").await,
        (1..30).collect::<Vec<_>>()
    );
}

#[tokio::test]
async fn db_a_worker_that_is_killed_at_any_request_leaves_nothing_for_good() {
    let settings = [
        NO_SURVEYS,
        &[
            ("worker.lease", "1s"),
            ("commits.wait", "2s"),
            ("upstream.timeout", "2s"),
        ],
    ]
    .concat();
    for (is_commit, count) in [(true, 1), (true, 2), (false, 6), (false, 9), (false, 11)] {
        let mut world = world_with_row(&settings).await;
        let gate = Gate::default();
        let held = gate.clone();
        let mut seen = 0;
        world.upstream_proxy.rule(move |request| {
            let counts = request.is_commit() == is_commit;
            seen += u32::from(counts);
            (counts && seen == count).then(|| Fault::HoldAfter(held.clone()))
        });
        let job = world.admin.queue_erasure(ORDERS).await;
        gate.reached().await;
        world.restart(&[("reconciler.interval", "200ms")]).await;

        let job = world.admin.ended_job(&job).await;
        let erased = &job["result"]["tables"][0]["erased"];
        assert_eq!(
            [&job["error"], &job["attempts"], &erased["rows"]],
            [&Value::Null, &json!(2), &json!(1)],
            "{job}"
        );
        let loaded = world.admin.load("orders").await;
        assert_eq!(
            (ids_at(&loaded, "main"), files_with_row(&loaded)),
            (vec![1, 2, 3], 0)
        );
    }
}
