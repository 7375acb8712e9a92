//! Input past a limit is refused at once, and no client can keep the others out.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::proxy::Gate;
use crate::support::*;

async fn connect(world: &World) -> TcpStream {
    TcpStream::connect(&world.gateway.base[7..]).await.unwrap()
}

/// Sends the head of a commit, and leaves its body to the test.
async fn begin_commit(world: &World, framing: &str) -> TcpStream {
    let mut stream = connect(world).await;
    let admin = &world.admin;
    let head = format!(
        "POST /v1/{}/transactions/commit HTTP/1.1\r\nhost: h\r\nauthorization: {}\r\n{framing}\r\n\r\n",
        admin.prefix, admin.headers[0].1
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

/// Returns the first bytes of the answer, or an empty text if the gateway hangs up.
async fn answer(stream: &mut TcpStream) -> String {
    let mut buffer = [0; 4096];
    let read = tokio::time::timeout(std::time::Duration::from_mins(1), stream.read(&mut buffer))
        .await
        .unwrap();
    String::from_utf8_lossy(&buffer[..read.unwrap_or(0)]).into_owned()
}

#[tokio::test]
async fn input_past_each_default_limit_is_refused_under_a_cap_on_memory() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    // Refused on its announced length, with no byte of it sent.
    let refusal = answer(&mut begin_commit(&world, "content-length: 99999999999").await).await;
    assert!(
        refusal.starts_with("HTTP/1.1 413") && refusal.contains("icefront's limits.request_body"),
        "{refusal}"
    );
    let mut endless = begin_commit(&world, "transfer-encoding: chunked").await;
    let chunk = format!("100000\r\n{}\r\n", " ".repeat(1 << 20));
    let mut sent = 0;
    while sent < 1000 && endless.write_all(chunk.as_bytes()).await.is_ok() {
        sent += 1;
    }
    assert!((32..64).contains(&sent), "the gateway took {sent} MiB");

    let nested = |depth: usize| {
        format!(
            r#"{{"updates":[],"x":{}{}}}"#,
            "[".repeat(depth - 1),
            "]".repeat(depth - 1)
        )
    };
    admin
        .send("POST", "$/orders", nested(129))
        .await
        .refused(400, "limits.nesting");
    admin
        .send("POST", "$/orders", nested(1_000_000))
        .await
        .refused(400, "limits.nesting");
    admin
        .send(
            "POST",
            "$/orders",
            format!(r#"{{"updates":[{}0]}}"#, "0,".repeat(4_000_000)),
        )
        .await
        .refused(400, "more than 100000 members");
    admin
        .post(
            "~/transactions/commit",
            &transaction(&vec![("orders", set_property("a", "b")); 1001]),
        )
        .await
        .refused(400, "limits.transaction_tables");
    admin
        .with("x-filler", &"x".repeat(60_000))
        .get("$")
        .await
        .is(200);
    admin
        .with("x-filler", &"x".repeat(66_000))
        .get("$")
        .await
        .refused(431, "limits.headers");
    admin
        .send("POST", "/v1/oauth/tokens", "x".repeat(20_000))
        .await
        .is(413);
    let paths: serde_json::Map<_, _> = (0..50_000)
        .map(|n| (format!("write.{n}.path"), json!(format!("s3://b/{n}"))))
        .collect();
    admin
        .post(
            "$/orders",
            &commit_of(&json!([{"action": "set-properties", "updates": paths}])),
        )
        .await
        .refused(400, "at most 32 locations");
    assert!(world.upstream_proxy.take().is_empty());

    // A small body that must not grow as it is read.
    let inner: Vec<_> = (9..3000)
        .map(|id| json!({"id": id, "name": "n", "type": "int"}))
        .collect();
    let wide =
        json!({"fields": [{"id": 1, "name": "x".repeat(100_000), "type": {"fields": inner}}]});
    let updates = json!([{"action": "add-schema", "schema": wide}, {"action": "set-current-schema", "schema-id": -1}]);
    admin.post("$/orders", &commit_of(&updates)).await.is(400);
    #[cfg(target_os = "linux")]
    assert!(
        world.gateway.peak_memory() < 112 << 20,
        "{} bytes",
        world.gateway.peak_memory()
    );
}

#[tokio::test]
async fn a_limit_of_the_upstreams_or_on_it_says_whose_it_is() {
    let (world, _) = World::with_orders(&[("limits.upstream_body", "10 KiB")]).await;
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::StatusBefore(413));
    world
        .admin
        .post("$/orders", &set_property("a", "b"))
        .await
        .refused(413, "the upstream catalog's own size limit");
    world.upstream_proxy.always(
        ProxiedRequest::is_load,
        Fault::Answer(200, " ".repeat(11_000)),
    );
    world
        .admin
        .get("$/orders")
        .await
        .refused(502, "limits.upstream_body");
}

#[tokio::test]
async fn a_commit_is_shed_with_429_only_before_its_intent_and_never_if_it_is_a_resend() {
    let limits = [
        ("limits.requests_in_flight", "1"),
        ("limits.request_body", "200 KB"),
        ("limits.bytes_in_flight", "200 KB"),
    ];
    let (world, created) = World::with_orders(&limits).await;
    let large = |commit: Value| with(commit, &json!({"filler": "x".repeat(120_000)}));
    let landed = large(append(&created, 1));
    let table = world.admin.post("$/orders", &landed).await.is(200);
    let gate = Gate::default();
    let commit = large(append(&table, 2));
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::HoldBefore(gate.clone()));
    let meanwhile = async {
        gate.reached().await;
        let shed = world.admin.post("$/orders", &append(&table, 3)).await;
        assert_eq!(shed.header("retry-after"), "1");
        shed.refused(429, "limits.requests_in_flight");
        world
            .admin
            .post("$/orders", &large(append(&table, 3)))
            .await
            .refused(429, "limits.bytes_in_flight");
        world.admin.post("$/orders", &landed).await.is(200);
        world.admin.get("/readyz").await.is(200);
        gate.open();
    };
    tokio::join!(world.admin.post("$/orders", &commit), meanwhile)
        .0
        .is(200);
    assert_eq!(world.admin.ledger().await, ["committed"; 2]);
    world
        .admin
        .post("$/orders", &large(set_property("a", "b")))
        .await
        .is(200);
}

