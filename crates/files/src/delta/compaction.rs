//! Whether a snapshot that calls itself `replace` is a compaction, which keeps the number of live rows.

use std::collections::HashSet;

use icefront_core::rules::{Compaction, Content, Inspection};

use super::rows::{self, KeyMatches};
use super::{FileChanges, has_deletes, only_in};
use crate::lists::List;
use crate::manifests::Entry;
use crate::{Result, TableFiles};

fn of(entries: &[Entry], content: Content) -> impl Iterator<Item = &Entry> {
    entries
        .iter()
        .filter(move |entry| entry.stats.content == content)
}

/// Whether the new delete files can be the old ones rewritten, and so remove no more rows.
fn adds_no_deletes(FileChanges { removed, added }: &FileChanges) -> bool {
    let removed_keys = rows::total(of(removed, Content::EqualityDeletes));
    let Some(converted_keys) =
        removed_keys.checked_sub(rows::total(of(added, Content::EqualityDeletes)))
    else {
        return false;
    };
    let old_targets: HashSet<_> = of(removed, Content::PositionDeletes)
        .map(|delete| delete.target)
        .collect();
    let is_rewritten = |delete: &Entry| {
        delete.target.is_none()
            || old_targets.contains(&delete.target)
            || old_targets.contains(&None)
    };
    let most = rows::total(of(removed, Content::PositionDeletes)).saturating_add(converted_keys);
    rows::total(of(added, Content::PositionDeletes)) <= most
        && (converted_keys > 0 || of(added, Content::PositionDeletes).all(is_rewritten))
}

impl TableFiles<'_> {
    /// `None` if `after` does not have the rows of `before`, by their number.
    pub(super) async fn compaction(
        &self,
        before: &List,
        after: &List,
        inspection: &Inspection,
    ) -> Result<Option<Compaction>> {
        let columns = inspection.columns().unwrap_or_default();
        let old = only_in(before, after);
        let new = self.live_entries(&only_in(after, before), &columns).await?;
        // It may replace thousands of manifests. Most often, their list says enough of them.
        let keeps_count = !old.iter().any(|manifest| has_deletes(manifest))
            && new.iter().all(|entry| entry.stats.content == Content::Data)
            && rows::listed(old.iter().copied()) == Some(rows::total(&new));
        let new_files: Vec<_> = new.iter().map(|entry| &entry.stats).collect();
        if keeps_count && inspection.accepts(&new_files) {
            return Ok(Some(Compaction::default()));
        }
        let changes = FileChanges::between(self.live_entries(&old, &columns).await?, new);
        let keeps_rows = keeps_count
            || (adds_no_deletes(&changes)
                && self.rewrites_live_rows(before, &changes).await?
                && !self.revives_rows(after, &changes).await?);
        let stats = |entries: Vec<Entry>| entries.into_iter().map(|entry| entry.stats).collect();
        Ok(keeps_rows.then(|| Compaction {
            removed: stats(changes.removed),
            added: stats(changes.added),
        }))
    }

    /// Whether the new data files have as many rows as were live in the old ones.
    async fn rewrites_live_rows(&self, before: &List, changes: &FileChanges) -> Result<bool> {
        let mut files: Vec<_> = of(&changes.removed, Content::Data).collect();
        let manifests: Vec<_> = before
            .with_live_files()
            .filter(|one| !files.is_empty() && has_deletes(one))
            .collect();
        let deletes = self.live_entries(&manifests, &[]).await?;
        files.extend(&deletes);
        let live = rows::live(&files, KeyMatches::OneRow);
        Ok((live.least..=live.most).contains(&rows::total(of(&changes.added, Content::Data))))
    }

    /// Whether it drops the deletes of a data file that stays.
    async fn revives_rows(
        &self,
        after: &List,
        FileChanges { removed, added }: &FileChanges,
    ) -> Result<bool> {
        let new_targets: HashSet<_> = of(added, Content::PositionDeletes)
            .map(|delete| delete.target)
            .collect();
        let mut freed: HashSet<_> = of(removed, Content::PositionDeletes)
            .filter_map(|delete| delete.target)
            .collect();
        freed
            .retain(|target| !new_targets.contains(&Some(*target)) && !new_targets.contains(&None));
        for file in of(removed, Content::Data) {
            freed.remove(&file.file);
        }
        if freed.is_empty() {
            return Ok(false);
        }
        let manifests: Vec<_> = after
            .with_live_files()
            .filter(|one| !has_deletes(one))
            .collect();
        Ok(self
            .live_entries(&manifests, &[])
            .await?
            .iter()
            .any(|file| freed.contains(&file.file)))
    }
}
