//! The table in which serving replicas announce themselves. `leases` has the protocol.

use std::time::Duration;

use uuid::Uuid;

use crate::sql::{Query, Row, Value, int, only, query, text};

const COLUMNS: &str = "id, beat, term, max_staleness, applied";

/// A replica's row.
#[derive(Clone, Copy)]
pub struct Announcement {
    pub replica: Uuid,
    /// Grows with each write of the row.
    pub beat: i64,
    /// For how long after it has sent a poll the replica may go by the answer.
    pub term: Duration,
    /// For how long it goes on serving reads once it cannot reach the Index.
    pub max_staleness: Duration,
    /// It has applied every version up to this one.
    pub applied: i64,
}

fn millis(duration: Duration) -> Value {
    int(i64::try_from(duration.as_millis()).unwrap_or(i64::MAX))
}

/// Reads a column of milliseconds. `NULL` is none.
pub fn read_duration(row: &Row, column: &str) -> sqlx::Result<Duration> {
    let millis = row.maybe_int(column)?.unwrap_or(0);
    Ok(Duration::from_millis(millis.unsigned_abs()))
}

/// Returns the statement that stores a replica's row. One that arrives after a later one does
/// nothing.
pub fn upsert(own: &Announcement) -> Query {
    let upsert = format!(
        "INSERT INTO replicas ({COLUMNS}) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) \
         DO UPDATE SET beat = $2, term = $3, applied = $5 WHERE replicas.beat < $2"
    );
    let values = [
        text(own.replica),
        int(own.beat),
        millis(own.term),
        millis(own.max_staleness),
        int(own.applied),
    ];
    query(&upsert, values)
}

pub fn delete(replica: Uuid) -> Query {
    query("DELETE FROM replicas WHERE id = $1", [text(replica)])
}

pub fn delete_if_unchanged(seen: &Announcement) -> Query {
    let delete = "DELETE FROM replicas WHERE id = $1 AND beat = $2";
    query(delete, [text(seen.replica), int(seen.beat)])
}

pub fn select_others(own: Uuid) -> Query {
    let select = format!("SELECT {COLUMNS} FROM replicas WHERE id <> $1");
    query(&select, [text(own)])
}

pub fn read(row: &Row) -> sqlx::Result<Announcement> {
    Ok(Announcement {
        replica: row.parse("id")?,
        beat: row.int("beat")?,
        term: read_duration(row, "term")?,
        max_staleness: read_duration(row, "max_staleness")?,
        applied: row.int("applied")?,
    })
}

/// Returns a query for every replica, and for the number of the last sweep.
pub fn select_with_last_sweep() -> Query {
    let select =
        format!("SELECT last_sweep, {COLUMNS} FROM sweep_state LEFT JOIN replicas ON 1 = 1");
    query(&select, [])
}

pub fn read_with_last_sweep(rows: &[Row]) -> sqlx::Result<(Vec<Announcement>, i64)> {
    let mut replicas = Vec::new();
    for row in rows {
        if row.maybe_int("beat")?.is_some() {
            replicas.push(read(row)?);
        }
    }
    Ok((replicas, only(rows)?.int("last_sweep")?))
}
