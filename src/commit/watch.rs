//! Decides what the ledger says of an overdue commit.
//!
//! A clock proves nothing, since an upstream may act on a request at any later time. So a commit is
//! `rejected` only on proof. Without any it is `unverifiable`, which holds up no other commit and
//! no load. It is then *watched*: looked for ever less often, until it has landed or cannot.

use std::time::Duration;

use icefront_core::error::Result;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::time::Millis;
use icefront_index::Conclusion;
use icefront_runtime::telemetry::METRICS;

use super::Commits;
use super::evidence::Finding;
use super::ledger_commit::LedgerCommit;

/// After this long without an answer from the upstream, an open commit is called unverifiable.
const GIVE_UP_AFTER: Duration = Duration::from_hours(7 * 24);
/// For how long a watched commit is also looked for before each later change to its table goes into
/// the feed.
const KEEP_FEED_ORDER_FOR: Duration = Duration::from_hours(1);

/// What to do with an overdue commit that has just been looked for.
enum Verdict {
    Landed,
    Conclude(Conclusion),
    /// It is watched, and nothing new is known.
    Postpone {
        next_look: Millis,
    },
    /// It is open, and stays so until the upstream can be asked.
    StayOpen,
}

/// Decides on a commit that had `status`, and was overdue by `age`, when it was looked for.
fn verdict(finding: Finding, status: CommitStatus, asked_at: Millis, age: Duration) -> Verdict {
    let next_look = asked_at + age / 4;
    let conclusion = match finding {
        Finding::Landed => return Verdict::Landed,
        Finding::CouldNotAsk if !status.is_open() => return Verdict::Postpone { next_look },
        Finding::CouldNotAsk if age < GIVE_UP_AFTER => return Verdict::StayOpen,
        Finding::Never => Conclusion::Rejected,
        Finding::NotYet => Conclusion::Absent {
            next_look,
            absent_at: (age < KEEP_FEED_ORDER_FOR).then_some(asked_at),
        },
        Finding::Untraceable => Conclusion::Uncertain { next_look: None },
        Finding::Unclear | Finding::CouldNotAsk => Conclusion::Uncertain {
            next_look: Some(next_look),
        },
    };
    Verdict::Conclude(conclusion)
}

impl Commits {
    /// The moment from which a commit is overdue, and no longer holds up others.
    pub(super) fn overdue_at(&self, entry: &LedgerEntry) -> Millis {
        entry.deadline + self.config.upstream.timeout
    }

    /// Looks for an overdue commit, and stores what that shows. False if it may still be open.
    pub(super) async fn judge_overdue(&self, commit: &LedgerCommit<'_>) -> Result<bool> {
        // The clock is read first, since an absence is sure only for moments before the question.
        let asked_at = Millis::now();
        let age = asked_at.since(self.overdue_at(&commit.entries[0]));
        let finding = if commit.leaves_proof() {
            self.examine(commit).await.finding
        } else {
            self.look_for_effects(commit).await
        };

        match verdict(finding, commit.status(), asked_at, age) {
            Verdict::Landed => {
                self.settle_landed(commit, None).await;
                Ok(true)
            }
            Verdict::Conclude(conclusion) => self.conclude(commit, &conclusion).await,
            Verdict::Postpone { next_look } => {
                self.index.postpone_watch(commit.id(), next_look).await?;
                Ok(true)
            }
            Verdict::StayOpen => Ok(false),
        }
    }

    /// Stores the conclusion on a commit that was not found. False if another replica or a resend
    /// changed its entries first.
    pub(super) async fn conclude(
        &self,
        commit: &LedgerCommit<'_>,
        conclusion: &Conclusion,
    ) -> Result<bool> {
        let status = conclusion.status();
        let is_stored = self.index.conclude(commit.entries, conclusion).await?;

        if is_stored && status != commit.status() {
            tracing::info!(
                commit = %commit.id(),
                %status,
                "settled a commit whose outcome was not known"
            );
            METRICS.commits.with_label_values(&[status.as_str()]).inc();
            if status == CommitStatus::Rejected {
                self.list_gc.add_for_rejected(commit);
            }
        }
        Ok(is_stored)
    }
}

#[cfg(test)]
mod tests {
    use icefront_core::ledger::CommitStatus::{Pending, Unknown, Unverifiable};

    use super::*;

    fn in_words(verdict: &Verdict) -> &'static str {
        match verdict {
            Verdict::Landed => "landed",
            Verdict::Postpone { .. } => "postponed",
            Verdict::StayOpen => "open",
            Verdict::Conclude(Conclusion::Rejected) => "rejected",
            Verdict::Conclude(Conclusion::Absent { absent_at, .. }) => match absent_at {
                Some(_) => "absent, holds the feed",
                None => "absent",
            },
            Verdict::Conclude(Conclusion::Uncertain { next_look }) => match next_look {
                Some(_) => "uncertain, watched",
                None => "uncertain for good",
            },
        }
    }

    #[test]
    fn only_proof_rejects_a_commit_however_old_it_is() {
        let minute = Duration::from_mins(1);
        let month = Duration::from_hours(30 * 24);
        let cases = [
            (Finding::Landed, Unverifiable, month, "landed"),
            (Finding::Never, Pending, minute, "rejected"),
            (Finding::NotYet, Unknown, minute, "absent, holds the feed"),
            (Finding::NotYet, Unverifiable, month, "absent"),
            (Finding::Unclear, Unknown, minute, "uncertain, watched"),
            (Finding::Untraceable, Unknown, minute, "uncertain for good"),
            (Finding::CouldNotAsk, Pending, minute, "open"),
            (Finding::CouldNotAsk, Pending, month, "uncertain, watched"),
            (Finding::CouldNotAsk, Unverifiable, minute, "postponed"),
        ];
        for (finding, status, age, expected) in cases {
            let found = in_words(&verdict(finding, status, Millis(0), age));
            assert_eq!(found, expected, "{finding:?}, {status}, {age:?}");
        }
    }
}
