//! Decodes the rows of one data file that is in memory.
//!
//! Apache's Iceberg reader applies the deletes, and gives the flat columns and each row's position.
//! It matches a struct's fields by their order and not by their ids, so the nested columns are then
//! read at those positions by Parquet's own reader.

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

use super::cells::CellFormatter;
use super::deletes::for_scan_task;
use super::live_files::LiveFile;
use crate::parquet::FetchedFile;

/// Roughly the most JSON that a sample has. It then has fewer rows than were asked for.
pub(super) const MAX_SAMPLE_BYTES: usize = 4 << 20;
/// How much memory the rows that are decoded at once may take.
const MAX_BATCH_BYTES: u64 = 256 << 20;
const MAX_BATCH_ROWS: u64 = 1024;

pub(super) type Row = Vec<Value>;

/// The length of a row as JSON.
pub(super) fn size_of_row(row: &Row) -> usize {
    json!(row).to_string().len()
}

/// Rows whose flat columns are filled in, and the position of each in its data file.
#[derive(Default)]
struct FlatRows {
    rows: Vec<Row>,
    positions: Vec<usize>,
}

/// Decodes data files into rows of one schema.
#[derive(Clone)]
pub(super) struct RowDecoder {
    schema: Arc<Schema>,
    name_mapping: Option<Arc<NameMapping>>,
}

impl RowDecoder {
    /// Takes the JSON of a schema's fields. A name mapping that cannot be read is ignored.
    pub fn new(fields: &[Value], name_mapping: Option<&str>) -> Result<Self> {
        let schema = json!({"type": "struct", "schema-id": 0, "fields": fields});
        let schema = serde_json::from_str(&schema.to_string())?;
        let name_mapping = name_mapping.and_then(|json| serde_json::from_str(json).ok());
        Ok(Self {
            schema: Arc::new(schema),
            name_mapping: name_mapping.map(Arc::new),
        })
    }

    /// Each column, with its index in a row.
    fn columns(&self) -> impl Iterator<Item = (usize, &NestedField)> {
        let fields = self.schema.as_struct().fields();
        fields.iter().map(|field| &**field).enumerate()
    }

    fn flat_columns(&self) -> impl Iterator<Item = (usize, &NestedField)> {
        self.columns()
            .filter(|(_, field)| !field.field_type.is_nested())
    }

    fn nested_columns(&self) -> impl Iterator<Item = (usize, &NestedField)> {
        self.columns()
            .filter(|(_, field)| field.field_type.is_nested())
    }

    /// The scan of a whole data file, for its flat columns and then each row's position.
    pub fn scan_task(
        &self,
        data_file: &LiveFile,
        deletes: &[&LiveFile],
    ) -> iceberg::Result<FileScanTask> {
        let LiveFile { file, spec, .. } = data_file;
        // A partition's values stand in for columns that a file lacks, unless their source column
        // has been dropped.
        let has_all_sources = spec
            .fields()
            .iter()
            .all(|field| self.schema.field_by_id(field.source_id).is_some());

        let mut field_ids: Vec<_> = self.flat_columns().map(|(_, field)| field.id).collect();
        field_ids.push(RESERVED_FIELD_ID_POS);

        FileScanTask::builder()
            .with_data_file_path(file.file_path().to_owned())
            .with_data_file_format(file.file_format())
            .with_file_size_in_bytes(file.file_size_in_bytes())
            .with_start(0)
            .with_length(0)
            .with_schema(self.schema.clone())
            .with_project_field_ids(field_ids)
            .with_deletes(deletes.iter().copied().map(for_scan_task).collect())
            .with_partition(has_all_sources.then(|| file.partition().clone()))
            .with_partition_spec(has_all_sources.then(|| spec.clone()))
            .with_name_mapping(self.name_mapping.clone())
            .with_case_sensitive(true)
            .build()
    }

