//! The Index in a SQLite file.

use anyhow::{Context, Result, ensure};
use sqlx::sqlite::{SqliteArguments, SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, SqlitePool};

use super::{Transaction, cannot_migrate, connect, migrator, pool_of};
use crate::config;
use crate::index::sql::{Query, Row, Value};

pub struct Sqlite {
    reader: SqlitePool,
    /// One connection: a queue is fairer and quicker than the busy handler's sleeps.
    writer: SqlitePool,
    /// A connection whose commits do not wait for the disk.
    unsynced: SqlitePool,
}

impl Sqlite {
    pub async fn open(url: &str, settings: &config::Index) -> Result<Self> {
        ensure!(!url.contains(":memory:"), "`index.url` must name a file, not memory");
        let url = if url.contains('?') { url.to_owned() } else { format!("{url}?mode=rwc") };
        let options = url.parse::<SqliteConnectOptions>().context("invalid `index.url`")?;
        let options = options
            .disable_statement_logging()
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full);

        let mut connection = connect(&options, settings.timeout).await?;
        migrator().run(&mut connection).await.map_err(|error| cannot_migrate(&error))?;
        connection.close().await?;

        Ok(Self {
            reader: pool_of(settings.connections.min(4), settings).connect_lazy_with(options.clone()),
            writer: pool_of(1, settings).connect_lazy_with(options.clone()),
            unsynced: pool_of(1, settings).connect_lazy_with(options.synchronous(SqliteSynchronous::Normal)),
        })
    }

    pub async fn fetch(&self, query: Query) -> sqlx::Result<Vec<Row>> {
        bound(query).map(Row::Sqlite).fetch_all(&self.reader).await
    }

    pub async fn execute(&self, query: Query) -> sqlx::Result<u64> {
        Ok(bound(query).execute(&self.writer).await?.rows_affected())
    }

    pub async fn execute_unsynced(&self, query: Query) -> sqlx::Result<u64> {
        // Held only to keep this write's place in the queue.
        let _turn = self.writer.acquire().await?;
        Ok(bound(query).execute(&self.unsynced).await?.rows_affected())
    }

    pub async fn begin_read(&self) -> sqlx::Result<Transaction> {
        self.reader.begin().await.map(Transaction::Sqlite)
    }

    pub async fn begin_write(&self) -> sqlx::Result<Transaction> {
        self.writer.begin_with("BEGIN IMMEDIATE").await.map(Transaction::Sqlite)
    }

    pub async fn close(&self) {
        for pool in [&self.unsynced, &self.reader, &self.writer] {
            pool.close().await;
        }
    }
}

pub fn bound(query: Query) -> sqlx::query::Query<'static, sqlx::Sqlite, SqliteArguments> {
    let statement = sqlx::query(AssertSqlSafe(query.statement)).persistent(query.recurs);
    query.values.into_iter().fold(statement, |statement, value| match value {
        Value::Text(text) => statement.bind(text),
        Value::Int(int) => statement.bind(int),
    })
}
