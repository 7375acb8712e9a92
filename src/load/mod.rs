//! Loads of tables and views: authorize, confirm the cached metadata, and add the caller's own
//! storage access.
//!
//! | File | Its job |
//! |---|---|
//! | `cache` | keeps metadata as bytes, with when it was last confirmed |
//! | `freshness` | decides whether the Index can confirm the cached metadata |
//! | `fetch` | asks the upstream when the Index cannot |
//! | `response` | joins the metadata, the labels and the storage access |
//! | `mounted` | shows it as a time or a branch has it, and hides half a publish |
//! | `restricted` | gives `copies` the table behind a copy, and answers with a copy |
//! | `planning` | passes server-side scan planning through |
//!
//! Rare branches are boxed, so that the future of an ordinary load stays small.

mod cache;
mod fetch;
mod freshness;
mod mounted;
mod planning;
mod response;
mod restricted;

use std::sync::Arc;

use icefront_core::access::{Access, Permit};
use icefront_core::catalog::{Ident, Kind, ObjectId, Properties};
use icefront_core::error::Result;
use icefront_core::grants::Privilege;
use icefront_core::tags::labels;
use icefront_index::{Index, TableVersion};
use icefront_runtime::concurrency;
use icefront_runtime::concurrency::{Cache, blocking_if_large};
use icefront_runtime::config::Config;
use icefront_upstream::http::Reply;
use icefront_upstream::{DatasetSingleFlight, Failure, Upstream};
use tokio::time::timeout;

pub(crate) use self::cache::Confirmation;
use self::cache::MetadataCache;
use self::fetch::{FetchKey, Fetched, storage_settings};
use self::freshness::Current;
use self::mounted::{Mounted, MountedKey};
pub use self::planning::{PlanStep, Planner};
pub use self::response::LoadResponse;
pub(crate) use self::restricted::CachedTable;
use crate::authorize::{Authorizer, Call};
use crate::storage::Storage;

/// How far the loader takes a load.
pub(crate) enum Load {
    Answered(LoadResponse),
    /// The caller gets a copy of the table, which is at this version.
    Restricted(Box<Permit>, CachedTable),
}

/// Answers loads, and turns the upstream's replies to creates and commits into responses.
pub struct Loader {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    storage: Arc<Storage>,
    cache: MetadataCache,
    /// What mounts last showed of each dataset.
    mounted: Cache<MountedKey, Arc<Mounted>>,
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
            mounted: concurrency::cache(config.cache.for_metadata() / 2, |_, mounted| {
                mounted.size()
            }),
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
    ) -> Result<Load> {
        let decide = |access: &Access<'_>| {
            let dataset = access.dataset(ident, kind)?;
            let permit = access.permit_to_read(dataset)?;
            self.authorizer.note_input(call, access, dataset.into());
            Ok(permit)
        };
        let mut permit = self.authorizer.read(call, &decide).await?;

        let freshness = self.index.freshness(self.confirmable(&permit)).await;
        let mut table_version = freshness.as_ref().and_then(|known| known.table_version);
        // Through another replica, the grant may have gone, or the name may have a new table.
        if freshness.is_some_and(|known| known.version != permit.version()) {
            match Box::pin(self.is_permit_current(call, kind, ident, &permit)).await {
                Some(true) => {}
                Some(false) => {
                    permit = Box::pin(self.authorizer.read(call, &decide)).await?;
                    table_version = Box::pin(self.table_version(&permit)).await;
                }
                None => table_version = None,
            }
        }
        let loaded = self
            .load_decided(call, &permit, refs_only, table_version)
            .await?;
        // A publish may also have begun while the upstream was asked.
        if permit.mount().is_none()
            && (permit.before_publish().is_some()
                || self.authorizer.is_being_published(permit.dataset().id))
        {
            return Box::pin(self.load_during_publish(call, &decide)).await;
        }
        Ok(loaded)
    }

    async fn load_decided(
        &self,
        call: &Call,
        permit: &Permit,
        refs_only: bool,
        table_version: Option<TableVersion>,
    ) -> Result<Load> {
        if permit.restricted().is_some() {
            let table = Box::pin(self.table_behind_at(permit, table_version)).await?;
            return Ok(Load::Restricted(permit.clone().into(), table));
        }
        self.load_at(call, permit, refs_only, table_version)
            .await
            .map(Load::Answered)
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
            let now = access
                .dataset(ident, kind)
                .and_then(|dataset| access.permit_to_read(dataset));
            now.is_ok_and(|now| {
                Arc::ptr_eq(now.dataset(), permit.dataset())
                    && now.has_outcome_of(permit)
                    && now.before_publish().is_none()
                    && now.allows(Privilege::WriteData) == permit.allows(Privilege::WriteData)
            })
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
        let mount = permit.mount().filter(|_| permit.shown().is_some());
        let Current {
            mut metadata,
            access,
        } = self
            .current(permit, refs_only && mount.is_none(), mode, table_version)
            .await?;
        if let Some(at) = mount {
            metadata = self
                .for_mount(permit, at, &metadata)
                .await?
                .metadata
                .clone();
        }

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
            Ok(dataset) => access.permit_to_read(dataset).map(drop),
            // Spark reports on the commit of a CREATE TABLE AS before it has sent it.
            Err(_) if access.has_staged(ident) => Ok(()),
            Err(missing) => Err(missing),
        };
        self.authorizer.read(call, decide).await
    }
}
