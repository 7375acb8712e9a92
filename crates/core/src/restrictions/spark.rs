//! Writes a lens in Spark's SQL, for the copies that are left to Spark.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use uuid::Uuid;

use super::lens::Lens;
use super::restriction::MaskKind;
use super::shape::visit;
use crate::filter::{Constant, Leaf, LeafType, Predicate};
use crate::protocol::columns::{Column, sql_type};

/// The parts of a query that gives a copy's rows. The session's time zone must be UTC.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct SparkQuery {
    /// An expression for each of the copy's columns. A hash is `icefront_hash(workspace, bytes)`,
    /// which gives the HMAC-SHA256 of the bytes with that workspace's key.
    pub select: Vec<String>,
    pub r#where: String,
}

impl Lens {
    /// `source` has the table's own columns. `None` if it has a type that Spark does not keep
    /// exactly.
    pub fn to_spark(&self, source: &[Column]) -> Option<SparkQuery> {
        let source = json!({"fields": source});
        let mut is_supported = true;
        visit(&source, &mut |_, _, kind| {
            is_supported &= kind.as_str().is_none_or(is_spark_type);
        });
        let mut paths = BTreeMap::new();
        add_paths(&source, "", &mut paths);

        let query = Query { lens: self, paths };
        let select = self.columns.iter().map(|column| {
            format!(
                "{} AS {}",
                query.value(&json!(column)),
                quoted(&column.name)
            )
        });
        is_supported.then(|| SparkQuery {
            select: select.collect(),
            r#where: query.condition(&self.rows),
        })
    }
}

fn is_spark_type(name: &str) -> bool {
    const PLAIN: [&str; 11] = [
        "boolean",
        "int",
        "long",
        "float",
        "double",
        "date",
        "timestamp",
        "timestamptz",
        "string",
        "uuid",
        "binary",
    ];
    PLAIN.contains(&name) || name.starts_with("decimal")
}

fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// A literal with every character escaped, so that none can be taken for SQL.
fn text_literal(text: &str) -> String {
    let mut literal = "'".to_owned();
    for character in text.chars() {
        let _ = write!(literal, "\\U{:08X}", u32::from(character));
    }
    literal + "'"
}

fn add_paths(kind: &Value, prefix: &str, paths: &mut BTreeMap<i64, String>) {
    for field in kind["fields"].as_array().into_iter().flatten() {
        let path = format!(
            "{prefix}{}",
            quoted(field["name"].as_str().unwrap_or_default())
        );
        add_paths(&field["type"], &format!("{path}."), paths);
        paths.insert(field["id"].as_i64().unwrap_or_default(), path);
    }
}

struct Query<'l> {
    lens: &'l Lens,
    /// How SQL names each field, by its id.
    paths: BTreeMap<i64, String>,
}

