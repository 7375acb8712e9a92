//! One dataset's storage settings, as callers in one mode may have them.

mod expiry;
mod filter;
mod render;

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use icefront_core::access::Permit;
use icefront_core::catalog::{Dataset, Location, ObjectId, Properties};
use icefront_core::protocol::loaded::{Credential, StorageSettings};
use icefront_core::time::Millis;
use icefront_upstream::{SignerRoute, Warehouse};

use self::expiry::cache_until;
use self::filter::filter;
use self::render::RenderedSettings;
use super::allowed::{PLANNING_MODE, SIGNER_ENDPOINTS, enables_signing, has_keys};
use super::mode::StorageMode;

/// One dataset's storage settings, in one mode.
pub struct StorageAccess {
    /// The dataset's record when these settings were made.
    dataset: Arc<Dataset>,
    /// The caller's workspace, at whose addresses it signs requests and refreshes keys.
    workspace: ObjectId,
    /// The public settings, and the upstream's signer if it has one. It holds no secrets.
    pub public_settings: Properties,
    /// What the caller gets, without the gateway's own addresses.
    settings: StorageSettings,
    /// Whether the caller is told to use remote signing.
    uses_signing: bool,
    cache_until: Millis,
    /// The JSON for the origin that asked last.
    rendered: ArcSwapOption<RenderedSettings>,
}

impl StorageAccess {
    /// Keeps what `mode` allows of the settings that the upstream gave.
    pub(super) fn new(
        permit: &Permit,
        mode: StorageMode,
        given: StorageSettings,
        warehouse: &Warehouse,
    ) -> Self {
        let mut filtered = filter(mode, given, warehouse);
        // The upstream knows nothing of a copy's files, so it cannot plan their scan. That is said
        // only where the upstream names a mode, since DuckDB takes any setting for keys to S3.
        let is_copy = permit.dataset().lifecycle.as_copy().is_some();
        if is_copy && filtered.hints.contains_key(PLANNING_MODE) {
            let config = &mut filtered.settings.config;
            config.insert(PLANNING_MODE.into(), "client".into());
        }
        Self {
            dataset: permit.dataset().clone(),
            workspace: permit.workspace(),
            public_settings: filtered.hints,
            uses_signing: filtered.uses_signing,
            cache_until: cache_until(&filtered.settings),
            settings: filtered.settings,
            rendered: ArcSwapOption::empty(),
        }
    }

    /// An estimate, for the cache's limit. Each setting is held parsed, and rendered as JSON.
    pub(super) fn size_in_memory(&self) -> usize {
        const MAP: usize = 1024;
        const SETTING: usize = 128;
        let of_map = |map: &Properties| {
            let settings = map
                .iter()
                .map(|(key, value)| SETTING + 2 * (key.len() + value.len()));
            MAP + settings.sum::<usize>()
        };
        let credentials = self.settings.credentials.iter();
        let credentials = credentials.map(|entry| 2 * entry.prefix.len() + of_map(&entry.config));
        of_map(&self.public_settings)
            + of_map(&self.settings.config)
            + credentials.sum::<usize>()
            + self
                .settings
                .locations
                .iter()
                .map(String::len)
                .sum::<usize>()
    }

    /// Adds keys that the gateway got itself, with an entry for each location.
    pub(super) fn add_keys(&mut self, mut entries: Vec<Credential>) {
        for entry in &mut entries {
            entry.config.extend(self.settings.config.clone());
        }
        // Some clients read nothing but `config`, so it gets the first entry's keys.
        if let Some(first) = entries.first() {
            self.settings.config.extend(first.config.clone());
        }

        let mut credentials = Vec::new();
        for entry in entries {
            for prefix in self.spellings(&entry.prefix) {
                let config = entry.config.clone();
                credentials.push(Credential { prefix, config });
            }
        }
        self.settings.credentials = credentials;
        self.cache_until = cache_until(&self.settings);
    }

    /// The ways in which the table's metadata spells a location.
    ///
    /// Clients compare a prefix with a file's path as text, so to them `s3://lake/t` does not cover
    /// `s3a://lake/t/a.parquet`.
    fn spellings(&self, prefix: &str) -> Vec<String> {
        let Ok(location) = Location::parse(prefix) else {
            return vec![prefix.to_owned()];
        };
        let in_metadata = &self.settings.locations;

        let mut spellings = Vec::new();
        for text in in_metadata {
            let is_inside = Location::parse(text).is_ok_and(|other| location.contains(&other));
            if is_inside
                && let Some(spelling) = location.in_spelling_of(text)
                && !spellings.contains(&spelling)
            {
                spellings.push(spelling);
            }
        }

        if spellings.is_empty() {
            // The metadata no longer names it. Its files are likely spelt like the table's others.
            let usual = in_metadata
                .iter()
                .find_map(|text| location.in_spelling_of(text));
            spellings.push(usual.unwrap_or_else(|| prefix.to_owned()));
        }
        spellings
    }

    /// The settings for one of the table's files as one map, for the gateway's own use. The keys
    /// are those of the entry that covers the file, or else of the first.
    pub fn settings_for_file(&self, file: &Location) -> Properties {
        let credentials = &self.settings.credentials;
        let covering = credentials
            .iter()
            .find(|entry| Location::parse(&entry.prefix).is_ok_and(|prefix| prefix.contains(file)));

        let mut settings = self.public_settings.clone();
        settings.extend(self.settings.config.clone());
        if let Some(entry) = covering.or(credentials.first()) {
            settings.extend(entry.config.clone());
        }
        settings
    }

    pub fn has_keys(&self) -> bool {
        self.settings.maps().any(has_keys)
    }

    /// Whether it has keys or a signer.
    pub(super) fn opens_store(&self) -> bool {
        self.has_keys() || enables_signing(&self.public_settings)
    }

    /// Whether this may still be served from the cache, now that the record is `dataset`.
    pub(super) fn is_valid_for(&self, dataset: &Arc<Dataset>) -> bool {
        Arc::ptr_eq(&self.dataset, dataset) && !self.cache_until.has_passed()
    }

    /// The upstream's signer, if it signs for this dataset.
    pub fn upstream_signer(&self) -> Option<SignerRoute> {
        let path = SIGNER_ENDPOINTS
            .iter()
            .find_map(|name| self.public_settings.get(*name));
        enables_signing(&self.public_settings).then(|| SignerRoute {
            path: path.cloned(),
            config: self.settings.signing.clone(),
        })
    }
}
