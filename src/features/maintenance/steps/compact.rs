//! The steps that keep every row: compacting data files, and merging manifests.

use std::sync::Arc;

use bytesize::ByteSize;
use icefront_core::jobs::{Job, JobKind};
use icefront_core::protocol::table_state::TableState;
use icefront_files::{Effort, Group, Inventory, Purpose, Replacement, Rewritten};

use super::{MAX_TRIES, Step, TableRun, Work};
use crate::features::maintenance::drafts::ReplaceDraft;

/// What has been rewritten is committed after this many bytes or groups, so that little is lost
/// with a worker, or to a writer.
const BYTES_PER_COMMIT: u64 = 1 << 30;
const GROUPS_PER_COMMIT: usize = 1000;
/// Small files shrink as they are joined, so what one pass has made may be small again.
const MAX_PASSES: usize = 3;

fn bytes_of(groups: &[Group]) -> u64 {
    let sizes = groups.iter().map(Group::bytes);
    sizes.fold(0, u64::saturating_add)
}

impl TableRun<'_> {
    pub(super) async fn plan_compaction(&mut self, table: &TableState) -> Step {
        let inventory = self.files.inventory(table).await?;
        let mut groups = self.groups(table, &inventory);
        if self.is_for_spark(&groups) {
            groups.clear();
        }
        let report = &mut self.report;
        report.files_compacted = groups.iter().map(|group| group.files() as u64).sum();
        report.bytes_compacted = bytes_of(&groups);
        report.files_written = groups.len() as u64;
        report.deletes_applied = inventory.deletes_applied_by(&groups) as u64;
        report.manifests_merged = inventory.manifests_to_merge(self.effort) as u64;
        Ok(())
    }

    pub(super) async fn compact(&mut self, work: Work<'_>, mut table: TableState) -> Step {
        if self.waits_for_branches() && table.branch_ahead_of_main().is_some() {
            return Ok(());
        }
        for _ in 0..MAX_PASSES {
            let inventory = self.files.inventory(&table).await?;
            let groups = self.groups(&table, &inventory);
            drop(inventory);
            if self.is_for_spark(&groups) {
                self.leave_to_spark(work).await?;
                break;
            }
            if groups.is_empty() || !self.rewrite(work, groups).await? {
                break;
            }
            // Otherwise it would chase the writers' new files.
            if self.effort == Effort::Busy {
                break;
            }
            table = self.files.load_fresh().await?.state;
        }

        work.job.begin_step("merging manifests", 0);
        self.replace(work, Arc::default(), Some(self.effort))
            .await?;
        Ok(())
    }

    /// Once `main` has moved, a branch that was ahead of it cannot be published by a fast-forward.
    fn waits_for_branches(&self) -> bool {
        self.effort != Effort::Thorough
    }

    fn groups(&mut self, table: &TableState, inventory: &Inventory) -> Vec<Group> {
        if let Some(reason) = inventory.why_not_compacted() {
            self.report
                .note(format!("Its data files stay as they are, since {reason}."));
        }
        let groups = inventory.groups(self.effort);
        let moves_main = !groups.is_empty() || inventory.manifests_to_merge(self.effort) > 0;
        if let Some(branch) = table.branch_ahead_of_main().filter(|_| moves_main) {
            self.report.note(format!(
                "The branch {branch} is ahead of main. After a compaction, main cannot be \
                 fast-forwarded to it."
            ));
        }
        groups
    }

    fn is_for_spark(&mut self, groups: &[Group]) -> bool {
        let bytes = ByteSize(bytes_of(groups));
        let max_bytes = self.service.config.worker.max_bytes;
        if bytes > max_bytes {
            self.report.note(format!(
                "Its compaction is left to Spark, since {bytes} is more than icefront's \
                 worker.max_bytes."
            ));
        }
        bytes > max_bytes
    }

    async fn leave_to_spark(&mut self, work: Work<'_>) -> Step {
        let table = self.permit.dataset();
        let job = Job {
            requester: work.job.job.requester.clone(),
            ..Job::new(JobKind::SparkCompaction, table.workspace, table.id)
        };
        self.report.spark_job = self.service.index.queue_job_once(&job).await?;
        Ok(())
    }

    /// Rewrites groups, and commits them in batches. Returns whether any commit was made.
    async fn rewrite(&mut self, work: Work<'_>, groups: Vec<Group>) -> Step<bool> {
        let files = groups.iter().map(Group::files).sum();
        work.job.begin_step("compacting", files);

        let mut has_committed = false;
        let mut batch = Vec::new();
        let mut bytes = 0u64;
        let mut groups = groups.into_iter().peekable();
        while let Some(group) = groups.next() {
            bytes = bytes.saturating_add(group.bytes());
            let files_done = work.job.files_done.clone();
            batch.push(self.files.rewrite(group, files_done).await?);

            let is_full = bytes >= BYTES_PER_COMMIT || batch.len() >= GROUPS_PER_COMMIT;
            if is_full || groups.peek().is_none() {
                let rewritten = std::mem::take(&mut batch).into();
                has_committed |= self.replace(work, rewritten, None).await?;
                bytes = 0;
            }
        }
        Ok(has_committed)
    }

    /// Commits a snapshot with the `rewritten` files, or with merged manifests. Returns whether it
    /// did, which it does not if nothing is left to do.
    async fn replace(
        &mut self,
        work: Work<'_>,
        rewritten: Arc<[Rewritten]>,
        merge: Option<Effort>,
    ) -> Step<bool> {
        for _ in 0..MAX_TRIES {
            let table = self.files.load_fresh().await?.state;
            let inventory = self.files.inventory(&table).await?;
            let small_manifests = inventory.manifests_to_merge(self.effort) as u64;
            if merge.is_some() && !inventory.needs_merge(self.effort) {
                return Ok(false);
            }

            let purpose = merge.map_or(Purpose::Compaction, Purpose::Merge);
            let making = self
                .files
                .replacement(inventory, rewritten.clone(), purpose);
            let replacement = making.await?;
            if replacement.outdated_groups > 0 {
                self.report
                    .note("Some files stay as they are, since writers changed them meanwhile.");
            }
            if merge.is_none() && replacement.outdated_groups == rewritten.len() {
                return Ok(false);
            }

            let mut draft = ReplaceDraft {
                files: &self.service.files,
                permit: self.permit,
                replacement,
                waits_for_branches: self.waits_for_branches(),
            };
            if self.commit(work, &table, &mut draft).await? {
                self.count(&draft.replacement);
                // A compaction merges the manifests of its inputs, and leaves the rest to the merge.
                self.report.manifests_merged = self.report.manifests_merged.max(small_manifests);
                return Ok(true);
            }
        }
        self.report
            .note("A compaction or a merge gave way to writers.");
        Ok(false)
    }

    fn count(&mut self, replacement: &Replacement) {
        let report = &mut self.report;
        report.files_compacted += replacement.removed.data_files;
        report.bytes_compacted += replacement.removed.data_bytes;
        report.deletes_applied += replacement.removed.delete_files;
        report.files_written += replacement.added.data_files;
    }
}
