//! A reader never gets keys that can write. `tests/engines` shows the same on a real S3.

use super::{key_in, refresh_address, vending_world};
use crate::support::vending::STORE;
use crate::support::world::ENV;
use crate::support::*;

/// Returns all that a caller can get by any route and any way of asking, after a writer has filled
/// the caches.
async fn all_answers(world: &World, caller: &Client, orders: &Value) -> String {
    world
        .admin
        .post("~/namespaces/sales/views", &view("v"))
        .await;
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
            world
                .admin
                .with("x-iceberg-access-delegation", asked)
                .get(path)
                .await
                .is(200);
            all += &caller
                .with("x-iceberg-access-delegation", asked)
                .get(path)
                .await
                .is(200)
                .to_string();
        }
    }
    all += &caller
        .post("$/orders", &set_property("a", "b"))
        .await
        .is(200)
        .to_string();
    for never in [
        "UPSTREAM-TOKEN",
        "NOVEL-SECRET",
        "upstream.test",
        "ds_",
        "ds%5F",
        ENV,
    ] {
        assert!(!all.contains(never), "{never} in {all}");
    }
    all
}

#[tokio::test]
async fn sign_only_gives_a_reader_the_gateways_signer_and_no_keys() {
    let (world, reader, orders) = vending_world(&[]).await;
    assert!(
        !all_answers(&world, &reader, &orders)
            .await
            .contains("SECRET")
    );
    assert!(
        all_answers(&world, &world.admin, &orders)
            .await
            .contains("WRITER-SECRET")
    );
    let config = &reader.load("orders").await["config"];
    assert_eq!(
        (&config["s3.signer.uri"], &config["s3.endpoint"]),
        (
            &json!(format!("{}/", reader.base)),
            &json!(format!("{STORE}/"))
        )
    );
    let request = json!({"region": "here", "method": "GET", "uri": format!("{STORE}/lake/{}", key_in(&orders))});
    assert_eq!(
        reader
            .post(
                &format!("/{}", config["s3.signer.endpoint"].as_str().unwrap()),
                &request
            )
            .await
            .is(200)["uri"],
        "signed"
    );
}

#[tokio::test]
async fn sts_gives_a_reader_keys_that_only_read_its_table() {
    let (mut world, reader, _) = vending_world(&[]).await;
    let sts = world.assume_roles(&[("storage.readers", "sts")]).await;
    let reader = reader.at(&world.gateway.base);
    let orders = world.admin.load("orders").await;
    let all = all_answers(&world, &reader, &orders).await;
    assert!(all.contains("STS-KEY") && !all.contains("SECRET"));
    let [asked] = &sts.take()[..] else {
        panic!("the keys are cached")
    };
    assert!(
        asked
            .header("authorization")
            .starts_with("AWS4-HMAC-SHA256 Credential=own/")
    );
    let policy: Value = serde_json::from_str(&asked.field("Policy")).unwrap();
    let only = format!(
        "arn:aws:s3:::lake/{}/*",
        orders["metadata"]["table-uuid"].as_str().unwrap()
    );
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
    let (mut world, reader, orders) = vending_world(&[]).await;
    // The upstream knows one token, so a proxy in front of it stands for its second identity.
    let second = Proxy::to(&world.upstream_proxy.base).await;
    let loaded = with(orders.clone(), &json!({"storage-credentials": []}));
    second.rule(move |request| {
        let keys = json!({"config": {"s3.secret-access-key": "READER-SECRET"}});
        (request.header("authorization") == "Bearer reader").then(|| {
            if request.is_commit() {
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
    assert!(
        !all_answers(&world, &reader.at(&world.gateway.base), &orders)
            .await
            .contains("SECRET")
    );

    second.always(
        |request| request.is_commit() && request.header("authorization") == "Bearer reader",
        Fault::refusal(403, "ForbiddenException", "no"),
    );
    world.restart(&[]).await;
    let all = all_answers(
        &world,
        &reader.at(&world.gateway.base),
        &world.admin.load("orders").await,
    )
    .await;
    assert!(all.contains("READER-SECRET") && !all.contains("WRITER-SECRET"));
}

#[tokio::test]
async fn sharing_write_credentials_does_so_and_warns() {
    let (world, reader, orders) =
        vending_world(&[("storage.readers", "share-write-credentials")]).await;
    assert!(
        all_answers(&world, &reader, &orders)
            .await
            .contains("WRITER-SECRET")
    );
    assert!(
        world
            .gateway
            .log()
            .contains("every reader gets keys that can write")
    );
}
