//! What maintenance did to one table, or would do.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::catalog::{ObjectId, ObjectPath};

/// What maintenance did to one table, or in a plan, what it would do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct TableReport {
    /// The table, by the name that it had then.
    pub object: ObjectPath,
    /// The data files that were rewritten.
    pub files_compacted: u64,
    pub bytes_compacted: u64,
    /// The data files that took their place.
    pub files_written: u64,
    /// The delete files that are no longer needed.
    pub deletes_applied: u64,
    pub manifests_merged: u64,
    pub snapshots_expired: u64,
    /// The branches and tags that were past their own `max-ref-age-ms`.
    pub refs_expired: Vec<String>,
    /// The files of expired snapshots, old metadata files, and what an interrupted job left.
    pub files_deleted: u64,
    pub bytes_deleted: u64,
    /// The expired snapshots whose files stay until the setting `maintenance.grace` has passed.
    pub snapshots_in_grace: u64,
    /// The old files that nothing refers to, including any that were deleted.
    pub orphans: u64,
    pub orphan_bytes: u64,
    pub orphans_deleted: u64,
    /// The first few of them, below the table's location.
    pub orphan_examples: Vec<String>,
    /// The job that leaves the compaction to Spark.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spark_job: Option<ObjectId>,
    /// What was left undone, and why.
    pub notes: Vec<String>,
    /// What stopped the work on this table. The steps before it stay done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl TableReport {
    pub fn of(object: ObjectPath) -> Self {
        Self {
            object,
            ..Self::default()
        }
    }

    pub fn note(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !self.notes.contains(&text) {
            self.notes.push(text);
        }
    }

    /// Whether it says nothing but the table's name.
    pub fn is_empty(&self) -> bool {
        *self == Self::of(self.object.clone())
    }
}
