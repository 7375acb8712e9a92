//! How the gateway reaches its upstream: through a forward proxy, and over TLS.

use std::path::Path;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::support::process::Replica;
use crate::support::tls::restart_with_tls;
use crate::support::*;

/// Starts a forward proxy for the user `me`, which sends everything to `target`. Returns its
/// address, and each connection's first line.
async fn forward_proxy(target: &str) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let lines = Arc::<Mutex<Vec<String>>>::default();
    let address = listener.local_addr().unwrap();
    let target = target.trim_start_matches("http://").to_owned();
    let recorded = lines.clone();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let mut client = BufReader::new(client);
            let mut head = String::new();
            while client.read_line(&mut head).await.unwrap() > 2 {}
            recorded
                .lock()
                .unwrap()
                .extend(head.lines().next().map(str::to_owned));
            let mut server = TcpStream::connect(&target).await.unwrap();
            if !head.contains("Basic bWU6cEBzcw==") {
                client
                    .write_all(b"HTTP/1.1 407 Who\r\ncontent-length: 0\r\n\r\n")
                    .await
                    .unwrap();
                continue;
            } else if head.starts_with("CONNECT") {
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            } else {
                server.write_all(head.as_bytes()).await.unwrap();
            }
            tokio::spawn(
                async move { tokio::io::copy_bidirectional(&mut client, &mut server).await },
            );
        }
    });
    (format!("http://me:p%40ss@{address}"), lines)
}

#[tokio::test]
async fn plain_requests_go_by_the_proxy_but_for_the_hosts_that_are_excepted() {
    let (mut world, _) = World::with_orders(&[]).await;
    let (proxy, lines) = forward_proxy(&world.upstream.base).await;
    let inner = Proxy::to("").await;
    world
        .restart(&[("upstream.proxy", &proxy), ("upstream.uri", &inner.base)])
        .await;
    world.admin.append("orders", 1).await.is(200);
    assert!(lines.lock().unwrap()[0].starts_with(&format!("GET {}/v1/config?", inner.base)));
    assert!(inner.take().is_empty());

    inner.point_at(&world.upstream.base);
    world
        .restart(&[("upstream.no_proxy", "example.test, 127.0.0.0/8")])
        .await;
    world.admin.load("orders").await;
    assert!(!inner.take().is_empty());
}

#[tokio::test]
async fn tls_goes_through_a_tunnel() {
    let mut world = World::new().await;
    let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    world.write("key", pair.signing_key.serialize_pem());
    world.write("crt", pair.cert.pem());
    let [key, crt] = ["key", "crt"].map(|name| world.dir.path().join(name).display().to_string());
    world
        .restart(&[("server.tls_certificate", &crt), ("server.tls_key", &key)])
        .await;
    let (proxy, lines) = forward_proxy(&world.gateway.base).await;

    // Another gateway has this one for its upstream.
    let [id, secret] = ["client_id", "client_secret"]
        .map(|key| world.admin.credentials[key].as_str().unwrap().to_owned());
    let uri = world.gateway.base.replace("http:", "https:");
    world
        .settings
        .retain(|(key, _)| !key.starts_with("upstream."));
    let outer = [
        ("uri", uri),
        ("ca_file", crt),
        ("proxy", proxy),
        ("client_id", id),
        ("client_secret", secret),
    ];
    world
        .settings
        .extend(outer.map(|(key, value)| (format!("upstream.{key}"), value)));
    world
        .run("workspace create outer --warehouse acme/main")
        .await
        .exits(0);
    assert!(lines.lock().unwrap()[0].starts_with("CONNECT 127.0.0.1:"));
}

/// A gateway with TLS and a token endpoint is itself a fine upstream for another.
#[tokio::test]
async fn an_upstream_under_a_private_authority_is_trusted_only_by_its_ca_file() {
    let mut world = World::new().await;
    restart_with_tls(&mut world).await;
    let dir = world.dir.path().join("outer");
    let upstream = world.gateway.base.replace("http:", "https:");
    let dev = |ca_file: Option<&Path>| {
        let login = ["client_id", "client_secret"].map(|key| {
            (
                format!("upstream.{key}"),
                world.admin.credentials[key].as_str().unwrap().to_owned(),
            )
        });
        let mut command = process::command(&login);
        command
            .args([
                "dev",
                "--listen",
                "127.0.0.1:0",
                "--upstream",
                &upstream,
                "--upstream-warehouse",
                "acme/main",
                "--data-dir",
            ])
            .arg(&dir);
        command.envs(ca_file.map(|path| ("ICEFRONT__UPSTREAM__CA_FILE", path)));
        command
    };
    let (started, _, errors) = process::finish(dev(None)).await;
    assert!(!started && errors.contains("UnknownIssuer"), "{errors}");

    let outer = Replica::start(dev(Some(&world.dir.path().join("tls.crt")))).await;
    let credentials =
        serde_json::from_slice(&std::fs::read(dir.join("connection.json")).unwrap()).unwrap();
    let client = Client::anonymous(&outer.base)
        .logged_in(credentials)
        .await
        .mounting("demo/main")
        .await;
    client
        .post("~/namespaces/default/tables", &table("t"))
        .await
        .is(200);
    assert_eq!(world.upstream_tables().await.len(), 1);
}
