//! Looks at each table that has changed, keeps its figures, and queues a job if a setting reaches it
//! and it needs one.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use icefront_core::access::Permit;
use icefront_core::error::Result;
use icefront_core::jobs::{Job, JobKind};
use icefront_core::ledger::MAIN;
use icefront_core::maintenance::{Figures, Usage};
use icefront_core::protocol::table_state::TableState;
use icefront_core::time::Millis;
use icefront_files::{Effort, Inventory, TableFiles};
use icefront_index::{LedgerFilter, Surveyed};

use super::MaintenanceService;
use crate::authorize::System;

/// A table that changes rests for this many times as long as its last survey took, and as its last
/// listing took.
const SURVEY_REST: u32 = 50;
const LISTING_REST: u32 = 200;
/// A survey rests for at most this many times `maintenance.interval`.
const MAX_INTERVALS_OF_REST: u32 = 10;
/// One that does not change is still surveyed this often.
const MAX_PAUSE: Duration = Duration::from_hours(7 * 24);
const PAUSE_AFTER_OUTAGE: Duration = Duration::from_mins(1);
/// A table whose maintenance has failed waits for this many times `maintenance.interval`.
const INTERVALS_AFTER_FAILURE: u32 = 60;
/// A clean-up reads every snapshot's manifests, so a table has one no more often than this, or than
/// its files have grace.
const CLEAN_UP_INTERVAL: Duration = Duration::from_hours(1);
/// For how long after a compaction the snapshot before it stays, for the writers that began from it.
const WRITERS_GRACE: Duration = Duration::from_mins(10);
const MAX_UNSETTLED: u32 = 10_000;

/// When a table is due for what.
pub(super) struct Schedule {
    usage: Usage,
    /// From then on it counts as no longer being written to.
    quiet_at: Millis,
    pub clean_up_at: Millis,
    expirable_snapshots: u64,
}

impl Schedule {
    pub fn effort(&self) -> Effort {
        if self.quiet_at.has_passed() {
            Effort::Quiet
        } else {
            Effort::Busy
        }
    }
}

/// When the rows of `main` last changed, if the table still has that snapshot. A writer's clock may
/// be ahead.
fn written_at(table: &TableState) -> Option<Millis> {
    let id = table.before_maintenance(table.head(MAIN)?);
    Some(Millis(table.snapshots.get(&id)?.timestamp_ms)).filter(|at| at.has_passed())
}

impl MaintenanceService {
    /// Surveys tables until none is due.
    pub async fn survey_due_tables(&self, system: &System) -> Result<()> {
        while let Some(due) = self.index.claim_survey().await? {
            let began = Instant::now();
            let mut surveyed = Surveyed {
                figures: None,
                written_at: None,
                next_after_change: Millis::now(),
                next: Millis::now() + MAX_PAUSE,
            };

            let snapshot = system.fresh_snapshot().await?;
            if let Some(table) = snapshot.kept_table(due.dataset)
                && let Err(error) = self.survey(&system.permit(table), &mut surveyed).await
            {
                tracing::warn!(dataset = %due.dataset, "a table was not surveyed: {error}");
                surveyed.next = Millis::now() + PAUSE_AFTER_OUTAGE;
            }

            let longest_rest = self.config.maintenance.interval * MAX_INTERVALS_OF_REST;
            let rest = (began.elapsed() * SURVEY_REST).min(longest_rest);
            surveyed.next_after_change = Millis::now() + rest;
            self.index.store_survey(&due, &surveyed).await?;
        }
        Ok(())
    }

