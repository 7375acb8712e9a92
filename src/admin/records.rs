use icefront_core::audit::{AccessOutcome, AuditChange, Effect};
use icefront_core::catalog::{CommitId, Ident, ObjectId, ObjectKind, ObjectPath};
use icefront_core::grants::Privilege;
use icefront_core::ledger::{CommitStatus, IdSource, LedgerEntry};
use icefront_core::operations::OperationId;
use icefront_core::rules::CheckResult;
use icefront_core::time::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::input::{Count, Limit, query};

query!(LedgerQuery {
    on: ObjectPath,
    /// Only those that are pending or unknown.
    unsettled: bool,
    /// The last id of the page before.
    before: Option<String>,
    limit: Limit,
});

/// What one commit did to one dataset.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Commit {
    pub id: CommitId,
    /// Its names now. Null if it is gone for good, or hidden from the caller.
    #[schema(required)]
    pub dataset: Option<ObjectPath>,
    pub dataset_id: ObjectId,
    pub status: CommitStatus,
    pub snapshot_ids: Vec<String>,
    pub operation_id: OperationId,
    /// Where the operation id came from.
    pub rule: IdSource,
    pub opener: String,
    pub executor: String,
    pub engine: String,
    /// `create`, a snapshot's operation such as `append`, or `metadata`.
    pub change: String,
    /// What it did besides adding snapshots to `main`, such as `set branch main to 123` or `expire 2 snapshots`.
    #[serde(default)]
    pub updates: Vec<String>,
    /// What the table's expectations said to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<CheckResult>,
    /// Whether it came on an older snapshot, and was forwarded on top of the newest.
    #[serde(default)]
    pub rebased: bool,
    pub request_id: String,
    pub created_at: Time,
    #[schema(required)]
    pub settled_at: Option<Time>,
}

impl Commit {
    pub fn new(entry: &LedgerEntry, dataset: Option<Vec<String>>) -> Self {
        Self {
            id: entry.commit,
            dataset: dataset.map(ObjectPath),
            dataset_id: entry.dataset,
            status: entry.status,
            snapshot_ids: entry
                .evidence
                .snapshots
                .iter()
                .map(|added| added.id.to_string())
                .collect(),
            operation_id: entry.operation.clone(),
            rule: entry.id_source,
            opener: entry.opener_name.clone(),
            executor: entry.executor_name.clone(),
            engine: entry.engine.clone(),
            change: entry.change.clone(),
            updates: entry.evidence.updates.clone(),
            checks: entry.evidence.checks.clone(),
            rebased: entry.evidence.rebase.is_some(),
            request_id: entry.request_id.clone(),
            created_at: entry.created_at.into(),
            settled_at: entry.settled_at.map(Time),
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CommitList {
    pub commits: Vec<Commit>,
}

query!(EventsQuery {
    on: ObjectPath,
    /// Also those on everything in the object, and on names in it that led nowhere.
    below: bool,
    /// Only this principal's.
    principal: Option<String>,
    outcome: Option<AccessOutcome>,
    effect: Option<Effect>,
    /// Only breaches of rules.
    breaches: bool,
    /// Leaves out the allowed requests that only looked at the catalog through this API, as the explorer's do.
    without_browsing: bool,
    /// From this moment on.
    since: Option<Time>,
    /// Before this moment.
    until: Option<Time>,
    /// The last id of the page before.
    before: Option<String>,
    limit: Limit,
});

/// One decision of who may do what.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Event {
    pub id: String,
    pub at: Time,
    pub principal: String,
    /// The opener of the operation that the principal acted under.
    #[schema(required)]
    pub on_behalf_of: Option<String>,
    /// The route's name, such as `load_table`.
    pub action: String,
    /// Its names now, or names that led nowhere. Null if it is gone for good.
    #[schema(required)]
    pub object: Option<ObjectPath>,
    /// The full name that it had when it went, if it is gone for good.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former_name: Option<String>,
    #[schema(required)]
    pub object_id: Option<ObjectId>,
    /// Null where seeing the object was all that it took.
    #[schema(required)]
    pub privilege: Option<Privilege>,
    /// `hidden` means that it exists, and that the caller was told that it does not.
    pub outcome: AccessOutcome,
    #[schema(required)]
    pub operation_id: Option<OperationId>,
    pub request_id: String,
    /// Equal reads within a second share one event.
    pub count: i64,
    /// What came of a request to change something. Null for a read.
    #[schema(required)]
    pub effect: Option<Effect>,
    /// What the request changed, or asked to.
    #[serde(default)]
    pub changes: Vec<AuditChange>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct EventList {
    pub events: Vec<Event>,
}

query!(HistoryQuery {
    on: Ident,
    /// Only this snapshot.
    snapshot: Option<i64>,
});

/// A snapshot, and who wrote it. `operation_id` and `principal` are what its stamp says. `status`, `executor` and
/// `engine` are from the ledger; without them, anyone who could write the files could have made the stamp.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct WrittenSnapshot {
    pub snapshot_id: String,
    pub at: Time,
    pub current: bool,
    /// Whether it is the current snapshot or an ancestor of it. One that was rolled back, or is on a branch, is not.
    #[serde(default)]
    pub on_main: bool,
    #[schema(required)]
    pub change: Option<String>,
    /// In the whole table's data files.
    #[schema(required)]
    pub rows: Option<i64>,
    /// If not, delete files may hide some of them, and `rows` is an upper bound.
    #[serde(default)]
    pub rows_exact: bool,
    #[schema(required)]
    pub operation_id: Option<String>,
    #[schema(required)]
    pub principal: Option<String>,
    #[schema(required)]
    pub status: Option<CommitStatus>,
    #[schema(required)]
    pub executor: Option<String>,
    #[schema(required)]
    pub engine: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TableHistory {
    pub snapshots: Vec<WrittenSnapshot>,
    /// The tables that it has succeeded in rebuilds: the latest first, and at most 100. Its ledger has their commits.
    #[serde(default)]
    pub predecessors: Vec<Predecessor>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Predecessor {
    pub id: ObjectId,
    pub succeeded_at: Time,
}

query!(LineageQuery {
    on: ObjectPath,
    /// Steps each way.
    depth: Count<3, 10>,
});

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LineageGraph {
    pub nodes: Vec<LineageNode>,
    pub edges: Vec<LineageEdge>,
    /// Whether nodes past 200 were left out.
    pub truncated: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LineageNode {
    pub id: ObjectId,
    pub on: ObjectPath,
    pub kind: ObjectKind,
    /// Steps from the object that was asked about: below zero for its sources, and above for its products.
    pub distance: i64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LineageEdge {
    pub from: ObjectId,
    pub to: ObjectId,
    pub operations: i64,
    /// With `TABLE_READ_DATA` on `to`, whose snapshots show it anyway.
    #[schema(required)]
    pub last_operation_id: Option<OperationId>,
    pub last_at: Time,
}
