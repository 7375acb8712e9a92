//! A copy is as fresh as its table, costs what a commit changed, and goes when it is not needed.

use crate::support::maintenance::{count_stored, ruthless, stored_files};
use crate::support::manifests::{LOCAL, insertion, on_disk, snapshot_in};
use crate::support::restrictions::rows_for_ann;
use crate::support::rows::{deletion, deletion_by_key, ids_at, live_files, snapshot_at};
use crate::support::*;

fn data_files(loaded: &Value) -> Vec<String> {
    let files = live_files(&snapshot_at(loaded, "main")).unwrap();
    files
        .iter()
        .map(|(file, _)| file.file_path().to_owned())
        .collect()
}

#[tokio::test]
async fn db_each_replica_serves_every_commit_at_once_and_copies_only_what_changed() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    let admin = &world.admin;
    let other = world.another_replica().await;
    let readers = [ann.clone(), ann.at(&other.base)];
    let both = async || {
        let (one, two) = tokio::join!(
            readers[0].loaded_ids("orders"),
            readers[1].loaded_ids("orders")
        );
        assert_eq!(one, two);
        one
    };
    let first = data_files(&ann.load("orders").await);

    for id in 3..8 {
        admin.insert("orders", &[id, id + 100]).await.is(200);
        assert_eq!(both().await, (1..=id).collect::<Vec<_>>());
    }
    admin
        .post(
            "$/orders",
            &deletion(&admin.load("orders").await, &[3, 104]).await,
        )
        .await
        .is(200);
    assert_eq!(both().await, [1, 2, 4, 5, 6, 7]);
    assert!(data_files(&ann.load("orders").await).contains(&first[0]));

    admin
        .post(
            "$/orders",
            &deletion_by_key(&admin.load("orders").await, &[1]).await,
        )
        .await
        .is(200);
    assert_eq!(both().await, [2, 4, 5, 6, 7]);
    admin.maintain(&ruthless()).await;
    assert_eq!(both().await, [2, 4, 5, 6, 7]);
    assert_eq!(data_files(&ann.load("orders").await).len(), 1);
}

#[tokio::test]
async fn a_current_copy_costs_the_upstream_nothing_and_shows_no_commit_of_hidden_rows() {
    let (world, ann) =
        World::with_restricted_reader(&[("cache.freshness", "index"), ("cache.recheck", "1h")])
            .await;
    let before = ann.get("$/orders").await;
    world.admin.insert("orders", &[50]).await.is(200);
    assert_eq!(ann.get("$/orders").await.text, before.text);

    let unchanged = ann.with("if-none-match", before.header("etag"));
    eventually("loads ask no upstream", async || {
        world.upstream_proxy.take();
        assert_eq!(unchanged.get("$/orders").await.status, 304);
        world.upstream_proxy.take().is_empty()
    })
    .await;
}

#[tokio::test]
async fn a_copys_reader_plans_its_own_scans_and_is_told_so_only_if_need_be() {
    let (mut world, ann) = World::with_restricted_reader(&[]).await;
    let mode = |loaded: Value| loaded["config"]["scan-planning-mode"].clone();
    assert_eq!(mode(ann.load("orders").await), Value::Null);

    world.upstream_proxy.always(
        |request| request.path.contains("/v1/config"),
        Fault::edit(|_, answer, _| answer["overrides"]["scan-planning-mode"] = "server".into()),
    );
    world.restart(&[]).await;
    let ann = ann.at(&world.gateway.base);
    assert_eq!(mode(ann.load("orders").await), "client");
}

#[tokio::test]
async fn db_a_load_waits_for_a_large_copy_and_then_says_when_to_ask_again() {
    let (mut world, _) = World::with_orders(&[LOCAL, ("commits.wait", "1s")]).await;
    for id in 0..70 {
        world.admin.insert("orders", &[id]).await.is(200);
    }
    let ann = world.principal("ann", &[("viewer", SALES)]).await;
    world
        .admin
        .restrict("r", &rows_for_ann("id >= 3"))
        .await
        .is(200);

    let waiting = ann.get("$/orders").await;
    assert_eq!(waiting.header("retry-after"), "1");
    waiting.refused(503, "is being made, and is 0% done");
    world
        .restart(&[("worker.threads", "1"), ("commits.wait", "25s")])
        .await;
    assert_eq!(
        ann.at(&world.gateway.base).loaded_ids("orders").await,
        (3..70).collect::<Vec<_>>()
    );
}

#[tokio::test]
async fn a_damaged_table_fails_closed_and_only_a_manager_learns_why() {
    let (world, ann) = World::with_restricted_reader(&[]).await;
    ann.load("orders").await;
    let mut commit = insertion(&world.admin.load("orders").await, &[4]).await;
    let snapshot = snapshot_in(&mut commit);
    let (lost, _) = live_files(snapshot)
        .unwrap()
        .into_iter()
        .max_by_key(|(_, number)| *number)
        .unwrap();
    let lost = on_disk(&lost.file_path().into());
    std::fs::remove_file(&lost).unwrap();
    world.admin.post("$/orders", &commit).await.is(200);

    let name = lost.file_name().unwrap().to_str().unwrap();
    let refusal = ann.get("$/orders").await;
    assert!(!refusal.text.contains(name));
    refusal.refused(503, "cannot be made now");
    assert!(world.admin.get("@/jobs").await.text.contains(name));
}

#[tokio::test]
async fn db_old_files_and_unneeded_copies_are_deleted_and_the_census_stays_clean() {
    let (world, ann) = World::with_restricted_reader(&[("quotas.copies", "1")]).await;
    let admin = &world.admin;
    ann.load("orders").await;
    admin
        .post(
            "$/orders",
            &deletion(&admin.load("orders").await, &[1]).await,
        )
        .await
        .is(200);
    let loaded = ann.load("orders").await;
    eventually("the copy has only its live file", async || {
        count_stored(&loaded, ".parquet") == 1
    })
    .await;
    assert_eq!(ids_at(&loaded, "main"), [2]);
    world.run("census --json").await.exits(0);

    let bob = world.principal("bob", &[("viewer", SALES)]).await;
    bob.get("$/orders").await.refused(403, "quotas.copies");
    let files = stored_files(&loaded);
    admin.delete("@/restrictions/r").await.is(204);
    eventually("the copy is gone", async || {
        files.iter().all(|file| !file.exists())
    })
    .await;
    world.wait_until_settled().await;
    assert_eq!(admin.get("@/dropped").await.is(200)["dropped"], json!([]));
}

#[tokio::test]
async fn db_a_restored_index_has_its_restrictions_and_makes_its_copies_again() {
    let (mut world, ann) = World::with_restricted_reader(&[]).await;
    ann.load("orders").await;
    world.index.back_up().await;
    world
        .admin
        .restrict("r", &rows_for_ann("id > 1"))
        .await
        .is(200);
    world.admin.insert("orders", &[5]).await.is(200);
    ann.load("orders").await;

    world.kill_and_restore_backup().await;
    world.run("recover --apply").await.exits(0);
    world.restart(&[]).await;
    assert_eq!(
        ann.at(&world.gateway.base).loaded_ids("orders").await,
        [2, 5, 30]
    );
}
