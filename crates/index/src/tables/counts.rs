//! The exact totals that were counted from tables' files, and which tables are due to be counted.

use std::collections::HashMap;

use icefront_core::catalog::{ObjectId, Totals};
use icefront_core::error::Result;
use icefront_core::time::Millis;

use crate::Index;
use crate::database::Durability;
use crate::sql::{Query, Row, Value, int, query, text, time};

/// A table's rows by snapshot id. `None` for a snapshot whose files cannot be read.
pub type SnapshotRows = HashMap<i64, Option<i64>>;

/// A table whose totals are to be counted.
pub struct DueCount {
    pub dataset: ObjectId,
    due_at: Millis,
    /// Which of its summaries the Index had then.
    revision: i64,
}

/// What came of one turn at counting a table.
#[derive(Default)]
pub struct Counted {
    /// Of the current snapshot.
    pub totals: Option<Totals>,
    pub new_snapshots: SnapshotRows,
    /// The snapshots that have a count, and that the table no longer has.
    pub expired_snapshots: Vec<i64>,
    /// Whether more is left to count.
    pub is_unfinished: bool,
}

/// Returns the statement that goes with the removal of a dataset's record.
pub(super) fn delete(dataset: ObjectId) -> Query {
    query(
        "DELETE FROM snapshot_rows WHERE dataset_id = $1",
        [text(dataset)],
    )
}

impl Index {
    /// Returns some of the tables that are due, the longest due first.
    pub async fn due_counts(&self) -> Result<Vec<DueCount>> {
        let select = "SELECT dataset_id, count_due_at, totals_revision FROM dataset_details \
            WHERE count_due_at <= $1 ORDER BY count_due_at LIMIT 1000";
        let read = |row: &Row| {
            Ok(DueCount {
                dataset: row.parse("dataset_id")?,
                due_at: row.time("count_due_at")?,
                revision: row.int("totals_revision")?,
            })
        };
        self.select(query(select, [time(Millis::now())]), read)
            .await
    }

    /// Keeps other replicas from a table until a time. Returns false if one has taken it already.
    pub async fn claim_count(&self, due: &DueCount, until: Millis) -> Result<bool> {
        let update = "UPDATE dataset_details SET count_due_at = $1 \
            WHERE dataset_id = $2 AND count_due_at = $3";
        let update = query(update, [time(until), text(due.dataset), time(due.due_at)]);
        let counts = self.execute_all(vec![update], Durability::Unsynced).await?;
        Ok(counts == [1])
    }

    /// Stores a turn's results. Its totals count only if no commit has come since it was due. If
    /// one has, or the turn is unfinished, the table is due again at `next`.
    pub async fn store_count(&self, due: &DueCount, counted: &Counted, next: Millis) -> Result<()> {
        let dataset = || text(due.dataset);
        let mut statements = Vec::new();
        for (snapshot, rows) in &counted.new_snapshots {
            let insert = "INSERT INTO snapshot_rows (dataset_id, snapshot_id, row_count) \
                SELECT dataset_id, $2, $3 FROM dataset_details WHERE dataset_id = $1 \
                ON CONFLICT (dataset_id, snapshot_id) DO UPDATE SET row_count = $3";
            statements.push(query(
                insert,
                [dataset(), int(*snapshot), Value::Int(*rows)],
            ));
        }
        for snapshot in &counted.expired_snapshots {
            let delete = "DELETE FROM snapshot_rows WHERE dataset_id = $1 AND snapshot_id = $2";
            statements.push(query(delete, [dataset(), int(*snapshot)]));
        }

        if let Some(totals) = counted.totals {
            let update = "UPDATE dataset_details \
                SET row_count = $3, row_count_exact = $4, size_bytes = $5 \
                WHERE dataset_id = $1 AND totals_revision = $2";
            let values = [
                dataset(),
                int(due.revision),
                Value::Int(totals.rows),
                int(totals.exact),
                Value::Int(totals.bytes),
            ];
            statements.push(query(update, values));
        }
        let release = "UPDATE dataset_details \
            SET count_due_at = CASE WHEN totals_revision = $2 THEN $3 ELSE $4 END \
            WHERE dataset_id = $1";
        let if_unchanged = Value::Int(counted.is_unfinished.then_some(next.0));
        let values = [dataset(), int(due.revision), if_unchanged, time(next)];
        statements.push(query(release, values));

        self.execute_all(statements, Durability::Unsynced).await?;
        Ok(())
    }

    pub async fn snapshot_rows(&self, dataset: ObjectId) -> Result<SnapshotRows> {
        let select = "SELECT snapshot_id, row_count FROM snapshot_rows WHERE dataset_id = $1";
        let read = |row: &Row| Ok((row.int("snapshot_id")?, row.maybe_int("row_count")?));
        let rows = self.select(query(select, [text(dataset)]), read).await?;
        Ok(rows.into_iter().collect())
    }
}
