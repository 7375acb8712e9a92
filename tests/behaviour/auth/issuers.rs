//! Users and groups, from issuers that the config pins.

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};

use crate::support::*;

const SECRET: &str = "a shared secret of thirty-two bytes";

struct Key {
    id: String,
    private: EncodingKey,
    algorithm: Algorithm,
}

impl Key {
    fn generate(id: &str) -> Self {
        let der = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING)
            .unwrap()
            .to_pkcs8v1()
            .unwrap();
        Self {
            id: id.into(),
            private: EncodingKey::from_ec_der(der.as_ref()),
            algorithm: Algorithm::ES256,
        }
    }

    fn shared(secret: &str, algorithm: Algorithm) -> Self {
        Self {
            id: "first".into(),
            private: EncodingKey::from_secret(secret.as_bytes()).unwrap(),
            algorithm,
        }
    }

    fn publish_at(&self, issuer: &Proxy) {
        let jwk =
            serde_json::to_value(Jwk::from_encoding_key(&self.private, self.algorithm).unwrap())
                .unwrap();
        let keys = json!({"keys": [{"kty": "novel"}, with(jwk, &json!({"kid": self.id}))]});
        issuer.always(|request| request.path == "/keys", Fault::json(200, &keys));
    }

    fn token(&self, issuer: &str, claims: &Value) -> String {
        let usual = json!({"iss": issuer, "aud": "icefront", "sub": "ann", "exp": now_ms() / 1000 + 600, "groups": ["analysts"]});
        let header = Header {
            kid: Some(self.id.clone()),
            ..Header::new(self.algorithm)
        };
        jsonwebtoken::encode(&header, &with(usual, claims), &self.private).unwrap()
    }
}

/// Returns a world with two issuers: `corp`, found by discovery, and `app`, with a shared secret
/// and a workspace claim.
async fn world_with_issuers() -> (World, Proxy, Key) {
    let issuer = Proxy::to("").await;
    let key = Key::generate("first");
    let discovery = json!({"issuer": issuer.base, "jwks_uri": format!("{}/keys", issuer.base)});
    issuer.always(
        |request| request.path == "/.well-known/openid-configuration",
        Fault::json(200, &discovery),
    );
    key.publish_at(&issuer);
    let issuers = format!(
        r#"[{{name = "corp", issuer = "{}", audience = "icefront", algorithms = ["es256"], workspaces = ["ACME"]}},
            {{name = "app", issuer = "app", audience = "icefront", algorithms = ["HS256"], workspaces = ["*"], secret = "{SECRET}", workspace_claim = "org.name"}}]"#,
        issuer.base
    );
    (
        World::with_orders(&[("auth.issuers", &issuers)]).await.0,
        issuer,
        key,
    )
}

#[tokio::test]
async fn users_hold_their_own_and_their_groups_grants_within_their_issuer() {
    let (world, issuer, key) = world_with_issuers().await;
    let ann = world.admin.bearing(&key.token(&issuer.base, &json!({})));
    ann.get("$/orders").await.is(404);
    world
        .admin
        .grant("group:corp:analysts", "viewer", SALES)
        .await
        .is(204);
    world
        .admin
        .grant("user:corp:ann", "TABLE_CREATE", SALES)
        .await
        .is(204);
    world
        .admin
        .grant("user:nowhere:ann", "viewer", SALES)
        .await
        .refused(404, "No issuer");
    ann.load("orders").await;
    ann.create("hers").await;
    assert_eq!(
        ann.append("hers", 1).await.is(200)["metadata"]["snapshots"][0]["summary"]["carbon.principal"],
        "user:corp:ann"
    );

    let namesake =
        Key::shared(SECRET, Algorithm::HS256).token("app", &json!({"org": {"name": "acme"}}));
    for other in [
        namesake,
        key.token(&issuer.base, &json!({"sub": "Ann", "groups": "Analysts"})),
    ] {
        world.admin.bearing(&other).get("/v1/config").await.is(200);
        world.admin.bearing(&other).get("$/hers").await.is(404);
    }
    world
        .admin
        .send(
            "PATCH",
            "@/principals/user:corp:ann",
            r#"{"disabled":true}"#,
        )
        .await
        .is(200);
    ann.get("$/orders").await.refused(401, "disabled");
}

