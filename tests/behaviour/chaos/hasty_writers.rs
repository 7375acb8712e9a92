//! Shows that the checkers notice writers that do not wait for another replica's lease.
//!
//! One client works alone here. Among many, each replica's own writes refresh it so often that
//! whether it is ever caught behind depends on the machine's speed.

use super::checker;
use super::freshness::FreshnessChecker;
use super::worker::{Effect, Observation, Outcome, Worker};
use crate::support::world::LONG_LEASES;
use crate::support::*;

fn was_let_in(observation: &Observation) -> bool {
    matches!(observation.effect, Effect::AfterRevoke(_)) && observation.outcome == Outcome::Success
}

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES; .ci/run runs it"]
async fn db_the_checker_fails_when_writers_do_not_wait_for_leases() {
    let (world, relay) = World::behind_relay(LONG_LEASES).await;
    relay.hide_replicas_from_writers();
    let user = world.principal("user", &[("admin", &["main"])]).await;
    let guest = world.principal("user-guest", &[]).await;
    let second = world.another_replica().await;

    let freshness = FreshnessChecker::default();
    let mut worker = Worker::new(
        "user".into(),
        0,
        [user.clone(), guest, user.clone(), user.clone()],
        [world.gateway.base.clone(), second.base.clone()],
        false,
        freshness.clone(),
        Vec::new(),
    );

    // Only a quiet table is loaded by the lease, so each try has a new one.
    let mut n = 0;
    eventually("a load is old", async || {
        n += 1;
        let (name, label) = (format!("t{n}"), format!("job-{n}"));
        user.create(&name).await;
        for replica in &worker.replicas {
            user.at(replica).wait_until_leased(&name).await;
        }
        let client = user.with("x-carbon-operation-id", &label);
        worker.append(&client, &[name], n, &label).await;
        !freshness.old_loads().is_empty()
    })
    .await;

    eventually("a guest is let in", async || {
        n += 1;
        // The checker takes a run that is nearly all refusals for a broken one.
        let is_refusal = |observation: &Observation| observation.outcome == Outcome::Refusal;
        worker.observations.retain(|one| !is_refusal(one));
        worker.revoke_and_try("t1", format!("job-{n}")).await;
        worker.observations.iter().any(was_let_in)
    })
    .await;

    let findings = checker::check(&world, &worker.observations).await;
    let is_expected = |finding: &String| finding.starts_with("let in after a revoke");
    assert!(findings.iter().any(is_expected), "{findings:?}");
}
