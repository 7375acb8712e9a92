//! Gateways with a worker, and asking for jobs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::manifests::{LOCAL, on_disk};
use super::process::{Replica, command};
use super::{Client, ORDERS, World, eventually, with};

/// Settings under which a worker runs, and deletes a file as soon as nothing reaches it.
pub const MAINTAINING: &[(&str, &str)] = &[
    LOCAL,
    ("worker.threads", "1"),
    ("maintenance.grace", "0s"),
    ("maintenance.orphan_age", "0s"),
    ("maintenance.interval", "300ms"),
];

/// Settings under which nothing asks the upstream but a job, and a job starts at once.
pub const NO_SURVEYS: &[(&str, &str)] = &[("reconciler.interval", "10min")];

/// The options by which all history expires, and orphans are deleted.
pub fn ruthless() -> Value {
    json!({"keep": "0s", "min_snapshots": 1, "orphans": "delete"})
}

/// The paths of all the files below a table's location.
pub fn stored_files(loaded: &Value) -> BTreeSet<PathBuf> {
    fn walk(folder: &Path, files: &mut BTreeSet<PathBuf>) {
        for entry in std::fs::read_dir(folder).unwrap() {
            match entry.unwrap().path() {
                inner if inner.is_dir() => walk(&inner, files),
                file => drop(files.insert(file)),
            }
        }
    }
    let mut files = BTreeSet::new();
    walk(&on_disk(&loaded["metadata"]["location"]), &mut files);
    files
}

/// How many of those have a name that ends so.
pub fn count_stored(loaded: &Value, ending: &str) -> usize {
    let files = stored_files(loaded).into_iter();
    files
        .filter(|file| file.to_str().unwrap().ends_with(ending))
        .count()
}

impl World {
    /// Returns a world with a worker, whose table `orders` has the ids from 1 to `appends`, each in
    /// a file of its own.
    pub async fn with_small_files(appends: i64, more: &[(&str, &str)]) -> Self {
        let (world, _) = Self::with_orders(&[MAINTAINING, more].concat()).await;
        for id in 1..=appends {
            world.admin.insert("orders", &[id]).await.is(200);
        }
        world
    }

    /// Waits until a survey has found a table that names another's file.
    pub async fn await_survey_of_an_import(&self) {
        eventually("an import has been noted", async || {
            let lenders = self.index.column("SELECT lender_id FROM borrowed_files");
            !lenders.await.is_empty()
        })
        .await;
    }

    /// Starts `icefront worker`. Its address has only probes and metrics.
    pub async fn worker(&self) -> Replica {
        let mut worker = command(&self.settings);
        worker.env("ICEFRONT__SERVER__OPERATOR_LISTEN", "127.0.0.1:0");
        worker.arg("worker");
        Replica::start(worker).await
    }
}

impl Client {
    /// Asks for maintenance of `orders`, unless `request` has another `on`. Returns the job's id.
    pub async fn queue_maintenance(&self, request: &Value) -> String {
        let request = with(json!({"on": ORDERS}), request);
        let queued = self.post("@/maintenance/run", &request).await.is(202);
        queued["job"].as_str().unwrap().to_owned()
    }

    /// Returns a job once it has ended.
    pub async fn ended_job(&self, id: &str) -> Value {
        let mut job = Value::Null;
        eventually("the job has ended", async || {
            job = self.get(&format!("@/jobs/{id}")).await.is(200);
            !job["ended_at"].is_null()
        })
        .await;
        job
    }

    /// Runs a job that must succeed, and returns its report on its first table.
    pub async fn maintain(&self, request: &Value) -> Value {
        let job = self.ended_job(&self.queue_maintenance(request).await).await;
        assert_eq!(job["status"], "done", "{job}");
        job["result"]["tables"][0].clone()
    }

    /// Runs a job that must fail, and returns its error.
    pub async fn fail_to_maintain(&self, request: &Value) -> String {
        let job = self.ended_job(&self.queue_maintenance(request).await).await;
        assert_eq!(job["status"], "failed", "{job}");
        job["error"].as_str().unwrap().to_owned()
    }

    /// Returns the usage of `orders` once it has these values.
    pub async fn usage_once(&self, expected: &Value) -> Value {
        let mut usage = Value::Null;
        eventually(&format!("the usage has {expected}"), async || {
            let page = self.get("@/usage?on=main&on=sales&on=orders").await;
            usage = page.is(200)["tables"][0].take();
            with(usage.clone(), expected) == usage
        })
        .await;
        usage
    }
}
