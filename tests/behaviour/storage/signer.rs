//! The remote signer signs only requests for files that the caller may reach.

use super::{key_in, refresh_address, vending_world};
use crate::support::vending::STORE;
use crate::support::*;

async fn sign(client: &Client, method: &str, key: &str) -> Reply {
    client
        .post(
            "~/aws/s3/sign",
            &json!({"region": "here", "method": method, "uri": format!("{STORE}/lake/{key}"), "headers": {}}),
        )
        .await
}

#[tokio::test]
async fn the_signer_goes_by_the_location_and_not_by_the_route() {
    let (world, _, orders) = vending_world(&[]).await;
    let wages = world.admin.create("wages").await;
    let user = world
        .principal("user", &[("TABLE_WRITE_DATA", ORDERS)])
        .await;
    let own = key_in(&orders);
    let foreign = key_in(&wages);
    sign(&user, "PUT", &own).await.is(200);
    world.upstream_proxy.take();
    let nowhere = sign(&user, "GET", "nowhere/a").await;
    assert_eq!(
        (nowhere.status, sign(&user, "GET", &foreign).await.text),
        (403, nowhere.text)
    );
    sign(
        &user,
        "PUT",
        orders["metadata"]["table-uuid"].as_str().unwrap(),
    )
    .await
    .is(403);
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
    assert!(world.upstream_proxy.take().is_empty());

    // The mock signer does not hash the body, so its signature would do for any other keys as well.
    let body = format!("<Delete><Object><Key>{own}</Key></Object></Delete>");
    let delete = json!({"region": "here", "method": "POST", "uri": format!("{STORE}/lake?delete"), "body": body});
    user.post("~/aws/s3/sign", &delete)
        .await
        .refused(403, "would not cover its body");
}

#[tokio::test]
async fn storage_access_begins_with_a_stage_survives_a_rename_and_outlasts_a_drop() {
    let (world, reader, _) = vending_world(&[]).await;
    let maker = world.principal("maker", &[("TABLE_CREATE", SALES)]).await;
    let other = world.another_replica().await;
    let signed = maker
        .with("x-iceberg-access-delegation", "remote-signing")
        .stage("signed")
        .await;
    sign(&maker.at(&other.base), "PUT", &key_in(&signed))
        .await
        .is(200);
    sign(&world.admin, "GET", &key_in(&signed)).await.is(403);
    let refresh = refresh_address(&maker, &maker.stage("vended").await);
    assert!(
        maker
            .at(&other.base)
            .get(&refresh)
            .await
            .text
            .contains("WRITER-SECRET")
    );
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
async fn an_access_list_is_signed_only_if_it_opens_the_object_to_no_one() {
    let mut world = World::new().await;
    world.vend_credentials(3_600_000, &[]).await;
    let folder = world.admin.create("orders").await["metadata"]["table-uuid"].take();
    let uri = format!("{}/lake/{}/a", vending::STORE, folder.as_str().unwrap());
    for (acl, status) in [("bucket-owner-full-control", 200), ("public-read", 403)] {
        let request =
            json!({"region": "here", "method": "PUT", "uri": uri, "headers": {"x-amz-acl": [acl]}});
        world.admin.post("~/aws/s3/sign", &request).await.is(status);
    }
}

#[tokio::test]
async fn a_request_to_sign_has_a_bounded_number_of_headers() {
    let world = World::new().await;
    let headers: serde_json::Map<_, _> = (0..40_000)
        .map(|n| (format!("h{n}"), json!(["v"])))
        .collect();
    let request = json!({"method": "GET", "region": "r", "uri": "http://localhost/lake/t/x", "headers": headers});
    world
        .admin
        .post("~/aws/s3/sign", &request)
        .await
        .refused(400, "at most 200 headers");
}
