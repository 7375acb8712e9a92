//! Compares two manifest lists: which manifests differ, and which files were removed and added.

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use iceberg::spec::{ManifestContentType, ManifestFile};
use icefront_core::rules::Content;

use crate::TableFiles;
use crate::fault::Result;
use crate::manifest::ManifestEntry;
use crate::manifest_list::SnapshotManifests;

const MAX_CONCURRENT_READS: usize = 8;

/// The files that are removed and added when some manifests take the place of others.
pub(super) struct FileChanges {
    pub removed: Vec<ManifestEntry>,
    pub added: Vec<ManifestEntry>,
}

impl FileChanges {
    /// Compares the live entries of the old and the new manifests. A file in both has not changed.
    pub fn between(old: Vec<ManifestEntry>, mut new: Vec<ManifestEntry>) -> Self {
        let key = |entry: &ManifestEntry| (entry.file_id, entry.stats.content);
        let mut removed: HashMap<_, _> =
            old.into_iter().map(|entry| (key(&entry), entry)).collect();
        new.retain(|entry| removed.remove(&key(entry)).is_none());
        Self {
            removed: removed.into_values().collect(),
            added: new,
        }
    }

    pub fn removed_of(&self, content: Content) -> impl Iterator<Item = &ManifestEntry> {
        with_content(&self.removed, content)
    }

    pub fn added_of(&self, content: Content) -> impl Iterator<Item = &ManifestEntry> {
        with_content(&self.added, content)
    }
}

/// The entries of the files that have one kind of content.
pub(super) fn with_content<'e>(
    entries: impl IntoIterator<Item = &'e ManifestEntry>,
    content: Content,
) -> impl Iterator<Item = &'e ManifestEntry> {
    entries
        .into_iter()
        .filter(move |entry| entry.stats.content == content)
}

pub(super) fn is_delete_manifest(manifest: &ManifestFile) -> bool {
    manifest.content == ManifestContentType::Deletes
}

/// The manifests that readers find in `list` and not in `other`. Readers skip a manifest that is
/// listed with no live files, and read twice one that is listed twice.
pub(super) fn manifests_only_in<'l>(
    list: &'l SnapshotManifests,
    other: &SnapshotManifests,
) -> Vec<&'l ManifestFile> {
    fn key(manifest: &ManifestFile) -> (&str, bool) {
        (&manifest.manifest_path, is_delete_manifest(manifest))
    }

    let mut unmatched = HashMap::<_, usize>::new();
    for manifest in other.with_live_files() {
        *unmatched.entry(key(manifest)).or_default() += 1;
    }

    let mut only_in_list = Vec::new();
    for manifest in list.with_live_files() {
        match unmatched.get_mut(&key(manifest)) {
            Some(count @ 1..) => *count -= 1,
            _ => only_in_list.push(manifest),
        }
    }
    only_in_list
}

impl TableFiles<'_> {
    /// The live entries of each manifest, with the statistics of the columns in `column_ids`.
    pub(super) async fn live_entries_of_each(
        &self,
        manifests: &[&ManifestFile],
        column_ids: &[i64],
    ) -> Result<Vec<Vec<ManifestEntry>>> {
        let reads: Vec<_> = manifests
            .iter()
            .map(|manifest| self.read_manifest(manifest, column_ids))
            .collect();
        let mut by_manifest: Vec<Vec<ManifestEntry>> = stream::iter(reads)
            .buffered(MAX_CONCURRENT_READS)
            .try_collect()
            .await?;
        for entries in &mut by_manifest {
            entries.retain(ManifestEntry::is_live);
        }
        Ok(by_manifest)
    }

    /// The live entries of all these manifests, in one list.
    pub(super) async fn live_entries(
        &self,
        manifests: &[&ManifestFile],
        column_ids: &[i64],
    ) -> Result<Vec<ManifestEntry>> {
        let by_manifest = self.live_entries_of_each(manifests, column_ids).await?;
        Ok(by_manifest.into_iter().flatten().collect())
    }
}
