//! Makes a restricted copy of a table, and keeps it up to date file by file.
//!
//! A copy is an unpartitioned Iceberg table with no deletes, in a location of its own. Its metadata
//! is icefront's to keep, and is never committed to the upstream.

mod backlog;
mod masks;
mod metadata;
mod rows;
mod spark;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use icefront_core::ledger::MAIN;
use icefront_core::protocol::table_state::TableState;
use icefront_core::restrictions::Lens;
use serde_json::Value;
use uuid::Uuid;

pub use self::backlog::{Backlog, Copied};
use self::backlog::{Coverage, SourceFile, with_keys};
pub use self::masks::HashKeys;
pub use self::metadata::CopyVersion;
use self::rows::RowCopier;
pub use self::spark::SPARK_SOURCE_COLUMN;
use crate::TableFiles;
use crate::fault::{FileError, Result};
use crate::manifest::{
    DataFile, ListWriter, ManifestWriter, Metrics, SnapshotManifests, new_snapshot_id,
};
use crate::read::ScanTask;
use crate::store::Store;
use crate::table::Table;

/// The end of the name of each of a copy's metadata files. Others there are the upstream's.
pub(crate) const METADATA_SUFFIX: &str = "-icefront.metadata.json";
/// A copy with this many manifests has them written anew, as few.
const MAX_MANIFESTS: usize = 100;
/// A batch ends after this many files or bytes, so that little is lost with a worker.
const BATCH_FILES: usize = 1000;
const BATCH_BYTES: u64 = 512 << 20;
/// Files of at most this size are copied in several lanes, since they mostly wait for the store.
const SMALL_FILE_BYTES: u64 = 4 << 20;
const LANES: usize = 4;
const FILES_PER_LANE: usize = 16;

/// Works on one copy, for its table as that was at one moment.
pub struct Copier<'a> {
    source: TableFiles<'a>,
    target: TableFiles<'a>,
    table: &'a TableState,
    rows: Arc<RowCopier>,
    keeps_no_row: bool,
    /// The copy's metadata, without a snapshot.
    empty: Value,
}

impl<'a> Copier<'a> {
    pub fn new(
        source: TableFiles<'a>,
        target: TableFiles<'a>,
        table: &'a TableState,
        lens: &Lens,
        keys: HashKeys,
    ) -> Result<Self> {
        if table.has_read_restrictions {
            let reason = "the upstream restricts which of its rows or values may be read";
            return Err(FileError::Unreachable(reason.to_owned()));
        }
        let location = target.permit.dataset().locations.first();
        let location =
            location.ok_or_else(|| FileError::transient("the copy has no location yet"))?;
        let empty = metadata::empty(table, lens, location.as_str());
        let rows = RowCopier::new(
            Table::new(table)?,
            Table::new(&metadata::to_state(&empty)?)?,
            lens,
            keys,
        )?;
        Ok(Self {
            source,
            target,
            table,
            rows: rows.into(),
            keeps_no_row: lens.rows.keeps_no_row(),
            empty,
        })
    }

    async fn source_list(&self) -> Result<Arc<SnapshotManifests>> {
        let head = self.table.head(MAIN).filter(|_| !self.keeps_no_row);
        self.source.manifest_list(self.table, head).await
    }

    /// What a copy lacks, if its table has only been appended to since. This opens no manifest but
    /// the new ones.
    pub async fn appended_since(&self, version: &CopyVersion) -> Result<Option<Backlog>> {
        let list = self.source_list().await?;
        let Some(appended) = version
            .coverage
            .as_ref()
            .and_then(|covered| covered.appended_in(&list))
        else {
            return Ok(None);
        };
        let own = unless_lost(self.target.store.read_list(version.manifest_list()).await)?;
        let Some(own) = own.filter(|own| own.manifests.len() < MAX_MANIFESTS) else {
            return Ok(None);
        };
        let entries = self
            .source
            .store
            .live_entries(&appended, &Metrics::None)
            .await?;
        let tasks = entries.into_iter().map(|entry| ScanTask {
            data: entry.into(),
            deletes: Vec::new(),
        });
        Ok(Some(Backlog {
            missing: with_keys(tasks),
            manifests: own.manifests,
            files: Vec::new(),
            has_changed: false,
            coverage: Coverage::of(&list),
            stale: Vec::new(),
        }))
    }

    /// The data files of a version of the copy. There are none if they have been lost.
    pub async fn files_of(&self, version: &CopyVersion) -> Result<Vec<DataFile>> {
        let store = self.target.store.afresh();
        let reading = async {
            let list = store.read_list(version.manifest_list()).await?;
            store
                .live_entries(&list.with_live_files().collect::<Vec<_>>(), &Metrics::All)
                .await
        };
        let entries = unless_lost(reading.await)?.unwrap_or_default();
        Ok(entries.into_iter().map(|entry| entry.file).collect())
    }

