//! Reads and writes the JSON of metadata files, and makes up for what the `iceberg` crate omits.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use iceberg::spec::{FormatVersion, MAIN_BRANCH, SnapshotReference, TableMetadata, ViewMetadata};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::entry::{Entry, get_or_try_init};
use crate::error::Result;

/// The branches and tags in a table's metadata file.
#[derive(Deserialize)]
struct Refs {
    refs: Option<HashMap<String, SnapshotReference>>,
}

/// A table's metadata, which is parsed once.
pub fn parse_table(entry: &Entry) -> Result<&TableMetadata> {
    get_or_try_init(&entry.table, || {
        let table: TableMetadata = serde_json::from_slice(entry.json()?)?;
        if table.format_version() != FormatVersion::V1 {
            return Ok(table);
        }

        // The crate reads no branches or tags from a v1 file.
        let Refs { refs } = serde_json::from_slice(entry.json()?)?;
        let mut refs = refs.unwrap_or_default();
        refs.remove(MAIN_BRANCH);
        if refs.is_empty() {
            return Ok(table);
        }
        let mut builder = table.into_builder(None);
        for (name, reference) in refs {
            builder = builder.set_ref(&name, reference)?;
        }
        Ok(builder.build()?.metadata)
    })
}

/// The contents of a table's metadata file.
pub fn encode_table(table: &TableMetadata) -> Result<Bytes> {
    let mut json = serde_json::to_value(table)?;
    if table.format_version() == FormatVersion::V1 {
        // The crate writes branches and tags only from v2 on, and has no other way to list them.
        let builder = table.clone().into_builder(None);
        let upgraded = builder.upgrade_format_version(FormatVersion::V2)?.build()?;
        json["refs"] = serde_json::to_value(upgraded.metadata)?["refs"].take();
    }

    sort_list(&mut json["snapshots"], ["sequence-number", "timestamp-ms"]);
    sort_list(&mut json["schemas"], ["schema-id"]);
    sort_list(&mut json["partition-specs"], ["spec-id"]);
    sort_list(&mut json["sort-orders"], ["order-id"]);
    Ok(serde_json::to_vec(&json)?.into())
}

/// The contents of a view's metadata file.
pub fn encode_view(view: &ViewMetadata) -> Result<Bytes> {
    let mut json = serde_json::to_value(view)?;
    sort_list(&mut json["versions"], ["version-id"]);
    sort_list(&mut json["schemas"], ["schema-id"]);
    Ok(serde_json::to_vec(&json)?.into())
}

/// Sorts a list by the numbers under `keys`, and makes a missing list an empty one. The crate
/// writes its lists in hash order, and engines show them in the order that they read.
fn sort_list<const N: usize>(list: &mut Value, keys: [&str; N]) {
    match list {
        Value::Array(items) => items.sort_by_cached_key(|item| keys.map(|key| item[key].as_i64())),
        missing => *missing = json!([]),
    }
}

/// The metadata with only the snapshots that a branch or tag points at, for `?snapshots=refs`.
pub fn refs_json(entry: &Entry) -> Result<&Bytes> {
    get_or_try_init(&entry.refs_json, || {
        let mut json: Value = serde_json::from_slice(entry.json()?)?;
        let mut referenced = HashSet::new();
        referenced.extend(json["current-snapshot-id"].as_i64());
        if let Some(refs) = json["refs"].as_object() {
            for reference in refs.values() {
                referenced.extend(reference["snapshot-id"].as_i64());
            }
        }

        if let Some(Value::Array(snapshots)) = json.get_mut("snapshots") {
            snapshots.retain(|snapshot| {
                let id = snapshot["snapshot-id"].as_i64();
                id.is_some_and(|id| referenced.contains(&id))
            });
        }
        Ok(serde_json::to_vec(&json)?.into())
    })
}
