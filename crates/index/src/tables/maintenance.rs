//! The standing settings of maintenance, and what it remembers of each table between runs.

use icefront_core::catalog::ObjectId;
use icefront_core::error::{ErrorKind, Result};
use icefront_core::jobs::JobLease;
use icefront_core::maintenance::{MaintenanceSetting, ReleasedFile};
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;

use crate::Index;
use crate::database::Durability;
use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord};
use crate::sql::{Query, Row, Value, int, json, maybe_text, merged, query, text, time};

const SETTINGS: RecordTable = RecordTable {
    name: "maintenance_settings",
    columns: &["id", "workspace_id", "options"],
    in_snapshot: ALL_ROWS,
    read,
    removal: |id| id.parse().ok().map(RecordWrite::RemoveMaintenanceSetting),
};

/// Whether the job that a row of `table_usage` names still has its lease at the time `$1`.
const IS_CLAIMED: &str = "EXISTS (SELECT 1 FROM jobs WHERE jobs.id = table_usage.job_id \
    AND jobs.lease = table_usage.job_lease AND jobs.claimable_at > $1)";

impl StoredRecord for MaintenanceSetting {
    const TABLES: &[&RecordTable] = &[&SETTINGS];

    fn locate(id: &Self::Key) -> (&'static RecordTable, String) {
        (&SETTINGS, id.to_string())
    }

    fn values(&self) -> Vec<Value> {
        vec![text(self.on), text(self.workspace), json(&self.options)]
    }
}

fn read(row: &Row) -> sqlx::Result<RecordWrite> {
    Ok(RecordWrite::from(MaintenanceSetting {
        on: row.parse("id")?,
        workspace: row.parse("workspace_id")?,
        options: row.json("options")?,
    }))
}

/// Returns the statements that go with the removal of a dataset's record.
pub(super) fn delete(dataset: ObjectId) -> impl Iterator<Item = Query> {
    let deletes = [
        "DELETE FROM table_usage WHERE dataset_id = $1",
        "DELETE FROM released_files WHERE dataset_id = $1",
        // What it has lent stays noted, for the purge of its remains.
        "DELETE FROM borrowed_files WHERE borrower_id = $1",
    ];
    let deletes = deletes.into_iter();
    deletes.map(move |delete| query(delete, [text(dataset)]))
}

impl Index {
    /// Gives a job a table to itself. Returns false while another job has it.
    pub async fn claim_table(&self, lease: JobLease, dataset: ObjectId) -> Result<bool> {
        let upsert = format!(
            "INSERT INTO table_usage (dataset_id, job_id, job_lease) VALUES ($2, $3, $4) \
             ON CONFLICT (dataset_id) DO UPDATE SET job_id = $3, job_lease = $4 \
             WHERE table_usage.job_lease = $4 OR NOT {IS_CLAIMED}"
        );
        Ok(self.execute(claim_query(&upsert, lease, dataset)).await? == 1)
    }

    /// Fails unless a job still has its lease and a table to itself, by an Index that is no copy.
    pub async fn confirm_job(&self, lease: JobLease, dataset: ObjectId) -> Result<()> {
        self.refuse_if_halted()?;
        let select = format!(
            "SELECT 1 AS one FROM table_usage \
             WHERE dataset_id = $2 AND job_id = $3 AND job_lease = $4 AND {IS_CLAIMED}"
        );
        let found = self.select(claim_query(&select, lease, dataset), |_| Ok(()));
        if found.await?.is_empty() {
            return Err(ErrorKind::Conflict.with("the job has lost its lease"));
        }
        Ok(())
    }

    /// Ends a job's work on a table, with what stopped it, and has the table surveyed anew.
    pub async fn release_table(
        &self,
        lease: JobLease,
        dataset: ObjectId,
        error: Option<&str>,
    ) -> Result<()> {
        let release = "UPDATE table_usage \
            SET job_id = NULL, job_lease = NULL, maintained_at = $1, maintenance_error = $2 \
            WHERE dataset_id = $3 AND job_lease = $4";
        let values = [
            time(Millis::now()),
            maybe_text(error),
            text(dataset),
            text(lease.token),
        ];
        let mark = "UPDATE dataset_details SET survey_due_at = 0 WHERE dataset_id = $1";
        let statements = vec![query(release, values), query(mark, [text(dataset)])];
        self.execute_all(statements, Durability::Unsynced).await?;
        Ok(())
    }

