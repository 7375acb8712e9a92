//! Keeps track of which tables have imported another's files, so that its maintenance spares those.

use std::collections::BTreeSet;

use icefront_core::access::Permit;
use icefront_core::catalog::{Kind, ObjectId};
use icefront_core::error::Result;
use icefront_core::maintenance::Usage;
use icefront_core::protocol::table_state::TableState;
use icefront_core::time::Millis;

use super::MaintenanceService;
use crate::authorize::System;

impl MaintenanceService {
    /// Remembers whose files a table has come to name since its last survey.
    pub(super) async fn note_lenders(
        &self,
        system: &System,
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
            found => found.unwrap_or_default(),
        };

        let snapshot = system.snapshot();
        let borrower = permit.dataset();
        let claimants = folders.iter().flat_map(|one| snapshot.claimants_of(one));
        let lenders: BTreeSet<ObjectId> = claimants
            .filter(|lender| lender.workspace == borrower.workspace && lender.id != borrower.id)
            .map(|lender| lender.id)
            .collect();
        let lenders = Vec::from_iter(lenders);
        self.index.store_lenders(borrower.id, &lenders).await
    }

    /// The tables that have named files of this one. Any that did so before the grace began is
    /// among them, however far behind the surveys are.
    pub(super) async fn borrowers(&self, system: &System, lender: &Permit) -> Result<Vec<Permit>> {
        let lender = lender.dataset();
        let since = Millis::now() - self.config.maintenance.grace;
        let unsurveyed = self.index.unsurveyed(lender.workspace, since).await?;
        for id in unsurveyed.into_iter().filter(|id| *id != lender.id) {
            let Some(permit) = table_permit(system, id).await? else {
                continue;
            };
            let table = match self.files.for_job(&permit).load_fresh().await {
                Ok(table) => table.state,
                Err(fault) if fault.is_outage() => return Err(fault.into()),
                Err(_) => continue,
            };
            let usage = self.index.usage_of(&[id]).await?.remove(&id);
            self.note_lenders(system, &permit, &table, &usage.unwrap_or_default())
                .await?;
        }

        let mut borrowers = Vec::new();
        for id in self.index.borrowers(lender.id).await? {
            borrowers.extend(table_permit(system, id).await?);
        }
        Ok(borrowers)
    }
}

/// A dropped table has one too, since it can be brought back.
pub(super) async fn table_permit(system: &System, id: ObjectId) -> Result<Option<Permit>> {
    let snapshot = system.fresh_snapshot().await?;
    let dataset = snapshot.dataset(id);
    let table = dataset.filter(|one| one.kind == Kind::Table && one.lifecycle.has_table());
    Ok(table.map(|table| system.permit(table)))
}
