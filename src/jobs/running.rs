//! A job that this process is running: its lease, its progress, and how it ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use icefront_core::error::Result;
use icefront_core::jobs::{Job, JobLease, JobResult, JobStatus, Progress};
use icefront_index::Index;
use icefront_runtime::telemetry::METRICS;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

/// A job that has ended so many workers is not given to another.
const MAX_ATTEMPTS: i64 = 5;
/// How often progress is stored, unless the lease is so short that it must be renewed sooner.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

/// Claims a job for `term`. `None` if another worker has been quicker, or the job is given up.
pub async fn claim(index: &Index, job: &Job, term: Duration) -> Result<Option<JobLease>> {
    let lease = index.claim_job(job, term).await?;
    if lease.is_none() || job.attempts < MAX_ATTEMPTS {
        return Ok(lease);
    }
    let error = format!("{MAX_ATTEMPTS} workers have died or lost their lease while they ran it");
    index.fail_job(job.id, &error).await?;
    count_end(Some(&error));
    Ok(None)
}

pub fn count_end(error: Option<&str>) {
    let status = error.map_or(JobStatus::Done, |_| JobStatus::Failed);
    METRICS.jobs.with_label_values(&[status.as_str()]).inc();
}

pub struct RunningJob {
    pub job: Job,
    pub lease: JobLease,
    /// How many of the current step's files are done.
    pub files_done: Arc<AtomicU64>,
    state: Mutex<State>,
    /// Held by work that must not be dropped half-way, even if the job is cancelled.
    pub(super) uninterrupted: tokio::sync::Mutex<()>,
}

struct State {
    progress: Progress,
    result: JobResult,
    is_result_stored: bool,
}

impl RunningJob {
    pub(super) fn new(job: Job, lease: JobLease) -> Self {
        let state = State {
            progress: Progress::default(),
            result: job.result.clone(),
            is_result_stored: true,
        };
        Self {
            job,
            lease,
            files_done: Arc::default(),
            state: Mutex::new(state),
            uninterrupted: tokio::sync::Mutex::default(),
        }
    }

    pub fn begin_table(&self, position: usize, tables: usize) {
        let progress = &mut self.state.lock().progress;
        progress.tables_done = position as u64;
        progress.tables = tables as u64;
    }

    pub fn begin_step(&self, step: &str, files: usize) {
        let progress = &mut self.state.lock().progress;
        step.clone_into(&mut progress.step);
        progress.files = files as u64;
        self.files_done.store(0, Ordering::Relaxed);
    }

    pub fn change_result(&self, change: impl FnOnce(&mut JobResult)) {
        let mut state = self.state.lock();
        change(&mut state.result);
        state.is_result_stored = false;
    }

    /// Does `work` for as long as the lease is this worker's, and then ends the job. The work's
    /// error is the job's.
    pub(super) async fn run(
        &self,
        index: &Index,
        term: Duration,
        work: impl Future<Output = std::result::Result<(), String>>,
    ) -> Result<()> {
        let until_lost = async {
            self.keep_lease(index, term).await;
            self.uninterrupted.lock().await
        };
        let error = tokio::select! {
            outcome = work => outcome.err(),
            _ = until_lost => return Ok(()),
        };

        self.begin_step("", 0);
        let result = self.state.lock().result.clone();
        let error = error.as_deref();
        if index
            .end_job(self.lease, &self.progress(), &result, error)
            .await?
        {
            count_end(error);
        }
        Ok(())
    }

    pub(super) async fn store_result(&self, index: &Index, term: Duration) -> Result<()> {
        let result = self.state.lock().result.clone();
        index
            .renew_job(self.lease, term, &self.progress(), Some(&result))
            .await
            .map(drop)
    }

    fn progress(&self) -> Progress {
        Progress {
            files_done: self.files_done.load(Ordering::Relaxed),
            ..self.state.lock().progress.clone()
        }
    }

    /// Returns once the job has been cancelled, or its lease has run out.
    async fn keep_lease(&self, index: &Index, term: Duration) {
        let mut renewed = Instant::now();
        while renewed.elapsed() < term {
            sleep(PROGRESS_INTERVAL.min(term / 4)).await;
            let result = {
                let mut state = self.state.lock();
                let is_stored = std::mem::replace(&mut state.is_result_stored, true);
                (!is_stored).then(|| state.result.clone())
            };
            let sent = Instant::now();
            let progress = self.progress();
            match index
                .renew_job(self.lease, term, &progress, result.as_ref())
                .await
            {
                Ok(true) => renewed = sent,
                Ok(false) => return,
                Err(_) => self.state.lock().is_result_stored = false,
            }
        }
    }
}
