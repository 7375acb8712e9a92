//! Fetches and caches what an issuer publishes: its discovery document, and its keys (JWKS).

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use arc_swap::ArcSwapOption;
use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{HeaderMap, Method};
use icefront_core::error::{Blame, ErrorKind, Result};
use icefront_runtime::config::{self, Secret};
use icefront_runtime::telemetry::Wait;
use icefront_upstream::http::{Http, authorization};
use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;

use super::invalid_token::invalid_token;

/// How long keys and documents are cached, and so how soon a withdrawn key stops working.
const MAX_AGE: Duration = Duration::from_mins(5);
/// The least time between two fetches, which any token with an unknown key id can cause.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(2);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

/// The client of one issuer's published documents.
pub(super) struct Discovery {
    pub http: Http,
    /// The issuer's name in the settings.
    name: String,
    issuer_url: String,
    jwks_uri: Option<String>,
    jwks_token: Option<Secret>,
    keys: ArcSwapOption<KeySet>,
    /// It stays locked during a fetch, so that only one runs at a time.
    last_key_fetch: Mutex<Option<LastFetch<Result<(), String>>>>,
    last_document_fetch: Mutex<Option<LastFetch<Result<DiscoveryDocument>>>>,
}

struct LastFetch<T> {
    ended_at: Instant,
    result: T,
}

/// The parts of an issuer's `/.well-known/openid-configuration` that the gateway uses.
#[derive(Clone, Deserialize)]
pub(super) struct DiscoveryDocument {
    issuer: String,
    jwks_uri: String,
    pub authorization_endpoint: Option<String>,
    pub device_authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
    #[serde(default)]
    pub authorization_response_iss_parameter_supported: bool,
}

impl Discovery {
    pub fn new(settings: &config::Issuer, http: &Http) -> Self {
        Self {
            http: http.clone(),
            name: settings.name.clone(),
            issuer_url: settings.issuer.clone(),
            jwks_uri: settings.jwks_uri.clone(),
            jwks_token: settings.jwks_token.clone(),
            keys: ArcSwapOption::empty(),
            last_key_fetch: Mutex::default(),
            last_document_fetch: Mutex::default(),
        }
    }

    /// The published key with this id. The keys are fetched again if they are old, or lack it.
    pub async fn key(&self, id: Option<&str>) -> Result<DecodingKey> {
        if let Some(keys) = self.keys.load_full()
            && keys.fetched_at.elapsed() < MAX_AGE
            && let Some(key) = keys.find(id)
        {
            return Ok(key);
        }

        let refreshed = self.refresh_keys().await;
        // While the issuer cannot be reached, the keys that it last published stay in use.
        if let Some(keys) = self.keys.load_full() {
            let unknown = || invalid_token("its key is not one that its issuer publishes");
            return keys.find(id).ok_or_else(unknown);
        }
        Err(ErrorKind::Unavailable
            .with("icefront cannot fetch the keys of the token's issuer; try again later")
            .caused_by(Blame::Issuer, refreshed.err().unwrap_or_default()))
    }

    /// Fetches the keys, unless that was just done. Returns how the last fetch went.
    async fn refresh_keys(&self) -> Result<(), String> {
        let _waiting = Wait::Issuer.begin();
        let mut last_fetch = self.last_key_fetch.lock().await;
        if let Some(last) = &*last_fetch
            && last.ended_at.elapsed() < MIN_FETCH_INTERVAL
        {
            return last.result.clone();
        }

        let result = match with_timeout(self.fetch_keys()).await {
            Ok(keys) => {
                self.keys.store(Some(Arc::new(keys)));
                Ok(())
            }
            Err(error) => {
                tracing::warn!(
                    issuer = self.name,
                    "cannot fetch the issuer's keys: {error:#}"
                );
                Err(format!("{error:#}"))
            }
        };
        *last_fetch = Some(LastFetch {
            ended_at: Instant::now(),
            result: result.clone(),
        });
        result
    }

    /// How many signing keys the issuer publishes now.
    pub async fn count_keys(&self) -> anyhow::Result<usize> {
        Ok(self.fetch_keys().await?.keys.len())
    }

