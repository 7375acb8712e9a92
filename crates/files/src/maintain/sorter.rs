//! Sorts rows within a bound on memory. What does not fit goes to temporary files, in sorted runs.

use std::fs::File;

use arrow_array::RecordBatch;
use arrow_row::{RowConverter, Rows};
use arrow_select::interleave::interleave_record_batch;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::sort_order::SortOrder;

/// About how large a batch of sorted rows is.
const BATCH_BYTES: usize = 1 << 20;
/// A merge holds one page of each column of each run.
const SPILL_PAGE_BYTES: usize = 32 << 10;
const SPILL_ROW_GROUP_BYTES: usize = 8 << 20;

type Sink<'a> = &'a mut dyn FnMut(&RecordBatch) -> anyhow::Result<()>;

pub(super) struct Sorter<'o> {
    order: &'o SortOrder,
    converter: RowConverter,
    max_bytes: usize,
    batches: Vec<RecordBatch>,
    /// The key of each row in `batches`.
    keys: Rows,
    bytes: usize,
    runs: Vec<ParquetRecordBatchReader>,
}

/// The next row of one run.
struct Cursor {
    run: ParquetRecordBatchReader,
    batch: RecordBatch,
    keys: Rows,
    row: usize,
}

impl<'o> Sorter<'o> {
    pub fn new(order: &'o SortOrder, max_bytes: usize) -> anyhow::Result<Self> {
        let converter = order.converter()?;
        Ok(Self {
            order,
            keys: converter.empty_rows(0, 0),
            converter,
            max_bytes,
            batches: Vec::new(),
            bytes: 0,
            runs: Vec::new(),
        })
    }

    pub fn add(&mut self, batch: RecordBatch) -> anyhow::Result<()> {
        self.converter
            .append(&mut self.keys, &self.order.keys(&batch)?)?;
        // Each row will also have its place in the order.
        let places = batch.num_rows() * size_of::<(usize, usize)>();
        self.bytes += batch.get_array_memory_size() + places;
        self.batches.push(batch);
        if self.bytes + self.keys.size() > self.max_bytes {
            self.spill()?;
        }
        Ok(())
    }

    /// Gives out all the rows in order. Equal ones stay in the order in which they came.
    pub fn finish(mut self, sink: Sink<'_>) -> anyhow::Result<()> {
        if self.runs.is_empty() {
            return self.drain(sink);
        }
        self.spill()?;

        let mut cursors = Vec::new();
        for run in std::mem::take(&mut self.runs) {
            cursors.extend(self.next_cursor(run)?);
        }
        let mut picked = Vec::new();
        while let Some(least) = (0..cursors.len()).min_by_key(|at| cursors[*at].key()) {
            let cursor = &mut cursors[least];
            picked.push((least, cursor.row));
            cursor.row += 1;
            if cursor.row < cursor.batch.num_rows() {
                continue;
            }

            let batches: Vec<_> = cursors.iter().map(|cursor| &cursor.batch).collect();
            sink(&interleave_record_batch(&batches, &picked)?)?;
            picked.clear();
            if let Some(next) = self.next_cursor(cursors.remove(least).run)? {
                cursors.insert(least, next);
            }
        }
        Ok(())
    }

    fn next_cursor(&self, mut run: ParquetRecordBatchReader) -> anyhow::Result<Option<Cursor>> {
        let Some(batch) = run.next().transpose()? else {
            return Ok(None);
        };
        Ok(Some(Cursor {
            keys: self.converter.convert_columns(&self.order.keys(&batch)?)?,
            run,
            batch,
            row: 0,
        }))
    }

    fn rows_per_batch(&self) -> usize {
        (self.keys.num_rows() * BATCH_BYTES / self.bytes.max(1)).max(1)
    }

