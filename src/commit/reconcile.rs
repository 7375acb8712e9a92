//! Background work on the ledger: settles the commits whose outcome a crash or an outage left
//! unknown, and prunes old entries.
//!
//! Every replica does this, and none needs to be the leader, because what the ledger knows for sure
//! is never overwritten.

use futures_util::{StreamExt, stream};
use icefront_core::error::Result;
use icefront_core::time::Millis;
use icefront_runtime::telemetry::METRICS;

use super::Commits;
use super::evidence::Finding;
use super::ledger_commit::LedgerCommit;
use crate::authorize::{REPLAY_WINDOW, System};

const COMMITS_AT_ONCE: usize = 4;

impl Commits {
    /// Runs one round of the reconciler. A step that fails has logged why, and is simply due again
    /// in the next round.
    pub(crate) async fn reconcile(&self, system: &System) {
        self.flush().await;
        let Ok(commits) = system.open_commits().await else {
            return;
        };

        let still_open = stream::iter(commits)
            .map(|commit| async move { self.try_to_settle(&LedgerCommit::from(&commit)).await })
            .buffer_unordered(COMMITS_AT_ONCE)
            .fold(0, |open, is_settled| async move {
                open + i64::from(!is_settled)
            })
            .await;
        METRICS.ledger_open.set(still_open);

        let _ = self.details.reconcile(system).await;
    }

    /// Settles a commit if the upstream shows enough for that. False if it is still open.
    async fn try_to_settle(&self, commit: &LedgerCommit<'_>) -> bool {
        let is_overdue = self.overdue_at(&commit.entries[0]).has_passed();
        if is_overdue || !commit.status().is_open() {
            return self.judge_overdue(commit).await.unwrap_or(false);
        }

        // It may still be on its way, so only its presence counts.
        let has_landed = self.examine(commit).await.finding == Finding::Landed;
        if has_landed {
            self.settle_landed(commit, None).await;
        }
        has_landed
    }

    /// Forgets the fingerprints, commits and operations that are past their retention.
    pub(crate) async fn prune(&self, system: &System) -> Result<()> {
        let now = Millis::now();
        let too_old = now - self.config.retention.ledger;
        self.index
            .forget_fingerprints(now - 2 * REPLAY_WINDOW)
            .await?;

        // `once` rests on the ledger's entries, so those of an operation that is open must stay.
        let oldest_open = system
            .snapshot()
            .operations()
            .filter(|operation| operation.once)
            .map(|operation| operation.opened_at)
            .min();
        let prune_before = too_old.min(oldest_open.unwrap_or(now));
        self.index.prune_ledger(prune_before).await?;

        self.index.prune_operations(too_old).await
    }
}
