//! Fetches the parts of a data or delete file that some rows need, so that those can be decoded
//! with no more I/O.

use std::ops::Range;

use anyhow::Context;
use bytes::Bytes;
use icefront_runtime::config;
use memmap2::{MmapMut, MmapOptions};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaDataReader};

use crate::TableFiles;
use crate::fault::{FileError, Result, quoted_name};

/// How much of a file's end is read first. That holds most footers, and all of a small file.
const TAIL_BYTES: u64 = 512 << 10;
/// The most that one read fetches.
const MAX_READ_BYTES: u64 = 8 << 20;
/// A Parquet file ends with its footer's length, in four bytes, and then `PAR1`.
const TRAILER_BYTES: u64 = 8;
/// The trailer, and the `PAR1` at the start.
const MIN_FILE_BYTES: u64 = 12;
const MAX_FILE_BYTES: u64 = 64 << 30;

/// A file of which the parts that are needed are in memory, each at its own offset.
pub(crate) struct FetchedFile {
    pub path: String,
    pub bytes: Bytes,
    /// No value in the rows that were asked for is longer than this.
    pub max_value_bytes: u64,
}

/// A file in memory, with zeros where it has not been read. Those take no room, and are no valid
/// Parquet page.
struct SparseFile<'a> {
    path: &'a str,
    bytes: MmapMut,
}

impl<'a> SparseFile<'a> {
    fn new(path: &'a str, length: u64) -> Result<Self> {
        let wrong_length = || {
            let name = quoted_name(path);
            FileError::Invalid(format!("{name} has a length that cannot be right"))
        };
        if !(MIN_FILE_BYTES..=MAX_FILE_BYTES).contains(&length) {
            return Err(wrong_length());
        }
        let bytes = MmapOptions::new()
            .len(usize::try_from(length).map_err(|_| wrong_length())?)
            .no_reserve_swap()
            .map_anon()
            .map_err(|_| wrong_length())?;
        Ok(Self { path, bytes })
    }

    /// The length that the trailer gives for the footer. `None` if there is no such trailer.
    fn footer_length(&self) -> Option<u64> {
        let (_, length) = self.bytes.strip_suffix(b"PAR1")?.split_last_chunk()?;
        Some(u32::from_le_bytes(*length).into())
    }

    fn into_fetched(self, max_value_bytes: u64) -> FetchedFile {
        FetchedFile {
            path: self.path.to_owned(),
            bytes: Bytes::from_owner(self.bytes),
            max_value_bytes,
        }
    }
}

/// Where a file's row groups lie, according to its footer.
#[derive(Default)]
struct RowGroupLayout {
    /// The end of the row groups that hold the wanted rows.
    wanted_end: u64,
    /// The end of all row groups. The indexes and the footer follow.
    data_end: u64,
    /// The uncompressed size of the largest column chunk in the wanted row groups.
    largest_chunk: u64,
}

impl RowGroupLayout {
    fn from_footer(footer: &[u8], wanted_rows: u64) -> anyhow::Result<Self> {
        let mut layout = Self::default();
        let mut rows_before = 0u64;
        for group in ParquetMetaDataReader::decode_metadata(footer)?.row_groups() {
            for chunk in group.columns() {
                let end = chunk_end(chunk).context("a column lies outside it")?;
                layout.data_end = layout.data_end.max(end);
                if rows_before < wanted_rows {
                    let size = chunk.uncompressed_size().try_into()?;
                    layout.wanted_end = layout.wanted_end.max(end);
                    layout.largest_chunk = layout.largest_chunk.max(size);
                }
            }
            rows_before = rows_before.saturating_add(group.num_rows().try_into()?);
        }
        Ok(layout)
    }
}

fn chunk_end(chunk: &ColumnChunkMetaData) -> Option<u64> {
    let start = chunk
        .dictionary_page_offset()
        .filter(|offset| *offset > 0)
        .unwrap_or(chunk.data_page_offset());
    u64::try_from(start.checked_add(chunk.compressed_size())?).ok()
}

fn to_usize(offset: u64) -> usize {
    usize::try_from(offset).unwrap_or(usize::MAX)
}

impl TableFiles<'_> {
    /// Fetches one blob of a Puffin file.
    pub(crate) async fn fetch_blob(&self, path: &str, blob: Range<u64>) -> Result<FetchedFile> {
        let mut file = SparseFile::new(path, blob.end)?;
        self.fetch_range(&mut file, blob).await?;
        Ok(file.into_fetched(0))
    }

    /// Fetches a Parquet file's footer and indexes, and the row groups that hold its first `rows`.
    pub(crate) async fn fetch_parquet(
        &self,
        path: &str,
        length: u64,
        rows: u64,
    ) -> Result<FetchedFile> {
        let unreadable = |reason| Err(FileError::unreadable(path, reason));
        let mut file = SparseFile::new(path, length)?;
        let tail_start = length.saturating_sub(TAIL_BYTES);
        self.fetch_range(&mut file, tail_start..length).await?;

        let Some(footer_length) = file.footer_length() else {
            return unreadable("it is not a plain Parquet file");
        };
        let footer_end = length - TRAILER_BYTES;
        if footer_length > footer_end.min(self.limits().max_file.as_u64()) {
            return unreadable(
                "its footer is larger than the file, or than icefront's files.max_file",
            );
        }
        let footer_start = footer_end - footer_length;
        self.fetch_range(&mut file, footer_start..tail_start)
            .await?;

        let footer = file.bytes[to_usize(footer_start)..to_usize(footer_end)].to_vec();
        let read_layout = move || RowGroupLayout::from_footer(&footer, rows);
        let layout = self.decode(path, read_layout).await?;
        if layout.largest_chunk > config::bytes(self.limits().max_bytes) as u64 {
            return unreadable("a column of it is larger than icefront's files.max_bytes");
        }

        let unread_end = tail_start.min(footer_start);
        let row_groups = 0..layout.wanted_end.min(unread_end);
        let indexes = layout.data_end..unread_end;
        self.fetch_range(&mut file, row_groups).await?;
        self.fetch_range(&mut file, indexes).await?;
        Ok(file.into_fetched(layout.largest_chunk))
    }

    /// Reads a range of a file into its place. The range may be empty, or end before it starts.
    async fn fetch_range(&self, file: &mut SparseFile<'_>, range: Range<u64>) -> Result<()> {
        if to_usize(range.end) > file.bytes.len() {
            let name = quoted_name(file.path);
            return Err(FileError::Invalid(format!(
                "{name} is not as long as it says"
            )));
        }
        self.count_bytes(to_usize(range.end.saturating_sub(range.start)))?;

        let step = MAX_READ_BYTES.min(self.limits().max_file.as_u64());
        let mut start = range.start;
        while start < range.end {
            let end = range.end.min(start + step);
            let bytes = self.read(file.path, Some(start..end)).await?;
            file.bytes[to_usize(start)..to_usize(end)].copy_from_slice(&bytes);
            start = end;
        }
        Ok(())
    }
}
