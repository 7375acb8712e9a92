//! Storage access. The upstream sees only the gateway, and would give every caller the gateway's own keys.

mod settings;
mod signer;
mod volumes;

use std::sync::Arc;

use serde_json::json;

pub use settings::Storage;

use super::load::garbled;
use super::{Call, Gateway};
use crate::config::{Readers, Sts};
use crate::model::{ErrorKind, Ident, Kind, ObjectId, Privilege, Properties, Result, State};
use crate::policy::{Access, Permit};
use crate::upstream::sts::{self, Purpose};
use crate::upstream::{As, Delegation, Feature};
use crate::wire::json::Object;
use crate::wire::loaded::StorageSettings;

/// What storage access a caller gets, and how the gateway comes by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Only where the store is.
    Unaided,
    /// Whatever the upstream gives the gateway.
    Full(Delegation),
    SignOnly,
    Sts,
    ReaderIdentity(Delegation),
}

impl Mode {
    /// What to ask the upstream for, and as whom.
    pub fn asks(self) -> (Delegation, As) {
        match self {
            Self::Unaided | Self::Sts => (Delegation::ClientManaged, As::Gateway),
            Self::Full(delegation) => (delegation, As::Gateway),
            Self::SignOnly => (Delegation::Signing, As::Gateway),
            Self::ReaderIdentity(delegation) => (delegation, As::Reader),
        }
    }
}

/// By dataset, caller's workspace and mode, so a reader can never be handed a writer's entry.
pub struct Cache(moka::sync::Cache<(ObjectId, ObjectId, Mode), Arc<Storage>>);

impl Cache {
    pub fn new() -> Self {
        Self(moka::sync::Cache::new(10_000))
    }

    /// An entry ends with its keys' half-life, and with any change to its dataset's record.
    pub fn get(&self, permit: &Permit, mode: Mode) -> Option<Arc<Storage>> {
        self.0
            .get(&(permit.dataset().id, permit.workspace(), mode))
            .filter(|storage| storage.holds_for(permit.dataset()))
    }

    pub fn keep(&self, mode: Mode, storage: &Arc<Storage>) {
        self.0.insert((storage.dataset.id, storage.workspace, mode), storage.clone());
    }
}

/// A table by name, or by the id in its refresh address, which outlives the name.
pub enum Which {
    Named(Ident),
    Id(ObjectId),
}

impl Gateway {
    pub(super) fn storage_mode(&self, permit: &Permit, asked: Delegation) -> Mode {
        let needs_none = permit.dataset().kind == Kind::View || asked == Delegation::ClientManaged;
        match self.config.storage.readers {
            _ if needs_none || !permit.allows(Privilege::ReadData) => Mode::Unaided,
            _ if permit.allows(Privilege::WriteData) => Mode::Full(asked),
            // That setting trusts a workspace's own readers, and not another's.
            Some(Readers::ShareWriteCredentials) if permit.is_shared() => Mode::SignOnly,
            Some(Readers::ShareWriteCredentials) => Mode::Full(asked),
            Some(Readers::Sts) => Mode::Sts,
            Some(Readers::ReaderIdentity) => Mode::ReaderIdentity(asked),
            Some(Readers::SignOnly) | None => Mode::SignOnly,
        }
    }

    /// The reader identity's keys are read-only only if the upstream thinks that identity a reader.
    pub(super) async fn confirm_mode(&self, permit: &Permit, mode: Mode) -> Result<Mode> {
        if matches!(mode, Mode::ReaderIdentity(_)) && !self.upstream.refuses_reader_a_write(permit).await? {
            tracing::error!(dataset = %permit.dataset().id, "the upstream does not forbid upstream.reader to write; readers get no keys");
            return Ok(Mode::SignOnly);
        }
        Ok(mode)
    }

    /// What the caller may have of the settings that the upstream gave.
    pub(super) async fn storage_from(
        &self,
        permit: &Permit,
        mode: Mode,
        given: StorageSettings,
    ) -> Result<Arc<Storage>> {
        let dataset = permit.dataset();
        let mut storage = Storage::sift(permit, mode, given);
        if mode == Mode::Sts && dataset.locations.iter().any(|location| location.in_s3().is_some()) {
            let purpose =
                Purpose { workspace: dataset.workspace, locations: &dataset.locations, writes: false };
            storage.add_keys(self.keys_from_sts(&self.config.storage.sts, purpose).await?);
        }
        Ok(Arc::new(storage))
    }

    async fn keys_from_sts(&self, settings: &Sts, purpose: Purpose<'_>) -> Result<Properties> {
        let keys = sts::keys(&self.upstream.http, settings, purpose).await;
        keys.map_err(|_| ErrorKind::Unavailable.with("icefront got no keys from STS; its log has the cause"))
    }

    pub(super) async fn storage_for(&self, permit: &Permit, mode: Mode) -> Result<Arc<Storage>> {
        let dataset = permit.dataset();
        if let Some(storage) = self.storage.get(permit, mode) {
            return Ok(storage);
        }
        if !matches!(dataset.state, State::Staged | State::Declared | State::Creating) {
            return Ok(self.load_with_storage(permit, true, mode).await?.1);
        }
        // A staged table cannot be loaded, so its settings come from its record and its keys from their own route.
        let mut given = StorageSettings { config: dataset.pending().storage, credentials: Vec::new() };
        if mode != Mode::SignOnly
            && self.upstream.warehouse(permit.warehouse()).await?.has(Feature::Credentials)
        {
            let reply = self.upstream.credentials(permit, As::Gateway).await?;
            let fresh = Object::from_bytes(&reply.body, "the upstream's answer")
                .and_then(|answer| StorageSettings::read(&answer));
            given.credentials = fresh.map_err(|error| garbled(&error))?.credentials;
        }
        self.storage_from(permit, mode, given).await
    }

    /// Fresh keys, as the JSON of a `LoadCredentialsResponse`.
    pub async fn credentials(&self, call: &Call, which: &Which) -> Result<String> {
        let find = |access: &Access<'_>| match which {
            Which::Named(ident) => access.permit(access.dataset(ident, Kind::Table)?, Privilege::ReadData),
            Which::Id(id) => {
                access.storage_permit(*id, Privilege::ReadData)?.ok_or_else(|| Kind::Table.missing(id.0))
            }
        };
        let permit = self.decide(call, find).await?;
        let storage = self.storage_for(&permit, self.storage_mode(&permit, Delegation::Keys)).await?;
        Ok(json!({"storage-credentials": storage.credentials(&self.config.server, call.host())}).to_string())
    }
}
