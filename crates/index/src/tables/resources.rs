//! The table of volumes, and the table of credentials, external locations and connections.

use icefront_core::catalog::ObjectId;
use icefront_core::resources::{Resource, ResourceKind};
use icefront_core::snapshot::RecordWrite;

use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord};
use crate::sql::{Row, Value, json, text, time};

const VOLUMES: RecordTable = RecordTable {
    name: "volumes",
    columns: &[
        "id",
        "workspace_id",
        "name",
        "name_key",
        "owner_id",
        "comment",
        "definition",
        "created_at",
        "catalog_id",
        "schema_id",
    ],
    in_snapshot: ALL_ROWS,
    read: |row| read(row, row.parse("catalog_id")?, row.parse("schema_id")?),
    removal: |id| removal(id, ResourceKind::Volume),
};

const OTHERS: RecordTable = RecordTable {
    name: "resources",
    columns: &[
        "id",
        "workspace_id",
        "name",
        "name_key",
        "owner_id",
        "comment",
        "definition",
        "created_at",
    ],
    in_snapshot: ALL_ROWS,
    read: |row| read(row, ObjectId::NONE, ObjectId::NONE),
    // A removal's kind only picks the table.
    removal: |id| removal(id, ResourceKind::Credential),
};

impl StoredRecord for Resource {
    const TABLES: &[&RecordTable] = &[&VOLUMES, &OTHERS];

    fn locate((kind, id): &Self::Key) -> (&'static RecordTable, String) {
        let table = if *kind == ResourceKind::Volume {
            &VOLUMES
        } else {
            &OTHERS
        };
        (table, id.to_string())
    }

    fn values(&self) -> Vec<Value> {
        let mut values = vec![
            text(self.id),
            text(self.workspace),
            text(&self.name),
            text(self.name.key().as_str()),
            text(self.owner),
            json(&self.comment),
            json(&self.definition),
            time(self.created_at),
        ];
        if self.kind() == ResourceKind::Volume {
            values.extend([text(self.catalog), text(self.schema)]);
        }
        values
    }
}

fn read(row: &Row, catalog: ObjectId, schema: ObjectId) -> sqlx::Result<RecordWrite> {
    Ok(RecordWrite::from(Resource {
        id: row.parse("id")?,
        workspace: row.parse("workspace_id")?,
        catalog,
        schema,
        name: row.parse("name")?,
        owner: row.parse("owner_id")?,
        comment: row.json("comment")?,
        definition: row.json("definition")?,
        created_at: row.time("created_at")?,
    }))
}

fn removal(id: &str, kind: ResourceKind) -> Option<RecordWrite> {
    Some(RecordWrite::RemoveResource((kind, id.parse().ok()?)))
}
