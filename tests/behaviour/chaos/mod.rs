//! A seeded run of mixed operations through two replicas, with faults on both sides, pauses, kills, and an
//! outage and a restore of the Index. On PostgreSQL, a relay also delays, stalls and cuts what goes to the Index.
//! The seed fixes what each client does and the order of faults; the scheduler does the rest.

mod checker;
mod feed;
mod freshness;
mod hasty_writers;
mod late;
mod maintenance;
mod rebased;
mod rebuilds;
mod worker;

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::{Mutex, RwLock};

use self::freshness::FreshnessChecker;
use self::late::LateCommits;
use self::worker::{Observation, Worker};
use crate::support::process::Replica;
use crate::support::receiver::Receiver;
use crate::support::relay::Relay;
use crate::support::*;

const WORKERS: u64 = 8;
const MAX_STALENESS: Duration = Duration::from_secs(3);

/// The time limits under which the clients work. They are so short that faults run into them, and on a
/// busy machine any request may. So the run is set up without them.
const SHORT_LIMITS: &[(&str, &str)] = &[
    ("commits.wait", "1s"),
    ("upstream.timeout", "5s"),
    ("index.timeout", "2s"),
    ("index.max_staleness", "3s"),
];

/// Returns how many tables a run uses. A commit costs as much as its table has snapshots, so a
/// longer run has more.
fn tables(operations: i64) -> i64 {
    24.max(operations / 100)
}

struct Run {
    seed: u64,
    operations: i64,
    /// One request in this many meets a fault, on each side.
    fault_odds: u32,
    freshness: &'static str,
    /// Whether to provoke wrong answers, to test the checker. Each resend then differs from its
    /// first attempt by a space, so that the gateway cannot recognise it, and the upstream now and
    /// then confirms a table that has changed.
    sabotage: bool,
    /// A shell command that restarts the Index's server, in place of an outage that the test makes.
    restart: Option<String>,
}

fn may_break(request: &ProxiedRequest) -> bool {
    !request.path.starts_with("/api/") || request.path.contains("/changes")
}

fn break_at_random(proxy: &Proxy, seed: u64, odds: u32) {
    let mut random = fastrand::Rng::with_seed(seed);
    proxy.rule(move |request| {
        let status = [408, 500, 502, 503, 504][random.usize(..5)];
        let faults = [
            Fault::LoseBefore,
            Fault::LoseAfter,
            Fault::StatusBefore(status),
            Fault::StatusAfter(status),
            Fault::StallBefore(random.u64(..1200)),
            Fault::StallAfter(random.u64(..1200)),
            Fault::CutBody,
        ];
        random
            .choice(faults)
            .filter(|_| may_break(request) && random.u32(..odds) == 0)
    });
}

async fn start_world(run: &Run, receiver: &Receiver) -> (World, Relay) {
    let allowed = format!("['{}']", receiver.front.base);
    let settings = [
        ("webhooks.allow", &*allowed),
        ("webhooks.timeout", "1s"),
        ("webhooks.max_backoff", "10ms"),
        manifests::LOCAL,
        ("index.timeout", "20s"),
        // Polls are then so rare that a writer which does not wait for one shows.
        ("index.lease", "450ms"),
        ("cache.freshness", run.freshness),
        // A recheck would hide a load that is old.
        ("cache.recheck", "1h"),
    ];
    let (world, relay) = if std::env::var_os("ICEFRONT_TEST_POSTGRES").is_some() {
        World::behind_relay(&settings).await
    } else {
        (World::with(&settings).await, Relay::default())
    };
    relay.delay(1);
    world
        .admin
        .post("~/namespaces", &json!({"namespace": ["aside"]}))
        .await
        .is(200);
    let schema =
        json!({"namespace": [rebuilds::SCHEMA], "properties": {"icefront.rebuilds": "keep"}});
    world.admin.post("~/namespaces", &schema).await.is(200);
    receiver.subscribe(&world.admin, "hook", json!({})).await;
    world.race_transactions().await;
    (world, relay)
}

async fn create_tables(world: &World, run: &Run) {
    for n in 0..tables(run.operations) {
        while world.admin.post("$", &table(&format!("t{n}"))).await.status != 409 {}
    }
    let writers = (0..WORKERS)
        .map(|n| format!("user{n}"))
        .collect::<Vec<_>>()
        .join(",");
    for n in 0..rebased::tables(run.operations) {
        while world
            .admin
            .create_rebasing(&format!("r{n}"), &writers)
            .await
            .status
            != 409
        {}
    }
}

/// Makes the shared engine's principal, which writes only under an operation.
async fn create_spark(world: &World) -> Client {
    let spark = world
        .admin
        .post(
            "@/principals",
            &json!({"name": "spark", "require_operation": true}),
        )
        .await
        .is(201);
    world.admin.grant("spark", "editor", SALES).await.is(204);
    world.admin.logged_in(spark).await
}

