//! Reads and writes bytes, in an object store or on this machine's disk, within a request's limits.

mod allowance;
mod buckets;
mod errors;
mod file;
pub(crate) mod keys;
mod locator;
mod s3;
mod transport;
mod upload;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use icefront_runtime::concurrency::{Budget, blocking, blocking_at_low_priority};
use icefront_runtime::telemetry::{Trace, Wait};
use object_store::ObjectStoreExt;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub use self::allowance::Limits;
pub(crate) use self::allowance::{Allowance, Held};
pub(crate) use self::buckets::Bucket;
pub use self::buckets::Buckets;
use self::errors::to_fault;
use self::file::OpenedFile;
pub(crate) use self::file::RandomAccessFile;
pub use self::locator::{FixedAccess, Locator, StoredFile};
pub(crate) use self::locator::{TableLocator, on_disk};
pub use self::s3::RemoteSigner;
pub(crate) use self::upload::Upload;
use crate::fault::{FileError, Result};

/// How many manifests the process decodes at a time. Each may hold a block of `files.max_file`.
static DECODE_SLOTS: Semaphore = Semaphore::const_new(4);
/// How many threads of the process read or write rows at a time.
static ROW_SLOTS: Semaphore = Semaphore::const_new(8);
/// The same for jobs, so that no request waits for one. `worker.threads` bounds the second.
static JOB_DECODE_SLOTS: Semaphore = Semaphore::const_new(1);
static JOB_ROW_SLOTS: Semaphore = Semaphore::const_new(Semaphore::MAX_PERMITS);

/// One request's way to files. Its clones share one deadline and one set of limits.
#[derive(Clone)]
pub struct Store {
    locator: Arc<dyn Locator>,
    pub(crate) allowance: Arc<Allowance>,
    /// Set on a thread of [`Self::on_thread`] once no one waits for its work.
    abandoned: CancellationToken,
    /// The request that such a thread works for.
    trace: Option<Arc<Trace>>,
    /// The files that [`Self::read_ahead`] has opened, by their paths.
    opened: Arc<Mutex<HashMap<String, OpenedFile>>>,
}

impl Store {
    /// The time of `limits` starts now. What the request holds also counts against `memory`.
    pub fn new(locator: Arc<dyn Locator>, limits: Limits, memory: &Arc<Budget>) -> Self {
        Self {
            locator,
            allowance: Allowance::new(limits, memory),
            abandoned: CancellationToken::new(),
            trace: None,
            opened: Arc::default(),
        }
    }

    /// The same store for a job's next step, against which nothing counts that was read so far.
    #[must_use]
    pub(crate) fn afresh(&self) -> Self {
        Self {
            allowance: Allowance::new(self.allowance.limits, &self.allowance.all_requests),
            opened: Arc::default(),
            ..self.clone()
        }
    }

    pub(crate) async fn locate(&self, path: &str) -> Result<StoredFile> {
        self.allowance.in_time(self.locator.locate(path)).await
    }

    /// Reads a whole file of at most `files.max_file`.
    pub async fn read(&self, path: &str) -> Result<Bytes> {
        let file = self.locate(path).await?;
        let (bytes, _size) = self.get(path, &file, None).await?;
        Ok(bytes)
    }

    pub(crate) async fn size(&self, path: &str) -> Result<u64> {
        let file = self.locate(path).await?;
        Ok(self.ask(path, file.objects.head(&file.key)).await?.size)
    }

    /// Writes a small file, which is durable once this returns.
    pub async fn write(&self, path: &str, body: Bytes) -> Result<()> {
        let file = self.locate(path).await?;
        self.ask(path, file.objects.put(&file.key, body.into()))
            .await?;
        Ok(())
    }

    /// Waits for the store's answer about the file at `path`.
    pub(crate) async fn ask<T>(
        &self,
        path: &str,
        request: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T> {
        let _waiting = Wait::Store.begin();
        let answer = async {
            let outcome = request.await;
            outcome.map_err(|error| to_fault(&error, path, &self.allowance))
        };
        self.allowance.in_time(answer).await
    }

    /// Decodes a file that is in memory, on a blocking thread.
    pub(crate) async fn decode<T: Send + 'static>(
        &self,
        path: &str,
        work: impl FnOnce(&Self) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let path = path.to_owned();
        let work = move |store: &Self| decoding(&path, || work(store));
        self.in_slot([&DECODE_SLOTS, &JOB_DECODE_SLOTS], work).await
    }

    /// Runs work that reads or writes rows, and so blocks its thread. If this future is dropped,
    /// the work fails at its next step, and what it holds counts until then.
    pub async fn on_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.in_slot([&ROW_SLOTS, &JOB_ROW_SLOTS], work).await
    }

    async fn in_slot<T: Send + 'static>(
        &self,
        [of_requests, of_jobs]: [&'static Semaphore; 2],
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let is_for_job = self.allowance.limits.is_for_job;
        let slots = if is_for_job { of_jobs } else { of_requests };
        let waiting = async { Ok(slots.acquire().await) };
        let slot = self.allowance.in_time(waiting).await?;
        let store = Self {
            abandoned: CancellationToken::new(),
            trace: Trace::current(),
            ..self.clone()
        };
        let _abandon_on_drop = store.abandoned.clone().drop_guard();
        let work = move || {
            let _slot = slot;
            work(&store)
        };
        if is_for_job {
            blocking_at_low_priority(work).await
        } else {
            blocking(work).await
        }
    }

    /// Blocks a thread of [`Self::on_thread`] until `work` is done.
    pub(crate) fn wait<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let work = self.abandoned.run_until_cancelled(work);
        let outcome = match self.trace.clone() {
            Some(trace) => Handle::current().block_on(trace.over(work)),
            None => Handle::current().block_on(work),
        };
        outcome.unwrap_or_else(|| Err(abandoned()))
    }

    /// Fails if the request's time has passed, or its caller has gone.
    pub(crate) fn check_wanted(&self) -> Result<()> {
        if self.abandoned.is_cancelled() {
            return Err(abandoned());
        }
        self.allowance.check_time()
    }
}

fn abandoned() -> FileError {
    FileError::transient("the request has ended")
}

/// Runs a decoder over a file. Its errors and its panics are blamed on the file.
pub(crate) fn decoding<T>(path: &str, work: impl FnOnce() -> anyhow::Result<T>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => outcome.map_err(|error| FileError::from_decoding(path, error)),
        Err(_panic) => Err(FileError::unreadable(path, "it is corrupt")),
    }
}
