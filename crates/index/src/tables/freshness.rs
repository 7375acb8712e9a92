//! Tells whether a table can have changed upstream. `docs/reference/guarantees.md` has the
//! argument.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use foldhash::HashMap;
use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::snapshot::Version;
use icefront_runtime::concurrency::{Batches, PerThread};
use icefront_runtime::telemetry::Wait;

use super::ledger::OPEN;
use crate::database::{Database, LastWrite};
use crate::sql::{Query, Row, only, placeholders, query, random, text};
use crate::{Index, versions};

/// Identifies a stretch of time in which icefront does nothing to a table. A table never has the
/// same version twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableVersion {
    /// A random number that is new with each write of the dataset's record.
    revision: i64,
    /// A random number that is new with each intent to commit to the table.
    last_intent: i64,
}

/// What the Index tells a load.
#[derive(Clone, Copy)]
pub struct Freshness {
    /// The version of the Index.
    pub version: Version,
    /// The version of the table. It is `None` if the table may be changing, or was not asked about.
    pub table_version: Option<TableVersion>,
}

/// Returns a query for the versions of the datasets `ids`. It has a row for each that is active and
/// has no open ledger entry that meets the condition `blocking`.
pub(super) fn select_table_versions(ids: &str, blocking: &str) -> String {
    format!(
        "SELECT id, revision, \
         COALESCE((SELECT token FROM last_intents WHERE dataset_id = d.id), 0) AS last_intent \
         FROM datasets d WHERE id IN ({ids}) AND state = 'active' AND NOT EXISTS \
         (SELECT 1 FROM dataset_transactions WHERE {OPEN} AND dataset_id = d.id AND {blocking})"
    )
}

pub(super) fn read_table_version(row: &Row) -> sqlx::Result<Option<TableVersion>> {
    Ok(
        match (row.maybe_int("revision")?, row.maybe_int("last_intent")?) {
            (Some(revision), Some(last_intent)) => Some(TableVersion {
                revision,
                last_intent,
            }),
            _ => None,
        },
    )
}

/// Returns the statements that give these datasets new table versions.
///
/// They must come first in their transaction. They are sorted, so that two replicas cannot wait for
/// each other's rows.
pub(super) fn new_table_versions(datasets: impl Iterator<Item = ObjectId>) -> Vec<Query> {
    let upsert = "INSERT INTO last_intents (dataset_id, token) VALUES ($1, $2) \
        ON CONFLICT (dataset_id) DO UPDATE SET token = $2";
    let sorted: BTreeSet<_> = datasets.collect();
    sorted
        .into_iter()
        .map(|dataset| query(upsert, [text(dataset), random()]))
        .collect()
}

/// Returns the statement that goes with the removal of a dataset's record.
pub(super) fn delete(dataset: ObjectId) -> Query {
    let delete = "DELETE FROM last_intents WHERE dataset_id = $1";
    query(delete, [text(dataset)])
}

/// Returns a query about this many datasets. It has a row for each that has a table version, and
/// one row with the Index's version even if none has.
fn select_freshness(dataset_count: usize) -> String {
    if dataset_count == 0 {
        return "SELECT last_version, last_token, CAST(NULL AS TEXT) AS id, \
                CAST(NULL AS BIGINT) AS revision, CAST(NULL AS BIGINT) AS last_intent \
                FROM index_state"
            .to_owned();
    }
    let table_versions = select_table_versions(&placeholders(1, dataset_count), "1 = 1");
    format!(
        "SELECT last_version, last_token, id, revision, last_intent \
         FROM index_state s LEFT JOIN ({table_versions}) table_versions ON 1 = 1"
    )
}

fn read_freshness(row: &Row) -> sqlx::Result<Freshness> {
    Ok(Freshness {
        version: versions::read(row)?,
        table_version: read_table_version(row)?,
    })
}

/// Answers the checks of several loads with one query.
async fn check_batch(
    database: Database,
    datasets: Vec<Option<ObjectId>>,
) -> sqlx::Result<Vec<Freshness>> {
    let distinct: BTreeSet<_> = datasets.iter().flatten().collect();
    let select = query(
        &select_freshness(distinct.len()),
        distinct.into_iter().map(text),
    );
    let rows = database.fetch(select).await?;

    let version = versions::read(only(&rows)?)?;
    let table_versions: HashMap<Option<ObjectId>, _> = rows
        .iter()
        .map(|row| Ok((row.maybe("id")?, read_table_version(row)?)))
        .collect::<sqlx::Result<_>>()?;
    let freshness_of = |dataset| Freshness {
        version,
        table_version: table_versions.get(dataset).copied().flatten(),
    };
    Ok(datasets.iter().map(freshness_of).collect())
}

/// The answers that one thread has got since the last write to the database.
#[derive(Default)]
struct AnswerCache {
    last_write: Option<LastWrite>,
    answers: HashMap<Option<ObjectId>, Freshness>,
}

/// Spares most loads a query of their own.
pub struct FreshnessChecks {
    /// On SQLite, an answer holds until anyone writes to the database.
    caches: PerThread<AnswerCache>,
    /// On PostgreSQL, loads that come at the same time share a query.
    batches: Batches<Option<ObjectId>, Result<Freshness>>,
}

impl FreshnessChecks {
    pub fn new(database: &Database, timeout: Duration) -> Self {
        Self {
            caches: PerThread::default(),
            batches: database.batches(timeout, check_batch),
        }
    }
}

impl Index {
    /// How long a load waits for the Index before it goes on without.
    pub const FRESHNESS_TIMEOUT: Duration = Duration::from_millis(250);

    /// Returns the versions of the Index and of a table, as of a moment after this was called.
    /// Returns `None` if the Index cannot say.
    pub async fn check_freshness(&self, dataset: Option<ObjectId>) -> Option<Freshness> {
        if !self.is_reachable() {
            return None;
        }
        if let Some(last_write) = self.database.last_write() {
            return self.check_freshness_in_process(dataset, last_write);
        }

        let _waiting = Wait::Index.begin();
        let answer = Box::pin(tokio::time::timeout(
            Self::FRESHNESS_TIMEOUT,
            self.freshness.batches.submit(dataset),
        ));
        match answer.await {
            Ok(Some(Ok(freshness))) => Some(freshness),
            _ => None,
        }
    }

    fn check_freshness_in_process(
        &self,
        dataset: Option<ObjectId>,
        last_write: LastWrite,
    ) -> Option<Freshness> {
        static FOR_NO_DATASET: LazyLock<String> = LazyLock::new(|| select_freshness(0));
        static FOR_ONE_DATASET: LazyLock<String> = LazyLock::new(|| select_freshness(1));

        let mut cache = self.freshness.caches.lock_local();
        if cache.last_write != Some(last_write) {
            cache.last_write = Some(last_write);
            cache.answers.clear();
        }
        if let Some(freshness) = cache.answers.get(&dataset) {
            return Some(*freshness);
        }

        let rows = self.database.try_fetch_now(|| match dataset {
            Some(dataset) => query(&FOR_ONE_DATASET, [text(dataset)]),
            None => query(&FOR_NO_DATASET, []),
        })?;
        let freshness = read_freshness(rows.first()?).ok()?;
        cache.answers.insert(dataset, freshness);
        Some(freshness)
    }
}
