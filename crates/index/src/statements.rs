//! Runs statements for the rest of the crate, under the Index's time-out.

use icefront_core::error::Result;

use crate::Index;
use crate::database::Durability;
use crate::sql::{Query, Row, Value, only, query};

/// How many rows one statement prunes, so that it holds no lock for long.
const PRUNE_BATCH: u64 = 5000;

impl Index {
    /// Runs a query, and reads each of its rows.
    pub(crate) async fn select<T>(
        &self,
        query: Query,
        read: impl Fn(&Row) -> sqlx::Result<T>,
    ) -> Result<Vec<T>> {
        self.run(async { self.database.fetch(query).await?.iter().map(read).collect() })
            .await
    }

    /// Runs a query that has exactly one row, and reads it.
    pub(crate) async fn select_one<T>(
        &self,
        query: Query,
        read: impl Fn(&Row) -> sqlx::Result<T>,
    ) -> Result<T> {
        self.run(async { read(only(&self.database.fetch(query).await?)?) })
            .await
    }

    /// Runs a query that has at most one row, and reads it.
    pub(crate) async fn select_optional<T>(
        &self,
        query: Query,
        read: impl Fn(&Row) -> sqlx::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.select(query, read).await?.pop())
    }

    /// Runs one statement durably. Returns how many rows it changed.
    pub(crate) async fn execute(&self, statement: Query) -> Result<u64> {
        let counts = self
            .execute_all(vec![statement], Durability::Synced)
            .await?;
        Ok(counts.iter().sum())
    }

    /// Runs statements in one transaction. Returns how many rows each changed.
    pub(crate) async fn execute_all(
        &self,
        statements: Vec<Query>,
        durability: Durability,
    ) -> Result<Vec<u64>> {
        self.run(self.database.execute_all(statements, durability))
            .await
    }

    /// Deletes the rows that meet `condition`, a batch at a time. In the condition, `$1` is
    /// `value`.
    pub(crate) async fn prune(
        &self,
        table: &str,
        key: &str,
        condition: &str,
        value: Value,
    ) -> Result<()> {
        let batch = format!("SELECT {key} FROM {table} WHERE {condition} LIMIT {PRUNE_BATCH}");
        let statement = format!("DELETE FROM {table} WHERE {key} IN ({batch})");
        while self.execute(query(&statement, [value.clone()])).await? >= PRUNE_BATCH {}
        Ok(())
    }
}
