//! How the gateway gets its own access to a table in S3, and what it makes of the store's answers.

use crate::support::manifests::LOCAL;
use crate::support::*;

const DELEGATION: &str = "x-iceberg-access-delegation";

/// A world whose table `orders` is in S3 and has one snapshot, and the store. `access` gives the
/// fields that a load has for the delegation that it asks for.
async fn on_s3(access: fn(&str) -> Value) -> (World, Proxy) {
    let world = World::new().await;
    let store = Proxy::to("").await;
    let endpoint = store.base.clone();
    let move_to_s3 = Fault::edit(move |request, table, _| {
        table["metadata"]["location"] = "s3://lake/t".into();
        *table = with(table.clone(), &access(request.header(DELEGATION)));
        table["config"]["s3.endpoint"] = endpoint.clone().into();
    });
    world.upstream_proxy.always(
        |request| request.is_load() || request.is_create(),
        move_to_s3,
    );
    let empty = world.admin.create("orders").await;
    let first = append(&empty, 1);
    world.admin.post("$/orders", &first).await.is(200);
    store.always(|_| true, Fault::Answer(404, String::new()));
    world.upstream_proxy.take();
    (world, store)
}

/// As Polaris and Gravitino, it vends only when it is asked to.
fn keys_if_asked(delegation: &str) -> Value {
    match delegation {
        "vended-credentials" => {
            json!({"config": {"s3.access-key-id": "own", "s3.secret-access-key": "own-secret"}})
        }
        _ => json!({"config": {}}),
    }
}

#[tokio::test]
async fn the_gateway_asks_for_keys_of_its_own() {
    let (world, store) = on_s3(keys_if_asked).await;
    let sample = world.admin.sample("orders").await;
    sample.refused(422, "\"snap-1.avro\" does not exist");
    assert_eq!(aws::signer_of(&store.take()[0], "s3").unwrap().0, "own");
}

#[tokio::test]
async fn a_store_that_does_not_take_a_request_is_an_outage_and_no_breach() {
    let (world, store) = on_s3(keys_if_asked).await;
    let check = json!({"check": "not-null", "column": "id"});
    world.admin.rule("expect", ORDERS, check).await;
    let commit = append(&world.admin.load("orders").await, 2);
    let breaches = async || {
        let page = world.admin.get("@/access-events?breaches=true").await;
        page.is(200)["events"].as_array().unwrap().len()
    };

    for status in [301, 307, 400, 403] {
        store.always(|_| true, Fault::Answer(status, String::new()));
        let saying = format!("the store answers {status}");
        let committed = world.admin.post("$/orders", &commit).await;
        committed.refused(503, &saying);
        let quality = world.admin.get("@/quality?on=main&on=sales&on=orders");
        quality.await.refused(503, &saying);
    }

    // A missing file is the writer's doing, and the only breach in the audit.
    store.always(|_| true, Fault::Answer(404, String::new()));
    let committed = world.admin.post("$/orders", &commit).await;
    committed.refused(403, "does not exist");
    eventually("the audit has it", async || breaches().await > 0).await;
    assert_eq!(breaches().await, 1);
}

#[tokio::test]
async fn an_upstream_that_signs_on_the_tables_own_route_is_asked_there() {
    let (world, store) = on_s3(|delegation| match delegation {
        "remote-signing" => json!({"config": {}, "remote-signing-config": {
            "properties": {"scope": "t"},
            "headers": {"x-ticket": ["7"]},
        }}),
        _ => json!({"config": {}}),
    })
    .await;
    let is_sign = |request: &ProxiedRequest| request.path.ends_with("/sign");
    let signed = json!({"uri": "", "headers": {"authorization": ["signed"]}});
    world
        .upstream_proxy
        .always(is_sign, Fault::json(200, &signed));

    let sample = world.admin.sample("orders").await;
    sample.refused(422, "does not exist");
    assert_eq!(store.take()[0].header("authorization"), "signed");

    let asked = world
        .upstream_proxy
        .take()
        .into_iter()
        .find(is_sign)
        .unwrap();
    assert!(asked.path.contains("/tables/ds_"), "{}", asked.path);
    assert_eq!(asked.header("x-ticket"), "7");
    let body: Value = serde_json::from_str(&asked.body).unwrap();
    assert_eq!(body["properties"], json!({"scope": "t"}));
    assert_eq!(
        body["uri"],
        format!("{}/lake/t/metadata/snap-1.avro", store.base)
    );
}

#[tokio::test]
async fn a_table_whose_rows_the_upstream_restricts_has_no_sample() {
    let (world, _) = World::with_orders(&[LOCAL]).await;
    world.admin.insert("orders", &[1]).await.is(200);
    let restrict = |restrictions: Value| {
        let edit =
            Fault::edit(move |_, table, _| table["read-restrictions"] = restrictions.clone());
        world.upstream_proxy.always(ProxiedRequest::is_load, edit);
    };

    restrict(json!({"required-column-projections": []}));
    assert_eq!(world.admin.ids("orders").await, [1]);
    restrict(json!({"required-row-filter": {"type": "eq", "term": "id", "value": 2}}));
    let sample = world.admin.sample("orders").await;
    sample.refused(422, "the upstream restricts");
}
