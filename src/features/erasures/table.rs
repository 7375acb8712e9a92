//! Erases in one table, or says what that would take.
//!
//! Each round begins with a look at every file, and then rewrites, expires and deletes what that found.
//! So a job that is run again goes on where the last stopped, and only a look that finds nothing ends it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use icefront_core::access::Permit;
use icefront_core::audit::Verb;
use icefront_core::catalog::{ObjectId, ObjectPath};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::filter::Filter;
use icefront_core::ledger::MAIN;
use icefront_core::maintenance::{Erased, ErasureTarget, MaintenanceOptions, TableReport};
use icefront_core::principals::Caller;
use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::{Act, ErasureReach};
use icefront_core::snapshot::IndexSnapshot;
use icefront_core::time::Millis;
use icefront_files::{Findings, Search, SweepRequest, TableFiles};
use tokio::time::sleep;

use super::ErasureService;
use super::drafts::{ExpiryDraft, RewriteDraft};
use crate::authorize::System;
use crate::commit::{Draft, JobCommit};
use crate::jobs::RunningJob;

/// Writers that commit during a round may leave work for another.
const MAX_ROUNDS: u32 = 5;
const ROUND_PAUSE: Duration = Duration::from_millis(200);
/// The most reasons and names of files that a table's report has.
const MAX_NAMED: usize = 10;

/// The job for which rows are erased.
#[derive(Clone, Copy)]
pub(super) struct Work<'a> {
    pub job: &'a RunningJob,
    pub system: &'a System,
}

pub(super) struct TableErasure<'a> {
    service: &'a ErasureService,
    target: &'a ErasureTarget,
    filter: &'a Filter,
    caller: &'a Caller,
    files: TableFiles<'a>,
    report: TableReport,
    erased: Erased,
}

impl<'a> TableErasure<'a> {
    pub fn new(
        service: &'a ErasureService,
        target: &'a ErasureTarget,
        filter: &'a Filter,
        caller: &'a Caller,
    ) -> Self {
        let permit = &target.permit;
        let dataset = permit.dataset();
        Self {
            service,
            target,
            filter,
            caller,
            files: service.files.for_job(permit),
            report: TableReport::of(ObjectPath(permit.path())),
            erased: Erased {
                table_id: dataset.id,
                is_dropped: !dataset.lifecycle.holds_name(),
                branch: permit.made_on().map(|branch| branch.name.to_string()),
                ..Erased::default()
            },
        }
    }

