//! The Index's history, by which a replica tells whether the Index has gone on from its snapshot or gone back.

use std::sync::LazyLock;

use uuid::Uuid;

use super::sql::{Query, Row, int, query};
use crate::model::Version;

/// An SQL expression for the token of the version with this number.
pub fn token_of(number: &str) -> String {
    format!("COALESCE((SELECT token FROM index_versions WHERE index_versions.version = {number}), 0)")
}

/// The version after this one, and the statement that stores its token.
pub fn next(base: Version) -> (Version, Query) {
    let next = Version { number: base.number + 1, token: Uuid::new_v4().as_u64_pair().1.cast_signed() };
    let insert = "INSERT INTO index_versions (version, token) VALUES ($1, $2) ON CONFLICT (version) DO UPDATE SET token = $2";
    (next, query(insert, [int(next.number), int(next.token)]))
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

/// The question that [`standing`] reads the answer to. `taken` is 1 for a writer that has already taken the next
/// number, and else 0.
pub fn select(known: Version, taken: i64) -> Query {
    static SELECT: LazyLock<String> = LazyLock::new(|| {
        let (token, known_token) = (token_of("s.version - $2"), token_of("$1"));
        format!(
            "SELECT s.version - $2 AS number, changes_after, {token} AS token, {known_token} AS known_token FROM index_state s"
        )
    });
    query(&SELECT, [int(known.number), int(taken)])
}

/// Returns the Index's version too.
pub fn standing(row: &Row, known: Version) -> sqlx::Result<(Version, Standing)> {
    let now = Version { number: row.int("number")?, token: row.int("token")? };
    let standing = if now == known {
        Standing::Same
    } else if known.number < row.int("changes_after")? {
        Standing::FarAhead
    } else if known.number < now.number && row.int("known_token")? == known.token {
        Standing::Ahead(now)
    } else {
        Standing::WentBack
    };
    Ok((now, standing))
}
