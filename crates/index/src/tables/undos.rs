//! Which operations have been undone, and under which ids.

use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::operations::OperationId;
use icefront_core::time::Millis;

use crate::Index;
use crate::sql::{Row, query, text, time};

/// One attempt to undo an operation. It may have changed nothing.
pub struct UndoRow {
    pub id: OperationId,
    pub began_at: Millis,
    /// Whether it is known to have taken back all of the operation.
    pub is_complete: bool,
}

impl Index {
    pub async fn begin_undo(
        &self,
        workspace: ObjectId,
        id: &OperationId,
        undone: &OperationId,
    ) -> Result<()> {
        let insert = "INSERT INTO undos (id, workspace_id, undone_id, began_at, is_complete) \
            VALUES ($1, $2, $3, $4, 0) ON CONFLICT (id) DO NOTHING";
        self.execute(query(
            insert,
            [text(id), text(workspace), text(undone), time(Millis::now())],
        ))
        .await?;
        Ok(())
    }

    pub async fn complete_undo(&self, id: &OperationId) -> Result<()> {
        self.execute(query(
            "UPDATE undos SET is_complete = 1 WHERE id = $1",
            [text(id)],
        ))
        .await?;
        Ok(())
    }

    /// The latest attempts to undo an operation, newest first.
    pub async fn undos_of(
        &self,
        workspace: ObjectId,
        undone: &OperationId,
    ) -> Result<Vec<UndoRow>> {
        let select = "SELECT * FROM undos WHERE workspace_id = $1 AND undone_id = $2 \
            ORDER BY began_at DESC LIMIT 100";
        let read = |row: &Row| {
            Ok(UndoRow {
                id: row.parse("id")?,
                began_at: row.time("began_at")?,
                is_complete: row.flag("is_complete")?,
            })
        };
        self.select(query(select, [text(workspace), text(undone)]), read)
            .await
    }

    pub async fn prune_undos(&self, before: Millis) -> Result<()> {
        self.prune("undos", "id", "began_at < $1", time(before))
            .await
    }
}
