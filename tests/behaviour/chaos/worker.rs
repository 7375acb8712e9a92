//! One client of the run. It resends as DuckDB does, and notes what it was last told.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Instant;

use tokio::sync::RwLock;

use super::freshness::FreshnessChecker;
use super::rebuilds::{self, RebuiltTable};
use super::{late, rebased, tables};
use crate::support::*;

/// The pause before a request whose resends all failed is sent anew. It lets a busy replica catch up.
pub const RETRY_PAUSE_MS: u64 = 250;

/// What a client was told in the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Success,
    Refusal,
    Unknown,
}

/// What a request does upstream if it takes effect.
#[derive(Debug)]
pub enum Effect {
    /// With the operation id and the principal that it must be signed with.
    Snapshot(i64, String, String),
    /// A table property with this key is set.
    Property(String),
    /// The table with this property is gone.
    Purge(String),
    /// A read, or a commit of the property with this key, by a principal whose grant is gone.
    AfterRevoke(String),
}

/// A request's outcome, which the checker compares with whether its effect is upstream.
#[derive(Debug)]
pub struct Observation {
    pub outcome: Outcome,
    pub effect: Effect,
}

pub struct Worker {
    random: fastrand::Rng,
    pub name: String,
    pub user: Client,
    /// The principal `<name>-guest`, whom this worker lets in and out.
    guest: Client,
    /// Whether the guest has had its grant revoked.
    is_revoked: bool,
    /// Until when, by the answers so far, a replica may serve reads without this worker's changes.
    stale_until_ms: i64,
    spark: Client,
    /// The principal `<name>-reader`, who may read only the table that this worker rebuilds.
    pub reader: Client,
    pub rebuilt: RebuiltTable,
    pub replicas: [String; 2],
    blind_resends: bool,
    pub observations: Vec<Observation>,
    freshness: FreshnessChecker,
    /// The gateways' settings, for fleet commands.
    settings: Vec<(String, String)>,
}

