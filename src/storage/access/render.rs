//! Writes storage settings out for a client, with the gateway's addresses for signing and refresh.

use std::sync::Arc;

use bytes::Bytes;
use icefront_core::catalog::{Digest, Location, Properties};
use icefront_core::mounts::At;
use icefront_core::protocol::json::to_json;
use icefront_core::protocol::loaded::Credential;
use icefront_core::protocol::path::encode;
use icefront_runtime::config;

use super::StorageAccess;
use super::expiry::REFRESH_SETTINGS;
use crate::storage::allowed::has_keys;
use crate::storage::origin::Origin;

/// No real host and port are longer. What is rendered for a longer `Host` header is not kept.
const MAX_HOST_BYTES: usize = 260;

/// The end of a load's answer, for clients that came by one origin.
pub struct RenderedSettings {
    host: Box<str>,
    came_by_tls: bool,
    at: Option<At>,
    /// The fields `config` and `storage-credentials`, from a leading comma to the closing brace.
    pub tail: Bytes,
    /// A digest of `tail`, for the answer's ETag.
    pub digest: Digest,
}

impl StorageAccess {
    /// The end of a load's answer. It is made once for as long as clients come by the same origin.
    pub fn rendered(&self, server: &config::Server, origin: Origin<'_>) -> Arc<RenderedSettings> {
        if let Some(last) = self.rendered.load_full()
            && *last.host == *origin.host
            && last.came_by_tls == origin.came_by_tls
            && last.at == origin.at
        {
            return last;
        }

        let first_entry = self.settings.credentials.first();
        let config =
            to_json(&self.with_addresses(&self.settings.config, server, origin, first_entry));
        let tail = if first_entry.is_none() {
            format!(r#","config":{config}}}"#)
        } else {
            let credentials = to_json(&self.credentials(server, origin));
            format!(r#","config":{config},"storage-credentials":{credentials}}}"#)
        };

        let rendered = Arc::new(RenderedSettings {
            host: origin.host.into(),
            came_by_tls: origin.came_by_tls,
            at: origin.at,
            digest: Digest::of(&[tail.as_bytes()]),
            tail: tail.into(),
        });
        if origin.host.len() <= MAX_HOST_BYTES {
            self.rendered.store(Some(rendered.clone()));
        }
        rendered
    }

    /// The entries of `storage-credentials`, with the gateway's addresses.
    pub(in crate::storage) fn credentials(
        &self,
        server: &config::Server,
        origin: Origin<'_>,
    ) -> Vec<Credential> {
        let mut entries = self.settings.credentials.clone();
        // Some upstreams put keys in `config` alone, and the answer to a refresh has no such field.
        if entries.is_empty() {
            entries.extend(self.config_as_credential());
        }
        for entry in &mut entries {
            entry.config = self.with_addresses(&entry.config, server, origin, Some(entry));
        }
        entries
    }

    /// The keys in `config` as an entry for the location where the table is now. There is only
    /// one, since Java takes no more.
    fn config_as_credential(&self) -> Option<Credential> {
        if !has_keys(&self.settings.config) {
            return None;
        }
        let claimed = &self.dataset.locations;
        let current = self.settings.locations.first();
        let location = current
            .and_then(|text| Location::parse(text).ok())
            .and_then(|current| claimed.iter().find(|location| location.contains(&current)))
            .or(claimed.first())?;

        Some(Credential {
            prefix: self.spellings(location.as_str()).into_iter().next()?,
            config: self.settings.config.clone(),
        })
    }

    /// Adds the gateway's addresses for signing, and for refreshing the keys of `entry`. They hold
    /// ids and no names, so that running jobs survive renames.
    fn with_addresses(
        &self,
        settings: &Properties,
        server: &config::Server,
        origin: Origin<'_>,
        entry: Option<&Credential>,
    ) -> Properties {
        let base_url = origin.base_url(server);
        let mount = format!("{}{}", self.workspace, At::suffix(origin.at));
        let dataset = self.dataset.id.0;
        let mut settings = settings.clone();

        // Java refreshes each entry by itself, and takes an answer only if it has exactly one.
        let query = match entry {
            Some(entry) if self.settings.credentials.len() > 1 => {
                format!("?prefix={}", encode(&entry.prefix))
            }
            _ => String::new(),
        };
        for store in &REFRESH_SETTINGS {
            if settings
                .keys()
                .any(|name| name.starts_with(store.expires_at))
            {
                let url = format!("{base_url}/v1/{mount}/datasets/{dataset}/credentials{query}");
                settings.insert(store.endpoint.to_owned(), url);
            }
        }

        if self.uses_signing {
            for prefix in ["s3.signer", "signer"] {
                let endpoint = format!("v1/{mount}/aws/s3/sign");
                settings.insert(format!("{prefix}.uri"), format!("{base_url}/"));
                settings.insert(format!("{prefix}.endpoint"), endpoint);
            }
        }
        settings
    }
}
