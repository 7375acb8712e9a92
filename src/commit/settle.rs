//! The last stage of a commit: tells the Index what became of it.
//!
//! The client's answer does not depend on that. What the Index cannot take now, the reconciler
//! brings later.

use icefront_core::catalog::{Lifecycle, ObjectId};
use icefront_core::error::{Error, Result};
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_index::Settlement;
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::Outcome;
use tokio::time::timeout;

use super::forwarded::Forwarded;
use super::ledger_commit::LedgerCommit;
use super::record::Recorded;
use super::{Commits, Committed};
use crate::load::LoadResponse;

impl Commits {
    /// Stores a commit's outcome, and returns its client's answer.
    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) async fn settle(
        &self,
        recorded: &Recorded,
        forwarded: Forwarded<'_>,
    ) -> Result<Committed> {
        let Forwarded {
            outcome,
            entries,
            claims,
            lock,
        } = forwarded;
        let commit = LedgerCommit {
            entries: &entries,
            ..recorded.as_ledger_commit()
        };

        match outcome {
            Outcome::Landed(table) => {
                self.settle_landed(&commit, table.as_ref()).await;
                drop(lock);
                self.wait_for_leases(recorded).await;
                Ok(commit.success(table))
            }
            Outcome::LandedWithoutResult => {
                self.settle_landed(&commit, None).await;
                Err(Error::state_unknown())
            }
            Outcome::Unknown => {
                // The caller's time is up. If this write is cut short, the entry stays pending, and
                // the reconciler treats that in the same way.
                let unknown = Settlement::new(commit.id(), CommitStatus::Unknown);
                let _ = timeout(Lifecycle::RECONCILER_DELAY, self.store_settlement(unknown)).await;
                Err(Error::state_unknown())
            }
            Outcome::Refused(refusal) => {
                self.datasets.release_claims(commit.id(), &claims).await;
                let rejected = Settlement::new(commit.id(), CommitStatus::Rejected);
                self.store_settlement(rejected).await;
                Err(refusal)
            }
        }
    }

    /// Waits until no replica's lease has the commit's tables as quiet. No lease can have a table
    /// that the commit creates.
    async fn wait_for_leases(&self, recorded: &Recorded) {
        if recorded.entries.iter().all(|entry| entry.evidence.creates) {
            return;
        }
        match &recorded.intent {
            Some(intent) => intent.leases_end.wait().await,
            None => self.index.wait_for_leases().await,
        }
    }

    /// Does all that follows from a commit having landed: it stores the status and the new columns,
    /// and publishes new tables. `table` is the upstream's answer, if that is at hand.
    pub(super) async fn settle_landed(
        &self,
        commit: &LedgerCommit<'_>,
        table: Option<&LoadResponse>,
    ) {
        let creates = |entry: &LedgerEntry| entry.evidence.creates;
        let alters = |entry: &LedgerEntry| entry.evidence.reshapes && !entry.evidence.creates;

        // Details come before the status, so that after a crash the reconciler comes back to them.
        let stale = self.record_details(commit, table, alters).await;
        if commit.status() != CommitStatus::Committed {
            let landed = Settlement::landed(commit.entries, stale);
            if !self.store_settlement(landed).await {
                return;
            }
        }

        self.list_gc.add_for_landed(commit);
        for entry in commit.entries {
            if creates(entry)
                && let Some(permit) = commit.permit_for(entry)
            {
                self.datasets.publish_committed(permit).await;
            }
        }
        self.record_details(commit, table, creates).await;
    }

    /// Records the columns and comments of the datasets whose entries are `wanted`. It returns the
    /// datasets for which that failed or took too long.
    async fn record_details(
        &self,
        commit: &LedgerCommit<'_>,
        table: Option<&LoadResponse>,
        wanted: fn(&LedgerEntry) -> bool,
    ) -> Vec<ObjectId> {
        let entries = || commit.entries.iter().filter(|entry| wanted(entry));
        let mut stale: Vec<_> = entries().map(|entry| entry.dataset).collect();

        let recording = async {
            for entry in entries() {
                if let Some(permit) = self.current_permit(commit, entry)
                    && self.details.record_commit(&permit, entry, table).await
                {
                    stale.retain(|dataset| *dataset != entry.dataset);
                }
            }
        };
        if timeout(Lifecycle::RECONCILER_DELAY, recording)
            .await
            .is_err()
        {
            tracing::warn!("a commit's columns were not recorded in time");
        }
        stale
    }

    /// Stores an outcome in the ledger. If the Index cannot be told, it keeps the outcome for
    /// [`Self::flush`] and returns false.
    async fn store_settlement(&self, settlement: Settlement) -> bool {
        let Ok(is_new) = self.index.settle(&settlement).await else {
            self.unstored_settlements.lock().push(settlement);
            return false;
        };

        if is_new {
            let status = settlement.status.as_str();
            METRICS.commits.with_label_values(&[status]).inc();
        }
        true
    }

    /// Stores the outcomes that the Index could not take when they became known. It stops at the
    /// first that still fails.
    pub(crate) async fn flush(&self) {
        loop {
            let Some(settlement) = self.unstored_settlements.lock().pop() else {
                return;
            };
            if !self.store_settlement(settlement).await {
                return;
            }
        }
    }
}
