//! Loads of tables and views: authorize, confirm the cached metadata, and add the caller's own
//! storage access.
//!
//! | File | Its job |
//! |---|---|
//! | `cache` | keeps metadata as bytes, with when it was last confirmed |
//! | `freshness` | decides whether the Index can confirm the cached metadata |
//! | `fetch` | asks the upstream when the Index cannot |
//! | `response` | joins the metadata, the labels and the storage access |
//! | `planning` | passes server-side scan planning through |
//!
//! Rare branches are boxed, so that the future of an ordinary load stays small.

mod cache;
mod fetch;
mod freshness;
mod planning;
mod response;

use std::sync::Arc;

use icefront_core::access::{Access, Permit};
use icefront_core::catalog::{Ident, Kind, ObjectId, Properties};
use icefront_core::error::Result;
use icefront_core::grants::Privilege;
use icefront_core::tags::labels;
use icefront_index::{Index, TableVersion};
use icefront_runtime::concurrency::blocking_if_large;
use icefront_runtime::config::Config;
use icefront_upstream::http::Reply;
use icefront_upstream::{DatasetSingleFlight, Failure, Upstream};
use tokio::time::timeout;

pub(crate) use self::cache::Confirmation;
use self::cache::MetadataCache;
use self::fetch::{FetchKey, Fetched, storage_settings};
use self::freshness::Current;
pub use self::planning::{PlanStep, Planner};
pub use self::response::LoadResponse;
use crate::authorize::{Authorizer, Call};
use crate::storage::Storage;

/// Answers loads, and turns the upstream's replies to creates and commits into responses.
pub struct Loader {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    storage: Arc<Storage>,
    cache: MetadataCache,
    /// Lets concurrent loads of one dataset share a request to the upstream.
    fetches: DatasetSingleFlight<FetchKey, Fetched>,
}

impl Loader {
    pub(crate) fn new(
        config: Arc<Config>,
        index: Arc<Index>,
        authorizer: Arc<Authorizer>,
        upstream: Arc<Upstream>,
        storage: Arc<Storage>,
    ) -> Self {
        Self {
            cache: MetadataCache::new(&config.cache),
            fetches: DatasetSingleFlight::default(),
            config,
            index,
            authorizer,
            upstream,
            storage,
        }
    }

    /// Loads a table or view by name. With `refs_only`, the caller wants only the snapshots that
    /// a branch or tag points to.
    pub(crate) async fn load(
        &self,
        call: &Call,
        kind: Kind,
        ident: &Ident,
        refs_only: bool,
    ) -> Result<LoadResponse> {
        let decide = |access: &Access<'_>| {
            let dataset = access.dataset(ident, kind)?;
            let permit = access.permit(dataset, Privilege::ReadData)?;
            self.authorizer.note_input(call, access, dataset.into());
            Ok(permit)
        };
        let permit = self.authorizer.read(call, &decide).await?;

        let Some(freshness) = self.index.freshness(self.confirmable(&permit)).await else {
            return Box::pin(self.load_at(call, &permit, refs_only, None)).await;
        };
        let mut table_version = freshness.table_version;

