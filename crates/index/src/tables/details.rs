//! What `information_schema` shows of a dataset beyond its name: columns, comments and totals.
//!
//! No snapshot holds these details. Those that may be behind the upstream are marked as stale, and
//! the reconciler loads them again.

use std::collections::HashMap;

use icefront_core::audit::AccessEvent;
use icefront_core::catalog::{Dataset, Details, Kind, Lifecycle, ObjectId, Totals};
use icefront_core::error::Result;
use icefront_core::time::Millis;

use super::access_events;
use crate::Index;
use crate::database::Durability;
use crate::sql::{Query, Row, Value, int, json, placeholders, query, text, time};

/// Details by dataset. A manager's comment has taken the place of the table's own.
pub type StoredDetails = HashMap<ObjectId, Details>;

const SELECT: &str = "SELECT dataset_id, columns, comment, table_comment, view_definition, \
row_count, size_bytes, \
    row_count_exact, revision FROM dataset_details";

/// A place in the order in which columns and comments were stored. The default is before all.
#[derive(Clone, Copy, Default)]
pub struct Revision {
    number: i64,
    pub dataset: ObjectId,
}

/// A dataset whose details may be behind the upstream.
pub struct StaleMark {
    pub dataset: ObjectId,
    pub since: Millis,
}

/// Returns the statement that marks a dataset's details as stale. The reconciler loads the dataset
/// at `due`, unless its details are stored first.
pub(super) fn mark_stale(dataset: ObjectId, due: Millis) -> Query {
    let upsert = "INSERT INTO stale_details (dataset_id, since, due_at) VALUES ($1, $2, $3) \
        ON CONFLICT (dataset_id) DO UPDATE SET since = $2, due_at = $3";
    query(upsert, [text(dataset), time(Millis::now()), time(due)])
}

/// Returns the mark of staleness for a write that gives a dataset a table, or that ends a time in
/// which its metadata could be replaced.
pub(super) fn mark_stale_if_new(old: Option<&Dataset>, new: &Dataset) -> Option<Query> {
    let was_known =
        old.is_some_and(|old| matches!(old.lifecycle, Lifecycle::Active | Lifecycle::Dropped(_)));
    (new.lifecycle == Lifecycle::Active && !was_known)
        .then(|| mark_stale(new.id, Millis::now() + Lifecycle::RECONCILER_DELAY))
}

/// Returns the statement that goes before a change to columns or comments. Revisions follow the
/// clock, so that a restored Index uses none twice.
pub(super) fn next_revision() -> Query {
    query(
        "UPDATE details_state SET head = CASE WHEN head < $1 THEN $1 ELSE head + 1 END",
        [time(Millis::now())],
    )
}

/// What a commit to `main` leaves in its table's details.
#[derive(Clone, Copy)]
pub(super) struct NewTotals {
    pub dataset: ObjectId,
    pub totals: Totals,
    /// When the commit was made.
    pub as_of: Millis,
    pub changes_rows: bool,
}

/// Returns the statement that stores a commit's totals, and makes its table due to be surveyed.
pub(super) fn update_totals(new: NewTotals) -> Query {
    let NewTotals {
        dataset,
        totals,
        as_of,
        changes_rows,
    } = new;
    let update = "UPDATE dataset_details \
        SET row_count = $1, size_bytes = $2, counted_at = $3, row_count_exact = $5, \
        totals_revision = totals_revision + 1, count_due_at = COALESCE(count_due_at, $6), \
        written_at = COALESCE($7, written_at), is_surveyed = 0, survey_due_at = \
        CASE WHEN survey_due_at < survey_after THEN survey_due_at ELSE survey_after END \
        WHERE dataset_id = $4 AND counted_at <= $3";
    query(
        update,
        [
            Value::Int(totals.rows),
            Value::Int(totals.bytes),
            time(as_of),
            text(dataset),
            int(totals.exact),
            count_due_at(totals),
            time(changes_rows.then_some(as_of)),
        ],
    )
}

/// Returns the statement that makes a table due to be surveyed, after a commit with no new totals.
pub(super) fn mark_changed(dataset: ObjectId) -> Query {
    let update = "UPDATE dataset_details \
        SET totals_revision = totals_revision + 1, is_surveyed = 0, survey_due_at = \
        CASE WHEN survey_due_at < survey_after THEN survey_due_at ELSE survey_after END \
        WHERE dataset_id = $1";
    query(update, [text(dataset)])
}

