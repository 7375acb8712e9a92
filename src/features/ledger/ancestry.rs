//! Which of a table's snapshots led to `main`, when some in between have expired.

use std::collections::{HashMap, HashSet};

use icefront_core::protocol::metadata::Snapshot;

pub(super) struct Ancestry {
    head: Option<i64>,
    parents: HashMap<i64, Option<i64>>,
    /// A key that sorts the table's snapshots by age.
    ages: HashMap<i64, (i64, i64)>,
}

/// The ancestors of `main`, as far back as they are known.
pub(super) struct Main<'a> {
    ancestry: &'a Ancestry,
    ids: HashSet<i64>,
    /// If the line breaks off, the age of the oldest snapshot before that.
    known_from: Option<(i64, i64)>,
}

impl Ancestry {
    pub fn of(snapshots: &[Snapshot], head: Option<i64>) -> Self {
        let all = || snapshots.iter();
        Self {
            head,
            parents: all()
                .map(|one| (one.snapshot_id, one.parent_snapshot_id))
                .collect(),
            ages: all()
                .map(|one| (one.snapshot_id, (one.sequence_number, one.timestamp_ms)))
                .collect(),
        }
    }

    /// Adds what the ledger says of a snapshot, unless the table still has it.
    pub fn add_expired(&mut self, id: i64, parent: Option<i64>) {
        self.parents.entry(id).or_insert(parent);
    }

    pub fn main(&self) -> Main<'_> {
        let mut ids = HashSet::new();
        let mut next = self.head;
        while let Some(id) = next
            && let Some(parent) = self.parents.get(&id)
            && ids.insert(id)
        {
            next = *parent;
        }
        let oldest = || ids.iter().filter_map(|id| self.ages.get(id)).min().copied();
        Main {
            ancestry: self,
            known_from: next.and_then(|_| oldest()),
            ids,
        }
    }
}

impl Main<'_> {
    /// `None` if that cannot be told.
    pub fn has(&self, id: i64) -> Option<bool> {
        let age = self.ancestry.ages.get(&id).copied();
        (self.ids.contains(&id) || age >= self.known_from).then(|| self.ids.contains(&id))
    }
}
