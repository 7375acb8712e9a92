//! Changes to the Index. Each is decided under the Index's lock, and stored in one transaction with
//! its access events.

use icefront_core::access::{Access, quotas};
use icefront_core::audit::{Decision, Effect};
use icefront_core::error::Result;
use icefront_core::feed::Actor;
use icefront_core::operations::OperationId;
use icefront_core::snapshot::RecordWrite;

use super::call::{Call, Fingerprint};
use super::{Authorizer, Plan, judge};

/// The result of a change that is made only once for each `Idempotency-Key`.
pub enum ChangeOutcome<T> {
    /// This request made the change.
    Done(T),
    /// An earlier request with this `Idempotency-Key` made the change, and left this outcome.
    Replayed(String),
}

impl Authorizer {
    /// Decides a change and stores it, with no other change between the two.
    pub async fn change<T>(
        &self,
        call: &Call,
        plan: impl Fn(&Access<'_>) -> Result<Plan<T>>,
    ) -> Result<T> {
        self.store(call, None, plan, |_| None).await
    }

    /// Like [`Self::change`], under an operation id that icefront has chosen.
    pub async fn change_with_operation_id<T>(
        &self,
        call: &Call,
        id: &OperationId,
        plan: impl Fn(&Access<'_>) -> Result<Plan<T>>,
    ) -> Result<T> {
        self.store(call, Some(id), plan, |_| None).await
    }

    /// Like [`Self::change`], but once for each `Idempotency-Key`. `remember` gives the outcome
    /// that a replay is to find.
    pub async fn change_once<T>(
        &self,
        call: &Call,
        plan: impl Fn(&Access<'_>) -> Result<Plan<T>>,
        remember: impl Fn(&T) -> String,
    ) -> Result<ChangeOutcome<T>> {
        let Some(Fingerprint(fingerprint)) = call.receipt() else {
            return self.change(call, plan).await.map(ChangeOutcome::Done);
        };
        let replayed = async |outcome| {
            call.mark_authorized();
            // The first request may still be waiting for other replicas.
            call.note_stale_until(self.index.wait_until_current().await);
            ChangeOutcome::Replayed(outcome)
        };
        if let Some(outcome) = self.index.receipt(fingerprint).await? {
            return Ok(replayed(outcome).await);
        }

        let outcome_of = |value: &T| Some(remember(value));
        let error = match self.store(call, None, plan, outcome_of).await {
            Ok(value) => return Ok(ChangeOutcome::Done(value)),
            Err(error) => error,
        };

        // It may have failed only because a copy of this request got there first.
        match self.index.receipt(fingerprint).await {
            Ok(Some(outcome)) => Ok(replayed(outcome).await),
            Ok(None) | Err(_) => Err(error),
        }
    }

    /// Lets a request with this `Idempotency-Key` run again, because the first one failed.
    pub async fn forget_receipt(&self, call: &Call) -> Result<()> {
        match call.receipt() {
            Some(Fingerprint(fingerprint)) => self.index.forget_receipt(fingerprint).await,
            None => Ok(()),
        }
    }

    /// Decides a change, and stores it in one transaction with its access events and its receipt.
    /// `outcome_of` gives the outcome that the receipt keeps, if there is to be one.
    async fn store<T>(
        &self,
        call: &Call,
        chosen_id: Option<&OperationId>,
        plan: impl Fn(&Access<'_>) -> Result<Plan<T>>,
        outcome_of: impl Fn(&T) -> Option<String>,
    ) -> Result<T> {
        let checked_plan = |access: &Access<'_>| -> Result<Plan<T>> {
            let (writes, value) = plan(access)?;
            let writes = access.limit_to_manage_expiry(writes)?;
            access.refuse_lifting_restrictions(&writes)?;
            if let Some(id) = call.expected_object()? {
                access.check_expected_object(id, &writes)?;
            }
            Ok((writes, value))
        };

        // Decide before taking the lock too, so that a caller who will be refused holds up no one.
        let mut verdict = self.judge_write(call, &checked_plan).await?;
        if verdict.result.is_err() {
            return self.accept(call, verdict).map(|(_, value)| value);
        }
        let mut transaction = self.snapshots.write().await?;
        if transaction.snapshot.version != verdict.version {
            verdict = judge(call, &transaction.snapshot, &checked_plan);
        }

        let first_decision = verdict.decisions.first();
        transaction.author = first_decision.map(|decision| decision.principal.clone());
        transaction.actor = actor_of(call, &verdict.decisions, chosen_id);
        let (mut writes, value) = self.accept(call, verdict)?;
        if !writes.is_empty() {
            call.require_decision()?;
        }

        writes.extend(
            transaction
                .snapshot
                .writes_to_cancel_released_names(&writes),
        );
        if let Some(mut pending) = call.pending_audit() {
            pending
                .planned
                .extend(transaction.snapshot.audit_changes(&writes));
        }
        quotas::check(&self.quotas, &transaction.snapshot, &writes)?;

        if let Some(Fingerprint(fingerprint)) = call.receipt()
            && let Some(outcome) = outcome_of(&value)
        {
            transaction.add_receipt(fingerprint, outcome);
        }

        // What is yet to be done upstream may still fail, and the replica may not live to say so.
        let effect = if writes.iter().any(RecordWrite::awaits_upstream) {
            Effect::Unknown
        } else {
            Effect::Done
        };
        transaction.add_events(&call.events_to_store(effect));
        call.note_stale_until(transaction.commit(writes).await?.stale_until);
        Ok(value)
    }
}

/// Who the feed says made a change: the opener, if any decision was made under an operation, and
/// otherwise the caller. `None` if nothing was decided.
fn actor_of(call: &Call, decisions: &[Decision], chosen_id: Option<&OperationId>) -> Option<Actor> {
    let under_operation = decisions
        .iter()
        .find(|decision| decision.operation.is_some());
    let decision = under_operation.or(decisions.first())?;

    let principal = decision
        .on_behalf_of
        .as_ref()
        .unwrap_or(&decision.principal);
    let operation = chosen_id
        .or(decision.operation.as_ref())
        .or(call.label.as_ref());
    Some(Actor {
        principal: principal.clone(),
        operation: operation.cloned(),
    })
}
