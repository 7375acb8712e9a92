//! What this crate needs from the rest of the gateway: storage keys, and the state of the catalog.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use icefront_core::access::Permit;
use icefront_core::catalog::{Location, ObjectId, Properties};
use icefront_core::error::Result;
use icefront_core::jobs::JobLease;
use icefront_core::ledger::LedgerEntry;
use icefront_core::protocol::loaded::StorageSettings;
use icefront_upstream::SignerRoute;

/// The gateway's own access to one table's files in an object store.
pub trait StoreAccess: Send + Sync {
    /// Whether it includes storage keys.
    fn has_keys(&self) -> bool;

    /// The upstream's remote signer, if the upstream signs for this table.
    fn upstream_signer(&self) -> Option<SignerRoute>;

    /// The storage settings for one of the table's files, with the keys if there are any.
    fn settings_for(&self, file: &Location) -> Properties;
}

/// Gives the gateway its own access to tables in object stores.
pub trait StoreAccessSource: Send + Sync {
    /// The access to a table, if it is cached and still valid.
    fn cached_access(&self, permit: &Permit) -> Option<Arc<dyn StoreAccess>>;

    /// Gets access to a table that the upstream has.
    fn fetch_access<'a>(
        &'a self,
        permit: &'a Permit,
    ) -> BoxFuture<'a, Result<Arc<dyn StoreAccess>>>;

    /// Makes access out of settings that the upstream has already given.
    fn access_from<'a>(
        &'a self,
        permit: &'a Permit,
        settings: StorageSettings,
    ) -> BoxFuture<'a, Result<Arc<dyn StoreAccess>>>;
}

/// Answers the questions that must be put to the Index before a file is deleted.
pub trait CatalogState: Send + Sync {
    /// Up to `limit` of a dataset's commits that could still land.
    fn unsettled_commits(
        &self,
        workspace: ObjectId,
        dataset: ObjectId,
        limit: u32,
    ) -> BoxFuture<'_, Result<Vec<LedgerEntry>>>;

    /// Fails unless a job still has a table to itself, by an Index that may be trusted.
    fn confirm_job(&self, lease: JobLease, dataset: ObjectId) -> BoxFuture<'_, Result<()>>;

    /// The same permit, with its dataset as the Index has it now. `None` if the dataset is gone.
    fn refresh_permit<'a>(&'a self, permit: &'a Permit) -> BoxFuture<'a, Result<Option<Permit>>>;
}
