//! The journal: a copy of the Index's recent changes, kept at the upstream.
//!
//! By the journal, an Index finds out that it is a copy or has gone back, and is brought up to
//! date. `docs/operating/recovery.md` says what an operator sees.
//!
//! Each write of the journal names a new heartbeat, which its Index has stored first. So only that
//! Index knows the latest heartbeat, and a replica that finds an unknown one halts.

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
const FIRST_CHECK_TIMEOUT: Duration = Duration::from_secs(3);
/// The pause between the rounds of a replica that is not sure of its Index.
const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Keeps the journal for one replica, and halts the replica if its Index is not the journal's own.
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
    rounds: Mutex<RoundState>,
}

/// What one round leaves for the next.
#[derive(Default)]
struct RoundState {
    /// The head's `takeover`, from when this replica last found its Index to be the journal's own.
    takeover: Option<Uuid>,
    /// The first heartbeat that this replica saw, while it waits to learn whether the Index at the
    /// head's address is this one.
    first_heartbeat: Option<Uuid>,
    /// The version up to which this replica has made sure that the journal has every change.
    journaled_up_to: Version,
    /// When the next round comes at the latest. After a failure, it also comes no earlier.
    due: Millis,
    has_failed: bool,
}

/// The journal's head and the Index's state. They are read in that order, so that the Index has the
/// head's heartbeat if it made that heartbeat.
struct Status {
    /// Where the journal is kept. It is `None` while there is no workspace, and so no warehouse.
    home: Option<JournalHome>,
    head: Result<Option<Head>, Failure>,
    state: JournalState,
}

impl Status {
    fn head(&self) -> Option<&Head> {
        self.head.as_ref().ok()?.as_ref()
    }

    /// Returns the head if another Index wrote it, or this one did before it went back.
    fn foreign_head(&self) -> Option<&Head> {
        self.head().filter(|_| !self.state.has_heartbeat)
    }
}

impl Journal {
    /// Makes the keeper of an Index's journal. `secret` seals the journal. It is the Index's own,
    /// and so is in each of its backups.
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

