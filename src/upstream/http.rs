//! The one HTTP client: pooled, with TLS, time-outs and a bound on what it reads.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use http::{HeaderMap, Method, Request, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::Failure;
use crate::config;
use crate::telemetry::{Wait, causes};

/// Shorter than most servers keep an idle connection, so that a commit is seldom sent into a closing one.
const IDLE: Duration = Duration::from_secs(15);

#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

#[derive(Clone)]
pub struct Http {
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    timeout: Duration,
    max_body: usize,
}

impl Http {
    pub fn new(settings: &config::Upstream, max_body: usize) -> anyhow::Result<Self> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(settings.connect_timeout));
        let connector =
            HttpsConnectorBuilder::new().with_tls_config(tls(settings)?).https_or_http().enable_http1();
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE)
            .build(connector.wrap_connector(tcp));
        Ok(Self { client, timeout: settings.timeout, max_body })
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
        let mut request = Request::new(Full::new(body));
        *request.uri_mut() =
            url.parse().map_err(|_| Failure::never_sent("the address is not a valid URL"))?;
        *request.method_mut() = method;
        *request.headers_mut() = headers;
        let deadline = tokio::time::Instant::now() + self.timeout;
        let response = match tokio::time::timeout_at(deadline, self.client.request(request)).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) if error.is_connect() => return Err(Failure::never_sent(&causes(&error))),
            Ok(Err(error)) => return Err(Failure::maybe_sent(&causes(&error))),
            Err(_) => return Err(Failure::maybe_sent("no answer within upstream.timeout")),
        };
        let (head, body) = response.into_parts();
        match tokio::time::timeout_at(deadline, Limited::new(body, self.max_body).collect()).await {
            Ok(Ok(body)) => Ok(Reply { status: head.status, headers: head.headers, body: body.to_bytes() }),
            Ok(Err(error)) if error.is::<http_body_util::LengthLimitError>() => {
                Err(Failure::TooLarge(head.status))
            }
            Ok(Err(error)) => Err(Failure::cut(head.status, &causes(&*error))),
            Err(_) => Err(Failure::cut(head.status, "the answer did not end within upstream.timeout")),
        }
    }
}

/// Trusts the system's authorities, and those of `upstream.ca_file`.
fn tls(settings: &config::Upstream) -> anyhow::Result<rustls::ClientConfig> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if let Some(path) = &settings.ca_file {
        let pem = config::text_file::read(path)?;
        let (added, _) =
            roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
        anyhow::ensure!(added > 0, "`upstream.ca_file` {} holds no PEM certificate", path.display());
    }
    let builder =
        rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    Ok(builder
        .with_safe_default_protocol_versions()
        .context("TLS")?
        .with_root_certificates(roots)
        .with_no_client_auth())
}

impl Http {
    /// Posts a form, for the services that take one.
    pub async fn post_form(&self, url: &str, mut headers: HeaderMap, form: String) -> Result<Reply, Failure> {
        headers.insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static(FORM));
        self.send(Method::POST, url, headers, form.into()).await
    }
}

pub const FORM: &str = "application/x-www-form-urlencoded";

pub fn form<'p>(pairs: impl IntoIterator<Item = (&'p str, &'p str)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}
