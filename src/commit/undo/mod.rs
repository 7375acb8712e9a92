//! Takes back what an operation or a label committed. An undo is made of commits like any others: they need the
//! caller's privileges, obey rules, require each ref to be where it was seen, and are in the ledger.

mod empty;
mod plan;

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use self::plan::{TablePlan, Target};
use super::Commits;
use super::request::{Request, Undoing};
use crate::authorize::Call;
use crate::index::LedgerFilter;
use crate::model::{
    CommitStatus, Digest, Error, ErrorKind, Ident, Kind, LedgerEntry, ObjectId, OperationId, Privilege,
    Result, Verb,
};
use crate::policy::{Access, Permit};
use crate::upstream::Feature;
use crate::wire::admin::{LeftAlone, Undo, UndoReport};
use crate::wire::commit::Shape;
use crate::wire::json::{Body, to_json};

const MAX_COMMITS: u32 = 10_000;
const LOADS_AT_ONCE: usize = 4;
/// How many things a refusal names.
const MOST_NAMED: usize = 10;

/// An operation's commits by dataset, oldest first.
type Committed = BTreeMap<ObjectId, Vec<LedgerEntry>>;

impl Commits {
    pub async fn undo(&self, call: &Call, id: &OperationId, request: Undo) -> Result<UndoReport> {
        call.intends((!request.dry_run).then(|| Verb::Undo.alone().was(id)));
        let workspace = self.authorizer.read(call, |access| Ok(access.workspace.id)).await?;
        let (operation, committed) =
            (self.index.operation(workspace, id).await?, self.committed_under(workspace, id).await?);
        self.index.refresh().await?;
        let find = |access: &Access<'_>| {
            let is_known = |(dataset, entries): (&ObjectId, &Vec<LedgerEntry>)| {
                access.holds(*dataset, Privilege::ReadData)
                    || entries.iter().any(|entry| entry.opener == access.caller.id)
            };
            if !committed.iter().any(is_known) && !operation.as_ref().is_some_and(|one| access.is_party(one))
            {
                return Err(ErrorKind::NotFound.with(format!("Operation does not exist: {id}")));
            }
            access.shown(access.workspace);
            Ok((targets(access, &committed, request.partial)?, access.workspace.warehouse.clone()))
        };
        let ((targets, mut impossible), warehouse) = self.authorizer.read(call, find).await?;
        self.refuse_unready(id, &committed)?;

        let plans: Vec<_> =
            targets.into_iter().map(|target| self.plan_undo(call, target, request.dry_run)).collect();
        let mut plans: Vec<TablePlan> = stream::iter(plans).buffered(LOADS_AT_ONCE).try_collect().await?;
        plans.sort_by(|a, b| a.object.cmp(&b.object));
        let (mut tables, mut stays) = (Vec::new(), Vec::new());
        for plan in &mut plans {
            tables.append(&mut plan.refs);
            impossible.append(&mut plan.impossible);
            stays.append(&mut plan.stays);
        }
        plans.retain(|plan| plan.change.is_some());
        let atomic = plans.len() < 2 || self.upstream.warehouse(&warehouse).await?.has(Feature::Transactions);
        let plan = hex::encode(&Digest::of(&[to_json(&(&tables, &impossible)).as_bytes()]).0[..12]);
        let mut report = UndoReport { id: None, tables, atomic, impossible, stays, plan };
        refuse_unasked(id, &request, &report)?;
        if !request.dry_run && !plans.is_empty() {
            let own_id = format!("undo-{}", OperationId::generate()).parse()?;
            let undoing = Undoing { own_id, of: id.clone() };
            self.carry_out_undo(call, &undoing, &plans, atomic).await?;
            report.id = Some(undoing.own_id);
        }
        Ok(report)
    }

    async fn committed_under(&self, workspace: ObjectId, id: &OperationId) -> Result<Committed> {
        let filter =
            LedgerFilter { operation: Some(id.clone()), ..LedgerFilter::of(workspace, MAX_COMMITS + 1) };
        let mut entries = self.index.entries(filter).await?;
        if entries.chunk_by(|a, b| a.commit == b.commit).count() > MAX_COMMITS as usize {
            return Err(Error::bad_request(format!(
                "{id} has more than the {MAX_COMMITS} commits that an undo can take back"
            )));
        }
        entries.retain(|entry| entry.status != CommitStatus::Rejected);
        let mut committed = Committed::new();
        for entry in entries.into_iter().rev() {
            committed.entry(entry.dataset).or_default().push(entry);
        }
        for entries in committed.values_mut() {
            entries.sort_by_key(LedgerEntry::order);
        }
        Ok(committed)
    }

    fn refuse_unready(&self, id: &OperationId, committed: &Committed) -> Result<()> {
        let most = self.config.limits.transaction_tables;
        if committed.len() > most {
            return Err(Error::bad_request(format!(
                "{id} wrote more than the {most} tables that one undo can take back (icefront's limits.transaction_tables)"
            )));
        } else if committed.values().flatten().any(|entry| entry.status.is_open()) {
            return Err(ErrorKind::Conflict.with(format!(
                "A commit of {id} is not settled yet. Nothing was changed; try again in a minute"
            )));
        }
        Ok(())
    }

    async fn carry_out_undo(
        &self,
        call: &Call,
        undoing: &Undoing,
        plans: &[TablePlan],
        atomic: bool,
    ) -> Result<()> {
        for (done, batch) in plans.chunks(if atomic { plans.len() } else { 1 }).enumerate() {
            let (mut changes, mut lists) = (Vec::<Value>::new(), Vec::new());
            let discard = |lists: &[(&Permit, String)]| {
                for (permit, list) in lists {
                    self.leftovers.add(permit, list);
                }
            };
            for plan in batch {
                let (change, list) = self
                    .change_for(plan)
                    .await
                    .inspect_err(|_| discard(&lists))
                    .map_err(|error| stopped(error, undoing, done, plans.len()))?;
                changes.extend(change);
                lists.extend(list.map(|list| (&plan.permit, list)));
            }
            let (shape, body) = match batch {
                [one] => (Shape::One(Kind::Table, Ident::from_path(&one.object)?), json!(changes[0])),
                _ => (Shape::Transaction, json!({"table-changes": changes})),
            };
            let body = Body::new(body.to_string().into(), usize::MAX)?;
            // No client can send these bytes again, and a second undo looks at the tables anew.
            let request = Request {
                fingerprint: None,
                undoing: Some(undoing),
                ..Request::read(&self.config, call, &shape, &body)?
            };
            if let Err(error) = self.carry_out(request).await {
                discard(if error.kind == ErrorKind::StateUnknown { &[] } else { &lists });
                return Err(stopped(error, undoing, done, plans.len()));
            }
            for plan in batch {
                call.alters(
                    plan.permit.dataset().into(),
                    Verb::Undo.alone().was(&undoing.of).to(&undoing.own_id),
                );
            }
        }
        Ok(())
    }
}

