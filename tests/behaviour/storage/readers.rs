//! A reader never walks away with write keys. `tests/engines` proves the same on a real S3.

use crate::support::vending::{STORE, table_at};
use crate::support::world::ENV;
use crate::support::*;

const HOUR: i64 = 3_600_000;

async fn vending(settings: &[(&str, &str)]) -> (World, Client, Value) {
    let mut world = World::new().await;
    world.vend(HOUR, settings).await;
    let orders = world.admin.create("orders").await;
    let reader = world.principal("reader", &[("TABLE_WRITE_PROPERTIES", SALES)]).await;
    (world, reader, orders)
}

fn refresh_address(client: &Client, loaded: &Value) -> String {
    let address =
        loaded["storage-credentials"][0]["config"]["client.refresh-credentials-endpoint"].as_str().unwrap();
    address.strip_prefix(&client.base).unwrap().to_owned()
}

fn key_in(table: &Value) -> String {
    format!("{}/data/a.parquet", table["metadata"]["table-uuid"].as_str().unwrap())
}

async fn sign(client: &Client, method: &str, key: &str) -> Reply {
    client
        .post(
            "~/aws/s3/sign",
            &json!({"region": "here", "method": method, "uri": format!("{STORE}/lake/{key}"), "headers": {}}),
        )
        .await
}

/// All that a caller can get by any route and any way of asking, after a writer has filled the caches.
async fn everything(world: &World, caller: &Client, orders: &Value) -> String {
    world.admin.post("~/namespaces/sales/views", &view("v")).await;
    let mut all = String::new();
    for asked in [
        "vended-credentials",
        "remote-signing",
        "Vended-Credentials, remote-signing",
        "client-managed",
        "novel",
    ] {
        for path in [
            "$/orders",
            "$/orders?snapshots=refs",
            "$/orders/credentials",
            &refresh_address(caller, orders),
            "~/namespaces/sales/views/v",
        ] {
            world.admin.with("x-iceberg-access-delegation", asked).get(path).await.is(200);
            all += &caller.with("x-iceberg-access-delegation", asked).get(path).await.is(200).to_string();
        }
    }
    all += &caller.post("$/orders", &setting("a", "b")).await.is(200).to_string();
    for never in ["UPSTREAM-TOKEN", "NOVEL-SECRET", "upstream.test", "ds_", "ds%5F", ENV] {
        assert!(!all.contains(never), "{never} in {all}");
    }
    all
}

#[tokio::test]
async fn sign_only_gives_a_reader_the_gateways_signer_and_no_keys() {
    let (world, reader, orders) = vending(&[]).await;
    assert!(!everything(&world, &reader, &orders).await.contains("SECRET"));
    assert!(everything(&world, &world.admin, &orders).await.contains("WRITER-SECRET"));
    let config = &reader.load("orders").await["config"];
    assert_eq!(
        (&config["s3.signer.uri"], &config["s3.endpoint"]),
        (&json!(format!("{}/", reader.base)), &json!(format!("{STORE}/")))
    );
    let request =
        json!({"region": "here", "method": "GET", "uri": format!("{STORE}/lake/{}", key_in(&orders))});
    assert_eq!(
        reader.post(&format!("/{}", config["s3.signer.endpoint"].as_str().unwrap()), &request).await.is(200)
            ["uri"],
        "signed"
    );
}

#[tokio::test]
async fn sts_gives_a_reader_keys_that_only_read_its_table() {
    let (mut world, reader, _) = vending(&[]).await;
    let sts = world.assume_roles(&[("storage.readers", "sts")]).await;
    let (reader, orders) = (reader.at(&world.gateway.base), world.admin.load("orders").await);
    let all = everything(&world, &reader, &orders).await;
    assert!(all.contains("STS-KEY") && !all.contains("SECRET"));
    let [asked] = &sts.take()[..] else { panic!("the keys are cached") };
    assert!(asked.header("authorization").starts_with("AWS4-HMAC-SHA256 Credential=own/"));
    let policy: Value = serde_json::from_str(&asked.field("Policy")).unwrap();
    let only = format!("arn:aws:s3:::lake/{}/*", orders["metadata"]["table-uuid"].as_str().unwrap());
    assert_eq!(
        policy["Statement"][0],
        json!({"Effect": "Allow", "Action": ["s3:GetObject", "s3:ListBucket"], "Resource": [only]})
    );

    sts.always(|_| true, Fault::StatusBefore(403));
    world.admin.create("second").await;
    reader.get("$/second").await.refused(503, "STS");
}

