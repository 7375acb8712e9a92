//! Queues the manifest lists that rebases and undos seem to have left unused. They are only candidates: `files/delete/`
//! decides which of them go. One that is never decided on is an orphan like any other.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use icefront_core::access::Permit;
use icefront_core::catalog::ObjectId;
use icefront_core::time::Millis;

use super::Commits;
use super::evidence::InLedger;
use crate::files::UnusedList;

/// Java's client reads its own list once more, just after its commit.
const GRACE: Duration = Duration::from_secs(3);
/// After this long a candidate is forgotten, and its file stays.
const GIVE_UP_AFTER: Duration = Duration::from_hours(24);
const TABLES_AT_ONCE: usize = 4;
const MAX_PER_TABLE: usize = 10_000;

/// The manifest lists that wait to be looked at, by table.
#[derive(Default)]
pub struct ManifestListGc(Mutex<HashMap<ObjectId, Queue>>);

/// One table's candidates, each with the time at which it was queued. One load serves all that are past their grace.
struct Queue {
    permit: Permit,
    lists: Vec<(Millis, UnusedList)>,
    next_look: Millis,
}

impl ManifestListGc {
    /// Queues a list that was never sent, or whose commit the upstream has refused.
    pub fn add(&self, permit: &Permit, list: &str) {
        self.queue(
            permit,
            Millis::now(),
            UnusedList {
                file: list.to_owned(),
                sent_as: None,
            },
        );
    }

    /// Queues the list that a rebased commit does not need. It has two: its client's, and the one that was sent. A
    /// client deletes its own if it is refused.
    pub fn add_for(&self, commit: &InLedger<'_>, has_landed: bool) {
        let entry = &commit.entries[0];
        let (Some(rebase), [snapshot], Some(permit)) = (
            &entry.evidence.rebase,
            &entry.evidence.snapshots[..],
            commit.permit_for(entry),
        ) else {
            return;
        };
        if has_landed {
            self.add(permit, &rebase.first_list);
        } else {
            let sent_as = Some(snapshot.sequence_number);
            self.queue(
                permit,
                Millis::now(),
                UnusedList {
                    file: snapshot.manifest_list.clone(),
                    sent_as,
                },
            );
        }
    }

    /// The older a table's newest candidate is, the longer the table is left before the next look.
    fn queue(&self, permit: &Permit, since: Millis, list: UnusedList) {
        let now = Millis::now();
        let next_look = now + now.since(since).max(GRACE);
        let mut tables = self.tables();
        let new = || Queue {
            permit: permit.clone(),
            lists: Vec::new(),
            next_look,
        };
        let queue = tables.entry(permit.dataset().id).or_insert_with(new);
        queue.next_look = queue.next_look.min(next_look);
        if queue.lists.len() < MAX_PER_TABLE {
            queue.lists.push((since, list));
        }
    }

    fn tables(&self) -> MutexGuard<'_, HashMap<ObjectId, Queue>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Commits {
    /// Has the candidates whose grace period has passed deleted, if they are unused. At shutdown, `all` takes the rest too.
    pub async fn remove_leftovers(&self, all: bool) {
        let is_due = |_: &ObjectId, queue: &mut Queue| all || queue.next_look.has_passed();
        let due: Vec<_> = self
            .leftovers
            .tables()
            .extract_if(is_due)
            .map(|(_, queue)| queue)
            .collect();
        stream::iter(due)
            .for_each_concurrent(TABLES_AT_ONCE, |queue| self.look_at(queue, all))
            .await;
    }

    async fn look_at(&self, queue: Queue, all: bool) {
        let Some(permit) = self.authorizer.current(&queue.permit) else {
            return;
        };
        let (ripe, mut waiting): (Vec<_>, Vec<_>) = queue
            .lists
            .into_iter()
            .partition(|(since, _)| all || (*since + GRACE).has_passed());
        let candidates: Vec<_> = ripe.iter().map(|(_, list)| list.clone()).collect();
        let undecided = self
            .files
            .of(&permit)
            .delete_unused(&candidates)
            .await
            .unwrap_or(candidates);
        let queued_at: HashMap<_, _> = ripe
            .into_iter()
            .map(|(since, list)| (list.file, since))
            .collect();
        waiting.extend(
            undecided
                .into_iter()
                .filter_map(|list| Some((*queued_at.get(&list.file)?, list))),
        );
        for (since, list) in waiting
            .into_iter()
            .filter(|(since, _)| !(*since + GIVE_UP_AFTER).has_passed())
        {
            self.leftovers.queue(&permit, since, list);
        }
    }
}
