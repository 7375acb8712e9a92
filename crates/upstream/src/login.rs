//! The gateway's own token for the upstream, and its renewal. A caller's token never goes there.

use std::sync::Arc;
use std::time::Instant;

use arc_swap::ArcSwapOption;
use http::{HeaderMap, HeaderValue};
use icefront_runtime::config;
use icefront_runtime::telemetry::Wait;

use crate::failure::Failure;
use crate::http::{Http, authorization};
use crate::token::{Token, TokenEndpoint, TokenSource};

/// How one of the gateway's identities authenticates to the upstream.
pub(crate) enum Login {
    /// With an `Authorization` header that never changes, or with none.
    Fixed(Option<HeaderValue>),
    Renewable(Box<RenewableToken>),
}

pub(crate) struct RenewableToken {
    source: TokenSource,
    current: ArcSwapOption<Token>,
    renewing: tokio::sync::Mutex<()>,
}

impl Login {
    /// Makes a login from its settings. `headers` are those in `upstream.headers`.
    pub fn new(
        login: &config::Login,
        upstream: &config::Upstream,
        headers: &HeaderMap,
    ) -> anyhow::Result<Self> {
        if let (Some(id), Some(secret)) = (&login.client_id, &login.client_secret) {
            let endpoint = TokenEndpoint::new(id, secret, upstream, headers);
            return Ok(Self::renewable(TokenSource::Endpoint(Box::new(endpoint))));
        }
        Ok(match &login.token {
            Some(token) if token.is_in_file() => Self::renewable(TokenSource::File(token.clone())),
            Some(token) => Self::Fixed(Some(authorization("Bearer", token.expose())?)),
            None => Self::Fixed(None),
        })
    }

    fn renewable(source: TokenSource) -> Self {
        Self::Renewable(Box::new(RenewableToken {
            source,
            current: ArcSwapOption::empty(),
            renewing: tokio::sync::Mutex::default(),
        }))
    }

    pub fn is_renewable(&self) -> bool {
        matches!(self, Self::Renewable(_))
    }

    /// The `Authorization` header to send. If the upstream has just `refused` one, it is renewed.
    pub async fn header(
        &self,
        http: &Http,
        refused: Option<&HeaderValue>,
    ) -> Result<Option<HeaderValue>, Failure> {
        let token = match self {
            Self::Fixed(header) => return Ok(header.clone()),
            Self::Renewable(token) => token,
        };
        match token.fresh(refused) {
            Some(header) => Ok(Some(header)),
            None => Box::pin(token.renew(http, refused)).await.map(Some),
        }
    }
}

impl RenewableToken {
    /// The current token's header, unless it is due for renewal or was refused.
    fn fresh(&self, refused: Option<&HeaderValue>) -> Option<HeaderValue> {
        self.header_until(|token| token.renew_at, refused)
    }

    /// The current token's header, unless it has expired or was refused.
    fn unexpired(&self, refused: Option<&HeaderValue>) -> Option<HeaderValue> {
        self.header_until(|token| token.expires_at, refused)
    }

    fn header_until(
        &self,
        end: fn(&Token) -> Instant,
        refused: Option<&HeaderValue>,
    ) -> Option<HeaderValue> {
        let current = self.current.load();
        let token = current.as_deref()?;
        let is_usable = Instant::now() < end(token) && Some(&token.header) != refused;
        is_usable.then(|| token.header.clone())
    }

    /// Gets a new token. Only one request does so at a time. The others, and that one if it fails,
    /// go on with the old token until it expires.
    async fn renew(
        &self,
        http: &Http,
        refused: Option<&HeaderValue>,
    ) -> Result<HeaderValue, Failure> {
        let _renewing = if let Ok(guard) = self.renewing.try_lock() {
            guard
        } else if let Some(header) = self.unexpired(refused) {
            return Ok(header);
        } else {
            let _waiting = Wait::Upstream.begin();
            self.renewing.lock().await
        };
        // Another request may have renewed it meanwhile.
        if let Some(header) = self.fresh(refused) {
            return Ok(header);
        }

        match self.source.fetch(http).await {
            Ok(token) => {
                let header = token.header.clone();
                self.current.store(Some(Arc::new(token)));
                Ok(header)
            }
            Err(error) => {
                // This logs the failure, even if the old token is still good.
                let failure = Failure::no_login(&format!("{error:#}"));
                self.unexpired(refused).ok_or(failure)
            }
        }
    }
}
