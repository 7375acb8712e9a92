//! Service principals and their tokens.

use base64::Engine;

use crate::support::*;

const EXCHANGE: &str = "grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Atoken-exchange&subject_token=";

fn basic(client: &Client) -> Client {
    let [id, secret] = ["client_id", "client_secret"].map(|key| client.credentials[key].as_str().unwrap());
    client.with(
        "authorization",
        &format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(format!("{id}:{secret}"))),
    )
}

#[tokio::test]
async fn each_engines_way_to_get_and_renew_a_token_works() {
    let world = World::with(&[("auth.token_lifetime", "3s")]).await;
    let issued = basic(&world.admin)
        .send("POST", "/v1/oauth/tokens", "grant_type=client_credentials&scope=PRINCIPAL_ROLE%3AALL")
        .await
        .is(200);
    assert_eq!((&issued["token_type"], &issued["expires_in"]), (&json!("bearer"), &json!(3)));
    let first = issued["access_token"].as_str().unwrap();
    let renewed = world
        .admin
        .bearing(first)
        .send("POST", "/v1/oauth/tokens", format!("{EXCHANGE}{first}"))
        .await
        .is(200);
    assert_eq!(renewed["issued_token_type"], "urn:ietf:params:oauth:token-type:access_token");
    world.admin.bearing(renewed["access_token"].as_str().unwrap()).get("~/namespaces").await.is(200);

    eventually("the token expires", async || {
        world.admin.bearing(first).get("~/namespaces").await.text.contains("expired")
    })
    .await;
    let late =
        world.admin.bearing(first).send("POST", "/v1/oauth/tokens", format!("{EXCHANGE}{first}")).await;
    assert_eq!(late.is(401)["error"], "invalid_client");
    basic(&world.admin).send("POST", "/v1/oauth/tokens", format!("{EXCHANGE}{first}")).await.is(200);
    assert_eq!(
        world.admin.send("POST", "/v1/oauth/tokens", "grant_type=password").await.is(400)["error"],
        "unsupported_grant_type"
    );
    world.admin.bearing("None").get("~/namespaces").await.refused(401, "malformed");
}

#[tokio::test]
async fn a_token_ends_with_its_secret_or_its_principal() {
    let world = World::new().await;
    let old = world.principal("job", &[("viewer", &[])]).await;
    let second =
        world.admin.post("@/principals/job/secrets", &json!({"overlap_seconds": 3600})).await.is(201);
    let second = old.logged_in(second).await;
    old.get("~/namespaces").await.is(200);

    let third = old
        .logged_in(world.admin.post("@/principals/job/secrets", &json!({"overlap_seconds": 0})).await.is(201))
        .await;
    for ended in [&old, &second] {
        ended.get("~/namespaces").await.refused(401, "has ended");
        ended.ask_for_token(&ended.credentials).await.is(401);
    }
    for (disabled, status) in [(true, 401), (false, 200)] {
        world
            .admin
            .send("PATCH", "@/principals/job", json!({"disabled": disabled}).to_string())
            .await
            .is(200);
        third.get("~/namespaces").await.is(status);
        third.ask_for_token(&third.credentials).await.is(status);
    }
}

#[tokio::test]
async fn secrets_reach_neither_the_index_nor_the_log() {
    let (world, _) = World::with_orders(&[("log.level", "trace")]).await;
    world
        .admin
        .ask_for_token(&with(world.admin.credentials.clone(), &json!({"client_id": "wrong"})))
        .await
        .is(401);
    world.behind.once(Seen::is_commit, Fault::LoseAfter);
    world.admin.append("orders", 1).await.is(200);
    let kept = world.index.column("SELECT secrets FROM principals").await.concat() + &world.gateway.log();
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
    for (level, is_named) in
        [("warning", true), ("warning,hyper=warn", true), ("icefrnt=debug", false), ("", false)]
    {
        let world = World::with(&[("log.level", level)]).await;
        let wrong = with(world.admin.credentials.clone(), &json!({"client_id": "wrong"}));
        world.admin.ask_for_token(&wrong).await.is(401);
        eventually("the failure is logged", async || world.gateway.log().contains("a login failed")).await;
        assert_eq!(world.gateway.log().contains(r#"`log.level` has \"warning\""#), is_named, "{level}");
    }
}

#[tokio::test]
async fn the_gateway_renews_its_own_token_before_it_expires_and_when_it_is_refused() {
    let (mut world, _) = World::with_orders(&[]).await;
    let (issuer, good) = (Proxy::to("").await, world.upstream.headers[0].1[7..].to_owned());
    issuer.always(|_| true, Fault::json(200, &json!({"access_token": good, "expires_in": 2})));
    issuer.once(|_| true, Fault::json(200, &json!({"access_token": "withdrawn", "expires_in": 3600})));
    let login = [
        ("upstream.token", ""),
        ("upstream.client_id", "gate way"),
        ("upstream.client_secret", "s&1"),
        ("upstream.token_uri", &issuer.base),
    ];
    world.restart(&login).await;

    world.admin.append("orders", 1).await.is(200);
    let asked = issuer.take();
    assert!(asked.len() >= 2);
    assert_eq!(
        asked[0].body,
        "grant_type=client_credentials&client_id=gate+way&client_secret=s%261&scope=catalog"
    );
    eventually("the token is renewed", async || {
        world.admin.get("$/orders").await.status == 200 && !issuer.take().is_empty()
    })
    .await;

    // The caller's own token is not at fault, so this must not be a 401.
    world.behind.always(|_| true, Fault::StatusBefore(401));
    world.admin.post("$/orders", &setting("a", "b")).await.refused(503, "Nothing was changed");
}