    pub async fn orphans_seen(&self, dataset: ObjectId) -> Result<Vec<u64>> {
        let select = "SELECT orphans_seen FROM table_usage WHERE dataset_id = $1";
        let read = |row: &Row| row.json::<Option<_>>("orphans_seen");
        let seen = self.select_optional(query(select, [text(dataset)]), read);
        Ok(seen.await?.flatten().unwrap_or_default())
    }

    /// Stores what a look through a table's files has left for the next, and when that is due.
    pub async fn store_sweep(
        &self,
        dataset: ObjectId,
        orphans: &[u64],
        next: Millis,
    ) -> Result<()> {
        let update = "UPDATE table_usage SET orphans_seen = $1, swept_at = $2, sweep_at = $3 \
            WHERE dataset_id = $4";
        let now = time(Millis::now());
        let update = query(update, [json(orphans), now, time(next), text(dataset)]);
        self.execute(update).await.map(drop)
    }

    /// Stores released files, in place of those with the same paths.
    pub async fn store_released(&self, dataset: ObjectId, files: &[ReleasedFile]) -> Result<()> {
        let upsert = "INSERT INTO released_files (dataset_id, path, is_list, released_at) \
            VALUES {rows} \
            ON CONFLICT (dataset_id, path) DO UPDATE SET released_at = excluded.released_at";
        self.execute_in_parts(files.iter().map(|file| {
            let path = text(&file.path);
            let row = [text(dataset), path, int(file.is_list), time(file.since)];
            query(upsert, []).with_row(row)
        }))
        .await
    }

    pub async fn released_files(&self, dataset: ObjectId) -> Result<Vec<ReleasedFile>> {
        let select = "SELECT path, is_list, released_at FROM released_files WHERE dataset_id = $1";
        let read = |row: &Row| {
            Ok(ReleasedFile {
                path: row.text("path")?,
                is_list: row.flag("is_list")?,
                since: row.maybe_time("released_at")?,
            })
        };
        self.select(query(select, [text(dataset)]), read).await
    }

    pub async fn forget_released(&self, dataset: ObjectId, files: &[ReleasedFile]) -> Result<()> {
        let delete = "DELETE FROM released_files WHERE dataset_id = $1 AND path IN ({rows})";
        let of_file =
            |file: &ReleasedFile| query(delete, [text(dataset)]).with_row([text(&file.path)]);
        self.execute_in_parts(files.iter().map(of_file)).await
    }

    /// Notes that a table's manifests name files of these others.
    pub async fn store_lenders(&self, borrower: ObjectId, lenders: &[ObjectId]) -> Result<()> {
        let insert = "INSERT INTO borrowed_files (lender_id, borrower_id) VALUES {rows} \
            ON CONFLICT DO NOTHING";
        let of_lender = |lender| query(insert, []).with_row([text(lender), text(borrower)]);
        self.execute_in_parts(lenders.iter().map(of_lender)).await
    }

    pub async fn borrowers(&self, lender: ObjectId) -> Result<Vec<ObjectId>> {
        let select = "SELECT borrower_id FROM borrowed_files WHERE lender_id = $1";
        let read = |row: &Row| row.parse("borrower_id");
        self.select(query(select, [text(lender)]), read).await
    }

    /// Runs statements of one row each, many rows at a time.
    pub(super) async fn execute_in_parts(
        &self,
        statements: impl Iterator<Item = Query>,
    ) -> Result<()> {
        for part in merged(statements) {
            self.execute(part).await?;
        }
        Ok(())
    }
}

fn claim_query(statement: &str, lease: JobLease, dataset: ObjectId) -> Query {
    let now = time(Millis::now());
    query(
        statement,
        [now, text(dataset), text(lease.job), text(lease.token)],
    )
}
