//! Compaction keeps every row, and gives way to writers.

use super::{figures, hold_after_rewrite};
use crate::support::maintenance::{NO_SURVEYS, ruthless, stored_files};
use crate::support::manifests::{insertion, manifests, on_disk};
use crate::support::rows::*;
use crate::support::undo::undo;
use crate::support::*;

const COMPACTED: [&str; 3] = ["files_compacted", "files_written", "deletes_applied"];

#[tokio::test]
async fn db_small_files_and_deletes_become_one_file_as_the_plan_says() {
    let world = World::with_small_files(6, &[]).await;
    let admin = &world.admin;
    let by_position = deletion(&admin.load("orders").await, &[2]).await;
    let loaded = admin.post("$/orders", &by_position).await.is(200);
    let by_key = deletion_by_key(&loaded, &[5]).await;
    let before = admin.post("$/orders", &by_key).await.is(200);

    let files = stored_files(&before);
    let dry_run = json!({"on": SALES, "dry_run": true});
    let plan = admin.post("@/maintenance/run", &dry_run).await.is(200);
    assert_eq!(figures(&plan["tables"][0], COMPACTED), [6, 1, 2]);
    assert_eq!(stored_files(&before), files);

    let job = admin.queue_maintenance(&json!({})).await;
    let report = &admin.ended_job(&job).await["result"]["tables"][0];
    assert_eq!(figures(report, COMPACTED), [6, 1, 2]);
    let loaded = admin.load("orders").await;
    let head = snapshot_at(&loaded, "main");
    assert_eq!(ids_at(&loaded, "main"), [1, 3, 4, 6]);
    assert_eq!(manifests(&head).len(), 1);
    for (key, value) in [
        ("operation", "replace"),
        ("total-records", "4"),
        ("total-data-files", "1"),
        ("total-delete-files", "0"),
        ("carbon.operation-id", &job),
        ("carbon.principal", "admin"),
    ] {
        assert_eq!(head["summary"][key], value, "{key}");
    }

    assert_eq!(admin.maintain(&json!({})).await, Value::Null);
    assert_eq!(
        admin.head("orders", "main").await,
        head["snapshot-id"].as_i64()
    );
}

#[tokio::test]
async fn a_delete_that_lands_during_a_compaction_holds() {
    for (by_key, compacted) in [(false, 0), (true, 3)] {
        let world = World::with_small_files(3, NO_SURVEYS).await;
        let admin = &world.admin;
        let loaded = admin.load("orders").await;
        let gate = hold_after_rewrite(&world, &loaded);
        let job = admin.queue_maintenance(&json!({})).await;
        gate.reached().await;

        let delete = if by_key {
            deletion_by_key(&loaded, &[2]).await
        } else {
            deletion(&loaded, &[2]).await
        };
        admin.post("$/orders", &delete).await.is(200);
        gate.open();

        let job = admin.ended_job(&job).await;
        let report = &job["result"]["tables"][0];
        assert!(
            report["files_compacted"].as_i64() >= Some(compacted),
            "{job}"
        );
        assert_eq!(report["notes"].as_array().unwrap().is_empty(), by_key);
        assert_eq!(ids_at(&admin.load("orders").await, "main"), [1, 3]);
    }
}

#[tokio::test]
async fn a_delete_that_is_undone_during_a_compaction_stays_undone() {
    let world = World::with_small_files(3, NO_SURVEYS).await;
    let admin = &world.admin;
    let delete = deletion(&admin.load("orders").await, &[2]).await;
    let loaded = admin
        .labelled("oops")
        .post("$/orders", &delete)
        .await
        .is(200);
    let gate = hold_after_rewrite(&world, &loaded);
    let job = admin.queue_maintenance(&json!({})).await;
    gate.reached().await;

    undo(admin, "oops", json!({})).await.is(200);
    gate.open();
    admin.ended_job(&job).await;
    assert_eq!(ids_at(&admin.load("orders").await, "main"), [1, 2, 3]);
}

#[tokio::test]
async fn db_a_compaction_lands_among_appends_and_fails_none_of_them() {
    let world = World::with_small_files(5, &[]).await;
    let admin = &world.admin;
    admin.rule("append-only", ORDERS, json!({})).await;
    let expectation = json!({"check": "not-null", "column": "id"});
    admin.rule("expect", ORDERS, expectation).await;

    let job = admin.queue_maintenance(&json!({})).await;
    let mut last = 5;
    while admin.get(&format!("@/jobs/{job}")).await.is(200)["ended_at"].is_null() {
        last += 1;
        admin.insert("orders", &[last]).await.is(200);
    }

    let job = admin.ended_job(&job).await;
    let [compacted] = figures(&job["result"]["tables"][0], ["files_compacted"]);
    assert!(compacted >= 5, "{job}");
    let loaded = admin.load("orders").await;
    assert_eq!(ids_at(&loaded, "main"), (1..=last).collect::<Vec<_>>());
    let total = &snapshot_at(&loaded, "main")["summary"]["total-records"];
    assert_eq!(*total, last.to_string());
}