/// When a table's files are to be counted: now, or never if its summary says it all.
fn count_due_at(totals: Totals) -> Value {
    Value::Int((!totals.is_complete()).then(|| Millis::now().0))
}

fn read(row: &Row) -> sqlx::Result<(ObjectId, Details)> {
    let managers_comment: Option<String> = row.json("comment")?;
    let comment = managers_comment.or(row.json("table_comment")?);
    let details = Details {
        columns: row.text("columns")?,
        comment: comment.filter(|text| !text.is_empty()),
        view_definition: row.json("view_definition")?,
        totals: Totals {
            rows: row.maybe_int("row_count")?,
            exact: row.flag("row_count_exact")?,
            bytes: row.maybe_int("size_bytes")?,
        },
    };
    Ok((row.parse("dataset_id")?, details))
}

impl Index {
    /// Stores a dataset's details as they were at `as_of`, and removes a mark of staleness from no
    /// later than `marked_by`.
    ///
    /// Returns false, and changes neither, if other details were stored after `as_of`, since those
    /// may be newer.
    pub async fn store_details(
        &self,
        dataset: &Dataset,
        details: &Details,
        as_of: Millis,
        marked_by: Millis,
    ) -> Result<bool> {
        let now = Millis::now();
        // A manager's empty comment is cleared once an engine changes the table's own.
        let upsert = "INSERT INTO dataset_details (dataset_id, workspace_id, columns, \
            table_comment, view_definition, row_count, size_bytes, described_at, counted_at, \
            row_count_exact, count_due_at, revision) \
            VALUES ($1, $2, $3, $4, $5, $6, $7, $10, $8, $9, $11, (SELECT head FROM details_state)) \
            ON CONFLICT (dataset_id) DO UPDATE SET columns = $3, table_comment = $4, \
            view_definition = $5, row_count = $6, size_bytes = $7, described_at = $10, \
            counted_at = $8, row_count_exact = $9, revision = excluded.revision, \
            totals_revision = dataset_details.totals_revision + 1, \
            count_due_at = COALESCE(dataset_details.count_due_at, $11), \
            survey_due_at = 0, is_surveyed = 0, \
            comment = CASE WHEN dataset_details.comment = '\"\"' \
            AND COALESCE(dataset_details.table_comment, 'null') <> $4 \
            THEN NULL ELSE dataset_details.comment END \
            WHERE dataset_details.described_at <= $8";
        let values = [
            text(dataset.id),
            text(dataset.workspace),
            text(&details.columns),
            json(&details.comment),
            json(&details.view_definition),
            Value::Int(details.totals.rows),
            Value::Int(details.totals.bytes),
            time(as_of),
            int(details.totals.exact),
            time(now),
            match dataset.kind {
                Kind::Table => count_due_at(details.totals),
                Kind::View => Value::Int(None),
            },
        ];
        let upsert = query(upsert, values);

        let unmark = "DELETE FROM stale_details WHERE dataset_id = $1 AND since <= $2 \
            AND EXISTS (SELECT 1 FROM dataset_details WHERE dataset_id = $1 AND described_at = $3)";
        let unmark = query(unmark, [text(dataset.id), time(marked_by), time(now)]);
        self.revise(vec![upsert, unmark]).await
    }

    /// Returns some of the marks of staleness that are due, the longest due first.
    pub async fn stale_details(&self) -> Result<Vec<StaleMark>> {
        let select = "SELECT dataset_id, since FROM stale_details WHERE due_at <= $1 \
            ORDER BY due_at LIMIT 1000";
        let read = |row: &Row| {
            Ok(StaleMark {
                dataset: row.parse("dataset_id")?,
                since: row.time("since")?,
            })
        };
        self.select(query(select, [time(Millis::now())]), read)
            .await
    }

    pub async fn postpone_stale_details(&self, dataset: ObjectId, due: Millis) -> Result<()> {
        let update = "UPDATE stale_details SET due_at = $1 WHERE dataset_id = $2";
        self.execute(query(update, [time(due), text(dataset)]))
            .await?;
        Ok(())
    }

    pub async fn forget_stale_details(&self, dataset: ObjectId) -> Result<()> {
        let delete = "DELETE FROM stale_details WHERE dataset_id = $1";
        self.execute(query(delete, [text(dataset)])).await?;
        Ok(())
    }

