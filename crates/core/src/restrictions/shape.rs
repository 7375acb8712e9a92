//! What a copy's files were written for, by which a later schema is known to fit them or not.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::lens::Lens;
use crate::catalog::Digest;
use crate::protocol::columns::Column;
use crate::protocol::table_state::TableState;

/// A lens without its names, its order of columns and its comments.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// A digest of the predicate, the format version and the keys of the hashes.
    basis: Uuid,
    /// The type and the mask of each visible field.
    fields: BTreeMap<i64, String>,
    /// The fields that have a value in rows from before they were added.
    with_defaults: BTreeSet<i64>,
    last_column_id: i64,
}

impl Shape {
    /// `secret` is anything that changes with the keys of the hashes.
    pub fn of(lens: &Lens, table: &TableState, secret: &[u8]) -> Self {
        let mut fields = BTreeMap::new();
        visit(&json!({"fields": lens.columns}), &mut |id, _, kind| {
            let name = kind.get("type").unwrap_or(kind);
            let mask = lens.masks.get(&id).map_or("", |mask| mask.with.as_str());
            fields.insert(id, format!("{name} {mask}"));
        });

        let columns: &[Column] = table
            .layout
            .current_schema()
            .map_or(&[], |schema| &schema.fields);
        let with_default = columns
            .iter()
            .filter(|column| column.initial_default.is_some());
        let mut with_defaults: BTreeSet<_> = with_default.map(|column| column.id).collect();
        visit(&json!({"fields": columns}), &mut |id, field, _| {
            with_defaults.extend(field.get("initial-default").map(|_| id));
        });

        let rows = format!("{:?}", lens.rows);
        let version = [table.counters.format_version.max(2)];
        Self {
            basis: Digest::of(&[rows.as_bytes(), &version, secret]).as_uuid(),
            fields,
            with_defaults,
            last_column_id: table.counters.last_column_id.unwrap_or(i64::MAX),
        }
    }

    /// Whether files that were written for `earlier` hold just what this would write. They do if
    /// nothing has changed but names, and columns that are new and so null in them.
    pub fn fits_files_of(&self, earlier: &Self) -> bool {
        let is_new = |id: &i64| *id > earlier.last_column_id && !self.with_defaults.contains(id);
        self.basis == earlier.basis
            && earlier
                .fields
                .iter()
                .all(|(id, kind)| self.fields.get(id) == Some(kind))
            && self
                .fields
                .keys()
                .all(|id| earlier.fields.contains_key(id) || is_new(id))
    }
}

/// Calls `found` with the id, the JSON and the type of each field, element, key and value in a type.
pub(super) fn visit(kind: &Value, found: &mut impl FnMut(i64, &Value, &Value)) {
    for field in kind["fields"].as_array().into_iter().flatten() {
        found(
            field["id"].as_i64().unwrap_or_default(),
            field,
            &field["type"],
        );
        visit(&field["type"], found);
    }
    for name in ["element", "key", "value"] {
        if let Some(part) = kind.get(name) {
            found(
                kind[format!("{name}-id")].as_i64().unwrap_or_default(),
                &Value::Null,
                part,
            );
            visit(part, found);
        }
    }
}
