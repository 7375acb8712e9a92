//! A purge spares the files that another table has imported.

use std::path::PathBuf;

use ::iceberg::spec::{DataContentType, DataFileBuilder, DataFileFormat};

use super::{SHORT_UNDROP, files_exist, remains, write_file};
use crate::support::maintenance::NO_SURVEYS;
use crate::support::manifests::{LOCAL, insertion, on_disk};
use crate::support::rows::*;
use crate::support::world::ENV;
use crate::support::*;

const IMPORTED: &str = "another table has imported";

/// Makes the table `clone`, with the first data file of `orders`. Returns the path of that file.
async fn clone_orders(admin: &Client) -> PathBuf {
    let files = live_files(&snapshot_at(&admin.load("orders").await, "main"));
    let (file, _) = files.unwrap().remove(0);
    let path = on_disk(&file.file_path().into());
    let import = commit_of_file(&admin.create("clone").await, file).await;
    admin.post("$/clone", &import).await.is(200);
    path
}

async fn purge_remains(admin: &Client) -> Reply {
    let [left] = &remains(admin).await[..] else {
        panic!("not one")
    };
    let id = left["id"].as_str().unwrap();
    admin.delete(&format!("@/dropped/{id}")).await
}

#[tokio::test]
async fn db_a_purge_leaves_an_import_until_its_table_is_gone_for_good() {
    let world = World::with_small_files(1, NO_SURVEYS).await;
    let admin = &world.admin;
    let file = clone_orders(admin).await;

    let purged = admin.delete("$/orders?purgeRequested=true").await;
    assert_eq!(purged.status, 204);
    assert!(purged.header("icefront-warning").contains(IMPORTED));
    assert_eq!(ids_at(&admin.load("clone").await, "main"), [1]);

    admin.delete("$/clone").await.is(204);
    purge_remains(admin).await.refused(409, IMPORTED);
    assert!(file.exists());

    let clone = format!("@/dropped/{}", admin.dropped_id().await);
    admin.delete(&clone).await.is(204);
    assert!(file.exists());
    purge_remains(admin).await.is(204);
    assert!(!file.exists());
}

#[tokio::test]
async fn an_upstream_that_purges_by_location_is_not_asked_to_purge_an_import() {
    let mut world = World::with_small_files(1, &[]).await;
    let file = clone_orders(&world.admin).await;
    world.await_survey_of_an_import().await;
    world.restart(&[("files.local", "")]).await;

    let purged = world.admin.delete("$/orders?purgeRequested=true").await;
    assert!(purged.header("icefront-warning").contains(IMPORTED));
    assert!(file.exists());
}

#[tokio::test]
async fn the_purge_at_the_end_of_the_retention_leaves_an_import() {
    let settings = [SHORT_UNDROP, ("retention.purge_dropped", "true")];
    let world = World::with_small_files(1, &settings).await;
    let admin = &world.admin;
    clone_orders(admin).await;

    admin.delete("$/orders").await.is(204);
    eventually("the purge has ended", async || {
        let left = remains(admin).await;
        left.iter().any(|one| one["why"].is_string())
    })
    .await;
    assert_eq!(ids_at(&admin.load("clone").await, "main"), [1]);
}

#[tokio::test]
async fn a_table_that_has_let_go_of_an_import_holds_up_no_purge() {
    let world = World::with_small_files(1, NO_SURVEYS).await;
    let admin = &world.admin;
    let file = clone_orders(admin).await;
    admin.delete("$/orders?purgeRequested=true").await.is(204);

    let head = admin.head("clone", "main").await.unwrap();
    let forget = json!({"requirements": [], "updates": [
        {"action": "remove-snapshot-ref", "ref-name": "main"},
        {"action": "remove-snapshots", "snapshot-ids": [head]},
    ]});
    purge_remains(admin).await.refused(409, IMPORTED);
    let emptied = admin.post("$/clone", &forget).await.is(200);
    let fresh = insertion(&emptied, &[8]).await;
    admin.post("$/clone", &fresh).await.is(200);

    purge_remains(admin).await.is(204);
    assert!(!file.exists());
    assert_eq!(ids_at(&admin.load("clone").await, "main"), [8]);
}

