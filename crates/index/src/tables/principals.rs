//! The table of principals.

use icefront_core::principals::Principal;
use icefront_core::protocol::json::to_json;
use icefront_core::snapshot::RecordWrite;

use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord};
use crate::sql::{Row, Value, int, json, secret, text, time};

const TABLE: RecordTable = RecordTable {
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

impl StoredRecord for Principal {
    const TABLES: &[&RecordTable] = &[&TABLE];

    fn locate(id: &Self::Key) -> (&'static RecordTable, String) {
        (&TABLE, id.to_string())
    }

    fn values(&self) -> Vec<Value> {
        // Users and groups have none, and a statement with a secret takes more round trips.
        let secrets = if self.secrets.is_empty() {
            json(&self.secrets)
        } else {
            secret(to_json(&self.secrets))
        };
        vec![
            text(self.id),
            text(self.workspace),
            text(self.kind),
            text(&self.name),
            text(Principal::key(&self.name)),
            int(self.require_operation),
            int(self.disabled),
            secrets,
            json(&self.members),
            json(&self.member_ends),
            time(self.created_at),
        ]
    }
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