    /// Runs a scan over its fetched files, for up to `limit` rows. This blocks its thread.
    pub fn decode(
        &self,
        task: FileScanTask,
        data_file: FetchedFile,
        delete_files: Vec<FetchedFile>,
        limit: usize,
    ) -> Result<Vec<Row>> {
        let data = data_file.bytes.clone();
        let rows_that_fit = MAX_BATCH_BYTES / data_file.max_value_bytes.max(1);
        let batch_size = usize::try_from(rows_that_fit.clamp(1, MAX_BATCH_ROWS))?;

        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        let flat = runtime.block_on(async {
            let memory = FileIO::new_with_memory();
            for file in std::iter::once(data_file).chain(delete_files) {
                memory.new_output(file.path)?.write(file.bytes).await?;
            }
            self.read_flat_columns(task, memory, batch_size, limit)
                .await
        })?;

        if flat.rows.is_empty() || self.nested_columns().next().is_none() {
            return Ok(flat.rows);
        }
        self.add_nested_columns(flat, data, batch_size)
    }

    async fn read_flat_columns(
        &self,
        task: FileScanTask,
        files: FileIO,
        batch_size: usize,
        limit: usize,
    ) -> Result<FlatRows> {
        let reader = ArrowReaderBuilder::new(files, iceberg::Runtime::current())
            .with_data_file_concurrency_limit(1)
            .with_batch_size(batch_size)
            .build();
        let mut batches = reader.read(stream::iter([Ok(task)]).boxed())?.stream();

        let formatter = CellFormatter::new(None);
        let row_width = self.schema.as_struct().fields().len();
        let mut flat = FlatRows::default();
        let mut size = 0;
        while let Some(batch) = batches.try_next().await? {
            let positions = batch
                .columns()
                .last()
                .and_then(|column| column.as_primitive_opt::<Int64Type>())
                .context("its rows have no positions")?;

            for (at, position) in positions.values().iter().enumerate() {
                let mut row = vec![Value::Null; row_width];
                for ((index, field), column) in self.flat_columns().zip(batch.columns()) {
                    row[index] = formatter.to_json(&field.field_type, &column.slice(at, 1))?;
                }
                size += size_of_row(&row);
                flat.rows.push(row);
                flat.positions.push(usize::try_from(*position)?);
                if flat.rows.len() == limit || size > MAX_SAMPLE_BYTES {
                    return Ok(flat);
                }
            }
        }
        Ok(flat)
    }

    /// Fills in the nested columns, and leaves out the rows for which a sample then has no room.
    fn add_nested_columns(
        &self,
        flat: FlatRows,
        file: Bytes,
        batch_size: usize,
    ) -> Result<Vec<Row>> {
        let FlatRows {
            mut rows,
            positions,
        } = flat;
        let formatter = CellFormatter::new(self.name_mapping.as_deref());
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options)?;

        let file_columns = StructArray::new_null(builder.schema().fields().clone(), 0);
        let wanted_columns: Vec<_> = self
            .nested_columns()
            .filter_map(|(_, field)| formatter.find_field(field, &file_columns))
            .collect();
        if wanted_columns.is_empty() {
            return Ok(rows);
        }

        let projection = ProjectionMask::roots(builder.parquet_schema(), wanted_columns);
        let ranges = positions.iter().map(|position| *position..position + 1);
        let end = positions.last().map_or(0, |last| last + 1);
        let mut batches = builder
            .with_projection(projection)
            .with_row_selection(RowSelection::from_consecutive_ranges(ranges, end))
            .with_batch_size(batch_size)
            .build()?;

        let mut filled = 0;
        let mut size = 0;
        while filled < rows.len() && size <= MAX_SAMPLE_BYTES {
            let batch = batches.next().context("its columns differ in length")??;
            let batch = StructArray::from(batch);
            for (at, row) in rows[filled..].iter_mut().take(batch.len()).enumerate() {
                for (index, field) in self.nested_columns() {
                    if let Some(column) = formatter.find_field(field, &batch) {
                        let cell = batch.column(column).slice(at, 1);
                        row[index] = formatter.to_json(&field.field_type, &cell)?;
                    }
                }
                filled += 1;
                size += size_of_row(row);
                if size > MAX_SAMPLE_BYTES {
                    break;
                }
            }
        }
        rows.truncate(filled);
        Ok(rows)
    }
}
