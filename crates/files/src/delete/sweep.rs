//! Deletes the files of a live table that nothing reaches any more.
//!
//! What is reached is worked out from all of the table's snapshots, and never from differences
//! between them. It is brought up to date before each batch of deletions. `released` finds the files
//! of expired snapshots, and `unreferenced` those that only a listing shows.

mod released;
mod unreferenced;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use icefront_core::access::Permit;
use icefront_core::jobs::JobLease;
use icefront_core::maintenance::{MaintenanceOptions, ReleasedFile, TableReport};
use icefront_core::protocol::metadata::{self, LoadResult, OtherFiles};
use icefront_core::protocol::table_state::TableState;
use icefront_core::time::Millis;
use icefront_runtime::concurrency::blocking_at_low_priority;
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::LoadOptions;

use super::raw::MAX_CONCURRENT_DELETES;
use super::raw::remove_empty_partitions;
use super::reach::{IfUnreadable, Reach};
use crate::TableFiles;
use crate::cache::ListOfSnapshot;
use crate::fault::{FileError, Result};

/// How many files are deleted on the strength of one look at the table.
const DELETES_PER_LOOK: usize = 1000;
/// A table is looked through at least this often, for orphans.
const MAX_PAUSE: Duration = Duration::from_hours(7 * 24);

/// What a sweep goes by, beside the table.
pub struct SweepRequest {
    /// The job that has the table to itself. Without one, nothing is deleted.
    pub lease: Option<JobLease>,
    pub options: MaintenanceOptions,
    pub released: Vec<ReleasedFile>,
    /// What the last sweep gave as [`Swept::orphans`].
    pub orphans_seen: HashSet<u64>,
    /// The other tables whose manifests have named this one's files.
    pub borrowers: Vec<Permit>,
    /// When the oldest operation that may still commit to the table was opened.
    pub writing_since: Option<Millis>,
    /// For an erasure, the abandoned files that hold its rows, with their sizes. No file then has grace.
    pub erased: Option<Vec<(String, u64)>>,
}

/// What a sweep leaves for the next.
pub struct Swept {
    /// The released files whose time has changed.
    pub rescheduled: Vec<ReleasedFile>,
    /// Those that are gone, with all that only they led to.
    pub finished: Vec<ReleasedFile>,
    /// Digests of the unreferenced files that it saw and left.
    pub orphans: Vec<u64>,
    /// When another sweep will find more to do.
    pub next_at: Millis,
}

/// A table as the upstream has it, with the files that its metadata names.
pub struct FreshTable {
    pub state: TableState,
    pub other_files: OtherFiles,
    metadata_file: Option<String>,
}

struct Sweep<'s> {
    files: &'s TableFiles<'s>,
    request: &'s SweepRequest,
    report: &'s mut TableReport,
    /// What must stay.
    reach: Reach,
    /// In a dry run, the names of the released files that it has counted as deleted.
    would_be_gone: HashSet<u64>,
    swept: Swept,
}

/// A file that is to be deleted, with its size if that is known.
type Doomed = (String, u64);

impl FreshTable {
    /// The manifest lists and the statistics files of some snapshots that are to expire.
    pub fn files_of(&self, expiring: &BTreeSet<i64>) -> Vec<ReleasedFile> {
        let snapshots = expiring
            .iter()
            .filter_map(|id| self.state.snapshots.get(id));
        let lists = snapshots.filter_map(|snapshot| Some((snapshot.manifest_list.as_ref()?, true)));
        let others = &self.other_files;
        let statistics = others.statistics.iter().chain(&others.partition_statistics);
        let statistics = statistics.filter(|file| expiring.contains(&file.snapshot_id));
        let statistics = statistics.map(|file| (&file.statistics_path, false));

        // Two snapshots may share a file.
        let by_path: BTreeMap<_, _> = statistics.chain(lists).collect();
        let released = |(path, is_list): (&String, bool)| ReleasedFile {
            path: path.clone(),
            is_list,
            since: None,
        };
        by_path.into_iter().map(released).collect()
    }
}

