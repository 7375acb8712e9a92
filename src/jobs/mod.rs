//! What icefront's own workers do for every kind of job: claim one, keep it, and give it back.

mod running;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::jobs::{JobKind, JobLease};
use icefront_index::Index;
use icefront_runtime::config::Config;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

pub use self::running::{RunningJob, claim, count_end};

/// Among how many waiting jobs a worker tries for one.
const CANDIDATES: u32 = 8;
/// How long a job waits before it asks again for a table that another job has.
const CLAIM_PAUSE: Duration = Duration::from_millis(200);

/// The jobs that this process runs.
pub struct Workers {
    config: Arc<Config>,
    index: Arc<Index>,
    /// A stopping process waits for the commits that are counted here.
    writes: TaskTracker,
    /// Wakes the worker of each kind when a job is queued here.
    queued: HashMap<JobKind, Notify>,
    leases: Mutex<Vec<JobLease>>,
}

impl Workers {
    pub fn new(config: Arc<Config>, index: Arc<Index>, writes: TaskTracker) -> Self {
        let queued = JobKind::ALL
            .iter()
            .map(|kind| (*kind, Notify::new()))
            .collect();
        Self {
            config,
            index,
            writes,
            queued,
            leases: Mutex::default(),
        }
    }

    /// Has a worker look for a job that has just been queued.
    pub fn wake(&self, kind: JobKind) {
        self.queued[&kind].notify_one();
    }

    /// Claims a job. If none is waiting, it waits a while for one to be queued, and returns `None`.
    pub async fn next(&self, kind: JobKind) -> Option<RunningJob> {
        let running = self.claim_next(kind).await.ok().flatten();
        if running.is_none() {
            let _ = timeout(
                self.config.reconciler.interval,
                self.queued[&kind].notified(),
            )
            .await;
        }
        running
    }

    async fn claim_next(&self, kind: JobKind) -> Result<Option<RunningJob>> {
        for job in self.index.claimable_jobs(kind, None, CANDIDATES).await? {
            if let Some(lease) = claim(&self.index, &job, self.config.worker.lease).await? {
                return Ok(Some(RunningJob::new(job, lease)));
            }
        }
        Ok(None)
    }

    /// Does `work` for as long as the job is this worker's, and then ends the job. The work's error is
    /// the job's.
    pub async fn run(&self, job: &RunningJob, work: impl Future<Output = Result<(), String>>) {
        self.leases.lock().push(job.lease);
        // If the Index cannot be told of its end, the job is run again.
        let _ = job.run(&self.index, self.config.worker.lease, work).await;
        self.leases.lock().retain(|lease| *lease != job.lease);
    }

    /// Stores a job's result so far at once, for a worker that may have to go on with it.
    pub async fn store_result(&self, job: &RunningJob) -> Result<()> {
        job.store_result(&self.index, self.config.worker.lease)
            .await
    }

    /// Waits until a job has a table to itself.
    pub async fn claim_table(&self, job: &RunningJob, table: ObjectId) -> Result<()> {
        while !self.index.claim_table(job.lease, table).await? {
            job.begin_step("waiting for another job", 0);
            sleep(CLAIM_PAUSE).await;
        }
        Ok(())
    }

    /// Runs a commit to its end, even if the job is cancelled or the process stops. One that is
    /// dropped half-way holds its table's lock until it is overdue.
    pub async fn uninterrupted<T>(&self, job: &RunningJob, commit: impl Future<Output = T>) -> T {
        let _not_cancelled = job.uninterrupted.lock().await;
        let holding_up_a_stop = self.writes.token();
        if self.writes.is_closed() {
            drop(holding_up_a_stop);
            return std::future::pending().await;
        }
        commit.await
    }

    /// Queues the jobs again that a stopping process was running.
    pub async fn give_jobs_back(&self) {
        let leases = std::mem::take(&mut *self.leases.lock());
        for lease in leases {
            let _ = self.index.give_job_back(lease).await;
        }
    }
}
