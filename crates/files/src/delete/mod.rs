//! The one place where icefront deletes files. The store's own delete, in `raw`, is private to it.
//!
//! A file goes only if all of this is shown. A question that could not be asked shows nothing, and nor does a clock.
//!
//! 1. It lies in the table's own locations.
//! 2. The table's metadata, loaded afresh, does not reach it.
//! 3. No commit that could still land can bring it.

mod folders;
mod lists;
mod raw;

use icefront_core::catalog::ObjectId;
use icefront_core::error::Error;
use icefront_core::ledger::LedgerEntry;

pub use self::folders::FolderAccess;
pub use self::lists::UnusedList;
use super::{Fault, Result, TableFiles};

/// With this many of a table's commits unsettled, its files wait for a quieter time.
const MAX_UNSETTLED: u32 = 10_000;

impl TableFiles<'_> {
    async fn commits_that_may_land(&self, dataset: ObjectId) -> Result<Vec<LedgerEntry>> {
        let workspace = self.permit.dataset().workspace;
        let entries = self
            .files
            .catalog
            .unsettled_commits(workspace, dataset, MAX_UNSETTLED)
            .await
            .map_err(could_not_ask)?;
        if entries.len() >= MAX_UNSETTLED as usize {
            return Err(Fault::Failed(
                "too many of the table's commits are unsettled".to_owned(),
            ));
        }
        Ok(entries)
    }
}

fn could_not_ask(error: impl Into<Error>) -> Fault {
    Fault::Failed(error.into().message)
}
