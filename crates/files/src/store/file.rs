//! Reads a file by ranges.

use std::ops::Range;

use bytes::Bytes;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use icefront_runtime::config;
use object_store::{GetOptions, GetRange, ObjectStoreExt};

use super::allowance::MAX_READ_BYTES;
use super::{Store, StoredFile};
use crate::fault::{FileError, Result};

/// How much of a file's end is read first. That holds most footers, and all of a small file.
const TAIL_BYTES: u64 = 512 << 10;
/// Two ranges that are no further apart than this are fetched as one.
const MAX_GAP_BYTES: u64 = 64 << 10;
const MAX_CONCURRENT_READS: usize = 8;

/// An open file. Its methods block, so it is for a thread of [`Store::on_thread`].
pub(crate) struct RandomAccessFile {
    pub store: Store,
    pub path: String,
    /// What the store says. A manifest may misstate it.
    pub size: u64,
    file: StoredFile,
    tail: Bytes,
}

/// A file, its last bytes and its size.
pub(super) type OpenedFile = (StoredFile, Bytes, u64);

impl Store {
    /// Opens several files at once, for the calls of [`RandomAccessFile::open`] that will follow.
    pub(crate) fn read_ahead<'p>(&self, paths: impl Iterator<Item = &'p str>) -> Result<()> {
        let open = |path: &'p str| async move { Ok((path.to_owned(), self.open(path).await?)) };
        let opened = self.wait(try_join_all(paths.map(open)))?;
        *self.opened.lock() = opened.into_iter().collect();
        Ok(())
    }

    /// Reads a range of a file, or all of it. Returns the file's size too.
    pub(super) async fn get(
        &self,
        path: &str,
        file: &StoredFile,
        range: Option<GetRange>,
    ) -> Result<(Bytes, u64)> {
        self.allowance.count_read()?;
        let is_whole = range.is_none();
        let options = GetOptions::new().with_range(range);
        let answer = self
            .ask(path, file.objects.get_opts(&file.key, options))
            .await?;

        let size = answer.meta.size;
        if is_whole && size > self.allowance.limits.max_file.as_u64() {
            return Err(self.allowance.too_large(path));
        }
        let length = to_usize(answer.range.end - answer.range.start);
        let held = self.allowance.hold(length)?;
        let bytes = self.ask(path, answer.bytes()).await?;
        self.allowance.earn_time(length);
        Ok((held.with(bytes), size))
    }

    async fn open(&self, path: &str) -> Result<OpenedFile> {
        let file = self.locate(path).await?;
        let range = if file.takes_suffix_ranges {
            GetRange::Suffix(TAIL_BYTES)
        } else {
            let size = self.ask(path, file.objects.head(&file.key)).await?.size;
            GetRange::Offset(size.saturating_sub(TAIL_BYTES))
        };
        let (tail, size) = self.get(path, &file, Some(range)).await?;
        Ok((file, tail, size))
    }
}

impl RandomAccessFile {
    pub fn open(store: &Store, path: &str) -> Result<Self> {
        let opened = store.opened.lock().remove(path);
        let (file, tail, size) = opened.map_or_else(|| store.wait(store.open(path)), Ok)?;
        Ok(Self {
            store: store.clone(),
            path: path.to_owned(),
            size,
            file,
            tail,
        })
    }

    /// The most that a footer or a header of this file may take.
    pub fn max_metadata_bytes(&self) -> usize {
        config::bytes(self.store.allowance.limits.max_file)
    }

    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.store.wait(self.fetch(range))
    }

    /// Reads several ranges at once, with one request for those that are close together.
    pub fn read_all(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let merged = merge(ranges);
        let reads = stream::iter(merged.clone()).map(|range| self.fetch(range));
        let fetched: Vec<_> = self
            .store
            .wait(reads.buffered(MAX_CONCURRENT_READS).try_collect())?;

        let slice = |range: &Range<u64>| {
            let at = merged.partition_point(|whole| whole.start <= range.start) - 1;
            let start = merged[at].start;
            fetched[at].slice(to_usize(range.start - start)..to_usize(range.end - start))
        };
        Ok(ranges.iter().map(slice).collect())
    }

    async fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        if range.start > range.end || range.end > self.size {
            return Err(FileError::unreadable(&self.path, "it ends too soon"));
        }
        let length = to_usize(range.end - range.start);
        let tail_start = self.size.saturating_sub(self.tail.len() as u64);
        if length == 0 {
            return Ok(Bytes::new());
        }
        if let Some(start) = range.start.checked_sub(tail_start).map(to_usize) {
            return Ok(self.tail.slice(start..start + length));
        }
        if length as u64 <= MAX_READ_BYTES {
            return self.fetch_once(range).await;
        }

        let held = self.store.allowance.hold(length)?;
        let mut whole = Vec::with_capacity(length);
        for start in range.clone().step_by(to_usize(MAX_READ_BYTES)) {
            let end = range.end.min(start + MAX_READ_BYTES);
            whole.extend_from_slice(&self.fetch_once(start..end).await?);
        }
        Ok(held.with(whole))
    }

    async fn fetch_once(&self, range: Range<u64>) -> Result<Bytes> {
        let length = range.end - range.start;
        let range = Some(range.into());
        let (bytes, size) = self.store.get(&self.path, &self.file, range).await?;
        if size != self.size || bytes.len() as u64 != length {
            let reason = "it changed while it was being read";
            return Err(FileError::unreadable(&self.path, reason));
        }
        Ok(bytes)
    }
}

/// Joins the ranges that overlap or are close together. The result is in order.
fn merge(ranges: &[Range<u64>]) -> Vec<Range<u64>> {
    let mut sorted = ranges.to_vec();
    sorted.sort_by_key(|range| range.start);

    let mut merged: Vec<Range<u64>> = Vec::new();
    for range in sorted {
        if let Some(last) = merged.last_mut() {
            let is_close =
                range.start <= last.end + MAX_GAP_BYTES && range.end - last.start <= MAX_READ_BYTES;
            if is_close || range.start < last.end || range.start == last.start {
                last.end = last.end.max(range.end);
                continue;
            }
        }
        merged.push(range);
    }
    merged
}

fn to_usize(length: u64) -> usize {
    usize::try_from(length).unwrap_or(usize::MAX)
}
