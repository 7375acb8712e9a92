//! What maintenance deletes, and the ways in which others' maintenance has lost data.

use std::path::{Path, PathBuf};

use ::iceberg::spec::{DataContentType, DataFile, DataFileBuilder, DataFileFormat};

use super::figures;
use crate::support::maintenance::*;
use crate::support::manifests::{insertion, on_disk};
use crate::support::proxy::Gate;
use crate::support::rows::*;
use crate::support::world::{ENV, ONE_SECOND_TIMEOUTS};
use crate::support::*;

/// Runs often enough for all that can go to have gone.
async fn maintain_ruthlessly(admin: &Client) {
    for _ in 0..3 {
        admin.maintain(&ruthless()).await;
    }
}

fn write_below(loaded: &Value, name: &str, contents: &str) -> PathBuf {
    let file = on_disk(&loaded["metadata"]["location"]).join(name);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(&file, contents).unwrap();
    file
}

/// A copy of the first data file of `main`, under another name in the same folder.
fn copy_a_data_file(loaded: &Value, name: &str) -> PathBuf {
    let files = live_files(&snapshot_at(loaded, "main")).unwrap();
    let file = on_disk(&files[0].0.file_path().into());
    let copy = file.with_file_name(name);
    std::fs::copy(file, &copy).unwrap();
    copy
}

/// Describes a data file of one row, which is too large to be compacted.
fn large_file(path: String) -> DataFile {
    let mut file = DataFileBuilder::default();
    file.content(DataContentType::Data).file_path(path);
    file.file_format(DataFileFormat::Parquet).record_count(1);
    file.file_size_in_bytes(1 << 30).build().unwrap()
}

fn url(file: &Path) -> String {
    format!("file://{}", file.display())
}

#[tokio::test]
async fn db_only_what_the_table_reaches_is_left() {
    let world = World::with_small_files(5, &[]).await;
    let options = json!({"keep": "0s", "min_snapshots": 1});
    let report = world.admin.maintain(&options).await;
    assert_eq!(figures(&report, ["snapshots_expired", "orphans"]), [6, 0]);

    let loaded = world.admin.load("orders").await;
    assert_eq!(ids_at(&loaded, "main"), [1, 2, 3, 4, 5]);
    // A data file, its manifest, their list, and the metadata.
    assert_eq!(
        stored_files(&loaded).len(),
        4,
        "{:#?}",
        stored_files(&loaded)
    );
    assert_eq!(
        world.index.column("SELECT path FROM released_files").await,
        [""; 0]
    );
}

#[tokio::test]
async fn db_an_expired_snapshot_can_be_read_until_its_grace_has_passed() {
    let mut world = World::with_small_files(3, &[("maintenance.grace", "1h")]).await;
    let before = world.admin.load("orders").await;
    let files = stored_files(&before);
    for _ in 0..3 {
        let report = world.admin.maintain(&ruthless()).await;
        let names = ["snapshots_in_grace", "files_deleted", "orphans"];
        assert_eq!(figures(&report, names), [2, 0, 0]);
    }
    assert!(stored_files(&before).is_superset(&files));

    world.restart(&[("maintenance.grace", "0s")]).await;
    world.admin.maintain(&ruthless()).await;
    assert!(stored_files(&before).is_disjoint(&files));
}

#[tokio::test]
async fn branches_tags_their_deletes_and_statistics_keep_their_files() {
    let world = World::with_small_files(3, &[]).await;
    let admin = &world.admin;
    let mut loaded = admin.load("orders").await;
    loaded = admin
        .post("$/orders", &deletion(&loaded, &[1]).await)
        .await
        .is(200);
    loaded = admin
        .post("$/orders", &deletion_by_key(&loaded, &[2]).await)
        .await
        .is(200);
    let tagged = admin.head("orders", "main").await.unwrap();
    let statistics = write_below(&loaded, "metadata/a.stats", "PFA1");
    let set = json!({"action": "set-statistics", "snapshot-id": tagged, "statistics": {
        "snapshot-id": tagged, "statistics-path": url(&statistics), "file-size-in-bytes": 4,
        "file-footer-size-in-bytes": 4, "blob-metadata": [],
    }});
    admin
        .post("$/orders", &commit_of(&json!([set])))
        .await
        .is(200);
    admin
        .post("$/orders", &set_ref("tag", "v1", tagged))
        .await
        .is(200);
    loaded = admin
        .post("$/orders", &set_ref("branch", "dev", tagged))
        .await
        .is(200);
    admin
        .post("$/orders", &insertion_on(&loaded, "dev", &[7]).await)
        .await
        .is(200);
    admin.insert("orders", &[4]).await.is(200);

    maintain_ruthlessly(admin).await;
    let loaded = admin.load("orders").await;
    let rows = ["main", "v1", "dev"].map(|name| ids_at(&loaded, name));
    assert_eq!(rows, [vec![3, 4], vec![3], vec![3, 7]]);
    assert!(statistics.exists());

    for name in ["v1", "dev"] {
        admin.post("$/orders", &remove_ref(name)).await.is(200);
    }
    admin
        .maintain(&json!({"keep": "0s", "min_snapshots": 1}))
        .await;
    assert!(!statistics.exists());
    assert_eq!(count_stored(&loaded, ".parquet"), 1);
}

