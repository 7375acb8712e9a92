//! Metrics and the log.

use crate::support::*;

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
