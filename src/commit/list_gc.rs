//! Queues the manifest lists that rebases and undos seem to have left unused.
//!
//! They are only candidates: `files/delete/` decides which of them go. One that is never decided on
//! is an orphan file like any other.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use icefront_core::access::Permit;
use icefront_core::catalog::ObjectId;
use icefront_core::ledger::{AddedSnapshot, Rebase};
use icefront_core::time::Millis;
use icefront_files::UnusedList;
use icefront_runtime::concurrency::{Budget, Charge};
use parking_lot::Mutex;

use super::Commits;
use super::ledger_commit::LedgerCommit;

/// How long a candidate is left alone. Java's client reads its own list once more, just after its
/// commit.
const GRACE: Duration = Duration::from_secs(3);
/// After this long a candidate is forgotten, and its file stays.
const GIVE_UP_AFTER: Duration = Duration::from_hours(24);
const TABLES_AT_ONCE: usize = 4;
const MAX_PER_TABLE: usize = 10_000;
/// How much memory all tables' candidates may take.
const MAX_BYTES: usize = 16 << 20;
/// The memory of a candidate and its place in a queue, apart from its file's name.
const CANDIDATE_BYTES: usize = 256;

/// The manifest lists that wait to be looked at, by table.
pub(super) struct ManifestListGc {
    tables: Mutex<HashMap<ObjectId, TableQueue>>,
    memory: Arc<Budget>,
}

impl Default for ManifestListGc {
    fn default() -> Self {
        Self {
            tables: Mutex::default(),
            memory: Budget::new(MAX_BYTES),
        }
    }
}

/// One table's candidates. One load serves all that are past their grace period.
struct TableQueue {
    permit: Permit,
    candidates: Vec<Candidate>,
    next_look: Millis,
    charge: Charge,
}

struct Candidate {
    list: UnusedList,
    /// When it was first queued.
    queued_at: Millis,
}

impl Candidate {
    fn new(file: &str, sent_as: Option<i64>) -> Self {
        Self {
            list: UnusedList {
                file: file.to_owned(),
                sent_sequence_number: sent_as,
            },
            queued_at: Millis::now(),
        }
    }

    fn is_older_than(&self, age: Duration) -> bool {
        (self.queued_at + age).has_passed()
    }
}

impl ManifestListGc {
    /// Queues a list that was never sent, or whose commit the upstream has refused.
    pub(super) fn add_unused(&self, permit: &Permit, list: &str) {
        self.enqueue(permit, Candidate::new(list, None));
    }

    /// Queues the client's own list, if a commit has landed with a rebased one in its place.
    pub(super) fn add_for_landed(&self, commit: &LedgerCommit<'_>) {
        if let Some((permit, rebase, _)) = as_rebased(commit) {
            self.add_unused(permit, &rebase.first_list);
        }
    }

    /// Queues the list that icefront sent, if a rebased commit has turned out not to have landed. A
    /// client deletes its own list when it is refused.
    pub(super) fn add_for_rejected(&self, commit: &LedgerCommit<'_>) {
        if let Some((permit, _, sent)) = as_rebased(commit) {
            let candidate = Candidate::new(&sent.manifest_list, Some(sent.sequence_number));
            self.enqueue(permit, candidate);
        }
    }

    /// Adds a candidate to its table's queue, if there is room. The older a table's newest
    /// candidate is, the longer the table is left before the next look.
    fn enqueue(&self, permit: &Permit, candidate: Candidate) {
        let now = Millis::now();
        let next_look = now + now.since(candidate.queued_at).max(GRACE);

        let mut tables = self.tables.lock();
        let queue = tables
            .entry(permit.dataset().id)
            .or_insert_with(|| TableQueue {
                permit: permit.clone(),
                candidates: Vec::new(),
                next_look,
                charge: self.memory.charge(0),
            });
        queue.next_look = queue.next_look.min(next_look);
        let size = CANDIDATE_BYTES + candidate.list.file.len();
        if queue.candidates.len() < MAX_PER_TABLE && queue.charge.try_grow(size) {
            queue.candidates.push(candidate);
        } else if queue.candidates.is_empty() {
            tables.remove(&permit.dataset().id);
        }
    }

    /// Replaces each queue's permit, and drops the queues for which there is none. A permit keeps
    /// its version of the Index in memory, and a queue may wait for hours.
    fn renew_permits(&self, renew: impl Fn(&Permit) -> Option<Permit>) {
        self.tables.lock().retain(|_, queue| {
            renew(&queue.permit)
                .map(|permit| queue.permit = permit)
                .is_some()
        });
    }

    /// Takes out the queues that are due for a look, or `all` of them.
    fn take_due(&self, all: bool) -> Vec<TableQueue> {
        let mut tables = self.tables.lock();
        let due = tables.extract_if(|_, queue| all || queue.next_look.has_passed());
        due.map(|(_, queue)| queue).collect()
    }
}

/// The table, the rebase and the snapshot that was sent, if a commit is a rebased append.
fn as_rebased<'c>(
    commit: &'c LedgerCommit<'_>,
) -> Option<(&'c Permit, &'c Rebase, &'c AddedSnapshot)> {
    let entry = &commit.entries[0];
    let rebase = entry.evidence.rebase.as_ref()?;
    let [snapshot] = &entry.evidence.snapshots[..] else {
        return None;
    };
    Some((commit.permit_for(entry)?, rebase, snapshot))
}

impl Commits {
    /// Deletes the queued manifest lists whose grace period has passed, if they prove to be unused.
    /// At shutdown, `all` takes the rest too.
    pub(crate) async fn delete_unused_lists(&self, all: bool) {
        self.list_gc
            .renew_permits(|permit| self.authorizer.current(permit));
        stream::iter(self.list_gc.take_due(all))
            .for_each_concurrent(TABLES_AT_ONCE, |queue| self.collect_table(queue, all))
            .await;
    }

    /// Offers one table's due candidates for deletion, and queues again what is still undecided.
    async fn collect_table(&self, queue: TableQueue, all: bool) {
        let Some(permit) = self.authorizer.current(&queue.permit) else {
            return;
        };
        let (due, mut waiting): (Vec<_>, Vec<_>) = queue
            .candidates
            .into_iter()
            .partition(|candidate| all || candidate.is_older_than(GRACE));

        let lists: Vec<_> = due.iter().map(|due| due.list.clone()).collect();
        let deletion = self
            .files
            .for_table(&permit)
            .delete_unused_lists(&lists)
            .await;
        let undecided = deletion.unwrap_or(lists);

        // What is queued again is charged again.
        drop(queue.charge);
        let queue_times: HashMap<_, _> = due
            .into_iter()
            .map(|due| (due.list.file, due.queued_at))
            .collect();
        for list in undecided {
            if let Some(&queued_at) = queue_times.get(&list.file) {
                waiting.push(Candidate { list, queued_at });
            }
        }

        for candidate in waiting {
            if !candidate.is_older_than(GIVE_UP_AFTER) {
                self.list_gc.enqueue(&permit, candidate);
            }
        }
    }
}
