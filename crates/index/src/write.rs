//! Writes that make a new version of the Index.
//!
//! One write at a time holds the lock on the version, so each is planned on a snapshot that is
//! exactly current.

use std::sync::Arc;
use std::time::Instant;

use icefront_core::audit::AccessEvent;
use icefront_core::catalog::Digest;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::feed::Actor;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_core::time::Millis;

use crate::database::Transaction;
use crate::record_table::WriteContext;
use crate::records::{self, RowWrite};
use crate::sql::{Query, int, query, text, time};
use crate::{Index, tables, unavailable, versions};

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
    /// Statements to run after those of its records.
    pub(super) afterwards: Vec<Query>,
    began: Instant,
    _queue: tokio::sync::MutexGuard<'a, ()>,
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
        let base = self.snapshot();
        let began = Instant::now();
        let mut transaction = self.database.begin_write().await?;
        // A sequence would not do: its numbers commit out of order, and a replica could skip one
        // for good.
        transaction.execute(versions::lock()).await?;
        let Some(snapshot) = self.catch_up(&mut transaction, &base).await? else {
            return Ok(None);
        };
        self.replica.publish(&base, snapshot.clone(), began);
        Ok(Some(Write {
            index: self,
            transaction,
            number: snapshot.version.number + 1,
            snapshot,
            author: None,
            actor: None,
            afterwards: Vec::new(),
            began,
            _queue: queue,
        }))
    }
}

impl Write<'_> {
    /// Stores what a request with an `Idempotency-Key` came to. Returns false if a copy of the
    /// request got here first.
    pub async fn store_receipt(&mut self, fingerprint: Digest, outcome: String) -> Result<bool> {
        let insert = tables::receipts::insert(fingerprint, outcome);
        Ok(self.index.run(self.transaction.execute(insert)).await? == 1)
    }

    /// Stores access events in the same transaction as the records.
    pub async fn store_events(&mut self, events: &[AccessEvent]) -> Result<()> {
        let inserts = events
            .chunks(Index::EVENT_BATCH)
            .map(tables::access_events::insert);
        self.execute_all(inserts.collect()).await
    }

    pub(super) async fn execute_all(&mut self, statements: Vec<Query>) -> Result<()> {
        for statement in statements {
            self.index.run(self.transaction.execute(statement)).await?;
        }
        Ok(())
    }

    /// Stores the records in their order, and shows them to this replica at once.
    pub async fn commit(mut self, writes: Vec<RecordWrite>) -> Result<Arc<IndexSnapshot>> {
        let at = Millis::now();
        let (version, statements) = versions::next(self.number);
        self.execute_all(statements).await?;
        self.execute_all(records::free_names(&self.snapshot, &writes))
            .await?;

        let mut next = IndexSnapshot::clone(&self.snapshot);
        next.version = version;
        for write in &writes {
            self.execute_all(self.statements(write, &next, at)).await?;
            next.apply(write.clone());
        }
        let afterwards = std::mem::take(&mut self.afterwards);
        self.execute_all(afterwards).await?;

        let index = self.index;
        index
            .run(self.transaction.commit())
            .await
            .map_err(failure_to_commit)?;

        let stored = writes.into_iter().map(|write| (write, at));
        index.halts.remember(version.number, stored);
        let next = Arc::new(next);
        index
            .replica
            .publish(&self.snapshot, next.clone(), self.began);
        Ok(next)
    }

    /// Returns the statements that store one record, log that it changed, and update other tables.
    fn statements(&self, write: &RecordWrite, before: &IndexSnapshot, at: Millis) -> Vec<Query> {
        let RowWrite { row, statement } = records::row_write(write);
        let log = "INSERT INTO changes (version, table_name, id, at) VALUES ($1, $2, $3, $4) \
            ON CONFLICT DO NOTHING";
        let log = query(
            log,
            [int(self.number), text(row.table), text(row.id), time(at)],
        );
        let context = WriteContext {
            before,
            author: self.author.as_deref(),
            actor: self.actor.as_ref(),
        };

        let mut statements = vec![statement, log];
        statements.extend(records::side_effects(write, &context));
        statements
    }
}

/// Says what a failed `COMMIT` means. Only a full disk proves that nothing was stored.
fn failure_to_commit(error: Error) -> Error {
    if error.kind == ErrorKind::OutOfSpace {
        return error;
    }
    error.reworded(
        ErrorKind::StateUnknown,
        "icefront lost its Index while storing this change. It may or may not have been made",
    )
}
