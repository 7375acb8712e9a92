//! Takes back what an operation or a label did. Refs go back by commits like any others: they need the caller's
//! privileges, obey rules, require each ref to be where it was seen, and are in the ledger. Names go back by one change
//! to the Index.

pub mod cli;
mod empty;
mod names;
mod plan;
pub mod types;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use icefront_core::access::{Access, Permit};
use icefront_core::audit::{AuditChange, Verb};
use icefront_core::catalog::{Digest, Ident, Kind, ObjectId, ObjectPath};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::operations::OperationId;
use icefront_core::protocol::commit::Shape;
use icefront_core::protocol::json::{Body, to_json};
use icefront_core::undo::{NameHistories, NameMove, NamePlan};
use icefront_files::Files;
use icefront_index::{Index, LedgerFilter};
use icefront_runtime::config::Config;
use icefront_upstream::{Feature, Upstream};
use serde_json::{Value, json};

use self::plan::{TablePlan, Target};
use self::types::{LeftAlone, Undo, UndoReport};
use crate::authorize::{Authorizer, Call};
use crate::commit::{Commits, Undoing};
use crate::components::Components;
use crate::datasets::Datasets;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::Json;

const MAX_COMMITS: u32 = 10_000;
const LOADS_AT_ONCE: usize = 4;
/// How many things a refusal names.
const MOST_NAMED: usize = 10;

endpoints! {
    service: UndoService,

    /// Take back what an operation or a label committed. Needs `TABLE_WRITE_DATA` on each table
    /// whose refs it moved.
    UndoOperation {
        route: Post "/operations/{id}/undo" as "undo_operation",
        takes: Json<Undo>,
        gives: OK UndoReport,
        handler: |service, request, body|
            service.undo(request.call, &request.operation_id()?, body),
    }
}

pub struct UndoService {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    datasets: Arc<Datasets>,
    files: Arc<Files>,
    commits: Arc<Commits>,
}

impl Service for UndoService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            config: components.config.clone(),
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            upstream: components.upstream.clone(),
            datasets: components.datasets.clone(),
            files: components.files.clone(),
            commits: components.commits.clone(),
        })
    }
}

impl UndoService {
    pub async fn undo(&self, call: &Call, id: &OperationId, request: Undo) -> Result<UndoReport> {
        call.intends((!request.dry_run).then(|| Verb::Undo.alone().was(id)));
        let (run, warehouse) = self.find_run(call, id, request.partial).await?;
        let Allowed {
            names,
            mut destinations,
            targets,
            mut impossible,
        } = self
            .authorizer
            .read(call, |access| self.allowed(access, &run, request.partial))
            .await?;

        let plans: Vec<_> = targets
            .into_iter()
            .map(|target| self.plan_undo(call, target, request.dry_run))
            .collect();
        let mut plans: Vec<TablePlan> = stream::iter(plans)
            .buffered(LOADS_AT_ONCE)
            .try_collect()
            .await?;
        plans.sort_by(|a, b| a.object.cmp(&b.object));
        let mut tables = Vec::new();
        let mut stays = Vec::new();
        for plan in &mut plans {
            tables.append(&mut plan.refs);
            impossible.append(&mut plan.impossible);
            stays.append(&mut plan.stays);
        }
        plans.retain(|plan| plan.change.is_some());
        let mut moves = Vec::new();
        for (dataset, moved) in &names.moves {
            let mut row = self
                .describe_move(id, moved, &run.names[dataset], destinations.remove(dataset))
                .await?;
            if run.spans_recovery && row.to.is_none() && moved.dataset().kind == Kind::Table {
                row.discards
                    .push("any commit that the ledger lost when the Index was restored".to_owned());
            }
            moves.push(row);
        }
        moves.sort_by_cached_key(|moved| {
            (
                moved.from.clone().or(moved.to.clone()),
                moved.from.is_none(),
            )
        });

        let together = plans.len() < 2
            || self
                .upstream
                .warehouse(&warehouse)
                .await?
                .has(Feature::Transactions);
        let atomic = together && (plans.is_empty() || moves.is_empty());
        let plan = hex::encode(
            &Digest::of(&[to_json(&(&tables, &moves, &impossible)).as_bytes()]).0[..12],
        );
        let mut report = UndoReport {
            id: None,
            tables,
            names: moves,
            atomic,
            impossible,
            stays,
            plan,
        };
        refuse_unasked(id, &request, &report)?;
        if !request.dry_run && !report.changes_nothing() {
            let own_id = format!("undo-{}", OperationId::generate()).parse()?;
            let undoing = Undoing {
                own_id,
                of: id.clone(),
            };
            self.carry_out_undo(call, &undoing, plans, (&names, &run.names), together)
                .await?;
            report.id = Some(undoing.own_id);
        }
        Ok(report)
    }

