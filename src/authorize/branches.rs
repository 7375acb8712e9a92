//! Goes on with work on a branch that was allowed earlier. The state of its record is the proof.

use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::branches::{Branch, BranchStep, Fork};
use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::feed::Actor;

use super::recorded_commit::permit_without_caller;
use super::{Authorizer, pending_audit};

impl Authorizer {
    /// Whether a branch is publishing a change to this dataset, as far as this replica knows now.
    pub fn is_being_published(&self, dataset: ObjectId) -> bool {
        self.snapshots.latest().publishing(dataset).is_some()
    }

    /// Permits for the datasets that a branch's publish changes.
    pub fn datasets_to_publish(&self, branch: &Branch) -> Vec<Permit> {
        let snapshot = self.snapshots.latest();
        let ids = branch
            .publication()
            .into_iter()
            .flat_map(|publication| publication.datasets.keys());
        ids.filter_map(|id| Some(permit_without_caller(&snapshot, snapshot.dataset(*id)?)))
            .collect()
    }

    /// Permits for the tables that may still have the ref of a branch that has ended.
    pub fn forks_to_remove(&self, branch: &Branch) -> Vec<Permit> {
        let snapshot = self.snapshots.latest();
        let forked = snapshot
            .all_branched(branch.id)
            .filter(|one| one.fork.is_some() && !branch.is_live());
        let tables = forked.filter_map(|one| snapshot.dataset(one.dataset));
        tables
            .map(|table| permit_without_caller(&snapshot, table))
            .collect()
    }

    /// Stores that a table may have a branch's ref from now on.
    pub async fn note_fork(&self, table: &Permit, branch: &Branch, fork: Fork) -> Result<()> {
        let transaction = self.snapshots.write().await?;
        let write = transaction
            .snapshot
            .write_to_fork(branch.id, table.dataset(), fork)?;
        transaction.commit(Vec::from_iter(write)).await.map(drop)
    }

    /// Takes a step, if the branch is still in the state that was `seen`. Returns the branch as it
    /// then is, or `None` if the step did not apply or has removed it.
    pub async fn advance_branch(
        &self,
        seen: &Branch,
        step: BranchStep,
    ) -> Result<Option<Arc<Branch>>> {
        let mut transaction = self.snapshots.write().await?;
        let writes = transaction.snapshot.writes_for_branch_step(seen, step);
        if writes.is_empty() {
            return Ok(None);
        }

        let changes = transaction.snapshot.audit_changes(&writes);
        let action = if seen.publication().is_some() {
            "publish_branch"
        } else {
            "drop_branch"
        };
        let mut events = pending_audit::operator_events(action, changes);
        if let Some(publication) = seen.publication() {
            let principal = publication.by.name.clone();
            for event in &mut events {
                event.principal = principal.to_string();
            }
            transaction.author = Some(principal.clone());
            transaction.actor = Some(Actor {
                principal,
                operation: Some(publication.operation.clone()),
            });
        }
        transaction.add_events(&events);
        Ok(transaction
            .commit(writes)
            .await?
            .snapshot
            .branch(seen.id)
            .cloned())
    }
}
