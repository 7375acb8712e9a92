//! Other catalogs behind the gateway, each played by a stand-in.

use crate::support::catalogs::{DELEGATION, gravitino, lakekeepers_config, nessie, polaris};
use crate::support::*;

/// Does what any engine does: creates both ways, commits, loads with every way to ask for storage,
/// and drops.
async fn work_as_an_engine(world: &World) {
    for (n, asked) in (0..).zip(["", "vended-credentials", "remote-signing", "client-managed"]) {
        let engine = world.admin.with(DELEGATION, asked);
        let name = format!("t{n}");
        engine.create(&name).await;
        engine.append(&name, 1).await.is(200);
        engine.append(&name, 2).await.is(200);
        let reader = world
            .principal(&format!("reader{n}"), &[("viewer", SALES)])
            .await
            .with(DELEGATION, asked);
        assert_eq!(snapshots(&reader.load(&name).await["metadata"]).len(), 2);

        let staged = engine.stage("staged").await;
        let mut commit = commit_staged(&staged, 3);
        // Java sends back the properties that it was shown.
        let properties = staged["metadata"]
            .get("properties")
            .cloned()
            .unwrap_or(json!({}));
        commit["updates"]
            .as_array_mut()
            .unwrap()
            .push(json!({"action": "set-properties", "updates": properties}));
        reader.post("$/staged", &commit).await.is(403);
        engine.post("$/staged", &commit).await.is(200);
        engine.delete("$/staged").await.is(204);
    }
    world.wait_until_settled().await;
}

#[tokio::test]
async fn gravitino_is_not_asked_again_for_what_it_refuses_and_its_store_reaches_clients() {
    let mut world = World::new().await;
    world.behave_as(gravitino, &[]).await;
    work_as_an_engine(&world).await;
    let asked = world.upstream_proxy.take();
    for word in ["client-managed", "remote-signing"] {
        assert_eq!(
            asked
                .iter()
                .filter(|request| request.header(DELEGATION) == word)
                .count(),
            1,
            "{word}"
        );
    }
    let config = world
        .admin
        .get("/v1/config?warehouse=acme/main")
        .await
        .is(200);
    assert_eq!(
        config["defaults"],
        json!({"s3.endpoint": "http://store.test", "client.region": "here", "s3.path-style-access": "true"})
    );
    assert!(!config["endpoints"].to_string().contains("transactions"));
    assert!(
        world
            .run("doctor")
            .await
            .exits(0)
            .output
            .contains("without transactions")
    );
}

#[tokio::test]
async fn an_upstream_that_cannot_leave_out_old_snapshots_is_asked_for_all() {
    let world = World::new().await;
    world.admin.create("orders").await;
    world.admin.append("orders", 1).await.is(200);
    world.admin.append("orders", 2).await.is(200);
    world.upstream_proxy.rule(|request| {
        let message = "Cannot set metadata location with changes to table metadata: 1 changes";
        request
            .path
            .ends_with("snapshots=refs")
            .then(|| Fault::refusal(400, "IllegalArgumentException", message))
    });
    assert_eq!(
        snapshots(&world.admin.get("$/orders?snapshots=refs").await.is(200)["metadata"]).len(),
        2
    );
    let reshape = commit_of(&json!([{"action": "set-current-schema", "schema-id": 0}]));
    world.admin.post("$/orders", &reshape).await.is(200);
    world.admin.delete("$/orders").await.is(204);
    world
        .admin
        .post(
            &format!("@/dropped/{}/undrop", world.admin.dropped_id().await),
            &json!({}),
        )
        .await
        .is(200);
}

