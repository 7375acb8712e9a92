//! Settles the commits whose outcome a crash or an outage left unknown. Every replica does this, and none needs to
//! lead: what the ledger knows for sure is never overwritten.

use std::time::Duration;

use futures_util::{StreamExt, stream};

use super::Commits;
use super::evidence::{InLedger, Landing};
use crate::authorize::{REPLAY_WINDOW, System};
use crate::model::{CommitStatus, Millis, Result};
use crate::telemetry::METRICS;

/// After this long without an answer from the upstream, a commit is called unverifiable.
const GIVE_UP_AFTER: Duration = Duration::from_hours(7 * 24);
const AT_ONCE: usize = 4;

impl Commits {
    /// A step that fails has logged why, and is simply due again in the next round.
    pub async fn reconcile(&self, system: &System) {
        self.flush().await;
        let Ok(commits) = system.open_commits().await else { return };
        let steps = stream::iter(commits)
            .map(|commit| async move { self.settle_late(&InLedger::from(&commit)).await });
        let open =
            steps.buffer_unordered(AT_ONCE).fold(0, |count, done| async move { count + i64::from(!done) });
        METRICS.ledger_open.set(open.await);
    }

    /// False if it is still open.
    async fn settle_late(&self, commit: &InLedger<'_>) -> bool {
        let first = &commit.entries[0];
        // Read before asking: what was absent before this moment could still have landed since.
        let can_still_land = !(first.deadline + self.config.upstream.timeout).has_passed();
        let landing = if can_still_land || commit.entries.iter().any(|entry| entry.evidence.exists()) {
            self.examine(commit).await.0
        } else {
            self.look_for_traces(commit).await
        };
        let status = match landing {
            Landing::Landed => {
                self.record_landing(commit, None).await;
                return true;
            }
            Landing::Absent if !can_still_land => CommitStatus::Rejected,
            Landing::Untraceable if !can_still_land => CommitStatus::Unverifiable,
            Landing::CouldNotAsk if (first.created_at + GIVE_UP_AFTER).has_passed() => {
                CommitStatus::Unverifiable
            }
            _ => return false,
        };
        if status == CommitStatus::Rejected {
            self.leftovers.add_for(commit, false);
        }
        tracing::info!(commit = %first.commit, %status, "settled a commit whose outcome was not known");
        self.record_status(commit.entries, status).await
    }

    /// Forgets the commits and the operations that are past their retention.
    pub async fn prune(&self, system: &System) -> Result<()> {
        let now = Millis::now();
        let too_old = now - self.config.retention.ledger;
        self.index.forget_fingerprints(now - 2 * REPLAY_WINDOW).await?;
        // `once` rests on the ledger's entries, so those of an operation that is still open must stay.
        let oldest_open =
            system.snapshot().operations().filter(|open| open.once).map(|open| open.opened_at).min();
        self.index.prune_ledger(too_old.min(oldest_open.unwrap_or(now))).await?;
        self.index.prune_operations(too_old).await
    }
}
