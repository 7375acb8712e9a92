//! Records as the journal keeps them: read out of the Index, and put back into one that lacks them.

use std::collections::{BTreeMap, HashMap};

use icefront_core::error::{ErrorKind, Result};
use icefront_core::rebuilds::Succession;
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;
use serde::{Deserialize, Serialize};
use serde_json::Map;
use uuid::Uuid;

use crate::records::{RowId, RowWrite, record_table, record_tables, row_id, row_write};
use crate::sql::{Row, Value, int, only, query, text, time};
use crate::tables::rebuilds::PREDECESSORS;
use crate::tables::{grants, journal, operations};
use crate::write::Write;
use crate::{Index, sync};

/// One record as it stood after a change.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    table: String,
    id: String,
    at: Millis,
    /// By column. `None` if the record was removed.
    row: Option<Map<String, serde_json::Value>>,
    /// For a grant: who gave it, and when.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    giver: Option<(String, Millis)>,
}

/// The records that changed after one version of the Index, as they stood at a later one.
#[derive(Clone)]
pub struct Batch {
    pub after: i64,
    pub up_to: i64,
    pub entries: Vec<Entry>,
}

/// A change that an Index lacks, and when it was first made.
#[derive(Clone)]
pub struct Missed {
    pub change: RecordWrite,
    pub at: Millis,
    giver: Option<(String, Millis)>,
}

impl Entry {
    /// `None` for a change that the journal does not keep.
    pub(super) fn of(change: &RecordWrite, at: Millis) -> Option<Self> {
        let RowWrite {
            row: RowId { table, id },
            statement,
        } = row_write(change);
        let columns = match record_table(table) {
            _ if table == operations::TABLE.name => return None,
            Some(synced) => synced.columns,
            None if table == PREDECESSORS => &["dataset_id", "heir_id"],
            None => return None,
        };
        let cell = |value| match value {
            Value::Text(text) => text.into(),
            Value::Secret(text) => text.into(),
            Value::Int(int) => serde_json::Value::from(int),
        };
        // The statement of a removal has only the id.
        let is_stored = statement.values.len() > 1;
        let row = columns
            .iter()
            .map(|column| (*column).to_owned())
            .zip(statement.values.into_iter().map(cell));
        Some(Self {
            table: table.to_owned(),
            id,
            at,
            row: is_stored.then(|| row.collect()),
            giver: None,
        })
    }

    fn change(self) -> sqlx::Result<RecordWrite> {
        let synced = record_table(&self.table);
        match (synced, self.row.map(Row::Json)) {
            (Some(synced), Some(row)) => (synced.read)(&row),
            (Some(synced), None) => (synced.removal)(&self.id).ok_or(sqlx::Error::RowNotFound),
            (None, Some(row)) => read_succession(&row),
            (None, None) => Err(sqlx::Error::RowNotFound),
        }
    }

    /// Its place in a write. A record is stored after those that it refers to, and removed before them.
    fn rank(&self) -> (bool, isize) {
        let place = record_tables()
            .position(|synced| synced.name == self.table)
            .unwrap_or(record_tables().count());
        (
            self.row.is_none(),
            if self.row.is_some() {
                place.cast_signed()
            } else {
                -place.cast_signed()
            },
        )
    }
}

fn read_succession(row: &Row) -> sqlx::Result<RecordWrite> {
    Ok(RecordWrite::Succession(Succession {
        predecessor: row.parse("dataset_id")?,
        successor: row.parse("heir_id")?,
    }))
}

