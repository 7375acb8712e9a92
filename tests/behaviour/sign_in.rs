//! The gateway's part in a sign-in, against a stand-in. `tests/engines/test_team.py` has a real issuer.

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
    issuer.always(|seen| seen.path.starts_with("/.well-known"), Fault::json(200, &discovery));
    let settings =
        issuers(&issuer.base, "client_id = 'web', client_secret = 'hunter2', parameters.audience = 'a b'");
    let world = World::with(&[("auth.issuers", &settings)]).await;
    let (anyone, route) =
        (Client::anonymous(&world.gateway.base), |step: &str| format!("/api/v1/sign-in/corp/{step}"));

    assert_eq!(anyone.get("/api/v1/sign-in").await.is(200), json!({"issuers": ["corp"]}));
    anyone.get(&route("device")).await.refused(406, "device_client_id");
    anyone.post("/api/v1/sign-in/other/begin", &json!({})).await.refused(404, "other");
    let begun = anyone.post(&route("begin"), &json!({"redirect_uri": BACK})).await.is(200);
    let url = begun["url"].as_str().unwrap();
    assert!(
        url.starts_with(&at("ask?"))
            && url.contains("code_challenge_method=S256")
            && url.contains("audience=a+b")
    );
    assert!(!url.contains("hunter2") && !url.contains(begun["verifier"].as_str().unwrap()));

    let code = json!({"code": "c", "verifier": begun["verifier"], "redirect_uri": BACK});
    anyone
        .post(&route("token"), &with(code.clone(), &json!({"iss": "elsewhere"})))
        .await
        .refused(400, "another issuer");
    assert_eq!(issuer.take().len(), 1, "it was discovered once, and not given that code");
    let finish = async |status, answer: Value| {
        issuer.once(|seen| seen.path == "/token", Fault::json(status, &answer));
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
    finish(400, json!({"error": "invalid_grant", "error_description": "too late"}))
        .await
        .refused(401, "too late");
    finish(200, json!({"access_token": "opaque", "token_type": "Bearer"})).await.refused(401, "no ID token");
    finish(200, tokens("other")).await.refused(401, "another audience");
    let signed_in = finish(200, tokens("web")).await;
    assert_eq!(signed_in.header("cache-control"), "no-store");

    world.other_workspace("rival").await;
    let ann = anyone.bearing(signed_in.is(200)["token"].as_str().unwrap());
    assert_eq!(ann.get("/api/v1/workspaces").await.is(200), json!({"workspaces": ["acme", "rival"]}));
    assert_eq!(world.admin.get("/api/v1/workspaces").await.is(200), json!({"workspaces": ["acme"]}));
    anyone.get("/api/v1/workspaces").await.refused(401, "bearer token");
    assert!(!world.gateway.log().contains("hunter2"));
}

#[tokio::test]
async fn a_sign_in_whose_tokens_would_be_refused_does_not_start() {
    let mut world = World::new().await;
    world.settings.push((
        "auth.issuers".into(),
        issuers("http://127.0.0.1:1", "client_id = 'web', device_client_id = 'cli'"),
    ));
    assert!(world.run("serve").await.exits(1).errors.contains("add \"cli\" to `audience`"));
    assert!(world.run("login").await.exits(1).errors.contains("no issuer with a `sign_in`"));
}
