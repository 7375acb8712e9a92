//! Makes the answer to a resent commit whose caller may no longer read the table.
//!
//! Clients need metadata that they can parse, and the table's own has moved on since. So this makes
//! metadata that holds the commit's snapshots, their schemas, and nothing else.

use serde_json::{Value, json};

use super::metadata::{self, LoadResult};
use crate::catalog::Location;
use crate::error::Result;
use crate::ledger::LedgerEntry;

/// Makes an answer that shows only one commit.
///
/// `loaded` is the table or view as it is now. `entries` are the commit's in the ledger, and must
/// not be empty.
pub fn answer_with_only_commit(
    loaded: &[u8],
    entries: &[LedgerEntry],
    location: &Location,
) -> Result<String> {
    let current = metadata::read::<LoadResult<Value>>(loaded)?.metadata;

    let is_own = |snapshot: &&Value| {
        let mut added = entries.iter().flat_map(|entry| &entry.evidence.snapshots);
        added.any(|added| snapshot["snapshot-id"] == added.id)
    };
    let snapshots: Vec<_> = elements(&current["snapshots"]).filter(is_own).collect();

    let is_used = |schema: &&Value| {
        snapshots
            .iter()
            .any(|snapshot| snapshot["schema-id"] == schema["schema-id"])
    };
    let mut schemas: Vec<_> = elements(&current["schemas"])
        .filter(is_used)
        .cloned()
        .collect();
    if schemas.is_empty() {
        schemas.push(json!({"type": "struct", "schema-id": 0, "fields": []}));
    }

    let shown = Shown {
        current: &current,
        location,
        snapshots,
        schemas,
        committed_at: entries[0].created_at.0,
    };
    let metadata = if current["view-uuid"].is_null() {
        shown.as_table()
    } else {
        shown.as_view()
    };
    let metadata_location = format!("icefront://commits/{}", entries[0].commit);
    Ok(json!({"metadata-location": metadata_location, "metadata": metadata}).to_string())
}

fn elements(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// What the answer is made from.
struct Shown<'a> {
    /// The real metadata, of which only the UUID and the format version are shown.
    current: &'a Value,
    location: &'a Location,
    snapshots: Vec<&'a Value>,
    /// The snapshots' schemas. There is at least one.
    schemas: Vec<Value>,
    committed_at: i64,
}

impl Shown<'_> {
    fn as_table(&self) -> Value {
        let last = self
            .snapshots
            .iter()
            .max_by_key(|snapshot| snapshot["sequence-number"].as_i64());
        let of_last = |key: &str| {
            last.and_then(|snapshot| snapshot[key].as_i64())
                .unwrap_or(0)
        };
        let columns = self
            .schemas
            .iter()
            .flat_map(|schema| elements(&schema["fields"]));
        let last_column_id = columns.filter_map(|column| column["id"].as_i64()).max();

        json!({
            "format-version": self.current["format-version"],
            "table-uuid": self.current["table-uuid"],
            "location": self.location,
            "last-updated-ms": self.committed_at.max(of_last("timestamp-ms")),
            "last-sequence-number": of_last("sequence-number"),
            "next-row-id": of_last("first-row-id") + of_last("added-rows"),
            "last-column-id": last_column_id.unwrap_or(0),
            "schemas": self.schemas,
            "current-schema-id": self.schemas[0]["schema-id"],
            "partition-specs": [{"spec-id": 0, "fields": []}],
            "default-spec-id": 0,
            "last-partition-id": 999,
            "sort-orders": [{"order-id": 0, "fields": []}],
            "default-sort-order-id": 0,
            "properties": {},
            "snapshots": self.snapshots,
            "current-snapshot-id": last.map(|snapshot| &snapshot["snapshot-id"]),
        })
    }

    fn as_view(&self) -> Value {
        let version = json!({
            "version-id": 1,
            "schema-id": self.schemas[0]["schema-id"],
            "timestamp-ms": self.committed_at,
            "summary": {},
            "default-namespace": [],
            "representations": [],
        });
        json!({
            "format-version": 1,
            "view-uuid": self.current["view-uuid"],
            "location": self.location,
            "schemas": self.schemas,
            "current-version-id": 1,
            "versions": [version],
            "version-log": [],
            "properties": {},
        })
    }
}
