//! Compares two manifest lists: which manifests differ, and which files were removed and added.

use std::collections::HashMap;

use icefront_core::rules::Content;

use crate::manifest::{ManifestEntry, ManifestFile, SnapshotManifests};

/// The files that are removed and added when some manifests take the place of others.
pub(super) struct FileChanges {
    pub removed: Vec<ManifestEntry>,
    pub added: Vec<ManifestEntry>,
}

impl FileChanges {
    /// Compares the live entries of the old and the new manifests. A file in both has not changed.
    pub fn between(old: Vec<ManifestEntry>, mut new: Vec<ManifestEntry>) -> Self {
        let key = |entry: &ManifestEntry| {
            let file = &entry.file;
            (file.path.clone(), file.content_offset, file.content)
        };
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
        .filter(move |entry| entry.file.content == content)
}

/// The manifests that readers find in `list` and not in `other`. Readers skip a manifest that is
/// listed with no live files, and read twice one that is listed twice.
pub(super) fn manifests_only_in<'l>(
    list: &'l SnapshotManifests,
    other: &SnapshotManifests,
) -> Vec<&'l ManifestFile> {
    fn key(manifest: &ManifestFile) -> (&str, bool) {
        (&manifest.path, manifest.has_deletes)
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
