//! The journal: a copy of the Index's recent changes, kept at the upstream. By it an Index finds out that it is a copy or
//! has gone back, and is brought up to date. `docs/operating/recovery.md` says what an operator sees.
//!
//! Each write of the journal names a new heartbeat, which its Index has stored first. So only that Index knows the
//! latest, and a replica that finds an unknown one halts.

mod recovery;
mod store;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use icefront_core::catalog::Digest;
use icefront_core::error::Result;
use icefront_core::snapshot::Version;
use icefront_core::time::Millis;
use icefront_index::{Halt, Index, JournalHome, JournalState};
use icefront_runtime::config::{Config, Secret};
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::{Failure, Upstream};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

pub use self::recovery::Recovery;
use self::store::{Head, Store};
use crate::authorize::System;

/// An Index counts as out of use once it has missed this many heartbeats.
const MISSED_HEARTBEATS: u32 = 3;
/// How long a start waits for the upstream, before it goes on and keeps asking.
const FIRST_CHECK: Duration = Duration::from_secs(3);
/// The pause between the rounds of a replica that is not sure of its Index.
const RETRY: Duration = Duration::from_millis(500);

pub struct Journal {
    config: Arc<Config>,
    index: Arc<Index>,
    system: System,
    upstream: Arc<Upstream>,
    store: Store,
    /// A digest of `index.url`.
    address: Uuid,
    /// Whether the last check found this Index to be the journal's own.
    is_confirmed: AtomicBool,
    rounds: Mutex<Rounds>,
}

/// What one round leaves for the next.
#[derive(Default)]
struct Rounds {
    /// The head's, when this replica last found its Index to be the journal's own.
    takeover: Option<Uuid>,
    /// The first heartbeat that it saw, while it waits to learn whether the Index at the head's address is this one.
    waiting_on: Option<Uuid>,
    /// The version up to which it has seen to it that the journal has every change.
    seen_to: Version,
    /// The next round comes then at the latest, and after a failure, at the earliest.
    due: Millis,
    has_failed: bool,
}

/// The journal and the Index, read in that order, so that the Index has the head's heartbeat if it has made it.
struct Reading {
    /// `None` while there is no workspace, and so no warehouse to keep a journal in.
    home: Option<JournalHome>,
    head: Result<Option<Head>, Failure>,
    state: JournalState,
}

impl Reading {
    fn head(&self) -> Option<&Head> {
        self.head.as_ref().ok()?.as_ref()
    }

    /// The head, if another Index has written it, or this one before it went back.
    fn foreign_head(&self) -> Option<&Head> {
        self.head().filter(|_| !self.state.has_heartbeat)
    }
}

impl Journal {
    /// `secret` is the Index's own, and so is in each of its backups.
    pub fn new(
        config: Arc<Config>,
        index: Arc<Index>,
        system: System,
        upstream: Arc<Upstream>,
        secret: &str,
    ) -> anyhow::Result<Self> {
        let url = config.index.url.as_ref().map_or("", Secret::expose);
        Ok(Self {
            address: Digest::of(&[secret, url, &config.index.schema].map(str::as_bytes)).as_uuid(),
            store: Store::new(upstream.clone(), secret)?,
            is_confirmed: AtomicBool::new(false),
            rounds: Mutex::default(),
            config,
            index,
            system,
            upstream,
        })
    }

    /// Finds out whether the Index is the journal's own, before anything is done by it. If the upstream does not say in
    /// time, no dataset is changed there until a later round has found out.
    pub async fn start(&self) {
        self.index.start_remembering();
        self.upstream.holds_writes.store(true, Ordering::Relaxed);
        let mut rounds = self.rounds.lock().await;
        loop {
            let _ = timeout(FIRST_CHECK, self.check(&mut rounds)).await;
            if self.index.halt() != Some(Halt::Moved) {
                return;
            }
            sleep(RETRY).await;
        }
    }

    pub fn is_confirmed(&self) -> bool {
        self.is_confirmed.load(Ordering::Relaxed) && self.index.halt().is_none()
    }

    /// Runs a round if anything has changed, or a heartbeat is due.
    pub async fn keep_up(&self) {
        let mut rounds = self.rounds.lock().await;
        let has_news = self.index.known_version() != rounds.seen_to;
        if !(rounds.due.has_passed()
            || (has_news && !rounds.has_failed && self.index.halt() != Some(Halt::Behind)))
        {
            return;
        }
        let outcome = self.round(&mut rounds).await;
        if let (Err(error), false) = (&outcome, rounds.has_failed) {
            tracing::warn!(
                "the journal is not being kept, so a backup could not be brought up to date: {error}"
            );
        }
        rounds.has_failed = outcome.is_err();
        rounds.due = Millis::now()
            + if self.is_confirmed() {
                self.config.index.heartbeat
            } else {
                RETRY
            };
    }

    /// Writes what the journal still lacks, before the process ends.
    pub async fn flush(&self) -> Result<()> {
        let mut rounds = self.rounds.lock().await;
        if self.index.halt().is_some() || self.index.known_version() == rounds.seen_to {
            return Ok(());
        }
        timeout(self.config.index.timeout, self.round(&mut rounds))
            .await
            .unwrap_or(Err(Failure::MaybeSent.into()))
    }

