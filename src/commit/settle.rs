//! Tells the Index what became of a commit. The client's answer does not depend on that: what the Index cannot take
//! now, the reconciler brings later.

use std::sync::{MutexGuard, PoisonError};

use icefront_core::catalog::{Lifecycle, ObjectId};
use icefront_core::error::{Error, Result};
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_index::Settlement;
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::Outcome;

use super::evidence::InLedger;
use super::forward::Forwarded;
use super::record::Recorded;
use super::{Commits, Committed};
use crate::load::LoadResponse;

impl Commits {
    pub(super) async fn settle(
        &self,
        recorded: &Recorded,
        forwarded: Forwarded<'_>,
    ) -> Result<Committed> {
        let Forwarded {
            outcome,
            entries,
            claims,
            turn: _held_until_the_end,
        } = forwarded;
        let commit = InLedger {
            entries: &entries,
            ..recorded.in_ledger()
        };
        match outcome {
            Outcome::Landed(table) => {
                self.record_landing(&commit, table.as_ref()).await;
                Ok(commit.answered_with(table))
            }
            Outcome::LandedUnseen => {
                self.record_landing(&commit, None).await;
                Err(Error::state_unknown())
            }
            Outcome::Unknown => {
                // The caller's time is up. If this is cut short, the entry stays pending, which is as open.
                let recording = self.store(Settlement::new(commit.id(), CommitStatus::Unknown));
                let _ = tokio::time::timeout(Lifecycle::HEAD_START, recording).await;
                Err(Error::state_unknown())
            }
            Outcome::Refused(refusal) => {
                self.datasets.release(commit.id(), &claims).await;
                self.store(Settlement::new(commit.id(), CommitStatus::Rejected))
                    .await;
                Err(refusal)
            }
        }
    }

    /// `table` is the upstream's answer, if that is at hand and has the table.
    pub(super) async fn record_landing(&self, commit: &InLedger<'_>, table: Option<&LoadResponse>) {
        // Before the status, so that after a crash the reconciler comes back to it.
        let stale = self
            .record_details(commit, table, |entry| {
                entry.evidence.reshapes && !entry.evidence.creates
            })
            .await;
        if commit.status() != CommitStatus::Committed
            && !self.store(Settlement::landed(commit.entries, stale)).await
        {
            return;
        }
        self.leftovers.add_for(commit, true);
        for entry in commit.entries.iter().filter(|entry| entry.evidence.creates) {
            if let Some(permit) = commit.permit_for(entry) {
                self.datasets.publish_committed(permit).await;
            }
        }
        self.record_details(commit, table, |entry| entry.evidence.creates)
            .await;
    }

    /// Returns the datasets whose details were not recorded.
    async fn record_details(
        &self,
        commit: &InLedger<'_>,
        table: Option<&LoadResponse>,
        of: fn(&LedgerEntry) -> bool,
    ) -> Vec<ObjectId> {
        let entries = || commit.entries.iter().filter(|entry| of(entry));
        let mut stale: Vec<_> = entries().map(|entry| entry.dataset).collect();
        let details = async {
            for entry in entries() {
                if let Some(permit) = self.current_permit(commit, entry)
                    && self.details.record_commit(&permit, entry, table).await
                {
                    stale.retain(|dataset| *dataset != entry.dataset);
                }
            }
        };
        if tokio::time::timeout(Lifecycle::HEAD_START, details)
            .await
            .is_err()
        {
            tracing::warn!("a commit's columns were not recorded in time");
        }
        stale
    }

    /// False if the Index could not be told.
    async fn store(&self, settlement: Settlement) -> bool {
        let recorded = self.index.settle(&settlement).await;
        match recorded {
            Ok(true) => METRICS
                .commits
                .with_label_values(&[settlement.status.as_str()])
                .inc(),
            Ok(false) => {}
            Err(_) => self.unrecorded().push(settlement),
        }
        recorded.is_ok()
    }

    /// Stores the outcomes that the Index could not take when they became known.
    pub async fn flush(&self) {
        let next = || self.unrecorded().pop();
        while let Some(settlement) = next()
            && self.store(settlement).await
        {}
    }

    fn unrecorded(&self) -> MutexGuard<'_, Vec<Settlement>> {
        self.unrecorded
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
