//! Keeps the Index's copy of columns and totals. A failure here never fails a commit: `census` finds what drifted.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use crate::model::{Entry, Millis, ObjectId, Totals};
use crate::policy::Permit;
use crate::service::Gateway;
use crate::service::lifecycle::SOON;
use crate::upstream::Load;
use crate::upstream::http::Reply;
use crate::wire::metadata;

/// Totals change with every append, so they are stored in batches and cost a commit no further write.
#[derive(Default)]
pub struct UnstoredTotals(Mutex<HashMap<ObjectId, (Totals, Millis)>>);

impl Gateway {
    /// True if the details in this reply were stored.
    pub(in crate::service) async fn record_details(&self, permit: &Permit, reply: &Reply) -> bool {
        self.record_details_as_of(permit, reply, Millis::now()).await
    }

    async fn record_details_as_of(&self, permit: &Permit, reply: &Reply, as_of: Millis) -> bool {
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

    /// A transaction answers with no metadata, and a resend may have none at hand, so a changed table is loaded.
    pub(in crate::service) async fn record_details_after(&self, landed: &[Entry]) {
        let reload = async {
            for entry in landed {
                let as_of = Millis::now();
                if !entry.evidence.reshapes && !entry.evidence.creates {
                    let totals =
                        entry.evidence.totals.map(|totals| (entry.dataset, (totals, entry.created_at)));
                    self.totals.0.lock().unwrap_or_else(PoisonError::into_inner).extend(totals);
                } else if let Some(permit) = self.permit_for(entry)
                    && let Ok(reply) =
                        self.upstream.load(&permit, Load { refs_only: true, ..Load::default() }).await
                {
                    self.record_details_as_of(&permit, &reply, as_of).await;
                }
            }
        };
        if tokio::time::timeout(SOON, reload).await.is_err() {
            tracing::warn!("a commit's columns were not recorded in time");
        }
    }

    /// They are only the last known, so a batch that fails is not kept.
    pub(in crate::service) async fn store_totals(&self) {
        let batch = std::mem::take(&mut *self.totals.0.lock().unwrap_or_else(PoisonError::into_inner));
        if !batch.is_empty() {
            let _ = self.index.store_totals(&batch).await;
        }
    }
}
