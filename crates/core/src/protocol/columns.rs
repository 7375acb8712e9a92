//! Iceberg's schemas, and the names that Databricks and Spark give their types.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::catalog::{Details, fold};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Schema {
    #[serde(default)]
    pub schema_id: i64,
    pub fields: Vec<Column>,
}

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
    /// Those that the Index has recorded for a dataset.
    pub fn all_in(details: &Details) -> Vec<Self> {
        serde_json::from_str(&details.columns).unwrap_or_default()
    }
}

/// A column, or a field of a struct in one.
#[derive(Clone)]
pub struct Field {
    pub id: i64,
    /// Its names, with dots between them.
    pub path: String,
    /// A primitive type, in lower case and with no spaces. It is empty for any other.
    pub kind: String,
    /// It and all that it is in.
    pub required: bool,
    /// Whether it is in a list or a map.
    repeated: bool,
    pub doc: Option<String>,
}

impl Field {
    /// Each before those in it.
    pub fn all_in(columns: &[Column]) -> Vec<Self> {
        let mut all = Vec::new();
        for Column {
            id,
            name,
            iceberg_type,
            required,
            doc,
            ..
        } in columns
        {
            let path = name.clone();
            let kind = primitive(iceberg_type);
            let doc = doc.clone();
            all.push(Self {
                id: *id,
                path,
                kind,
                required: *required,
                repeated: false,
                doc,
            });
            Self::add_nested(&mut all, iceberg_type, name, *required, false);
        }
        all
    }

    fn add_nested(all: &mut Vec<Self>, of: &Value, above: &str, required: bool, repeated: bool) {
        // Or one long name over many fields would take far more memory than its schema.
        let above = &above[..above.floor_char_boundary(255)];
        for inner in ["element", "value"]
            .into_iter()
            .filter_map(|key| of.get(key))
        {
            Self::add_nested(all, inner, above, false, true);
        }
        for field in of["fields"].as_array().into_iter().flatten() {
            let path = format!("{above}.{}", field["name"].as_str().unwrap_or_default());
            let kind = primitive(&field["type"]);
            let required = required && field["required"] == true;
            let doc = field["doc"].as_str().map(str::to_owned);
            all.extend(field["id"].as_i64().map(|id| Self {
                id,
                path: path.clone(),
                kind,
                required,
                repeated,
                doc,
            }));
            Self::add_nested(all, &field["type"], &path, required, repeated);
        }
    }

    /// Those that hold one value for each row.
    pub fn leaves_in(columns: &[Column]) -> Vec<Self> {
        Self::all_in(columns)
            .into_iter()
            .filter(Self::is_leaf)
            .collect()
    }

    pub fn is_leaf(&self) -> bool {
        !self.repeated && !self.kind.is_empty()
    }

    /// The one with this very name, or else one that differs only by letter case.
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
    /// The columns that a sort order can use, by id: those at the top, and those inside structs.
    pub fn sortable_columns(&self) -> BTreeMap<i64, String> {
        let fields = Field::all_in(&self.fields).into_iter();
        fields
            .filter(|field| !field.repeated)
            .map(|field| (field.id, field.path))
            .collect()
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct SqlType {
    pub name: String,
    /// Digits for a decimal, and bits for other numbers, as `radix` says.
    pub precision: Option<i64>,
    pub radix: Option<i64>,
    /// A float has none.
    pub scale: Option<i64>,
    pub datetime_precision: Option<i64>,
}

pub fn sql_type(iceberg: &Value) -> SqlType {
    let plain = |name: &str| SqlType {
        name: name.to_owned(),
        ..SqlType::default()
    };
    let binary = |name, bits, scale| SqlType {
        precision: Some(bits),
        radix: Some(2),
        scale,
        ..plain(name)
    };
    let moment = |name, digits| SqlType {
        datetime_precision: Some(digits),
        ..plain(name)
    };
    let Some(primitive) = iceberg.as_str().map(str::to_ascii_lowercase) else {
        return plain(&nested_name(iceberg));
    };
    let (kind, arguments) = primitive.split_once(['(', '[']).unwrap_or((&primitive, ""));
    match kind {
        "int" => binary("INT", 32, Some(0)),
        "long" => binary("BIGINT", 64, Some(0)),
        "float" => binary("FLOAT", 24, None),
        "double" => binary("DOUBLE", 53, None),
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
        "date" => moment("DATE", 0),
        "time" => moment("TIME", 6),
        "timestamp" => moment("TIMESTAMP_NTZ", 6),
        "timestamptz" => moment("TIMESTAMP", 6),
        "timestamp_ns" => moment("TIMESTAMP_NTZ", 9),
        "timestamptz_ns" => moment("TIMESTAMP", 9),
        "uuid" => plain("STRING"),
        "fixed" => plain("BINARY"),
        "unknown" => plain("VOID"),
        // Such as `string`, `boolean` and `variant`, which have the same names.
        _ => plain(&primitive.to_ascii_uppercase()),
    }
}

fn nested_name(iceberg: &Value) -> String {
    let name = |key: &str| sql_type(&iceberg[key]).name;
    match iceberg["type"].as_str() {
        Some("list") => format!("ARRAY<{}>", name("element")),
        Some("map") => format!("MAP<{},{}>", name("key"), name("value")),
        Some("struct") => {
            let field = |field: &Value| {
                format!(
                    "{}:{}",
                    quoted(field["name"].as_str().unwrap_or_default()),
                    sql_type(&field["type"]).name
                )
            };
            format!(
                "STRUCT<{}>",
                iceberg["fields"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(field)
                    .collect::<Vec<_>>()
                    .join(",")
            )
        }
        _ => "UNKNOWN".to_owned(),
    }
}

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