    /// An error is an outage.
    async fn survey(&self, permit: &Permit, found: &mut Surveyed) -> Result<()> {
        let files = self.files.for_job(permit);
        let table = files.load_fresh().await?.state;
        let schedule = self.schedule(permit, &table).await?;
        self.datasets
            .note_lenders(permit, &table, &schedule.usage)
            .await?;
        if !permit.dataset().lifecycle.is_live() {
            return Ok(());
        }

        let mut figures = Figures {
            sequence_number: table.counters.last_sequence_number,
            snapshots: table.snapshots.len() as u64,
            expirable_snapshots: schedule.expirable_snapshots,
            obstacle: permit.obstacle_to_maintenance(&table.properties),
            ..Figures::default()
        };

        let inventory = match files.inventory(&table).await {
            Err(fault) if fault.is_outage() => return Err(fault.into()),
            read => read.map_err(|fault| figures.unreadable = Some(fault.to_string())),
        };
        if let Ok(inventory) = &inventory {
            inventory.describe(&mut figures);
        }
        let earlier = schedule.usage.figures.as_ref();
        if !list_if_due(&files, earlier, &mut figures).await {
            found.next = figures.list_after;
        }

        if permit.maintenance().is_some() && figures.obstacle.is_none() {
            let next = self.queue_if_due(permit, &table, inventory.ok(), &schedule);
            found.next = found.next.min(next.await?);
        }
        found.written_at = written_at(&table);
        found.figures = Some(figures);
        Ok(())
    }

    /// Queues a job for a table that needs one now. Returns when to look at it again.
    async fn queue_if_due(
        &self,
        permit: &Permit,
        table: &TableState,
        inventory: Option<Inventory>,
        schedule: &Schedule,
    ) -> Result<Millis> {
        let needs_compaction = |effort| {
            // A job would only fail, and so say why to those who watch for that.
            let Some(inventory) = &inventory else {
                return true;
            };
            table.branch_ahead_of_main().is_none()
                && (!inventory.groups(effort).is_empty() || inventory.needs_merge(effort))
        };
        let mut needed_at = schedule.clean_up_at;
        if needs_compaction(Effort::Busy) {
            needed_at = Millis::now();
        } else if needs_compaction(Effort::Quiet) {
            needed_at = needed_at.min(schedule.quiet_at);
        }

        // A job that leaves the same work to Spark again is no more use than one that fails again.
        let usage = &schedule.usage;
        let interval = self.config.maintenance.interval;
        let max_bytes = self.config.worker.max_bytes.as_u64();
        let bytes = |inventory: &Inventory| {
            let groups = inventory.groups(Effort::Quiet).into_iter();
            groups.fold(0u64, |sum, group| sum.saturating_add(group.bytes()))
        };
        let is_stuck = usage.maintenance_error.is_some()
            || inventory.as_ref().is_some_and(|one| bytes(one) > max_bytes);
        let pause = interval * if is_stuck { INTERVALS_AFTER_FAILURE } else { 1 };
        let due_at = needed_at.max(usage.maintained_at.unwrap_or_default() + pause);
        if !due_at.has_passed() {
            return Ok(due_at);
        }

        let dataset = permit.dataset();
        let job = Job::new(JobKind::Maintenance, dataset.workspace, dataset.id);
        self.index.queue_job_once(&job).await?;
        self.workers.wake(job.kind);
        // The job's end makes the table due. This is for a job that is cancelled.
        Ok(Millis::now() + interval * INTERVALS_AFTER_FAILURE)
    }

