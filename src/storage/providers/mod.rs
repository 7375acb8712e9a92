//! Where the gateway gets keys of its own, cut down to some locations: for readers, and for volumes.

mod r2;
mod sts;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use icefront_core::catalog::{Location, ObjectId, Properties};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::loaded::Credential;
use icefront_core::time::Millis;
use icefront_runtime::config::{self, Readers};
use icefront_upstream::http::Http;

/// What keys are for.
#[derive(Clone, Copy)]
pub struct Purpose<'a> {
    pub workspace: ObjectId,
    /// Those that are not in S3 are passed over.
    pub locations: &'a [Location],
    pub writes: bool,
    /// When the grants end that they are for.
    pub until: Option<Millis>,
    /// What the upstream says of the store, if it knows it.
    pub store: &'a Properties,
}

impl Purpose<'_> {
    fn end(&self, lifetime: Duration) -> Millis {
        (Millis::now() + lifetime).min(self.until.unwrap_or(Millis(i64::MAX)))
    }
}

/// Keys, and the locations that they open.
struct Issued<'a> {
    locations: Vec<&'a Location>,
    id: String,
    secret: String,
    session_token: String,
    expires: Millis,
}

#[derive(Clone)]
pub enum Provider {
    Sts(sts::Sts),
    R2(Arc<r2::R2>),
}

impl Provider {
    fn new(http: &Http, sts: &config::Sts, r2: &config::R2) -> Option<Self> {
        if r2.is_set() {
            return Some(Self::R2(r2::R2::new(r2).into()));
        }
        sts.is_set().then(|| Self::Sts(sts::Sts::new(http, sts)))
    }

    /// An entry for each location, as Iceberg's `s3.` settings. Locations share keys as far as the provider allows.
    pub async fn keys(&self, purpose: Purpose<'_>) -> Result<Vec<Credential>> {
        let (issued, store) = match self {
            Self::Sts(sts) => (Box::pin(sts.keys(purpose)).await, sts.store()),
            Self::R2(r2) => (r2.keys(purpose), r2.store()),
        };
        let issued = issued.map_err(|error| {
            // Another try would not help.
            if let Some(refusal) = error
                .downcast_ref::<Error>()
                .filter(|one| one.kind == ErrorKind::Unprocessable)
            {
                return refusal.clone();
            }
            tracing::warn!(cause = format!("{error:#}"), "icefront got no storage keys");
            ErrorKind::Unavailable.with(format!(
                "icefront got no keys from {}: {error}",
                self.name()
            ))
        })?;
        let entries = issued.into_iter().flat_map(
            |Issued {
                 locations,
                 id,
                 secret,
                 session_token,
                 expires,
             }| {
                let mut config = store.clone();
                config.retain(|name, _| !purpose.store.contains_key(name));
                config.extend([
                    ("s3.access-key-id".to_owned(), id),
                    ("s3.secret-access-key".to_owned(), secret),
                    ("s3.session-token".to_owned(), session_token),
                    (
                        "s3.session-token-expires-at-ms".to_owned(),
                        expires.0.to_string(),
                    ),
                ]);
                locations.into_iter().map(move |at| Credential {
                    prefix: at.to_string(),
                    config: config.clone(),
                })
            },
        );
        Ok(entries.collect())
    }

    /// The region to give a client that no upstream tells of one.
    pub fn region(&self) -> &str {
        match self {
            Self::Sts(sts) => sts.region(),
            Self::R2(_) => r2::REGION,
        }
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Sts(_) => "STS",
            Self::R2(_) => "R2",
        }
    }
}

/// All that the config sets up.
pub struct Providers {
    /// For readers, and for volumes in no external location.
    pub default: Option<Provider>,
    sts: Option<sts::Sts>,
    /// By the names of `storage.secrets`.
    pub secrets: BTreeMap<String, Provider>,
}

impl Providers {
    pub fn new(http: &Http, storage: &config::Storage) -> Self {
        let sts = storage
            .sts
            .is_set()
            .then(|| sts::Sts::new(http, &storage.sts));
        let default = if storage.readers == Some(Readers::R2) || storage.sts.role_arn.is_empty() {
            storage
                .r2
                .is_set()
                .then(|| Provider::R2(r2::R2::new(&storage.r2).into()))
        } else {
            sts.clone().map(Provider::Sts)
        };
        let secret = |one: &config::StorageSecret| {
            Some((one.name.clone(), Provider::new(http, &one.sts, &one.r2)?))
        };
        Self {
            default,
            sts,
            secrets: storage.secrets.iter().filter_map(secret).collect(),
        }
    }

    /// Another role, assumed by the identity of `storage.sts`.
    pub fn role(&self, role: &str) -> Option<Provider> {
        self.sts
            .as_ref()
            .map(|sts| Provider::Sts(sts.assuming(role)))
    }
}
