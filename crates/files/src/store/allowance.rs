//! Holds one request to the limits of `[files]`: its memory, its time and its reads.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use bytesize::ByteSize;
use icefront_runtime::concurrency::{Budget, Charge};
use icefront_runtime::config;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use crate::fault::{FileError, Result, quoted_name};

/// The most that one request to the store fetches of a file that is read by ranges.
pub(super) const MAX_READ_BYTES: u64 = 8 << 20;
/// A request gets `files.timeout` once more for this many reads that it has finished.
const READS_PER_TIMEOUT: u32 = 5000;
/// Each piece of this size in a read earns as much time as a read does.
const BYTES_PER_READ: usize = 50 << 10;
/// No request gets more than this many times `files.timeout`.
const MAX_TIMEOUTS: u32 = 10;

/// The part of `[files]` that applies to each request.
#[derive(Clone, Copy)]
pub struct Limits {
    pub max_file: ByteSize,
    pub max_bytes: ByteSize,
    pub max_reads: usize,
    pub timeout: Duration,
    /// Whether the work is done in the background, at a low priority.
    pub is_for_job: bool,
}

impl Limits {
    /// The limits of each step of a job. The other half of its memory is for what it writes.
    pub(crate) fn of_job(config: &config::Config) -> Self {
        Self {
            max_file: config.files.max_file,
            max_bytes: ByteSize(config.worker.memory_per_job().as_u64() / 2),
            max_reads: usize::MAX,
            timeout: Duration::from_hours(7 * 24),
            is_for_job: true,
        }
    }
}

impl From<&config::Files> for Limits {
    fn from(settings: &config::Files) -> Self {
        Self {
            max_file: settings.max_file,
            max_bytes: settings.max_bytes,
            max_reads: settings.max_reads,
            timeout: settings.timeout,
            is_for_job: false,
        }
    }
}

/// What one request has used.
pub(crate) struct Allowance {
    pub limits: Limits,
    began: Instant,
    deadline: Mutex<Instant>,
    reads: AtomicUsize,
    /// The memory that it holds, as part of what all requests hold.
    memory: Mutex<Charge>,
    pub all_requests: Arc<Budget>,
}

/// Memory that counts against a request until this is dropped.
pub(crate) struct Held {
    allowance: Arc<Allowance>,
    size: usize,
}

impl Allowance {
    pub fn new(limits: Limits, all_requests: &Arc<Budget>) -> Arc<Self> {
        let began = Instant::now();
        Arc::new(Self {
            limits,
            began,
            deadline: Mutex::new(began + limits.timeout),
            reads: AtomicUsize::new(0),
            memory: Mutex::new(all_requests.charge(0)),
            all_requests: all_requests.clone(),
        })
    }

    /// Counts `size` bytes against `files.max_bytes` and `files.bytes_in_flight`.
    pub fn hold(self: &Arc<Self>, size: usize) -> Result<Held> {
        let mut held = Held {
            allowance: self.clone(),
            size: 0,
        };
        held.grow(size)?;
        Ok(held)
    }

    /// Counts one read against `files.max_reads`.
    pub fn count_read(&self) -> Result<()> {
        let max_reads = self.limits.max_reads;
        if self.reads.fetch_add(1, Ordering::Relaxed) >= max_reads {
            return Err(FileError::Invalid(format!(
                "it takes more than {max_reads} reads (icefront's files.max_reads)"
            )));
        }
        Ok(())
    }

    /// Moves the deadline on for a finished read, so that only a slow store runs a request out of
    /// time, and not the amount that it has to read.
    pub fn earn_time(&self, bytes: usize) {
        let timeout = self.limits.timeout;
        let reads = u32::try_from(1 + bytes / BYTES_PER_READ).unwrap_or(u32::MAX);
        let mut deadline = self.deadline.lock();
        let earned = *deadline + timeout / READS_PER_TIMEOUT * reads;
        *deadline = earned.min(self.began + timeout * MAX_TIMEOUTS);
    }

    pub fn check_time(&self) -> Result<()> {
        if Instant::now() < *self.deadline.lock() {
            return Ok(());
        }
        Err(FileError::transient(
            "it took longer than icefront's files.timeout",
        ))
    }

    /// Runs `work`, and gives it up when the request's time has passed.
    pub async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = Box::pin(work);
        loop {
            let deadline = *self.deadline.lock();
            match timeout_at(deadline, &mut work).await {
                Ok(outcome) => return outcome,
                // Other reads may have moved the deadline meanwhile.
                Err(_) => self.check_time()?,
            }
        }
    }

    pub fn too_large(&self, path: &str) -> FileError {
        FileError::Invalid(format!(
            "{} is larger than {} (icefront's files.max_file)",
            quoted_name(path),
            self.limits.max_file
        ))
    }
}

impl Held {
    pub fn grow(&mut self, more: usize) -> Result<()> {
        let max_bytes = self.allowance.limits.max_bytes;
        let (of_one, of_all) = if self.allowance.limits.is_for_job {
            ("worker.memory", "worker.memory")
        } else {
            ("files.max_bytes", "files.bytes_in_flight")
        };
        let mut memory = self.allowance.memory.lock();
        if memory.size().saturating_add(more) > config::bytes(max_bytes) {
            return Err(FileError::Invalid(format!(
                "reading it takes more than {max_bytes} of memory (icefront's {of_one})"
            )));
        }
        if !memory.try_grow(more) {
            return Err(FileError::transient(format!(
                "requests are reading more than icefront's {of_all}"
            )));
        }
        self.size += more;
        Ok(())
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Keeps this for as long as the request lasts.
    pub fn keep(mut self) {
        self.size = 0;
    }

    /// Keeps this for as long as any slice of `bytes` is in use.
    pub fn with(self, bytes: impl Into<Bytes>) -> Bytes {
        Bytes::from_owner(HeldBytes {
            bytes: bytes.into(),
            _held: self,
        })
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let mut memory = self.allowance.memory.lock();
        let left = memory.size() - self.size;
        memory.resize(left);
    }
}

struct HeldBytes {
    bytes: Bytes,
    _held: Held,
}

impl AsRef<[u8]> for HeldBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
