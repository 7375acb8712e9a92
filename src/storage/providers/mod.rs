//! The services from which the gateway gets storage keys of its own, limited to some locations.
//!
//! Those keys are for readers, for volumes, and for the gateway when the upstream gives it none.

mod keys;
mod r2;
mod session_policy;
mod sts;

use std::collections::BTreeMap;
use std::sync::Arc;

use icefront_core::catalog::Properties;
use icefront_core::error::{Blame, Error, ErrorKind, Result};
use icefront_core::protocol::loaded::Credential;
use icefront_runtime::config::{self, Readers};
use icefront_runtime::telemetry::Wait;
use icefront_upstream::http::Http;

pub(super) use self::keys::KeyScope;
use self::r2::R2;
use self::sts::Sts;

/// A source of temporary S3 keys.
#[derive(Clone)]
pub(super) enum Provider {
    Sts(Sts),
    R2(Arc<R2>),
}

impl Provider {
    fn r2(settings: &config::R2) -> Option<Self> {
        settings
            .is_set()
            .then(|| Self::R2(Arc::new(R2::new(settings))))
    }

    /// Gets keys, as an entry of `storage-credentials` for each location. Locations share keys as
    /// far as the provider allows.
    pub async fn keys(&self, scope: KeyScope<'_>) -> Result<Vec<Credential>> {
        let issued = match self {
            Self::Sts(sts) => {
                let _waiting = Wait::Store.begin();
                Box::pin(sts.issue(scope)).await
            }
            Self::R2(r2) => r2.issue(scope),
        };
        let issued = issued.map_err(|error| self.explain(&error))?;

        // What the upstream says about the store outranks what the provider assumes.
        let mut store_settings = self.store_settings();
        store_settings.retain(|name, _| !scope.store_settings.contains_key(name));

        let mut entries = Vec::new();
        for keys in issued {
            let mut config = store_settings.clone();
            config.extend(keys.to_settings());
            for location in keys.locations {
                entries.push(Credential {
                    prefix: location.to_string(),
                    config: config.clone(),
                });
            }
        }
        Ok(entries)
    }

    /// The error for a caller that got no keys. It shows only the outermost context of `error`.
    fn explain(&self, error: &anyhow::Error) -> Error {
        // The request itself is at fault, so another try would not help.
        if let Some(refusal) = error.downcast_ref::<Error>()
            && refusal.kind == ErrorKind::Unprocessable
        {
            return refusal.clone();
        }

        let cause = format!("{error:#}");
        tracing::warn!(cause, "icefront got no storage keys");
        let name = match self {
            Self::Sts(_) => "STS",
            Self::R2(_) => "R2",
        };
        ErrorKind::Unavailable
            .with(format!("icefront got no keys from {name}: {error}"))
            .caused_by(Blame::Storage, cause)
    }

    /// The settings that a client needs beside this provider's keys.
    fn store_settings(&self) -> Properties {
        match self {
            Self::Sts(sts) => sts.store_settings(),
            Self::R2(r2) => r2.store_settings(),
        }
    }

    /// The region to give a client when no upstream names one.
    pub fn region(&self) -> &str {
        match self {
            Self::Sts(sts) => sts.region(),
            Self::R2(_) => r2::REGION,
        }
    }
}

/// All the providers that the config sets up.
pub(super) struct Providers {
    /// For tables, and for volumes that lie in no external location.
    pub default: Option<Provider>,
    /// The identity of `storage.sts`, which can assume other roles than its own.
    sts: Option<Sts>,
    /// By their names in `storage.secrets`.
    pub by_secret: BTreeMap<String, Provider>,
}

impl Providers {
    pub fn new(http: &Http, storage: &config::Storage) -> Self {
        let new_sts = |settings: &config::Sts| settings.is_set().then(|| Sts::new(http, settings));

        let sts = new_sts(&storage.sts);
        let default = if storage.readers == Some(Readers::R2) || storage.sts.role_arn.is_empty() {
            Provider::r2(&storage.r2)
        } else {
            sts.clone().map(Provider::Sts)
        };

        let mut by_secret = BTreeMap::new();
        for secret in &storage.secrets {
            let provider =
                Provider::r2(&secret.r2).or_else(|| new_sts(&secret.sts).map(Provider::Sts));
            if let Some(provider) = provider {
                by_secret.insert(secret.name.clone(), provider);
            }
        }
        Self {
            default,
            sts,
            by_secret,
        }
    }

    /// A provider that assumes `role` as the identity of `storage.sts`, if that is set.
    pub fn for_role(&self, role: &str) -> Option<Provider> {
        let sts = self.sts.as_ref()?;
        Some(Provider::Sts(sts.with_role(role)))
    }
}
