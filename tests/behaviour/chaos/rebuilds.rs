//! Each client rebuilds a table of its own as dbt does, and undoes some of those runs.

use super::worker::{Effect, Observation, Outcome, RETRY_PAUSE_MS, Worker};
use crate::support::*;

pub const SCHEMA: &str = "marts";
const TABLES: &str = "~/namespaces/marts/tables";

/// What a client knows of its table.
#[derive(Default)]
pub struct RebuiltTable {
    /// The runs that have not been undone, oldest first, each with the snapshot that it built.
    runs: Vec<(String, i64)>,
    rebuilds: usize,
    undos: usize,
    findings: Vec<String>,
}

/// Gives each client its first table, and its reader a grant on that table alone.
pub async fn prepare(world: &World, user: &str) -> Client {
    world.admin.post(TABLES, &table(user)).await.is(200);
    world
        .principal(
            &format!("{user}-reader"),
            &[("viewer", &["main", SCHEMA, user])],
        )
        .await
}

impl Worker {
    pub async fn rebuild(&mut self, client: &Client, n: i64, label: String) -> Option<()> {
        let name = self.name.clone();
        let built = format!("new-{n}");
        let backup = format!("old-{n}");
        let staged = self
            .answer_if_success(
                client,
                "POST",
                TABLES,
                &with(table(&built), &json!({"stage-create": true})),
            )
            .await?;
        let (outcome, _) = self
            .send_with_resends(
                client,
                "POST",
                &format!("{TABLES}/{built}"),
                &commit_staged(&staged, 2 * n),
            )
            .await;
        self.observations.push(Observation {
            outcome,
            effect: Effect::Snapshot(2 * n, label.clone(), name.clone()),
        });
        (outcome == Outcome::Success).then_some(())?;

        let once = client.with("idempotency-key", &label);
        let ident = |name: &str| json!({"namespace": [SCHEMA], "name": name});
        for (from, to) in [(&name, &backup), (&built, &name)] {
            let rename = json!({"source": ident(from), "destination": ident(to)});
            self.until_done(&once, "POST", "~/tables/rename", &rename)
                .await;
        }
        self.until_done(&once, "DELETE", &format!("{TABLES}/{backup}"), &Value::Null)
            .await;
        self.rebuilt.runs.push((label, 2 * n));
        self.rebuilt.rebuilds += 1;
        self.check_rebuilt_table("a rebuild").await;
        Some(())
    }

    pub async fn undo_rebuild(&mut self) -> Option<()> {
        let (label, _) = self.rebuilt.runs.pop()?;
        let user = self.user.clone();
        let path = format!("@/operations/{label}/undo");
        let dry_run = json!({"dry_run": true, "partial": true, "force": true});
        let (outcome, plan) = self.send_with_resends(&user, "POST", &path, &dry_run).await;
        // A run from before a restore is undone only on request, since the ledger may lack some of it.
        let insists =
            outcome != Outcome::Success || plan["impossible"].to_string().contains("was restored");
        self.until_done(
            &user,
            "POST",
            &path,
            &json!({"partial": insists, "force": insists}),
        )
        .await;
        self.rebuilt.undos += 1;
        self.check_rebuilt_table("an undo").await;
        Some(())
    }

    /// Sends a request until it succeeds. Only a fault may be able to stop it, and it must be safe
    /// to repeat.
    async fn until_done(&mut self, client: &Client, method: &str, path: &str, body: &Value) {
        let mut refusal = Value::Null;
        for _ in 0..200 {
            match self.send_with_resends(client, method, path, body).await {
                (Outcome::Success, _) => return,
                (Outcome::Refusal, answer) => refusal = answer,
                (Outcome::Unknown, _) => {}
            }
            pause(RETRY_PAUSE_MS).await;
        }
        self.rebuilt
            .findings
            .push(format!("{method} {path} {body} never succeeded: {refusal}"));
    }

    /// Checks that on each replica the reader gets the table of the latest run that has not been
    /// undone.
    async fn check_rebuilt_table(&mut self, step: &str) {
        while !self.is_confirmed() {
            pause(50).await;
        }
        let expected = self.rebuilt.runs.last().map(|(_, snapshot)| *snapshot);
        for replica in &self.replicas {
            let loaded = self
                .reader
                .at(replica)
                .get(&format!("{TABLES}/{}", self.name))
                .await;
            let head = loaded.json["metadata"]["refs"]["main"]["snapshot-id"].as_i64();
            let is_wrong =
                matches!(loaded.status, 403 | 404) || (loaded.status == 200 && head != expected);
            self.rebuilt.findings.extend(is_wrong.then(|| {
                format!(
                    "after {step}, {} is {} at {head:?}, and not at {expected:?}",
                    self.name, loaded.status
                )
            }));
        }
    }
}

pub fn check(rebuilt_tables: Vec<RebuiltTable>) -> Vec<String> {
    let rebuilds: usize = rebuilt_tables.iter().map(|rebuilt| rebuilt.rebuilds).sum();
    let undos: usize = rebuilt_tables.iter().map(|rebuilt| rebuilt.undos).sum();
    println!("{rebuilds} tables were rebuilt, and {undos} of those runs undone");
    assert!(undos > 0, "no rebuild was undone");
    rebuilt_tables
        .into_iter()
        .flat_map(|rebuilt| rebuilt.findings)
        .collect()
}
