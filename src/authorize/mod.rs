//! The door between requests and the snapshot. It has a request decided on a current snapshot, stores what was
//! planned, and writes the audit.
//!
//! A request decides by a pure function of an [`Access`]. That is run again on a newer snapshot when the first may have been behind.

mod audit;
mod call;
mod inputs;
mod pinned;
mod steps;
mod system;
mod tokens;
mod trail;
mod viewpoint;

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use icefront_core::access::{Access, quotas};
use icefront_core::audit::{Decision, Effect};
use icefront_core::catalog::Object;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::feed::Actor;
use icefront_core::operations::OperationId;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite, Version};
use icefront_core::time::Millis;
use icefront_index::{Index, Snapshots};
use icefront_runtime::config::{self, Config};

pub use self::audit::Audit;
pub use self::call::{Call, Fingerprint};
use self::inputs::Inputs;
pub use self::pinned::Pinned;
pub use self::steps::RecordedCommit;
pub use self::system::System;
pub use self::viewpoint::SnapshotView;

/// How long a resend, or a request with an `Idempotency-Key`, is sure to be known again.
pub const REPLAY_WINDOW: Duration = Duration::from_mins(30);

/// What to store, and what the request goes on with.
pub type Plan<T> = (Vec<RecordWrite>, T);

pub enum Once<T> {
    Done(T),
    /// An earlier request with this `Idempotency-Key` did it, and left this.
    Replayed(String),
}

pub struct Authorizer {
    index: Arc<Index>,
    snapshots: Snapshots,
    audit: Arc<Audit>,
    inputs: Inputs,
    quotas: quotas::Quotas,
    read_only: bool,
}

/// What was decided on one snapshot. Only the verdict that is acted on reaches the audit.
struct Verdict<T> {
    result: Result<T>,
    version: Version,
    decisions: Vec<Decision>,
}

