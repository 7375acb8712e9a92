//! How rules meet the Index: a rule is a pure function of a snapshot, and is run again on a newer one when
//! the first may have been behind.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Call, Gateway};
use crate::model::{Caller, Change, Decision, ErrorKind, Principal, Result, Snapshot};
use crate::policy::Access;

/// What to store, and what the request goes on with.
pub type Plan<T> = (Vec<Change>, T);

/// A rule's result on one snapshot. Only the verdict that is acted on reaches the audit.
pub struct Verdict<T> {
    pub result: Result<T>,
    pub version: i64,
    decisions: Vec<Decision>,
}

pub enum Once<T> {
    Done(T),
    /// An earlier request with this `Idempotency-Key` did it, and left this.
    Replayed(String),
}

pub fn judge<T>(
    call: &Call,
    snapshot: &Arc<Snapshot>,
    rule: &impl Fn(&Access<'_>) -> Result<T>,
) -> Verdict<T> {
    let decisions = RefCell::default();
    let result =
        Access::enter(snapshot, &call.identity, &call.scope, &decisions).and_then(|access| rule(&access));
    Verdict { result, version: snapshot.version, decisions: decisions.into_inner() }
}

/// The record that a user needs before it owns anything.
pub fn enrolment(snapshot: &Snapshot, caller: &Caller) -> Result<Vec<Change>> {
    match snapshot.principal(caller.id) {
        Some(_) => Ok(Vec::new()),
        None => Ok(vec![Principal::new(caller.workspace, &caller.name)?.into()]),
    }
}

impl Gateway {
    pub(super) fn accept<T>(&self, call: &Call, verdict: Verdict<T>) -> Result<T> {
        if !verdict.decisions.is_empty() {
            call.judged.store(true, Ordering::Relaxed);
            self.audit.record(call, verdict.decisions);
        }
        verdict.result
    }

    /// Decides a read. Before it refuses, it makes sure that the snapshot is current, if the Index is up.
    pub(super) async fn decide<T>(&self, call: &Call, rule: impl Fn(&Access<'_>) -> Result<T>) -> Result<T> {
        let mut verdict = judge(call, &self.index.trusted()?, &rule);
        if verdict.result.is_err()
            && self.index.is_reachable()
            && Box::pin(self.index.refresh()).await.is_ok()
        {
            verdict = judge(call, &self.index.snapshot(), &rule);
        }
        self.accept(call, verdict)
    }

    /// Judges a write, which is never refused on a snapshot that may be behind.
    pub(super) async fn judge_write<T>(
        &self,
        call: &Call,
        rule: &impl Fn(&Access<'_>) -> Result<T>,
    ) -> Result<Verdict<T>> {
        let verdict = judge(call, &self.index.snapshot(), rule);
        if verdict.result.is_ok() {
            return Ok(verdict);
        }
        self.index.refresh().await?;
        Ok(judge(call, &self.index.snapshot(), rule))
    }

    /// Decides a change and stores it, with no other change between the two.
    pub(super) async fn change<T>(
        &self,
        call: &Call,
        plan: impl Fn(&Access<'_>) -> Result<Plan<T>>,
    ) -> Result<T> {
        self.store(call, plan, |_| None).await
    }

    /// Like [`Self::change`], but once for each `Idempotency-Key`. `remember` says what a replay is to find.
    pub(super) async fn change_once<T>(
        &self,
        call: &Call,
        plan: impl Fn(&Access<'_>) -> Result<Plan<T>>,
        remember: impl Fn(&T) -> String,
    ) -> Result<Once<T>> {
        let Some(fingerprint) = call.receipt else { return self.change(call, plan).await.map(Once::Done) };
        let replayed = |outcome| {
            call.judged.store(true, Ordering::Relaxed);
            Once::Replayed(outcome)
        };
        if let Some(outcome) = self.index.receipt(fingerprint).await? {
            return Ok(replayed(outcome));
        }
        match self.store(call, plan, |value| Some(remember(value))).await {
            Ok(value) => Ok(Once::Done(value)),
            // It may have failed only because a twin got there first.
            Err(error) => self.index.receipt(fingerprint).await.ok().flatten().map(replayed).ok_or(error),
        }
    }

    async fn store<T>(
        &self,
        call: &Call,
        plan: impl Fn(&Access<'_>) -> Result<Plan<T>>,
        receipt: impl Fn(&T) -> Option<String>,
    ) -> Result<T> {
        // Judged before the lock too, so that a caller who will be refused holds up no one.
        let mut verdict = self.judge_write(call, &plan).await?;
        if verdict.result.is_err() {
            return self.accept(call, verdict).map(|(_, value)| value);
        }
        let mut write = self.index.write().await?;
        if write.snapshot.version != verdict.version {
            verdict = judge(call, &write.snapshot, &plan);
        }
        let (changes, value) = self.accept(call, verdict)?;
        if let (Some(fingerprint), Some(outcome)) = (call.receipt, receipt(&value))
            && !write.keep_receipt(fingerprint, outcome).await?
        {
            return Err(ErrorKind::Unavailable.with("A request with this Idempotency-Key is under way"));
        }
        write.commit(changes).await?;
        Ok(value)
    }

    /// A change that the gateway makes by itself, to finish or undo what a caller was allowed to begin.
    /// `plan` sees the Index exactly as it is, so checking a state there is a compare-and-set.
    pub(super) async fn upkeep<T>(&self, plan: impl FnOnce(&Arc<Snapshot>) -> Result<Plan<T>>) -> Result<T> {
        let write = self.index.write().await?;
        let (changes, value) = plan(&write.snapshot)?;
        if !changes.is_empty() {
            write.commit(changes).await?;
        }
        Ok(value)
    }
}
