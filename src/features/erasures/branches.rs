//! Keeps a catalog's branches usable through an erasure.
//!
//! A branch that has not written to a table shows one of its old snapshots, which the erasure would
//! expire. So it gets its ref first, and that is rewritten as any other.

use std::collections::BTreeMap;

use icefront_core::access::Permit;
use icefront_core::branches::Fork;
use icefront_core::catalog::PrincipalId;
use icefront_core::error::Result;
use icefront_core::jobs::Job;
use icefront_core::ledger::MAIN;
use icefront_core::operations::OperationId;
use icefront_core::principals::Caller;
use icefront_core::protocol::table_state::{Ref, TableState};
use icefront_files::Findings;

use super::ErasureService;
use crate::commit::RefChange;

impl ErasureService {
    /// Gives a table the ref of each branch that shows a snapshot with a match. Returns whether
    /// there was any.
    pub(super) async fn fork_for_branches(
        &self,
        permit: &Permit,
        table: &TableState,
        found: &Findings,
    ) -> Result<bool> {
        let Some(permit) = &self.authorizer.current(permit) else {
            return Ok(false);
        };
        let mut has_forked = false;
        for branch in permit
            .branches()
            .filter(|branch| !table.refs.contains_key(&branch.ref_name()))
        {
            let base = self.loader.base_of(permit, table, branch).await?;
            let Some(head) = base.filter(|id| found.snapshots.contains(id)) else {
                continue;
            };
            self.authorizer
                .note_fork(
                    permit,
                    branch,
                    Fork {
                        base,
                        is_written: false,
                    },
                )
                .await?;
            let by = Caller::new(PrincipalId::NONE, branch.workspace, Job::WORKER.into());
            let creation = RefChange {
                table: permit,
                name: branch.ref_name(),
                from: None,
                to: Some(Ref::new(head, false)),
            };
            self.commits
                .move_refs(branch, &by, OperationId::generate(), &[creation])
                .await?;
            has_forked = true;
        }
        Ok(has_forked)
    }

    /// The snapshots that a table's branches show, and its refs other than `main`, with a report's
    /// names for those.
    pub(super) async fn other_heads(
        &self,
        permit: &Permit,
        table: &TableState,
    ) -> Result<BTreeMap<i64, Vec<String>>> {
        let mut heads = BTreeMap::<_, Vec<_>>::new();
        let mut refs: BTreeMap<_, _> = table
            .refs
            .iter()
            .filter(|(name, _)| *name != MAIN)
            .collect();
        for branch in permit
            .branches()
            .filter(|_| permit.dataset().branch.is_none())
        {
            let head = match refs.remove(&branch.ref_name()) {
                Some(own) => Some(own.snapshot_id),
                None => self.loader.base_of(permit, table, branch).await?,
            };
            if let Some(head) = head {
                heads
                    .entry(head)
                    .or_default()
                    .push(format!("the branch {}", branch.name));
            }
        }
        for (name, target) in refs {
            heads
                .entry(target.snapshot_id)
                .or_default()
                .push(format!("the ref {name}"));
        }
        Ok(heads)
    }
}
