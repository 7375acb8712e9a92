//! The gateway's part in a sign-in, against a stand-in. `tests/engines/explorer/test_team.py` has a real issuer.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jsonwebtoken::{EncodingKey, Header};

use crate::support::*;

const SECRET: &str = "a shared secret of thirty-two bytes";
const BACK: &str = "http://127.0.0.1:1/ui";

fn issuers(address: &str, sign_in: &str) -> String {
    format!(
        "[{{name = 'corp', issuer = '{address}', audience = 'web', algorithms = ['HS256'], workspaces = ['*'], \
         secret = '{SECRET}', sign_in = {{ {sign_in} }} }}]"
    )
}

#[tokio::test]
async fn only_a_token_that_icefront_accepts_comes_back_and_the_secret_stays() {
    let issuer = Proxy::to("").await;
    let at = |path: &str| format!("{}/{path}", issuer.base);
    let discovery = json!({"issuer": issuer.base, "jwks_uri": at("keys"), "authorization_endpoint": at("ask"), "token_endpoint": at("token")});
    issuer.always(
        |request| request.path.starts_with("/.well-known"),
        Fault::json(200, &discovery),
    );
    let settings = issuers(
        &issuer.base,
        "client_id = 'web', client_secret = 'hunter2', parameters.audience = 'a b'",
    );
    let world = World::with(&[("auth.issuers", &settings)]).await;
    let anyone = Client::anonymous(&world.gateway.base);
    let route = |step: &str| format!("/api/v1/sign-in/corp/{step}");

    assert_eq!(
        anyone.get("/api/v1/sign-in").await.is(200),
        json!({"issuers": ["corp"]})
    );
    anyone
        .get(&route("device"))
        .await
        .refused(406, "device_client_id");
    anyone
        .post("/api/v1/sign-in/other/begin", &json!({}))
        .await
        .refused(404, "other");
    let begun = anyone
        .post(&route("begin"), &json!({"redirect_uri": BACK}))
        .await
        .is(200);
    let url = begun["url"].as_str().unwrap();
    assert!(
        url.starts_with(&at("ask?"))
            && url.contains("code_challenge_method=S256")
            && url.contains("audience=a+b")
    );
    assert!(!url.contains("hunter2") && !url.contains(begun["verifier"].as_str().unwrap()));

    let code = json!({"code": "c", "verifier": begun["verifier"], "redirect_uri": BACK});
    anyone
        .post(
            &route("token"),
            &with(code.clone(), &json!({"iss": "elsewhere"})),
        )
        .await
        .refused(400, "another issuer");
    assert_eq!(
        issuer.take().len(),
        1,
        "it was discovered once, and not given that code"
    );
    let finish = async |status, answer: Value| {
        issuer.once(
            |request| request.path == "/token",
            Fault::json(status, &answer),
        );
        anyone.post(&route("token"), &code).await
    };
    let tokens = |audience: &str| {
        let claims = json!({"iss": issuer.base, "aud": audience, "sub": "ann", "exp": now_ms() / 1000 + 600});
        let id = jsonwebtoken::encode(
            &Header::default(),
            &claims,
            &EncodingKey::from_secret(SECRET.as_bytes()).unwrap(),
        );
        json!({"access_token": "opaque", "token_type": "Bearer", "id_token": id.unwrap()})
    };
    finish(
        400,
        json!({"error": "invalid_grant", "error_description": "too late"}),
    )
    .await
    .refused(401, "too late");
    finish(
        200,
        json!({"access_token": "opaque", "token_type": "Bearer"}),
    )
    .await
    .refused(401, "no ID token");
    finish(200, tokens("other"))
        .await
        .refused(401, "another audience");
    let signed_in = finish(200, tokens("web")).await;
    assert_eq!(signed_in.header("cache-control"), "no-store");

    world.other_workspace("rival").await;
    let ann = anyone.bearing(signed_in.is(200)["token"].as_str().unwrap());
    assert_eq!(
        ann.get("/api/v1/workspaces").await.is(200),
        json!({"workspaces": ["acme", "rival"]})
    );
    assert_eq!(
        world.admin.get("/api/v1/workspaces").await.is(200),
        json!({"workspaces": ["acme"]})
    );
    anyone
        .get("/api/v1/workspaces")
        .await
        .refused(401, "bearer token");
    assert!(!world.gateway.log().contains("hunter2"));
}