#[tokio::test]
async fn a_token_that_is_wrong_in_any_way_is_refused() {
    let (world, issuer, key) = world_with_issuers().await;
    let stranger = Proxy::to("").await;
    let corp = issuer.base.as_str();
    let none = json!({});
    let refused = async |token: String, saying: &str| {
        world
            .admin
            .bearing(&token)
            .get("/v1/config?warehouse=acme")
            .await
            .refused(401, saying)
    };
    refused(key.token(&stranger.base, &none), "issuer is unknown").await;
    refused(
        Key::shared(SECRET, Algorithm::HS256).token(corp, &none),
        "algorithm",
    )
    .await;
    assert!(
        stranger.take().is_empty() && issuer.take().is_empty(),
        "a key was fetched"
    );

    refused(key.token(corp, &json!({"aud": "another"})), "audience").await;
    refused(key.token(corp, &json!({"aud": null})), "aud").await;
    refused(
        key.token(corp, &json!({"exp": now_ms() / 1000 - 1})),
        "expired",
    )
    .await;
    refused(key.token(corp, &json!({"exp": "never"})), "not valid").await;
    refused(
        key.token(corp, &json!({"nbf": now_ms() / 1000 + 300})),
        "has not come",
    )
    .await;
    refused(
        key.token(corp, &json!({"sub": "a\nb"})),
        "control character",
    )
    .await;
    refused(Key::generate("first").token(corp, &none), "signature").await;
    refused(
        Key::shared(SECRET, Algorithm::HS512).token("app", &none),
        "algorithm",
    )
    .await;
    refused(
        Key::shared(SECRET, Algorithm::HS256).token("app", &none),
        "names no workspace",
    )
    .await;
    refused(
        Key::shared(SECRET, Algorithm::HS256).token("icefront", &none),
        "not valid",
    )
    .await;
    let good = key.token(corp, &none);
    refused(
        format!("eyJhbGciOiJub25lIn0.{}.", good.split('.').nth(1).unwrap()),
        "not valid",
    )
    .await;

    world.other_workspace("rival").await;
    let for_acme =
        Key::shared(SECRET, Algorithm::HS256).token("app", &json!({"org": {"name": "acme"}}));
    for token in [good, for_acme] {
        world
            .admin
            .bearing(&token)
            .get("/v1/config?warehouse=rival")
            .await
            .refused(404, "does not exist");
    }
}

#[tokio::test]
async fn an_issuers_new_key_is_fetched_and_its_old_one_is_dropped() {
    let (world, issuer, old) = world_with_issuers().await;
    let status = async |key: &Key, n: u32| {
        world
            .admin
            .bearing(&key.token(&issuer.base, &json!({"jti": n})))
            .get("/v1/config")
            .await
            .status
    };
    assert_eq!(status(&old, 0).await, 200);
    let new = Key::generate("second");
    new.publish_at(&issuer);
    eventually("the new key works", async || status(&new, 0).await == 200).await;
    issuer.take();
    for n in 1..20 {
        assert_eq!(status(&old, n).await, 401);
    }
    assert!(
        issuer.take().len() < 19,
        "unknown keys make the gateway hammer the issuer"
    );
}

#[tokio::test]
async fn a_token_with_no_audience_is_taken_from_an_authorized_party_and_keys_may_need_a_token() {
    let (mut world, issuer, key) = world_with_issuers().await;
    issuer.always(
        |request| request.header("authorization") != "Bearer rotated",
        Fault::StatusBefore(401),
    );
    world.write("token", "first");
    let issuers = format!(
        r#"[{{name = "clerk", issuer = "{}", authorized_parties = ["https://app.test", "cli"], algorithms = ["ES256"], workspaces = ["*"],
              jwks_token.file = "{}/token", workspace_claim = "o.slg", groups_claim = "o.rol"}},
            {{name = "entra", issuer = "entra", audience = ["api://id", "id"], algorithms = ["HS256"], workspaces = ["*"], secret = "{SECRET}"}}]"#,
        issuer.base,
        world.dir.path().display()
    );
    world.restart(&[("auth.issuers", &issuers)]).await;
    assert!(
        world
            .run("doctor")
            .await
            .exits(3)
            .output
            .contains("answered 401")
    );
    world.write("token", "rotated");
    world
        .admin
        .grant("group:clerk:admin", "viewer", SALES)
        .await
        .is(204);

    let clerks = |claims: Value| {
        let claims = with(
            json!({"iss": issuer.base, "sub": "u", "exp": now_ms() / 1000 + 60, "o": {"slg": "acme", "rol": "admin"}}),
            &claims,
        );
        let header = Header {
            kid: Some(key.id.clone()),
            ..Header::new(key.algorithm)
        };
        world
            .admin
            .bearing(&jsonwebtoken::encode(&header, &claims, &key.private).unwrap())
    };
    clerks(json!({"azp": "https://app.test"}))
        .load("orders")
        .await;
    clerks(json!({"client_id": "cli"})).load("orders").await;
    clerks(json!({"azp": "https://evil.test", "client_id": "cli"}))
        .get("$/orders")
        .await
        .refused(401, "authorized_parties");
    clerks(json!({"aud": "cli"})).load("orders").await;
    clerks(json!({"aud": ["cli", "another"]}))
        .get("$/orders")
        .await
        .refused(401, "no `azp`");

    for (audience, status) in [("api://id", 200), ("id", 200), ("another", 401)] {
        let token = Key::shared(SECRET, Algorithm::HS256).token("entra", &json!({"aud": audience}));
        world
            .admin
            .bearing(&token)
            .get("/v1/config?warehouse=acme")
            .await
            .is(status);
    }
}
