//! PostgreSQL is far away, or slow to answer.

use futures_util::future::join_all;

use crate::support::relay::Relay;
use crate::support::world::RARE_POLLS;
use crate::support::*;

/// Returns the round trips that a request takes. It is the least of many tries, since background
/// work adds its own, and on a busy machine does so to most of them.
async fn round_trips(relay: &Relay, mut request: impl AsyncFnMut(i64) -> Reply) -> u64 {
    let mut least = u64::MAX;
    for n in 1..=60 {
        let before = relay.round_trips();
        let reply = request(n).await;
        assert!((200..300).contains(&reply.status), "{}", reply.text);
        least = least.min(relay.round_trips() - before);
    }
    least
}

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES; .ci/run runs it"]
async fn db_each_write_takes_a_few_round_trips_however_many_rows_it_has() {
    let (world, relay) = World::behind_relay(RARE_POLLS).await;
    let admin = &world.admin;
    world.principal("ann", &[]).await;

    let create = async |n| admin.post("$", &table(&format!("t{n}"))).await;
    assert_eq!(round_trips(&relay, create).await, 5);

    let mut loaded = admin.create("orders").await;
    let labelled = admin.with("x-carbon-operation-id", "nightly");
    let commit = async |n| {
        let reply = labelled.post("$/orders", &append(&loaded, n)).await;
        loaded = reply.json.clone();
        reply
    };
    assert_eq!(round_trips(&relay, commit).await, 2);

    let grant = async |n| {
        admin
            .grant("ann", "viewer", &["main", "sales", &format!("t{n}")])
            .await
    };
    assert_eq!(round_trips(&relay, grant).await, 2);
    let revoke = async |n| {
        admin
            .revoke("ann", "viewer", &["main", "sales", &format!("t{n}")])
            .await
    };
    assert_eq!(round_trips(&relay, revoke).await, 4);
}

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES; .ci/run runs it"]
async fn db_a_far_index_takes_a_policy_and_a_burst_of_lineage_in_batches() {
    let (world, relay) = World::behind_relay(RARE_POLLS).await;
    world.admin.create("orders").await;
    let names: Vec<_> = (0..300).map(|n| format!("group:g{n}")).collect();
    let groups = names
        .iter()
        .map(|name| json!({"name": name, "members": []}));
    let grants = names
        .iter()
        .map(|name| json!({"principal": name, "privilege": "viewer", "on": ORDERS}));
    let policy =
        json!({"groups": groups.collect::<Vec<_>>(), "grants": grants.collect::<Vec<_>>()});

    // A round trip for each row would take longer than the request may.
    relay.delay(50);
    world.admin.post("@/policy/apply", &policy).await.is(200);
    let granted =
        "SELECT id FROM principal_grants WHERE privilege = 'viewer' AND granted_by IS NOT NULL";
    assert_eq!(world.index.column(granted).await.len(), 300);

    for round in 0..10 {
        let load = async |n| {
            let client = world
                .admin
                .with("x-carbon-operation-id", &format!("job-{round}-{n}"));
            client.load("orders").await;
        };
        join_all((0..50).map(load)).await;
    }
    eventually("every load is stored", async || {
        world
            .index
            .column("SELECT id FROM operation_inputs")
            .await
            .len()
            == 500
    })
    .await;
}

/// Runs `test` while every query of the lineage hangs.
async fn with_lineage_stuck(world: &World, test: impl Future<Output = ()>) {
    let lock = "SELECT mode FROM pg_locks WHERE relation = 'predecessors'::regclass AND granted \
        AND mode = 'AccessExclusiveLock' \
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    let hold = "BEGIN; LOCK TABLE predecessors; SELECT pg_sleep(300)";
    let testing = async {
        eventually("it is locked", async || {
            !world.index.column(lock).await.is_empty()
        })
        .await;
        test.await;
    };
    tokio::select! {
        () = world.index.execute(hold) => panic!("the lock has ended"),
        () = testing => {}
    }
}

/// Counts those of lineage, which takes two at once. The journal and the pruning meet the lock too.
async fn wait_until_stuck_queries_are(world: &World, count: usize) {
    let stuck = "SELECT query FROM pg_stat_activity WHERE datname = current_database() \
        AND wait_event_type = 'Lock' AND query LIKE '%source, product%'";
    eventually(&format!("{count} queries are stuck"), async || {
        world.index.column(stuck).await.len() == count
    })
    .await;
}

const LINEAGE: &str = "@/lineage?on=main&on=sales&on=orders";

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES; .ci/run runs it"]
async fn db_stuck_admin_reads_hold_up_no_write_and_end_when_their_clients_leave() {
    let settings = [("index.timeout", "5min"), ("reconciler.interval", "1h")];
    let (world, _) = World::with_orders(&settings).await;
    world.principal("reader", &[("viewer", ORDERS)]).await;

    with_lineage_stuck(&world, async {
        let meanwhile = async {
            wait_until_stuck_queries_are(&world, 3).await;
            world.admin.append("orders", 1).await.is(200);
            world.admin.revoke("reader", "viewer", ORDERS).await.is(204);
            wait_until_stuck_queries_are(&world, 3).await;
        };
        tokio::select! {
            _ = join_all((0..12).map(|_| world.admin.get(LINEAGE))) => panic!("they did not hang"),
            () = meanwhile => {}
        }
        wait_until_stuck_queries_are(&world, 0).await;
        world.admin.get("@/ledger").await.is(200);
    })
    .await;
}

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES; .ci/run runs it"]
async fn db_the_server_ends_the_query_of_a_replica_that_has_frozen() {
    let (world, _) = World::with_orders(&[("reconciler.interval", "1h")]).await;
    with_lineage_stuck(&world, async {
        let freeze = async {
            wait_until_stuck_queries_are(&world, 2).await;
            world.gateway.signal("STOP");
            wait_until_stuck_queries_are(&world, 0).await;
            world.gateway.signal("CONT");
        };
        let (reply, ()) = tokio::join!(world.admin.get(LINEAGE), freeze);
        reply.refused(503, "Index");
    })
    .await;
}
