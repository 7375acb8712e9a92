//! The Index in a SQLite file.
//!
//! `sqlx` only migrates it. That driver crosses threads for each statement and row, which costs several times what
//! SQLite itself takes to confirm a load or to read a dataset.

mod last_write;
mod pool;
mod row;
mod statement;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use icefront_runtime::concurrency::blocking;
use icefront_runtime::config;
use rusqlite::Connection;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{ConnectOptions, Connection as _};
use tokio::sync::mpsc;

pub use self::last_write::LastWrite;
use self::last_write::WriteWatch;
use self::pool::{Lease, Pool};
pub use self::row::SqliteRow;
use super::{Durability, Visit, cannot_migrate, connect, migrator};
use crate::sql::{Query, Row};

/// How many rows of a long answer cross between threads at a time.
const CHUNK: usize = 128;

#[derive(Clone)]
pub struct Sqlite {
    readers: Arc<Pool>,
    /// One connection: a queue is fairer and quicker than the busy handler's sleeps.
    writer: Arc<Pool>,
    /// For [`Self::fetch_without_waiting`]. These never wait for a lock.
    glancers: Arc<Pool>,
    pub(super) writes: Arc<WriteWatch>,
}

impl Sqlite {
    pub async fn open(url: &str, settings: &config::Index) -> Result<Self> {
        ensure!(
            !url.contains(":memory:"),
            "`index.url` must name a file, not memory"
        );
        let url = if url.contains('?') {
            url.to_owned()
        } else {
            format!("{url}?mode=rwc")
        };
        let options = url
            .parse::<SqliteConnectOptions>()
            .context("invalid `index.url`")?;
        let options = options
            .disable_statement_logging()
            .journal_mode(SqliteJournalMode::Wal);

        let mut connection = connect(&options, settings.timeout).await?;
        migrator()
            .run(&mut connection)
            .await
            .map_err(|error| cannot_migrate(&error))?;
        connection.close().await?;

        let pool = |size, busy_timeout| Pool::new(options.get_filename(), size, busy_timeout);
        let readers = pool(settings.connections as usize, settings.timeout);
        Ok(Self {
            writes: WriteWatch::open(readers.connect()?)
                .context("cannot open the Index")?
                .into(),
            readers,
            writer: pool(1, settings.timeout),
            glancers: pool(
                tokio::sync::Semaphore::MAX_PERMITS,
                std::time::Duration::ZERO,
            ),
        })
    }

    pub async fn fetch(&self, query: Query) -> sqlx::Result<Vec<Row>> {
        Session::on(&self.readers).await?.fetch(query).await
    }

    pub async fn visit(&self, query: Query, visit: impl Visit) -> sqlx::Result<()> {
        Session::on(&self.readers).await?.visit(query, visit).await
    }

    /// Reads on the calling thread. `None` if that cannot be done at once.
    pub fn fetch_without_waiting(&self, query: &Query) -> Option<Vec<Row>> {
        statement::fetch(self.glancers.try_lease()?.connection().ok()?, query).ok()
    }

    pub async fn execute_all(
        &self,
        queries: Vec<Query>,
        durability: Durability,
    ) -> sqlx::Result<Vec<u64>> {
        let write = move |connection: &Connection| {
            statement::begin_write(connection, durability)?;
            let counts = queries
                .iter()
                .map(|query| statement::execute(connection, query));
            let counts = counts.collect::<rusqlite::Result<_>>()?;
            statement::commit(connection).map(|()| counts)
        };
        Session::on(&self.writer).await?.with(write).await
    }

    pub async fn begin_read(&self) -> sqlx::Result<Session> {
        let mut session = Session::on(&self.readers).await?;
        session
            .with(|connection| connection.execute_batch("BEGIN"))
            .await
            .map(|()| session)
    }

    pub async fn begin_write(&self) -> sqlx::Result<Session> {
        let mut session = Session::on(&self.writer).await?;
        session
            .with(|connection| statement::begin_write(connection, Durability::Synced))
            .await?;
        Ok(session)
    }

    pub async fn close(&self) {
        self.writes.close();
        for pool in [&self.glancers, &self.readers, &self.writer] {
            pool.close().await;
        }
    }
}

/// A connection for as long as this lives. If a step is cancelled, the connection goes with it.
pub struct Session(Option<Lease>);

impl Session {
    async fn on(pool: &Arc<Pool>) -> sqlx::Result<Self> {
        Ok(Self(Some(
            pool.lease().await.ok_or(sqlx::Error::PoolClosed)?,
        )))
    }

    async fn with<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> sqlx::Result<T> {
        let mut lease = self.0.take().ok_or(sqlx::Error::PoolClosed)?;
        let result;
        (result, self.0) = blocking(move || (lease.connection().and_then(work), Some(lease))).await;
        result.map_err(statement::failure)
    }

    pub async fn fetch(&mut self, query: Query) -> sqlx::Result<Vec<Row>> {
        self.with(move |connection| statement::fetch(connection, &query))
            .await
    }

    /// Another thread reads rows while this one visits them.
    pub async fn visit(&mut self, query: Query, mut visit: impl Visit) -> sqlx::Result<()> {
        let (sender, mut chunks) = mpsc::channel(8);
        let read = self.with(move |connection| {
            statement::in_chunks(connection, &query, CHUNK, |chunk| {
                sender.blocking_send(chunk).is_ok()
            })
        });
        let take = async move {
            while let Some(chunk) = chunks.recv().await {
                for row in &chunk {
                    if visit(row)?.is_break() {
                        return Ok(());
                    }
                }
            }
            Ok(())
        };
        let (read, taken) = tokio::join!(read, take);
        read.and(taken)
    }

    pub async fn execute(&mut self, query: Query) -> sqlx::Result<u64> {
        self.with(move |connection| statement::execute(connection, &query))
            .await
    }

    pub async fn commit(mut self) -> sqlx::Result<()> {
        self.with(statement::commit).await
    }
}