    /// Stores a manager's comment, with the audit's events about it. It hides the table's own
    /// comment. The empty comment does so only until an engine sets another, and one that
    /// is the same as the table's own does not at all.
    pub async fn store_comment(
        &self,
        dataset: &Dataset,
        comment: &str,
        events: &[AccessEvent],
    ) -> Result<()> {
        let upsert = "INSERT INTO dataset_details (dataset_id, workspace_id, comment, revision) \
            VALUES ($1, $2, $3, (SELECT head FROM details_state)) \
            ON CONFLICT (dataset_id) DO UPDATE SET revision = excluded.revision, \
            comment = CASE WHEN dataset_details.table_comment = $3 THEN NULL ELSE $3 END";
        let upsert = query(
            upsert,
            [text(dataset.id), text(dataset.workspace), json(comment)],
        );

        let mut statements = vec![upsert];
        statements.extend(access_events::insert(events));
        self.revise(statements).await?;
        Ok(())
    }

    /// Returns the comments that managers have set on a workspace's datasets.
    pub async fn managers_comments(&self, workspace: ObjectId) -> Result<Vec<(ObjectId, String)>> {
        let select = "SELECT dataset_id, comment FROM dataset_details \
            WHERE workspace_id = $1 AND comment IS NOT NULL AND comment <> '\"\"'";
        let read = |row: &Row| Ok((row.parse("dataset_id")?, row.json("comment")?));
        self.select(query(select, [text(workspace)]), read).await
    }

    /// Removes a manager's comment, so that the table's own shows again.
    pub async fn remove_comment(&self, dataset: ObjectId, events: &[AccessEvent]) -> Result<()> {
        let update = "UPDATE dataset_details \
            SET comment = NULL, revision = (SELECT head FROM details_state) WHERE dataset_id = $1";
        let mut statements = vec![query(update, [text(dataset)])];
        statements.extend(access_events::insert(events));
        self.revise(statements).await?;
        Ok(())
    }

    /// Runs these statements under a new revision. Returns whether the first changed a row.
    async fn revise(&self, mut statements: Vec<Query>) -> Result<bool> {
        statements.insert(0, next_revision());
        let counts = self.execute_all(statements, Durability::Synced).await?;
        Ok(counts.get(1) == Some(&1))
    }

    /// Returns up to `limit` of a workspace's details whose columns or comments are newer than
    /// `after`, the oldest first.
    pub async fn details_after(
        &self,
        workspace: ObjectId,
        after: Revision,
        limit: usize,
    ) -> Result<Vec<(Revision, Details)>> {
        let select = format!(
            "{SELECT} WHERE workspace_id = $1 AND (revision, dataset_id) > ($2, $3) \
             ORDER BY revision, dataset_id LIMIT {limit}"
        );
        let read = |row: &Row| {
            let (dataset, details) = read(row)?;
            let number = row.int("revision")?;
            Ok((Revision { number, dataset }, details))
        };
        let values = [text(workspace), int(after.number), text(after.dataset)];
        self.select(query(&select, values), read).await
    }

    /// Notes that other metadata is about to be registered over a dataset.
    pub async fn store_replacement(&self, dataset: &Dataset) -> Result<()> {
        let upsert = "INSERT INTO dataset_details (dataset_id, workspace_id, replaced_at) \
            VALUES ($1, $2, $3) \
            ON CONFLICT (dataset_id) DO UPDATE SET replaced_at = $3";
        let values = [
            text(dataset.id),
            text(dataset.workspace),
            time(Millis::now()),
        ];
        self.execute(query(upsert, values)).await?;
        Ok(())
    }

    /// Returns when other metadata was last registered over a dataset, or the start of time if none
    /// ever was.
    pub async fn replaced_at(&self, dataset: ObjectId) -> Result<Millis> {
        let select = query(
            "SELECT replaced_at FROM dataset_details WHERE dataset_id = $1",
            [text(dataset)],
        );
        let replaced_at = self
            .select_optional(select, |row| row.time("replaced_at"))
            .await?;
        Ok(replaced_at.unwrap_or_default())
    }

    pub async fn details_of(&self, datasets: &[ObjectId]) -> Result<StoredDetails> {
        let mut all = StoredDetails::new();
        for some in datasets.chunks(500) {
            let select = format!(
                "{SELECT} WHERE dataset_id IN ({})",
                placeholders(1, some.len())
            );
            let select = query(&select, some.iter().map(text)).recurring(some.len() == 1);
            all.extend(self.select(select, read).await?);
        }
        Ok(all)
    }
}

/// Returns the statement that goes with the removal of a dataset's record.
pub fn delete(dataset: ObjectId) -> Query {
    query(
        "DELETE FROM dataset_details WHERE dataset_id = $1",
        [text(dataset)],
    )
}
