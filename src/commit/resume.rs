//! Sends a watched commit again, because its client has.
//!
//! Both attempts have the same bytes and the same entries in the ledger, and the table takes at
//! most one of them.

use icefront_core::error::{Error, Result};
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_upstream::Outcome;

use super::check::Round;
use super::evidence::Finding;
use super::record::Recorded;
use super::request::Request;
use super::{Commits, Committed};

impl Commits {
    /// Sends a resend under the `earlier` attempt's entries. That attempt may still land, so
    /// nothing but proof lets this one be refused.
    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) async fn resume(
        &self,
        request: &Request<'_>,
        earlier: &[LedgerEntry],
    ) -> Result<Committed> {
        let Some(recorded) = self.reopen(request, earlier).await else {
            return Err(Error::state_unknown());
        };

        let mut forwarded = self.forward(request, &recorded, None).await;
        if matches!(forwarded.outcome, Outcome::Refused(_)) {
            let commit = recorded.as_ledger_commit();
            let finding = self.examine(&commit).await.finding;
            match finding {
                Finding::Never => {}
                Finding::Landed => {
                    let known_landed = true;
                    let response = self
                        .response_if_landed(&commit, request.is_transaction, known_landed)
                        .await;
                    forwarded.outcome =
                        response.map_or(Outcome::LandedWithoutResult, Outcome::Landed);
                }
                _ => forwarded.outcome = Outcome::Unknown,
            }
        }
        self.settle(&recorded, forwarded).await
    }

    /// Takes the commit through the stages again, up to `Recorded`. `None` unless it is still
    /// allowed, and comes out as it did before.
    async fn reopen(&self, request: &Request<'_>, earlier: &[LedgerEntry]) -> Option<Recorded> {
        // A rebased attempt was sent with other bytes.
        if earlier[0].evidence.rebase.is_some() {
            return None;
        }

        self.index.refresh().await.ok()?;
        let authorized = self.authorize(request).await.ok()?;
        let mut stamped = authorized
            .stamp(&self.config.commits, request, earlier)
            .ok()?;
        if !have_same_stamps(&stamped.entries, earlier) {
            return None;
        }

        let deadline = stamped.entries[0].deadline;
        let reopened = |entry: &LedgerEntry| LedgerEntry {
            status: CommitStatus::Pending,
            settled_at: None,
            deadline,
            ..entry.clone()
        };
        stamped.entries = earlier.iter().map(reopened).collect();

        // The Index snapshot has just caught up, so a guard's first refusal stands.
        let checked = self.check(request, stamped, &Round::AfterRefusal).await;
        self.record_again(checked.ok()?).await
    }
}

/// Whether two attempts write to the same datasets, under the same operation ids and openers.
fn have_same_stamps(current: &[LedgerEntry], earlier: &[LedgerEntry]) -> bool {
    let is_same = |(one, other): (&LedgerEntry, &LedgerEntry)| {
        one.dataset == other.dataset
            && one.operation == other.operation
            && one.opener == other.opener
    };
    current.len() == earlier.len() && current.iter().zip(earlier).all(is_same)
}