#[tokio::test]
async fn a_namespace_that_the_upstream_flattens_is_adopted_under_the_name_that_it_lists() {
    let mut world = World::new().await;
    world
        .upstream
        .post("~/namespaces", &json!({"namespace": ["old.nested"]}))
        .await
        .is(200);
    world
        .upstream
        .post("~/namespaces/old.nested/tables", &table("t"))
        .await
        .is(200);
    world.behave_as(gravitino, &[]).await;
    world.run("adopt --workspace acme --apply").await.exits(0);
    world
        .admin
        .get("~/namespaces/old.nested/tables/t")
        .await
        .is(200);
}

#[tokio::test]
async fn polaris_needs_its_scope_and_realm_and_its_refusal_of_a_purge_is_the_callers() {
    let mut world = World::new().await;
    let token = world
        .settings
        .iter()
        .find(|(key, _)| key == "upstream.token")
        .unwrap()
        .1
        .clone();
    let login = [
        ("upstream.token", ""),
        ("upstream.client_id", "id"),
        ("upstream.client_secret", "s3cret"),
        ("upstream.headers", "{Polaris-Realm = 'lake'}"),
    ];
    world.behave_as(polaris(token), &login).await;
    world
        .admin
        .post("$", &table("t"))
        .await
        .refused(503, "400 Bad Request invalid_scope: The scope is invalid");

    world
        .restart(&[("upstream.scope", "PRINCIPAL_ROLE:ALL")])
        .await;
    work_as_an_engine(&world).await;
    world
        .admin
        .delete("$/t0?purgeRequested=true")
        .await
        .refused(403, "DROP_WITH_PURGE_ENABLED");
    world.admin.load("t0").await;
    assert!(
        world
            .run("doctor --json")
            .await
            .exits(0)
            .finding_counts()
            .contains(&"note purge 1".to_owned())
    );
    assert!(
        world.admin.get("~/namespaces/default/tables").await.is(200)["identifiers"]
            .as_array()
            .unwrap()
            .is_empty()
    );
}

#[tokio::test]
async fn nessies_warehouse_never_becomes_a_tables_location() {
    let mut world = World::new().await;
    let root = format!("file://{}", world.dir.path().join("upstream").display());
    world
        .upstream
        .post("~/namespaces", &json!({"namespace": ["old"]}))
        .await
        .is(200);
    for name in ["a", "b"] {
        world
            .upstream
            .post("~/namespaces/old/tables", &table(name))
            .await
            .is(200);
    }
    world.behave_as(nessie(root), &[]).await;
    work_as_an_engine(&world).await;
    world.run("adopt --workspace acme --apply").await.exits(0);

    for path in ["$/t0", "~/namespaces/old/tables/b"] {
        assert_eq!(
            world.admin.get(path).await.is(200)["metadata"]["properties"],
            json!({"write.object-storage.enabled": "true"})
        );
    }
    for locations in world.index.column("SELECT locations FROM datasets").await {
        assert_eq!(
            serde_json::from_str::<Vec<String>>(&locations)
                .unwrap()
                .len(),
            1,
            "{locations}"
        );
    }
    // Even if it is not known for what it is.
    world.restart(&[("upstream.flavor", "standard")]).await;
    world.admin.create("first").await;
    world.admin.create("second").await;
}

#[tokio::test]
async fn a_config_may_lack_defaults_and_only_its_storage_settings_pass() {
    let (mut world, _) = World::with_orders(&[]).await;
    let config = Fault::edit(|_, config, _| {
        config.as_object_mut().unwrap().remove("defaults");
        let more = json!({
            "s3.delete-enabled": false, "s3.write.tags.team": "a", "s3.sse.type": "custom", "s3.sse.key": "SSE-SECRET", "novel": null,
            "uri": "http://upstream.test", "token": "UPSTREAM-TOKEN", "s3.access-key-id": "id", "s3.secret-access-key": "WRITER-SECRET",
        });
        config["overrides"] = with(config["overrides"].take(), &more);
    });
    world
        .behave_as(
            move |request| {
                request
                    .path
                    .starts_with("/v1/config")
                    .then(|| config.clone())
            },
            &[],
        )
        .await;
    let reader = world.principal("reader", &[("viewer", SALES)]).await;

    assert_eq!(
        reader.get("/v1/config?warehouse=acme/main").await.is(200)["overrides"],
        json!({"prefix": reader.prefix, "s3.delete-enabled": "false", "s3.write.tags.team": "a", "s3.sse.type": "custom"})
    );
    assert_eq!(
        reader.load("orders").await["config"],
        json!({"s3.sse.key": "SSE-SECRET"})
    );
    let writers = &world.admin.load("orders").await["config"];
    assert_eq!(
        [
            &writers["s3.secret-access-key"],
            &writers["s3.delete-enabled"]
        ],
        ["WRITER-SECRET", "false"]
    );
}

