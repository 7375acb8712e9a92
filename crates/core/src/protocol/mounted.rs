//! Edits the answer to a load, so that it shows an earlier or another state as the current one.
//!
//! `gc.enabled` is false in it. Otherwise Spark's removal of orphans would delete the files that the
//! answer does not lead to, and send no commit that could be refused.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};

use super::columns::Field;
use super::json::{Object, to_json};
use super::splice::Splice;
use super::table_state::{Ref, TableState};
use crate::error::Result;
use crate::ledger::MAIN;
use crate::time::Millis;

/// What a table is to be shown with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision {
    pub head: Option<i64>,
    pub schema_id: Option<i64>,
}

impl Revision {
    pub fn current(table: &TableState) -> Self {
        Self {
            head: table.head(MAIN),
            schema_id: table.counters.current_schema_id,
        }
    }

    /// Whether `main` has these rows and columns now.
    pub fn is_like_main(self, table: &TableState) -> bool {
        table.have_same_rows(self.head, table.head(MAIN))
            && self.schema_id == table.counters.current_schema_id
    }
}

/// Edits a table's answer, of which `table` is the state.
pub fn show_table(answer: &[u8], table: &TableState, version: Revision) -> Result<Bytes> {
    let metadata = Object::from_bytes(answer, "the loaded table")?.require_object("metadata")?;
    let mut splice = Splice::new(answer);

    let mut properties = table.properties.clone();
    properties.insert("gc.enabled".to_owned(), "false".to_owned());
    splice.set(&metadata, "properties", to_json(&properties));

    match version.head {
        // DuckDB would show the newest of any snapshots that are listed.
        None => {
            splice.remove(&metadata, "current-snapshot-id");
            splice.set(&metadata, "refs", "{}".to_owned());
            for list in ["snapshots", "snapshot-log"] {
                splice.set(&metadata, list, "[]".to_owned());
            }
        }
        Some(head) if version.head != table.head(MAIN) => {
            let mut refs = table.refs.clone();
            refs.insert(MAIN.to_owned(), Ref::new(head, false));
            splice.set(&metadata, "current-snapshot-id", head.to_string());
            splice.set(&metadata, "refs", to_json(&refs));
            splice.set(
                &metadata,
                "snapshot-log",
                to_json(&log_to(table, version.head)),
            );
        }
        Some(_) => {}
    }
    if let Some(id) = version
        .schema_id
        .filter(|id| Some(*id) != table.counters.current_schema_id)
    {
        show_schema(&mut splice, &metadata, table, id)?;
    }
    Ok(splice.finish())
}

/// The history that leads to a snapshot. Java refuses a log whose times go back.
fn log_to(table: &TableState, head: Option<i64>) -> Vec<Value> {
    let mut log = Vec::new();
    let mut at = i64::MAX;
    for (id, snapshot) in table
        .ancestry(head)
        .map_while(|id| Some((id, table.snapshots.get(&id)?)))
    {
        at = at.min(snapshot.timestamp_ms);
        log.push(json!({"snapshot-id": id, "timestamp-ms": at}));
    }
    log.reverse();
    log
}

/// Makes an earlier schema current. Spark fails on a spec or a sort order that has a later column.
fn show_schema<'a>(
    splice: &mut Splice<'a>,
    metadata: &Object<'a>,
    table: &TableState,
    id: i64,
) -> Result<()> {
    splice.set(metadata, "current-schema-id", id.to_string());
    let schemas = table.layout.history();
    let earlier = schemas.iter().filter(|schema| schema.schema_id <= id);
    let last_column = earlier
        .flat_map(|schema| Field::all_in(&schema.fields))
        .map(|field| field.id)
        .max();

    for (list, id_key, default_key) in [
        ("partition-specs", "spec-id", "default-spec-id"),
        ("sort-orders", "order-id", "default-sort-order-id"),
    ] {
        let mut kept: Vec<Value> = metadata.get(list)?.unwrap_or_default();
        kept.retain(|one| {
            let mut fields = one["fields"].as_array().into_iter().flatten();
            fields.all(|field| field["source-id"].as_i64() <= last_column)
        });
        let ids = || kept.iter().filter_map(|one| one[id_key].as_i64());
        let current: Option<i64> = metadata.get(default_key)?;
        if let Some(default) = ids().find(|id| Some(*id) == current).or(ids().max()) {
            splice.set(metadata, list, to_json(&kept));
            splice.set(metadata, default_key, default.to_string());
        }
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct LoggedVersion {
    version_id: i64,
    timestamp_ms: i64,
}

/// Edits a view's answer to the version that its own log has for a time. Returns whether that is
/// the current one too, or `None` if the view no longer has it.
pub fn show_view(answer: &[u8], at: Millis) -> Result<Option<(Bytes, bool)>> {
    let metadata = Object::from_bytes(answer, "the loaded view")?.require_object("metadata")?;
    let current: i64 = metadata.require("current-version-id")?;
    let log: Vec<LoggedVersion> = metadata.get("version-log")?.unwrap_or_default();
    // The first version counts from the view's creation, whatever its writer's clock said.
    let is_first =
        |entry: &LoggedVersion| entry.version_id <= 1 && log[0].timestamp_ms == entry.timestamp_ms;
    let shown = match log
        .iter()
        .rfind(|entry| entry.timestamp_ms <= at.0 || is_first(entry))
    {
        Some(entry) => entry.version_id,
        None if log.is_empty() => current,
        None => return Ok(None),
    };

    let versions = metadata.objects("versions")?;
    if !versions
        .iter()
        .any(|version| version.get("version-id").is_ok_and(|id| id == Some(shown)))
    {
        return Ok(None);
    }
    let mut splice = Splice::new(answer);
    splice.set(&metadata, "current-version-id", shown.to_string());
    Ok(Some((splice.finish(), shown == current)))
}
