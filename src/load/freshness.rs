//! Gets a table's metadata as of a moment after the load arrived: from the cache if the Index
//! confirms it, and otherwise by way of the upstream.

use std::sync::Arc;

use futures_util::FutureExt;
use icefront_core::access::Permit;
use icefront_core::catalog::{Lifecycle, ObjectId};
use icefront_core::error::Result;
use icefront_index::TableVersion;
use icefront_runtime::config::Freshness;
use icefront_runtime::telemetry::METRICS;

use super::Loader;
use super::cache::{CacheKey, Metadata};
use super::fetch::FetchKey;
use crate::storage::{StorageAccess, StorageMode};

/// Confirmed metadata, and the caller's storage access to the dataset.
pub(super) struct Current {
    pub metadata: Arc<Metadata>,
    pub access: Arc<StorageAccess>,
}

impl Loader {
    /// Whether the settings let the Index confirm a cached table.
    pub(crate) fn index_confirms_cache(&self) -> bool {
        self.config.cache.freshness == Some(Freshness::Index)
    }

    /// The dataset of a permit, if the Index may confirm its metadata. A held one may be having its
    /// metadata replaced.
    pub(super) fn confirmable(&self, permit: &Permit) -> Option<ObjectId> {
        let dataset = permit.dataset();
        let is_active = matches!(dataset.lifecycle, Lifecycle::Active);
        (is_active && self.index_confirms_cache()).then_some(dataset.id)
    }

    /// Returns a table's version. `None` if the table may be changing, if the permit is out of date,
    /// if the Index cannot say, or if the settings do not let it.
    pub(super) async fn table_version(&self, permit: &Permit) -> Option<TableVersion> {
        let dataset = self.confirmable(permit)?;
        let freshness = self.index.freshness(Some(dataset)).await?;
        freshness
            .table_version
            .filter(|_| freshness.version == permit.version())
    }

    /// Gets a dataset's current metadata, and storage access in `mode`. It makes no request if both
    /// are cached, and the upstream has confirmed the metadata at `table_version` within
    /// `cache.recheck`.
    pub(super) async fn current(
        &self,
        permit: &Permit,
        refs_only: bool,
        mode: StorageMode,
        table_version: Option<TableVersion>,
    ) -> Result<Current> {
        let access = self.storage.cached(permit, mode);
        if let Some(table_version) = table_version
            && let Some(metadata) = self.cache.get(CacheKey::new(permit, refs_only))
            && let Some(confirmed_at) = metadata.confirmed_at(permit, table_version)
            && confirmed_at.elapsed() < self.config.cache.recheck
            && let Some(access) = access
        {
            METRICS.count_cache_hit();
            return Ok(Current { metadata, access });
        }

        // Boxed, so that a load which the Index confirms does not carry room for it.
        Box::pin(self.current_from_upstream(permit, refs_only, mode, access, table_version)).await
    }

    /// Has the upstream confirm or replace the cached metadata, in a request that concurrent loads
    /// may share.
    async fn current_from_upstream(
        &self,
        permit: &Permit,
        refs_only: bool,
        mode: StorageMode,
        cached_access: Option<Arc<StorageAccess>>,
        table_version: Option<TableVersion>,
    ) -> Result<Current> {
        let needed_mode = cached_access.is_none().then_some(mode);
        let key = FetchKey {
            refs_only,
            storage: needed_mode.map(|mode| (permit.workspace(), mode)),
        };
        let fetch = || {
            self.fetch(permit, refs_only, needed_mode, table_version)
                .boxed()
        };
        let fetched = self.fetches.fetch_shared(permit, key, fetch).await?;

        if fetched.was_cached {
            METRICS.count_cache_hit();
        } else {
            METRICS.cache_misses.inc();
        }

        let access = cached_access
            .or(fetched.access)
            .expect("a load with no storage access has asked for it");
        Ok(Current {
            metadata: fetched.metadata,
            access,
        })
    }
}
