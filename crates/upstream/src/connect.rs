//! Opens connections for the HTTP client: with TLS or without, directly or through
//! `upstream.proxy`.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use anyhow::Context as _;
use http::uri::Scheme;
use http::{HeaderValue, Uri};
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use icefront_runtime::config;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::net::TcpStream;
use tower::{BoxError, Service, ServiceExt};

/// The addresses at which a cloud machine gets its own credentials. They never go through the
/// proxy, for which they would mean another machine.
const LINK_LOCAL: &str = "169.254.0.0/16,fd00:ec2::/32";

/// Opens a connection to an origin. It is cloned for every request, so its parts are shared.
#[derive(Clone)]
pub(crate) struct Connector(Arc<Settings>);

struct Settings {
    tcp: HttpConnector,
    tls: Arc<rustls::ClientConfig>,
    proxy: Option<Matcher>,
}

impl Connector {
    pub(crate) fn new(settings: &config::Upstream) -> anyhow::Result<Self> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(settings.connect_timeout));

        let proxy = settings.proxy.as_ref().map(|address| {
            Matcher::builder()
                .all(address.expose())
                .no(format!("{LINK_LOCAL},{}", settings.no_proxy))
                .build()
        });
        let tls = Arc::new(tls_config(settings)?);
        Ok(Self(Arc::new(Settings { tcp, tls, proxy })))
    }

    /// The `Proxy-Authorization` header for a request that a proxy forwards. An HTTPS request has
    /// none: it goes through a tunnel, so the origin would see the header.
    pub(crate) fn proxy_authorization(&self, uri: &Uri) -> Option<HeaderValue> {
        if !is_plain_http(uri) {
            return None;
        }
        self.proxy_for(uri)?.basic_auth().cloned()
    }

    fn proxy_for(&self, uri: &Uri) -> Option<Intercept> {
        self.0.proxy.as_ref()?.intercept(uri)
    }

    async fn connect(self, origin: Uri) -> Result<Stream, BoxError> {
        let tcp = self.0.tcp.clone();
        let tls = self.0.tls.clone();
        let proxy = self.proxy_for(&origin);
        let is_forwarded = proxy.is_some() && is_plain_http(&origin);

        let io = match proxy {
            None => HttpsConnector::from((tcp, tls)).oneshot(origin).await?,
            Some(proxy) if is_forwarded => tcp.oneshot(proxy.uri().clone()).await?.into(),
            Some(proxy) => {
                let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp);
                if let Some(authorization) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(authorization.clone());
                }
                HttpsConnector::from((tunnel, tls)).oneshot(origin).await?
            }
        };
        Ok(Stream { io, is_forwarded })
    }
}

impl Service<Uri> for Connector {
    type Response = Stream;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Stream, BoxError>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, origin: Uri) -> Self::Future {
        Box::pin(self.clone().connect(origin))
    }
}

fn is_plain_http(uri: &Uri) -> bool {
    uri.scheme() == Some(&Scheme::HTTP)
}

/// TLS settings that trust the system's certificate authorities, and those in `ca_file`.
fn tls_config(settings: &config::Upstream) -> anyhow::Result<rustls::ClientConfig> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if let Some(path) = &settings.ca_file {
        let pem = config::text_file::read(path)?;
        let certificates = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten();
        let (added, _) = roots.add_parsable_certificates(certificates);
        anyhow::ensure!(
            added > 0,
            "the `ca_file` {} holds no PEM certificate",
            path.display()
        );
    }

    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    Ok(rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .context("TLS")?
        .with_root_certificates(roots)
        .with_no_client_auth())
}

/// An open connection.
pub(crate) struct Stream {
    io: MaybeHttpsStream<TokioIo<TcpStream>>,
    /// Whether it ends at a forward proxy, which needs the whole URL in each request line.
    is_forwarded: bool,
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.is_forwarded)
    }
}

impl Read for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(context, buffer)
    }
}

impl Write for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
