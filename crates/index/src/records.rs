//! Turns each `RecordWrite` into SQL, by the list of records in `icefront-core`.

use std::collections::HashSet;

use icefront_core::snapshot::{IndexSnapshot, Record, RecordWrite};

use crate::record_table::{RecordTable, StoredRecord, WriteContext};
use crate::sql::{Query, query, text};
use crate::tables::{rebuilds, shares, webhooks};

/// Identifies a row, as the log of changes and the journal do.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RowId {
    pub table: &'static str,
    pub id: String,
}

/// The row that a write touches, and the statement that stores or deletes it.
pub struct RowWrite {
    pub row: RowId,
    pub statement: Query,
}

impl RowWrite {
    fn new(table: &'static str, id: String, statement: Query) -> Self {
        let row = RowId { table, id };
        Self { row, statement }
    }

    fn upsert<R: StoredRecord>(record: &R) -> Self {
        let (table, id) = R::locate(&record.record_key());
        Self::new(table.name, id, table.upsert(record.values()))
    }

    fn delete<R: StoredRecord>(key: &<R as Record>::Key) -> Self {
        let (table, id) = R::locate(key);
        let statement = table.delete(&id);
        Self::new(table.name, id, statement)
    }
}

/// Declares the functions that pass each variant of `RecordWrite` to its [`StoredRecord`].
macro_rules! declare_statements {
    ($($module:ident :: $record:ident, $removal:ident;)+) => {
        /// Lists the tables that snapshots hold, each after any that it has foreign keys to.
        pub fn record_tables() -> impl Iterator<Item = &'static RecordTable> {
            let by_record = [$(icefront_core::$module::$record::TABLES),+];
            by_record.into_iter().flatten().copied()
        }

        /// Returns the row that a write touches, and the statement for it.
        pub fn row_write(write: &RecordWrite) -> RowWrite {
            match write {
                $(
                    RecordWrite::$record(new) => {
                        RowWrite::upsert::<icefront_core::$module::$record>(new)
                    }
                    RecordWrite::$removal(key) => {
                        RowWrite::delete::<icefront_core::$module::$record>(key)
                    }
                )+
                RecordWrite::Succession(succession) => RowWrite::new(
                    rebuilds::PREDECESSORS,
                    succession.predecessor.to_string(),
                    rebuilds::insert_succession(*succession),
                ),
                RecordWrite::WebhookCursor(webhook, cursor) => RowWrite::new(
                    webhooks::PROGRESS,
                    webhook.to_string(),
                    webhooks::set_cursor(*webhook, *cursor),
                ),
                RecordWrite::EndedShare(ended) => RowWrite::new(
                    shares::ENDED,
                    ended.share.id.to_string(),
                    shares::insert_ended(ended),
                ),
            }
        }

        /// Returns the statements by which a write updates the tables that no snapshot holds.
        pub fn side_effects(write: &RecordWrite, context: &WriteContext<'_>) -> Vec<Query> {
            match write {
                $(
                    RecordWrite::$record(new) => {
                        icefront_core::$module::$record::after_store(new, context)
                    }
                    RecordWrite::$removal(key) => {
                        icefront_core::$module::$record::after_removal(key, context)
                    }
                )+
                RecordWrite::Succession(succession) => rebuilds::after_succession(*succession),
                RecordWrite::WebhookCursor(..) | RecordWrite::EndedShare(_) => Vec::new(),
            }
        }
    };
}

icefront_core::with_records!(declare_statements);

/// Finds a table that snapshots hold by its name.
pub fn record_table(name: &str) -> Option<&'static RecordTable> {
    record_tables().find(|table| table.name == name)
}

/// Returns the row that a write touches.
pub fn row_id(write: &RecordWrite) -> RowId {
    row_write(write).row
}

/// Returns the statements that let names change hands within one transaction, in any order.
///
/// A record whose name another takes gets a name key that nothing can collide with. It is stored
/// again later in the same transaction, or removed.
pub fn free_names(before: &IndexSnapshot, writes: &[RecordWrite]) -> Vec<Query> {
    let holders: Vec<_> = writes
        .iter()
        .filter_map(|write| before.holder_of_name(write))
        .collect();
    if holders.is_empty() {
        return Vec::new();
    }

    let written: HashSet<_> = writes.iter().map(row_id).collect();
    let free_name = |RowId { table, id }| {
        let update = format!("UPDATE {table} SET name_key = ' ' || id WHERE id = $1");
        query(&update, [text(id)])
    };
    holders
        .iter()
        .map(row_id)
        .filter(|row| written.contains(row))
        .map(free_name)
        .collect()
}
