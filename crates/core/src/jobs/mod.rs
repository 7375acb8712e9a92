//! Jobs: work that outlasts a request. A worker claims one under a lease, and another goes on with
//! it if that lease runs out. So every job must be safe to run twice.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::catalog::{ObjectId, PrincipalId};
use crate::maintenance::{Overrides, TableReport};
use crate::operations::OperationId;
use crate::principals::Caller;
use crate::time::Millis;

crate::text_enum! {
    JobStatus { Queued = "queued", Running = "running", Done = "done", Failed = "failed" }
}

crate::text_enum! {
    /// What a job does, which also says who runs it.
    JobKind {
        /// All the steps of maintenance. icefront's own workers run it.
        Maintenance = "maintenance",
        /// A compaction that is too large for them.
        SparkCompaction = "spark-compaction",
        /// Brings a restricted copy up to date. icefront's own workers run it.
        Copy = "copy",
        /// A restricted copy that is too large for them.
        SparkCopy = "spark-copy",
        /// icefront's own workers run it.
        Erasure = "erasure",
    }
}

/// A job, as the Index has it.
#[derive(Clone, Debug)]
pub struct Job {
    pub id: ObjectId,
    pub workspace: ObjectId,
    pub kind: JobKind,
    /// The table, or the container whose tables it works on.
    pub on: ObjectId,
    /// `None` if a standing setting asked for it.
    pub requester: Option<Requester>,
    pub overrides: Overrides,
    /// The Index forgets this when the job ends.
    pub task: Option<Task>,
    pub status: JobStatus,
    /// How often it has been claimed, but for the times that a worker gave it back.
    pub attempts: i64,
    pub progress: Progress,
    /// What it has done so far.
    pub result: JobResult,
    pub error: Option<String>,
    pub created_at: Millis,
    pub started_at: Option<Millis>,
    pub ended_at: Option<Millis>,
}

/// What a job needs to know beside its object.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// The id of a restricted copy of the job's table.
    Copy(ObjectId),
    Erasure {
        /// It is encrypted, so that no backup or freed page of the Index shows its values.
        filter: String,
        /// Each table is erased with this caller's privileges, and under the rules that bind it.
        caller: Caller,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Requester {
    pub id: PrincipalId,
    pub name: String,
}

/// One worker's claim on a job. Only the newest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobLease {
    pub job: ObjectId,
    pub token: Uuid,
}

/// How far a job has come.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub tables_done: u64,
    pub tables: u64,
    /// What it is doing to the current table, in words.
    pub step: String,
    /// How many of that step's files are done.
    pub files_done: u64,
    pub files: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct JobResult {
    /// An erasure's filter, with `?` for each value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r#where: Option<String>,
    /// The tables that needed something, have a note, or failed. An erasure lists all that have its
    /// filter's columns.
    pub tables: Vec<TableReport>,
}

impl Job {
    /// The principal that the ledger and the stamps name for icefront's own work.
    pub const WORKER: &str = "icefront:maintenance";

    pub fn new(kind: JobKind, workspace: ObjectId, on: ObjectId) -> Self {
        Self {
            id: ObjectId::generate(),
            workspace,
            kind,
            on,
            requester: None,
            overrides: Overrides::default(),
            task: None,
            status: JobStatus::Queued,
            attempts: 0,
            progress: Progress::default(),
            result: JobResult::default(),
            error: None,
            created_at: Millis::now(),
            started_at: None,
            ended_at: None,
        }
    }

    /// The restricted copy that it makes.
    pub fn copy(&self) -> Option<ObjectId> {
        match self.task {
            Some(Task::Copy(id)) => Some(id),
            _ => None,
        }
    }

    /// What its commits are stamped with.
    pub fn operation_id(&self) -> OperationId {
        self.id.0.into()
    }
}
