//! Settles the commits whose outcome a crash or an outage left unknown. Every replica does this, and none needs to
//! lead: what the ledger knows for sure is never overwritten.

use futures_util::{StreamExt, stream};
use icefront_core::error::Result;
use icefront_core::time::Millis;
use icefront_runtime::telemetry::METRICS;

use super::Commits;
use super::evidence::{InLedger, Landing};
use crate::authorize::{REPLAY_WINDOW, System};

const AT_ONCE: usize = 4;

impl Commits {
    /// A step that fails has logged why, and is simply due again in the next round.
    pub async fn reconcile(&self, system: &System) {
        self.flush().await;
        let Ok(commits) = system.open_commits().await else {
            return;
        };
        let steps = stream::iter(commits)
            .map(|commit| async move { self.settle_late(&InLedger::from(&commit)).await });
        let open = steps
            .buffer_unordered(AT_ONCE)
            .fold(0, |count, done| async move { count + i64::from(!done) });
        METRICS.ledger_open.set(open.await);
        let _ = self.details.reconcile(system).await;
    }

    /// False if it is still open.
    async fn settle_late(&self, commit: &InLedger<'_>) -> bool {
        if self.overdue_at(&commit.entries[0]).has_passed() || !commit.status().is_open() {
            return self.judge_overdue(commit).await.unwrap_or(false);
        }
        let has_landed = self.examine(commit).await.0 == Landing::Landed;
        if has_landed {
            self.record_landing(commit, None).await;
        }
        has_landed
    }

    /// Forgets the commits and the operations that are past their retention.
    pub async fn prune(&self, system: &System) -> Result<()> {
        let now = Millis::now();
        let too_old = now - self.config.retention.ledger;
        self.index
            .forget_fingerprints(now - 2 * REPLAY_WINDOW)
            .await?;
        // `once` rests on the ledger's entries, so those of an operation that is still open must stay.
        let oldest_open = system
            .snapshot()
            .operations()
            .filter(|open| open.once)
            .map(|open| open.opened_at)
            .min();
        self.index
            .prune_ledger(too_old.min(oldest_open.unwrap_or(now)))
            .await?;
        self.index.prune_operations(too_old).await
    }
}
