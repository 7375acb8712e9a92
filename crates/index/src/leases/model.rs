//! A seeded model of the leases, on a clock of its own.
//!
//! The replicas run the real [`LeaseState`]. The Index, the upstream and the network are made up.
//! Messages are delayed, stalled and lost, and replicas pause, are cut off, join, leave and die.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use icefront_core::catalog::ObjectId;
use uuid::Uuid;

use super::clock::Moment;
use super::state::{LeaseState, Poll};
use super::waits::Verdict;
use crate::tables::last_intents::{LastIntent, TableVersion};
use crate::tables::replicas::Announcement;

const TABLES: usize = 4;
const MAX_STALENESS: Duration = Duration::from_secs(2);
const RUN_MILLIS: u64 = 40_000;
const TIMEOUT_MILLIS: u64 = 700;

/// A rule that a run breaks on purpose.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    LeaseCountsFromTheAnswer,
    CommitDoesNotWait,
    RevokeDoesNotWait,
    WriterLooksBeforeItCommits,
    RevokeSaysNothingOfLostReplicas,
    PollMissesPastSweeps,
}

#[derive(Clone, Copy, Default)]
struct Table {
    token: i64,
    busy_period: i64,
    /// `None` while it is busy.
    sweep: Option<i64>,
    open_commits: u32,
    /// How many commits the upstream has, and the latest of them that was answered.
    landed: u64,
    answered: u64,
}

struct Replica {
    state: LeaseState,
    version: i64,
    confirmed: Option<Moment>,
    beat: i64,
    /// For each table: the version at which the upstream confirmed it, and its count of commits.
    cache: [Option<(TableVersion, u64)>; TABLES],
    is_alive: bool,
    paused_until: u64,
    cut_off_until: u64,
}

type Event = Box<dyn FnOnce(&mut World)>;

struct World {
    flaw: Option<Flaw>,
    random: fastrand::Rng,
    round_trip: u64,
    millis: u64,
    /// By time, and then by the order in which they were planned.
    events: BTreeMap<(u64, u64), Event>,
    planned: u64,

    rows: BTreeMap<Uuid, Announcement>,
    version: i64,
    last_sweep: i64,
    tables: [Table; TABLES],

    replicas: Vec<Replica>,
    /// The version of each revoke that was answered, and from when its answer says that it holds.
    revokes: Vec<(i64, Moment)>,
    leased_loads: usize,
    faults: BTreeSet<&'static str>,
}

fn dataset(table: usize) -> ObjectId {
    ObjectId(Uuid::from_u128(table as u128))
}

fn id(replica: usize) -> Uuid {
    Uuid::from_u128(replica as u128)
}

impl World {
    fn now(&self) -> Moment {
        Moment::default() + Duration::from_millis(self.millis)
    }

    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    fn after(&mut self, millis: u64, event: impl FnOnce(&mut Self) + 'static) {
        self.planned += 1;
        let key = (self.millis + millis, self.planned);
        self.events.insert(key, Box::new(event));
    }

    /// Has a replica do something, once it is not paused and unless it has died.
    fn on(&mut self, replica: usize, millis: u64, event: impl FnOnce(&mut Self) + 'static) {
        self.after(millis, move |world| {
            let Replica {
                is_alive,
                paused_until,
                ..
            } = world.replicas[replica];
            if is_alive && paused_until > world.millis {
                world.on(replica, paused_until - world.millis, event);
            } else if is_alive {
                event(world);
            }
        });
    }

    /// Returns how long a message takes, or `None` if it is lost.
    fn travel(&mut self, replica: usize) -> Option<u64> {
        match self.random.u32(..200) {
            _ if self.replicas[replica].cut_off_until > self.millis => None,
            0 => None,
            1..6 => Some(self.random.u64(..500)),
            _ => Some(1 + self.random.u64(..=self.round_trip)),
        }
    }

    /// Makes a round trip in which the Index runs two steps, one after the other. `then` gets
    /// `None` if either message is lost.
    fn ask<A: 'static, B: 'static>(
        &mut self,
        replica: usize,
        first: impl FnOnce(&mut Self) -> A + 'static,
        second: impl FnOnce(&mut Self) -> B + 'static,
        then: impl FnOnce(&mut Self, Option<(A, B)>) + 'static,
    ) {
        let Some(out) = self.travel(replica) else {
            return self.on(replica, TIMEOUT_MILLIS, |world| then(world, None));
        };
        self.after(out, move |world| {
            let first = first(world);
            let between = world.random.u64(..3);
            world.after(between, move |world| {
                let answer = (first, second(world));
                match world.travel(replica) {
                    Some(back) => world.on(replica, back, |world| then(world, Some(answer))),
                    None => world.on(replica, TIMEOUT_MILLIS, |world| then(world, None)),
                }
            });
        });
    }

