//! Reads manifest lists, through a cache.

use std::sync::{Arc, OnceLock};

use iceberg::spec::{FormatVersion, ManifestFile, ManifestList};
use icefront_core::catalog::Digest;
use icefront_core::protocol::table_state::TableState;
use icefront_runtime::telemetry::Wait;

use crate::TableFiles;
use crate::fault::{FileError, Result};

const MAX_MANIFESTS: usize = 100_000;

/// The manifests that a snapshot's manifest list names.
#[derive(Default)]
pub struct SnapshotManifests {
    pub manifests: Vec<ManifestFile>,
    encoded_size: usize,
    digest: OnceLock<Digest>,
}

impl SnapshotManifests {
    /// An estimate, for the cache's limit.
    pub(crate) fn size_in_memory(&self) -> usize {
        2 * self.encoded_size + (self.manifests.len() + 1) * size_of::<ManifestFile>()
    }

    /// The manifests that have live files, which are the ones that readers open.
    pub(crate) fn with_live_files(&self) -> impl Iterator<Item = &ManifestFile> {
        self.manifests
            .iter()
            .filter(|manifest| has_live_files(manifest))
    }

    /// A digest that two lists share if they name the same manifests with live files.
    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| digest_of(&self.manifests))
    }
}

/// A digest of a set of manifests. It ignores those with no live file, which writers may leave out.
pub(crate) fn digest_of<'m>(manifests: impl IntoIterator<Item = &'m ManifestFile>) -> Digest {
    let mut paths: Vec<_> = manifests
        .into_iter()
        .filter(|manifest| has_live_files(manifest))
        .map(|manifest| manifest.manifest_path.as_bytes())
        .collect();
    paths.sort_unstable();
    Digest::of(&paths)
}

fn has_live_files(manifest: &ManifestFile) -> bool {
    manifest.has_added_files() || manifest.has_existing_files()
}

impl TableFiles<'_> {
    /// The manifest list of one of the table's snapshots. With no snapshot, it is empty.
    pub async fn manifest_list(
        &self,
        table: &TableState,
        snapshot_id: Option<i64>,
    ) -> Result<Arc<SnapshotManifests>> {
        let Some(id) = snapshot_id else {
            return Ok(Arc::default());
        };
        let Some(snapshot) = table.snapshots.get(&id) else {
            return Err(FileError::Invalid(format!(
                "the table has no snapshot {id}"
            )));
        };
        let Some(path) = &snapshot.manifest_list else {
            return Err(FileError::Invalid(format!(
                "snapshot {id} has no manifest list"
            )));
        };
        if snapshot.is_proposed {
            return self.read_list(path).await;
        }

        let key = (self.permit.dataset().id, path.clone());
        let cache = &self.files.list_cache;
        // This counts the wait for another request's read. Its own read counts its waits itself.
        let waiting = Wait::Store.begin();
        let read = async move {
            drop(waiting);
            self.read_list(path).await
        };
        self.with_deadline(cache.get_or_insert_async(&key, read))
            .await
    }

    /// Reads a manifest list without the cache, which must hold only those of committed snapshots.
    pub(crate) async fn read_list(&self, path: &str) -> Result<Arc<SnapshotManifests>> {
        let decoded = self.read_avro(path, usize::MAX, decode_chunk).await?;
        Ok(Arc::new(SnapshotManifests {
            manifests: decoded.items,
            encoded_size: decoded.size,
            digest: OnceLock::new(),
        }))
    }
}

fn decode_chunk(manifests: &mut Vec<ManifestFile>, chunk: &[u8]) -> anyhow::Result<()> {
    let list = match ManifestList::parse_with_version(chunk, FormatVersion::V3) {
        Ok(list) => list,
        Err(error) if has_sequence_numbers(chunk) => return Err(error.into()),
        // A table that was upgraded keeps its lists of format 1.
        Err(_) => ManifestList::parse_with_version(chunk, FormatVersion::V1)?,
    };
    manifests.extend(list.consume_entries());
    anyhow::ensure!(
        manifests.len() <= MAX_MANIFESTS,
        "it names more than {MAX_MANIFESTS} manifests"
    );
    Ok(())
}

/// Whether a list mentions the field that came with format 2.
fn has_sequence_numbers(chunk: &[u8]) -> bool {
    const FIELD: &[u8] = b"sequence_number";
    chunk.windows(FIELD.len()).any(|text| text == FIELD)
}
