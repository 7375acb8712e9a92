//! What is known of each table's use, and which tables are due to be surveyed.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::maintenance::{Figures, Usage};
use icefront_core::time::Millis;

use crate::Index;
use crate::database::Durability;
use crate::sql::{Row, int, json, merged, query, text, time};

pub type StoredUsage = HashMap<ObjectId, Usage>;

/// How many tables one statement is about.
const TABLES_AT_ONCE: usize = 1000;
/// How long a worker has a survey to itself. If it dies, another goes on after that.
const CLAIM: Duration = Duration::from_mins(10);

/// A table that a worker has claimed, to survey it.
pub struct DueSurvey {
    pub dataset: ObjectId,
    /// Which of its summaries the Index had then.
    revision: i64,
    claimed_until: Millis,
}

/// What a survey found, and when the next is due.
pub struct Surveyed {
    /// `None` keeps the last ones.
    pub figures: Option<Figures>,
    /// The time of the last snapshot that changed rows, if the table still has it.
    pub written_at: Option<Millis>,
    /// When the next is due if the table changes, and if it does not.
    pub next_after_change: Millis,
    pub next: Millis,
}

fn read(row: &Row) -> sqlx::Result<(ObjectId, Usage)> {
    let usage = Usage {
        rows: row.maybe_int("row_count")?,
        rows_exact: row.flag("row_count_exact")?,
        figures: row.json("figures")?,
        surveyed_at: row.maybe_time("surveyed_at")?,
        read_at: row.maybe_time("read_at")?,
        written_at: row.maybe_time("written_at")?,
        maintained_at: row.maybe_time("maintained_at")?,
        maintenance_error: row.maybe("maintenance_error")?,
        swept_at: row.maybe_time("swept_at")?,
        sweep_at: row.maybe_time("sweep_at")?,
    };
    Ok((row.parse("dataset_id")?, usage))
}

impl Index {
    pub async fn usage_of(&self, datasets: &[ObjectId]) -> Result<StoredUsage> {
        let select = "SELECT dataset_id, row_count, row_count_exact, written_at, read_at, figures, \
            surveyed_at, maintained_at, maintenance_error, swept_at, sweep_at \
            FROM dataset_details LEFT JOIN table_usage USING (dataset_id) \
            WHERE dataset_id IN ({rows})";
        let mut all = StoredUsage::new();
        for some in datasets.chunks(TABLES_AT_ONCE) {
            let select = query(select, []).with_list(some.iter().map(text));
            all.extend(self.select(select, read).await?);
        }
        Ok(all)
    }

    /// Notes when tables were last loaded.
    pub async fn store_reads(&self, reads: &BTreeMap<ObjectId, Millis>) -> Result<()> {
        let upsert = "INSERT INTO table_usage (dataset_id, read_at) VALUES {rows} \
            ON CONFLICT (dataset_id) DO UPDATE SET read_at = excluded.read_at \
            WHERE COALESCE(table_usage.read_at, 0) < excluded.read_at";
        let of_table = |(id, at): (_, &Millis)| query(upsert, []).with_row([text(id), time(*at)]);
        let statements = merged(reads.iter().map(of_table));
        self.execute_all(statements, Durability::Unsynced).await?;
        Ok(())
    }

    /// Claims the table whose survey has been due longest, if any is.
    pub async fn claim_survey(&self) -> Result<Option<DueSurvey>> {
        let select = "SELECT dataset_id, survey_due_at, totals_revision FROM dataset_details \
            WHERE survey_due_at <= $1 ORDER BY survey_due_at LIMIT 1";
        let claim = "UPDATE dataset_details SET survey_due_at = $1, survey_after = $1 \
            WHERE dataset_id = $2 AND survey_due_at = $3";
        loop {
            let now = Millis::now();
            let read = |row: &Row| {
                let due = DueSurvey {
                    dataset: row.parse("dataset_id")?,
                    revision: row.int("totals_revision")?,
                    claimed_until: now + CLAIM,
                };
                Ok((due, row.time("survey_due_at")?))
            };
            let found = self.select_optional(query(select, [time(now)]), read);
            let Some((due, due_at)) = found.await? else {
                return Ok(None);
            };
            let values = [time(due.claimed_until), text(due.dataset), time(due_at)];
            let claiming = self.execute_all(vec![query(claim, values)], Durability::Unsynced);
            if claiming.await? == [1] {
                return Ok(Some(due));
            }
        }
    }

    pub async fn store_survey(&self, due: &DueSurvey, surveyed: &Surveyed) -> Result<()> {
        // A table that was made due again meanwhile stays so.
        let schedule = "UPDATE dataset_details SET survey_after = $2, \
            is_surveyed = CASE WHEN totals_revision = $4 THEN 1 ELSE 0 END, \
            survey_due_at = CASE WHEN survey_due_at <> $6 THEN survey_due_at \
            WHEN totals_revision = $4 THEN $3 ELSE $2 END, \
            written_at = CASE WHEN COALESCE(written_at, 0) < $5 THEN $5 ELSE written_at END \
            WHERE dataset_id = $1";
        let values = [
            text(due.dataset),
            time(surveyed.next_after_change),
            time(surveyed.next.max(surveyed.next_after_change)),
            int(due.revision),
            time(surveyed.written_at.unwrap_or_default()),
            time(due.claimed_until),
        ];
        let mut statements = vec![query(schedule, values)];

        if let Some(figures) = &surveyed.figures {
            let upsert = "INSERT INTO table_usage (dataset_id, figures, surveyed_at) \
                SELECT dataset_id, $2, $3 FROM dataset_details WHERE dataset_id = $1 \
                ON CONFLICT (dataset_id) DO UPDATE SET figures = $2, surveyed_at = $3";
            let values = [text(due.dataset), json(figures), time(Millis::now())];
            statements.push(query(upsert, values));
        }
        self.execute_all(statements, Durability::Unsynced).await?;
        Ok(())
    }

    /// Returns the datasets that have changed since their last survey, if that was not after `since`.
    pub async fn unsurveyed(&self, workspace: ObjectId, since: Millis) -> Result<Vec<ObjectId>> {
        let select = "SELECT dataset_id FROM dataset_details LEFT JOIN table_usage \
            USING (dataset_id) WHERE workspace_id = $1 AND is_surveyed = 0 \
            AND COALESCE(surveyed_at, 0) <= $2";
        let read = |row: &Row| row.parse("dataset_id");
        let select = query(select, [text(workspace), time(since)]);
        self.select(select, read).await
    }

    /// Has these tables surveyed, and their files looked through, as soon as a worker is free.
    pub async fn make_surveys_due(&self, datasets: &[ObjectId]) -> Result<()> {
        let updates = [
            "UPDATE table_usage SET swept_at = NULL, sweep_at = NULL, maintained_at = NULL \
             WHERE dataset_id IN ({rows})",
            "UPDATE dataset_details SET survey_due_at = 0 WHERE dataset_id IN ({rows})",
        ];
        for some in datasets.chunks(TABLES_AT_ONCE) {
            for update in updates {
                let update = query(update, []).with_list(some.iter().map(text));
                self.execute(update).await?;
            }
        }
        Ok(())
    }

    /// Returns the tables whose last maintenance failed.
    pub async fn failing_tables(&self) -> Result<Vec<ObjectId>> {
        let select = "SELECT dataset_id FROM table_usage WHERE maintenance_error IS NOT NULL";
        let read = |row: &Row| row.parse("dataset_id");
        self.select(query(select, []), read).await
    }
}
