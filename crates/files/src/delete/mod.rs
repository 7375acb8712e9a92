//! The one place where icefront deletes files. The store's own delete, in `raw`, is private to it.
//!
//! A file is deleted only once all of the following is proved. A question that got no answer proves
//! nothing, and nor does the passing of time.
//!
//! 1. It lies in the table's own locations.
//! 2. The table's metadata, loaded afresh, does not refer to it.
//! 3. No commit that could still land refers to it.

mod copies;
mod folders;
mod listing;
mod lists;
mod purge;
mod raw;
mod reach;
mod sweep;

use icefront_core::catalog::ObjectId;
use icefront_core::ledger::LedgerEntry;

pub use self::folders::FolderAccess;
pub(crate) use self::listing::ListedFile;
pub use self::lists::UnusedList;
pub(crate) use self::reach::name_digest;
pub use self::sweep::{FreshTable, SweepRequest, Swept};
use crate::TableFiles;
use crate::fault::{FileError, Result};

/// While this many of a table's commits are unsettled, none of its files is deleted.
const MAX_UNSETTLED: u32 = 10_000;

impl TableFiles<'_> {
    /// All of a dataset's commits that could still land. Fails rather than give only some.
    async fn commits_that_may_land(&self, dataset: ObjectId) -> Result<Vec<LedgerEntry>> {
        let workspace = self.permit.dataset().workspace;
        let catalog = &self.files.catalog;
        let entries = catalog
            .unsettled_commits(workspace, dataset, MAX_UNSETTLED)
            .await
            .map_err(FileError::from_service)?;
        if entries.len() >= MAX_UNSETTLED as usize {
            return Err(FileError::transient(
                "too many of the table's commits are unsettled",
            ));
        }
        Ok(entries)
    }
}
