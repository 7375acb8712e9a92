//! A seeded run in which maintenance races real appends, deletes, branches, tags, undos, rebuilds
//! and killed workers. After each step, every snapshot that is listed must read whole, with the rows
//! that a plain model gives.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::support::maintenance::{MAINTAINING, ruthless};
use crate::support::manifests::{insertion, snapshot_in};
use crate::support::process::Replica;
use crate::support::rows::*;
use crate::support::undo::undo;
use crate::support::*;

const SETTINGS: &[(&str, &str)] = &[
    ("worker.threads", "0"),
    ("worker.lease", "2s"),
    ("maintenance.interval", "20ms"),
    ("maintenance.grace", "100ms"),
    // A writer's files are orphans until its commit is sent.
    ("maintenance.orphan_age", "1min"),
    ("reconciler.interval", "20ms"),
    ("commits.wait", "2s"),
    ("upstream.timeout", "2s"),
];

type Rows = BTreeSet<i64>;

struct Run {
    world: World,
    workers: [Replica; 2],
    random: fastrand::Rng,
    next_id: i64,
    /// The rows of each ref, and of each snapshot that a writer has made.
    refs: BTreeMap<String, Rows>,
    written: HashMap<i64, Rows>,
    /// The label of the last commit to `main`, and the rows before it.
    last: Option<(String, Rows)>,
    done: BTreeMap<&'static str, usize>,
}

#[derive(Clone, Copy)]
enum Change {
    Append,
    Delete,
    DeleteByKey,
}

impl Run {
    async fn start(seed: u64) -> Self {
        let (world, _) = World::with_orders(&[MAINTAINING, SETTINGS].concat()).await;
        let setting = json!({"on": SALES, "keep": "1s", "min_snapshots": 3, "orphans": "delete"});
        world.admin.put("@/maintenance", &setting).await.is(204);
        let mut run = Self {
            workers: [world.worker().await, world.worker().await],
            world,
            random: fastrand::Rng::with_seed(seed),
            next_id: 0,
            refs: BTreeMap::new(),
            written: HashMap::new(),
            last: None,
            done: BTreeMap::new(),
        };
        run.write("main", Change::Append).await;
        run
    }

    async fn step(&mut self) {
        let other = ["tag", "branch"][self.random.usize(..2)];
        let (what, is_done) = match self.random.u32(..100) {
            0..45 => ("append", self.write("main", Change::Append).await),
            45..55 => ("delete", self.write("main", Change::Delete).await),
            55..62 => (
                "delete by key",
                self.write("main", Change::DeleteByKey).await,
            ),
            62..67 => (
                "append to a branch",
                self.write("branch", Change::Append).await,
            ),
            67..74 => ("set a ref", self.set_ref(other).await),
            74..79 => ("remove a ref", self.remove_ref(other).await),
            79..87 => ("undo", self.undo().await),
            87..89 => ("rebuild", self.rebuild().await),
            89..92 => ("kill", self.kill_a_worker().await),
            _ => {
                self.world.admin.queue_maintenance(&ruthless()).await;
                ("ask", true)
            }
        };
        *self.done.entry(what).or_default() += usize::from(is_done);
    }

    /// Sends a commit, which may lose to maintenance or to the lock of a killed worker.
    async fn send(&self, client: &Client, commit: &Value) -> bool {
        loop {
            let reply = client.post("$/orders", commit).await;
            match reply.status {
                200 => return true,
                400 | 409 | 503 => return false,
                // Sending it again finds out.
                500 => pause(50).await,
                _ => panic!("{}", reply.text),
            }
        }
    }

    async fn write(&mut self, branch: &str, change: Change) -> bool {
        let before = self.refs.get(branch).cloned();
        let Some(before) = before.or((branch == "main").then(Rows::new)) else {
            return false;
        };
        let loaded = self.world.admin.load("orders").await;
        let mut after = before.clone();
        let new_ids = [self.next_id, self.next_id + 1];
        self.next_id += 2;
        let victim = self.random.choice(&before).copied();

        // Its files may be gone by now, as for any writer that outlasts the grace.
        let (branch_name, table) = (branch.to_owned(), loaded.clone());
        let making = tokio::spawn(async move {
            Some(match change {
                Change::Append if branch_name == "main" => insertion(&table, &new_ids).await,
                Change::Append => insertion_on(&table, &branch_name, &new_ids).await,
                Change::Delete => deletion(&table, &[victim?]).await,
                Change::DeleteByKey => deletion_by_key(&table, &[victim?]).await,
            })
        });
        let Ok(Some(mut commit)) = making.await else {
            return false;
        };
        match change {
            Change::Append => after.extend(new_ids),
            _ => after.retain(|id| Some(*id) != victim),
        }

        pause(self.random.u64(..40)).await;
        let label = format!("write-{}", self.next_id);
        if !self.send(&self.world.admin.labelled(&label), &commit).await {
            return false;
        }
        let id = snapshot_in(&mut commit)["snapshot-id"].as_i64().unwrap();
        self.written.insert(id, after.clone());
        self.refs.insert(branch.to_owned(), after);
        if branch == "main" {
            self.last = (!before.is_empty()).then_some((label, before));
        }
        true
    }

