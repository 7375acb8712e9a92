//! The ledger's verdicts on overdue commits, and its watch on those that may still land. `commit/watch.rs` decides them.

use icefront_core::catalog::{ChangeId, CommitId, ObjectId};
use icefront_core::error::Result;
use icefront_core::feed::FeedEntry;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::time::Millis;

use super::feed::{self, micros};
use super::ledger::{read, select};
use super::{details, intents};
use crate::Index;
use crate::database::Durability;
use crate::sql::{Query, Value, query, text, time};

/// How many watched commits one round of the reconciler takes.
const BATCH: usize = 100;

/// What a look at the upstream says of an overdue commit that was not found there.
pub enum Conclusion {
    /// There is proof that it has not landed and cannot.
    Rejected,
    /// It had not landed, and still may. With `absent_at`, its dataset's later changes stay out of the feed until
    /// it has been looked for again.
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

    /// The statement that stores it, unless the commit has been settled or sent again since `seen` was read.
    fn storing(&self, seen: &LedgerEntry) -> Query {
        let update = "UPDATE dataset_transactions SET status = $1, released = $2, watch_at = $3, \
            settled_at = CASE WHEN status = $1 THEN settled_at ELSE $4 END \
            WHERE commit_id = $5 AND status = $6 AND deadline = $7 AND (settled_at IS NULL OR watch_at IS NOT NULL)";
        let (released, next_look) = match *self {
            Self::Rejected => (text(seen.commit), None),
            Self::Absent { next_look, .. } => (text(""), Some(next_look)),
            Self::Uncertain { next_look } => (text(""), next_look),
        };
        let verdict = [
            text(self.status()),
            released,
            time(next_look),
            time(Millis::now()),
        ];
        query(
            update,
            verdict
                .into_iter()
                .chain([text(seen.commit), text(seen.status), time(seen.deadline)]),
        )
    }
}

/// The `once_key` of a commit that competes with the watched `holder` of `key`, so that at most one of them lands.
pub fn rival_once_key(holder: CommitId, key: &str) -> String {
    format!("{holder}:{key}")
}

/// The statement that gives a rejected commit's `once_key` to the commit that has its [`rival_once_key`].
fn passing_on_once_key(rejected: CommitId) -> Query {
    let update = "UPDATE dataset_transactions SET once_key = SUBSTR(once_key, LENGTH($1) + 2) \
        WHERE once_key IN (SELECT commit_id || ':' || once_key FROM dataset_transactions WHERE commit_id = $1)";
    query(update, [text(rejected)])
}

/// The statement that has a dataset's watched commits looked for before any of its later changes goes into the feed.
pub(super) fn doubting_absences(dataset: ObjectId) -> Query {
    let update =
        "UPDATE feed_queue SET absent_at = place WHERE absent_at IS NOT NULL AND dataset_id = $1";
    query(update, [text(dataset)])
}

impl Index {
    /// The entries of the watched commits whose time has come, or for which a change in the feed waits. Each commit's
    /// are together.
    pub async fn due_watches(&self) -> Result<Vec<LedgerEntry>> {
        let status = feed::of_commit("status");
        let in_the_way = format!(
            "SELECT w.commit_id FROM feed_queue w JOIN (SELECT dataset_id, MAX(place) AS place FROM feed_queue q \
             WHERE commit_id IS NULL OR {status} = 'committed' GROUP BY dataset_id) newest ON newest.dataset_id = w.dataset_id \
             WHERE w.absent_at <= newest.place"
        );
        let by_time = format!(
            "SELECT commit_id FROM dataset_transactions WHERE watch_at <= $1 ORDER BY watch_at LIMIT {BATCH}"
        );
        let due = select(&format!(
            "commit_id IN (SELECT commit_id FROM ({by_time}) by_time UNION {in_the_way}) AND watch_at + 0 >= 0 \
             ORDER BY commit_id, part"
        ));
        self.select(query(&due, [time(Millis::now())]), read).await
    }

