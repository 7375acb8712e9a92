//! The tables of workspaces, catalogs and schemas.

use std::sync::Arc;

use icefront_core::catalog::{Container, Level, ObjectId, PrincipalId};
use icefront_core::snapshot::RecordWrite;

use super::past;
use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord, WriteContext};
use crate::sql::{Query, Row, Value, json, text, time};

const WORKSPACES: RecordTable = RecordTable {
    name: "workspaces",
    columns: &[
        "id",
        "name",
        "name_key",
        "properties",
        "created_at",
        "warehouse",
    ],
    in_snapshot: ALL_ROWS,
    read: |row| read(row, Level::Workspace),
    removal: |id| removal(id, Level::Workspace),
};

const CATALOGS: RecordTable = RecordTable {
    name: "catalogs",
    columns: &[
        "id",
        "name",
        "name_key",
        "properties",
        "created_at",
        "owner_id",
        "workspace_id",
    ],
    in_snapshot: ALL_ROWS,
    read: |row| read(row, Level::Catalog),
    removal: |id| removal(id, Level::Catalog),
};

const SCHEMAS: RecordTable = RecordTable {
    name: "schemas",
    columns: &[
        "id",
        "name",
        "name_key",
        "properties",
        "created_at",
        "owner_id",
        "workspace_id",
        "catalog_id",
    ],
    in_snapshot: ALL_ROWS,
    read: |row| read(row, Level::Schema),
    removal: |id| removal(id, Level::Schema),
};

impl StoredRecord for Container {
    const TABLES: &[&RecordTable] = &[&WORKSPACES, &CATALOGS, &SCHEMAS];

    fn locate((level, id): &Self::Key) -> (&'static RecordTable, String) {
        let table = match level {
            Level::Workspace => &WORKSPACES,
            Level::Catalog => &CATALOGS,
            Level::Schema => &SCHEMAS,
        };
        (table, id.to_string())
    }

    fn values(&self) -> Vec<Value> {
        let mut values = vec![
            text(self.id),
            text(&self.name),
            text(self.name.key().as_str()),
            json(&self.properties),
            time(self.created_at),
        ];
        match self.level {
            Level::Workspace => values.push(text(&self.warehouse)),
            Level::Catalog => values.extend([text(self.owner), text(self.workspace)]),
            Level::Schema => {
                values.extend([text(self.owner), text(self.workspace), text(self.parent)]);
            }
        }
        values
    }

    fn after_store(new: &Arc<Self>, context: &WriteContext<'_>) -> Vec<Query> {
        past::keep_container(new.id, Some(new), context)
    }

    fn after_removal((_, id): &Self::Key, context: &WriteContext<'_>) -> Vec<Query> {
        past::keep_container(*id, None, context)
    }
}

fn read(row: &Row, level: Level) -> sqlx::Result<RecordWrite> {
    let id = row.parse("id")?;
    let mut container = Container {
        id,
        level,
        workspace: id,
        parent: ObjectId::NONE,
        name: row.parse("name")?,
        owner: PrincipalId::NONE,
        properties: row.json("properties")?,
        warehouse: String::new(),
        created_at: row.time("created_at")?,
    };

    if level == Level::Workspace {
        container.warehouse = row.text("warehouse")?;
        return Ok(container.into());
    }

    container.owner = row.parse("owner_id")?;
    container.workspace = row.parse("workspace_id")?;
    container.parent = if level == Level::Schema {
        row.parse("catalog_id")?
    } else {
        container.workspace
    };
    Ok(container.into())
}

fn removal(id: &str, level: Level) -> Option<RecordWrite> {
    Some(RecordWrite::RemoveContainer((level, id.parse().ok()?)))
}
