//! The one HTTP client: pooled, with TLS, time-outs and a bound on what it reads.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HOST, InvalidHeaderValue, PROXY_AUTHORIZATION, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use http_body_util::Full;
use icefront_core::protocol::metadata::{self, LoadResult};
use icefront_runtime::concurrency::{Budget, Charge};
use icefront_runtime::config;
use icefront_runtime::telemetry::{Wait, causes};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};
use tower::BoxError;

use crate::body::{self, TooLarge};
use crate::connect::Connector;
use crate::failure::Failure;
use crate::pool::Pool;

const AGENT: HeaderValue =
    HeaderValue::from_static(concat!("icefront/", env!("CARGO_PKG_VERSION")));

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// A large body counts against the budget for as long as its reply lasts.
    pub(super) _memory: Option<Charge>,
}

impl Reply {
    /// The wanted part of the table or view metadata in it.
    pub fn metadata<M: DeserializeOwned>(&self) -> Result<LoadResult<M>, Failure> {
        metadata::read(&self.body).map_err(|error| Failure::unreadable(&error))
    }
}

#[derive(Clone)]
pub struct Http {
    pool: Arc<Pool>,
    timeout: Duration,
    timeout_setting: &'static str,
    max_body: usize,
    budget: Arc<Budget>,
    /// The answer to a commit must not wait behind loads, whose clients may be slow.
    budget_of_writes: Arc<Budget>,
}

impl Http {
    pub fn new(
        settings: &config::Upstream,
        max_body: usize,
        budget: Arc<Budget>,
    ) -> anyhow::Result<Self> {
        let pool = Arc::new(Pool::new(Connector::new(settings)?));
        Ok(Self {
            pool,
            timeout: settings.timeout,
            timeout_setting: "upstream.timeout",
            max_body,
            budget_of_writes: Budget::new(budget.limit() / 2),
            budget,
        })
    }

    /// It shares no connection, proxy or memory with the upstream's.
    pub fn for_webhooks(settings: &config::Webhooks) -> anyhow::Result<Self> {
        const MAX_ANSWER: usize = 16 << 10;
        let ca_file = settings.ca_file.clone();
        let timeout = settings.timeout;
        let client = config::Upstream {
            ca_file,
            timeout,
            connect_timeout: timeout,
            ..config::Upstream::default()
        };
        Ok(Self {
            timeout_setting: "webhooks.timeout",
            ..Self::new(&client, MAX_ANSWER, Budget::new(usize::MAX))?
        })
    }

    /// The same client, for answers that are refused past this size.
    #[must_use]
    pub fn bounded(&self, max_body: usize) -> Self {
        Self {
            max_body,
            ..self.clone()
        }
    }

    pub fn budget(&self) -> &Arc<Budget> {
        &self.budget
    }

    /// Any status is a reply. A failure says whether the other side can have acted.
    pub async fn send(
        &self,
        method: Method,
        url: &str,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Reply, Failure> {
        let _waiting = Wait::Upstream.begin();
        self.try_send(method, url, headers, body)
            .await
            .map_err(|(stage, cause)| match stage {
                Stage::Connecting => Failure::never_sent(&causes(&*cause)),
                Stage::Sent => Failure::maybe_sent(&causes(&*cause)),
                Stage::Answered(status) if cause.is::<TooLarge>() => Failure::TooLarge(status),
                Stage::Answered(status) => Failure::cut(status, &causes(&*cause)),
            })
    }

    /// Posts to someone of whose answer only the status counts. A failure is not the upstream's, and is not logged.
    pub async fn notify(
        &self,
        url: &str,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<StatusCode, String> {
        match self.try_send(Method::POST, url, headers, body).await {
            Ok(Reply { status, .. }) | Err((Stage::Answered(status), _)) => Ok(status),
            Err((_, cause)) => Err(causes(&*cause)),
        }
    }

    async fn try_send(
        &self,
        method: Method,
        url: &str,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Reply, (Stage, BoxError)> {
        let after_scheme = url.len().min("https://".len());
        let slash = url.bytes().skip(after_scheme).position(|byte| byte == b'/');
        let (origin, target) = slash.map_or((url, "/"), |at| url.split_at(after_scheme + at));
        let mut request = Request::new(Full::new(body));
        *request.uri_mut() = target
            .parse()
            .map_err(|_| (Stage::Connecting, "the address is not a valid URL".into()))?;
        *request.method_mut() = method;
        *request.headers_mut() = headers;
        request.headers_mut().entry(USER_AGENT).or_insert(AGENT);

        let now = Instant::now();
        let mut stage = Stage::Connecting;
        let exchange = timeout_at(
            now + self.timeout,
            self.exchange(origin, request, now, &mut stage),
        )
        .await;
        let exchange = exchange.unwrap_or_else(|_| {
            Err(format!("no whole answer within {}", self.timeout_setting).into())
        });
        exchange.map_err(|cause| (stage, cause))
    }

    /// Posts a form, for the services that take one.
    pub async fn post_form(
        &self,
        url: &str,
        mut headers: HeaderMap,
        form: String,
    ) -> Result<Reply, Failure> {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(FORM));
        self.send(Method::POST, url, headers, form.into()).await
    }

    async fn exchange(
        &self,
        origin: &str,
        mut request: Request<Full<Bytes>>,
        now: Instant,
        stage: &mut Stage,
    ) -> Result<Reply, BoxError> {
        let mut connection = match self.pool.take(origin, now) {
            Some(idle) => idle,
            None => Box::pin(self.pool.connect(origin)).await?,
        };
        request.headers_mut().insert(HOST, connection.host.clone());
        if let Some(proxy) = &connection.forwarding {
            *request.uri_mut() = format!("{origin}{}", request.uri()).parse()?;
            request.headers_mut().extend(
                proxy
                    .authorization
                    .clone()
                    .map(|value| (PROXY_AUTHORIZATION, value)),
            );
        }
        let budget = if request.method() == Method::GET {
            &self.budget
        } else {
            &self.budget_of_writes
        };
        *stage = Stage::Sent;
        let response = connection.sender.send_request(request);
        let (head, body) = connection.drive(response).await?.into_parts();
        *stage = Stage::Answered(head.status);
        let (body, memory) = body::read(&mut connection, body, self.max_body, budget).await?;
        self.pool.give_back(origin, connection, now);
        Ok(Reply {
            status: head.status,
            headers: head.headers,
            body,
            _memory: memory,
        })
    }
}

/// How far an exchange got.
enum Stage {
    Connecting,
    Sent,
    Answered(StatusCode),
}

/// The value of an `Authorization` header.
pub fn authorization(scheme: &str, secret: &str) -> Result<HeaderValue, InvalidHeaderValue> {
    let mut header = HeaderValue::try_from(format!("{scheme} {secret}"))?;
    header.set_sensitive(true);
    Ok(header)
}

const FORM: &str = "application/x-www-form-urlencoded";

pub fn form<'p>(pairs: impl IntoIterator<Item = (&'p str, &'p str)>) -> String {
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs)
        .finish()
}
