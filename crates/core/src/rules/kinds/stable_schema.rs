//! The rule `stable-schema`: every column keeps its name, and gets no narrower or stricter. Nor may
//! writers be required to fill a new one.

use std::collections::BTreeMap;

use serde_json::Value;

use super::RuleKind;
use super::logic::RuleLogic;
use crate::error::Result;
use crate::protocol::columns::Schema;
use crate::protocol::metadata;
use crate::protocol::table_state::TableState;
use crate::protocol::updates::{Step, Updates};
use crate::rules::act::{Act, Verdict};

pub struct StableSchema;

impl RuleLogic for StableSchema {
    fn kind(&self) -> RuleKind {
        RuleKind::StableSchema
    }

    fn judge(&self, act: Act<'_>) -> Verdict {
        match act {
            Act::Commit(updates, table) => judge_commit(updates, table),
            Act::Succeed(old, new) => {
                let old = Fields::of(old);
                old.find_breaking_change(&Fields::of(new).numbered_as(&old))
                    .map_or(Verdict::Holds, Verdict::Broken)
            }
            _ => Verdict::Holds,
        }
    }

    fn advice(&self, act: Act<'_>) -> Option<&'static str> {
        matches!(act, Act::Commit(..)).then_some("Add a column instead")
    }
}

fn judge_commit(updates: &Updates<'_>, table: Option<&TableState>) -> Verdict {
    if updates.creates {
        return Verdict::Holds;
    }
    let Some(new_id) = updates.current_schema() else {
        return Verdict::Holds;
    };
    let Some(table) = table else {
        return Verdict::NeedsTable;
    };
    let Ok(added) = schemas_added_before_last_set(updates) else {
        return Verdict::broken("add a schema that cannot be read");
    };

    let candidates: Vec<&Schema> = if new_id >= 0 {
        // The upstream numbers added schemas itself, so an id may turn out to mean any of them.
        table
            .layout
            .schema(new_id)
            .into_iter()
            .chain(&added)
            .collect()
    } else {
        added.last().into_iter().collect()
    };
    let old = table
        .layout
        .current_schema()
        .map(Fields::of)
        .unwrap_or_default();
    candidates
        .into_iter()
        .find_map(|new| old.find_breaking_change(&Fields::of(new)))
        .map_or(Verdict::Holds, Verdict::Broken)
}

/// Returns the schemas that a commit has added by its last `set-current-schema`. It fails if any
/// schema that the commit adds cannot be read.
fn schemas_added_before_last_set(updates: &Updates<'_>) -> Result<Vec<Schema>> {
    let mut added = Vec::new();
    let mut count_at_last_set = 0;
    for step in &updates.steps {
        match step {
            Step::AddSchema(json) => added.push(metadata::read(json.as_bytes())?),
            Step::SetSchema(_) => count_at_last_set = added.len(),
            _ => {}
        }
    }
    added.truncate(count_at_last_set);
    Ok(added)
}

/// A column, or a field, element, key or value inside one.
struct Field {
    path: Vec<String>,
    required: bool,
    has_default: bool,
    /// A primitive type, or `struct`, `list` or `map`.
    type_name: String,
}

/// Every field of a schema at any depth, by its id.
#[derive(Default)]
struct Fields(BTreeMap<i64, Field>);

impl Fields {
    fn of(schema: &Schema) -> Self {
        let mut fields = Self::default();
        for column in &schema.fields {
            let field = Field {
                path: vec![column.name.clone()],
                required: column.required,
                has_default: column.write_default.is_some(),
                type_name: type_name(&column.iceberg_type),
            };
            fields.add(Some(column.id), field, &column.iceberg_type);
        }
        fields
    }

    /// Adds a field, and the fields inside its type.
    fn add(&mut self, id: Option<i64>, field: Field, iceberg_type: &Value) {
        let path_to = |name: &str| [&field.path[..], &[name.to_owned()]].concat();

        for member in iceberg_type["fields"].as_array().into_iter().flatten() {
            let inner = Field {
                path: path_to(member["name"].as_str().unwrap_or_default()),
                required: member["required"] == true,
                has_default: !member["write-default"].is_null(),
                type_name: type_name(&member["type"]),
            };
            self.add(member["id"].as_i64(), inner, &member["type"]);
        }
        for part in ["element", "key", "value"] {
            let part_type = &iceberg_type[part];
            if part_type.is_null() {
                continue;
            }
            let inner = Field {
                path: path_to(part),
                required: iceberg_type[format!("{part}-required")] == true,
                has_default: false,
                type_name: type_name(part_type),
            };
            self.add(
                iceberg_type[format!("{part}-id")].as_i64(),
                inner,
                part_type,
            );
        }

        if let Some(id) = id {
            self.0.insert(id, field);
        }
    }

