//! One connection to either database.

use std::ops::ControlFlow;
use std::time::Duration;

use sqlx::Connection as _;

use super::batch::{Mode, Receiver};
use super::postgres::{Postgres, PostgresConnection};
use super::sqlite::{Sqlite, SqliteConnection};
use crate::sql::{Query, query};

/// A migrated database, and how to reach it.
pub enum Driver {
    Sqlite(Box<Sqlite>),
    Postgres(Box<Postgres>),
}

impl Driver {
    pub async fn connect(&self) -> sqlx::Result<Connection> {
        Ok(match self {
            Self::Sqlite(sqlite) => Connection::Sqlite(sqlite.connect().await?),
            Self::Postgres(postgres) => Connection::Postgres(postgres.connect().await?),
        })
    }

    /// Returns the statements that go before a transaction's own. The database is to give up on a
    /// statement after `limit`.
    pub fn opening(&self, mode: Mode, limit: Duration) -> Vec<Query> {
        match self {
            Self::Sqlite(_) => Sqlite::opening(mode),
            Self::Postgres(postgres) => postgres.opening(mode, limit),
        }
    }

    /// Closes a connection, and stops the statement that it may be running.
    pub async fn abandon(&self, connection: Connection) -> sqlx::Result<()> {
        match (self, connection) {
            (Self::Postgres(postgres), Connection::Postgres(connection)) => {
                postgres.cancel(connection).await
            }
            // SQLite's stops when it is dropped.
            _ => Ok(()),
        }
    }
}

pub enum Connection {
    Sqlite(SqliteConnection),
    Postgres(PostgresConnection),
}

impl Connection {
    /// Runs statements in their order, until one fails or `receive` wants no more.
    pub async fn run(
        &mut self,
        statements: &[Query],
        receive: Receiver<'_>,
    ) -> sqlx::Result<ControlFlow<()>> {
        match self {
            Self::Sqlite(connection) => connection.run(statements, receive).await,
            Self::Postgres(connection) => connection.run(statements, receive).await,
        }
    }

    /// Waits for the statements that were sent, and proves that the connection works.
    pub async fn ping(&mut self) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(connection) => connection.inner.ping().await,
            Self::Postgres(connection) => connection.inner.ping().await,
        }
    }

    pub async fn roll_back(&mut self) -> sqlx::Result<()> {
        let ignore = &mut |_| Ok(ControlFlow::Continue(()));
        self.run(&[query("ROLLBACK", [])], ignore).await.map(drop)
    }

    pub async fn close(self) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(connection) => connection.inner.close().await,
            Self::Postgres(connection) => connection.inner.close().await,
        }
    }
}
