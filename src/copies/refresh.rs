//! Brings a copy up to date: within a load if little is missing, and otherwise as a job.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::TryFutureExt;
use icefront_core::access::Permit;
use icefront_core::catalog::{Dataset, ObjectId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::jobs::{Job, JobKind, Task};
use icefront_core::ledger::MAIN;
use icefront_core::protocol::table_state::TableState;
use icefront_core::restrictions::{Lens, Shape, SparkQuery};
use icefront_core::snapshot::IndexSnapshot;
use icefront_core::time::Millis;
use icefront_files::{Backlog, Copied, Copier, CopyVersion, FileError, HashKeys};
use uuid::Uuid;

use super::state::{Row, State};
use super::{Copies, Served};
use crate::authorize::System;
use crate::jobs::RunningJob;
use crate::load::CachedTable;

/// The most that a load copies by itself.
const LOAD_BYTES: u64 = 32 << 20;
const LOAD_FILES: usize = 64;
/// For how long loads fail after a job has, before one queues another.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) enum Refreshed {
    Current(Served),
    /// A job or another replica is at it.
    Waiting {
        percent: u64,
    },
    NoColumns,
}

impl Refreshed {
    pub const NOT_YET: Self = Self::Waiting { percent: 0 };
}

/// One try at a copy. Its row is read before its table, so a state that is stored after it is never
/// of an older table.
pub(super) struct Attempt {
    pub copy: Permit,
    pub row: Row,
    pub source: Option<Uuid>,
    pub table: TableState,
    pub lens: Lens,
    pub keys: HashKeys,
}

/// What can be said of a copy without copying anything.
pub(super) enum Look {
    Settled(Refreshed),
    Behind(Box<Attempt>),
}

impl Copies {
    pub(super) async fn refresh_in_load(
        &self,
        reader: &Permit,
        copy: &Permit,
    ) -> Result<Refreshed> {
        let mut attempt = match self.look(reader, copy, true).await? {
            Look::Settled(refreshed) => return Ok(refreshed),
            Look::Behind(attempt) => attempt,
        };
        if attempt.row.state.spark.is_none() {
            match self.copy_if_little(reader, &mut attempt).await {
                Ok(Some(refreshed)) => return Ok(refreshed),
                Err(fault) if fault.is_outage() => return Err(fault.into()),
                // A job has fewer limits, and keeps the cause for a manager.
                Ok(None) | Err(_) => {}
            }
        }
        let table = reader.dataset();
        self.queue(JobKind::Copy, table.workspace, table.id, copy.dataset().id)
            .await?;
        Ok(Refreshed::NOT_YET)
    }

    /// Compares a copy with its table. It gives the copy a place, or retires it if its files do not
    /// fit the table's schema any more.
    pub(super) async fn look(
        &self,
        reader: &Permit,
        copy: &Permit,
        yields_to_jobs: bool,
    ) -> Result<Look> {
        let not_yet = Look::Settled(Refreshed::NOT_YET);
        let row = self.index.copy_row::<State>(copy.dataset().id).await?;
        let (Some(mut row), Some(outcome)) = (row, reader.restricted()) else {
            self.index.refresh().await?;
            return Ok(not_yet);
        };
        let table = self.loader.table_behind(reader).await?;
        let source = table.version();
        if let Some(version) = row
            .state
            .version
            .as_ref()
            .filter(|_| source.is_some() && row.state.source == source)
        {
            // Another replica may have just given it its location.
            if copy.dataset().locations.is_empty() {
                self.index.refresh().await?;
            }
            return Ok(Look::Settled(current(version, source)));
        }
        if self.config.server.read_only {
            return Err(Error::read_only());
        }
        if yields_to_jobs && let Some(waiting) = self.wait_for_job(reader, &row).await? {
            return Ok(Look::Settled(waiting));
        }

        let table = table.state().await?;
        let lens = outcome.lens(&table.layout.columns_by_age());
        if lens.columns.is_empty() {
            return Ok(Look::Settled(Refreshed::NoColumns));
        }
        let keys: HashKeys = outcome
            .hashing_workspaces()
            .map(|id| (id, self.keys.for_hashes(id)))
            .collect();
        let shape = Shape::of(
            &lens,
            &table,
            &keys.values().flatten().copied().collect::<Vec<_>>(),
        );
        if row
            .state
            .shape
            .as_ref()
            .is_some_and(|earlier| !shape.fits_files_of(earlier))
        {
            self.retire(copy).await?;
            return Ok(not_yet);
        }
        row.state.shape = Some(shape);

        let placed = match *copy.dataset().locations {
            [] => self.datasets.place_copy(copy).await?,
            _ => Some(copy.clone()),
        };
        Ok(placed.map_or(not_yet, |copy| {
            Look::Behind(
                Attempt {
                    copy,
                    row,
                    source,
                    table,
                    lens,
                    keys,
                }
                .into(),
            )
        }))
    }

