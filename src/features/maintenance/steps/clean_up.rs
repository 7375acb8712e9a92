//! The steps that take history away: expiring snapshots, and deleting the files that nothing reaches.

use icefront_core::access::Permit;
use icefront_core::audit::Verb;
use icefront_core::jobs::JobLease;
use icefront_core::maintenance::Expiry;
use icefront_core::protocol::table_state::TableState;
use icefront_core::time::Millis;
use icefront_files::SweepRequest;

use super::{MAX_TRIES, Step, TableRun, Work};
use crate::features::maintenance::drafts::ExpiryDraft;

impl TableRun<'_> {
    pub(super) async fn plan_clean_up(&mut self, mut table: TableState) -> Step {
        let report = &self.report;
        let compacts = report.files_compacted > 0;
        let merges = compacts || report.manifests_merged + report.deletes_applied > 0;
        for _ in 0..usize::from(compacts) + usize::from(merges) {
            table.imagine_compaction();
        }
        let pinned = self.service.pinned(self.permit, &table).await?;
        self.count_expiry(self.permit.expiry(&table, &self.options, &pinned)?);

        let borrowers = self.service.datasets.known_borrowers(self.permit).await?;
        let request = self.sweep_request(None, borrowers).await?;
        self.files.sweep(&request, &mut self.report).await?;
        Ok(())
    }

    pub(super) async fn expire(&mut self, work: Work<'_>) -> Step {
        work.job.begin_step("expiring snapshots", 0);
        for _ in 0..MAX_TRIES {
            let table = self.files.load_fresh().await?;
            let pinned = self.service.pinned(self.permit, &table.state).await?;
            let expiry = self.permit.expiry(&table.state, &self.options, &pinned)?;
            if expiry.is_empty() {
                return Ok(());
            }

            // Once the commit has landed, nothing else says which files were these snapshots'.
            let released = table.files_of(&expiry.snapshots);
            let dataset = self.permit.dataset().id;
            self.service
                .index
                .store_released(dataset, &released)
                .await?;

            let mut draft = ExpiryDraft {
                permit: self.permit,
                options: self.options,
                pinned,
                other_files: &table.other_files,
                expiry,
            };
            if self.commit(work, &table.state, &mut draft).await? {
                self.count_expiry(draft.expiry);
                return Ok(());
            }
        }
        self.report.note("An expiry gave way to writers.");
        Ok(())
    }

    fn count_expiry(&mut self, expiry: Expiry) {
        self.report.snapshots_expired = expiry.snapshots.len() as u64;
        self.report.refs_expired = expiry.refs;
    }

    pub(super) async fn sweep(&mut self, work: Work<'_>) -> Step {
        work.job.begin_step("deleting files", 0);
        let index = &self.service.index;
        let dataset = self.permit.dataset();
        let grace_began = Millis::now() - self.service.config.maintenance.grace;
        let datasets = &self.service.datasets;
        let borrowers = datasets.borrowers(self.permit, grace_began).await?;
        let request = self.sweep_request(Some(work.job.lease), borrowers).await?;

        let swept = self.files.sweep(&request, &mut self.report).await;
        let deleted = self.report.files_deleted + self.report.orphans_deleted;
        if deleted > 0 {
            let job = work.job.job.id.0;
            let change = Verb::Maintain
                .alone()
                .to(format!("{job} deleted {deleted} files"));
            work.system.record("maintenance", dataset, change).await?;
        }

        let swept = swept?;
        index.store_released(dataset.id, &swept.rescheduled).await?;
        index.forget_released(dataset.id, &swept.finished).await?;
        let storing = index.store_sweep(dataset.id, &swept.orphans, swept.next_at);
        Ok(storing.await?)
    }

    async fn sweep_request(
        &self,
        lease: Option<JobLease>,
        borrowers: Vec<Permit>,
    ) -> Step<SweepRequest> {
        let index = &self.service.index;
        let dataset = self.permit.dataset().id;
        Ok(SweepRequest {
            lease,
            options: self.options,
            released: index.released_files(dataset).await?,
            orphans_seen: index.orphans_seen(dataset).await?.into_iter().collect(),
            borrowers,
            writing_since: self.permit.oldest_operation(),
            erased: None,
        })
    }
}
