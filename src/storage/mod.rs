//! Gives each caller the storage access that its grants allow: keys, remote signing, or neither.
//!
//! The upstream sees only the gateway, and would give every caller the gateway's own keys. So its
//! storage settings never reach a caller without passing through here.

mod access;
mod allowed;
mod credentials;
mod for_files;
mod mode;
mod origin;
mod providers;
mod signer;
pub mod types;
mod volumes;

use std::sync::Arc;

use futures_util::FutureExt;
use icefront_core::access::Permit;
use icefront_core::catalog::{ObjectId, Properties};
use icefront_core::error::Result;
use icefront_core::protocol::json::Object;
use icefront_core::protocol::loaded::StorageSettings;
use icefront_runtime::concurrency::{Cache, cache};
use icefront_runtime::config::Config;
use icefront_upstream::http::Reply;
use icefront_upstream::{
    DatasetSingleFlight, Delegation, Failure, Feature, LoadOptions, Upstream, UpstreamIdentity,
};

pub use self::access::StorageAccess;
pub use self::allowed::public_config;
pub use self::credentials::TableRef;
pub(crate) use self::for_files::IndexState;
pub use self::mode::{StorageMode, StorageRequest};
pub use self::origin::Origin;
use self::providers::{KeyScope, Providers};
use crate::authorize::Authorizer;

const CACHE_BYTES: u64 = 64 << 20;

/// What storage access is cached under. With the mode in it, a reader can never be handed a
/// writer's entry.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CacheKey {
    dataset: ObjectId,
    /// The caller's workspace, which for a shared table is not the dataset's.
    workspace: ObjectId,
    mode: StorageMode,
}

impl CacheKey {
    fn new(permit: &Permit, mode: StorageMode) -> Self {
        Self {
            dataset: permit.dataset().id,
            workspace: permit.workspace(),
            mode,
        }
    }
}

/// Gets, narrows and caches storage access.
pub struct Storage {
    config: Arc<Config>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    providers: Providers,
    cache: Cache<CacheKey, Arc<StorageAccess>>,
    /// Lets callers of one workspace and mode share a load that refreshes a dataset's access.
    refreshes: DatasetSingleFlight<(ObjectId, StorageMode), Arc<StorageAccess>>,
}

impl Storage {
    pub fn new(config: Arc<Config>, authorizer: Arc<Authorizer>, upstream: Arc<Upstream>) -> Self {
        let providers = Providers::new(&upstream.http, &config.storage);
        Self {
            config,
            authorizer,
            upstream,
            providers,
            cache: cache(CACHE_BYTES, |_, access| access.size_in_memory()),
            refreshes: DatasetSingleFlight::default(),
        }
    }

    /// The mode for a caller that has `permit`, and that asked for this kind of delegation.
    pub fn mode_for(&self, permit: &Permit, asked: Delegation) -> StorageMode {
        StorageMode::choose(&self.config, permit, asked)
    }

    /// The cached access, if it is still valid. An entry ends when half of its keys' life has
    /// passed, and with any change to its dataset's record.
    pub fn cached(&self, permit: &Permit, mode: StorageMode) -> Option<Arc<StorageAccess>> {
        let access = self.cache.get(&CacheKey::new(permit, mode))?;
        access.is_valid_for(permit.dataset()).then_some(access)
    }

    /// Decides how to ask the upstream for access in a mode.
    ///
    /// The reader identity's keys are read-only only if the upstream takes that identity for a
    /// reader. If it does not, callers get remote signing instead.
    pub async fn prepare_request(
        &self,
        permit: &Permit,
        wanted: StorageMode,
    ) -> Result<StorageRequest> {
        let mut granted = wanted;
        if matches!(wanted, StorageMode::ReaderIdentity(_))
            && !self.upstream.forbids_reader_to_write(permit).await?
        {
            tracing::error!(
                dataset = %permit.dataset().id,
                "the upstream does not forbid upstream.reader to write; readers get no keys"
            );
            granted = StorageMode::SignOnly;
        }
        Ok(StorageRequest { wanted, granted })
    }

