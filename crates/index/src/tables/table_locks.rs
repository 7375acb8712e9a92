//! Table locks: which commits are being sent to the upstream, on any replica.
//!
//! A lock is a mode on a commit's open ledger entries. The protocol is in the gateway's `commit`.

use std::time::Duration;

use icefront_core::catalog::{CommitId, ObjectId};
use icefront_core::error::Result;
use icefront_core::snapshot::Version;
use icefront_core::time::Millis;
use uuid::Uuid;

use super::last_intents::{self, LastIntent, TableVersion};
use super::ledger::OPEN;
use super::replicas::read_duration;
use crate::database::{Answer, Durability};
use crate::sql::{Query, Row, Value, int, only, query, text};
use crate::{Index, versions};

/// How a commit locks its tables. Two commits may be sent at once if their numbers add up to no
/// more than 2.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LockMode {
    /// It is waiting, and blocks nothing.
    Waiting = 0,
    /// It may be sent beside other commits in this mode.
    Shared = 1,
    /// It must be sent alone.
    Exclusive = 2,
}

/// What the Index says to a commit that asks whether it may be sent.
pub struct TableLock {
    /// The oldest commit whose lock conflicts with the asking commit's.
    pub blocker: Option<CommitId>,
    /// The Index's version, at a moment when the asking commit was in the ledger.
    pub version: Version,
    /// The version that the table will have once this commit is settled, if no other commit to it
    /// is open or comes.
    pub table_version: Option<TableVersion>,
}

/// An open entry of the ledger.
#[derive(Clone, Copy)]
struct OpenEntry {
    commit: CommitId,
    dataset: ObjectId,
    /// Its [`LockMode`], as a number.
    sending: i64,
    deadline: Millis,
}

/// The open commits to some tables, as read after the asking commit had stored its own mode.
pub struct OpenCommits {
    entries: Vec<OpenEntry>,
    pub(super) last_intents: Vec<LastIntent>,
    version: Version,
    /// The longest term of the other replicas. It is zero if there are none.
    pub(super) longest_term: Duration,
}

impl OpenCommits {
    /// Returns the queries for [`Self::read`]. `datasets` is the inside of an SQL `IN`, and `list`
    /// goes in place of its `{rows}`.
    ///
    /// Their order matters. A table version holds only if no other commit is open afterwards, and
    /// the Index's version must have all that the commits before this one have changed.
    pub(super) fn select(datasets: &str, list: &[Value], own_replica: Uuid) -> Vec<Query> {
        let of_datasets = format!("dataset_id IN ({datasets})");
        let open = format!(
            "SELECT commit_id, dataset_id, sending, deadline FROM dataset_transactions \
             WHERE {OPEN} AND {of_datasets}"
        );
        let state = "SELECT last_version, last_token, \
            (SELECT MAX(term) FROM replicas WHERE id <> $1) AS term FROM index_state";
        vec![
            query(&last_intents::select_where(&of_datasets), []).with_list(list.to_vec()),
            query(&open, []).with_list(list.to_vec()),
            query(state, [text(own_replica)]),
        ]
    }

    pub(super) fn read(answers: &[Answer]) -> sqlx::Result<Self> {
        let read_entry = |row: &Row| {
            Ok(OpenEntry {
                commit: row.parse("commit_id")?,
                dataset: row.parse("dataset_id")?,
                sending: row.int("sending")?,
                deadline: row.time("deadline")?,
            })
        };
        let [intents, open, state] = [0, 1, 2].map(|position| &answers[position].rows);
        let state = only(state)?;
        Ok(Self {
            entries: open.iter().map(read_entry).collect::<sqlx::Result<_>>()?,
            last_intents: intents
                .iter()
                .map(last_intents::read)
                .collect::<sqlx::Result<_>>()?,
            version: versions::read(state)?,
            longest_term: read_duration(state, "term")?,
        })
    }

    /// Returns the part that is about these datasets.
    pub(super) fn of(&self, datasets: &[ObjectId]) -> Self {
        let entries = self.entries.iter().copied();
        let intents = self.last_intents.iter().copied();
        Self {
            entries: entries
                .filter(|one| datasets.contains(&one.dataset))
                .collect(),
            last_intents: intents
                .filter(|one| datasets.contains(&one.dataset))
                .collect(),
            ..*self
        }
    }

    /// Says whether `commit` may be sent in `mode`. A commit whose deadline is not after `since`
    /// blocks no other. `table` is the commit's table, if [`TableLock::table_version`] is wanted.
    pub fn lock_for(
        &self,
        commit: CommitId,
        mode: LockMode,
        since: Millis,
        table: Option<ObjectId>,
    ) -> TableLock {
        let others = || self.entries.iter().filter(|entry| entry.commit != commit);
        let blockers = others().filter(|other| {
            other.sending + mode as i64 > LockMode::Exclusive as i64 && other.deadline > since
        });
        let last_intent = self
            .last_intents
            .iter()
            .find(|intent| Some(intent.dataset) == table)
            .filter(|intent| others().all(|other| other.dataset != intent.dataset));
        TableLock {
            blocker: blockers.map(|blocker| blocker.commit).min(),
            version: self.version,
            table_version: last_intent.map(|intent| intent.version),
        }
    }
}

fn update_mode(commit: CommitId, mode: LockMode) -> Query {
    let update = "UPDATE dataset_transactions SET sending = $1 WHERE commit_id = $2";
    query(update, [int(mode as i64), text(commit)])
}

impl Index {
    /// Sets the mode of a commit's lock. This does not wait for the disk, since a crash of the
    /// database takes longer than a commit.
    pub async fn set_lock_mode(&self, commit: CommitId, mode: LockMode) -> Result<()> {
        self.update_entries(commit, update_mode(commit, mode)).await
    }

    /// Returns the open commits to a commit's tables. With `new_mode`, it first sets the mode of
    /// that commit's lock, in the same round trip.
    pub async fn open_commits_beside(
        &self,
        commit: CommitId,
        new_mode: Option<LockMode>,
    ) -> Result<OpenCommits> {
        let datasets = "SELECT dataset_id FROM dataset_transactions WHERE commit_id = {rows}";
        let queries = OpenCommits::select(datasets, &[text(commit)], self.leases.replica);

        let look = async {
            let Some(mode) = new_mode else {
                return OpenCommits::read(&self.database.fetch_all(queries).await?);
            };
            let update = update_mode(commit, mode);
            let writing = self.database.begin_write(Durability::Unsynced).await?;
            let (_, answers) = writing.commit_and_fetch(vec![update], queries).await?;
            OpenCommits::read(&answers)
        };
        self.run(look).await
    }
}
