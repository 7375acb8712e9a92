//! Finds the tables and the places on either side of an import of files.
//!
//! No caller is shown them. They only keep files from being deleted, within one workspace.

use std::collections::BTreeSet;

use icefront_core::access::Permit;
use icefront_core::catalog::{Location, ObjectId};
use icefront_core::error::Result;

use super::Authorizer;
use super::recorded_commit::permit_without_caller;

impl Authorizer {
    /// The ids of those in whose locations a table has files, in these folders.
    pub fn lenders(&self, borrower: &Permit, folders: &BTreeSet<Location>) -> Vec<ObjectId> {
        let snapshot = self.snapshots.latest();
        let lenders: BTreeSet<ObjectId> = folders
            .iter()
            .flat_map(|folder| snapshot.lenders_of(borrower.dataset(), folder))
            .collect();
        Vec::from_iter(lenders)
    }

    /// Permits for those of `ids` that are other tables of a lender's workspace.
    pub async fn tables_beside(&self, lender: &Permit, ids: &[ObjectId]) -> Result<Vec<Permit>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        self.index.refresh().await?;
        let snapshot = self.snapshots.latest();
        let lender = lender.dataset();
        let tables = ids
            .iter()
            .filter_map(|id| snapshot.kept_table(*id))
            .filter(|table| table.workspace == lender.workspace && table.id != lender.id);
        Ok(tables
            .map(|table| permit_without_caller(&snapshot, table))
            .collect())
    }
}
