//! Whether a table can have changed upstream. `docs/freshness.md` has the argument.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;
use std::time::Duration;

use crate::concurrency::{Batches, PerThread};
use crate::index::Index;
use crate::index::database::{Database, LastWrite};
use crate::index::sql::{Query, Row, placeholders, query, random, text};
use crate::model::{ObjectId, Result};
use crate::telemetry::Wait;

/// After this long, to ask the upstream is the quicker way.
const PATIENCE: Duration = Duration::from_millis(250);

/// A stretch of time in which icefront does nothing to a table. A table is never in the same one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Calm {
    revision: i64,
    last_intent: i64,
}

/// The datasets `ids` that are active, and have no unsettled intent that meets `counts`. `|| ''` keeps the planner on
/// the few unsettled entries, off a table's whole history.
pub(super) fn select(ids: &str, counts: &str) -> String {
    format!(
        "SELECT id, revision, COALESCE((SELECT token FROM last_intents WHERE dataset_id = d.id), 0) AS last_intent \
         FROM datasets d WHERE id IN ({ids}) AND state = 'active' AND pending IS NULL AND NOT EXISTS \
         (SELECT 1 FROM dataset_transactions WHERE settled_at IS NULL AND dataset_id || '' = d.id AND {counts})"
    )
}

pub(super) fn read(row: &Row) -> sqlx::Result<Option<Calm>> {
    let both = row.maybe_int("revision")?.zip(row.maybe_int("last_intent")?);
    Ok(both.map(|(revision, last_intent)| Calm { revision, last_intent }))
}

/// The statement that goes with an intent.
pub(super) fn ending(dataset: ObjectId) -> Query {
    let upsert = "INSERT INTO last_intents (dataset_id, token) VALUES ($1, $2) ON CONFLICT (dataset_id) DO UPDATE SET token = $2";
    query(upsert, [text(dataset), random()])
}

/// The statement that goes with the removal of a dataset's record.
pub(super) fn removal(dataset: ObjectId) -> Query {
    query("DELETE FROM last_intents WHERE dataset_id = $1", [text(dataset)])
}

async fn calms(database: &Database, datasets: &[ObjectId]) -> sqlx::Result<Vec<Option<Calm>>> {
    let distinct = BTreeSet::from_iter(datasets);
    let statement = select(&placeholders(1, distinct.len()), "1 = 1");
    let rows = database.fetch(query(&statement, distinct.into_iter().map(text)).recurring(false)).await?;
    let found = rows.iter().map(|row| Ok((row.parse("id")?, read(row)?)));
    let found: HashMap<ObjectId, _> = found.collect::<sqlx::Result<_>>()?;
    Ok(datasets.iter().map(|dataset| found.get(dataset).copied().flatten()).collect())
}

type Known = foldhash::HashMap<ObjectId, Option<Calm>>;

/// Spares loads a question each.
pub struct Calms {
    /// On SQLite: the answers since the last write to the database.
    known: PerThread<(Option<LastWrite>, Known)>,
    /// On PostgreSQL: loads that come at the same time share a question.
    batches: Batches<ObjectId, Result<Option<Calm>>>,
}

impl Calms {
    pub fn new(database: &Database, timeout: Duration) -> Self {
        let ask = async |database, datasets: Vec<ObjectId>| calms(&database, &datasets).await;
        Self { known: PerThread::default(), batches: database.batches(timeout, ask) }
    }
}

impl Index {
    /// The calm that a table is in, at a moment after this was called. `None` if it may be changing, or if the Index
    /// cannot say.
    pub async fn calm(&self, dataset: ObjectId) -> Option<Calm> {
        static ONE: LazyLock<String> = LazyLock::new(|| select("$1", "1 = 1"));
        if !self.is_reachable() {
            return None;
        }
        if let last_write @ Some(_) = self.database.last_write() {
            let (as_of, known) = &mut *self.calms.known.own();
            if std::mem::replace(as_of, last_write) != last_write {
                known.clear();
            }
            if let Some(calm) = known.get(&dataset) {
                return *calm;
            }
            let rows = self.database.glance(|| query(&ONE, [text(dataset)]))?;
            return *known.entry(dataset).or_insert(rows.first().and_then(|row| read(row).ok()?));
        }
        let _waiting = Wait::Index.begin();
        Box::pin(tokio::time::timeout(PATIENCE, self.calms.batches.submit(dataset))).await.ok()??.ok()?
    }
}
