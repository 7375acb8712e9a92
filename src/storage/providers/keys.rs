//! What a provider is asked for, and what it issues.

use std::time::Duration;

use icefront_core::catalog::{Location, ObjectId, Properties};
use icefront_core::time::Millis;

/// What some keys must open, for whom, and for how long.
#[derive(Clone, Copy)]
pub(in crate::storage) struct KeyScope<'a> {
    pub workspace: ObjectId,
    /// The locations to open. Any that are not in S3 are ignored.
    pub locations: &'a [Location],
    pub writes: bool,
    /// When the caller's grants end, if they do.
    pub until: Option<Millis>,
    /// What the upstream says about the store, if it knows it.
    pub store_settings: &'a Properties,
}

impl KeyScope<'_> {
    /// When keys that are issued now should expire: after `lifetime`, or with the caller's grants.
    pub(super) fn expiry(&self, lifetime: Duration) -> Millis {
        let end_of_life = Millis::now() + lifetime;
        self.until
            .map_or(end_of_life, |until| until.min(end_of_life))
    }
}

/// Temporary S3 keys, and the locations that they open.
pub(super) struct IssuedKeys<'a> {
    pub locations: Vec<&'a Location>,
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: String,
    pub expires: Millis,
}

impl IssuedKeys<'_> {
    /// The keys as Iceberg's `s3.` settings.
    pub fn to_settings(&self) -> Properties {
        let settings = [
            ("s3.access-key-id", self.access_key_id.clone()),
            ("s3.secret-access-key", self.secret_access_key.clone()),
            ("s3.session-token", self.session_token.clone()),
            ("s3.session-token-expires-at-ms", self.expires.0.to_string()),
        ];
        settings
            .map(|(name, value)| (name.to_owned(), value))
            .into()
    }
}
