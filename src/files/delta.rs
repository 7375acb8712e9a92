//! What moving a branch does to its files. Only the manifests that differ between two snapshots are read.

use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use iceberg::spec::{ManifestContentType, ManifestFile};

use super::manifests::Entry;
use super::{List, Result, TableFiles};
use crate::model::{Content, Delta};
use crate::wire::table_state::TableState;

const AT_ONCE: usize = 8;

/// The stretches from `from` to `to` that compaction does not interrupt, each by the snapshot before it and its last.
fn stretches(table: &TableState, from: Option<i64>, to: Option<i64>) -> Vec<(Option<i64>, Option<i64>)> {
    let newest_first: Vec<_> = table.ancestry(to).take_while(|id| Some(*id) != from).collect();
    let link = |id: &i64| table.snapshots.get(id);
    let descends = newest_first.last().and_then(link).is_some_and(|first| first.parent == from);
    if !descends || from.is_none() {
        return vec![(from, to)];
    }
    let compacts = |id: &i64| link(id).is_some_and(|link| link.operation == "replace");
    let ends = |stretch: &[i64]| Some((link(stretch.last()?)?.parent, stretch.first().copied()));
    newest_first.split(compacts).filter_map(ends).collect()
}

fn only_in<'l>(list: &'l List, other: &List) -> Vec<&'l ManifestFile> {
    let others: HashSet<_> = other.manifests.iter().map(|manifest| &manifest.manifest_path).collect();
    list.with_live_files().filter(|manifest| !others.contains(&manifest.manifest_path)).collect()
}

/// Each row of a delete file counts as one that is gone.
fn rows(list: &List) -> Option<u64> {
    let sum = |content| {
        let mut all = list.manifests.iter().filter(move |manifest| manifest.content == content);
        all.try_fold(0u64, |sum, one| {
            sum.checked_add(one.added_rows_count?)?.checked_add(one.existing_rows_count?)
        })
    };
    Some(sum(ManifestContentType::Data)?.saturating_sub(sum(ManifestContentType::Deletes)?))
}

impl TableFiles<'_> {
    /// `columns` are the field ids whose statistics are wanted. With `None`, new data files are of no interest at all.
    pub async fn delta(
        &self,
        table: &TableState,
        (from, to): (Option<i64>, Option<i64>),
        columns: Option<&[i64]>,
    ) -> Result<Delta> {
        let (first, last) = tokio::try_join!(self.list(table, from), self.list(table, to))?;
        let stretches = stretches(table, from, to);
        let mut delta = Delta {
            rows_before: rows(&first),
            rows_after: rows(&last),
            only_compacts: stretches.is_empty(),
            goes_back: to.is_some_and(|to| table.ancestry(from).any(|id| id == to)),
            ..Delta::default()
        };
        for (start, end) in stretches {
            let before = if start == from { first.clone() } else { self.list(table, start).await? };
            let after = if end == to { last.clone() } else { self.list(table, end).await? };
            let (old, mut new) = (only_in(&before, &after), only_in(&after, &before));
            if old.is_empty() && columns.is_none() {
                new.retain(|manifest| manifest.content == ManifestContentType::Deletes);
            }
            // If nothing is left, there is no need to count what went.
            let is_emptied = after.with_live_files().next().is_none();
            delta.loses_files |= is_emptied && !old.is_empty();
            let old = self.live_entries(if is_emptied { &[] } else { &old }, &[]).await?;
            let mut gone: HashMap<_, _> =
                old.into_iter().map(|entry| (entry.file, entry.stats.content)).collect();
            let new = self.live_entries(&new, columns.unwrap_or_default()).await?;
            delta.added.extend(
                new.into_iter().filter(|entry| gone.remove(&entry.file).is_none()).map(|entry| entry.stats),
            );
            delta.loses_files |= gone.values().any(|content| *content == Content::Data);
        }
        Ok(delta)
    }

    async fn live_entries(&self, manifests: &[&ManifestFile], columns: &[i64]) -> Result<Vec<Entry>> {
        let reads: Vec<_> = manifests.iter().map(|manifest| self.entries(manifest, columns)).collect();
        let mut all: Vec<Entry> = stream::iter(reads).buffered(AT_ONCE).try_concat().await?;
        all.retain(Entry::is_live);
        Ok(all)
    }
}
