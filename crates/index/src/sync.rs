//! Keeps the snapshot current, at the cost of what changed.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use icefront_core::error::Result;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite, Version};
use icefront_core::time::Millis;
use icefront_runtime::concurrency::{PerThread, blocking};
use icefront_runtime::telemetry::{METRICS, Wait};
use parking_lot::Mutex;

use crate::database::Transaction;
use crate::records::record_tables;
use crate::sql::{Row, int, only, query, text, time};
use crate::tables::journal;
use crate::versions::{self, Position};
use crate::{Index, with_timeout};

/// The time-out for loading every record, which takes longer the larger the Index is.
const LOAD_TIMEOUT: Duration = Duration::from_mins(10);

/// This replica's snapshot, and what is known of how current it is.
pub struct Replica {
    snapshot: ArcSwap<IndexSnapshot>,
    /// A shallow copy of the snapshot for each thread, so that threads share no reference count.
    copies: PerThread<Option<Arc<IndexSnapshot>>>,
    publishing: Mutex<()>,
    epoch: Instant,
    /// When the snapshot was last known to be current, in milliseconds after `epoch`.
    confirmed: AtomicU64,
    /// Whether the last check got an answer.
    reachable: AtomicBool,
    /// How often every record has been read.
    loads: AtomicU64,
    last_check: tokio::sync::Mutex<Check>,
}

/// One check of the Index for a newer version.
struct Check {
    began: Instant,
    outcome: Result<()>,
}

impl Replica {
    pub fn new() -> Self {
        let epoch = Instant::now();
        Self {
            snapshot: ArcSwap::default(),
            copies: PerThread::default(),
            publishing: Mutex::default(),
            epoch,
            confirmed: AtomicU64::new(0),
            reachable: AtomicBool::new(true),
            loads: AtomicU64::new(0),
            last_check: tokio::sync::Mutex::new(Check {
                began: epoch,
                outcome: Ok(()),
            }),
        }
    }

    pub fn current(&self) -> Arc<IndexSnapshot> {
        self.snapshot.load_full()
    }

    /// Returns the calling thread's copy of the snapshot.
    pub fn thread_copy(&self) -> Arc<IndexSnapshot> {
        self.copies
            .lock_local()
            .get_or_insert_with(|| Arc::new(IndexSnapshot::clone(&self.snapshot.load())))
            .clone()
    }

    /// Publishes `next`, which was built from `base` and was current at `as_of`. It may have a
    /// lower version than `base` only if the Index was restored from a backup.
    pub fn publish(&self, base: &Arc<IndexSnapshot>, next: Arc<IndexSnapshot>, as_of: Instant) {
        let _one_at_a_time = self.publishing.lock();
        let current = self.current();
        let is_next = Arc::ptr_eq(&current, base) || next.version.number > current.version.number;
        if is_next && !Arc::ptr_eq(&current, &next) {
            let datasets = next.datasets().len().try_into().unwrap_or(i64::MAX);
            METRICS.datasets.set(datasets);
            self.snapshot.store(next);
            for mut copy in self.copies.all() {
                *copy = None;
            }
        }

        let millis = as_of
            .duration_since(self.epoch)
            .as_millis()
            .try_into()
            .unwrap_or(u64::MAX);
        self.confirmed.fetch_max(millis, Ordering::Relaxed);
    }
}

impl Index {
    /// Returns how long ago the snapshot was last known to be current.
    pub fn staleness(&self) -> Duration {
        let confirmed = Duration::from_millis(self.replica.confirmed.load(Ordering::Relaxed));
        self.replica.epoch.elapsed().saturating_sub(confirmed)
    }

    /// Returns how often this replica has read every record. Whenever that grows, whatever else was
    /// derived from the Index is in doubt.
    pub fn loads(&self) -> u64 {
        self.replica.loads.load(Ordering::Relaxed)
    }

    /// Whether the last check got an answer.
    pub fn is_reachable(&self) -> bool {
        self.replica.reachable.load(Ordering::Relaxed)
    }

    /// Makes the snapshot at least as new as the Index was when this was called. Callers that come
    /// at the same time share a check, but only one that began after they came.
    pub async fn refresh(&self) -> Result<()> {
        let arrived = Instant::now();
        let waiting = Wait::Index.begin();
        let mut last = self.replica.last_check.lock().await;
        drop(waiting);
        if last.began <= arrived {
            let began = Instant::now();
            let outcome = Box::pin(self.check(began)).await;
            self.replica
                .reachable
                .store(outcome.is_ok(), Ordering::Relaxed);
            *last = Check { began, outcome };
        }
        last.outcome.clone()
    }

    /// Asks the Index for its version, and publishes a snapshot of that version.
    async fn check(&self, began: Instant) -> Result<()> {
        let base = self.snapshot();
        let select = versions::select_position(base.version);
        let read = |row: &Row| versions::read_position(row, base.version);
        let (version, position) = self.select_one(select, read).await?;

        let next = match position {
            Position::Same => Some(base.clone()),
            Position::Ahead => {
                let catch_up = async {
                    let mut reading = self.database.begin_read().await?;
                    let next = self.catch_up(&mut reading, &base).await?;
                    reading.commit().await?;
                    Ok(next)
                };
                self.run(catch_up).await?
            }
            Position::FarAhead => None,
            Position::WentBack => {
                self.halts.went_back_from(base.version.number);
                METRICS.index_rewinds.inc();
                tracing::warn!(
                    had = base.version.number,
                    has = version.number,
                    "the Index has gone back in time, as after a restore; loading it again"
                );
                None
            }
        };

        match next {
            Some(next) => self.replica.publish(&base, next, began),
            None => with_long_timeout(self.load()).await?,
        }
        Ok(())
    }

