//! A load shows every commit that was answered before it began, whether the Index or the upstream confirms it.

use futures_util::future::join_all;

use super::loads_upstream;
use crate::support::proxy::Gate;
use crate::support::world::{ENV, SHORT_TIMEOUTS};
use crate::support::*;

const BY_INDEX: &[(&str, &str)] = &[("cache.freshness", "index"), ("cache.recheck", "1h")];

const UNRECORDED: &str = "icefront_cache_unrecorded_changes_total";

async fn shown(client: &Client) -> Vec<i64> {
    snapshot_ids(&client.load("orders").await["metadata"])
}

/// Loads `orders` until a load needs no upstream. It may take several, since a slow Index also
/// sends a load upstream.
async fn cached(world: &World, client: &Client) -> Value {
    let mut loaded = Value::Null;
    eventually("the Index confirms a load", async || {
        world.upstream_proxy.take();
        loaded = client.load("orders").await;
        loads_upstream(world) == 0
    })
    .await;
    loaded
}

#[tokio::test]
async fn db_the_index_confirms_a_load_and_shows_every_replicas_commit_at_once() {
    let (world, _) = World::with_orders(BY_INDEX).await;
    let other = world.another_replica().await;
    let here = &world.admin;
    let there = &world.admin.at(&other.base);
    for id in 1..=4 {
        let commit = append(&cached(&world, here).await, id);
        here.get("$/orders?snapshots=refs").await.is(200);
        match id % 2 {
            0 => there.post("$/orders", &commit).await.is(200),
            _ => there
                .post("~/transactions/commit", &transaction(&[("orders", commit)]))
                .await
                .is(204),
        };
        assert_eq!(shown(here).await, (1..=id).collect::<Vec<_>>());
        assert_eq!(
            snapshot_ids(&here.get("$/orders?snapshots=refs").await.is(200)["metadata"]),
            [id]
        );
    }
    assert_eq!(here.metric(UNRECORDED).await, 0);
}

#[tokio::test]
async fn a_commits_answer_fills_the_cache_and_the_commit_is_its_only_request() {
    let (world, _) = World::with_orders(BY_INDEX).await;
    let commit = append(&cached(&world, &world.admin).await, 1);
    world.admin.post("$/orders", &commit).await.is(200);
    world
        .admin
        .post("$/orders", &set_property("comment", "new"))
        .await
        .is(200);
    assert_eq!(
        world
            .upstream_proxy
            .take()
            .iter()
            .map(ProxiedRequest::is_commit)
            .collect::<Vec<_>>(),
        [true; 2]
    );
    assert_eq!(
        world.admin.get("@/information_schema/tables").await.is(200)[0]["comment"],
        "new"
    );

    world.upstream_proxy.always(|_| true, Fault::LoseBefore);
    eventually("it loads with no upstream", async || {
        world.admin.get("$/orders").await.status == 200
    })
    .await;
    assert_eq!(
        cached(&world, &world.admin).await["metadata"],
        world.only_upstream_table().await
    );
}

#[tokio::test]
async fn db_an_answer_that_another_commit_has_overtaken_confirms_nothing() {
    let (world, _) = World::with_orders(BY_INDEX).await;
    let other = world.another_replica().await;
    let there = world.admin.at(&other.base);
    cached(&world, &world.admin).await;
    // Mine lands first and is answered last. Theirs comes into the ledger after mine, and then before it.
    for theirs_is_early in [false, true] {
        let answer = Gate::default();
        let early = Gate::default();
        let [mine, theirs] =
            ["mine", "theirs"].map(|key| set_property(key, &theirs_is_early.to_string()));
        world.upstream_proxy.once(
            |request| request.body.contains("mine"),
            Fault::HoldAfter(answer.clone()),
        );
        world.upstream_proxy.once(
            |request| request.body.contains("theirs"),
            Fault::HoldBefore(early.clone()),
        );
        let slow = async {
            if theirs_is_early {
                early.reached().await;
            }
            world.admin.post("$/orders", &mine).await.is(200);
        };
        let overtaking = async {
            let landed = async {
                answer.reached().await;
                early.open();
            };
            if theirs_is_early {
                tokio::join!(there.post("$/orders", &theirs), landed)
                    .0
                    .is(200);
            } else {
                landed.await;
                there.post("$/orders", &theirs).await.is(200);
            }
            answer.open();
        };
        tokio::join!(slow, overtaking);
        assert_eq!(
            world.admin.load("orders").await["metadata"],
            world.only_upstream_table().await
        );
    }
}

