//! Writes that make a new version of the Index.
//!
//! One write at a time holds the lock on the version, so each is planned on a snapshot that is
//! exactly current. It takes two round trips, however many rows it has: one to take the lock, and
//! one to store and commit. A replica that is behind needs a third, to catch up.

use std::collections::HashSet;
use std::mem::discriminant;
use std::sync::Arc;

use icefront_core::audit::AccessEvent;
use icefront_core::catalog::Digest;
use icefront_core::error::{ErrorKind, Result};
use icefront_core::feed::Actor;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_core::time::Millis;

use crate::database::{Durability, Transaction, is_rolled_back};
use crate::record_table::WriteContext;
use crate::records::{self, RowWrite};
use crate::sql::{Query, merged, only};
use crate::versions::{self, Position};
use crate::{Index, change_log, tables, unavailable};

/// For each this many records, a write gets `index.timeout` once more.
const RECORDS_PER_TIMEOUT: usize = 10_000;

/// A transaction that holds the lock on the Index's version. Dropping it changes nothing.
pub struct Write<'a> {
    index: &'a Index,
    transaction: Transaction,
    /// Nothing in the Index is newer than this while the lock is held.
    pub snapshot: Arc<IndexSnapshot>,
    /// Who is recorded as the giver of its grants.
    pub author: Option<Arc<str>>,
    /// Whom the feed names for its changes.
    pub actor: Option<Actor>,
    /// The number of the version that it makes.
    pub(super) number: i64,
    /// Statements to run before those of its records.
    pub(super) beforehand: Vec<Query>,
    /// Statements to run after those of its records.
    pub(super) afterwards: Vec<Query>,
    queue: tokio::sync::MutexGuard<'a, ()>,
}

/// A write that has been committed.
pub struct Stored {
    pub snapshot: Arc<IndexSnapshot>,
    /// If it took something away, and a replica has not confirmed it: until when that replica may
    /// still answer reads as before.
    pub stale_until: Option<Millis>,
}

impl Index {
    pub(super) async fn write(&self) -> Result<Write<'_>> {
        if let Some(write) = self.run(self.lock_version()).await? {
            return Ok(write);
        }
        self.refresh().await?;
        let write = self.run(self.lock_version()).await?;
        write.ok_or_else(|| unavailable("the snapshot could not catch up with the Index"))
    }

    /// Takes the version's lock. Returns `None` if the snapshot is too far behind to catch up under
    /// it.
    async fn lock_version(&self) -> sqlx::Result<Option<Write<'_>>> {
        let queue = self.write_queue.lock().await;
        let mut transaction = self.database.begin_write(Durability::Synced).await?;
        let base = self.snapshot();
        // A sequence would not do: its numbers commit out of order, and a replica could skip one
        // for good.
        let locking = vec![versions::lock(), versions::select_position(base.version)];
        let answers = transaction.run(locking).await?;

        let snapshot = match versions::read_position(only(&answers[1].rows)?, base.version)? {
            (_, Position::Same) => base,
            (version, Position::Ahead) => {
                let changes = transaction.run(change_log::select(base.version.number));
                let next = self.with_changes(&base, version, changes.await?)?;
                self.replica.publish(&base, next.clone());
                next
            }
            (_, Position::FarAhead | Position::WentBack) => return Ok(None),
        };
        Ok(Some(Write {
            index: self,
            transaction,
            number: snapshot.version.number + 1,
            snapshot,
            author: None,
            actor: None,
            beforehand: Vec::new(),
            afterwards: Vec::new(),
            queue,
        }))
    }
}

impl Write<'_> {
    /// Adds what a request with an `Idempotency-Key` came to. The write fails if a copy of the
    /// request got here first.
    pub fn add_receipt(&mut self, fingerprint: Digest, outcome: String) {
        self.beforehand
            .push(tables::receipts::insert(fingerprint, outcome));
    }

    /// Adds access events, to be stored in the same transaction as the records.
    pub fn add_events(&mut self, events: &[AccessEvent]) {
        self.beforehand
            .extend(tables::access_events::insert(events));
    }

    /// Stores the records in their order, and shows them to this replica at once. If they take
    /// anything away, it then waits for the other replicas, with no lock held.
    pub async fn commit(mut self, mut writes: Vec<RecordWrite>) -> Result<Stored> {
        // A recovery brings the branches' own records with it.
        if self.index.halt().is_none() {
            writes.extend(self.snapshot.writes_to_keep_branches(&writes)?);
        }
        let at = Millis::now();
        let (version, mut statements) = versions::next(self.number);
        let mut next = IndexSnapshot::clone(&self.snapshot);
        next.version = version;

        statements.append(&mut self.beforehand);
        statements.extend(records::free_names(&self.snapshot, &writes));
        for alike in writes.chunk_by(|a, b| discriminant(a) == discriminant(b)) {
            statements.extend(self.statements(alike, &mut next, at));
        }
        statements.append(&mut self.afterwards);

        let Self {
            index,
            transaction,
            snapshot: before,
            queue,
            ..
        } = self;
        let timeouts = u32::try_from(1 + writes.len() / RECORDS_PER_TIMEOUT).unwrap_or(u32::MAX);
        let mut is_surely_undone = false;
        let committing = async {
            let outcome = transaction.commit(merged(statements)).await;
            outcome.inspect_err(|error| is_surely_undone = is_rolled_back(error))
        };
        let outcome = index.run_within(index.timeout * timeouts, committing).await;
        outcome.map_err(|error| {
            if is_surely_undone {
                return error;
            }
            error.reworded(
                ErrorKind::StateUnknown,
                "icefront lost its Index while storing this change. It may or may not have been made",
            )
        })?;

        // A request that finds nothing left to do may repeat one that is still waiting.
        let must_wait = writes.is_empty() || !writes.iter().all(|write| before.only_adds(write));
        let snapshot = Arc::new(next);
        let stored = writes.into_iter().map(|write| (write, at));
        index.halts.remember(version.number, stored);
        index.replica.publish(&before, snapshot.clone());
        drop(queue);

        let stale_until = if must_wait {
            index.wait_until_applied(version).await
        } else {
            None
        };
        Ok(Stored {
            snapshot,
            stale_until,
        })
    }

    /// Applies writes of one kind to `next`. Returns the statements that store their rows, then
    /// those that log them, and then those that update other tables, so that alike ones can merge.
    fn statements(
        &self,
        writes: &[RecordWrite],
        next: &mut IndexSnapshot,
        at: Millis,
    ) -> Vec<Query> {
        let mut statements = Vec::new();
        let mut logs = Vec::new();
        let mut side_effects = Vec::new();
        let mut written = HashSet::new();

        for write in writes {
            let RowWrite { row, statement } = records::row_write(write);
            // One upsert cannot write a row twice, so the second write begins a new round.
            if written.contains(&row) {
                statements.append(&mut logs);
                statements.append(&mut side_effects);
                written.clear();
            }

            let context = WriteContext {
                before: next,
                author: self.author.as_deref(),
                actor: self.actor.as_ref(),
                at,
            };
            statements.push(statement);
            logs.push(change_log::insert(self.number, &row, at, None));
            side_effects.extend(records::side_effects(write, &context));
            written.insert(row);
            next.apply(write.clone());
        }

        statements.append(&mut logs);
        statements.append(&mut side_effects);
        statements
    }
}
