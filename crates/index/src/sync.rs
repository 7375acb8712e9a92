//! Keeps the snapshot current, at the cost of what changed.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use icefront_core::error::Result;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite, Version};
use icefront_runtime::concurrency::{PerThread, blocking};
use icefront_runtime::telemetry::{METRICS, Wait};
use parking_lot::Mutex;
use tokio::time::timeout;

use crate::database::{Answer, Transaction};
use crate::leases::Moment;
use crate::records::record_tables;
use crate::sql::{Row, only, query};
use crate::versions::{self, Position};
use crate::{Index, LONG_TIMEOUT, change_log, unavailable, with_timeout};

/// This replica's snapshot, and what is known of how current it is.
pub struct Replica {
    snapshot: ArcSwap<IndexSnapshot>,
    /// A shallow copy of the snapshot for each thread, so that threads share no reference count.
    copies: PerThread<Option<Arc<IndexSnapshot>>>,
    publishing: Mutex<()>,
    /// The [`Moment`] at which the snapshot was last known to be current, in milliseconds.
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
        Self {
            snapshot: ArcSwap::default(),
            copies: PerThread::default(),
            publishing: Mutex::default(),
            confirmed: AtomicU64::new(0),
            reachable: AtomicBool::new(true),
            loads: AtomicU64::new(0),
            last_check: tokio::sync::Mutex::new(Check {
                began: Instant::now(),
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

    /// Publishes `next`, which was built from `base`. It may have a lower version than `base` only
    /// if the Index was restored from a backup.
    pub fn publish(&self, base: &Arc<IndexSnapshot>, next: Arc<IndexSnapshot>) {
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
    }

    /// Notes that the snapshot was current at this moment.
    pub fn confirm(&self, as_of: Moment) {
        self.confirmed.fetch_max(as_of.millis(), Ordering::Relaxed);
    }
}

impl Index {
    /// Returns how long ago the snapshot was last known to be current.
    pub fn staleness(&self) -> Duration {
        let confirmed = self.replica.confirmed.load(Ordering::Relaxed);
        Duration::from_millis(Moment::now().millis().saturating_sub(confirmed))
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

    /// Makes the snapshot and the lease at least as new as the Index was when this was called.
    /// Callers that come at the same time share a check, but only one that began after they
    /// came.
    pub async fn refresh(&self) -> Result<()> {
        let arrived = Instant::now();
        let waiting = Wait::Index.begin();
        let mut last = self.replica.last_check.lock().await;
        drop(waiting);
        if last.began <= arrived {
            let began = Instant::now();
            let outcome = Box::pin(self.check()).await;
            self.replica
                .reachable
                .store(outcome.is_ok(), Ordering::Relaxed);
            *last = Check { began, outcome };
        }
        last.outcome.clone()
    }

    /// Refreshes the snapshot before a read is refused, since another replica may have added what
    /// the read lacks. If the Index cannot say, this fails, unless no other replica was serving.
    pub async fn refresh_before_refusing(&self) -> Result<()> {
        let is_current = self.is_reachable()
            && matches!(timeout(self.timeout, self.refresh()).await, Ok(Ok(())));
        if is_current || self.leases.is_alone() {
            Ok(())
        } else {
            Err(unavailable("it could not confirm a refusal"))
        }
    }

    /// Polls the Index, publishes a snapshot of its version, and then renews the lease.
    async fn check(&self) -> Result<()> {
        let base = self.snapshot();
        let mut queries = self.leases.poll_queries();
        queries.push(versions::select_position(base.version));

        let polling = async {
            let sent = Moment::now();
            let mut answers = self.database.poll(queries).await?;
            let rows = answers.pop().unwrap_or_default().rows;
            let position = versions::read_position(only(&rows)?, base.version)?;
            Ok((self.leases.read_poll(sent, &answers)?, position))
        };
        let (poll, (version, position)) = self.run(polling).await?;

        let next = match position {
            Position::Same => Some(base.clone()),
            Position::Ahead => {
                let _waiting = Wait::Index.begin();
                with_timeout(LONG_TIMEOUT, self.catch_up(&base)).await?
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
            Some(next) => self.replica.publish(&base, next),
            None => with_timeout(LONG_TIMEOUT, self.load()).await?,
        }

        // A serving replica that writers do not find would be left out of a revoke's answer.
        if self.leases.apply(&poll, &self.snapshot()) || !self.leases.has_joined() {
            self.replica.confirm(poll.sent);
        }
        Ok(())
    }

    async fn begin_catch_up(&self) -> sqlx::Result<Transaction> {
        let reading = self.database.begin_catch_up().await?;
        Ok(reading.with_limit(LONG_TIMEOUT))
    }

    /// Reads every record: at the start, and when the snapshot is too far behind to catch up.
    pub(super) async fn load(&self) -> sqlx::Result<()> {
        let base = self.snapshot();
        let mut reading = self.begin_catch_up().await?;
        let state = query("SELECT last_version, last_token FROM index_state", []);
        let version = versions::read(only(&reading.fetch(state).await?)?)?;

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
        reading.commit(Vec::new()).await?;

        let snapshot = blocking(move || IndexSnapshot::build(version, &datasets, others)).await;
        self.halts.start_at(version.number);
        self.replica.publish(&base, Arc::new(snapshot));
        self.replica.loads.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    /// Returns `base` brought up to date in one round trip, or `None` if the log of changes cannot
    /// do that.
    async fn catch_up(&self, base: &IndexSnapshot) -> sqlx::Result<Option<Arc<IndexSnapshot>>> {
        let mut queries = change_log::select(base.version.number);
        queries.push(versions::select_position(base.version));
        let mut answers = self.begin_catch_up().await?.commit(queries).await?;

        let rows = answers.pop().unwrap_or_default().rows;
        match versions::read_position(only(&rows)?, base.version)? {
            (version, Position::Ahead | Position::Same) => {
                self.with_changes(base, version, answers).map(Some)
            }
            (_, Position::FarAhead | Position::WentBack) => Ok(None),
        }
    }

    /// Returns `base` at `version`, by the answers to [`change_log::select`].
    pub(super) fn with_changes(
        &self,
        base: &IndexSnapshot,
        version: Version,
        answers: Vec<Answer>,
    ) -> sqlx::Result<Arc<IndexSnapshot>> {
        let changed = change_log::read(answers)?;
        let mut next = base.clone();
        next.version = version;
        for (write, _) in &changed {
            next.apply(write.clone());
        }
        self.halts.remember(version.number, changed);
        Ok(Arc::new(next))
    }
}
