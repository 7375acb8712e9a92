//! The gateway's own token for the upstream. A caller's token never goes there.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};
use icefront_runtime::config::{self, ClientAuthentication, Secret};
use serde_json::Value;

use crate::failure::Failure;
use crate::http::{Http, Reply, authorization, form};

/// How often a token's file is read again. If it cannot be read then, the token that it had stands.
const REREAD: Duration = Duration::from_secs(10);
const FOREVER: Duration = Duration::from_hours(24 * 365);
const MAX_REASON: usize = 300;

pub enum Login {
    Fixed(Option<HeaderValue>),
    Renewed(Box<Renewed>),
}

pub struct Renewed {
    source: Source,
    token: ArcSwapOption<Token>,
    renewing: tokio::sync::Mutex<()>,
}

enum Source {
    File(Secret),
    Endpoint(Box<TokenEndpoint>),
}

/// Where client credentials get a token.
struct TokenEndpoint {
    uri: String,
    headers: HeaderMap,
    client_id: String,
    client_secret: Secret,
    authentication: ClientAuthentication,
    scope: String,
    audience: String,
}

struct Token {
    header: HeaderValue,
    renew_at: Instant,
    expires_at: Instant,
}

impl Login {
    /// `headers` are the catalog's, and go to a token endpoint only if that is the catalog's too.
    pub fn new(
        login: &config::Login,
        upstream: &config::Upstream,
        headers: &HeaderMap,
    ) -> anyhow::Result<Self> {
        let source = match login.clone() {
            config::Login {
                client_id: Some(client_id),
                client_secret: Some(client_secret),
                ..
            } => {
                let uri = upstream
                    .token_uri
                    .clone()
                    .unwrap_or_else(|| format!("{}/v1/oauth/tokens", upstream.uri));
                let is_the_catalogs = uri.split('/').take(3).eq(upstream.uri.split('/').take(3));
                Source::Endpoint(Box::new(TokenEndpoint {
                    uri,
                    headers: if is_the_catalogs {
                        headers.clone()
                    } else {
                        HeaderMap::new()
                    },
                    client_id,
                    client_secret,
                    authentication: upstream.client_authentication,
                    scope: upstream.scope.clone(),
                    audience: upstream.audience.clone(),
                }))
            }
            config::Login {
                token: Some(token), ..
            } if token.is_in_file() => Source::File(token),
            config::Login { token, .. } => {
                return Ok(Self::Fixed(
                    token
                        .map(|token| authorization("Bearer", token.expose()))
                        .transpose()?,
                ));
            }
        };
        Ok(Self::Renewed(Box::new(Renewed {
            source,
            token: ArcSwapOption::empty(),
            renewing: tokio::sync::Mutex::default(),
        })))
    }

    pub fn renews(&self) -> bool {
        matches!(self, Self::Renewed(_))
    }

    /// The `Authorization` header to send, other than one that was just `refused`.
    pub async fn header(
        &self,
        http: &Http,
        refused: Option<&HeaderValue>,
    ) -> Result<Option<HeaderValue>, Failure> {
        match self {
            Self::Fixed(header) => Ok(header.clone()),
            Self::Renewed(renewed) => match renewed.held(refused, |token| token.renew_at) {
                Some(header) => Ok(Some(header)),
                None => Box::pin(renewed.renew(http, refused)).await.map(Some),
            },
        }
    }
}

impl Renewed {
    fn held(
        &self,
        refused: Option<&HeaderValue>,
        until: fn(&Token) -> Instant,
    ) -> Option<HeaderValue> {
        let token = self.token.load();
        let good = token
            .as_deref()
            .filter(|token| Instant::now() < until(token) && Some(&token.header) != refused);
        good.map(|token| token.header.clone())
    }

