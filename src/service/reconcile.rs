//! The reconciler settles what a crash or an outage left. Every replica runs it: each step is a compare-and-set
//! in the Index or harmless twice upstream, so none needs to lead.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};

use super::commit::evidence::Finding;
use super::operations::ended;
use super::{Gateway, REPLAY_WINDOW};
use crate::model::{Dataset, Entry, Millis, OperationStatus, Pending, Result, State, Status};
use crate::policy::Permit;
use crate::telemetry::METRICS;
use crate::upstream::Presence;

/// After this long without an answer from the upstream, a commit is called unverifiable.
const GIVE_UP_AFTER: Duration = Duration::from_hours(7 * 24);
/// How long an abandoned create is watched for a late arrival.
const TOMBSTONE: Duration = Duration::from_hours(24);
const CHANGE_LOG: Duration = Duration::from_hours(1);
const AT_ONCE: usize = 4;

fn count(things: usize) -> i64 {
    things.try_into().unwrap_or(i64::MAX)
}

impl Gateway {
    /// A step that fails has logged why, and is simply due again in the next round.
    pub(super) async fn reconcile(self: Arc<Self>) {
        if self.index.refresh().await.is_err() {
            return;
        }
        self.record_late_outcomes().await;

        let _ = self.clone().reconcile_ledger().await;
        self.clone().reconcile_datasets().await;
        let _ = self.expire_operations().await;
    }

    async fn reconcile_ledger(self: Arc<Self>) -> Result<()> {
        let entries = self.index.open_entries().await?;
        // An entry can name a dataset that is newer than the snapshot, which must not look like one that is gone.
        self.index.refresh().await?;
        let commits: Vec<Vec<Entry>> =
            entries.chunk_by(|a, b| a.commit == b.commit).map(<[Entry]>::to_vec).collect();
        let settle = |entries: Vec<Entry>| {
            let gateway = self.clone();
            async move { gateway.settle_commit(&entries).await }
        };
        let settled: Vec<bool> = stream::iter(commits).map(settle).buffer_unordered(AT_ONCE).collect().await;
        METRICS.ledger_open.set(count(settled.iter().filter(|settled| !**settled).count()));
        Ok(())
    }

    async fn settle_commit(&self, entries: &[Entry]) -> bool {
        let first = &entries[0];
        // Read before asking: what was absent before this moment could still have landed since.
        let can_still_land = !(first.deadline + self.config.upstream.timeout).has_passed();
        let status = match self.examine(entries).await.0 {
            Finding::Landed => {
                self.record_landing(entries).await;
                return true;
            }
            Finding::Absent if !can_still_land => Status::Rejected,
            Finding::Lost if !can_still_land => Status::Unverifiable,
            Finding::CouldNotAsk if (first.created_at + GIVE_UP_AFTER).has_passed() => Status::Unverifiable,
            _ => return false,
        };
        tracing::info!(commit = %first.commit, %status, "settled a commit whose outcome was not known");
        self.record_status(first.commit, status).await
    }

    async fn reconcile_datasets(self: Arc<Self>) {
        let snapshot = self.index.snapshot();
        let due = snapshot.unsettled().take_while(|(due, _)| due.has_passed());
        let permits: Vec<Permit> = due.map(|(_, dataset)| Permit::for_upkeep(&snapshot, dataset)).collect();
        let advance = |permit: Permit| {
            let gateway = self.clone();
            async move { gateway.advance(&permit).await.unwrap_or(false) }
        };
        let done: Vec<bool> = stream::iter(permits).map(advance).buffer_unordered(AT_ONCE).collect().await;
        METRICS.datasets_overdue.set(count(done.iter().filter(|done| !**done).count()));
    }

