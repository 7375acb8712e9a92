//! How the gateway logs in to its upstream, and how it gets there.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::support::*;

fn upstreams_token(world: &World) -> String {
    world.settings.iter().find(|(key, _)| key == "upstream.token").unwrap().1.clone()
}

#[tokio::test]
async fn a_token_file_is_read_again_when_it_has_been_rotated() {
    let (mut world, _) = World::with_orders(&[]).await;
    let (token, file) = (upstreams_token(&world), world.dir.path().join("token").display().to_string());
    world.write("token", "expired\n");
    world.restart(&[("upstream.token", ""), ("upstream.token.file", &file)]).await;
    world.admin.get("$/orders").await.refused(503, "it refuses icefront's credentials");
    world.write("token", format!("\u{feff}{token}\r\n"));
    world.admin.load("orders").await;
}

#[tokio::test]
async fn a_token_endpoint_gets_basic_an_audience_and_no_scope_and_its_error_is_shown() {
    let (mut world, _) = World::with_orders(&[]).await;
    let (token, endpoint) = (upstreams_token(&world), Proxy::to("").await);
    endpoint.rule(move |seen| {
        // "gate+way:s%261"
        let is_basic = seen.header("authorization") == "Basic Z2F0ZSt3YXk6cyUyNjE=";
        Some(if is_basic && seen.body == "grant_type=client_credentials&audience=lake" {
            Fault::json(200, &json!({"access_token": token, "expires_in": "1"}))
        } else {
            Fault::json(
                401,
                &json!({"error": "invalid_client", "error_description": format!("You sent {}", seen.body)}),
            )
        })
    });
    let login = [
        ("upstream.token", ""),
        ("upstream.client_id", "gate way"),
        ("upstream.client_secret", "s&1"),
        ("upstream.token_uri", &endpoint.base),
    ];
    world.restart(&[&login[..], &[("upstream.headers", "{X-Key = 'for the catalog'}")]].concat()).await;
    let saying = "invalid_client: You sent grant_type=client_credentials&client_id=gate+way&client_secret=(secret)&scope=catalog";
    world.admin.get("$/orders").await.refused(503, saying);
    assert!(world.run("workspace create other").await.errors.contains(saying));
    assert!(!world.gateway.log().contains("s%261"));

    world.settings.push(("upstream.scope".into(), String::new()));
    world.restart(&[("upstream.client_authentication", "Basic"), ("upstream.audience", "lake")]).await;
    world.admin.load("orders").await;
    assert!(endpoint.take().iter().all(|seen| seen.header("x-key").is_empty()));
    let seen = world.behind.take().pop().unwrap();
    assert_eq!(
        [seen.header("x-key"), seen.header("user-agent")],
        ["for the catalog", concat!("icefront/", env!("CARGO_PKG_VERSION"))]
    );
    eventually("a life that came as text runs out", async || {
        world.admin.get("$/orders").await.status == 200 && !endpoint.take().is_empty()
    })
    .await;
}

/// A forward proxy for the user `me`, which knows no place but `target`. Returns its address, and each connection's first line.
async fn forward_proxy(target: &str) -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, lines) =
        (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<Mutex<Vec<String>>>::default());
    let (address, target, seen) =
        (listener.local_addr().unwrap(), target.trim_start_matches("http://").to_owned(), lines.clone());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (mut client, mut head) = (BufReader::new(client), String::new());
            while client.read_line(&mut head).await.unwrap() > 2 {}
            seen.lock().unwrap().extend(head.lines().next().map(str::to_owned));
            let mut server = TcpStream::connect(&target).await.unwrap();
            if !head.contains("Basic bWU6cEBzcw==") {
                client.write_all(b"HTTP/1.1 407 Who\r\ncontent-length: 0\r\n\r\n").await.unwrap();
                continue;
            } else if head.starts_with("CONNECT") {
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            } else {
                server.write_all(head.as_bytes()).await.unwrap();
            }
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
    });
    (format!("http://me:p%40ss@{address}"), lines)
}

#[tokio::test]
async fn plain_requests_go_by_the_proxy_but_for_the_hosts_that_are_excepted() {
    let (mut world, _) = World::with_orders(&[]).await;
    let (proxy, lines) = forward_proxy(&world.upstream.base).await;
    let inner = Proxy::to("").await;
    world.restart(&[("upstream.proxy", &proxy), ("upstream.uri", &inner.base)]).await;
    world.admin.append("orders", 1).await.is(200);
    assert!(lines.lock().unwrap()[0].starts_with(&format!("GET {}/v1/config?", inner.base)));
    assert!(inner.take().is_empty());

    inner.point_at(&world.upstream.base);
    world.restart(&[("upstream.no_proxy", "example.test, 127.0.0.0/8")]).await;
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
    world.restart(&[("server.tls_certificate", &crt), ("server.tls_key", &key)]).await;
    let (proxy, lines) = forward_proxy(&world.gateway.base).await;

    // Another gateway has this one for its upstream.
    let [id, secret] =
        ["client_id", "client_secret"].map(|key| world.admin.credentials[key].as_str().unwrap().to_owned());
    let uri = world.gateway.base.replace("http:", "https:");
    world.settings.retain(|(key, _)| !key.starts_with("upstream."));
    let outer =
        [("uri", uri), ("ca_file", crt), ("proxy", proxy), ("client_id", id), ("client_secret", secret)];
    world.settings.extend(outer.map(|(key, value)| (format!("upstream.{key}"), value)));
    world.run("workspace create outer --warehouse acme/main").await.exits(0);
    assert!(lines.lock().unwrap()[0].starts_with("CONNECT 127.0.0.1:"));
}

#[tokio::test]
async fn settings_that_cannot_work_are_refused_by_name_and_show_no_secret() {
    let mut world = World::new().await;
    for (key, value, saying) in [
        ("upstream.proxy", "socks5://me:hunter2@127.0.0.1", "`upstream.proxy` must be like"),
        ("upstream.headers", "{Host = 'hunter2'}", "which icefront sets itself"),
        ("upstream.headers", "{Authorization = 'hunter2'}", "which icefront sets itself"),
        ("upstream.headers", r#"{X-A = "hunter2\nb"}"#, "that no header can"),
        ("upstream.sigv4.service", "glue", "go together"),
        ("upstream.sigv4", "{service = 'glue', region = 'here'}", "not both"),
        ("storage.r2.secret_access_key", "hunter2", "keys for R2 need `storage.r2.account_id`"),
        (
            "auth.issuers",
            "[{name = 'a', issuer = 'http://a', algorithms = ['RS256'], workspaces = ['*']}]",
            "or `authorized_parties`",
        ),
    ] {
        world.settings.push((key.into(), value.into()));
        let ran = world.run("workspace list").await;
        assert!(
            ran.code != 0 && ran.errors.contains(saying) && !ran.errors.contains("hunter2"),
            "{}",
            ran.errors
        );
        world.settings.pop();
    }
}

#[tokio::test]
async fn a_header_that_the_catalogs_token_endpoint_echoes_stays_secret() {
    let (mut world, _) = World::with_orders(&[]).await;
    world
        .behind
        .rule(|seen| Some(Fault::json(401, &json!({"error": format!("bad key {}", seen.header("x-key"))}))));
    let login =
        [("upstream.token", ""), ("upstream.client_id", "gate"), ("upstream.client_secret", "s3cret")];
    world.restart(&[&login[..], &[("upstream.headers", "{X-Key = 'hunter2'}")]].concat()).await;
    world.admin.get("$/orders").await.refused(503, "bad key (secret)");
    assert!(!world.gateway.log().contains("hunter2"));
}
