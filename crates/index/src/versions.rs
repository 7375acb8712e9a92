//! The Index's history, by which a replica tells whether the Index has gone on from its snapshot or
//! gone back.

use icefront_core::snapshot::Version;

use crate::sql::{Query, Row, int, query, random_token};

/// The most changes that a replica catches up with. Further behind, it loads every record afresh.
const MAX_BEHIND: i64 = 20_000;

/// Reads the version from a row that has `index_state`'s `last_version` and `last_token`.
pub fn read(row: &Row) -> sqlx::Result<Version> {
    Ok(Version {
        number: row.int("last_version")?,
        token: row.int("last_token")?,
    })
}

/// Returns the statement by which a writer takes the version's lock, until its transaction ends.
pub fn lock() -> Query {
    query("UPDATE index_state SET last_version = last_version", [])
}

/// Returns a new version with this number, and the statements that make it the latest.
pub fn next(number: i64) -> (Version, Vec<Query>) {
    let token = random_token();
    let update = "UPDATE index_state SET last_version = $1, last_token = $2";
    let insert = "INSERT INTO index_versions (version, token) VALUES ($1, $2)";
    let statements = vec![
        query(update, [int(number), int(token)]),
        query(insert, [int(number), int(token)]),
    ];
    (Version { number, token }, statements)
}

/// Where the Index is, as seen from a snapshot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Same,
    /// It has gone on, and the log of changes leads there.
    Ahead,
    /// It has gone on, further than the log of changes reaches or is worth reading.
    FarAhead,
    /// The snapshot is not in its past: it was restored, or failed over to a standby that lagged.
    WentBack,
}

/// Returns the query that [`read_position`] reads the answer to.
pub fn select_position(known: Version) -> Query {
    let select = "SELECT last_version, last_token, changes_after, \
        (SELECT token FROM index_versions WHERE version = $1) AS known_token, \
        (SELECT COUNT(*) FROM (SELECT 1 FROM changes WHERE version > $1 \
            ORDER BY version LIMIT $2) newer) AS behind \
        FROM index_state";
    query(select, [int(known.number), int(MAX_BEHIND)])
}

/// Reads the Index's version, and where that is as seen from the version `known`.
pub fn read_position(row: &Row, known: Version) -> sqlx::Result<(Version, Position)> {
    let now = read(row)?;
    let position = if now == known {
        Position::Same
    } else if known.number < row.int("changes_after")? {
        Position::FarAhead
    } else if known.number < now.number && row.maybe_int("known_token")? == Some(known.token) {
        if row.int("behind")? < MAX_BEHIND {
            Position::Ahead
        } else {
            Position::FarAhead
        }
    } else {
        Position::WentBack
    };
    Ok((now, position))
}
