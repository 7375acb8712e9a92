//! Self-signed certificates for a gateway.

use std::path::Path;

use rustls::pki_types::CertificateDer;

use super::World;

/// Writes a new self-signed pair to `tls.crt` and `tls.key`.
pub fn certify(dir: &Path) -> CertificateDer<'static> {
    let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    std::fs::write(dir.join("tls.key"), pair.signing_key.serialize_pem()).unwrap();
    std::fs::write(
        dir.join("tls.crt"),
        format!("\u{feff}{}", pair.cert.pem().replace('\n', "\r\n")),
    )
    .unwrap();
    pair.cert.der().clone()
}

pub async fn restart_with_tls(world: &mut World) -> CertificateDer<'static> {
    let dir = world.dir.path().to_owned();
    let certificate = certify(&dir);
    let [crt, key] = ["tls.crt", "tls.key"].map(|name| dir.join(name).display().to_string());
    world
        .restart(&[("server.tls_certificate", &crt), ("server.tls_key", &key)])
        .await;
    certificate
}