    /// The tag is called `tag`, and the branch `branch`.
    async fn set_ref(&mut self, name: &str) -> bool {
        let Some(head) = self.world.admin.head("orders", "main").await else {
            return false;
        };
        let client = self
            .world
            .admin
            .with("idempotency-key", &uuid::Uuid::new_v4().to_string());
        let is_set = self.send(&client, &set_ref(name, name, head)).await;
        if is_set {
            self.refs.insert(name.to_owned(), self.refs["main"].clone());
        }
        is_set
    }

    async fn remove_ref(&mut self, name: &str) -> bool {
        self.refs.contains_key(name)
            && self.send(&self.world.admin, &remove_ref(name)).await
            && self.refs.remove(name).is_some()
    }

    async fn undo(&mut self) -> bool {
        let Some((label, before)) = self.last.take() else {
            return false;
        };
        let reply = undo(&self.world.admin, &label, json!({})).await;
        assert!(
            !reply.text.contains("With `force`") || reply.text.contains("expired"),
            "{}",
            reply.text
        );
        if reply.status == 200 {
            self.refs.insert("main".to_owned(), before);
        }
        reply.status == 200
    }

    async fn rebuild(&mut self) -> bool {
        if self.world.admin.delete("$/orders").await.status != 204 {
            return false;
        }
        self.world.admin.create("orders").await;
        self.refs.clear();
        self.last = None;
        self.write("main", Change::Append).await
    }

    async fn kill_a_worker(&mut self) -> bool {
        let position = self.random.usize(..2);
        self.workers[position].kill();
        self.workers[position] = self.world.worker().await;
        true
    }

    /// The rows of a snapshot. One of maintenance has its parent's, which the ledger knows even
    /// after that has expired.
    async fn modelled(&mut self, id: i64) -> Vec<i64> {
        if !self.written.contains_key(&id) {
            let mut parents = HashMap::new();
            let select = "SELECT evidence FROM dataset_transactions WHERE executor_name <> 'admin'";
            for evidence in self.world.index.column(select).await {
                let added = &serde_json::from_str::<Value>(&evidence).unwrap()["snapshots"][0];
                parents.extend(added["id"].as_i64().zip(added["parent"].as_i64()));
            }
            let mut ancestry = std::iter::successors(Some(id), |id| parents.get(id).copied());
            let rows = ancestry.find_map(|id| self.written.get(&id)).unwrap();
            self.written.insert(id, rows.clone());
        }
        Vec::from_iter(self.written[&id].clone())
    }

    async fn check(&mut self) {
        let loaded = self.world.admin.load("orders").await;
        for snapshot in snapshots(&loaded["metadata"]) {
            let id = snapshot["snapshot-id"].as_i64().unwrap();
            match read_ids(&snapshot) {
                Ok(ids) => assert_eq!(ids, self.modelled(id).await, "{snapshot}"),
                Err(error) => {
                    let listed = snapshot_ids(&self.world.admin.load("orders").await["metadata"]);
                    assert!(!listed.contains(&id), "{error}: {snapshot}");
                }
            }
        }
        for (name, rows) in self.refs.clone() {
            let id = loaded["metadata"]["refs"][&name]["snapshot-id"].as_i64();
            assert_eq!(
                self.modelled(id.unwrap()).await,
                Vec::from_iter(rows),
                "{name}"
            );
        }
    }
}

async fn run(seed: u64, steps: usize) {
    let mut run = Run::start(seed).await;
    for _ in 0..steps {
        run.step().await;
        run.check().await;
    }

    let mut totals = BTreeMap::new();
    for result in run.world.index.column("SELECT result FROM jobs").await {
        let report = &serde_json::from_str::<Value>(&result).unwrap()["tables"][0];
        for figure in [
            "files_compacted",
            "deletes_applied",
            "snapshots_expired",
            "files_deleted",
        ] {
            *totals.entry(figure).or_insert(0) += report[figure].as_u64().unwrap_or(0);
        }
    }
    let errors = "SELECT DISTINCT error FROM jobs WHERE error IS NOT NULL";
    let errors = run.world.index.column(errors).await;
    println!("{:?}; {totals:?}; jobs failed with {errors:#?}", run.done);
    assert!(
        totals.values().all(|total| *total > 0),
        "the run proved little"
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn maintenance_loses_nothing_in_a_short_run() {
    run(0, 120).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "takes minutes; .ci/run runs it"]
async fn maintenance_loses_nothing_in_a_long_run() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let steps = number("ICEFRONT_TEST_OPERATIONS", 10_000) / 4;
    run(number("ICEFRONT_TEST_SEED", 1) as u64, steps).await;
}