impl Index {
    /// All that the journal lacks.
    pub async fn unjournaled(&self) -> Result<Batch> {
        let read = async {
            let mut reading = self.database.begin_read().await?;
            let ends = reading
                .fetch(query(
                    "SELECT journaled, last_version FROM journal_state, index_state",
                    [],
                ))
                .await?;
            let after = only(&ends)?.int("journaled")?;
            let mut changed = sync::changed_after(&mut reading, after).await?;
            let successions = format!(
                "SELECT dataset_id, heir_id, succeeded_at FROM {PREDECESSORS} WHERE dataset_id IN (SELECT id {} AND table_name = $1)",
                journal::unjournaled()
            );
            for row in reading
                .fetch(query(&successions, [text(PREDECESSORS)]))
                .await?
            {
                changed.push((read_succession(&row)?, row.time("succeeded_at")?));
            }
            let given = format!(
                "SELECT id, granted_by, granted_at FROM principal_grants WHERE granted_by IS NOT NULL \
                 AND id IN (SELECT id {} AND table_name = $1)",
                journal::unjournaled()
            );
            let given = reading
                .fetch(query(&given, [text(grants::TABLE.name)]))
                .await?;
            let mut givers = given
                .iter()
                .map(grants::read_giver)
                .collect::<sqlx::Result<HashMap<_, _>>>()?;
            reading.commit().await?;
            let entries = changed
                .iter()
                .filter_map(|(change, at)| Entry::of(change, *at));
            let entries = entries
                .map(|entry| Entry {
                    giver: givers.remove(&entry.id),
                    ..entry
                })
                .collect();
            Ok(Batch {
                after,
                up_to: only(&ends)?.int("last_version")?,
                entries,
            })
        };
        sync::at_length(read).await
    }

    /// Those of these changes that the Index lacks: it has neither that change to the record nor a later one. Under the
    /// version's lock, that stays true.
    pub async fn lacking(&self, changes: &[Missed]) -> Result<Vec<Missed>> {
        let select = "SELECT table_name, id, MAX(COALESCE(made_at, at)) AS at FROM changes GROUP BY table_name, id";
        let read = |row: &Row| Ok(((row.text("table_name")?, row.text("id")?), row.time("at")?));
        let changed_at: HashMap<_, _> = self
            .select(query(select, []), read)
            .await?
            .into_iter()
            .collect();
        let is_later = |missed: &&Missed| {
            let RowId { table, id } = row_id(&missed.change);
            changed_at
                .get(&(table.to_owned(), id))
                .is_none_or(|at| *at < missed.at)
        };
        Ok(changes.iter().filter(is_later).cloned().collect())
    }
}

impl Missed {
    /// The latest state of each record in some batches, in an order in which they can be stored.
    pub fn latest_in(mut batches: Vec<Batch>) -> Result<Vec<Self>> {
        batches.sort_by_key(|batch| batch.up_to);
        let entries = batches.into_iter().flat_map(|batch| batch.entries);
        let latest: BTreeMap<_, _> = entries
            .map(|entry| ((entry.table.clone(), entry.id.clone()), entry))
            .collect();
        let mut latest: Vec<_> = latest.into_values().collect();
        latest.sort_by_key(|entry| (entry.rank(), entry.at));
        let read = |entry: Entry| {
            let at = entry.at;
            let giver = entry.giver.clone();
            let change = entry.change().map_err(|cause| {
                ErrorKind::Conflict.with(format!(
                    "The journal has a record that this release cannot read: {cause}"
                ))
            })?;
            Ok(Self { change, at, giver })
        };
        latest.into_iter().map(read).collect()
    }
}

impl Write<'_> {
    /// Makes this write a recovery. Its version comes after `reached`, the newest that was ever seen, so that no number
    /// stands for two states. `heartbeat` is the journal's latest.
    pub fn recover(&mut self, reached: i64, heartbeat: Option<Uuid>) {
        self.number = self.number.max(reached + 1);
        self.afterwards.extend(journal::recovered(heartbeat));
    }

    /// Logs that this write puts these changes back, or with `discards`, that it leaves their records as they are. Either
    /// way the journal then gets the records as this Index has them.
    pub async fn log_missed(&mut self, missed: &[Missed], discards: bool) -> Result<()> {
        let log = "INSERT INTO changes (version, table_name, id, at, made_at) VALUES ($1, $2, $3, $4, $5)";
        let logging = |Missed { change, at, .. }: &Missed| {
            let RowId { table, id } = row_id(change);
            query(
                log,
                [
                    int(self.number),
                    text(table),
                    text(id),
                    time(Millis::now()),
                    time((!discards).then_some(*at)),
                ],
            )
        };
        for Missed { change, giver, .. } in missed.iter().filter(|_| !discards) {
            if let (RecordWrite::Grant(grant), Some((by, at))) = (change, giver) {
                self.afterwards.push(grants::giving(grant, Some(by), *at));
            }
        }
        self.execute_all(missed.iter().map(logging).collect()).await
    }
}
