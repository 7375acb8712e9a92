use super::{ALL_ROWS, Synced};
use crate::index::sql::{Row, Value, maybe_text, text, time};
use crate::model::{Change, Share};

pub const TABLE: Synced = Synced {
    name: "shares",
    columns: &[
        "id",
        "name",
        "provider_id",
        "object_id",
        "recipient_id",
        "provider_name",
        "recipient_name",
        "schema_id",
        "created_at",
    ],
    in_snapshot: ALL_ROWS,
    read,
    removal: |id| id.parse().ok().map(Change::RemoveShare),
};

pub fn values(share: &Share) -> Vec<Value> {
    vec![
        text(share.id),
        text(&share.name),
        text(share.provider),
        text(share.object),
        text(share.recipient),
        text(&share.provider_name),
        text(&share.recipient_name),
        maybe_text(share.schema),
        time(share.created_at),
    ]
}

fn read(row: &Row) -> sqlx::Result<Change> {
    Ok(Change::from(Share {
        id: row.parse("id")?,
        name: row.parse("name")?,
        provider: row.parse("provider_id")?,
        object: row.parse("object_id")?,
        recipient: row.parse("recipient_id")?,
        provider_name: row.parse("provider_name")?,
        recipient_name: row.parse("recipient_name")?,
        schema: row.maybe("schema_id")?,
        created_at: row.time("created_at")?,
    }))
}