/// Makes the principals of each worker, in the order that [`Worker::new`] takes.
async fn create_clients(world: &World) -> Vec<[Client; 4]> {
    let spark = create_spark(world).await;
    let mut clients = Vec::new();
    for name in (0..WORKERS).map(|n| format!("user{n}")) {
        let user = world.principal(&name, &[("admin", &["main"])]).await;
        let guest = world.principal(&format!("{name}-guest"), &[]).await;
        let reader = rebuilds::prepare(world, &name).await;
        clients.push([user, guest, spark.clone(), reader]);
    }
    clients
}

/// Makes the upstream now and then confirm a table that has changed.
fn confirm_stale_tables(upstream_proxy: &Proxy, mut random: fastrand::Rng) {
    upstream_proxy.rule(move |request| {
        let lies = !request.header("if-none-match").is_empty() && random.u8(..3) == 0;
        lies.then(|| Fault::Answer(304, String::new()))
    });
}

/// What the kills, the outage and the restore of a run act on.
struct Disruptions<'a> {
    run: &'a Run,
    second_replica: Replica,
    /// The proxies in front of the two replicas.
    fronts: &'a [Proxy; 2],
    receiver: &'a Receiver,
    late_commits: &'a LateCommits,
    relay: &'a Relay,
    proxies: &'a [Proxy],
    random: fastrand::Rng,
    /// The workers pause while this is locked for writing.
    gate: &'a RwLock<()>,
}

impl Disruptions<'_> {
    /// Disrupts the run until nine tenths of its operations have begun.
    async fn make_all(&mut self, world: &mut World, begun: &AtomicI64) {
        for tenth in 1..10 {
            self.relay.break_at_random(Some(self.random.u64(..)));
            while begun.load(Ordering::Relaxed) < self.run.operations * tenth / 10 {
                pause(20).await;
                for proxy in self.proxies {
                    proxy.take();
                }
                if self.random.u32(..100) == 0 {
                    self.pause_a_replica(world).await;
                }
            }
            self.relay.break_at_random(None);
            self.make(world, tenth).await;
        }
    }

    async fn pause_a_replica(&mut self, world: &World) {
        let replica = [&world.gateway, &self.second_replica][self.random.usize(..2)];
        replica.signal("STOP");
        pause(self.random.u64(..1500)).await;
        replica.signal("CONT");
    }

    /// Makes the disruption that is due when this many tenths of the operations have begun.
    async fn make(&mut self, world: &mut World, tenth: i64) {
        match tenth {
            5 => self.interrupt_index(world).await,
            8 => self.restore_index(world).await,
            1 | 3 | 7 => {
                world.restart(&[]).await;
                self.fronts[0].point_at(&world.gateway.base);
            }
            _ => {
                self.receiver.set_down(true);
                self.second_replica.kill();
                self.second_replica = world.another_replica().await;
                self.fronts[1].point_at(&self.second_replica.base);
                self.receiver.set_down(false);
            }
        }
    }

    async fn interrupt_index(&self, world: &mut World) {
        if let Some(command) = &self.run.restart {
            let mut restart = std::process::Command::new("sh");
            restart.args(["-c", command]);
            assert!(process::finish(restart).await.0, "{command} failed");
        } else {
            world.index.set_down(true).await;
            pause(500).await;
            world.index.set_down(false).await;
        }
    }

    /// Backs the Index up and restores it. A restore takes the ledger back, so only revokes come
    /// after the backup. They must outlive the restore.
    async fn restore_index(&self, world: &mut World) {
        let _paused = self.gate.write().await;
        self.late_commits.arrived(world).await;
        world.admin.changes("now").await;
        let guests: Vec<_> = (0..WORKERS).map(|n| format!("user{n}-guest")).collect();
        for guest in &guests {
            world.admin.grant(guest, "editor", SALES).await.is(204);
        }
        world.index.back_up().await;
        for guest in &guests {
            world.admin.revoke(guest, "editor", SALES).await.is(204);
        }
        pause(500).await;
        world.index.restore_backup().await;
        tokio::time::sleep(MAX_STALENESS).await;
    }
}

/// Makes a run, and returns what the checkers found wrong.
///
/// Runs take turns. Each keeps two cores busy and has short time limits, so side by side they can
/// time out and resend without end.
async fn run(run: Run) -> Vec<String> {
    static TURN: Mutex<()> = Mutex::const_new(());
    let _turn = TURN.lock().await;
    let patience = Duration::from_secs(300 + run.operations.unsigned_abs());
    tokio::time::timeout(patience, operate_and_check(run))
        .await
        .expect("the run makes no headway")
}

