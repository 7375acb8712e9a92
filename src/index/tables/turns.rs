//! Which commits are being sent, on any replica. `commit/turn.rs` has the protocol.

use std::sync::LazyLock;

use crate::index::Index;
use crate::index::sql::{int, query, text, time};
use crate::index::versions::token_of;
use crate::model::{CommitId, Millis, Result, Version};

/// What a commit has announced. Two may be sent at once if their numbers add up to no more than 2.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sending {
    NotYet = 0,
    Shared = 1,
    Alone = 2,
}

pub struct Turn {
    /// The oldest commit in the way.
    pub rival: Option<CommitId>,
    /// The Index's, at a moment when the asking commit was in the ledger.
    pub version: Version,
}

/// `|| ''` keeps the planner on the few unsettled entries, off a table's or the ledger's whole history.
static SELECT: LazyLock<String> = LazyLock::new(|| {
    format!(
        "SELECT s.version, {} AS token, (SELECT MIN(commit_id || '') FROM dataset_transactions \
         WHERE settled_at IS NULL AND sending + $2 > 2 AND commit_id <> $1 AND deadline > $3 \
         AND dataset_id || '' IN (SELECT dataset_id FROM dataset_transactions WHERE commit_id = $1)) AS rival \
         FROM index_state s",
        token_of("s.version")
    )
});

impl Index {
    /// An announcement need not outlast a crash of the database, which takes longer than a commit.
    pub async fn announce(&self, commit: CommitId, sending: Sending) -> Result<()> {
        let update = "UPDATE dataset_transactions SET sending = $1 WHERE commit_id = $2";
        self.run(self.database.execute_unsynced(query(update, [int(sending as i64), text(commit)])))
            .await
            .map(drop)
    }

    /// Looks for unsettled commits to the same datasets, which cannot be sent beside this one, and whose deadline is
    /// after `since`.
    pub async fn turn(&self, commit: CommitId, sending: Sending, since: Millis) -> Result<Turn> {
        let select = query(&SELECT, [text(commit), int(sending as i64), time(since)]);
        self.select_one(select, |row| {
            Ok(Turn {
                rival: row.maybe("rival")?,
                version: Version { number: row.int("version")?, token: row.int("token")? },
            })
        })
        .await
    }
}
