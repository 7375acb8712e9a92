//! Holds what clients were told against what the upstream has.

use std::collections::{BTreeMap, BTreeSet};

use super::worker::{Claim, Effect, Told};
use crate::support::*;

pub async fn check(world: &World, claims: &[Claim]) -> Vec<String> {
    let (stored, mut wrong) = (world.stored().await, Vec::new());
    let mut summaries = BTreeMap::new();
    for snapshot in stored.values().flat_map(snapshots) {
        let id = snapshot["snapshot-id"].as_i64().unwrap();
        wrong.extend(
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
    let committed =
        world.index.column("SELECT evidence FROM dataset_transactions WHERE status = 'committed'").await;
    let committed: BTreeSet<_> = committed.iter().flat_map(recorded).collect();
    let upstream: BTreeSet<_> = summaries.keys().copied().collect();
    wrong.extend(
        committed
            .symmetric_difference(&upstream)
            .map(|id| format!("the ledger and the upstream differ on snapshot {id}")),
    );

    let mut tally = BTreeMap::new();
    for claim in claims {
        let happened = match &claim.effect {
            Effect::Snapshot(id, operation, principal) => summaries.remove(id).is_some_and(|summary| {
                if summary["carbon.operation-id"] != *operation || summary["carbon.principal"] != *principal {
                    wrong.push(format!("signed as {summary}: {claim:?}"));
                }
                true
            }),
            Effect::Property(key) => properties.contains(key),
            Effect::AfterRevoke(key) => {
                if claim.told == Told::Success || properties.contains(key) {
                    wrong.push(format!("let in after a revoke: {claim:?}"));
                }
                false
            }
            Effect::Purge(key) => !properties.contains(key),
        };
        match (claim.told, happened) {
            (Told::Success, false) => wrong.push(format!("a success that is not upstream: {claim:?}")),
            (Told::Refusal, true) => wrong.push(format!("refused, but upstream: {claim:?}")),
            _ => {}
        }
        *tally.entry(claim.told).or_insert(0) += 1;
    }
    let revoked = claims.iter().filter(|claim| matches!(claim.effect, Effect::AfterRevoke(_))).count();
    assert!(revoked > 0, "no one tried anything after a revoke");
    wrong.extend(summaries.keys().map(|id| format!("no one sent snapshot {id}")));
    println!(
        "{tally:?}; {revoked} tries after a revoke; {} tables and {} snapshots upstream",
        stored.len(),
        upstream.len()
    );
    assert!(
        tally[&Told::Success] > claims.len() / 10 && tally[&Told::Refusal] > 0,
        "the run proved little: {tally:?}"
    );
    wrong
}
