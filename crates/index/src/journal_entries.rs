//! Records as the journal keeps them: read out of the Index, and put back into one that lacks them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use icefront_core::error::{ErrorKind, Result};
use icefront_core::rebuilds::Succession;
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;
use serde::{Deserialize, Serialize};
use serde_json::Map;
use uuid::Uuid;

use crate::database::Transaction;
use crate::records::{RowId, RowWrite, record_table, record_tables, row_id, row_write};
use crate::sql::{Row, Value, only, query, text};
use crate::tables::grants::Giver;
use crate::tables::rebuilds::PREDECESSORS;
use crate::tables::{grants, journal, operations};
use crate::write::Write;
use crate::{Index, LONG_TIMEOUT, change_log, with_timeout};

/// One record as it stood after a change.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    table: String,
    id: String,
    at: Millis,
    /// The row's values by column, or `None` if the record was removed.
    row: Option<Map<String, serde_json::Value>>,
    /// For a grant: who gave it, and when.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    giver: Option<Giver>,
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
    giver: Option<Giver>,
}

impl Entry {
    /// Returns the entry for a write, or `None` if the journal does not keep such writes.
    pub(super) fn of(write: &RecordWrite, at: Millis) -> Option<Self> {
        let RowWrite {
            row: RowId { table, id },
            statement,
        } = row_write(write);
        let columns = match record_table(table) {
            Some(_) if table == operations::TABLE.name => return None,
            Some(table) => table.columns,
            None if table == PREDECESSORS => &["dataset_id", "heir_id", "passes_grants"],
            None => return None,
        };

        // A removal's statement has only the id. Any other has the columns' values, in order.
        let values = statement.into_values();
        let is_removal = values.len() == 1;
        let row = (!is_removal).then(|| json_row(columns, values));
        Some(Self {
            table: table.to_owned(),
            id,
            at,
            row,
            giver: None,
        })
    }

    fn into_write(self) -> sqlx::Result<RecordWrite> {
        match (record_table(&self.table), self.row.map(Row::Json)) {
            (Some(table), Some(row)) => (table.read)(&row),
            (Some(table), None) => (table.removal)(&self.id).ok_or(sqlx::Error::RowNotFound),
            (None, Some(row)) => read_succession(&row),
            (None, None) => Err(sqlx::Error::RowNotFound),
        }
    }

    fn write_order(&self) -> WriteOrder {
        // A succession has no record table, and comes after all records.
        let position = record_tables()
            .take_while(|table| table.name != self.table)
            .count();
        match self.row {
            Some(_) => WriteOrder::Store(position),
            None => WriteOrder::Remove(Reverse(position)),
        }
    }
}

/// An entry's place in a recovery, by the position of its table. A record is stored after those
/// that it refers to, and removed before them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum WriteOrder {
    Store(usize),
    Remove(Reverse<usize>),
}

fn json_row(columns: &[&str], values: Vec<Value>) -> Map<String, serde_json::Value> {
    let mut row = Map::new();
    for (column, value) in columns.iter().zip(values) {
        let cell = match value {
            Value::Text(text) => text.into(),
            Value::Secret(text) => text.into(),
            Value::Int(int) => int.into(),
        };
        row.insert((*column).to_owned(), cell);
    }
    row
}

fn read_succession(row: &Row) -> sqlx::Result<RecordWrite> {
    Ok(RecordWrite::Succession(Succession {
        predecessor: row.parse("dataset_id")?,
        successor: row.parse("heir_id")?,
        passes_grants: row.flag("passes_grants")?,
    }))
}

/// Returns the successions that the journal lacks, each with its time.
async fn unjournaled_successions(
    reading: &mut Transaction,
) -> sqlx::Result<Vec<(RecordWrite, Millis)>> {
    let select = format!(
        "SELECT dataset_id, heir_id, passes_grants, succeeded_at FROM {PREDECESSORS} \
         WHERE dataset_id IN (SELECT id {} AND table_name = $1)",
        journal::unjournaled()
    );
    let rows = reading.fetch(query(&select, [text(PREDECESSORS)])).await?;
    rows.iter()
        .map(|row| Ok((read_succession(row)?, row.time("succeeded_at")?)))
        .collect()
}

/// Returns the givers of the grants that the journal lacks, by each grant's `id`.
async fn unjournaled_givers(reading: &mut Transaction) -> sqlx::Result<HashMap<String, Giver>> {
    let select = format!(
        "SELECT id, granted_by, granted_at FROM principal_grants WHERE granted_by IS NOT NULL \
         AND id IN (SELECT id {} AND table_name = $1)",
        journal::unjournaled()
    );
    let rows = reading
        .fetch(query(&select, [text(grants::TABLE.name)]))
        .await?;
    rows.iter().map(grants::read_giver).collect()
}

