//! Works out what moving a branch does to its files, so that rules can judge the move.
//!
//! As far as possible, only the manifests that differ between two snapshots are read.

mod bounds;
mod changes;
mod compaction;
mod live;
mod nans;
mod rows;

use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::{Content, Delta, Inspection};

use self::changes::{FileChanges, manifests_only_in};
use crate::TableFiles;
use crate::fault::Result;
use crate::manifest::{Metrics, SnapshotManifests};

/// Part of a branch's move: one snapshot whose operation is `replace`, or a run of other snapshots.
struct Step {
    last_snapshot: Option<i64>,
    is_replace: bool,
}

/// Splits the move from `from` to `to` into steps, the oldest first. A move that starts from no
/// snapshot, or that does not go to a descendant, is one step.
fn split_into_steps(table: &TableState, from: Option<i64>, to: Option<i64>) -> Vec<Step> {
    let newest_first: Vec<_> = table
        .ancestry(to)
        .take_while(|id| Some(*id) != from)
        .collect();
    let oldest = newest_first.last().and_then(|id| table.snapshots.get(id));
    let descends = oldest.is_some_and(|oldest| oldest.parent == from);
    if !descends || from.is_none() {
        return vec![Step {
            last_snapshot: to,
            is_replace: false,
        }];
    }

    let is_replace = |id: &i64| {
        let snapshot = table.snapshots.get(id);
        snapshot.is_some_and(|snapshot| snapshot.operation == "replace")
    };
    newest_first
        .chunk_by(|child, parent| !is_replace(child) && !is_replace(parent))
        .rev()
        .map(|run| Step {
            last_snapshot: Some(run[0]),
            is_replace: is_replace(&run[0]),
        })
        .collect()
}

/// The statistics that the rules of an inspection look at.
fn metrics_for(inspection: &Inspection) -> Metrics {
    let ids = inspection.columns().unwrap_or_default().into_iter();
    Metrics::Of(ids.filter_map(|id| id.try_into().ok()).collect())
}

impl TableFiles<'_> {
    /// What moving a branch between two snapshots changes. It reads only as much as the rules of
    /// `inspection` need.
    pub async fn delta(
        &self,
        table: &TableState,
        (from, to): (Option<i64>, Option<i64>),
        inspection: &Inspection,
    ) -> Result<Delta> {
        let (first, last) = tokio::try_join!(
            self.manifest_list(table, from),
            self.manifest_list(table, to)
        )?;
        let mut delta = Delta {
            only_compacts: true,
            is_rollback: to.is_some_and(|to| table.ancestry(from).any(|id| id == to)),
            ..Delta::default()
        };

        let mut before = first.clone();
        for step in split_into_steps(table, from, to) {
            let after = if step.last_snapshot == to {
                last.clone()
            } else {
                self.manifest_list(table, step.last_snapshot).await?
            };
            if step.is_replace
                && let Some(compaction) = self.as_compaction(&before, &after, inspection).await?
            {
                delta.compactions.push(compaction);
            } else {
                delta.only_compacts = false;
                delta.has_false_compaction |= step.is_replace;
                self.add_changes(&mut delta, table, &before, &after, inspection)
                    .await?;
            }
            before = after;
        }

        self.estimate_rows(&mut delta, &first, &last, inspection)
            .await?;
        Ok(delta)
    }

    /// Adds to `delta` the files that one step adds, and the rows of the data files it removes.
    async fn add_changes(
        &self,
        delta: &mut Delta,
        table: &TableState,
        before: &SnapshotManifests,
        after: &SnapshotManifests,
        inspection: &Inspection,
    ) -> Result<()> {
        let old_manifests = manifests_only_in(before, after);
        // If nothing is left, there is no need to count what went.
        if !old_manifests.is_empty() && after.with_live_files().next().is_none() {
            delta.removes_files = true;
            delta.rows_removed = u64::MAX;
            return Ok(());
        }

        let mut new_manifests = manifests_only_in(after, before);
        // New data files matter only if a rule looks at them, or if they may be old ones moved.
        if old_manifests.is_empty() && inspection.columns().is_none() {
            new_manifests.retain(|manifest| manifest.has_deletes);
        }

        let metrics = metrics_for(inspection);
        let (old_entries, new_entries) = tokio::try_join!(
            self.store.live_entries(&old_manifests, &Metrics::None),
            self.store.live_entries(&new_manifests, &metrics)
        )?;
        let changes = FileChanges::between(old_entries, new_entries);

        for entry in changes.removed_of(Content::Data) {
            delta.removes_files = true;
            delta.rows_removed = delta.rows_removed.saturating_add(entry.file.rows);
        }
        let added = self.with_true_bounds(table, changes.added, inspection);
        let added = self.with_nan_counts(table, added.await?, inspection);
        delta.added.extend(added.await?);
        Ok(())
    }
}