    /// Finds out whether the Index is the journal's own, before anything is done by it. If the
    /// upstream does not say in time, no dataset is changed there until a later round has found
    /// out.
    pub async fn start(&self) {
        self.index.start_remembering();
        self.upstream.writes_paused.store(true, Ordering::Relaxed);
        let mut rounds = self.rounds.lock().await;
        loop {
            let _ = timeout(FIRST_CHECK_TIMEOUT, self.check(&mut rounds)).await;
            if self.index.halt() != Some(Halt::Moved) {
                return;
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    /// Whether the Index is known to be the journal's own, and the replica is not halted.
    pub fn is_confirmed(&self) -> bool {
        self.is_confirmed.load(Ordering::Relaxed) && self.index.halt().is_none()
    }

    /// Runs a round if anything has changed, or a heartbeat is due.
    pub async fn keep_up(&self) {
        let mut rounds = self.rounds.lock().await;
        let has_changes = self.index.known_version() != rounds.journaled_up_to;
        let may_run_early = !rounds.has_failed && self.index.halt() != Some(Halt::Behind);
        let should_run = rounds.due.has_passed() || (has_changes && may_run_early);
        if !should_run {
            return;
        }

        let outcome = self.round(&mut rounds).await;
        if let Err(error) = &outcome
            && !rounds.has_failed
        {
            tracing::warn!(
                "the journal is not being kept, so a backup could not be brought up to date: {error}"
            );
        }
        rounds.has_failed = outcome.is_err();

        let pause = if self.is_confirmed() {
            self.config.index.heartbeat
        } else {
            RETRY_PAUSE
        };
        rounds.due = Millis::now() + pause;
    }

    /// Writes what the journal still lacks, before the process ends.
    pub async fn flush(&self) -> Result<()> {
        let mut rounds = self.rounds.lock().await;
        if self.index.halt().is_some() || self.index.known_version() == rounds.journaled_up_to {
            return Ok(());
        }
        timeout(self.config.index.timeout, self.round(&mut rounds))
            .await
            .unwrap_or(Err(Failure::MaybeSent.into()))
    }

    /// Checks the Index against the journal, and then writes any changes and a heartbeat that is
    /// due.
    async fn round(&self, rounds: &mut RoundState) -> Result<()> {
        let version = self.index.known_version();
        let Status { home, head, state } = self.check(rounds).await?;
        let lag = match state.pending {
            Some((_, since)) => Millis::now().since(since),
            None => Duration::ZERO,
        };
        METRICS.journal_lag.set(lag.as_secs_f64());

        let head = head?;
        let Some(home) = home.filter(|_| self.is_confirmed()) else {
            return Ok(());
        };

        let has_recent_heartbeat = head.as_ref().is_some_and(|head| {
            let next_heartbeat = head.at + self.config.index.heartbeat / 2;
            Some(head.takeover) == rounds.takeover && !next_heartbeat.has_passed()
        });
        let takeover = *rounds.takeover.get_or_insert_with(Uuid::new_v4);
        let is_up_to_date = has_recent_heartbeat && state.pending.is_none();
        if is_up_to_date || self.write(&home, head.as_ref(), &state, takeover).await? {
            rounds.journaled_up_to = version;
        }
        Ok(())
    }

    /// Halts the replica or lets it go on, and puts back what its Index has lost under it.
    async fn check(&self, rounds: &mut RoundState) -> Result<Status> {
        let mut status = self.read().await?;
        let lost = self.index.lost();
        // No other Index has taken the journal over, so it is this one that has forgotten its
        // heartbeat.
        let went_back = status
            .foreign_head()
            .is_some_and(|head| Some(head.takeover) == rounds.takeover);
        let is_taken_over = status.foreign_head().is_some() && !went_back;
        if (went_back || !lost.is_empty()) && !is_taken_over {
            self.index.set_halt(Some(Halt::WentBack));
            self.restore_lost(&status, lost).await?;
            status = self.read().await?;
        }

        let halt = self.reason_to_halt(&status, rounds);
        if let Some(halt) = halt
            && self.index.halt() != Some(halt)
        {
            tracing::warn!("refusing every request: {}", halt.reason());
        }

        // An upstream that gives no answer now changes nothing. One that refuses keeps no journal.
        let has_answered = status.head.as_ref().err().is_none_or(Failure::is_permanent);
        let was_confirmed = self.is_confirmed.load(Ordering::Relaxed);
        if halt.is_some() || has_answered || was_confirmed {
            self.index.set_halt(halt);
            self.is_confirmed.store(halt.is_none(), Ordering::Relaxed);
            self.upstream
                .writes_paused
                .store(halt.is_some(), Ordering::Relaxed);
        }

        // An Index that went back during this check has nothing pending only because it lost it.
        let is_current = status.state.version >= self.index.known_version().number;
        let lacks_nothing = is_current && status.state.pending.is_none();
        self.index
            .forget_journaled(status.state.journaled, lacks_nothing);
        Ok(status)
    }

    /// Decides whether the replica must halt, and notes in `rounds` whether the journal is its
    /// Index's.
    fn reason_to_halt(&self, status: &Status, rounds: &mut RoundState) -> Option<Halt> {
        if status.foreign_head().is_some() || status.state.lost_version.is_some() {
            return Some(Halt::Behind);
        }
        let head = status.head()?;
        // A copy that was made after the last heartbeat knows that one too. It does not know the
        // next.
        let is_proven_own = rounds.takeover.is_some()
            || head.address == self.address
            || *rounds.first_heartbeat.get_or_insert(head.heartbeat) != head.heartbeat;
        if is_proven_own {
            rounds.takeover = Some(head.takeover);
        } else if head.until.has_passed() {
            rounds.takeover = None;
        } else {
            return Some(Halt::Moved);
        }
        None
    }

    async fn read(&self) -> Result<Status> {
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
        Ok(Status {
            home,
            head,
            state: self.index.journal_state(heartbeat).await?,
        })
    }

    /// Returns where the journal is kept. It is begun in the oldest workspace's warehouse, and
    /// stays there for as long as the upstream has that warehouse.
    async fn home(&self, stored: Option<JournalHome>) -> Option<JournalHome> {
        let snapshot = self.system.snapshot();
        if let Some(home) = stored {
            let is_in_use = snapshot
                .workspaces()
                .any(|workspace| workspace.warehouse == home.warehouse);
            if is_in_use || !self.is_warehouse_gone(&home.warehouse).await {
                return Some(home);
            }
        }

        let oldest = snapshot.workspaces().min_by_key(|workspace| workspace.id)?;
        Some(JournalHome {
            warehouse: oldest.warehouse.clone(),
            namespace: format!("icefront_journal_{}", oldest.id),
        })
    }

    async fn is_warehouse_gone(&self, warehouse: &str) -> bool {
        let discovered = self.upstream.discover(warehouse).await;
        discovered.is_err_and(|failure| failure.is_permanent())
    }

    /// Writes a new head, and then what the journal lacks. Returns false if another replica is
    /// writing it.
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
        let previous = previous.map(|head| head.heartbeat);
        let claim = self
            .index
            .claim_journal(home, head.heartbeat, previous, head.until);
        if !claim.await? {
            return Ok(false);
        }

        let written = self.write_claimed(home, &head, state).await;
        let reached = written.as_ref().ok().copied().flatten();
        self.index.release_journal(head.heartbeat, reached).await?;
        written.map(|_| true)
    }

    /// Writes the journal under a claim. Returns the version that it then reaches, if it got
    /// changes.
    async fn write_claimed(
        &self,
        home: &JournalHome,
        head: &Head,
        state: &JournalState,
    ) -> Result<Option<i64>> {
        // The head goes first, so that a recovery knows if the batch is missing.
        if let Err(failure) = self.store.write_head(home, head).await {
            if failure.had_no_effect() {
                self.index.forget_heartbeat(head.heartbeat).await?;
            }
            return Err(failure.into());
        }
        if state.pending.is_none() {
            return Ok(None);
        }

        let batch = self.index.unjournaled().await?;
        let keep_since = head.at - self.config.retention.journal;
        self.store.append(home, &batch, keep_since).await?;
        METRICS.journal_lag.set(0.0);
        Ok(Some(batch.up_to))
    }
}
