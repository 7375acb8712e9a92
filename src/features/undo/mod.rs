//! Takes back what an operation or a label did. Refs go back by commits like any others: they need
//! the caller's privileges, obey rules, require each ref to be where it was seen, and are in the
//! ledger. Names go back by one change to the Index.

mod activity;
mod apply;
mod authorize;
pub mod cli;
mod commit_body;
mod conflicts;
pub(super) mod earlier;
mod empty;
mod names;
mod plan;
mod refs;
pub mod types;

use std::mem;
use std::sync::Arc;

use icefront_core::audit::Verb;
use icefront_core::catalog::Digest;
use icefront_core::error::Result;
use icefront_core::operations::OperationId;
use icefront_core::protocol::json::to_json;
use icefront_files::Files;
use icefront_index::Index;
use icefront_runtime::config::Config;
use icefront_upstream::{Feature, Upstream};

use self::authorize::Authorized;
use self::types::{Undo, UndoReport};
use crate::authorize::{Authorizer, Call};
use crate::commit::{Commits, UndoMarker};
use crate::components::Components;
use crate::datasets::Datasets;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::Json;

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

/// Plans undos and carries them out.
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
    /// Plans the undo of what was done under `id`, and carries it out unless this is a dry run.
    async fn undo(&self, call: &Call, id: &OperationId, request: Undo) -> Result<UndoReport> {
        call.audit_intent((!request.dry_run).then(|| Verb::Undo.alone().was(id)));
        let (activity, warehouse) = self.find_activity(call, id, request.partial).await?;
        let histories = &activity.names;
        let Authorized {
            names,
            destinations,
            targets,
            mut impossible,
        } = self
            .authorizer
            .read(call, |access| {
                self.authorize(access, &activity, request.partial)
            })
            .await?;

        let mut plans = self.plan_tables(call, targets, request.dry_run).await?;
        let mut tables = Vec::new();
        let mut stays = Vec::new();
        for plan in &mut plans {
            tables.append(&mut plan.refs);
            impossible.extend(mem::take(&mut plan.impossible));
            stays.extend(mem::take(&mut plan.stays));
        }
        plans.retain(|plan| plan.change.is_some());
        let moves = self
            .describe_moves(id, &names, histories, destinations, activity.spans_recovery)
            .await?;

        let in_one_commit = plans.len() < 2 || self.has_transactions(&warehouse).await?;
        let atomic = in_one_commit && (plans.is_empty() || moves.is_empty());
        let digest = Digest::of(&[to_json(&(&tables, &moves, &impossible)).as_bytes()]);
        let mut report = UndoReport {
            id: None,
            undone_by: activity.earlier_undos.latest.clone(),
            tables,
            names: moves,
            atomic,
            impossible,
            stays,
            plan: hex::encode(&digest.0[..12]),
        };
        conflicts::check(id, &request, &report)?;
        if request.dry_run || report.changes_nothing() {
            return Ok(report);
        }

        let marker = UndoMarker {
            own_id: format!("undo-{}", OperationId::generate()).parse()?,
            undone_id: id.clone(),
        };
        self.index
            .begin_undo(activity.workspace, &marker.own_id, id)
            .await?;
        self.apply(call, &marker, plans, &names, histories, in_one_commit)
            .await?;
        if report.impossible.is_empty() {
            // Without this the undo counts as a partial one, and the ledger has what it did.
            let _ = self.index.complete_undo(&marker.own_id).await;
        }
        report.id = Some(marker.own_id);
        Ok(report)
    }

    async fn has_transactions(&self, warehouse: &str) -> Result<bool> {
        let warehouse = self.upstream.warehouse(warehouse).await?;
        Ok(warehouse.has(Feature::Transactions))
    }
}