    fn others(&self, replica: usize) -> Vec<Announcement> {
        let rows = self.rows.values().copied();
        rows.filter(|row| row.replica != id(replica)).collect()
    }

    fn last_intent(&self, table: usize) -> LastIntent {
        LastIntent {
            dataset: dataset(table),
            version: TableVersion(self.tables[table].token),
            busy_period: self.tables[table].busy_period,
            is_busy: self.tables[table].sweep.is_none(),
        }
    }

    fn start_replica(&mut self) {
        let replica = self.replicas.len();
        self.replicas.push(Replica {
            state: LeaseState::new(Duration::from_millis(100)),
            version: 0,
            confirmed: None,
            beat: 0,
            cache: [None; TABLES],
            is_alive: true,
            paused_until: 0,
            cut_off_until: 0,
        });
        self.announce(replica);
        self.poll(replica);
        self.sweep(replica);
        self.load(replica);
    }

    fn poll(&mut self, replica: usize) {
        let sent = self.now();
        let known_sweep = self.replicas[replica].state.last_sweep;
        let since = known_sweep.filter(|_| !self.has(Flaw::PollMissesPastSweeps));

        let read_replicas = move |world: &mut Self| {
            let term = world.rows.get(&id(replica)).map(|own| own.term);
            (term, world.others(replica), world.last_sweep)
        };
        let read_tables = move |world: &mut Self| {
            let is_new = |sweep: i64| since.is_some_and(|since| sweep > since);
            let news = (0..TABLES).filter(|table| world.tables[*table].sweep.is_none_or(is_new));
            let tables: Vec<_> = news.map(|table| world.last_intent(table)).collect();
            (tables, world.version)
        };
        self.ask(replica, read_replicas, read_tables, move |world, answer| {
            let received = world.now();
            let counts_late = world.has(Flaw::LeaseCountsFromTheAnswer);
            let own = &mut world.replicas[replica];
            if let Some(((announced_term, others, last_sweep), (tables, version))) = answer {
                let poll = Poll {
                    sent: if counts_late { received } else { sent },
                    received,
                    announced_term,
                    others,
                    last_sweep,
                    tables,
                };
                own.version = own.version.max(version);
                own.state.apply(&poll);
                if own.state.is_listed(&poll) {
                    own.confirmed = Some(poll.sent);
                }
            }
            let pause = (own.state.term / 3).saturating_sub(received.since(sent));
            let pause = u64::try_from(pause.as_millis()).unwrap();
            world.on(replica, pause, move |world| world.poll(replica));
        });
    }

    fn announce(&mut self, replica: usize) {
        let sent = self.now();
        let own = &mut self.replicas[replica];
        own.beat += 1;
        let row = Announcement {
            replica: id(replica),
            beat: own.beat,
            term: own.state.term,
            max_staleness: MAX_STALENESS,
            applied: own.version,
        };
        let store = move |world: &mut Self| {
            let stored = world.rows.entry(row.replica).or_insert(row);
            if stored.beat < row.beat {
                *stored = row;
            }
        };
        self.ask(
            replica,
            store,
            |_| (),
            move |world, answer| {
                if answer.is_some() {
                    world.replicas[replica].state.note_announced(sent);
                }
                world.on(replica, 100, move |world| world.announce(replica));
            },
        );
    }

    fn sweep(&mut self, replica: usize) {
        let now = self.now();
        let state = &mut self.replicas[replica].state;
        let idle = state.tables_to_sweep(now, TABLES);
        let departed = state.departed(now);

        let store = move |world: &mut Self| {
            world.last_sweep += 1;
            for (number, table) in world.tables.iter_mut().enumerate() {
                let is_idle = idle.iter().any(|intent| {
                    intent.dataset == dataset(number) && intent.version.0 == table.token
                });
                if is_idle && table.open_commits == 0 {
                    table.sweep.get_or_insert(world.last_sweep);
                }
            }
            for gone in departed {
                let is_gone =
                    |row: &Announcement| row.replica == gone.replica && row.beat == gone.beat;
                world.rows.retain(|_, row| !is_gone(row));
            }
        };
        self.ask(
            replica,
            store,
            |_| (),
            move |world, _| {
                world.on(replica, 1000, move |world| world.sweep(replica));
            },
        );
    }

