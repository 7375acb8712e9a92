//! The token endpoint for service principals.

use base64::Engine;

use crate::support::*;

const EXCHANGE: &str =
    "grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Atoken-exchange&subject_token=";

fn basic(client: &Client) -> Client {
    let [id, secret] =
        ["client_id", "client_secret"].map(|key| client.credentials[key].as_str().unwrap());
    client.with(
        "authorization",
        &format!(
            "Basic {}",
            base64::engine::general_purpose::STANDARD.encode(format!("{id}:{secret}"))
        ),
    )
}

#[tokio::test]
async fn each_engines_way_to_get_and_renew_a_token_works() {
    let world = World::with(&[("auth.token_lifetime", "3s")]).await;
    let issued = basic(&world.admin)
        .send(
            "POST",
            "/v1/oauth/tokens",
            "grant_type=client_credentials&scope=PRINCIPAL_ROLE%3AALL",
        )
        .await
        .is(200);
    assert_eq!(
        (&issued["token_type"], &issued["expires_in"]),
        (&json!("bearer"), &json!(3))
    );
    let first = issued["access_token"].as_str().unwrap();
    let renewed = world
        .admin
        .bearing(first)
        .send("POST", "/v1/oauth/tokens", format!("{EXCHANGE}{first}"))
        .await
        .is(200);
    assert_eq!(
        renewed["issued_token_type"],
        "urn:ietf:params:oauth:token-type:access_token"
    );
    world
        .admin
        .bearing(renewed["access_token"].as_str().unwrap())
        .get("~/namespaces")
        .await
        .is(200);

    eventually("the token expires", async || {
        world
            .admin
            .bearing(first)
            .get("~/namespaces")
            .await
            .text
            .contains("expired")
    })
    .await;
    let late = world
        .admin
        .bearing(first)
        .send("POST", "/v1/oauth/tokens", format!("{EXCHANGE}{first}"))
        .await;
    assert_eq!(late.is(401)["error"], "invalid_client");
    basic(&world.admin)
        .send("POST", "/v1/oauth/tokens", format!("{EXCHANGE}{first}"))
        .await
        .is(200);
    assert_eq!(
        world
            .admin
            .send("POST", "/v1/oauth/tokens", "grant_type=password")
            .await
            .is(400)["error"],
        "unsupported_grant_type"
    );
    world
        .admin
        .bearing("None")
        .get("~/namespaces")
        .await
        .refused(401, "malformed");
}

#[tokio::test]
async fn failed_logins_are_limited_without_locking_anyone_out() {
    let world = World::with(&[("limits.failed_logins_per_minute", "3")]).await;
    let wrong = with(
        world.admin.credentials.clone(),
        &json!({"client_secret": "guess"}),
    );
    for status in [401, 401, 401, 429, 429] {
        world.admin.ask_for_token(&wrong).await.is(status);
    }
    world
        .admin
        .ask_for_token(&world.admin.credentials)
        .await
        .is(200);
}
