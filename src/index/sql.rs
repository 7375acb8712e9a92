//! Moves the model's values in and out of `TEXT` and `BIGINT` columns.

use std::fmt::Display;
use std::str::FromStr;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::{Any, AssertSqlSafe, Row as _};

use crate::model::Millis;

pub type Query = sqlx::query::Query<'static, Any, AnyArguments>;

#[derive(Clone)]
pub enum Value {
    Text(Option<String>),
    Int(Option<i64>),
}

pub fn text(value: impl Display) -> Value {
    Value::Text(Some(value.to_string()))
}

pub fn maybe_text(value: Option<impl Display>) -> Value {
    Value::Text(value.map(|value| value.to_string()))
}

pub fn json(value: &(impl Serialize + ?Sized)) -> Value {
    Value::Text(Some(crate::wire::json::to_json(value)))
}

pub fn int(value: impl Into<i64>) -> Value {
    Value::Int(Some(value.into()))
}

pub fn time(value: impl Into<Option<Millis>>) -> Value {
    Value::Int(value.into().map(|millis| millis.0))
}

/// Statements are put together from this module's constants alone. Users' text only ever travels in `values`.
pub fn query(statement: &str, values: impl IntoIterator<Item = Value>) -> Query {
    values.into_iter().fold(sqlx::query(AssertSqlSafe(statement)), |query, value| match value {
        Value::Text(text) => query.bind(text),
        Value::Int(int) => query.bind(int),
    })
}

/// `$first, $first+1, …`
pub fn placeholders(first: usize, count: usize) -> String {
    (first..first + count).map(|n| format!("${n}")).collect::<Vec<_>>().join(", ")
}

/// A `WHERE` clause that grows with a filter's options.
pub struct Conditions {
    clauses: Vec<String>,
    pub values: Vec<Value>,
}

impl Conditions {
    pub fn new(test: &'static str, value: Value) -> Self {
        Self { clauses: Vec::new(), values: Vec::new() }.and(test, Some(value))
    }

    /// `test` ends where its value goes, as in `at >`.
    pub fn and(mut self, test: &'static str, value: Option<Value>) -> Self {
        if let Some(value) = value {
            self.values.push(value);
            self.clauses.push(format!("{test} ${}", self.values.len()));
        }
        self
    }

    /// `test` has a `?` wherever its value goes.
    pub fn and_around(mut self, test: &'static str, value: Option<Value>) -> Self {
        if let Some(value) = value {
            self.values.push(value);
            self.clauses.push(test.replace('?', &format!("${}", self.values.len())));
        }
        self
    }

    pub fn clause(&self) -> String {
        self.clauses.join(" AND ")
    }
}

pub struct Row(pub AnyRow);

fn corrupt(column: &str, why: impl Display) -> sqlx::Error {
    sqlx::Error::Decode(format!("column {column}: {why}").into())
}

impl Row {
    pub fn text(&self, column: &str) -> sqlx::Result<String> {
        self.0.try_get(column)
    }

    pub fn int(&self, column: &str) -> sqlx::Result<i64> {
        self.0.try_get(column)
    }

    pub fn flag(&self, column: &str) -> sqlx::Result<bool> {
        Ok(self.int(column)? != 0)
    }

    pub fn time(&self, column: &str) -> sqlx::Result<Millis> {
        self.int(column).map(Millis)
    }

    pub fn maybe_int(&self, column: &str) -> sqlx::Result<Option<i64>> {
        self.0.try_get(column)
    }

    pub fn maybe_time(&self, column: &str) -> sqlx::Result<Option<Millis>> {
        Ok(self.maybe_int(column)?.map(Millis))
    }

    pub fn maybe<T: FromStr<Err: Display>>(&self, column: &str) -> sqlx::Result<Option<T>> {
        let text: Option<String> = self.0.try_get(column)?;
        text.map(|text| text.parse().map_err(|why| corrupt(column, why))).transpose()
    }

    pub fn parse<T: FromStr<Err: Display>>(&self, column: &str) -> sqlx::Result<T> {
        self.maybe(column)?.ok_or_else(|| corrupt(column, "it is NULL"))
    }

    /// `NULL` reads as JSON's `null`.
    pub fn json<T: DeserializeOwned>(&self, column: &str) -> sqlx::Result<T> {
        let text: Option<String> = self.0.try_get(column)?;
        serde_json::from_str(text.as_deref().unwrap_or("null")).map_err(|why| corrupt(column, why))
    }
}

impl super::Index {
    pub(super) async fn select<T>(
        &self,
        query: Query,
        read: impl Fn(&Row) -> sqlx::Result<T>,
    ) -> crate::model::Result<Vec<T>> {
        self.run(async {
            query.fetch_all(&self.database.reader).await?.into_iter().map(|row| read(&Row(row))).collect()
        })
        .await
    }

    /// Returns how many rows it changed.
    pub(super) async fn execute(&self, query: Query) -> crate::model::Result<u64> {
        Ok(self.run(query.execute(&self.database.writer)).await?.rows_affected())
    }
}