#[tokio::test]
async fn db_a_table_with_an_unsettled_commit_is_asked_upstream() {
    let (world, _) = World::with_orders(&[BY_INDEX, SHORT_TIMEOUTS].concat()).await;
    let other = world.another_replica().await;
    let commit = append(&cached(&world, &world.admin).await, 1);
    let gate = Gate::default();
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::HoldBefore(gate.clone()));
    world.index.block_writes("dataset_transactions").await;
    let meanwhile = async {
        gate.reached().await;
        assert_eq!(shown(&world.admin).await, [0; 0]);
        gate.open();
    };
    let there = world.admin.at(&other.base);
    tokio::join!(there.post("$/orders", &commit), meanwhile)
        .0
        .is(200);
    assert_eq!(world.admin.ledger().await, ["pending"]);
    assert_eq!(shown(&world.admin).await, [1]);
}

#[tokio::test]
async fn db_intents_that_share_a_write_each_keep_their_own_outcome() {
    let world = World::with(BY_INDEX).await;
    let mut commits = Vec::new();
    for id in 0..12 {
        let names = [format!("a{id}"), format!("b{id}")];
        let a = world.admin.create(&names[0]).await;
        let b = world.admin.create(&names[1]).await;
        commits.push(transaction(&[
            (&names[0], append(&a, id + 1)),
            (&names[1], append(&b, id + 101)),
        ]));
    }
    // Each goes twice, so that about half of the intents are refused as copies.
    let twice = commits.iter().flat_map(|commit| [commit; 2]);
    for reply in
        join_all(twice.map(|commit| world.admin.post("~/transactions/commit", commit))).await
    {
        reply.is(204);
    }
    world.wait_until_settled().await;
    assert_eq!(world.admin.ledger().await, ["committed"; 24]);
    assert!(
        world
            .upstream_tables()
            .await
            .values()
            .all(|table| snapshots(table).len() == 1)
    );
}

#[tokio::test]
async fn db_register_and_repair_count_as_commits() {
    // This replica would not hear of either from its snapshot.
    let (world, created) = World::with_orders(
        &[
            BY_INDEX,
            &[
                ("index.lease", "0s"),
                ("index.poll_interval", "50s"),
                ("reconciler.interval", "1h"),
            ],
        ]
        .concat(),
    )
    .await;
    let other = world.another_replica().await;
    let empty = &created["metadata-location"];
    let full = world.admin.append("orders", 1).await.is(200)["metadata-location"].take();
    cached(&world, &world.admin).await;
    let request = json!({"name": "orders", "metadata-location": empty, "overwrite": true});
    world
        .admin
        .at(&other.base)
        .post("~/namespaces/sales/register", &request)
        .await
        .is(200);
    assert_eq!(
        cached(&world, &world.admin).await["metadata-location"],
        *empty
    );
    world
        .run(&format!(
            "repair sort-orders main.sales.orders --apply --back-to {}",
            full.as_str().unwrap()
        ))
        .await
        .exits(0);
    assert_eq!(shown(&world.admin).await, [1]);
    assert_eq!(world.admin.metric(UNRECORDED).await, 0);
}

#[tokio::test]
async fn db_a_name_that_another_replica_gave_to_a_new_table_shows_that_table_at_once() {
    for freshness in ["index", "upstream"] {
        let settings = [
            ("index.lease", "0s"),
            ("index.poll_interval", "50s"),
            ("reconciler.interval", "1h"),
            ("cache.freshness", freshness),
        ];
        let (world, _) = World::with_orders(&settings).await;
        let other = world.another_replica().await;
        let there = world.admin.at(&other.base);
        for id in 1..=3 {
            world.admin.load("orders").await;
            match id {
                1 => there.delete("$/orders").await,
                2 => there.delete("$/orders?purgeRequested=true").await,
                _ => there.rename("orders", "backup").await,
            }
            .is(204);
            there.create("orders").await;
            there.append("orders", id).await.is(200);
            assert_eq!(shown(&world.admin).await, [id], "by the {freshness}");
        }
    }
}

#[tokio::test]
async fn a_commit_that_went_round_the_gateway_shows_after_the_recheck_and_is_reported() {
    let (world, _) =
        World::with_orders(&[("cache.freshness", "index"), ("cache.recheck", "1s")]).await;
    let direct = format!(
        "~/namespaces/{ENV}/tables/{}",
        world.upstream_tables().await.pop_first().unwrap().0
    );
    let commit = append(&cached(&world, &world.admin).await, 1);
    world.upstream.post(&direct, &commit).await.is(200);
    pause(1000).await;
    assert_eq!(shown(&world.admin).await, [1]);
    assert_eq!(world.admin.metric(UNRECORDED).await, 1);
    eventually("it is logged", async || {
        world
            .gateway
            .log()
            .contains("the ledger has no commit for it")
    })
    .await;
}

#[tokio::test]
async fn db_without_the_index_the_upstream_is_asked() {
    let (world, _) = World::with_orders(BY_INDEX).await;
    cached(&world, &world.admin).await;
    world.index.set_down(true).await;
    eventually("the lease has ended", async || {
        world.admin.load("orders").await;
        loads_upstream(&world) == 1
    })
    .await;
    world.admin.load("orders").await;
    assert_eq!(loads_upstream(&world), 1);
}
