//! Finishes or undoes the steps that a crash or an outage left, and those that wait for time to pass. Every replica
//! does this: each step is a compare-and-set in the Index or harmless twice upstream, so none needs to lead.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use icefront_core::access::Permit;
use icefront_core::audit::Verb;
use icefront_core::catalog::{Dataset, Lifecycle};
use icefront_core::error::Result;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::Presence;

use super::Datasets;
use super::displace::Fate;
use crate::authorize::System;

/// How long an abandoned create is watched for a late arrival.
const WATCH_ABANDONED: Duration = Duration::from_hours(24);
const AT_ONCE: usize = 4;

impl Datasets {
    /// A step that fails has logged why, and is simply due again in the next round.
    pub async fn reconcile(&self, system: &System) {
        let snapshot = system.snapshot();
        let due = snapshot.unsettled().take_while(|(due, _)| due.has_passed());
        let permits: Vec<Permit> = due.map(|(_, dataset)| system.permit(dataset)).collect();
        let steps = stream::iter(permits).map(|permit| async move {
            self.take_due_step(system, &permit).await.unwrap_or(false)
        });
        let overdue = steps
            .buffer_unordered(AT_ONCE)
            .fold(0, |count, done| async move { count + i64::from(!done) });
        METRICS.datasets_overdue.set(overdue.await);
        if snapshot.spent_vacancies().next().is_some() {
            let forget = |now: &IndexSnapshot| {
                let lapsed = now.spent_vacancies();
                Ok((
                    lapsed
                        .map(|vacancy| RecordWrite::RemoveReleasedName(vacancy.slot.clone()))
                        .collect(),
                    (),
                ))
            };
            let _ = system.change("retention", forget).await;
        }
        if !snapshot.forgetting_names().is_empty() {
            let _ = system
                .change("retention", |now| Ok((now.forgetting_names(), ())))
                .await;
        }
    }

    /// False if the step could not be taken.
    async fn take_due_step(&self, system: &System, permit: &Permit) -> Result<bool> {
        let seen = &permit.dataset().lifecycle;
        match seen {
            // Remains that are being purged have a loop of their own.
            Lifecycle::Declared(_) | Lifecycle::Active | Lifecycle::Remains(_) => {}
            Lifecycle::Staged(_) => {
                let files = self.files.of(permit);
                let holding = files
                    .locations_with_files(files.folder_access().await)
                    .await;
                self.upstream.abandon_stage(permit).await?;
                self.vacate_stage(permit, &holding, |now| now.remove(seen))
                    .await?;
            }
            Lifecycle::Displaced(displaced) => {
                let may_restore = (displaced.since + self.config.settle_time()).has_passed();
                if self.settle_displaced(permit, may_restore).await? == Fate::Ended {
                    let deleted = Verb::Delete.alone().was(permit.path().join("."));
                    system
                        .record("retention", permit.dataset(), deleted)
                        .await?;
                }
            }
            Lifecycle::Deleted(_) => self.remove(permit).await?,
            Lifecycle::Held(_) => self.end_hold(permit).await?,
            Lifecycle::Dropped(dropped) => {
                let purge = dropped.purge && self.config.retention.purge_dropped;
                if !self.delete_when_due(permit, dropped.since, purge).await? {
                    return Ok(false);
                }
                let deleted = Verb::Delete.alone().was(permit.path().join("."));
                system
                    .record("retention", permit.dataset(), deleted)
                    .await?;
            }
            Lifecycle::Deleting(deleting) => {
                return self
                    .delete_when_due(permit, deleting.since, deleting.purge)
                    .await;
            }
            Lifecycle::Creating(creating) => {
                // Read before asking: what was absent before this moment could still have arrived since.
                let can_still_arrive = !(creating.since + self.config.settle_time()).has_passed();
                match self.upstream.find(permit).await {
                    Presence::Unknown(_) => return Ok(false),
                    Presence::Present(reply) => drop(self.finish_create(permit, &reply).await?),
                    Presence::Absent if can_still_arrive => {}
                    Presence::Absent if seen.staged_table().is_some() => {
                        let is_declared = creating.declared.is_some();
                        let end = |now: &Dataset| {
                            if is_declared {
                                now.remove(seen)
                            } else {
                                now.abandon(seen)
                            }
                        };
                        self.vacate_stage(permit, &permit.dataset().locations, end)
                            .await?;
                    }
                    Presence::Absent if creating.declared.is_some() => self.remove(permit).await?,
                    Presence::Absent => drop(self.advance(permit, Dataset::abandon).await?),
                }
            }
            Lifecycle::Replacing(_) => match self.upstream.find(permit).await {
                Presence::Unknown(_) => return Ok(false),
                Presence::Present(reply) => drop(self.settle_replacement(permit, &reply).await?),
                Presence::Absent => self.undo_replacement(permit).await?,
            },
            Lifecycle::Abandoned(abandoned) => match self.upstream.find(permit).await {
                Presence::Unknown(_) => return Ok(false),
                // A staged create's commit gives the table its name after all, if that is still free.
                Presence::Present(_) if self.index.wake_watches(permit.dataset().id).await? => {}
                Presence::Present(_) => {
                    return self.delete_when_due(permit, abandoned.since, false).await;
                }
                Presence::Absent if (abandoned.since + WATCH_ABANDONED).has_passed() => {
                    self.remove(permit).await?;
                }
                Presence::Absent => drop(self.advance(permit, Dataset::abandon).await?),
            },
        }
        Ok(true)
    }
}
