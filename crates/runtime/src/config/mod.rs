//! The settings, with their defaults and checks, in a file for each part of the config file.
//!
//! `docs/reference/configuration.md` says what each setting is for.

mod address;
mod auth;
mod cache;
mod check;
mod commits;
mod files;
mod index;
mod load;
mod secret;
mod section;
mod server;
mod storage;
pub mod text_file;
mod upstream;
mod validate;
mod webhooks;
mod worker;

use std::time::Duration;

use bytesize::ByteSize;
use icefront_core::access::quotas::Quotas;

pub use self::address::{Address, is_loopback};
pub use self::auth::{Algorithm, Auth, Issuer, SignIn, TokenKind};
pub use self::cache::{Cache, Freshness};
pub use self::commits::{Commits, Operations, Reconciler, Strictness};
pub use self::files::Files;
pub use self::index::{Index, Retention};
pub use self::secret::Secret;
use self::section::section;
pub use self::server::{Limits, Log, LogFormat, Server};
pub use self::storage::{R2, Readers, Storage, StorageSecret, Sts};
pub use self::upstream::{ClientAuthentication, Flavor, Login, SigV4, Upstream};
pub use self::validate::is_plain_name;
pub use self::webhooks::Webhooks;
pub use self::worker::{Maintenance, Worker};

section! {
    /// All settings.
    Config {
        env: String,
        server: Server,
        index: Index,
        upstream: Upstream,
        auth: Auth,
        storage: Storage,
        files: Files,
        worker: Worker,
        maintenance: Maintenance,
        commits: Commits,
        operations: Operations,
        webhooks: Webhooks,
        retention: Retention,
        reconciler: Reconciler,
        cache: Cache,
        limits: Limits,
        quotas: Quotas,
        log: Log,
    }
}

impl Config {
    /// How long after a request's arrival the upstream may still act on it. Only after that does
    /// the absence of its effect show that it failed.
    pub fn settle_time(&self) -> Duration {
        self.commits.wait + self.upstream.timeout
    }
}

/// A size as a count of bytes in memory.
pub fn bytes(size: ByteSize) -> usize {
    size.as_u64().try_into().unwrap_or(usize::MAX)
}
