use serde::{Deserialize, Serialize};

use crate::catalog::{CommitId, Digest, ObjectId, PrincipalId, Totals};
use crate::operations::OperationId;
use crate::rules::CheckResult;
use crate::time::Millis;

/// The branch that readers see unless they ask for another.
pub const MAIN: &str = "main";

crate::text_enum! {
    CommitStatus {
        /// The intent is recorded, and a replica is or was at work on it.
        Pending = "pending",
        /// The client was told that the outcome is unknown; the reconciler will find out.
        Unknown = "unknown",
        Committed = "committed",
        /// There is proof that it has not landed and cannot.
        Rejected = "rejected",
        /// It is overdue, and there is no proof either way. While it may still land, the reconciler keeps looking.
        Unverifiable = "unverifiable",
    }
}

impl CommitStatus {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Unknown)
    }
}

crate::text_enum! {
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

/// Where a ref is before a commit, as far as that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Head {
    Unknown,
    Absent,
    At(i64),
}

impl Head {
    /// Returns the snapshot that the ref is known to point at.
    pub fn snapshot(self) -> Option<i64> {
        match self {
            Self::At(id) => Some(id),
            Self::Unknown | Self::Absent => None,
        }
    }
}

impl From<Option<i64>> for Head {
    fn from(snapshot: Option<i64>) -> Self {
        snapshot.map_or(Self::Absent, Self::At)
    }
}

/// What a commit does to one branch or tag.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefMove {
    pub name: String,
    pub from: Head,
    /// `None` removes it.
    pub to: Option<i64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_tag: bool,
}

/// What a commit leaves in a table if it lands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub creates: bool,
    /// Whether it changes what `information_schema` shows, beyond the totals.
    pub reshapes: bool,
    pub totals: Option<Totals>,
    pub snapshots: Vec<AddedSnapshot>,
    /// What else it does, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub updates: Vec<String>,
    pub refs: Vec<RefMove>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sets_schema: bool,
    /// An [`Evidence::trace_of`] each of the first properties that it sets, and of the columns that it sets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub properties: Vec<String>,
    /// What the expectations said.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<CheckResult>,
    /// If so, all the above is as it was forwarded, and not as it came.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rebase: Option<Rebase>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rebase {
    /// Made when it was rebased, and so later than the id of any commit that it went on top of.
    pub order: CommitId,
    /// The manifest list that it came with.
    pub first_list: String,
    /// How many appends went before it in the same upstream commit.
    #[serde(default)]
    pub position: i64,
}

impl Evidence {
    pub fn exists(&self) -> bool {
        self.creates || !self.snapshots.is_empty()
    }

    /// A digest, since people put secrets in properties.
    pub fn trace_of(key: &str, value: &str) -> String {
        hex::encode(&Digest::of(&[key.as_bytes(), value.as_bytes()]).0[..8])
    }
}

/// A row of the ledger: what one commit does to one dataset under one operation id.
#[derive(Clone, Debug)]
pub struct LedgerEntry {
    pub commit: CommitId,
    pub workspace: ObjectId,
    pub dataset: ObjectId,
    pub operation: OperationId,
    pub id_source: IdSource,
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

impl LedgerEntry {
    /// Sorts the commits that moved one ref as they landed.
    pub fn order(&self) -> CommitId {
        self.evidence
            .rebase
            .as_ref()
            .map_or(self.commit, |rebase| rebase.order)
    }
}
