//! The Index in a SQLite file.
//!
//! Each connection has a thread. Crossing to it costs more than most statements do, so several go
//! together.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt};
use icefront_runtime::config;
use sqlx::sqlite::{SqliteArguments, SqliteConnectOptions, SqliteJournalMode};
use sqlx::{Arguments, AssertSqlSafe, ConnectOptions, Connection, Executor};

use super::batch::{Durability, Mode, Receiver, receive_all};
use super::migrations::{cannot_migrate, connect, migrator};
use crate::sql::{Query, Row, Value, query};

/// The most statements that cross to the thread together. To prepare each, SQLite copies the text
/// of all that follow it.
const STATEMENTS_AT_ONCE: usize = 16;
/// How many rows the thread may read ahead.
const ROWS_AHEAD: usize = 1024;
/// After how many of its instructions SQLite asks whether a statement is still wanted.
const INSTRUCTIONS_PER_CHECK: i32 = 10_000;

pub struct Sqlite(SqliteConnectOptions);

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
            .context("invalid `index.url`")?
            .disable_statement_logging()
            .busy_timeout(settings.timeout)
            .row_buffer_size(ROWS_AHEAD);

        let migrating = options.clone().journal_mode(SqliteJournalMode::Wal);
        let mut connection = connect(&migrating, settings.timeout).await?;
        migrator()
            .run(&mut connection)
            .await
            .map_err(|error| cannot_migrate(&error))?;
        connection.close().await?;

        // A file that is removed later must not come back empty.
        Ok(Self(options.create_if_missing(false)))
    }

    pub async fn connect(&self) -> sqlx::Result<SqliteConnection> {
        let mut inner = self.0.connect().await?;
        let wanted = Arc::new(());
        let watch = Arc::downgrade(&wanted);
        let is_wanted = move || watch.strong_count() > 0;
        inner
            .lock_handle()
            .await?
            .set_progress_handler(INSTRUCTIONS_PER_CHECK, is_wanted);
        Ok(SqliteConnection {
            inner,
            _wanted: wanted,
        })
    }

    pub fn opening(mode: Mode) -> Vec<Query> {
        let statements: &[&str] = match mode {
            Mode::Single => &[],
            Mode::Read => &["BEGIN"],
            Mode::Write(Durability::Synced) => &["PRAGMA synchronous = FULL", "BEGIN IMMEDIATE"],
            Mode::Write(Durability::Unsynced) => {
                &["PRAGMA synchronous = NORMAL", "BEGIN IMMEDIATE"]
            }
        };
        statements.iter().map(|text| query(text, [])).collect()
    }
}

pub struct SqliteConnection {
    pub inner: sqlx::SqliteConnection,
    /// Dropping this stops the statement that the connection's thread is running.
    _wanted: Arc<()>,
}

impl SqliteConnection {
    pub async fn run(
        &mut self,
        statements: &[Query],
        receive: Receiver<'_>,
    ) -> sqlx::Result<ControlFlow<()>> {
        for some in statements.chunks(STATEMENTS_AT_ONCE) {
            let mut sql = String::new();
            let mut arguments = SqliteArguments::default();
            for statement in some {
                statement.write(&mut sql, |sql, value| {
                    sql.push('?');
                    let added = match value {
                        Value::Text(text) => arguments.add(text),
                        Value::Secret(text) => arguments.add(text),
                        Value::Int(int) => arguments.add(int),
                    };
                    added.map_err(sqlx::Error::Encode)
                })?;
            }

            let batch = sqlx::query_with(AssertSqlSafe(sql), arguments)
                .persistent(some.iter().all(|statement| statement.recurs));
            let parts = self
                .inner
                .fetch_many(batch)
                .map_ok(|part| part.map_either(|result| result.rows_affected(), Row::Sqlite));
            if receive_all(parts.boxed(), receive).await?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}
