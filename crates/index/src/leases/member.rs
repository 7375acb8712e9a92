//! What a serving replica does for its leases: it polls, keeps its row, and sweeps.

use std::sync::atomic::Ordering;

use icefront_core::error::Result;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::clock::Moment;
use super::state::HEARTBEAT;
use crate::Index;
use crate::database::{Durability, is_rolled_back};
use crate::tables::last_intents;
use crate::tables::replicas::{self, Announcement};

/// A lease then lasts through one poll that is late.
const POLLS_PER_TERM: u32 = 3;
/// The most tables that one sweep makes quiet.
const MAX_SWEPT: usize = 500;

impl Index {
    /// Makes this process a serving replica. It must answer no request before this has returned.
    pub async fn join(&self) -> Result<()> {
        self.leases.has_joined.store(true, Ordering::Relaxed);
        self.announce().await?;
        self.refresh().await
    }

    /// Takes this replica's row away, so that no writer waits for it. It must answer no more
    /// requests.
    pub async fn leave(&self) -> Result<()> {
        self.leases.change(super::LeaseState::resign);
        self.execute(replicas::delete(self.leases.replica)).await?;
        Ok(())
    }

    /// Polls the Index often enough to keep the lease, and never returns.
    pub async fn keep_polling(&self) {
        loop {
            let began = Instant::now();
            let has_failed = self.refresh().await.is_err();
            let term = self.leases.state.lock().term;
            let interval = self.leases.poll_interval;
            if has_failed || term.is_zero() {
                sleep(interval).await;
            } else {
                sleep_until(began + interval.min(term / POLLS_PER_TERM)).await;
            }
        }
    }

    /// Writes this replica's row as soon as it has a new version or term, and otherwise now and
    /// then. It never returns.
    pub async fn keep_announcing(&self) {
        let mut announced = None;
        let mut due = Instant::now();
        loop {
            let _ = timeout(HEARTBEAT, self.leases.polled.notified()).await;
            let news = Some((self.known_version(), self.leases.state.lock().term));
            if news == announced && Instant::now() < due {
                continue;
            }

            due = Instant::now() + HEARTBEAT;
            if self.announce().await.is_ok() {
                announced = news;
            } else {
                sleep_until(due).await;
            }
        }
    }

    /// Writes this replica's row. If a crash of the database undoes that, the next poll shows it.
    async fn announce(&self) -> Result<()> {
        let term = self.leases.state.lock().term;
        let own = Announcement {
            replica: self.leases.replica,
            beat: self.leases.beat.fetch_add(1, Ordering::Relaxed),
            term,
            max_staleness: self.max_staleness,
            applied: self.known_version().number,
        };

        self.run(async {
            let sent = Moment::now();
            let upsert = vec![replicas::upsert(&own)];
            let outcome = self
                .database
                .execute_all(upsert, Durability::Unsynced)
                .await;
            let mut state = self.leases.state.lock();
            match &outcome {
                Ok(_) => state.note_announced(sent),
                Err(error) if is_rolled_back(error) => state.note_refused(sent, Moment::now()),
                Err(_) => {}
            }
            outcome.map(drop)
        })
        .await
    }

    /// Makes quiet the tables that have had no intent for a while, and removes the rows of replicas
    /// that are long gone. It writes only if there is something to do.
    pub async fn sweep(&self) -> Result<()> {
        let now = Moment::now();
        let (tables, departed) = {
            let mut state = self.leases.state.lock();
            (state.tables_to_sweep(now, MAX_SWEPT), state.departed(now))
        };

        let mut statements = last_intents::sweep(&tables);
        statements.extend(departed.iter().map(replicas::delete_if_unchanged));
        if !statements.is_empty() {
            self.execute_all(statements, Durability::Unsynced).await?;
        }
        Ok(())
    }
}
