//! Reads a few rows of a table's current snapshot, with deletes applied.
//!
//! The rows come from the table's newest files, since the fewest deletes can apply to those.

mod cells;

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::Context;
use arrow_array::{ArrayRef, RecordBatch};
use icefront_core::ledger::MAIN;
use icefront_core::protocol::columns::sql_type;
use icefront_core::protocol::table_state::TableState;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;
use utoipa::ToSchema;

use crate::TableFiles;
use crate::fault::{FileError, Result};
use crate::manifest::Metrics;
use crate::read::{DeleteIndex, RowReader, ScanTask};
use crate::store::{Store, decoding};
use crate::table::{Field, Table};

/// Roughly the most JSON that a sample has. It then has fewer rows than were asked for.
const MAX_SAMPLE_BYTES: usize = 4 << 20;
/// The fewest rows that are decoded at a time, since any number may have been deleted.
const MIN_BATCH_ROWS: usize = 256;

// Some rows of a table. The doc comments here are part of the OpenAPI document.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Sample {
    /// The snapshot that the rows are from. Null if the table has none.
    #[schema(required)]
    pub snapshot: Option<String>,
    pub columns: Vec<SampleColumn>,
    /// A value for each column: null, a boolean, a number, or text of at most 1,000 characters.
    pub rows: Vec<Vec<Value>>,
    /// The columns of a type that icefront cannot read.
    pub left_out: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SampleColumn {
    pub name: String,
    pub r#type: String,
}

/// A sample that is being filled. It goes with the thread that fills it, and so does its slot.
struct Sampler {
    sample: Sample,
    table: Table,
    columns: Vec<Field>,
    limit: usize,
    size: usize,
    _slot: Option<OwnedSemaphorePermit>,
}

impl TableFiles<'_> {
    /// Reads up to `limit` rows of `main`, or fewer if they are very large.
    pub async fn sample(&self, state: &TableState, limit: usize) -> Result<Sample> {
        if state.has_read_restrictions {
            let reason = "the upstream restricts which of its rows or values may be read";
            return Err(FileError::Unreachable(reason.to_owned()));
        }
        let store = &self.store;
        let waiting = async { Ok(self.files.sample_slots.clone().acquire_owned().await.ok()) };
        let slot = store.allowance.in_time(waiting).await?;
        let mut sampler = Sampler::new(state, limit, slot)?;

        let list = self.manifest_list(state, state.head(MAIN)).await?;
        let (mut unread_deletes, mut data_manifests): (Vec<_>, Vec<_>) = list
            .with_live_files()
            .partition(|manifest| manifest.has_deletes);
        data_manifests.sort_by_key(|manifest| Reverse(manifest.min_sequence_number));

        let mut deletes = DeleteIndex::default();
        for manifest in data_manifests {
            let files = store.live_entries(&[manifest], &Metrics::None).await?;
            // A manifest of deletes is read once a data file is old enough to need it.
            let oldest = files.iter().map(|file| file.sequence_number).min();
            let needed: Vec<_> = unread_deletes
                .extract_if(.., |later| {
                    oldest.is_some_and(|n| later.sequence_number >= n)
                })
                .collect();
            for delete in store.live_entries(&needed, &Metrics::None).await? {
                deletes.add(&sampler.table, Arc::new(delete))?;
            }

            let fill = move |store: &Store| {
                let table = &sampler.table;
                let tasks = files
                    .into_iter()
                    .map(|file| deletes.task(table, file.into()));
                let (rows, size) = sampler.read(store, tasks)?;
                sampler.sample.rows.extend(rows);
                sampler.size += size;
                Ok((sampler, deletes))
            };
            (sampler, deletes) = store.on_thread(fill).await?;
            if sampler.is_full(0, 0) {
                break;
            }
        }
        Ok(sampler.sample)
    }
}

impl Sampler {
    fn new(state: &TableState, limit: usize, slot: Option<OwnedSemaphorePermit>) -> Result<Self> {
        let table = Table::new(state)?;
        let mut sample = Sample {
            snapshot: state.head(MAIN).map(|id| id.to_string()),
            ..Sample::default()
        };
        let mut columns = Vec::new();
        let schema = state.layout.current_schema();
        let declared = schema.iter().flat_map(|schema| &schema.fields);
        for (column, field) in declared.zip(table.columns()) {
            let name = column.name.clone();
            if field.kind.is_decoded() {
                let r#type = sql_type(&column.iceberg_type).name;
                sample.columns.push(SampleColumn { name, r#type });
                columns.push(field.clone());
            } else {
                sample.left_out.push(name);
            }
        }
        Ok(Self {
            sample,
            table,
            columns,
            limit,
            size: 0,
            _slot: slot,
        })
    }

    /// Whether the sample would be full with this many more rows and bytes.
    fn is_full(&self, rows: usize, size: usize) -> bool {
        self.sample.rows.len() + rows >= self.limit || self.size + size > MAX_SAMPLE_BYTES
    }

    /// Reads as many rows of these files as the sample has room for. Returns their size too.
    fn read(
        &self,
        store: &Store,
        tasks: impl Iterator<Item = Result<ScanTask>>,
    ) -> Result<(Vec<Vec<Value>>, usize)> {
        let mut reader = RowReader::new(store, &self.table, self.columns.clone())
            .with_batch_rows(self.limit.max(MIN_BATCH_ROWS));
        let mut rows = Vec::new();
        let mut size = 0;
        for task in tasks {
            let task = task?;
            for batch in reader.open(&task)? {
                let batch = batch?;
                for position in 0..batch.num_rows() {
                    let row = decoding(&task.data.file.path, || self.to_row(&batch, position))?;
                    size += json!(row).to_string().len();
                    rows.push(row);
                    if self.is_full(rows.len(), size) {
                        return Ok((rows, size));
                    }
                }
            }
        }
        Ok((rows, size))
    }

    fn to_row(&self, batch: &RecordBatch, position: usize) -> anyhow::Result<Vec<Value>> {
        let columns = self.columns.iter().zip(batch.columns());
        let to_json = |(field, values): (&Field, &ArrayRef)| {
            let cell = cells::to_json(&field.kind, &values.slice(position, 1));
            cell.with_context(|| format!("a value of {:?} cannot be shown", field.name))
        };
        columns.map(to_json).collect()
    }
}
