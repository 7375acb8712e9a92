//! The requests and answers of the routes for the ledger and a table's history.

use icefront_core::access::Access;
use icefront_core::catalog::{CommitId, Ident, ObjectId, ObjectPath};
use icefront_core::ledger::{CommitStatus, IdSource, LedgerEntry};
use icefront_core::operations::OperationId;
use icefront_core::rules::CheckResult;
use icefront_core::time::Time;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::query;
use crate::http::query::Limit;

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LedgerQuery {
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
    /// Only those that are pending or unknown.
    #[serde(default, deserialize_with = "query::flag")]
    #[param(default = false)]
    pub unsettled: bool,
    /// Only those that an expectation judged.
    #[serde(default, deserialize_with = "query::flag")]
    #[param(default = false)]
    pub judged: bool,
    /// The last id of the page before.
    pub before: Option<String>,
    #[serde(default)]
    #[param(inline)]
    pub limit: Limit,
}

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
    /// A commit's checks and updates tell of its table's values and columns, so a restricted caller gets
    /// none.
    pub fn new(access: &Access<'_>, entry: &LedgerEntry) -> Self {
        let dataset = access.path_of(entry.dataset);
        let shown = Some(&entry.evidence).filter(|_| !access.is_restricted_within(entry.dataset));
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
            updates: shown.map(|one| one.updates.clone()).unwrap_or_default(),
            checks: shown.map(|one| one.checks.clone()).unwrap_or_default(),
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

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct HistoryQuery {
    #[serde(with = "query::dataset")]
    #[param(value_type = ObjectPath, inline)]
    pub on: Ident,
    /// Only this snapshot.
    #[serde(default, deserialize_with = "query::optional_number")]
    pub snapshot: Option<i64>,
}

/// A snapshot, and who wrote it. `operation_id` and `principal` are what its stamp says. `status`, `executor` and
/// `engine` are from the ledger; without them, anyone who could write the files could have made the stamp.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct WrittenSnapshot {
    pub snapshot_id: String,
    pub at: Time,
    pub current: bool,
    /// Whether it is the current snapshot or an ancestor of it. One that was rolled back, or is on a branch, is not.
    /// Null if snapshots in between have expired, and the ledger does not say.
    #[schema(required)]
    pub on_main: Option<bool>,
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
