//! Connecting and migrating, and all that differs between SQLite and PostgreSQL.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{Any, AnyPool, ConnectOptions, Connection, SqlSafeStr, Transaction};

use super::sql::{Value, query};
use crate::config;
use crate::model::ErrorKind;

/// A released migration is never edited: its checksum is in users' databases.
const MIGRATIONS: &[(&str, &str)] = &[
    ("index", include_str!("migrations/0001_index.sql")),
    ("details", include_str!("migrations/0002_details.sql")),
    ("places", include_str!("migrations/0003_places.sql")),
    ("replicas", include_str!("migrations/0004_replicas.sql")),
];

const SQLITE_SETUP: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Sqlite,
    Postgres,
}

pub struct Database {
    dialect: Dialect,
    pub reader: AnyPool,
    /// On SQLite, one connection: a queue is fairer and quicker than the busy handler's sleeps.
    pub writer: AnyPool,
    /// On SQLite, a connection whose commits do not wait for the disk.
    unsynced: Option<AnyPool>,
}

impl Database {
    pub async fn open(settings: &config::Index) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let url = settings.url.as_ref().map_or("", config::Secret::expose);
        let (dialect, url) = match url.split_once(':') {
            Some(("sqlite", _)) if url.contains(":memory:") => {
                bail!("`index.url` must name a file, not memory")
            }
            Some(("sqlite", _)) if !url.contains('?') => (Dialect::Sqlite, format!("{url}?mode=rwc")),
            Some(("sqlite", _)) => (Dialect::Sqlite, url.to_owned()),
            Some(("postgres" | "postgresql", _)) => (Dialect::Postgres, url.to_owned()),
            _ => bail!("`index.url` must start with sqlite:// or postgres://"),
        };
        let options =
            url.parse::<AnyConnectOptions>().context("invalid `index.url`")?.disable_statement_logging();

        // A pool would retry in silence until its time-out; one plain connection says what is wrong.
        let connecting = tokio::time::timeout(settings.timeout, options.connect());
        let connection = connecting.await.map_or(Err("it did not answer in time".to_owned()), |made| {
            made.map_err(|error| error.to_string())
        });
        let mut connection =
            connection.map_err(|why| ErrorKind::Unavailable.with(format!("cannot open the Index: {why}")))?;
        if dialect == Dialect::Sqlite {
            sqlx::raw_sql(SQLITE_SETUP).execute(&mut connection).await?;
        }
        migrator()
            .run(&mut connection)
            .await
            .context("cannot migrate the Index; is it from a newer icefront?")?;
        connection.close().await?;

        let pool = |size| pool_options(dialect, size, settings.timeout).connect_lazy_with(options.clone());
        let (reader, writer) = match dialect {
            Dialect::Sqlite => (pool(settings.connections.min(4)), pool(1)),
            Dialect::Postgres => {
                let shared = pool(settings.connections);
                (shared.clone(), shared)
            }
        };
        let relaxed = || {
            let options_of_pool =
                pool_options(dialect, 1, settings.timeout).after_connect(|connection, _| {
                    Box::pin(async move {
                        sqlx::raw_sql("PRAGMA synchronous = NORMAL").execute(connection).await.map(drop)
                    })
                });
            options_of_pool.connect_lazy_with(options.clone())
        };
        Ok(Self { dialect, reader, writer, unsynced: (dialect == Dialect::Sqlite).then(relaxed) })
    }

    /// Runs an `UPDATE … WHERE …` without waiting for the disk, so that a crash of the database's machine may undo it.
    pub async fn update_unsynced(
        &self,
        update: &str,
        values: impl IntoIterator<Item = Value>,
    ) -> sqlx::Result<u64> {
        let done = if let Some(unsynced) = &self.unsynced {
            // Held only to keep this write's place in the queue.
            let _turn = self.writer.acquire().await?;
            query(update, values).execute(unsynced).await?
        } else {
            let update = format!("{update} AND set_config('synchronous_commit', 'off', true) = 'off'");
            query(&update, values).execute(&self.writer).await?
        };
        Ok(done.rows_affected())
    }

    /// A transaction in which every query sees the same version.
    pub async fn begin_read(&self) -> sqlx::Result<Transaction<'static, Any>> {
        let begin = match self.dialect {
            Dialect::Sqlite => "BEGIN",
            Dialect::Postgres => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        };
        self.reader.begin_with(begin).await
    }

    pub async fn begin_write(&self) -> sqlx::Result<Transaction<'static, Any>> {
        let begin = match self.dialect {
            Dialect::Sqlite => "BEGIN IMMEDIATE",
            // A replica that freezes must not keep the version's lock from the others.
            Dialect::Postgres => "BEGIN; SET LOCAL idle_in_transaction_session_timeout = 3000",
        };
        self.writer.begin_with(begin).await
    }

    pub async fn close(&self) {
        if let Some(unsynced) = &self.unsynced {
            unsynced.close().await;
        }
        self.reader.close().await;
        self.writer.close().await;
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

fn migrator() -> Migrator {
    let migration = |(version, (name, sql)): (i64, &(&'static str, &'static str))| {
        Migration::new(version, (*name).into(), MigrationType::Simple, sql.into_sql_str(), false)
    };
    Migrator::with_migrations((1..).zip(MIGRATIONS).map(migration).collect())
}

fn pool_options(dialect: Dialect, size: u32, timeout: Duration) -> AnyPoolOptions {
    // A connection that was used a moment ago is not worth a round trip to check.
    const RECENT: Duration = Duration::from_millis(200);
    let options =
        AnyPoolOptions::new().max_connections(size).acquire_timeout(timeout).test_before_acquire(false);
    match dialect {
        Dialect::Sqlite => options.after_connect(|connection, _| {
            Box::pin(async move { sqlx::raw_sql(SQLITE_SETUP).execute(connection).await.map(drop) })
        }),
        Dialect::Postgres => options.before_acquire(|connection, usage| {
            Box::pin(async move { Ok(usage.idle_for < RECENT || connection.ping().await.is_ok()) })
        }),
    }
}
