//! The ledger's verdicts on overdue commits, and its watch on those that may still land.
//!
//! The gateway's `commit` decides the verdicts, and this file stores them.

use icefront_core::catalog::{ChangeId, CommitId, ObjectId};
use icefront_core::error::Result;
use icefront_core::feed::FeedEntry;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::time::Millis;

use super::feed::{self, micros};
use super::ledger::{MAY_STILL_LAND, read, select};
use super::{details, last_intents};
use crate::Index;
use crate::database::{Durability, Transaction};
use crate::sql::{Query, Value, query, text, time};

/// How many watched commits one round of the reconciler takes.
const BATCH: usize = 100;

/// What a look at the upstream says of an overdue commit that was not found there.
pub enum Conclusion {
    /// There is proof that it has not landed and cannot.
    Rejected,
    /// It had not landed, and still may. With `absent_at`, its dataset's later changes stay out of
    /// the feed until it has been looked for again.
    Absent {
        next_look: Millis,
        absent_at: Option<Millis>,
    },
    /// It may have landed. It has a `next_look` if it may also still do so.
    Uncertain { next_look: Option<Millis> },
}

impl Conclusion {
    pub fn status(&self) -> CommitStatus {
        match self {
            Self::Rejected => CommitStatus::Rejected,
            Self::Absent { .. } | Self::Uncertain { .. } => CommitStatus::Unverifiable,
        }
    }

    /// Returns the statement that stores it, unless the commit has been settled or sent again since
    /// `seen` was read.
    fn store(&self, seen: &LedgerEntry) -> Query {
        let update = "UPDATE dataset_transactions SET status = $1, released = $2, watch_at = $3, \
            settled_at = CASE WHEN status = $1 THEN settled_at ELSE $4 END \
            WHERE commit_id = $5 AND status = $6 AND deadline = $7 \
            AND (settled_at IS NULL OR watch_at IS NOT NULL)";
        let (released, next_look) = match *self {
            Self::Rejected => (text(seen.commit), None),
            Self::Absent { next_look, .. } => (text(""), Some(next_look)),
            Self::Uncertain { next_look } => (text(""), next_look),
        };
        let values = [
            text(self.status()),
            released,
            time(next_look),
            time(Millis::now()),
            text(seen.commit),
            text(seen.status),
            time(seen.deadline),
        ];
        query(update, values)
    }
}

/// Returns the `once_key` of a commit that competes with the watched `holder` of `key`, so that at
/// most one of them lands.
pub fn competing_once_key(holder: CommitId, key: &str) -> String {
    format!("{holder}:{key}")
}

/// Returns the statement that gives a rejected commit's `once_key` to the commit that has its
/// [`competing_once_key`].
fn pass_on_once_key(rejected: CommitId) -> Query {
    let update = "UPDATE dataset_transactions SET once_key = SUBSTR(once_key, LENGTH($1) + 2) \
        WHERE once_key IN \
        (SELECT commit_id || ':' || once_key FROM dataset_transactions WHERE commit_id = $1)";
    query(update, [text(rejected)])
}

/// Returns the statements that put an uncertain copy of a commit's changes into the feed, and mark
/// as stale the details that it may have changed.
async fn publish_as_uncertain(
    transaction: &mut Transaction,
    entries: &[LedgerEntry],
) -> sqlx::Result<Vec<Query>> {
    let commit = entries[0].commit;
    let select = "SELECT place, entry FROM feed_queue WHERE commit_id = $1 AND announced = 0";
    let not_yet_copied = transaction.fetch(query(select, [text(commit)])).await?;

    let mut statements = Vec::new();
    for row in not_yet_copied {
        // The change itself stays in the queue, in case it is yet found to have landed.
        let copy = FeedEntry {
            id: ChangeId::generate(),
            uncertain: true,
            ..row.json("entry")?
        };
        statements.push(feed::enqueue_at(row.int("place")?, &copy));
    }
    let update = "UPDATE feed_queue SET announced = 1, absent_at = NULL WHERE commit_id = $1";
    statements.push(query(update, [text(commit)]));

    for entry in entries.iter().filter(|entry| entry.evidence.reshapes) {
        statements.push(details::mark_stale(entry.dataset, Millis::now()));
    }
    Ok(statements)
}

