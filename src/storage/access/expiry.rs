//! When storage keys expire, and so how long they may be cached.

use std::time::Duration;

use icefront_core::protocol::loaded::StorageSettings;
use icefront_core::time::Millis;

use crate::storage::allowed::is_temporary_key;

/// How long settings are cached if nothing in them expires.
const MAX_AGE: Duration = Duration::from_mins(5);

/// The settings through which the clients of one kind of store refresh their keys.
pub(super) struct RefreshSettings {
    /// The start of the setting that holds the keys' expiry, in milliseconds since 1970.
    pub expires_at: &'static str,
    /// The setting that says where to get new keys.
    pub endpoint: &'static str,
}

pub(super) const REFRESH_SETTINGS: [RefreshSettings; 3] = [
    RefreshSettings {
        expires_at: "s3.session-token-expires-at-ms",
        endpoint: "client.refresh-credentials-endpoint",
    },
    RefreshSettings {
        expires_at: "gcs.oauth2.token-expires-at",
        endpoint: "gcs.oauth2.refresh-credentials-endpoint",
    },
    RefreshSettings {
        expires_at: "adls.sas-token-expires-at-ms",
        endpoint: "adls.refresh-credentials-endpoint",
    },
];

/// Until when some settings may be served from the cache.
///
/// Keys are never served past half of the life that they had left. Temporary keys that do not say
/// when they expire are not cached.
pub(super) fn cache_until(settings: &StorageSettings) -> Millis {
    let now = Millis::now();
    let all = || settings.maps().flatten();
    let earliest_expiry = all()
        .filter(|(name, _)| is_expiry(name))
        .map(|(_, value)| Millis(value.parse().unwrap_or(0)))
        .min();

    match earliest_expiry {
        Some(expiry) => now + expiry.since(now) / 2,
        None if all().any(|(name, _)| is_temporary_key(name)) => now,
        None => now + MAX_AGE,
    }
}

fn is_expiry(name: &str) -> bool {
    name == "expiration-time"
        || REFRESH_SETTINGS
            .iter()
            .any(|store| name.starts_with(store.expires_at))
}
