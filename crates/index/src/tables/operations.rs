//! The table of operations, both open and ended.

use std::sync::Arc;

use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::operations::{Operation, OperationId};
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;

use super::inputs;
use crate::Index;
use crate::record_table::{RecordTable, StoredRecord, WriteContext};
use crate::sql::{Query, Row, Value, int, json, query, text, time};

pub const TABLE: RecordTable = RecordTable {
    name: "operations",
    columns: &[
        "id",
        "workspace_id",
        "operation_id",
        "opener",
        "executor_id",
        "targets",
        "inputs",
        "once",
        "status",
        "opened_at",
        "lease_until",
        "ended_at",
    ],
    in_snapshot: "ended_at IS NULL",
    read: |row| read(row).map(RecordWrite::from),
    removal: |id| id.parse().ok().map(RecordWrite::RemoveOperation),
};

impl StoredRecord for Operation {
    const TABLES: &[&RecordTable] = &[&TABLE];

    fn locate(key: &Self::Key) -> (&'static RecordTable, String) {
        (&TABLE, key.to_string())
    }

    fn values(&self) -> Vec<Value> {
        vec![
            text(self.key),
            text(self.workspace),
            text(&self.id),
            json(&self.opener),
            text(self.executor),
            json(&self.targets),
            json(&self.inputs),
            int(self.once),
            text(self.status),
            time(self.opened_at),
            time(self.lease_until),
            time(self.ended_at),
        ]
    }

    fn after_store(new: &Arc<Self>, context: &WriteContext<'_>) -> Vec<Query> {
        if context.before.operation(new.key).is_some() {
            return Vec::new();
        }
        inputs::insert_declared(new).collect()
    }
}

fn read(row: &Row) -> sqlx::Result<Operation> {
    Ok(Operation {
        key: row.parse("id")?,
        id: row.parse("operation_id")?,
        workspace: row.parse("workspace_id")?,
        opener: row.json("opener")?,
        executor: row.parse("executor_id")?,
        targets: row.json("targets")?,
        inputs: row.json("inputs")?,
        once: row.flag("once")?,
        status: row.parse("status")?,
        opened_at: row.time("opened_at")?,
        lease_until: row.time("lease_until")?,
        ended_at: row.maybe_time("ended_at")?,
    })
}

impl Index {
    /// Returns the operation that was opened under this id, whether it has ended or not.
    pub async fn operation(
        &self,
        workspace: ObjectId,
        id: &OperationId,
    ) -> Result<Option<Operation>> {
        let select = query(
            &TABLE.select("workspace_id = $1 AND operation_id = $2"),
            [text(workspace), text(id)],
        );
        self.select_optional(select, read).await
    }

    /// Deletes the operations that ended before this time. No snapshot holds them, so this makes no
    /// new version.
    pub async fn prune_operations(&self, ended_before: Millis) -> Result<()> {
        self.prune(TABLE.name, "id", "ended_at < $1", time(ended_before))
            .await
    }
}