    /// Takes a dataset one step on. False if it could not.
    async fn advance(&self, permit: &Permit) -> Result<bool> {
        let (dataset, pending) = (permit.dataset(), permit.dataset().pending());
        let can_still_arrive = !(pending.since + self.horizon()).has_passed();
        match dataset.state {
            State::Active => self.end_hold(dataset).await?,
            State::Staged | State::Declared => self.forget(dataset.id, dataset.state).await?,
            State::Dropped => {
                self.doom(permit, State::Dropped, pending.purge && self.config.retention.purge_dropped)
                    .await?;
            }
            State::Deleting => return Ok(self.delete(permit).await),
            state => match (state, self.upstream.find(permit).await) {
                (_, Presence::Unknown(_)) => return Ok(false),
                (State::Creating, Presence::Present(reply)) => drop(self.roll_forward(permit, &reply).await?),
                (State::Creating, Presence::Absent) if can_still_arrive => {}
                (State::Creating, Presence::Absent) if pending.declared => {
                    self.forget(dataset.id, state).await?;
                }
                (State::Creating, Presence::Absent) => self.bury(dataset, Millis::now()).await?,
                (State::Replacing, Presence::Present(reply)) => {
                    drop(self.settle_replacement(permit, &reply).await?);
                }
                (State::Replacing, Presence::Absent) => self.undo_replacement(dataset.id).await?,
                (_, Presence::Present(_)) => self.doom(permit, State::Abandoned, false).await?,
                (_, Presence::Absent) if (pending.since + TOMBSTONE).has_passed() => {
                    self.forget(dataset.id, state).await?;
                }
                (_, Presence::Absent) => self.bury(dataset, pending.since).await?,
            },
        }
        Ok(true)
    }

    /// Frees an abandoned create's name and locations. Its tombstone is looked at less often as it ages.
    async fn bury(&self, dataset: &Dataset, abandoned_at: Millis) -> Result<()> {
        let due = Millis::now() + Millis::now().since(abandoned_at);
        let (from, began) = ([dataset.state], dataset.pending().since);
        let buried = self.transition(dataset.id, &from, |_, now| {
            let tombstone =
                now.entering(State::Abandoned, Pending { since: abandoned_at, due, ..Pending::default() });
            // Another commit may have claimed the stage since the upstream was asked.
            Ok(Some(if now.pending().since == began {
                Dataset { locations: Box::default(), ..tombstone }
            } else {
                now.clone()
            }))
        });
        buried.await.map(drop)
    }

    /// Frees the targets of operations that no one closed, once a late commit is no longer to be expected.
    async fn expire_operations(&self) -> Result<()> {
        let quarantine = self.config.operations.quarantine;
        let expired = |snapshot: &crate::model::Snapshot| -> Vec<_> {
            let overdue =
                snapshot.operations().filter(|operation| (operation.lease_until + quarantine).has_passed());
            overdue.map(|operation| ended(operation, OperationStatus::Expired).into()).collect()
        };
        if expired(&self.index.snapshot()).is_empty() {
            return Ok(());
        }
        self.upkeep(|snapshot| Ok((expired(snapshot), ()))).await
    }

    pub(super) async fn prune(&self) {
        let (now, retention, index) = (Millis::now(), &self.config.retention, &self.index);
        let pruning = async {
            index.prune_changes(now - CHANGE_LOG).await?;
            index.prune_receipts(now - 2 * REPLAY_WINDOW).await?;
            index.forget_fingerprints(now - 2 * REPLAY_WINDOW).await?;
            index.prune_events(now - retention.access_events).await?;
            // `once` rests on the ledger's entries, so those of an operation that is still open must stay.
            let oldest_open =
                index.snapshot().operations().filter(|open| open.once).map(|open| open.opened_at).min();
            index.prune_ledger((now - retention.ledger).min(oldest_open.unwrap_or(now))).await?;
            index.prune_inputs(now - retention.ledger).await?;
            index.prune_operations(now - retention.ledger).await
        };
        // A failure is logged by the Index, and the rows are as old the next time.
        let _: Result<()> = pruning.await;
    }
}
