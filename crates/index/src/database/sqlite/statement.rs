//! Statements on one connection, and their rows. All of this blocks.

use std::io;

use rusqlite::{Connection, Statement, ffi};

use super::row::SqliteRow;
use crate::database::Durability;
use crate::sql::{Query, Row, Value};

fn run<T>(
    connection: &Connection,
    query: &Query,
    step: impl FnOnce(&mut Statement<'_>) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    // To SQLite `$2` is a name, and `?2` the second value.
    let text = query.statement.replace('$', "?");
    let (mut cached, mut single);
    let statement = if query.recurs {
        cached = connection.prepare_cached(&text)?;
        &mut *cached
    } else {
        single = connection.prepare(&text)?;
        &mut single
    };
    for (at, value) in (1..=statement.parameter_count()).zip(&query.values) {
        match value {
            Value::Text(text) => statement.raw_bind_parameter(at, text)?,
            Value::Secret(text) => statement.raw_bind_parameter(at, text)?,
            Value::Int(int) => statement.raw_bind_parameter(at, int)?,
        }
    }
    step(statement)
}

pub fn execute(connection: &Connection, query: &Query) -> rusqlite::Result<u64> {
    run(connection, query, |statement| {
        Ok(statement.raw_execute()? as u64)
    })
}

pub fn fetch(connection: &Connection, query: &Query) -> rusqlite::Result<Vec<Row>> {
    let mut all = Vec::new();
    let keep = |rows| {
        all = rows;
        true
    };
    in_chunks(connection, query, usize::MAX, keep).map(|()| all)
}

/// Gives `take` up to `size` rows at a time, for as long as it wants more.
pub fn in_chunks(
    connection: &Connection,
    query: &Query,
    size: usize,
    mut take: impl FnMut(Vec<Row>) -> bool,
) -> rusqlite::Result<()> {
    run(connection, query, |statement| {
        let names = statement.column_names().map(Box::from).collect();
        let mut rows = statement.raw_query();
        let mut chunk = Vec::new();
        while let Some(row) = rows.next()? {
            chunk.push(Row::Sqlite(SqliteRow::copy(row, &names)?));
            if chunk.len() == size && !take(std::mem::take(&mut chunk)) {
                return Ok(());
            }
        }
        take(chunk);
        Ok(())
    })
}

pub fn begin_write(connection: &Connection, durability: Durability) -> rusqlite::Result<()> {
    connection.execute_batch(match durability {
        Durability::Synced => "PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
        Durability::Unsynced => "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
    })
}

pub fn commit(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch("COMMIT")
}

/// A write that could not reach the disk stored nothing, like one that found it full.
pub fn failure(error: rusqlite::Error) -> sqlx::Error {
    let kind = match error.sqlite_error().map(|error| error.extended_code) {
        Some(ffi::SQLITE_FULL | ffi::SQLITE_IOERR_WRITE) => io::ErrorKind::StorageFull,
        _ => io::ErrorKind::Other,
    };
    sqlx::Error::Io(io::Error::new(kind, error))
}
