//! Reads a Parquet file page by page, as it is, with no regard to any table.
//!
//! Apache's crate decodes the values. Its own reader fetches whole row groups and believes every
//! count and size in a file, so the footer and the pages are read here. Each is checked, and counts
//! against the request's memory, before the crate sees it.

mod codecs;
mod delta;
mod footer;
mod pages;
mod schema;
mod thrift;

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, ensure};
use arrow_array::{Array, StructArray};
use arrow_schema::Fields;
use parking_lot::Mutex;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{FieldLevels, ProjectionMask, parquet_to_arrow_field_levels};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{FileMetaData, ParquetMetaData, RowGroupMetaData};

use self::footer::{Footer, RowGroup};
use self::pages::{Pages, Shared, value_width};
use crate::fault::Result;
use crate::store::{RandomAccessFile, Store, decoding};

/// How many bytes of a row group are fetched ahead, shared among the columns that are read.
const READ_AHEAD_BYTES: u64 = 16 << 20;
/// The least and the most that is fetched ahead for one column.
const WINDOW_BYTES: Range<u64> = 64 << 10..8 << 20;
/// About how much memory a batch takes, going by its row group's averages.
const BATCH_BYTES: u64 = 12 << 20;
pub(crate) const MAX_BATCH_ROWS: usize = 40_000;

/// A Parquet file whose footer has been read. Its methods block.
pub(crate) struct ParquetFile {
    shared: Arc<Shared>,
    footer: Footer,
    /// Its columns, as they are decoded.
    pub fields: Fields,
}

/// The rows of a file, in batches that hold only some of its leaf columns.
pub(crate) struct Batches {
    file: ParquetFile,
    leaves: Vec<usize>,
    levels: FieldLevels,
    max_rows: usize,
    next_group: usize,
    /// Decodes the current row group. It is `None` if no column is read.
    decoder: Option<ParquetRecordBatchReader>,
    rows_left: u64,
}

impl ParquetFile {
    pub fn open(store: &Store, path: &str) -> Result<Self> {
        let file = RandomAccessFile::open(store, path)?;
        decoding(path, || {
            let footer = Footer::read(&file)?;
            Ok(Self {
                fields: schema::to_arrow(&footer.schema)?,
                shared: Arc::new(Shared::new(file)),
                footer,
            })
        })
    }

    /// Whether a leaf column holds Impala's and Spark's old timestamps. They are decoded as their
    /// twelve bytes.
    pub fn is_int96(&self, leaf: usize) -> bool {
        self.footer.int96_leaves.binary_search(&leaf).is_ok()
    }

    /// Reads the leaf columns at these positions, which are in order, at most `max_rows` at a time.
    pub fn into_batches(self, leaves: Vec<usize>, max_rows: usize) -> Result<Batches> {
        let schema = &self.footer.schema;
        let levels = decoding(&self.shared.file.path, || {
            let mask = ProjectionMask::leaves(schema, leaves.iter().copied());
            let hint = Some(&self.fields);
            Ok(parquet_to_arrow_field_levels(schema, mask, hint)?)
        })?;
        Ok(Batches {
            file: self,
            leaves,
            levels,
            max_rows: max_rows.clamp(1, MAX_BATCH_ROWS),
            next_group: 0,
            decoder: None,
            rows_left: 0,
        })
    }
}

impl Batches {
    pub fn path(&self) -> &str {
        &self.file.shared.file.path
    }

    /// The next rows, or `None` after the last.
    pub fn next_batch(&mut self) -> Result<Option<StructArray>> {
        let shared = self.file.shared.clone();
        shared.file.store.check_wanted()?;
        shared.begin_batch();
        let outcome = decoding(&shared.file.path, || self.decode_batch());
        // The crate turns an error of the pages into text.
        outcome.map_err(|fault| shared.take_fault().unwrap_or(fault))
    }

