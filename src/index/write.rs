//! Versioned writes. One at a time holds the version, so each is planned on a snapshot that is exactly current.

use std::sync::Arc;
use std::time::Instant;

use super::database::Transaction;
use super::sql::{int, query, text, time};
use super::{Index, sync, tables, unavailable, versions};
use crate::model::{AccessEvent, Actor, Change, Digest, ErrorKind, IndexSnapshot, Millis, Result};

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
        let (base, began) = (self.snapshot(), Instant::now());
        let mut transaction = self.database.begin_write().await?;
        // A sequence would not do: its numbers commit out of order, and a replica could skip one for good.
        transaction.execute(versions::locking()).await?;
        let Some(snapshot) = sync::catch_up(&mut transaction, &base).await? else { return Ok(None) };
        self.replica.publish(&base, snapshot.clone(), began);
        Ok(Some(Write {
            index: self,
            transaction,
            snapshot,
            author: None,
            actor: None,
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
        for batch in events.chunks(Index::EVENT_BATCH) {
            self.index.run(self.transaction.execute(tables::access_events::insert(batch))).await?;
        }
        Ok(())
    }

    /// Stores the changes in their order, and shows them to this replica at once.
    pub async fn commit(self, changes: Vec<Change>) -> Result<Arc<IndexSnapshot>> {
        const LOG: &str = "INSERT INTO changes (version, table_name, id, at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        let Self { index, mut transaction, snapshot: base, author, actor, began, _queue } = self;
        let mut next = IndexSnapshot::clone(&base);
        let (version, statements) = versions::next(base.version.number + 1);
        next.version = version;
        for statement in statements.into_iter().chain(tables::freeing_names(&base, &changes)) {
            index.run(transaction.execute(statement)).await?;
        }
        for change in changes {
            let (table, id, store) = tables::store(&change);
            let log = query(LOG, [int(next.version.number), text(table), text(id), time(Millis::now())]);
            index.run(transaction.execute(store)).await?;
            index.run(transaction.execute(log)).await?;
            for statement in tables::side_effects(&change, &next, author.as_deref(), actor.as_ref()) {
                index.run(transaction.execute(statement)).await?;
            }
            next.apply(change);
        }
        index.run(transaction.commit()).await.map_err(|error| {
            if error.kind == ErrorKind::OutOfSpace {
                return error;
            }
            ErrorKind::StateUnknown
                .with("icefront lost its Index while storing this change. It may or may not have been made")
        })?;
        let next = Arc::new(next);
        index.replica.publish(&base, next.clone(), began);
        Ok(next)
    }
}
