//! `stable-schema`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Verdict;
use crate::protocol::columns::Schema;
use crate::protocol::metadata;
use crate::protocol::table_state::TableState;
use crate::protocol::updates::{Step, Updates};

/// Whether a commit keeps every column, under its name, and no narrower or stricter than it was, and
/// asks writers for no new one.
pub fn keeps_columns(updates: &Updates<'_>, table: Option<&TableState>) -> Verdict {
    if updates.creates || updates.current_schema().is_none() {
        return Verdict::Holds;
    }
    let Some(table) = table else {
        return Verdict::NeedsTable;
    };
    let Ok(added) = updates
        .schemas_added()
        .map(|json| metadata::read(json.as_bytes()))
        .collect::<Result<Vec<Schema>, _>>()
    else {
        return Verdict::Broken("add a schema that cannot be read".to_owned());
    };
    let last_set = updates
        .steps
        .iter()
        .rposition(|step| matches!(step, Step::SetSchema(_)))
        .unwrap_or(0);
    let added = &added[..updates.steps[..last_set]
        .iter()
        .filter(|step| matches!(step, Step::AddSchema(_)))
        .count()];
    // The upstream numbers added schemas itself, so an id may turn out to mean any of them.
    let candidates: Vec<_> = match updates.current_schema() {
        Some(id @ 0..) => table.layout.schema(id).into_iter().chain(added).collect(),
        _ => added.last().into_iter().collect(),
    };
    let old = table
        .layout
        .current_schema()
        .map(fields)
        .unwrap_or_default();
    let harm = |new: &Schema| {
        let new = fields(new);
        let is_old =
            |path: &[String]| path.is_empty() || old.values().any(|field| field.path == path);
        let demands = new.iter().find(|(id, field)| {
            field.required
                && !field.has_default
                && !old.contains_key(id)
                && is_old(&field.path[..field.path.len() - 1])
        });
        let demands =
            demands.map(|(_, field)| format!("add the required column {}", field.path.join(".")));
        old.iter()
            .find_map(|(id, old)| harm(old, new.get(id)))
            .or(demands)
    };
    candidates
        .into_iter()
        .find_map(harm)
        .map_or(Verdict::Holds, Verdict::Broken)
}

/// A column, or a field, element, key or value inside one.
struct Field {
    path: Vec<String>,
    required: bool,
    has_default: bool,
    /// A primitive type, or `struct`, `list` or `map`.
    kind: String,
}

fn fields(schema: &Schema) -> BTreeMap<i64, Field> {
    fn add(
        all: &mut BTreeMap<i64, Field>,
        id: Option<i64>,
        path: Vec<String>,
        required: bool,
        of: &Value,
    ) {
        let below = |name: &str| [&path[..], &[name.to_owned()]].concat();
        for field in of["fields"].as_array().into_iter().flatten() {
            let name = field["name"].as_str().unwrap_or_default();
            add(
                all,
                field["id"].as_i64(),
                below(name),
                field["required"] == true,
                &field["type"],
            );
            note_default(all, field["id"].as_i64(), !field["write-default"].is_null());
        }
        for part in ["element", "key", "value"]
            .into_iter()
            .filter(|part| !of[part].is_null())
        {
            let required = of[format!("{part}-required")] == true;
            add(
                all,
                of[format!("{part}-id")].as_i64(),
                below(part),
                required,
                &of[part],
            );
        }
        let kind = of
            .as_str()
            .or(of["type"].as_str())
            .unwrap_or_default()
            .replace(' ', "")
            .to_lowercase();
        all.extend(id.map(|id| {
            (
                id,
                Field {
                    path,
                    required,
                    has_default: false,
                    kind,
                },
            )
        }));
    }
    fn note_default(all: &mut BTreeMap<i64, Field>, id: Option<i64>, has_default: bool) {
        if let Some(field) = id.and_then(|id| all.get_mut(&id)) {
            field.has_default = has_default;
        }
    }
    let mut all = BTreeMap::new();
    for column in &schema.fields {
        add(
            &mut all,
            Some(column.id),
            vec![column.name.clone()],
            column.required,
            &column.iceberg_type,
        );
        note_default(&mut all, Some(column.id), column.write_default.is_some());
    }
    all
}

fn harm(old: &Field, new: Option<&Field>) -> Option<String> {
    let name = old.path.join(".");
    Some(match new {
        None => format!("drop the column {name}"),
        Some(new) if new.path != old.path => {
            format!("rename the column {name} to {}", new.path.join("."))
        }
        Some(new) if new.required && !old.required => format!("make the column {name} required"),
        Some(new) if !is_as_wide(&old.kind, &new.kind) => {
            format!("change the column {name} from {} to {}", old.kind, new.kind)
        }
        Some(_) => return None,
    })
}

/// The promotions that Iceberg's specification allows.
fn is_as_wide(old: &str, new: &str) -> bool {
    let decimal = |text: &str| {
        let (precision, scale) = text
            .strip_prefix("decimal(")?
            .strip_suffix(')')?
            .split_once(',')?;
        precision.parse::<u32>().ok().zip(scale.parse::<u32>().ok())
    };
    old == new
        || matches!(
            (old, new),
            ("unknown", _)
                | ("int", "long")
                | ("float", "double")
                | ("date", "timestamp" | "timestamp_ns")
        )
        || decimal(old)
            .zip(decimal(new))
            .is_some_and(|(old, new)| new.0 >= old.0 && new.1 == old.1)
}
