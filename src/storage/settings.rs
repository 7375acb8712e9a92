//! Which of the upstream's storage settings a caller gets, and the gateway's own addresses among them.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use bytes::Bytes;
use icefront_core::access::Permit;
use icefront_core::catalog::{Dataset, Digest, Location, ObjectId, Properties};
use icefront_core::protocol::json::to_json;
use icefront_core::protocol::loaded::{Credential, StorageSettings};
use icefront_core::protocol::path::encode;
use icefront_core::time::Millis;
use icefront_runtime::config;
use icefront_upstream::Warehouse;

use super::Mode;
use super::allowed::{SSE_TYPE, is_for_encryption, is_key, is_kms_key, is_public, is_temporary};
use super::origin::Origin;

const SIGNING: &[&str] = &["s3.signer", "s3.remote-signing-enabled"];
const UPSTREAM_SIGNER: [&str; 2] = ["s3.signer.endpoint", "signer.endpoint"];
/// The setting that holds each store's expiry, and the one that says where its client refreshes.
const REFRESH: &[(&str, &str)] = &[
    (
        "s3.session-token-expires-at-ms",
        "client.refresh-credentials-endpoint",
    ),
    (
        "gcs.oauth2.token-expires-at",
        "gcs.oauth2.refresh-credentials-endpoint",
    ),
    (
        "adls.sas-token-expires-at-ms",
        "adls.refresh-credentials-endpoint",
    ),
];

const MAX_AGE: Duration = Duration::from_mins(5);

/// One dataset's storage settings, in one mode.
pub struct StorageAccess {
    dataset: Arc<Dataset>,
    /// The caller's, at whose address it signs and refreshes.
    workspace: ObjectId,
    /// The public settings, and the upstream's signer if it has one. No secrets.
    pub hints: Properties,
    settings: StorageSettings,
    signs: bool,
    good_until: Millis,
    rendered: ArcSwapOption<Rendered>,
}

/// The end of a load's answer, for clients that came by one origin.
pub struct Rendered {
    host: Box<str>,
    came_by_tls: bool,
    pub tail: Bytes,
    pub tag: Digest,
}

fn signs(config: &Properties) -> bool {
    config.contains_key("s3.signer")
        || config
            .get("s3.remote-signing-enabled")
            .is_some_and(|on| on == "true")
}

impl StorageAccess {
    pub(super) fn new(
        permit: &Permit,
        mode: Mode,
        mut given: StorageSettings,
        warehouse: &Warehouse,
    ) -> Self {
        let keeps_keys = matches!(mode, Mode::Full(_) | Mode::ReaderIdentity(_));
        let mut inherited: Properties = warehouse
            .defaults
            .clone()
            .into_iter()
            .chain(warehouse.overrides.clone())
            .collect();
        // Keys in the upstream's config were given to the gateway's identity, and yield to any that came with the table.
        let inherits_keys =
            matches!(mode, Mode::Full(_)) && !given.maps().flatten().any(|(name, _)| is_key(name));
        // The warehouse's key is for its own kind of encryption. One of SSE-C must not pass for the name of one in KMS.
        if given
            .config
            .get(SSE_TYPE)
            .is_some_and(|own| inherited.get(SSE_TYPE) != Some(own))
        {
            inherited.retain(|name, _| !name.starts_with("s3.sse."));
        }
        inherited
            .retain(|name, _| !given.config.contains_key(name) && (inherits_keys || !is_key(name)));
        given.config.extend(inherited.clone());
        let sse_type = given.config.get(SSE_TYPE).cloned();
        let is_no_secret = |name: &str| is_public(name) || is_kms_key(name, sse_type.as_ref());
        let mut hints = given.config.clone();
        hints.retain(|name, _| {
            is_no_secret(name) || SIGNING.contains(&&**name) || UPSTREAM_SIGNER.contains(&&**name)
        });
        let signs = signs(&given.config) && (keeps_keys || mode == Mode::SignOnly);
        let passes = |name: &str| {
            is_no_secret(name)
                || (mode != Mode::Unaided && is_for_encryption(name))
                || (keeps_keys && is_key(name))
                || (signs && SIGNING.contains(&name))
        };
        given.config.retain(|name, _| passes(name));
        for credential in &mut given.credentials {
            credential.config.retain(|name, _| passes(name));
        }
        // DuckDB takes an entry with no keys for anonymous access, in place of the user's own secret.
        given
            .credentials
            .retain(|credential| credential.config.keys().any(|name| is_key(name)));
        // A client that uses access of its own gets these from `/v1/config`, where its own settings can outrank them.
        if !signs
            && !matches!(mode, Mode::OwnKeys(_))
            && !given.maps().flatten().any(|(name, _)| is_key(name))
        {
            given
                .config
                .retain(|name, _| !(is_no_secret(name) && inherited.contains_key(name)));
        }
        let good_until = good_until(&given);
        Self {
            dataset: permit.dataset().clone(),
            workspace: permit.workspace(),
            hints,
            settings: given,
            signs,
            good_until,
            rendered: ArcSwapOption::empty(),
        }
    }

