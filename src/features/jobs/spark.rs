//! The claims and the reports of Spark workers.

use icefront_core::access::{Access, Permit};
use icefront_core::catalog::{ObjectId, ObjectPath};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::jobs::{Job, JobKind, JobLease, JobResult, JobStatus, Progress};
use icefront_core::maintenance::TableReport;

use super::types::{Claim, ClaimedJob, JobReport};
use super::{JobService, MAX_CANDIDATES, no_such_job};
use crate::authorize::Call;
use crate::jobs::{claim, count_end};

/// For how many of the jobs that it may run one claim tries.
const MAX_TRIES: usize = 10;
const MAX_ERROR_CHARS: usize = 1000;

/// A waiting job that the caller may run.
struct Offer {
    job: Job,
    on: ObjectPath,
    /// For a copy, the permits to read its table and to write it.
    filling: Option<(Permit, Permit)>,
}

impl JobService {
    /// Copies come first, since readers are waiting for them.
    pub(super) async fn claim(&self, call: &Call) -> Result<Claim> {
        let caller_of = |access: &Access<'_>| {
            access.audit_read(access.workspace);
            Ok(access.caller.clone())
        };
        let (caller, _) = self.authorizer.write(call, caller_of).await?;
        let mut waiting = Vec::new();
        for kind in [JobKind::SparkCopy, JobKind::SparkCompaction] {
            waiting.extend(
                self.index
                    .claimable_jobs(kind, Some(caller.workspace), MAX_CANDIDATES)
                    .await?,
            );
        }
        let offers = |access: &Access<'_>| {
            waiting
                .iter()
                .filter_map(|job| offer(access, job))
                .take(MAX_TRIES)
                .collect::<Vec<_>>()
        };
        let decide = |access: &Access<'_>| Ok(access.without_operation_limit(offers));
        let (offers, _) = self.authorizer.write(call, decide).await?;

        let term = self.config.worker.lease;
        for Offer { job, on, filling } in offers {
            let Some(lease) = claim(&self.index, &job, term).await? else {
                continue;
            };
            let copy = match filling {
                Some((reader, copy)) => {
                    self.copies
                        .order_for_spark(call, caller.id, &reader, &copy)
                        .await?
                }
                None => None,
            };
            if job.kind == JobKind::SparkCopy && copy.is_none() {
                self.index
                    .fail_job(
                        job.id,
                        "its table has changed, so icefront makes the copy itself",
                    )
                    .await?;
                self.copies.end_spark_job(&job, None).await?;
                continue;
            }
            let claimed = ClaimedJob {
                id: job.id,
                kind: job.kind,
                on,
                copy,
                attempt: job.attempts + 1,
                lease: lease.token,
                lease_seconds: term.as_secs(),
            };
            return Ok(Claim { job: Some(claimed) });
        }
        Ok(Claim { job: None })
    }

    pub(super) async fn report(&self, call: &Call, id: ObjectId, report: JobReport) -> Result<()> {
        let job = self.find(call, id).await?;
        let job =
            job.filter(|job| matches!(job.kind, JobKind::SparkCompaction | JobKind::SparkCopy));
        let table = |access: &Access<'_>| {
            access.audit_read(access.workspace);
            let job = job.as_ref().ok_or_else(|| no_such_job(id))?;
            Ok((job, writable_table(access, job)?))
        };
        let decide = |access: &Access<'_>| access.without_operation_limit(table);
        let ((job, object), _) = self.authorizer.write(call, decide).await?;

        let is_own = self.store_report(job, object, report).await?;
        let lost = "The job has been cancelled, or another worker has it";
        is_own
            .then_some(())
            .ok_or_else(|| ErrorKind::Conflict.with(lost))
    }

    /// Returns false if the lease is no longer the job's.
    async fn store_report(&self, job: &Job, object: ObjectPath, report: JobReport) -> Result<bool> {
        let lease = JobLease {
            job: job.id,
            token: report.lease,
        };
        let step = if job.kind == JobKind::SparkCopy {
            "copying in Spark"
        } else {
            "compacting in Spark"
        };
        let progress = Progress {
            tables: 1,
            tables_done: (report.status == JobStatus::Done).into(),
            step: step.to_owned(),
            ..Progress::default()
        };
        let term = self.config.worker.lease;
        let error = match report.status {
            JobStatus::Queued => return self.index.give_job_back(lease).await,
            JobStatus::Running => return self.index.renew_job(lease, term, &progress, None).await,
            JobStatus::Done => None,
            JobStatus::Failed => {
                let error = report.error.as_deref().unwrap_or("Spark gave no reason");
                let printable = error.chars().filter(|c| !c.is_control() || *c == '\n');
                Some(printable.take(MAX_ERROR_CHARS).collect::<String>())
            }
        };
        // Before the job ends, or a load would begin the copy without what Spark has written.
        if job.kind == JobKind::SparkCopy
            && self.index.renew_job(lease, term, &progress, None).await?
        {
            self.copies
                .end_spark_job(job, report.manifest_list.filter(|_| error.is_none()))
                .await?;
        }

        let table = TableReport {
            files_compacted: report.files_compacted,
            bytes_compacted: report.bytes_compacted,
            files_written: report.files_written,
            error: error.clone(),
            ..TableReport::of(object)
        };
        let result = JobResult {
            tables: vec![table],
            ..JobResult::default()
        };
        let error = error.as_deref();
        let has_ended = self.index.end_job(lease, &progress, &result, error).await?;
        if has_ended {
            count_end(error);
        }
        Ok(has_ended)
    }
}

fn offer(access: &Access<'_>, job: &Job) -> Option<Offer> {
    if !access.holds(job.on, Privilege::WriteData) {
        return None;
    }
    let filling = match job.copy() {
        Some(copy) => Some(access.permits_to_fill(copy)?),
        None => None,
    };
    Some(Offer {
        job: job.clone(),
        on: writable_table(access, job).ok()?,
        filling,
    })
}

fn writable_table(access: &Access<'_>, job: &Job) -> Result<ObjectPath> {
    let table = access.visible_by_id(job.on);
    let table = table.filter(|table| access.require(*table, Privilege::WriteData).is_ok());
    let table = table.ok_or_else(|| no_such_job(job.id))?;
    Ok(ObjectPath(access.path(table)))
}
