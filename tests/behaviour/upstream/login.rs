//! How the gateway logs in to its upstream.

use crate::support::*;

fn upstreams_token(world: &World) -> String {
    world
        .settings
        .iter()
        .find(|(key, _)| key == "upstream.token")
        .unwrap()
        .1
        .clone()
}

#[tokio::test]
async fn a_token_file_is_read_again_when_it_has_been_rotated() {
    let (mut world, _) = World::with_orders(&[]).await;
    let token = upstreams_token(&world);
    let file = world.dir.path().join("token").display().to_string();
    world.write("token", "expired\n");
    world
        .restart(&[("upstream.token", ""), ("upstream.token.file", &file)])
        .await;
    world
        .admin
        .get("$/orders")
        .await
        .refused(503, "it refuses icefront's credentials");
    world.write("token", format!("\u{feff}{token}\r\n"));
    world.admin.load("orders").await;
}

#[tokio::test]
async fn a_token_endpoint_gets_basic_an_audience_and_no_scope_and_its_error_is_shown() {
    let (mut world, _) = World::with_orders(&[]).await;
    let token = upstreams_token(&world);
    let endpoint = Proxy::to("").await;
    endpoint.rule(move |request| {
        // "gate+way:s%261"
        let is_basic = request.header("authorization") == "Basic Z2F0ZSt3YXk6cyUyNjE=";
        Some(if is_basic && request.body == "grant_type=client_credentials&audience=lake" {
            Fault::json(200, &json!({"access_token": token, "expires_in": "1"}))
        } else {
            Fault::json(
                401,
                &json!({"error": "invalid_client", "error_description": format!("You sent {}", request.body)}),
            )
        })
    });
    let login = [
        ("upstream.token", ""),
        ("upstream.client_id", "gate way"),
        ("upstream.client_secret", "s&1"),
        ("upstream.token_uri", &endpoint.base),
    ];
    world
        .restart(
            &[
                &login[..],
                &[("upstream.headers", "{X-Key = 'for the catalog'}")],
            ]
            .concat(),
        )
        .await;
    let saying = "invalid_client: You sent grant_type=client_credentials&client_id=gate+way&client_secret=(secret)&scope=catalog";
    world.admin.get("$/orders").await.refused(503, saying);
    assert!(
        world
            .run("workspace create other")
            .await
            .errors
            .contains(saying)
    );
    assert!(!world.gateway.log().contains("s%261"));

    world
        .settings
        .push(("upstream.scope".into(), String::new()));
    world
        .restart(&[
            ("upstream.client_authentication", "Basic"),
            ("upstream.audience", "lake"),
        ])
        .await;
    world.admin.load("orders").await;
    assert!(
        endpoint
            .take()
            .iter()
            .all(|request| request.header("x-key").is_empty())
    );
    let request = world.upstream_proxy.take().pop().unwrap();
    assert_eq!(
        [request.header("x-key"), request.header("user-agent")],
        [
            "for the catalog",
            concat!("icefront/", env!("CARGO_PKG_VERSION"))
        ]
    );
    eventually("a life that came as text runs out", async || {
        world.admin.get("$/orders").await.status == 200 && !endpoint.take().is_empty()
    })
    .await;
}

#[tokio::test]
async fn a_header_that_the_catalogs_token_endpoint_echoes_stays_secret() {
    let (mut world, _) = World::with_orders(&[]).await;
    world.upstream_proxy.rule(|request| {
        Some(Fault::json(
            401,
            &json!({"error": format!("bad key {}", request.header("x-key"))}),
        ))
    });
    let login = [
        ("upstream.token", ""),
        ("upstream.client_id", "gate"),
        ("upstream.client_secret", "s3cret"),
    ];
    world
        .restart(&[&login[..], &[("upstream.headers", "{X-Key = 'hunter2'}")]].concat())
        .await;
    world
        .admin
        .get("$/orders")
        .await
        .refused(503, "bad key (secret)");
    assert!(!world.gateway.log().contains("hunter2"));
}

#[tokio::test]
async fn the_gateway_renews_its_own_token_before_it_expires_and_when_it_is_refused() {
    let (mut world, _) = World::with_orders(&[]).await;
    let issuer = Proxy::to("").await;
    let good = world.upstream.headers[0].1[7..].to_owned();
    issuer.always(
        |_| true,
        Fault::json(200, &json!({"access_token": good, "expires_in": 2})),
    );
    issuer.once(
        |_| true,
        Fault::json(
            200,
            &json!({"access_token": "withdrawn", "expires_in": 3600}),
        ),
    );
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
    world
        .upstream_proxy
        .always(|_| true, Fault::StatusBefore(401));
    world
        .admin
        .post("$/orders", &set_property("a", "b"))
        .await
        .refused(503, "Nothing was changed");
}