#[tokio::test]
async fn a_catalog_that_takes_only_signed_requests_gets_them_under_the_default_credentials() {
    let mut world = World::new().await;
    let signed = Proxy::to("").await;
    let upstream = world.upstream.clone();
    // As S3 Tables does, it has an encoded ARN for a prefix.
    let serve = Fault::Serve(std::sync::Arc::new(move |request: ProxiedRequest| {
        const PREFIX: &str = "arn%3Aaws%3As3tables%3Aeu-west-1%3A1%3Abucket%2Flake";
        let upstream = upstream.clone();
        let runtime = tokio::runtime::Handle::current();
        let work = move || {
            let mut reply = runtime.block_on(upstream.send(
                &request.method,
                &request.path.replace(PREFIX, &upstream.prefix),
                request.body,
            ));
            if request.path.starts_with("/v1/config") {
                reply.json["overrides"]["prefix"] = PREFIX.into();
                reply.text = reply.json.to_string();
            }
            (
                reply.status,
                reply
                    .text
                    .replace("NoSuchNamespaceException", "no_such_namespace"),
            )
        };
        Box::pin(async { tokio::task::spawn_blocking(work).await.unwrap() })
    }));
    signed.let_rules_reach_the_journal();
    signed.rule(move |request| {
        let is_good =
            aws::signer_of(request, "s3tables") == Some(("ambient".into(), "eu-west-1".into()));
        Some(
            if is_good && request.header("x-amz-security-token") == "session" {
                serve.clone()
            } else {
                Fault::Answer(403, "bad signature".into())
            },
        )
    });
    let login = [
        ("upstream.uri", &*signed.base),
        ("upstream.token", ""),
        ("upstream.sigv4.service", "s3tables"),
        ("upstream.sigv4.region", "eu-west-1"),
    ];
    world.restart(&login).await;
    world
        .admin
        .post("$", &table("t"))
        .await
        .refused(503, "AWS's default chain gave no credentials");

    world
        .restart(&[
            ("AWS_ACCESS_KEY_ID", "ambient"),
            ("AWS_SECRET_ACCESS_KEY", "ambient-secret"),
            ("AWS_SESSION_TOKEN", "session"),
            ("log.level", "trace"),
        ])
        .await;
    work_as_an_engine(&world).await;
    assert!(!world.gateway.log().contains("ambient-secret"));
}

#[tokio::test]
async fn lakekeeper_is_known_by_its_config() {
    let mut world = World::new().await;
    world
        .behave_as(
            |request| {
                request
                    .path
                    .starts_with("/v1/config")
                    .then(|| Fault::json(200, &lakekeepers_config()))
            },
            &[],
        )
        .await;
    assert!(
        world
            .run("doctor")
            .await
            .output
            .contains("answers: flavor lakekeeper")
    );
}