#[tokio::test]
async fn a_table_that_the_upstream_has_lost_holds_up_no_purge() {
    let world = World::with_small_files(1, NO_SURVEYS).await;
    let admin = &world.admin;
    let before = world.upstream_tables().await;
    let file = clone_orders(admin).await;
    let mut names = world.upstream_tables().await.into_keys();
    let clone = names.find(|name| !before.contains_key(name)).unwrap();
    let path = format!("~/namespaces/{ENV}/tables/{clone}");
    world.upstream.delete(&path).await.is(204);

    let purged = admin.delete("$/orders?purgeRequested=true").await;
    assert_eq!(purged.header("icefront-warning"), "");
    assert!(!file.exists());
}

#[tokio::test]
async fn a_purge_waits_for_a_table_that_is_out_of_reach_but_not_for_good() {
    let mut world = World::with(&[LOCAL, ("worker.threads", "0")]).await;
    world.admin.create("busy").await;
    let busy = world.upstream_tables().await.pop_first().unwrap().0;
    let orders = world.admin.create("orders").await;
    world.upstream_proxy.rule(move |request| {
        let is_about_busy = request.path.contains(&busy);
        is_about_busy.then(|| Fault::Answer(503, String::new()))
    });

    let purged = world.admin.delete("$/orders?purgeRequested=true").await;
    assert!(purged.header("icefront-warning").contains("goes on"));
    assert!(files_exist(&orders));

    world.restart(&[("maintenance.interval", "1ms")]).await;
    eventually("the files are gone", async || !files_exist(&orders)).await;
}

#[tokio::test]
async fn tables_that_are_out_of_reach_hide_no_import_of_another() {
    let mut world = World::with_small_files(1, &[("worker.threads", "0")]).await;
    let before = world.upstream_tables().await;
    for n in 0..8 {
        world.admin.create(&format!("busy{n}")).await;
    }
    let mut busy = world.upstream_tables().await;
    busy.retain(|name, _| !before.contains_key(name));
    let file = clone_orders(&world.admin).await;
    world.upstream_proxy.rule(move |request| {
        let is_about_busy = busy.keys().any(|name| request.path.contains(name));
        is_about_busy.then(|| Fault::Answer(503, String::new()))
    });

    world.admin.delete("$/orders?purgeRequested=true").await;
    world.await_survey_of_an_import().await;
    world.restart(&[("maintenance.interval", "1ms")]).await;
    eventually("the purge has ended", async || {
        let left = remains(&world.admin).await;
        left.iter().any(|one| one["why"].is_string())
    })
    .await;
    assert!(file.exists());
}

#[tokio::test]
async fn the_purge_of_a_volume_leaves_a_file_that_a_table_imported_from_it() {
    let world = World::with_small_files(0, &[]).await;
    let admin = &world.admin;
    let path = world.dir.path().join("lake/landing/a.parquet");
    write_file(&path);
    let location = format!("file://{}", path.parent().unwrap().display());
    admin.volume("landing", &location).await.is(201);

    let mut file = DataFileBuilder::default();
    file.content(DataContentType::Data)
        .file_path(format!("{location}/a.parquet"))
        .file_format(DataFileFormat::Parquet)
        .record_count(1)
        .file_size_in_bytes(4);
    let import = commit_of_file(&admin.load("orders").await, file.build().unwrap()).await;
    admin.post("$/orders", &import).await.is(200);
    world.await_survey_of_an_import().await;

    let volume = ["main", "sales", "landing"];
    admin.drop_object(&volume).await.is(204);
    purge_remains(admin).await.refused(409, IMPORTED);
    assert!(path.exists());
}
