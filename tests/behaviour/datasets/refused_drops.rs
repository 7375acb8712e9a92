//! What is answered when the upstream will not drop a table, or no longer has one.

use crate::support::faults::every_fault;
use crate::support::world::SHORT_TIMEOUTS;
use crate::support::*;

#[tokio::test]
async fn db_a_purge_that_the_upstream_refuses_is_refused_and_the_table_stays() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = world.admin.with("idempotency-key", "k");
    for status in [403, 409] {
        world.upstream_proxy.always(
            ProxiedRequest::is_delete,
            Fault::refusal(status, "Protected", "it is protected"),
        );
        admin
            .delete("$/orders?purgeRequested=true")
            .await
            .refused(status, "it is protected");
        admin
            .post("$/orders/unregister", &json!({"n": status}))
            .await
            .refused(status, "it is protected");
        world.admin.append("orders", status.into()).await.is(200);
    }
    world.admin.delete("$/orders").await.is(204);
    let dropped = format!("@/dropped/{}", admin.dropped_id().await);
    admin.delete(&dropped).await.refused(409, "it is protected");
    admin
        .post(&format!("{dropped}/undrop"), &json!({}))
        .await
        .is(200);
    assert_eq!(
        snapshot_ids(&admin.load("orders").await["metadata"]),
        [403, 409]
    );
}

#[tokio::test]
async fn a_purge_that_is_refused_only_after_its_answer_can_be_undropped() {
    let (world, _) = World::with_orders(&[]).await;
    world.upstream_proxy.always(
        ProxiedRequest::is_delete,
        Fault::refusal(403, "Protected", "no"),
    );
    world
        .upstream_proxy
        .once(ProxiedRequest::is_delete, Fault::LoseBefore);
    world
        .admin
        .delete("$/orders?purgeRequested=true")
        .await
        .is(204);
    world.wait_until_settled().await;
    world
        .admin
        .post(
            &format!("@/dropped/{}/undrop", world.admin.dropped_id().await),
            &json!({}),
        )
        .await
        .is(200);
    world.admin.load("orders").await;
}

#[tokio::test]
async fn a_table_that_no_longer_loads_is_not_undropped_and_still_goes_in_its_time() {
    let (mut world, _) = World::with_orders(&[
        ("retention.undrop", "1ms"),
        ("reconciler.interval", "10min"),
    ])
    .await;
    world.admin.delete("$/orders").await.is(204);
    let undrop = format!("@/dropped/{}/undrop", world.admin.dropped_id().await);
    world
        .upstream_proxy
        .always(ProxiedRequest::is_load, Fault::StatusBefore(503));
    world.admin.post(&undrop, &json!({})).await.is(503);
    world.upstream_proxy.always(
        ProxiedRequest::is_load,
        Fault::refusal(404, "NotFoundException", "Failed to open input stream"),
    );
    world
        .admin
        .post(&undrop, &json!({}))
        .await
        .refused(409, "no longer loads");
    assert_eq!(world.admin.tables().await, [""; 0]);
    world.restart(&[("reconciler.interval", "200ms")]).await;
    eventually("it is dropped upstream", async || {
        world.upstream_tables().await.is_empty()
    })
    .await;
}

#[tokio::test]
async fn an_unregister_that_an_undrop_overtakes_does_not_succeed() {
    let (world, _) = World::with_orders(&[]).await;
    let mut stall = Some(Fault::StallAfter(1500));
    world.upstream_proxy.rule(move |_| stall.take());
    let undrop = async {
        eventually("it is dropped", async || {
            world.admin.get("@/dropped").await.is(200)["dropped"] != json!([])
        })
        .await;
        pause(200).await;
        world
            .admin
            .post(
                &format!("@/dropped/{}/undrop", world.admin.dropped_id().await),
                &json!({}),
            )
            .await
            .is(200);
    };
    let nothing = json!({});
    let unregistered = tokio::join!(world.admin.post("$/orders/unregister", &nothing), undrop).0;

    unregistered.refused(409, "still registered");
    world.admin.get("$/orders").await.is(200);
}

#[tokio::test]
async fn a_purge_that_the_upstream_misses_is_finished_later() {
    let world = World::with(SHORT_TIMEOUTS).await;
    for fault in every_fault() {
        world.admin.create("orders").await;
        world.upstream_proxy.once(ProxiedRequest::is_delete, fault);
        world
            .admin
            .delete("$/orders?purgeRequested=true")
            .await
            .is(204);
        assert_eq!(
            world.admin.get("@/dropped").await.is(200)["dropped"],
            json!([])
        );
    }
    world.wait_until_settled().await;
    assert!(world.upstream_tables().await.is_empty());
}
