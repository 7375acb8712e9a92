//! The table of restrictions.

use icefront_core::restrictions::Restriction;
use icefront_core::snapshot::RecordWrite;

use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord};
use crate::sql::{Row, Value, json, text};

const TABLE: RecordTable = RecordTable {
    name: "restrictions",
    columns: &["id", "workspace_id", "definition"],
    in_snapshot: ALL_ROWS,
    read,
    removal: |id| id.parse().ok().map(RecordWrite::RemoveRestriction),
};

impl StoredRecord for Restriction {
    const TABLES: &[&RecordTable] = &[&TABLE];

    fn locate(id: &Self::Key) -> (&'static RecordTable, String) {
        (&TABLE, id.to_string())
    }

    fn values(&self) -> Vec<Value> {
        vec![text(self.id), text(self.workspace), json(self)]
    }
}

fn read(row: &Row) -> sqlx::Result<RecordWrite> {
    row.json::<Restriction>("definition").map(RecordWrite::from)
}
