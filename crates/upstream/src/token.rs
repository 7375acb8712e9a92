//! Gets a token for the upstream, from a file or from an OAuth token endpoint.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue, StatusCode};
use icefront_runtime::config::{self, ClientAuthentication, Secret};
use serde_json::Value;

use crate::http::{Http, authorization, basic_credentials, form, form_encode};

/// How often a token's file is read again. If that fails, the last token stays in use.
const REREAD_AFTER: Duration = Duration::from_secs(10);
/// The lifetime of a token whose endpoint states none.
const DEFAULT_LIFETIME: Duration = Duration::from_hours(1);
const MAX_LIFETIME: Duration = Duration::from_hours(24 * 365);
/// The most characters of an endpoint's refusal that are passed on.
const MAX_REASON: usize = 300;

pub(crate) struct Token {
    /// The value of the `Authorization` header.
    pub header: HeaderValue,
    pub renew_at: Instant,
    pub expires_at: Instant,
}

pub(crate) enum TokenSource {
    File(Secret),
    Endpoint(Box<TokenEndpoint>),
}

impl TokenSource {
    /// Gets a token. An error's text holds no secret.
    pub async fn fetch(&self, http: &Http) -> Result<Token> {
        match self {
            Self::File(secret) => read_file(secret),
            Self::Endpoint(endpoint) => endpoint.fetch(http).await,
        }
    }
}

fn read_file(secret: &Secret) -> Result<Token> {
    let token = secret.current()?;
    ensure!(!token.expose().is_empty(), "its token file is empty");
    let now = Instant::now();
    Ok(Token {
        header: authorization("Bearer", token.expose())?,
        renew_at: now + REREAD_AFTER,
        expires_at: now + MAX_LIFETIME,
    })
}

/// An endpoint that gives tokens for client credentials.
pub(crate) struct TokenEndpoint {
    uri: String,
    headers: HeaderMap,
    client_id: String,
    client_secret: Secret,
    authentication: ClientAuthentication,
    scope: String,
    audience: String,
}

impl TokenEndpoint {
    /// Describes the endpoint in `upstream.token_uri`, or else the catalog's own. It gets the
    /// catalog's headers only if it has the catalog's origin.
    pub fn new(
        client_id: &str,
        client_secret: &Secret,
        upstream: &config::Upstream,
        catalog_headers: &HeaderMap,
    ) -> Self {
        let uri = match &upstream.token_uri {
            Some(uri) => uri.clone(),
            None => format!("{}/v1/oauth/tokens", upstream.uri),
        };
        let headers = if is_same_origin(&uri, &upstream.uri) {
            catalog_headers.clone()
        } else {
            HeaderMap::new()
        };
        Self {
            uri,
            headers,
            client_id: client_id.to_owned(),
            client_secret: client_secret.clone(),
            authentication: upstream.client_authentication,
            scope: upstream.scope.clone(),
            audience: upstream.audience.clone(),
        }
    }

    async fn fetch(&self, http: &Http) -> Result<Token> {
        let requested_at = Instant::now();
        let secret = self.client_secret.current()?;
        let secret = secret.expose();

        let mut headers = self.headers.clone();
        let mut fields = vec![("grant_type", "client_credentials")];
        match self.authentication {
            ClientAuthentication::Form => {
                fields.push(("client_id", &self.client_id));
                fields.push(("client_secret", secret));
            }
            ClientAuthentication::Basic => {
                let credentials = basic_credentials(&self.client_id, secret);
                headers.insert(AUTHORIZATION, authorization("Basic", &credentials)?);
            }
        }
        fields.push(("scope", &self.scope));
        fields.push(("audience", &self.audience));
        fields.retain(|(_, value)| !value.is_empty());

        let reply = http.post_form(&self.uri, headers, form(fields)).await;
        let reply = reply.map_err(|_| anyhow!("the token endpoint gave no answer"))?;
        let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let Some(token) = answer["access_token"].as_str() else {
            bail!(self.describe_refusal(reply.status, &answer, secret));
        };

        let lifetime = lifetime(&answer["expires_in"]);
        Ok(Token {
            header: authorization("Bearer", token)?,
            renew_at: requested_at + lifetime * 3 / 4,
            expires_at: requested_at + lifetime,
        })
    }

    /// Quotes the endpoint's error, in OAuth's shape or Iceberg's, without any secret that it may
    /// have echoed.
    fn describe_refusal(&self, status: StatusCode, answer: &Value, secret: &str) -> String {
        let parts = [
            &answer["error"],
            &answer["error_description"],
            &answer["error"]["message"],
        ];
        let parts: Vec<_> = parts.into_iter().filter_map(Value::as_str).collect();
        let mut reason = parts.join(": ");

        let in_form = form_encode(secret);
        let in_basic = basic_credentials(&self.client_id, secret);
        let mut secrets = vec![secret, &in_form, &in_basic];
        secrets.extend(self.headers.values().filter_map(|one| one.to_str().ok()));
        for secret in secrets {
            if !secret.is_empty() {
                reason = reason.replace(secret, "(secret)");
            }
        }

        let printable = reason.chars().filter(|character| !character.is_control());
        let reason: String = printable.take(MAX_REASON).collect();
        let message = format!("the token endpoint gave no token: {status} {reason}");
        message.trim_end().to_owned()
    }
}

/// Whether two URLs start with the same `scheme://host:port`.
fn is_same_origin(one: &str, other: &str) -> bool {
    one.split('/').take(3).eq(other.split('/').take(3))
}

/// Reads `expires_in`, which some endpoints send as text.
fn lifetime(expires_in: &Value) -> Duration {
    let seconds = match expires_in {
        Value::String(text) => text.parse().ok(),
        other => other.as_u64(),
    };
    seconds
        .map_or(DEFAULT_LIFETIME, Duration::from_secs)
        .min(MAX_LIFETIME)
}
