//! Clients resend commits whose answers they lost. A refusal would make them delete the files of one that landed.

use std::time::Duration;

use bytes::Bytes;
use icefront_core::audit::Verb;
use icefront_core::error::{Error, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::protocol::json::Body;
use icefront_index::Conclusion;
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::pauses;
use tokio::time::{Instant, sleep, timeout_at};

use super::evidence::{InLedger, Landing};
use super::request::Request;
use super::{Commits, Committed, Stop};
use crate::authorize::{Call, Fingerprint};
use crate::load::LoadResponse;

/// What became of an earlier attempt at a commit.
pub enum Earlier {
    None,
    Landed(Committed),
    Rejected,
    /// It is overdue and has not landed, but still may.
    Watched(Vec<LedgerEntry>),
}

impl Commits {
    /// For a commit that was not recorded: its refusal, or else the earlier attempt that decides how it goes on.
    pub(super) async fn answer_resend(&self, request: &Request<'_>, stop: Stop) -> Result<Earlier> {
        let (fingerprint, refusal) = match (request.fingerprint, stop) {
            (None, Stop::Duplicate) => return Ok(Earlier::None),
            (None, Stop::Refused(error) | Stop::NoLedger(_, error)) => return Err(error),
            (Some(_), Stop::NoLedger(stamped, _)) => {
                // With no ledger to say that it is not a resend, only the table itself can allow an answer.
                let commit = stamped.in_ledger();
                let shared = async {
                    let own = self.own_success(&commit, request.transaction).await?;
                    self.limited_to_caller(request.call, &commit, own).await
                };
                let found = timeout_at(request.deadline, shared).await;
                return found
                    .ok()
                    .flatten()
                    .map(Earlier::Landed)
                    .ok_or_else(Error::state_unknown);
            }
            (Some(fingerprint), Stop::Refused(error)) => (fingerprint, Some(error)),
            (Some(fingerprint), Stop::Duplicate) => (fingerprint, None),
        };
        // A refusal that came at the deadline still needs a moment to be checked against the ledger.
        let deadline = request
            .deadline
            .max(Instant::now() + Duration::from_secs(1));
        let waiting = self.wait_for_earlier(request.call, fingerprint, request.transaction, false);
        let Ok(Ok(earlier)) = timeout_at(deadline, waiting).await else {
            return Err(Error::state_unknown());
        };
        match (earlier, refusal) {
            (Earlier::None, Some(refusal)) => Err(refusal),
            (Earlier::Watched(_), Some(_)) => Err(Error::state_unknown()),
            (landed @ Earlier::Landed(_), _) => {
                request.call.intends([Verb::Resend.alone()]);
                Ok(landed)
            }
            (earlier, _) => Ok(earlier),
        }
    }

    /// For a caller whose token has lapsed: the success of its earlier attempt at this commit, showing only that commit.
    /// `None` if no attempt has landed or can.
    pub async fn answer_lapsed(
        &self,
        call: &Call,
        transaction: bool,
        body: &Body,
    ) -> Result<Option<Committed>> {
        for fingerprint in [Some(call.fingerprint(body.bytes())), call.receipt()]
            .into_iter()
            .flatten()
        {
            let waiting = self.wait_for_earlier(call, fingerprint, transaction, true);
            match timeout_at(call.deadline(&self.config.commits), waiting).await {
                Ok(Ok(Earlier::Landed(committed))) => return Ok(Some(committed)),
                Ok(Ok(Earlier::None | Earlier::Rejected)) => {}
                Ok(Ok(Earlier::Watched(_)) | Err(_)) | Err(_) => return Err(Error::state_unknown()),
            }
        }
        Ok(None)
    }

    /// Waits for the outcome of an earlier attempt, which may be on another replica or have died with one.
    async fn wait_for_earlier(
        &self,
        call: &Call,
        fingerprint: Fingerprint,
        transaction: bool,
        has_lapsed: bool,
    ) -> Result<Earlier> {
        let look_up = || self.authorizer.earlier_attempt(call, fingerprint);
        let Some(mut earlier) = look_up().await? else {
            return Ok(Earlier::None);
        };
        METRICS.resends.inc();
        for pause in pauses() {
            let commit = InLedger::from(&earlier);
            if let Some(own) = self.own_success(&commit, transaction).await {
                self.record_landing(&commit, None).await;
                let shared = if has_lapsed {
                    only_own(&commit, own)
                } else {
                    self.limited_to_caller(call, &commit, own).await
                };
                return shared.map(Earlier::Landed).ok_or_else(Error::state_unknown);
            }
            if commit.status() == CommitStatus::Unverifiable {
                match self.examine(&commit).await.0 {
                    Landing::NotYet => return Ok(Earlier::Watched(earlier.entries)),
                    Landing::Never if self.conclude(&commit, &Conclusion::Rejected).await? => break,
                    Landing::Never | Landing::Landed => {}
                    _ => return Err(Error::state_unknown()),
                }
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

    /// The answer that a commit would have had, if it has landed.
    async fn own_success(&self, commit: &InLedger<'_>, transaction: bool) -> Option<Committed> {
        let known = commit.status() == CommitStatus::Committed;
        Some(commit.answered_with(self.response_if_landed(commit, transaction, known).await?))
    }

    /// A caller who may no longer read the table is shown only its own commit.
    async fn limited_to_caller(
        &self,
        call: &Call,
        commit: &InLedger<'_>,
        answer: Committed,
    ) -> Option<Committed> {
        if answer.table.is_none() {
            return Some(answer);
        }
        let dataset = commit.entries[0].dataset;
        let may_read = self
            .authorizer
            .read(
                call,
                |access| Ok(access.holds(dataset, Privilege::ReadData)),
            )
            .await;
        if may_read.unwrap_or(false) {
            Some(answer)
        } else {
            only_own(commit, answer)
        }
    }
}

/// The answer, with nothing of its table but what the commit put there.
fn only_own(commit: &InLedger<'_>, answer: Committed) -> Option<Committed> {
    let Some(table) = answer.table else {
        return Some(answer);
    };
    let location = commit.permits.first()?.dataset().locations.first()?;
    let own = icefront_core::protocol::own_commit::only(
        &[table.head, table.tail].concat(),
        commit.entries,
        location,
    )
    .ok()?;
    Some(commit.answered_with(Some(LoadResponse {
        head: own.into(),
        tail: Bytes::new(),
        etag: None,
    })))
}
