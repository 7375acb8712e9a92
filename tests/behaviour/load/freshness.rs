//! A load never shows less than a commit that was answered before it began, whoever confirms it.

use futures_util::future::join_all;

use crate::support::proxy::Gate;
use crate::support::world::{ENV, IMPATIENT};
use crate::support::*;

const BY_INDEX: &[(&str, &str)] = &[("cache.freshness", "index"), ("cache.recheck", "1h")];
const UNRECORDED: &str = "icefront_cache_unrecorded_changes_total";

fn loads_upstream(world: &World) -> usize {
    world.behind.take().iter().filter(|seen| seen.is_load()).count()
}

async fn shown(client: &Client) -> Vec<i64> {
    snapshot_ids(&client.load("orders").await["metadata"])
}

/// Loads until one needs no upstream. A slow Index sends a load there too.
async fn cached(world: &World, client: &Client) -> Value {
    let mut loaded = Value::Null;
    eventually("the Index confirms a load", async || {
        world.behind.take();
        loaded = client.load("orders").await;
        loads_upstream(world) == 0
    })
    .await;
    loaded
}

#[tokio::test]
async fn the_index_confirms_a_load_and_shows_every_replicas_commit_at_once() {
    let (world, _) = World::with_orders(BY_INDEX).await;
    let other = world.another_replica().await;
    let (here, there) = (&world.admin, &world.admin.at(&other.base));
    for id in 1..=4 {
        let commit = append(&cached(&world, here).await, id);
        here.get("$/orders?snapshots=refs").await.is(200);
        match id % 2 {
            0 => there.post("$/orders", &commit).await.is(200),
            _ => there.post("~/transactions/commit", &transaction(&[("orders", commit)])).await.is(204),
        };
        assert_eq!(shown(here).await, (1..=id).collect::<Vec<_>>());
        assert_eq!(snapshot_ids(&here.get("$/orders?snapshots=refs").await.is(200)["metadata"]), [id]);
    }
    assert_eq!(here.metric(UNRECORDED).await, 0);
}

#[tokio::test]
async fn a_commits_answer_fills_the_cache_and_the_commit_is_its_only_request() {
    let (world, _) = World::with_orders(BY_INDEX).await;
    let commit = append(&cached(&world, &world.admin).await, 1);
    world.admin.post("$/orders", &commit).await.is(200);
    world.admin.post("$/orders", &setting("comment", "new")).await.is(200);
    assert_eq!(world.behind.take().iter().map(Seen::is_commit).collect::<Vec<_>>(), [true; 2]);
    assert_eq!(world.admin.get("@/information_schema/tables").await.is(200)[0]["comment"], "new");

    world.behind.always(|_| true, Fault::LoseBefore);
    eventually("it loads with no upstream", async || world.admin.get("$/orders").await.status == 200).await;
    assert_eq!(cached(&world, &world.admin).await["metadata"], world.the_table().await);
}

#[tokio::test]
async fn an_answer_that_another_commit_has_overtaken_confirms_nothing() {
    let (world, _) = World::with_orders(BY_INDEX).await;
    let other = world.another_replica().await;
    let there = world.admin.at(&other.base);
    cached(&world, &world.admin).await;
    // Mine lands first and is answered last. Theirs comes into the ledger after mine, and then before it.
    for theirs_is_early in [false, true] {
        let (answer, early) = (Gate::default(), Gate::default());
        let [mine, theirs] = ["mine", "theirs"].map(|key| setting(key, &theirs_is_early.to_string()));
        world.behind.once(|seen| seen.body.contains("mine"), Fault::HoldAfter(answer.clone()));
        world.behind.once(|seen| seen.body.contains("theirs"), Fault::HoldBefore(early.clone()));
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
                tokio::join!(there.post("$/orders", &theirs), landed).0.is(200);
            } else {
                landed.await;
                there.post("$/orders", &theirs).await.is(200);
            }
            answer.open();
        };
        tokio::join!(slow, overtaking);
        assert_eq!(world.admin.load("orders").await["metadata"], world.the_table().await);
    }
}

