//! Versioned writes. One at a time holds the version, so each is planned on a snapshot that is exactly current.

use std::sync::Arc;
use std::time::Instant;

use icefront_core::audit::AccessEvent;
use icefront_core::catalog::Digest;
use icefront_core::error::{ErrorKind, Result};
use icefront_core::feed::Actor;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_core::time::Millis;

use crate::database::Transaction;
use crate::record_table::WriteContext;
use crate::records::{self, RowWrite};
use crate::sql::{Query, int, query, text, time};
use crate::{Index, tables, unavailable, versions};

/// The version's lock. Dropping it changes nothing.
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
    /// Statements that come after those of its changes.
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
        self.run(self.lock_version()).await?.ok_or_else(unavailable)
    }

    /// `None` if the snapshot is too far behind to catch up under the lock.
    async fn lock_version(&self) -> sqlx::Result<Option<Write<'_>>> {
        let queue = self.writing.lock().await;
        let base = self.snapshot();
        let began = Instant::now();
        let mut transaction = self.database.begin_write().await?;
        // A sequence would not do: its numbers commit out of order, and a replica could skip one for good.
        transaction.execute(versions::locking()).await?;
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
    /// Stores what a request with an `Idempotency-Key` came to. False if a copy of it got here first.
    pub async fn keep_receipt(&mut self, fingerprint: Digest, outcome: String) -> Result<bool> {
        let insert = tables::receipts::insert(fingerprint, outcome);
        Ok(self.index.run(self.transaction.execute(insert)).await? == 1)
    }

    /// Stores access events with the changes, or not at all.
    pub async fn keep_events(&mut self, events: &[AccessEvent]) -> Result<()> {
        self.execute_all(
            events
                .chunks(Index::EVENT_BATCH)
                .map(tables::access_events::insert)
                .collect(),
        )
        .await
    }

    pub(super) async fn execute_all(&mut self, statements: Vec<Query>) -> Result<()> {
        for statement in statements {
            self.index.run(self.transaction.execute(statement)).await?;
        }
        Ok(())
    }

    /// Stores the changes in their order, and shows them to this replica at once.
    pub async fn commit(mut self, changes: Vec<RecordWrite>) -> Result<Arc<IndexSnapshot>> {
        const LOG: &str = "INSERT INTO changes (version, table_name, id, at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        let at = Millis::now();
        let (version, statements) = versions::next(self.number);
        self.execute_all(statements.into()).await?;
        self.execute_all(records::free_names(&self.snapshot, &changes))
            .await?;
        let mut next = IndexSnapshot::clone(&self.snapshot);
        next.version = version;
        for change in &changes {
            let RowWrite { row, statement } = records::row_write(change);
            let log = query(
                LOG,
                [int(version.number), text(row.table), text(row.id), time(at)],
            );
            let context = WriteContext {
                before: &next,
                author: self.author.as_deref(),
                actor: self.actor.as_ref(),
            };

            let mut statements = vec![statement, log];
            statements.extend(records::side_effects(change, &context));
            self.execute_all(statements).await?;
            next.apply(change.clone());
        }
        let afterwards = std::mem::take(&mut self.afterwards);
        self.execute_all(afterwards).await?;
        let Self {
            index,
            transaction,
            snapshot: base,
            began,
            _queue,
            ..
        } = self;
        index.run(transaction.commit()).await.map_err(|error| {
            if error.kind == ErrorKind::OutOfSpace {
                return error;
            }
            ErrorKind::StateUnknown
                .with("icefront lost its Index while storing this change. It may or may not have been made")
        })?;
        index.halts.remember(
            version.number,
            changes.into_iter().map(|change| (change, at)),
        );
        let next = Arc::new(next);
        index.replica.publish(&base, next.clone(), began);
        Ok(next)
    }
}
