//! Clients resend commits whose answers they lost. A refusal would make them delete the files of one that landed.

use std::sync::atomic::Ordering;

use tokio::time::{sleep, timeout_at};

use super::{Committed, NotBegun, Request};
use crate::model::{Digest, Entry, Result, Status};
use crate::service::doubt::{pauses, state_unknown};
use crate::service::{Call, Gateway};
use crate::telemetry::METRICS;
use crate::wire::json::Body;

enum Earlier {
    None,
    Landed(Committed),
    Rejected,
}

impl Gateway {
    /// Whether the ledger has an attempt at this very commit that was not rejected.
    pub async fn is_resend(&self, call: &Call, body: &Body) -> Result<bool> {
        for fingerprint in [Some(call.fingerprint(body.bytes(), None)), call.receipt].into_iter().flatten() {
            if !self.index.attempt(fingerprint).await?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The answer to a commit that did not begin: its refusal, or the success of an earlier attempt. `None` means
    /// that an earlier attempt was rejected, and that this one may try again.
    pub(super) async fn recognise_resend(
        &self,
        request: &Request<'_>,
        not_begun: NotBegun,
    ) -> Result<Option<Committed>> {
        let (fingerprint, refusal) = match (request.fingerprint, not_begun) {
            (None, NotBegun::Twin) => return Ok(None),
            (None, NotBegun::Refused(error) | NotBegun::NoLedger(_, error)) => return Err(error),
            (Some(_), NotBegun::NoLedger(entries, _)) => {
                // With no ledger to say that it is not a resend, only the table itself can allow an answer.
                let found = timeout_at(request.deadline, self.share_success(request, &entries, false)).await;
                return found.ok().flatten().map(Some).ok_or_else(state_unknown);
            }
            (Some(fingerprint), NotBegun::Refused(error)) => (fingerprint, Some(error)),
            (Some(fingerprint), NotBegun::Twin) => (fingerprint, None),
        };
        // A refusal that came at the deadline still needs a moment to be checked against the ledger.
        let deadline = request.deadline.max(tokio::time::Instant::now() + std::time::Duration::from_secs(1));
        match timeout_at(deadline, self.follow(request, fingerprint)).await {
            Ok(Ok(Earlier::Landed(shared))) => Ok(Some(shared)),
            Ok(Ok(Earlier::None)) => refusal.map_or(Ok(None), Err),
            Ok(Ok(Earlier::Rejected)) => Ok(None),
            Ok(Err(_)) | Err(_) => Err(state_unknown()),
        }
    }

    /// Waits for the outcome of an earlier attempt, which may be on another replica or have died with one.
    async fn follow(&self, request: &Request<'_>, fingerprint: Digest) -> Result<Earlier> {
        let mut entries = self.index.attempt(fingerprint).await?;
        if entries.is_empty() {
            return Ok(Earlier::None);
        }
        METRICS.resends.inc();
        for pause in pauses() {
            let Some(status) = entries.first().map(|entry| entry.status) else { break };
            // Its dataset may be newer than this replica's snapshot.
            let _ = self.index.refresh().await;
            if let Some(shared) = self.share_success(request, &entries, status == Status::Committed).await {
                self.record_landing(&entries).await;
                return Ok(Earlier::Landed(shared));
            }
            if status == Status::Unverifiable {
                return Err(state_unknown());
            }
            sleep(pause).await;
            entries = self.index.attempt(fingerprint).await.unwrap_or(entries);
        }
        Ok(Earlier::Rejected)
    }

    async fn share_success(
        &self,
        request: &Request<'_>,
        entries: &[Entry],
        known: bool,
    ) -> Option<Committed> {
        let table = self.answer_if_landed(entries, request.transaction, known).await?;
        // The predicate was asked for the first attempt, and its answer stands.
        request.call.judged.store(true, Ordering::Relaxed);
        Some(Committed { table, operation: entries.first()?.operation.clone() })
    }
}
