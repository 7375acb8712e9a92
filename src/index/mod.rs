//! The Index: the gateway's own database, and the snapshot of it that requests read. All SQL is here.

mod connection;
mod sql;
mod sync;
mod tables;
mod write;

use std::sync::Arc;
use std::time::Duration;

pub use tables::access_events::EventFilter;
pub use tables::details::StoredDetails;
pub use tables::inputs::Direction;
pub use tables::ledger::{Intent, LedgerFilter, Recorded};
pub use write::Write;

use self::connection::Database;
use self::sync::Replica;
use crate::config;
use crate::model::{Error, ErrorKind, Result, Snapshot};
use crate::telemetry::{METRICS, Trace, Wait};

pub struct Index {
    database: Database,
    replica: Replica,
    /// Writers of one replica queue here, so that they do not hold connections while they wait for the row lock.
    writing: tokio::sync::Mutex<()>,
    timeout: Duration,
    max_staleness: Duration,
}

impl Index {
    /// Connects, migrates, and loads the snapshot.
    pub async fn open(settings: &config::Index) -> anyhow::Result<Self> {
        let index = Self {
            database: Database::open(settings).await?,
            replica: Replica::new(),
            writing: tokio::sync::Mutex::default(),
            timeout: settings.timeout,
            max_staleness: settings.max_staleness,
        };
        index.load().await?;
        Ok(index)
    }

    /// The snapshot, however old. Decisions use [`Self::trusted`].
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.replica.current()
    }

    /// The snapshot, unless the Index has been silent for too long to go by it.
    pub fn trusted(&self) -> Result<Arc<Snapshot>> {
        if self.staleness() > self.max_staleness { Err(unavailable()) } else { Ok(self.snapshot()) }
    }

    pub async fn close(&self) {
        let _ = tokio::time::timeout(self.timeout, self.database.close()).await;
    }

    /// Runs queries under the time-out. The cause of a failure goes to the log, and not to the caller.
    async fn run<T>(&self, queries: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
        let _waiting = Wait::Index.begin();
        // Boxed, so that the requests which never come here do not carry room for a query.
        let cause = match Box::pin(tokio::time::timeout(self.timeout, queries)).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "it did not answer in time".to_owned(),
        };
        Err(failed(&cause))
    }
}

fn failed(cause: &str) -> Error {
    METRICS.index_errors.inc();
    tracing::warn!(request_id = Trace::current_id(), cause, "the Index failed");
    unavailable()
}

fn unavailable() -> Error {
    ErrorKind::Unavailable.with("icefront cannot reach its Index. Nothing was changed; try again later")
}
