//! Each client rebuilds a table of its own as dbt does, and undoes some of those runs.

use super::worker::{Claim, Effect, Told, Worker};
use crate::support::*;

pub const SCHEMA: &str = "marts";
const TABLES: &str = "~/namespaces/marts/tables";

/// What a client knows of its table.
#[derive(Default)]
pub struct Mart {
    /// The runs that have not been undone, oldest first, each with the snapshot that it built.
    runs: Vec<(String, i64)>,
    rebuilds: usize,
    undos: usize,
    wrong: Vec<String>,
}

/// Gives each client its first table, and its reader a grant on that table alone.
pub async fn prepare(world: &World, user: &str) -> Client {
    world.admin.post(TABLES, &table(user)).await.is(200);
    world.principal(&format!("{user}-reader"), &[("viewer", &["main", SCHEMA, user])]).await
}

impl Worker {
    pub async fn rebuild(&mut self, client: &Client, n: i64, label: String) -> Option<()> {
        let name = self.name.clone();
        let built = format!("new-{n}");
        let backup = format!("old-{n}");
        let staged = self
            .succeed(client, "POST", TABLES, &with(table(&built), &json!({"stage-create": true})))
            .await?;
        let (told, _) =
            self.ask(client, "POST", &format!("{TABLES}/{built}"), &end_stage(&staged, 2 * n)).await;
        self.claims.push(Claim { told, effect: Effect::Snapshot(2 * n, label.clone(), name.clone()) });
        (told == Told::Success).then_some(())?;

        let once = client.with("idempotency-key", &label);
        let ident = |name: &str| json!({"namespace": [SCHEMA], "name": name});
        for (from, to) in [(&name, &backup), (&built, &name)] {
            let rename = json!({"source": ident(from), "destination": ident(to)});
            self.until_done(&once, "POST", "~/tables/rename", &rename).await;
        }
        self.until_done(&once, "DELETE", &format!("{TABLES}/{backup}"), &Value::Null).await;
        self.mart.runs.push((label, 2 * n));
        self.mart.rebuilds += 1;
        self.check_mart("a rebuild").await;
        Some(())
    }

    pub async fn undo_rebuild(&mut self) -> Option<()> {
        let (label, _) = self.mart.runs.pop()?;
        let (user, path) = (self.user.clone(), format!("@/operations/{label}/undo"));
        let dry_run = json!({"dry_run": true, "partial": true, "force": true});
        let (told, plan) = self.ask(&user, "POST", &path, &dry_run).await;
        // A run from before a restore is undone only on request, since the ledger may lack some of it.
        let insists = told != Told::Success || plan["impossible"].to_string().contains("was restored");
        self.until_done(&user, "POST", &path, &json!({"partial": insists, "force": insists})).await;
        self.mart.undos += 1;
        self.check_mart("an undo").await;
        Some(())
    }

    /// For a step that only a fault can stop, and that is safe to ask for again.
    async fn until_done(&mut self, client: &Client, method: &str, path: &str, body: &Value) {
        let mut refusal = Value::Null;
        for _ in 0..200 {
            match self.ask(client, method, path, body).await {
                (Told::Success, _) => return,
                (Told::Refusal, answer) => refusal = answer,
                (Told::Unknown, _) => {}
            }
            pause(50).await;
        }
        self.mart.wrong.push(format!("{method} {path} {body} never succeeded: {refusal}"));
    }

    /// On each replica, the reader must get the table of the latest run that has not been undone.
    async fn check_mart(&mut self, step: &str) {
        let expected = self.mart.runs.last().map(|(_, snapshot)| *snapshot);
        for replica in &self.replicas {
            let loaded = self.reader.at(replica).get(&format!("{TABLES}/{}", self.name)).await;
            let head = loaded.json["metadata"]["refs"]["main"]["snapshot-id"].as_i64();
            let is_wrong = matches!(loaded.status, 403 | 404) || (loaded.status == 200 && head != expected);
            self.mart.wrong.extend(is_wrong.then(|| {
                format!(
                    "after {step}, {} is {} at {head:?}, and not at {expected:?}",
                    self.name, loaded.status
                )
            }));
        }
    }
}

pub fn check(marts: Vec<Mart>) -> Vec<String> {
    let rebuilds: usize = marts.iter().map(|mart| mart.rebuilds).sum();
    let undos: usize = marts.iter().map(|mart| mart.undos).sum();
    println!("{rebuilds} tables were rebuilt, and {undos} of those runs undone");
    assert!(undos > 0, "no rebuild was undone");
    marts.into_iter().flat_map(|mart| mart.wrong).collect()
}