    async fn round(&self, rounds: &mut Rounds) -> Result<()> {
        let version = self.index.known_version();
        let Reading { home, head, state } = self.check(rounds).await?;
        let lag = state
            .pending
            .map_or(Duration::ZERO, |(_, since)| Millis::now().since(since));
        METRICS.journal_lag.set(lag.as_secs_f64());
        let (Some(home), head, true) = (home, head?, self.is_confirmed()) else {
            return Ok(());
        };
        let is_fresh = head.as_ref().is_some_and(|head| {
            Some(head.takeover) == rounds.takeover
                && !(head.at + self.config.index.heartbeat / 2).has_passed()
        });
        let takeover = *rounds.takeover.get_or_insert_with(Uuid::new_v4);
        if (is_fresh && state.pending.is_none())
            || self.write(&home, head.as_ref(), &state, takeover).await?
        {
            rounds.seen_to = version;
        }
        Ok(())
    }

    /// Halts the replica or lets it go on, and puts back what its Index has lost under it.
    async fn check(&self, rounds: &mut Rounds) -> Result<Reading> {
        let mut reading = self.read().await?;
        let lost = self.index.lost();
        // No other Index has taken the journal over, so it is this one that has forgotten its heartbeat.
        let went_back = reading
            .foreign_head()
            .is_some_and(|head| Some(head.takeover) == rounds.takeover);
        let is_taken_over = reading.foreign_head().is_some() && !went_back;
        if (went_back || !lost.is_empty()) && !is_taken_over {
            self.index.set_halt(Some(Halt::WentBack));
            self.put_back_lost(&reading, lost).await?;
            reading = self.read().await?;
        }
        let halt = self.reason_to_halt(&reading, rounds);
        if let Some(halt) = halt.filter(|halt| self.index.halt() != Some(*halt)) {
            tracing::warn!("refusing every request: {}", halt.reason());
        }
        // An upstream that gives no answer now changes nothing. One that refuses keeps no journal.
        if halt.is_some()
            || reading.head.as_ref().err().is_none_or(Failure::is_lasting)
            || self.was_own()
        {
            self.index.set_halt(halt);
            self.is_confirmed.store(halt.is_none(), Ordering::Relaxed);
            self.upstream
                .holds_writes
                .store(halt.is_some(), Ordering::Relaxed);
        }
        self.index
            .forget_journaled(reading.state.journaled, reading.state.pending.is_none());
        Ok(reading)
    }

    fn was_own(&self) -> bool {
        self.is_confirmed.load(Ordering::Relaxed)
    }

    fn reason_to_halt(&self, reading: &Reading, rounds: &mut Rounds) -> Option<Halt> {
        if reading.foreign_head().is_some() || reading.state.lost_version.is_some() {
            return Some(Halt::Behind);
        }
        let head = reading.head()?;
        // A copy that was made after the last heartbeat knows that one too. It does not know the next.
        let is_shown_own = rounds.takeover.is_some()
            || head.address == self.address
            || *rounds.waiting_on.get_or_insert(head.heartbeat) != head.heartbeat;
        if is_shown_own {
            rounds.takeover = Some(head.takeover);
        } else if head.until.has_passed() {
            rounds.takeover = None;
        } else {
            return Some(Halt::Moved);
        }
        None
    }

    async fn read(&self) -> Result<Reading> {
        self.index.refresh().await?;
        let home = self.home(self.index.journal_state(None).await?.home).await;
        let head = match &home {
            Some(home) => self.store.head(home).await,
            None => Ok(None),
        };
        let heartbeat = head
            .as_ref()
            .ok()
            .and_then(|head| Some(head.as_ref()?.heartbeat));
        Ok(Reading {
            home,
            head,
            state: self.index.journal_state(heartbeat).await?,
        })
    }

    /// The journal is begun in the oldest workspace's warehouse, and stays there for as long as the upstream has that.
    async fn home(&self, stored: Option<JournalHome>) -> Option<JournalHome> {
        let snapshot = self.system.snapshot();
        if let Some(home) = stored
            && (snapshot
                .workspaces()
                .any(|workspace| workspace.warehouse == home.warehouse)
                || !self
                    .upstream
                    .discover(&home.warehouse)
                    .await
                    .is_err_and(|failure| failure.is_lasting()))
        {
            return Some(home);
        }
        let oldest = snapshot.workspaces().min_by_key(|workspace| workspace.id)?;
        Some(JournalHome {
            warehouse: oldest.warehouse.clone(),
            namespace: format!("icefront_journal_{}", oldest.id),
        })
    }

    /// Writes a new head, and then what the journal lacks. False if another replica is writing it.
    async fn write(
        &self,
        home: &JournalHome,
        previous: Option<&Head>,
        state: &JournalState,
        takeover: Uuid,
    ) -> Result<bool> {
        let now = Millis::now();
        let head = Head {
            heartbeat: Uuid::new_v4(),
            takeover,
            address: self.address,
            at: now,
            until: now + self.config.index.heartbeat * MISSED_HEARTBEATS,
            version: state
                .pending
                .map_or(state.journaled, |(version, _)| version),
        };
        if !self
            .index
            .claim_journal(
                home,
                head.heartbeat,
                previous.map(|head| head.heartbeat),
                head.until,
            )
            .await?
        {
            return Ok(false);
        }
        let writing = async {
            // The head goes first, so that a recovery knows if the batch is missing.
            if let Err(failure) = self.store.write_head(home, &head).await {
                if failure.is_sure() {
                    self.index.forget_heartbeat(head.heartbeat).await?;
                }
                return Err(failure.into());
            }
            if state.pending.is_none() {
                return Ok(None);
            }
            let batch = self.index.unjournaled().await?;
            self.store
                .append(home, &batch, now - self.config.retention.journal)
                .await?;
            METRICS.journal_lag.set(0.0);
            Ok(Some(batch.up_to))
        };
        let written: Result<_> = writing.await;
        self.index
            .release_journal(head.heartbeat, written.clone().ok().flatten())
            .await?;
        written.map(|_| true)
    }
}