    fn permit(&self) -> &'a Permit {
        &self.target.permit
    }

    fn to_report(&self) -> TableReport {
        TableReport {
            erased: Some(self.erased.clone()),
            ..self.report.clone()
        }
    }

    /// `None` if the table lacks a column of the filter, or has no files any more.
    fn finish(mut self, has_columns: Result<bool>) -> Option<TableReport> {
        match has_columns {
            Ok(false) => return None,
            Ok(true) => {}
            Err(error) => self.erased.unreached.insert(0, error.message),
        }
        self.erased.unreached.truncate(MAX_NAMED);
        Some(self.to_report())
    }

    pub async fn plan(mut self) -> Option<TableReport> {
        let planning = async {
            if self.permit().dataset().lifecycle.is_being_purged() {
                return Ok(false);
            }
            let Some(mut search) = self.begin(Arc::default()).await? else {
                return Ok(false);
            };
            let table = self.files.load_fresh().await?.state;
            let found = self.files.find(&mut search, &table).await?;
            self.count(&search, &table, &found).await?;
            self.erased.copies = self.permit().copies().count() as u64;
            self.erased
                .unreached
                .extend(found.unreadable.iter().cloned());
            self.report.snapshots_expired = found.snapshots.len() as u64;
            if !found.is_empty() {
                self.check_allowed(&table, &found).await?;
            }
            Ok(true)
        };
        let outcome = planning.await;
        self.finish(outcome)
    }

    /// Adds the table's report to the job's result, and returns it. An error is one of the Index.
    pub async fn apply(mut self, work: Work<'_>) -> Result<Option<TableReport>> {
        let permit = self.permit();
        let id = permit.dataset().id;
        let mut earlier = work.job.job.result.tables.iter();
        if let Some(report) = earlier.find(|report| report.is_erasure_of(id)) {
            self.report = report.clone();
            self.erased = Erased {
                unreached: Vec::new(),
                ..report.erased.clone().unwrap_or_default()
            };
        }
        if permit.dataset().lifecycle.is_being_purged()
            && self.service.datasets.hasten_purge(permit).await
        {
            return Ok(None);
        }

        let service = self.service;
        service.workers.claim_table(work.job, id).await?;
        let outcome = self.erase(work).await;
        service
            .index
            .release_table(work.job.lease, id, None)
            .await?;
        let report = self.finish(outcome);
        if let Some(report) = &report {
            add_report(work.job, id, report.clone());
        }
        Ok(report)
    }

    /// Binds the filter to the table. `None` if that lacks one of its columns.
    async fn begin(&self, files_done: Arc<AtomicU64>) -> Result<Option<Search>> {
        let dataset = self.permit().dataset();
        if dataset.lifecycle.as_remains().is_some() {
            let id = dataset.id.0;
            return Err(ErrorKind::Conflict.with(format!("it is gone, but has left files that cannot be searched. `icefront dropped purge {id}` deletes them")));
        }
        if !dataset.lifecycle.has_table() {
            return Err(ErrorKind::Conflict
                .with("it is being created, replaced or deleted. Erase again later"));
        }
        let table = self.files.load_fresh().await?.state;
        let Some(predicate) = self.filter.bind_in_history(&table)? else {
            return Ok(None);
        };
        if let Some(refusal) = &self.target.refusal {
            return Err(refusal.clone());
        }
        Ok(Some(Search::new(predicate, &table, files_done)?))
    }

    /// Returns whether the table has the filter's columns.
    async fn erase(&mut self, work: Work<'_>) -> Result<bool> {
        let Some(mut search) = self.begin(work.job.files_done.clone()).await? else {
            return Ok(false);
        };
        // A worker may have died between an expiry and its sweep.
        let mut must_sweep = work.job.job.started_at.is_some();
        let mut round = 0;
        let found = loop {
            work.job.begin_step("searching its files", 0);
            let mut table = self.files.load_fresh().await?;
            let found = self.files.find(&mut search, &table.state).await?;
            if (found.is_empty() && !must_sweep) || round == MAX_ROUNDS {
                break found;
            }
            sleep(ROUND_PAUSE * round).await;
            if !found.is_empty() {
                self.count_once(work, &search, &table.state, &found).await?;
                self.check_allowed(&table.state, &found).await?;
                if self
                    .service
                    .fork_for_branches(self.permit(), &table.state, &found)
                    .await?
                {
                    table = self.files.load_fresh().await?;
                }
                self.rewrite_refs(work, &search, &table.state, &found)
                    .await?;
                self.expire(work, &found).await?;
            }
            if !found.is_empty() || self.erased.files > 0 {
                self.sweep(work, &found).await?;
            }
            must_sweep = false;
            round += 1;
        };

        self.note_leftovers(&found);
        self.delete_copies(work).await?;
        self.erased.confirmed_at = found.is_empty().then(|| Millis::now().into());
        Ok(true)
    }

    async fn count(&mut self, search: &Search, table: &TableState, found: &Findings) -> Result<()> {
        let rows_at = |head| self.files.count_matches(search, table, head, found);
        self.erased.files = found.count() as u64;
        self.erased.rows = rows_at(table.head(MAIN)).await?;
        for (head, names) in self.service.other_heads(self.permit(), table).await? {
            let rows = if Some(head) == table.head(MAIN) {
                self.erased.rows
            } else {
                rows_at(Some(head)).await?
            };
            let with_rows = names
                .into_iter()
                .filter(|_| rows > 0)
                .map(|name| (name, rows));
            self.erased.rows_elsewhere.extend(with_rows);
        }
        Ok(())
    }

    /// Counts what the first look has found, and stores that before any of it is gone.
    async fn count_once(
        &mut self,
        work: Work<'_>,
        search: &Search,
        table: &TableState,
        found: &Findings,
    ) -> Result<()> {
        if self.erased.files > 0 {
            return Ok(());
        }
        self.count(search, table, found).await?;
        add_report(work.job, self.erased.table_id, self.to_report());
        self.service.workers.store_result(work.job).await
    }

    /// Fails if the table's settings, or a rule that binds the caller, forbid what is to be done.
    async fn check_allowed(&mut self, table: &TableState, found: &Findings) -> Result<()> {
        self.service.index.refresh().await?;
        let permit = self.service.authorizer.current(self.permit());
        let permit = permit.ok_or_else(|| {
            ErrorKind::Conflict.with("it has been deleted meanwhile. Erase again")
        })?;
        if let Some(obstacle) = permit.obstacle_to_erasure(&table.properties) {
            return Err(ErrorKind::Conflict.with(obstacle));
        }
        let mut reach = ErasureReach {
            refs: &refs_to_rewrite(table, found).concat(),
            rows: 0,
            of: 0,
        };
        if let Some(head) = table
            .head(MAIN)
            .filter(|head| found.snapshots.contains(head))
        {
            reach.rows = self.erased.rows;
            reach.of = self.files.count_rows(table, head).await?;
        }
        let judgement = permit.judge(self.caller, Act::Erase(reach));
        judgement.result()?;
        for rule in &judgement.breached {
            self.report.note(format!(
                "It breaks the rule {}, which only warns.",
                rule.name
            ));
        }
        Ok(())
    }

    /// Gives each ref whose snapshot has a match a new snapshot without it.
    async fn rewrite_refs(
        &mut self,
        work: Work<'_>,
        search: &Search,
        table: &TableState,
        found: &Findings,
    ) -> Result<()> {
        for refs in refs_to_rewrite(table, found) {
            work.job.begin_step("rewriting files", 0);
            let replacement = self
                .files
                .without_matches(table, &refs[0], search, found, &work.job.files_done)
                .await?;
            let mut draft = RewriteDraft {
                files: &self.service.files,
                permit: self.permit(),
                refs: &refs,
                replacement,
                moved_main: None,
            };
            // The commit for the ref before has taken the next sequence number.
            let now = self.files.load_fresh().await?.state;
            if self.commit(work, &now, &mut draft).await? {
                self.report.files_written += draft.replacement.added.data_files;
                if let Some((from, to)) = &draft.moved_main {
                    let move_forks = |now: &IndexSnapshot| {
                        Ok((
                            now.writes_to_move_forks(self.erased.table_id, from, *to),
                            (),
                        ))
                    };
                    work.system.change("erase", move_forks).await?;
                }
            }
        }
        Ok(())
    }

    async fn expire(&mut self, work: Work<'_>, found: &Findings) -> Result<()> {
        work.job.begin_step("expiring snapshots", 0);
        let table = self.files.load_fresh().await?;
        let pinned = self
            .service
            .maintenance
            .pinned_by_commits(self.permit())
            .await?;
        let snapshots = &found.snapshots - &pinned;
        // Once the commit has landed, nothing else says which files were these snapshots'.
        self.service
            .index
            .store_released(self.erased.table_id, &table.files_of(&snapshots))
            .await?;
        let mut draft = ExpiryDraft {
            other_files: &table.other_files,
            snapshots,
        };
        if self.commit(work, &table.state, &mut draft).await? {
            self.report.snapshots_expired += draft.snapshots.len() as u64;
        }
        Ok(())
    }

    /// Returns false if the commit gave way to writers.
    async fn commit(
        &self,
        work: Work<'_>,
        table: &TableState,
        draft: &mut impl Draft,
    ) -> Result<bool> {
        let commit = JobCommit {
            job: &work.job.job,
            lease: work.job.lease,
            permit: self.permit(),
            table,
        };
        let committing = Box::pin(self.service.commits.commit_maintenance(&commit, draft));
        self.service
            .workers
            .uninterrupted(work.job, committing)
            .await
    }

    /// Deletes all that expired snapshots have left, with no grace, and the orphans that have a match.
    async fn sweep(&mut self, work: Work<'_>, found: &Findings) -> Result<()> {
        work.job.begin_step("deleting files", 0);
        let ErasureService {
            index, datasets, ..
        } = self.service;
        let id = self.erased.table_id;
        let request = SweepRequest {
            lease: Some(work.job.lease),
            options: MaintenanceOptions::default(),
            released: index.released_files(id).await?,
            orphans_seen: HashSet::new(),
            borrowers: datasets.borrowers(self.permit(), Millis::now()).await?,
            writing_since: self.permit().oldest_operation(),
            erased: Some(found.abandoned(Millis::now() - self.orphan_age())),
        };
        let mut deleted = TableReport::default();
        let swept = self.files.sweep(&request, &mut deleted).await;
        self.report.files_deleted += deleted.files_deleted;
        self.report.bytes_deleted += deleted.bytes_deleted;
        if deleted.files_deleted > 0 {
            let change = Verb::Erase.alone().to(format!(
                "{} deleted {} files",
                work.job.job.id.0, deleted.files_deleted
            ));
            work.system
                .record("erase", self.permit().dataset(), change)
                .await?;
        }
        let swept = swept?;
        index.store_released(id, &swept.rescheduled).await?;
        index.forget_released(id, &swept.finished).await
    }

    /// How old a file that no snapshot names must be, before it is taken for no writer's.
    fn orphan_age(&self) -> Duration {
        let settings = &self.service.config.maintenance;
        settings.grace.min(settings.orphan_age)
    }

    fn note_leftovers(&mut self, found: &Findings) {
        let mut unreached = Vec::new();
        if !found.snapshots.is_empty() {
            unreached.push(format!("{} of its snapshots still have a match, since writers kept changing it. Erase again", found.snapshots.len()));
        }
        let loose = found.loose_names();
        if !loose.is_empty() {
            let names = loose[..loose.len().min(MAX_NAMED)].join(", ");
            let age = humantime::format_duration(self.orphan_age());
            unreached.push(format!("files that no snapshot names have a match, such as {names}. A writer may be about to commit them, or another table uses them. Erase again once they are {age} old"));
        }
        self.erased.unreached.extend(
            unreached
                .into_iter()
                .chain(found.unreadable.iter().cloned()),
        );
    }

    /// A copy may hold rows that the table has long lost, so every one goes. Loads make them again.
    async fn delete_copies(&mut self, work: Work<'_>) -> Result<()> {
        work.job.begin_step("deleting its restricted copies", 0);
        let snapshot = work.system.fresh_snapshot().await?;
        for copy in snapshot.copies_of(self.erased.table_id).collect::<Vec<_>>() {
            if self
                .service
                .copies
                .retire(&work.system.permit(copy))
                .await?
            {
                self.erased.copies += 1;
            } else {
                self.erased.unreached.push(
                    "the files of a restricted copy are not deleted yet. Erase again".to_owned(),
                );
            }
        }
        Ok(())
    }
}

/// The refs whose snapshots have a match. Those that can share a new snapshot are together.
fn refs_to_rewrite(table: &TableState, found: &Findings) -> Vec<Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (name, target) in table
        .refs
        .iter()
        .filter(|(_, target)| found.snapshots.contains(&target.snapshot_id))
    {
        groups
            .entry((target.snapshot_id, target.is_tag()))
            .or_default()
            .push(name.clone());
    }
    groups.into_values().collect()
}

fn add_report(job: &RunningJob, table: ObjectId, report: TableReport) {
    job.change_result(|result| {
        result
            .tables
            .retain(|earlier| !earlier.is_erasure_of(table));
        result.tables.push(report);
    });
}
