//! Implements the traits through which `icefront-files` gets storage keys and asks the Index.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use icefront_core::access::Permit;
use icefront_core::catalog::{Location, ObjectId, Properties};
use icefront_core::error::Result;
use icefront_core::jobs::JobLease;
use icefront_core::ledger::LedgerEntry;
use icefront_core::protocol::loaded::StorageSettings;
use icefront_files::{CatalogState, StoreAccess, StoreAccessSource};
use icefront_index::{Index, LedgerFilter};
use icefront_upstream::SignerRoute;

use super::Storage;
use super::access::StorageAccess;
use super::mode::StorageMode;
use crate::authorize::Authorizer;

impl StoreAccess for StorageAccess {
    fn has_keys(&self) -> bool {
        StorageAccess::has_keys(self)
    }

    fn upstream_signer(&self) -> Option<SignerRoute> {
        StorageAccess::upstream_signer(self)
    }

    fn settings_for(&self, file: &Location) -> Properties {
        self.settings_for_file(file)
    }
}

impl StoreAccessSource for Storage {
    fn cached_access(&self, permit: &Permit) -> Option<Arc<dyn StoreAccess>> {
        let access = self.cached(permit, StorageMode::Gateway)?;
        Some(access)
    }

    fn fetch_access<'a>(
        &'a self,
        permit: &'a Permit,
    ) -> BoxFuture<'a, Result<Arc<dyn StoreAccess>>> {
        Box::pin(async move {
            let access: Arc<dyn StoreAccess> = self.access(permit, StorageMode::Gateway).await?;
            Ok(access)
        })
    }

    fn access_from<'a>(
        &'a self,
        permit: &'a Permit,
        settings: StorageSettings,
    ) -> BoxFuture<'a, Result<Arc<dyn StoreAccess>>> {
        Box::pin(async move {
            let access: Arc<dyn StoreAccess> =
                self.narrow(permit, StorageMode::Gateway, settings).await?;
            Ok(access)
        })
    }
}

/// The state of the catalog, as the Index has it.
pub(crate) struct IndexState {
    pub index: Arc<Index>,
    pub authorizer: Arc<Authorizer>,
}

impl CatalogState for IndexState {
    fn unsettled_commits(
        &self,
        workspace: ObjectId,
        dataset: ObjectId,
        limit: u32,
    ) -> BoxFuture<'_, Result<Vec<LedgerEntry>>> {
        let filter = LedgerFilter {
            datasets: vec![dataset],
            open_only: true,
            with_watched: true,
            ..LedgerFilter::of(workspace, limit)
        };
        Box::pin(self.index.entries(filter))
    }

    fn confirm_job(&self, lease: JobLease, dataset: ObjectId) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.index.confirm_job(lease, dataset))
    }

    fn refresh_permit<'a>(&'a self, permit: &'a Permit) -> BoxFuture<'a, Result<Option<Permit>>> {
        Box::pin(async move {
            self.index.refresh().await?;
            Ok(self.authorizer.current(permit))
        })
    }
}
