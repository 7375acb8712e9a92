//! The gateway is killed at each step of a create or a purge. Another then finishes it or undoes it.

use crate::support::crash::{STEPS, Step, crash};
use crate::support::proxy::Gate;
use crate::support::world::IMPATIENT;
use crate::support::*;

#[tokio::test]
async fn a_create() {
    let mut world = World::with(IMPATIENT).await;
    world.admin.create("first").await;
    for (step, lands) in STEPS {
        let name = format!("{step:?}");
        crash(&mut world, step, Seen::is_create, ("POST", "$", &table(&name))).await;
        assert_eq!(world.admin.tables().await.contains(&name), lands, "{step:?}");
        world.admin.post("$", &table(&name)).await.is(if lands { 409 } else { 200 });
        world.admin.append(&name, 1).await.is(200);
    }
}

#[tokio::test]
async fn a_staged_create() {
    let mut world = World::with(IMPATIENT).await;
    world.admin.create("first").await;
    for step in [Step::BeforeTheUpstream, Step::AfterTheUpstream] {
        crash(
            &mut world,
            step,
            Seen::is_create,
            ("POST", "$", &with(table("t"), &json!({"stage-create": true}))),
        )
        .await;
        assert_eq!(world.admin.tables().await, ["first"]);
    }
    for (step, lands) in [(Step::BeforeTheClaim, false)].into_iter().chain(STEPS) {
        let name = format!("{step:?}");
        let (path, commit) = (format!("$/{name}"), end_stage(&world.admin.stage(&name).await, 7));
        crash(&mut world, step, Seen::is_commit, ("POST", &path, &commit)).await;
        assert_eq!(
            world.admin.ledger().await.last().unwrap(),
            if lands { "committed" } else { "unverifiable" },
            "{step:?}"
        );
        if lands {
            assert_eq!(snapshot_ids(&world.admin.load(&name).await["metadata"]), [7]);
            world.admin.post(&path, &commit).await.is(200);
        } else {
            world.admin.create(&name).await;
        }
    }
}

#[tokio::test]
async fn a_purge() {
    let mut world = World::with(IMPATIENT).await;
    for (step, _) in STEPS {
        world.admin.create("orders").await;
        crash(&mut world, step, Seen::is_delete, ("DELETE", "$/orders?purgeRequested=true", &Value::Null))
            .await;
        assert!(world.stored().await.is_empty() && world.admin.tables().await.is_empty(), "{step:?}");
    }
}

#[tokio::test]
async fn a_create_that_arrives_after_it_was_given_up_is_swept() {
    let (world, _) = World::with_orders(IMPATIENT).await;
    let gate = Gate::default();
    world.behind.always(Seen::is_create, Fault::LoseBefore);
    world.behind.once(Seen::is_create, Fault::HoldBefore(gate.clone()));
    world.admin.post("$", &table("late")).await.refused(500, "cannot tell");
    world.settled().await;
    assert_eq!(world.index.column("SELECT state FROM datasets WHERE name = 'late'").await, ["abandoned"]);
    gate.open();
    eventually("the tombstone has done its work", async || {
        world.index.column("SELECT name FROM datasets").await == ["orders"]
    })
    .await;
    world.settled().await;
}
