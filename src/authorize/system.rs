//! The gateway's own authority, for work that no caller is asking for: the reconciler, and operators' commands.
//!
//! Only `app.rs`, `fleet` and `journal` keep one. The other components are lent it for a round of background work, so their
//! request code cannot reach it.

use std::collections::BTreeSet;
use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::audit::{AuditChange, AuditedObjectChange};
use icefront_core::catalog::{Dataset, Object};
use icefront_core::error::Result;
use icefront_core::feed::{Actor, ChangeType, FeedEntry};
use icefront_core::principals::Caller;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_index::{Snapshots, Write};

use super::steps::RecordedCommit;
use super::viewpoint::{SnapshotView, Viewer};
use super::{Plan, trail};

#[derive(Clone)]
pub struct System {
    snapshots: Snapshots,
}

#[expect(clippy::disallowed_methods, reason = "the one place")]
pub(super) fn permit_without_caller(
    snapshot: &Arc<IndexSnapshot>,
    dataset: &Arc<Dataset>,
) -> Permit {
    Permit::without_caller(snapshot, dataset)
}

fn operator() -> Actor {
    Actor {
        principal: trail::OPERATOR.into(),
        operation: None,
    }
}

impl System {
    pub fn new(snapshots: Snapshots) -> Self {
        Self { snapshots }
    }

    /// Everything, in every workspace, as this replica has it.
    pub fn snapshot(&self) -> Arc<IndexSnapshot> {
        self.snapshots.latest()
    }

    /// Everything, at least as new as the Index was when this was called.
    pub async fn fresh_snapshot(&self) -> Result<Arc<IndexSnapshot>> {
        self.snapshots
            .index()
            .refresh()
            .await
            .map(|()| self.snapshot())
    }

    /// A permit for any dataset. It gives no storage access.
    pub fn permit(&self, dataset: &Arc<Dataset>) -> Permit {
        permit_without_caller(&self.snapshot(), dataset)
    }

    /// Stores what `plan` makes of the Index exactly as it is, and with it the events of the operator's `action`.
    pub async fn change<T>(
        &self,
        action: &str,
        plan: impl FnOnce(&IndexSnapshot) -> Result<Plan<T>>,
    ) -> Result<T> {
        let write = self.snapshots.write().await?;
        let (changes, value) = plan(&write.snapshot)?;
        if !changes.is_empty() {
            Self::commit(write, action, changes).await?;
        }
        Ok(value)
    }

    /// Takes the version's lock even on a replica that is halted.
    pub async fn begin_recovery(&self) -> Result<Write<'_>> {
        self.snapshots.write_recovery().await
    }

    /// Stores changes as the operator's, with the events of this `action`.
    pub async fn commit(
        mut write: Write<'_>,
        action: &str,
        changes: Vec<RecordWrite>,
    ) -> Result<()> {
        write
            .keep_events(&trail::operator_events(
                action,
                write.snapshot.alterations(&changes),
            ))
            .await?;
        write.author = Some(trail::OPERATOR.into());
        write.actor = Some(operator());
        write.commit(changes).await.map(drop)
    }

    /// Records what an operator's command or setting did to a dataset in the upstream.
    pub async fn record(
        &self,
        action: &str,
        dataset: &Arc<Dataset>,
        alteration: AuditChange,
    ) -> Result<()> {
        let altered = AuditedObjectChange {
            workspace: dataset.workspace,
            subject: Object::from(dataset).into(),
            alteration,
        };
        self.snapshots
            .index()
            .store_events(&trail::operator_events(action, vec![altered]))
            .await
    }

    /// What the feed is to say if an operator's command gives a table other metadata.
    pub fn replacement_entry(permit: &Permit) -> FeedEntry {
        permit.feed_entry(ChangeType::Commit, operator())
    }

    /// What a caller may see, for work that is done on its behalf.
    pub fn viewpoint_of(&self, caller: &Caller) -> SnapshotView {
        SnapshotView {
            snapshots: self.snapshots.clone(),
            of: Viewer::Owner(caller.clone()),
        }
    }

    /// The unsettled commits that no client is waiting for any more, and the watched ones that are due.
    pub async fn open_commits(&self) -> Result<Vec<RecordedCommit>> {
        let mut entries = self.snapshots.index().open_entries().await?;
        let open: BTreeSet<_> = entries.iter().map(|entry| entry.commit).collect();
        let watched = self.snapshots.index().due_watches().await?;
        entries.extend(
            watched
                .into_iter()
                .filter(|entry| !open.contains(&entry.commit)),
        );
        // An entry can name a dataset that is newer than the snapshot, which must not look like one that is gone.
        let snapshot = self.fresh_snapshot().await?;
        let commits = entries.chunk_by(|a, b| a.commit == b.commit);
        Ok(commits
            .map(|entries| RecordedCommit::new(&snapshot, entries.to_vec()))
            .collect())
    }
}
