//! The rows of one data file that is in memory.
//!
//! Apache's Iceberg reader applies the deletes, and gives the flat columns and each row's position. It matches a struct's
//! fields by their place and not by their ids, so nested columns are then read at those positions by Parquet's own reader.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, StructArray};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use iceberg::arrow::ArrowReaderBuilder;
use iceberg::io::FileIO;
use iceberg::metadata_columns::RESERVED_FIELD_ID_POS;
use iceberg::scan::FileScanTask;
use iceberg::spec::{NameMapping, NestedField, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection,
};
use serde_json::{Value, json};

use super::cells::Cells;
use super::{Listed, MAX_ANSWER, deletes};
use crate::parquet::Fetched;

/// How much memory the rows that are decoded at once may take.
const BATCH_BYTES: u64 = 256 << 20;

type Row = Vec<Value>;

#[derive(Clone)]
pub struct Reading {
    schema: Arc<Schema>,
    mapping: Option<Arc<NameMapping>>,
}

pub fn size_of_row(row: &Row) -> usize {
    json!(row).to_string().len()
}

impl Reading {
    pub fn new(fields: &[Value], mapping: Option<&String>) -> Result<Self> {
        let schema = serde_json::from_str(
            &json!({"type": "struct", "schema-id": 0, "fields": fields}).to_string(),
        )?;
        Ok(Self {
            schema: Arc::new(schema),
            mapping: mapping
                .and_then(|json| serde_json::from_str(json).ok())
                .map(Arc::new),
        })
    }

    /// The nested columns or the flat ones, each with its place in a row.
    fn columns(&self, nested: bool) -> impl Iterator<Item = (usize, &NestedField)> {
        let all = self
            .schema
            .as_struct()
            .fields()
            .iter()
            .map(|field| &**field)
            .enumerate();
        all.filter(move |(_, field)| field.field_type.is_nested() == nested)
    }

    pub fn task(
        &self,
        Listed { file, spec, .. }: &Listed,
        deletes: &[&Listed],
    ) -> iceberg::Result<FileScanTask> {
        // A partition's values stand in for columns that a file lacks, unless their source has been dropped.
        let spec = Some(spec.clone()).filter(|spec| {
            spec.fields()
                .iter()
                .all(|field| self.schema.field_by_id(field.source_id).is_some())
        });
        let flat = self.columns(false).map(|(_, field)| field.id);
        FileScanTask::builder()
            .with_data_file_path(file.file_path().to_owned())
            .with_data_file_format(file.file_format())
            .with_file_size_in_bytes(file.file_size_in_bytes())
            .with_start(0)
            .with_length(0)
            .with_schema(self.schema.clone())
            .with_project_field_ids(flat.chain([RESERVED_FIELD_ID_POS]).collect())
            .with_deletes(
                deletes
                    .iter()
                    .map(|delete| deletes::for_task(delete))
                    .collect(),
            )
            .with_partition(spec.as_ref().map(|_| file.partition().clone()))
            .with_partition_spec(spec)
            .with_name_mapping(self.mapping.clone())
            .with_case_sensitive(true)
            .build()
    }

    /// `files` are the task's, with its data file first.
    pub fn rows(
        &self,
        task: FileScanTask,
        files: Vec<(String, Fetched)>,
        limit: usize,
    ) -> Result<Vec<Row>> {
        let Fetched {
            bytes,
            longest_value,
        } = &files[0].1;
        let data = bytes.clone();
        let batch = usize::try_from((BATCH_BYTES / longest_value.max(&1)).clamp(1, 1024))?;
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        let (mut rows, positions) = runtime.block_on(self.flat(task, files, batch, limit))?;
        if self.columns(true).next().is_some() && !rows.is_empty() {
            self.fill_nested(data, batch, &positions, &mut rows)?;
        }
        Ok(rows)
    }

    async fn flat(
        &self,
        task: FileScanTask,
        files: Vec<(String, Fetched)>,
        batch: usize,
        limit: usize,
    ) -> Result<(Vec<Row>, Vec<usize>)> {
        let memory = FileIO::new_with_memory();
        for (name, Fetched { bytes, .. }) in files {
            memory.new_output(name)?.write(bytes).await?;
        }
        let reader = ArrowReaderBuilder::new(memory, iceberg::Runtime::current());
        let reader = reader
            .with_data_file_concurrency_limit(1)
            .with_batch_size(batch)
            .build();
        let mut batches = reader.read(stream::iter([Ok(task)]).boxed())?.stream();
        let cells = Cells::new(None);
        let mut rows = Vec::new();
        let mut positions = Vec::new();
        let mut size = 0;
        while let Some(batch) = batches.try_next().await? {
            let places = batch
                .columns()
                .last()
                .and_then(|column| column.as_primitive_opt::<Int64Type>());
            for (at, position) in places
                .context("its rows have no positions")?
                .values()
                .iter()
                .enumerate()
            {
                let mut row = vec![Value::Null; self.schema.as_struct().fields().len()];
                for ((place, field), column) in self.columns(false).zip(batch.columns()) {
                    row[place] = cells.value(&field.field_type, &column.slice(at, 1))?;
                }
                size += size_of_row(&row);
                rows.push(row);
                positions.push(usize::try_from(*position)?);
                if rows.len() == limit || size > MAX_ANSWER {
                    return Ok((rows, positions));
                }
            }
        }
        Ok((rows, positions))
    }

    /// Leaves out the rows for which a sample has no room.
    fn fill_nested(
        &self,
        file: Bytes,
        batch: usize,
        positions: &[usize],
        rows: &mut Vec<Row>,
    ) -> Result<()> {
        let cells = Cells::new(self.mapping.as_deref());
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options)?;
        let all = StructArray::new_null(builder.schema().fields().clone(), 0);
        let roots: Vec<_> = self
            .columns(true)
            .filter_map(|(_, field)| cells.find(field, &all))
            .collect();
        if roots.is_empty() {
            return Ok(());
        }
        let ranges = positions.iter().map(|at| *at..at + 1);
        let end = positions.last().map_or(0, |last| last + 1);
        let projection = ProjectionMask::roots(builder.parquet_schema(), roots);
        let selection = RowSelection::from_consecutive_ranges(ranges, end);
        let mut batches = builder
            .with_projection(projection)
            .with_row_selection(selection)
            .with_batch_size(batch)
            .build()?;
        let mut done = 0;
        let mut size = 0;
        while done < rows.len() && size <= MAX_ANSWER {
            let batch = StructArray::from(batches.next().context("its columns differ in length")??);
            for (at, row) in rows[done..].iter_mut().take(batch.len()).enumerate() {
                for (place, field) in self.columns(true) {
                    if let Some(column) = cells.find(field, &batch) {
                        row[place] =
                            cells.value(&field.field_type, &batch.column(column).slice(at, 1))?;
                    }
                }
                (done, size) = (done + 1, size + size_of_row(row));
                if size > MAX_ANSWER {
                    break;
                }
            }
        }
        rows.truncate(done);
        Ok(())
    }
}
