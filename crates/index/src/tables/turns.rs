//! Which commits are being sent, on any replica. `commit/turn.rs` has the protocol.

use std::sync::LazyLock;

use icefront_core::catalog::{CommitId, ObjectId};
use icefront_core::error::Result;
use icefront_core::snapshot::Version;
use icefront_core::time::Millis;

use super::freshness::{self, TableVersion};
use crate::sql::{int, maybe_text, only, query, text, time};
use crate::{Index, versions};

/// What a commit has announced. Two may be sent at once if their numbers add up to no more than 2.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LockMode {
    NotYet = 0,
    Shared = 1,
    Alone = 2,
}

pub struct TableLock {
    /// The oldest commit in the way.
    pub blocker: Option<CommitId>,
    /// The Index's, at a moment when the asking commit was in the ledger.
    pub version: Version,
    /// The calm that the table will be in once this commit is settled, if no other commit to it is open or comes.
    pub calm: Option<TableVersion>,
}

/// `|| ''` keeps the planner on the few unsettled entries, off a table's or the ledger's whole history.
fn select(calm: &str) -> String {
    format!(
        "SELECT last_version, last_token, (SELECT MIN(commit_id || '') FROM dataset_transactions \
         WHERE settled_at IS NULL AND sending + $2 > 2 AND commit_id <> $1 AND deadline > $3 \
         AND dataset_id || '' IN (SELECT dataset_id FROM dataset_transactions WHERE commit_id = $1)) AS rival, {calm}"
    )
}

static PLAIN: LazyLock<String> = LazyLock::new(|| select("1 AS one FROM index_state s"));
static WITH_CALM: LazyLock<String> = LazyLock::new(|| {
    let calm = freshness::select("$4", "commit_id <> $1");
    select(&format!(
        "revision, last_intent FROM index_state s LEFT JOIN ({calm}) calm ON 1 = 1"
    ))
});

impl Index {
    /// An announcement need not outlast a crash of the database, which takes longer than a commit.
    pub async fn announce(&self, commit: CommitId, sending: LockMode) -> Result<()> {
        let update = "UPDATE dataset_transactions SET sending = $1 WHERE commit_id = $2";
        self.note(commit, query(update, [int(sending as i64), text(commit)]))
            .await
            .map(drop)
    }

    /// Looks for unsettled commits to the same datasets, which cannot be sent beside this one, and whose deadline is
    /// after `since`. `calm_of` is the commit's table, if [`TableLock::calm`] is wanted.
    pub async fn turn(
        &self,
        commit: CommitId,
        sending: LockMode,
        since: Millis,
        calm_of: Option<ObjectId>,
    ) -> Result<TableLock> {
        let statement: &str = if calm_of.is_some() {
            &WITH_CALM
        } else {
            &PLAIN
        };
        let select = || {
            query(
                statement,
                [
                    text(commit),
                    int(sending as i64),
                    time(since),
                    maybe_text(calm_of),
                ],
            )
        };
        let ask = async {
            let rows = match self.database.glance(select) {
                Some(rows) => rows,
                None => self.database.fetch(select()).await?,
            };
            let row = only(&rows)?;
            Ok(TableLock {
                blocker: row.maybe("rival")?,
                version: versions::read(row)?,
                calm: if calm_of.is_some() {
                    freshness::read(row)?
                } else {
                    None
                },
            })
        };
        self.run(ask).await
    }
}
