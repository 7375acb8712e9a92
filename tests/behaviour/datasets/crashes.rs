//! The gateway is killed at each step of a create or a purge. Another then finishes it or undoes it.

use crate::support::crash::{STEPS, Step, crash};
use crate::support::proxy::Gate;
use crate::support::world::SHORT_TIMEOUTS;
use crate::support::*;

#[tokio::test]
async fn a_create_is_finished_or_undone_after_a_kill() {
    let mut world = World::with(SHORT_TIMEOUTS).await;
    world.admin.create("first").await;
    for (step, lands) in STEPS {
        let name = format!("{step:?}");
        crash(
            &mut world,
            step,
            ProxiedRequest::is_create,
            ("POST", "$", &table(&name)),
        )
        .await;
        assert_eq!(
            world.admin.tables().await.contains(&name),
            lands,
            "{step:?}"
        );
        world
            .admin
            .post("$", &table(&name))
            .await
            .is(if lands { 409 } else { 200 });
        world.admin.append(&name, 1).await.is(200);
    }
}

#[tokio::test]
async fn a_staged_create_is_finished_or_undone_after_a_kill() {
    let mut world = World::with(SHORT_TIMEOUTS).await;
    world.admin.create("first").await;
    for step in [Step::BeforeTheUpstream, Step::AfterTheUpstream] {
        crash(
            &mut world,
            step,
            ProxiedRequest::is_create,
            (
                "POST",
                "$",
                &with(table("t"), &json!({"stage-create": true})),
            ),
        )
        .await;
        assert_eq!(world.admin.tables().await, ["first"]);
    }
    for (step, lands) in [(Step::BeforeTheClaim, false)].into_iter().chain(STEPS) {
        let name = format!("{step:?}");
        let path = format!("$/{name}");
        let commit = commit_staged(&world.admin.stage(&name).await, 7);
        crash(
            &mut world,
            step,
            ProxiedRequest::is_commit,
            ("POST", &path, &commit),
        )
        .await;
        assert_eq!(
            world.admin.ledger().await.last().unwrap(),
            if lands { "committed" } else { "unverifiable" },
            "{step:?}"
        );
        if lands {
            assert_eq!(
                snapshot_ids(&world.admin.load(&name).await["metadata"]),
                [7]
            );
            world.admin.post(&path, &commit).await.is(200);
        } else {
            world.admin.create(&name).await;
        }
    }
}

#[tokio::test]
async fn a_purge_is_finished_after_a_kill() {
    let mut world = World::with(SHORT_TIMEOUTS).await;
    for (step, _) in STEPS {
        world.admin.create("orders").await;
        crash(
            &mut world,
            step,
            ProxiedRequest::is_delete,
            ("DELETE", "$/orders?purgeRequested=true", &Value::Null),
        )
        .await;
        assert!(
            world.upstream_tables().await.is_empty() && world.admin.tables().await.is_empty(),
            "{step:?}"
        );
    }
}

#[tokio::test]
async fn a_create_that_arrives_after_it_was_given_up_is_swept() {
    let (world, _) = World::with_orders(SHORT_TIMEOUTS).await;
    let gate = Gate::default();
    world
        .upstream_proxy
        .always(ProxiedRequest::is_create, Fault::LoseBefore);
    world
        .upstream_proxy
        .once(ProxiedRequest::is_create, Fault::HoldBefore(gate.clone()));
    world
        .admin
        .post("$", &table("late"))
        .await
        .refused(500, "cannot tell");
    world.wait_until_settled().await;
    assert_eq!(
        world
            .index
            .column("SELECT state FROM datasets WHERE name = 'late'")
            .await,
        ["abandoned"]
    );
    gate.open();
    eventually("the tombstone has done its work", async || {
        world.index.column("SELECT name FROM datasets").await == ["orders"]
    })
    .await;
    world.wait_until_settled().await;
}
