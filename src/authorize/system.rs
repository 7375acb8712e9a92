//! The gateway's own authority, for work that no caller is asking for: the reconciler, and
//! operators' commands.
//!
//! Only `app`, `fleet` and `journal` keep a [`System`]. Other components borrow it for one round
//! of background work, so their request code cannot reach it.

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

use super::recorded_commit::{RecordedCommit, permit_without_caller};
use super::snapshot_view::SnapshotView;
use super::{Plan, pending_audit};

/// Access to the whole snapshot, with no predicate in between.
#[derive(Clone)]
pub struct System {
    pub(super) snapshots: Snapshots,
}

/// The actor that the feed names for an operator's command.
fn operator() -> Actor {
    Actor {
        principal: pending_audit::OPERATOR.into(),
        operation: None,
    }
}

impl System {
    pub fn new(snapshots: Snapshots) -> Self {
        Self { snapshots }
    }

    /// The records of every workspace, as this replica has them.
    pub fn snapshot(&self) -> Arc<IndexSnapshot> {
        self.snapshots.latest()
    }

    /// The records of every workspace, at least as new as the Index was when this was called.
    pub async fn fresh_snapshot(&self) -> Result<Arc<IndexSnapshot>> {
        self.snapshots.index().refresh().await?;
        Ok(self.snapshot())
    }

    /// A permit for any dataset. It gives no storage access.
    pub fn permit(&self, dataset: &Arc<Dataset>) -> Permit {
        permit_without_caller(&self.snapshot(), dataset)
    }

    /// Runs `plan` under the Index's lock and stores its writes, with the events of the operator's
    /// `action`.
    pub async fn change<T>(
        &self,
        action: &str,
        plan: impl FnOnce(&IndexSnapshot) -> Result<Plan<T>>,
    ) -> Result<T> {
        let transaction = self.snapshots.write().await?;
        let (writes, value) = plan(&transaction.snapshot)?;
        if !writes.is_empty() {
            Self::commit(transaction, action, writes).await?;
        }
        Ok(value)
    }

    /// Takes the Index's lock, even on a replica that is halted.
    pub async fn begin_recovery(&self) -> Result<Write<'_>> {
        self.snapshots.write_recovery().await
    }

    /// Stores writes as the operator's, with the events of this `action`.
    pub async fn commit(
        mut transaction: Write<'_>,
        action: &str,
        writes: Vec<RecordWrite>,
    ) -> Result<()> {
        let audited = transaction.snapshot.audit_changes(&writes);
        let events = pending_audit::operator_events(action, audited);
        transaction.add_events(&events);

        transaction.author = Some(pending_audit::OPERATOR.into());
        transaction.actor = Some(operator());
        transaction.commit(writes).await?;
        Ok(())
    }

    /// Records what an operator's command or setting did to a dataset in the upstream.
    pub async fn record(
        &self,
        action: &str,
        dataset: &Arc<Dataset>,
        change: AuditChange,
    ) -> Result<()> {
        let audited = AuditedObjectChange {
            workspace: dataset.workspace,
            subject: Object::from(dataset).into(),
            change,
        };
        let events = pending_audit::operator_events(action, vec![audited]);
        self.snapshots.index().store_events(&events).await
    }

    /// The feed entry for an operator's command that gives a table other metadata.
    pub fn replacement_entry(permit: &Permit) -> FeedEntry {
        permit.feed_entry(ChangeType::Commit, operator())
    }

    /// The view of a stored caller, for work that is done on its behalf.
    pub fn snapshot_view_of(&self, caller: &Caller) -> SnapshotView {
        SnapshotView::of_owner(self.snapshots.clone(), caller.clone())
    }

    /// The unsettled commits that no client is waiting for any more, and the watched ones that are
    /// due.
    pub async fn open_commits(&self) -> Result<Vec<RecordedCommit>> {
        let mut entries = self.snapshots.index().open_entries().await?;
        let open: BTreeSet<_> = entries.iter().map(|entry| entry.commit).collect();
        let watched = self.snapshots.index().due_watches().await?;
        entries.extend(
            watched
                .into_iter()
                .filter(|entry| !open.contains(&entry.commit)),
        );

        // An entry can name a dataset that is newer than the snapshot, which must not look like one
        // that is gone.
        let snapshot = self.fresh_snapshot().await?;
        let commits = entries.chunk_by(|a, b| a.commit == b.commit);
        Ok(commits
            .map(|entries| RecordedCommit::new(&snapshot, entries.to_vec()))
            .collect())
    }
}
