//! TLS, HTTP/2, compression, and the operators' listener.

use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::Full;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::CertificateDer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::tls::{certify, restart_with_tls};
use crate::support::*;

/// The status of a load over HTTP/2, or `None` if the gateway's certificate is not the trusted one.
async fn load_over_h2(client: &Client, trusted: &CertificateDer<'static>) -> Option<u16> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(trusted.clone()).unwrap();
    let mut config = rustls::ClientConfig::builder_with_provider(Arc::new(
        rustls::crypto::aws_lc_rs::default_provider(),
    ))
    .with_safe_default_protocol_versions()
    .unwrap()
    .with_root_certificates(roots)
    .with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec()];
    let tcp = TcpStream::connect(&client.base[7..]).await.unwrap();
    let tls = tokio_rustls::TlsConnector::from(Arc::new(config))
        .connect("127.0.0.1".try_into().unwrap(), tcp)
        .await
        .ok()?;
    assert_eq!(tls.get_ref().1.alpn_protocol(), Some(&b"h2"[..]));
    let (mut sender, connection) =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(tls))
            .await
            .unwrap();
    tokio::spawn(connection);
    let request = http::Request::get(format!(
        "https://{}/v1/{}/namespaces/sales/tables/orders",
        &client.base[7..],
        client.prefix
    ));
    let request = request
        .header("authorization", &client.headers[0].1)
        .body(Full::<Bytes>::default())
        .unwrap();
    Some(
        sender
            .send_request(request)
            .await
            .unwrap()
            .status()
            .as_u16(),
    )
}

#[tokio::test]
async fn the_listener_speaks_http2_over_tls_and_picks_up_a_new_certificate() {
    let (mut world, _) = World::with_orders(&[]).await;
    let old = restart_with_tls(&mut world).await;
    assert_eq!(load_over_h2(&world.admin, &old).await, Some(200));

    std::fs::write(world.dir.path().join("tls.key"), "half written").unwrap();
    eventually("it keeps the old pair", async || {
        world
            .gateway
            .log()
            .contains("keeping the old TLS certificate")
    })
    .await;
    assert_eq!(load_over_h2(&world.admin, &old).await, Some(200));
    let new = certify(world.dir.path());
    eventually("it serves the new pair", async || {
        load_over_h2(&world.admin, &new).await == Some(200)
    })
    .await;
    assert_eq!(load_over_h2(&world.admin, &old).await, None);
}

#[tokio::test]
async fn answers_are_compressed_for_clients_that_ask_and_each_gets_its_own() {
    let mut world = World::new().await;
    world.vend_credentials(3_600_000, &[]).await;
    world
        .admin
        .post(
            "$",
            &with(
                table("orders"),
                &json!({"properties": {"filler": "x".repeat(100_000)}}),
            ),
        )
        .await
        .is(200);
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    for client in [&world.admin, &reader, &world.admin, &reader] {
        let plain = client
            .with("accept-encoding", "gzip;q=0, br")
            .get("$/orders")
            .await;
        let packed = client
            .with("accept-encoding", "deflate, GZIP;q=0.5")
            .get("$/orders")
            .await;
        assert_eq!(
            (
                plain.header("content-encoding"),
                packed.header("content-encoding")
            ),
            ("", "gzip")
        );
        let mut unpacked = String::new();
        flate2::read::GzDecoder::new(&packed.bytes[..])
            .read_to_string(&mut unpacked)
            .unwrap();
        assert!(unpacked == plain.text && packed.bytes.len() < 5000);
    }
}

#[tokio::test]
async fn operators_routes_move_to_their_own_listener() {
    let world = World::with(&[("server.operator_listen", "127.0.0.1:0")]).await;
    let operator = world.admin.at(&format!(
        "http://{}",
        world.gateway.listening["operator_address"]
            .as_str()
            .unwrap()
    ));
    for path in ["/healthz", "/readyz", "/metrics"] {
        operator.get(path).await.is(200);
        world.admin.get(path).await.refused(404, "other listener");
    }
    operator.get("$").await.refused(404, "other listener");
}

/// Java looks the header up by this very spelling.
#[tokio::test]
async fn java_gets_its_etag_spelt_as_it_expects() {
    let (world, _) = World::with_orders(&[]).await;
    let mut stream = TcpStream::connect(&world.gateway.base[7..]).await.unwrap();
    let admin = &world.admin;
    let prefix = &admin.prefix;
    let token = &admin.headers[0].1;
    let request = format!(
        "GET /v1/{prefix}/namespaces/sales/tables/orders HTTP/1.1\r\nconnection: close\r\nauthorization: {token}\r\nX-Client-Git-Commit-Short: a\r\n\r\n"
    );
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    assert!(answer.contains("\r\nETag: \""));
}
