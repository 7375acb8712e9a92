use icefront_core::catalog::ObjectId;
use icefront_core::snapshot::RecordWrite;
use icefront_core::tags::Tag;

use super::{ALL_ROWS, Synced};
use crate::sql::{Row, Value, json, text};

pub const TABLE: Synced = Synced {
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

pub fn id([object, own]: [ObjectId; 2]) -> String {
    format!("{object}/{own}")
}

pub fn values(tag: &Tag) -> Vec<Value> {
    let Tag {
        workspace,
        on,
        column,
        key,
        value,
    } = tag;
    vec![
        text(id([*on, tag.id()])),
        text(workspace),
        text(on),
        json(column),
        text(key),
        text(value),
    ]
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
