//! Lets one commit at a time go to each dataset from this replica. Commits to one table that are
//! sent together deadlock in Lakekeeper. `table_lock` does the part between replicas.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};

use icefront_core::catalog::ObjectId;
use icefront_runtime::telemetry::Wait;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

type DatasetMutex = tokio::sync::Mutex<()>;

/// This replica's lock on a commit's datasets, which is held until it is dropped.
pub(super) type LocalLock = Vec<OwnedMutexGuard<()>>;

/// A mutex for each dataset that a commit holds or waits for.
#[derive(Default)]
pub(super) struct LocalLocks(Mutex<HashMap<ObjectId, Weak<DatasetMutex>>>);

impl LocalLocks {
    /// Waits, first come first served, until no other commit holds any of these datasets.
    pub(super) async fn lock(&self, datasets: impl Iterator<Item = ObjectId>) -> LocalLock {
        let _waiting = Wait::Upstream.begin();
        let mut held = Vec::new();
        // Always in one order, so that two transactions cannot wait for each other.
        for dataset in datasets.collect::<BTreeSet<_>>() {
            held.push(self.mutex_of(dataset).lock_owned().await);
        }
        held
    }

    /// Takes the lock if no commit holds or waits for any of these datasets.
    pub(super) fn try_lock(&self, datasets: impl Iterator<Item = ObjectId>) -> Option<LocalLock> {
        datasets
            .map(|dataset| self.mutex_of(dataset).try_lock_owned().ok())
            .collect()
    }

    fn mutex_of(&self, dataset: ObjectId) -> Arc<DatasetMutex> {
        let mut mutexes = self.0.lock();
        if let Some(mutex) = mutexes.get(&dataset).and_then(Weak::upgrade) {
            return mutex;
        }

        // Unused entries are swept out only when the map would otherwise grow.
        if mutexes.len() == mutexes.capacity() {
            mutexes.retain(|_, mutex| mutex.strong_count() > 0);
        }

        let mutex = Arc::default();
        mutexes.insert(dataset, Arc::downgrade(&mutex));
        mutex
    }
}
