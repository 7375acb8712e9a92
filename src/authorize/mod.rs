//! Authorization of requests: runs each decision on a current snapshot, stores what it planned, and
//! writes the audit.
//!
//! A request never gets the snapshot. It decides by a pure function of an [`Access`], which is run
//! again on a newer snapshot if the first may have been behind. `store` has the changes to the
//! Index, `steps` goes on with work that was allowed earlier, and [`System`] is for background
//! work.

mod audit;
mod branches;
mod call;
mod imports;
mod inputs;
mod logged_names;
mod pasts;
mod pending_audit;
mod pinned;
mod recorded_commit;
mod sightings;
mod snapshot_view;
mod steps;
mod store;
mod system;
mod tokens;

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use icefront_core::access::{Access, quotas};
use icefront_core::audit::Decision;
use icefront_core::catalog::Object;
use icefront_core::error::{Error, Result};
use icefront_core::mounts::{At, Past};
use icefront_core::snapshot::{IndexSnapshot, RecordWrite, Version};
use icefront_core::time::Millis;
use icefront_index::{Index, Snapshots};
use icefront_runtime::config;
use icefront_runtime::config::Config;

pub use self::audit::Audit;
pub use self::call::{Call, Fingerprint};
use self::inputs::Inputs;
use self::pasts::Pasts;
pub use self::pinned::PinnedView;
pub use self::recorded_commit::RecordedCommit;
pub use self::snapshot_view::SnapshotView;
pub use self::store::ChangeOutcome;
pub use self::system::System;

/// How long a resend, or a request with an `Idempotency-Key`, is sure to be recognised.
pub const REPLAY_WINDOW: Duration = Duration::from_mins(30);

/// The writes to store, and the value that the request goes on with.
pub type Plan<T> = (Vec<RecordWrite>, T);

/// The only way from request code to the snapshot.
pub struct Authorizer {
    index: Arc<Index>,
    snapshots: Snapshots,
    audit: Arc<Audit>,
    inputs: Inputs,
    pasts: Pasts,
    quotas: quotas::Quotas,
    read_only: bool,
}

/// The result of deciding a request on one snapshot. Only the verdict that is acted on reaches the
/// audit.
struct Verdict<T> {
    result: Result<T>,
    version: Version,
    decisions: Vec<Decision>,
}