    /// Gives out the rows that are in memory, in order.
    fn drain(&mut self, sink: Sink<'_>) -> anyhow::Result<()> {
        let mut first_rows = Vec::new();
        let mut places = Vec::with_capacity(self.keys.num_rows());
        for (position, batch) in self.batches.iter().enumerate() {
            first_rows.push(places.len());
            places.extend((0..batch.num_rows()).map(|row| (position, row)));
        }
        let key = |place: &(usize, usize)| (self.keys.row(first_rows[place.0] + place.1), *place);
        places.sort_unstable_by_key(key);

        let batches: Vec<_> = self.batches.iter().collect();
        for some in places.chunks(self.rows_per_batch()) {
            sink(&interleave_record_batch(&batches, some)?)?;
        }
        self.batches.clear();
        self.keys = self.converter.empty_rows(0, 0);
        self.bytes = 0;
        Ok(())
    }

    /// Writes the rows that are in memory to a file that has no name, and so is never left behind.
    fn spill(&mut self) -> anyhow::Result<()> {
        let Some(first) = self.batches.first() else {
            return Ok(());
        };
        let properties = WriterProperties::builder()
            .set_compression(Compression::LZ4_RAW)
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_data_page_size_limit(SPILL_PAGE_BYTES)
            .set_max_row_group_bytes(Some(SPILL_ROW_GROUP_BYTES));
        let file: File = tempfile::tempfile()?;
        let mut writer = ArrowWriter::try_new(file, first.schema(), Some(properties.build()))?;

        let rows_per_batch = self.rows_per_batch();
        self.drain(&mut |batch| Ok(writer.write(batch)?))?;
        let run = ParquetRecordBatchReader::try_new(writer.into_inner()?, rows_per_batch)?;
        self.runs.push(run);
        Ok(())
    }
}

impl Cursor {
    fn key(&self) -> arrow_row::Row<'_> {
        self.keys.row(self.row)
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;
    use std::sync::Arc;

    use arrow_array::cast::AsArray;
    use arrow_array::types::Int64Type;
    use arrow_array::{ArrayRef, Int64Array, StringViewArray};
    use icefront_core::protocol::table_state::TableState;
    use serde_json::json;

    use super::*;
    use crate::table::Table;

    #[test]
    fn rows_come_in_order_whether_or_not_they_fit() {
        let by_note = json!({
            "source-id": 2, "transform": "identity", "direction": "desc", "null-order": "nulls-last",
        });
        let loaded = json!({"metadata": {
            "schema": {"fields": [
                {"id": 1, "name": "id", "type": "long"},
                {"id": 2, "name": "note", "type": "string"},
            ]},
            "default-sort-order-id": 1,
            "sort-orders": [{"order-id": 1, "fields": [by_note]}],
        }});
        let state = TableState::read(loaded.to_string().as_bytes()).unwrap();
        let order = SortOrder::of(&state, &Table::new(&state).unwrap());
        let order = order.unwrap().unwrap();

        let note = |id: i64| (id % 11 != 0).then(|| format!("{:0100}", id * 7919 % 500));
        let mut expected: Vec<_> = (0..30_000).collect();
        expected.sort_by_key(|id| Reverse(note(*id)));

        for (max_bytes, spills) in [(usize::MAX, false), (2 << 20, true)] {
            let mut sorter = Sorter::new(&order, max_bytes).unwrap();
            for ids in (0..30).map(|batch| batch * 1000..(batch + 1) * 1000) {
                let notes: ArrayRef = Arc::new(ids.clone().map(note).collect::<StringViewArray>());
                let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(ids));
                let batch = RecordBatch::try_from_iter([("id", ids), ("note", notes)]);
                sorter.add(batch.unwrap()).unwrap();
            }
            assert_eq!(sorter.runs.len() > 1, spills);

            let mut ids = Vec::<i64>::new();
            let mut collect = |batch: &RecordBatch| {
                ids.extend(batch.column(0).as_primitive::<Int64Type>().values());
                Ok(())
            };
            sorter.finish(&mut collect).unwrap();
            assert_eq!(ids, expected);
        }
    }
}
