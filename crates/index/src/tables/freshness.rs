//! Whether a table can have changed upstream. `docs/reference/guarantees.md` has the argument.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use foldhash::HashMap;
use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::snapshot::Version;
use icefront_runtime::concurrency::{Batches, PerThread};
use icefront_runtime::telemetry::Wait;

use crate::database::{Database, LastWrite};
use crate::sql::{Query, Row, only, placeholders, query, random, text};
use crate::{Index, versions};

/// A stretch of time in which icefront does nothing to a table. A table is never in the same one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableVersion {
    revision: i64,
    last_intent: i64,
}

/// The datasets `ids` that are active, and have no unsettled intent that meets `counts`. `|| ''` keeps the planner on
/// the few unsettled entries, off a table's whole history.
pub(super) fn select(ids: &str, counts: &str) -> String {
    format!(
        "SELECT id, revision, COALESCE((SELECT token FROM last_intents WHERE dataset_id = d.id), 0) AS last_intent \
         FROM datasets d WHERE id IN ({ids}) AND state = 'active' AND NOT EXISTS \
         (SELECT 1 FROM dataset_transactions WHERE settled_at IS NULL AND dataset_id || '' = d.id AND {counts})"
    )
}

pub(super) fn read(row: &Row) -> sqlx::Result<Option<TableVersion>> {
    let both = row
        .maybe_int("revision")?
        .zip(row.maybe_int("last_intent")?);
    Ok(both.map(|(revision, last_intent)| TableVersion {
        revision,
        last_intent,
    }))
}

/// The statement that goes with an intent.
pub(super) fn ending(dataset: ObjectId) -> Query {
    let upsert = "INSERT INTO last_intents (dataset_id, token) VALUES ($1, $2) ON CONFLICT (dataset_id) DO UPDATE SET token = $2";
    query(upsert, [text(dataset), random()])
}

/// The statement that goes with the removal of a dataset's record.
pub(super) fn removal(dataset: ObjectId) -> Query {
    query(
        "DELETE FROM last_intents WHERE dataset_id = $1",
        [text(dataset)],
    )
}

/// What the Index says to a load.
#[derive(Clone, Copy)]
pub struct Freshness {
    pub version: Version,
    /// `None` if the table may be changing, or was not asked about.
    pub calm: Option<TableVersion>,
}

/// Has a row for each of so many datasets that is calm, and one even if none is.
fn select_sightings(datasets: usize) -> String {
    if datasets == 0 {
        return "SELECT last_version, last_token, CAST(NULL AS TEXT) AS id, CAST(NULL AS BIGINT) AS revision, \
                CAST(NULL AS BIGINT) AS last_intent FROM index_state"
            .to_owned();
    }
    let calms = select(&placeholders(1, datasets), "1 = 1");
    format!(
        "SELECT last_version, last_token, id, revision, last_intent FROM index_state s LEFT JOIN ({calms}) calm ON 1 = 1"
    )
}

fn read_sighting(row: &Row) -> sqlx::Result<Freshness> {
    Ok(Freshness {
        version: versions::read(row)?,
        calm: read(row)?,
    })
}

async fn sight_all(
    database: Database,
    datasets: Vec<Option<ObjectId>>,
) -> sqlx::Result<Vec<Freshness>> {
    let distinct: BTreeSet<_> = datasets.iter().flatten().collect();
    let rows = database
        .fetch(query(
            &select_sightings(distinct.len()),
            distinct.into_iter().map(text),
        ))
        .await?;
    let version = read_sighting(only(&rows)?)?.version;
    let calms = rows.iter().map(|row| Ok((row.maybe("id")?, read(row)?)));
    let calms: HashMap<Option<ObjectId>, _> = calms.collect::<sqlx::Result<_>>()?;
    Ok(datasets
        .iter()
        .map(|dataset| Freshness {
            version,
            calm: calms.get(dataset).copied().flatten(),
        })
        .collect())
}

type Known = HashMap<Option<ObjectId>, Freshness>;

/// Spares loads a question each.
pub struct FreshnessChecks {
    /// On SQLite: the answers since the last write to the database.
    known: PerThread<(Option<LastWrite>, Known)>,
    /// On PostgreSQL: loads that come at the same time share a question.
    batches: Batches<Option<ObjectId>, Result<Freshness>>,
}

impl FreshnessChecks {
    pub fn new(database: &Database, timeout: Duration) -> Self {
        Self {
            known: PerThread::default(),
            batches: database.batches(timeout, sight_all),
        }
    }
}

impl Index {
    /// How long a load waits for the Index before it goes on without.
    pub const LOADS_WAIT: Duration = Duration::from_millis(250);

    /// As of a moment after this was called. `None` if the Index cannot say.
    pub async fn check_freshness(&self, dataset: Option<ObjectId>) -> Option<Freshness> {
        static SELECT: LazyLock<[String; 2]> = LazyLock::new(|| [0, 1].map(select_sightings));
        if !self.is_reachable() {
            return None;
        }
        if let last_write @ Some(_) = self.database.last_write() {
            let (as_of, known) = &mut *self.sightings.known.own();
            if std::mem::replace(as_of, last_write) != last_write {
                known.clear();
            }
            if let Some(sighting) = known.get(&dataset) {
                return Some(*sighting);
            }
            let rows = self
                .database
                .glance(|| query(&SELECT[usize::from(dataset.is_some())], dataset.map(text)))?;
            return Some(
                *known
                    .entry(dataset)
                    .or_insert(read_sighting(rows.first()?).ok()?),
            );
        }
        let _waiting = Wait::Index.begin();
        Box::pin(tokio::time::timeout(
            Self::LOADS_WAIT,
            self.sightings.batches.submit(dataset),
        ))
        .await
        .ok()??
        .ok()
    }
}
