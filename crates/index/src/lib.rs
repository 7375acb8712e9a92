//! The Index: the gateway's own database, and the snapshot of it that requests read.
//!
//! All of icefront's SQL is in this crate. `write` makes new versions, and `sync` follows those of
//! other replicas. `leases` lets a load go without asking, and makes writers wait for that. `records`
//! maps each kind of record to its table in `tables`. `database` has all
//! that differs between SQLite and PostgreSQL.

mod change_log;
mod database;
mod halt;
mod journal_entries;
mod leases;
mod record_table;
mod records;
mod sql;
mod statements;
mod sync;
mod tables;
#[cfg(test)]
mod tests;
mod versions;
mod write;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use icefront_core::error::{Blame, Error, ErrorKind, Result};
use icefront_core::snapshot::{IndexSnapshot, Version};
use icefront_runtime::concurrency::Batches;
use icefront_runtime::config;
use icefront_runtime::telemetry::{METRICS, Trace, Wait};

use self::database::Database;
pub use self::database::as_admin_read;
pub use self::halt::Halt;
use self::halt::Halts;
pub use self::journal_entries::{Batch, Entry, Missed};
use self::leases::Leases;
pub use self::leases::Moment;
use self::sync::Replica;
pub use self::tables::copies::CopyRow;
pub use self::tables::counts::{Counted, DueCount, SnapshotRows};
pub use self::tables::details::{Revision, StaleMark, StoredDetails};
pub use self::tables::event_pages::{EventFilter, EventScope};
pub use self::tables::feed::FeedFilter;
pub use self::tables::inputs::Direction;
use self::tables::intents::LedgerWrites;
pub use self::tables::intents::{Intent, IntentResult, RecordedIntent, Settlement};
pub use self::tables::jobs::JobFilter;
pub use self::tables::journal::{JournalHome, JournalState};
pub use self::tables::last_intents::{Freshness, TableVersion};
pub use self::tables::ledger::{HistoryRange, LedgerFilter};
pub use self::tables::past::Changing;
pub use self::tables::runs::ReportedRun;
pub use self::tables::seen_users::SeenUser;
pub use self::tables::table_locks::{LockMode, OpenCommits, TableLock};
pub use self::tables::undos::UndoRow;
pub use self::tables::usage::{DueSurvey, StoredUsage, Surveyed};
pub use self::tables::watches::{Conclusion, competing_once_key};
pub use self::write::{Stored, Write};

/// The time limit for reading records, which takes longer the more there are.
const LONG_TIMEOUT: Duration = Duration::from_mins(10);

/// The right to read the whole snapshot, and to change it.
///
/// [`Index::open`] gives out the only one, and `app` shares it with `auth` and `authorize`
/// alone. So holding the [`Index`] shows no one's names or grants.
#[derive(Clone)]
pub struct Snapshots(Arc<Index>);

impl Snapshots {
    /// Returns the snapshot, however old it is. Decisions use [`Self::trusted`].
    pub fn latest(&self) -> Arc<IndexSnapshot> {
        self.0.replica.thread_copy()
    }

    /// Returns the snapshot, unless the replica is halted or has not heard from the Index for too
    /// long.
    pub fn trusted(&self) -> Result<Arc<IndexSnapshot>> {
        // It is taken first, since a replica halts before it publishes a snapshot that has gone
        // back.
        let snapshot = self.latest();
        self.0.refuse_if_halted()?;
        self.0.check_fresh()?;
        Ok(snapshot)
    }

    /// Begins a write. Until that ends, its snapshot is exactly current.
    pub async fn write(&self) -> Result<Write<'_>> {
        let write = self.0.write().await?;
        self.0.refuse_if_halted()?;
        Ok(write)
    }

    /// Like [`Self::write`], for the one write that a halted replica may make.
    pub async fn write_recovery(&self) -> Result<Write<'_>> {
        self.0.write().await
    }

    pub fn index(&self) -> &Arc<Index> {
        &self.0
    }
}

/// One replica's connection to the Index.
pub struct Index {
    database: Database,
    replica: Replica,
    halts: Halts,
    ledger: LedgerWrites,
    leases: Leases,
    /// Writers of one replica queue here, so that they do not hold connections while they wait for
    /// the row lock.
    write_queue: tokio::sync::Mutex<()>,
    timeout: Duration,
    max_staleness: Duration,
    out_of_space: AtomicBool,
}

