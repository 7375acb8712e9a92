//! The tables of released names, and of the datasets that have been succeeded.

use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::rebuilds::{ReleasedName, Succession};
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;

use crate::Index;
use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord};
use crate::sql::{Query, Row, Value, int, query, text, time};

const RELEASED_NAMES: RecordTable = RecordTable {
    name: "vacancies",
    columns: &["id", "dataset_id", "principal_id", "was_bare", "since"],
    in_snapshot: ALL_ROWS,
    read,
    removal: |id| id.parse().ok().map(RecordWrite::RemoveReleasedName),
};

pub const PREDECESSORS: &str = "predecessors";
const MOST_SHOWN: usize = 100;

impl StoredRecord for ReleasedName {
    const TABLES: &[&RecordTable] = &[&RELEASED_NAMES];

    fn locate(slot: &Self::Key) -> (&'static RecordTable, String) {
        (&RELEASED_NAMES, slot.to_string())
    }

    fn values(&self) -> Vec<Value> {
        vec![
            text(&self.slot),
            text(self.dataset),
            text(self.by),
            int(self.was_bare),
            time(self.since),
        ]
    }
}

fn read(row: &Row) -> sqlx::Result<RecordWrite> {
    Ok(RecordWrite::from(ReleasedName {
        slot: row.parse("id")?,
        dataset: row.parse("dataset_id")?,
        by: row.parse("principal_id")?,
        was_bare: row.flag("was_bare")?,
        since: row.time("since")?,
    }))
}

pub fn insert_succession(
    Succession {
        predecessor,
        successor,
    }: Succession,
) -> Query {
    let upsert = "INSERT INTO predecessors (dataset_id, heir_id, succeeded_at) VALUES ($1, $2, $3) \
        ON CONFLICT (dataset_id) DO UPDATE SET heir_id = $2";
    query(
        upsert,
        [text(predecessor), text(successor), time(Millis::now())],
    )
}

/// The statements that go with [`insert_succession`]: the earlier predecessors, who gave each grant, and a manager's comment.
pub fn after_succession(
    Succession {
        predecessor,
        successor,
    }: Succession,
) -> Vec<Query> {
    const SAME_GRANT: &str = "FROM principal_grants old WHERE old.id = $1 || '/' || principal_grants.principal_id || '/' || principal_grants.privilege";
    let givers = format!(
        "UPDATE principal_grants SET (granted_by, granted_at) = (SELECT old.granted_by, old.granted_at {SAME_GRANT}) \
         WHERE object_id = $2 AND EXISTS (SELECT 1 {SAME_GRANT})"
    );
    let statements = [
        "UPDATE predecessors SET heir_id = $2 WHERE heir_id = $1",
        // Two tables that take turns with a name are each other's predecessor, and the latest is its own heir.
        "DELETE FROM predecessors WHERE dataset_id = $2 AND dataset_id <> $1",
        &givers,
        "INSERT INTO dataset_details (dataset_id, workspace_id, comment, revision) SELECT $2, workspace_id, comment, head \
         FROM dataset_details, details_state WHERE dataset_id = $1 AND comment <> '\"\"' \
         ON CONFLICT (dataset_id) DO UPDATE SET comment = excluded.comment, revision = excluded.revision",
        "UPDATE dataset_details SET comment = NULL, revision = (SELECT head FROM details_state) WHERE dataset_id = $1 AND dataset_id <> $2",
    ];
    let statements = statements
        .into_iter()
        .map(|statement| query(statement, [text(predecessor), text(successor)]));
    std::iter::once(super::details::next_revision())
        .chain(statements)
        .collect()
}

/// An SQL expression for the dataset that now stands for this one.
pub fn successor_of(id: &str) -> String {
    format!("COALESCE((SELECT heir_id FROM predecessors p WHERE p.dataset_id = {id}), {id})")
}

impl Index {
    /// The datasets that this one has succeeded, each with when it was, the latest first.
    pub async fn predecessors(&self, successor: ObjectId) -> Result<Vec<(ObjectId, Millis)>> {
        let select = format!(
            "SELECT dataset_id, succeeded_at FROM predecessors WHERE heir_id = $1 ORDER BY succeeded_at DESC LIMIT {MOST_SHOWN}"
        );
        self.select(query(&select, [text(successor)]), |row| {
            Ok((row.parse("dataset_id")?, row.time("succeeded_at")?))
        })
        .await
    }

    /// The latest successor of a dataset, if it has been succeeded.
    pub async fn successor(&self, dataset: ObjectId) -> Result<Option<ObjectId>> {
        let select = query(
            "SELECT heir_id FROM predecessors WHERE dataset_id = $1",
            [text(dataset)],
        );
        Ok(self.select(select, |row| row.parse("heir_id")).await?.pop())
    }

    pub async fn prune_predecessors(&self, before: Millis) -> Result<()> {
        self.prune(
            PREDECESSORS,
            "dataset_id",
            "succeeded_at < $1",
            time(before),
        )
        .await
    }
}