/// Runs a request's decision on one snapshot, as the branch of its mount shows that, if it has one.
fn judge<T>(
    call: &Call,
    snapshot: &Arc<IndexSnapshot>,
    decide: &impl Fn(&Access<'_>) -> Result<T>,
) -> Verdict<T> {
    judge_at(call, call.at, None, snapshot, decide)
}

/// A time takes its `past`. Only reads have one.
fn judge_at<T>(
    call: &Call,
    at: Option<At>,
    past: Option<&Past>,
    snapshot: &Arc<IndexSnapshot>,
    decide: &impl Fn(&Access<'_>) -> Result<T>,
) -> Verdict<T> {
    let decisions = RefCell::default();
    let result =
        Access::enter(snapshot, &call.identity, &call.scope, &decisions).and_then(|access| {
            let access = access.with_operation_id(call.label.as_ref());
            let access = match (at, past) {
                (None, _) => access,
                (Some(At::Branch(id)), _) => access.on_branch(id)?,
                (Some(At::Time(_)), Some(past)) => access.as_of(past),
                (Some(At::Time(at)), None) => {
                    return Err(Error::forbidden(format!(
                        "The catalog as of {at} is read-only"
                    )));
                }
            };
            if let Some(branch) = access.mounted_branch().filter(|_| call.is_write()) {
                branch.require_open()?;
            }
            decide(&access)
        });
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
            pasts: Pasts::new(config),
            read_only: config.server.read_only,
        }
    }

    /// Decides a read. Before it refuses, it makes sure that the snapshot is current.
    pub async fn read<T>(
        &self,
        call: &Call,
        decide: impl Fn(&Access<'_>) -> Result<T>,
    ) -> Result<T> {
        self.read_at(call, call.at, decide).await
    }

    /// Like [`Self::read`], for a request that names a time or a branch in another way than by its prefix.
    pub async fn read_at<T>(
        &self,
        call: &Call,
        at: Option<At>,
        decide: impl Fn(&Access<'_>) -> Result<T>,
    ) -> Result<T> {
        let (value, _) = self.read_on_snapshot(call, at, decide).await?;
        Ok(value)
    }

    /// Like [`Self::read`], but also returns a view of the same snapshot. That is for an answer
    /// that is built in several steps, because it is long or waits for the Index.
    pub async fn read_and_pin<T>(
        &self,
        call: &Call,
        decide: impl Fn(&Access<'_>) -> Result<T>,
    ) -> Result<(T, PinnedView)> {
        let (value, snapshot) = self.read_on_snapshot(call, call.at, decide).await?;
        Ok((value, PinnedView::new(snapshot, call)))
    }

    async fn read_on_snapshot<T>(
        &self,
        call: &Call,
        at: Option<At>,
        decide: impl Fn(&Access<'_>) -> Result<T>,
    ) -> Result<(T, Arc<IndexSnapshot>)> {
        let mut is_current = false;
        let (verdict, snapshot) = loop {
            let snapshot = self.snapshots.trusted()?;
            let past = match at {
                Some(At::Time(at)) => Box::pin(self.past(call, &snapshot, at)).await?,
                _ => None,
            };
            let verdict = judge_at(call, at, past.as_deref(), &snapshot, &decide);
            if verdict.result.is_ok() || is_current {
                break (verdict, snapshot);
            }
            Box::pin(self.index.refresh_before_refusing()).await?;
            is_current = true;
        };
        Ok((self.accept(call, verdict)?, snapshot))
    }

    /// Decides a write that stores nothing in the snapshot, such as a commit. Also returns the
    /// version of the snapshot that allowed it.
    pub async fn write<T>(
        &self,
        call: &Call,
        decide: impl Fn(&Access<'_>) -> Result<T>,
    ) -> Result<(T, Version)> {
        let verdict = self.judge_write(call, &decide).await?;
        let version = verdict.version;
        Ok((self.accept(call, verdict)?, version))
    }

    /// Asks a question of a current snapshot, to choose which change to go on with. It allows
    /// nothing, and so is not audited. For a caller who may not enter the workspace, the answer is
    /// `false`.
    pub async fn check_unaudited(
        &self,
        call: &Call,
        question: impl Fn(&Access<'_>) -> bool,
    ) -> Result<bool> {
        self.index.refresh().await?;
        let snapshot = self.snapshots.latest();
        let verdict = judge(call, &snapshot, &|access| Ok(question(access)));
        Ok(verdict.result.unwrap_or(false))
    }

    /// Records for lineage that the caller read an object, if it did so under an operation id.
    pub fn note_input(&self, call: &Call, access: &Access<'_>, object: Object<'_>) {
        self.inputs.note(call, access, object);
    }

    /// Stores the inputs that are still only in memory, so that lineage has them.
    pub async fn flush_inputs(&self) {
        self.inputs.flush(&self.index).await;
    }

    /// Stores the access events and inputs that are still only in memory. What the Index does not
    /// take now is kept for the next flush.
    pub async fn flush(&self) {
        self.audit.flush(&self.index).await;
        self.flush_inputs().await;
    }

    /// Flushes for the last time. Access events that the Index does not take go to the log.
    pub async fn close(&self) {
        self.flush_inputs().await;
        self.audit.close(&self.index).await;
    }

    /// Deletes the receipts, events and lineage that are past their retention.
    pub async fn prune(&self, retention: &config::Retention) -> Result<()> {
        let now = Millis::now();
        let events_before = now - retention.access_events;
        let ledger_before = now - retention.ledger;

        self.index.prune_receipts(now - 2 * REPLAY_WINDOW).await?;
        self.index.prune_events(events_before).await?;
        self.index.prune_predecessors(ledger_before).await?;
        self.index.prune_name_changes(ledger_before).await?;
        self.index.prune_former_containers(ledger_before).await?;
        self.index.prune_seen_users(events_before).await?;
        self.index.prune_undos(ledger_before).await?;
        self.index.prune_runs(ledger_before).await?;
        self.index.prune_inputs(ledger_before).await
    }

    /// Acts on a verdict: passes its decisions to the audit, and returns its result.
    fn accept<T>(&self, call: &Call, verdict: Verdict<T>) -> Result<T> {
        if !verdict.decisions.is_empty() {
            call.mark_authorized();
            self.audit.record(call, verdict.decisions);
        }
        verdict.result
    }

    /// Decides a write on the latest snapshot. Before it refuses, it refreshes that snapshot and
    /// decides again, since the first may have been behind.
    async fn judge_write<T>(
        &self,
        call: &Call,
        decide: &impl Fn(&Access<'_>) -> Result<T>,
    ) -> Result<Verdict<T>> {
        if let Some(mut pending) = call.pending_audit() {
            pending.tried_to_write = true;
        }
        if self.read_only {
            return Err(Error::read_only());
        }

        let judge_latest = || {
            let snapshot = self.snapshots.latest();
            self.index.refuse_if_halted()?;
            Ok(judge(call, &snapshot, decide))
        };
        let verdict = judge_latest()?;
        if verdict.result.is_ok() {
            return Ok(verdict);
        }

        self.index.refresh().await?;
        judge_latest()
    }
}
