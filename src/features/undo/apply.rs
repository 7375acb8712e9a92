//! Carries out a planned undo: commits for the refs, and one write to the Index for the names.

use icefront_core::access::Permit;
use icefront_core::audit::{AuditChange, Verb};
use icefront_core::catalog::Kind;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::commit::CommitTarget;
use icefront_core::protocol::json::{Body, to_json};
use icefront_core::undo::{NameHistories, NameMove, NamePlan};

use super::UndoService;
use super::commit_body::Transaction;
use super::plan::TablePlan;
use crate::authorize::Call;
use crate::commit::UndoMarker;

impl UndoService {
    /// Carries out an undo. Refs go first, since they are what others may have moved. The refs of a
    /// table that is undropped go last, once it has its name back.
    pub(super) async fn apply(
        &self,
        call: &Call,
        marker: &UndoMarker,
        plans: Vec<TablePlan>,
        names: &NamePlan,
        histories: &NameHistories,
        in_one_commit: bool,
    ) -> Result<()> {
        for moved in names.moves.values().filter(|moved| moved.is_undrop()) {
            self.datasets.prepare_undrop(call, &moved.permit).await?;
        }

        let is_undropped = |plan: &TablePlan| {
            names
                .moves
                .get(&plan.permit.dataset().id)
                .is_some_and(NameMove::is_undrop)
        };
        let (later, first): (Vec<_>, Vec<_>) = plans.into_iter().partition(is_undropped);
        let batch_size = if in_one_commit { usize::MAX } else { 1 };

        let mut has_begun = false;
        let steps = async {
            for batch in first.chunks(batch_size) {
                self.move_refs(call, marker, batch).await?;
                has_begun = true;
            }
            if !names.moves.is_empty() {
                for moved in names.moves.values() {
                    call.audit_change(moved.dataset().into(), audit_change(marker));
                }
                self.move_names(call, &marker.own_id, names, histories)
                    .await?;
                has_begun = true;
            }
            for batch in later.chunks(batch_size) {
                self.move_refs(call, marker, batch).await?;
            }
            Ok(())
        };
        steps
            .await
            .map_err(|error| interrupted(error, marker, has_begun))
    }

    /// Takes back the refs of some tables in one commit.
    async fn move_refs(&self, call: &Call, marker: &UndoMarker, batch: &[TablePlan]) -> Result<()> {
        let mut changes = Vec::new();
        let mut written_lists = Vec::new();
        for plan in batch {
            let Some(mut change) = plan.change.clone() else {
                continue;
            };
            if let Some(table) = &plan.to_empty {
                let written = self
                    .add_empty_snapshot(&plan.permit, table, &mut change)
                    .await;
                let list = written.inspect_err(|_| self.discard_lists(&written_lists))?;
                written_lists.push((&plan.permit, list));
            }
            changes.push(change);
        }

        let (shape, json) = match changes.as_slice() {
            [only] => (
                CommitTarget::One(Kind::Table, only.identifier.clone()),
                to_json(only),
            ),
            table_changes => (
                CommitTarget::Transaction,
                to_json(&Transaction { table_changes }),
            ),
        };
        let body = Body::new(json.into(), usize::MAX)?;
        if let Err(error) = self.commits.commit_undo(call, &shape, &body, marker).await {
            // A commit that may have landed needs its lists.
            if error.kind != ErrorKind::StateUnknown {
                self.discard_lists(&written_lists);
            }
            return Err(error);
        }

        for plan in batch {
            call.audit_change(plan.permit.dataset().into(), audit_change(marker));
        }
        Ok(())
    }

    fn discard_lists(&self, lists: &[(&Permit, String)]) {
        for (permit, list) in lists {
            self.commits.discard_manifest_list(permit, list);
        }
    }
}

/// Rewords the error of a step that failed, to say how far the undo has got.
fn interrupted(error: Error, marker: &UndoMarker, has_begun: bool) -> Error {
    let id = &marker.own_id;
    let message = if has_begun {
        format!(
            "Only a part was taken back, as {id}. Run the undo again for the rest. It stopped at this: {error}"
        )
    } else if error.kind == ErrorKind::StateUnknown {
        format!("icefront cannot tell whether the undo, {id}, was made. It is safe to run it again")
    } else {
        return error;
    };
    error.reworded(ErrorKind::StateUnknown, message)
}

/// Returns what the audit says of each table that an undo changed.
fn audit_change(marker: &UndoMarker) -> AuditChange {
    Verb::Undo.alone().was(&marker.undone_id).to(&marker.own_id)
}
