//! What a replica keeps of the files that it has read, within `files.cache`.

use std::sync::Arc;

use icefront_core::catalog::{Digest, ObjectId};
use icefront_core::protocol::table_state::TableState;
use icefront_runtime::concurrency::{Cache, cache};
use icefront_runtime::telemetry::Wait;

use crate::TableFiles;
use crate::fault::{FileError, Result};
use crate::manifest::{ManifestEntry, ManifestFile, Metrics, SnapshotManifests};
use crate::store::Store;

/// What an entry takes in a cache, beyond its value.
const ENTRY_BYTES: usize = 128;

/// A table, and a digest of what the value was made from.
type Key = (ObjectId, Digest);
/// A manifest's live entries, without their statistics.
pub(crate) type Entries = Arc<[Arc<ManifestEntry>]>;

pub(crate) struct FileCache {
    lists: Cache<Key, Arc<SnapshotManifests>>,
    manifests: Cache<Key, Entries>,
    /// What has been counted in data files: the rows that some deletes leave, and NaNs.
    pub counts: Arc<Cache<Key, u64>>,
}

impl FileCache {
    pub fn new(bytes: u64) -> Self {
        let of_list = |_: &Key, list: &Arc<SnapshotManifests>| ENTRY_BYTES + list.size_in_memory();
        Self {
            lists: cache(bytes / 2, of_list),
            manifests: cache(bytes / 8 * 3, |_, entries| {
                ENTRY_BYTES + size_of_all(entries)
            }),
            counts: Arc::new(cache(bytes / 8, |_, _| ENTRY_BYTES)),
        }
    }
}

fn size_of_all(entries: &Entries) -> usize {
    entries.iter().map(|entry| entry.size_in_memory()).sum()
}

/// The location of a snapshot's manifest list.
pub(crate) fn list_path(table: &TableState, id: i64) -> Result<&str> {
    let invalid = FileError::Invalid;
    let snapshot = table.snapshots.get(&id);
    let snapshot = snapshot.ok_or_else(|| invalid(format!("the table has no snapshot {id}")))?;
    let path = snapshot.manifest_list.as_deref();
    path.ok_or_else(|| invalid(format!("snapshot {id} has no manifest list")))
}

/// Where a snapshot's manifest list is, and whether it must name a manifest.
pub(crate) struct ListOfSnapshot {
    pub path: String,
    has_added_files: bool,
}

impl ListOfSnapshot {
    pub fn new(table: &TableState, id: i64) -> Result<Self> {
        let path = list_path(table, id)?.to_owned();
        let is_positive = |key| {
            let count = table.snapshots[&id].summary(key);
            count.is_some_and(|count| count.parse::<u64>().is_ok_and(|count| count > 0))
        };
        let keys = ["added-records", "added-data-files", "added-delete-files"];
        Ok(Self {
            path,
            has_added_files: keys.into_iter().any(is_positive),
        })
    }

    /// That of a snapshot whose summary is not at hand.
    pub fn at(path: String) -> Self {
        Self {
            path,
            has_added_files: false,
        }
    }

    pub async fn read(&self, store: &Store) -> Result<SnapshotManifests> {
        let list = store.read_list(&self.path).await?;
        // An Avro file that is cut after its header is still valid.
        if list.manifests.is_empty() && self.has_added_files {
            let reason = "it is empty, though its snapshot has added files";
            return Err(FileError::unreadable(&self.path, reason));
        }
        Ok(list)
    }
}

impl Store {
    /// Reads the manifest list of one of a table's snapshots, past the cache.
    pub(crate) async fn read_list_of(
        &self,
        table: &TableState,
        id: i64,
    ) -> Result<SnapshotManifests> {
        ListOfSnapshot::new(table, id)?.read(self).await
    }
}

impl TableFiles<'_> {
    fn cache_key(&self, parts: &[&[u8]]) -> Key {
        (self.permit.dataset().id, Digest::of(parts))
    }

    /// The manifest list of one of the table's snapshots. With no snapshot, it is empty.
    ///
    /// The list of a commit that has yet to land is always read. It is kept for the next commit,
    /// under a key that a writer's second try, with another list at the same path, does not share.
    pub async fn manifest_list(
        &self,
        table: &TableState,
        snapshot_id: Option<i64>,
    ) -> Result<Arc<SnapshotManifests>> {
        let Some(id) = snapshot_id else {
            return Ok(Arc::default());
        };
        let path = list_path(table, id)?;
        let snapshot = &table.snapshots[&id];
        let numbers = [id, snapshot.parent.unwrap_or(0), snapshot.timestamp_ms];
        let numbers = numbers.map(i64::to_le_bytes);
        let key = self.cache_key(&[path.as_bytes(), numbers.as_flattened()]);

        let lists = &self.files.cache.lists;
        if snapshot.is_proposed {
            let list = Arc::new(self.store.read_list_of(table, id).await?);
            lists.insert(key, list.clone());
            return Ok(list);
        }

        // This counts the wait for another request's read. Its own read counts its waits itself.
        let waiting = Wait::Store.begin();
        let read = async move {
            drop(waiting);
            self.store.read_list_of(table, id).await.map(Arc::new)
        };
        let allowance = &self.store.allowance;
        allowance
            .in_time(lists.get_or_insert_async(&key, read))
            .await
    }

    /// The live entries of manifests that have been committed, in no order.
    pub(crate) async fn committed_entries(
        &self,
        manifests: &[&ManifestFile],
    ) -> Result<Vec<Entries>> {
        let cache = &self.files.cache.manifests;
        let key = |manifest: &ManifestFile| {
            let number = manifest.sequence_number.to_le_bytes();
            self.cache_key(&[manifest.path.as_bytes(), &number])
        };

        let mut all = Vec::new();
        let mut unread = Vec::new();
        for &manifest in manifests {
            if let Some(entries) = cache.get(&key(manifest)) {
                self.store.allowance.hold(size_of_all(&entries))?.keep();
                all.push(entries);
            } else {
                unread.push(manifest);
            }
        }

        let keep = |manifest: &ManifestFile, entries: Vec<ManifestEntry>| {
            let entries: Entries = entries.into_iter().map(Arc::new).collect();
            cache.insert(key(manifest), entries.clone());
            all.push(entries);
        };
        self.store
            .live_entries_of_each(&unread, &Metrics::None, keep)
            .await?;
        Ok(all)
    }
}