#[tokio::test]
async fn a_table_with_an_unsettled_commit_is_asked_upstream() {
    let (world, _) = World::with_orders(&[BY_INDEX, IMPATIENT].concat()).await;
    let other = world.another_replica().await;
    let commit = append(&cached(&world, &world.admin).await, 1);
    let gate = Gate::default();
    world.behind.once(Seen::is_commit, Fault::HoldBefore(gate.clone()));
    world.index.freeze("dataset_transactions").await;
    let meanwhile = async {
        gate.reached().await;
        assert_eq!(shown(&world.admin).await, [0; 0]);
        gate.open();
    };
    let there = world.admin.at(&other.base);
    tokio::join!(there.post("$/orders", &commit), meanwhile).0.is(200);
    assert_eq!(world.admin.ledger().await, ["pending"]);
    assert_eq!(shown(&world.admin).await, [1]);
}

#[tokio::test]
async fn intents_that_share_a_write_each_keep_their_own_outcome() {
    let world = World::with(BY_INDEX).await;
    let mut commits = Vec::new();
    for id in 0..12 {
        let names = [format!("a{id}"), format!("b{id}")];
        let (a, b) = (world.admin.create(&names[0]).await, world.admin.create(&names[1]).await);
        commits.push(transaction(&[(&names[0], append(&a, id + 1)), (&names[1], append(&b, id + 101))]));
    }
    // Each goes twice, so that about half of the intents are refused as copies.
    let twice = commits.iter().flat_map(|commit| [commit; 2]);
    for reply in join_all(twice.map(|commit| world.admin.post("~/transactions/commit", commit))).await {
        reply.is(204);
    }
    world.settled().await;
    assert_eq!(world.admin.ledger().await, ["committed"; 24]);
    assert!(world.stored().await.values().all(|table| snapshots(table).len() == 1));
}

#[tokio::test]
async fn register_and_repair_count_as_commits() {
    // This replica would not hear of either from its snapshot.
    let (world, created) = World::with_orders(
        &[BY_INDEX, &[("index.poll_interval", "50s"), ("reconciler.interval", "1h")]].concat(),
    )
    .await;
    let (other, empty) = (world.another_replica().await, &created["metadata-location"]);
    let full = world.admin.append("orders", 1).await.is(200)["metadata-location"].take();
    cached(&world, &world.admin).await;
    let request = json!({"name": "orders", "metadata-location": empty, "overwrite": true});
    world.admin.at(&other.base).post("~/namespaces/sales/register", &request).await.is(200);
    assert_eq!(cached(&world, &world.admin).await["metadata-location"], *empty);
    world
        .run(&format!("repair sort-orders main.sales.orders --apply --back-to {}", full.as_str().unwrap()))
        .await
        .exits(0);
    assert_eq!(shown(&world.admin).await, [1]);
    assert_eq!(world.admin.metric(UNRECORDED).await, 0);
}

