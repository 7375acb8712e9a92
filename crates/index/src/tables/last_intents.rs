//! Each table's last intent to commit, which tells whether the table can have changed upstream.
//!
//! An intent makes its table *busy*. A *sweep* makes it *quiet* again, once it has had no intent for
//! a while and has no open commit. `leases` has the protocol.

use std::collections::BTreeSet;

use foldhash::HashMap;
use icefront_core::catalog::ObjectId;
use icefront_core::snapshot::Version;
use icefront_core::time::Millis;

use super::ledger::OPEN;
use crate::database::Database;
use crate::sql::{Query, Row, int, merged, only, query, random_token, text, time};
use crate::versions;

/// The `sweep` of a busy table. It is after every real one, so that one range of the index has all
/// that a poll asks for.
const BUSY: i64 = i64::MAX;

const SELECT: &str = "SELECT dataset_id, token, busy_period, sweep FROM last_intents";

/// Identifies a stretch of time in which icefront commits nothing to a table. It is a random number
/// that is new with each intent, so a table never has the same version twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableVersion(pub(crate) i64);

impl TableVersion {
    /// The version of a table before the first intent that is known.
    pub(crate) const UNTOUCHED: Self = Self(0);
}

/// What a load must know of the Index.
#[derive(Clone, Copy)]
pub struct Freshness {
    /// The version of the Index.
    pub version: Version,
    /// The version of the table. It is `None` if the table may be changing, or was not asked about.
    pub table_version: Option<TableVersion>,
}

/// A table's row.
#[derive(Clone, Copy)]
pub struct LastIntent {
    pub dataset: ObjectId,
    pub version: TableVersion,
    /// A random number that is new each time that the table becomes busy.
    pub busy_period: i64,
    pub is_busy: bool,
}

impl LastIntent {
    /// Stands for a row that has been written and not read back. It equals no real one.
    pub fn unread(dataset: ObjectId) -> Self {
        Self {
            dataset,
            version: TableVersion(random_token()),
            busy_period: random_token(),
            is_busy: true,
        }
    }
}

/// Returns the statements that make these tables busy, and give them new versions.
///
/// They must come first in their transaction. The rows are sorted, so that two replicas cannot wait
/// for each other.
pub fn mark_busy(datasets: &[ObjectId]) -> Vec<Query> {
    let upsert = "INSERT INTO last_intents (dataset_id, token, busy_period, sweep) VALUES {rows} \
        ON CONFLICT (dataset_id) DO UPDATE SET token = excluded.token, sweep = excluded.sweep, \
        busy_period = CASE WHEN last_intents.sweep = excluded.sweep \
        THEN last_intents.busy_period ELSE excluded.busy_period END";
    let mark = |dataset| {
        let token = random_token();
        query(upsert, []).with_row([text(dataset), int(token), int(token), int(BUSY)])
    };
    merged(BTreeSet::from_iter(datasets).into_iter().map(mark))
}

/// Returns the statements that make these tables quiet, but for any that has had another intent or
/// has an open commit. The tables must be sorted.
pub fn sweep(tables: &[LastIntent]) -> Vec<Query> {
    if tables.is_empty() {
        return Vec::new();
    }

    // The numbers follow the clock, so that a restored Index uses none twice.
    let next = "UPDATE sweep_state \
        SET last_sweep = CASE WHEN last_sweep < $1 THEN $1 ELSE last_sweep + 1 END";
    let make_quiet = format!(
        "UPDATE last_intents SET sweep = (SELECT last_sweep FROM sweep_state) \
         WHERE dataset_id = $1 AND token = $2 AND sweep = {BUSY} \
         AND NOT EXISTS (SELECT 1 FROM dataset_transactions WHERE {OPEN} AND dataset_id = $1)"
    );

    let mut statements = vec![query(next, [time(Millis::now())])];
    for table in tables {
        statements.push(query(
            &make_quiet,
            [text(table.dataset), int(table.version.0)],
        ));
    }
    statements
}

/// Returns the statement that goes with the removal of a dataset's record.
pub(super) fn delete(dataset: ObjectId) -> Query {
    let delete = "DELETE FROM last_intents WHERE dataset_id = $1";
    query(delete, [text(dataset)])
}

/// Returns a query for the busy tables, and for those that were made quiet after this sweep.
pub fn select_since(sweep: Option<i64>) -> Query {
    let select = format!("{SELECT} WHERE sweep > $1 ORDER BY sweep");
    query(&select, [int(sweep.unwrap_or(BUSY - 1))])
}

/// Returns the start of a query whose rows [`read`] reads, up to its condition.
pub(super) fn select_where(condition: &str) -> String {
    format!("{SELECT} WHERE {condition}")
}

pub fn read(row: &Row) -> sqlx::Result<LastIntent> {
    Ok(LastIntent {
        dataset: row.parse("dataset_id")?,
        version: TableVersion(row.int("token")?),
        busy_period: row.int("busy_period")?,
        is_busy: row.int("sweep")? == BUSY,
    })
}

/// Answers several loads in one round trip. A table with an open commit has no version.
pub async fn check(
    database: Database,
    datasets: Vec<Option<ObjectId>>,
) -> sqlx::Result<Vec<Freshness>> {
    let distinct: BTreeSet<_> = datasets.iter().flatten().collect();
    let mut queries = vec![query(
        "SELECT last_version, last_token FROM index_state",
        [],
    )];
    if !distinct.is_empty() {
        let select = format!(
            "SELECT dataset_id, CASE WHEN NOT EXISTS (SELECT 1 FROM dataset_transactions \
             WHERE {OPEN} AND dataset_id = l.dataset_id) THEN token END AS token \
             FROM last_intents l WHERE dataset_id IN ({{rows}})"
        );
        queries.push(query(&select, []).with_list(distinct.into_iter().map(text)));
    }
    let answers = database.fetch_all(queries).await?;

    let version = versions::read(only(&answers[0].rows)?)?;
    let mut tokens = HashMap::<ObjectId, _>::default();
    for row in answers[1..].iter().flat_map(|answer| &answer.rows) {
        let token = row.maybe_int("token")?.map(TableVersion);
        tokens.insert(row.parse("dataset_id")?, token);
    }

    let version_of = |dataset| match tokens.get(&dataset) {
        Some(token) => *token,
        None => Some(TableVersion::UNTOUCHED),
    };
    let freshness_of = |dataset: Option<ObjectId>| Freshness {
        version,
        table_version: dataset.and_then(version_of),
    };
    Ok(datasets.into_iter().map(freshness_of).collect())
}
