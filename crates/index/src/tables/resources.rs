use icefront_core::catalog::ObjectId;
use icefront_core::resources::{Resource, ResourceKind};
use icefront_core::snapshot::RecordWrite;

use super::{ALL_ROWS, Synced};
use crate::sql::{Row, Value, json, text, time};

pub const VOLUMES: Synced = Synced {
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
    removal: |id| {
        Some(RecordWrite::RemoveResource(
            ResourceKind::Volume,
            id.parse().ok()?,
        ))
    },
};

pub const OTHERS: Synced = Synced {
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
    removal: |id| {
        Some(RecordWrite::RemoveResource(
            ResourceKind::Credential,
            id.parse().ok()?,
        ))
    },
};

pub fn table(kind: ResourceKind) -> &'static Synced {
    if kind == ResourceKind::Volume {
        &VOLUMES
    } else {
        &OTHERS
    }
}

pub fn values(resource: &Resource) -> Vec<Value> {
    let mut values = vec![
        text(resource.id),
        text(resource.workspace),
        text(&resource.name),
        text(resource.name.key().as_str()),
        text(resource.owner),
        json(&resource.comment),
        json(&resource.definition),
        time(resource.created_at),
    ];
    if resource.kind() == ResourceKind::Volume {
        values.extend([text(resource.catalog), text(resource.schema)]);
    }
    values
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
