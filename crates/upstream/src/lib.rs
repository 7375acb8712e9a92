//! The only place that talks to the catalog behind the gateway, and to the services around it.

mod attempt;
pub mod aws;
mod body;
mod calls;
mod connect;
mod delegation;
mod failure;
mod flavor;
mod fleet;
pub mod http;
mod login;
mod management;
mod pool;
mod properties;
mod s3;
mod shared;
mod warehouse;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ::http::header::{AUTHORIZATION, CONTENT_TYPE};
use ::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use arc_swap::ArcSwap;
use bytes::Bytes;
use icefront_runtime::concurrency::Budget;
use icefront_runtime::config::{self, Config};
use icefront_runtime::telemetry::Trace;
use imbl::OrdMap;

pub use self::attempt::{Attempt, Outcome, pauses};
use self::aws::{Aws, Signer};
pub use self::calls::{Load, Planning, identifier};
pub use self::delegation::Delegation;
pub use self::failure::{Failure, Presence};
use self::http::{Http, Reply};
use self::login::Login;
pub use self::s3::{S3Request, S3Target};
pub use self::shared::DatasetSingleFlight;
pub use self::warehouse::{Feature, Warehouse};

/// Which of the gateway's identities a request goes under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum As {
    #[default]
    Gateway,
    Reader,
}

pub struct Upstream {
    pub http: Http,
    settings: config::Upstream,
    /// `upstream.headers`.
    headers: HeaderMap,
    /// Signs each request, in place of a token.
    aws: Option<Aws>,
    gateway: Login,
    reader: Login,
    warehouses: ArcSwap<OrdMap<String, Arc<Warehouse>>>,
    /// While this is set, no request that could change a dataset is sent.
    pub holds_writes: AtomicBool,
}

/// A request to the upstream. Nothing of the client's own request is in it unless a call put it there.
struct UpstreamRequest {
    method: Method,
    url: String,
    headers: Vec<(HeaderName, HeaderValue)>,
    body: Bytes,
    identity: As,
    delegation: Delegation,
}

impl UpstreamRequest {
    fn new(method: Method, url: String) -> Self {
        Self {
            method,
            url,
            headers: Vec::new(),
            body: Bytes::new(),
            identity: As::Gateway,
            delegation: Delegation::Any,
        }
    }

    fn post(url: String, body: impl Into<Bytes>) -> Self {
        let mut call = Self {
            body: body.into(),
            ..Self::new(Method::POST, url)
        };
        call.headers
            .push((CONTENT_TYPE, HeaderValue::from_static("application/json")));
        call
    }
}

impl Upstream {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        let mut settings = config.upstream.clone();
        settings
            .uri
            .truncate(settings.uri.trim_end_matches('/').len());
        let budget = Budget::new(config::bytes(config.limits.bytes_in_flight) / 2);
        let http = Http::new(
            &settings,
            config::bytes(config.limits.upstream_body),
            budget,
        )?;
        let header = |(name, value): (&String, &config::Secret)| {
            Ok((HeaderName::try_from(name)?, value.expose().try_into()?))
        };
        let headers = settings
            .headers
            .iter()
            .map(header)
            .collect::<anyhow::Result<_>>()?;
        Ok(Self {
            aws: (!settings.sigv4.service.is_empty())
                .then(|| Aws::new(&http, &settings.sigv4.region, None)),
            gateway: Login::new(&settings.login(), &settings, &headers)?,
            reader: Login::new(&settings.reader, &settings, &headers)?,
            http,
            headers,
            warehouses: ArcSwap::default(),
            holds_writes: AtomicBool::new(false),
            settings,
        })
    }

    /// Sends a call under one of the gateway's identities, with a new token if the one it has is refused.
    async fn send(&self, call: &UpstreamRequest) -> Result<Reply, Failure> {
        let login = match call.identity {
            As::Gateway => &self.gateway,
            As::Reader => &self.reader,
        };
        let mut refused_token = None;
        loop {
            let token = login.header(&self.http, refused_token.as_ref()).await?;
            let mut headers = HeaderMap::with_capacity(self.headers.len() + call.headers.len() + 6);
            headers.extend(
                self.headers
                    .iter()
                    .map(|(name, value)| (name.clone(), value.clone())),
            );
            headers.extend(call.delegation.header());
            for (name, value) in &call.headers {
                headers.insert(name, value.clone());
            }
            if let Some(token) = &token {
                headers.insert(AUTHORIZATION, token.clone());
            }
            Trace::with_current(|trace| {
                headers.insert(
                    icefront_runtime::telemetry::REQUEST_ID,
                    trace.request_id.clone(),
                );
                if let Some(parent) = &trace.traceparent {
                    headers.insert(icefront_runtime::telemetry::TRACEPARENT, parent.clone());
                }
            });
            if let Some(aws) = &self.aws {
                Box::pin(self.add_signature(aws, call, &mut headers))
                    .await
                    .map_err(|error| Failure::no_login(&format!("{error:#}")))?;
            }
            let reply = self
                .http
                .send(call.method.clone(), &call.url, headers, call.body.clone())
                .await?;
            if reply.status != StatusCode::UNAUTHORIZED && reply.status.as_u16() != 419 {
                return Ok(reply);
            }
            if !login.renews() || refused_token.is_some() {
                return Err(Failure::no_login("it refuses icefront's credentials"));
            }
            refused_token = token;
        }
    }

    async fn add_signature(
        &self,
        aws: &Aws,
        call: &UpstreamRequest,
        headers: &mut HeaderMap,
    ) -> anyhow::Result<()> {
        let signer = Signer {
            keys: aws.credentials().await?,
            region: &aws.region,
            service: &self.settings.sigv4.service,
        };
        signer.sign(&call.method, &call.url, headers, &call.body)
    }
}
