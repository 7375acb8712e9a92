//! A gateway with an Index and an upstream of its own, for one test.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::index::TestIndex;
use super::openapi::ContractChecker;
use super::process::{self, Replica};
use super::relay::Relay;
use super::{Client, Proxy, each, eventually};

pub const WAREHOUSE: &str = "w_physical";
pub const ENV: &str = "envspace";

/// Settings for tests that let a commit's time run out.
pub const SHORT_TIMEOUTS: &[(&str, &str)] = &[
    ("commits.wait", "2s"),
    ("upstream.timeout", "3s"),
    ("index.timeout", "2s"),
];

/// Settings under which a replica hears of others' writes only after most of a second, so that a
/// writer that does not wait shows.
pub const LONG_LEASES: &[(&str, &str)] = &[
    ("index.lease", "2s"),
    ("index.poll_interval", "50s"),
    ("cache.freshness", "index"),
    ("cache.recheck", "1h"),
];

/// Settings under which a commit is overdue after two seconds.
pub const ONE_SECOND_TIMEOUTS: &[(&str, &str)] =
    &[("commits.wait", "1s"), ("upstream.timeout", "1s")];

/// Settings under which a replica does not poll the Index during a test, so it knows only what it
/// has asked for.
pub const RARE_POLLS: &[(&str, &str)] = &[
    ("index.lease", "0s"),
    ("index.poll_interval", "10min"),
    ("index.max_staleness", "20min"),
    ("reconciler.interval", "10min"),
];

/// Settings under which an Index soon counts as out of use.
pub const QUICK_HEARTBEAT: &[(&str, &str)] = &[("index.heartbeat", "400ms")];

/// A gateway with the workspace `acme` and the schema `main.sales`, over the embedded upstream.
pub struct World {
    pub gateway: Replica,
    /// The workspace's admin, on the mount `acme/main`.
    pub admin: Client,
    /// The proxy between the gateway and the upstream.
    pub upstream_proxy: Proxy,
    /// A client that asks the upstream directly.
    pub upstream: Client,
    /// The proxy between the command line and the gateway.
    pub contract_checker: ContractChecker,
    pub index: TestIndex,
    pub settings: Vec<(String, String)>,
    _running: Box<dyn Send + Sync>,
    pub dir: TempDir,
}

/// A running catalog for a gateway to use.
pub struct Upstream {
    pub uri: String,
    pub token: String,
    /// Dropping it stops the catalog.
    pub running: Box<dyn Send + Sync>,
}

#[cfg(feature = "embedded")]
impl Upstream {
    pub async fn embedded(dir: &std::path::Path) -> Self {
        let embedded = icefront_embedded::start(dir, ([127, 0, 0, 1], 0).into())
            .await
            .unwrap();
        let uri = format!("http://{}", embedded.address);
        let token = embedded.token.clone();
        Self {
            uri,
            token,
            running: Box::new(embedded),
        }
    }
}

#[cfg(feature = "embedded")]
impl World {
    pub async fn new() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(more: &[(&str, &str)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let upstream = Upstream::embedded(&dir.path().join("upstream")).await;
        let index = TestIndex::new(dir.path()).await;
        Self::over(dir, index, upstream, None, more).await
    }

    /// Returns a world whose gateways reach PostgreSQL through a relay.
    pub async fn behind_relay(more: &[(&str, &str)]) -> (Self, Relay) {
        let dir = tempfile::tempdir().unwrap();
        let upstream = Upstream::embedded(&dir.path().join("upstream")).await;
        let mut index = TestIndex::new(dir.path()).await;
        assert!(
            index.is_postgres(),
            "this test needs ICEFRONT_TEST_POSTGRES"
        );
        let relay;
        (relay, index.url) = Relay::before(&index.url).await;
        (Self::over(dir, index, upstream, None, more).await, relay)
    }

    /// Returns a world with the table `main.sales.orders`, and that table as it was created.
    pub async fn with_orders(more: &[(&str, &str)]) -> (Self, Value) {
        let world = Self::with(more).await;
        let created = world.admin.create("orders").await;
        world.upstream_proxy.take();
        (world, created)
    }
}

impl World {
    /// Starts a gateway on this Index and upstream. `login` is the admin's, if the Index already
    /// has the workspace and the schema.
    pub async fn over(
        dir: TempDir,
        index: TestIndex,
        Upstream {
            uri,
            token,
            running,
        }: Upstream,
        login: Option<Value>,
        more: &[(&str, &str)],
    ) -> Self {
        let upstream_proxy = Proxy::to(&uri).await;
        let contract_checker = ContractChecker::new().await;
        let settings = [
            ("env", ENV),
            ("server.listen", "127.0.0.1:0"),
            ("index.url", &index.url),
            ("upstream.uri", &upstream_proxy.base),
            ("upstream.token", &token),
            ("storage.readers", "sign-only"),
            ("reconciler.interval", "200ms"),
            // Surveys and counts of rows would be among the requests that tests count.
            ("files.count_rows", "false"),
            ("worker.threads", "0"),
        ];
        let settings: Vec<_> = settings
            .iter()
            .chain(more)
            .map(|(key, value)| ((*key).to_owned(), (*value).to_owned()))
            .collect();
        let is_new = login.is_none();
        let credentials = match login {
            Some(login) => login,
            None => create_workspace(&settings, "acme").await,
        };
        let gateway = serve(&settings).await;
        let admin = Client::anonymous(&gateway.base)
            .logged_in(credentials)
            .await
            .mounting("acme/main")
            .await;
        if is_new {
            admin
                .post("~/namespaces", &json!({"namespace": ["sales"]}))
                .await
                .is(200);
        }
        let upstream = Client::anonymous(&uri)
            .bearing(&token)
            .mounting(WAREHOUSE)
            .await;
        upstream_proxy.take();
        Self {
            gateway,
            admin,
            upstream_proxy,
            upstream,
            contract_checker,
            index,
            settings,
            _running: running,
            dir,
        }
    }