    /// Makes a load, and checks it against what was answered before it began. One that has no
    /// lease is taken to get no answer from the Index, which is the worst case.
    fn load(&mut self, replica: usize) {
        let pause = self.random.u64(5..40);
        self.on(replica, pause, move |world| world.load(replica));

        let now = self.now();
        let table = self.random.usize(..TABLES);
        let own = &self.replicas[replica];
        if own.confirmed.is_none_or(|at| now.since(at) > MAX_STALENESS) {
            return;
        }

        let has_lease = own.state.lease.holds_at(now);
        let is_due = |holds_from: Moment| has_lease || now > holds_from;
        let mut lacking = self
            .revokes
            .iter()
            .filter(|(version, _)| *version > own.version);
        if lacking.any(|(_, holds_from)| is_due(*holds_from)) {
            self.faults.insert("a load after a revoke");
        }

        let quiet_version = own.state.lease.table_version(dataset(table));
        let Some(version) = quiet_version.filter(|_| has_lease) else {
            return;
        };
        match own.cache[table] {
            Some((confirmed, shown)) if confirmed == version => {
                self.leased_loads += 1;
                if shown < self.tables[table].answered {
                    self.faults.insert("a stale load");
                }
            }
            _ => {
                let fetched = (version, self.tables[table].landed);
                let travel = self.random.u64(..30);
                self.on(replica, travel, move |world| {
                    world.replicas[replica].cache[table] = Some(fetched);
                });
            }
        }
    }

    fn commit(&mut self, replica: usize, number: usize) {
        let token = self.random.i64(1..);
        let record = move |world: &mut Self| {
            let table = &mut world.tables[number];
            if table.sweep.take().is_some() {
                table.busy_period = token;
            }
            table.token = token;
            table.open_commits += 1;
            // Whatever becomes of its replica, the commit is settled in the end.
            world.after(3000, move |world| world.tables[number].open_commits -= 1);
        };
        let look = move |world: &mut Self| {
            let term = world.others(replica).iter().map(|other| other.term).max();
            (world.last_intent(number), term.unwrap_or_default())
        };

        let deadline = self.millis + 2000;
        self.ask(replica, record, look, move |world, answer| {
            let Some(((), (intent, term))) = answer.filter(|_| world.millis < deadline) else {
                return;
            };
            let now = world.now();
            let leases_end = world.replicas[replica].state.note_intent(intent, now) + term;
            world.tables[number].landed += 1;
            let landed = world.tables[number].landed;

            let wait = u64::try_from(leases_end.since(now).as_millis()).unwrap();
            let wait = if world.has(Flaw::CommitDoesNotWait) {
                0
            } else {
                wait
            };
            world.on(replica, wait, move |world| {
                let table = &mut world.tables[number];
                table.answered = table.answered.max(landed);
            });
        });
    }

    fn revoke(&mut self, replica: usize) {
        let found_before = self.others(replica);
        let store = |world: &mut Self| {
            world.version += 1;
            world.version
        };
        self.ask(
            replica,
            store,
            |_| (),
            move |world, answer| {
                let Some((version, ())) = answer else {
                    return;
                };
                let own = &mut world.replicas[replica];
                own.version = own.version.max(version);
                world.await_replicas(replica, version, world.now(), found_before);
            },
        );
    }

    fn await_replicas(
        &mut self,
        replica: usize,
        version: i64,
        committed: Moment,
        found_before: Vec<Announcement>,
    ) {
        let look = move |world: &mut Self| world.others(replica);
        self.ask(
            replica,
            look,
            |_| (),
            move |world, answer| {
                let Some((mut others, ())) = answer else {
                    return;
                };
                if world.has(Flaw::WriterLooksBeforeItCommits) {
                    others.retain(|other| {
                        found_before.iter().any(|one| one.replica == other.replica)
                    });
                }

                let now = world.now();
                let state = &world.replicas[replica].state;
                let holds_from = match state.verdict(version, &others, committed, now) {
                    Verdict::KeepWaiting if world.has(Flaw::RevokeDoesNotWait) => {
                        committed + MAX_STALENESS
                    }
                    Verdict::KeepWaiting => {
                        return world.on(replica, 10, move |world| {
                            world.await_replicas(replica, version, committed, found_before);
                        });
                    }
                    Verdict::Unconfirmed(longest)
                        if !world.has(Flaw::RevokeSaysNothingOfLostReplicas) =>
                    {
                        committed + longest
                    }
                    Verdict::Applied | Verdict::Unconfirmed(_) => now,
                };
                world.revokes.push((version, holds_from));
            },
        );
    }