    /// `None` if no job is in a load's way.
    async fn wait_for_job(&self, reader: &Permit, row: &Row) -> Result<Option<Refreshed>> {
        let Some(job) = self.job_of(reader.dataset().workspace, row).await? else {
            return Ok(None);
        };
        let Some(ended_at) = job.ended_at else {
            let percent = (100 * job.progress.files_done).checked_div(job.progress.files);
            return Ok(Some(Refreshed::Waiting {
                percent: percent.unwrap_or(0).min(99),
            }));
        };
        match job.error {
            Some(error)
                if job.kind == JobKind::Copy && !(ended_at + PAUSE_AFTER_FAILURE).has_passed() =>
            {
                Err(ErrorKind::Unavailable.with(error))
            }
            _ => Ok(None),
        }
    }

    pub(super) async fn job_of(&self, workspace: ObjectId, row: &Row) -> Result<Option<Job>> {
        match row.job {
            Some(id) => self.index.job(workspace, id).await,
            None => Ok(None),
        }
    }

    pub(super) async fn queue(
        &self,
        kind: JobKind,
        workspace: ObjectId,
        table: ObjectId,
        copy: ObjectId,
    ) -> Result<()> {
        let job = Job {
            task: Some(Task::Copy(copy)),
            ..Job::new(kind, workspace, table)
        };
        if let Some(open) = self.index.queue_job_once(&job).await? {
            self.index.set_copy_job(copy, open).await?;
        }
        self.workers.wake(kind);
        Ok(())
    }

    /// `None` if too much is missing.
    async fn copy_if_little(
        &self,
        reader: &Permit,
        attempt: &mut Attempt,
    ) -> Result<Option<Refreshed>, FileError> {
        let Attempt {
            copy,
            row,
            source,
            table,
            lens,
            keys,
        } = attempt;
        let copier = Copier::new(
            self.files.for_table(reader),
            self.files.for_table(copy),
            table,
            lens,
            keys.clone(),
        )?;
        let mut backlog = self.backlog(&copier, copy, row, Vec::new()).await?;
        let max_bytes = LOAD_BYTES.min(self.config.worker.max_bytes.as_u64());
        if backlog.missing_files() > LOAD_FILES || backlog.missing_bytes() > max_bytes {
            return Ok(None);
        }
        let stored = self
            .copy_batch(&copier, &mut backlog, copy, row, *source)
            .await?;
        Ok(Some(stored.map_or(Refreshed::NOT_YET, |version| {
            current(&version, *source)
        })))
    }

    /// What a copy lacks. `adopted` has files that no version has yet.
    async fn backlog(
        &self,
        copier: &Copier<'_>,
        copy: &Permit,
        row: &Row,
        adopted: Vec<Copied>,
    ) -> Result<Backlog, FileError> {
        let mut files = Vec::new();
        if let Some(version) = &row.state.version {
            if adopted.is_empty()
                && let Some(appended) = copier.appended_since(version).await?
            {
                return Ok(appended);
            }
            files = copier.files_of(version).await?;
        }
        let id = copy.dataset().id;
        self.store_copied(id, &adopted)
            .await
            .map_err(FileError::Transient)?;
        files.extend(adopted.into_iter().flat_map(|copied| copied.files));
        let sources = self
            .index
            .copied_files(id)
            .await
            .map_err(FileError::Transient)?;
        copier.compare(files, sources).await
    }

