//! Checks that every way to come by a snapshot gives the same one, and that no statement outlasts
//! its caller.

use std::collections::HashSet;
use std::time::Duration;

use icefront_core::catalog::{ObjectId, PrincipalId};
use icefront_core::grants::Grant;
use icefront_core::snapshot::RecordWrite;
use icefront_core::snapshot::random::Records;
use icefront_runtime::config;

use crate::Index;
use crate::sql::query;

fn on_sqlite(dir: &tempfile::TempDir) -> config::Index {
    let url = format!("sqlite://{}/index.sqlite", dir.path().display());
    config::Index {
        url: Some(url.into()),
        timeout: Duration::from_mins(1),
        ..config::Index::default()
    }
}

/// The writer applies each change as it makes it, a second replica reads what changed now and then,
/// and a third loads everything. Equality covers every look-up table of the snapshot, and so also
/// that each state survives being stored.
#[tokio::test]
async fn a_snapshot_with_changes_applied_equals_one_loaded_afresh() {
    const STATES: usize = 13;
    let mut states = HashSet::new();
    // Some states are rare, so it goes on past six seeds until it has met them all.
    for seed in 0..40 {
        if seed >= 6 && states.len() == STATES {
            break;
        }
        let dir = tempfile::tempdir().unwrap();
        let mut rng = fastrand::Rng::with_seed(seed);
        let settings = on_sqlite(&dir);
        let open = async || Index::open(&settings).await.unwrap();
        let writer = open().await;
        let follower = open().await;
        let fresh = open().await;
        let mut records = Records::default();
        let mut changes = Records::first_changes();
        for step in 0..500 {
            for change in &changes {
                records.apply(change.clone());
            }
            let written = writer
                .write()
                .await
                .unwrap()
                .commit(changes)
                .await
                .unwrap()
                .snapshot;
            let has_new_state = written
                .datasets()
                .any(|dataset| !states.contains(dataset.lifecycle.state_name()));
            if rng.u8(..6) == 0 || has_new_state {
                follower.index().refresh().await.unwrap();
                fresh.index().load().await.unwrap();
                assert!(
                    *written == *fresh.latest(),
                    "the writer differs: seed {seed}, step {step}"
                );
                assert!(
                    *follower.latest() == *fresh.latest(),
                    "the follower differs: seed {seed}, step {step}"
                );
                states.extend(
                    written
                        .datasets()
                        .map(|dataset| dataset.lifecycle.state_name()),
                );
            }
            changes = records.next_changes(&mut rng, &written);
        }
    }
    assert_eq!(
        states.len(),
        STATES,
        "every state of a dataset was compared: {states:?}"
    );
}

#[tokio::test]
async fn a_replica_that_is_far_behind_loads_afresh() {
    let dir = tempfile::tempdir().unwrap();
    let writer = Index::open(&on_sqlite(&dir)).await.unwrap();
    let follower = Index::open(&on_sqlite(&dir)).await.unwrap();
    let grant = |_| Grant::new(ObjectId::generate(), PrincipalId::NONE, "viewer");

    for (count, loads) in [(1500, 1), (20_000, 2)] {
        let mut grants: Vec<_> = (0..count).map(grant).map(RecordWrite::Grant).collect();
        grants.push(grants[0].clone());
        writer.write().await.unwrap().commit(grants).await.unwrap();
        follower.index().refresh().await.unwrap();
        assert!(*follower.latest() == *writer.latest());
        assert_eq!(follower.index().loads(), loads);
    }
}

#[tokio::test]
async fn a_statement_whose_caller_has_gone_is_stopped_and_undone() {
    let dir = tempfile::tempdir().unwrap();
    let snapshots = Index::open(&on_sqlite(&dir)).await.unwrap();
    let index = snapshots.index();
    let endless = "UPDATE sweep_state SET last_sweep = \
        (WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n FROM up) SELECT COUNT(*) FROM up)";
    let leaving = tokio::time::timeout(
        Duration::from_millis(200),
        index.execute(query(endless, [])),
    );
    assert!(leaving.await.is_err());

    let update = "UPDATE sweep_state SET last_sweep = 1 WHERE last_sweep = 0";
    assert_eq!(index.execute(query(update, [])).await.unwrap(), 1);
}