#[tokio::test]
async fn a_file_that_a_cherry_pick_has_taken_outlives_the_snapshot_that_wrote_it() {
    let world = World::with_small_files(1, &[]).await;
    let admin = &world.admin;
    let loaded = admin.load("orders").await;
    let file = large_file(url(&copy_a_data_file(&loaded, "staged.parquet")));
    let mut staged = commit_of_file(&loaded, file.clone()).await;
    staged["updates"].as_array_mut().unwrap().pop();
    let loaded = admin.post("$/orders", &staged).await.is(200);
    admin
        .post("$/orders", &commit_of_file(&loaded, file).await)
        .await
        .is(200);

    maintain_ruthlessly(admin).await;
    let loaded = admin.load("orders").await;
    assert_eq!(snapshots(&loaded["metadata"]).len(), 1);
    assert_eq!(ids_at(&loaded, "main"), [1, 1]);
}

#[tokio::test]
async fn a_ref_expires_by_its_own_age_unless_a_rule_protects_it() {
    let world = World::with_small_files(1, &[]).await;
    let admin = &world.admin;
    let head = admin.head("orders", "main").await.unwrap();
    for name in ["old", "guarded"] {
        admin
            .post("$/orders", &set_ref("tag", name, head))
            .await
            .is(200);
    }
    admin
        .rule("protected-ref", ORDERS, json!({"ref": "guarded"}))
        .await;
    let property = set_property("history.expire.max-ref-age-ms", "1");
    admin.post("$/orders", &property).await.is(200);

    assert_eq!(
        admin.maintain(&json!({})).await["refs_expired"],
        json!(["old"])
    );
    assert_eq!(admin.head("orders", "old").await, None);
    assert_eq!(admin.head("orders", "guarded").await, Some(head));
}

#[tokio::test]
async fn db_an_orphan_goes_only_if_asked_and_old_and_seen_twice() {
    let mut world = World::with_small_files(1, &[("maintenance.orphan_age", "1h")]).await;
    let loaded = world.admin.load("orders").await;
    let orphan = write_below(&loaded, "data/orphan.parquet", "left over");
    let hidden = write_below(&loaded, "data/_SUCCESS", "done");
    let ageless = write_below(&loaded, "data/ageless.parquet", "no time");
    let file = std::fs::File::options().write(true).open(&ageless).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    maintain_ruthlessly(&world.admin).await;
    assert!(orphan.exists());

    world.restart(&[("maintenance.orphan_age", "0s")]).await;
    let admin = &world.admin;
    let delete = json!({"orphans": "delete"});
    let found = ["orphans", "orphans_deleted"];
    assert_eq!(figures(&admin.maintain(&delete).await, found), [1, 0]);
    let report = admin.maintain(&json!({})).await;
    assert_eq!(report["orphan_examples"], json!(["data/orphan.parquet"]));
    assert!(orphan.exists());
    assert_eq!(figures(&admin.maintain(&delete).await, found), [1, 1]);
    assert!(!orphan.exists() && hidden.exists() && ageless.exists());
}

#[tokio::test]
async fn a_write_under_an_open_operation_may_take_longer_than_the_age_limit() {
    let world = World::with_small_files(1, &[]).await;
    let admin = &world.admin;
    let operation = json!({"id": "slow", "targets": [ORDERS]});
    admin.post("@/operations", &operation).await.is(201);
    let commit = insertion(&admin.load("orders").await, &[2]).await;

    maintain_ruthlessly(admin).await;
    let loaded = admin.post("$/orders", &commit).await.is(200);
    assert_eq!(ids_at(&loaded, "main"), [1, 2]);
}

