//! Keeps the Index's copy of columns and totals. A failure here never fails a commit: `census` finds what drifted.

use std::sync::Arc;

use crate::index::Index;
use crate::load::LoadResponse;
use crate::model::{LedgerEntry, Millis};
use crate::policy::Permit;
use crate::upstream::http::Reply;
use crate::upstream::{Load, Upstream};
use crate::wire::metadata;

const MAX_LOADS: usize = 3;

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
        self.store(permit, &reply.body, Millis::now()).await.is_some()
    }

    /// `loaded` was asked for after `asked_at`. `Some(false)` if other details were stored since then.
    async fn store(&self, permit: &Permit, loaded: &[u8], asked_at: Millis) -> Option<bool> {
        let stored = match metadata::details(loaded) {
            Ok(details) => self.index.store_details(permit.dataset(), &details, asked_at).await,
            Err(error) => Err(error),
        };
        stored
            .inspect_err(
                |error| tracing::warn!(dataset = %permit.dataset().id, "columns were not recorded: {error}"),
            )
            .ok()
    }

    /// A reshaped table is loaded only if the commit's `answer` will not do: a transaction has none, and of two commits
    /// that land at the same time, neither can tell whose is the newer.
    pub async fn record_commit(&self, permit: &Permit, landed: &LedgerEntry, answer: Option<&LoadResponse>) {
        if let Some(LoadResponse { head, tail, .. }) = answer
            && self.store(permit, &[&**head, tail].concat(), landed.created_at).await != Some(false)
        {
            return;
        }
        for _ in 0..MAX_LOADS {
            let asked_at = Millis::now();
            let Ok(reply) = self.upstream.load(permit, Load { refs_only: true, ..Load::default() }).await
            else {
                return;
            };
            if self.store(permit, &reply.body, asked_at).await != Some(false) {
                return;
            }
        }
    }
}
