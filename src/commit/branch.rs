//! Commits that are made through a branch's mount, and icefront's own commits for a branch.
//!
//! To an engine, a branch's ref is `main`. So its commit is rewritten, and then takes the usual path.

use std::sync::Arc;

use icefront_core::access::{Access, Permit};
use icefront_core::branches::{Branch, Fork};
use icefront_core::catalog::{Ident, Kind};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::MAIN;
use icefront_core::mounts::{At, Shown};
use icefront_core::operations::OperationId;
use icefront_core::principals::Caller;
use icefront_core::protocol::commit::{CommitTarget, TableCommit};
use icefront_core::protocol::json::Body;
use icefront_core::protocol::splice::Splice;
use icefront_core::protocol::table_state::Ref;
use icefront_upstream::Outcome;
use serde_json::{Value, json};
use tokio::time::timeout_at;

use super::authorize::Authorized;
use super::check::Checked;
use super::errors::{is_conflict, not_sent, state_unknown_after, too_late};
use super::forwarded::{Entries, Forwarded};
use super::request::Request;
use super::resend::EarlierAttempt;
use super::{Commits, Committed, Interrupted, Stop};
use crate::authorize::Call;

/// A move of one ref of one table, which icefront makes itself.
pub(crate) struct RefChange<'p> {
    pub table: &'p Permit,
    pub name: String,
    pub from: Option<i64>,
    pub to: Option<Ref>,
}

impl RefChange<'_> {
    fn to_json(&self, identifier: &Ident) -> Value {
        let Self { name, from, .. } = self;
        let removal = || json!({"action": "remove-snapshot-ref", "ref-name": name});
        json!({
            "identifier": identifier,
            "requirements": [{"type": "assert-ref-snapshot-id", "ref": name, "snapshot-id": from}],
            "updates": [self.to.as_ref().map_or_else(removal, |to| to.to_update(name))],
        })
    }
}

/// A commit that icefront makes for a branch.
struct OwnCommit<'p> {
    shape: CommitTarget,
    body: Value,
    tables: Vec<&'p Permit>,
    operation: OperationId,
}

/// Finds the dataset of `main` that a change is for. `None` if it is one of the branch's own.
fn dataset_of_main(access: &Access<'_>, change: &TableCommit<'_>) -> Result<Option<Permit>> {
    if change.updates.creates {
        return Ok(None);
    }
    let dataset = access.dataset(&change.ident, change.kind)?;
    if dataset.branch.is_some() {
        access.audit_read(dataset);
        return Ok(None);
    }
    if change.kind == Kind::View {
        return Err(Error::bad_request(format!(
            "A branch cannot replace {}, since it shares that view with main. Drop it on the branch, and create another",
            change.ident
        )));
    }
    let permit = access
        .writing_to(dataset)?
        .permit(dataset, Privilege::WriteData)?;
    if !dataset.lifecycle.is_live() {
        return Err(Error::bad_request(format!(
            "main has rebuilt or dropped {} since the branch was made, so a write could never be published. Make a new branch",
            change.ident
        )));
    }
    Ok(Some(permit))
}

impl Commits {
    /// Makes an engine's commit on the branch that it has mounted.
    pub(super) async fn commit_on_branch(
        &self,
        request: Request<'_>,
        shape: &CommitTarget,
    ) -> Result<Committed> {
        let (body, forked) = match self.rewrite_for_branch(&request).await {
            Ok(rewritten) => rewritten,
            // The first attempt may have landed, and been published since.
            Err(refusal) => {
                return match self
                    .check_resend(&request, Stop::Refused(not_sent(refusal.clone())))
                    .await?
                {
                    EarlierAttempt::Landed(committed) => Ok(committed),
                    _ => Err(not_sent(refusal)),
                };
            }
        };
        let rewritten = Request {
            fingerprint: request.fingerprint,
            ..Request::read(&self.config, request.call, shape, &body)?
        };
        let mut committed = self.run(rewritten).await?;

        // An answer that is cut down to one commit has no end of its own, and needs no edit.
        if let [permit] = &forked[..]
            && let Some(table) = committed.table.take_if(|table| !table.tail.is_empty())
        {
            let shown = self.loader.commit_answer_for_mount(permit, table).await;
            committed.table = Some(shown.map_err(state_unknown_after)?);
        }
        Ok(committed)
    }

    /// Returns the body with the branch's ref in place of `main`, and the tables that now have that.
    async fn rewrite_for_branch(&self, request: &Request<'_>) -> Result<(Body, Vec<Permit>)> {
        let find = |access: &Access<'_>| {
            let tables = request
                .changes
                .iter()
                .map(|change| dataset_of_main(access, change));
            Ok((tables.collect::<Result<Vec<_>>>()?, access.caller.clone()))
        };
        let ((tables, caller), _) = self.authorizer.write(request.call, find).await?;

