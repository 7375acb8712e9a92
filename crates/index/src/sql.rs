//! Moves the model's values in and out of `TEXT` and `BIGINT` columns.

use std::fmt::Display;
use std::str::FromStr;

use icefront_core::time::Millis;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::Row as _;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;

/// Where a statement that can be made for many rows at once has their list.
const ROWS: &str = "{rows}";
/// The most rows in one statement. Both databases limit the number of its values.
const MAX_ROWS: usize = 1000;

/// One statement for both databases, with `$1`, `$2` and so on where its values go.
pub struct Query {
    statement: String,
    values: Vec<Value>,
    /// What goes in place of [`ROWS`], such as `(1, 'a'), (2, 'b')`.
    rows: Vec<Vec<Value>>,
    /// Whether it is worth a place in SQLite's cache of prepared statements.
    pub recurs: bool,
}

impl Query {
    /// Sets whether the statement is worth caching. One whose text differs each time is not.
    pub fn recurring(self, recurs: bool) -> Self {
        Self { recurs, ..self }
    }

    /// Adds a row to a statement that has `VALUES {rows}` or `IN ({rows})`.
    pub fn with_row(mut self, row: impl IntoIterator<Item = Value>) -> Self {
        self.recurs &= self.rows.is_empty();
        self.rows.push(row.into_iter().collect());
        self
    }

    /// Adds a row for each value, to a statement that has `IN ({rows})`. There must be at least one.
    pub fn with_list(self, list: impl IntoIterator<Item = Value>) -> Self {
        list.into_iter()
            .fold(self, |query, value| query.with_row([value]))
    }

    /// Puts a word such as `EXPLAIN` before the statement.
    #[cfg(test)]
    pub fn after(self, word: &str) -> Self {
        let statement = format!("{word} {}", self.statement);
        Self { statement, ..self }
    }

    /// Returns its values, and then those of its rows.
    pub fn into_values(self) -> Vec<Value> {
        let of_rows = self.rows.into_iter().flatten();
        self.values.into_iter().chain(of_rows).collect()
    }

    pub fn has_secret(&self) -> bool {
        let mut values = self.values.iter().chain(self.rows.iter().flatten());
        values.any(|value| matches!(value, Value::Secret(_)))
    }

    /// Appends the statement to `sql`. Wherever a value goes, `write_value` appends what stands for
    /// it. Only the statement is searched for placeholders, and never a value.
    pub fn write(
        &self,
        sql: &mut String,
        mut write_value: impl FnMut(&mut String, &Value) -> sqlx::Result<()>,
    ) -> sqlx::Result<()> {
        let (before, after) = match self.statement.split_once(ROWS) {
            Some(parts) if !self.rows.is_empty() => parts,
            _ => (&*self.statement, ""),
        };

        self.write_part(before, sql, &mut write_value)?;
        for (position, row) in self.rows.iter().enumerate() {
            sql.push_str(if position == 0 { "(" } else { ", (" });
            for (column, value) in row.iter().enumerate() {
                sql.push_str(if column == 0 { "" } else { ", " });
                write_value(sql, value)?;
            }
            sql.push(')');
        }
        self.write_part(after, sql, &mut write_value)?;
        sql.push(';');
        Ok(())
    }

    fn write_part(
        &self,
        part: &str,
        sql: &mut String,
        write_value: &mut impl FnMut(&mut String, &Value) -> sqlx::Result<()>,
    ) -> sqlx::Result<()> {
        // With no values there are no placeholders, and a `$` may be in the name of a schema.
        if self.values.is_empty() {
            sql.push_str(part);
            return Ok(());
        }

        let mut pieces = part.split('$');
        sql.push_str(pieces.next().unwrap_or_default());
        for piece in pieces {
            let digits = piece.bytes().take_while(u8::is_ascii_digit).count();
            let (number, rest) = piece.split_at(digits);
            let position = number.parse::<usize>().ok().and_then(|n| n.checked_sub(1));
            let Some(value) = position.and_then(|position| self.values.get(position)) else {
                let missing = format!("no value for ${number}");
                return Err(sqlx::Error::Encode(missing.into()));
            };
            write_value(sql, value)?;
            sql.push_str(rest);
        }
        Ok(())
    }
}

/// Joins each run of statements that differ only in their rows. An upsert must not get the same
/// row twice in a run.
pub fn merged(statements: impl IntoIterator<Item = Query>) -> Vec<Query> {
    let mut merged = Vec::<Query>::new();
    for next in statements {
        match merged.last_mut() {
            Some(last)
                if !next.rows.is_empty()
                    && last.rows.len() < MAX_ROWS
                    && last.statement == next.statement
                    && last.values == next.values =>
            {
                last.rows.extend(next.rows);
                last.recurs = last.rows.len() == MAX_ROWS;
            }
            _ => merged.push(next),
        }
    }
    merged
}

/// A value that is bound to a statement.
#[derive(Clone, PartialEq, Eq)]
pub enum Value {
    Text(Option<String>),
    /// Text that must not be in a statement, where a database's log would show it.
    Secret(String),
    Int(Option<i64>),
}

pub fn text(value: impl Display) -> Value {
    Value::Text(Some(value.to_string()))
}

pub fn secret(value: impl Display) -> Value {
    Value::Secret(value.to_string())
}

pub fn maybe_text(value: Option<impl Display>) -> Value {
    Value::Text(value.map(|value| value.to_string()))
}

pub fn json(value: &(impl Serialize + ?Sized)) -> Value {
    Value::Text(Some(icefront_core::protocol::json::to_json(value)))
}