#[tokio::test]
async fn a_name_that_another_replica_gave_to_a_new_table_shows_that_table_at_once() {
    for freshness in ["index", "upstream"] {
        let behind =
            [("index.poll_interval", "50s"), ("reconciler.interval", "1h"), ("cache.freshness", freshness)];
        let (world, _) = World::with_orders(&behind).await;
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
    let (world, _) = World::with_orders(&[("cache.freshness", "index"), ("cache.recheck", "1s")]).await;
    let direct = format!("~/namespaces/{ENV}/tables/{}", world.stored().await.pop_first().unwrap().0);
    let commit = append(&cached(&world, &world.admin).await, 1);
    world.upstream.post(&direct, &commit).await.is(200);
    pause(1000).await;
    assert_eq!(shown(&world.admin).await, [1]);
    assert_eq!(world.admin.metric(UNRECORDED).await, 1);
    eventually("it is logged", async || world.gateway.log().contains("the ledger has no commit for it"))
        .await;
}

#[tokio::test]
async fn without_the_index_the_upstream_is_asked() {
    let (world, _) = World::with_orders(BY_INDEX).await;
    cached(&world, &world.admin).await;
    world.index.set_down(true).await;
    world.admin.load("orders").await;
    assert_eq!(loads_upstream(&world), 1);
}

#[tokio::test]
async fn dev_goes_by_the_index_over_its_own_upstream() {
    let dir = tempfile::tempdir().unwrap();
    let dev = process::dev(dir.path(), &[("cache.recheck".into(), "1h".into())]).await;
    let read =
        |file| serde_json::from_slice::<Value>(&std::fs::read(dir.path().join(file)).unwrap()).unwrap();
    let admin =
        Client::anonymous(&dev.base).logged_in(read("connection.json")).await.mounting("demo/main").await;
    admin.post("~/namespaces", &json!({"namespace": ["sales"]})).await.is(200);
    admin.create("orders").await;
    for _ in 0..3 {
        admin.load("orders").await;
    }
    assert_eq!(admin.metric("icefront_upstream_wait_seconds_count{route=\"load_table\"}").await, 1);
}

/// Holds the upstream's answer to one request for `path`, does something meanwhile, and lets that answer go once all of
/// `clients` wait too. Returns their answers.
async fn behind_a_question(world: &World, clients: &[(&Client, &str)], meanwhile: impl Future) -> Vec<Reply> {
    let (gate, answered) = (Gate::default(), std::cell::Cell::new(0));
    world.behind.take();
    world.behind.once(Seen::is_load, Fault::HoldAfter(gate.clone()));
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
async fn concurrent_loads_share_a_question_but_none_that_began_before_them() {
    let (world, _) = World::with_orders(&[]).await;
    let commit = append(&world.admin.load("orders").await, 1);
    let committing = async { world.admin.post("$/orders", &commit).await.is(200) };
    for reply in behind_a_question(&world, &[(&world.admin, "$/orders"); 20], committing).await {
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
        world.vend(0, &[]).await;
        world.behind = Proxy::to(&world.behind.base).await;
        world.restart(&[("upstream.uri", &world.behind.base.clone())]).await;
        let reader = reader.at(&world.gateway.base);
        let clients = [[(&world.admin, path); 10], [(&reader, path); 10]].concat();
        for (at, reply) in behind_a_question(&world, &clients, async {}).await.into_iter().enumerate() {
            assert_eq!(reply.is(200).to_string().contains("WRITER-SECRET"), at < 10);
        }
        let for_keys = |seen: &&Seen| {
            !["client-managed", "remote-signing"].contains(&seen.header("x-iceberg-access-delegation"))
        };
        assert!(
            (2..6)
                .contains(&world.behind.take().iter().filter(for_keys).filter(|seen| seen.is_load()).count())
        );
    }
}

#[tokio::test]
async fn a_shared_refusal_has_each_callers_own_names() {
    let (world, _) = World::with_orders(&[]).await;
    let physical = format!("{ENV}.{}", world.stored().await.pop_first().unwrap().0);
    let whole = world.admin.mounting("acme").await;
    world.behind.always(Seen::is_load, Fault::refusal(403, "ForbiddenException", &format!("not {physical}")));
    let clients = [(&world.admin, "$/orders"), (&whole, "~/namespaces/main%1Fsales/tables/orders")];
    let replies = behind_a_question(&world, &clients, async {}).await;
    for (reply, words) in replies.into_iter().zip(["not sales.orders", "not main.sales.orders"]) {
        reply.refused(403, words);
    }
}

#[tokio::test]
async fn a_table_that_is_evicted_while_the_upstream_confirms_it_is_loaded_again() {
    let (world, _) = World::with_orders(&[]).await;
    let (before, gate) = (world.admin.load("orders").await, Gate::default());
    world.behind.once(Seen::is_load, Fault::HoldAfter(gate.clone()));
    let evicting = async {
        gate.reached().await;
        // The commit's answer takes its place.
        world.admin.post("$/orders", &setting("a", "b")).await.is(200);
        world.behind.take();
        gate.open();
    };
    let loaded = tokio::join!(world.admin.load("orders"), evicting).0;
    assert_ne!(loaded["metadata-location"], before["metadata-location"]);
    assert_eq!(world.behind.take()[0].header("if-none-match"), "");
}

#[tokio::test]
async fn a_question_that_is_stuck_does_not_hold_up_later_loads_for_long() {
    let (world, _) = World::with_orders(&[]).await;
    let gate = Gate::default();
    world.behind.once(Seen::is_load, Fault::HoldAfter(gate.clone()));
    let later = async {
        gate.reached().await;
        world.admin.load("orders").await;
        gate.open();
    };
    tokio::join!(world.admin.load("orders"), later);
}
