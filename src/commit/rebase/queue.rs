//! The appends that wait on this replica to be rebased, by table.

use std::collections::HashMap;
use std::time::Duration;

use icefront_core::catalog::{CommitId, ObjectId};
use icefront_core::error::Error;
use icefront_core::ledger::LedgerEntry;
use icefront_files::VerifiedAppend;
use icefront_runtime::telemetry::SharedWork;
use icefront_upstream::Outcome;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::append::Append;
use crate::load::LoadResponse;

/// For how long after a rebase a table's appends go straight to its queue, without being tried as
/// they came. Over a slow upstream, writers take longer to come back, and a wasted try costs more.
/// So it is the time of [`BUSY_FOR_BATCHES`], if that is longer.
const BUSY_FOR: Duration = Duration::from_secs(1);
const BUSY_FOR_BATCHES: u32 = 3;

/// An append that waits for a batch, or is in one.
pub(super) struct QueuedAppend {
    /// Its ledger entry, which a batch rewrites.
    pub entry: LedgerEntry,
    pub append: Append,
    /// The manifests that it adds.
    pub appended: VerifiedAppend,
    pub deadline: Instant,
    pub reply_to: oneshot::Sender<AppendReply>,
}

/// What an append's own request is told once the append has left the queue for good.
pub(super) struct AppendReply {
    pub entry: LedgerEntry,
    pub outcome: AppendOutcome,
}

/// What became of a queued append.
#[derive(Clone)]
pub(super) enum AppendOutcome {
    /// The outcome of its batch, or a refusal before it was in one.
    Finished(Outcome<LoadResponse>),
    /// It cannot be rebased, for this reason.
    Declined(String),
    /// Too little of its time was left to send it.
    TimedOut,
}

impl AppendOutcome {
    pub(super) fn refused(refusal: Error) -> Self {
        Self::Finished(Outcome::Refused(refusal))
    }

    pub(super) fn declined(reason: impl Into<String>) -> Self {
        Self::Declined(reason.into())
    }
}

impl QueuedAppend {
    pub(super) fn reply(self, outcome: AppendOutcome) {
        let _ = self.reply_to.send(AppendReply {
            entry: self.entry,
            outcome,
        });
    }
}

struct TableQueue {
    waiting: Vec<QueuedAppend>,
    /// How many appends are leading batches, or waiting for the table lock in order to.
    leaders: usize,
    busy_until: Instant,
    /// How long the slowest of the last few batches took.
    batch_time: Duration,
    /// Times the batches for all who wait for them.
    work: SharedWork,
}

impl TableQueue {
    fn is_busy(&self) -> bool {
        !self.waiting.is_empty() || self.leaders > 0 || self.busy_until > Instant::now()
    }
}

/// Keeps a table busy until it is dropped, though a batch has emptied its queue.
pub(super) struct Leading<'q> {
    queues: &'q RebaseQueues,
    table: ObjectId,
}

impl Drop for Leading<'_> {
    fn drop(&mut self) {
        self.queues
            .with_queue(self.table, |queue| queue.leaders -= 1);
    }
}

/// A queue for each table on which appends are being rebased.
#[derive(Default)]
pub(crate) struct RebaseQueues(Mutex<HashMap<ObjectId, TableQueue>>);

impl RebaseQueues {
    /// Whether appends to a table are queued, are being rebased, or have just been.
    pub(crate) fn is_busy(&self, table: ObjectId) -> bool {
        self.0.lock().get(&table).is_some_and(TableQueue::is_busy)
    }

    pub(super) fn lead(&self, table: ObjectId) -> Leading<'_> {
        self.with_queue(table, |queue| queue.leaders += 1);
        Leading {
            queues: self,
            table,
        }
    }

    /// Notes how long a batch or a refused append took, and makes its table count as busy for a
    /// while, even with an empty queue.
    pub(super) fn note_sending(&self, table: ObjectId, took: Duration) {
        self.with_queue(table, |queue| {
            queue.batch_time = took.max(queue.batch_time * 4 / 5);
            let busy_for = BUSY_FOR.max(queue.batch_time * BUSY_FOR_BATCHES);
            queue.busy_until = Instant::now() + busy_for;
        });
    }

    pub(super) fn batch_time(&self, table: ObjectId) -> Duration {
        self.with_queue(table, |queue| queue.batch_time)
    }

    pub(super) fn work(&self, table: ObjectId) -> SharedWork {
        self.with_queue(table, |queue| queue.work.clone())
    }

    pub(super) fn push(&self, queued: QueuedAppend) {
        self.with_queue(queued.entry.dataset, |queue| queue.waiting.push(queued));
    }

    pub(super) fn contains(&self, table: ObjectId, commit: CommitId) -> bool {
        self.with_queue(table, |queue| {
            let mut waiting = queue.waiting.iter();
            waiting.any(|queued| queued.entry.commit == commit)
        })
    }

    /// Takes one append out. `None` if it is in a batch, or has had its reply.
    pub(super) fn remove(&self, table: ObjectId, commit: CommitId) -> Option<QueuedAppend> {
        self.with_queue(table, |queue| {
            queue
                .waiting
                .extract_if(.., |queued| queued.entry.commit == commit)
                .next()
        })
    }

    /// Takes out the first `limit` appends to a branch.
    pub(super) fn take(&self, table: ObjectId, branch: &str, limit: usize) -> Vec<QueuedAppend> {
        self.with_queue(table, |queue| {
            queue
                .waiting
                .extract_if(.., |queued| queued.append.branch == branch)
                .take(limit)
                .collect()
        })
    }

    fn with_queue<T>(&self, table: ObjectId, act: impl FnOnce(&mut TableQueue) -> T) -> T {
        let mut queues = self.0.lock();
        // Idle queues are swept out only when the map would otherwise grow.
        if queues.len() == queues.capacity() {
            queues.retain(|_, queue| queue.is_busy());
        }

        let queue = queues.entry(table).or_insert_with(|| TableQueue {
            waiting: Vec::new(),
            leaders: 0,
            busy_until: Instant::now(),
            batch_time: Duration::ZERO,
            work: SharedWork::default(),
        });
        act(queue)
    }
}
