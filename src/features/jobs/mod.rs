//! Jobs: showing and cancelling them, and in `spark`, handing some to Spark workers. The module `jobs` has
//! what icefront's own workers do to keep one.

pub mod cli;
mod spark;
pub mod types;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::catalog::{Object, ObjectId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::jobs::{Job, JobKind, JobResult, Progress};
use icefront_core::time::Millis;
use icefront_index::{Index, JobFilter};
use icefront_runtime::config::Config;
use icefront_runtime::telemetry::METRICS;

use self::types::{Claim, JobDetails, JobList, JobReport, JobsQuery};
use crate::authorize::{Authorizer, Call, System};
use crate::components::Components;
use crate::copies::Copies;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing, Query};

/// How long a job that has ended is kept.
const RETENTION: Duration = Duration::from_hours(14 * 24);
/// Among how many waiting jobs a Spark worker's claim looks for one that it may run.
const MAX_CANDIDATES: u32 = 1000;

endpoints! {
    service: JobService,

    /// List the jobs of the workspace or of an object, newest first. Needs `MANAGE` on it.
    ListJobs {
        route: Get "/jobs" as "list_jobs",
        takes: Query<JobsQuery>,
        gives: OK JobList,
        handler: |service, request, query| service.list(request.call, query),
    }

    /// Take a compaction or a restricted copy that is left to Spark. Needs `TABLE_WRITE_DATA` on its table, which an
    /// executor need not have opened an operation for.
    ClaimJob {
        route: Post "/job-claims" as "claim_job",
        kind: Secret,
        takes: Nothing,
        gives: OK Claim,
        handler: |service, request, ()| service.claim(request.call),
    }

    /// Show a job. Needs `MANAGE` on its object.
    ShowJob {
        route: Get "/jobs/{id}" as "show_job",
        takes: Nothing,
        gives: OK JobDetails,
        handler: |service, request, ()| service.show(request.call, request.id()?),
    }

    /// Cancel a job. What it has done stays. Needs `MANAGE` on its object.
    CancelJob {
        route: Delete "/jobs/{id}" as "cancel_job",
        takes: Nothing,
        gives: NO_CONTENT,
        handler: |service, request, ()| service.cancel(request.call, request.id()?),
    }

    /// Renew or end a claim. It is 409 once the job has been cancelled, or another worker has it.
    ReportJob {
        route: Post "/jobs/{id}/report" as "report_job",
        takes: Json<JobReport>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.report(request.call, request.id()?, body),
    }
}

pub struct JobService {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    copies: Arc<Copies>,
}

impl Service for JobService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            config: components.config.clone(),
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            copies: components.copies.clone(),
        })
    }

    /// Every replica measures the queue, so that it shows even when no worker runs.
    async fn reconcile(&self, system: &System) -> Result<()> {
        for kind in JobKind::ALL {
            let since = self.index.waiting_since(*kind).await?;
            let wait = since.map(|since| Millis::now().since(since));
            let gauge = METRICS.job_wait.with_label_values(&[kind.as_str()]);
            gauge.set(wait.unwrap_or_default().as_secs_f64());
        }

        // A table that is gone would leave its job for Spark waiting for good.
        let waiting = self
            .index
            .claimable_jobs(JobKind::SparkCompaction, None, MAX_CANDIDATES);
        for job in waiting.await? {
            let is_live = |system: &System| {
                let dataset = system.snapshot().dataset(job.on).cloned();
                dataset.is_some_and(|dataset| dataset.lifecycle.is_live())
            };
            if !is_live(system) && self.index.refresh().await.is_ok() && !is_live(system) {
                self.index.fail_job(job.id, "its table is gone").await?;
            }
        }
        Ok(())
    }
}

impl JobService {
    pub async fn prune(&self) -> Result<()> {
        self.index.prune_jobs(Millis::now() - RETENTION).await
    }

    async fn list(&self, call: &Call, query: JobsQuery) -> Result<JobList> {
        let decide = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            access.require(object, Privilege::Manage)?;
            let mut objects = Vec::new();
            if !query.on.is_empty() {
                let tables = access.own_tables(object).into_iter();
                let below = tables.flat_map(|table| Object::from(table).ancestry());
                let related: BTreeSet<_> = object.ancestry().chain(below).collect();
                objects.extend(related.into_iter().filter(|id| access.manages(*id)));
            }
            Ok(JobFilter {
                workspace: access.workspace.id,
                objects,
                status: query.status,
                before: query.before,
                limit: query.limit.0,
            })
        };
        let (filter, pinned) = self.authorizer.read_and_pin(call, decide).await?;
        let jobs = self.index.jobs(&filter).await?;
        pinned.with_access(|access| JobList {
            jobs: jobs.into_iter().map(|job| details(access, job)).collect(),
        })
    }

    /// Finds a job of the caller's workspace. Whether the caller may know of it is yet to decide.
    async fn find(&self, call: &Call, id: ObjectId) -> Result<Option<Job>> {
        let workspace_of = |access: &Access<'_>| Ok(access.workspace.id);
        let workspace = self.authorizer.read(call, workspace_of).await?;
        self.index.job(workspace, id).await
    }

    async fn show(&self, call: &Call, id: ObjectId) -> Result<JobDetails> {
        let job = self.find(call, id).await?;
        let decide = |access: &Access<'_>| {
            let (job, _) = require_managed(access, id, job.as_ref())?;
            Ok(details(access, job.clone()))
        };
        self.authorizer.read(call, decide).await
    }

    async fn cancel(&self, call: &Call, id: ObjectId) -> Result<()> {
        let change = || Verb::CancelJob.alone().was(id.0);
        call.audit_intent([change()]);
        let job = self.find(call, id).await?;
        let decide = |access: &Access<'_>| {
            require_managed(access, id, job.as_ref())?;
            Ok(access.caller.name.clone())
        };
        let (name, _) = self.authorizer.write(call, decide).await?;

        let reason = format!("it was cancelled by {name}");
        if !self.index.fail_job(id, &reason).await? {
            return Err(ErrorKind::Conflict.with(format!("The job {} has ended already", id.0)));
        }
        let view = self.authorizer.snapshot_view(call);
        view.with_access(|access| {
            if let Ok((_, object)) = require_managed(access, id, job.as_ref()) {
                call.audit_change(object, change());
            }
        })
    }
}

/// A job's figures and errors tell of its tables' own files, so a restricted manager gets none.
fn details(access: &Access<'_>, mut job: Job) -> JobDetails {
    if access.is_restricted_within(job.on) {
        job.progress = Progress::default();
        job.result = JobResult::default();
        job.error = job
            .error
            .map(|_| "only a manager whom no restriction binds there is shown why".to_owned());
    }
    let on = access.visible_by_id(job.on);
    JobDetails::new(job, on.map(|object| access.path(object)))
}

fn no_such_job(id: ObjectId) -> Error {
    ErrorKind::NotFound.with(format!("Job does not exist: {}", id.0))
}

/// A job is for the managers of its object, or of the workspace once that is gone. To others it
/// does not exist.
fn require_managed<'j, 'a>(
    access: &Access<'a>,
    id: ObjectId,
    job: Option<&'j Job>,
) -> Result<(&'j Job, Object<'a>)> {
    let object = job.and_then(|job| access.visible_by_id(job.on));
    let object = object.unwrap_or_else(|| access.workspace.into());
    let is_managed = access.require(object, Privilege::Manage).is_ok();
    let job = job.filter(|_| is_managed).ok_or_else(|| no_such_job(id))?;
    Ok((job, object))
}
