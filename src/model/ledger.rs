use serde::{Deserialize, Serialize};

use super::{CommitId, Millis, ObjectId, OperationId, PrincipalId, Totals, text_enum};

text_enum! {
    CommitStatus {
        /// The intent is recorded, and a replica is or was at work on it.
        Pending = "pending",
        /// The client was told that the outcome is unknown; the reconciler will find out.
        Unknown = "unknown",
        Committed = "committed",
        Rejected = "rejected",
        /// Nothing is left by which to tell.
        Unverifiable = "unverifiable",
    }
}

impl CommitStatus {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Unknown)
    }
}

text_enum! {
    /// Where a commit's operation id came from, in order of precedence.
    IdSource { Operation = "operation", Summary = "summary", Header = "header", Generated = "generated" }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AddedSnapshot {
    pub id: i64,
    pub parent: Option<i64>,
    pub sequence_number: i64,
    /// Java keeps a snapshot's id when it retries after a conflict, so the id alone does not name an attempt.
    pub manifest_list: String,
}

/// What a commit leaves in a table if it lands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub creates: bool,
    /// Whether it changes what `information_schema` shows, beyond the totals.
    #[serde(default)]
    pub reshapes: bool,
    #[serde(default)]
    pub totals: Option<Totals>,
    pub snapshots: Vec<AddedSnapshot>,
    /// What else it does, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub updates: Vec<String>,
}

impl Evidence {
    pub fn exists(&self) -> bool {
        self.creates || !self.snapshots.is_empty()
    }
}

/// A row of the ledger: what one commit does to one dataset under one operation id.
#[derive(Clone, Debug)]
pub struct LedgerEntry {
    pub commit: CommitId,
    pub workspace: ObjectId,
    pub dataset: ObjectId,
    pub operation: OperationId,
    pub rule: IdSource,
    pub opener: PrincipalId,
    pub opener_name: String,
    pub executor: PrincipalId,
    pub executor_name: String,
    pub engine: String,
    /// `create`, a snapshot's operation such as `append`, or `metadata`.
    pub change: String,
    pub evidence: Evidence,
    /// Unique among the entries that are not rejected, which is how `once` holds.
    pub once_key: Option<String>,
    pub status: CommitStatus,
    pub request_id: String,
    pub created_at: Millis,
    /// After this moment the commit is never sent.
    pub deadline: Millis,
    pub settled_at: Option<Millis>,
}