        // Through another replica, the grant may have gone, or the name may have a new table.
        if freshness.version != permit.version() {
            match Box::pin(self.is_permit_current(call, kind, ident, &permit)).await {
                Some(true) => {}
                Some(false) => {
                    let permit = Box::pin(self.authorizer.read(call, &decide)).await?;
                    return Box::pin(self.load_permitted(call, &permit, refs_only)).await;
                }
                None => table_version = None,
            }
        }
        self.load_at(call, &permit, refs_only, table_version).await
    }

    /// Whether a current Index snapshot would give the same permit for this name. `None` if the
    /// Index does not answer in time.
    async fn is_permit_current(
        &self,
        call: &Call,
        kind: Kind,
        ident: &Ident,
        permit: &Permit,
    ) -> Option<bool> {
        let is_unchanged = |access: &Access<'_>| {
            let Ok(dataset) = access.dataset(ident, kind) else {
                return false;
            };
            if !Arc::ptr_eq(dataset, permit.dataset()) {
                return false;
            }

            let held = access.storage_privileges(dataset, access.held(dataset));
            [Privilege::ReadData, Privilege::WriteData]
                .into_iter()
                .all(|privilege| held.has(privilege) == permit.allows(privilege))
        };

        let checking = self.authorizer.check_unaudited(call, is_unchanged);
        timeout(self.index.load_patience(), checking)
            .await
            .ok()?
            .ok()
    }

    /// Loads a dataset for a caller that is already authorized.
    pub(crate) async fn load_permitted(
        &self,
        call: &Call,
        permit: &Permit,
        refs_only: bool,
    ) -> Result<LoadResponse> {
        let table_version = self.table_version(permit).await;
        self.load_at(call, permit, refs_only, table_version).await
    }

    /// Loads a dataset that the Index has just said is at `table_version`. Without a version, the
    /// upstream is asked.
    async fn load_at(
        &self,
        call: &Call,
        permit: &Permit,
        refs_only: bool,
        table_version: Option<TableVersion>,
    ) -> Result<LoadResponse> {
        let mode = self.storage.mode_for(permit, call.delegation());
        let Current { metadata, access } =
            self.current(permit, refs_only, mode, table_version).await?;

        let has_column_tags = permit.tags().any(|tag| tag.column.is_some());
        if has_column_tags && metadata.field_ids.get().is_none() {
            let head = metadata.head.clone();
            let ids = Box::pin(blocking_if_large(head.len(), move || {
                labels::field_ids(&head)
            }))
            .await;
            metadata.field_ids.get_or_init(|| ids);
        }

        Ok(self.respond(call, permit, &metadata, &access))
    }

    /// Turns the upstream's reply to a create into a response with the creator's storage access.
    /// It also returns those of the storage settings that hold no secret.
    pub(crate) async fn respond_to_create(
        &self,
        call: &Call,
        permit: &Permit,
        reply: &Reply,
    ) -> Result<(LoadResponse, Properties)> {
        let (metadata, settings) = self
            .cache_reply(permit, false, reply, storage_settings)
            .await?;

        let mode = self.storage.mode_for(permit, call.delegation());
        let access = self.storage.narrow(permit, mode, settings).await?;

        let response = self.respond(call, permit, &metadata, &access);
        Ok((response, access.public_settings.clone()))
    }

    /// Turns an upstream reply into a response with the metadata and nothing else, which is how a
    /// commit is answered.
    pub(crate) async fn respond_without_storage(
        &self,
        permit: &Permit,
        reply: &Reply,
        confirmation: Option<Confirmation>,
    ) -> Result<LoadResponse, Failure> {
        let (metadata, ()) = self.cache_reply(permit, false, reply, |_| Ok(())).await?;
        metadata.confirm(confirmation);
        Ok(LoadResponse::metadata_only(&metadata))
    }

    /// Frees the cached metadata of a dataset that is being removed.
    pub(crate) fn forget(&self, dataset: ObjectId) {
        self.cache.forget(dataset);
    }

    /// Accepts an engine's metrics report, so that the engine logs no warning. A report holds
    /// logical names, and so is never passed on to the upstream.
    pub(crate) async fn accept_report(&self, call: &Call, ident: &Ident) -> Result<()> {
        let decide = |access: &Access<'_>| match access.dataset(ident, Kind::Table) {
            Ok(dataset) => access.require(dataset, Privilege::ReadData).map(drop),
            // Spark reports on the commit of a CREATE TABLE AS before it has sent it.
            Err(_) if access.has_staged(ident) => Ok(()),
            Err(missing) => Err(missing),
        };
        self.authorizer.read(call, decide).await
    }
}