impl Index {
    /// Returns the entries of the watched commits whose time has come, or for which a change in the
    /// feed waits. Each commit's are together.
    pub async fn due_watches(&self) -> Result<Vec<LedgerEntry>> {
        let status = feed::of_commit("status");
        let newest_ready = format!(
            "SELECT dataset_id, MAX(place) AS place FROM feed_queue q \
             WHERE commit_id IS NULL OR {status} = 'committed' GROUP BY dataset_id"
        );
        let blocking_feed = format!(
            "SELECT w.commit_id FROM feed_queue w \
             JOIN ({newest_ready}) newest ON newest.dataset_id = w.dataset_id \
             WHERE w.absent_at <= newest.place"
        );
        let by_time = format!(
            "SELECT commit_id FROM dataset_transactions WHERE watch_at <= $1 \
             ORDER BY watch_at LIMIT {BATCH}"
        );
        let due = select(&format!(
            "commit_id IN (SELECT commit_id FROM ({by_time}) by_time UNION {blocking_feed}) \
             AND watch_at IS NOT NULL ORDER BY commit_id, part"
        ));
        self.select(query(&due, [time(Millis::now())]), read).await
    }

    /// Stores a conclusion about a commit, with all that follows from it. Returns false if
    /// `entries` were out of date.
    pub async fn conclude(&self, entries: &[LedgerEntry], conclusion: &Conclusion) -> Result<bool> {
        let commit = entries[0].commit;
        let conclude = async {
            let mut transaction = self.database.begin_write(Durability::Synced).await?;
            let stored = transaction.run(vec![conclusion.store(&entries[0])]).await?;
            if stored[0].changed == 0 {
                return Ok(false);
            }

            let statements = match conclusion {
                Conclusion::Rejected => vec![pass_on_once_key(commit)],
                Conclusion::Absent { absent_at, .. } => {
                    let update = "UPDATE feed_queue SET absent_at = $1 WHERE commit_id = $2";
                    let absent_at = absent_at.map_or(Value::Int(None), micros);
                    vec![query(update, [absent_at, text(commit)])]
                }
                Conclusion::Uncertain { .. } => {
                    publish_as_uncertain(&mut transaction, entries).await?
                }
            };
            transaction.commit(statements).await?;
            Ok(true)
        };
        self.run(conclude).await
    }

    /// Puts off the next look for a watched commit.
    pub async fn postpone_watch(&self, commit: CommitId, next_look: Millis) -> Result<()> {
        let update = "UPDATE dataset_transactions SET watch_at = $1 WHERE commit_id = $2 \
            AND watch_at IS NOT NULL";
        self.execute(query(update, [time(next_look), text(commit)]))
            .await?;
        Ok(())
    }

    /// Makes the reconciler look for a dataset's watched commits in its next round. Returns whether
    /// any commit to the dataset may still land.
    pub async fn wake_watches(&self, dataset: ObjectId) -> Result<bool> {
        let update = format!(
            "UPDATE dataset_transactions SET watch_at = CASE WHEN watch_at IS NOT NULL THEN 0 END \
             WHERE dataset_id = $1 AND {MAY_STILL_LAND}"
        );
        Ok(self.execute(query(&update, [text(dataset)])).await? > 0)
    }

    /// Makes a watched commit pending again, to be sent until `deadline`. Returns false if it is
    /// not watched.
    pub async fn reopen(&self, entries: &[LedgerEntry], deadline: Millis) -> Result<bool> {
        let update = "UPDATE dataset_transactions \
            SET status = 'pending', settled_at = NULL, watch_at = NULL, sending = 0, \
            deadline = $1 WHERE commit_id = $2 AND watch_at IS NOT NULL";
        let datasets: Vec<_> = entries.iter().map(|entry| entry.dataset).collect();
        let mut statements = last_intents::mark_busy(&datasets);
        statements.push(query(update, [time(deadline), text(entries[0].commit)]));
        let counts = self.execute_all(statements, Durability::Synced).await?;
        self.leases.note_busy(&datasets);
        Ok(counts.last().is_some_and(|count| *count > 0))
    }

    /// Returns the entry that has this `once_key`, if its commit is watched.
    pub async fn watched_holder(&self, once_key: &str) -> Result<Option<LedgerEntry>> {
        let holder = select("once_key = $1 AND released = '' AND watch_at IS NOT NULL");
        self.select_optional(query(&holder, [text(once_key)]), read)
            .await
    }
}
