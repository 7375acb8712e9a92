//! Takes the steps that a crash or an outage left undone, and those that wait for time to pass.
//!
//! Every replica does this, and none needs to lead: each step is either a compare-and-set in the
//! Index, or harmless if it is done twice upstream.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use icefront_core::access::Permit;
use icefront_core::access::guards::Guards;
use icefront_core::audit::Verb;
use icefront_core::catalog::{Creating, Dataset, Lifecycle};
use icefront_core::error::Result;
use icefront_core::rebuilds::ReleasedName;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_core::time::Millis;
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::Presence;

use super::Datasets;
use super::displace::DisplacedOutcome;
use crate::authorize::System;

/// How long an abandoned create is watched for a late arrival.
const WATCH_ABANDONED: Duration = Duration::from_hours(24);
const CONCURRENT_STEPS: usize = 4;

impl Datasets {
    /// Takes every step that is due. One that fails is simply due again in the next round.
    pub(crate) async fn reconcile(&self, system: &System) {
        let snapshot = system.snapshot();
        let permits: Vec<Permit> = snapshot
            .datasets_by_due_time()
            .take_while(|(due, _)| due.has_passed())
            .map(|(_, dataset)| system.permit(dataset))
            .collect();

        let mut steps = stream::iter(permits)
            .map(|permit| async move { self.take_due_step(system, &permit).await })
            .buffer_unordered(CONCURRENT_STEPS);
        let mut overdue = 0;
        while let Some(outcome) = steps.next().await {
            if !matches!(outcome, Ok(true)) {
                overdue += 1;
            }
        }
        METRICS.datasets_overdue.set(overdue);

        forget_old_names(system, &snapshot).await;
    }

    /// Takes the step that a dataset's state calls for. Returns false if it could not be taken.
    async fn take_due_step(&self, system: &System, permit: &Permit) -> Result<bool> {
        match &permit.dataset().lifecycle {
            // Remains that are being purged have a loop of their own.
            Lifecycle::Declared(_)
            | Lifecycle::Active
            | Lifecycle::Remains(_)
            | Lifecycle::Copy(_) => {}
            Lifecycle::Staged(_) => self.expire_stage(permit).await?,
            Lifecycle::Creating(creating) => return self.settle_create(permit, creating).await,
            Lifecycle::Abandoned(abandoned) => {
                return self.check_abandoned(permit, abandoned.since).await;
            }
            Lifecycle::Held(_) => self.end_hold(permit).await?,
            Lifecycle::Replacing(_) => match self.upstream.find(permit).await {
                Presence::Unknown(_) => return Ok(false),
                Presence::Present(reply) => {
                    self.settle_replacement(permit, &reply).await?;
                }
                Presence::Absent => self.undo_replacement(permit).await?,
            },
            Lifecycle::Dropped(_) if permit.branches().next().is_some() => {}
            Lifecycle::Dropped(dropped) => {
                let purge = (dropped.purge && self.config.retention.purge_dropped)
                    || permit.dataset().branch.is_some();
                if !self.delete_when_due(permit, dropped.since, purge).await? {
                    return Ok(false);
                }
                audit_deletion(system, permit).await?;
            }
            Lifecycle::Displaced(displaced) => {
                let may_restore = (displaced.since + self.config.settle_time()).has_passed();
                if self.settle_displaced(permit, may_restore).await? == DisplacedOutcome::Deleted {
                    audit_deletion(system, permit).await?;
                }
            }
            Lifecycle::Deleting(deleting) => {
                return self
                    .delete_when_due(permit, deleting.since, deleting.purge)
                    .await;
            }
            Lifecycle::Deleted(_) => self.end_wait_for_successor(permit).await?,
        }
        Ok(true)
    }