#[tokio::test]
async fn an_append_is_rebased_over_maintenance_and_over_nothing_else() {
    let world = World::with_small_files(3, &[]).await;
    let admin = &world.admin;
    let expectation = json!({"check": "not-null", "column": "id"});
    admin.rule("expect", ORDERS, expectation).await;
    let stale = admin.load("orders").await;
    let (first, second) = (insertion(&stale, &[4]).await, insertion(&stale, &[5]).await);
    admin.maintain(&json!({})).await;

    admin.post("$/orders", &first).await.is(200);
    admin.post("$/orders", &second).await.is(409);
    assert_eq!(ids_at(&admin.load("orders").await, "main"), [1, 2, 3, 4]);
}

#[tokio::test]
async fn an_undo_needs_no_force_to_pass_maintenance_and_says_what_has_expired() {
    let world = World::with_small_files(2, &[]).await;
    let admin = &world.admin;
    admin.labelled("good").insert("orders", &[3]).await.is(200);
    admin.labelled("bad").insert("orders", &[4]).await.is(200);
    admin.maintain(&json!({})).await;

    undo(admin, "bad", json!({})).await.is(200);
    assert_eq!(ids_at(&admin.load("orders").await, "main"), [1, 2, 3]);

    admin.maintain(&ruthless()).await;
    let refused = undo(admin, "good", json!({})).await;
    refused.refused(409, "has expired");
}

#[tokio::test]
async fn an_undo_passes_compactions_that_have_expired_and_no_write_among_them() {
    for (between, status) in [("replace", 200), ("overwrite", 409)] {
        let world = World::with_small_files(2, NO_SURVEYS).await;
        let admin = &world.admin;
        let good = admin.head("orders", "main").await.unwrap();
        admin
            .post("$/orders", &set_ref("tag", "good", good))
            .await
            .is(200);
        admin.labelled("bad").insert("orders", &[3]).await.is(200);
        for (id, operation) in [(71, between), (72, "replace")] {
            let loaded = admin.load("orders").await;
            let last = snapshots(&loaded["metadata"]).pop().unwrap();
            let mut commit = append(&loaded, id);
            let snapshot = manifests::snapshot_in(&mut commit);
            snapshot["manifest-list"] = last["manifest-list"].clone();
            snapshot["summary"]["operation"] = operation.into();
            admin.post("$/orders", &commit).await.is(200);
        }
        admin.maintain(&ruthless()).await;
        assert!(!snapshot_ids(&admin.load("orders").await["metadata"]).contains(&71));

        undo(admin, "bad", json!({})).await.is(status);
        let rows = if status == 200 {
            &[1, 2][..]
        } else {
            &[1, 2, 3]
        };
        assert_eq!(ids_at(&admin.load("orders").await, "main"), rows);
    }
}

#[tokio::test]
async fn a_branch_at_main_moves_with_it_and_can_still_be_published() {
    let world = World::with_small_files(3, &[]).await;
    let admin = &world.admin;
    let head = admin.head("orders", "main").await.unwrap();
    for (kind, name) in [("branch", "audit"), ("tag", "v1")] {
        admin
            .post("$/orders", &set_ref(kind, name, head))
            .await
            .is(200);
    }
    admin.maintain(&json!({})).await;

    let compacted = admin.head("orders", "main").await;
    assert_ne!(compacted, Some(head));
    assert_eq!(admin.head("orders", "audit").await, compacted);
    assert_eq!(admin.head("orders", "v1").await, Some(head));
}

#[tokio::test]
async fn a_branch_from_before_a_change_of_schema_stays_where_it_is() {
    let world = World::with_small_files(3, &[]).await;
    let admin = &world.admin;
    let head = admin.head("orders", "main").await.unwrap();
    let branch = set_ref("branch", "backup", head);
    let loaded = admin.post("$/orders", &branch).await.is(200);
    let mut schema = loaded["metadata"]["schemas"][0].clone();
    schema["schema-id"] = 1.into();
    schema["fields"].as_array_mut().unwrap().truncate(1);
    let drop_column = json!([
        {"action": "add-schema", "schema": schema},
        {"action": "set-current-schema", "schema-id": -1},
    ]);
    admin
        .post("$/orders", &commit_of(&drop_column))
        .await
        .is(200);

    admin.maintain(&json!({})).await;

    assert_ne!(admin.head("orders", "main").await, Some(head));
    assert_eq!(admin.head("orders", "backup").await, Some(head));
}

