//! Kills the gateway at a chosen step of a change.

use super::proxy::Gate;
use super::{Fault, ProxiedRequest, Proxy, Value, World};

/// The point in a change at which the gateway is killed.
#[derive(Clone, Copy, Debug)]
pub enum Step {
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
pub async fn crash(
    world: &mut World,
    step: Step,
    upstream_call: fn(&ProxiedRequest) -> bool,
    (method, path, body): (&str, &str, &Value),
) {
    let gate = Gate::default();
    let front = Proxy::to(&world.gateway.base).await;
    let frozen: &[&str] = match step {
        Step::BeforeTheClaim => &["datasets", "dataset_transactions"],
        Step::BeforeTheLastWrite => &["datasets"],
        _ => &[],
    };
    let in_front = Gate::default();
    let early = matches!(step, Step::BeforeTheUpstream | Step::OnItsWay);
    front.once(|_| true, Fault::HoldAfter(in_front.clone()));
    world.upstream_proxy.once(
        upstream_call,
        if early {
            Fault::HoldBefore(gate.clone())
        } else {
            Fault::HoldAfter(gate.clone())
        },
    );
    let arrive = async {
        if !matches!(step, Step::BeforeTheClaim) {
            gate.reached().await;
        }
        if matches!(step, Step::BeforeTheLastWrite) {
            world.index.block_writes("datasets").await;
        }
        if matches!(
            step,
            Step::BeforeTheClaim | Step::BeforeTheLastWrite | Step::BeforeTheAnswer
        ) {
            gate.open();
            in_front.reached().await;
        }
    };
    for table in frozen
        .iter()
        .filter(|_| matches!(step, Step::BeforeTheClaim))
    {
        world.index.block_writes(table).await;
    }
    let client = world.admin.at(&front.base);
    tokio::select! {
        reply = client.send(method, path, body.to_string()) => panic!("{step:?}: {reply:?}"),
        () = arrive => {}
    }
    world.gateway.kill();
    world.upstream_proxy.clear_rules();
    for table in frozen {
        world.index.allow_writes(table).await;
    }
    if matches!(step, Step::OnItsWay) {
        gate.open();
    }
    world.restart(&[]).await;
    world.wait_until_settled().await;
}

/// The steps that every change has, each with whether the change lands if the gateway is killed
/// there.
pub const STEPS: [(Step, bool); 5] = [
    (Step::BeforeTheUpstream, false),
    (Step::OnItsWay, true),
    (Step::AfterTheUpstream, true),
    (Step::BeforeTheLastWrite, true),
    (Step::BeforeTheAnswer, true),
];