#[tokio::test]
async fn lakekeeper_lets_go_of_a_dropped_tables_location_unless_the_table_is_protected() {
    let mut world = World::new().await;
    let lakekeeper = world.behave_as_lakekeeper().await;
    let request = table_with_location(
        "t",
        &format!("file://{}/chosen", world.dir.path().display()),
    );
    for _ in 0..2 {
        world.admin.post("$", &request).await.is(200);
        world.admin.delete("$/t").await.is(204);
    }
    lakekeeper.lock().unwrap().is_all_protected = true;
    world
        .admin
        .post("$", &request)
        .await
        .refused(400, "protected");
    world
        .admin
        .post(
            &format!("@/dropped/{}/undrop", world.admin.dropped_id().await),
            &json!({}),
        )
        .await
        .is(200);
    world
        .admin
        .delete("$/t?purgeRequested=true")
        .await
        .refused(409, "protected");
    world.only_upstream_table().await;
}

#[tokio::test]
async fn lakekeeper_lets_go_of_a_stage_that_is_run_again_or_expires() {
    let mut world = World::new().await;
    let lakekeeper = world.behave_as_lakekeeper().await;
    let staging = |name, folder| {
        with(
            table_with_location(
                name,
                &format!("file://{}/{folder}", world.dir.path().display()),
            ),
            &json!({"stage-create": true}),
        )
    };
    let again = staging("t", "a");
    let expiring = staging("u", "b");
    let other = staging("v", "b");
    world.admin.post("$", &again).await.is(200);
    let second = world.admin.post("$", &again).await.is(200);
    world
        .admin
        .post("$/t", &commit_staged(&second, 1))
        .await
        .is(200);

    world.restart(&[("retention.stages", "1s")]).await;
    world.admin.post("$", &expiring).await.is(200);
    eventually("the stage is let go", async || {
        lakekeeper.lock().unwrap().locations.len() == 1
    })
    .await;
    eventually("its location is free", async || {
        world.admin.post("$", &other).await.status == 200
    })
    .await;
}

#[tokio::test]
async fn lakekeepers_maintenance_is_a_sure_refusal_and_its_404_may_be_a_hidden_table() {
    let (mut world, _) = World::with_orders(&[]).await;
    world
        .behave_as_lakekeeper()
        .await
        .lock()
        .unwrap()
        .is_in_maintenance = true;
    world.admin.append("orders", 1).await.refused(
        503,
        "in maintenance, and takes no changes. Nothing was changed",
    );
    world
        .admin
        .post("$", &table("t"))
        .await
        .refused(503, "maintenance");
    assert_eq!(
        (world.admin.ledger().await, world.admin.tables().await),
        (vec!["rejected".to_owned()], vec!["orders".to_owned()])
    );

    world.upstream_proxy.always(
        ProxiedRequest::is_load,
        Fault::refusal(404, "NoSuchTableException", "Table not found"),
    );
    world
        .admin
        .get("$/orders")
        .await
        .refused(404, "a table that icefront's identity may not see");
}

#[tokio::test]
async fn what_the_upstream_does_not_serve_is_neither_advertised_nor_served() {
    let mut world = World::new().await;
    let endpoints =
        async |world: &World| world.admin.get("/v1/config").await.is(200)["endpoints"].to_string();
    let all = endpoints(&world).await;
    assert!(
        all.contains("transactions/commit")
            && all.contains("register-view")
            && !all.contains("/plan"),
        "{all}"
    );
    world
        .admin
        .post("$/t/plan", &json!({}))
        .await
        .refused(406, "does not serve plan_scan");

    let only_tables = Fault::edit(|_, config, _| {
        config["endpoints"] = json!(["GET /v1/{prefix}/namespaces/{namespace}/tables/{table}"]);
    });
    world.upstream_proxy.always(
        |request| request.path.starts_with("/v1/config"),
        only_tables,
    );
    world.restart(&[]).await;
    let few = endpoints(&world).await;
    assert!(
        few.contains("tables/rename")
            && ["transactions", "view", "/register"]
                .iter()
                .all(|word| !few.contains(word)),
        "{few}"
    );
    world
        .admin
        .post("~/namespaces/sales/views", &view("v"))
        .await
        .refused(406, "does not serve");
}