    /// What was done under an id, if the caller may know of it and it is settled. Also returns the warehouse.
    async fn find_run(
        &self,
        call: &Call,
        id: &OperationId,
        partial: bool,
    ) -> Result<(Run, String)> {
        let workspace = self
            .authorizer
            .read(call, |access| Ok(access.workspace.id))
            .await?;
        let operation = self.index.operation(workspace, id).await?;
        let committed = self.committed_under(workspace, id).await?;
        let names = self.names_under(workspace, id).await?;
        let recovered_at = self.index.recovered_at().await?;
        let spans_recovery = committed
            .values()
            .flatten()
            .any(|entry| entry.created_at < recovered_at)
            || names.values().any(|history| history.since < recovered_at);
        let mut run = Run {
            committed,
            names,
            spans_recovery,
        };
        self.index.refresh().await?;
        let find = |access: &Access<'_>| {
            let mut datasets = run.committed.keys().chain(run.names.keys());
            let is_known = datasets.any(|dataset| access.holds(*dataset, Privilege::ReadData))
                || run
                    .committed
                    .values()
                    .flatten()
                    .any(|entry| entry.opener == access.caller.id)
                || run
                    .names
                    .values()
                    .any(|history| history.by.contains(&*access.caller.name))
                || operation.as_ref().is_some_and(|one| access.is_party(one));
            if !is_known {
                return Err(ErrorKind::NotFound.with(format!("Operation does not exist: {id}")));
            }
            access.audit_read(access.workspace);
            Ok((
                access.plan_names(&run.names, partial)?,
                access.workspace.warehouse.clone(),
            ))
        };
        let (draft, warehouse) = self.authorizer.read(call, find).await?;
        self.refuse_unready(id, &run.committed)?;
        self.check_undrops(&draft, &mut run.names).await?;
        Ok((run, warehouse))
    }

    fn allowed<'e>(&self, access: &Access<'_>, run: &'e Run, partial: bool) -> Result<Allowed<'e>> {
        let names = access.plan_names(&run.names, partial)?;
        let mut impossible = names::obstacles(access, &names, &run.names);
        impossible.extend(
            run.spans_recovery.then(|| LeftAlone {
                object: None,
                what: "The Index was restored after it began, and lacks whatever it did since the backup"
                    .to_owned(),
            }),
        );
        let mut in_place = Vec::new();
        let mut undropped = Vec::new();
        for (id, entries) in &run.committed {
            match run.names.get(id) {
                // A table that the run brought in is dropped whole, so that undoing the undo brings it back whole.
                Some(history) if history.before.is_none() => {}
                Some(_) if names.impossible.contains_key(id) => {}
                Some(_) if names.moves.get(id).is_some_and(NameMove::is_undrop) => {
                    undropped.push((id, entries));
                }
                None if entries.iter().any(|entry| entry.evidence.creates) => {
                    impossible.push(LeftAlone {
                        object: access.path_of(*id).map(Into::into),
                        what: "The Index does not say what had its name before it was created"
                            .to_owned(),
                    })
                }
                _ => in_place.push((id, entries)),
            }
        }
        let mut targets = find_targets(access, &in_place, partial, &mut impossible)?;
        let changes = self.name_changes(access, &names, &run.names);
        targets.extend(access.after(&changes, |after| {
            find_targets(after, &undropped, partial, &mut impossible)
        })?);
        let destination = |(id, moved): (&ObjectId, &NameMove)| {
            moved
                .to
                .as_ref()
                .map(|(schema, name)| (*id, access.path_in(schema, name).into()))
        };
        Ok(Allowed {
            destinations: names.moves.iter().filter_map(destination).collect(),
            names,
            targets,
            impossible,
        })
    }

    async fn committed_under(&self, workspace: ObjectId, id: &OperationId) -> Result<Committed> {
        let filter = LedgerFilter {
            operation: Some(id.clone()),
            ..LedgerFilter::of(workspace, MAX_COMMITS + 1)
        };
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
        } else if committed
            .values()
            .flatten()
            .any(|entry| entry.status.is_open())
        {
            return Err(ErrorKind::Conflict.with(format!(
                "A commit of {id} is not settled yet. Nothing was changed; try again in a minute"
            )));
        }
        Ok(())
    }

    /// Refs go first, since they are what others may have moved. Those of a table that is undropped wait for its name.
    async fn carry_out_undo(
        &self,
        call: &Call,
        undoing: &Undoing,
        plans: Vec<TablePlan>,
        (names, histories): (&NamePlan, &NameHistories),
        together: bool,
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
        let batch_size = if together { usize::MAX } else { 1 };
        let mut has_begun = false;
        let steps = async {
            for batch in first.chunks(batch_size) {
                self.move_refs(call, undoing, batch).await?;
                has_begun = true;
            }
            if !names.moves.is_empty() {
                for moved in names.moves.values() {
                    call.alters(moved.dataset().into(), audit_change(undoing));
                }
                self.move_names(call, &undoing.own_id, names, histories)
                    .await?;
                has_begun = true;
            }
            for batch in later.chunks(batch_size) {
                self.move_refs(call, undoing, batch).await?;
            }
            Ok(())
        };
        steps
            .await
            .map_err(|error| stopped(error, undoing, has_begun))
    }

    /// Takes back the refs of some tables in one commit.
    async fn move_refs(&self, call: &Call, undoing: &Undoing, batch: &[TablePlan]) -> Result<()> {
        let mut changes = Vec::<Value>::new();
        let mut lists = Vec::new();
        let discard = |lists: &[(&Permit, String)]| {
            for (permit, list) in lists {
                self.commits.discard_manifest_list(permit, list);
            }
        };
        for plan in batch {
            let (change, list) = self
                .change_for(plan)
                .await
                .inspect_err(|_| discard(&lists))?;
            changes.extend(change);
            lists.extend(list.map(|list| (&plan.permit, list)));
        }
        let (shape, body) = match batch {
            [one] => (
                Shape::One(Kind::Table, Ident::from_path(&one.object)?),
                json!(changes[0]),
            ),
            _ => (Shape::Transaction, json!({"table-changes": changes})),
        };
        let body = Body::new(body.to_string().into(), usize::MAX)?;
        if let Err(error) = self.commits.commit_undo(call, &shape, &body, undoing).await {
            discard(if error.kind == ErrorKind::StateUnknown {
                &[]
            } else {
                &lists
            });
            return Err(error);
        }
        for plan in batch {
            call.alters(plan.permit.dataset().into(), audit_change(undoing));
        }
        Ok(())
    }
}

