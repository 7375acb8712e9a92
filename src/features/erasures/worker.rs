//! Takes an erasure's job through its tables.

use std::collections::BTreeMap;

use futures_util::TryFutureExt;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::filter::Filter;
use icefront_core::jobs::{JobKind, Task};
use icefront_core::maintenance::TableReport;

use super::table::{TableErasure, Work};
use super::{ErasureService, no_table_has};
use crate::authorize::System;

const MAX_PASSES: usize = 3;

impl ErasureService {
    /// Runs jobs until none is waiting, and then waits a while for another.
    pub async fn work(&self, system: &System) {
        while let Some(job) = self.workers.next(JobKind::Erasure).await {
            let erasing = Box::pin(self.erase_all(Work { job: &job, system }));
            self.workers
                .run(&job, erasing.map_err(|error| error.message))
                .await;
        }
    }

    /// A table that fails does not stop the others. The job fails unless every one is confirmed.
    async fn erase_all(&self, work: Work<'_>) -> Result<()> {
        let job = &work.job.job;
        let Some(Task::Erasure { filter, caller }) = &job.task else {
            return Err(ErrorKind::Internal.with("the job has no filter"));
        };
        let unreadable = || {
            ErrorKind::Conflict
                .with("auth.signing_key has changed since it was asked for. Ask again")
        };
        let filter = Filter::parse(&self.keys.decrypt(filter).ok_or_else(unreadable)?)?;
        self.index.refresh().await?;
        let view = work.system.snapshot_view_of(caller);

        // A table may be rebuilt from one that has not had its turn, so new tables are looked for at the end.
        let mut reports = BTreeMap::new();
        for _ in 0..MAX_PASSES {
            let mut targets = self.targets(&view, job.on).await?;
            targets.retain(|target| !reports.contains_key(&target.permit.dataset().id));
            if targets.is_empty() {
                break;
            }
            for (position, target) in targets.iter().enumerate() {
                work.job.begin_table(position, targets.len());
                let erasure = TableErasure::new(self, target, &filter, caller);
                reports.insert(
                    target.permit.dataset().id,
                    Box::pin(erasure.apply(work)).await?,
                );
            }
            work.job.begin_table(targets.len(), targets.len());
            self.index.refresh().await?;
        }

        let reports: Vec<_> = reports.into_values().flatten().collect();
        let unreached = |report: &TableReport| {
            Some(format!(
                "{}: {}",
                report.object,
                report.erased.as_ref()?.unreached.first()?
            ))
        };
        match &reports.iter().filter_map(unreached).collect::<Vec<_>>()[..] {
            [] if reports.is_empty() => Err(Error::bad_request(no_table_has(&filter))),
            [] => Ok(()),
            [only] => Err(ErrorKind::Conflict.with(format!("rows may be left in {only}"))),
            all @ [first, ..] => Err(ErrorKind::Conflict.with(format!(
                "rows may be left in {} tables, first {first}",
                all.len()
            ))),
        }
    }
}