    /// Gives each field the id that its name has in another table. The others get ids that none has.
    fn numbered_as(self, other: &Self) -> Self {
        let ids: BTreeMap<_, _> = other
            .0
            .iter()
            .map(|(id, field)| (&field.path, *id))
            .collect();
        Self(
            self.0
                .into_iter()
                .map(|(own, field)| (ids.get(&field.path).copied().unwrap_or(!own), field))
                .collect(),
        )
    }

    /// Describes the first change from these fields to `new` that would break a reader or a writer.
    fn find_breaking_change(&self, new: &Self) -> Option<String> {
        for (id, old) in &self.0 {
            if let Some(change) = old.breaking_change(new.0.get(id)) {
                return Some(change);
            }
        }
        for (id, field) in &new.0 {
            let must_be_written = field.required && !field.has_default;
            // Inside a new optional struct, a required field asks nothing of existing writers.
            if must_be_written && !self.0.contains_key(id) && self.has_parent_of(field) {
                return Some(format!("add the required column {}", field.path.join(".")));
            }
        }
        None
    }

    /// Whether `field` is at the top level, or directly inside one of these fields.
    fn has_parent_of(&self, field: &Field) -> bool {
        let parent = &field.path[..field.path.len() - 1];
        parent.is_empty() || self.0.values().any(|own| own.path == parent)
    }
}

impl Field {
    /// Describes what is wrong with `new`, which is the field with the same id in the new schema.
    fn breaking_change(&self, new: Option<&Self>) -> Option<String> {
        let name = self.path.join(".");
        let Some(new) = new else {
            return Some(format!("drop the column {name}"));
        };
        if new.path != self.path {
            Some(format!(
                "rename the column {name} to {}",
                new.path.join(".")
            ))
        } else if new.required && !self.required {
            Some(format!("make the column {name} required"))
        } else if !is_same_or_wider(&self.type_name, &new.type_name) {
            Some(format!(
                "change the column {name} from {} to {}",
                self.type_name, new.type_name
            ))
        } else {
            None
        }
    }
}

fn type_name(iceberg_type: &Value) -> String {
    let name = iceberg_type.as_str().or(iceberg_type["type"].as_str());
    name.unwrap_or_default().replace(' ', "").to_lowercase()
}

/// Whether `new` is `old`, or a promotion of it that Iceberg's specification allows.
fn is_same_or_wider(old: &str, new: &str) -> bool {
    if let Some((old_precision, old_scale)) = precision_and_scale(old)
        && let Some((new_precision, new_scale)) = precision_and_scale(new)
    {
        return new_precision >= old_precision && new_scale == old_scale;
    }
    old == new
        || matches!(
            (old, new),
            ("unknown", _)
                | ("int", "long")
                | ("float", "double")
                | ("date", "timestamp" | "timestamp_ns")
        )
}

fn precision_and_scale(type_name: &str) -> Option<(u32, u32)> {
    let arguments = type_name.strip_prefix("decimal(")?.strip_suffix(')')?;
    let (precision, scale) = arguments.split_once(',')?;
    Some((precision.parse().ok()?, scale.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Verdict::{Holds, NeedsTable};
    use super::*;
    use crate::rules::kinds::cases::*;

    fn optional(id: i64, name: &str, iceberg_type: impl Into<Value>) -> Value {
        json!({"id": id, "name": name, "type": iceberg_type.into()})
    }

    fn required(id: i64, name: &str) -> Value {
        json!({"id": id, "name": name, "type": "long", "required": true})
    }

    /// Judges a commit that replaces the columns `old` by `new`.
    fn judge_change(old: &[Value], new: &[Value]) -> Verdict {
        let table = table_with(&json!({"schema": {"fields": old}}));
        let schema = json!({"fields": new}).to_string();
        let updates = commit([Step::AddSchema(&schema), Step::SetSchema(-1)]);
        StableSchema.judge(Act::Commit(&updates, Some(&table)))
    }

    #[test]
    fn it_takes_no_fields() {
        assert_forms(
            json!({"kind": "stable-schema"}),
            "stable-schema",
            r#"{"kind":"stable-schema"}"#,
        );
        assert_eq!(
            refusal(json!({"kind": "stable-schema", "check": "not-null"})),
            "A rule of the kind stable-schema has no `check`"
        );
    }

    #[test]
    fn columns_may_be_added_and_reordered_but_not_dropped_renamed_or_required() {
        let broken = Verdict::broken;
        let a = || optional(1, "a", "long");
        let b = || required(2, "b");
        let mut with_default = required(3, "c");
        with_default["write-default"] = json!(0);
        for (new, expected) in [
            (vec![b(), a()], Holds),
            (vec![a(), b(), optional(3, "c", "long")], Holds),
            (vec![a(), b(), with_default], Holds),
            (vec![a(), optional(2, "b", "long")], Holds),
            (vec![b()], broken("drop the column a")),
            (
                vec![optional(3, "a", "long"), b()],
                broken("drop the column a"),
            ),
            (
                vec![optional(1, "z", "long"), b()],
                broken("rename the column a to z"),
            ),
            (
                vec![required(1, "a"), b()],
                broken("make the column a required"),
            ),
            (
                vec![a(), b(), required(3, "c")],
                broken("add the required column c"),
            ),
        ] {
            assert_eq!(judge_change(&[a(), b()], &new), expected, "{new:?}");
        }
    }

    #[test]
    fn a_type_may_only_be_promoted() {
        for (old, new, is_allowed) in [
            ("int", "long", true),
            ("float", "double", true),
            ("date", "timestamp", true),
            ("unknown", "string", true),
            ("decimal(9,2)", "decimal(10, 2)", true),
            ("long", "int", false),
            ("int", "double", false),
            ("date", "timestamptz", false),
            ("decimal(9,2)", "decimal(8,2)", false),
            ("decimal(9,2)", "decimal(10,3)", false),
        ] {
            let refusal = Verdict::Broken(format!("change the column a from {old} to {new}"));
            let expected = if is_allowed { Holds } else { refusal };
            assert_eq!(
                judge_change(&[optional(1, "a", old)], &[optional(1, "a", new)]),
                expected
            );
        }
    }

    #[test]
    fn nested_fields_count_as_columns() {
        let broken = Verdict::broken;
        let record =
            |fields: &[Value]| optional(1, "s", json!({"type": "struct", "fields": fields}));
        let list = |element| {
            optional(
                1,
                "l",
                json!({"type": "list", "element-id": 2, "element": element}),
            )
        };
        let x = || optional(2, "x", "long");
        for (old, new, expected) in [
            (vec![], record(&[required(2, "x")]), Holds),
            (vec![list("int")], list("long"), Holds),
            (
                vec![record(&[x()])],
                record(&[]),
                broken("drop the column s.x"),
            ),
            (
                vec![record(&[x()])],
                record(&[x(), required(3, "y")]),
                broken("add the required column s.y"),
            ),
            (
                vec![list("long")],
                list("int"),
                broken("change the column l.element from long to int"),
            ),
        ] {
            assert_eq!(judge_change(&old, &[new]), expected, "{old:?}");
        }
    }

    #[test]
    fn every_schema_that_may_become_current_is_judged() {
        use Step::{AddSchema, SetSchema};

        let fields = [optional(1, "a", "long")];
        let table = table_with(&json!({
            "current-schema-id": 1,
            "schemas": [{"schema-id": 0, "fields": []}, {"schema-id": 1, "fields": fields}],
        }));
        let same = &json!({"fields": fields}).to_string();
        let empty = r#"{"fields": []}"#;
        let drops = || Verdict::broken("drop the column a");
        for (updates, table, expected) in [
            (commit([AddSchema(empty)]), None, Holds),
            (create([AddSchema(empty), SetSchema(-1)]), None, Holds),
            (commit([SetSchema(1)]), None, NeedsTable),
            (commit([SetSchema(1)]), Some(&table), Holds),
            (commit([SetSchema(0)]), Some(&table), drops()),
            (
                commit([AddSchema(empty), AddSchema(same), SetSchema(-1)]),
                Some(&table),
                Holds,
            ),
            (
                commit([AddSchema(empty), AddSchema(same), SetSchema(3)]),
                Some(&table),
                drops(),
            ),
            (
                commit([AddSchema(empty), SetSchema(-1), AddSchema(same)]),
                Some(&table),
                drops(),
            ),
            (
                commit([AddSchema("{}"), SetSchema(-1)]),
                Some(&table),
                Verdict::broken("add a schema that cannot be read"),
            ),
        ] {
            let act = Act::Commit(&updates, table);
            assert_eq!(StableSchema.judge(act), expected, "{updates:?}");
            assert_eq!(StableSchema.advice(act), Some("Add a column instead"));
        }
    }
}