impl TableFiles<'_> {
    /// Loads the table from the upstream itself, and not from any cache.
    pub async fn load_fresh(&self) -> Result<FreshTable> {
        let loading = self
            .files
            .upstream
            .load(self.permit, LoadOptions::default());
        let reply = loading.await.map_err(FileError::from_service)?;
        let read = move || {
            let loaded: LoadResult<OtherFiles> = metadata::read(&reply.body)?;
            Ok::<_, icefront_core::error::Error>(FreshTable {
                state: TableState::read(&reply.body)?,
                other_files: loaded.metadata,
                metadata_file: loaded.metadata_location,
            })
        };
        let table = blocking_at_low_priority(read).await;
        table.map_err(FileError::from_service)
    }

    /// Deletes what can go, and adds that to `report`.
    pub async fn sweep(&self, request: &SweepRequest, report: &mut TableReport) -> Result<Swept> {
        let mut sweep = Sweep {
            files: self,
            request,
            report,
            reach: Reach::default(),
            would_be_gone: HashSet::new(),
            swept: Swept {
                rescheduled: Vec::new(),
                finished: Vec::new(),
                orphans: Vec::new(),
                next_at: Millis::now() + MAX_PAUSE,
            },
        };
        sweep.catch_up().await?;
        sweep.delete_released().await?;
        sweep
            .delete_and_count(request.erased.clone().unwrap_or_default())
            .await?;
        sweep.delete_unreferenced().await?;
        Ok(sweep.swept)
    }

    /// Adds all that the table reaches now, or may once its unsettled commits have landed.
    async fn add_reach(&self, reach: &mut Reach) -> Result<FreshTable> {
        // The ledger is read first, so that a commit which lands in between shows in the metadata.
        let unsettled = self.commits_that_may_land(self.permit.dataset().id).await?;
        let table = self.load_fresh().await?;

        let ids = table.state.snapshots.keys();
        let lists = ids.map(|id| ListOfSnapshot::new(&table.state, *id));
        let lists = lists.collect::<Result<_>>()?;
        reach
            .add_lists(&self.store, lists, IfUnreadable::Fail)
            .await?;

        let proposed = unsettled.into_iter().flat_map(|one| one.evidence.snapshots);
        let lists = proposed
            .map(|added| ListOfSnapshot::at(added.manifest_list))
            .collect();
        reach
            .add_lists(&self.store, lists, IfUnreadable::Skip)
            .await?;

        let others = &table.other_files;
        for file in others.statistics.iter().chain(&others.partition_statistics) {
            reach.add_file(&file.statistics_path);
        }
        if let Some(file) = &table.metadata_file {
            reach.add_file(file);
        }
        Ok(table)
    }
}

impl Sweep<'_> {
    /// Brings `reach` up to date. Fails if no file of the table may be deleted now.
    async fn catch_up(&mut self) -> Result<FreshTable> {
        let TableFiles { files, permit, .. } = self.files;
        for borrower in &self.request.borrowers {
            let of_borrower = files.for_job(borrower);
            let adding = of_borrower.add_reach(&mut self.reach).await;
            adding.map_err(|_| invalid("another table has named its files, and cannot be read"))?;
        }
        let table = self.files.add_reach(&mut self.reach).await?;

        let current = files.catalog.refresh_permit(permit).await;
        let current = current.map_err(FileError::from_service)?;
        let current = current.ok_or_else(|| invalid("it has been dropped"))?;
        let obstacle = match self.request.erased {
            Some(_) => current.obstacle_to_erasure(&table.state.properties),
            None => current.obstacle_to_maintenance(&table.state.properties),
        };
        if let Some(obstacle) = obstacle {
            return Err(FileError::Invalid(obstacle));
        }
        let mut locations = current.dataset().locations.iter();
        if locations.any(|location| current.shares_location(location)) {
            return Err(invalid(
                "another table, a volume or a schema has a place in its location, so none of its \
                 files is deleted",
            ));
        }
        if let Some(lease) = self.request.lease {
            let confirming = files.catalog.confirm_job(lease, permit.dataset().id);
            confirming.await.map_err(FileError::from_service)?;
        }
        Ok(table)
    }

    /// Deletes those of these files that still nothing reaches, and returns their number and size.
    /// One that lies outside the table's locations is left alone.
    async fn delete(&mut self, doomed: Vec<Doomed>) -> Result<(u64, u64)> {
        let (mut count, mut bytes) = (0, 0u64);
        for some in doomed.chunks(DELETES_PER_LOOK) {
            let is_real = self.request.lease.is_some();
            let is_erasure = self.request.erased.is_some();
            if is_real {
                self.catch_up().await?;
            }
            let files = self.files;
            let mut some = some.to_vec();
            some.retain(|(path, _)| !self.reach.includes(path) && files.locator.is_inside(path));

            let delete = |(path, size): Doomed| async move {
                if is_real {
                    files.delete_file(&path).await?;
                    METRICS.files_deleted.inc();
                }
                if is_real && is_erasure {
                    remove_empty_partitions(&path).await;
                }
                Ok::<_, FileError>(size)
            };
            let deleting = stream::iter(some).map(delete);
            let outcomes: Vec<_> = deleting
                .buffer_unordered(MAX_CONCURRENT_DELETES)
                .collect()
                .await;
            for size in outcomes {
                bytes = bytes.saturating_add(size?);
                count += 1;
            }
        }
        Ok((count, bytes))
    }

    /// Like [`Self::delete`], for files that the report counts as no longer needed.
    async fn delete_and_count(&mut self, doomed: Vec<Doomed>) -> Result<()> {
        let (count, bytes) = self.delete(doomed).await?;
        self.report.files_deleted += count;
        self.report.bytes_deleted = self.report.bytes_deleted.saturating_add(bytes);
        Ok(())
    }

    /// How long a file stays for its readers, unless this is an erasure.
    fn unless_erasing(&self, wait: Duration) -> Duration {
        if self.request.erased.is_some() {
            Duration::ZERO
        } else {
            wait
        }
    }

    /// Whether a time has come. If not, the next sweep is due no later.
    fn has_come(&mut self, time: Millis) -> bool {
        let has_passed = time.has_passed();
        if !has_passed {
            self.swept.next_at = self.swept.next_at.min(time);
        }
        has_passed
    }
}

fn invalid(reason: &str) -> FileError {
    FileError::Invalid(reason.to_owned())
}