    /// Takes the upstream's answer to a request, and caches what the caller may have of it.
    pub async fn narrow_and_cache(
        &self,
        permit: &Permit,
        request: StorageRequest,
        given: StorageSettings,
    ) -> Result<Arc<StorageAccess>> {
        let access = self.narrow(permit, request.granted, given).await?;
        let key = CacheKey::new(permit, request.wanted);
        self.cache.insert(key, access.clone());
        Ok(access)
    }

    /// Cuts the settings that the upstream gave down to what `mode` allows, and adds keys from the
    /// default provider if the mode calls for them.
    pub async fn narrow(
        &self,
        permit: &Permit,
        mode: StorageMode,
        given: StorageSettings,
    ) -> Result<Arc<StorageAccess>> {
        let warehouse = self.upstream.warehouse(permit.warehouse()).await?;
        let mut access = StorageAccess::new(permit, mode, given, &warehouse);

        let (needs_keys, until) = match mode {
            StorageMode::OwnKeys(until) => (true, until),
            StorageMode::Gateway => (!access.opens_store(), None),
            _ => (false, None),
        };
        if needs_keys && let Some(provider) = &self.providers.default {
            let scope = KeyScope {
                workspace: permit.dataset().workspace,
                locations: &permit.dataset().locations,
                writes: mode == StorageMode::Gateway,
                until,
                store_settings: &access.public_settings,
            };
            let keys = provider.keys(scope).await?;
            access.add_keys(keys);
        }
        Ok(Arc::new(access))
    }

    /// Gets storage access alone, for callers that need no metadata with it.
    pub async fn access(&self, permit: &Permit, mode: StorageMode) -> Result<Arc<StorageAccess>> {
        if let Some(access) = self.cached(permit, mode) {
            return Ok(access);
        }
        if let Some((_, recorded)) = permit.dataset().lifecycle.staged_table() {
            return self.access_to_stage(permit, mode, recorded).await;
        }
        let refresh = || self.refresh(permit, mode).boxed();
        self.refreshes
            .fetch_shared(permit, (permit.workspace(), mode), refresh)
            .await
    }

    /// Gets access to a staged table, which cannot be loaded. Its settings are those `recorded`
    /// when it was staged, and its keys come from the upstream's route for credentials.
    async fn access_to_stage(
        &self,
        permit: &Permit,
        mode: StorageMode,
        recorded: &Properties,
    ) -> Result<Arc<StorageAccess>> {
        let mut given = StorageSettings {
            config: recorded.clone(),
            ..StorageSettings::default()
        };
        if mode != StorageMode::SignOnly {
            let warehouse = self.upstream.warehouse(permit.warehouse()).await?;
            if warehouse.has(Feature::Credentials) {
                let reply = self
                    .upstream
                    .credentials(permit, UpstreamIdentity::Gateway)
                    .await?;
                given.credentials = read_settings(&reply)?.credentials;
            }
        }
        self.narrow(permit, mode, given).await
    }

    /// Loads a table for its storage settings, and caches them.
    async fn refresh(&self, permit: &Permit, mode: StorageMode) -> Result<Arc<StorageAccess>> {
        // The refresh that this one waited for may have filled the cache.
        if let Some(access) = self.cached(permit, mode) {
            return Ok(access);
        }
        let request = self.prepare_request(permit, mode).await?;
        let refs_only = true;
        let options = request.to_load(refs_only);
        let reply = self.upstream.load(permit, options).await?;
        let given = read_settings(&reply)?;
        let access = self.narrow_and_cache(permit, request, given).await?;
        if mode != StorageMode::Gateway || access.opens_store() {
            return Ok(access);
        }

        // An upstream that has no keys to give may sign, if it is asked for that.
        let options = LoadOptions {
            delegation: Delegation::Signing,
            ..request.to_load(refs_only)
        };
        let reply = self.upstream.load(permit, options).await?;
        self.narrow_and_cache(permit, request, read_settings(&reply)?)
            .await
    }
}

fn read_settings(reply: &Reply) -> Result<StorageSettings, Failure> {
    Object::from_bytes(&reply.body, "the upstream's answer")
        .and_then(|answer| StorageSettings::read(&answer))
        .map_err(|error| Failure::unreadable(&error))
}
