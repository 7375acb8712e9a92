//! Checks that every way to come by a snapshot gives the same one.

use std::collections::HashSet;

use icefront_core::snapshot::random::Records;
use icefront_runtime::config;

use crate::Index;

/// The writer applies each change as it makes it, a second replica reads what changed now and then,
/// and a third loads everything. Equality covers every look-up table of the snapshot, and so also
/// that each state survives being stored.
#[tokio::test]
async fn a_snapshot_with_changes_applied_equals_one_loaded_afresh() {
    const STATES: usize = 12;
    let mut states = HashSet::new();
    // Some states are rare, so it goes on past six seeds until it has met them all.
    for seed in 0..40 {
        if seed >= 6 && states.len() == STATES {
            break;
        }
        let dir = tempfile::tempdir().unwrap();
        let mut rng = fastrand::Rng::with_seed(seed);
        let url = format!("sqlite://{}/index.sqlite", dir.path().display());
        let settings = config::Index {
            url: Some(url.into()),
            ..config::Index::default()
        };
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
            let written = writer.write().await.unwrap().commit(changes).await.unwrap();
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