    /// What a copy lacks, by a look at every file. It has `files`, and `copied` has the paths of
    /// those that each data file once gave.
    pub async fn compare(
        &self,
        files: Vec<DataFile>,
        mut copied: HashMap<Uuid, Vec<String>>,
    ) -> Result<Backlog> {
        let head = self.table.head(MAIN).filter(|_| !self.keeps_no_row);
        let tasks = self
            .source
            .inventory_at(self.table, head, Table::new(self.table)?)
            .await?
            .into_tasks();
        let mut files: HashMap<_, _> = files
            .into_iter()
            .map(|file| (file.path.clone(), file))
            .collect();
        let mut missing = VecDeque::new();
        let mut kept = Vec::new();
        for source in with_keys(tasks) {
            match copied.remove(&source.key) {
                Some(paths) if paths.iter().all(|path| files.contains_key(path)) => {
                    kept.extend(paths.iter().filter_map(|path| files.remove(path)));
                }
                _ => missing.push_back(source),
            }
        }
        Ok(Backlog {
            missing,
            manifests: Vec::new(),
            files: kept,
            has_changed: true,
            coverage: Coverage::of(&*self.source_list().await?),
            stale: copied.into_keys().collect(),
        })
    }

    /// Copies the next of the missing files, and adds them to what stays.
    pub async fn copy_batch(&self, backlog: &mut Backlog) -> Result<Vec<Copied>> {
        let mut batch = Vec::new();
        let mut bytes = 0u64;
        while batch.len() < BATCH_FILES
            && bytes < BATCH_BYTES
            && let Some(file) = backlog.missing.pop_front()
        {
            bytes = bytes.saturating_add(file.size());
            batch.push(file);
        }
        let (small, large): (Vec<_>, Vec<_>) = batch
            .into_iter()
            .partition(|file| file.size() <= SMALL_FILE_BYTES);
        let mut copied = self.copy_files(small, LANES).await?;
        copied.extend(self.copy_files(large, 1).await?);
        backlog.add(&copied);
        Ok(copied)
    }

    async fn copy_files(&self, mut files: Vec<SourceFile>, lanes: usize) -> Result<Vec<Copied>> {
        let size = files.len().div_ceil(lanes).min(FILES_PER_LANE);
        let parts = std::iter::from_fn(|| {
            Some(files.split_off(files.len().saturating_sub(size))).filter(|part| !part.is_empty())
        });
        let copy = |part: Vec<SourceFile>| {
            let rows = self.rows.clone();
            let reading = self.source.store.afresh();
            let writing = self.target.store.afresh();
            async move {
                reading
                    .on_thread(move |reading| rows.copy(reading, &writing, &part))
                    .await
            }
        };
        stream::iter(parts.collect::<Vec<_>>())
            .map(copy)
            .buffer_unordered(lanes)
            .try_concat()
            .await
    }

    /// Writes the version that has all that stays of a backlog. If that shows what `earlier` does,
    /// nothing is written, and so no reader learns that hidden rows have changed.
    pub async fn publish(
        &self,
        backlog: &mut Backlog,
        earlier: Option<&CopyVersion>,
    ) -> Result<CopyVersion> {
        let coverage = backlog.missing.is_empty().then(|| backlog.coverage.clone());
        let mut metadata = self.empty.clone();
        if let Some(earlier) = earlier {
            if !backlog.has_changed && metadata::describe_alike(&earlier.metadata, &metadata) {
                return Ok(CopyVersion {
                    coverage,
                    ..earlier.clone()
                });
            }
            for counter in ["last-sequence-number", "next-row-id"] {
                if let Some(value) = earlier.metadata.get(counter) {
                    metadata[counter] = value.clone();
                }
            }
        }

        let id = new_snapshot_id();
        let rows = self.rows.clone();
        let files = std::mem::take(&mut backlog.files);
        let write = move |store: &Store| {
            let mut writer = ManifestWriter::new(store, &rows.target, 0, false, id)?;
            for file in files {
                writer.add(DataFile {
                    first_row_id: None,
                    ..file
                })?;
            }
            writer.finish()
        };
        let store = self.target.store.afresh();
        let mut manifests = store.on_thread(write).await?;
        manifests.append(&mut backlog.manifests);
        let list =
            ListWriter::whole_list(&metadata::to_state(&metadata)?, None, id, manifests.clone())?;

        let location = &self.rows.target.location;
        let metadata_location = format!("{location}/metadata/{}{METADATA_SUFFIX}", Uuid::now_v7());
        let list_path = list_of_version(&metadata_location);
        metadata::add_snapshot(&mut metadata, id, &list_path, &list, &manifests);
        tokio::try_join!(
            store.write(&list_path, list.bytes()),
            store.write(&metadata_location, metadata.to_string().into())
        )?;

        // The list has given the new manifests their numbers.
        if coverage.is_none() {
            backlog.manifests = store.read_list(&list_path).await?.manifests;
            backlog.has_changed = false;
        }
        Ok(CopyVersion {
            metadata_location,
            metadata,
            coverage,
        })
    }
}

/// The path of a version's manifest list, by that of its metadata.
pub(crate) fn list_of_version(metadata_location: &str) -> String {
    let stem = metadata_location.trim_end_matches(METADATA_SUFFIX);
    format!("{stem}-list.avro")
}

/// A copy's own files may be gone, as after a restore of the Index. It is then made again.
fn unless_lost<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(FileError::Invalid(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}
