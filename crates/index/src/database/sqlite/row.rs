//! A row of SQLite, copied out of its statement.

use std::ops::Range;
use std::sync::Arc;

use rusqlite::types::ValueRef;

/// A row that has left its statement, with all its text in one allocation.
pub struct SqliteRow {
    names: Arc<[Box<str>]>,
    cells: Vec<Cell>,
    text: String,
}

enum Cell {
    Null,
    Int(i64),
    Text(Range<usize>),
}

impl SqliteRow {
    pub(super) fn copy(row: &rusqlite::Row<'_>, names: &Arc<[Box<str>]>) -> rusqlite::Result<Self> {
        let mut cells = Vec::with_capacity(names.len());
        let mut text = String::with_capacity(32 * names.len());
        for at in 0..names.len() {
            cells.push(match row.get_ref(at)? {
                ValueRef::Null => Cell::Null,
                ValueRef::Integer(int) => Cell::Int(int),
                other => {
                    let start = text.len();
                    text.push_str(other.as_str()?);
                    Cell::Text(start..text.len())
                }
            });
        }
        Ok(Self {
            names: names.clone(),
            cells,
            text,
        })
    }

    fn cell(&self, column: &str) -> sqlx::Result<&Cell> {
        let at = self.names.iter().position(|name| **name == *column);
        at.map(|at| &self.cells[at])
            .ok_or_else(|| sqlx::Error::ColumnNotFound(column.to_owned()))
    }

    pub fn text(&self, column: &str) -> sqlx::Result<Option<&str>> {
        match self.cell(column)? {
            Cell::Null => Ok(None),
            Cell::Text(range) => Ok(Some(&self.text[range.clone()])),
            Cell::Int(_) => Err(sqlx::Error::Decode(
                format!("column {column}: it is no text").into(),
            )),
        }
    }

    pub fn int(&self, column: &str) -> sqlx::Result<Option<i64>> {
        match self.cell(column)? {
            Cell::Null => Ok(None),
            Cell::Int(int) => Ok(Some(*int)),
            Cell::Text(_) => Err(sqlx::Error::Decode(
                format!("column {column}: it is no number").into(),
            )),
        }
    }
}
