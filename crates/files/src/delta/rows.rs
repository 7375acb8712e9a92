//! Counts the live rows in some files. A delete file says only roughly what it removes, so a count
//! is a range.

use std::collections::HashMap;

use icefront_core::rules::Content::{Data, EqualityDeletes, PositionDeletes};
use icefront_core::rules::{Delta, Inspection, RowCount};

use super::changes::with_content;
use crate::TableFiles;
use crate::fault::Result;
use crate::manifest::{
    ManifestEntry, ManifestFile, Metrics, SnapshotManifests, listed_rows, total_rows,
};

/// How many rows one equality delete is taken to remove at most.
#[derive(Clone, Copy)]
pub(super) enum KeyMatches {
    OneRow,
    AnyNumber,
}

/// The live rows of the data files among `files`, after the delete files among them are applied.
pub(super) fn live_rows(files: &[&ManifestEntry], key_matches: KeyMatches) -> RowCount {
    let files_of = |content| with_content(files.iter().copied(), content);

    let mut deletes_by_file = HashMap::<_, Vec<&ManifestEntry>>::new();
    for delete in files_of(PositionDeletes) {
        let deletes = deletes_by_file
            .entry(delete.file.referenced_file())
            .or_default();
        deletes.push(delete);
    }
    // A position delete applies to files that are no newer than it.
    let position_deletes = |referenced_file, sequence_number: i64| {
        let deletes = deletes_by_file.get(&referenced_file).into_iter().flatten();
        deletes
            .copied()
            .filter(move |delete| delete.sequence_number >= sequence_number)
    };
    // An equality delete applies only to files that are older than it.
    let newest_equality_delete = files_of(EqualityDeletes)
        .map(|delete| delete.sequence_number)
        .max();

    let mut count = RowCount::default();
    let mut rows_that_keys_may_match = 0u64;
    for data in files_of(Data) {
        let deletes = || position_deletes(Some(data.file.path.as_bytes()), data.sequence_number);
        // Two delete files may name the same rows, so only the largest is sure to count.
        let surely_deleted = deletes().map(|delete| delete.file.rows).max().unwrap_or(0);
        let most = data.file.rows.saturating_sub(surely_deleted);
        let least = data.file.rows.saturating_sub(total_rows(deletes()));
        count.most = count.most.saturating_add(most);
        count.least = count.least.saturating_add(least);

        if newest_equality_delete.is_some_and(|newest| newest > data.sequence_number) {
            rows_that_keys_may_match = rows_that_keys_may_match.saturating_add(least);
        }
    }

    // The other deletes name no one data file, so they only lower the least count.
    let oldest_data = files_of(Data)
        .map(|file| file.sequence_number)
        .min()
        .unwrap_or(0);
    let keys = files_of(EqualityDeletes).filter(|delete| delete.sequence_number > oldest_data);
    let deleted_by_key = match key_matches {
        KeyMatches::OneRow => rows_that_keys_may_match.min(total_rows(keys)),
        KeyMatches::AnyNumber => rows_that_keys_may_match,
    };
    let deleted_by_position = total_rows(position_deletes(None, oldest_data));
    count.least = count
        .least
        .saturating_sub(deleted_by_key)
        .saturating_sub(deleted_by_position);
    count
}

/// The live entries of the manifests that have been read so far.
#[derive(Default)]
struct ReadManifests {
    by_path: HashMap<String, Vec<ManifestEntry>>,
}

impl ReadManifests {
    /// Reads the manifests of deletes, or those of data. One that is in both lists is read once.
    async fn read(
        &mut self,
        files: &TableFiles<'_>,
        lists: [&SnapshotManifests; 2],
        of_deletes: bool,
    ) -> Result<()> {
        let mut wanted: Vec<_> = lists
            .into_iter()
            .flat_map(SnapshotManifests::with_live_files)
            .filter(|manifest| manifest.has_deletes == of_deletes)
            .collect();
        wanted.sort_by_key(|manifest| &manifest.path);
        wanted.dedup_by_key(|manifest| &manifest.path);

        let keep = |manifest: &ManifestFile, entries| {
            self.by_path.insert(manifest.path.clone(), entries);
        };
        let store = &files.store;
        store
            .live_entries_of_each(&wanted, &Metrics::None, keep)
            .await
    }

    fn entries_of(&self, list: &SnapshotManifests) -> Vec<&ManifestEntry> {
        list.with_live_files()
            .filter_map(|manifest| self.by_path.get(&*manifest.path))
            .flatten()
            .collect()
    }

    /// A count for when only the delete manifests have been read.
    fn rough_count(&self, list: &SnapshotManifests) -> Option<RowCount> {
        let data_manifests = list
            .with_live_files()
            .filter(|manifest| !manifest.has_deletes);
        let most = listed_rows(data_manifests)?;

        let deletes = self.entries_of(list);
        let has_equality_deletes = deletes
            .iter()
            .any(|delete| delete.file.content == EqualityDeletes);
        let least = if has_equality_deletes {
            0
        } else {
            most.saturating_sub(total_rows(deletes))
        };
        Some(RowCount { least, most })
    }

    /// A count for when all manifests have been read.
    fn close_count(&self, list: &SnapshotManifests) -> RowCount {
        live_rows(&self.entries_of(list), KeyMatches::AnyNumber)
    }
}

impl TableFiles<'_> {
    /// Counts the rows before and after a move, no more closely than the rules need.
    pub(super) async fn estimate_rows(
        &self,
        delta: &mut Delta,
        before: &SnapshotManifests,
        after: &SnapshotManifests,
        inspection: &Inspection,
    ) -> Result<()> {
        if inspection.has_enough_row_counts(delta) {
            return Ok(());
        }

        let lists = [before, after];
        let mut manifests = ReadManifests::default();
        let of_deletes = true;
        manifests.read(self, lists, of_deletes).await?;
        delta.rows_before = manifests.rough_count(before);
        delta.rows_after = manifests.rough_count(after);
        // With no deletes, the rough count is exact.
        if manifests.by_path.is_empty() || inspection.has_enough_row_counts(delta) {
            return Ok(());
        }

        manifests.read(self, lists, !of_deletes).await?;
        delta.rows_before = Some(manifests.close_count(before));
        delta.rows_after = Some(manifests.close_count(after));
        Ok(())
    }
}
