//! Checks what clients were told against what the upstream has.

use std::collections::{BTreeMap, BTreeSet};

use super::worker::{Effect, Observation, Outcome};
use crate::support::*;

pub async fn check(world: &World, observations: &[Observation]) -> Vec<String> {
    let stored = world.upstream_tables().await;
    let mut findings = Vec::new();
    let mut summaries = BTreeMap::new();
    for snapshot in stored.values().flat_map(snapshots) {
        let id = snapshot["snapshot-id"].as_i64().unwrap();
        findings.extend(
            summaries
                .insert(id, snapshot["summary"].clone())
                .map(|_| format!("snapshot {id} is there twice")),
        );
    }
    let properties: BTreeSet<_> = stored
        .values()
        .filter_map(|table| table["properties"].as_object())
        .flat_map(|all| all.keys())
        .collect();
    let recorded = |evidence: &String| {
        let evidence: Value = serde_json::from_str(evidence).unwrap();
        evidence["snapshots"]
            .as_array()
            .unwrap()
            .iter()
            .map(|added| added["id"].as_i64().unwrap())
            .collect::<Vec<_>>()
    };
    let committed = world
        .index
        .column("SELECT evidence FROM dataset_transactions WHERE status = 'committed'")
        .await;
    let committed: BTreeSet<_> = committed.iter().flat_map(recorded).collect();
    let upstream: BTreeSet<_> = summaries.keys().copied().collect();
    findings.extend(
        committed
            .symmetric_difference(&upstream)
            .map(|id| format!("the ledger and the upstream differ on snapshot {id}")),
    );

    let mut tally = BTreeMap::new();
    for observation in observations {
        let happened = match &observation.effect {
            Effect::Snapshot(id, operation, principal) => {
                summaries.remove(id).is_some_and(|summary| {
                    if summary["carbon.operation-id"] != *operation
                        || summary["carbon.principal"] != *principal
                    {
                        findings.push(format!("signed as {summary}: {observation:?}"));
                    }
                    true
                })
            }
            Effect::Property(key) => properties.contains(key),
            Effect::AfterRevoke(key) => {
                if observation.outcome == Outcome::Success || properties.contains(key) {
                    findings.push(format!("let in after a revoke: {observation:?}"));
                }
                false
            }
            Effect::Purge(key) => !properties.contains(key),
        };
        match (observation.outcome, happened) {
            (Outcome::Success, false) => {
                findings.push(format!("a success that is not upstream: {observation:?}"));
            }
            (Outcome::Refusal, true) => {
                findings.push(format!("refused, but upstream: {observation:?}"));
            }
            _ => {}
        }
        *tally.entry(observation.outcome).or_insert(0) += 1;
    }
    let revoked = observations
        .iter()
        .filter(|observation| matches!(observation.effect, Effect::AfterRevoke(_)))
        .count();
    assert!(revoked > 0, "no one tried anything after a revoke");
    findings.extend(
        summaries
            .keys()
            .map(|id| format!("no one sent snapshot {id}")),
    );
    println!(
        "{tally:?}; {revoked} tries after a revoke; {} tables and {} snapshots upstream",
        stored.len(),
        upstream.len()
    );
    assert!(
        tally[&Outcome::Success] > observations.len() / 10 && tally[&Outcome::Refusal] > 0,
        "the run proved little: {tally:?}"
    );
    findings
}
