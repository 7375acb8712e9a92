//! What copies need between loads: to be begun, to follow commits, and to be deleted.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use icefront_core::access::Permit;
use icefront_core::catalog::{Kind, Object};
use icefront_core::error::Result;
use icefront_core::restrictions::Restriction;
use icefront_core::snapshot::IndexSnapshot;
use icefront_core::time::Millis;
use icefront_files::CopyVersion;

use super::refresh::{Refreshed, permits_for};
use super::state::{Row, State, SweepMark};
use super::{Copies, Served};
use crate::authorize::System;

/// A restriction's copies are begun if a replica sees it within this time of being set.
const BEGIN_WITHIN: Duration = Duration::from_mins(1);
/// For how many of a restriction's tables.
const MAX_BEGUN_TABLES: usize = 100;
/// A copy follows commits for this long after a load.
const FOLLOW_FOR: Duration = Duration::from_hours(1);
/// It is deleted this long after one.
const KEEP_UNUSED: Duration = Duration::from_hours(7 * 24);
/// The longest that the files of a copy's earlier versions stay for running queries.
const MAX_GRACE: Duration = Duration::from_hours(1);
/// A store's times may be rounded down to seconds.
const CLOCK_STEP: Duration = Duration::from_secs(1);

/// What a sweep may delete.
#[derive(Default)]
struct Unused {
    /// By their metadata files.
    versions: Vec<String>,
    files: Vec<String>,
    /// Whether nothing is left for a later sweep.
    is_all: bool,
}

impl Copies {
    /// Does one round of upkeep. With no restriction and no copy, it asks nothing of anyone.
    pub async fn keep_up(&self, system: &System) -> Result<()> {
        self.begin_new(system).await;
        if system.snapshot().copies().next().is_none() {
            return Ok(());
        }
        self.take_back_unclaimed().await?;
        let unused = self
            .index
            .copies_unused_since(Millis::now() - KEEP_UNUSED)
            .await?;
        let to_sweep = self.index.copies_to_sweep().await?;
        let snapshot = system.fresh_snapshot().await?;
        for copy in snapshot.copies() {
            let outcome = match permits_for(system, &snapshot, copy) {
                Some((reader, permit)) if !unused.contains(&copy.id) => {
                    self.tend(&reader, &permit, to_sweep.contains(&copy.id))
                        .await
                }
                _ => self.retire(&system.permit(copy)).await.map(drop),
            };
            if let Err(error) = outcome {
                tracing::info!(dataset = %copy.id, "the upkeep of a restricted copy will go on later: {error}");
            }
        }
        Ok(())
    }

    /// Begins a copy for each principal or group that a new restriction gives rows, or for everyone
    /// if it only masks.
    async fn begin_new(&self, system: &System) {
        let snapshot = system.snapshot();
        let is_new = |one: &&Arc<Restriction>| {
            !(one.since + BEGIN_WITHIN).has_passed() && !one.is_left_behind()
        };
        let new: Vec<_> = snapshot.restrictions().filter(is_new).collect();
        let now_begun = new.iter().map(|one| (one.id, one.since)).collect();
        let begun = std::mem::replace(&mut *self.begun.lock(), now_begun);
        for restriction in new
            .into_iter()
            .filter(|one| !begun.contains(&(one.id, one.since)))
        {
            for reader in first_readers(system, &snapshot, restriction) {
                // The first load tries again, and has the error.
                let _ = self.refresh_for(&reader).await;
            }
        }
    }

    async fn tend(&self, reader: &Permit, copy: &Permit, is_sweep_due: bool) -> Result<()> {
        let id = copy.dataset().id;
        if let Some(served) = self.served.get(&id)
            && !(served.used_at + FOLLOW_FOR).has_passed()
            && self.loader.table_behind(reader).await?.version() != served.source
            && let (_, Refreshed::Current(fresh)) = self.refresh_for(reader).await?
        {
            self.served.insert(
                id,
                Served {
                    used_at: served.used_at,
                    ..fresh
                },
            );
        }

        let has_filler = copy
            .dataset()
            .lifecycle
            .as_copy()
            .is_some_and(|copy| copy.filled_by.is_some());
        if !has_filler && !is_sweep_due {
            return Ok(());
        }
        let Some(row) = self.index.copy_row::<State>(id).await? else {
            return Ok(());
        };
        let job = self.job_of(copy.dataset().workspace, &row).await?;
        if job.is_some_and(|job| job.ended_at.is_none()) {
            return Ok(());
        }
        if has_filler {
            self.set_filler(copy, None).await?;
        }
        if is_sweep_due && row.state.spark.is_none() {
            self.sweep(copy, row).await?;
        }
        Ok(())
    }

