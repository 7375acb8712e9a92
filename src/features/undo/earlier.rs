//! The undos that an operation has had already, and that still hold.

use std::collections::BTreeSet;

use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::operations::OperationId;
use icefront_index::{Index, LedgerFilter};

/// The most commits and changes of names that are read of one operation.
const MAX_READ: u32 = 10_000;

#[derive(Default)]
pub(crate) struct EarlierUndos {
    /// The newest that has taken anything back.
    pub latest: Option<OperationId>,
    /// Whether nothing of the operation is left.
    pub is_complete: bool,
    /// The tables whose refs have gone back.
    pub tables: BTreeSet<ObjectId>,
}

impl EarlierUndos {
    /// An undo holds unless it was undone itself, or the operation's id has been used again since.
    pub async fn of(index: &Index, workspace: ObjectId, id: &OperationId) -> Result<Self> {
        let mut earlier = Self::default();
        let undos = index.undos_of(workspace, id).await?;
        if undos.is_empty() {
            return Ok(earlier);
        }
        let commits = commits_under(index, workspace, id).await?;
        let renames = index.name_changes(workspace, id, MAX_READ).await?;
        let commit_times = commits.iter().map(|entry| entry.created_at);
        let last_used = commit_times
            .chain(renames.iter().map(|change| change.at))
            .max();

        for undo in undos
            .into_iter()
            .filter(|undo| Some(undo.began_at) >= last_used)
        {
            let redone = Box::pin(Self::of(index, workspace, &undo.id)).await?;
            let commits = commits_under(index, workspace, &undo.id).await?;
            let renames = index.name_changes(workspace, &undo.id, 1).await?;
            if redone.is_complete || (commits.is_empty() && renames.is_empty()) {
                continue;
            }
            let tables = commits.iter().map(|entry| entry.dataset);
            earlier
                .tables
                .extend(tables.filter(|table| !redone.tables.contains(table)));
            earlier.is_complete |= undo.is_complete && redone.latest.is_none();
            earlier.latest.get_or_insert(undo.id);
        }
        Ok(earlier)
    }
}

async fn commits_under(
    index: &Index,
    workspace: ObjectId,
    id: &OperationId,
) -> Result<Vec<LedgerEntry>> {
    let filter = LedgerFilter {
        operation: Some(id.clone()),
        ..LedgerFilter::of(workspace, MAX_READ)
    };
    let mut entries = index.entries(filter).await?;
    entries.retain(|entry| entry.status == CommitStatus::Committed);
    Ok(entries)
}