    async fn end_wait_for_successor(&self, permit: &Permit) -> Result<()> {
        self.loader.forget(permit.dataset().id);
        let seen = &permit.dataset().lifecycle;
        let step = |current: &Dataset, guards: Guards<'_>| {
            Ok(if guards.protects_its_name(current) {
                current.await_successor(seen, Millis::now() + ReleasedName::LIFETIME)
            } else {
                current.remove(seen)
            })
        };
        self.authorizer.advance(permit, step).await.map(drop)
    }

    /// Ends a stage that was not committed in time. Its locations that hold files become remains.
    async fn expire_stage(&self, permit: &Permit) -> Result<()> {
        let files = self.files.for_table(permit);
        let access = files.folder_access().await;
        let with_files = files.locations_with_files(access).await;
        self.upstream.abandon_stage(permit).await?;

        let seen = &permit.dataset().lifecycle;
        self.end_stage(permit, &with_files, |current| current.remove(seen))
            .await
    }

    /// Finishes a create that the upstream has, or gives up one that can no longer arrive there.
    /// Returns false if the upstream gave no answer.
    async fn settle_create(&self, permit: &Permit, creating: &Creating) -> Result<bool> {
        // The clock is read before asking, since a table that was absent before the time was up
        // could still have arrived afterwards.
        let can_still_arrive = !(creating.since + self.config.settle_time()).has_passed();
        match self.upstream.find(permit).await {
            Presence::Unknown(_) => return Ok(false),
            Presence::Present(reply) => {
                self.finish_create(permit, &reply).await?;
            }
            Presence::Absent if can_still_arrive => {}
            Presence::Absent => self.give_up_create(permit, creating).await?,
        }
        Ok(true)
    }

    /// Makes a dataset a declaration again if it was one, and otherwise `Abandoned`.
    async fn give_up_create(&self, permit: &Permit, creating: &Creating) -> Result<()> {
        let dataset = permit.dataset();
        let seen = &dataset.lifecycle;
        let was_declared = creating.declared.is_some();

        if seen.staged_table().is_some() {
            let give_up = |current: &Dataset| {
                if was_declared {
                    current.remove(seen)
                } else {
                    current.abandon(seen)
                }
            };
            self.end_stage(permit, &dataset.locations, give_up).await?;
        } else if was_declared {
            self.remove(permit).await?;
        } else {
            self.advance(permit, Dataset::abandon).await?;
        }
        Ok(())
    }

    /// Looks for a table that arrived after its create was given up, and drops it. Returns false if
    /// the upstream gave no answer, or still has such a table.
    async fn check_abandoned(&self, permit: &Permit, abandoned_at: Millis) -> Result<bool> {
        match self.upstream.find(permit).await {
            Presence::Unknown(_) => return Ok(false),
            Presence::Present(_) => {
                // A staged create's commit gives the table its name after all, if that is still
                // free.
                let has_watched_commit = self.index.wake_watches(permit.dataset().id).await?;
                if !has_watched_commit {
                    return self.delete_when_due(permit, abandoned_at, false).await;
                }
            }
            Presence::Absent if (abandoned_at + WATCH_ABANDONED).has_passed() => {
                self.remove(permit).await?;
            }
            // This sets the time of the next look.
            Presence::Absent => {
                self.advance(permit, Dataset::abandon).await?;
            }
        }
        Ok(true)
    }
}

async fn audit_deletion(system: &System, permit: &Permit) -> Result<()> {
    let deleted = Verb::Delete.alone().was(permit.path().join("."));
    system.record("retention", permit.dataset(), deleted).await
}

/// Removes the released names that have lapsed, and the names of removed containers that no dataset
/// is in any more. It writes to the Index only if `snapshot` has some.
async fn forget_old_names(system: &System, snapshot: &IndexSnapshot) {
    if snapshot.expired_released_names().next().is_some() {
        let forget = |latest: &IndexSnapshot| {
            let writes = latest
                .expired_released_names()
                .map(|released| RecordWrite::RemoveReleasedName(released.slot.clone()))
                .collect();
            Ok((writes, ()))
        };
        let _ = system.change("retention", forget).await;
    }

    if !snapshot.writes_to_forget_former_names().is_empty() {
        let forget = |latest: &IndexSnapshot| Ok((latest.writes_to_forget_former_names(), ()));
        let _ = system.change("retention", forget).await;
    }
}