impl Query<'_> {
    /// The value of one of the copy's fields.
    fn value(&self, field: &Value) -> String {
        let id = field["id"].as_i64().unwrap_or_default();
        let path = &self.paths[&id];
        let kind = &field["type"];
        let Some(mask) = self.lens.masks.get(&id) else {
            let Some(fields) = kind["fields"].as_array() else {
                return path.clone();
            };
            let pair = |inner: &Value| {
                format!(
                    "{}, {}",
                    text_literal(inner["name"].as_str().unwrap_or_default()),
                    self.value(inner)
                )
            };
            let pairs: Vec<_> = fields.iter().map(pair).collect();
            return format!(
                "IF({path} IS NULL, NULL, named_struct({}))",
                pairs.join(", ")
            );
        };

        let hash = |bytes: &str| format!("icefront_hash('{}', {bytes})", mask.workspace.0);
        let of_text = || hash(&format!("CAST(CAST({path} AS STRING) AS BINARY)"));
        let blanked = |text: &str| {
            format!("regexp_replace(regexp_replace({text}, '[^0-9(),.@-]', 'x'), '[0-9]', 'n')")
        };
        let truncated = |unit: &str| {
            format!(
                "CAST(date_trunc('{unit}', {path}) AS {})",
                sql_type(kind).name
            )
        };
        match (mask.with, kind.as_str().unwrap_or_default()) {
            (MaskKind::Hide | MaskKind::Null, _) => {
                format!("CAST(NULL AS {})", sql_type(kind).name)
            }
            (MaskKind::Hash, "string") => format!("lower(hex({}))", of_text()),
            (MaskKind::Hash, "long") => format!(
                "CAST(conv(left(hex({}), 16), 16, -10) AS BIGINT)",
                of_text()
            ),
            (MaskKind::Hash, "uuid") => format!(
                "regexp_replace(lower(hex({})), '(.{{8}})(.{{4}})(.{{4}})(.{{4}})(.{{12}}).*', '$1-$2-$3-$4-$5')",
                hash(&format!("unhex(replace({path}, '-', ''))"))
            ),
            (MaskKind::Hash, _) => hash(path),
            (MaskKind::ShowFirst4, _) => format!(
                "concat(left({path}, 4), {})",
                blanked(&format!("substr({path}, 5)"))
            ),
            (MaskKind::ShowLast4, _) => format!(
                "concat({}, right({path}, 4))",
                blanked(&format!("left({path}, length({path}) - 4)"))
            ),
            (MaskKind::TruncateToYear, _) => truncated("YEAR"),
            (MaskKind::TruncateToMonth, _) => truncated("MONTH"),
        }
    }

    /// A field as a condition reads it. Iceberg would otherwise skip files by their bounds, in which
    /// NaN has no place and -0 is less than 0.
    fn operand(&self, leaf: Leaf) -> String {
        let path = &self.paths[&leaf.id];
        match leaf.kind {
            LeafType::Float | LeafType::Double => format!("(CAST({path} AS DOUBLE) + 0D)"),
            LeafType::Uuid => format!("lower({path})"),
            _ => path.clone(),
        }
    }

    fn condition(&self, predicate: &Predicate) -> String {
        let joined = |parts: &[Predicate], operator: &str, if_empty: &str| {
            let parts: Vec<_> = parts.iter().map(|part| self.condition(part)).collect();
            if parts.is_empty() {
                if_empty.to_owned()
            } else {
                parts.join(operator)
            }
        };
        let text = match predicate {
            Predicate::Always(None) => "CAST(NULL AS BOOLEAN)".to_owned(),
            Predicate::Always(Some(truth)) => truth.to_string(),
            Predicate::Compare(leaf, comparison, value) => format!(
                "{} {} {}",
                self.operand(*leaf),
                comparison.as_sql(),
                literal(value, leaf.kind)
            ),
            Predicate::CompareFields(left, comparison, right) => format!(
                "{} {} {}",
                self.operand(*left),
                comparison.as_sql(),
                self.operand(*right)
            ),
            Predicate::In(leaf, values) if values.is_empty() => {
                format!("IF({} IS NULL, NULL, false)", self.paths[&leaf.id])
            }
            Predicate::In(leaf, values) => {
                let values: Vec<_> = values
                    .iter()
                    .map(|value| literal(value, leaf.kind))
                    .collect();
                format!("{} IN ({})", self.operand(*leaf), values.join(", "))
            }
            Predicate::Like(leaf, pattern) => {
                format!("{} LIKE {}", self.operand(*leaf), text_literal(pattern))
            }
            Predicate::IsNull(leaf) => format!("{} IS NULL", self.paths[&leaf.id]),
            Predicate::Not(inner) => format!("NOT {}", self.condition(inner)),
            Predicate::All(parts) => joined(parts, " AND ", "true"),
            Predicate::Any(parts) => joined(parts, " OR ", "false"),
        };
        format!("({text})")
    }
}

fn literal(value: &Constant, kind: LeafType) -> String {
    match (value, kind) {
        (Constant::Integer(truth), LeafType::Boolean) => (*truth != 0).to_string(),
        (Constant::Integer(days), LeafType::Date) => format!("date_from_unix_date({days})"),
        (Constant::Integer(micros), LeafType::Timestamp { in_utc: true, .. }) => {
            format!("timestamp_micros({micros}L)")
        }
        (Constant::Integer(micros), LeafType::Timestamp { .. }) => {
            format!("CAST(timestamp_micros({micros}L) AS TIMESTAMP_NTZ)")
        }
        (Constant::Integer(digits), LeafType::Exact { scale }) if scale > 0 => {
            format!("{digits}E-{scale}BD")
        }
        (Constant::Integer(number), _) => number.to_string(),
        (Constant::Float(number), _) => format!("CAST('{:e}' AS DOUBLE)", number + 0.0),
        (Constant::Bytes(bytes), LeafType::Uuid) => {
            format!("'{}'", Uuid::from_slice(bytes).unwrap_or_default())
        }
        (Constant::Bytes(bytes), _) => text_literal(&String::from_utf8_lossy(bytes)),
    }
}
