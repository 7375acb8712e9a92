//! Recognises a commit that a client sends again because it lost the answer.
//!
//! A refusal would make the client delete the files of a commit that has landed. So the outcome of
//! the earlier attempt decides the answer.

use std::time::Duration;

use bytes::Bytes;
use icefront_core::audit::Verb;
use icefront_core::error::{Error, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::protocol::json::Body;
use icefront_core::protocol::own_commit;
use icefront_index::Conclusion;
use icefront_runtime::telemetry::{METRICS, Wait};
use icefront_upstream::retry_delays;
use tokio::time::{Instant, timeout_at};

use super::errors::state_unknown_after;
use super::evidence::Finding;
use super::ledger_commit::LedgerCommit;
use super::request::{Request, possible_fingerprints};
use super::stamp::Stamped;
use super::{Commits, Committed, Stop};
use crate::authorize::{Call, Fingerprint};
use crate::load::LoadResponse;

/// The time for checking a refusal against the ledger, even if it came at the commit's deadline.
const MIN_TIME_TO_CHECK: Duration = Duration::from_secs(1);

/// What became of an earlier attempt at a commit.
pub(super) enum EarlierAttempt {
    None,
    Landed(Committed),
    Rejected,
    /// It is overdue and has not landed, but still may.
    Watched(Vec<LedgerEntry>),
}

/// The state of the token with which a resend came.
#[derive(Clone, Copy)]
enum Token {
    Valid,
    /// Its holder is shown only its own commit.
    Expired,
}

impl Commits {
    /// Looks for an earlier attempt at a commit that could not be recorded. If there is none, a
    /// refusal stands, and is returned as the error.
    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) async fn check_resend(
        &self,
        request: &Request<'_>,
        stop: Stop,
    ) -> Result<EarlierAttempt> {
        let Some(fingerprint) = request.fingerprint else {
            return match stop {
                Stop::Duplicate => Ok(EarlierAttempt::None),
                Stop::Refused(error) | Stop::NoLedger(_, error) => Err(error),
            };
        };
        let refusal = match stop {
            Stop::Refused(refusal) => Some(refusal),
            Stop::Duplicate => None,
            Stop::NoLedger(stamped, error) => {
                let looking = self.success_without_ledger(request, &stamped);
                return match timeout_at(request.deadline, looking).await {
                    Ok(Some(committed)) => Ok(EarlierAttempt::Landed(committed)),
                    Ok(None) | Err(_) => Err(state_unknown_after(error)),
                };
            }
        };

        let call = request.call;
        let deadline = request.deadline.max(Instant::now() + MIN_TIME_TO_CHECK);
        let waiting =
            self.wait_for_earlier(call, fingerprint, request.is_transaction, Token::Valid);
        let earlier = match timeout_at(deadline, waiting).await {
            Ok(Ok(earlier)) => earlier,
            Ok(Err(error)) => return Err(state_unknown_after(error)),
            Err(_) => return Err(Error::state_unknown()),
        };

        match (earlier, refusal) {
            (EarlierAttempt::None, Some(refusal)) => Err(refusal),
            // This attempt may not be sent, and the earlier one may still land.
            (EarlierAttempt::Watched(_), Some(_)) => Err(Error::state_unknown()),
            (landed @ EarlierAttempt::Landed(_), _) => {
                call.audit_intent([Verb::Resend.alone()]);
                Ok(landed)
            }
            (earlier, _) => Ok(earlier),
        }
    }

    /// Answers a caller whose token has lapsed with the success of its earlier attempt at this
    /// commit, showing only that commit. `None` if no attempt has landed or can.
    pub(crate) async fn answer_expired_token(
        &self,
        call: &Call,
        is_transaction: bool,
        body: &Body,
    ) -> Result<Option<Committed>> {
        for fingerprint in possible_fingerprints(call, body) {
            let waiting = self.wait_for_earlier(call, fingerprint, is_transaction, Token::Expired);
            match timeout_at(call.deadline(&self.config.commits), waiting).await {
                Ok(Ok(EarlierAttempt::Landed(committed))) => return Ok(Some(committed)),
                Ok(Ok(EarlierAttempt::None | EarlierAttempt::Rejected)) => {}
                Ok(Ok(EarlierAttempt::Watched(_))) | Err(_) => return Err(Error::state_unknown()),
                Ok(Err(error)) => return Err(state_unknown_after(error)),
            }
        }
        Ok(None)
    }

    /// The success of a commit that its table shows to have landed already. With no ledger to say
    /// whether it is a resend, that is the only sure answer that it can get.
    async fn success_without_ledger(
        &self,
        request: &Request<'_>,
        stamped: &Stamped,
    ) -> Option<Committed> {
        let commit = stamped.as_ledger_commit();
        let success = self
            .success_if_landed(&commit, request.is_transaction)
            .await?;
        self.index.wait_for_leases().await;
        self.limit_to_caller(request.call, &commit, success).await
    }

    /// Waits for the outcome of an earlier attempt, which may be on another replica or have died
    /// with one.
    async fn wait_for_earlier(
        &self,
        call: &Call,
        fingerprint: Fingerprint,
        is_transaction: bool,
        token: Token,
    ) -> Result<EarlierAttempt> {
        // This finds no attempt that was rejected.
        let look_up = || self.authorizer.earlier_attempt(call, fingerprint);
        let Some(mut earlier) = look_up().await? else {
            return Ok(EarlierAttempt::None);
        };
        METRICS.resends.inc();

        for pause in retry_delays() {
            let commit = LedgerCommit::from(&earlier);
            if let Some(success) = self.success_if_landed(&commit, is_transaction).await {
                self.settle_landed(&commit, None).await;
                // The earlier attempt may still be waiting for them, or have died meanwhile.
                self.index.wait_for_leases().await;
                let answer = match token {
                    Token::Valid => self.limit_to_caller(call, &commit, success).await,
                    Token::Expired => limit_to_own_commit(&commit, success),
                };
                return answer
                    .map(EarlierAttempt::Landed)
                    .ok_or_else(Error::state_unknown);
            }

            if commit.status() == CommitStatus::Unverifiable {
                let finding = self.examine(&commit).await.finding;
                match finding {
                    Finding::NotYet => return Ok(EarlierAttempt::Watched(earlier.entries)),
                    Finding::Never => {
                        if self.conclude(&commit, &Conclusion::Rejected).await? {
                            break;
                        }
                    }
                    // The next pass answers with its success.
                    Finding::Landed => {}
                    Finding::Unclear | Finding::Untraceable | Finding::CouldNotAsk => {
                        return Err(Error::state_unknown());
                    }
                }
            }

            Wait::Upstream.sleep(pause).await;
            match look_up().await {
                Ok(Some(current)) => earlier = current,
                Ok(None) => break,
                Err(_) => {}
            }
        }
        Ok(EarlierAttempt::Rejected)
    }

    /// The answer that a commit would have had, if it has landed.
    async fn success_if_landed(
        &self,
        commit: &LedgerCommit<'_>,
        is_transaction: bool,
    ) -> Option<Committed> {
        let known_landed = commit.status() == CommitStatus::Committed;
        let table = self
            .response_if_landed(commit, is_transaction, known_landed)
            .await?;
        Some(commit.success(table))
    }

    /// Cuts a success down to the commit itself if the caller may no longer read the table.
    async fn limit_to_caller(
        &self,
        call: &Call,
        commit: &LedgerCommit<'_>,
        success: Committed,
    ) -> Option<Committed> {
        if success.table.is_none() {
            return Some(success);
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
            Some(success)
        } else {
            limit_to_own_commit(commit, success)
        }
    }
}

/// Removes from a success all of the table but what the commit put there. `None` if that fails.
fn limit_to_own_commit(commit: &LedgerCommit<'_>, success: Committed) -> Option<Committed> {
    let Some(table) = success.table else {
        return Some(success);
    };
    let location = commit.permits.first()?.dataset().locations.first()?;

    let whole = [table.head, table.tail].concat();
    let own = own_commit::answer_with_only_commit(&whole, commit.entries, location).ok()?;
    Some(commit.success(Some(LoadResponse {
        head: own.into(),
        tail: Bytes::new(),
        etag: None,
    })))
}
