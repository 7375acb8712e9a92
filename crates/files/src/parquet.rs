//! Fetches as much of a data or delete file as some rows take, so that it can be decoded with no more I/O.

use std::ops::Range;

use anyhow::Context;
use bytes::Bytes;
use icefront_runtime::config;
use memmap2::MmapMut;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaDataReader, RowGroupMetaData};

use super::{Fault, Result, TableFiles, short};

/// So much of a file's end is read at first. It has most footers, and the whole of a small file.
const TAIL: u64 = 512 << 10;
const PIECE: u64 = 8 << 20;
const MAX_LENGTH: u64 = 64 << 30;

/// A file in memory, with zeros where it has not been read. Those take no room, and are no valid page.
struct Sparse<'a> {
    name: &'a str,
    bytes: MmapMut,
}

pub struct Fetched {
    pub bytes: Bytes,
    /// No value in it is longer than this.
    pub longest_value: u64,
}

/// What a footer says of the first row groups.
struct Extent {
    wanted_until: u64,
    data_until: u64,
    longest_chunk: u64,
}

fn extent(footer: &[u8], rows: u64) -> anyhow::Result<Extent> {
    let end = |chunk: &ColumnChunkMetaData| {
        let start = chunk
            .dictionary_page_offset()
            .filter(|at| *at > 0)
            .unwrap_or(chunk.data_page_offset());
        u64::try_from(start.checked_add(chunk.compressed_size())?).ok()
    };
    let mut extent = Extent {
        wanted_until: 0,
        data_until: 0,
        longest_chunk: 0,
    };
    let mut had = 0u64;
    for group in ParquetMetaDataReader::decode_metadata(footer)?.row_groups() {
        for chunk in RowGroupMetaData::columns(group) {
            let end = end(chunk).context("a column lies outside it")?;
            extent.data_until = extent.data_until.max(end);
            if had < rows {
                extent.wanted_until = extent.wanted_until.max(end);
                extent.longest_chunk = extent
                    .longest_chunk
                    .max(chunk.uncompressed_size().try_into()?);
            }
        }
        had = had.saturating_add(group.num_rows().try_into()?);
    }
    Ok(extent)
}

impl TableFiles<'_> {
    fn sparse(name: &str, length: u64) -> Result<Sparse<'_>> {
        let length = usize::try_from(length)
            .ok()
            .filter(|_| (12..=MAX_LENGTH).contains(&length));
        let bytes = length.and_then(|length| {
            memmap2::MmapOptions::new()
                .len(length)
                .no_reserve_swap()
                .map_anon()
                .ok()
        });
        let bytes = bytes.ok_or_else(|| {
            Fault::Bad(format!("{} has a length that cannot be right", short(name)))
        })?;
        Ok(Sparse { name, bytes })
    }

    async fn fill(
        &self,
        file: &mut Sparse<'_>,
        Range { mut start, end }: Range<u64>,
    ) -> Result<()> {
        let at = |offset: u64| usize::try_from(offset).unwrap_or(usize::MAX);
        if at(end) > file.bytes.len() {
            return Err(Fault::Bad(format!(
                "{} is not as long as it says",
                short(file.name)
            )));
        }
        self.count_bytes(at(end.saturating_sub(start)))?;
        while start < end {
            let until = end.min(start + PIECE.min(self.limits().max_file.as_u64()));
            let piece = self.read(file.name, Some(start..until)).await?;
            file.bytes[at(start)..at(until)].copy_from_slice(&piece);
            start = until;
        }
        Ok(())
    }

    /// One blob of a Puffin file, in its place.
    pub(super) async fn fetch_blob(&self, name: &str, blob: Range<u64>) -> Result<Fetched> {
        let mut file = Self::sparse(name, blob.end)?;
        self.fill(&mut file, blob).await?;
        Ok(Fetched {
            bytes: Bytes::from_owner(file.bytes),
            longest_value: 0,
        })
    }

    /// A Parquet file's footer and indexes, and the row groups that hold its first `rows`.
    pub(super) async fn fetch_parquet(
        &self,
        name: &str,
        length: u64,
        rows: u64,
    ) -> Result<Fetched> {
        let mut file = Self::sparse(name, length)?;
        let tail = length.saturating_sub(TAIL);
        self.fill(&mut file, tail..length).await?;
        let unreadable = |why: &str| Fault::Bad(format!("{} cannot be read: {why}", short(name)));
        let end = file
            .bytes
            .strip_suffix(b"PAR1")
            .and_then(<[u8]>::split_last_chunk::<4>);
        let size = u32::from_le_bytes(
            *end.ok_or_else(|| unreadable("it is not a plain Parquet file"))?
                .1,
        );
        if u64::from(size) > (length - 8).min(self.limits().max_file.as_u64()) {
            return Err(unreadable(
                "its footer is larger than the file, or than icefront's files.max_file",
            ));
        }
        let start = length - 8 - u64::from(size);
        self.fill(&mut file, start..tail).await?;
        let footer =
            file.bytes[file.bytes.len() - 8 - size as usize..file.bytes.len() - 8].to_vec();
        let extent = self.decode(name, move || extent(&footer, rows)).await?;
        if extent.longest_chunk > config::bytes(self.limits().max_bytes) as u64 {
            return Err(unreadable(
                "a column of it is larger than icefront's files.max_bytes",
            ));
        }
        let unread = tail.min(start);
        self.fill(&mut file, 0..extent.wanted_until.min(unread))
            .await?;
        self.fill(&mut file, extent.data_until..unread).await?;
        Ok(Fetched {
            bytes: Bytes::from_owner(file.bytes),
            longest_value: extent.longest_chunk,
        })
    }
}
