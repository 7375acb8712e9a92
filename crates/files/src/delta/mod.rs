//! What moving a branch does to its files. As far as can be, only the manifests that differ between two snapshots are read.

mod compaction;
mod rows;

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use iceberg::spec::{ManifestContentType, ManifestFile};
use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::{Content, Delta, Inspection};

use super::lists::List;
use super::manifests::Entry;
use super::{Result, TableFiles};

const AT_ONCE: usize = 8;

/// Part of a branch's move: one snapshot that calls itself `replace`, or a run of others.
struct Stretch {
    last: Option<i64>,
    is_replace: bool,
}

/// The stretches from `from` to `to`, the oldest first.
fn stretches(table: &TableState, from: Option<i64>, to: Option<i64>) -> Vec<Stretch> {
    let newest_first: Vec<_> = table
        .ancestry(to)
        .take_while(|id| Some(*id) != from)
        .collect();
    let link = |id: &i64| table.snapshots.get(id);
    let descends = newest_first
        .last()
        .and_then(link)
        .is_some_and(|first| first.parent == from);
    if !descends || from.is_none() {
        return vec![Stretch {
            last: to,
            is_replace: false,
        }];
    }
    let is_replace = |id: &i64| link(id).is_some_and(|link| link.operation == "replace");
    let runs = newest_first.chunk_by(|one, next| !is_replace(one) && !is_replace(next));
    runs.rev()
        .map(|run| Stretch {
            last: Some(run[0]),
            is_replace: is_replace(&run[0]),
        })
        .collect()
}

fn has_deletes(manifest: &ManifestFile) -> bool {
    manifest.content == ManifestContentType::Deletes
}

/// The manifests that readers find in `list` and not in `other`. They skip one that is listed with no live files, and
/// read twice one that is listed twice.
fn only_in<'l>(list: &'l List, other: &List) -> Vec<&'l ManifestFile> {
    let mut unmatched = HashMap::<_, usize>::new();
    for manifest in other.with_live_files() {
        *unmatched
            .entry((&*manifest.manifest_path, has_deletes(manifest)))
            .or_default() += 1;
    }
    let mut only = Vec::new();
    for manifest in list.with_live_files() {
        match unmatched.get_mut(&(&*manifest.manifest_path, has_deletes(manifest))) {
            Some(count @ 1..) => *count -= 1,
            _ => only.push(manifest),
        }
    }
    only
}

/// The files that go, and those that come, when some manifests take the place of others.
struct FileChanges {
    removed: Vec<Entry>,
    added: Vec<Entry>,
}

impl FileChanges {
    fn between(old: Vec<Entry>, mut new: Vec<Entry>) -> Self {
        let key = |entry: &Entry| (entry.file, entry.stats.content);
        let mut gone: HashMap<_, _> = old.into_iter().map(|entry| (key(&entry), entry)).collect();
        new.retain(|entry| gone.remove(&key(entry)).is_none());
        Self {
            removed: gone.into_values().collect(),
            added: new,
        }
    }
}

impl TableFiles<'_> {
    /// Reads as much as it takes to judge the move by the rules of `inspection`.
    pub async fn delta(
        &self,
        table: &TableState,
        (from, to): (Option<i64>, Option<i64>),
        inspection: &Inspection,
    ) -> Result<Delta> {
        let (first, last) = tokio::try_join!(self.list(table, from), self.list(table, to))?;
        let mut delta = Delta {
            only_compacts: true,
            goes_back: to.is_some_and(|to| table.ancestry(from).any(|id| id == to)),
            ..Delta::default()
        };
        let mut before = first.clone();
        for stretch in stretches(table, from, to) {
            let after = if stretch.last == to {
                last.clone()
            } else {
                self.list(table, stretch.last).await?
            };
            let compaction = if stretch.is_replace {
                self.compaction(&before, &after, inspection).await?
            } else {
                None
            };
            if let Some(compaction) = compaction {
                delta.compactions.push(compaction);
            } else {
                delta.only_compacts = false;
                delta.has_false_compaction |= stretch.is_replace;
                self.add_changes(&mut delta, &before, &after, inspection)
                    .await?;
            }
            before = after;
        }
        self.count_rows(&mut delta, [&first, &last], inspection)
            .await?;
        Ok(delta)
    }

    async fn add_changes(
        &self,
        delta: &mut Delta,
        before: &List,
        after: &List,
        inspection: &Inspection,
    ) -> Result<()> {
        let old = only_in(before, after);
        // If nothing is left, there is no need to count what went.
        if !old.is_empty() && after.with_live_files().next().is_none() {
            delta.loses_files = true;
            delta.rows_removed = u64::MAX;
            return Ok(());
        }
        let columns = inspection.columns();
        let mut new = only_in(after, before);
        if old.is_empty() && columns.is_none() {
            new.retain(|manifest| has_deletes(manifest));
        }
        let old = self.live_entries(&old, &[]).await?;
        let new = self
            .live_entries(&new, &columns.unwrap_or_default())
            .await?;
        let FileChanges { removed, added } = FileChanges::between(old, new);
        delta
            .added
            .extend(added.into_iter().map(|entry| entry.stats));
        for entry in removed
            .iter()
            .filter(|entry| entry.stats.content == Content::Data)
        {
            delta.loses_files = true;
            delta.rows_removed = delta.rows_removed.saturating_add(entry.stats.rows);
        }
        Ok(())
    }

    /// The live entries of each manifest, with the statistics of the columns that have these field ids.
    async fn live_entries_of_each(
        &self,
        manifests: &[&ManifestFile],
        columns: &[i64],
    ) -> Result<Vec<Vec<Entry>>> {
        let reads: Vec<_> = manifests
            .iter()
            .map(|manifest| self.entries(manifest, columns))
            .collect();
        let mut all: Vec<Vec<Entry>> = stream::iter(reads).buffered(AT_ONCE).try_collect().await?;
        for entries in &mut all {
            entries.retain(Entry::is_live);
        }
        Ok(all)
    }

    async fn live_entries(
        &self,
        manifests: &[&ManifestFile],
        columns: &[i64],
    ) -> Result<Vec<Entry>> {
        Ok(self
            .live_entries_of_each(manifests, columns)
            .await?
            .into_iter()
            .flatten()
            .collect())
    }
}