impl Worker {
    pub fn new(
        name: String,
        seed: u64,
        [user, guest, spark, reader]: [Client; 4],
        replicas: [String; 2],
        blind_resends: bool,
        freshness: FreshnessChecker,
        settings: Vec<(String, String)>,
    ) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            name,
            user,
            guest,
            is_revoked: false,
            stale_until_ms: 0,
            spark,
            reader,
            rebuilt: RebuiltTable::default(),
            replicas,
            blind_resends,
            observations: Vec::new(),
            freshness,
            settings,
        }
    }

    pub async fn work(mut self, begun: &AtomicI64, operations: i64, gate: &RwLock<()>) -> Self {
        loop {
            let _at_work = gate.read().await;
            let n = begun.fetch_add(1, Ordering::Relaxed);
            if n >= operations {
                return self;
            }
            let name = format!("t{}", self.random.i64(0..tables(operations)));
            let label = format!("job-{n}");
            let client = self.user.with("x-carbon-operation-id", &label);
            match self.random.u32(..110) {
                _ if late::is_due(n) => drop(self.append_late(&client, n, label).await),
                100..106 => drop(self.rebuild(&client, n, label).await),
                106.. => drop(self.undo_rebuild().await),
                0..5 => self.revoke_and_try(&name, label).await,
                5..8 => {
                    self.unregister_and_register(&client.with("idempotency-key", &label), label)
                        .await;
                }
                8..12 => drop(self.go_back(&client, label).await),
                12..25 => drop(self.append(&client, &[name], n, &label).await),
                25..35 => drop(
                    self.append_stale(&client, n / rebased::OPERATIONS_A_TABLE, label)
                        .await,
                ),
                35..50 => {
                    let other = format!("t{}", self.random.i64(0..tables(operations)));
                    self.append(&client, &[name, other], n, &label).await;
                }
                50..62 => self.append_by_spark(name, n).await,
                62..70 => {
                    let outcome = self
                        .send_with_resends(
                            &client.with("idempotency-key", &label),
                            "POST",
                            &format!("$/{name}"),
                            &set_property(&label, ""),
                        )
                        .await
                        .0;
                    self.observations.push(Observation {
                        outcome,
                        effect: Effect::Property(label),
                    });
                }
                70..80 => {
                    self.create_and_maybe_purge(&client.with("idempotency-key", &label), label)
                        .await;
                }
                80..88 => self.create_staged(&client, n, label).await,
                88..94 => {
                    let schema = ["sales", "aside"][self.random.usize(..2)];
                    let away = json!({"namespace": [schema], "name": label});
                    self.send_with_resends(
                        &client,
                        "POST",
                        "~/tables/rename",
                        &json!({"source": ident(&name), "destination": away}),
                    )
                    .await;
                    self.retry_until_known(
                        "~/tables/rename",
                        &json!({"source": away, "destination": ident(&name)}),
                    )
                    .await;
                }
                _ => self.drop_and_undrop(&name).await,
            }
        }
    }

    /// Whether every replica must by now show the changes that this worker was answered for.
    pub fn is_confirmed(&self) -> bool {
        now_ms() > self.stale_until_ms
    }

    fn any_replica(&mut self, client: &Client) -> Client {
        client.at(&self.replicas[self.random.usize(..2)])
    }

    pub async fn send_with_resends(
        &mut self,
        client: &Client,
        method: &str,
        path: &str,
        body: &Value,
    ) -> (Outcome, Value) {
        let mut body = body.to_string();
        for resends_left in (0..4).rev() {
            let reply = self
                .any_replica(client)
                .send(
                    method,
                    path,
                    if body.trim() == "null" {
                        String::new()
                    } else {
                        body.clone()
                    },
                )
                .await;
            self.stale_until_ms = self.stale_until_ms.max(stale_until_ms(&reply).unwrap_or(0));
            match reply.status {
                200..300 => return (Outcome::Success, reply.json),
                0 | 408 | 429 | 500.. if resends_left > 0 => pause(30).await,
                // Only a commit that leaves evidence is promised a true 503 after an earlier attempt.
                503 if !body.contains("add-snapshot") => break,
                400..500 | 503 if reply.header("x-fault").is_empty() => {
                    return (Outcome::Refusal, reply.json);
                }
                _ => break,
            }
            body += if self.blind_resends { " " } else { "" };
        }
        (Outcome::Unknown, Value::Null)
    }

    /// Sends a request until its outcome is known. It is for steps that put things back, so that
    /// the run keeps its tables.
    async fn retry_until_known(&mut self, path: &str, body: &Value) {
        while self
            .send_with_resends(&self.user.clone(), "POST", path, body)
            .await
            .0
            == Outcome::Unknown
        {
            pause(RETRY_PAUSE_MS).await;
        }
    }

    pub async fn append(
        &mut self,
        client: &Client,
        names: &[String],
        n: i64,
        operation: &str,
    ) -> Option<()> {
        let mut changes = Vec::new();
        let mut bases = Vec::new();
        for (id, name) in (2 * n..).zip(names) {
            let loaded = self.load(client, name).await?;
            changes.push((name.as_str(), append(&loaded, id)));
            bases.push(loaded);
        }
        let (outcome, _) = match &changes[..] {
            [(name, commit)] => {
                self.send_with_resends(client, "POST", &format!("$/{name}"), commit)
                    .await
            }
            _ => {
                self.send_with_resends(
                    client,
                    "POST",
                    "~/transactions/commit",
                    &transaction(&changes),
                )
                .await
            }
        };
        bases
            .iter()
            .filter(|_| outcome == Outcome::Success)
            .for_each(|base| self.freshness.append(base));
        let observations = (2 * n..).take(names.len()).map(|id| Observation {
            outcome,
            effect: Effect::Snapshot(id, operation.into(), self.name.clone()),
        });
        self.observations.extend(observations.collect::<Vec<_>>());
        self.load(client, &names[0]).await.map(drop)
    }

    /// Sends three appends with real files at once, all from one load.
    async fn append_stale(&mut self, client: &Client, table: i64, label: String) -> Option<()> {
        let path = format!("$/r{table}");
        let loaded = self.load(client, &format!("r{table}")).await?;
        let sending = [(); 3].map(|()| self.fork()).map(async |mut twin| {
            let mut commit = manifests::insertion(&loaded, &[1]).await;
            let id = manifests::snapshot_in(&mut commit)["snapshot-id"]
                .as_i64()
                .unwrap();
            let outcome = twin
                .send_with_resends(client, "POST", &path, &commit)
                .await
                .0;
            Observation {
                outcome,
                effect: Effect::Snapshot(id, label.clone(), twin.name),
            }
        });
        let observations = futures_util::future::join_all(sending).await;
        self.observations.extend(observations);
        Some(())
    }

    fn fork(&mut self) -> Self {
        let name = self.name.clone();
        let clients = [
            self.user.clone(),
            self.guest.clone(),
            self.spark.clone(),
            self.reader.clone(),
        ];
        let replicas = self.replicas.clone();
        let freshness = self.freshness.clone();
        Self::new(
            name,
            self.random.u64(..),
            clients,
            replicas,
            self.blind_resends,
            freshness,
            Vec::new(),
        )
    }

    async fn load(&mut self, client: &Client, name: &str) -> Option<Value> {
        let began = Instant::now();
        let snapshots = ["all", "refs"][self.random.usize(..2)];
        let loaded = self
            .answer_if_success(
                client,
                "GET",
                &format!("$/{name}?snapshots={snapshots}"),
                &Value::Null,
            )
            .await?;
        self.freshness.check_load(began, &loaded);
        Some(loaded)
    }

    pub async fn answer_if_success(
        &mut self,
        client: &Client,
        method: &str,
        path: &str,
        body: &Value,
    ) -> Option<Value> {
        let (outcome, answer) = self.send_with_resends(client, method, path, body).await;
        (outcome == Outcome::Success).then_some(answer)
    }

    /// Commits to a new table, and takes it back to its first metadata file by a register or a repair.
    async fn go_back(&mut self, client: &Client, name: String) -> Option<()> {
        let path = format!("$/{name}");
        let once = client.with("idempotency-key", &name);
        let first = self
            .answer_if_success(&once, "POST", "$", &table(&name))
            .await?["metadata-location"]
            .take();
        self.expect_everywhere("commit", &path, &first).await;
        let second = self
            .answer_if_success(&once, "POST", &path, &set_property("a", "b"))
            .await?["metadata-location"]
            .take();
        // A replica that cannot confirm the caller's grants answers a resend with no file.
        if !second.as_str().unwrap().starts_with("icefront://commits/") {
            self.expect_everywhere("commit", &path, &second).await;
        }
        if self.random.bool() {
            let request = json!({"name": name, "metadata-location": first, "overwrite": true});
            self.answer_if_success(client, "POST", "~/namespaces/sales/register", &request)
                .await?;
            self.expect_everywhere("register", &path, &first).await;
        } else {
            let mut repair = process::command(&self.settings);
            repair.args([
                "repair",
                "sort-orders",
                &format!("main.sales.{name}"),
                "--workspace",
                "acme",
                "--apply",
            ]);
            repair.args(["--back-to", first.as_str().unwrap()]);
            process::finish(repair).await.0.then_some(())?;
            self.expect_everywhere("repair", &path, &first).await;
        }
        Some(())
    }

    async fn expect_everywhere(&self, step: &str, path: &str, file: &Value) {
        for replica in &self.replicas {
            let loaded = self.user.at(replica).get(path).await;
            if loaded.status == 200 {
                self.freshness.check_file(step, &loaded.json, file);
            }
        }
    }

    async fn append_by_spark(&mut self, name: String, n: i64) {
        let id = format!("operation-{n}");
        let opening = json!({"id": id, "targets": [["main", "sales", name]], "executor": "spark", "once": true});
        if self
            .send_with_resends(&self.user.clone(), "POST", "@/operations", &opening)
            .await
            .0
            == Outcome::Success
        {
            self.append(&self.spark.clone(), &[name], n, &id).await;
        }
        self.retry_until_known(&format!("@/operations/{id}/close"), &json!({}))
            .await;
    }

    async fn create_and_maybe_purge(&mut self, client: &Client, label: String) {
        let (outcome, _) = self
            .send_with_resends(
                client,
                "POST",
                "$",
                &with(table(&label), &json!({"properties": {&label: ""}})),
            )
            .await;
        if outcome == Outcome::Success && self.random.u32(..4) > 0 {
            let (outcome, _) = self
                .send_with_resends(
                    client,
                    "DELETE",
                    &format!("$/{label}?purgeRequested=true"),
                    &Value::Null,
                )
                .await;
            self.observations.push(Observation {
                outcome,
                effect: Effect::Purge(label),
            });
        } else {
            self.observations.push(Observation {
                outcome,
                effect: Effect::Property(label),
            });
        }
    }

    /// Revokes the guest's grant, and tries to use it. A write must be refused on every replica at
    /// once. So must a read, or else from the time that the revoke's answer gives.
    pub async fn revoke_and_try(&mut self, table: &str, label: String) {
        let user = self.user.clone();
        let guest = self.guest.clone();
        let path = format!("$/{table}");
        if self.is_revoked {
            if !self.is_confirmed() {
                return self.try_to_write(&path, label).await;
            }
            let outcome = self
                .send_with_resends(&guest, "GET", &path, &Value::Null)
                .await
                .0;
            self.observations.push(Observation {
                outcome,
                effect: Effect::AfterRevoke(format!("{label} read")),
            });
        }
        let grant = json!({"principal": format!("{}-guest", self.name), "privilege": "editor", "on": SALES});
        self.send_with_resends(&user, "POST", "@/grants", &grant)
            .await;
        self.send_with_resends(&guest, "GET", &path, &Value::Null)
            .await;
        while self
            .send_with_resends(&user, "DELETE", "@/grants", &grant)
            .await
            .0
            != Outcome::Success
        {
            pause(RETRY_PAUSE_MS).await;
        }
        self.is_revoked = true;
        if self.is_confirmed() {
            for (number, replica) in self.replicas.iter().enumerate() {
                let is_allowed = guest.at(replica).get(&path).await.status == 200;
                self.observations.push(Observation {
                    outcome: if is_allowed {
                        Outcome::Success
                    } else {
                        Outcome::Refusal
                    },
                    effect: Effect::AfterRevoke(format!("{label} read at once on {number}")),
                });
            }
        }
        self.try_to_write(&path, label).await;
    }

    async fn try_to_write(&mut self, path: &str, label: String) {
        let outcome = self
            .send_with_resends(&self.guest.clone(), "POST", path, &set_property(&label, ""))
            .await
            .0;
        self.observations.push(Observation {
            outcome,
            effect: Effect::AfterRevoke(label),
        });
    }

    async fn unregister_and_register(&mut self, client: &Client, label: String) {
        self.send_with_resends(
            client,
            "POST",
            "$",
            &with(table(&label), &json!({"properties": {&label: ""}})),
        )
        .await;
        let (outcome, last) = self
            .send_with_resends(
                &self.user.clone(),
                "POST",
                &format!("$/{label}/unregister"),
                &json!({}),
            )
            .await;
        if outcome == Outcome::Success {
            let request = json!({"name": format!("{label}-again"), "metadata-location": last["metadata-location"]});
            let outcome = self
                .send_with_resends(client, "POST", "~/namespaces/sales/register", &request)
                .await
                .0;
            self.observations.push(Observation {
                outcome,
                effect: Effect::Property(label),
            });
        }
    }

    /// Creates a table in stages. Operations that are close in the run use the same name, so some
    /// of them lose it.
    async fn create_staged(&mut self, client: &Client, n: i64, label: String) {
        let name = format!("staged{}", n / 50);
        if let (Outcome::Success, staged) = self
            .send_with_resends(
                client,
                "POST",
                "$",
                &with(table(&name), &json!({"stage-create": true})),
            )
            .await
        {
            let (outcome, _) = self
                .send_with_resends(
                    client,
                    "POST",
                    &format!("$/{name}"),
                    &commit_staged(&staged, 2 * n),
                )
                .await;
            self.observations.push(Observation {
                outcome,
                effect: Effect::Snapshot(2 * n, label, self.name.clone()),
            });
        }
    }

    async fn drop_and_undrop(&mut self, name: &str) {
        let user = self.user.clone();
        self.send_with_resends(&user, "DELETE", &format!("$/{name}"), &Value::Null)
            .await;
        let listed = self
            .send_with_resends(&user, "GET", "@/dropped", &Value::Null)
            .await
            .1;
        let all = listed["dropped"].as_array().into_iter().flatten();
        for dropped in all.filter(|dropped| dropped["dataset"][1] != rebuilds::SCHEMA) {
            self.retry_until_known(
                &format!("@/dropped/{}/undrop", dropped["id"].as_str().unwrap()),
                &json!({}),
            )
            .await;
        }
    }
}
