//! Reads, writes and deletes a table's own files: manifest lists, manifests and data files.
//!
//! Each read and write stays inside that table's locations, and counts against limits. What is read
//! is a writer's input, so it may be huge or corrupt, or name files elsewhere.

mod append;
mod avro;
mod delete;
mod delta;
mod fault;
mod limits;
mod list_writer;
mod manifest;
mod manifest_list;
mod parquet;
mod sample;
mod services;
mod store;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use icefront_core::access::Permit;
use icefront_core::catalog::ObjectId;
use icefront_runtime::concurrency::{Budget, Cache, Charge, cache};
use icefront_runtime::config::{self, Config};
use icefront_upstream::Upstream;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::Instant;

pub use self::append::VerifiedAppend;
pub use self::delete::{FolderAccess, UnusedList};
pub use self::fault::FileError;
pub use self::list_writer::{ListWriter, NewManifestList};
use self::manifest_list::SnapshotManifests;
pub use self::sample::{Sample, SampleColumn};
pub use self::services::{CatalogState, S3Access, S3AccessSource};

/// How many files are decoded at a time. Each may hold `files.max_file` in memory.
const MAX_CONCURRENT_DECODES: usize = 4;
/// How many samples are taken at a time. Each may hold `files.max_bytes` in memory.
const MAX_CONCURRENT_SAMPLES: usize = 2;

/// What all requests share to reach tables' files. [`Files::for_table`] opens one table's.
pub struct Files {
    config: Arc<Config>,
    catalog: Arc<dyn CatalogState>,
    upstream: Arc<Upstream>,
    storage: Arc<dyn S3AccessSource>,
    /// Decoded manifest lists, by dataset and path.
    list_cache: Cache<(ObjectId, String), Arc<SnapshotManifests>>,
    /// Enforces `files.bytes_in_flight`.
    memory: Arc<Budget>,
    decode_slots: Arc<Semaphore>,
    sample_slots: Semaphore,
}

/// One table's files, for one request. All of its calls share one deadline and one set of limits.
pub struct TableFiles<'a> {
    files: &'a Files,
    permit: &'a Permit,
    /// Fetched when the first file in S3 needs it.
    s3_access: OnceCell<Arc<dyn S3Access>>,
    deadline: Instant,
    reads: AtomicUsize,
    /// What it has read. That counts against the memory of all requests until this is dropped.
    bytes_read: Mutex<Charge>,
}

impl Files {
    pub fn new(
        config: Arc<Config>,
        catalog: Arc<dyn CatalogState>,
        upstream: Arc<Upstream>,
        storage: Arc<dyn S3AccessSource>,
    ) -> Self {
        let list_cache = cache(
            config.files.cache.as_u64(),
            |(_, path): &(ObjectId, String), list: &Arc<SnapshotManifests>| {
                path.len() + list.size_in_memory()
            },
        );
        Self {
            memory: Budget::new(config::bytes(config.files.bytes_in_flight)),
            config,
            catalog,
            upstream,
            storage,
            list_cache,
            decode_slots: Arc::new(Semaphore::new(MAX_CONCURRENT_DECODES)),
            sample_slots: Semaphore::new(MAX_CONCURRENT_SAMPLES),
        }
    }

    /// The files of the table that `permit` is for. The time of `files.timeout` starts now.
    pub fn for_table<'a>(&'a self, permit: &'a Permit) -> TableFiles<'a> {
        TableFiles {
            files: self,
            permit,
            s3_access: OnceCell::new(),
            deadline: Instant::now() + self.config.files.timeout,
            reads: AtomicUsize::new(0),
            bytes_read: Mutex::new(self.memory.charge(0)),
        }
    }
}
