//! Checks that a snapshot whose operation is `replace` is a compaction, which keeps the number of
//! live rows.

use std::collections::HashSet;

use icefront_core::rules::Content::{Data, EqualityDeletes, PositionDeletes};
use icefront_core::rules::{Compaction, FileStats, Inspection};

use super::changes::{FileChanges, manifests_only_in};
use super::metrics_for;
use super::rows::{KeyMatches, live_rows};
use crate::TableFiles;
use crate::fault::Result;
use crate::manifest::{ManifestEntry, Metrics, SnapshotManifests, listed_rows, total_rows};

impl TableFiles<'_> {
    /// The change from `before` to `after` as a compaction. `None` if the number of rows changes.
    pub(super) async fn as_compaction(
        &self,
        before: &SnapshotManifests,
        after: &SnapshotManifests,
        inspection: &Inspection,
    ) -> Result<Option<Compaction>> {
        let metrics = metrics_for(inspection);
        let old_manifests = manifests_only_in(before, after);
        let new_manifests = manifests_only_in(after, before);
        let new_entries = self.store.live_entries(&new_manifests, &metrics).await?;

        // It may replace thousands of manifests. Most often, their list says enough about them.
        let involves_deletes = old_manifests.iter().any(|manifest| manifest.has_deletes)
            || new_entries.iter().any(|entry| entry.file.content != Data);
        let counts_match = !involves_deletes
            && listed_rows(old_manifests.iter().copied()) == Some(total_rows(&new_entries));
        let new_files = to_stats(&new_entries);
        if counts_match && inspection.accepts(&new_files.iter().collect::<Vec<_>>()) {
            return Ok(Some(Compaction::default()));
        }

        let old_entries = self.store.live_entries(&old_manifests, &metrics).await?;
        let changes = FileChanges::between(old_entries, new_entries);
        let keeps_rows = counts_match
            || (only_rewrites_deletes(&changes)
                && self.rewrites_live_rows(before, &changes).await?
                && !self.restores_deleted_rows(after, &changes).await?);
        if !keeps_rows {
            return Ok(None);
        }
        Ok(Some(Compaction {
            removed: to_stats(&changes.removed),
            added: to_stats(&changes.added),
        }))
    }

    /// Whether the added data files have as many rows as were live in the removed ones.
    async fn rewrites_live_rows(
        &self,
        before: &SnapshotManifests,
        changes: &FileChanges,
    ) -> Result<bool> {
        let mut files: Vec<_> = changes.removed_of(Data).collect();
        let mut delete_manifests = Vec::new();
        if !files.is_empty() {
            let manifests = before.with_live_files();
            delete_manifests.extend(manifests.filter(|manifest| manifest.has_deletes));
        }
        let deletes = self
            .store
            .live_entries(&delete_manifests, &Metrics::None)
            .await?;
        files.extend(&deletes);

        let were_live = live_rows(&files, KeyMatches::OneRow);
        let added_rows = total_rows(changes.added_of(Data));
        Ok((were_live.least..=were_live.most).contains(&added_rows))
    }

    /// Whether the change drops the position deletes of a data file that stays.
    async fn restores_deleted_rows(
        &self,
        after: &SnapshotManifests,
        changes: &FileChanges,
    ) -> Result<bool> {
        let mut uncovered_files: HashSet<_> = changes
            .removed_of(PositionDeletes)
            .filter_map(|delete| delete.file.referenced_file())
            .collect();
        for delete in changes.added_of(PositionDeletes) {
            // A delete file that names no one data file may cover any of them.
            let Some(path) = delete.file.referenced_file() else {
                return Ok(false);
            };
            uncovered_files.remove(path);
        }
        for data in changes.removed_of(Data) {
            uncovered_files.remove(data.file.path.as_bytes());
        }
        if uncovered_files.is_empty() {
            return Ok(false);
        }

        let data_manifests: Vec<_> = after
            .with_live_files()
            .filter(|manifest| !manifest.has_deletes)
            .collect();
        let data_files = self
            .store
            .live_entries(&data_manifests, &Metrics::None)
            .await?;
        Ok(data_files
            .iter()
            .any(|data| uncovered_files.contains(data.file.path.as_bytes())))
    }
}

/// Whether the added delete files can be the removed ones rewritten, and so delete no more rows.
fn only_rewrites_deletes(changes: &FileChanges) -> bool {
    let removed_keys = total_rows(changes.removed_of(EqualityDeletes));
    let added_keys = total_rows(changes.added_of(EqualityDeletes));
    // Each equality delete that is gone may have been turned into one position delete.
    let Some(converted_keys) = removed_keys.checked_sub(added_keys) else {
        return false;
    };

    let removed_positions = total_rows(changes.removed_of(PositionDeletes));
    let added_positions = total_rows(changes.added_of(PositionDeletes));
    if added_positions > removed_positions.saturating_add(converted_keys) {
        return false;
    }
    if converted_keys > 0 {
        return true;
    }

    // `None` stands for a delete file that may be for any data file.
    let referenced_before: HashSet<_> = changes
        .removed_of(PositionDeletes)
        .map(|delete| delete.file.referenced_file())
        .collect();
    changes.added_of(PositionDeletes).all(|delete| {
        delete.file.referenced_file().is_none()
            || referenced_before.contains(&delete.file.referenced_file())
            || referenced_before.contains(&None)
    })
}

fn to_stats(entries: &[ManifestEntry]) -> Vec<FileStats> {
    entries.iter().map(|entry| entry.file.to_stats()).collect()
}
