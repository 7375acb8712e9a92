//! A table's own files. Each read and write is inside that table's locations, and counts against limits.
//!
//! What is read is a writer's input, and may be huge, corrupt, or name files elsewhere.

mod avro;
mod delete;
mod delta;
mod lists;
mod manifests;
mod parquet;
mod sample;
mod services;
mod store;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use icefront_core::access::Permit;
use icefront_core::catalog::ObjectId;
use icefront_core::error::{Error, ErrorKind};
use icefront_runtime::concurrency::{Cache, blocking, cache};
use icefront_runtime::config::{self, Config};
use icefront_upstream::Upstream;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::{Instant, timeout_at};

pub use self::delete::{FolderAccess, UnusedList};
use self::lists::List;
pub use self::lists::{ListWriter, NewList};
pub use self::manifests::Appended;
pub use self::sample::{Sample, SampleColumn};
pub use self::services::{CatalogState, S3Access, S3AccessSource};

/// Each may hold `files.max_file` in memory.
const DECODERS: usize = 4;
/// Each may hold `files.max_bytes` in memory.
const SAMPLES: usize = 2;

pub struct Files {
    config: Arc<Config>,
    catalog: Arc<dyn CatalogState>,
    upstream: Arc<Upstream>,
    storage: Arc<dyn S3AccessSource>,
    lists: Cache<(ObjectId, String), Arc<List>>,
    decoders: Arc<Semaphore>,
    samples: Arc<Semaphore>,
}

/// Why a file was not read or written.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    /// The gateway has no way to this table's files.
    #[error("{0}")]
    OutOfReach(String),
    /// The file is missing, corrupt, too large or elsewhere.
    #[error("{0}")]
    Bad(String),
    /// Another try may work.
    #[error("{0}")]
    Failed(String),
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let kind = if matches!(fault, Fault::Failed(_)) {
            ErrorKind::Unavailable
        } else {
            ErrorKind::Unprocessable
        };
        kind.with(format!("The table's files cannot be used: {fault}"))
    }
}

type Result<T> = std::result::Result<T, Fault>;

/// One table's files, for one request.
pub struct TableFiles<'a> {
    files: &'a Files,
    permit: &'a Permit,
    access: OnceCell<Arc<dyn S3Access>>,
    deadline: Instant,
    reads: AtomicUsize,
    bytes: AtomicUsize,
}

impl Files {
    pub fn new(
        config: Arc<Config>,
        catalog: Arc<dyn CatalogState>,
        upstream: Arc<Upstream>,
        storage: Arc<dyn S3AccessSource>,
    ) -> Self {
        let lists = cache(config.files.cache.as_u64(), |_, list: &Arc<List>| {
            list.size()
        });
        let decoders = Semaphore::new(DECODERS).into();
        let samples = Semaphore::new(SAMPLES).into();
        Self {
            config,
            catalog,
            upstream,
            storage,
            lists,
            decoders,
            samples,
        }
    }

    pub fn of<'a>(&'a self, permit: &'a Permit) -> TableFiles<'a> {
        TableFiles {
            files: self,
            permit,
            access: OnceCell::new(),
            deadline: Instant::now() + self.config.files.timeout,
            reads: AtomicUsize::new(0),
            bytes: AtomicUsize::new(0),
        }
    }
}

impl TableFiles<'_> {
    fn limits(&self) -> &config::Files {
        &self.files.config.files
    }

    fn count_read(&self) -> Result<()> {
        let most = self.limits().max_reads;
        if self.reads.fetch_add(1, Ordering::Relaxed) >= most {
            return Err(Fault::Bad(format!(
                "it takes more than {most} reads (icefront's files.max_reads)"
            )));
        }
        Ok(())
    }

    fn bytes_left(&self) -> usize {
        config::bytes(self.limits().max_bytes).saturating_sub(self.bytes.load(Ordering::Relaxed))
    }

    fn count_bytes(&self, size: usize) -> Result<()> {
        if size > self.bytes_left() {
            let most = self.limits().max_bytes;
            return Err(Fault::Bad(format!(
                "it takes reading more than {most} (icefront's files.max_bytes)"
            )));
        }
        self.bytes.fetch_add(size, Ordering::Relaxed);
        Ok(())
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let late = |_| {
            Err(Fault::Failed(
                "it took longer than icefront's files.timeout".to_owned(),
            ))
        };
        timeout_at(self.deadline, work).await.unwrap_or_else(late)
    }

    /// Decodes a file on a thread that serves no one. Whatever goes wrong there, a panic too, is the file's fault.
    async fn decode<T: Send + 'static>(
        &self,
        name: &str,
        work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let decoding = async {
            let seat = self.files.decoders.clone().acquire_owned().await;
            let done = blocking(move || {
                (
                    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)),
                    seat,
                )
                    .0
            });
            let done = done
                .await
                .unwrap_or_else(|_| Err(anyhow::anyhow!("it is corrupt")));
            done.map_err(|why| {
                let why: String = format!("{why:#}").chars().take(300).collect();
                Fault::Bad(format!("{} cannot be read: {why}", short(name)))
            })
        };
        self.in_time(decoding).await
    }
}

/// A file's name without its folder, as messages have it.
fn short(file: &str) -> String {
    format!(
        "{:?}",
        file.rsplit('/')
            .next()
            .unwrap_or(file)
            .chars()
            .take(120)
            .collect::<String>()
    )
}