async fn operate_and_check(run: Run) -> Vec<String> {
    let receiver = Receiver::new().await;
    let (mut world, relay) = start_world(&run, &receiver).await;
    create_tables(&world, &run).await;
    let clients = create_clients(&world).await;
    world.restart(SHORT_LIMITS).await;
    world.admin.is_patient = true;

    let second = world.another_replica().await;
    let fronts = [
        Proxy::to(&world.gateway.base).await,
        Proxy::to(&second.base).await,
    ];
    let proxies = [
        fronts[0].clone(),
        fronts[1].clone(),
        world.upstream_proxy.clone(),
        receiver.front.clone(),
    ];

    let begun = AtomicI64::new(0);
    let mut workers = Vec::new();
    let freshness = FreshnessChecker::default();
    let mut seeds = fastrand::Rng::with_seed(run.seed);
    for (n, clients) in clients.into_iter().enumerate() {
        workers.push(Worker::new(
            format!("user{n}"),
            seeds.u64(..),
            clients,
            fronts.each_ref().map(|front| front.base.clone()),
            run.sabotage,
            freshness.clone(),
            world.settings.clone(),
        ));
    }

    for proxy in &proxies {
        break_at_random(proxy, seeds.u64(..), run.fault_odds);
    }
    world.upstream_proxy.let_rules_reach_the_journal();
    let late_commits = LateCommits::at(&world.upstream_proxy);
    if run.sabotage {
        confirm_stale_tables(&world.upstream_proxy, seeds);
    }

    let gate = RwLock::new(());
    let work = join_all(
        workers
            .into_iter()
            .map(|worker| worker.work(&begun, run.operations, &gate)),
    );
    let readers = fronts.each_ref().map(|front| Client {
        is_patient: false,
        ..world.admin.at(&front.base)
    });
    let is_over = AtomicBool::new(false);
    let mut disruptions = Disruptions {
        run: &run,
        second_replica: second,
        fronts: &fronts,
        receiver: &receiver,
        late_commits: &late_commits,
        relay: &relay,
        proxies: &proxies,
        random: fastrand::Rng::with_seed(run.seed),
        gate: &gate,
    };
    let to_the_end = async {
        let (workers, ()) = tokio::join!(work, disruptions.make_all(&mut world, &begun));
        proxies.iter().for_each(Proxy::clear_rules);
        late_commits.arrived(&world).await;
        is_over.store(true, Ordering::Relaxed);
        workers
    };
    let (workers, changes) = tokio::join!(to_the_end, feed::follow(readers, &is_over));

    let (observations, rebuilt_tables): (Vec<_>, _) = workers
        .into_iter()
        .map(|worker| (worker.observations, worker.rebuilt))
        .unzip();
    let observations: Vec<Observation> = observations.into_iter().flatten().collect();
    freshness.assert_much_was_checked();
    [
        checker::check(&world, &observations).await,
        rebased::check(&world, run.operations).await,
        late::check(&world).await,
        rebuilds::check(rebuilt_tables),
        freshness.old_loads(),
        feed::check(&world, &changes, &receiver).await,
    ]
    .concat()
}

const SHORT: Run = Run {
    seed: 0,
    operations: 400,
    fault_odds: 10,
    freshness: "upstream",
    sabotage: false,
    restart: None,
};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_answer_lies_in_a_short_run() {
    assert_eq!(run(SHORT).await, [""; 0]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_answer_lies_in_a_short_run_by_the_index() {
    assert_eq!(
        run(Run {
            freshness: "index",
            ..SHORT
        })
        .await,
        [""; 0]
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_checker_fails_when_resends_are_not_recognised_or_loads_are_old() {
    let findings = run(Run {
        fault_odds: 5,
        sabotage: true,
        ..SHORT
    })
    .await;
    for expected in ["refused, but upstream", "an old load"] {
        assert!(
            findings.iter().any(|finding| finding.starts_with(expected)),
            "{findings:?}"
        );
    }
}

/// Half of the operations in each mode, one after the other, since both may restart the Index's server.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "takes minutes; .ci/run runs it"]
async fn no_answer_lies_in_a_long_run() {
    let operations = std::env::var("ICEFRONT_TEST_OPERATIONS")
        .map_or(10_000, |count| count.parse().unwrap())
        / 2;
    let seed = std::env::var("ICEFRONT_TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
    for freshness in ["index", "upstream"] {
        let restart = std::env::var("ICEFRONT_TEST_POSTGRES_RESTART").ok();
        let findings = run(Run {
            seed,
            operations,
            fault_odds: 20,
            freshness,
            restart,
            ..SHORT
        })
        .await;
        assert_eq!(findings, [""; 0], "by the {freshness}");
    }
}
