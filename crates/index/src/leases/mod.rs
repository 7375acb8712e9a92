//! Leases, by which a load need not ask the Index. The writer waits instead.
//!
//! `docs/reference/guarantees.md` has the argument. It rests on four rules:
//!
//! 1. A replica announces its term in the Index. A poll that finds that row is a lease, until one
//!    term after the poll was *sent*.
//! 2. Under a lease, a load of a quiet table asks nothing. An intent makes its table busy, and a
//!    poll brings every table that is busy or has been since the last.
//! 3. A writer looks for other replicas *after* it has committed. One that it does not find will
//!    see the write in its first poll.
//! 4. A commit is answered no sooner than their longest term after its table was known to be busy.
//!    A write that takes something away is answered once they have all applied it. If one has not,
//!    the answer comes after its term, and says until when that replica may go on without it.
//!
//! `state` has the decisions, `member` a serving replica's duties, and `waits` the writer's.

mod clock;
mod member;
#[cfg(test)]
mod model;
mod state;
mod waits;

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::Duration;

use arc_swap::ArcSwap;
use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::snapshot::IndexSnapshot;
use icefront_runtime::concurrency::Batches;
use icefront_runtime::config;
use icefront_runtime::telemetry::{METRICS, Wait};
use parking_lot::Mutex;
use tokio::sync::Notify;
use uuid::Uuid;

pub use self::clock::Moment;
use self::state::{Lease, LeaseState, Poll};
use crate::Index;
use crate::database::{Answer, Database};
use crate::sql::Query;
use crate::tables::last_intents::{self, Freshness, LastIntent};
use crate::tables::replicas;

/// The least time that a load waits for the Index, before it goes on without.
const MIN_PATIENCE: Duration = Duration::from_millis(250);

/// This process's part in the leases. One that does not serve takes none, but still waits for them.
pub struct Leases {
    pub replica: Uuid,
    has_joined: AtomicBool,
    /// The `beat` of the last announcement.
    beat: AtomicI64,
    /// Notified after each poll, which may leave something to announce.
    polled: Notify,
    poll_interval: Duration,
    state: Mutex<LeaseState>,
    /// A copy of the state's lease, which loads read with no lock.
    lease: ArcSwap<Lease>,
    /// The loads that must ask, and come at the same time, share a query.
    checks: Batches<Option<ObjectId>, Result<Freshness>>,
}

impl Leases {
    pub fn new(database: &Database, settings: &config::Index) -> Self {
        // The row has whole milliseconds.
        let millis = settings.lease.as_millis().try_into().unwrap_or(u64::MAX);
        Self {
            replica: Uuid::new_v4(),
            has_joined: AtomicBool::new(false),
            beat: AtomicI64::new(0),
            polled: Notify::new(),
            poll_interval: settings.poll_interval,
            state: Mutex::new(LeaseState::new(Duration::from_millis(millis))),
            lease: ArcSwap::default(),
            checks: database.batches(last_intents::check),
        }
    }

    /// Whether this process has announced itself as a serving replica.
    pub fn has_joined(&self) -> bool {
        self.has_joined.load(Ordering::Relaxed)
    }

    /// Whether the last poll found no other replica.
    pub fn is_alone(&self) -> bool {
        self.state.lock().others().next().is_none()
    }

    fn change<T>(&self, change: impl FnOnce(&mut LeaseState) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        self.lease.store(state.lease.clone().into());
        result
    }

    /// Returns the queries that begin a poll. The replica's own row must be read before all else,
    /// and the number of the last sweep before the tables.
    pub fn poll_queries(&self) -> Vec<Query> {
        let state = self.state.lock();
        let mut queries = vec![replicas::select_with_last_sweep()];
        if self.has_joined() && !state.term.is_zero() {
            queries.push(last_intents::select_since(state.last_sweep));
        }
        queries
    }

    /// Reads the answers to [`Self::poll_queries`], which have just come.
    pub fn read_poll(&self, sent: Moment, answers: &[Answer]) -> sqlx::Result<Poll> {
        let (all, last_sweep) = replicas::read_with_last_sweep(&answers[0].rows)?;
        let (own, others): (Vec<_>, _) =
            all.into_iter().partition(|one| one.replica == self.replica);
        let tables = answers.get(1).map_or(&[][..], |answer| &answer.rows);
        Ok(Poll {
            sent,
            received: Moment::now(),
            announced_term: own.first().map(|own| own.term),
            others,
            last_sweep,
            tables: tables
                .iter()
                .map(last_intents::read)
                .collect::<sqlx::Result<_>>()?,
        })
    }

    /// Renews the lease. `snapshot` is published, and no older than the poll. Returns whether
    /// writers will find this replica.
    pub fn apply(&self, poll: &Poll, snapshot: &IndexSnapshot) -> bool {
        let (term, is_listed) = self.change(|state| {
            state.apply(poll);
            let exists = |dataset| snapshot.dataset(dataset).is_some();
            state.forget_removed(snapshot.datasets().len(), exists);
            (state.term, state.is_listed(poll))
        });
        METRICS.lease_term.set(term.as_secs_f64());
        METRICS
            .other_replicas
            .set(poll.others.len().try_into().unwrap_or(i64::MAX));
        self.polled.notify_one();
        is_listed
    }

    /// Notes this replica's own intents, which the Index has just stored. Returns the moment from
    /// which every lease of a replica with this `term` has their tables as busy.
    pub fn note_intents(&self, intents: &[LastIntent], term: Duration) -> Moment {
        let busy_since = self.change(|state| {
            let now = Moment::now();
            let each = intents.iter().map(|intent| state.note_intent(*intent, now));
            each.max().unwrap_or_default()
        });
        busy_since + term
    }

    /// Notes that this replica has just made these tables busy, with intents that it has not read.
    pub fn note_busy(&self, datasets: &[ObjectId]) {
        let intents: Vec<_> = datasets.iter().copied().map(LastIntent::unread).collect();
        self.note_intents(&intents, Duration::ZERO);
    }
}

impl Index {
    /// Returns what a load must know so as to miss nothing that was answered before this was
    /// called. The Index is asked only if the table is busy, or the lease has ended. Returns `None`
    /// if it cannot say in time.
    pub async fn freshness(&self, dataset: Option<ObjectId>) -> Option<Freshness> {
        match self.leased_freshness(dataset) {
            Some(freshness) => Some(freshness),
            // Boxed, so that a load under a lease does not carry room for it.
            None => Box::pin(self.ask_for_freshness(dataset)).await,
        }
    }

    fn leased_freshness(&self, dataset: Option<ObjectId>) -> Option<Freshness> {
        let lease = self.leases.lease.load();
        if !lease.holds_at(Moment::now()) {
            return None;
        }
        let table_version = match dataset {
            Some(dataset) => Some(lease.table_version(dataset)?),
            None => None,
        };
        // The snapshot is read after the lease, and so is no older.
        Some(Freshness {
            version: self.known_version(),
            table_version,
        })
    }

    async fn ask_for_freshness(&self, dataset: Option<ObjectId>) -> Option<Freshness> {
        if !self.is_reachable() {
            return None;
        }
        METRICS.index_checks.inc();
        let _waiting = Wait::Index.begin();
        let answer = tokio::time::timeout(self.load_patience(), self.leases.checks.submit(dataset));
        answer.await.ok()??.ok()
    }

    /// How long a load waits for the Index before it goes on without.
    pub fn load_patience(&self) -> Duration {
        self.leases.state.lock().term.max(MIN_PATIENCE)
    }
}
