//! The appends that wait to be rebased, on this replica.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use icefront_core::catalog::{CommitId, ObjectId};
use icefront_core::ledger::LedgerEntry;
use icefront_upstream::Outcome;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::append::Append;
use crate::files::Appended;
use crate::load::LoadResponse;

/// For how long after a rebase a table's appends go straight to its line.
const BUSY_FOR: Duration = Duration::from_secs(1);

pub struct Passenger {
    /// As the ledger has it.
    pub entry: LedgerEntry,
    pub append: Append,
    pub appended: Appended,
    pub deadline: Instant,
    pub arrival: oneshot::Sender<Arrival>,
}

pub struct Arrival {
    pub entry: LedgerEntry,
    /// What became of the commit that it was in, or why it is in none.
    pub outcome: Result<Outcome<LoadResponse>, String>,
}

impl Passenger {
    pub fn arrive(self, outcome: Result<Outcome<LoadResponse>, String>) {
        let _ = self.arrival.send(Arrival {
            entry: self.entry,
            outcome,
        });
    }
}

struct Line {
    waiting: Vec<Passenger>,
    busy_until: Instant,
}

impl Line {
    fn is_busy(&self) -> bool {
        !self.waiting.is_empty() || self.busy_until > Instant::now()
    }
}

#[derive(Default)]
pub struct Lines(Mutex<HashMap<ObjectId, Line>>);

impl Lines {
    fn lock(&self) -> MutexGuard<'_, HashMap<ObjectId, Line>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T>(&self, table: ObjectId, act: impl FnOnce(&mut Line) -> T) -> T {
        let mut lines = self.lock();
        if lines.len() == lines.capacity() {
            lines.retain(|_, line| line.is_busy());
        }
        act(lines.entry(table).or_insert_with(|| Line {
            waiting: Vec::new(),
            busy_until: Instant::now(),
        }))
    }

    pub fn is_busy(&self, table: ObjectId) -> bool {
        self.lock().get(&table).is_some_and(Line::is_busy)
    }

    pub fn keep_busy(&self, table: ObjectId) {
        self.with(table, |line| line.busy_until = Instant::now() + BUSY_FOR);
    }

    pub fn join(&self, passenger: Passenger) {
        self.with(passenger.entry.dataset, |line| line.waiting.push(passenger));
    }

    pub fn has(&self, table: ObjectId, commit: CommitId) -> bool {
        self.with(table, |line| {
            line.waiting.iter().any(|one| one.entry.commit == commit)
        })
    }

    /// `None` if it is on its way in another's commit, or has arrived.
    pub fn leave(&self, table: ObjectId, commit: CommitId) -> Option<Passenger> {
        self.with(table, |line| {
            line.waiting
                .extract_if(.., |one| one.entry.commit == commit)
                .next()
        })
    }

    /// The first `most` that wait for a branch.
    pub fn take(&self, table: ObjectId, branch: &str, most: usize) -> Vec<Passenger> {
        self.with(table, |line| {
            line.waiting
                .extract_if(.., |one| one.append.branch == branch)
                .take(most)
                .collect()
        })
    }
}
