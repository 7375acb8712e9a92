//! Records as the admin API shows them: objects as arrays of names, times in RFC 3339, 64-bit ids as strings.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::model::{
    AccessEvent, Dataset, Entry, Millis, ObjectId, OperationStatus, Principal, PrincipalId, Snapshot,
};
use crate::service::OperationReport;

fn time(at: impl Into<Option<Millis>>) -> Option<String> {
    at.into().map(|at| at.to_string())
}

/// An object's names now; `None` once it is gone for good.
fn names(snapshot: &Snapshot, id: ObjectId) -> Option<Vec<String>> {
    snapshot.object(id).map(|object| snapshot.path(object))
}

fn name(snapshot: &Snapshot, id: PrincipalId) -> Option<&str> {
    snapshot.principal(id).map(|principal| &*principal.name)
}

pub fn principal(principal: &Principal) -> Value {
    json!({
        "name": principal.name,
        "kind": principal.kind,
        "client_id": (!principal.secrets.is_empty()).then(|| principal.id.to_string()),
        "require_operation": principal.require_operation,
        "disabled": principal.disabled,
        "created_at": time(principal.created_at),
    })
}

pub fn operation(snapshot: &Snapshot, report: &OperationReport) -> Value {
    let commits: Vec<_> =
        report.commits.iter().map(|(entry, named)| commit(snapshot, entry, *named)).collect();
    let Some(operation) = &report.operation else {
        return json!({"id": report.id, "status": "label", "commits": commits});
    };
    let lapsed = operation.status == OperationStatus::Open && operation.lease_until.has_passed();
    json!({
        "id": report.id,
        "status": if lapsed { OperationStatus::Expired } else { operation.status },
        "opener": operation.opener.name,
        "executor": name(snapshot, operation.executor),
        "targets": operation.targets,
        "inputs": report.inputs,
        "once": operation.once,
        "opened_at": time(operation.opened_at),
        "lease_until": time(operation.lease_until),
        "ended_at": time(operation.ended_at),
        "commits": commits,
    })
}

pub fn commit(snapshot: &Snapshot, entry: &Entry, named: bool) -> Value {
    json!({
        "id": entry.commit,
        "dataset": names(snapshot, entry.dataset).filter(|_| named),
        "dataset_id": entry.dataset,
        "status": entry.status,
        "snapshot_ids": entry.evidence.snapshots.iter().map(|added| added.id.to_string()).collect::<Vec<_>>(),
        "operation_id": entry.operation,
        "rule": entry.rule,
        "opener": entry.opener_name,
        "executor": entry.executor_name,
        "engine": entry.engine,
        "change": entry.change,
        "request_id": entry.request_id,
        "created_at": time(entry.created_at),
        "settled_at": time(entry.settled_at),
    })
}

pub fn dropped(snapshot: &Snapshot, dataset: &Arc<Dataset>) -> Value {
    let pending = dataset.pending();
    json!({
        "id": dataset.id,
        "dataset": snapshot.path(dataset.into()),
        "kind": dataset.kind,
        "dropped_by": name(snapshot, pending.actor),
        "dropped_at": time(pending.since),
        "kept_until": time(pending.due),
    })
}

pub fn event(snapshot: &Snapshot, event: &AccessEvent) -> Value {
    json!({
        "id": event.id,
        "at": time(event.at),
        "principal": event.principal,
        "on_behalf_of": event.on_behalf_of,
        "action": event.action,
        "object": event.object.map_or_else(|| Some(event.names.clone()), |id| names(snapshot, id)),
        "object_id": event.object,
        "privilege": event.privilege,
        "outcome": event.outcome,
        "operation_id": event.operation,
        "request_id": event.request_id,
        "count": event.count,
    })
}
