//! Verdicts on overdue commits. A clock proves nothing, since an upstream may act on a request at any later time. So a
//! commit is `rejected` only on proof. Without any it is `unverifiable`, which holds up no other commit and no load, and
//! it is *watched*: looked for ever less often, until it has landed or cannot.

use std::time::Duration;

use icefront_core::error::Result;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::time::Millis;
use icefront_index::Conclusion;
use icefront_runtime::telemetry::METRICS;

use super::Commits;
use super::evidence::{InLedger, Landing};

/// After this long without an answer from the upstream, an open commit is called unverifiable.
const GIVE_UP_AFTER: Duration = Duration::from_hours(7 * 24);
/// For how long a watched commit is also looked for before each later change to its table goes into the feed.
const KEEP_FEED_ORDER_FOR: Duration = Duration::from_hours(1);

impl Commits {
    /// From when on a commit no longer holds up others.
    pub(super) fn overdue_at(&self, entry: &LedgerEntry) -> Millis {
        entry.deadline + self.config.upstream.timeout
    }

    /// Looks for an overdue commit, and stores what that shows. False if the commit is still open.
    pub(super) async fn judge_overdue(&self, commit: &InLedger<'_>) -> Result<bool> {
        let first = &commit.entries[0];
        // Read before asking: what was absent before this moment could still have landed since.
        let asked_at = Millis::now();
        let age = asked_at.since(self.overdue_at(first));
        let next_look = asked_at + age / 4;
        let landing = if commit.leaves_proof() {
            self.examine(commit).await.0
        } else {
            self.look_for_traces(commit).await
        };
        let conclusion = match landing {
            Landing::Landed => {
                self.record_landing(commit, None).await;
                return Ok(true);
            }
            Landing::Never => Conclusion::Rejected,
            Landing::NotYet => Conclusion::Absent {
                next_look,
                absent_at: (age < KEEP_FEED_ORDER_FOR).then_some(asked_at),
            },
            Landing::Untraceable => Conclusion::Uncertain { next_look: None },
            Landing::CouldNotAsk if !first.status.is_open() => {
                return self
                    .index
                    .postpone_watch(first.commit, next_look)
                    .await
                    .map(|()| true);
            }
            Landing::CouldNotAsk if age < GIVE_UP_AFTER => return Ok(false),
            Landing::Unclear | Landing::CouldNotAsk => Conclusion::Uncertain {
                next_look: Some(next_look),
            },
        };
        self.conclude(commit, &conclusion).await
    }

    /// False if another replica or a resend came first.
    pub(super) async fn conclude(
        &self,
        commit: &InLedger<'_>,
        conclusion: &Conclusion,
    ) -> Result<bool> {
        let status = conclusion.status();
        let is_stored = self.index.conclude(commit.entries, conclusion).await?;
        if is_stored && status != commit.status() {
            tracing::info!(commit = %commit.id(), %status, "settled a commit whose outcome was not known");
            METRICS.commits.with_label_values(&[status.as_str()]).inc();
            if status == CommitStatus::Rejected {
                self.leftovers.add_for(commit, false);
            }
        }
        Ok(is_stored)
    }
}
