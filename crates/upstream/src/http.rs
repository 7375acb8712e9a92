//! The HTTP client for every outgoing request: pooled, with TLS, time-outs and bounds on what it
//! reads.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{CONTENT_TYPE, InvalidHeaderValue, USER_AGENT};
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
const FORM: &str = "application/x-www-form-urlencoded";

/// An answer, with its whole body.
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// A large body counts against the budget for as long as its reply lasts.
    pub(crate) _memory: Option<Charge>,
}

impl Reply {
    /// Parses the body as a loaded table or view. `M` is the wanted part of its metadata.
    pub fn metadata<M: DeserializeOwned>(&self) -> Result<LoadResult<M>, Failure> {
        metadata::read(&self.body).map_err(|error| Failure::unreadable(&error))
    }
}

/// An HTTP client. Its clones share their connections and memory budgets.
#[derive(Clone)]
pub struct Http {
    pool: Arc<Pool>,
    timeout: Duration,
    /// The name of the setting that `timeout` comes from, for messages.
    timeout_setting: &'static str,
    max_body: usize,
    budget: Arc<Budget>,
    /// A separate budget for answers to writes, so that a commit does not wait behind loads, whose
    /// clients may be slow.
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

    /// A client for webhooks. It shares no connection, proxy or memory with the upstream's.
    pub fn for_webhooks(settings: &config::Webhooks) -> anyhow::Result<Self> {
        const MAX_ANSWER: usize = 16 << 10;
        let client = config::Upstream {
            ca_file: settings.ca_file.clone(),
            timeout: settings.timeout,
            connect_timeout: settings.timeout,
            ..config::Upstream::default()
        };
        Ok(Self {
            timeout_setting: "webhooks.timeout",
            ..Self::new(&client, MAX_ANSWER, Budget::new(usize::MAX))?
        })
    }

    /// The same client, but refusing answers that are longer than `max_body`.
    #[must_use]
    pub fn with_max_body(&self, max_body: usize) -> Self {
        Self {
            max_body,
            ..self.clone()
        }
    }