pub fn int(value: impl Into<i64>) -> Value {
    Value::Int(Some(value.into()))
}

/// Returns a random number, for a token that must differ from all before it.
pub fn random_token() -> i64 {
    uuid::Uuid::new_v4().as_u64_pair().1.cast_signed()
}

pub fn random() -> Value {
    int(random_token())
}

pub fn time(value: impl Into<Option<Millis>>) -> Value {
    Value::Int(value.into().map(|millis| millis.0))
}

/// Makes a query. Statements are put together from this crate's constants alone, and users' text
/// only ever travels in `values`.
pub fn query(statement: &str, values: impl IntoIterator<Item = Value>) -> Query {
    Query {
        statement: statement.to_owned(),
        values: values.into_iter().collect(),
        rows: Vec::new(),
        recurs: true,
    }
}

/// Returns `count` placeholders, such as `$3, $4, $5`.
pub fn placeholders(first: usize, count: usize) -> String {
    (first..first + count)
        .map(|n| format!("${n}"))
        .collect::<Vec<_>>()
        .join(", ")
}

/// A `WHERE` clause that grows with a filter's options.
pub struct Conditions {
    clauses: Vec<String>,
    pub values: Vec<Value>,
}

impl Conditions {
    pub fn new(test: &'static str, value: Value) -> Self {
        Self {
            clauses: Vec::new(),
            values: Vec::new(),
        }
        .and(test, Some(value))
    }

    /// Adds a condition, if there is a value for it. `test` has a `?` wherever the value goes.
    pub fn and(mut self, test: &'static str, value: Option<Value>) -> Self {
        if let Some(value) = value {
            self.values.push(value);
            self.clauses
                .push(test.replace('?', &format!("${}", self.values.len())));
        }
        self
    }

    /// Adds a condition, if there are any values for it. `test` has a `?` where their list goes.
    pub fn and_list(
        mut self,
        test: &'static str,
        values: impl ExactSizeIterator<Item = Value>,
    ) -> Self {
        if values.len() > 0 {
            self.clauses
                .push(test.replace('?', &placeholders(self.values.len() + 1, values.len())));
            self.values.extend(values);
        }
        self
    }

    /// Adds a condition that has no values.
    pub fn and_clause(mut self, test: &'static str) -> Self {
        self.clauses.push(test.to_owned());
        self
    }

    pub fn clause(&self) -> String {
        self.clauses.join(" AND ")
    }
}

/// A row from either database, or from the journal.
pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
    /// As the journal keeps it.
    Json(serde_json::Map<String, serde_json::Value>),
}

/// Returns the row of a query that has exactly one.
pub fn only(rows: &[Row]) -> sqlx::Result<&Row> {
    rows.first().ok_or(sqlx::Error::RowNotFound)
}

/// Returns the error for a column whose content cannot be read.
fn corrupt(column: &str, why: impl Display) -> sqlx::Error {
    sqlx::Error::Decode(format!("column {column}: {why}").into())
}

fn json_cell<'r>(
    row: &'r serde_json::Map<String, serde_json::Value>,
    column: &str,
) -> sqlx::Result<&'r serde_json::Value> {
    row.get(column)
        .ok_or_else(|| sqlx::Error::ColumnNotFound(column.to_owned()))
}

impl Row {
    fn maybe_str(&self, column: &str) -> sqlx::Result<Option<&str>> {
        match self {
            Self::Sqlite(row) => row.try_get(column),
            Self::Postgres(row) => row.try_get(column),
            Self::Json(row) => Ok(json_cell(row, column)?.as_str()),
        }
    }

    pub fn maybe_int(&self, column: &str) -> sqlx::Result<Option<i64>> {
        match self {
            Self::Sqlite(row) => row.try_get(column),
            Self::Postgres(row) => row.try_get(column),
            Self::Json(row) => Ok(json_cell(row, column)?.as_i64()),
        }
    }

    pub fn str(&self, column: &str) -> sqlx::Result<&str> {
        self.maybe_str(column)?
            .ok_or_else(|| corrupt(column, "it is NULL"))
    }

    pub fn text(&self, column: &str) -> sqlx::Result<String> {
        self.str(column).map(str::to_owned)
    }

    pub fn int(&self, column: &str) -> sqlx::Result<i64> {
        self.maybe_int(column)?
            .ok_or_else(|| corrupt(column, "it is NULL"))
    }

    pub fn flag(&self, column: &str) -> sqlx::Result<bool> {
        Ok(self.int(column)? != 0)
    }

    pub fn time(&self, column: &str) -> sqlx::Result<Millis> {
        self.int(column).map(Millis)
    }

    pub fn maybe_time(&self, column: &str) -> sqlx::Result<Option<Millis>> {
        Ok(self.maybe_int(column)?.map(Millis))
    }

    /// Parses a column of text that may be `NULL`.
    pub fn maybe<T: FromStr<Err: Display>>(&self, column: &str) -> sqlx::Result<Option<T>> {
        self.maybe_str(column)?
            .map(|text| text.parse().map_err(|why| corrupt(column, why)))
            .transpose()
    }

    pub fn parse<T: FromStr<Err: Display>>(&self, column: &str) -> sqlx::Result<T> {
        self.maybe(column)?
            .ok_or_else(|| corrupt(column, "it is NULL"))
    }

    /// Reads a column of JSON. `NULL` reads as JSON's `null`.
    pub fn json<T: DeserializeOwned>(&self, column: &str) -> sqlx::Result<T> {
        serde_json::from_str(self.maybe_str(column)?.unwrap_or("null"))
            .map_err(|why| corrupt(column, why))
    }
}
