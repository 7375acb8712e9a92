//! Claims jobs of maintenance, and takes each through its tables.

use icefront_core::catalog::{Kind, Object, ObjectId, ObjectPath};
use icefront_core::error::Result;
use icefront_core::jobs::{JobKind, JobResult};
use icefront_core::maintenance::TableReport;

use super::MaintenanceService;
use super::steps::{TableRun, Work};
use crate::authorize::System;

/// The most tables that a job's result has.
const MAX_REPORTS: usize = 1000;

impl MaintenanceService {
    /// Runs jobs until none is waiting, and then waits a while for another.
    pub async fn work(&self, system: &System) {
        while let Some(running) = self.workers.next(JobKind::Maintenance).await {
            let work = Work {
                job: &running,
                system,
            };
            self.workers.run(&running, self.maintain_all(work)).await;
        }
    }

    /// A table that fails does not stop the others. The error names the first.
    async fn maintain_all(&self, work: Work<'_>) -> std::result::Result<(), String> {
        let job = &work.job.job;
        let snapshot = work.system.fresh_snapshot().await;
        let snapshot = snapshot.map_err(|error| error.message)?;
        let object = snapshot.object(job.on).ok_or("its object is gone")?;
        let table_id = |object| match object {
            Object::Dataset(table) if table.kind == Kind::Table => Some(table.id),
            _ => None,
        };
        let tables: Vec<_> = snapshot.walk(object).filter_map(table_id).collect();
        drop(snapshot);

        work.job.change_result(|result| {
            result.tables.retain(|table| table.error.is_none());
        });
        let mut errors = Vec::new();
        for (position, table) in tables.iter().enumerate() {
            work.job.begin_table(position, tables.len());
            let report = self.maintain(work, *table).await;
            let Some(report) = report.map_err(|error| error.message)? else {
                continue;
            };
            if let Some(error) = &report.error {
                tracing::warn!(job = %job.id.0, dataset = %table, "maintenance failed: {error}");
                errors.push(format!("{}: {error}", report.object));
            }
            work.job.change_result(|result| add_report(result, report));
        }
        work.job.begin_table(tables.len(), tables.len());

        match &errors[..] {
            [] => Ok(()),
            [only] => Err(only.clone()),
            [first, ..] => Err(format!("{} tables failed, first {first}", errors.len())),
        }
    }

    /// `None` if the table needed nothing, or is no longer this job's to maintain.
    async fn maintain(&self, work: Work<'_>, id: ObjectId) -> Result<Option<TableReport>> {
        let job = &work.job.job;
        let snapshot = work.system.fresh_snapshot().await?;
        let table = snapshot.dataset(id).filter(|table| {
            table.lifecycle.is_live() && Object::from(*table).ancestry().any(|id| id == job.on)
        });
        let Some(permit) = table.map(|table| work.system.permit(table)) else {
            return Ok(None);
        };
        let path = ObjectPath(permit.path());
        let is_done = |earlier: &TableReport| earlier.object == path && earlier.error.is_none();
        let is_wanted = job.requester.is_some() || permit.maintenance().is_some();
        if !is_wanted || job.result.tables.iter().any(is_done) {
            return Ok(None);
        }

        self.workers.claim_table(work.job, id).await?;
        let report = Box::pin(TableRun::apply(self, &permit, work)).await;
        let error = report.error.as_deref();
        self.index.release_table(work.job.lease, id, error).await?;
        Ok(Some(report).filter(|report| !report.is_empty()))
    }
}

/// Once a result is full, only a failure gets in, in place of a success.
fn add_report(result: &mut JobResult, report: TableReport) {
    let tables = &mut result.tables;
    if tables.len() < MAX_REPORTS {
        tables.push(report);
    } else if report.error.is_some()
        && let Some(success) = tables.iter_mut().rfind(|table| table.error.is_none())
    {
        *success = report;
    }
}
