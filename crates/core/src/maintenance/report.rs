//! What maintenance did to one table, or would do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::catalog::{ObjectId, ObjectPath};
use crate::time::Time;

/// What maintenance did to one table, or in a plan, what it would do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct TableReport {
    /// The table, by the name that it had then.
    pub object: ObjectPath,
    /// For an erasure, what it found in the table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erased: Option<Erased>,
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

/// What an erasure found in one table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Erased {
    /// A dropped table may have the name of another.
    pub table_id: ObjectId,
    pub is_dropped: bool,
    /// The branch that has made the table, if it is not on `main`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The matching rows of `main`, or of that branch.
    pub rows: u64,
    /// Those of each other branch and each ref that has any, by names such as `the branch dev`.
    pub rows_elsewhere: BTreeMap<String, u64>,
    /// The files that held matching rows or their bounds, in any snapshot or in none.
    pub files: u64,
    /// The restricted copies that were deleted.
    pub copies: u64,
    /// When a last look found no matching row in any file that could be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed_at: Option<Time>,
    /// Where rows may be left, and why.
    pub unreached: Vec<String>,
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

    pub fn is_erasure_of(&self, table: ObjectId) -> bool {
        self.erased
            .as_ref()
            .is_some_and(|erased| erased.table_id == table)
    }

    /// Whether it says nothing but the table's name.
    pub fn is_empty(&self) -> bool {
        *self == Self::of(self.object.clone())
    }
}