    pub(super) async fn schedule(&self, permit: &Permit, table: &TableState) -> Result<Schedule> {
        let id = permit.dataset().id;
        let usage = self.index.usage_of(&[id]).await?.remove(&id);
        let usage = usage.unwrap_or_default();
        let settings = &self.config.maintenance;

        // A job says what is wrong with a property.
        let pinned = self.pinned(permit, table).await?;
        let expiry = permit.expiry(table, &permit.maintenance_options(), &pinned);
        let expiry = expiry.unwrap_or_default();

        let swept_at = usage.swept_at.unwrap_or_default();
        let snapshots = table.snapshots.values();
        let newest = snapshots
            .map(|snapshot| Millis(snapshot.timestamp_ms))
            .max();
        let has_changed = newest.is_some_and(|at| at > swept_at && at.has_passed());
        let mut clean_up_at = usage.sweep_at.unwrap_or_default();
        if has_changed || !expiry.is_empty() {
            clean_up_at = swept_at;
        } else if let Some(next) = expiry.next_at {
            // A time that has passed is that of a snapshot which is pinned.
            clean_up_at = clean_up_at.min(next.max(Millis::now() + settings.interval));
        }

        let last_write = usage.written_at.max(written_at(table));
        Ok(Schedule {
            quiet_at: last_write.unwrap_or_default() + settings.interval,
            clean_up_at: clean_up_at.max(swept_at + settings.grace.min(CLEAN_UP_INTERVAL)),
            expirable_snapshots: expiry.snapshots.len() as u64,
            usage,
        })
    }

    /// The snapshots by which an unsettled commit will be judged.
    pub(crate) async fn pinned_by_commits(&self, permit: &Permit) -> Result<BTreeSet<i64>> {
        let dataset = permit.dataset();
        let filter = LedgerFilter {
            datasets: vec![dataset.id],
            open_only: true,
            with_watched: true,
            ..LedgerFilter::of(dataset.workspace, MAX_UNSETTLED)
        };
        let mut pinned = BTreeSet::new();
        for entry in self.index.entries(filter).await? {
            for added in entry.evidence.snapshots {
                pinned.extend([Some(added.id), added.parent].into_iter().flatten());
            }
        }

        Ok(pinned)
    }

    /// For each branch of the catalog: where it began, and the snapshots by which its publish is told
    /// to descend from `main`.
    async fn pinned_by_branches(
        &self,
        permit: &Permit,
        table: &TableState,
    ) -> Result<BTreeSet<i64>> {
        let mut pinned = BTreeSet::new();
        for branch in permit.branches() {
            let base = match permit.fork_of(branch) {
                Some(fork) => fork.base,
                None => self.loader.base_of(permit, table, branch).await?,
            };
            pinned.extend(base);
            pinned.extend(
                table
                    .ancestry(table.head(&branch.ref_name()))
                    .take_while(|id| Some(*id) != base),
            );
            pinned.extend(
                table
                    .ancestry(table.head(MAIN))
                    .take_while(|id| table.have_same_rows(Some(*id), base)),
            );
        }
        Ok(pinned)
    }

    /// The snapshots that must not expire now, however old they are: those by which an unsettled
    /// commit will be judged, those that a branch needs, and those that an append may have begun from.
    pub(super) async fn pinned(
        &self,
        permit: &Permit,
        table: &TableState,
    ) -> Result<BTreeSet<i64>> {
        let mut pinned = self.pinned_by_commits(permit).await?;
        pinned.extend(self.pinned_by_branches(permit, table).await?);
        let grace = self.config.maintenance.grace.min(WRITERS_GRACE);
        let history = table.ancestry(table.head(MAIN));
        for snapshot in history.map_while(|id| table.snapshots.get(&id)) {
            if !snapshot.is_maintenance() || (Millis(snapshot.timestamp_ms) + grace).has_passed() {
                break;
            }
            pinned.extend(snapshot.parent);
        }
        Ok(pinned)
    }
}

/// Fills in what the table's locations hold: anew if that is due, and else as it was. Returns
/// whether it was due.
async fn list_if_due(
    files: &TableFiles<'_>,
    earlier: Option<&Figures>,
    figures: &mut Figures,
) -> bool {
    if let Some(earlier) = earlier.filter(|earlier| !earlier.list_after.has_passed()) {
        figures.stored_bytes = earlier.stored_bytes;
        figures.list_after = earlier.list_after;
        return false;
    }
    let began = Instant::now();
    figures.stored_bytes = files.stored_bytes().await.ok();
    figures.list_after = Millis::now() + (began.elapsed() * LISTING_REST).min(MAX_PAUSE);
    true
}
