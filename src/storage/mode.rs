//! The kinds of storage access that a caller can get, and which one a permit allows.

use icefront_core::access::Permit;
use icefront_core::catalog::Kind;
use icefront_core::grants::Privilege;
use icefront_core::time::Millis;
use icefront_runtime::config::{Config, Readers};
use icefront_upstream::{Delegation, LoadOptions, UpstreamIdentity};

/// What storage access a caller gets, and how the gateway obtains it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StorageMode {
    /// No keys and no signing: only the settings that say where the store is.
    NoAccess,
    /// Whatever the upstream gives the gateway.
    Full(Delegation),
    /// Remote signing through the gateway, and no keys.
    SignOnly,
    /// Read-only keys that the gateway gets itself. They expire with the caller's grants, if those
    /// have an end.
    OwnKeys(Option<Millis>),
    /// Whatever the upstream gives `upstream.reader`, an identity that may not write.
    ReaderIdentity(Delegation),
    /// For the gateway's own reads and writes: whatever the upstream gives it, or else the
    /// operator's keys.
    Gateway,
}

impl StorageMode {
    /// The mode for a caller that has `permit`, and that asked for this kind of delegation.
    pub(super) fn choose(config: &Config, permit: &Permit, asked: Delegation) -> Self {
        let needs_none = permit.dataset().kind == Kind::View || asked == Delegation::ClientManaged;
        if needs_none || !permit.allows(Privilege::ReadData) {
            return Self::NoAccess;
        }
        let read_only = config.server.read_only;
        if !read_only && permit.allows(Privilege::WriteData) {
            return Self::Full(asked);
        }

        let is_copy = permit.dataset().lifecycle.as_copy().is_some();
        match config.storage.readers {
            // That setting trusts a workspace's own readers, and not another's or restricted ones.
            Some(Readers::ShareWriteCredentials) if permit.is_shared() || is_copy || read_only => {
                Self::SignOnly
            }
            Some(Readers::ShareWriteCredentials) => Self::Full(asked),
            Some(Readers::Sts | Readers::R2) => Self::OwnKeys(permit.reads_until),
            Some(Readers::ReaderIdentity) => Self::ReaderIdentity(asked),
            Some(Readers::SignOnly) | None => Self::SignOnly,
        }
    }
}

/// How to ask the upstream for storage access. It gives that only with a table's metadata, so the
/// request is part of a load.
#[derive(Clone, Copy)]
pub struct StorageRequest {
    /// The caller's mode, under which the answer is cached.
    pub(super) wanted: StorageMode,
    /// The mode that is asked for: the same, or a safe one in its place.
    pub(super) granted: StorageMode,
}

impl StorageRequest {
    /// The load that brings this storage access.
    pub fn to_load(self, refs_only: bool) -> LoadOptions {
        let (delegation, identity) = match self.granted {
            StorageMode::NoAccess | StorageMode::OwnKeys(_) => {
                (Delegation::ClientManaged, UpstreamIdentity::Gateway)
            }
            StorageMode::Full(delegation) => (delegation, UpstreamIdentity::Gateway),
            StorageMode::Gateway => (Delegation::ForGateway, UpstreamIdentity::Gateway),
            StorageMode::SignOnly => (Delegation::Signing, UpstreamIdentity::Gateway),
            StorageMode::ReaderIdentity(delegation) => (delegation, UpstreamIdentity::Reader),
        };
        LoadOptions {
            refs_only,
            delegation,
            identity,
            if_none_match: None,
        }
    }
}