impl Index {
    /// Connects, migrates, and loads the snapshot.
    pub async fn open(settings: &config::Index) -> anyhow::Result<Snapshots> {
        let database = Database::open(settings).await?;
        let leases = Leases::new(&database, settings);
        let index = Self {
            ledger: LedgerWrites::new(&database, leases.replica),
            leases,
            database,
            replica: Replica::new(),
            halts: Halts::default(),
            write_queue: tokio::sync::Mutex::default(),
            timeout: settings.timeout,
            max_staleness: settings.max_staleness,
            out_of_space: AtomicBool::new(false),
        };
        let began = Moment::now();
        index.load().await?;
        index.replica.confirm(began);
        Ok(Snapshots(Arc::new(index)))
    }

    fn snapshot(&self) -> Arc<IndexSnapshot> {
        self.replica.current()
    }

    /// Returns the version of the snapshot that this replica has.
    pub fn known_version(&self) -> Version {
        self.replica.thread_copy().version
    }

    /// Fails if the Index has been silent for too long to go by the snapshot.
    pub fn check_fresh(&self) -> Result<()> {
        if self.staleness() > self.max_staleness {
            Err(unavailable(
                "the snapshot is older than `index.max_staleness`",
            ))
        } else {
            Ok(())
        }
    }

    /// Whether a write has found no room, and none has succeeded since.
    pub fn is_out_of_space(&self) -> bool {
        self.out_of_space.load(Ordering::Relaxed)
    }

    /// Tests whether there is room again, if a write has found none.
    ///
    /// A replica that is out of space is not ready, and so gets no writes that could show that.
    pub async fn check_space(&self) -> Result<()> {
        if self.is_out_of_space() {
            self.try_writing().await?;
            self.out_of_space.store(false, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Returns the schema that the Index is in, on PostgreSQL.
    pub fn schema(&self) -> Option<&str> {
        self.database.schema()
    }

    /// Lists the database roles that can read or change the Index, except superusers and the
    /// gateway's own.
    pub async fn other_roles(&self) -> Result<Vec<String>> {
        // Beside the records, these hold the signing key, the ledger and the audit.
        let mut tables = vec!["index_state", "dataset_transactions", "access_events"];
        tables.extend(records::record_tables().map(|table| table.name));
        self.run(self.database.other_roles(&tables)).await
    }

    pub async fn close(&self) {
        let _ = tokio::time::timeout(self.timeout, self.database.close()).await;
    }

    /// Runs queries under the Index's time-out, and counts the wait toward the request's time.
    async fn run<T>(&self, queries: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
        self.run_within(self.timeout, queries).await
    }

    async fn run_within<T>(
        &self,
        timeout: Duration,
        queries: impl Future<Output = sqlx::Result<T>>,
    ) -> Result<T> {
        let _waiting = Wait::Index.begin();
        // Boxed, so that the requests which never come here do not carry room for a query.
        Box::pin(with_timeout(timeout, queries))
            .await
            .inspect_err(|error| self.note_failure(error))
    }

    /// Adds an item to the next batch, and returns its answer. The time-out also covers the wait
    /// for the batch before.
    async fn in_batch<In: Send + 'static, Out: Send + 'static>(
        &self,
        batches: &Batches<In, Result<Out>>,
        item: In,
    ) -> Result<Out> {
        let answer = async { batches.submit(item).await.ok_or(sqlx::Error::WorkerCrashed) };
        let result = self.run(answer).await?;
        result.inspect_err(|error| self.note_failure(error))
    }

    fn note_failure(&self, error: &Error) {
        self.out_of_space
            .fetch_or(error.kind == ErrorKind::OutOfSpace, Ordering::Relaxed);
    }
}

/// Runs queries under a time-out. The cause of a failure goes to the log, and not to the caller.
async fn with_timeout<T>(
    timeout: Duration,
    queries: impl Future<Output = sqlx::Result<T>>,
) -> Result<T> {
    let error = match tokio::time::timeout(timeout, queries).await {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(cause)) if database::is_out_of_space(&cause) => ErrorKind::OutOfSpace
            .with("icefront's Index has no room on its disk. Nothing was changed")
            .caused_by(Blame::Index, cause),
        Ok(Err(cause)) => unavailable(cause),
        Err(_) => unavailable("it did not answer in time"),
    };

    METRICS.index_errors.inc();
    let cause = error.cause().map(ToString::to_string);
    tracing::warn!(request_id = Trace::current_id(), cause, "the Index failed");
    Err(error)
}

fn unavailable(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    ErrorKind::Unavailable
        .with("icefront cannot reach its Index. Nothing was changed; try again later")
        .caused_by(Blame::Index, cause)
}
