//! Metrics, the log, and the `Server-Timing` header.

use std::collections::BTreeMap;

use futures_util::future::join_all;

use crate::support::manifests::{LOCAL, insertion};
use crate::support::proxy::Gate;
use crate::support::*;

const LOG_ALL: (&str, &str) = ("log.slow_request", "0s");
/// For how many milliseconds a test's stand-in stalls. A wait for it cannot be shorter.
const STALL: u32 = 300;

/// The lines of the access log so far.
fn access_lines(world: &World) -> Vec<Value> {
    let log = world.gateway.log();
    let lines = log.lines().map(|line| serde_json::from_str(line).unwrap());
    lines
        .filter(|line: &Value| line["message"] == "answered")
        .collect()
}

/// Waits for the line of the request with this id, and asserts that there is just one.
async fn line_of(world: &World, id: &str) -> Value {
    let mut lines = Vec::new();
    eventually("the request is logged", async || {
        lines = access_lines(world);
        lines.retain(|line| line["request_id"] == id);
        !lines.is_empty()
    })
    .await;
    assert_eq!(lines.len(), 1, "{lines:?}");
    lines.remove(0)
}

/// The milliseconds in an answer's `Server-Timing`, by part. Asserts that the parts make the whole.
fn parts_of(reply: &Reply) -> BTreeMap<&str, f64> {
    let parts: BTreeMap<_, f64> = reply
        .header("server-timing")
        .split(", ")
        .map(|part| part.split_once(";dur=").expect(&reply.text))
        .map(|(name, millis)| (name, millis.parse().unwrap()))
        .collect();
    let rounded_off = 2.0 * parts["total"] - parts.values().sum::<f64>();
    assert!((-1e-6..0.008).contains(&rounded_off), "{parts:?}");
    parts
}

#[tokio::test]
async fn a_slow_request_is_logged_with_its_names_and_parts_and_a_quick_one_is_not() {
    let (mut world, created) = World::with_orders(&[]).await;
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::StallBefore(1100));
    let writer = world.admin.labelled("nightly");
    let reply = writer.post("$/orders", &append(&created, 1)).await;
    let line = line_of(&world, reply.header("x-request-id")).await;

    let fields = [
        "level",
        "route",
        "principal",
        "workspace",
        "object",
        "operation",
    ];
    assert_eq!(
        fields.map(|field| line[field].as_str().unwrap()),
        [
            "INFO",
            "update_table",
            "admin",
            "acme",
            "main.sales.orders",
            "nightly"
        ]
    );
    assert_eq!(
        (&line["status"], &line["store_ms"]),
        (&json!(200), &json!(0.0))
    );
    let parts = parts_of(&reply);
    assert!(
        parts["upstream"] >= 1100.0 && parts["index"] > 0.0,
        "{parts:?}"
    );
    for (name, millis) in parts {
        assert_eq!(line[format!("{name}_ms")], millis, "{line}");
    }

    world.restart(&[("log.slow_request", "1h")]).await;
    world.admin.load("orders").await;
    world
        .upstream_proxy
        .always(ProxiedRequest::is_load, Fault::StatusBefore(503));
    let failed = world.admin.get("$/orders").await;
    let line = line_of(&world, failed.header("x-request-id")).await;
    assert_eq!([&line["level"], &line["blame"]], ["WARN", "upstream"]);
    assert!(parts_of(&failed).contains_key("upstream"));
    assert_eq!(access_lines(&world), [line]);
}

#[tokio::test]
async fn a_refusal_is_explained_to_the_operator_and_not_to_the_caller() {
    let (world, _) = World::with_orders(&[LOG_ALL]).await;
    world.admin.create("secret").await;
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    let stranger = Client::anonymous(&world.gateway.base);

    for (path, object) in [
        ("$/secret", "main.sales.secret"),
        ("$/no%22such", "main.sales.no\"such"),
    ] {
        let reply = reader.get(path).await;
        assert_eq!((reply.status, reply.header("server-timing")), (404, ""));
        let line = line_of(&world, reply.header("x-request-id")).await;
        assert_eq!([&line["principal"], &line["object"]], ["reader", object]);
    }
    for (reply, status) in [
        (reader.append("orders", 1).await, 403),
        (stranger.get("/v1/config").await, 401),
        (stranger.get("/healthz").await, 200),
        (stranger.ask_for_token(&reader.credentials).await, 200),
    ] {
        assert_eq!((reply.status, reply.header("server-timing")), (status, ""));
    }

    let stamped = world.admin.append("orders", 1).await;
    let line = line_of(&world, stamped.header("x-request-id")).await;
    assert_eq!(line["operation"], stamped.header("x-carbon-operation-id"));
    let log = world.gateway.log();
    for physical_name in world.upstream_tables().await.keys() {
        assert!(!log.contains(physical_name));
    }
}

#[tokio::test]
async fn a_request_whose_client_leaves_is_logged() {
    let (world, _) = World::with_orders(&[LOG_ALL]).await;
    let gate = Gate::default();
    world
        .upstream_proxy
        .once(ProxiedRequest::is_load, Fault::HoldBefore(gate.clone()));
    let impatient = world.admin.with("x-request-id", "left");
    tokio::select! {
        _ = impatient.get("$/orders") => panic!("it was answered"),
        () = gate.reached() => {}
    }
    let line = line_of(&world, "left").await;
    assert_eq!(line["status"], 499);
    assert_eq!(line["object"], "main.sales.orders");
    assert!(line["upstream_ms"].as_f64().unwrap() > 0.0, "{line}");
}

