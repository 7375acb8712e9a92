//! A copy's table metadata. It is written from an allow-list, so that nothing of the table's own can
//! slip through: no property, summary, partition, sort order, statistics or earlier schema.

use icefront_core::catalog::Digest;
use icefront_core::protocol::table_state::TableState;
use icefront_core::restrictions::Lens;
use icefront_core::time::Millis;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::backlog::Coverage;
use crate::fault::{FileError, Result};
use crate::manifest::{ManifestFile, NewManifestList, listed_rows};

/// The manifest list of the snapshot that stands for all the past. It does not exist, and engines
/// show its name in their errors. Without that snapshot, DuckDB would answer with no rows.
const NO_PAST: &str = "a-restricted-table-has-no-time-travel.avro";
const PAST_ID: i64 = 1;
/// How long before its table's last change a copy is dated. DuckDB reads a table as of the start of
/// its query, which may be before a copy is made, and just before a commit.
const BACKDATING_MS: i64 = 5000;

/// One state of a copy.
#[derive(Clone, Serialize, Deserialize)]
pub struct CopyVersion {
    pub metadata_location: String,
    pub(super) metadata: Value,
    /// `None` while it lacks some of the table's files.
    pub(super) coverage: Option<Coverage>,
}

impl CopyVersion {
    /// The answer to a load, with no storage settings.
    pub fn to_answer(&self) -> String {
        json!({"metadata-location": self.metadata_location, "metadata": self.metadata}).to_string()
    }

    pub fn manifest_list(&self) -> &str {
        self.metadata["snapshots"][1]["manifest-list"]
            .as_str()
            .unwrap_or_default()
    }
}

/// The metadata of a copy with no snapshot. It has the table's UUID, since Java's client fails if
/// that changes under a name.
pub(super) fn empty(table: &TableState, lens: &Lens, location: &str) -> Value {
    let mut properties = json!({"icefront.restricted": "true", "gc.enabled": "false"});
    if let Some(comment) = table.properties.get("comment") {
        properties["comment"] = comment.as_str().into();
    }
    // Engines keep schemas by their ids, and a name may go from one copy to another.
    let fields = json!(lens.columns);
    let schema_id = Digest::of(&[fields.to_string().as_bytes()])
        .as_uuid()
        .as_fields()
        .0
        >> 2;
    let now = Millis::now().0;
    let changed_at = table.counters.last_updated_ms.unwrap_or(now).min(now);
    let mut metadata = json!({
        "format-version": table.counters.format_version.max(2),
        "table-uuid": table.uuid.unwrap_or_default(),
        "location": location,
        "last-sequence-number": 1,
        "last-updated-ms": changed_at - BACKDATING_MS,
        "last-column-id": table.counters.last_column_id.unwrap_or(0),
        "current-schema-id": schema_id,
        "schemas": [{"type": "struct", "schema-id": schema_id, "fields": fields}],
        "default-spec-id": 0,
        "partition-specs": [{"spec-id": 0, "fields": []}],
        "last-partition-id": 999,
        "default-sort-order-id": 0,
        "sort-orders": [{"order-id": 0, "fields": []}],
        "properties": properties,
    });
    if table.counters.format_version >= 3 {
        metadata["next-row-id"] = 0.into();
    }
    metadata
}

/// Whether two versions show the same, if they have the same files.
pub(super) fn describe_alike(one: &Value, other: &Value) -> bool {
    ["schemas", "properties", "table-uuid"]
        .iter()
        .all(|key| one[key] == other[key])
}

pub(super) fn to_state(metadata: &Value) -> Result<TableState> {
    TableState::read(json!({"metadata": metadata}).to_string().as_bytes())
        .map_err(FileError::from_service)
}

/// Gives empty metadata its snapshot, whose list is at `path` and has `manifests`.
pub(super) fn add_snapshot(
    metadata: &mut Value,
    id: i64,
    path: &str,
    list: &NewManifestList,
    manifests: &[ManifestFile],
) {
    let schema_id = metadata["current-schema-id"].clone();
    let at = metadata["last-updated-ms"].clone();
    let files: u64 = manifests
        .iter()
        .filter_map(|manifest| manifest.added.files)
        .sum();
    let mut current = json!({
        "snapshot-id": id,
        "sequence-number": list.sequence_number,
        "timestamp-ms": at,
        "manifest-list": path,
        "schema-id": schema_id,
        "summary": {
            "operation": "overwrite",
            "total-records": listed_rows(manifests).unwrap_or(0).to_string(),
            "total-data-files": files.to_string(),
            "total-delete-files": "0",
            "total-position-deletes": "0",
            "total-equality-deletes": "0",
        },
    });
    let mut past = json!({
        "snapshot-id": PAST_ID,
        "sequence-number": 1,
        "timestamp-ms": 1,
        "manifest-list": format!("{}/metadata/{NO_PAST}", metadata["location"].as_str().unwrap_or_default()),
        "schema-id": schema_id,
        "summary": {"operation": "overwrite"},
    });
    if let Some((first_row_id, added_rows)) = list.row_ids {
        current["first-row-id"] = first_row_id.into();
        current["added-rows"] = added_rows.into();
        past["first-row-id"] = 0.into();
        past["added-rows"] = 0.into();
        metadata["next-row-id"] = (first_row_id + added_rows).into();
    }
    metadata["last-sequence-number"] = list.sequence_number.into();
    metadata["snapshots"] = json!([past, current]);
    metadata["snapshot-log"] = json!([{"snapshot-id": PAST_ID, "timestamp-ms": 1}, {"snapshot-id": id, "timestamp-ms": at}]);
    metadata["current-snapshot-id"] = id.into();
    metadata["refs"] = json!({"main": {"snapshot-id": id, "type": "branch"}});
}