#[tokio::test]
async fn an_append_in_flight_outlives_the_expiry_that_follows_a_compaction() {
    let world = World::with_small_files(3, &[("maintenance.grace", "1d")]).await;
    let admin = &world.admin;
    let in_flight = insertion(&admin.load("orders").await, &[4]).await;

    admin.maintain(&ruthless()).await;

    let loaded = admin.post("$/orders", &in_flight).await.is(200);
    assert_eq!(ids_at(&loaded, "main"), [1, 2, 3, 4]);
}

#[tokio::test]
async fn a_plan_counts_what_expires_after_its_own_compaction() {
    for (grace, expected) in [("0s", 4), ("1d", 2)] {
        let world = World::with_small_files(3, &[("maintenance.grace", grace)]).await;
        let dry_run = with(ruthless(), &json!({"on": ORDERS, "dry_run": true}));
        let plan = world
            .admin
            .post("@/maintenance/run", &dry_run)
            .await
            .is(200);
        let report = world.admin.maintain(&ruthless()).await;
        let expired = [&plan["tables"][0], &report].map(|one| &one["snapshots_expired"]);
        assert_eq!(expired, [expected; 2], "{grace}");
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_read_stops_its_table_before_anything_is_deleted() {
    for (ending, is_corrupt) in [(".parquet", true), (".parquet", false), ("-m0.avro", false)] {
        let world = World::with_small_files(3, &[]).await;
        let admin = &world.admin;
        admin.create("other").await;
        for id in [1, 2] {
            admin.insert("other", &[id]).await.is(200);
        }
        let loaded = admin.load("orders").await;
        let mut files = stored_files(&loaded).into_iter();
        let file = files
            .find(|file| file.to_str().unwrap().ends_with(ending))
            .unwrap();
        if is_corrupt {
            std::fs::write(&file, "not Parquet").unwrap();
        } else {
            std::fs::remove_file(&file).unwrap();
        }
        let before = stored_files(&loaded);

        let error = admin
            .fail_to_maintain(&with(ruthless(), &json!({"on": SALES})))
            .await;
        let name = file.file_name().unwrap().to_str().unwrap();
        assert!(
            error.starts_with("main.sales.orders: ") && error.contains(name),
            "{error}"
        );
        assert_eq!(stored_files(&loaded), before);
        let other = snapshot_at(&admin.load("other").await, "main");
        assert_eq!(live_files(&other).unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_file_with_other_rows_than_its_manifest_says_is_not_compacted() {
    let world = World::with_small_files(1, &[]).await;
    let loaded = world.admin.insert("orders", &[2, 3]).await.is(200);
    let files = live_files(&snapshot_at(&loaded, "main")).unwrap();
    let [two_rows, one_row] = [0, 1].map(|at| on_disk(&files[at].0.file_path().into()));
    std::fs::copy(one_row, two_rows).unwrap();

    let error = world.admin.fail_to_maintain(&json!({})).await;
    assert!(
        error.ends_with("it has 1 rows, and its manifest says 2"),
        "{error}"
    );
}

#[tokio::test]
async fn frozen_and_gc_enabled_stop_it_and_other_rules_let_it_pass() {
    let world = World::with_small_files(3, NO_SURVEYS).await;
    let admin = &world.admin;
    let loaded = admin.load("orders").await;

    let gate = hold_after_rewrite(&world, &loaded);
    let job = admin.queue_maintenance(&ruthless()).await;
    gate.reached().await;
    admin
        .rule("frozen", SALES, json!({"except": ["admin"]}))
        .await;
    gate.open();
    let error = &admin.ended_job(&job).await["error"];
    assert_eq!(error, r#"main.sales.orders: the rule "frozen" freezes it"#);
    admin.delete("@/rules/frozen").await.is(204);

    admin
        .post("$/orders", &set_property("gc.enabled", "False"))
        .await
        .is(200);
    let notes = &admin.maintain(&ruthless()).await["notes"];
    assert_eq!(
        *notes,
        json!(["It is left alone, since its property gc.enabled is false."])
    );
    assert_eq!(snapshots(&admin.load("orders").await["metadata"]).len(), 3);
    admin
        .post("$/orders", &set_property("gc.enabled", "true"))
        .await
        .is(200);

    admin
        .rule("protected-ref", ORDERS, json!({"ref": "main"}))
        .await;
    admin.rule("append-only", ORDERS, json!({})).await;
    let report = admin.maintain(&ruthless()).await;
    assert_eq!(figures(&report, COMPACTED), [3, 1, 0]);
    assert_eq!(snapshots(&admin.load("orders").await["metadata"]).len(), 1);
}