    /// Copies the next files, and stores the version that has them. `None` if another was stored first.
    async fn copy_batch(
        &self,
        copier: &Copier<'_>,
        backlog: &mut Backlog,
        copy: &Permit,
        row: &mut Row,
        source: Option<Uuid>,
    ) -> Result<Option<CopyVersion>, FileError> {
        let batch = copier.copy_batch(backlog).await?;
        let version = copier.publish(backlog, row.state.version.as_ref()).await?;
        row.state.version = Some(version.clone());
        row.state.source = source.filter(|_| backlog.missing_files() == 0);
        row.state.spark = None;

        let id = copy.dataset().id;
        let storing = async {
            let location = &version.metadata_location;
            if !self.index.store_copy_version(id, row, location).await? {
                return Ok(None);
            }
            self.index
                .forget_copied(id, &std::mem::take(&mut backlog.stale))
                .await?;
            self.store_copied(id, &batch).await?;
            Ok(Some(version))
        };
        storing.await.map_err(FileError::Transient)
    }

    async fn store_copied(&self, copy: ObjectId, copied: &[Copied]) -> Result<()> {
        let paths: Vec<_> = copied.iter().map(|one| (one.source, one.paths())).collect();
        self.index.store_copied(copy, &paths).await
    }

    /// Runs jobs until none is waiting, and then waits a while for another.
    pub async fn work(&self, system: &System) {
        while let Some(job) = self.workers.next(JobKind::Copy).await {
            let copying = Box::pin(self.refresh_in_job(system, &job));
            self.workers
                .run(&job, copying.map_err(|error| error.message))
                .await;
        }
    }

    /// A job that another replica overtakes just ends. A load queues the next, if that is needed.
    async fn refresh_in_job(&self, system: &System, job: &RunningJob) -> Result<()> {
        let snapshot = system.fresh_snapshot().await?;
        let copy = job.job.copy().and_then(|id| snapshot.dataset(id));
        let Some((reader, copy)) = copy.and_then(|copy| permits_for(system, &snapshot, copy))
        else {
            return Ok(());
        };
        drop(snapshot);
        job.begin_table(0, 1);
        let Look::Behind(attempt) = self.look(&reader, &copy, false).await? else {
            return Ok(());
        };
        let Attempt {
            copy,
            mut row,
            source,
            table,
            lens,
            keys,
        } = *attempt;
        let copier = Copier::new(
            self.files.for_job(&reader),
            self.files.for_job(&copy),
            &table,
            &lens,
            keys,
        )?;

        let adopted = self.adopt(&copier, &reader, &row).await?;
        let mut backlog = self.backlog(&copier, &copy, &row, adopted).await?;
        let is_large = backlog.missing_bytes() > self.config.worker.max_bytes.as_u64();
        if is_large && row.state.spark.is_none() && spark_query(&table, &lens).is_some() {
            return self.leave_to_spark(&reader, &copy, &mut row).await;
        }

        let files = backlog.missing_files();
        job.begin_step("copying", files);
        while self
            .copy_batch(&copier, &mut backlog, &copy, &mut row, source)
            .await?
            .is_some()
            && backlog.missing_files() > 0
        {
            job.files_done
                .store((files - backlog.missing_files()) as u64, Ordering::Relaxed);
        }
        job.begin_table(1, 1);
        Ok(())
    }
}

fn current(version: &CopyVersion, source: Option<Uuid>) -> Refreshed {
    Refreshed::Current(Served {
        table: CachedTable::of_copy(version),
        source,
        used_at: Millis::now(),
    })
}

/// The permits for a copy's table and for the copy, unless the copy is no longer anyone's.
pub(super) fn permits_for(
    system: &System,
    snapshot: &IndexSnapshot,
    copy: &Arc<Dataset>,
) -> Option<(Permit, Permit)> {
    let (table, outcome) = snapshot.source_of(copy)?;
    Some((
        system.permit(table).with_outcome(outcome),
        system.permit(copy),
    ))
}

/// `None` if Spark cannot make the copy exactly. It reads a snapshot with that one's own schema.
pub(super) fn spark_query(table: &TableState, lens: &Lens) -> Option<(i64, SparkQuery)> {
    let head = table.head(MAIN)?;
    let schema = table.layout.current_schema()?;
    let has_current_schema = table.snapshots.get(&head)?.schema_id == Some(schema.schema_id);
    Some((
        head,
        lens.to_spark(&schema.fields)
            .filter(|_| has_current_schema)?,
    ))
}
