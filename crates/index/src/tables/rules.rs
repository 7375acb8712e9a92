//! The table of rules.

use icefront_core::rules::Rule;
use icefront_core::snapshot::RecordWrite;

use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord};
use crate::sql::{Row, Value, json, text, time};

const TABLE: RecordTable = RecordTable {
    name: "rules",
    columns: &[
        "id",
        "workspace_id",
        "name",
        "object_id",
        "demand",
        "except_ids",
        "mode",
        "since",
    ],
    in_snapshot: ALL_ROWS,
    read,
    removal: |id| id.parse().ok().map(RecordWrite::RemoveRule),
};

impl StoredRecord for Rule {
    const TABLES: &[&RecordTable] = &[&TABLE];

    fn locate(id: &Self::Key) -> (&'static RecordTable, String) {
        (&TABLE, id.to_string())
    }

    fn values(&self) -> Vec<Value> {
        vec![
            text(self.id),
            text(self.workspace),
            text(&self.name),
            text(self.on),
            json(&self.spec),
            json(&self.except),
            text(self.mode),
            time(self.since),
        ]
    }
}

fn read(row: &Row) -> sqlx::Result<RecordWrite> {
    Ok(RecordWrite::from(Rule {
        id: row.parse("id")?,
        workspace: row.parse("workspace_id")?,
        name: row.parse("name")?,
        on: row.parse("object_id")?,
        spec: row.json("demand")?,
        except: row.json("except_ids")?,
        mode: row.parse("mode")?,
        since: row.time("since")?,
    }))
}
