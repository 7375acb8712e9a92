//! Sends a watched commit again, because its client has. Both attempts have the same bytes and one entry in the ledger,
//! and the table takes at most one of them.

use icefront_core::error::{Error, Result};
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_upstream::Outcome;

use super::check::Round;
use super::evidence::Landing;
use super::record::Recorded;
use super::request::Request;
use super::{Commits, Committed};

impl Commits {
    /// The earlier attempt may still land, so nothing but proof lets this one be refused.
    pub(super) async fn resume(
        &self,
        request: &Request<'_>,
        earlier: &[LedgerEntry],
    ) -> Result<Committed> {
        let recorded = self
            .reopen(request, earlier)
            .await
            .ok_or_else(Error::state_unknown)?;
        let mut forwarded = self.forward(request, &recorded, None).await;
        if matches!(forwarded.outcome, Outcome::Refused(_)) {
            let commit = recorded.in_ledger();
            match self.examine(&commit).await.0 {
                Landing::Never => {}
                Landing::Landed => {
                    let response = self
                        .response_if_landed(&commit, request.transaction, true)
                        .await;
                    forwarded.outcome = response.map_or(Outcome::LandedUnseen, Outcome::Landed);
                }
                _ => forwarded.outcome = Outcome::Unknown,
            }
        }
        self.settle(&recorded, forwarded).await
    }

    /// Takes the commit through the stages again. `None` unless it is still allowed, and comes out as it did before.
    async fn reopen(&self, request: &Request<'_>, earlier: &[LedgerEntry]) -> Option<Recorded> {
        if earlier[0].evidence.rebase.is_some() {
            return None;
        }
        self.index.refresh().await.ok()?;
        let mut stamped = self
            .authorize(request)
            .await
            .ok()?
            .stamp(&self.config.commits, request, earlier)
            .ok()?;
        let subject = |entry: &LedgerEntry| (entry.dataset, entry.operation.clone(), entry.opener);
        if !stamped
            .entries
            .iter()
            .map(subject)
            .eq(earlier.iter().map(subject))
        {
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
        self.record_again(
            self.check(request, stamped, &Round::AfterRefusal)
                .await
                .ok()?,
        )
        .await
    }
}
