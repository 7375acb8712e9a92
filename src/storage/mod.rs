//! Storage access. The upstream sees only the gateway, and would give every caller the gateway's own keys.

mod allowed;
mod for_files;
mod origin;
mod providers;
mod settings;
mod signer;
pub mod types;
mod volumes;

use std::sync::Arc;

use futures_util::FutureExt;
use icefront_core::access::{Access, Permit};
use icefront_core::catalog::{Ident, Kind, ObjectId};
use icefront_core::error::Result;
use icefront_core::grants::Privilege;
use icefront_core::protocol::json::Object;
use icefront_core::protocol::loaded::StorageSettings;
use icefront_core::time::Millis;
use icefront_runtime::concurrency::{Cache, cache};
use icefront_runtime::config::{Config, Readers};
use icefront_upstream::http::Reply;
use icefront_upstream::{As, DatasetSingleFlight, Delegation, Failure, Feature, Load, Upstream};
use serde_json::json;

pub use self::allowed::for_every_client;
pub(crate) use self::for_files::IndexState;
pub use self::origin::Origin;
use self::providers::{Providers, Purpose};
pub use self::settings::StorageAccess;
use crate::authorize::{Authorizer, Call};

const CACHED_ACCESSES: u64 = 10_000;

/// What storage access a caller gets, and how the gateway comes by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Only where the store is.
    Unaided,
    /// Whatever the upstream gives the gateway.
    Full(Delegation),
    SignOnly,
    /// Read-only keys that the gateway gets itself. They end with the caller's grants, if those do.
    OwnKeys(Option<Millis>),
    ReaderIdentity(Delegation),
    /// For the gateway's own reads and writes: whatever the upstream gives it, or else the operator's keys.
    Gateway,
}

impl Mode {
    /// What to ask the upstream for, and as whom.
    fn asks(self) -> (Delegation, As) {
        match self {
            Self::Unaided | Self::OwnKeys(_) => (Delegation::ClientManaged, As::Gateway),
            Self::Full(delegation) => (delegation, As::Gateway),
            Self::Gateway => (Delegation::Any, As::Gateway),
            Self::SignOnly => (Delegation::Signing, As::Gateway),
            Self::ReaderIdentity(delegation) => (delegation, As::Reader),
        }
    }
}

/// The upstream gives storage settings only with a table's metadata, so they are asked for by way of a load.
#[derive(Clone, Copy)]
pub struct StorageRequest {
    wanted: Mode,
    /// What is safe to give in its place.
    given: Mode,
}

impl StorageRequest {
    pub fn load(self, refs_only: bool) -> Load {
        let (delegation, identity) = self.given.asks();
        Load {
            refs_only,
            delegation,
            identity,
            if_none_match: None,
        }
    }
}

/// A table by name, or by the id in its refresh address, which outlives the name.
pub enum TableRef {
    Named(Ident),
    Id(ObjectId),
}

pub struct Storage {
    config: Arc<Config>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    providers: Providers,
    /// By dataset, caller's workspace and mode, so a reader can never be handed a writer's entry.
    cache: Cache<(ObjectId, ObjectId, Mode), Arc<StorageAccess>>,
    refreshes: DatasetSingleFlight<(ObjectId, Mode), Arc<StorageAccess>>,
}

impl Storage {
    pub fn new(config: Arc<Config>, authorizer: Arc<Authorizer>, upstream: Arc<Upstream>) -> Self {
        let providers = Providers::new(&upstream.http, &config.storage);
        Self {
            config,
            authorizer,
            upstream,
            providers,
            cache: cache(CACHED_ACCESSES, |_, _| 1),
            refreshes: DatasetSingleFlight::default(),
        }
    }

    pub fn mode(&self, permit: &Permit, asked: Delegation) -> Mode {
        let needs_none = permit.dataset().kind == Kind::View || asked == Delegation::ClientManaged;
        let may_write = !self.config.server.read_only;
        match self.config.storage.readers {
            _ if needs_none || !permit.allows(Privilege::ReadData) => Mode::Unaided,
            _ if may_write && permit.allows(Privilege::WriteData) => Mode::Full(asked),
            // That setting trusts a workspace's own readers, and not another's.
            Some(Readers::ShareWriteCredentials) if permit.is_shared() || !may_write => {
                Mode::SignOnly
            }
            Some(Readers::ShareWriteCredentials) => Mode::Full(asked),
            Some(Readers::Sts | Readers::R2) => Mode::OwnKeys(permit.reads_until),
            Some(Readers::ReaderIdentity) => Mode::ReaderIdentity(asked),
            Some(Readers::SignOnly) | None => Mode::SignOnly,
        }
    }

    /// An entry ends with its keys' half-life, and with any change to its dataset's record.
    pub fn cached(&self, permit: &Permit, mode: Mode) -> Option<Arc<StorageAccess>> {
        let known = self
            .cache
            .get(&(permit.dataset().id, permit.workspace(), mode));
        known.filter(|access| access.holds_for(permit.dataset()))
    }

