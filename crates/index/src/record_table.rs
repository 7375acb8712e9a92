//! How a record is kept in a table: the trait that each record's file in `tables/` implements.

use icefront_core::feed::Actor;
use icefront_core::snapshot::{IndexSnapshot, Record, RecordWrite};
use icefront_core::time::Millis;

use crate::sql::{Query, Row, Value, query, text};

/// The SQL side of a [`Record`]. Every record in `with_records!` must implement it.
pub trait StoredRecord: Record {
    /// The tables that hold records of this kind, each after any that it has foreign keys to.
    const TABLES: &[&RecordTable];

    /// Returns the table that holds a record, and the `id` of its row.
    fn locate(key: &Self::Key) -> (&'static RecordTable, String);

    /// Returns the record's values, in the order of its table's columns.
    fn values(&self) -> Vec<Value>;

    /// Returns the statements that update other tables once the record is stored.
    fn after_store(_record: &Self::Shared, _context: &WriteContext<'_>) -> Vec<Query> {
        Vec::new()
    }

    /// Returns the statements that update other tables once the record is removed.
    fn after_removal(_key: &Self::Key, _context: &WriteContext<'_>) -> Vec<Query> {
        Vec::new()
    }
}

/// What is known about one write of a record, beyond the record itself.
pub struct WriteContext<'a> {
    /// The snapshot just before this write. It already has the version that is being made.
    pub before: &'a IndexSnapshot,
    /// Who is recorded as the giver of a grant.
    pub author: Option<&'a str>,
    /// Whom the feed names for a change.
    pub actor: Option<&'a Actor>,
    /// The time of the whole transaction.
    pub at: Millis,
}

/// A table whose rows snapshots hold.
pub struct RecordTable {
    pub name: &'static str,
    /// The columns that make up a record. The first is `id`.
    pub columns: &'static [&'static str],
    /// The SQL condition on the rows that a new snapshot starts with.
    pub in_snapshot: &'static str,
    /// Turns a row into the write that stores it.
    pub read: fn(&Row) -> sqlx::Result<RecordWrite>,
    /// Turns the `id` of a row that is gone into the write that removes it.
    pub removal: fn(&str) -> Option<RecordWrite>,
}

/// The [`RecordTable::in_snapshot`] of a table that snapshots hold whole.
pub const ALL_ROWS: &str = "1 = 1";

impl RecordTable {
    pub fn select(&self, condition: &str) -> String {
        let columns = self.columns.join(", ");
        format!("SELECT {columns} FROM {} WHERE {condition}", self.name)
    }

    pub fn upsert(&self, values: Vec<Value>) -> Query {
        let updates: Vec<_> = self.columns[1..]
            .iter()
            .map(|column| format!("{column} = excluded.{column}"))
            .collect();
        let statement = format!(
            "INSERT INTO {} ({}) VALUES {{rows}} ON CONFLICT (id) DO UPDATE SET {}",
            self.name,
            self.columns.join(", "),
            updates.join(", "),
        );
        query(&statement, []).with_row(values)
    }

    pub fn delete(&self, id: &str) -> Query {
        let statement = format!("DELETE FROM {} WHERE id IN ({{rows}})", self.name);
        query(&statement, []).with_row([text(id)])
    }
}
