//! The requests and answers of the routes for operations.

use icefront_core::catalog::ObjectPath;
use icefront_core::operations::OperationId;
use icefront_core::time::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::features::ledger::types::Commit;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewOperation {
    /// The datasets that it writes, which need not exist yet. At most the setting `limits.transaction_tables`.
    #[serde(default)]
    pub targets: Vec<ObjectPath>,
    /// The tables, views, volumes and connections that it reads. Each needs `TABLE_READ_DATA`. With none, its executor
    /// may read whatever the opener may.
    #[serde(default)]
    pub inputs: Vec<ObjectPath>,
    /// One that was never used, of 1 to 128 of `A-Za-z0-9._:+-`. The default is a new UUID.
    pub id: Option<String>,
    /// The caller, which is the default, or a principal marked `require_operation`.
    pub executor: Option<String>,
    /// Whether to refuse a second snapshot commit to a target.
    #[serde(default)]
    pub once: bool,
    /// From 1 to the setting `operations.max_lease`. The default is `operations.default_lease`.
    pub lease_seconds: Option<u32>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Renewal {
    /// From 1 to the setting `operations.max_lease`. The default is `operations.default_lease`.
    pub lease_seconds: Option<u32>,
}

icefront_core::text_enum! {
    ReportedStatus { Open = "open", Closed = "closed", Expired = "expired", Label = "label" }
}

/// An operation, or a label: an id that no one opened, which has only `id`, `status` and `commits`.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct OperationReport {
    pub id: OperationId,
    pub status: ReportedStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opener: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executor: Option<Option<String>>,
    /// Empty unless the caller is its opener or executor, or manages the workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub targets: Option<Vec<ObjectPath>>,
    /// Those declared that the caller may see. Empty where `targets` is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Vec<ObjectPath>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub once: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opened_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease_until: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Option<Time>>,
    /// Its latest undo, if that still holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undone_by: Option<OperationId>,
    /// With `undone_by`: true if some of it may be left.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partly_undone: bool,
    /// Oldest first, and at most 1,000.
    pub commits: Vec<Commit>,
}

impl OperationReport {
    pub fn label(id: OperationId, commits: Vec<Commit>) -> Self {
        Self {
            id,
            status: ReportedStatus::Label,
            opener: None,
            executor: None,
            targets: None,
            inputs: None,
            once: None,
            opened_at: None,
            lease_until: None,
            ended_at: None,
            undone_by: None,
            is_partly_undone: false,
            commits,
        }
    }
}