#[tokio::test]
async fn the_reader_identitys_keys_pass_only_once_it_has_been_refused_a_write() {
    let (mut world, reader, orders) = vending(&[]).await;
    // The upstream knows one token, so a proxy in front of it stands for its second identity.
    let (second, loaded) =
        (Proxy::to(&world.behind.base).await, with(orders.clone(), &json!({"storage-credentials": []})));
    second.rule(move |seen| {
        let keys = json!({"config": {"s3.secret-access-key": "READER-SECRET"}});
        (seen.header("authorization") == "Bearer reader").then(|| {
            if seen.is_commit() {
                Fault::refusal(409, "CommitFailedException", "it would have been allowed")
            } else {
                Fault::json(200, &with(loaded.clone(), &keys))
            }
        })
    });
    let settings = [
        ("storage.readers", "reader-identity"),
        ("upstream.reader.token", "reader"),
        ("upstream.uri", &second.base),
    ];
    world.restart(&settings).await;
    let orders = world.admin.load("orders").await;
    assert!(!everything(&world, &reader.at(&world.gateway.base), &orders).await.contains("SECRET"));

    second.always(
        |seen| seen.is_commit() && seen.header("authorization") == "Bearer reader",
        Fault::refusal(403, "ForbiddenException", "no"),
    );
    world.restart(&[]).await;
    let all = everything(&world, &reader.at(&world.gateway.base), &world.admin.load("orders").await).await;
    assert!(all.contains("READER-SECRET") && !all.contains("WRITER-SECRET"));
}

#[tokio::test]
async fn sharing_write_credentials_does_so_and_warns() {
    let (world, reader, orders) = vending(&[("storage.readers", "share-write-credentials")]).await;
    assert!(everything(&world, &reader, &orders).await.contains("WRITER-SECRET"));
    assert!(world.gateway.log().contains("every reader gets keys that can write"));
}

#[tokio::test]
async fn the_signer_goes_by_the_location_and_not_by_the_route() {
    let (world, _, orders) = vending(&[]).await;
    let (wages, user) =
        (world.admin.create("wages").await, world.principal("user", &[("TABLE_WRITE_DATA", ORDERS)]).await);
    let (own, foreign) = (key_in(&orders), key_in(&wages));
    sign(&user, "PUT", &own).await.is(200);
    world.behind.take();
    let nowhere = sign(&user, "GET", "nowhere/a").await;
    assert_eq!((nowhere.status, sign(&user, "GET", &foreign).await.text), (403, nowhere.text));
    sign(&user, "PUT", orders["metadata"]["table-uuid"].as_str().unwrap()).await.is(403);
    let objects = format!("<Object><Key>{own}</Key></Object><Object><Key>{foreign}</Key></Object>");
    for request in [
        json!({"method": "GET", "uri": format!("{STORE}/lake/{foreign}")}),
        json!({"method": "GET", "uri": format!("http://elsewhere.test/lake/{own}")}),
        json!({"method": "GET", "uri": format!("{}/lake/{own}", STORE.replace("//", "//other."))}),
        json!({"method": "PUT", "uri": format!("{STORE}/lake/{own}"), "headers": {"x-amz-copy-source": [format!("lake/{foreign}")]}}),
        json!({"method": "POST", "uri": format!("{STORE}/lake?delete"), "body": format!("<Delete>{objects}</Delete>")}),
    ] {
        user.post("$/orders/sign", &with(request, &json!({"region": "here"})))
            .await
            .refused(403, "cannot be signed");
    }
    assert!(world.behind.take().is_empty());

    // The mock signer does not hash the body, so its signature would do for any other keys as well.
    let body = format!("<Delete><Object><Key>{own}</Key></Object></Delete>");
    let delete =
        json!({"region": "here", "method": "POST", "uri": format!("{STORE}/lake?delete"), "body": body});
    user.post("~/aws/s3/sign", &delete).await.refused(403, "would not cover its body");
}

#[tokio::test]
async fn storage_access_begins_with_a_stage_survives_a_rename_and_outlasts_a_drop() {
    let (world, reader, _) = vending(&[]).await;
    let (maker, other) =
        (world.principal("maker", &[("TABLE_CREATE", SALES)]).await, world.another_replica().await);
    let signed = maker.with("x-iceberg-access-delegation", "remote-signing").stage("signed").await;
    sign(&maker.at(&other.base), "PUT", &key_in(&signed)).await.is(200);
    sign(&world.admin, "GET", &key_in(&signed)).await.is(403);
    let refresh = refresh_address(&maker, &maker.stage("vended").await);
    assert!(maker.at(&other.base).get(&refresh).await.text.contains("WRITER-SECRET"));
    reader.get(&refresh).await.is(404);

    let table = maker.create("t").await;
    maker.rename("t", "u").await.is(204);
    maker.get(&refresh_address(&maker, &table)).await.is(200);
    maker.delete("$/u").await.is(204);
    sign(&maker, "DELETE", &key_in(&table)).await.is(200);
    maker.get(&refresh_address(&maker, &table)).await.is(200);
    sign(&reader, "GET", &key_in(&table)).await.is(403);
}

#[tokio::test]
async fn addresses_use_the_public_url_behind_a_load_balancer() {
    let (_world, reader, orders) = vending(&[("server.public_url", "https://lake.test/catalog/")]).await;
    refresh_address(&reader.at("https://lake.test/catalog"), &orders);
    assert_eq!(
        reader.with("x-forwarded-host", "evil.test").load("orders").await["config"]["signer.uri"],
        "https://lake.test/catalog/"
    );
}