    /// The reader identity's keys are read-only only if the upstream thinks that identity a reader.
    pub async fn request(&self, permit: &Permit, wanted: Mode) -> Result<StorageRequest> {
        if matches!(wanted, Mode::ReaderIdentity(_))
            && !self.upstream.refuses_reader_a_write(permit).await?
        {
            tracing::error!(dataset = %permit.dataset().id, "the upstream does not forbid upstream.reader to write; readers get no keys");
            return Ok(StorageRequest {
                wanted,
                given: Mode::SignOnly,
            });
        }
        Ok(StorageRequest {
            wanted,
            given: wanted,
        })
    }

    /// Takes the upstream's answer to a request, and caches what the caller may have of it.
    pub async fn keep(
        &self,
        permit: &Permit,
        request: StorageRequest,
        given: StorageSettings,
    ) -> Result<Arc<StorageAccess>> {
        let access = self.narrow(permit, request.given, given).await?;
        self.cache.insert(
            (permit.dataset().id, permit.workspace(), request.wanted),
            access.clone(),
        );
        Ok(access)
    }

    /// What the caller may have of the settings that the upstream gave.
    pub async fn narrow(
        &self,
        permit: &Permit,
        mode: Mode,
        given: StorageSettings,
    ) -> Result<Arc<StorageAccess>> {
        let dataset = permit.dataset();
        let warehouse = self.upstream.warehouse(permit.warehouse()).await?;
        let writes = mode == Mode::Gateway;
        let kept = if writes {
            Mode::Full(Delegation::Any)
        } else {
            mode
        };
        let mut storage = StorageAccess::new(permit, kept, given, &warehouse);
        let needs_keys = matches!(mode, Mode::OwnKeys(_))
            || (writes && !storage.has_keys() && storage.upstream_signer().is_none());
        if let Some(provider) = self.providers.default.as_ref().filter(|_| needs_keys) {
            let workspace = dataset.workspace;
            let locations = &dataset.locations;
            let until = if let Mode::OwnKeys(until) = mode {
                until
            } else {
                None
            };
            storage.add_keys(
                provider
                    .keys(Purpose {
                        workspace,
                        locations,
                        writes,
                        until,
                        store: &storage.hints,
                    })
                    .await?,
            );
        }
        Ok(Arc::new(storage))
    }

    /// Storage access alone, for those who need no metadata with it.
    pub async fn access(&self, permit: &Permit, mode: Mode) -> Result<Arc<StorageAccess>> {
        if let Some(access) = self.cached(permit, mode) {
            return Ok(access);
        }
        let Some((_, recorded)) = permit.dataset().lifecycle.staged_table() else {
            return self
                .refreshes
                .ask(permit, (permit.workspace(), mode), || {
                    self.refresh(permit, mode).boxed()
                })
                .await;
        };
        // A staged table cannot be loaded, so its settings come from its record and its keys from their own route.
        let mut given = StorageSettings {
            config: recorded.clone(),
            ..StorageSettings::default()
        };
        if mode != Mode::SignOnly
            && self
                .upstream
                .warehouse(permit.warehouse())
                .await?
                .has(Feature::Credentials)
        {
            given.credentials =
                settings_in(&self.upstream.credentials(permit, As::Gateway).await?)?.credentials;
        }
        self.narrow(permit, mode, given).await
    }

    async fn refresh(&self, permit: &Permit, mode: Mode) -> Result<Arc<StorageAccess>> {
        // The question before this one may have brought it.
        if let Some(access) = self.cached(permit, mode) {
            return Ok(access);
        }
        let request = self.request(permit, mode).await?;
        let reply = self.upstream.load(permit, request.load(true)).await?;
        self.keep(permit, request, settings_in(&reply)?).await
    }

    /// Fresh keys, as the JSON of a `LoadCredentialsResponse`. With a `prefix`, only the entry that has it.
    pub async fn credentials(
        &self,
        call: &Call,
        table: &TableRef,
        prefix: Option<&str>,
    ) -> Result<String> {
        let find = |access: &Access<'_>| match table {
            TableRef::Named(ident) => {
                access.permit(access.dataset(ident, Kind::Table)?, Privilege::ReadData)
            }
            TableRef::Id(id) => access
                .storage_permit(*id, Privilege::ReadData)?
                .ok_or_else(|| Kind::Table.missing(id.0)),
        };
        let permit = self.authorizer.read(call, find).await?;
        let storage = self
            .access(&permit, self.mode(&permit, Delegation::Keys))
            .await?;
        let mut entries = storage.credentials(&Origin::of(call).base_url(&self.config.server));
        entries.retain(|entry| prefix.is_none_or(|prefix| prefix == entry.prefix));
        Ok(json!({"storage-credentials": entries}).to_string())
    }
}

fn settings_in(reply: &Reply) -> Result<StorageSettings, Failure> {
    let answer = Object::from_bytes(&reply.body, "the upstream's answer");
    answer
        .and_then(|answer| StorageSettings::read(&answer))
        .map_err(|error| Failure::unreadable(&error))
}
