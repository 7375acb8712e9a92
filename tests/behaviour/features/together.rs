//! Restrictions, earlier times, branches, erasure and a purge meet on one table, which has a long
//! history, while the Index is far away.

use crate::support::branches::moment;
use crate::support::maintenance::{MAINTAINING, count_stored};
use crate::support::manifests::{insertion, snapshot_in};
use crate::support::restrictions::rows_for_ann;
use crate::support::rows::{commit_of_file, live_files, snapshot_at};
use crate::support::undo::undo;
use crate::support::*;

/// Gives `orders` a first snapshot with the ids 1 and 2. Each later one has those, and its own
/// number in place of its parent's.
async fn write_history(admin: &Client, snapshots: i64) {
    admin.create("orders").await;
    admin.insert("orders", &[1, 2]).await.is(200);
    let mut first = admin.load("orders").await;
    let mut parent = first["metadata"]["current-snapshot-id"].clone();
    let mut updates = Vec::new();
    for number in 2..=snapshots {
        first["metadata"]["last-sequence-number"] = (number - 1).into();
        let mut commit = insertion(&first, &[100 + number]).await;
        let snapshot = snapshot_in(&mut commit);
        snapshot["parent-snapshot-id"] = parent;
        snapshot["summary"]["operation"] = "overwrite".into();
        parent = snapshot["snapshot-id"].clone();
        updates.append(commit["updates"].as_array_mut().unwrap());
    }
    let history = json!({"requirements": [], "updates": updates});
    admin.post("$/orders", &history).await.is(200);
}

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES; .ci/run runs it"]
async fn db_features_meet_on_a_long_history_while_the_index_is_far() {
    let (world, relay) = World::behind_relay(MAINTAINING).await;
    let admin = &world.admin;
    let snapshots =
        std::env::var("ICEFRONT_TEST_SNAPSHOTS").map_or(50, |count| count.parse().unwrap());
    let last = 100 + snapshots;
    write_history(admin, snapshots).await;
    relay.delay(10);

    let ann = world.principal("ann", &[("viewer", SALES)]).await;
    admin.restrict("r", &rows_for_ann("id > 1")).await.is(200);
    assert_eq!(ann.loaded_ids("orders").await, [2, last]);

    let before = admin.as_of(&moment().await).await;
    let dev = admin.branch("dev").await;
    dev.insert("orders", &[3]).await.is(200);
    assert_eq!(ann.loaded_ids("orders").await, [2, last]);
    let published = admin.publish("dev").await.is(200);
    assert_eq!(ann.loaded_ids("orders").await, [2, 3, last]);
    assert_eq!(before.loaded_ids("orders").await, [1, 2, last]);
    let operation = published["operation"].as_str().unwrap();
    undo(admin, operation, json!({})).await.is(200);
    assert_eq!(ann.loaded_ids("orders").await, [2, last]);

    let erasure = json!({"on": MAIN, "where": "id = 2"});
    let queued = admin.post("@/erasures", &erasure).await.is(202);
    let job = admin.ended_job(queued["job"].as_str().unwrap()).await;
    assert_eq!(job["status"], "done", "{job}");
    assert_eq!(admin.loaded_ids("orders").await, [1, last]);
    assert_eq!(ann.loaded_ids("orders").await, [last]);
    assert_eq!(before.get("$/orders").await.status, 410);
    let erased = admin.load("orders").await;
    assert_eq!(count_stored(&erased, ".parquet"), 2);

    admin.create("clone").await;
    for (file, _) in live_files(&snapshot_at(&erased, "main")).unwrap() {
        let import = commit_of_file(&admin.load("clone").await, file).await;
        admin.post("$/clone", &import).await.is(200);
    }
    admin.delete("$/orders?purgeRequested=true").await.is(204);
    assert_eq!(admin.loaded_ids("clone").await, [1, last]);
}