/// The tables that the caller may take back, and what it may not even try. Only `partial` passes over a lack of privileges.
fn targets<'e>(
    access: &Access<'_>,
    committed: &'e Committed,
    partial: bool,
) -> Result<(Vec<Target<'e>>, Vec<LeftAlone>)> {
    let (mut targets, mut impossible) = (Vec::new(), Vec::new());
    for (id, entries) in committed {
        let moves_refs = entries.iter().any(|entry| !entry.evidence.refs.is_empty());
        let target = access.live_dataset(*id).and_then(|dataset| {
            let Some(dataset) = dataset else { return Ok(None) };
            let writing = access.writing_to(dataset)?;
            let privilege = if moves_refs && dataset.kind == Kind::Table {
                Privilege::WriteData
            } else {
                Privilege::ReadData
            };
            Ok(Some(Target {
                permit: writing.permit(dataset, privilege)?,
                party: writing.opener().clone(),
                entries,
            }))
        });
        let what = match target {
            Ok(Some(target)) => {
                targets.push(target);
                continue;
            }
            Ok(None) => "The table has been dropped".to_owned(),
            Err(refusal) if partial => refusal.message,
            Err(refusal) => return Err(refusal),
        };
        impossible.push(LeftAlone { object: access.path_of(*id).map(Into::into), what });
    }
    Ok((targets, impossible))
}

fn listed(all: &[String]) -> String {
    let more = all.len().checked_sub(MOST_NAMED + 1).map(|more| format!("and {} more", more + 1));
    all.iter().take(MOST_NAMED).cloned().chain(more).collect::<Vec<_>>().join("; ")
}

/// Refuses an undo that would do more, or less, than it was asked to.
fn refuse_unasked(id: &OperationId, request: &Undo, report: &UndoReport) -> Result<()> {
    let built_on = report.tables.iter().filter(|one| !request.force && !one.discards.is_empty());
    let built_on: Vec<_> = built_on
        .map(|one| format!("{} to {} of {}", one.discards.join(", "), one.r#ref, one.object))
        .collect();
    let named = |LeftAlone { object, what }: &LeftAlone| {
        object.as_ref().map_or(what.clone(), |object| format!("{object}: {what}"))
    };
    let impossible: Vec<_> = report.impossible.iter().filter(|_| !request.partial).map(named).collect();
    let reasons = [
        (!built_on.is_empty()).then(|| {
            format!(
                "Others have committed on top of {id}: {}. With `force`, their commits are discarded too.",
                listed(&built_on)
            )
        }),
        (!impossible.is_empty()).then(|| {
            format!(
                "Some of {id} cannot be taken back. {}. With `partial`, the rest is.",
                listed(&impossible)
            )
        }),
        request
            .plan
            .as_ref()
            .filter(|seen| **seen != report.plan)
            .map(|_| "The plan has changed since it was shown. Look at it again.".to_owned()),
    ];
    match reasons.into_iter().flatten().collect::<Vec<_>>().join(" ") {
        reasons if reasons.is_empty() => Ok(()),
        reasons => Err(ErrorKind::Conflict.with(format!("{reasons} Nothing was changed"))),
    }
}

/// The error of an undo whose commit failed, after `done` others had landed.
fn stopped(error: Error, undoing: &Undoing, done: usize, all: usize) -> Error {
    let id = &undoing.own_id;
    if done > 0 {
        return ErrorKind::StateUnknown.with(format!(
            "{done} of {all} tables were taken back, as {id}. Run the undo again for the rest. It stopped at this: {error}"
        ));
    } else if error.kind == ErrorKind::StateUnknown {
        return error.kind.with(format!(
            "icefront cannot tell whether the undo, {id}, was made. It is safe to run it again"
        ));
    }
    error
}
