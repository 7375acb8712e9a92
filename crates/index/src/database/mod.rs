//! Connecting, migrating and running statements: all that differs between SQLite and PostgreSQL.
//!
//! A far database makes each round trip count. So statements go in batches, and a transaction's
//! `BEGIN` and `COMMIT` travel with its first and last batch.

mod batch;
mod connection;
mod failure;
mod migrations;
mod pool;
mod postgres;
mod sqlite;
mod transaction;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use icefront_runtime::concurrency::Batches;
use icefront_runtime::config;

use self::batch::Mode;
pub use self::batch::{Answer, Durability, Visit};
use self::connection::Driver;
pub use self::failure::{is_out_of_space, is_rolled_back};
use self::pool::Pool;
use self::postgres::Postgres;
use self::sqlite::Sqlite;
pub use self::transaction::Transaction;
use crate::sql::{Query, Row};

tokio::task_local! {
    static ADMIN_READ: ();
}

/// Makes the queries of `work` use the connections that are set aside for admin reads. However many
/// and slow those are, they then leave the others to polls, loads and commits.
pub fn as_admin_read<F: Future>(work: F) -> impl Future<Output = F::Output> {
    ADMIN_READ.scope((), work)
}

/// The pools of connections to the database that holds the Index.
#[derive(Clone)]
pub struct Database(Arc<Pools>);

struct Pools {
    driver: Arc<Driver>,
    timeout: Duration,
    /// One connection, which only follows the Index. The lease depends on it.
    polls: Arc<Pool>,
    admin_reads: Arc<Pool>,
    reads: Arc<Pool>,
    /// On PostgreSQL, this is `reads` again. On SQLite it has one connection, since a queue is
    /// fairer and quicker than the busy handler's sleeps.
    writes: Arc<Pool>,
}

impl Database {
    pub async fn open(settings: &config::Index) -> Result<Self> {
        let url = settings.url.as_ref().map_or("", config::Secret::expose);
        let driver = Arc::new(match url.split_once(':') {
            Some(("sqlite", _)) => Driver::Sqlite(Box::new(Sqlite::open(url, settings).await?)),
            Some(("postgres" | "postgresql", _)) => {
                Driver::Postgres(Box::new(Postgres::open(url, settings).await?))
            }
            _ => bail!("`index.url` must start with sqlite:// or postgres://"),
        });

        let pool = |size| Pool::new(driver.clone(), size, settings.timeout);
        let connections = settings.connections as usize;
        let for_admin_reads = (connections / 3).max(1);
        // A recovery reads while it holds the version's lock, and so needs two.
        let reads = pool(connections.saturating_sub(for_admin_reads + 1).max(2));
        Ok(Self(Arc::new(Pools {
            timeout: settings.timeout,
            polls: pool(1),
            admin_reads: pool(for_admin_reads),
            writes: match *driver {
                Driver::Sqlite(_) => pool(1),
                Driver::Postgres(_) => reads.clone(),
            },
            reads,
            driver,
        })))
    }

    async fn begin_in(&self, pool: &Arc<Pool>, mode: Mode) -> sqlx::Result<Transaction> {
        Ok(Transaction::new(pool.take().await?, mode, self.0.timeout))
    }

    fn pool_for_reads(&self) -> &Arc<Pool> {
        match ADMIN_READ.try_with(|()| ()) {
            Ok(()) => &self.0.admin_reads,
            Err(_) => &self.0.reads,
        }
    }

    pub async fn fetch(&self, query: Query) -> sqlx::Result<Vec<Row>> {
        let mut answers = self.fetch_all(vec![query]).await?;
        Ok(answers.pop().unwrap_or_default().rows)
    }

    /// Runs queries in one round trip. Each sees all that was committed before it began.
    pub async fn fetch_all(&self, queries: Vec<Query>) -> sqlx::Result<Vec<Answer>> {
        let mut reading = self.begin_in(self.pool_for_reads(), Mode::Single).await?;
        reading.run(queries).await
    }

    pub async fn visit(&self, query: Query, visit: impl Visit) -> sqlx::Result<()> {
        let mut reading = self.begin_in(self.pool_for_reads(), Mode::Single).await?;
        reading.visit(query, visit).await
    }

    /// Like [`Self::fetch_all`], on the connection that follows the Index.
    pub async fn poll(&self, queries: Vec<Query>) -> sqlx::Result<Vec<Answer>> {
        let mut reading = self.begin_in(&self.0.polls, Mode::Single).await?;
        reading.run(queries).await
    }

    /// Like [`Self::begin_read`], on the connection that follows the Index.
    pub async fn begin_catch_up(&self) -> sqlx::Result<Transaction> {
        self.begin_in(&self.0.polls, Mode::Read).await
    }

    /// Begins a transaction in which every query sees the same version.
    pub async fn begin_read(&self) -> sqlx::Result<Transaction> {
        self.begin_in(self.pool_for_reads(), Mode::Read).await
    }

    pub async fn begin_write(&self, durability: Durability) -> sqlx::Result<Transaction> {
        self.begin_in(&self.0.writes, Mode::Write(durability)).await
    }

    /// Runs statements in one transaction and one round trip. Returns how many rows each changed.
    pub async fn execute_all(
        &self,
        statements: Vec<Query>,
        durability: Durability,
    ) -> sqlx::Result<Vec<u64>> {
        let writing = self.begin_write(durability).await?;
        let answers = writing.commit(statements).await?;
        Ok(answers.iter().map(|answer| answer.changed).collect())
    }

    /// Makes a queue whose items `run` does in batches. A batch that fails, fails for all its
    /// items.
    pub fn batches<In, Out, Run>(
        &self,
        run: impl Fn(Self, Vec<In>) -> Run + Send + Sync + 'static,
    ) -> Batches<In, icefront_core::error::Result<Out>>
    where
        In: Send + 'static,
        Out: Send + 'static,
        Run: Future<Output = sqlx::Result<Vec<Out>>> + Send + 'static,
    {
        let database = self.clone();
        Batches::new(move |items: Vec<In>| {
            let count = items.len();
            let running = crate::with_timeout(database.0.timeout, run(database.clone(), items));
            async move {
                match running.await {
                    Ok(results) => results.into_iter().map(Ok).collect(),
                    Err(error) => (0..count).map(|_| Err(error.clone())).collect(),
                }
            }
        })
    }

    /// Lists the database roles that can read or change any of these tables, except superusers and
    /// the gateway's own.
    pub async fn other_roles(&self, tables: &[&str]) -> sqlx::Result<Vec<String>> {
        let Driver::Postgres(postgres) = &*self.0.driver else {
            return Ok(Vec::new());
        };
        let rows = self.fetch(postgres.select_other_roles(tables)).await?;
        rows.iter().map(|row| row.text("name")).collect()
    }

    /// Returns the schema that the Index is in, on PostgreSQL.
    pub fn schema(&self) -> Option<&str> {
        match &*self.0.driver {
            Driver::Postgres(postgres) => Some(&postgres.schema),
            Driver::Sqlite(_) => None,
        }
    }

    pub async fn close(&self) {
        let pools = &self.0;
        for pool in [
            &pools.polls,
            &pools.admin_reads,
            &pools.reads,
            &pools.writes,
        ] {
            pool.close().await;
        }
    }
}