    /// Deletes the files that were out of use at the last mark, once that is old enough, and makes a
    /// new mark. Storing it first fails any refresh that has written some of those files.
    async fn sweep(&self, copy: &Permit, mut row: Row) -> Result<()> {
        let id = copy.dataset().id;
        let grace = self.config.maintenance.grace.min(MAX_GRACE);
        let mut unused = Unused::default();
        if let Some(mark) = &row.state.mark {
            if !(mark.at + grace).has_passed() {
                return self
                    .index
                    .set_copy_sweep(id, row.revision, Some(mark.at + grace))
                    .await;
            }
            unused = self
                .unused_since(mark, copy, row.state.version.as_ref())
                .await?;
        }
        let mark = SweepMark {
            version: row.state.version.clone(),
            revision: row.revision,
            at: Millis::now(),
        };
        let next = (!unused.is_all).then_some(mark.at + grace.max(CLOCK_STEP));
        row.state.mark = (!unused.is_all).then_some(mark);
        if self.index.store_copy(id, &mut row).await? {
            self.index
                .forget_copy_versions(id, &unused.versions)
                .await?;
            self.files
                .for_job(copy)
                .delete_from_copy(unused.files)
                .await?;
            self.index.set_copy_sweep(id, row.revision, next).await?;
        }
        Ok(())
    }

    async fn unused_since(
        &self,
        mark: &SweepMark,
        copy: &Permit,
        current: Option<&CopyVersion>,
    ) -> Result<Unused> {
        let in_use: Vec<_> = mark.version.iter().chain(current).collect();
        let mut versions = self
            .index
            .copy_versions(copy.dataset().id, mark.revision)
            .await?;
        versions.retain(|location| in_use.iter().all(|one| one.metadata_location != *location));
        let mut unused = Unused {
            versions,
            files: Vec::new(),
            is_all: in_use
                .iter()
                .all(|one| one.metadata_location == in_use[0].metadata_location),
        };

        let files = self.files.for_job(copy);
        // Only a listing finds what a refresh wrote before it failed.
        let Some(listed) = files.unused_in_copy(&in_use).await? else {
            unused.files = files.only_in_versions(&unused.versions, &in_use).await?;
            return Ok(unused);
        };
        for (path, written_at) in listed {
            if written_at.is_some_and(|at| at + CLOCK_STEP < mark.at) {
                unused.files.push(path);
            } else {
                unused.is_all = false;
            }
        }
        Ok(unused)
    }

    /// Ends a copy and its job, and deletes its files. Returns whether they are gone.
    pub(crate) async fn retire(&self, copy: &Permit) -> Result<bool> {
        let id = copy.dataset().id;
        let row = self.index.copy_row::<State>(id).await?;
        if let Some(job) = row.and_then(|row| row.job) {
            self.index
                .fail_job(job, "its restricted copy is no longer needed")
                .await?;
        }
        self.served.remove(&id);
        self.datasets.delete_copy(copy).await
    }
}

fn first_readers(
    system: &System,
    snapshot: &IndexSnapshot,
    restriction: &Restriction,
) -> Vec<Permit> {
    let audiences: BTreeSet<Vec<_>> = match &restriction.rows {
        Some(rows) => rows
            .iter()
            .flat_map(|entry| &entry.to)
            .map(|id| vec![*id])
            .collect(),
        None => [Vec::new()].into(),
    };
    let below = snapshot
        .object(restriction.on)
        .into_iter()
        .flat_map(|object| snapshot.walk(object));
    let tables = below.filter_map(|object| match object {
        Object::Dataset(table) if table.kind == Kind::Table && table.lifecycle.is_live() => {
            Some(table)
        }
        _ => None,
    });
    let mut readers = Vec::new();
    for table in tables.take(MAX_BEGUN_TABLES) {
        let outcomes = audiences
            .iter()
            .filter_map(|audience| snapshot.outcome(table, audience.clone()));
        readers.extend(outcomes.map(|outcome| system.permit(table).with_outcome(outcome)));
    }
    readers
}
