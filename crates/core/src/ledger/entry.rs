//! An entry of the ledger, and the evidence by which its commit is recognised in a table.

use serde::{Deserialize, Serialize};

use crate::catalog::{CommitId, Digest, ObjectId, PrincipalId, Totals};
use crate::operations::OperationId;
use crate::rules::CheckResult;
use crate::time::Millis;

/// The branch that readers see unless they ask for another.
pub const MAIN: &str = "main";
/// The operation of a snapshot that has its parent's rows in other files.
pub const REPLACE: &str = "replace";

crate::text_enum! {
    /// What is known of whether a commit has landed.
    CommitStatus {
        /// The intent is recorded, and a replica is or was at work on it.
        Pending = "pending",
        /// The client was told that the outcome is unknown; the reconciler will find out.
        Unknown = "unknown",
        Committed = "committed",
        /// There is proof that it has not landed and cannot.
        Rejected = "rejected",
        /// It is overdue, and there is no proof either way. While it may still land, the
        /// reconciler keeps looking.
        Unverifiable = "unverifiable",
    }
}

impl CommitStatus {
    /// Whether the commit has yet to be settled.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Unknown)
    }
}

crate::text_enum! {
    /// Where a commit's operation id came from, in order of precedence.
    IdSource { Operation = "operation", Summary = "summary", Header = "header", Generated = "generated" }
}

/// A snapshot that a commit adds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AddedSnapshot {
    pub id: i64,
    pub parent: Option<i64>,
    pub sequence_number: i64,
    /// The manifest list's location, which tells one attempt from another. The id does not, because
    /// Java keeps it when it retries after a conflict.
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
    /// The snapshot that the ref is set to, or `None` if it is removed.
    pub to: Option<i64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_tag: bool,
}

/// What a commit leaves in a table if it lands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// Whether the commit creates its table.
    pub creates: bool,
    /// Whether the commit changes what `information_schema` shows, beyond the totals.
    pub reshapes: bool,
    /// The totals of the snapshot that the commit adds to `main`.
    pub totals: Option<Totals>,
    pub snapshots: Vec<AddedSnapshot>,
    /// What else the commit does, in words. Logic reads it by [`LedgerEntry::described_updates`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub updates: Vec<String>,
    pub refs: Vec<RefMove>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sets_schema: bool,
    /// Digests of the first properties that the commit sets, and of the columns that it sets. Each
    /// is made by [`Evidence::property_digest`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub properties: Vec<String>,
    /// The results of the checks of expectations.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<CheckResult>,
    /// Set if the commit was rebased. The other fields then describe it as it was forwarded, and
    /// not as the client sent it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rebase: Option<Rebase>,
}

/// How a stale append was rebased.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rebase {
    /// An id made at the rebase, which sorts after that of every commit that the append went on
    /// top of.
    pub order: CommitId,
    /// The manifest list that the client sent.
    pub first_list: String,
    /// How many appends went before it in the same upstream commit.
    #[serde(default)]
    pub position: i64,
}

impl Evidence {
    /// Whether the commit creates a table or adds a snapshot, and so can be found if it has landed.
    pub fn is_findable(&self) -> bool {
        self.creates || !self.snapshots.is_empty()
    }

    /// Makes the digest of a property. Values are not stored, since people put secrets in them.
    pub fn property_digest(key: &str, value: &str) -> String {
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
    /// The principal on whose behalf the commit was made.
    pub opener: PrincipalId,
    pub opener_name: String,
    /// The principal that sent the commit.
    pub executor: PrincipalId,
    pub executor_name: String,
    pub engine: String,
    /// The kind of change: `create`, a snapshot's operation such as `append`, or `metadata`.
    pub change: String,
    pub evidence: Evidence,
    /// The key that enforces an operation's `once`. It is unique among entries not rejected.
    pub once_key: Option<String>,
    pub status: CommitStatus,
    pub request_id: String,
    pub created_at: Millis,
    /// After this moment the commit is never sent.
    pub deadline: Millis,
    pub settled_at: Option<Millis>,
}

impl LedgerEntry {
    /// Whether the commit only puts the same rows into other files.
    pub fn is_maintenance(&self) -> bool {
        self.change == REPLACE
    }

    /// Returns a key that sorts the commits which moved one ref in the order in which they landed.
    pub fn order(&self) -> CommitId {
        self.evidence
            .rebase
            .as_ref()
            .map_or(self.commit, |rebase| rebase.order)
    }
}
