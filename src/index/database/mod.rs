//! Connecting, migrating and running statements: all that differs between SQLite and PostgreSQL.

mod postgres;
mod sqlite;

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, stream};
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::pool::PoolOptions;
use sqlx::{ConnectOptions, SqlSafeStr};

use self::postgres::Postgres;
use self::sqlite::Sqlite;
use super::sql::{Query, Row};
use crate::config;
use crate::model::ErrorKind;

/// A released migration is never edited: its checksum is in users' databases.
const MIGRATIONS: &[(&str, &str)] = &[
    ("index", include_str!("../migrations/0001_index.sql")),
    ("details", include_str!("../migrations/0002_details.sql")),
    ("places", include_str!("../migrations/0003_places.sql")),
    ("replicas", include_str!("../migrations/0004_replicas.sql")),
    ("rebuilds", include_str!("../migrations/0005_rebuilds.sql")),
];

pub enum Database {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

impl Database {
    pub async fn open(settings: &config::Index) -> Result<Self> {
        let url = settings.url.as_ref().map_or("", config::Secret::expose);
        Ok(match url.split_once(':') {
            Some(("sqlite", _)) => Self::Sqlite(Sqlite::open(url, settings).await?),
            Some(("postgres" | "postgresql", _)) => Self::Postgres(Postgres::open(url, settings).await?),
            _ => bail!("`index.url` must start with sqlite:// or postgres://"),
        })
    }

    pub async fn fetch(&self, query: Query) -> sqlx::Result<Vec<Row>> {
        match self {
            Self::Sqlite(sqlite) => sqlite.fetch(query).await,
            Self::Postgres(postgres) => postgres.fetch(&query).await,
        }
    }

    /// Returns how many rows it changed.
    pub async fn execute(&self, query: Query) -> sqlx::Result<u64> {
        match self {
            Self::Sqlite(sqlite) => sqlite.execute(query).await,
            Self::Postgres(postgres) => postgres.execute(&query).await,
        }
    }

    /// Does not wait for the disk, so a crash of the database's machine may undo it.
    pub async fn execute_unsynced(&self, query: Query) -> sqlx::Result<u64> {
        match self {
            Self::Sqlite(sqlite) => sqlite.execute_unsynced(query).await,
            Self::Postgres(postgres) => postgres.execute_unsynced(&query).await,
        }
    }

    /// A transaction in which every query sees the same version.
    pub async fn begin_read(&self) -> sqlx::Result<Transaction> {
        match self {
            Self::Sqlite(sqlite) => sqlite.begin_read().await,
            Self::Postgres(postgres) => postgres.begin_read().await,
        }
    }

    pub async fn begin_write(&self) -> sqlx::Result<Transaction> {
        match self {
            Self::Sqlite(sqlite) => sqlite.begin_write().await,
            Self::Postgres(postgres) => postgres.begin_write().await,
        }
    }

    /// The database roles that can read or change the Index, but for superusers and the gateway's own.
    pub async fn other_roles(&self) -> sqlx::Result<Vec<String>> {
        match self {
            Self::Sqlite(_) => Ok(Vec::new()),
            Self::Postgres(postgres) => postgres.other_roles().await,
        }
    }

    /// The schema that the Index is in, on PostgreSQL.
    pub fn schema(&self) -> Option<&str> {
        if let Self::Postgres(postgres) = self { Some(&postgres.schema) } else { None }
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(sqlite) => sqlite.close().await,
            Self::Postgres(postgres) => postgres.close().await,
        }
    }
}

/// Dropping it changes nothing.
pub enum Transaction {
    Sqlite(sqlx::SqliteTransaction<'static>),
    Postgres(sqlx::PgTransaction<'static>),
}

impl Transaction {
    pub fn stream(&mut self, query: Query) -> BoxStream<'_, sqlx::Result<Row>> {
        match self {
            Self::Sqlite(open) => sqlite::bound(query).fetch(&mut **open).map_ok(Row::Sqlite).boxed(),
            Self::Postgres(open) => match postgres::with_literals("", &query) {
                Ok(statement) => statement.fetch(&mut **open).map_ok(Row::Postgres).boxed(),
                Err(error) => stream::iter([Err(error)]).boxed(),
            },
        }
    }

    pub async fn fetch(&mut self, query: Query) -> sqlx::Result<Vec<Row>> {
        self.stream(query).try_collect().await
    }

    /// Returns how many rows it changed.
    pub async fn execute(&mut self, query: Query) -> sqlx::Result<u64> {
        Ok(match self {
            Self::Sqlite(open) => sqlite::bound(query).execute(&mut **open).await?.rows_affected(),
            Self::Postgres(open) => {
                postgres::with_literals("", &query)?.execute(&mut **open).await?.rows_affected()
            }
        })
    }

    pub async fn commit(self) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(open) => open.commit().await,
            Self::Postgres(open) => open.commit().await,
        }
    }

    pub async fn rollback(self) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(open) => open.rollback().await,
            Self::Postgres(open) => open.rollback().await,
        }
    }
}

/// Whether the database refused a write because it has no room, or cannot write to its disk. Nothing was stored then.
pub fn is_out_of_space(error: &sqlx::Error) -> bool {
    const SQLITE_FULL: &str = "13";
    const SQLITE_IOERR_WRITE: &str = "778";
    const POSTGRES_DISK_FULL: &str = "53100";
    let code = error.as_database_error().and_then(sqlx::error::DatabaseError::code);
    code.is_some_and(|code| [SQLITE_FULL, SQLITE_IOERR_WRITE, POSTGRES_DISK_FULL].contains(&&*code))
}

/// A pool would retry in silence until its time-out; one plain connection says what is wrong.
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
    let migration = |(version, (name, sql)): (i64, &(&'static str, &'static str))| {
        Migration::new(version, (*name).into(), MigrationType::Simple, sql.into_sql_str(), false)
    };
    Migrator::with_migrations((1..).zip(MIGRATIONS).map(migration).collect())
}

fn cannot_migrate(error: &MigrateError) -> anyhow::Error {
    match error {
        MigrateError::VersionMissing(_) => {
            anyhow!("cannot migrate the Index; is it from a newer icefront? {error}")
        }
        _ => anyhow!("cannot migrate the Index: {error}"),
    }
}

fn pool_of<D: sqlx::Database>(size: u32, settings: &config::Index) -> PoolOptions<D> {
    PoolOptions::new().max_connections(size).acquire_timeout(settings.timeout).test_before_acquire(false)
}
