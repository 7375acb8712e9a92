//! One commit at a time for each dataset, on this replica. Sent together, commits to one table deadlock in Lakekeeper.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use icefront_core::catalog::ObjectId;
use icefront_runtime::telemetry::Wait;
use tokio::sync::OwnedMutexGuard;

type Queue = tokio::sync::Mutex<()>;

/// The head of some datasets' queues, until it is dropped.
pub type LocalTurn = Vec<OwnedMutexGuard<()>>;

#[derive(Default)]
pub struct CommitQueues(Mutex<HashMap<ObjectId, Weak<Queue>>>);

impl CommitQueues {
    /// Waits, first come first served, until no other commit holds any of these.
    pub async fn turn(&self, datasets: impl Iterator<Item = ObjectId>) -> LocalTurn {
        let _waiting = Wait::Upstream.begin();
        let mut held = Vec::new();
        // Always in one order, so that two transactions cannot wait for each other.
        for dataset in datasets.collect::<BTreeSet<_>>() {
            held.push(self.queue(dataset).lock_owned().await);
        }
        held
    }

    /// The turn, if no commit holds or waits for any of these.
    pub fn free_turn(&self, datasets: impl Iterator<Item = ObjectId>) -> Option<LocalTurn> {
        datasets
            .map(|dataset| self.queue(dataset).try_lock_owned().ok())
            .collect()
    }

    fn queue(&self, dataset: ObjectId) -> Arc<Queue> {
        let mut queues = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(queue) = queues.get(&dataset).and_then(Weak::upgrade) {
            return queue;
        }
        if queues.len() == queues.capacity() {
            queues.retain(|_, queue| queue.strong_count() > 0);
        }
        let queue = Arc::default();
        queues.insert(dataset, Arc::downgrade(&queue));
        queue
    }
}