    /// `config` gets those of the first entry, for clients that read nothing else.
    pub fn add_keys(&mut self, mut entries: Vec<Credential>) {
        for entry in &mut entries {
            entry.config = std::mem::take(&mut entry.config)
                .into_iter()
                .chain(self.settings.config.clone())
                .collect();
        }
        self.settings.config.extend(
            entries
                .first()
                .map(|first| first.config.clone())
                .unwrap_or_default(),
        );
        let in_each_spelling = |entry: Credential| {
            let prefixes = self.spellings(&entry.prefix);
            prefixes.into_iter().map(move |prefix| Credential {
                prefix,
                config: entry.config.clone(),
            })
        };
        self.settings.credentials = entries.into_iter().flat_map(in_each_spelling).collect();
        self.good_until = good_until(&self.settings);
    }

    /// The ways in which the table's metadata spells a place. Clients compare a prefix with a file's address as text, so
    /// to them `s3://lake/t` does not cover `s3a://lake/t/a.parquet`.
    fn spellings(&self, place: &str) -> Vec<String> {
        let Ok(location) = Location::parse(place) else {
            return vec![place.to_owned()];
        };
        let is_inside =
            |text: &&String| Location::parse(text).is_ok_and(|one| location.contains(&one));
        let written = &self.settings.locations;
        let mut spellings = Vec::new();
        for spelling in written
            .iter()
            .filter(is_inside)
            .filter_map(|text| location.spelt_like(text))
        {
            if !spellings.contains(&spelling) {
                spellings.push(spelling);
            }
        }
        if spellings.is_empty() {
            // The metadata no longer names it, and its files are likely spelt as the table's others are.
            let usual = written.iter().find_map(|text| location.spelt_like(text));
            spellings.push(usual.unwrap_or_else(|| place.to_owned()));
        }
        spellings
    }

    /// One entry, since Java takes no more, for the place where the table is now.
    fn config_as_credential(&self) -> Option<Credential> {
        let config =
            Some(&self.settings.config).filter(|config| config.keys().any(|name| is_key(name)))?;
        let current = self
            .settings
            .locations
            .first()
            .and_then(|text| Location::parse(text).ok());
        let holds_current = |own: &&Location| {
            current
                .as_ref()
                .is_some_and(|current| own.contains(current))
        };
        let locations = &self.dataset.locations;
        let place = locations.iter().find(holds_current).or(locations.first())?;
        let prefix = self.spellings(place.as_str()).into_iter().next()?;
        Some(Credential {
            prefix,
            config: config.clone(),
        })
    }

    /// The settings for one of the table's files as one map, for the gateway's own use.
    pub fn for_file(&self, file: &Location) -> Properties {
        let all = &self.settings.credentials;
        let covers =
            |entry: &&Credential| Location::parse(&entry.prefix).is_ok_and(|at| at.contains(file));
        let own = all
            .iter()
            .find(covers)
            .or(all.first())
            .map(|entry| entry.config.clone());
        self.hints
            .clone()
            .into_iter()
            .chain(self.settings.config.clone())
            .chain(own.unwrap_or_default())
            .collect()
    }

