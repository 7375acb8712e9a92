//! The keys that the gateway makes itself, by STS and for R2. `tests/engines` tries them on a store.

use base64::Engine;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};

use crate::support::*;

const HOUR: i64 = 3_600_000;
const KEYS: &str = "@/volumes/keys?on=main&on=sales&on=media";
const R2: [(&str, &str); 4] = [
    ("storage.readers", "r2"),
    ("storage.r2.account_id", "acct"),
    ("storage.r2.access_key_id", "parent"),
    ("storage.r2.secret_access_key", "PARENT-SECRET"),
];

/// Returns a world whose table `orders` is in S3 with these further locations, and a reader of it.
async fn with_locations(locations: &[String]) -> (World, Client) {
    let mut world = World::new().await;
    world.vend_credentials(HOUR, &[]).await;
    world.admin.create("orders").await;
    for location in locations {
        world
            .admin
            .post(
                "$/orders",
                &set_property("write.folder-storage.path", location),
            )
            .await
            .is(200);
    }
    let reader = world.principal("reader", &[("viewer", SALES)]).await;
    (world, reader)
}

#[tokio::test]
async fn each_of_32_locations_gets_keys_within_the_limit_on_a_policy_and_refreshes_alone() {
    let more: Vec<_> = (1..32)
        .map(|n| {
            format!(
                "s3://analytics-production-{}/warehouse/{}",
                n % 2,
                uuid::Uuid::new_v4()
            )
        })
        .collect();
    let (mut world, reader) = with_locations(&more).await;
    let sts = world.assume_roles(&[("storage.readers", "sts")]).await;
    let reader = reader.at(&world.gateway.base);

    let loaded = reader.load("orders").await;
    let entries = loaded["storage-credentials"].as_array().unwrap();
    let policies = sts.take();
    assert_eq!(
        (entries.len(), (2..=4).contains(&policies.len())),
        (32, true),
        "{}",
        policies.len()
    );
    for entry in entries {
        let prefix = entry["prefix"].as_str().unwrap();
        let config = &entry["config"];
        let session: usize = config["s3.session-token"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap();
        assert!(
            policies[session - 1]
                .field("Policy")
                .contains(&format!("arn:aws:s3:::{}/*", &prefix[5..]))
        );
        let refresh = config["client.refresh-credentials-endpoint"]
            .as_str()
            .unwrap()
            .strip_prefix(&reader.base)
            .unwrap();
        assert_eq!(
            reader.get(refresh).await.is(200)["storage-credentials"],
            json!([entry])
        );
    }
    assert_eq!(loaded["config"], entries[0]["config"]);
}

#[tokio::test]
async fn a_role_is_assumed_under_the_default_credentials_with_an_external_id_and_kms() {
    let mut world = World::new().await;
    world
        .admin
        .volume("media", "s3://files/media")
        .await
        .is(201);
    let sts = world.assume_roles(&[]).await;
    world.write("credentials", "[default]\naws_access_key_id=ambient\naws_secret_access_key=ambient-secret\naws_session_token=a-role\n");
    let file = world.dir.path().join("credentials").display().to_string();
    world
        .restart(&[
            ("storage.sts.access_key_id", ""),
            ("storage.sts.secret_access_key", ""),
            ("storage.sts.role_arn", "arn:aws-us-gov:iam::1:role/guarded"),
            ("storage.sts.lifetime", "12h"),
            ("AWS_SHARED_CREDENTIALS_FILE", &file),
        ])
        .await;
    let refused = world.admin.get(KEYS).await;
    assert!(!refused.text.contains("arn:of:the:gateway"));
    refused.refused(503, "no keys from STS: AccessDenied");

    world
        .restart(&[
            ("storage.sts.external_id", "agreed"),
            ("storage.sts.kms_key", "arn:aws-us-gov:kms:r:1:key/k"),
        ])
        .await;
    let config = world.admin.get(&format!("{KEYS}&write=true")).await.is(200)["config"].take();
    assert_eq!(
        [
            &config["s3.sse.type"],
            &config["s3.sse.key"],
            &config["s3.region"]
        ],
        ["kms", "arn:aws-us-gov:kms:r:1:key/k", "us-gov-west-1"]
    );
    let asked = sts.take().pop().unwrap();
    assert_eq!(
        (
            aws::signer_of(&asked, "sts").unwrap(),
            &*asked.field("DurationSeconds")
        ),
        (("ambient".into(), "us-gov-west-1".into()), "3600")
    );
    let policy: Value = serde_json::from_str(&asked.field("Policy")).unwrap();
    assert_eq!(
        policy["Statement"][0]["Resource"],
        json!(["arn:aws-us-gov:s3:::files/media/*"])
    );
    assert_eq!(
        policy["Statement"][2]["Action"],
        json!(["kms:Decrypt", "kms:GenerateDataKey"])
    );
}

#[tokio::test]
async fn a_web_identitys_token_is_read_for_each_request() {
    let mut world = World::new().await;
    world
        .admin
        .volume("media", "s3://files/media")
        .await
        .is(201);
    let sts = world.assume_roles(&[]).await;
    let file = world.dir.path().join("token").display().to_string();
    world
        .restart(&[
            ("storage.sts.access_key_id", ""),
            ("storage.sts.secret_access_key", ""),
            ("storage.sts.web_identity_token_file", &file),
        ])
        .await;
    for token in ["first", "second"] {
        world.write("token", format!("{token}\n"));
        assert_eq!(
            world.admin.get(KEYS).await.is(200)["config"]["s3.secret-access-key"],
            "STS-KEY"
        );
        assert_eq!(sts.take()[0].field("WebIdentityToken"), token);
    }
}

/// Checks a set of keys as R2 does, and returns their bucket, scope and prefixes.
fn claims_in(config: &Value) -> Value {
    let session = base64::engine::general_purpose::STANDARD
        .decode(config["s3.session-token"].as_str().unwrap())
        .unwrap();
    let token = session.strip_prefix(b"jwt/").unwrap();
    assert_eq!(
        config["s3.secret-access-key"],
        hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, token))
    );
    let mut validation = Validation::new(Algorithm::HS256);
    validation.set_audience(&["acct.r2.cloudflarestorage.com"]);
    let claims = jsonwebtoken::decode::<Value>(
        token,
        &DecodingKey::from_secret(b"PARENT-SECRET").unwrap(),
        &validation,
    )
    .unwrap()
    .claims;
    assert_eq!(
        [&claims["sub"], &claims["iss"], &config["s3.access-key-id"]],
        ["acct", "parent", "parent"]
    );
    assert_eq!(
        claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap(),
        3600
    );
    json!([
        claims["bucket"],
        claims["scope"],
        claims["paths"]["prefixPaths"]
    ])
}

