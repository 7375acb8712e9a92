//! Concurrent loads of one table share one request to the upstream.

use futures_util::future::join_all;

use super::loads_upstream;
use crate::support::proxy::Gate;
use crate::support::world::ENV;
use crate::support::*;

/// Holds the upstream's answer to one request for `path`, does something meanwhile, and lets that answer go once all of
/// `clients` wait too. Returns their answers.
async fn load_during_held_fetch(
    world: &World,
    clients: &[(&Client, &str)],
    meanwhile: impl Future,
) -> Vec<Reply> {
    let gate = Gate::default();
    let answered = std::cell::Cell::new(0);
    world.upstream_proxy.take();
    world
        .upstream_proxy
        .once(ProxiedRequest::is_load, Fault::HoldAfter(gate.clone()));
    let ask = async |(client, path): &(&Client, &str)| {
        let reply = client.get(path).await;
        answered.set(answered.get() + 1);
        reply
    };
    let later = async {
        gate.reached().await;
        meanwhile.await;
        let release = async {
            let have_come = async || {
                answered.get() + world.admin.metric("icefront_requests_in_flight").await
                    > clients.len() as u64
            };
            eventually("all have come", have_come).await;
            gate.open();
        };
        tokio::join!(join_all(clients.iter().map(ask)), release).0
    };
    tokio::join!(clients[0].0.get(clients[0].1), later).1
}

#[tokio::test]
async fn concurrent_loads_share_a_fetch_but_none_that_began_before_them() {
    let (world, _) = World::with_orders(&[]).await;
    let commit = append(&world.admin.load("orders").await, 1);
    let committing = async { world.admin.post("$/orders", &commit).await.is(200) };
    for reply in load_during_held_fetch(&world, &[(&world.admin, "$/orders"); 20], committing).await
    {
        assert_eq!(snapshot_ids(&reply.is(200)["metadata"]), [1]);
    }
    assert!(loads_upstream(&world) < 5);
}

#[tokio::test]
async fn a_refresh_of_keys_is_shared_but_never_with_a_reader() {
    for path in ["$/orders", "$/orders/credentials"] {
        let mut world = World::new().await;
        world.admin.create("orders").await;
        let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
        // Keys that are spent when they come are never cached.
        world.vend_credentials(0, &[]).await;
        world.upstream_proxy = Proxy::to(&world.upstream_proxy.base).await;
        world
            .restart(&[("upstream.uri", &world.upstream_proxy.base.clone())])
            .await;
        let reader = reader.at(&world.gateway.base);
        let clients = [[(&world.admin, path); 10], [(&reader, path); 10]].concat();
        for (at, reply) in load_during_held_fetch(&world, &clients, async {})
            .await
            .into_iter()
            .enumerate()
        {
            assert_eq!(reply.is(200).to_string().contains("WRITER-SECRET"), at < 10);
        }
        let for_keys = |request: &&ProxiedRequest| {
            !["client-managed", "remote-signing"]
                .contains(&request.header("x-iceberg-access-delegation"))
        };
        assert!(
            (2..6).contains(
                &world
                    .upstream_proxy
                    .take()
                    .iter()
                    .filter(for_keys)
                    .filter(|request| request.is_load())
                    .count()
            )
        );
    }
}

#[tokio::test]
async fn a_shared_refusal_has_each_callers_own_names() {
    let (world, _) = World::with_orders(&[]).await;
    let physical = format!(
        "{ENV}.{}",
        world.upstream_tables().await.pop_first().unwrap().0
    );
    let whole = world.admin.mounting("acme").await;
    world.upstream_proxy.always(
        ProxiedRequest::is_load,
        Fault::refusal(403, "ForbiddenException", &format!("not {physical}")),
    );
    let clients = [
        (&world.admin, "$/orders"),
        (&whole, "~/namespaces/main%1Fsales/tables/orders"),
    ];
    let replies = load_during_held_fetch(&world, &clients, async {}).await;
    for (reply, words) in replies
        .into_iter()
        .zip(["not sales.orders", "not main.sales.orders"])
    {
        reply.refused(403, words);
    }
}

#[tokio::test]
async fn a_table_that_is_evicted_while_the_upstream_confirms_it_is_loaded_again() {
    let (world, _) = World::with_orders(&[]).await;
    let before = world.admin.load("orders").await;
    let gate = Gate::default();
    world
        .upstream_proxy
        .once(ProxiedRequest::is_load, Fault::HoldAfter(gate.clone()));
    let evicting = async {
        gate.reached().await;
        // The commit's answer takes its place.
        world
            .admin
            .post("$/orders", &set_property("a", "b"))
            .await
            .is(200);
        world.upstream_proxy.take();
        gate.open();
    };
    let loaded = tokio::join!(world.admin.load("orders"), evicting).0;
    assert_ne!(loaded["metadata-location"], before["metadata-location"]);
    assert_eq!(world.upstream_proxy.take()[0].header("if-none-match"), "");
}

#[tokio::test]
async fn a_fetch_that_is_stuck_does_not_hold_up_later_loads_for_long() {
    let (world, _) = World::with_orders(&[]).await;
    let gate = Gate::default();
    world
        .upstream_proxy
        .once(ProxiedRequest::is_load, Fault::HoldAfter(gate.clone()));
    let later = async {
        gate.reached().await;
        world.admin.load("orders").await;
        gate.open();
    };
    tokio::join!(world.admin.load("orders"), later);
}
