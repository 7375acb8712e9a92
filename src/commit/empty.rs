//! Snapshots with no files.
//!
//! When `main` has no snapshot, DuckDB shows the newest one that the table has, on whatever ref. So
//! an empty `main` gets one of these as soon as its table has any other.

use std::collections::BTreeMap;
use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::error::Result;
use icefront_core::ledger::MAIN;
use icefront_core::protocol::table_state::{TOTALS, TableState};
use icefront_core::time::Millis;
use icefront_files::{ListWriter, NewManifestList, new_snapshot_id};
use serde::Serialize;

use super::Commits;

/// A snapshot with no files, as a commit adds it.
#[derive(Clone, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct EmptySnapshot {
    pub snapshot_id: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_snapshot_id: Option<i64>,
    sequence_number: i64,
    timestamp_ms: i64,
    pub manifest_list: String,
    schema_id: Option<i64>,
    summary: BTreeMap<&'static str, &'static str>,
    /// Set only for a table with row lineage, as `added_rows` is.
    #[serde(skip_serializing_if = "Option::is_none")]
    first_row_id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    added_rows: Option<u64>,
}

impl Commits {
    /// Writes the manifest list of an empty snapshot that is to follow the head of `main`.
    pub(crate) async fn write_empty_snapshot(
        &self,
        permit: &Permit,
        table: &TableState,
    ) -> Result<EmptySnapshot> {
        let head = table.head(MAIN);
        let parent = head.and_then(|head| table.snapshots.get(&head));
        let id = new_snapshot_id();

        let list = ListWriter::new(table, head, Arc::default()).next_list(id, &[])?;
        let default_folder = format!("{}/metadata/", table.location.trim_end_matches('/'));
        let parent_list = parent.and_then(|parent| parent.manifest_list.as_deref());
        let path = NewManifestList::path_beside(parent_list.unwrap_or(&default_folder), id);
        self.files
            .for_table(permit)
            .store
            .write(&path, list.bytes())
            .await?;

        let mut summary = BTreeMap::from(TOTALS.map(|total| (total, "0")));
        summary.insert(
            "operation",
            if head.is_some() { "delete" } else { "replace" },
        );
        let after_parent = parent.map_or(0, |parent| parent.timestamp_ms.saturating_add(1));
        let (first_row_id, added_rows) = list.row_ids.unzip();
        Ok(EmptySnapshot {
            snapshot_id: id,
            parent_snapshot_id: head,
            sequence_number: list.sequence_number,
            timestamp_ms: Millis::now().0.max(after_parent),
            manifest_list: path,
            schema_id: table.counters.current_schema_id,
            summary,
            first_row_id,
            added_rows,
        })
    }
}
