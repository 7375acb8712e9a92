//! The requests and answers of the routes for jobs.

use icefront_core::catalog::{ObjectId, ObjectPath};
use icefront_core::jobs::{Job, JobKind, JobResult, JobStatus, Progress};
use icefront_core::time::Time;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::copies::CopyOrder;
use crate::http::query::Limit;

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct JobsQuery {
    /// Only the jobs on this object, on those below it, and on those above it that the caller manages.
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
    pub status: Option<JobStatus>,
    /// Only those before the job with this id.
    pub before: Option<ObjectId>,
    #[serde(default)]
    #[param(inline)]
    pub limit: Limit,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct JobList {
    pub jobs: Vec<JobDetails>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct JobDetails {
    /// Its commits have this as their operation id.
    pub id: ObjectId,
    pub kind: JobKind,
    /// Null if the object is gone.
    #[schema(required)]
    pub on: Option<ObjectPath>,
    /// Null if a standing setting asked for it.
    #[schema(required)]
    pub requested_by: Option<String>,
    pub status: JobStatus,
    /// How many workers have begun it. All but the last have died, or lost their lease.
    pub attempts: i64,
    pub progress: Progress,
    /// What it has done so far.
    pub result: JobResult,
    /// Why it failed. A job that is cancelled fails too.
    #[schema(required)]
    pub error: Option<String>,
    pub created_at: Time,
    #[schema(required)]
    pub started_at: Option<Time>,
    #[schema(required)]
    pub ended_at: Option<Time>,
}

impl JobDetails {
    pub fn new(job: Job, on: Option<Vec<String>>) -> Self {
        Self {
            id: job.id,
            kind: job.kind,
            on: on.map(ObjectPath),
            requested_by: job.requester.map(|requester| requester.name),
            status: job.status,
            attempts: job.attempts,
            progress: job.progress,
            result: job.result,
            error: job.error,
            created_at: job.created_at.into(),
            started_at: job.started_at.map(Time),
            ended_at: job.ended_at.map(Time),
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Claim {
    /// Null if no job is waiting whose table the caller may write.
    #[schema(required)]
    pub job: Option<ClaimedJob>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ClaimedJob {
    pub id: ObjectId,
    pub kind: JobKind,
    /// The table to compact, or to copy.
    pub on: ObjectPath,
    /// Only a `spark-copy` has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy: Option<CopyOrder>,
    /// From 1.
    pub attempt: i64,
    /// What each report must give.
    pub lease: Uuid,
    /// The job goes to another worker if there is no report for so long.
    pub lease_seconds: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct JobReport {
    pub lease: Uuid,
    /// `running` renews the lease. `done` and `failed` end the job, and `queued` gives it back.
    pub status: JobStatus,
    /// Why it failed. The first 1000 characters are kept.
    pub error: Option<String>,
    #[serde(default)]
    pub files_compacted: u64,
    #[serde(default)]
    pub bytes_compacted: u64,
    #[serde(default)]
    pub files_written: u64,
    /// For a copy that is done, the manifest list that Spark has written.
    pub manifest_list: Option<String>,
}
