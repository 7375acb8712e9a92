//! The Index's history, by which a replica tells whether the Index has gone on from its snapshot or gone back.

use icefront_core::snapshot::Version;
use uuid::Uuid;

use crate::sql::{Query, Row, int, query};

/// The version in a row that has `index_state`'s `last_version` and `last_token`.
pub fn read(row: &Row) -> sqlx::Result<Version> {
    Ok(Version {
        number: row.int("last_version")?,
        token: row.int("last_token")?,
    })
}

/// The statement by which a writer takes the version's lock, until its transaction ends.
pub fn locking() -> Query {
    query("UPDATE index_state SET last_version = last_version", [])
}

/// A new version with this number, and the statements that make it the latest.
pub fn next(number: i64) -> (Version, [Query; 2]) {
    let next = Version {
        number,
        token: Uuid::new_v4().as_u64_pair().1.cast_signed(),
    };
    let statements = [
        "UPDATE index_state SET last_version = $1, last_token = $2",
        "INSERT INTO index_versions (version, token) VALUES ($1, $2)",
    ];
    (
        next,
        statements.map(|statement| query(statement, [int(next.number), int(next.token)])),
    )
}

/// Where the Index stands, seen from a snapshot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Same,
    /// It has gone on to this version, and the log of changes leads there.
    Ahead(Version),
    /// It has gone on, further than the log of changes reaches.
    FarAhead,
    /// The snapshot is not in its past: it was restored, or failed over to a standby that lagged.
    WentBack,
}

/// The question that [`standing`] reads the answer to.
pub fn select(known: Version) -> Query {
    let select = "SELECT last_version, last_token, changes_after, \
        (SELECT token FROM index_versions WHERE version = $1) AS known_token FROM index_state";
    query(select, [int(known.number)])
}

/// Returns the Index's version too.
pub fn standing(row: &Row, known: Version) -> sqlx::Result<(Version, Standing)> {
    let now = read(row)?;
    let standing = if now == known {
        Standing::Same
    } else if known.number < row.int("changes_after")? {
        Standing::FarAhead
    } else if known.number < now.number && row.maybe_int("known_token")? == Some(known.token) {
        Standing::Ahead(now)
    } else {
        Standing::WentBack
    };
    Ok((now, standing))
}