        let mut splice = Splice::new(request.body.bytes());
        for (change, permit) in request.changes.iter().zip(&tables) {
            let Some((permit, Shown::OnBranch(branch))) = permit
                .as_ref()
                .and_then(|permit| Some((permit, permit.shown()?)))
            else {
                continue;
            };
            let mounted = self.loader.mounted(permit, At::Branch(branch.id)).await?;
            let shown = mounted.state().await?;
            change.rewrite_for_branch(&mut splice, &branch.ref_name(), &shown)?;

            let base = shown.head(MAIN);
            if permit.fork_of(branch).is_none_or(|fork| !fork.is_written) {
                self.authorizer
                    .note_fork(
                        permit,
                        branch,
                        Fork {
                            base,
                            is_written: true,
                        },
                    )
                    .await?;
            }
            match base {
                None => {
                    self.give_main_a_snapshot(&caller, &change.ident, permit, branch)
                        .await?;
                }
                Some(base) if !mounted.has_ref => {
                    self.create_ref(request.call, &change.ident, permit, branch, base)
                        .await?;
                }
                Some(_) => {}
            }
        }
        Ok((
            Body::new(splice.finish(), usize::MAX)?,
            tables.into_iter().flatten().collect(),
        ))
    }

    /// Keeps DuckDB from showing a branch's rows on a `main` that has no snapshot.
    async fn give_main_a_snapshot(
        &self,
        by: &Caller,
        ident: &Ident,
        permit: &Permit,
        branch: &Branch,
    ) -> Result<()> {
        let table = self.upstream.table_state(permit).await?;
        if table.head(MAIN).is_some() {
            return Ok(());
        }
        let snapshot = self.write_empty_snapshot(permit, &table).await?;
        let body = json!({
            "requirements": [{"type": "assert-ref-snapshot-id", "ref": MAIN, "snapshot-id": null}],
            "updates": [
                {"action": "add-snapshot", "snapshot": snapshot},
                Ref::new(snapshot.snapshot_id, false).to_update(MAIN),
            ],
        });
        let commit = OwnCommit {
            shape: CommitTarget::One(Kind::Table, ident.clone()),
            body,
            tables: vec![permit],
            operation: OperationId::generate(),
        };
        match self.commit_own(branch, by, commit).await {
            // A writer has given it one first.
            Err(error) if is_conflict(&error) => {
                self.discard_manifest_list(permit, &snapshot.manifest_list);
                Ok(())
            }
            committed => committed,
        }
    }

    /// Gives a table a branch's ref, by a commit of its own. An append that follows can then be
    /// rebased and undone as any other.
    async fn create_ref(
        &self,
        call: &Call,
        ident: &Ident,
        table: &Permit,
        branch: &Arc<Branch>,
        base: i64,
    ) -> Result<()> {
        let change = RefChange {
            table,
            name: branch.ref_name(),
            from: None,
            to: Some(Ref::new(base, false)),
        };
        let body = Body::new(change.to_json(ident).to_string().into(), usize::MAX)?;
        let request = Request {
            fingerprint: None,
            own_id: Some(OperationId::generate()),
            ..Request::read(
                &self.config,
                call,
                &CommitTarget::One(Kind::Table, ident.clone()),
                &body,
            )?
        };
        match self.run(request).await {
            // Another writer has created it first.
            Err(error) if !is_conflict(&error) => Err(error),
            _ => {
                call.audit_step_done();
                Ok(())
            }
        }
    }

    /// Moves refs in one commit, for a branch's publish or its end.
    pub(crate) async fn move_refs(
        &self,
        branch: &Branch,
        by: &Caller,
        operation: OperationId,
        changes: &[RefChange<'_>],
    ) -> Result<()> {
        let mut bodies = Vec::new();
        let mut shape = CommitTarget::Transaction;
        for change in changes {
            let ident = Ident::from_path(&change.table.path())?;
            bodies.push(change.to_json(&ident));
            if changes.len() == 1 {
                shape = CommitTarget::One(Kind::Table, ident);
            }
        }
        let body = match &bodies[..] {
            [only] => only.clone(),
            all => json!({"table-changes": all}),
        };
        let tables = changes.iter().map(|change| change.table).collect();
        self.commit_own(
            branch,
            by,
            OwnCommit {
                shape,
                body,
                tables,
                operation,
            },
        )
        .await
    }

    /// What the commit is for has been allowed and judged, so no privilege and no rule is asked.
    async fn commit_own(&self, branch: &Branch, by: &Caller, commit: OwnCommit<'_>) -> Result<()> {
        let OwnCommit {
            shape,
            body,
            tables,
            operation,
        } = commit;
        let body = Body::new(body.to_string().into(), usize::MAX)?;
        let call = Call::own("branch", branch.id);
        let request = Request {
            fingerprint: None,
            own_id: Some(operation),
            ..Request::read(&self.config, &call, &shape, &body)?
        };

        let authorized = Authorized::own(by, by, tables.iter().copied());
        let checked = Checked::own(authorized.stamp(&self.config.commits, &request, &[])?);
        let (recorded, held) = match self.record(&request, checked).await {
            Ok(recorded) => recorded,
            Err(Interrupted::Stopped(Stop::Refused(error) | Stop::NoLedger(_, error))) => {
                return Err(not_sent(error));
            }
            Err(_) => {
                return Err(ErrorKind::Unavailable
                    .with("The ledger did not take the commit. Nothing was changed"));
            }
        };
        let getting_ready = async {
            let (lock, _) = self.lock_tables(&request, &recorded, held).await?;
            Ok((lock, self.upstream.warehouse(tables[0].warehouse()).await?))
        };
        let mut lock = None;
        let outcome = match timeout_at(request.deadline, getting_ready).await {
            Ok(Ok((held, warehouse))) => {
                lock = Some(held);
                self.send(&request, &recorded, &warehouse, None, &mut lock)
                    .await
            }
            Ok(Err(refusal)) => Outcome::Refused(not_sent(refusal)),
            Err(_) => Outcome::Refused(too_late()),
        };
        let forwarded = Forwarded::without_claims(outcome, Entries::from(&recorded.entries), lock);
        self.settle(&recorded, forwarded).await.map(drop)
    }
}
