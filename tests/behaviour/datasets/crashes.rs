//! The gateway is killed at each step of a change. Another then finishes it or undoes it.

use crate::support::proxy::Gate;
use crate::support::world::IMPATIENT;
use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Nothing but the intent is stored.
    BeforeTheClaim,
    /// The request never reaches the upstream.
    BeforeTheUpstream,
    /// The request reaches the upstream only once the gateway is dead.
    OnItsWay,
    AfterTheUpstream,
    /// The ledger has the outcome, and the dataset's record does not.
    BeforeTheLastWrite,
    BeforeTheAnswer,
}

/// Sends a request, kills the gateway at `step`, starts another, and waits until it has settled everything.
async fn crash(
    world: &mut World,
    step: Step,
    upstream_call: fn(&Seen) -> bool,
    (method, path, body): (&str, &str, &Value),
) {
    let (gate, front) = (Gate::default(), Proxy::to(&world.gateway.base).await);
    let frozen: &[&str] = match step {
        Step::BeforeTheClaim => &["datasets", "dataset_transactions"],
        Step::BeforeTheLastWrite => &["datasets"],
        _ => &[],
    };
    let (in_front, early) = (Gate::default(), matches!(step, Step::BeforeTheUpstream | Step::OnItsWay));
    front.once(|_| true, Fault::HoldAfter(in_front.clone()));
    world.behind.once(
        upstream_call,
        if early { Fault::HoldBefore(gate.clone()) } else { Fault::HoldAfter(gate.clone()) },
    );
    let arrive = async {
        if !matches!(step, Step::BeforeTheClaim) {
            gate.reached().await;
        }
        if matches!(step, Step::BeforeTheLastWrite) {
            world.index.freeze("datasets").await;
        }
        if matches!(step, Step::BeforeTheClaim | Step::BeforeTheLastWrite | Step::BeforeTheAnswer) {
            gate.open();
            in_front.reached().await;
        }
    };
    for table in frozen.iter().filter(|_| matches!(step, Step::BeforeTheClaim)) {
        world.index.freeze(table).await;
    }
    let client = world.admin.at(&front.base);
    tokio::select! {
        reply = client.send(method, path, body.to_string()) => panic!("{step:?}: {reply:?}"),
        () = arrive => {}
    }
    world.gateway.kill();
    world.behind.heal();
    for table in frozen {
        world.index.thaw(table).await;
    }
    if matches!(step, Step::OnItsWay) {
        gate.open();
    }
    world.restart(&[]).await;
    world.settled().await;
}

const STEPS: [(Step, bool); 5] = [
    (Step::BeforeTheUpstream, false),
    (Step::OnItsWay, true),
    (Step::AfterTheUpstream, true),
    (Step::BeforeTheLastWrite, true),
    (Step::BeforeTheAnswer, true),
];

#[tokio::test]
async fn a_commit() {
    let (mut world, _) = World::with_orders(IMPATIENT).await;
    for (id, (step, lands)) in (1..).zip(STEPS) {
        let commit = append(&world.admin.load("orders").await, id);
        crash(&mut world, step, Seen::is_commit, ("POST", "$/orders", &commit)).await;
        assert_eq!(snapshot_ids(&world.the_table().await).contains(&id), lands, "{step:?}");
        assert_eq!(
            world.admin.ledger().await.last().unwrap(),
            if lands { "committed" } else { "unverifiable" },
            "{step:?}"
        );
        world.admin.post("$/orders", &commit).await.is(200);
    }
    assert_eq!(snapshot_ids(&world.the_table().await), [1, 2, 3, 4, 5]);
}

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

#[tokio::test]
async fn a_shutdown_finishes_commits_in_flight_and_stores_their_events() {
    let (mut world, created) = World::with_orders(&[("server.shutdown_delay", "1500ms")]).await;
    let (gate, commit) = (Gate::default(), append(&created, 1));
    world.behind.once(Seen::is_commit, Fault::HoldBefore(gate.clone()));
    world.admin.get("/readyz").await.is(200);
    let stop = async {
        gate.reached().await;
        world.gateway.terminate();
        eventually("readiness goes off", async || world.admin.get("/readyz").await.status == 503).await;
        eventually("the listener closes", async || {
            world.admin.with("x-request-id", "last").get("$").await.status == 0
        })
        .await;
        gate.open();
    };
    tokio::join!(world.admin.post("$/orders", &commit), stop).0.is(200);
    assert!(world.gateway.exit().await.success());
    assert_eq!(world.index.column("SELECT status FROM dataset_transactions").await, ["committed"]);
    assert!(!world.index.column("SELECT id FROM access_events WHERE request_id = 'last'").await.is_empty());
}