    /// One request renews. The others, and that one if it fails, go on with the old token while it lasts.
    async fn renew(
        &self,
        http: &Http,
        refused: Option<&HeaderValue>,
    ) -> Result<HeaderValue, Failure> {
        let still_valid = || self.held(refused, |token| token.expires_at);
        let _renewing = match (self.renewing.try_lock(), still_valid()) {
            (Ok(lock), _) => lock,
            (Err(_), Some(header)) => return Ok(header),
            (Err(_), None) => self.renewing.lock().await,
        };
        if let Some(header) = self.held(refused, |token| token.renew_at) {
            return Ok(header);
        }
        let fetched = match &self.source {
            Source::File(secret) => read(secret),
            Source::Endpoint(endpoint) => endpoint.fetch(http).await,
        };
        match fetched {
            Ok(token) => {
                let header = token.header.clone();
                self.token.store(Some(Arc::new(token)));
                Ok(header)
            }
            Err(error) => {
                let failure = Failure::no_login(&format!("{error:#}"));
                still_valid().ok_or(failure)
            }
        }
    }
}

fn read(secret: &Secret) -> anyhow::Result<Token> {
    let token = secret.current()?;
    let now = Instant::now();
    anyhow::ensure!(!token.expose().is_empty(), "its token file is empty");
    Ok(Token {
        header: authorization("Bearer", token.expose())?,
        renew_at: now + REREAD,
        expires_at: now + FOREVER,
    })
}

impl TokenEndpoint {
    async fn fetch(&self, http: &Http) -> anyhow::Result<Token> {
        let asked_at = Instant::now();
        let secret = self.client_secret.current()?;
        let mut headers = self.headers.clone();
        let mut fields = vec![("grant_type", "client_credentials")];
        let encoded =
            |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        let pair = STANDARD.encode(format!(
            "{}:{}",
            encoded(&self.client_id),
            encoded(secret.expose())
        ));
        match self.authentication {
            ClientAuthentication::Form => {
                fields.extend([
                    ("client_id", &*self.client_id),
                    ("client_secret", secret.expose()),
                ]);
            }
            ClientAuthentication::Basic => {
                headers.insert(AUTHORIZATION, authorization("Basic", &pair)?);
            }
        }
        fields.extend([("scope", &*self.scope), ("audience", &*self.audience)]);
        fields.retain(|(_, value)| !value.is_empty());

        let reply = http.post_form(&self.uri, headers, form(fields)).await;
        let reply = reply.map_err(|_| anyhow::anyhow!("the token endpoint gave no answer"))?;
        let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let Some(token) = answer["access_token"].as_str() else {
            let in_form = encoded(secret.expose());
            let in_headers = self
                .headers
                .values()
                .filter_map(|value| value.to_str().ok());
            let secrets = [secret.expose(), &in_form, &pair]
                .into_iter()
                .chain(in_headers);
            anyhow::bail!(refusal(
                &reply,
                &answer,
                secrets.filter(|secret| !secret.is_empty())
            ));
        };
        // Some send it as text.
        let seconds = &answer["expires_in"];
        let seconds = seconds.as_u64().or_else(|| seconds.as_str()?.parse().ok());
        let life = Duration::from_secs(seconds.unwrap_or(3600)).min(FOREVER);
        Ok(Token {
            header: authorization("Bearer", token)?,
            renew_at: asked_at + life * 3 / 4,
            expires_at: asked_at + life,
        })
    }
}

/// The endpoint's own words, in OAuth's shape or Iceberg's, without any secret that it may have echoed.
fn refusal<'s>(reply: &Reply, answer: &Value, secrets: impl Iterator<Item = &'s str>) -> String {
    let parts = [
        &answer["error"],
        &answer["error_description"],
        &answer["error"]["message"],
    ];
    let said = parts
        .into_iter()
        .filter_map(Value::as_str)
        .collect::<Vec<_>>()
        .join(": ");
    let said = secrets.fold(said, |said, secret| said.replace(secret, "(secret)"));
    let said: String = said
        .chars()
        .filter(|c| !c.is_control())
        .take(MAX_REASON)
        .collect();
    format!("the token endpoint gave no token: {} {said}", reply.status)
        .trim_end()
        .to_owned()
}
