//! The one reader of a table's rows. It gives what the table specification says that a data file
//! holds: the table's columns in the table's types, less the rows that are deleted.

mod convert;
mod defaults;
mod delete_index;
mod equality;
mod file_fields;
mod leaf;
mod positions;
mod projection;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, BooleanArray, Int64Array, RecordBatch, RecordBatchOptions};
use arrow_buffer::BooleanBufferBuilder;
use arrow_schema::{Schema, SchemaRef};
use arrow_select::filter::filter_record_batch;
use icefront_core::rules::Content;

pub(crate) use self::defaults::from_scalar as scalar_to_array;
pub use self::delete_index::{DeleteIndex, ScanTask};
use self::equality::{EqualityDeletes, KeyFilter};
pub(crate) use self::leaf::leaf_values;
pub(crate) use self::positions::deleted_rows_by_file;
use self::positions::{DeletedPositions, PositionDeletes};
use self::projection::{Naming, ProjectedFile};
use crate::fault::Result;
use crate::manifest::ManifestEntry;
use crate::parquet::MAX_BATCH_ROWS;
use crate::store::{Store, decoding};
use crate::table::{Field, Table};

/// Reads some columns of a table's data files. Its methods block, so it is for a thread of
/// [`Store::on_thread`].
pub struct RowReader<'t> {
    store: Store,
    table: &'t Table,
    columns: Vec<Field>,
    max_batch_rows: usize,
    positions: PositionDeletes,
    equalities: EqualityDeletes,
}

/// The live rows of one data file, in its order. No batch is empty.
pub struct FileRows {
    file: ProjectedFile,
    entry: Arc<ManifestEntry>,
    schema: SchemaRef,
    /// The field id of each column that was asked for. The file gives the keys' columns after them.
    column_ids: Vec<i32>,
    deleted: DeletedPositions,
    key_filters: Vec<KeyFilter>,
    /// The position in the file of the next batch's first row.
    position: u64,
}

impl<'t> RowReader<'t> {
    /// `columns` are of any of the table's schemas, or of [`Field::row_lineage`]. With none, the
    /// batches only count rows.
    pub fn new(store: &Store, table: &'t Table, columns: Vec<Field>) -> Self {
        Self {
            store: store.clone(),
            table,
            columns,
            max_batch_rows: MAX_BATCH_ROWS,
            positions: PositionDeletes::default(),
            equalities: EqualityDeletes::default(),
        }
    }

    /// Decodes no more than this many rows at a time, for a caller that wants only a few.
    #[must_use]
    pub fn with_batch_rows(self, max_batch_rows: usize) -> Self {
        Self {
            max_batch_rows,
            ..self
        }
    }

    /// Reads the deletes of a data file, and opens it.
    pub fn open(&mut self, task: &ScanTask) -> Result<FileRows> {
        let Self { store, table, .. } = self;
        let (by_key, by_position): (Vec<_>, Vec<_>) = task
            .deletes
            .iter()
            .map(|delete| &delete.file)
            .partition(|delete| delete.content == Content::EqualityDeletes);
        let data = &task.data.file;
        let deleted = self.positions.of_file(store, &data.path, &by_position)?;
        let key_filters = self.equalities.filters(store, table, &by_key)?;

        let mut fields = self.columns.clone();
        for filter in &key_filters {
            fields.extend_from_slice(filter.columns());
        }
        let spec = table.spec(task.data.spec_id)?;
        let partition = spec.partition_of(data)?;
        let naming = Naming::of_data(table, spec, &partition);
        Ok(FileRows {
            file: ProjectedFile::open(store, data, &fields, &naming, self.max_batch_rows)?,
            entry: task.data.clone(),
            schema: Arc::new(Schema::new(Field::all_to_arrow(&self.columns))),
            column_ids: self.columns.iter().map(|column| column.id).collect(),
            deleted,
            key_filters,
            position: 0,
        })
    }
}

impl Iterator for FileRows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}

impl FileRows {
    /// How many of the file's rows have been read or struck out so far.
    pub(crate) fn rows_passed(&self) -> u64 {
        self.position
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while let Some((columns, rows)) = self.file.next_batch()? {
            let batch = decoding(&self.entry.file.path, || self.live_rows(columns, rows))?;
            self.position += rows as u64;
            if batch.num_rows() > 0 {
                return Ok(Some(batch));
            }
        }
        Ok(None)
    }

    fn live_rows(&self, mut columns: Vec<ArrayRef>, rows: usize) -> anyhow::Result<RecordBatch> {
        let mut is_live = BooleanBufferBuilder::new(rows);
        is_live.append_n(rows, true);
        self.deleted.strike_out(self.position, &mut is_live);

        let mut keys = columns.split_off(self.column_ids.len());
        for filter in &self.key_filters {
            let own_keys: Vec<_> = keys.drain(..filter.columns().len()).collect();
            filter.strike_out(&own_keys, &mut is_live)?;
        }
        for (id, column) in self.column_ids.iter().zip(&mut columns) {
            self.inherit_lineage(*id, column);
        }

        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?;
        let is_live = BooleanArray::from(is_live.finish());
        if is_live.true_count() == rows {
            return Ok(batch);
        }
        Ok(filter_record_batch(&batch, &is_live)?)
    }

    /// Fills the nulls in a column of row lineage with what the rows inherit from their file.
    fn inherit_lineage(&self, id: i32, column: &mut ArrayRef) {
        let Some(first_row_id) = self.entry.file.first_row_id else {
            return;
        };
        let (first, step) = match id {
            Field::ROW_ID => (first_row_id.wrapping_add(self.position).cast_signed(), 1),
            Field::LAST_UPDATED_SEQUENCE_NUMBER => (self.entry.sequence_number, 0),
            _ => return,
        };
        let Some(own) = column.as_primitive_opt::<Int64Type>() else {
            return;
        };
        if own.null_count() > 0 {
            let inherit =
                |(row, own): (i64, Option<i64>)| own.unwrap_or(first.wrapping_add(row * step));
            *column = Arc::new(Int64Array::from_iter_values((0..).zip(own).map(inherit)));
        }
    }
}