    pub async fn another_replica(&self) -> Replica {
        serve(&self.settings).await
    }

    /// Kills the gateway and starts another, with these settings changed. An empty value unsets one.
    pub async fn restart(&mut self, changed: &[(&str, &str)]) {
        self.gateway.kill();
        self.settings
            .retain(|(key, _)| changed.iter().all(|(other, _)| other != key));
        self.settings.extend(
            changed
                .iter()
                .filter(|(_, value)| !value.is_empty())
                .map(|(key, value)| ((*key).to_owned(), (*value).to_owned())),
        );
        self.gateway = self.another_replica().await;
        self.admin = self.admin.at(&self.gateway.base);
    }

    /// Waits until the journal has every change.
    pub async fn wait_until_journaled(&self) {
        let lacking = "SELECT id FROM changes WHERE version > (SELECT journaled FROM journal_state) AND table_name <> 'operations'";
        eventually("the journal has every change", async || {
            self.index.column(lacking).await.is_empty()
        })
        .await;
    }

    /// Waits until the journal has every change, kills the gateway, and restores the Index's
    /// backup.
    pub async fn kill_and_restore_backup(&mut self) {
        self.wait_until_journaled().await;
        self.gateway.kill();
        self.index.restore_backup().await;
    }

    /// Creates another workspace, and returns its admin, on its own `main`.
    pub async fn other_workspace(&self, name: &str) -> Client {
        self.admin
            .logged_in(create_workspace(&self.settings, name).await)
            .await
            .mounting(&format!("{name}/main"))
            .await
    }

    /// Creates a principal with these grants, and returns it logged in, on the admin's mount.
    pub async fn principal(&self, name: &str, grants: &[(&str, &[&str])]) -> Client {
        let credentials = self
            .admin
            .post("@/principals", &json!({"name": name}))
            .await
            .is(201);
        for (privilege, on) in grants {
            self.admin.grant(name, privilege, on).await.is(204);
        }
        self.admin.logged_in(credentials).await
    }

    /// Returns the metadata of every table that the upstream has, by its name there.
    pub async fn upstream_tables(&self) -> BTreeMap<String, Value> {
        let mut tables = BTreeMap::new();
        let path = format!("~/namespaces/{ENV}/tables");
        let listed = self.upstream.get(&path).await;
        if listed.status == 404 {
            return tables;
        }
        for name in each(&listed.is(200)["identifiers"], "name") {
            let loaded = self.upstream.get(&format!("{path}/{name}")).await;
            if loaded.status != 404 {
                tables.insert(name.to_owned(), loaded.is(200)["metadata"].take());
            }
        }
        tables
    }

    /// Returns the metadata of the upstream's table, and asserts that it has just one.
    pub async fn only_upstream_table(&self) -> Value {
        let mut stored = self.upstream_tables().await;
        assert_eq!(stored.len(), 1, "{:?}", stored.keys());
        stored.pop_first().unwrap().1
    }

    /// Waits until nothing is half done, and checks that datasets and tables then match one to one.
    pub async fn wait_until_settled(&self) {
        let unsettled = "SELECT state FROM datasets WHERE state IN ('creating', 'replacing', 'deleting') \
                         UNION ALL SELECT status FROM dataset_transactions WHERE settled_at IS NULL";
        eventually("all is settled", async || {
            self.index.column(unsettled).await.is_empty()
        })
        .await;
        let tables = "SELECT upstream_name FROM datasets WHERE kind = 'table' AND state IN ('active', 'held', 'dropped')";
        // A create that reached the upstream late is dropped there by a later round of the reconciler.
        eventually("the upstream has just the datasets' tables", async || {
            let mut datasets = self.index.column(tables).await;
            datasets.sort();
            datasets == self.upstream_tables().await.into_keys().collect::<Vec<_>>()
        })
        .await;
    }
}

/// Starts a gateway. Like a supervisor, it does so again if a busy machine has let a short
/// `index.timeout` run out.
async fn serve(settings: &[(String, String)]) -> Replica {
    let command = || {
        let mut command = process::command(settings);
        command.arg("serve");
        command
    };
    for _ in 0..5 {
        match Replica::try_start(command()).await {
            Ok(replica) => return replica,
            Err(log) => assert!(
                log.contains("did not answer in time"),
                "icefront ended: {log}"
            ),
        }
    }
    Replica::start(command()).await
}

async fn create_workspace(settings: &[(String, String)], name: &str) -> Value {
    let mut command = process::command(settings);
    command.args([
        "workspace",
        "create",
        name,
        "--warehouse",
        WAREHOUSE,
        "--json",
    ]);
    let (succeeded, output, errors) = process::finish(command).await;
    assert!(succeeded, "{errors}");
    serde_json::from_str(&output).unwrap()
}
