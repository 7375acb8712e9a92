//! Connecting, migrating and running statements: all that differs between SQLite and PostgreSQL.

mod postgres;
mod sqlite;

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use icefront_core::error::ErrorKind;
use icefront_runtime::concurrency::Batches;
use icefront_runtime::config;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{ConnectOptions, SqlSafeStr};

use self::postgres::Postgres;
use self::sqlite::Sqlite;
pub use self::sqlite::{LastWrite, SqliteRow};
use crate::sql::{Query, Row};

/// Each file in `src/migrations` with its version and description, as `build.rs` lists them.
const MIGRATIONS: &[(i64, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/migrations.rs"));

/// Whether a write waits for the disk. If not, a crash of the database's machine may undo it.
#[derive(Clone, Copy)]
pub enum Durability {
    Synced,
    Unsynced,
}

/// A callback that is shown a long answer row by row, and says whether it wants more.
pub trait Visit: FnMut(&Row) -> sqlx::Result<ControlFlow<()>> + Send {}

impl<F: FnMut(&Row) -> sqlx::Result<ControlFlow<()>> + Send> Visit for F {}

/// The pools of connections to the database that holds the Index.
#[derive(Clone)]
pub enum Database {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

impl Database {
    pub async fn open(settings: &config::Index) -> Result<Self> {
        let url = settings.url.as_ref().map_or("", config::Secret::expose);
        Ok(match url.split_once(':') {
            Some(("sqlite", _)) => Self::Sqlite(Sqlite::open(url, settings).await?),
            Some(("postgres" | "postgresql", _)) => {
                Self::Postgres(Postgres::open(url, settings).await?)
            }
            _ => bail!("`index.url` must start with sqlite:// or postgres://"),
        })
    }

    pub async fn fetch(&self, query: Query) -> sqlx::Result<Vec<Row>> {
        match self {
            Self::Sqlite(sqlite) => sqlite.fetch(query).await,
            Self::Postgres(postgres) => postgres.fetch(&query).await,
        }
    }

    pub async fn visit(&self, query: Query, visit: impl Visit) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(sqlite) => sqlite.visit(query, visit).await,
            Self::Postgres(postgres) => postgres.visit(&query, visit).await,
        }
    }

    /// Runs a query of microseconds on the calling thread. Returns `None` unless the database is in
    /// this process and can answer at once.
    pub fn try_fetch_now(&self, query: impl FnOnce() -> Query) -> Option<Vec<Row>> {
        if let Self::Sqlite(sqlite) = self {
            sqlite.fetch_without_waiting(&query())
        } else {
            None
        }
    }

    /// Returns a value that stays the same for as long as no one writes, if the database can tell
    /// that at next to no cost.
    pub fn last_write(&self) -> Option<LastWrite> {
        if let Self::Sqlite(sqlite) = self {
            sqlite.writes.last_write()
        } else {
            None
        }
    }

    /// Runs statements in one transaction and one round trip. Returns how many rows each changed.
    pub async fn execute_all(
        &self,
        queries: Vec<Query>,
        durability: Durability,
    ) -> sqlx::Result<Vec<u64>> {
        match self {
            Self::Sqlite(sqlite) => sqlite.execute_all(queries, durability).await,
            Self::Postgres(postgres) => postgres.execute_all(&queries, durability).await,
        }
    }

    /// Makes a queue whose items `run` does in batches. A batch that fails, fails for all its
    /// items.
    pub fn batches<In, Out, Run>(
        &self,
        timeout: Duration,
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
            let running = crate::with_timeout(timeout, run(database.clone(), items));
            async move {
                match running.await {
                    Ok(results) => results.into_iter().map(Ok).collect(),
                    Err(error) => (0..count).map(|_| Err(error.clone())).collect(),
                }
            }
        })
    }

    /// Begins a transaction in which every query sees the same version.
    pub async fn begin_read(&self) -> sqlx::Result<Transaction> {
        match self {
            Self::Sqlite(sqlite) => sqlite.begin_read().await.map(Transaction::Sqlite),
            Self::Postgres(postgres) => postgres.begin_read().await,
        }
    }

    pub async fn begin_write(&self) -> sqlx::Result<Transaction> {
        match self {
            Self::Sqlite(sqlite) => sqlite.begin_write().await.map(Transaction::Sqlite),
            Self::Postgres(postgres) => postgres.begin_write().await,
        }
    }

    /// Lists the database roles that can read or change any of these tables, except superusers and
    /// the gateway's own.
    pub async fn other_roles(&self, tables: &[&str]) -> sqlx::Result<Vec<String>> {
        match self {
            Self::Sqlite(_) => Ok(Vec::new()),
            Self::Postgres(postgres) => postgres.other_roles(tables).await,
        }
    }

    /// Returns the schema that the Index is in, on PostgreSQL.
    pub fn schema(&self) -> Option<&str> {
        if let Self::Postgres(postgres) = self {
            Some(&postgres.schema)
        } else {
            None
        }
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(sqlite) => sqlite.close().await,
            Self::Postgres(postgres) => postgres.close().await,
        }
    }
}

