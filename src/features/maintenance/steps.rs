//! Does what one table needs, step by step, or says what that would be.
//!
//! Each step begins from the table as it then is, and ends in a commit or in deletions. So a job
//! that is run again goes on where the last stopped.

mod clean_up;
mod compact;

use icefront_core::access::Permit;
use icefront_core::catalog::{Lifecycle, ObjectPath};
use icefront_core::error::{Error, Result};
use icefront_core::maintenance::{MaintenanceOptions, Overrides, TableReport};
use icefront_core::protocol::table_state::TableState;
use icefront_files::{Effort, FileError, TableFiles};

use super::MaintenanceService;
use crate::authorize::System;
use crate::commit::{Draft, JobCommit};
use crate::jobs::RunningJob;

/// How often a step is begun anew after giving way to writers.
const MAX_TRIES: usize = 5;

/// One table's maintenance.
pub(super) struct TableRun<'a> {
    service: &'a MaintenanceService,
    permit: &'a Permit,
    files: TableFiles<'a>,
    options: MaintenanceOptions,
    effort: Effort,
    report: TableReport,
}

/// The job for which a table is maintained.
#[derive(Clone, Copy)]
pub(super) struct Work<'a> {
    pub job: &'a RunningJob,
    pub system: &'a System,
}

/// Why a step failed, in words for a report.
struct Stopped(String);

type Step<T = ()> = std::result::Result<T, Stopped>;

impl From<FileError> for Stopped {
    fn from(fault: FileError) -> Self {
        Self(fault.to_string())
    }
}

impl From<Error> for Stopped {
    fn from(error: Error) -> Self {
        Self(error.message)
    }
}

impl<'a> TableRun<'a> {
    fn new(service: &'a MaintenanceService, permit: &'a Permit, overrides: Overrides) -> Self {
        Self {
            service,
            permit,
            files: service.files.for_job(permit),
            options: overrides.over(permit.maintenance_options()),
            effort: Effort::Thorough,
            report: TableReport::of(ObjectPath(permit.path())),
        }
    }

    fn finish(mut self, outcome: Step) -> TableReport {
        self.report.error = outcome.err().map(|Stopped(error)| error);
        self.report
    }

    pub async fn plan(
        service: &'a MaintenanceService,
        permit: &'a Permit,
        overrides: Overrides,
    ) -> TableReport {
        let mut run = Self::new(service, permit, overrides);
        let planning = async {
            let table = run.files.load_fresh().await?.state;
            if run.may_begin(&table) {
                run.plan_compaction(&table).await?;
                run.plan_clean_up(table).await?;
            }
            Ok(())
        };
        let outcome = planning.await;
        run.finish(outcome)
    }

    /// The job must have the table to itself.
    pub async fn apply(
        service: &'a MaintenanceService,
        permit: &'a Permit,
        work: Work<'_>,
    ) -> TableReport {
        let mut run = Self::new(service, permit, work.job.job.overrides);
        let outcome = run.apply_steps(work).await;
        if outcome.is_err() && run.has_lost_its_table(work).await {
            run.report.note("It was dropped or replaced meanwhile.");
            return run.report;
        }
        run.finish(outcome)
    }

    /// Such as to a rebuild, which is no fault of the table's or the job's.
    async fn has_lost_its_table(&self, work: Work<'_>) -> bool {
        work.system.fresh_snapshot().await.is_ok_and(|snapshot| {
            let table = snapshot.dataset(self.permit.dataset().id);
            table.is_none_or(|table| table.lifecycle != Lifecycle::Active)
        })
    }

    async fn apply_steps(&mut self, work: Work<'_>) -> Step {
        work.job.begin_step("reading its manifests", 0);
        let table = self.files.load_fresh().await?.state;
        if !self.may_begin(&table) {
            return Ok(());
        }

        let mut cleans_up = true;
        if work.job.job.requester.is_none() {
            let schedule = self.service.schedule(self.permit, &table).await?;
            self.effort = schedule.effort();
            cleans_up = schedule.clean_up_at.has_passed();
        }
        self.compact(work, table).await?;
        if cleans_up {
            self.expire(work).await?;
            self.sweep(work).await?;
        }
        Ok(())
    }

    fn may_begin(&mut self, table: &TableState) -> bool {
        let obstacle = self.permit.obstacle_to_maintenance(&table.properties);
        if let Some(obstacle) = &obstacle {
            self.report
                .note(format!("It is left alone, since {obstacle}."));
        }
        obstacle.is_none()
    }

    /// Returns false if the commit gave way to writers.
    async fn commit(
        &self,
        work: Work<'_>,
        table: &TableState,
        draft: &mut impl Draft,
    ) -> Result<bool> {
        let commit = JobCommit {
            job: &work.job.job,
            lease: work.job.lease,
            permit: self.permit,
            table,
        };
        let committing = Box::pin(self.service.commits.commit_maintenance(&commit, draft));
        self.service
            .workers
            .uninterrupted(work.job, committing)
            .await
    }
}
