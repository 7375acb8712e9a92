//! Checks that a snapshot whose operation is `replace` is a compaction, which keeps the number of
//! live rows.

use std::collections::HashSet;

use icefront_core::rules::Content::{Data, EqualityDeletes, PositionDeletes};
use icefront_core::rules::{Compaction, FileStats, Inspection};

use super::changes::{FileChanges, is_delete_manifest, manifests_only_in};
use super::rows::{KeyMatches, listed_rows, live_rows};
use crate::TableFiles;
use crate::fault::Result;
use crate::manifest::{ManifestEntry, total_rows};
use crate::manifest_list::SnapshotManifests;

impl TableFiles<'_> {
    /// The change from `before` to `after` as a compaction. `None` if the number of rows changes.
    pub(super) async fn as_compaction(
        &self,
        before: &SnapshotManifests,
        after: &SnapshotManifests,
        inspection: &Inspection,
    ) -> Result<Option<Compaction>> {
        let column_ids = inspection.columns().unwrap_or_default();
        let old_manifests = manifests_only_in(before, after);
        let new_manifests = manifests_only_in(after, before);
        let new_entries = self.live_entries(&new_manifests, &column_ids).await?;

        // It may replace thousands of manifests. Most often, their list says enough about them.
        let involves_deletes = old_manifests.iter().copied().any(is_delete_manifest)
            || new_entries.iter().any(|entry| entry.stats.content != Data);
        let counts_match = !involves_deletes
            && listed_rows(old_manifests.iter().copied()) == Some(total_rows(&new_entries));
        let new_files: Vec<_> = new_entries.iter().map(|entry| &entry.stats).collect();
        if counts_match && inspection.accepts(&new_files) {
            return Ok(Some(Compaction::default()));
        }

        let old_entries = self.live_entries(&old_manifests, &column_ids).await?;
        let changes = FileChanges::between(old_entries, new_entries);
        let keeps_rows = counts_match
            || (only_rewrites_deletes(&changes)
                && self.rewrites_live_rows(before, &changes).await?
                && !self.restores_deleted_rows(after, &changes).await?);
        if !keeps_rows {
            return Ok(None);
        }
        Ok(Some(Compaction {
            removed: into_stats(changes.removed),
            added: into_stats(changes.added),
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
            delete_manifests.extend(manifests.filter(|manifest| is_delete_manifest(manifest)));
        }
        let deletes = self.live_entries(&delete_manifests, &[]).await?;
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
            .filter_map(|delete| delete.referenced_file)
            .collect();
        for delete in changes.added_of(PositionDeletes) {
            // A delete file that names no one data file may cover any of them.
            let Some(file_id) = delete.referenced_file else {
                return Ok(false);
            };
            uncovered_files.remove(&file_id);
        }
        for file in changes.removed_of(Data) {
            uncovered_files.remove(&file.file_id);
        }
        if uncovered_files.is_empty() {
            return Ok(false);
        }

        let data_manifests: Vec<_> = after
            .with_live_files()
            .filter(|manifest| !is_delete_manifest(manifest))
            .collect();
        let data_files = self.live_entries(&data_manifests, &[]).await?;
        Ok(data_files
            .iter()
            .any(|file| uncovered_files.contains(&file.file_id)))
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
        .map(|delete| delete.referenced_file)
        .collect();
    changes.added_of(PositionDeletes).all(|delete| {
        delete.referenced_file.is_none()
            || referenced_before.contains(&delete.referenced_file)
            || referenced_before.contains(&None)
    })
}

fn into_stats(entries: Vec<ManifestEntry>) -> Vec<FileStats> {
    entries.into_iter().map(|entry| entry.stats).collect()
}
