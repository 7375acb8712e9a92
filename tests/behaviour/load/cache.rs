//! The caches make loads cheap, and change no answer.

use crate::support::world::ENV;
use crate::support::*;

#[tokio::test]
async fn a_load_is_confirmed_upstream_and_so_is_never_old() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    let other = world.another_replica().await;
    let direct = format!(
        "~/namespaces/{ENV}/tables/{}",
        world.upstream_tables().await.pop_first().unwrap().0
    );
    for id in 1..=6 {
        let commit = append(&admin.load("orders").await, id);
        admin.get("$/orders?snapshots=refs").await.is(200);
        let hits = admin.metric("icefront_cache_hits_total").await;
        admin.load("orders").await;
        assert_eq!(admin.metric("icefront_cache_hits_total").await, hits + 1);
        assert_eq!(
            world
                .upstream_proxy
                .take()
                .pop()
                .unwrap()
                .header("x-iceberg-access-delegation"),
            "client-managed"
        );
        match id % 3 {
            0 => admin.post("$/orders", &commit).await,
            1 => admin.at(&other.base).post("$/orders", &commit).await,
            _ => world.upstream.post(&direct, &commit).await,
        }
        .is(200);
        assert_eq!(
            snapshot_ids(&admin.load("orders").await["metadata"]),
            (1..=id).collect::<Vec<_>>()
        );
        assert_eq!(
            snapshot_ids(&admin.get("$/orders?snapshots=refs").await.is(200)["metadata"]),
            [id]
        );
    }
    // What cannot be confirmed is not served.
    world.upstream_proxy.always(|_| true, Fault::LoseBefore);
    admin.get("$/orders").await.refused(503, "no answer");
}

#[tokio::test]
async fn a_clients_etag_covers_metadata_and_storage_and_never_outlives_a_grant() {
    let mut world = World::new().await;
    world.vend_credentials(3_600_000, &[]).await;
    world.admin.create("orders").await;
    let user = world
        .principal("user", &[("viewer", ORDERS), ("TABLE_WRITE_DATA", ORDERS)])
        .await;
    let knowing = async |client: &Client| {
        client.with("if-none-match", client.get("$/orders").await.header("etag"))
    };
    let writer = knowing(&user).await;
    writer.get("$/orders").await.is(304);
    writer.get("$/orders?snapshots=refs").await.is(200);

    world
        .admin
        .revoke("user", "TABLE_WRITE_DATA", ORDERS)
        .await
        .is(204);
    assert!(
        !writer
            .get("$/orders")
            .await
            .is(200)
            .to_string()
            .contains("SECRET")
    );
    let reader = knowing(&user).await;
    world
        .admin
        .post("$/orders", &set_property("a", "b"))
        .await
        .is(200);
    reader.get("$/orders").await.is(200);
    let reader = knowing(&user).await;
    world.admin.revoke("user", "viewer", ORDERS).await.is(204);
    reader.get("$/orders").await.is(404);
}

#[tokio::test]
async fn keys_are_never_served_past_half_their_life() {
    let mut world = World::new().await;
    world.vend_credentials(2000, &[]).await;
    world.admin.create("orders").await;
    let mut expiries = Vec::new();
    while expiries.len() < 3 {
        let asked_at = now_ms();
        let loaded = world.admin.load("orders").await;
        let expires_at: i64 =
            loaded["storage-credentials"][0]["config"]["s3.session-token-expires-at-ms"]
                .as_str()
                .unwrap()
                .parse()
                .unwrap();
        // The life counts from when the gateway got the keys, which on a busy machine is a little late.
        assert!(expires_at - asked_at > 700);
        expiries.push(expires_at);
        expiries.dedup();
        pause(50).await;
    }
}

#[tokio::test]
async fn an_upstream_with_no_etag_gets_one_plain_load_each_time() {
    let world = World::new().await;
    world.upstream_proxy.always(
        |_| true,
        Fault::edit(|_, _, headers| drop(headers.remove("etag"))),
    );
    world.admin.create("orders").await;
    world.upstream_proxy.take();
    for _ in 0..3 {
        world.admin.load("orders").await;
    }
    assert_eq!(
        world
            .upstream_proxy
            .take()
            .iter()
            .map(|request| request.header("if-none-match"))
            .collect::<Vec<_>>(),
        [""; 3]
    );
}

#[tokio::test]
async fn the_cache_keeps_to_its_budget() {
    let world = World::with(&[("cache.size", "100 KiB")]).await;
    for n in 0..12 {
        let name = format!("t{n}");
        world
            .admin
            .post(
                "$",
                &with(
                    table(&name),
                    &json!({"properties": {"filler": "x".repeat(20_000)}}),
                ),
            )
            .await
            .is(200);
        world.admin.load(&name).await;
        assert!((20_000..=100 << 10).contains(&world.admin.metric("icefront_cache_bytes").await));
    }
}