    /// Makes something happen to a replica, or has it write.
    fn act(&mut self) {
        let pause = self.random.u64(..400);
        self.after(pause, Self::act);

        let alive = (0..self.replicas.len()).filter(|replica| self.replicas[*replica].is_alive);
        let alive: Vec<_> = alive.collect();
        let Some(replica) = self.random.choice(alive.iter().copied()) else {
            return self.start_replica();
        };
        let longest = [300, 3000, 14_000][self.random.usize(..3)];
        let until = self.millis + self.random.u64(..longest);
        match self.random.u32(..100) {
            0..3 => self.replicas[replica].paused_until = until,
            3..6 => self.replicas[replica].cut_off_until = until,
            6..9 => self.replicas[replica].is_alive = false,
            9..12 => {
                self.replicas[replica].is_alive = false;
                self.rows.remove(&id(replica));
            }
            12..25 if alive.len() < 4 => {
                self.revoke_from(replica);
                self.start_replica();
            }
            25..27 => self.round_trip = [0, 5, 20, 80][self.random.usize(..4)],
            27..37 => {
                // Commits come in bursts, so that some find their table just made busy.
                let table = self.random.usize(..TABLES);
                for _ in 0..self.random.usize(1..4) {
                    let writer = alive[self.random.usize(..alive.len())];
                    let delay = self.random.u64(..60);
                    self.on(writer, delay, move |world| world.commit(writer, table));
                }
            }
            37..50 => self.revoke_from(replica),
            _ => {}
        }
    }

    fn revoke_from(&mut self, replica: usize) {
        self.on(replica, 0, move |world| world.revoke(replica));
    }
}

fn run(seed: u64, flaw: Option<Flaw>) -> World {
    let quiet = Table {
        sweep: Some(0),
        ..Table::default()
    };
    let mut world = World {
        flaw,
        random: fastrand::Rng::with_seed(seed),
        round_trip: 5,
        millis: 1,
        events: BTreeMap::new(),
        planned: 0,
        rows: BTreeMap::new(),
        version: 0,
        last_sweep: 0,
        tables: [quiet; TABLES],
        replicas: Vec::new(),
        revokes: Vec::new(),
        leased_loads: 0,
        faults: BTreeSet::new(),
    };
    world.act();
    while let Some(((millis, _), event)) = world.events.pop_first()
        && millis < RUN_MILLIS
    {
        world.millis = millis;
        event(&mut world);
    }
    world
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("ICEFRONT_TEST_SEEDS").map_or(200, |count| count.parse().unwrap())
}

#[test]
fn no_load_is_stale_or_later_than_a_revoke_allows() {
    let mut leased_loads = 0;
    let mut revokes = 0;
    for seed in seeds() {
        let world = run(seed, None);
        assert_eq!(world.faults, BTreeSet::new(), "seed {seed}");
        leased_loads += world.leased_loads;
        revokes += world.revokes.len();
    }
    println!("{leased_loads} loads asked no one, and {revokes} revokes were answered");
    assert!(leased_loads > 10_000 && revokes > 1000);
}

#[test]
fn breaking_a_rule_shows() {
    for (flaw, fault) in [
        (Flaw::LeaseCountsFromTheAnswer, "a stale load"),
        (Flaw::CommitDoesNotWait, "a stale load"),
        (Flaw::PollMissesPastSweeps, "a stale load"),
        (Flaw::RevokeDoesNotWait, "a load after a revoke"),
        (Flaw::WriterLooksBeforeItCommits, "a load after a revoke"),
        (
            Flaw::RevokeSaysNothingOfLostReplicas,
            "a load after a revoke",
        ),
    ] {
        let shows = |seed| run(seed, Some(flaw)).faults.contains(fault);
        assert!(seeds().any(shows), "{flaw:?}");
    }
}