    /// The issuer's discovery document. Even a failure is cached briefly, since anyone can begin a
    /// sign-in.
    pub async fn document(&self) -> Result<DiscoveryDocument> {
        let _waiting = Wait::Issuer.begin();
        let mut last_fetch = self.last_document_fetch.lock().await;
        if let Some(last) = &*last_fetch {
            let max_age = if last.result.is_ok() {
                MAX_AGE
            } else {
                MIN_FETCH_INTERVAL
            };
            if last.ended_at.elapsed() < max_age {
                return last.result.clone();
            }
        }

        let name = &self.name;
        let result = with_timeout(self.fetch_document()).await.map_err(|error| {
            tracing::warn!(issuer = name, "cannot discover the issuer: {error:#}");
            ErrorKind::Unavailable
                .with(format!(
                    "icefront cannot discover the issuer {name}; its log has more"
                ))
                .caused_by(Blame::Issuer, error)
        });
        *last_fetch = Some(LastFetch {
            ended_at: Instant::now(),
            result: result.clone(),
        });
        result
    }

    async fn fetch_document(&self) -> anyhow::Result<DiscoveryDocument> {
        let base = self.issuer_url.trim_end_matches('/');
        let url = format!("{base}/.well-known/openid-configuration");
        let document: DiscoveryDocument = self.get_json(&url).await?;
        ensure!(
            document.issuer == self.issuer_url,
            "its discovery document is that of {}",
            document.issuer
        );
        Ok(document)
    }

    async fn fetch_keys(&self) -> anyhow::Result<KeySet> {
        #[derive(Deserialize)]
        struct Jwks {
            /// Each is parsed by itself, so that one of an unknown kind does not spoil the others.
            keys: Vec<Value>,
        }

        let url = match &self.jwks_uri {
            Some(uri) => uri.clone(),
            None => self.fetch_document().await?.jwks_uri,
        };
        let jwks: Jwks = self.get_json(&url).await?;
        Ok(KeySet {
            keys: jwks.keys.into_iter().filter_map(Key::parse).collect(),
            fetched_at: Instant::now(),
        })
    }

    async fn get_json<T: DeserializeOwned>(&self, url: &str) -> anyhow::Result<T> {
        let mut headers = HeaderMap::new();
        if let Some(token) = &self.jwks_token {
            let token = token.current()?;
            headers.insert(AUTHORIZATION, authorization("Bearer", token.expose())?);
        }
        let reply = self
            .http
            .send(Method::GET, url, headers, Bytes::new())
            .await;
        let reply = reply.map_err(|_| anyhow!("{url} gave no answer"))?;
        ensure!(reply.status.is_success(), "{url} answered {}", reply.status);
        Ok(serde_json::from_slice(&reply.body)?)
    }
}

async fn with_timeout<T>(fetch: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::time::timeout(FETCH_TIMEOUT, fetch).await?
}

/// The signing keys that an issuer published.
struct KeySet {
    keys: Vec<Key>,
    fetched_at: Instant,
}

impl KeySet {
    /// The key with this id. A token that names no key may use the only one.
    fn find(&self, id: Option<&str>) -> Option<DecodingKey> {
        let key = match self.keys.as_slice() {
            [only] if id.is_none() => only,
            keys => keys.iter().find(|key| key.id.as_deref() == id)?,
        };
        Some(key.decoding.clone())
    }
}

struct Key {
    id: Option<String>,
    decoding: DecodingKey,
}

impl Key {
    /// Parses a JWK. Returns `None` if it is not for signatures, or is of an unknown kind.
    fn parse(json: Value) -> Option<Self> {
        let jwk: Jwk = serde_json::from_value(json).ok()?;
        if !matches!(
            jwk.common.public_key_use,
            None | Some(PublicKeyUse::Signature)
        ) {
            return None;
        }
        let decoding = DecodingKey::from_jwk(&jwk).ok()?;
        Some(Self {
            id: jwk.common.key_id,
            decoding,
        })
    }
}
