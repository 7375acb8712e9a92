//! How many rows are live in some files. A delete file says only roughly what it removes, so a count is a range.

use std::collections::HashMap;

use iceberg::spec::ManifestFile;
use icefront_core::rules::{Content, Delta, Inspection, RowCount};

use super::has_deletes;
use crate::lists::List;
use crate::manifests::Entry;
use crate::{Result, TableFiles};

/// How many rows one equality delete is taken to remove at most.
#[derive(Clone, Copy)]
pub enum KeyMatches {
    OneRow,
    AnyNumber,
}

/// The rows in these files, whatever their content.
pub fn total<'e>(entries: impl IntoIterator<Item = &'e Entry>) -> u64 {
    entries
        .into_iter()
        .map(|entry| entry.stats.rows)
        .fold(0, u64::saturating_add)
}

/// The rows in these manifests, as their list has them. One of format 1 need not.
pub fn listed<'m>(manifests: impl IntoIterator<Item = &'m ManifestFile>) -> Option<u64> {
    manifests.into_iter().try_fold(0u64, |sum, one| {
        sum.checked_add(one.added_rows_count?)?
            .checked_add(one.existing_rows_count?)
    })
}

/// The live rows of the data files among `files`, under the delete files among them.
pub fn live(files: &[&Entry], key_matches: KeyMatches) -> RowCount {
    let of = |content| {
        files
            .iter()
            .copied()
            .filter(move |entry| entry.stats.content == content)
    };
    let mut by_target = HashMap::<_, Vec<&Entry>>::new();
    for delete in of(Content::PositionDeletes) {
        by_target.entry(delete.target).or_default().push(delete);
    }
    let deletes_at = |target, sequence: i64| {
        by_target
            .get(&target)
            .into_iter()
            .flatten()
            .copied()
            .filter(move |delete| delete.sequence >= sequence)
    };
    // An equality delete applies only to files that are older than it.
    let newest_key = of(Content::EqualityDeletes)
        .map(|delete| delete.sequence)
        .max();
    let mut count = RowCount::default();
    let mut under_keys = 0u64;
    for file in of(Content::Data) {
        let deletes = || deletes_at(Some(file.file), file.sequence);
        // Two delete files may name the same rows.
        let surely_gone = deletes().map(|delete| delete.stats.rows).max().unwrap_or(0);
        let least = file.stats.rows.saturating_sub(total(deletes()));
        count.most = count
            .most
            .saturating_add(file.stats.rows.saturating_sub(surely_gone));
        count.least = count.least.saturating_add(least);
        if newest_key.is_some_and(|key| key > file.sequence) {
            under_keys = under_keys.saturating_add(least);
        }
    }
    let oldest = of(Content::Data)
        .map(|file| file.sequence)
        .min()
        .unwrap_or(0);
    let keys = total(of(Content::EqualityDeletes).filter(|delete| delete.sequence > oldest));
    let gone_by_key = match key_matches {
        KeyMatches::OneRow => under_keys.min(keys),
        KeyMatches::AnyNumber => under_keys,
    };
    count.least = count
        .least
        .saturating_sub(gone_by_key)
        .saturating_sub(total(deletes_at(None, oldest)));
    count
}

/// The live entries of manifests, by their paths.
#[derive(Default)]
struct Manifests<'l>(HashMap<&'l str, Vec<Entry>>);

impl<'l> Manifests<'l> {
    /// Reads each of the lists' manifests of deletes, or each of those of data, once.
    async fn read(
        &mut self,
        files: &TableFiles<'_>,
        lists: [&'l List; 2],
        deletes: bool,
    ) -> Result<()> {
        let mut wanted: Vec<_> = lists.into_iter().flat_map(List::with_live_files).collect();
        wanted.retain(|manifest| has_deletes(manifest) == deletes);
        wanted.sort_by_key(|manifest| &manifest.manifest_path);
        wanted.dedup_by_key(|manifest| &manifest.manifest_path);
        let entries = files.live_entries_of_each(&wanted, &[]).await?;
        self.0.extend(
            wanted
                .into_iter()
                .map(|manifest| &*manifest.manifest_path)
                .zip(entries),
        );
        Ok(())
    }

    fn entries_of(&self, list: &List) -> Vec<&Entry> {
        list.with_live_files()
            .filter_map(|manifest| self.0.get(&*manifest.manifest_path))
            .flatten()
            .collect()
    }

    /// A count that needs only the manifests of deletes.
    fn rough_count(&self, list: &List) -> Option<RowCount> {
        let most = listed(
            list.with_live_files()
                .filter(|manifest| !has_deletes(manifest)),
        )?;
        let deletes = self.entries_of(list);
        let has_keys = deletes
            .iter()
            .any(|delete| delete.stats.content == Content::EqualityDeletes);
        Some(RowCount {
            least: if has_keys {
                0
            } else {
                most.saturating_sub(total(deletes))
            },
            most,
        })
    }
}

impl TableFiles<'_> {
    /// Counts the rows before and after a move, no more closely than the rules need.
    pub(super) async fn count_rows(
        &self,
        delta: &mut Delta,
        lists: [&List; 2],
        inspection: &Inspection,
    ) -> Result<()> {
        if inspection.keeps_enough_rows(delta) {
            return Ok(());
        }
        let mut manifests = Manifests::default();
        manifests.read(self, lists, true).await?;
        [delta.rows_before, delta.rows_after] = lists.map(|list| manifests.rough_count(list));
        if manifests.0.is_empty() || inspection.keeps_enough_rows(delta) {
            return Ok(());
        }
        manifests.read(self, lists, false).await?;
        [delta.rows_before, delta.rows_after] =
            lists.map(|list| Some(live(&manifests.entries_of(list), KeyMatches::AnyNumber)));
        Ok(())
    }
}
