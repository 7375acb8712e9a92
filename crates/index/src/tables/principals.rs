use icefront_core::principals::Principal;
use icefront_core::protocol::json::to_json;
use icefront_core::snapshot::RecordWrite;

use super::{ALL_ROWS, Synced};
use crate::sql::{Row, Value, int, json, secret, text, time};

pub const TABLE: Synced = Synced {
    name: "principals",
    columns: &[
        "id",
        "workspace_id",
        "kind",
        "name",
        "name_key",
        "require_operation",
        "disabled",
        "secrets",
        "members",
        "member_ends",
        "created_at",
    ],
    in_snapshot: ALL_ROWS,
    read,
    removal: |id| id.parse().ok().map(RecordWrite::RemovePrincipal),
};

pub fn values(principal: &Principal) -> Vec<Value> {
    vec![
        text(principal.id),
        text(principal.workspace),
        text(principal.kind),
        text(&principal.name),
        text(Principal::key(&principal.name)),
        int(principal.require_operation),
        int(principal.disabled),
        secret(to_json(&principal.secrets)),
        json(&principal.members),
        json(&principal.member_ends),
        time(principal.created_at),
    ]
}

fn read(row: &Row) -> sqlx::Result<RecordWrite> {
    Ok(RecordWrite::from(Principal {
        id: row.parse("id")?,
        workspace: row.parse("workspace_id")?,
        kind: row.parse("kind")?,
        name: row.text("name")?.into(),
        require_operation: row.flag("require_operation")?,
        disabled: row.flag("disabled")?,
        secrets: row.json("secrets")?,
        members: row.json("members")?,
        member_ends: row.json("member_ends")?,
        created_at: row.time("created_at")?,
    }))
}
