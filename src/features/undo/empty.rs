//! Taking back a table's first snapshot. DuckDB shows the last snapshot in a table's log even if `main` has been removed,
//! so `main` goes to a new snapshot with no files.

use std::sync::Arc;

use icefront_core::error::Result;
use icefront_core::ledger::MAIN;
use icefront_core::protocol::table_state::{TOTALS, TableState};
use icefront_core::time::Millis;
use icefront_files::{ListWriter, TableFiles};
use serde_json::{Value, json};

use super::UndoService;
use super::plan::TablePlan;

pub const WITHOUT_FILES: &str = "main is removed, since icefront cannot write to the table's storage. DuckDB goes on showing its rows";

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
    /// A table's part of the undo's commit, and the manifest list that was written for it.
    pub(super) async fn change_for(
        &self,
        plan: &TablePlan,
    ) -> Result<(Option<Value>, Option<String>)> {
        let (Some(mut change), Some(table)) = (plan.change.clone(), &plan.to_empty) else {
            return Ok((plan.change.clone(), None));
        };
        let head = table.head(MAIN);
        let id = uuid::Uuid::new_v4().as_u64_pair().1.cast_signed() & i64::MAX;
        let newest = head.and_then(|head| table.snapshots.get(&head));
        let beside = newest
            .and_then(|newest| newest.manifest_list.as_deref())
            .unwrap_or_default();
        let list = ListWriter::new(table, head, Arc::default()).next(id, &[])?;
        let name = TableFiles::name_list(beside, id);
        self.files
            .of(&plan.permit)
            .write(&name, list.bytes())
            .await?;

        let mut snapshot = json!({
            "snapshot-id": id, "parent-snapshot-id": head, "sequence-number": list.sequence_number, "manifest-list": name,
            "timestamp-ms": Millis::now().0.max(newest.map_or(0, |newest| newest.timestamp_ms.saturating_add(1))),
            "schema-id": table.counters.current_schema_id, "summary": {"operation": "delete"},
        });
        for total in TOTALS {
            snapshot["summary"][total] = "0".into();
        }
        if let Some((first, count)) = list.row_ids {
            (snapshot["first-row-id"], snapshot["added-rows"]) = (first.into(), count.into());
        }
        if let Some(updates) = change["updates"].as_array_mut() {
            updates.retain(|update| update["ref-name"] != MAIN);
            updates.push(json!({"action": "add-snapshot", "snapshot": snapshot}));
            updates.extend(table.refs.get(MAIN).map(|main| main.at(id).setting(MAIN)));
        }
        Ok((Some(change), Some(name)))
    }
}
