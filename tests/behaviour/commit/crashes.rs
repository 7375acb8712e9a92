//! The gateway is killed at each step of a commit, or stopped during one.

use crate::support::crash::{STEPS, crash};
use crate::support::proxy::Gate;
use crate::support::world::SHORT_TIMEOUTS;
use crate::support::*;

#[tokio::test]
async fn db_a_commit_is_settled_after_a_kill_and_can_be_resent() {
    let (mut world, _) = World::with_orders(SHORT_TIMEOUTS).await;
    for (id, (step, lands)) in (1..).zip(STEPS) {
        let commit = append(&world.admin.load("orders").await, id);
        crash(
            &mut world,
            step,
            ProxiedRequest::is_commit,
            ("POST", "$/orders", &commit),
        )
        .await;
        assert_eq!(
            snapshot_ids(&world.only_upstream_table().await).contains(&id),
            lands,
            "{step:?}"
        );
        assert_eq!(
            world.admin.ledger().await.last().unwrap(),
            if lands { "committed" } else { "unverifiable" },
            "{step:?}"
        );
        world.admin.post("$/orders", &commit).await.is(200);
    }
    assert_eq!(
        snapshot_ids(&world.only_upstream_table().await),
        [1, 2, 3, 4, 5]
    );
}

#[tokio::test]
async fn db_a_shutdown_finishes_commits_in_flight_and_stores_their_events() {
    let (mut world, created) = World::with_orders(&[("server.shutdown_delay", "1500ms")]).await;
    let gate = Gate::default();
    let commit = append(&created, 1);
    world
        .upstream_proxy
        .once(ProxiedRequest::is_commit, Fault::HoldBefore(gate.clone()));
    world.admin.get("/readyz").await.is(200);
    let stop = async {
        gate.reached().await;
        world.gateway.terminate();
        eventually("readiness goes off", async || {
            world.admin.get("/readyz").await.status == 503
        })
        .await;
        eventually("the listener closes", async || {
            world
                .admin
                .with("x-request-id", "last")
                .get("$")
                .await
                .status
                == 0
        })
        .await;
        gate.open();
    };
    tokio::join!(world.admin.post("$/orders", &commit), stop)
        .0
        .is(200);
    assert!(world.gateway.exit().await.success());
    assert_eq!(
        world
            .index
            .column("SELECT status FROM dataset_transactions")
            .await,
        ["committed"]
    );
    assert!(
        !world
            .index
            .column("SELECT id FROM access_events WHERE request_id = 'last'")
            .await
            .is_empty()
    );
}