#[tokio::test]
async fn a_commit_past_the_gateway_keeps_its_files() {
    let settings = [("cache.freshness", "index"), ("cache.recheck", "1h")];
    let world = World::with_small_files(1, &settings).await;
    let stale = world.admin.load("orders").await;
    let name = world.upstream_tables().await.into_keys().next().unwrap();
    let path = format!("~/namespaces/{ENV}/tables/{name}");
    let commit = insertion(&stale, &[2]).await;
    world.upstream.post(&path, &commit).await.is(200);

    maintain_ruthlessly(&world.admin).await;
    assert_eq!(
        ids_at(&world.upstream.get(&path).await.is(200), "main"),
        [1, 2]
    );
}

#[tokio::test]
async fn a_file_is_kept_however_its_manifest_spells_its_path() {
    let world = World::with_small_files(1, &[]).await;
    let admin = &world.admin;
    let first = admin.load("orders").await;
    let spellings: [fn(&str) -> String; 5] = [
        |path| format!("file:{path}"),
        |path| format!("file://localhost{path}"),
        |path| path.replace("/data/", "//data//"),
        |path| path.replace("copy", "c%6Fpy"),
        |path| format!("s3a://alias{path}"),
    ];
    let mut copies = Vec::new();
    for (number, spell) in spellings.into_iter().enumerate() {
        let copy = copy_a_data_file(&first, &format!("copy{number}.parquet"));
        let file = large_file(spell(copy.to_str().unwrap()));
        let commit = commit_of_file(&admin.load("orders").await, file).await;
        admin.post("$/orders", &commit).await.is(200);
        copies.push(copy);
    }

    maintain_ruthlessly(admin).await;
    assert!(copies.iter().all(|copy| copy.exists()));
}

#[tokio::test]
async fn db_a_file_that_another_table_names_is_deleted_by_neither() {
    let world = World::with_small_files(3, &[]).await;
    let admin = &world.admin;
    let lent = live_files(&snapshot_at(&admin.load("orders").await, "main")).unwrap();
    let clone = admin.create("clone").await;
    admin
        .post("$/clone", &commit_of_file(&clone, lent[0].0.clone()).await)
        .await
        .is(200);
    admin.insert("clone", &[9]).await.is(200);
    world.await_survey_of_an_import().await;

    let of_both = with(ruthless(), &json!({"on": SALES}));
    for _ in 0..3 {
        admin.maintain(&of_both).await;
    }
    assert_eq!(ids_at(&admin.load("clone").await, "main"), [3, 9]);
    assert_eq!(count_stored(&admin.load("orders").await, ".parquet"), 2);

    // Its last snapshot with that file expires, and the file is not its own to delete.
    let head = admin.head("clone", "main").await.unwrap();
    let mut fresh = insertion(&clone, &[8]).await;
    fresh["requirements"][0]["snapshot-id"] = head.into();
    fresh["updates"][0]["snapshot"]["sequence-number"] = 99.into();
    admin.post("$/clone", &fresh).await.is(200);
    admin
        .maintain(&with(
            ruthless(),
            &json!({"on": ["main", "sales", "clone"]}),
        ))
        .await;
    assert!(on_disk(&lent[0].0.file_path().into()).exists());
}

#[tokio::test]
async fn a_plan_does_not_count_an_imported_file() {
    let mut world = World::with_small_files(3, &[("maintenance.grace", "1h")]).await;
    let lent = live_files(&snapshot_at(&world.admin.load("orders").await, "main")).unwrap();
    // The snapshot before the latest compaction is kept for writers, so there must be a second.
    world.admin.maintain(&ruthless()).await;
    world.admin.insert("orders", &[4]).await.is(200);
    maintain_ruthlessly(&world.admin).await;
    world.restart(&[("maintenance.grace", "0s")]).await;
    let admin = &world.admin;
    let files_to_delete = async || {
        let dry_run = json!({"on": ORDERS, "dry_run": true});
        let plan = admin.post("@/maintenance/run", &dry_run).await.is(200);
        plan["tables"][0]["files_deleted"].as_u64().unwrap()
    };
    let before = files_to_delete().await;

    let import = commit_of_file(&admin.create("clone").await, lent[0].0.clone()).await;
    admin.post("$/clone", &import).await.is(200);
    world.await_survey_of_an_import().await;

    assert_eq!(files_to_delete().await, before - 1);
}