    /// The same client, but waiting this long for each answer.
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self {
            timeout,
            ..self.clone()
        }
    }

    /// The memory budget for answers to reads.
    pub fn budget(&self) -> &Arc<Budget> {
        &self.budget
    }

    /// Sends a request and reads its whole answer. Any status is a reply. A failure says whether
    /// the other side can have acted on the request.
    pub async fn send(
        &self,
        method: Method,
        url: &str,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Reply, Failure> {
        let _waiting = Wait::Upstream.begin();
        let result = self.exchange(method, url, headers, body).await;
        result.map_err(|error| match error {
            ExchangeError::NeverSent(cause) => Failure::never_sent(&cause),
            ExchangeError::MaybeSent(cause) => Failure::maybe_sent(&cause),
            ExchangeError::Body(status, cause) if cause.is::<TooLarge>() => {
                Failure::TooLarge(status)
            }
            ExchangeError::Body(status, cause) => Failure::cut(status, &causes(&*cause)),
        })
    }

    /// Posts to a webhook, and returns only the status and the headers of its answer. A failure is
    /// not the upstream's, so it is neither logged nor counted.
    pub async fn notify(
        &self,
        url: &str,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<(StatusCode, HeaderMap), String> {
        match self.exchange(Method::POST, url, headers, body).await {
            Ok(Reply {
                status, headers, ..
            }) => Ok((status, headers)),
            Err(ExchangeError::Body(status, _)) => Ok((status, HeaderMap::new())),
            Err(ExchangeError::NeverSent(cause) | ExchangeError::MaybeSent(cause)) => Err(cause),
        }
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

    /// Sends a request and reads its answer, both within one time-out.
    async fn exchange(
        &self,
        method: Method,
        url: &str,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Reply, ExchangeError> {
        let Some((origin, request)) = build_request(method, url, headers, body) else {
            return Err(ExchangeError::NeverSent(
                "the address is not a valid URL".into(),
            ));
        };

        let now = Instant::now();
        let mut stage = Stage::Connecting;
        let exchange = self.exchange_in_stages(origin, request, now, &mut stage);
        let result = timeout_at(now + self.timeout, exchange).await;
        let result = result.unwrap_or_else(|_| Err(self.timeout_message().into()));
        result.map_err(|cause| match stage {
            Stage::Connecting => ExchangeError::NeverSent(causes(&*cause)),
            Stage::Sent => ExchangeError::MaybeSent(causes(&*cause)),
            Stage::Answered(status) => ExchangeError::Body(status, cause),
        })
    }

    /// Sends a request and reads its answer. It keeps `stage` up to date, since it may be dropped
    /// at any point.
    async fn exchange_in_stages(
        &self,
        origin: &str,
        mut request: Request<Full<Bytes>>,
        now: Instant,
        stage: &mut Stage,
    ) -> Result<Reply, BoxError> {
        let budget = if request.method() == Method::GET {
            &self.budget
        } else {
            &self.budget_of_writes
        };
        let mut connection = match self.pool.take(origin, now) {
            Some(idle) => idle,
            None => Box::pin(self.pool.connect(origin)).await?,
        };
        connection.address(origin, &mut request)?;

        *stage = Stage::Sent;
        let (head, body) = connection.send(request).await?.into_parts();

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

    fn timeout_message(&self) -> String {
        format!("no whole answer within {}", self.timeout_setting)
    }
}

/// How far an exchange has got.
enum Stage {
    Connecting,
    Sent,
    Answered(StatusCode),
}

/// How far a failed exchange got, and why it failed.
enum ExchangeError {
    NeverSent(String),
    MaybeSent(String),
    /// The status arrived, but the body could not be read.
    Body(StatusCode, BoxError),
}

/// Splits `url` into its origin and a request for the rest. Returns `None` if it is not an absolute
/// URL.
fn build_request(
    method: Method,
    url: &str,
    mut headers: HeaderMap,
    body: Bytes,
) -> Option<(&str, Request<Full<Bytes>>)> {
    let (_, after_scheme) = url.split_once("://")?;
    let rest = after_scheme.trim_start_matches(|c| !matches!(c, '/' | '?'));
    let origin = &url[..url.len() - rest.len()];
    headers.entry(USER_AGENT).or_insert(AGENT);

    let mut request = Request::new(Full::new(body));
    *request.method_mut() = method;
    *request.headers_mut() = headers;
    *request.uri_mut() = if rest.starts_with('/') {
        rest.parse().ok()?
    } else {
        format!("/{rest}").parse().ok()?
    };
    Some((origin, request))
}

/// The value of an `Authorization` header.
pub fn authorization(scheme: &str, secret: &str) -> Result<HeaderValue, InvalidHeaderValue> {
    let mut header = HeaderValue::try_from(format!("{scheme} {secret}"))?;
    header.set_sensitive(true);
    Ok(header)
}

/// A client's id and secret as OAuth puts them after `Basic` in an `Authorization` header.
pub fn basic_credentials(client_id: &str, secret: &str) -> String {
    let pair = format!("{}:{}", form_encode(client_id), form_encode(secret));
    BASE64_STANDARD.encode(pair)
}

/// Encodes one value of a form.
pub(crate) fn form_encode(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// Encodes the body of a form.
pub fn form<'p>(pairs: impl IntoIterator<Item = (&'p str, &'p str)>) -> String {
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs)
        .finish()
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
    use tokio::net::{TcpListener, TcpSocket, TcpStream};

    use super::*;

    const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";

    fn client(settings: &config::Upstream) -> Http {
        Http::new(settings, 1 << 20, Budget::new(1 << 20)).unwrap()
    }

    async fn post(http: &Http, url: &str) -> Result<Reply, Failure> {
        http.send(Method::POST, url, HeaderMap::new(), Bytes::new())
            .await
    }

    async fn listen() -> (TcpListener, String) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        (listener, url)
    }

    /// Reads a request that has no body, writes `answer`, and returns the request's head.
    async fn serve(stream: &mut TcpStream, answer: &str) -> String {
        let mut head = String::new();
        let mut reader = BufReader::new(&mut *stream);
        while reader.read_line(&mut head).await.unwrap() > 2 {}
        stream.write_all(answer.as_bytes()).await.unwrap();
        head
    }

    async fn accept_and_serve(listener: &TcpListener, answer: &str) -> (TcpStream, String) {
        let (mut stream, _) = listener.accept().await.unwrap();
        let head = serve(&mut stream, answer).await;
        (stream, head)
    }

    #[tokio::test]
    async fn a_request_that_got_no_connection_was_never_sent() {
        let http = client(&config::Upstream {
            timeout: Duration::from_millis(200),
            ..config::Upstream::default()
        });
        let closed = TcpSocket::new_v4().unwrap();
        closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let refused = format!("http://{}", closed.local_addr().unwrap());
        let (_silent, url) = listen().await;
        let stuck_in_handshake = url.replace("http:", "https:");

        for url in [&refused, &stuck_in_handshake, "/no/host"] {
            assert!(
                post(&http, url).await.err().unwrap().had_no_effect(),
                "{url}"
            );
        }
    }

    #[tokio::test]
    async fn a_request_that_times_out_on_a_connection_may_have_been_sent() {
        let http = client(&config::Upstream {
            timeout: Duration::from_secs(1),
            ..config::Upstream::default()
        });
        let (listener, url) = listen().await;
        let (result, _open) = tokio::join!(post(&http, &url), accept_and_serve(&listener, ""));
        let failure = result.err().unwrap();
        assert!(!failure.had_no_effect() && !failure.was_accepted());
    }

    #[tokio::test]
    async fn a_write_is_not_repeated_when_a_reused_connection_closes_under_it() {
        let http = client(&config::Upstream::default());
        let (listener, url) = listen().await;
        let (first, (mut stream, _)) =
            tokio::join!(post(&http, &url), accept_and_serve(&listener, OK));
        assert_eq!(first.unwrap().body, "ok");

        let read_and_close = async move { serve(&mut stream, "").await };
        let (second, head) = tokio::join!(post(&http, &url), read_and_close);
        assert!(head.starts_with("POST / "));
        assert!(!second.err().unwrap().had_no_effect());
        let another = tokio::time::timeout(Duration::from_millis(50), listener.accept());
        assert!(another.await.is_err());
    }

    #[tokio::test]
    async fn a_connection_that_closed_while_idle_is_replaced() {
        let http = client(&config::Upstream::default());
        let (listener, url) = listen().await;
        for _ in 0..2 {
            let (result, served) = tokio::join!(post(&http, &url), accept_and_serve(&listener, OK));
            assert_eq!(result.unwrap().body, "ok");
            drop(served);
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    #[tokio::test]
    async fn a_success_whose_body_is_cut_off_is_an_acceptance() {
        let http = client(&config::Upstream::default());
        let (listener, url) = listen().await;
        let cut_off = async { drop(accept_and_serve(&listener, OK.trim_end_matches('k')).await) };
        let (result, ()) = tokio::join!(post(&http, &url), cut_off);
        assert!(result.err().unwrap().was_accepted());
    }

    #[tokio::test]
    async fn a_forward_proxy_gets_the_whole_url_and_its_credentials() {
        let (proxy, proxy_url) = listen().await;
        let (_origin, url) = listen().await;
        let http = client(&config::Upstream {
            proxy: Some(proxy_url.replace("//", "//me:pw@").into()),
            ..config::Upstream::default()
        });
        let url = format!("{url}/v1/config?a=b");
        let (result, (_, head)) = tokio::join!(post(&http, &url), accept_and_serve(&proxy, OK));
        assert_eq!(result.unwrap().body, "ok");
        assert!(head.starts_with(&format!("POST {url} ")), "{head}");
        assert!(
            head.contains("proxy-authorization: Basic bWU6cHc="),
            "{head}"
        );
    }
}
