//! Removes what a branch has left, once it has been published or dropped.

use icefront_core::branches::{Branch, BranchStep};
use icefront_core::catalog::{Lifecycle, PrincipalId};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::jobs::Job;
use icefront_core::operations::OperationId;
use icefront_core::principals::Caller;
use tokio::time::timeout;

use super::BranchService;
use crate::commit::RefChange;

impl BranchService {
    /// What a request cannot do now, the reconciler does.
    pub(super) async fn try_to_clear_away(&self, ended: &Branch) {
        if let Err(error) = self.clear_away(ended).await {
            tracing::info!(branch = %ended.name, "a branch will be cleared away later: {error}");
        }
    }

    /// Removes its refs, and then its records. Its snapshots are left to expire as any others.
    pub(super) async fn clear_away(&self, ended: &Branch) -> Result<()> {
        let tables = self.authorizer.forks_to_remove(ended);
        let settled = timeout(Lifecycle::RECONCILER_DELAY, self.wait_for_commits(&tables)).await;
        settled.map_err(|_| {
            ErrorKind::Unavailable.with("a commit to one of its tables is not settled")
        })??;

        let by = Caller::new(PrincipalId::NONE, ended.workspace, Job::WORKER.into());
        let name = ended.ref_name();
        for table in tables
            .iter()
            .filter(|table| table.dataset().lifecycle.has_table())
        {
            let from = match self.upstream.table_state_at_refs(table).await {
                Err(failure) if failure.is_absence() || failure.is_missing_file() => None,
                loaded => loaded?.head(&name),
            };
            if from.is_some() {
                let removal = RefChange {
                    table,
                    name: name.clone(),
                    from,
                    to: None,
                };
                self.commits
                    .move_refs(ended, &by, OperationId::generate(), &[removal])
                    .await?;
            }
        }
        self.authorizer
            .advance_branch(ended, BranchStep::Remove)
            .await
            .map(drop)
    }
}