#[tokio::test]
async fn r2s_keys_are_for_one_bucket_and_whole_folders_and_write_only_for_a_volumes_writer() {
    let (mut world, reader) =
        with_locations(&["s3://lake/more".into(), "s3://second/data".into()]).await;
    world.restart(&R2).await;
    let loaded = reader.at(&world.gateway.base).load("orders").await;
    assert!(!loaded.to_string().contains("SECRET"));
    let own = format!("{}/", loaded["metadata"]["table-uuid"].as_str().unwrap());
    assert_eq!(
        claims_in(&loaded["config"]),
        json!(["lake", "object-read-only", [own, "more/"]])
    );
    assert_eq!(
        claims_in(&loaded["storage-credentials"][2]["config"]),
        json!(["second", "object-read-only", ["data/"]])
    );

    world
        .admin
        .volume("media", "s3://files/media")
        .await
        .is(201);
    let config = world.admin.get(&format!("{KEYS}&write=true")).await.is(200)["config"].take();
    assert_eq!(
        claims_in(&config),
        json!(["files", "object-read-write", ["media/"]])
    );
    let exports = world
        .run("volume keys main.sales.media")
        .await
        .exits(0)
        .output;
    assert!(
        exports.contains("AWS_REGION='auto'")
            && exports.contains("AWS_ENDPOINT_URL='https://acct.r2.cloudflarestorage.com'")
    );
}