#[tokio::test]
async fn tokens_are_sent_without_tls_only_to_loopback_or_where_the_operator_says() {
    let (mut world, _, _) = vending(&[]).await;
    let told = async |client: Client| {
        let signing = client.with("x-iceberg-access-delegation", "remote-signing").load("orders").await;
        let base = signing["config"]["signer.uri"].as_str().unwrap().trim_end_matches('/').to_owned();
        assert_eq!(signing["config"]["s3.signer.uri"], signing["config"]["signer.uri"]);
        for keys in [client.load("orders").await, client.get("$/orders/credentials").await.is(200)] {
            assert!(refresh_address(&client.at(&base), &keys).starts_with("/v1/"));
        }
        base
    };
    let by = |host: &str| world.admin.with("host", host);
    for host in ["lake.test", "lake.test:8443", "10.1.2.3:8181", "localhost.lake.test", "127.0.0.1.lake.test"]
    {
        assert_eq!(told(by(host)).await, format!("https://{host}"));
    }
    assert_eq!(told(by("lake.test").with("x-forwarded-proto", "http")).await, "https://lake.test");
    for host in ["localhost:8181", "127.0.0.1:8181", "[::1]:8181"] {
        assert_eq!(told(by(host)).await, format!("http://{host}"));
        for (name, value) in [("x-forwarded-proto", "https, http"), ("forwarded", "for=a;Proto=\"https\"")] {
            assert_eq!(told(by(host).with(name, value)).await, format!("https://{host}"));
        }
    }
    world.restart(&[("server.public_url", "http://icefront:8181")]).await;
    assert_eq!(told(world.admin.with("x-forwarded-proto", "https")).await, "http://icefront:8181");
}

/// Makes the upstream give this `config` with every table, and no `storage-credentials`. Its own config has `defaults`.
async fn give_only_config(world: &mut World, defaults: Value, config: Value) {
    world.behind.heal();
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
    world.behind.always(|_| true, edit);
    world.restart(&[]).await;
}

#[tokio::test]
async fn the_prefix_of_keys_is_spelt_as_the_table_spells_its_location() {
    let mut world = World::new().await;
    let _sts = world.assume_roles(&[("storage.readers", "sts")]).await;
    give_only_config(&mut world, json!({}), json!({"s3.secret-access-key": "WRITER-SECRET"})).await;
    let reader = world.principal("reader", &[("viewer", SALES)]).await;
    for (name, location) in [
        ("a", "s3a://lake/a"),
        ("n", "s3n://lake/n"),
        ("g", "gcs://lake/g"),
        ("z", "abfs://lake@Account.dfs.core.windows.net/z"),
    ] {
        world.admin.post("$", &table_at(name, location)).await.is(200);
        let keys = world.admin.get(&format!("$/{name}/credentials")).await.is(200);
        assert_eq!(each(&keys["storage-credentials"], "prefix"), [location]);
    }
    assert_eq!(each(&reader.load("a").await["storage-credentials"], "prefix"), ["s3a://lake/a"]);

    for (key, path) in
        [("write.data.path", "s3://lake/n/data"), ("write.folder-storage.path", "s3a://more/n")]
    {
        world.admin.post("$/n", &setting(key, path)).await.is(200);
    }
    let entries = reader.load("n").await["storage-credentials"].take();
    assert_eq!(each(&entries, "prefix"), ["s3n://lake/n", "s3://lake/n", "s3a://more/n"]);
    for entry in entries.as_array().unwrap() {
        let address = entry["config"]["client.refresh-credentials-endpoint"].as_str().unwrap();
        let refreshed = reader.get(address.strip_prefix(&reader.base).unwrap()).await.is(200);
        assert_eq!(refreshed["storage-credentials"], json!([entry]));
    }
}

#[tokio::test]
async fn a_client_with_its_own_access_is_told_the_key_in_kms_and_never_one_of_sse_c() {
    let (mut world, _) = World::with_orders(&[]).await;
    let sse = |kind: &str, key: &str| json!({"s3.sse.type": kind, "s3.sse.key": key});
    let custom = with(sse("custom", "SSE-C-SECRET"), &json!({"s3.sse.md5": "SSE-C-DIGEST"}));
    for (defaults, given, expected) in [
        (json!({}), sse("kms", "arn:key"), sse("kms", "arn:key")),
        (sse("kms", "arn:usual"), sse("dsse-kms", "arn:key"), sse("dsse-kms", "arn:key")),
        (json!({}), custom.clone(), json!({"s3.sse.type": "custom"})),
        (custom, json!({"s3.sse.type": "kms"}), json!({"s3.sse.type": "kms"})),
    ] {
        give_only_config(&mut world, defaults, given).await;
        let writer = world.admin.with("x-iceberg-access-delegation", "client-managed");
        assert_eq!(writer.load("orders").await["config"], expected);
        assert!(!writer.get("/v1/config").await.text.contains("SSE-C"));
    }
}
