//! Opening a connection: with TLS or without, straight or through `upstream.proxy`.

use std::sync::Arc;

use anyhow::Context;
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

/// A machine's own credentials are at these addresses, which mean another machine to a proxy.
const LINK_LOCAL: &str = "169.254.0.0/16,fd00:ec2::/32";

pub type Stream = MaybeHttpsStream<TokioIo<TcpStream>>;

pub struct Connector {
    tcp: HttpConnector,
    tls: Arc<rustls::ClientConfig>,
    proxy: Matcher,
}

/// The connection ends at a proxy, which is to be sent each request's whole address.
pub struct Forwarding {
    pub authorization: Option<HeaderValue>,
}

impl Connector {
    pub fn new(settings: &config::Upstream) -> anyhow::Result<Self> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(settings.connect_timeout));
        let proxy = Matcher::builder()
            .all(settings.proxy.as_ref().map_or("", config::Secret::expose))
            .no(format!("{LINK_LOCAL},{}", settings.no_proxy));
        Ok(Self {
            tcp,
            tls: tls(settings)?.into(),
            proxy: proxy.build(),
        })
    }

    pub async fn connect(&self, origin: Uri) -> Result<(Stream, Option<Forwarding>), BoxError> {
        let tcp = self.tcp.clone();
        let tls = self.tls.clone();
        let Some(proxy) = self.proxy.intercept(&origin) else {
            return Ok((
                HttpsConnector::from((tcp, tls)).oneshot(origin).await?,
                None,
            ));
        };
        let address = proxy.uri().clone();
        let authorization = proxy.basic_auth().cloned();
        if origin.scheme_str() == Some("http") {
            return Ok((
                tcp.oneshot(address).await?.into(),
                Some(Forwarding { authorization }),
            ));
        }
        let tunnel = authorization
            .into_iter()
            .fold(Tunnel::new(address, tcp), Tunnel::with_auth);
        Ok((
            HttpsConnector::from((tunnel, tls)).oneshot(origin).await?,
            None,
        ))
    }
}

/// Trusts the system's authorities, and those of `upstream.ca_file`.
fn tls(settings: &config::Upstream) -> anyhow::Result<rustls::ClientConfig> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if let Some(path) = &settings.ca_file {
        let pem = config::text_file::read(path)?;
        let (added, _) = roots
            .add_parsable_certificates(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
        anyhow::ensure!(
            added > 0,
            "the `ca_file` {} holds no PEM certificate",
            path.display()
        );
    }
    let builder = rustls::ClientConfig::builder_with_provider(Arc::new(
        rustls::crypto::aws_lc_rs::default_provider(),
    ));
    Ok(builder
        .with_safe_default_protocol_versions()
        .context("TLS")?
        .with_root_certificates(roots)
        .with_no_client_auth())
}
