//! The addresses, prefixes and encryption settings that clients are given with their access.

use super::{refresh_address, vending_world};
use crate::support::vending::table_at;
use crate::support::*;

#[tokio::test]
async fn addresses_use_the_public_url_behind_a_load_balancer() {
    let (_world, reader, orders) =
        vending_world(&[("server.public_url", "https://lake.test/catalog/")]).await;
    refresh_address(&reader.at("https://lake.test/catalog"), &orders);
    assert_eq!(
        reader
            .with("x-forwarded-host", "evil.test")
            .load("orders")
            .await["config"]["signer.uri"],
        "https://lake.test/catalog/"
    );
}

#[tokio::test]
async fn tokens_are_sent_without_tls_only_to_loopback_or_where_the_operator_says() {
    let (mut world, _, _) = vending_world(&[]).await;
    let address_for = async |client: Client| {
        let signing = client
            .with("x-iceberg-access-delegation", "remote-signing")
            .load("orders")
            .await;
        let base = signing["config"]["signer.uri"]
            .as_str()
            .unwrap()
            .trim_end_matches('/')
            .to_owned();
        assert_eq!(
            signing["config"]["s3.signer.uri"],
            signing["config"]["signer.uri"]
        );
        for keys in [
            client.load("orders").await,
            client.get("$/orders/credentials").await.is(200),
        ] {
            assert!(refresh_address(&client.at(&base), &keys).starts_with("/v1/"));
        }
        base
    };
    let by = |host: &str| world.admin.with("host", host);
    for host in [
        "lake.test",
        "lake.test:8443",
        "10.1.2.3:8181",
        "localhost.lake.test",
        "127.0.0.1.lake.test",
    ] {
        assert_eq!(address_for(by(host)).await, format!("https://{host}"));
    }
    assert_eq!(
        address_for(by("lake.test").with("x-forwarded-proto", "http")).await,
        "https://lake.test"
    );
    for host in ["localhost:8181", "127.0.0.1:8181", "[::1]:8181"] {
        assert_eq!(address_for(by(host)).await, format!("http://{host}"));
        for (name, value) in [
            ("x-forwarded-proto", "https, http"),
            ("forwarded", "for=a;Proto=\"https\""),
        ] {
            assert_eq!(
                address_for(by(host).with(name, value)).await,
                format!("https://{host}")
            );
        }
    }
    world
        .restart(&[("server.public_url", "http://icefront:8181")])
        .await;
    assert_eq!(
        address_for(world.admin.with("x-forwarded-proto", "https")).await,
        "http://icefront:8181"
    );
}

/// Makes the upstream give this `config` with every table, and no `storage-credentials`. Its own config has `defaults`.
async fn give_only_config(world: &mut World, defaults: Value, config: Value) {
    world.upstream_proxy.clear_rules();
    let edit = Fault::edit(move |_, answer, _| {
        if answer.get("defaults").is_some() {
            answer["defaults"] = with(answer["defaults"].take(), &defaults);
        } else if answer.get("metadata").is_some() {
            answer["config"] = config.clone();
            if let Some(location) = answer["metadata"]["properties"].get("shown-at").cloned() {
                answer["metadata"]["location"] = location;
            }
        }
    });
    world.upstream_proxy.always(|_| true, edit);
    world.restart(&[]).await;
}

#[tokio::test]
async fn the_prefix_of_keys_is_spelt_as_the_table_spells_its_location() {
    let mut world = World::new().await;
    let _sts = world.assume_roles(&[("storage.readers", "sts")]).await;
    give_only_config(
        &mut world,
        json!({}),
        json!({"s3.secret-access-key": "WRITER-SECRET"}),
    )
    .await;
    let reader = world.principal("reader", &[("viewer", SALES)]).await;
    for (name, location) in [
        ("a", "s3a://lake/a"),
        ("n", "s3n://lake/n"),
        ("g", "gcs://lake/g"),
        ("z", "abfs://lake@Account.dfs.core.windows.net/z"),
    ] {
        world
            .admin
            .post("$", &table_at(name, location))
            .await
            .is(200);
        let keys = world
            .admin
            .get(&format!("$/{name}/credentials"))
            .await
            .is(200);
        assert_eq!(each(&keys["storage-credentials"], "prefix"), [location]);
    }
    assert_eq!(
        each(&reader.load("a").await["storage-credentials"], "prefix"),
        ["s3a://lake/a"]
    );

    for (key, path) in [
        ("write.data.path", "s3://lake/n/data"),
        ("write.folder-storage.path", "s3a://more/n"),
    ] {
        world
            .admin
            .post("$/n", &set_property(key, path))
            .await
            .is(200);
    }
    let entries = reader.load("n").await["storage-credentials"].take();
    assert_eq!(
        each(&entries, "prefix"),
        ["s3n://lake/n", "s3://lake/n", "s3a://more/n"]
    );
    for entry in entries.as_array().unwrap() {
        let address = entry["config"]["client.refresh-credentials-endpoint"]
            .as_str()
            .unwrap();
        let refreshed = reader
            .get(address.strip_prefix(&reader.base).unwrap())
            .await
            .is(200);
        assert_eq!(refreshed["storage-credentials"], json!([entry]));
    }
}

#[tokio::test]
async fn a_client_with_its_own_access_is_told_the_key_in_kms_and_never_one_of_sse_c() {
    let (mut world, _) = World::with_orders(&[]).await;
    let sse = |kind: &str, key: &str| json!({"s3.sse.type": kind, "s3.sse.key": key});
    let custom = with(
        sse("custom", "SSE-C-SECRET"),
        &json!({"s3.sse.md5": "SSE-C-DIGEST"}),
    );
    for (defaults, given, expected) in [
        (json!({}), sse("kms", "arn:key"), sse("kms", "arn:key")),
        (
            sse("kms", "arn:usual"),
            sse("dsse-kms", "arn:key"),
            sse("dsse-kms", "arn:key"),
        ),
        (json!({}), custom.clone(), json!({"s3.sse.type": "custom"})),
        (
            custom,
            json!({"s3.sse.type": "kms"}),
            json!({"s3.sse.type": "kms"}),
        ),
    ] {
        give_only_config(&mut world, defaults, given).await;
        let writer = world
            .admin
            .with("x-iceberg-access-delegation", "client-managed");
        assert_eq!(writer.load("orders").await["config"], expected);
        assert!(!writer.get("/v1/config").await.text.contains("SSE-C"));
    }
}
