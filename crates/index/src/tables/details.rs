use std::collections::HashMap;

use icefront_core::audit::AccessEvent;
use icefront_core::catalog::{Dataset, Details, Lifecycle, ObjectId, Totals};
use icefront_core::error::Result;
use icefront_core::time::Millis;

use crate::Index;
use crate::database::Durability;
use crate::sql::{Query, Row, Value, int, json, placeholders, query, text, time};

/// By dataset. A manager's comment has taken the place of the table's own.
pub type StoredDetails = HashMap<ObjectId, Details>;

const SELECT: &str = "SELECT dataset_id, columns, comment, table_comment, view_definition, row_count, size_bytes, \
    row_count_exact, revision FROM dataset_details";

/// A place in the order in which columns and comments were stored. The default is before all.
#[derive(Clone, Copy, Default)]
pub struct Revision {
    number: i64,
    pub dataset: ObjectId,
}

/// A dataset whose details may be behind the upstream.
pub struct Stale {
    pub dataset: ObjectId,
    pub since: Millis,
}

/// The statement that marks a dataset's details as stale. The reconciler loads it at `due`, unless they are stored first.
pub(super) fn marking_stale(dataset: ObjectId, due: Millis) -> Query {
    let upsert = "INSERT INTO stale_details (dataset_id, since, due_at) VALUES ($1, $2, $3) \
        ON CONFLICT (dataset_id) DO UPDATE SET since = $2, due_at = $3";
    query(upsert, [text(dataset), time(Millis::now()), time(due)])
}

/// The mark that goes with a step which gives a dataset a table, or ends a time in which its metadata could be replaced.
pub(super) fn marking_if_new(old: Option<&Dataset>, new: &Dataset) -> Option<Query> {
    let was_known =
        old.is_some_and(|old| matches!(old.lifecycle, Lifecycle::Active | Lifecycle::Dropped(_)));
    (new.lifecycle == Lifecycle::Active && !was_known)
        .then(|| marking_stale(new.id, Millis::now() + Lifecycle::HEAD_START))
}

/// The statement that goes before a change to columns or comments. By the clock, a restored Index uses none twice.
pub(super) fn next_revision() -> Query {
    query(
        "UPDATE details_state SET head = CASE WHEN head < $1 THEN $1 ELSE head + 1 END",
        [time(Millis::now())],
    )
}

/// The statement that goes with the settling of a commit which was made at `as_of`, and left these totals.
pub(super) fn counting(dataset: ObjectId, totals: Totals, as_of: Millis) -> Query {
    let update = "UPDATE dataset_details SET row_count = $1, size_bytes = $2, counted_at = $3, row_count_exact = $5 \
        WHERE dataset_id = $4 AND counted_at <= $3";
    query(
        update,
        [
            Value::Int(totals.rows),
            Value::Int(totals.bytes),
            time(as_of),
            text(dataset),
            int(totals.exact),
        ],
    )
}

