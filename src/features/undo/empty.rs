//! Taking back a table's first snapshot. DuckDB shows the last snapshot in a table's log even if
//! `main` has been removed, so `main` goes to a new snapshot with no files.

use icefront_core::access::Permit;
use icefront_core::error::Result;
use icefront_core::ledger::MAIN;
use icefront_core::protocol::table_state::TableState;

use super::UndoService;
use super::commit_body::{TableChange, Update};

/// What the report says when the empty snapshot cannot be written.
pub const STORAGE_UNREACHABLE: &str = "main is removed, since icefront cannot write to the table's storage. DuckDB goes on showing its rows";

/// Whether `main` is at a snapshot that deleted every data file.
pub fn is_emptied(table: &TableState) -> bool {
    let head = table.head(MAIN).and_then(|id| table.snapshots.get(&id));
    head.is_some_and(|head| {
        head.operation == "delete"
            && head
                .summary("total-data-files")
                .is_some_and(|count| count == "0")
    })
}

impl UndoService {
    /// Makes a commit that removes `main` give it an empty snapshot instead. Returns the path of
    /// the manifest list that was written for that snapshot.
    pub(super) async fn add_empty_snapshot(
        &self,
        permit: &Permit,
        table: &TableState,
        change: &mut TableChange,
    ) -> Result<String> {
        let snapshot = self.commits.write_empty_snapshot(permit, table).await?;
        let id = snapshot.snapshot_id;
        let list_path = snapshot.manifest_list.clone();

        change.updates.retain(|update| !update.removes_ref(MAIN));
        change.updates.push(Update::AddSnapshot { snapshot });
        if let Some(main) = table.refs.get(MAIN) {
            change.updates.push(Update::SetSnapshotRef {
                ref_name: MAIN.to_owned(),
                target: main.at(id),
            });
        }
        Ok(list_path)
    }
}