    fn decode_batch(&mut self) -> anyhow::Result<Option<StructArray>> {
        const WRONG_ROWS: &str = "a row group does not have as many rows as it says";
        while self.rows_left == 0 {
            let surplus = self.decoder.take().and_then(|mut decoder| decoder.next());
            ensure!(surplus.transpose()?.is_none(), WRONG_ROWS);
            let Some(group) = self.file.footer.row_groups.get(self.next_group) else {
                return Ok(None);
            };
            self.next_group += 1;
            self.rows_left = group.rows;
            if group.rows > 0 && !self.leaves.is_empty() {
                self.decoder = Some(self.open_group(group)?);
            }
        }

        let batch = if let Some(decoder) = &mut self.decoder {
            decoder.next().context(WRONG_ROWS)??.into()
        } else {
            let rows = self.rows_left.min(self.max_rows as u64);
            StructArray::new_empty_fields(rows.try_into()?, None)
        };
        let rows_left = self.rows_left.checked_sub(batch.len() as u64);
        self.rows_left = rows_left.context(WRONG_ROWS)?;
        Ok(Some(batch))
    }

    /// Fetches the start of each column of a row group, and makes its decoder.
    fn open_group(&self, group: &RowGroup) -> anyhow::Result<ParquetRecordBatchReader> {
        let ParquetFile { shared, footer, .. } = &self.file;
        let window = READ_AHEAD_BYTES / self.leaves.len() as u64;
        let window = window.clamp(WINDOW_BYTES.start, WINDOW_BYTES.end);
        let starts = self.leaves.iter().map(|leaf| {
            let Range { start, end } = group.chunks[*leaf].range;
            start..end.min(start + window)
        });
        let starts = shared.file.read_all(&starts.collect::<Vec<_>>())?;

        let mut columns: Vec<_> = group.chunks.iter().map(|_| None).collect();
        let mut row_bytes = 0u64;
        for (leaf, start) in self.leaves.iter().zip(starts) {
            let chunk = group.chunks[*leaf].clone();
            let column = footer.schema.column(*leaf);
            let values = chunk.values.max(group.rows);
            let decoded = values.saturating_mul(value_width(&column) as u64);
            let per_row = decoded.saturating_add(chunk.uncompressed_size) / group.rows;
            row_bytes = row_bytes.saturating_add(per_row);
            columns[*leaf] = Some(Pages::new(shared.clone(), column, chunk, start, window));
        }

        let rows = usize::try_from(BATCH_BYTES / row_bytes.max(1))?.clamp(1, self.max_rows);
        let no_metadata = FileMetaData::new(1, 0, None, None, footer.schema.clone(), None);
        let group = OpenGroup {
            rows: group.rows.try_into()?,
            columns: Mutex::new(columns),
            no_metadata: ParquetMetaData::new(no_metadata, Vec::new()),
        };
        let decoder =
            ParquetRecordBatchReader::try_new_with_row_groups(&self.levels, &group, rows, None);
        Ok(decoder?)
    }
}

/// One row group, as the crate's decoder takes it.
struct OpenGroup {
    rows: usize,
    /// By leaf, until the decoder takes them.
    columns: Mutex<Vec<Option<Pages>>>,
    /// The decoder needs the metadata only to number rows, which it is not asked to.
    no_metadata: ParquetMetaData,
}

impl RowGroups for OpenGroup {
    fn num_rows(&self) -> usize {
        self.rows
    }

    fn column_chunks(&self, leaf: usize) -> parquet::errors::Result<Box<dyn PageIterator>> {
        let pages = self.columns.lock().get_mut(leaf).and_then(Option::take);
        let pages = pages.ok_or_else(|| ParquetError::General("a column is missing".into()))?;
        Ok(Box::new(OneChunk(Some(pages))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::empty())
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.no_metadata
    }
}

struct OneChunk(Option<Pages>);

impl Iterator for OneChunk {
    type Item = parquet::errors::Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Box::new(self.0.take()?)))
    }
}

impl PageIterator for OneChunk {}
