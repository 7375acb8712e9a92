//! The tables of released names, and of the datasets that have been succeeded.

use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::rebuilds::{ReleasedName, Succession};
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;

use super::details;
use crate::Index;
use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord};
use crate::sql::{Query, Row, Value, int, json, query, text, time};

const RELEASED_NAMES: RecordTable = RecordTable {
    name: "vacancies",
    columns: &[
        "id",
        "dataset_id",
        "principal_id",
        "was_bare",
        "protection",
        "since",
    ],
    in_snapshot: ALL_ROWS,
    read,
    removal: |id| id.parse().ok().map(RecordWrite::RemoveReleasedName),
};

pub const PREDECESSORS: &str = "predecessors";

/// The most predecessors of one dataset that are listed.
const MAX_LISTED: usize = 100;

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
            json(&self.protection),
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
        protection: row.json("protection")?,
        since: row.time("since")?,
    }))
}

/// Returns the statement that links a dataset to its successor.
pub fn insert_succession(succession: Succession) -> Query {
    let upsert = "INSERT INTO predecessors (dataset_id, heir_id, passes_grants, succeeded_at) \
                  VALUES ($1, $2, $3, $4) \
                  ON CONFLICT (dataset_id) DO UPDATE SET heir_id = $2, passes_grants = $3";
    let values = [
        text(succession.predecessor),
        text(succession.successor),
        int(succession.passes_grants),
        time(Millis::now()),
    ];
    query(upsert, values)
}

/// Returns the statements that pass on to a successor what no snapshot holds: the earlier
/// predecessors, who gave each grant, and a manager's comment.
pub fn after_succession(succession: Succession) -> Vec<Query> {
    let relink = "UPDATE predecessors SET heir_id = $2 WHERE heir_id = $1";
    // Two tables that take turns with a name are each other's predecessor, which would make the
    // latest its own successor.
    let unlink_successor = "DELETE FROM predecessors WHERE dataset_id = $2 AND dataset_id <> $1";

    let same_grant = "FROM principal_grants old WHERE old.id = \
        $1 || '/' || principal_grants.principal_id || '/' || principal_grants.privilege";
    let copy_givers = format!(
        "UPDATE principal_grants \
         SET (granted_by, granted_at) = (SELECT old.granted_by, old.granted_at {same_grant}) \
         WHERE object_id = $2 AND EXISTS (SELECT 1 {same_grant})"
    );

    let copy_comment = "INSERT INTO dataset_details (dataset_id, workspace_id, comment, revision) \
        SELECT $2, workspace_id, comment, head FROM dataset_details, details_state \
        WHERE dataset_id = $1 AND comment <> '\"\"' ON CONFLICT (dataset_id) \
        DO UPDATE SET comment = excluded.comment, revision = excluded.revision";
    let clear_comment = "UPDATE dataset_details \
        SET comment = NULL, revision = (SELECT head FROM details_state) \
        WHERE dataset_id = $1 AND dataset_id <> $2";

    let ids = [text(succession.predecessor), text(succession.successor)];
    let mut statements = vec![details::next_revision()];
    for statement in [
        relink,
        unlink_successor,
        &copy_givers,
        copy_comment,
        clear_comment,
    ] {
        statements.push(query(statement, ids.clone()));
    }
    statements
}

/// Returns an SQL expression for the dataset that now stands for the one in the expression `id`.
pub fn successor_of(id: &str) -> String {
    format!("COALESCE((SELECT heir_id FROM predecessors p WHERE p.dataset_id = {id}), {id})")
}

impl Index {
    /// Lists the datasets that this one has succeeded, each with when it did so, the latest first.
    pub async fn predecessors(&self, successor: ObjectId) -> Result<Vec<(ObjectId, Millis)>> {
        let select = format!(
            "SELECT dataset_id, succeeded_at FROM predecessors WHERE heir_id = $1 \
             ORDER BY succeeded_at DESC LIMIT {MAX_LISTED}"
        );
        self.select(query(&select, [text(successor)]), |row| {
            Ok((row.parse("dataset_id")?, row.time("succeeded_at")?))
        })
        .await
    }

    /// Returns the latest successor of a dataset, if it has been succeeded.
    pub async fn successor(&self, dataset: ObjectId) -> Result<Option<ObjectId>> {
        let select = query(
            "SELECT heir_id FROM predecessors WHERE dataset_id = $1",
            [text(dataset)],
        );
        self.select_optional(select, |row| row.parse("heir_id"))
            .await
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
