//! Taking back a table's first snapshot. DuckDB shows the last snapshot in a table's log even if
//! `main` has been removed, so `main` goes to a new snapshot with no files.

use std::collections::BTreeMap;
use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::error::Result;
use icefront_core::ledger::MAIN;
use icefront_core::protocol::table_state::{TOTALS, TableState};
use icefront_core::time::Millis;
use icefront_files::{ListWriter, NewManifestList};

use super::UndoService;
use super::commit_body::{NewSnapshot, TableChange, Update};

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
        let head = table.head(MAIN);
        let parent = head.and_then(|head| table.snapshots.get(&head));
        let id = uuid::Uuid::new_v4().as_u64_pair().1.cast_signed() & i64::MAX;

        let parent_list = parent.and_then(|parent| parent.manifest_list.as_deref());
        let list = ListWriter::new(table, head, Arc::default()).next_list(id, &[])?;
        let list_path = NewManifestList::path_beside(parent_list.unwrap_or_default(), id);
        self.files
            .for_table(permit)
            .store
            .write(&list_path, list.bytes())
            .await?;

        let mut summary = BTreeMap::from(TOTALS.map(|total| (total, "0")));
        summary.insert("operation", "delete");
        let after_parent = parent.map_or(0, |parent| parent.timestamp_ms.saturating_add(1));
        let (first_row_id, added_rows) = list.row_ids.unzip();
        let snapshot = NewSnapshot {
            snapshot_id: id,
            parent_snapshot_id: head,
            sequence_number: list.sequence_number,
            timestamp_ms: Millis::now().0.max(after_parent),
            manifest_list: list_path.clone(),
            schema_id: table.counters.current_schema_id,
            summary,
            first_row_id,
            added_rows,
        };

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
