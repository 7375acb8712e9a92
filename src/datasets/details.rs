//! Keeps the Index's copy of each dataset's details, which are its columns and totals.
//!
//! A failure here never fails a change. The Index marks the copy as stale in the same transaction
//! as the change's outcome, and the reconciler loads the dataset until the copy has caught up.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use icefront_core::access::Permit;
use icefront_core::error::Result;
use icefront_core::ledger::LedgerEntry;
use icefront_core::protocol::metadata;
use icefront_core::snapshot::IndexSnapshot;
use icefront_core::time::Millis;
use icefront_index::{Index, StaleMark};
use icefront_upstream::Upstream;
use icefront_upstream::http::Reply;

use super::load_refs_only;
use crate::authorize::System;
use crate::load::LoadResponse;

/// How many times a dataset is loaded, if other details are stored during each load.
const MAX_LOADS: usize = 3;
const CONCURRENT_LOADS: usize = 4;
/// The longest pause between two tries at a stale copy.
const MAX_PAUSE: Duration = Duration::from_mins(10);
/// How long one round of the reconciler spends on stale copies. The rest stay due for the next.
const ROUND_BUDGET: Duration = Duration::from_secs(5);

/// The outcome of writing a dataset's details to the Index.
#[derive(PartialEq, Eq)]
enum StoreOutcome {
    Stored,
    /// Other details were stored meanwhile. They may be newer, so they stay.
    Superseded,
    /// The cause has been logged.
    Failed,
}

/// Copies datasets' details from their metadata to the Index.
pub struct DetailsRecorder {
    index: Arc<Index>,
    upstream: Arc<Upstream>,
}

impl DetailsRecorder {
    pub(crate) fn new(index: Arc<Index>, upstream: Arc<Upstream>) -> Self {
        Self { index, upstream }
    }

    /// Stores the details in a reply of the upstream. Returns false if that failed.
    pub(crate) async fn record(&self, permit: &Permit, reply: &Reply) -> bool {
        self.record_as_of(permit, reply, Millis::now()).await
    }

    /// Like [`Self::record`], for a dataset that could take no commit before `as_of`. Details that
    /// were stored since then stay.
    pub(super) async fn record_as_of(&self, permit: &Permit, reply: &Reply, as_of: Millis) -> bool {
        let outcome = self.store(permit, &reply.body, as_of, Millis::now()).await;
        outcome != StoreOutcome::Failed
    }

    /// Stores the details in `loaded`, which was current at `as_of` or later. This clears a mark of
    /// staleness that was made no later than `marked_by`.
    async fn store(
        &self,
        permit: &Permit,
        loaded: &[u8],
        as_of: Millis,
        marked_by: Millis,
    ) -> StoreOutcome {
        let dataset = permit.dataset();
        let stored = match metadata::details(loaded) {
            Ok(details) => {
                self.index
                    .store_details(dataset, &details, as_of, marked_by)
                    .await
            }
            Err(error) => Err(error),
        };

        match stored {
            Ok(true) => StoreOutcome::Stored,
            Ok(false) => StoreOutcome::Superseded,
            Err(error) => {
                tracing::warn!(dataset = %dataset.id, "columns were not recorded: {error}");
                StoreOutcome::Failed
            }
        }
    }

    /// Stores a table's details after a commit has changed them. Returns whether they were stored.
    ///
    /// The table is loaded only if the commit's `answer` will not do. A transaction has no answer,
    /// and when two commits land at the same time, neither can tell whose answer is the newer.
    pub(crate) async fn record_commit(
        &self,
        permit: &Permit,
        landed: &LedgerEntry,
        answer: Option<&LoadResponse>,
    ) -> bool {
        if let Some(LoadResponse { head, tail, .. }) = answer {
            // A new table was marked as stale when it was published, which was after its commit.
            let marked_by = if landed.evidence.creates {
                Millis::now()
            } else {
                landed.created_at
            };
            let body = [&**head, tail].concat();
            match self
                .store(permit, &body, landed.created_at, marked_by)
                .await
            {
                StoreOutcome::Stored => return true,
                StoreOutcome::Failed => return false,
                StoreOutcome::Superseded => {}
            }
        }
        self.load_and_store(permit).await
    }

    /// Loads a dataset and stores its details. Returns whether they were stored.
    async fn load_and_store(&self, permit: &Permit) -> bool {
        for _ in 0..MAX_LOADS {
            let asked_at = Millis::now();
            let Ok(reply) = load_refs_only(&self.upstream, permit).await else {
                return false;
            };
            match self.store(permit, &reply.body, asked_at, asked_at).await {
                StoreOutcome::Stored => return true,
                StoreOutcome::Failed => return false,
                StoreOutcome::Superseded => {}
            }
        }
        false
    }

    /// Brings the stale copies up to date.
    pub(crate) async fn reconcile(&self, system: &System) -> Result<()> {
        let due = self.index.stale_details().await?;
        if due.is_empty() {
            return Ok(());
        }
        // A mark can name a dataset that is newer than this replica's snapshot, and that must not
        // be taken for one that is gone.
        let snapshot = &system.fresh_snapshot().await?;

        let round_end = Millis::now() + ROUND_BUDGET;
        let catch_up = |stale| async move {
            if !round_end.has_passed() {
                let _ = self.catch_up(system, snapshot, stale).await;
            }
        };
        stream::iter(due)
            .for_each_concurrent(CONCURRENT_LOADS, catch_up)
            .await;
        Ok(())
    }

    /// Brings one stale copy up to date, or else puts it off for a quarter of the time that it has
    /// been stale.
    async fn catch_up(
        &self,
        system: &System,
        snapshot: &IndexSnapshot,
        stale: StaleMark,
    ) -> Result<()> {
        let Some(dataset) = snapshot.dataset(stale.dataset) else {
            return self.index.forget_stale_details(stale.dataset).await;
        };
        if dataset.lifecycle.has_table() && self.load_and_store(&system.permit(dataset)).await {
            return Ok(());
        }

        let pause = (Millis::now().since(stale.since) / 4).min(MAX_PAUSE);
        self.index
            .postpone_stale_details(stale.dataset, Millis::now() + pause)
            .await
    }
}