/// An operation's commits by dataset, oldest first.
type Committed = BTreeMap<ObjectId, Vec<LedgerEntry>>;

/// All that was done under an id.
struct Run {
    committed: Committed,
    names: NameHistories,
    /// Whether the Index has been recovered since it began, and so may lack some of what it and others did.
    spans_recovery: bool,
}

/// What the caller may take back of a run, before the upstream has been asked about any ref.
struct Allowed<'e> {
    names: NamePlan,
    /// The names that each move leads to.
    destinations: BTreeMap<ObjectId, ObjectPath>,
    targets: Vec<Target<'e>>,
    impossible: Vec<LeftAlone>,
}

/// The tables whose refs the caller may take back. Only `partial` passes over a lack of privileges.
fn find_targets<'e>(
    access: &Access<'_>,
    committed: &[(&ObjectId, &'e Vec<LedgerEntry>)],
    partial: bool,
    impossible: &mut Vec<LeftAlone>,
) -> Result<Vec<Target<'e>>> {
    let mut targets = Vec::new();
    for &(id, entries) in committed {
        let moves_refs = entries.iter().any(|entry| !entry.evidence.refs.is_empty());
        let target = access.live_dataset(*id).and_then(|dataset| {
            let Some(dataset) = dataset else {
                return Ok(None);
            };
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
        impossible.push(LeftAlone {
            object: access.path_of(*id).map(Into::into),
            what,
        });
    }
    Ok(targets)
}

fn listed(all: &[String]) -> String {
    let more = all
        .len()
        .checked_sub(MOST_NAMED + 1)
        .map(|more| format!("and {} more", more + 1));
    all.iter()
        .take(MOST_NAMED)
        .cloned()
        .chain(more)
        .collect::<Vec<_>>()
        .join("; ")
}

/// Refuses an undo that would do more, or less, than it was asked to.
fn refuse_unasked(id: &OperationId, request: &Undo, report: &UndoReport) -> Result<()> {
    let on_refs = report
        .tables
        .iter()
        .map(|one| (&one.discards, format!("{} of {}", one.r#ref, one.object)));
    let on_tables = report
        .names
        .iter()
        .filter_map(|one| Some((&one.discards, one.from.as_ref()?.to_string())));
    let built_on: Vec<_> = (on_refs.chain(on_tables))
        .filter(|(others, _)| !request.force && !others.is_empty())
        .map(|(others, place)| format!("{} to {place}", others.join(", ")))
        .collect();
    let named = |LeftAlone { object, what }: &LeftAlone| {
        object
            .as_ref()
            .map_or(what.clone(), |object| format!("{object}: {what}"))
    };
    let impossible: Vec<_> = report
        .impossible
        .iter()
        .filter(|_| !request.partial)
        .map(named)
        .collect();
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

/// The error of an undo in which a step failed.
fn stopped(error: Error, undoing: &Undoing, has_begun: bool) -> Error {
    let id = &undoing.own_id;
    if has_begun {
        return ErrorKind::StateUnknown.with(format!(
            "Only a part was taken back, as {id}. Run the undo again for the rest. It stopped at this: {error}"
        ));
    } else if error.kind == ErrorKind::StateUnknown {
        return error.kind.with(format!(
            "icefront cannot tell whether the undo, {id}, was made. It is safe to run it again"
        ));
    }
    error
}

/// What the audit says of each table that an undo changed.
fn audit_change(undoing: &Undoing) -> AuditChange {
    Verb::Undo.alone().was(&undoing.of).to(&undoing.own_id)
}
