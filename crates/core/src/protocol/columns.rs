//! Iceberg's schemas, and the names that Databricks and Spark give their types.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::to_json;
use crate::catalog::{Details, fold};
use crate::ledger::Evidence;

/// One of a table's or a view's schemas.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Schema {
    #[serde(default)]
    pub schema_id: i64,
    pub fields: Vec<Column>,
}

/// A top-level field of a schema.
#[derive(Serialize, Deserialize)]
pub struct Column {
    pub id: i64,
    pub name: String,
    #[serde(rename = "type")]
    pub iceberg_type: Value,
    #[serde(default)]
    pub required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doc: Option<String>,
    #[serde(rename = "write-default", skip_serializing)]
    pub write_default: Option<Value>,
    #[serde(rename = "initial-default", skip_serializing)]
    pub initial_default: Option<Value>,
}

impl Column {
    /// Returns the columns that the Index has recorded for a dataset.
    pub fn all_in(details: &Details) -> Vec<Self> {
        serde_json::from_str(&details.columns).unwrap_or_default()
    }
}

/// A column, or a field of a struct in one.
#[derive(Clone)]
pub struct Field {
    pub id: i64,
    /// The field's name after those of the structs that it is in, with dots between them.
    pub path: String,
    /// The field's primitive type, in lower case and with no spaces. It is empty for any other
    /// type.
    pub primitive_type: String,
    /// Whether the field, and every struct that it is in, is required.
    pub required: bool,
    /// Whether the field is in a list or a map.
    repeated: bool,
    /// Whether the field is a struct, or a list or a map of structs.
    has_fields: bool,
    pub doc: Option<String>,
}

/// What nested fields inherit from the field that they are in.
#[derive(Clone, Copy)]
struct Parent<'a> {
    path: &'a str,
    required: bool,
    repeated: bool,
}

fn has_fields(iceberg_type: &Value) -> bool {
    let mut inner = ["element", "value"]
        .into_iter()
        .filter_map(|key| iceberg_type.get(key));
    iceberg_type.get("fields").is_some() || inner.any(has_fields)
}

impl Field {
    /// Lists the columns and their nested fields. Each comes before the fields inside it.
    pub fn all_in(columns: &[Column]) -> Vec<Self> {
        let mut all = Vec::new();
        for column in columns {
            all.push(Self {
                id: column.id,
                path: column.name.clone(),
                primitive_type: primitive(&column.iceberg_type),
                required: column.required,
                repeated: false,
                has_fields: has_fields(&column.iceberg_type),
                doc: column.doc.clone(),
            });
            let parent = Parent {
                path: &column.name,
                required: column.required,
                repeated: false,
            };
            Self::add_nested(&mut all, &column.iceberg_type, parent);
        }
        all
    }

    /// Adds the fields inside a type.
    fn add_nested(all: &mut Vec<Self>, iceberg_type: &Value, parent: Parent<'_>) {
        // Without a limit, one long name over many fields would take far more memory than the
        // schema's own text.
        const MAX_PREFIX_BYTES: usize = 255;
        let prefix = &parent.path[..parent.path.floor_char_boundary(MAX_PREFIX_BYTES)];

        for key in ["element", "value"] {
            if let Some(inner) = iceberg_type.get(key) {
                Self::add_nested(
                    all,
                    inner,
                    Parent {
                        path: prefix,
                        required: false,
                        repeated: true,
                    },
                );
            }
        }
        for field in iceberg_type["fields"].as_array().into_iter().flatten() {
            let path = format!("{prefix}.{}", field["name"].as_str().unwrap_or_default());
            let required = parent.required && field["required"] == true;
            if let Some(id) = field["id"].as_i64() {
                all.push(Self {
                    id,
                    path: path.clone(),
                    primitive_type: primitive(&field["type"]),
                    required,
                    repeated: parent.repeated,
                    has_fields: has_fields(&field["type"]),
                    doc: field["doc"].as_str().map(str::to_owned),
                });
            }
            Self::add_nested(
                all,
                &field["type"],
                Parent {
                    path: &path,
                    required,
                    ..parent
                },
            );
        }
    }

    /// Lists the fields that hold one primitive value for each row.
    pub fn leaves_in(columns: &[Column]) -> Vec<Self> {
        Self::all_in(columns)
            .into_iter()
            .filter(Self::is_leaf)
            .collect()
    }

    /// Whether the field holds one primitive value for each row.
    pub fn is_leaf(&self) -> bool {
        !self.repeated && !self.primitive_type.is_empty()
    }

    /// Whether a nested field's values may be in this one with no field of their own, as those of
    /// `p.email` are in a map or a JSON text `p`.
    pub fn may_hold(&self, path: &str) -> bool {
        !self.has_fields
            && fold(path)
                .strip_prefix(&*fold(&self.path))
                .is_some_and(|rest| rest.starts_with('.'))
    }

    /// Finds the field with exactly this name, or else one that differs only by letter case.
    pub fn named<'f>(all: &'f [Self], name: &str) -> Option<&'f Self> {
        all.iter()
            .find(|field| field.path == name)
            .or_else(|| all.iter().find(|field| fold(&field.path) == fold(name)))
    }
}

