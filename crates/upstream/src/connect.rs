//! Opens connections for the HTTP client: with TLS or without, directly or through
//! `upstream.proxy`.

use std::sync::Arc;

use anyhow::Context;
use http::uri::Scheme;
use http::{HeaderValue, Uri};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use icefront_runtime::config;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::net::TcpStream;
use tower::{BoxError, ServiceExt};

/// The addresses at which a cloud machine gets its own credentials. They never go through the
/// proxy, for which they would mean another machine.
const LINK_LOCAL: &str = "169.254.0.0/16,fd00:ec2::/32";

pub(crate) type Stream = MaybeHttpsStream<TokioIo<TcpStream>>;

/// A proxy at which a plain HTTP connection ends. It needs the whole URL in each request line.
pub(crate) struct ForwardProxy {
    pub authorization: Option<HeaderValue>,
}

/// Opens connections to any origin.
pub(crate) struct Connector {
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
        Ok(Self { tcp, tls, proxy })
    }

    /// Opens a connection. An HTTPS one goes through the proxy in a tunnel, so its requests need
    /// nothing more.
    pub(crate) async fn connect(
        &self,
        origin: Uri,
    ) -> Result<(Stream, Option<ForwardProxy>), BoxError> {
        let tcp = self.tcp.clone();
        let tls = self.tls.clone();
        let Some(proxy) = self.proxy.as_ref().and_then(|all| all.intercept(&origin)) else {
            let stream = HttpsConnector::from((tcp, tls)).oneshot(origin).await?;
            return Ok((stream, None));
        };

        let authorization = proxy.basic_auth().cloned();
        if origin.scheme() == Some(&Scheme::HTTP) {
            let stream = tcp.oneshot(proxy.uri().clone()).await?;
            return Ok((stream.into(), Some(ForwardProxy { authorization })));
        }

        let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp);
        if let Some(authorization) = authorization {
            tunnel = tunnel.with_auth(authorization);
        }
        let stream = HttpsConnector::from((tunnel, tls)).oneshot(origin).await?;
        Ok((stream, None))
    }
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
