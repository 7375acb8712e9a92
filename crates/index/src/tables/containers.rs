use icefront_core::catalog::{Container, Level, ObjectId, PrincipalId};
use icefront_core::snapshot::RecordWrite;

use super::{ALL_ROWS, Synced};
use crate::sql::{Row, Value, json, text, time};

pub const WORKSPACES: Synced = Synced {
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

pub const CATALOGS: Synced = Synced {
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

pub const SCHEMAS: Synced = Synced {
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

pub fn table(level: Level) -> &'static Synced {
    match level {
        Level::Workspace => &WORKSPACES,
        Level::Catalog => &CATALOGS,
        Level::Schema => &SCHEMAS,
    }
}

pub fn values(container: &Container) -> Vec<Value> {
    let mut values = vec![
        text(container.id),
        text(&container.name),
        text(container.name.key().as_str()),
        json(&container.properties),
        time(container.created_at),
    ];
    match container.level {
        Level::Workspace => values.push(text(&container.warehouse)),
        Level::Catalog => values.extend([text(container.owner), text(container.workspace)]),
        Level::Schema => {
            values.extend([
                text(container.owner),
                text(container.workspace),
                text(container.parent),
            ]);
        }
    }
    values
}

fn read(row: &Row, level: Level) -> sqlx::Result<RecordWrite> {
    let id = row.parse("id")?;
    let (workspace, parent, warehouse) = match level {
        Level::Workspace => (id, ObjectId::NONE, row.text("warehouse")?),
        Level::Catalog => (
            row.parse("workspace_id")?,
            row.parse("workspace_id")?,
            String::new(),
        ),
        Level::Schema => (
            row.parse("workspace_id")?,
            row.parse("catalog_id")?,
            String::new(),
        ),
    };
    Ok(RecordWrite::from(Container {
        id,
        level,
        workspace,
        parent,
        name: row.parse("name")?,
        owner: if level == Level::Workspace {
            PrincipalId::NONE
        } else {
            row.parse("owner_id")?
        },
        properties: row.json("properties")?,
        warehouse,
        created_at: row.time("created_at")?,
    }))
}

fn removal(id: &str, level: Level) -> Option<RecordWrite> {
    Some(RecordWrite::RemoveContainer(level, id.parse().ok()?))
}

pub const FORMER_NAMES: Synced = Synced {
    name: "former_names",
    columns: &["id", "name"],
    in_snapshot: ALL_ROWS,
    read: |row| {
        Ok(RecordWrite::FormerName(
            row.parse("id")?,
            row.parse("name")?,
        ))
    },
    removal: |id| id.parse().ok().map(RecordWrite::RemoveFormerName),
};