fn judge<T>(
    call: &Call,
    snapshot: &Arc<IndexSnapshot>,
    decide: &impl Fn(&Access<'_>) -> Result<T>,
) -> Verdict<T> {
    let decisions = RefCell::default();
    let result = Access::enter(snapshot, &call.identity, &call.scope, &decisions)
        .and_then(|access| decide(&access.labelled(call.label.as_ref())));
    Verdict {
        result,
        version: snapshot.version,
        decisions: decisions.into_inner(),
    }
}

impl Authorizer {
    pub fn new(snapshots: Snapshots, audit: Arc<Audit>, config: &Config) -> Self {
        Self {
            index: snapshots.index().clone(),
            snapshots,
            audit,
            quotas: config.quotas.clone(),
            inputs: Inputs::default(),
            read_only: config.server.read_only,
        }
    }

    /// Decides a read. Before it refuses, it makes sure that the snapshot is current, if the Index is up.
    pub async fn read<T>(
        &self,
        call: &Call,
        decide: impl Fn(&Access<'_>) -> Result<T>,
    ) -> Result<T> {
        Ok(self.read_on_snapshot(call, decide).await?.0)
    }

    /// Like [`Self::read`], for an answer that is not made in one go: it is long, or waits for the Index.
    pub async fn read_and_pin<T>(
        &self,
        call: &Call,
        decide: impl Fn(&Access<'_>) -> Result<T>,
    ) -> Result<(T, Pinned)> {
        let (value, snapshot) = self.read_on_snapshot(call, decide).await?;
        Ok((value, Pinned::new(snapshot, call)))
    }

    async fn read_on_snapshot<T>(
        &self,
        call: &Call,
        decide: impl Fn(&Access<'_>) -> Result<T>,
    ) -> Result<(T, Arc<IndexSnapshot>)> {
        let mut snapshot = self.snapshots.trusted()?;
        let mut verdict = judge(call, &snapshot, &decide);
        if verdict.result.is_err()
            && self.index.is_reachable()
            && Box::pin(self.index.refresh()).await.is_ok()
        {
            snapshot = self.snapshots.trusted()?;
            verdict = judge(call, &snapshot, &decide);
        }
        Ok((self.accept(call, verdict)?, snapshot))
    }

    /// Decides a write that the snapshot does not hold, such as a commit. Also returns the version that allowed it.
    pub async fn write<T>(
        &self,
        call: &Call,
        decide: impl Fn(&Access<'_>) -> Result<T>,
    ) -> Result<(T, Version)> {
        let verdict = self.judge_write(call, &decide).await?;
        let version = verdict.version;
        Ok((self.accept(call, verdict)?, version))
    }

    /// Asks a question of a current snapshot, to choose which change to go on with. It decides nothing, and so is not audited.
    pub async fn check_unaudited(
        &self,
        call: &Call,
        question: impl Fn(&Access<'_>) -> bool,
    ) -> Result<bool> {
        self.index.refresh().await?;
        Ok(judge(call, &self.snapshots.latest(), &|access| {
            Ok(question(access))
        })
        .result
        .unwrap_or(false))
    }

    /// Decides a change and stores it, with no other change between the two.
    pub async fn change<T>(
        &self,
        call: &Call,
        plan: impl Fn(&Access<'_>) -> Result<Plan<T>>,
    ) -> Result<T> {
        self.store(call, None, plan, |_| None).await
    }

    /// Like [`Self::change`], under an operation id that icefront has chosen.
    pub async fn change_under<T>(
        &self,
        call: &Call,
        id: &OperationId,
        plan: impl Fn(&Access<'_>) -> Result<Plan<T>>,
    ) -> Result<T> {
        self.store(call, Some(id), plan, |_| None).await
    }

    /// Like [`Self::change`], but once for each `Idempotency-Key`. `remember` says what a replay is to find.
    pub async fn change_once<T>(
        &self,
        call: &Call,
        plan: impl Fn(&Access<'_>) -> Result<Plan<T>>,
        remember: impl Fn(&T) -> String,
    ) -> Result<Once<T>> {
        let Some(Fingerprint(fingerprint)) = call.receipt() else {
            return self.change(call, plan).await.map(Once::Done);
        };
        let replayed = |outcome| {
            call.mark_judged();
            Once::Replayed(outcome)
        };
        if let Some(outcome) = self.index.receipt(fingerprint).await? {
            return Ok(replayed(outcome));
        }
        match self
            .store(call, None, plan, |value| Some(remember(value)))
            .await
        {
            Ok(value) => Ok(Once::Done(value)),
            // It may have failed only because a copy of it got there first.
            Err(error) => self
                .index
                .receipt(fingerprint)
                .await
                .ok()
                .flatten()
                .map(replayed)
                .ok_or(error),
        }
    }

    /// Lets a request with this `Idempotency-Key` be done again, because the first came to nothing.
    pub async fn forget_receipt(&self, call: &Call) -> Result<()> {
        match call.receipt() {
            Some(Fingerprint(fingerprint)) => self.index.forget_receipt(fingerprint).await,
            None => Ok(()),
        }
    }

    /// Notes for lineage that the caller read an object, if it did so under an operation id.
    pub fn note_input(&self, call: &Call, access: &Access<'_>, object: Object<'_>) {
        self.inputs.note(call, access, object);
    }

    /// Stores the inputs that are still only in memory, so that lineage has them.
    pub async fn flush_inputs(&self) {
        self.inputs.flush(&self.index).await;
    }

    /// Stores all that is still only in memory. What the Index does not take now is kept for the next time.
    pub async fn flush(&self) {
        self.audit.flush(&self.index).await;
        self.flush_inputs().await;
    }

    /// The last flush. Access events that the Index does not take go to the log.
    pub async fn close(&self) {
        self.flush_inputs().await;
        self.audit.close(&self.index).await;
    }

    pub async fn prune(&self, retention: &config::Retention) -> Result<()> {
        let now = Millis::now();
        self.index.prune_receipts(now - 2 * REPLAY_WINDOW).await?;
        self.index
            .prune_events(now - retention.access_events)
            .await?;
        self.index
            .prune_predecessors(now - retention.ledger)
            .await?;
        self.index
            .prune_name_changes(now - retention.ledger)
            .await?;
        self.index.prune_inputs(now - retention.ledger).await
    }

    fn accept<T>(&self, call: &Call, verdict: Verdict<T>) -> Result<T> {
        if !verdict.decisions.is_empty() {
            call.mark_judged();
            self.audit.record(call, verdict.decisions);
        }
        verdict.result
    }

    /// A write is never refused on a snapshot that may be behind.
    async fn judge_write<T>(
        &self,
        call: &Call,
        decide: &impl Fn(&Access<'_>) -> Result<T>,
    ) -> Result<Verdict<T>> {
        if let Some(mut trail) = call.trail() {
            trail.tried_to_write = true;
        }
        if self.read_only {
            return Err(Error::read_only());
        }
        let judge_now = || {
            let snapshot = self.snapshots.latest();
            self.index
                .refuse_if_halted()
                .map(|()| judge(call, &snapshot, decide))
        };
        let verdict = judge_now()?;
        if verdict.result.is_ok() {
            return Ok(verdict);
        }
        self.index.refresh().await?;
        judge_now()
    }

    async fn store<T>(
        &self,
        call: &Call,
        chosen_id: Option<&OperationId>,
        plan: impl Fn(&Access<'_>) -> Result<Plan<T>>,
        receipt: impl Fn(&T) -> Option<String>,
    ) -> Result<T> {
        let plan = |access: &Access<'_>| {
            let (changes, value) = plan(access)?;
            let planned = (access.bound_by_manage(changes)?, value);
            call.expected_object()?
                .map_or(Ok(()), |id| access.check_is_about(id, &planned.0))
                .map(|()| planned)
        };
        // Judged before the lock too, so that a caller who will be refused holds up no one.
        let mut verdict = self.judge_write(call, &plan).await?;
        if verdict.result.is_err() {
            return self.accept(call, verdict).map(|(_, value)| value);
        }
        let mut write = self.snapshots.write().await?;
        if write.snapshot.version != verdict.version {
            verdict = judge(call, &write.snapshot, &plan);
        }
        let author = verdict
            .decisions
            .first()
            .map(|decision| decision.principal.clone());
        let acting = verdict
            .decisions
            .iter()
            .find(|one| one.operation.is_some())
            .or(verdict.decisions.first());
        let actor = acting.map(|decision| Actor {
            principal: decision
                .on_behalf_of
                .as_ref()
                .unwrap_or(&decision.principal)
                .clone(),
            operation: chosen_id
                .or(decision.operation.as_ref())
                .or(call.label.as_ref())
                .cloned(),
        });
        let (mut changes, value) = self.accept(call, verdict)?;
        changes.extend(write.snapshot.ending_vacancies(&changes));
        if let Some(mut trail) = call.trail() {
            trail.planned.extend(write.snapshot.alterations(&changes));
        }
        quotas::check(&self.quotas, &write.snapshot, &changes)?;
        (write.author, write.actor) = (author, actor);
        if let (Some(Fingerprint(fingerprint)), Some(outcome)) = (call.receipt(), receipt(&value))
            && !write.keep_receipt(fingerprint, outcome).await?
        {
            return Err(
                ErrorKind::Unavailable.with("A request with this Idempotency-Key is under way")
            );
        }
        // What is yet to be done upstream may still fail, and then the replica may not live to say so.
        let effect = if changes.iter().any(RecordWrite::awaits_upstream) {
            Effect::Unknown
        } else {
            Effect::Done
        };
        write.keep_events(&call.events_to_store(effect)).await?;
        write.commit(changes).await?;
        Ok(value)
    }
}