#[tokio::test]
async fn keys_end_with_the_grants_that_they_are_for_as_far_as_the_store_allows() {
    let (mut world, reader) = with_locations(&[]).await;
    world
        .admin
        .volume("media", "s3://files/media")
        .await
        .is(201);
    let guest = world.principal("guest", &[]).await;
    let sts = world.assume_roles(&[("storage.readers", "sts")]).await;
    for (minutes, least, most) in [(1, 900, 900), (30, 1700, 1800), (600, 3600, 3600)] {
        world
            .admin
            .grant_until("guest", "viewer", SALES, now_ms() + minutes * 60_000)
            .await
            .is(204);
        guest.at(&world.gateway.base).load("orders").await;
        let seconds: i64 = sts
            .take()
            .pop()
            .unwrap()
            .field("DurationSeconds")
            .parse()
            .unwrap();
        assert!(
            (least..=most).contains(&seconds),
            "{minutes} minutes: {seconds}"
        );
    }

    world.restart(&R2).await;
    let guest = guest.at(&world.gateway.base);
    let end = (now_ms() / 1000 + 120) * 1000;
    let expiry = |answer: Value| {
        answer["config"]["s3.session-token-expires-at-ms"]
            .as_str()
            .unwrap()
            .parse::<i64>()
            .unwrap()
    };
    world
        .admin
        .grant_until("guest", "viewer", SALES, end)
        .await
        .is(204);
    world
        .admin
        .grant_until("guest", "viewer", MAIN, end - 60_000)
        .await
        .is(204);
    // The lasting reader's keys are cached by then.
    assert!(expiry(reader.at(&world.gateway.base).load("orders").await) > end);
    assert_eq!(
        [
            expiry(guest.load("orders").await),
            expiry(guest.get(KEYS).await.is(200))
        ],
        [end; 2]
    );
    world.admin.grant("guest", "viewer", ORDERS).await.is(204);
    assert!(expiry(guest.load("orders").await) > end);
}

#[tokio::test]
async fn a_location_in_any_script_gets_keys_for_just_itself_and_one_too_long_says_so() {
    let (mut world, reader) = with_locations(&[]).await;
    let sts = world.assume_roles(&[("storage.readers", "sts")]).await;
    let reader = reader.at(&world.gateway.base);
    for (name, folder, in_policy) in [
        ("zh", "销售/t", "销售/t"),
        ("astral", "é/🧊", "é/🧊"),
        ("wild", "销*/${a}?", "销${*}/${$}{a}${?}"),
    ] {
        let location = format!("s3://lake/{folder}");
        world
            .admin
            .post("$", &vending::table_at(name, &location))
            .await
            .is(200);
        assert_eq!(
            each(&reader.load(name).await["storage-credentials"], "prefix"),
            [location]
        );
        let policy: Value =
            serde_json::from_str(&sts.take().pop().unwrap().field("Policy")).unwrap();
        assert_eq!(
            policy["Statement"][0]["Resource"],
            json!([format!("arn:aws:s3:::lake/{in_policy}/*")])
        );
        assert_eq!(
            policy["Statement"][1]["Condition"]["StringLike"]["s3:prefix"],
            json!([format!("{in_policy}/*")])
        );
    }

    // Both would fit one policy, if its escapes did not count.
    for end in ["a", "b"] {
        let path = format!("s3://lake/{}{end}", "销".repeat(90));
        world
            .admin
            .post("$/zh", &set_property("write.folder-storage.path", &path))
            .await
            .is(200);
    }
    assert_eq!(
        reader.load("zh").await["storage-credentials"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    assert_eq!(sts.take().len(), 2);
    let long = format!("s3://lake/{}", "售".repeat(200));
    world
        .admin
        .post("$", &vending::table_at("long", &long))
        .await
        .is(200);
    reader
        .get("$/long")
        .await
        .refused(422, "too long for a session policy");
}
