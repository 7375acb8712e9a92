//! Keeps the Index's copy of columns and totals. A failure here never fails a commit: `census` finds what drifted.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::index::Index;
use crate::model::{LedgerEntry, Millis, ObjectId, Totals};
use crate::policy::Permit;
use crate::upstream::http::Reply;
use crate::upstream::{Load, Upstream};
use crate::wire::metadata;

pub struct DetailsRecorder {
    index: Arc<Index>,
    upstream: Arc<Upstream>,
    /// Totals change with every append, so they are stored in batches and cost a commit no further write.
    totals: Mutex<HashMap<ObjectId, (Totals, Millis)>>,
}

impl DetailsRecorder {
    pub fn new(index: Arc<Index>, upstream: Arc<Upstream>) -> Self {
        Self { index, upstream, totals: Mutex::default() }
    }
    /// True if the details in this reply were stored.
    pub async fn record(&self, permit: &Permit, reply: &Reply) -> bool {
        self.record_as_of(permit, reply, Millis::now()).await
    }

    async fn record_as_of(&self, permit: &Permit, reply: &Reply, as_of: Millis) -> bool {
        let stored = match metadata::details(&reply.body) {
            Ok(details) => self.index.store_details(permit.dataset(), &details, as_of).await,
            Err(error) => Err(error),
        };
        stored
            .inspect_err(
                |error| tracing::warn!(dataset = %permit.dataset().id, "columns were not recorded: {error}"),
            )
            .is_ok()
    }

    /// A transaction answers with no metadata, and a resend may have none at hand, so a reshaped table is loaded.
    pub async fn record_commit(&self, permit: &Permit, landed: &LedgerEntry) {
        let (as_of, evidence) = (Millis::now(), &landed.evidence);
        if !evidence.reshapes && !evidence.creates {
            let totals = evidence.totals.map(|totals| (landed.dataset, (totals, landed.created_at)));
            self.totals.lock().unwrap_or_else(PoisonError::into_inner).extend(totals);
        } else if let Ok(reply) =
            self.upstream.load(permit, Load { refs_only: true, ..Load::default() }).await
        {
            self.record_as_of(permit, &reply, as_of).await;
        }
    }

    /// Stores the totals that are still only in memory. They are only the last known, so a batch that fails is not kept.
    pub async fn flush(&self) {
        let batch = std::mem::take(&mut *self.totals.lock().unwrap_or_else(PoisonError::into_inner));
        if !batch.is_empty() {
            let _ = self.index.store_totals(&batch).await;
        }
    }
}
