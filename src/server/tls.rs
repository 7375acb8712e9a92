//! TLS on the listener. A renewed certificate is picked up without a restart.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use arc_swap::ArcSwap;
use icefront_runtime::config;
use icefront_runtime::config::text_file;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

const RELOAD_INTERVAL: Duration = Duration::from_secs(2);

pub struct Tls {
    files: PemFiles,
    current: Arc<CurrentCertificate>,
    config: Arc<rustls::ServerConfig>,
}

struct PemFiles {
    certificate: PathBuf,
    key: PathBuf,
}

#[derive(Debug)]
struct CurrentCertificate(ArcSwap<CertifiedKey>);

impl ResolvesServerCert for CurrentCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.0.load_full())
    }
}

impl PemFiles {
    fn read(&self) -> Result<CertifiedKey> {
        let certificate = self.certificate.display();
        let key = self.key.display();
        let chain: Vec<_> =
            CertificateDer::pem_slice_iter(text_file::read(&self.certificate)?.as_bytes())
                .flatten()
                .collect();
        ensure!(!chain.is_empty(), "{certificate} holds no PEM certificate");
        let private = PrivateKeyDer::from_pem_slice(text_file::read(&self.key)?.as_bytes()).ok();
        let private =
            private.with_context(|| format!("{key} holds no unencrypted PEM private key"))?;
        CertifiedKey::from_der(chain, private, &default_provider())
            .with_context(|| format!("{key} is not the key of {certificate}"))
    }
}

impl Tls {
    /// Reads the certificate and its key. Returns `None` if TLS is not configured.
    pub fn load(settings: &config::Server) -> Result<Option<Self>> {
        let (Some(certificate), Some(key)) =
            (settings.tls_certificate.clone(), settings.tls_key.clone())
        else {
            return Ok(None);
        };
        let files = PemFiles { certificate, key };
        let current = Arc::new(CurrentCertificate(ArcSwap::from_pointee(files.read()?)));
        let mut config = rustls::ServerConfig::builder_with_provider(Arc::new(default_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(current.clone());
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Some(Self {
            files,
            current,
            config: Arc::new(config),
        }))
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.config.clone().into()
    }

    /// Rereads the certificate and its key at intervals, and never returns. A pair that does not
    /// match, as when only one file has been replaced so far, is skipped.
    pub async fn reload_forever(tls: Option<&Self>) {
        let Some(Self { files, current, .. }) = tls else {
            return std::future::pending().await;
        };
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            match files.read() {
                Ok(fresh) if fresh.cert == current.0.load().cert => {}
                Ok(fresh) => {
                    tracing::info!("loaded a new TLS certificate");
                    current.0.store(Arc::new(fresh));
                }
                Err(error) => tracing::warn!("keeping the old TLS certificate: {error:#}"),
            }
        }
    }
}