#[tokio::test]
async fn a_long_poll_is_not_slow_for_its_wait() {
    let world = World::with(&[("log.level", "debug"), ("log.slow_request", "2s")]).await;
    let reply = world.admin.get("@/changes?wait=2&after=now").await;
    let line = line_of(&world, reply.header("x-request-id")).await;
    assert!(parts_of(&reply)["total"] >= 2000.0);
    assert_eq!(line["level"], "DEBUG", "{line}");
}

#[tokio::test]
async fn a_slow_sts_counts_as_the_store_for_all_who_wait_for_it() {
    let mut world = World::new().await;
    world.vend_credentials(3_600_000, &[]).await;
    world.admin.create("orders").await;
    let reader = world.principal("reader", &[("viewer", SALES)]).await;
    let sts = world.assume_roles(&[("storage.readers", "sts")]).await;
    // The stand-in checks the signature of the host that was asked, which the relay passes on.
    let relay = Proxy::to(&sts.base).await;
    let gate = Gate::default();
    relay.once(|_| true, Fault::HoldBefore(gate.clone()));
    world
        .restart(&[("storage.sts.endpoint", &relay.base)])
        .await;

    let reader = reader.at(&world.gateway.base);
    let asking = join_all((0..3).map(|_| reader.get("$/orders/credentials")));
    let stalling = async {
        gate.reached().await;
        eventually("all three wait", async || {
            world.admin.metric("icefront_requests_in_flight").await == 3
        })
        .await;
        pause(2 * u64::from(STALL)).await;
        gate.open();
    };
    for reply in tokio::join!(asking, stalling).0 {
        let parts = parts_of(&reply);
        assert!(parts["store"] >= STALL.into(), "{parts:?}");
    }
    assert_eq!(sts.take().len(), 1);
    let waits = world
        .admin
        .metric("icefront_store_wait_seconds_count")
        .await;
    assert_eq!(waits, 3);
}

#[tokio::test]
async fn reading_files_counts_as_the_store_and_fills_no_debug_log() {
    let (world, created) = World::with_orders(&[LOCAL, ("log.level", "debug")]).await;
    let commit = insertion(&created, &[1]).await;
    world.admin.post("$/orders", &commit).await.is(200);
    let reply = world.admin.sample("orders").await;
    assert!(parts_of(&reply).contains_key("store"));

    line_of(&world, reply.header("x-request-id")).await;
    let log = world.gateway.log();
    let debug_lines = log.lines().filter(|line| line.contains("\"DEBUG\""));
    for line in debug_lines {
        assert!(line.contains("\"answered\""), "{line}");
    }
}

#[tokio::test]
async fn metrics_tell_the_gateways_own_time_from_its_waits() {
    let (world, _) = World::with_orders(&[]).await;
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::StallBefore(1100));
    world
        .admin
        .post("$/orders", &set_property("a", "b"))
        .await
        .is(200);
    let scrape = world.admin.get("/metrics").await.text;
    let seconds = |name: &str| -> f64 {
        let series = format!("icefront_{name}_seconds_sum{{route=\"update_table\"}} ");
        scrape
            .lines()
            .find_map(|line| line.strip_prefix(&series))
            .unwrap()
            .parse()
            .unwrap()
    };
    assert!(seconds("upstream_wait") >= 1.1 && seconds("index_wait") > 0.0);
    assert!(
        seconds("own") + seconds("upstream_wait") + seconds("index_wait")
            <= seconds("request") + 1e-6
    );
    assert!(
        ["orders", "sales", "acme", "admin"]
            .iter()
            .all(|name| !scrape.contains(name))
    );
}

#[tokio::test]
async fn secrets_reach_neither_the_index_nor_the_log() {
    let (world, _) = World::with_orders(&[("log.level", "trace")]).await;
    world
        .admin
        .ask_for_token(&with(
            world.admin.credentials.clone(),
            &json!({"client_id": "wrong"}),
        ))
        .await
        .is(401);
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::LoseAfter);
    world.admin.append("orders", 1).await.is(200);
    let kept = world
        .index
        .column("SELECT secrets FROM principals")
        .await
        .concat()
        + &world.gateway.log();
    assert!(kept.contains("a login failed"));
    for secret in [
        world.admin.credentials["client_secret"].as_str().unwrap(),
        &world.admin.headers[0].1[7..],
        &world.upstream.headers[0].1[7..],
    ] {
        assert!(!kept.contains(secret));
    }
}

#[tokio::test]
async fn a_misspelt_log_level_is_named_and_silences_nothing() {
    for (level, is_named) in [
        ("warning", true),
        ("warning,hyper=warn", true),
        ("icefrnt=debug", false),
        ("", false),
    ] {
        let world = World::with(&[("log.level", level)]).await;
        let wrong = with(
            world.admin.credentials.clone(),
            &json!({"client_id": "wrong"}),
        );
        world.admin.ask_for_token(&wrong).await.is(401);
        eventually("the failure is logged", async || {
            world.gateway.log().contains("a login failed")
        })
        .await;
        assert_eq!(
            world
                .gateway
                .log()
                .contains(r#"`log.level` has \"warning\""#),
            is_named,
            "{level}"
        );
    }
}
