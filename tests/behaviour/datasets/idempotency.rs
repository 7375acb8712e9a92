//! A request with an `Idempotency-Key` is done once.

use crate::support::*;

#[tokio::test]
async fn db_a_request_with_an_idempotency_key_is_done_once() {
    let world = World::new().await;
    let keyed = |key: &str| world.admin.with("idempotency-key", key);
    let namespace = json!({"namespace": ["n"], "properties": {"a": "1"}});
    let removal = json!({"removals": ["a"]});
    let mut uuids = Vec::new();
    for _ in 0..2 {
        keyed("1").post("~/namespaces", &namespace).await.is(200);
        assert_eq!(
            keyed("2")
                .post("~/namespaces/n/properties", &removal)
                .await
                .is(200)["removed"],
            json!(["a"])
        );
        uuids.push(keyed("3").create("orders").await["metadata"]["table-uuid"].take());
        keyed("4")
            .post("$/orders", &set_property("a", "first"))
            .await
            .is(200);
        world
            .admin
            .post("$/orders", &set_property("a", "second"))
            .await
            .is(200);
    }
    assert_eq!(uuids[0], uuids[1]);
    assert_eq!(world.admin.ledger().await.len(), 3);
    // The key counts only with its own route and body.
    assert_eq!(
        keyed("4")
            .post("$/orders", &set_property("a", "third"))
            .await
            .is(200)["metadata"]["properties"]["a"],
        "third"
    );
    keyed("4").delete("$/orders").await.is(204);
    world.admin.create("orders").await;
    keyed("4").delete("$/orders").await.is(204);
    assert_eq!(world.admin.tables().await, ["orders"]);
    assert!(
        world
            .upstream_proxy
            .take()
            .iter()
            .all(|request| request.header("idempotency-key").is_empty())
    );
}