#[tokio::test]
async fn db_an_import_is_spared_wherever_a_snapshot_has_it_and_before_any_survey() {
    for way in ["on a branch", "in the history", "by a path with dots"] {
        let world = World::with_small_files(3, NO_SURVEYS).await;
        let admin = &world.admin;
        let files = live_files(&snapshot_at(&admin.load("orders").await, "main"));
        let (lent, _) = files.unwrap().remove(0);
        let path = on_disk(&lent.file_path().into());
        let clone = admin.create("clone").await;
        let spelling = match way {
            "by a path with dots" => lent.file_path().replace("/data/", "/data/../data//"),
            _ => lent.file_path().to_owned(),
        };
        let mut import = commit_of_file(&clone, large_file(spelling)).await;
        if way == "on a branch" {
            import["requirements"][0]["ref"] = "staging".into();
            import["updates"][1]["ref-name"] = "staging".into();
        }
        admin.post("$/clone", &import).await.is(200);
        if way == "in the history" {
            let mut overwrite = insertion(&clone, &[8]).await;
            let head = admin.head("clone", "main").await.unwrap();
            overwrite["requirements"][0]["snapshot-id"] = head.into();
            let snapshot = &mut overwrite["updates"][0]["snapshot"];
            snapshot["sequence-number"] = 2.into();
            snapshot["parent-snapshot-id"] = head.into();
            snapshot["summary"]["operation"] = "overwrite".into();
            admin.post("$/clone", &overwrite).await.is(200);
        }

        maintain_ruthlessly(admin).await;

        assert!(path.exists(), "{way}");
        let stored = count_stored(&admin.load("orders").await, ".parquet");
        assert_eq!(stored, 2, "{way}");
    }
}

#[tokio::test]
async fn a_table_that_shares_the_location_unknown_to_icefront_loses_nothing() {
    let world = World::with_small_files(0, &[]).await;
    let loaded = world.admin.load("orders").await;
    let metadata = json!({"table-uuid": uuid::Uuid::new_v4()}).to_string();
    let theirs = [
        write_below(&loaded, "metadata/v1.metadata.json", &metadata),
        write_below(&loaded, "data/theirs.parquet", "their rows"),
    ];
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_hours(1);
    let file = std::fs::File::options()
        .write(true)
        .open(&theirs[0])
        .unwrap();
    file.set_modified(long_ago).unwrap();
    world.admin.insert("orders", &[1]).await.is(200);

    maintain_ruthlessly(&world.admin).await;
    let notes = &world.admin.maintain(&ruthless()).await["notes"];
    assert!(
        notes[0].as_str().unwrap().contains("v1.metadata.json"),
        "{notes}"
    );
    assert!(theirs.iter().all(|file| file.exists()));
}

#[tokio::test]
async fn a_compaction_whose_outcome_is_unknown_keeps_its_files_and_may_land_late() {
    let world = World::with_small_files(3, ONE_SECOND_TIMEOUTS).await;
    let admin = &world.admin;
    let gate = Gate::default();
    let mut first = Some(gate.clone());
    let conflict = Fault::refusal(409, "CommitFailedException", "Not now");
    let is_sent = std::sync::Arc::new(std::sync::Mutex::new(None));
    world.upstream_proxy.rule(move |request| {
        let mut held = is_sent.lock().unwrap();
        match first.take_if(|_| request.is_commit()) {
            Some(gate) => {
                *held = Some(request.body.clone());
                Some(Fault::HoldBefore(gate))
            }
            None if held.as_ref() == Some(&request.body) => Some(Fault::LoseBefore),
            None => request.is_commit().then(|| conflict.clone()),
        }
    });
    eventually(
        "the compaction is sent, and its outcome unknown",
        async || {
            let job = admin
                .ended_job(&admin.queue_maintenance(&json!({})).await)
                .await;
            job["error"]
                .as_str()
                .is_some_and(|error| error.contains("cannot tell"))
        },
    )
    .await;

    maintain_ruthlessly(admin).await;
    gate.open();
    eventually("the compaction has landed", async || {
        snapshots(&admin.load("orders").await["metadata"]).len() == 4
    })
    .await;
    assert_eq!(ids_at(&admin.load("orders").await, "main"), [1, 2, 3]);
}
