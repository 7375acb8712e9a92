//! Clients resend commits whose answers they lost. A refusal would make them delete the files of one that landed.

use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, sleep, timeout_at};

use super::evidence::InLedger;
use super::request::Request;
use super::{Commits, Committed, Stop};
use crate::authorize::Fingerprint;
use crate::load::LoadResponse;
use crate::model::{CommitStatus, Error, Privilege, Result, Verb};
use crate::telemetry::METRICS;
use crate::upstream::pauses;

enum Earlier {
    None,
    Landed(Committed),
    Rejected,
}

impl Commits {
    /// The answer to a commit that was not recorded: its refusal, or the success of an earlier attempt. `None` means
    /// that an earlier attempt was rejected, and that this one may try again.
    pub(super) async fn answer_resend(&self, request: &Request<'_>, stop: Stop) -> Result<Option<Committed>> {
        let (fingerprint, refusal) = match (request.fingerprint, stop) {
            (None, Stop::Duplicate) => return Ok(None),
            (None, Stop::Refused(error) | Stop::NoLedger(_, error)) => return Err(error),
            (Some(_), Stop::NoLedger(stamped, _)) => {
                // With no ledger to say that it is not a resend, only the table itself can allow an answer.
                let commit = stamped.in_ledger();
                let found = timeout_at(request.deadline, self.share_success(request, &commit)).await;
                return found.ok().flatten().map(Some).ok_or_else(Error::state_unknown);
            }
            (Some(fingerprint), Stop::Refused(error)) => (fingerprint, Some(error)),
            (Some(fingerprint), Stop::Duplicate) => (fingerprint, None),
        };
        // A refusal that came at the deadline still needs a moment to be checked against the ledger.
        let deadline = request.deadline.max(Instant::now() + Duration::from_secs(1));
        match timeout_at(deadline, self.wait_for_earlier(request, fingerprint)).await {
            Ok(Ok(Earlier::Landed(shared))) => {
                request.call.intends([Verb::Resend.alone()]);
                Ok(Some(shared))
            }
            Ok(Ok(Earlier::None)) => refusal.map_or(Ok(None), Err),
            Ok(Ok(Earlier::Rejected)) => Ok(None),
            Ok(Err(_)) | Err(_) => Err(Error::state_unknown()),
        }
    }

    /// Waits for the outcome of an earlier attempt, which may be on another replica or have died with one.
    async fn wait_for_earlier(&self, request: &Request<'_>, fingerprint: Fingerprint) -> Result<Earlier> {
        let look_up = || self.authorizer.earlier_attempt(request.call, fingerprint);
        let Some(mut earlier) = look_up().await? else { return Ok(Earlier::None) };
        METRICS.resends.inc();
        for pause in pauses() {
            let commit = InLedger::from(&earlier);
            if let Some(shared) = self.share_success(request, &commit).await {
                self.record_landing(&commit, None).await;
                return Ok(Earlier::Landed(shared));
            }
            if commit.status() == CommitStatus::Unverifiable {
                return Err(Error::state_unknown());
            }
            sleep(pause).await;
            match look_up().await {
                Ok(Some(now)) => earlier = now,
                Ok(None) => break,
                Err(_) => {}
            }
        }
        Ok(Earlier::Rejected)
    }

    async fn share_success(&self, request: &Request<'_>, commit: &InLedger<'_>) -> Option<Committed> {
        let known = commit.status() == CommitStatus::Committed;
        let Some(table) = self.response_if_landed(commit, request.transaction, known).await? else {
            return Some(commit.answered_with(None));
        };
        let dataset = commit.entries[0].dataset;
        let may_read =
            self.authorizer.read(request.call, |access| Ok(access.holds(dataset, Privilege::ReadData))).await;
        if may_read.unwrap_or(false) {
            return Some(commit.answered_with(Some(table)));
        }
        let location = commit.permits.first()?.dataset().locations.first()?;
        let own = crate::wire::own_commit::only(&[table.head, table.tail].concat(), commit.entries, location)
            .ok()?;
        Some(commit.answered_with(Some(LoadResponse { head: own.into(), tail: Bytes::new(), etag: None })))
    }
}
