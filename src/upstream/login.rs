//! The gateway's own token for the upstream. A caller's token never goes there.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use http::{HeaderMap, HeaderValue};
use serde::Deserialize;

use super::Failure;
use super::http::{Http, form};
use crate::config::{
    Secret, {self},
};

pub enum Login {
    Fixed(Option<HeaderValue>),
    ClientCredentials(Box<ClientCredentials>),
}

pub struct ClientCredentials {
    token_uri: String,
    form: Secret,
    token: ArcSwapOption<Token>,
    renewing: tokio::sync::Mutex<()>,
}

struct Token {
    header: HeaderValue,
    renew_at: Instant,
    expires_at: Instant,
}

#[derive(Deserialize)]
struct Issued {
    access_token: String,
    expires_in: Option<u32>,
}

fn bearer(token: &str) -> Result<HeaderValue, http::header::InvalidHeaderValue> {
    let mut header = HeaderValue::try_from(format!("Bearer {token}"))?;
    header.set_sensitive(true);
    Ok(header)
}

impl Login {
    pub fn new(login: &config::Login, upstream: &config::Upstream) -> anyhow::Result<Self> {
        let (Some(id), Some(secret)) = (&login.client_id, &login.client_secret) else {
            return Ok(Self::Fixed(login.token.as_ref().map(|token| bearer(token.expose())).transpose()?));
        };
        let fields = [
            ("grant_type", "client_credentials"),
            ("client_id", id),
            ("client_secret", secret.expose()),
            ("scope", &upstream.scope),
        ];
        Ok(Self::ClientCredentials(Box::new(ClientCredentials {
            token_uri: upstream
                .token_uri
                .clone()
                .unwrap_or_else(|| format!("{}/v1/oauth/tokens", upstream.uri)),
            form: form(fields.into_iter().filter(|(_, value)| !value.is_empty())).into(),
            token: ArcSwapOption::empty(),
            renewing: tokio::sync::Mutex::default(),
        })))
    }

    pub fn renews(&self) -> bool {
        matches!(self, Self::ClientCredentials(_))
    }

    /// The `Authorization` header to send, other than one that was just `refused`.
    pub async fn header(
        &self,
        http: &Http,
        refused: Option<&HeaderValue>,
    ) -> Result<Option<HeaderValue>, Failure> {
        match self {
            Self::Fixed(header) => Ok(header.clone()),
            Self::ClientCredentials(credentials) => match credentials.held(refused, |token| token.renew_at) {
                Some(header) => Ok(Some(header)),
                None => Box::pin(credentials.renew(http, refused)).await.map(Some),
            },
        }
    }
}

impl ClientCredentials {
    fn held(&self, refused: Option<&HeaderValue>, until: fn(&Token) -> Instant) -> Option<HeaderValue> {
        let token = self.token.load();
        let good =
            token.as_deref().filter(|token| Instant::now() < until(token) && Some(&token.header) != refused);
        good.map(|token| token.header.clone())
    }

    /// One request renews. The others, and that one if it fails, go on with the old token while it lasts.
    async fn renew(&self, http: &Http, refused: Option<&HeaderValue>) -> Result<HeaderValue, Failure> {
        let still_valid = || self.held(refused, |token| token.expires_at);
        let _renewing = match (self.renewing.try_lock(), still_valid()) {
            (Ok(lock), _) => lock,
            (Err(_), Some(header)) => return Ok(header),
            (Err(_), None) => self.renewing.lock().await,
        };
        if let Some(header) = self.held(refused, |token| token.renew_at) {
            return Ok(header);
        }
        self.fetch(http).await.or_else(|failure| still_valid().ok_or(failure.before_sending()))
    }

    async fn fetch(&self, http: &Http) -> Result<HeaderValue, Failure> {
        let asked_at = Instant::now();
        let reply = http.post_form(&self.token_uri, HeaderMap::new(), self.form.expose().to_owned()).await?;
        let no_token =
            || Failure::never_sent(&format!("the upstream's token endpoint gave no token: {}", reply.status));
        let issued: Issued = serde_json::from_slice(&reply.body).map_err(|_| no_token())?;
        let header = bearer(&issued.access_token).map_err(|_| no_token())?;
        let life = Duration::from_secs(issued.expires_in.unwrap_or(3600).into());
        let token =
            Token { header: header.clone(), renew_at: asked_at + life * 3 / 4, expires_at: asked_at + life };
        self.token.store(Some(Arc::new(token)));
        Ok(header)
    }
}
