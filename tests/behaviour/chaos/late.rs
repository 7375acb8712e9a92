//! Commits that reach the upstream long after the gateway has given up on them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::worker::{Effect, Observation, Outcome, Worker};
use crate::support::*;

const EVERY: i64 = 100;
/// How long a commit is held back. It is longer than the run's `commits.wait` and
/// `upstream.timeout` together.
const DELAY_MS: u64 = 7000;

/// Whether this operation makes a late commit. The first few all do, so that faults cannot stop every one of a short run.
pub fn is_due(n: i64) -> bool {
    n < 8 || n % EVERY == 0
}

/// The commits that the proxy holds back. It keeps the time at which the last of them goes on.
#[derive(Clone)]
pub struct LateCommits(Arc<Mutex<Instant>>);

impl LateCommits {
    /// Has the proxy hold back each commit that asks for it, in the form that it names.
    pub fn at(proxy: &Proxy) -> Self {
        let late_commits = Self(Arc::new(Mutex::new(Instant::now())));
        let until = late_commits.clone();
        proxy.rule(move |request| {
            let form = if request.body.contains("-icefront-") {
                "rebased"
            } else {
                "as-sent"
            };
            (request.is_commit() && request.body.contains(&format!(r#""late":"{form}""#))).then(
                || {
                    *until.0.lock().unwrap() =
                        Instant::now() + Duration::from_millis(DELAY_MS + 500);
                    Fault::StallBefore(DELAY_MS)
                },
            )
        });
        late_commits
    }

    /// Waits until each has arrived, and the ledger has found those that landed.
    pub async fn arrived(&self, world: &World) {
        let until = || *self.0.lock().unwrap();
        while until() > Instant::now() {
            pause(100).await;
        }
        world.wait_until_settled().await;
        let landed: BTreeSet<_> = world
            .upstream_tables()
            .await
            .values()
            .flat_map(snapshot_ids)
            .collect();
        let has_landed = |evidence: &String| {
            let evidence: Value = serde_json::from_str(evidence).unwrap();
            evidence["snapshots"][0]["id"]
                .as_i64()
                .is_some_and(|id| landed.contains(&id))
        };
        let watched = "SELECT evidence FROM dataset_transactions WHERE status = 'unverifiable'";
        eventually("the ledger has found each late commit", async || {
            !world.index.column(watched).await.iter().any(has_landed)
        })
        .await;
        let waiting = "SELECT id FROM feed_queue WHERE commit_id IS NULL \
                       OR commit_id IN (SELECT commit_id FROM dataset_transactions WHERE status = 'committed')";
        eventually("no change waits for a watched commit", async || {
            world.index.column(waiting).await.is_empty()
        })
        .await;
    }
}

impl Worker {
    /// Appends twice to a new table. The second is held back: as it was sent, or if it is stale, once it is rebased.
    pub async fn append_late(&mut self, client: &Client, n: i64, label: String) -> Option<()> {
        let name = format!("late{n}");
        let path = format!("$/{name}");
        let new = with(
            table(&name),
            &json!({"properties": {"icefront.rebase-appends": self.name}}),
        );
        let mut base = self
            .answer_if_success(&client.with("idempotency-key", &name), "POST", "$", &new)
            .await?;
        let is_stale = (n + n / EVERY) % 2 == 0;
        for late in ["no", if is_stale { "rebased" } else { "as-sent" }] {
            let mut commit = manifests::insertion(&base, &[1]).await;
            let snapshot = manifests::snapshot_in(&mut commit);
            snapshot["summary"]["late"] = late.into();
            let effect = Effect::Snapshot(
                snapshot["snapshot-id"].as_i64().unwrap(),
                label.clone(),
                self.name.clone(),
            );
            let (outcome, answer) = self.send_with_resends(client, "POST", &path, &commit).await;
            self.observations.push(Observation { outcome, effect });
            (outcome == Outcome::Success).then_some(())?;
            base = if is_stale { base } else { answer };
        }
        Some(())
    }
}

/// Checks that each table that a late commit has landed in still has the files of all its rows.
pub async fn check(world: &World) -> Vec<String> {
    let mut findings = Vec::new();
    let mut landed = 0;
    for name in world
        .index
        .column("SELECT name FROM datasets WHERE name LIKE 'late%' AND state = 'active'")
        .await
    {
        let appends = snapshots(&world.admin.load(&name).await["metadata"]).len();
        let sample = world.admin.sample(&name).await;
        let rows = sample.json["rows"].as_array().map(Vec::len);
        findings.extend(
            (rows != Some(appends))
                .then(|| format!("{name} has {appends} appends, and reads as {}", sample.text)),
        );
        landed += usize::from(appends == 2);
    }
    println!("{landed} commits landed late");
    assert!(landed > 0, "no commit landed late");
    findings
}
