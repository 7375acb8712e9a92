//! Keeps the snapshot current, at the cost of what changed.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use icefront_core::error::Result;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite, Version};
use icefront_core::time::Millis;
use icefront_runtime::concurrency::{PerThread, blocking};
use icefront_runtime::telemetry::{METRICS, Wait};

use crate::database::Transaction;
use crate::records::record_tables;
use crate::sql::{Row, int, only, query, text, time};
use crate::tables::journal;
use crate::versions::{self, Standing};
use crate::{Index, within};

/// Loading everything takes as long as the Index is large, and is not held to the time-out of a query.
const LOAD_TIMEOUT: Duration = Duration::from_mins(10);

pub struct Replica {
    snapshot: ArcSwap<IndexSnapshot>,
    /// Shallow copies of it, each with a count of references of its own.
    copies: PerThread<Option<Arc<IndexSnapshot>>>,
    publishing: Mutex<()>,
    epoch: Instant,
    /// When the snapshot was last known to be current, in milliseconds after `epoch`.
    confirmed: AtomicU64,
    reachable: AtomicBool,
    loads: AtomicU64,
    /// When the last check began, and what it came to.
    last_check: tokio::sync::Mutex<(Instant, Result<()>)>,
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
            last_check: tokio::sync::Mutex::new((epoch, Ok(()))),
        }
    }

    pub fn current(&self) -> Arc<IndexSnapshot> {
        self.snapshot.load_full()
    }

    pub fn own_copy(&self) -> Arc<IndexSnapshot> {
        self.copies
            .own()
            .get_or_insert_with(|| Arc::new(IndexSnapshot::clone(&self.snapshot.load())))
            .clone()
    }

    /// Publishes `next`, which was built from `base` and was current at `as_of`. It may have a lower version
    /// than `base` only if the Index was restored from a backup.
    pub fn publish(&self, base: &Arc<IndexSnapshot>, next: Arc<IndexSnapshot>, as_of: Instant) {
        let _one_at_a_time = self
            .publishing
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let current = self.current();
        let is_next = Arc::ptr_eq(&current, base) || next.version.number > current.version.number;
        if is_next && !Arc::ptr_eq(&current, &next) {
            METRICS
                .datasets
                .set(next.datasets().len().try_into().unwrap_or(i64::MAX));
            self.snapshot.store(next);
            self.copies.all().for_each(|mut copy| *copy = None);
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
    pub fn staleness(&self) -> Duration {
        let confirmed = Duration::from_millis(self.replica.confirmed.load(Ordering::Relaxed));
        self.replica.epoch.elapsed().saturating_sub(confirmed)
    }

    /// How often this replica has read everything. Whatever else was derived from the Index before then is in doubt.
    pub fn loads(&self) -> u64 {
        self.replica.loads.load(Ordering::Relaxed)
    }

    /// Whether the last check got an answer.
    pub fn is_reachable(&self) -> bool {
        self.replica.reachable.load(Ordering::Relaxed)
    }

    /// Makes the snapshot at least as new as the Index was when this was called. Callers that come at the same
    /// time share a check, but only one that began after they came.
    pub async fn refresh(&self) -> Result<()> {
        let arrived = Instant::now();
        let waiting = Wait::Index.begin();
        let mut last = self.replica.last_check.lock().await;
        drop(waiting);
        if last.0 <= arrived {
            let began = Instant::now();
            let outcome = Box::pin(self.check(began)).await;
            self.replica
                .reachable
                .store(outcome.is_ok(), Ordering::Relaxed);
            *last = (began, outcome);
        }
        last.1.clone()
    }

    async fn check(&self, began: Instant) -> Result<()> {
        let base = self.snapshot();
        let (version, standing) = self
            .select_one(versions::select(base.version), |row| {
                versions::standing(row, base.version)
            })
            .await?;
        let next = match standing {
            Standing::Same => Some(base.clone()),
            Standing::Ahead(_) => {
                let read = async {
                    let mut reading = self.database.begin_read().await?;
                    let next = self.catch_up(&mut reading, &base).await?;
                    reading.commit().await.map(|()| next)
                };
                self.run(read).await?
            }
            Standing::FarAhead => None,

            Standing::WentBack => {
                self.halts.went_back_from(base.version.number);
                METRICS.index_rewinds.inc();
                let had = base.version.number;
                let has = version.number;
                tracing::warn!(
                    had,
                    has,
                    "the Index has gone back in time, as after a restore; loading it again"
                );
                None
            }
        };
        match next {
            Some(next) => self.replica.publish(&base, next, began),
            None => at_length(self.load()).await?,
        }
        Ok(())
    }

    /// Reads every record: at the start, and when the log of changes no longer reaches back to the snapshot.
    pub(super) async fn load(&self) -> sqlx::Result<()> {
        let base = self.snapshot();
        let began = Instant::now();
        let mut reading = self.database.begin_read().await?;
        let (version, _) = standing(&mut reading, base.version).await?;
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
            reading
                .visit(query(&table.select(table.in_snapshot), []), take)
                .await?;
        }
        reading.commit().await?;
        let snapshot = blocking(move || IndexSnapshot::build(version, &datasets, others)).await;
        self.halts.start_at(version.number);
        self.replica.publish(&base, Arc::new(snapshot), began);
        self.replica.loads.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    /// Forgets changes that are older than `before`, and those that the journal lacks only if they are older than
    /// `unjournaled_before`. A replica that is further behind loads everything again.
    pub async fn prune_changes(&self, before: Millis, unjournaled_before: Millis) -> Result<()> {
        let newest = format!(
            "SELECT COALESCE(MAX(version), 0) AS version FROM changes WHERE at < $1 \
             AND (at < $2 OR COALESCE(version < (SELECT MIN(version) {}), TRUE))",
            journal::unjournaled()
        );
        let newest = query(&newest, [time(before), time(unjournaled_before)]);
        if let [version @ (1..)] = self.select(newest, |row| row.int("version")).await?[..] {
            self.execute(query(
                "UPDATE index_state SET changes_after = $1 WHERE changes_after < $1",
                [int(version)],
            ))
            .await?;
            self.execute(query(
                "DELETE FROM changes WHERE version <= $1",
                [int(version)],
            ))
            .await?;
            self.execute(query(
                "DELETE FROM index_versions WHERE version < $1",
                [int(version)],
            ))
            .await?;
        }
        Ok(())
    }
}

async fn standing(
    transaction: &mut Transaction,
    known: Version,
) -> sqlx::Result<(Version, Standing)> {
    versions::standing(
        only(&transaction.fetch(versions::select(known)).await?)?,
        known,
    )
}

/// Runs queries that take as long as the Index is large.
pub(super) async fn at_length<T>(queries: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    within(LOAD_TIMEOUT, queries).await
}

impl Index {
    /// `base` brought up to date, or `None` if the log of changes cannot do that. Nothing that the transaction sees may
    /// change meanwhile.
    pub(super) async fn catch_up(
        &self,
        transaction: &mut Transaction,
        base: &Arc<IndexSnapshot>,
    ) -> sqlx::Result<Option<Arc<IndexSnapshot>>> {
        let version = match standing(transaction, base.version).await?.1 {
            Standing::Same => return Ok(Some(base.clone())),
            Standing::Ahead(version) => version,
            Standing::FarAhead | Standing::WentBack => return Ok(None),
        };
        let changed = changed_after(transaction, base.version.number).await?;
        let mut next = IndexSnapshot::clone(base);
        next.version = version;
        for (change, _) in &changed {
            next.apply(change.clone());
        }
        self.halts.remember(version.number, changed);
        Ok(Some(Arc::new(next)))
    }
}

/// Each record that has changed after this version, as it is now, with the time of its last change.
pub(super) async fn changed_after(
    transaction: &mut Transaction,
    version: i64,
) -> sqlx::Result<Vec<(RecordWrite, Millis)>> {
    let mut touched = BTreeMap::<String, BTreeMap<String, Millis>>::new();
    let log = "SELECT table_name, id, COALESCE(made_at, at) AS at FROM changes WHERE version > $1 ORDER BY version";
    for row in transaction.fetch(query(log, [int(version)])).await? {
        touched
            .entry(row.text("table_name")?)
            .or_default()
            .insert(row.text("id")?, row.time("at")?);
    }
    let mut changed = Vec::new();
    for table in record_tables() {
        let Some(mut ids) = touched.remove(table.name) else {
            continue;
        };
        let select =
            table.select("id IN (SELECT id FROM changes WHERE version > $1 AND table_name = $2)");
        for row in transaction
            .fetch(query(&select, [int(version), text(table.name)]))
            .await?
        {
            changed.push((
                (table.read)(&row)?,
                ids.remove(row.str("id")?).unwrap_or_default(),
            ));
        }
        changed.extend(
            ids.into_iter()
                .filter_map(|(id, at)| Some(((table.removal)(&id)?, at))),
        );
    }
    Ok(changed)
}
