//! An outside issuer of users' tokens, with its keys.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use http::{HeaderMap, Method};
use icefront_core::catalog::{Name, fold};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::principals::User;
use icefront_core::time::Millis;
use icefront_runtime::config;
use icefront_upstream::http::{Http, authorization};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{explain, refused};

/// Keys are fetched again after this long, so that a withdrawn one stops working.
const KEYS_LAST: Duration = Duration::from_mins(5);
/// A token with an unknown key id has the keys fetched again, but no more often than this.
const FETCH_PAUSE: Duration = Duration::from_secs(2);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Issuer {
    pub settings: config::Issuer,
    algorithms: Vec<Algorithm>,
    secret: Option<DecodingKey>,
    published: ArcSwapOption<Published>,
    last_fetch: tokio::sync::Mutex<Option<Instant>>,
    /// What discovery last came to, and when.
    endpoints: tokio::sync::Mutex<Option<(Instant, Result<Discovery>)>>,
    pub http: Http,
}

struct Published {
    keys: Vec<(Option<String>, DecodingKey)>,
    fetched_at: Instant,
}

#[derive(Clone, Deserialize)]
pub struct Discovery {
    issuer: String,
    jwks_uri: String,
    pub authorization_endpoint: Option<String>,
    pub device_authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

impl Issuer {
    pub fn new(settings: &config::Issuer, http: &Http) -> anyhow::Result<Self> {
        let secret = settings
            .secret
            .as_ref()
            .map(|secret| DecodingKey::from_secret(secret.expose().as_bytes()));
        Ok(Self {
            algorithms: settings
                .algorithms
                .iter()
                .map(|one| one.as_str().parse())
                .collect::<Result<_, _>>()?,
            secret: secret.transpose()?,
            published: ArcSwapOption::empty(),
            last_fetch: tokio::sync::Mutex::default(),
            endpoints: tokio::sync::Mutex::default(),
            http: http.clone(),
            settings: settings.clone(),
        })
    }

    /// The token's user, and when the token expires, in seconds.
    pub async fn verify(&self, token: &str) -> Result<(User, i64)> {
        self.verify_with_grace(token, Duration::ZERO).await
    }

    /// Like [`Self::verify`], for a token that may have expired up to `grace` ago.
    pub async fn verify_with_grace(&self, token: &str, grace: Duration) -> Result<(User, i64)> {
        let header = jsonwebtoken::decode_header(token).map_err(|error| explain(&error))?;
        if !self.algorithms.contains(&header.alg) {
            return Err(refused("its algorithm is not allowed"));
        }
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&self.settings.audience);
        validation.validate_aud = !self.settings.audience.is_empty();
        validation.set_required_spec_claims(if validation.validate_aud {
            &["iss", "aud", "exp"]
        } else {
            &["iss", "exp"]
        });
        validation.validate_nbf = true;
        validation.leeway += grace.as_secs();
        let key = match &self.secret {
            Some(secret) => secret.clone(),
            None => self.published_key(header.kid.as_deref()).await?,
        };
        let claims = jsonwebtoken::decode::<Value>(token, &key, &validation)
            .map_err(|error| explain(&error))?
            .claims;
        let expires = claims["exp"]
            .as_i64()
            .ok_or_else(|| refused("its `exp` is not a whole number"))?;
        self.check_party(&claims)?;
        let issued = claims["iat"].as_i64().unwrap_or(expires);
        Ok((
            self.user(
                &claims,
                Millis::from_seconds(issued)..Millis::from_seconds(expires),
            )?,
            expires,
        ))
    }

    /// The application that a token was made for is its `azp`, or at Cognito its `client_id`.
    fn check_party(&self, claims: &Value) -> Result<()> {
        let allowed = &self.settings.authorized_parties;
        match claims
            .get("azp")
            .or(claims.get("client_id"))
            .and_then(Value::as_str)
        {
            _ if allowed.is_empty() => Ok(()),
            Some(party) if allowed.iter().any(|one| one == party) => Ok(()),
            Some(_) => Err(refused(
                "it was made for a party that is not in `authorized_parties`",
            )),
            None => Err(refused("it has no `azp` or `client_id`")),
        }
    }

    /// How many keys it publishes now, for `doctor`. One with a shared secret has that one.
    pub async fn count_keys(&self) -> anyhow::Result<usize> {
        if self.secret.is_some() {
            Ok(1)
        } else {
            Ok(self.fetch().await?.keys.len())
        }
    }

    fn user(&self, claims: &Value, lifetime: Range<Millis>) -> Result<User> {
        let config::Issuer {
            name: issuer,
            subject_claim,
            groups_claim,
            workspace_claim,
            ..
        } = &self.settings;
        let subject = claim(claims, subject_claim)
            .as_str()
            .filter(|subject| !subject.is_empty());
        let name = format!(
            "user:{issuer}:{}",
            subject.ok_or_else(|| refused(format_args!("it has no `{subject_claim}`")))?
        );
        Name::new(&name).map_err(refused)?;
        let groups = texts(claim(claims, groups_claim))
            .map(|group| format!("group:{issuer}:{group}"))
            .collect();

        let listed: Vec<String> = self
            .settings
            .workspaces
            .iter()
            .map(|name| fold(name).into_owned())
            .collect();
        let all = listed.iter().any(|name| name == "*");
        let workspaces = match workspace_claim {
            None => (!all).then_some(listed),
            Some(key) => {
                let claimed = texts(claim(claims, key)).map(|name| fold(name).into_owned());
                Some(
                    claimed
                        .filter(|name| all || listed.contains(name))
                        .collect(),
                )
            }
        };
        if workspaces.as_ref().is_some_and(Vec::is_empty) {
            return Err(refused(
                "it names no workspace that its issuer may speak for",
            ));
        }
        Ok(User {
            name: name.into(),
            groups,
            workspaces,
            lifetime,
        })
    }