fn primitive(iceberg_type: &Value) -> String {
    iceberg_type
        .as_str()
        .map(|kind| kind.replace(' ', "").to_lowercase())
        .unwrap_or_default()
}

impl Schema {
    /// The digest of its columns, which the ledger keeps as that of a property with no name.
    pub fn digest(&self) -> String {
        Evidence::property_digest("", &to_json(&self.fields))
    }

    /// Returns the names of the fields that a sort order can use, by id. Those are all but the ones
    /// in lists and maps.
    pub fn sortable_columns(&self) -> BTreeMap<i64, String> {
        let fields = Field::all_in(&self.fields).into_iter();
        fields
            .filter(|field| !field.repeated)
            .map(|field| (field.id, field.path))
            .collect()
    }
}

/// A type as `information_schema` describes it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct SqlType {
    pub name: String,
    /// The digits of a decimal, or the bits of another number, as `radix` says.
    pub precision: Option<i64>,
    pub radix: Option<i64>,
    /// The digits after the point. A float has no scale.
    pub scale: Option<i64>,
    pub datetime_precision: Option<i64>,
}

/// Describes an Iceberg type under the name that Databricks and Spark give it.
pub fn sql_type(iceberg: &Value) -> SqlType {
    let plain = |name: &str| SqlType {
        name: name.to_owned(),
        ..SqlType::default()
    };
    let number = |name, bits, scale| SqlType {
        precision: Some(bits),
        radix: Some(2),
        scale,
        ..plain(name)
    };
    let temporal = |name, digits| SqlType {
        datetime_precision: Some(digits),
        ..plain(name)
    };
    let Some(primitive) = iceberg.as_str().map(str::to_ascii_lowercase) else {
        return plain(&nested_name(iceberg));
    };
    let (kind, arguments) = primitive.split_once(['(', '[']).unwrap_or((&primitive, ""));
    match kind {
        "int" => number("INT", 32, Some(0)),
        "long" => number("BIGINT", 64, Some(0)),
        "float" => number("FLOAT", 24, None),
        "double" => number("DOUBLE", 53, None),
        "decimal" => {
            let mut numbers = arguments
                .trim_end_matches(')')
                .split(',')
                .map(|number| number.trim().parse().unwrap_or(0));
            let precision = numbers.next().unwrap_or(0);
            let scale = numbers.next().unwrap_or(0);
            SqlType {
                precision: Some(precision),
                radix: Some(10),
                scale: Some(scale),
                ..plain(&format!("DECIMAL({precision},{scale})"))
            }
        }
        "date" => temporal("DATE", 0),
        "time" => temporal("TIME", 6),
        "timestamp" => temporal("TIMESTAMP_NTZ", 6),
        "timestamptz" => temporal("TIMESTAMP", 6),
        "timestamp_ns" => temporal("TIMESTAMP_NTZ", 9),
        "timestamptz_ns" => temporal("TIMESTAMP", 9),
        "uuid" => plain("STRING"),
        "fixed" => plain("BINARY"),
        "unknown" => plain("VOID"),
        // Such as `string`, `boolean` and `variant`, which have the same names.
        _ => plain(&primitive.to_ascii_uppercase()),
    }
}

/// Returns the SQL name of a list, map or struct.
fn nested_name(iceberg: &Value) -> String {
    let name_of = |key: &str| sql_type(&iceberg[key]).name;
    match iceberg["type"].as_str() {
        Some("list") => format!("ARRAY<{}>", name_of("element")),
        Some("map") => format!("MAP<{},{}>", name_of("key"), name_of("value")),
        Some("struct") => {
            let mut fields = Vec::new();
            for field in iceberg["fields"].as_array().into_iter().flatten() {
                let name = quoted(field["name"].as_str().unwrap_or_default());
                fields.push(format!("{name}:{}", sql_type(&field["type"]).name));
            }
            format!("STRUCT<{}>", fields.join(","))
        }
        _ => "UNKNOWN".to_owned(),
    }
}

/// Quotes the name of a struct's field as Spark does, if it needs that.
fn quoted(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain {
        name.to_owned()
    } else {
        format!("`{}`", name.replace('`', "``"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn types_get_their_databricks_names_with_precision_and_scale() {
        let facts = |iceberg: Value| {
            let sql = sql_type(&iceberg);
            (sql.name, sql.precision, sql.scale)
        };
        assert_eq!(
            facts(json!("decimal(38, 9)")),
            ("DECIMAL(38,9)".into(), Some(38), Some(9))
        );
        assert_eq!(facts(json!("long")), ("BIGINT".into(), Some(64), Some(0)));
        assert_eq!(facts(json!("double")), ("DOUBLE".into(), Some(53), None));
        assert_eq!(
            facts(json!("timestamptz")),
            ("TIMESTAMP".into(), None, None)
        );
        assert_eq!(facts(json!("fixed[16]")).0, "BINARY");
        let inner = json!({"type": "struct", "fields": [{"name": "Id", "type": "int"}, {"name": "a`b c", "type": "string"}]});
        let nested =
            json!({"type": "map", "key": "uuid", "value": {"type": "list", "element": inner}});
        assert_eq!(
            facts(nested).0,
            "MAP<STRING,ARRAY<STRUCT<Id:INT,`a``b c`:STRING>>>"
        );
    }
}