fn read(row: &Row) -> sqlx::Result<(ObjectId, Details)> {
    let details = Details {
        columns: row.text("columns")?,
        comment: row
            .json::<Option<String>>("comment")?
            .or(row.json("table_comment")?)
            .filter(|text| !text.is_empty()),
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
    /// False if others were stored after `as_of`, and so may be newer. They then stay. Otherwise a mark of
    /// staleness from no later than `marked_by` goes.
    pub async fn store_details(
        &self,
        dataset: &Dataset,
        details: &Details,
        as_of: Millis,
        marked_by: Millis,
    ) -> Result<bool> {
        let now = Millis::now();
        let upsert = "INSERT INTO dataset_details (dataset_id, workspace_id, columns, table_comment, view_definition, \
            row_count, size_bytes, described_at, counted_at, row_count_exact, revision) \
            VALUES ($1, $2, $3, $4, $5, $6, $7, $10, $8, $9, (SELECT head FROM details_state)) \
            ON CONFLICT (dataset_id) DO UPDATE SET columns = $3, table_comment = $4, view_definition = $5, \
            row_count = $6, size_bytes = $7, described_at = $10, counted_at = $8, row_count_exact = $9, revision = excluded.revision, \
            comment = CASE WHEN dataset_details.comment = '\"\"' AND COALESCE(dataset_details.table_comment, 'null') <> $4 \
            THEN NULL ELSE dataset_details.comment END \
            WHERE dataset_details.described_at <= $8";
        let Details {
            columns,
            comment,
            view_definition,
            totals,
        } = details;
        let about = [
            text(dataset.id),
            text(dataset.workspace),
            text(columns),
            json(comment),
            json(view_definition),
        ];
        let values = about.into_iter().chain([
            Value::Int(totals.rows),
            Value::Int(totals.bytes),
            time(as_of),
            int(totals.exact),
            time(now),
        ]);
        let unmark = "DELETE FROM stale_details WHERE dataset_id = $1 AND since <= $2 \
            AND EXISTS (SELECT 1 FROM dataset_details WHERE dataset_id = $1 AND described_at = $3)";
        self.revise([
            query(upsert, values),
            query(unmark, [text(dataset.id), time(marked_by), time(now)]),
        ])
        .await
    }

    /// Some of the marks whose time has come, the longest due first.
    pub async fn stale_details(&self) -> Result<Vec<Stale>> {
        let select = "SELECT dataset_id, since FROM stale_details WHERE due_at <= $1 ORDER BY due_at LIMIT 1000";
        let read = |row: &Row| {
            Ok(Stale {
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
            .await
            .map(drop)
    }

    pub async fn forget_stale_details(&self, dataset: ObjectId) -> Result<()> {
        self.execute(query(
            "DELETE FROM stale_details WHERE dataset_id = $1",
            [text(dataset)],
        ))
        .await
        .map(drop)
    }

    /// A manager's comment hides the table's own. The empty one does so only until an engine sets another.
    pub async fn store_comment(
        &self,
        dataset: &Dataset,
        comment: &str,
        events: &[AccessEvent],
    ) -> Result<()> {
        let upsert = "INSERT INTO dataset_details (dataset_id, workspace_id, comment, revision) \
            VALUES ($1, $2, $3, (SELECT head FROM details_state)) \
            ON CONFLICT (dataset_id) DO UPDATE SET comment = $3, revision = excluded.revision";
        let upsert = query(
            upsert,
            [text(dataset.id), text(dataset.workspace), json(comment)],
        );
        let events = events
            .chunks(Self::EVENT_BATCH)
            .map(super::access_events::insert);
        self.revise(std::iter::once(upsert).chain(events).collect::<Vec<_>>())
            .await
            .map(drop)
    }

    /// Runs these statements under a new revision. True if the first changed a row.
    async fn revise(&self, statements: impl IntoIterator<Item = Query>) -> Result<bool> {
        let statements = std::iter::once(next_revision()).chain(statements).collect();
        let counts = self.execute_all(statements, Durability::Synced).await?;
        Ok(counts.get(1) == Some(&1))
    }

    /// Up to `limit` of a workspace's details whose columns or comments are newer than `after`, the oldest first.
    pub async fn details_after(
        &self,
        workspace: ObjectId,
        after: Revision,
        limit: usize,
    ) -> Result<Vec<(Revision, Details)>> {
        let select = format!(
            "{SELECT} WHERE workspace_id = $1 AND (revision, dataset_id) > ($2, $3) ORDER BY revision, dataset_id LIMIT {limit}"
        );
        let read = |row: &Row| {
            let (dataset, details) = read(row)?;
            Ok((
                Revision {
                    number: row.int("revision")?,
                    dataset,
                },
                details,
            ))
        };
        self.select(
            query(
                &select,
                [text(workspace), int(after.number), text(after.dataset)],
            ),
            read,
        )
        .await
    }

    /// Notes that other metadata is about to be registered over a dataset.
    pub async fn store_replacement(&self, dataset: &Dataset) -> Result<()> {
        let upsert = "INSERT INTO dataset_details (dataset_id, workspace_id, replaced_at) VALUES ($1, $2, $3) \
            ON CONFLICT (dataset_id) DO UPDATE SET replaced_at = $3";
        self.execute(query(
            upsert,
            [
                text(dataset.id),
                text(dataset.workspace),
                time(Millis::now()),
            ],
        ))
        .await
        .map(drop)
    }

    /// When that last happened; the start of time if it never has.
    pub async fn replaced_at(&self, dataset: ObjectId) -> Result<Millis> {
        let select = query(
            "SELECT replaced_at FROM dataset_details WHERE dataset_id = $1",
            [text(dataset)],
        );
        Ok(self
            .select(select, |row| row.time("replaced_at"))
            .await?
            .pop()
            .unwrap_or_default())
    }

    pub async fn details_of(&self, datasets: &[ObjectId]) -> Result<StoredDetails> {
        let mut all = StoredDetails::new();
        for some in datasets.chunks(500) {
            let select = format!(
                "{SELECT} WHERE dataset_id IN ({})",
                placeholders(1, some.len())
            );
            all.extend(
                self.select(
                    query(&select, some.iter().map(text)).recurring(some.len() == 1),
                    read,
                )
                .await?,
            );
        }
        Ok(all)
    }
}

/// The statement that goes with the removal of a dataset's record.
pub fn removal(dataset: ObjectId) -> Query {
    query(
        "DELETE FROM dataset_details WHERE dataset_id = $1",
        [text(dataset)],
    )
}
