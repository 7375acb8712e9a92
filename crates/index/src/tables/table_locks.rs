//! Table locks: which commits are being sent to the upstream, on any replica.
//!
//! A lock is a mode on a commit's open ledger entries. The protocol is in the gateway's `commit`.

use std::sync::LazyLock;

use icefront_core::catalog::{CommitId, ObjectId};
use icefront_core::error::Result;
use icefront_core::snapshot::Version;
use icefront_core::time::Millis;

use super::freshness::{self, TableVersion};
use super::ledger::OPEN;
use crate::sql::{int, maybe_text, only, query, text, time};
use crate::{Index, versions};

/// How a commit locks its tables. Two commits may be sent at once if their numbers add up to no
/// more than 2.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LockMode {
    /// It is waiting, and blocks nothing.
    Waiting = 0,
    /// It may be sent beside other commits in this mode.
    Shared = 1,
    /// It must be sent alone.
    Exclusive = 2,
}

/// What the Index says to a commit that asks whether it may be sent.
pub struct TableLock {
    /// The oldest commit whose lock conflicts with the asking commit's.
    pub blocker: Option<CommitId>,
    /// The Index's version, at a moment when the asking commit was in the ledger.
    pub version: Version,
    /// The version that the table will have once this commit is settled, if no other commit to it
    /// is open or comes.
    pub table_version: Option<TableVersion>,
}

/// Returns a query for the oldest commit that blocks the commit `$1` in the mode `$2`, among those
/// whose deadline is after `$3`.
fn select_blocker() -> String {
    format!(
        "SELECT MIN(commit_id) FROM dataset_transactions \
         WHERE {OPEN} AND sending + $2 > 2 AND commit_id <> $1 AND deadline > $3 \
         AND dataset_id IN (SELECT dataset_id FROM dataset_transactions WHERE commit_id = $1)"
    )
}

static SELECT_LOCK: LazyLock<String> = LazyLock::new(|| {
    let blocker = select_blocker();
    format!("SELECT last_version, last_token, ({blocker}) AS blocker FROM index_state")
});

static SELECT_LOCK_AND_TABLE_VERSION: LazyLock<String> = LazyLock::new(|| {
    let blocker = select_blocker();
    let table_version = freshness::select_table_versions("$4", "commit_id <> $1");
    format!(
        "SELECT last_version, last_token, ({blocker}) AS blocker, revision, last_intent \
         FROM index_state s LEFT JOIN ({table_version}) table_version ON 1 = 1"
    )
});

impl Index {
    /// Sets the mode of a commit's lock. This does not wait for the disk, since a crash of the
    /// database takes longer than a commit.
    pub async fn set_lock_mode(&self, commit: CommitId, mode: LockMode) -> Result<()> {
        let update = "UPDATE dataset_transactions SET sending = $1 WHERE commit_id = $2";
        self.update_entries(commit, query(update, [int(mode as i64), text(commit)]))
            .await?;
        Ok(())
    }

    /// Looks for open commits to the same datasets which cannot be sent beside this one, and whose
    /// deadline is after `since`. `table` is the commit's table, if [`TableLock::table_version`] is wanted.
    pub async fn check_table_lock(
        &self,
        commit: CommitId,
        mode: LockMode,
        since: Millis,
        table: Option<ObjectId>,
    ) -> Result<TableLock> {
        let statement: &str = match table {
            Some(_) => &SELECT_LOCK_AND_TABLE_VERSION,
            None => &SELECT_LOCK,
        };
        let select = || {
            let values = [
                text(commit),
                int(mode as i64),
                time(since),
                maybe_text(table),
            ];
            query(statement, values)
        };

        let check = async {
            let rows = match self.database.try_fetch_now(select) {
                Some(rows) => rows,
                None => self.database.fetch(select()).await?,
            };
            let row = only(&rows)?;
            let table_version = match table {
                Some(_) => freshness::read_table_version(row)?,
                None => None,
            };
            Ok(TableLock {
                blocker: row.maybe("blocker")?,
                version: versions::read(row)?,
                table_version,
            })
        };
        self.run(check).await
    }
}
