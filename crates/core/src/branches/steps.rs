//! The steps that go on with a publish or a drop that has been allowed. Each is a compare-and-set.

use std::sync::Arc;

use super::{Branch, BranchState, Branched, Fork, Publication};
use crate::catalog::{Dataset, ObjectId};
use crate::error::{ErrorKind, Result};
use crate::snapshot::{IndexSnapshot, RecordWrite};
use crate::time::Millis;

#[derive(Clone, Copy)]
pub enum BranchStep {
    /// Publishing → Publishing, left to this replica until then.
    TakeOver(Millis),
    /// Publishing → Open, when `main` is sure to stay as it was.
    Reopen,
    /// Publishing → Ending, with all its names. What it drops is kept until then, and then perhaps
    /// purged.
    Publish { kept_until: Millis, purge: bool },
    /// Open → Ending, when its time is up.
    Expire,
    /// Ending → gone, once its refs are. Its own datasets are then purged.
    Remove,
}

impl IndexSnapshot {
    /// The writes of a step, or none unless the branch is still in the state that was `seen`.
    pub fn writes_for_branch_step(&self, seen: &Branch, step: BranchStep) -> Vec<RecordWrite> {
        // Whoever has seen the refs moved may finish, even if another has taken over meanwhile.
        let operation = |branch: &Branch| {
            branch
                .publication()
                .map(|publication| publication.operation.clone())
        };
        let is_as_seen = |branch: &Branch| match step {
            BranchStep::Publish { .. } => operation(branch) == operation(seen),
            _ => branch.state == seen.state,
        };
        let Some(branch) = self.branch(seen.id).filter(|branch| is_as_seen(branch)) else {
            return Vec::new();
        };
        let entering = |state| RecordWrite::from(branch.entering(state));
        match (step, &branch.state) {
            (BranchStep::TakeOver(until), BranchState::Publishing(publication)) => {
                vec![entering(BranchState::Publishing(
                    Publication {
                        until,
                        ..Publication::clone(publication)
                    }
                    .into(),
                ))]
            }
            (BranchStep::Reopen, BranchState::Publishing(_)) => vec![entering(BranchState::Open)],
            (BranchStep::Publish { kept_until, purge }, BranchState::Publishing(publication)) => {
                let by = &publication.by;
                let mut writes =
                    self.writes_to_publish(branch, by, |old| old.dropped(by.id, kept_until, purge));
                writes.push(
                    Branch {
                        schemas: Vec::new(),
                        ..branch.entering(BranchState::Ending)
                    }
                    .into(),
                );
                writes
            }
            (BranchStep::Expire, BranchState::Open)
                if branch.expires_at.is_some_and(Millis::has_passed) =>
            {
                vec![entering(BranchState::Ending)]
            }
            (BranchStep::Remove, BranchState::Ending) => self.writes_to_remove_branch(branch),
            _ => Vec::new(),
        }
    }

    fn writes_to_remove_branch(&self, branch: &Branch) -> Vec<RecordWrite> {
        if self
            .datasets_made_on(branch.id)
            .any(|own| !own.lifecycle.is_live())
        {
            return Vec::new();
        }
        let mut writes: Vec<_> = self
            .datasets_made_on(branch.id)
            .map(|own| own.deleting(branch.owner, true).into())
            .collect();
        writes.extend(
            self.all_branched(branch.id)
                .map(|one| RecordWrite::RemoveBranched([branch.id, one.dataset])),
        );
        for schema in branch.schemas.iter().filter_map(|id| self.container(*id)) {
            let is_in_use =
                self.child_count(schema.id) > 0 || self.branch_using(schema.id).is_some();
            let is_set_up = self.grants_on(schema.id).next().is_some()
                || self.restrictions_on(schema.id).next().is_some()
                || self.tags_on(schema.id).next().is_some()
                || !self.rules_on(schema.id).is_empty()
                || self.maintenance_on(schema.id).is_some();
            if !is_in_use && !is_set_up {
                writes.extend(self.writes_to_remove(schema.into()));
            }
        }
        writes.push(RecordWrite::RemoveBranch(branch.id));
        writes
    }

    /// The write which says that a table may have a branch's ref from now on, unless that is known.
    pub fn write_to_fork(
        &self,
        branch: ObjectId,
        table: &Dataset,
        fork: Fork,
    ) -> Result<Option<RecordWrite>> {
        let branch = self
            .branch(branch)
            .ok_or_else(|| ErrorKind::Conflict.with("The branch has ended"))?;
        branch.require_open()?;
        let branched = self.branched_or_new(branch.id, table);
        let fork = Some(branched.fork.map_or(fork, |known| Fork {
            is_written: known.is_written || fork.is_written,
            ..known
        }));
        Ok((fork != branched.fork).then(|| Branched { fork, ..branched }.into()))
    }

    /// The writes that go with an erasure's move of `main` from any of the snapshots `from`. It
    /// erases on the branches too, so it is no change that could conflict with them.
    pub fn writes_to_move_forks(&self, table: ObjectId, from: &[i64], to: i64) -> Vec<RecordWrite> {
        let moved = |branched: &Arc<Branched>| {
            let fork = branched
                .fork
                .filter(|fork| fork.base.is_some_and(|base| from.contains(&base)))?;
            Some(
                Branched {
                    fork: Some(Fork {
                        base: Some(to),
                        ..fork
                    }),
                    ..Branched::clone(branched)
                }
                .into(),
            )
        };
        self.branches()
            .filter_map(|branch| moved(self.branched(branch.id, table)?))
            .collect()
    }
}