    pub fn has_keys(&self) -> bool {
        self.settings.maps().flatten().any(|(name, _)| is_key(name))
    }

    pub fn holds_for(&self, dataset: &Arc<Dataset>) -> bool {
        Arc::ptr_eq(&self.dataset, dataset) && !self.good_until.has_passed()
    }

    /// The path of the upstream's signer, if it signs for this dataset.
    pub fn upstream_signer(&self) -> Option<&str> {
        let named = UPSTREAM_SIGNER
            .iter()
            .find_map(|name| self.hints.get(*name));
        signs(&self.hints).then(|| named.map_or("v1/aws/s3/sign", String::as_str))
    }

    pub fn rendered(&self, server: &config::Server, origin: Origin<'_>) -> Arc<Rendered> {
        let Origin { host, came_by_tls } = origin;
        let fits = |known: &Arc<Rendered>| *known.host == *host && known.came_by_tls == came_by_tls;
        if let Some(known) = self.rendered.load_full().filter(fits) {
            return known;
        }
        let base = origin.base_url(server);
        let config = to_json(&self.addressed(
            &self.settings.config,
            &base,
            self.settings.credentials.first(),
        ));
        let tail = match &self.settings.credentials[..] {
            [] => format!(r#","config":{config}}}"#),
            _ => {
                format!(
                    r#","config":{config},"storage-credentials":{}}}"#,
                    to_json(&self.credentials(&base))
                )
            }
        };
        let tag = Digest::of(&[tail.as_bytes()]);
        let rendered = Arc::new(Rendered {
            host: host.into(),
            came_by_tls,
            tag,
            tail: tail.into(),
        });
        self.rendered.store(Some(rendered.clone()));
        rendered
    }

    /// Some upstreams put keys in `config` alone, and a refresh has no such field.
    pub fn credentials(&self, base: &str) -> Vec<Credential> {
        let given = &self.settings.credentials;
        let all = given
            .iter()
            .cloned()
            .chain(self.config_as_credential().filter(|_| given.is_empty()));
        all.map(|one| Credential {
            config: self.addressed(&one.config, base, Some(&one)),
            ..one
        })
        .collect()
    }

    /// With the gateway's signer and refresh addresses. They hold ids alone, so running jobs survive renames.
    fn addressed(
        &self,
        settings: &Properties,
        base: &str,
        entry: Option<&Credential>,
    ) -> Properties {
        // Java refreshes each entry by itself, and takes an answer only if it has exactly one.
        let entry = entry.filter(|_| self.settings.credentials.len() > 1);
        let query = entry
            .map(|entry| format!("?prefix={}", encode(&entry.prefix)))
            .unwrap_or_default();
        let workspace = self.workspace;
        let mut settings = settings.clone();
        for (expiry, endpoint) in REFRESH {
            if settings.keys().any(|name| name.starts_with(expiry)) {
                let address = format!(
                    "{base}/v1/{workspace}/datasets/{}/credentials{query}",
                    self.dataset.id.0
                );
                settings.insert((*endpoint).to_owned(), address);
            }
        }
        for family in ["s3.signer", "signer"].iter().filter(|_| self.signs) {
            settings.insert(format!("{family}.uri"), format!("{base}/"));
            settings.insert(
                format!("{family}.endpoint"),
                format!("v1/{workspace}/aws/s3/sign"),
            );
        }
        settings
    }
}

/// Keys are never served past half of the life that they had left. Temporary ones that do not say are not kept.
fn good_until(settings: &StorageSettings) -> Millis {
    let now = Millis::now();
    let all = || settings.maps().flatten();
    let is_expiry = |name: &str| {
        name == "expiration-time" || REFRESH.iter().any(|(expiry, _)| name.starts_with(expiry))
    };
    match all()
        .filter(|(name, _)| is_expiry(name))
        .map(|(_, at)| Millis(at.parse().unwrap_or(0)))
        .min()
    {
        Some(expires) => now + expires.since(now) / 2,
        None if all().any(|(name, _)| is_temporary(name)) => now,
        None => now + MAX_AGE,
    }
}
