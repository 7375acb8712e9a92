//! The answer to a resend whose caller may no longer read the table. Clients need metadata that they can parse, and
//! the table's own has moved on, so this makes some that holds the commit's snapshots, their schemas, and nothing else.

use serde_json::{Value, json};

use super::metadata::{self, LoadResult};
use crate::catalog::Location;
use crate::error::Result;
use crate::ledger::LedgerEntry;

/// `loaded` is the table or view as it is now, and `entries`, which is never empty, the commit in the ledger.
pub fn only(loaded: &[u8], entries: &[LedgerEntry], location: &Location) -> Result<String> {
    let now = metadata::read::<LoadResult<Value>>(loaded)?.metadata;
    let all = |key: &str| now[key].as_array().into_iter().flatten();
    let is_own = |snapshot: &&Value| {
        entries
            .iter()
            .flat_map(|entry| &entry.evidence.snapshots)
            .any(|added| snapshot["snapshot-id"] == added.id)
    };
    let snapshots: Vec<_> = all("snapshots").filter(is_own).collect();
    let last = snapshots
        .iter()
        .max_by_key(|snapshot| snapshot["sequence-number"].as_i64());
    let of_last = |key: &str| {
        last.and_then(|snapshot| snapshot[key].as_i64())
            .unwrap_or(0)
    };

    let is_used = |schema: &&Value| {
        snapshots
            .iter()
            .any(|snapshot| snapshot["schema-id"] == schema["schema-id"])
    };
    let mut schemas: Vec<_> = all("schemas").filter(is_used).cloned().collect();
    if schemas.is_empty() {
        schemas.push(json!({"type": "struct", "schema-id": 0, "fields": []}));
    }
    let columns = schemas
        .iter()
        .flat_map(|schema| schema["fields"].as_array().into_iter().flatten());
    let schema_id = &schemas[0]["schema-id"];
    let at = entries[0].created_at.0;

    let metadata = if now["view-uuid"].is_null() {
        json!({
            "format-version": now["format-version"], "table-uuid": now["table-uuid"], "location": location,
            "last-updated-ms": at.max(of_last("timestamp-ms")), "last-sequence-number": of_last("sequence-number"),
            "next-row-id": of_last("first-row-id") + of_last("added-rows"),
            "last-column-id": columns.filter_map(|column| column["id"].as_i64()).max().unwrap_or(0),
            "schemas": schemas, "current-schema-id": schema_id,
            "partition-specs": [{"spec-id": 0, "fields": []}], "default-spec-id": 0, "last-partition-id": 999,
            "sort-orders": [{"order-id": 0, "fields": []}], "default-sort-order-id": 0, "properties": {},
            "snapshots": snapshots, "current-snapshot-id": last.map(|snapshot| &snapshot["snapshot-id"]),
        })
    } else {
        let version = json!({
            "version-id": 1, "schema-id": schema_id, "timestamp-ms": at, "summary": {}, "default-namespace": [],
            "representations": [],
        });
        json!({
            "format-version": 1, "view-uuid": now["view-uuid"], "location": location, "schemas": schemas,
            "current-version-id": 1, "versions": [version], "version-log": [], "properties": {},
        })
    };
    Ok(json!({"metadata-location": format!("icefront://commits/{}", entries[0].commit), "metadata": metadata}).to_string())
}