    async fn published_key(&self, id: Option<&str>) -> Result<DecodingKey> {
        let find = |max_age: Duration| {
            let published = self
                .published
                .load_full()
                .filter(|published| published.fetched_at.elapsed() < max_age)?;
            let is_it = |known: &Option<String>| {
                known.as_deref() == id || (id.is_none() && published.keys.len() == 1)
            };
            published
                .keys
                .iter()
                .find(|(known, _)| is_it(known))
                .map(|(_, key)| key.clone())
        };
        if let Some(key) = find(KEYS_LAST) {
            return Ok(key);
        }
        let mut last_fetch = self.last_fetch.lock().await;
        if last_fetch.is_none_or(|at| at.elapsed() >= FETCH_PAUSE) {
            match tokio::time::timeout(FETCH_TIMEOUT, self.fetch())
                .await
                .unwrap_or_else(|late| Err(late.into()))
            {
                Ok(published) => self.published.store(Some(Arc::new(published))),
                Err(error) => {
                    tracing::warn!(
                        issuer = self.settings.name,
                        "cannot fetch the issuer's keys: {error:#}"
                    );
                }
            }
            *last_fetch = Some(Instant::now());
        }
        // While the issuer cannot be reached, the keys that it last published stand.
        find(Duration::MAX).ok_or_else(|| match *self.published.load() {
            Some(_) => refused("its key is not one that its issuer publishes"),
            None => ErrorKind::Unavailable
                .with("icefront cannot fetch the keys of the token's issuer; try again later"),
        })
    }

    /// Anyone can begin a sign-in, so the issuer is not asked for each.
    pub async fn endpoints(&self) -> Result<Discovery> {
        let mut last = self.endpoints.lock().await;
        if let Some((at, found)) = &*last
            && at.elapsed()
                < if found.is_ok() {
                    KEYS_LAST
                } else {
                    FETCH_PAUSE
                }
        {
            return found.clone();
        }
        let found = tokio::time::timeout(FETCH_TIMEOUT, self.discover())
            .await
            .unwrap_or_else(|late| Err(late.into()));
        let found = found.map_err(|error| {
            tracing::warn!(
                issuer = self.settings.name,
                "cannot discover the issuer: {error:#}"
            );
            ErrorKind::Unavailable.with(format!(
                "icefront cannot discover the issuer {}; its log has more",
                self.settings.name
            ))
        });
        last.insert((Instant::now(), found)).1.clone()
    }

    async fn discover(&self) -> anyhow::Result<Discovery> {
        let issuer = &self.settings.issuer;
        let found: Discovery = self
            .get(&format!(
                "{}/.well-known/openid-configuration",
                issuer.trim_end_matches('/')
            ))
            .await?;
        anyhow::ensure!(
            found.issuer == *issuer,
            "its discovery document is that of {}",
            found.issuer
        );
        Ok(found)
    }

    async fn fetch(&self) -> anyhow::Result<Published> {
        let uri = match &self.settings.jwks_uri {
            Some(uri) => uri.clone(),
            None => self.discover().await?.jwks_uri,
        };
        // One key of a kind that this build cannot read must not cost the others.
        let signing_key = |key: Value| {
            let jwk: Jwk = serde_json::from_value(key).ok()?;
            let signs = jwk
                .common
                .public_key_use
                .as_ref()
                .is_none_or(|usage| *usage == PublicKeyUse::Signature);
            Some((
                jwk.common.key_id.clone(),
                DecodingKey::from_jwk(&jwk).ok().filter(|_| signs)?,
            ))
        };
        let keys = self
            .get::<KeySet>(&uri)
            .await?
            .keys
            .into_iter()
            .filter_map(signing_key)
            .collect();
        Ok(Published {
            keys,
            fetched_at: Instant::now(),
        })
    }

    async fn get<T: DeserializeOwned>(&self, url: &str) -> anyhow::Result<T> {
        let mut headers = HeaderMap::new();
        if let Some(token) = &self.settings.jwks_token {
            headers.insert(
                http::header::AUTHORIZATION,
                authorization("Bearer", token.current()?.expose())?,
            );
        }
        let reply = self
            .http
            .send(Method::GET, url, headers, bytes::Bytes::new())
            .await;
        let reply = reply.map_err(|_| anyhow::anyhow!("{url} gave no answer"))?;
        anyhow::ensure!(reply.status.is_success(), "{url} answered {}", reply.status);
        Ok(serde_json::from_slice(&reply.body)?)
    }
}

/// A claim by its name, or else by a dotted path such as `realm_access.roles`.
fn claim<'c>(claims: &'c Value, name: &str) -> &'c Value {
    claims
        .get(name)
        .unwrap_or_else(|| name.split('.').fold(claims, |outer, key| &outer[key]))
}

/// A claim that is one string or a list of them.
fn texts(claim: &Value) -> impl Iterator<Item = &str> {
    claim
        .as_array()
        .map_or(std::slice::from_ref(claim), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
}
