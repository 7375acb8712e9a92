//! Grants that end. `storage/providers.rs` shows that their keys end with them.

use crate::support::grants::wait_until;
use crate::support::*;

#[tokio::test]
async fn db_a_grant_ends_on_every_replica_with_no_one_acting() {
    let (mut world, _) = World::with_orders(&[("reconciler.interval", "1h")]).await;
    let guest = world.principal("guest", &[]).await.mounting("acme").await;
    let second = world.another_replica().await;
    let load = "~/namespaces/main%1Fsales/tables/orders";
    let end = now_ms() + 4000;
    world
        .admin
        .grant_until("guest", "editor", ORDERS, end)
        .await
        .is(204);
    let guests = [guest.clone(), guest.at(&second.base)];
    let mut last = Value::Null;
    for guest in &guests {
        last = guest.get(load).await.is(200);
    }

    wait_until(end).await;
    for guest in &guests {
        guest.get(load).await.refused(404, "does not exist");
        guest
            .post(load, &append(&last, 1))
            .await
            .refused(404, "does not exist");
        assert_eq!(
            guest.get("@/tree").await.is(200)["catalogs"],
            json!([]),
            "nor does it show the way there"
        );
    }
    assert_eq!(
        each(
            &world.admin.get("@/policy").await.is(200)["grants"],
            "principal"
        ),
        ["admin"]
    );
    let stored = "SELECT id FROM principal_grants WHERE expires_at IS NOT NULL";
    assert_eq!(world.index.column(stored).await.len(), 1);

    world.restart(&[("reconciler.interval", "100ms")]).await;
    eventually("its record goes", async || {
        world.index.column(stored).await.is_empty()
    })
    .await;
    let events = world
        .admin
        .get("@/access-events?principal=icefront:operator&on=main&below=true")
        .await
        .is(200);
    assert_eq!(events["events"][0]["action"], "expiry");
    assert_eq!(
        events["events"][0]["changes"],
        json!([{"what": "revoke", "principal": "guest", "privilege": "editor"}])
    );
}

#[tokio::test]
async fn giving_a_grant_again_sets_its_end_and_a_rebuild_keeps_that() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    let guest = world.principal("guest", &[("viewer", ORDERS)]).await;
    let end = async || admin.get("@/policy").await.is(200)["grants"][1]["expires_at"].take();
    world
        .run("grant guest viewer main.sales.orders --until 2999-01-01T02:00:00+02:00")
        .await
        .exits(0);
    world
        .run("object set main.sales icefront.rebuilds=keep")
        .await
        .exits(0);
    admin.delete("$/orders").await.is(204);
    admin.create("orders").await;
    assert_eq!(end().await, "2999-01-01T00:00:00.000Z");

    let soon = now_ms() + 1500;
    admin
        .grant_until("guest", "viewer", ORDERS, soon)
        .await
        .is(204);
    admin.grant("guest", "viewer", ORDERS).await.is(204);
    wait_until(soon + 400).await;
    guest.load("orders").await;
    assert_eq!(end().await, Value::Null);

    admin
        .grant_until("guest", "viewer", ORDERS, soon)
        .await
        .refused(400, "which has passed");
    assert!(
        world
            .run("grant guest viewer main --for 999years")
            .await
            .exits(2)
            .errors
            .contains("100 years")
    );
    admin
        .grant_until("admin", "admin", &[], now_ms() + 60_000)
        .await
        .refused(400, "would take MANAGE");
    guest.load("orders").await;
}
