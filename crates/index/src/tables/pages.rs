//! Builds queries for a page of rows, whose cost follows the page and not the table.
//!
//! Given `WHERE dataset_id = $1 ORDER BY commit_id LIMIT 50`, PostgreSQL walks the primary key if
//! its statistics say that the dataset is common. For one that has since gone quiet, that reads the
//! whole table. A [`Range`] therefore says `dataset_id IN ($1, $1)`, which a planner does not take
//! for a constant, and orders by `dataset_id` first. Only the intended index has that order.

use crate::sql::{Query, Value, query};

/// How many queries one `UNION ALL` joins. SQLite takes at most 500.
const MAX_UNION: usize = 400;

/// The values of a statement that is being built.
#[derive(Default)]
pub(super) struct Bindings(Vec<Value>);

impl Bindings {
    /// Adds a value, and returns its placeholder.
    pub fn bind(&mut self, value: Value) -> String {
        self.0.push(value);
        format!("${}", self.0.len())
    }

    /// Returns the condition `test` on a value, if there is one. `test` ends with its operator.
    pub fn test(&mut self, test: &str, value: Option<Value>) -> Option<String> {
        value.map(|value| format!("{test} {}", self.bind(value)))
    }

    pub fn into_query(self, statement: &str) -> Query {
        query(statement, self.0).recurring(false)
    }
}

/// The rows of one index that have one value in its first column.
pub(super) struct Range<'a> {
    pub table: &'a str,
    /// The index's first column.
    pub column: &'a str,
    /// The placeholder of that column's value.
    pub value: &'a str,
    /// The index's further columns, of which the last gives a page its order.
    pub order: &'a [&'a str],
    pub newest_first: bool,
}

impl Range<'_> {
    /// Returns a query for `columns` of the first `limit` rows that meet the conditions.
    pub fn select(&self, columns: &str, conditions: &[String], limit: usize) -> String {
        let Self {
            table,
            column,
            value,
            ..
        } = self;
        let direction = if self.newest_first { "DESC" } else { "ASC" };
        let order = self.order.join(&format!(" {direction}, "));
        let conditions = conditions.join(" AND ");
        format!(
            "SELECT {columns} FROM {table} WHERE {column} IN ({value}, {value}) AND {conditions} \
             ORDER BY {column} {direction}, {order} {direction} LIMIT {limit}"
        )
    }
}

/// Returns a query for the rows of all these queries, of which there must be at least one.
pub(super) fn union_all(selects: &[String]) -> String {
    if selects.len() > MAX_UNION {
        let groups: Vec<_> = selects.chunks(MAX_UNION).map(union_all).collect();
        return union_all(&groups);
    }
    let wrapped: Vec<_> = selects
        .iter()
        .map(|select| format!("SELECT * FROM ({select}) part"))
        .collect();
    wrapped.join(" UNION ALL ")
}
