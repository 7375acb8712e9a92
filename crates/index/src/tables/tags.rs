//! The table of tags.

use icefront_core::catalog::ObjectId;
use icefront_core::snapshot::{Record, RecordWrite};
use icefront_core::tags::Tag;

use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord};
use crate::sql::{Row, Value, json, text};

const TABLE: RecordTable = RecordTable {
    name: "tags",
    columns: &[
        "id",
        "workspace_id",
        "object_id",
        "tagged_column",
        "tag_key",
        "tag_value",
    ],
    in_snapshot: ALL_ROWS,
    read,
    removal,
};

fn id([object, own]: [ObjectId; 2]) -> String {
    format!("{object}/{own}")
}

impl StoredRecord for Tag {
    const TABLES: &[&RecordTable] = &[&TABLE];

    fn locate(ids: &Self::Key) -> (&'static RecordTable, String) {
        (&TABLE, id(*ids))
    }

    fn values(&self) -> Vec<Value> {
        vec![
            text(id(self.record_key())),
            text(self.workspace),
            text(self.on),
            json(&self.column),
            text(&self.key),
            text(&self.value),
        ]
    }
}

fn read(row: &Row) -> sqlx::Result<RecordWrite> {
    Ok(RecordWrite::from(Tag {
        workspace: row.parse("workspace_id")?,
        on: row.parse("object_id")?,
        column: row.json("tagged_column")?,
        key: row.parse("tag_key")?,
        value: row.text("tag_value")?,
    }))
}

fn removal(id: &str) -> Option<RecordWrite> {
    let (object, own) = id.split_once('/')?;
    Some(RecordWrite::RemoveTag([
        object.parse().ok()?,
        own.parse().ok()?,
    ]))
}