    /// Reads every record: at the start, and when the log of changes no longer reaches back to the
    /// snapshot.
    pub(super) async fn load(&self) -> sqlx::Result<()> {
        let base = self.snapshot();
        let began = Instant::now();
        let mut reading = self.database.begin_read().await?;
        let (version, _) = fetch_position(&mut reading, base.version).await?;

        let mut datasets = Vec::new();
        let mut others = Vec::new();
        for table in record_tables() {
            let take = |row: &Row| {
                match (table.read)(row)? {
                    RecordWrite::Dataset(dataset) => datasets.push(dataset),
                    other => others.push(other),
                }
                Ok(ControlFlow::Continue(()))
            };
            let select = query(&table.select(table.in_snapshot), []);
            reading.visit(select, take).await?;
        }
        reading.commit().await?;

        let snapshot = blocking(move || IndexSnapshot::build(version, &datasets, others)).await;
        self.halts.start_at(version.number);
        self.replica.publish(&base, Arc::new(snapshot), began);
        self.replica.loads.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    /// Returns `base` brought up to date, or `None` if the log of changes cannot do that. Nothing
    /// that the transaction sees may change meanwhile.
    pub(super) async fn catch_up(
        &self,
        transaction: &mut Transaction,
        base: &Arc<IndexSnapshot>,
    ) -> sqlx::Result<Option<Arc<IndexSnapshot>>> {
        let (version, position) = fetch_position(transaction, base.version).await?;
        match position {
            Position::Same => return Ok(Some(base.clone())),
            Position::FarAhead | Position::WentBack => return Ok(None),
            Position::Ahead => {}
        }

        let changed = changed_after(transaction, base.version.number).await?;
        let mut next = IndexSnapshot::clone(base);
        next.version = version;
        for (write, _) in &changed {
            next.apply(write.clone());
        }
        self.halts.remember(version.number, changed);
        Ok(Some(Arc::new(next)))
    }

    /// Prunes the log of changes. A replica that is further behind than the log loads everything
    /// again.
    ///
    /// A change goes if it is older than `before`. One that the journal lacks must also be older
    /// than `unjournaled_before`.
    pub async fn prune_changes(&self, before: Millis, unjournaled_before: Millis) -> Result<()> {
        let newest = format!(
            "SELECT COALESCE(MAX(version), 0) AS version FROM changes WHERE at < $1 \
             AND (at < $2 OR COALESCE(version < (SELECT MIN(version) {}), TRUE))",
            journal::unjournaled()
        );
        let newest = query(&newest, [time(before), time(unjournaled_before)]);
        let version = self.select_one(newest, |row| row.int("version")).await?;
        if version < 1 {
            return Ok(());
        }

        // Replicas must learn where the log begins before any of it goes.
        for statement in [
            "UPDATE index_state SET changes_after = $1 WHERE changes_after < $1",
            "DELETE FROM changes WHERE version <= $1",
            "DELETE FROM index_versions WHERE version < $1",
        ] {
            self.execute(query(statement, [int(version)])).await?;
        }
        Ok(())
    }
}

/// Runs queries whose time grows with the size of the Index.
pub(super) async fn with_long_timeout<T>(
    queries: impl Future<Output = sqlx::Result<T>>,
) -> Result<T> {
    with_timeout(LOAD_TIMEOUT, queries).await
}

async fn fetch_position(
    transaction: &mut Transaction,
    known: Version,
) -> sqlx::Result<(Version, Position)> {
    let rows = transaction.fetch(versions::select_position(known)).await?;
    versions::read_position(only(&rows)?, known)
}

/// Returns each record that has changed after this version, as it is now, with the time of its last
/// change.
pub(super) async fn changed_after(
    transaction: &mut Transaction,
    version: i64,
) -> sqlx::Result<Vec<(RecordWrite, Millis)>> {
    let log = "SELECT table_name, id, COALESCE(made_at, at) AS at FROM changes \
        WHERE version > $1 ORDER BY version";
    let mut times_by_table = BTreeMap::<String, BTreeMap<String, Millis>>::new();
    for row in transaction.fetch(query(log, [int(version)])).await? {
        let times = times_by_table.entry(row.text("table_name")?).or_default();
        times.insert(row.text("id")?, row.time("at")?);
    }

    let is_logged = "id IN (SELECT id FROM changes WHERE version > $1 AND table_name = $2)";
    let mut changed = Vec::new();
    for table in record_tables() {
        let Some(mut times) = times_by_table.remove(table.name) else {
            continue;
        };
        let select = query(&table.select(is_logged), [int(version), text(table.name)]);
        for row in transaction.fetch(select).await? {
            let at = times.remove(row.str("id")?).unwrap_or_default();
            changed.push(((table.read)(&row)?, at));
        }

        // A record that is in the log and has no row was removed.
        for (id, at) in times {
            if let Some(removal) = (table.removal)(&id) {
                changed.push((removal, at));
            }
        }
    }
    Ok(changed)
}
