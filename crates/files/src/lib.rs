//! Reads, writes and deletes a table's own files: manifest lists, manifests, data and deletes.
//!
//! There is one reader and one writer of each kind of file, for every caller. What is read is a
//! writer's input, so it may be huge or corrupt, or name files elsewhere. It is read exactly, or
//! refused with its name and the cause.
//!
//! - A [`Store`] moves bytes, within one request's limits.
//! - It reads manifests and their lists, which [`ManifestWriter`] and [`ListWriter`] write.
//! - [`RowReader`] and [`DataWriter`] read and write rows, as a [`Table`] describes them.
//! - [`TableFiles`] is what the gateway asks of one table, with a store that stays in its locations.

mod append;
mod avro;
mod cache;
mod copy;
mod count;
mod delete;
mod delta;
mod fault;
mod filter;
mod find;
mod maintain;
mod manifest;
mod parquet;
mod read;
mod sample;
mod services;
mod store;
mod table;
#[cfg(test)]
mod tests;
mod write;

use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::catalog::Properties;
use icefront_runtime::concurrency::Budget;
use icefront_runtime::config::{self, Config};
use icefront_upstream::Upstream;
use tokio::sync::{OnceCell, Semaphore};

pub use self::append::VerifiedAppend;
use self::cache::FileCache;
pub use self::copy::{Backlog, Copied, Copier, CopyVersion, HashKeys, SPARK_SOURCE_COLUMN};
pub use self::delete::{FolderAccess, FreshTable, SweepRequest, Swept, UnusedList};
pub use self::fault::{FileError, Result};
pub use self::filter::RowFilter;
pub use self::find::{Findings, Search};
pub use self::maintain::{
    Effort, Group, Inventory, Purpose, Replacement, ReplacingSnapshot, Rewritten,
};
pub use self::manifest::{
    DataFile, ListWriter, ManifestEntry, ManifestFile, ManifestWriter, Metrics, NewManifestList,
    SnapshotManifests, new_snapshot_id,
};
pub use self::read::{DeleteIndex, FileRows, RowReader, ScanTask};
pub use self::sample::{Sample, SampleColumn};
pub use self::services::{CatalogState, StoreAccess, StoreAccessSource};
use self::store::TableLocator;
pub use self::store::{Buckets, FixedAccess, Limits, Locator, RemoteSigner, Store, StoredFile};
pub use self::table::{Field, Partition, Table, Type};
pub use self::write::DataWriter;

/// How many samples are taken at a time, so that they leave threads and memory to commits.
const MAX_CONCURRENT_SAMPLES: usize = 2;

/// What all requests share to reach tables' files. [`Files::for_table`] opens one table's.
pub struct Files {
    config: Arc<Config>,
    catalog: Arc<dyn CatalogState>,
    upstream: Arc<Upstream>,
    storage: Arc<dyn StoreAccessSource>,
    buckets: Buckets,
    cache: FileCache,
    /// Enforces `files.bytes_in_flight`.
    memory: Arc<Budget>,
    /// What all jobs hold of the files that they read.
    job_memory: Arc<Budget>,
    sample_slots: Arc<Semaphore>,
}

/// One table's files, for one request. All of its calls share one deadline and one set of limits.
pub struct TableFiles<'a> {
    files: &'a Files,
    permit: &'a Permit,
    locator: Arc<TableLocator>,
    /// Reaches the table's locations, and nothing else.
    pub store: Store,
}

impl Files {
    pub fn new(
        config: Arc<Config>,
        catalog: Arc<dyn CatalogState>,
        upstream: Arc<Upstream>,
        storage: Arc<dyn StoreAccessSource>,
    ) -> Self {
        Self {
            buckets: Buckets::new(&upstream.http, &config.files),
            cache: FileCache::new(config.files.cache.as_u64()),
            memory: Budget::new(config::bytes(config.files.bytes_in_flight)),
            job_memory: Budget::new(config::bytes(config.worker.memory)),
            sample_slots: Arc::new(Semaphore::new(MAX_CONCURRENT_SAMPLES)),
            config,
            catalog,
            upstream,
            storage,
        }
    }

    /// The files of the table that `permit` is for. The time of `files.timeout` starts now.
    pub fn for_table<'a>(&'a self, permit: &'a Permit) -> TableFiles<'a> {
        self.open(permit, (&self.config.files).into(), &self.memory)
    }

    /// The same for background work, which has no deadline, and gives way to requests.
    pub fn for_job<'a>(&'a self, permit: &'a Permit) -> TableFiles<'a> {
        self.open(permit, Limits::of_job(&self.config), &self.job_memory)
    }

    fn open<'a>(
        &'a self,
        permit: &'a Permit,
        limits: Limits,
        memory: &Arc<Budget>,
    ) -> TableFiles<'a> {
        let locator = Arc::new(TableLocator {
            config: self.config.clone(),
            buckets: self.buckets.clone(),
            upstream: self.upstream.clone(),
            source: self.storage.clone(),
            permit: permit.clone(),
            access: (!limits.is_for_job).then(OnceCell::new),
        });
        TableFiles {
            files: self,
            permit,
            store: Store::new(locator.clone(), limits, memory),
            locator,
        }
    }

    /// A store for an operator's command, which reaches any path with these settings.
    pub fn with_settings(
        &self,
        settings: Properties,
        signer: Option<Arc<dyn RemoteSigner>>,
    ) -> Store {
        let access = Arc::new(FixedAccess {
            buckets: self.buckets.clone(),
            settings,
            signer,
        });
        Store::new(access, (&self.config.files).into(), &self.memory)
    }
}

impl TableFiles<'_> {
    /// Fails if the gateway can reach none of the table's locations.
    pub async fn check_reachable(&self) -> Result<()> {
        let mut last_fault = FileError::Unreachable("the table has no location".to_owned());
        for location in &self.permit.dataset().locations {
            let reached = match location.local_path() {
                Some(path) => self.locator.allowed_root(path).map(drop),
                None => self.locator.own_bucket(location).await.map(drop),
            };
            match reached {
                Err(fault @ FileError::Unreachable(_)) => last_fault = fault,
                other => return other,
            }
        }
        Err(last_fault)
    }

    /// The upstream's remote signer for this table, if `access` names one.
    pub fn signer(&self, access: &dyn StoreAccess) -> Option<Arc<dyn RemoteSigner>> {
        self.locator.signer(access)
    }
}
