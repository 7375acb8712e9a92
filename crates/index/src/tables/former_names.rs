//! The table of the names of removed catalogs and schemas that a dataset has outlived.

use icefront_core::snapshot::{FormerName, RecordWrite};

use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord};
use crate::sql::{Row, Value, text};

const TABLE: RecordTable = RecordTable {
    name: "former_names",
    columns: &["id", "name"],
    in_snapshot: ALL_ROWS,
    read,
    removal: |id| id.parse().ok().map(RecordWrite::RemoveFormerName),
};

impl StoredRecord for FormerName {
    const TABLES: &[&RecordTable] = &[&TABLE];

    fn locate(id: &Self::Key) -> (&'static RecordTable, String) {
        (&TABLE, id.to_string())
    }

    fn values(&self) -> Vec<Value> {
        vec![text(self.container), text(&self.name)]
    }
}

fn read(row: &Row) -> sqlx::Result<RecordWrite> {
    Ok(RecordWrite::from(FormerName {
        container: row.parse("id")?,
        name: row.parse("name")?,
    }))
}