#[tokio::test]
async fn unfinished_token_requests_use_up_no_one_elses_room() {
    let (world, _) = World::with_orders(&[
        ("limits.request_body", "100 KB"),
        ("limits.bytes_in_flight", "100 KB"),
    ])
    .await;
    let mut hogs = Vec::new();
    for _ in 0..300 {
        let mut hog = connect(&world).await;
        let request = format!(
            "POST /v1/oauth/tokens HTTP/1.1\r\nhost: h\r\ncontent-length: 16001\r\n\r\n{}",
            "x".repeat(16_000)
        );
        let _ = hog.write_all(request.as_bytes()).await;
        hogs.push(hog);
    }
    world
        .admin
        .ask_for_token(&world.admin.credentials)
        .await
        .is(200);
    world
        .admin
        .post(
            "$",
            &with(table("t"), &json!({"filler": "x".repeat(90_000)})),
        )
        .await
        .is(200);
}

#[tokio::test]
async fn slow_and_idle_clients_cannot_starve_others() {
    let (world, _) = World::with_orders(&[
        ("limits.connections", "20"),
        ("limits.requests_in_flight", "4"),
    ])
    .await;
    let mut hogs = Vec::new();
    for id in 0..30 {
        let mut half_a_head = connect(&world).await;
        half_a_head
            .write_all(b"GET /v1/config HTTP/1.1\r\nho")
            .await
            .unwrap();
        hogs.extend([
            connect(&world).await,
            half_a_head,
            begin_commit(&world, "content-length: 30000000").await,
        ]);
        world.admin.append("orders", id).await.is(200);
    }
    assert_eq!(answer(&mut hogs[0]).await, "");
    eventually("the cap holds", async || {
        world.admin.metric("icefront_connections").await <= 20
    })
    .await;
}

#[tokio::test]
async fn headers_bodies_and_idle_connections_time_out() {
    let world = World::with(&[
        ("limits.header_timeout", "1s"),
        ("limits.body_timeout", "500ms"),
        ("limits.idle_timeout", "2s"),
    ])
    .await;
    let mut silent = connect(&world).await;
    let mut idle = connect(&world).await;
    idle.write_all(b"GET /healthz HTTP/1.1\r\nhost: h\r\n\r\n")
        .await
        .unwrap();
    assert!(answer(&mut idle).await.ends_with("ok\n"));
    assert!(
        answer(&mut begin_commit(&world, "content-length: 10").await)
            .await
            .contains("limits.body_timeout")
    );
    assert_eq!(
        (answer(&mut silent).await, answer(&mut idle).await),
        (String::new(), String::new())
    );
    // A request that is being worked on is not idle.
    world
        .upstream_proxy
        .once(ProxiedRequest::is_create, Fault::StallBefore(2400));
    world.admin.create("slow").await;
}
