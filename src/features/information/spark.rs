//! A relation as an Iceberg view of inline `VALUES`, which Spark can read and join with no plug-in.

use std::fmt::Write;

use icefront_core::catalog::{Ident, Relation};
use icefront_core::error::{Error, Result};
use icefront_core::time::Millis;
use serde_json::{Value, json};

use super::types::{CellType, Rows, columns_of};

/// Spark parses the whole text for each query.
const MAX_ROWS: usize = 20_000;

/// Collects a relation's rows for the text of a view.
pub struct View<'i> {
    ident: &'i Ident,
    columns: &'static [(&'static str, CellType)],
    tuples: Vec<String>,
}

impl<'i> View<'i> {
    pub fn new(ident: &'i Ident, relation: Relation) -> Self {
        Self {
            ident,
            columns: columns_of(relation),
            tuples: Vec::new(),
        }
    }

    pub fn add(&mut self, rows: &Rows) -> Result<()> {
        if self.tuples.len() + rows.cells().len() > MAX_ROWS {
            return Err(Error::bad_request(format!(
                "{} has more rows for you than the {MAX_ROWS} that it can have as a view. \
                 Read it from the admin API, at /information_schema/{}",
                self.ident,
                self.ident.name.to_lowercase()
            )));
        }
        self.tuples.extend(rows.cells().map(|row| tuple(&row)));
        Ok(())
    }

    /// Returns the JSON of a `LoadViewResult`.
    pub fn finish(self) -> String {
        let Self {
            ident,
            columns,
            tuples,
        } = self;
        let field = |(id, (name, cell)): (i32, &(&str, CellType))| {
            let kind = match cell {
                CellType::Number => "long",
                CellType::Text => "string",
            };
            json!({"id": id, "name": name, "required": false, "type": kind})
        };
        let location = "icefront://information_schema";
        let now = Millis::now().0;
        let version = json!({
            "version-id": 1, "schema-id": 0, "timestamp-ms": now, "summary": {"engine-name": "icefront"},
            "default-namespace": ident.namespace,
            "representations": [{"type": "sql", "dialect": "spark", "sql": sql(columns, &tuples)}],
        });
        let metadata = json!({
            "view-uuid": uuid::Uuid::new_v4(), "format-version": 1, "location": location, "current-version-id": 1,
            "versions": [version], "version-log": [{"version-id": 1, "timestamp-ms": now}], "properties": {},
            "schemas": [{"type": "struct", "schema-id": 0, "fields": (1..).zip(columns).map(field).collect::<Vec<_>>()}],
        });
        json!({"metadata-location": format!("{location}/generated.metadata.json"), "metadata": metadata})
            .to_string()
    }
}

fn tuple(row: &[Value]) -> String {
    format!(
        "({})",
        row.iter().map(literal).collect::<Vec<_>>().join(",")
    )
}

fn sql(columns: &[(&str, CellType)], tuples: &[String]) -> String {
    let cast = |(n, (name, cell)): (i32, &(&str, CellType))| {
        let kind = match cell {
            CellType::Number => "BIGINT",
            CellType::Text => "STRING",
        };
        format!("CAST(col{n} AS {kind}) AS `{name}`")
    };
    let values = match tuples {
        [] => tuple(&vec![Value::Null; columns.len()]) + " WHERE false",
        _ => tuples.join(",\n"),
    };
    format!(
        "SELECT {} FROM VALUES\n{values}",
        (1..).zip(columns).map(cast).collect::<Vec<_>>().join(", ")
    )
}

/// Writes a cell as SQL. All but the plainest characters are escaped: besides quotes, Spark would
/// expand `${env:HOME}` in a literal.
fn literal(cell: &Value) -> String {
    let Value::String(text) = cell else {
        return cell.to_string();
    };
    let mut literal = String::from("'");
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() || b" _.,:()<>-".contains(&byte) => {
                literal.push(byte.into());
            }
            _ => drop(write!(literal, "\\u{unit:04X}")),
        }
    }
    literal + "'"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_literal() {
        assert_eq!(
            literal(&json!("a'\\${x}😀")),
            r"'a\u0027\u005C\u0024\u007Bx\u007D\uD83D\uDE00'"
        );
    }
}