#[tokio::test]
async fn a_sign_in_whose_tokens_would_be_refused_does_not_start() {
    let mut world = World::new().await;
    world.settings.push((
        "auth.issuers".into(),
        issuers(
            "http://127.0.0.1:1",
            "client_id = 'web', device_client_id = 'cli'",
        ),
    ));
    assert!(
        world
            .run("serve")
            .await
            .exits(1)
            .errors
            .contains("add \"cli\" to `audience`")
    );
    assert!(
        world
            .run("login")
            .await
            .exits(1)
            .errors
            .contains("no issuer with a `sign_in`")
    );
}

#[tokio::test]
async fn signing_out_revokes_the_refresh_token_and_says_when_it_could_not() {
    let issuer = Proxy::to("").await;
    let at = |path: &str| format!("{}/{path}", issuer.base);
    let discovery = json!({
        "issuer": issuer.base, "jwks_uri": at("keys"), "authorization_endpoint": at("ask"),
        "token_endpoint": at("token"), "revocation_endpoint": at("revoke"),
    });
    issuer.always(
        |request| request.path.starts_with("/.well-known"),
        Fault::json(200, &discovery),
    );
    let settings = issuers(&issuer.base, "client_id = 'web', client_secret = 'a:b'");
    let world = World::with(&[("auth.issuers", &settings)]).await;
    let anyone = Client::anonymous(&world.gateway.base);
    let sign_out = async |status| {
        issuer.once(
            |request| request.path == "/revoke",
            Fault::Answer(status, String::new()),
        );
        anyone
            .post(
                "/api/v1/sign-in/corp/revoke",
                &json!({"refresh_token": "PAGE'S"}),
            )
            .await
    };
    assert_eq!(sign_out(200).await.is(200), json!({"revoked": true}));
    let asked = issuer.take().pop().unwrap();
    assert_eq!(
        [asked.field("token"), asked.field("token_type_hint")],
        ["PAGE'S", "refresh_token"]
    );
    assert_eq!(
        asked.header("authorization"),
        format!("Basic {}", STANDARD.encode("web:a%3Ab"))
    );
    sign_out(500).await.refused(503, "The issuer answered 500");
    assert!(!world.gateway.log().contains("PAGE'S"));

    let file = world.dir.path().join("icefront/login.json");
    std::fs::create_dir(file.parent().unwrap()).unwrap();
    let log_out = async |endpoint: Option<String>| {
        let application = json!({
            "client_id": "cli", "scope": "openid", "parameters": {}, "uses_id_token": true,
            "token_endpoint": at("token"), "first_endpoint": at("device"), "revocation_endpoint": endpoint,
        });
        let tokens = json!({"token": "t", "expires_in": 600, "refresh_token": "SHELL'S"});
        let session = json!({"uri": anyone.base, "application": application, "tokens": tokens, "received_at": 0});
        std::fs::write(&file, session.to_string()).unwrap();
        let mut command = world.command("logout");
        command.env("XDG_CONFIG_HOME", world.dir.path());
        let (succeeded, output, errors) = process::finish(command).await;
        assert!(!file.exists());
        if succeeded { Ok(output) } else { Err(errors) }
    };
    issuer.once(
        |request| request.path == "/revoke",
        Fault::Answer(200, String::new()),
    );
    assert_eq!(log_out(Some(at("revoke"))).await.unwrap(), "Signed out.\n");
    let asked = issuer.take().pop().unwrap();
    assert_eq!(
        [asked.field("token"), asked.field("client_id")],
        ["SHELL'S", "cli"]
    );
    assert!(
        log_out(Some(at("revoke")))
            .await
            .unwrap_err()
            .contains("could not be ended at its issuer")
    );
    assert!(
        log_out(None)
            .await
            .unwrap()
            .contains("no way to end the sign-in")
    );
}