/// An open transaction. Dropping it changes nothing.
pub enum Transaction {
    Sqlite(sqlite::Session),
    Postgres(sqlx::PgTransaction<'static>),
}

impl Transaction {
    pub async fn visit(&mut self, query: Query, visit: impl Visit) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(open) => open.visit(query, visit).await,
            Self::Postgres(open) => {
                let rows = postgres::with_literals("", [&query])?.fetch(&mut **open);
                postgres::visit(rows, visit).await
            }
        }
    }

    pub async fn fetch(&mut self, query: Query) -> sqlx::Result<Vec<Row>> {
        match self {
            Self::Sqlite(open) => open.fetch(query).await,
            Self::Postgres(open) => {
                let rows = postgres::with_literals("", [&query])?
                    .fetch_all(&mut **open)
                    .await?;
                Ok(rows.into_iter().map(Row::Postgres).collect())
            }
        }
    }

    /// Runs a statement, and returns how many rows it changed.
    pub async fn execute(&mut self, query: Query) -> sqlx::Result<u64> {
        match self {
            Self::Sqlite(open) => open.execute(query).await,
            Self::Postgres(open) => postgres::execute(open, query).await,
        }
    }

    pub async fn commit(self) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(open) => open.commit().await,
            Self::Postgres(open) => open.commit().await,
        }
    }
}

/// Whether the database refused a write because it has no room. Nothing was stored then.
pub fn is_out_of_space(error: &sqlx::Error) -> bool {
    const POSTGRES_DISK_FULL: &str = "53100";
    match error {
        sqlx::Error::Io(error) => error.kind() == std::io::ErrorKind::StorageFull,
        sqlx::Error::Database(error) => error.code().is_some_and(|code| code == POSTGRES_DISK_FULL),
        _ => false,
    }
}

/// Opens one plain connection, which says what is wrong if it fails. A pool would retry in silence
/// until its time-out.
async fn connect<O: ConnectOptions<Connection: Sized>>(
    options: &O,
    timeout: Duration,
) -> Result<O::Connection> {
    let why = match tokio::time::timeout(timeout, options.connect()).await {
        Ok(Ok(connection)) => return Ok(connection),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it did not answer in time".to_owned(),
    };
    bail!(ErrorKind::Unavailable.with(format!("cannot open the Index: {why}")))
}

fn migrator() -> Migrator {
    let mut migrations = Vec::new();
    for &(version, description, sql) in MIGRATIONS {
        let outside_transaction = false;
        migrations.push(Migration::new(
            version,
            description.into(),
            MigrationType::Simple,
            sql.into_sql_str(),
            outside_transaction,
        ));
    }
    Migrator::with_migrations(migrations)
}

fn cannot_migrate(error: &MigrateError) -> anyhow::Error {
    match error {
        MigrateError::VersionMissing(_) => {
            anyhow!("cannot migrate the Index; is it from a newer icefront? {error}")
        }
        _ => anyhow!("cannot migrate the Index: {error}"),
    }
}
