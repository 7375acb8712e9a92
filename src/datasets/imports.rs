//! Keeps track of the tables that have imported files, so that maintenance and purges spare those.
//!
//! A *borrower* is a table whose manifests name a file in the location of a *lender*, which is
//! another table, a volume, or remains.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};
use icefront_core::access::Permit;
use icefront_core::catalog::Location;
use icefront_core::error::Result;
use icefront_core::maintenance::Usage;
use icefront_core::protocol::table_state::TableState;
use icefront_core::time::Millis;

use super::{Datasets, load_refs_only};

const TABLES_AT_ONCE: usize = 4;
/// For this many times `maintenance.interval`, a purge waits for tables that have not been surveyed.
const INTERVALS_OF_PATIENCE: u32 = 60;

impl Datasets {
    /// Remembers whose files a table has come to name since its last survey.
    pub(crate) async fn note_lenders(
        &self,
        permit: &Permit,
        table: &TableState,
        usage: &Usage,
    ) -> Result<()> {
        // A table that has been registered anew may have gone back.
        let known = usage.figures.as_ref().map(|last| last.sequence_number);
        let known = known.filter(|known| *known <= table.counters.last_sequence_number);
        let files = self.files.for_job(permit);
        let folders = match files.foreign_folders(table, known.unwrap_or(0)).await {
            Err(fault) if fault.is_outage() => return Err(fault.into()),
            // Its files are out of icefront's reach.
            found => found.unwrap_or_default(),
        };

        let lenders = self.authorizer.lenders(permit, &folders);
        let borrower = permit.dataset().id;
        self.index.store_lenders(borrower, &lenders).await
    }

    /// The borrowers that have been noted so far.
    pub(crate) async fn known_borrowers(&self, lender: &Permit) -> Result<Vec<Permit>> {
        let dataset = lender.dataset();
        let mut ids = self.index.borrowers(dataset.id).await?;
        if let Some(remains) = dataset.lifecycle.as_remains() {
            ids.extend(self.index.borrowers(remains.of).await?);
        }
        self.authorizer.tables_beside(lender, &ids).await
    }

    /// The borrowers, among them every one that imported a file before `before`, however far behind
    /// the surveys are.
    pub(crate) async fn borrowers(&self, lender: &Permit, before: Millis) -> Result<Vec<Permit>> {
        let workspace = lender.dataset().workspace;
        let ids = self.index.unsurveyed(workspace, before).await?;
        let unsurveyed = self.authorizer.tables_beside(lender, &ids).await?;

        let note = |permit: Permit| async move {
            let Some(table) = self.load_unless_lost(&permit).await? else {
                return Ok(());
            };
            let id = permit.dataset().id;
            let usage = self.index.usage_of(&[id]).await?.remove(&id);
            self.note_lenders(&permit, &table, &usage.unwrap_or_default())
                .await
        };
        // Each is read though another fails, since a purge goes by these notes once its patience ends.
        let noted: Vec<Result<()>> = stream::iter(unsurveyed)
            .map(note)
            .buffer_unordered(TABLES_AT_ONCE)
            .collect()
            .await;
        noted.into_iter().collect::<Result<()>>()?;
        self.known_borrowers(lender).await
    }

    /// The borrowers that a purge goes by, if it was asked for at `asked_at`. In the end it stops
    /// searching, so that a table which is never in reach cannot hold it up for good.
    pub(super) async fn borrowers_for_purge(
        &self,
        lender: &Permit,
        asked_at: Millis,
    ) -> Result<Vec<Permit>> {
        let patience = self.config.maintenance.interval * INTERVALS_OF_PATIENCE;
        if (asked_at + patience).has_passed() {
            self.known_borrowers(lender).await
        } else {
            self.borrowers(lender, Millis::now()).await
        }
    }

    /// The folders of remains in which a snapshot of another table still has a file.
    pub(super) async fn lent_folders(&self, lender: &Permit) -> Result<BTreeSet<Location>> {
        let remains = lender.dataset().lifecycle.as_remains();
        let purge = remains.and_then(|remains| remains.purge.as_ref());
        let asked_at = purge.map_or_else(Millis::now, |purge| purge.since);

        let mut lent = BTreeSet::new();
        for borrower in self.borrowers_for_purge(lender, asked_at).await? {
            if let Some(table) = self.load_unless_lost(&borrower).await? {
                let files = self.files.for_job(&borrower);
                match files.foreign_folders(&table, 0).await {
                    Ok(folders) => lent.extend(folders),
                    Err(fault) if fault.is_outage() => return Err(fault.into()),
                    // Nothing shows that it has let go of any.
                    Err(_) => lent.extend(lender.dataset().locations.iter().cloned()),
                }
            }
        }
        lent.retain(|folder| lender.dataset().owns(folder));
        Ok(lent)
    }

    /// `None` for a table that the upstream has lost. No one can read it, so it needs no file.
    async fn load_unless_lost(&self, permit: &Permit) -> Result<Option<TableState>> {
        let fault = match self.files.for_job(permit).load_fresh().await {
            Ok(table) => return Ok(Some(table.state)),
            Err(fault) => fault,
        };
        match load_refs_only(&self.upstream, permit).await {
            Err(failure) if failure.is_absence() || failure.is_missing_file() => Ok(None),
            _ => Err(fault.into()),
        }
    }
}