    /// Stores a conclusion about a commit, with all that follows from it. False if `entries` were out of date.
    pub async fn conclude(&self, entries: &[LedgerEntry], conclusion: &Conclusion) -> Result<bool> {
        let commit = entries[0].commit;
        let conclude = async {
            let mut transaction = self.database.begin_write().await?;
            if transaction.execute(conclusion.storing(&entries[0])).await? == 0 {
                return Ok(false);
            }
            let mut statements = Vec::new();
            match conclusion {
                Conclusion::Rejected => statements.push(passing_on_once_key(commit)),
                Conclusion::Absent { absent_at, .. } => {
                    let update = "UPDATE feed_queue SET absent_at = $1 WHERE commit_id = $2";
                    statements.push(query(
                        update,
                        [absent_at.map_or(Value::Int(None), micros), text(commit)],
                    ));
                }
                Conclusion::Uncertain { .. } => {
                    let unannounced = "SELECT place, entry FROM feed_queue WHERE commit_id = $1 AND announced = 0";
                    for row in transaction
                        .fetch(query(unannounced, [text(commit)]))
                        .await?
                    {
                        // The change itself stays in the queue, in case it is yet found to have landed.
                        let copy = FeedEntry {
                            id: ChangeId::generate(),
                            uncertain: true,
                            ..row.json("entry")?
                        };
                        statements.push(feed::queueing_at(row.int("place")?, &copy));
                    }
                    let update = "UPDATE feed_queue SET announced = 1, absent_at = NULL WHERE commit_id = $1";
                    statements.push(query(update, [text(commit)]));
                    let reshaped = entries.iter().filter(|entry| entry.evidence.reshapes);
                    statements.extend(
                        reshaped.map(|entry| details::marking_stale(entry.dataset, Millis::now())),
                    );
                }
            }
            for statement in statements {
                transaction.execute(statement).await?;
            }
            transaction.commit().await.map(|()| true)
        };
        self.run(conclude).await
    }

    /// Puts off the next look for a watched commit.
    pub async fn postpone_watch(&self, commit: CommitId, next_look: Millis) -> Result<()> {
        let update = "UPDATE dataset_transactions SET watch_at = $1 WHERE commit_id = $2 AND watch_at IS NOT NULL";
        self.execute(query(update, [time(next_look), text(commit)]))
            .await
            .map(drop)
    }

    /// Has the watched commits to a dataset looked for in the next round. True if any commit to it may still land.
    pub async fn wake_watches(&self, dataset: ObjectId) -> Result<bool> {
        let update = "UPDATE dataset_transactions SET watch_at = CASE WHEN watch_at IS NOT NULL THEN 0 END \
            WHERE dataset_id = $1 AND (watch_at IS NOT NULL OR settled_at IS NULL)";
        Ok(self.execute(query(update, [text(dataset)])).await? > 0)
    }

    /// Makes a watched commit pending again, to be sent until `deadline`. False if it is not watched.
    pub async fn reopen(&self, entries: &[LedgerEntry], deadline: Millis) -> Result<bool> {
        let update = "UPDATE dataset_transactions SET status = 'pending', settled_at = NULL, watch_at = NULL, sending = 0, \
            deadline = $1 WHERE commit_id = $2 AND watch_at IS NOT NULL";
        let mut statements = intents::endings(entries.iter().map(|entry| entry.dataset));
        statements.push(query(update, [time(deadline), text(entries[0].commit)]));
        let counts = self.execute_all(statements, Durability::Synced).await?;
        Ok(counts.last().is_some_and(|count| *count > 0))
    }

    /// The entry that has this `once_key`, if its commit is watched.
    pub async fn watched_holder(&self, once_key: &str) -> Result<Option<LedgerEntry>> {
        let holder = select("once_key = $1 AND released = '' AND watch_at + 0 >= 0");
        Ok(self
            .select(query(&holder, [text(once_key)]), read)
            .await?
            .pop())
    }
}
