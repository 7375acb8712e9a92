//! Which of the upstream's storage settings a caller gets, and the gateway's own addresses among them.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use bytes::Bytes;

use super::Mode;
use crate::config;
use crate::model::{Dataset, Digest, Millis, ObjectId, Properties};
use crate::policy::Permit;
use crate::wire::json::to_json;
use crate::wire::loaded::{Credential, StorageSettings};

/// Settings that say where and what the store is. Anything that is in no list here is dropped.
const PUBLIC: &[&str] = &[
    "region",
    "client.region",
    "s3.region",
    "s3.endpoint",
    "s3.path-style-access",
    "s3.force-virtual-addressing",
    "s3.delete-enabled",
    "s3.sse.type",
    "s3.cross-region-access-enabled",
    "s3.chunked-encoding-enabled",
    "gcs.project-id",
    "gcs.service.host",
    "gcs.bucket",
    "adls.account-host",
    "adls.account-name",
    "io-impl",
    "py-io-impl",
    "scan-planning-mode",
];
/// Keys and their expiry, by the start of their names.
const KEYS: &[&str] = &[
    "s3.access-key-id",
    "s3.secret-access-key",
    "s3.session-token",
    "gcs.oauth2.token",
    "adls.sas-token",
    "adls.token",
    "expiration-time",
];
/// Those of the keys that end by themselves.
const TEMPORARY: &[&str] = &["s3.session-token", "gcs.oauth2.token", "adls.sas-token", "adls.token"];
/// The key of SSE-KMS is only a name. That of SSE-C is a secret that readers need all the same, and gives no access.
const ENCRYPTION: &[&str] = &["s3.sse.key", "s3.sse.md5"];
const SIGNING: &[&str] = &["s3.signer", "s3.remote-signing-enabled"];
const UPSTREAM_SIGNER: [&str; 2] = ["s3.signer.endpoint", "signer.endpoint"];
/// The setting that holds each store's expiry, and the one that says where its client refreshes.
const REFRESH: &[(&str, &str)] = &[
    ("s3.session-token-expires-at-ms", "client.refresh-credentials-endpoint"),
    ("gcs.oauth2.token-expires-at", "gcs.oauth2.refresh-credentials-endpoint"),
    ("adls.sas-token-expires-at-ms", "adls.refresh-credentials-endpoint"),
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

/// The end of a load's answer, for clients that came by one host name.
pub struct Rendered {
    host: Box<str>,
    pub tail: Bytes,
    pub tag: Digest,
}

fn is_key(name: &str) -> bool {
    KEYS.iter().any(|start| name.starts_with(start))
}

fn signs(config: &Properties) -> bool {
    config.contains_key("s3.signer") || config.get("s3.remote-signing-enabled").is_some_and(|on| on == "true")
}

impl StorageAccess {
    pub(super) fn new(permit: &Permit, mode: Mode, mut given: StorageSettings) -> Self {
        let mut hints = given.config.clone();
        hints.retain(|name, _| {
            [PUBLIC, SIGNING, &UPSTREAM_SIGNER].iter().any(|list| list.contains(&name.as_str()))
        });
        let keeps_keys = matches!(mode, Mode::Full(_) | Mode::ReaderIdentity(_));
        let signs = signs(&given.config) && (keeps_keys || mode == Mode::SignOnly);
        let passes = |name: &str| {
            PUBLIC.contains(&name)
                || (mode != Mode::Unaided && ENCRYPTION.contains(&name))
                || (keeps_keys && is_key(name))
                || (signs && SIGNING.contains(&name))
        };
        given.config.retain(|name, _| passes(name));
        for credential in &mut given.credentials {
            credential.config.retain(|name, _| passes(name));
        }
        // DuckDB takes an entry with no keys for anonymous access, in place of the user's own secret.
        given.credentials.retain(|credential| credential.config.keys().any(|name| is_key(name)));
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

    pub fn add_keys(&mut self, keys: Properties) {
        self.settings.config.extend(keys);
        self.settings.credentials = self.config_as_credential().into_iter().collect();
        self.good_until = good_until(&self.settings);
    }

    fn config_as_credential(&self) -> Option<Credential> {
        let config = Some(&self.settings.config).filter(|config| config.keys().any(|name| is_key(name)))?;
        Some(Credential { prefix: self.dataset.locations.first()?.to_string(), config: config.clone() })
    }

    /// All of its settings as one map, for the gateway's own use.
    pub fn flattened(&self) -> Properties {
        self.settings.maps().flat_map(Properties::clone).collect()
    }

    pub fn has_keys(&self) -> bool {
        self.settings.maps().flatten().any(|(name, _)| is_key(name))
    }

    pub fn holds_for(&self, dataset: &Arc<Dataset>) -> bool {
        Arc::ptr_eq(&self.dataset, dataset) && !self.good_until.has_passed()
    }

    /// The path of the upstream's signer, if it signs for this dataset.
    pub fn upstream_signer(&self) -> Option<&str> {
        let named = UPSTREAM_SIGNER.iter().find_map(|name| self.hints.get(*name));
        signs(&self.hints).then(|| named.map_or("v1/aws/s3/sign", String::as_str))
    }

    pub fn rendered(&self, server: &config::Server, host: &str) -> Arc<Rendered> {
        if let Some(known) = self.rendered.load_full().filter(|known| *known.host == *host) {
            return known;
        }
        let base = server.base_url(host);
        let config = to_json(&self.addressed(&self.settings.config, &base));
        let tail = match &self.settings.credentials[..] {
            [] => format!(r#","config":{config}}}"#),
            _ => format!(
                r#","config":{config},"storage-credentials":{}}}"#,
                to_json(&self.credentials(server, host))
            ),
        };
        let rendered =
            Arc::new(Rendered { host: host.into(), tag: Digest::of(&[tail.as_bytes()]), tail: tail.into() });
        self.rendered.store(Some(rendered.clone()));
        rendered
    }

    /// Some upstreams put keys in `config` alone, and a refresh has no such field.
    pub fn credentials(&self, server: &config::Server, host: &str) -> Vec<Credential> {
        let (base, given) = (server.base_url(host), &self.settings.credentials);
        let all = given.iter().cloned().chain(self.config_as_credential().filter(|_| given.is_empty()));
        all.map(|one| Credential { config: self.addressed(&one.config, &base), ..one }).collect()
    }

    /// With the gateway's signer and refresh addresses. They hold ids alone, so running jobs survive renames.
    fn addressed(&self, settings: &Properties, base: &str) -> Properties {
        let (workspace, mut settings) = (self.workspace, settings.clone());
        for (expiry, endpoint) in REFRESH {
            if settings.keys().any(|name| name.starts_with(expiry)) {
                let address = format!("{base}/v1/{workspace}/datasets/{}/credentials", self.dataset.id.0);
                settings.insert((*endpoint).to_owned(), address);
            }
        }
        for family in ["s3.signer", "signer"].iter().filter(|_| self.signs) {
            settings.insert(format!("{family}.uri"), format!("{base}/"));
            settings.insert(format!("{family}.endpoint"), format!("v1/{workspace}/aws/s3/sign"));
        }
        settings
    }
}

/// Keys are never served past half of the life that they had left. Temporary ones that do not say are not kept.
fn good_until(settings: &StorageSettings) -> Millis {
    let now = Millis::now();
    let all = || settings.maps().flatten();
    let is_expiry =
        |name: &str| name == "expiration-time" || REFRESH.iter().any(|(expiry, _)| name.starts_with(expiry));
    match all().filter(|(name, _)| is_expiry(name)).map(|(_, at)| Millis(at.parse().unwrap_or(0))).min() {
        Some(expires) => now + expires.since(now) / 2,
        None if all().any(|(name, _)| TEMPORARY.iter().any(|start| name.starts_with(start))) => now,
        None => now + MAX_AGE,
    }
}