impl Index {
    /// Returns all that the journal lacks.
    pub async fn unjournaled(&self) -> Result<Batch> {
        let read = async {
            let mut reading = self.database.begin_read().await?.with_limit(LONG_TIMEOUT);
            let select = "SELECT journaled, last_version FROM journal_state, index_state";
            let versions = reading.fetch(query(select, [])).await?;
            let after = only(&versions)?.int("journaled")?;
            let up_to = only(&versions)?.int("last_version")?;

            let mut changed = change_log::read(reading.run(change_log::select(after)).await?)?;
            changed.extend(unjournaled_successions(&mut reading).await?);
            let mut givers = unjournaled_givers(&mut reading).await?;
            reading.commit(Vec::new()).await?;

            let mut entries = Vec::new();
            for (write, at) in changed {
                if let Some(mut entry) = Entry::of(&write, at) {
                    entry.giver = givers.remove(&entry.id);
                    entries.push(entry);
                }
            }
            Ok(Batch {
                after,
                up_to,
                entries,
            })
        };
        with_timeout(LONG_TIMEOUT, read).await
    }

    /// Picks the changes that the Index lacks: it has neither that change to the record nor a later
    /// one. Under the version's lock, the answer stays true.
    pub async fn lacking(&self, changes: &[Missed]) -> Result<Vec<Missed>> {
        let select = "SELECT table_name, id, MAX(COALESCE(made_at, at)) AS at FROM changes \
            GROUP BY table_name, id";
        let read = |row: &Row| Ok(((row.text("table_name")?, row.text("id")?), row.time("at")?));
        let rows = self.select(query(select, []), read).await?;
        let last_changed: HashMap<_, _> = rows.into_iter().collect();

        let is_lacking = |missed: &&Missed| {
            let RowId { table, id } = row_id(&missed.change);
            last_changed
                .get(&(table.to_owned(), id))
                .is_none_or(|at| *at < missed.at)
        };
        Ok(changes.iter().filter(is_lacking).cloned().collect())
    }
}

impl Missed {
    /// Returns the latest state of each record in some batches, in an order in which they can be
    /// stored.
    pub fn latest_in(mut batches: Vec<Batch>) -> Result<Vec<Self>> {
        batches.sort_by_key(|batch| batch.up_to);
        let mut latest = BTreeMap::new();
        for entry in batches.into_iter().flat_map(|batch| batch.entries) {
            latest.insert((entry.table.clone(), entry.id.clone()), entry);
        }

        let mut entries: Vec<_> = latest.into_values().collect();
        entries.sort_by_key(|entry| (entry.write_order(), entry.at));
        entries.into_iter().map(Self::from_entry).collect()
    }

    fn from_entry(mut entry: Entry) -> Result<Self> {
        let at = entry.at;
        let giver = entry.giver.take();
        let change = entry.into_write().map_err(|cause| {
            ErrorKind::Conflict.with(format!(
                "The journal has a record that this release cannot read: {cause}"
            ))
        })?;
        Ok(Self { change, at, giver })
    }
}

impl Write<'_> {
    /// Makes this write a recovery. Its version comes after `reached`, the newest that was ever
    /// seen, so that no number stands for two states. `heartbeat` is the journal's latest.
    pub fn recover(&mut self, reached: i64, heartbeat: Option<Uuid>) {
        self.number = self.number.max(reached + 1);
        self.afterwards.extend(journal::mark_recovered(heartbeat));
    }

    /// Logs that this write puts these changes back, so that the journal then gets their records.
    pub fn log_restored(&mut self, missed: &[Missed]) {
        for Missed { change, giver, .. } in missed {
            if let (RecordWrite::Grant(grant), Some((by, at))) = (change, giver) {
                self.afterwards
                    .push(grants::set_giver(grant, Some(by), *at));
            }
        }
        for one in missed {
            self.log(&one.change, Some(one.at));
        }
    }

    /// Logs that this write leaves the records of these changes as they are. The journal then gets
    /// the records as this Index has them.
    pub fn log_discarded(&mut self, missed: &[Missed]) {
        for one in missed {
            self.log(&one.change, None);
        }
    }

    /// Logs a change. `made_at` is when it was first made, if earlier.
    fn log(&mut self, change: &RecordWrite, made_at: Option<Millis>) {
        let insert = change_log::insert(self.number, &row_id(change), Millis::now(), made_at);
        self.beforehand.push(insert);
    }
}
