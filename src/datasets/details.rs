//! Keeps the Index's copy of columns and totals. A failure here never fails a change: the Index marks the copy as
//! stale, in the same transaction as the change's outcome, and the reconciler loads the dataset until it has caught up.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use icefront_core::access::Permit;
use icefront_core::error::Result;
use icefront_core::ledger::LedgerEntry;
use icefront_core::protocol::metadata;
use icefront_core::snapshot::IndexSnapshot;
use icefront_core::time::Millis;
use icefront_index::{Index, Stale};
use icefront_upstream::http::Reply;
use icefront_upstream::{Load, Upstream};

use crate::authorize::System;
use crate::load::LoadResponse;

const MAX_LOADS: usize = 3;
const LOADS_AT_ONCE: usize = 4;
/// The longest pause between two tries at a stale copy.
const MAX_PAUSE: Duration = Duration::from_mins(10);
/// How long a round of the reconciler spends on stale copies. The rest are as due in the next.
const ROUND: Duration = Duration::from_secs(5);

pub struct DetailsRecorder {
    index: Arc<Index>,
    upstream: Arc<Upstream>,
}

impl DetailsRecorder {
    pub fn new(index: Arc<Index>, upstream: Arc<Upstream>) -> Self {
        Self { index, upstream }
    }

    /// True if the details in this reply were stored.
    pub async fn record(&self, permit: &Permit, reply: &Reply) -> bool {
        self.record_as_of(permit, reply, Millis::now()).await
    }

    /// Like [`Self::record`], for a dataset that could take no commit before `as_of`. Details stored since then stay.
    pub async fn record_as_of(&self, permit: &Permit, reply: &Reply, as_of: Millis) -> bool {
        self.store(permit, &reply.body, as_of, Millis::now())
            .await
            .is_some()
    }

    /// `loaded` was true at `as_of` or later, and makes good the marks of staleness up to `marked_by`. `Some(false)` if
    /// other details were stored since `as_of`.
    async fn store(
        &self,
        permit: &Permit,
        loaded: &[u8],
        as_of: Millis,
        marked_by: Millis,
    ) -> Option<bool> {
        let stored = match metadata::details(loaded) {
            Ok(details) => {
                self.index
                    .store_details(permit.dataset(), &details, as_of, marked_by)
                    .await
            }
            Err(error) => Err(error),
        };
        stored
            .inspect_err(
                |error| tracing::warn!(dataset = %permit.dataset().id, "columns were not recorded: {error}"),
            )
            .ok()
    }

    /// A reshaped table is loaded only if the commit's `answer` will not do: a transaction has none, and of two commits
    /// that land at the same time, neither can tell whose is the newer. True if the details were stored.
    pub async fn record_commit(
        &self,
        permit: &Permit,
        landed: &LedgerEntry,
        answer: Option<&LoadResponse>,
    ) -> bool {
        if let Some(LoadResponse { head, tail, .. }) = answer {
            // A new table was marked when it was published, which was after its commit.
            let marked_by = if landed.evidence.creates {
                Millis::now()
            } else {
                landed.created_at
            };
            match self
                .store(
                    permit,
                    &[&**head, tail].concat(),
                    landed.created_at,
                    marked_by,
                )
                .await
            {
                Some(false) => {}
                stored => return stored.is_some(),
            }
        }
        self.load_and_store(permit).await
    }

    async fn load_and_store(&self, permit: &Permit) -> bool {
        for _ in 0..MAX_LOADS {
            let asked_at = Millis::now();
            let Ok(reply) = self
                .upstream
                .load(
                    permit,
                    Load {
                        refs_only: true,
                        ..Load::default()
                    },
                )
                .await
            else {
                return false;
            };
            match self.store(permit, &reply.body, asked_at, asked_at).await {
                Some(false) => {}
                stored => return stored.is_some(),
            }
        }
        false
    }

    /// Brings the stale copies up to date.
    pub async fn reconcile(&self, system: &System) -> Result<()> {
        let due = self.index.stale_details().await?;
        if due.is_empty() {
            return Ok(());
        }
        // A mark can name a dataset that is newer than the snapshot, which must not look like one that is gone.
        let snapshot = &system.fresh_snapshot().await?;
        let end = Millis::now() + ROUND;
        let catch_up = |stale| async move {
            if !end.has_passed() {
                let _ = self.catch_up(system, snapshot, stale).await;
            }
        };
        stream::iter(due)
            .for_each_concurrent(LOADS_AT_ONCE, catch_up)
            .await;
        Ok(())
    }

    async fn catch_up(
        &self,
        system: &System,
        snapshot: &IndexSnapshot,
        stale: Stale,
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
