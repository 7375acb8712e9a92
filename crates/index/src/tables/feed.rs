//! The feed. A change is queued in the transaction that makes it, or that records its commit's intent. Any replica then
//! gives positions to those that are known to have taken effect, and that no unsettled commit to their dataset precedes.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use icefront_core::catalog::{CommitId, ObjectId};
use icefront_core::error::Result;
use icefront_core::feed::{Cursor, FeedEntry, Published};
use icefront_core::time::Millis;

use crate::Index;
use crate::database::Durability;
use crate::sql::{Conditions, Query, Row, Value, int, json, maybe_text, query, text};

const BATCH: usize = 5000;

/// An SQL expression for a column of the ledger's entry for the queued change `q`. As a join it could read the whole ledger.
pub(super) fn of_commit(column: &str) -> String {
    format!(
        "(SELECT {column} FROM dataset_transactions t WHERE t.commit_id = q.commit_id AND t.part = 0)"
    )
}

/// An open commit holds back its dataset's later changes, and a watched one those that came after the last look for it.
/// A table that a commit creates is not there for readers until its record says so.
static READY: LazyLock<String> = LazyLock::new(|| {
    let status = of_commit("status");
    let state = "COALESCE((SELECT state FROM datasets d WHERE d.id = q.dataset_id), '')";
    let holds_from = format!(
        "CASE {status} WHEN 'pending' THEN place WHEN 'unknown' THEN place WHEN 'unverifiable' THEN absent_at END"
    );
    format!(
        "SELECT q.* FROM feed_queue q LEFT JOIN (SELECT dataset_id, MIN({holds_from}) AS place FROM feed_queue q \
         WHERE commit_id IS NOT NULL GROUP BY dataset_id) held ON held.dataset_id = q.dataset_id \
         WHERE (held.place IS NULL OR q.place < held.place) AND (q.awaits_hold = 0 OR {state} <> 'held') \
         AND (q.commit_id IS NULL OR ({status} = 'committed' AND {state} <> 'creating')) \
         ORDER BY q.place, q.id LIMIT {BATCH}"
    )
});

/// The changes of commits that will never be known to have landed. The feed has an uncertain copy of any that may have.
static VOID: LazyLock<String> = LazyLock::new(|| {
    let is_void =
        of_commit("status = 'rejected' OR (status = 'unverifiable' AND watch_at IS NULL)");
    format!(
        "SELECT place, id FROM feed_queue q WHERE commit_id IS NOT NULL AND COALESCE({is_void}, TRUE)"
    )
});

pub(super) fn micros(at: Millis) -> Value {
    int(at.0.saturating_mul(1000))
}

/// With a `commit`, it does nothing unless the ledger has that.
pub fn queueing(entry: &FeedEntry, commit: Option<CommitId>) -> Query {
    let insert = "INSERT INTO feed_queue (place, id, workspace_id, dataset_id, commit_id, entry) \
        SELECT COALESCE((SELECT MAX(place) + 1 FROM feed_queue WHERE place >= $1), $1), $2, $3, $4, $5, $6 \
        WHERE $5 IS NULL OR EXISTS (SELECT 1 FROM dataset_transactions WHERE commit_id = $5)";
    let FeedEntry {
        at,
        id,
        workspace,
        dataset,
        ..
    } = entry;
    query(
        insert,
        [
            micros(*at),
            text(id),
            text(workspace),
            text(dataset),
            maybe_text(commit),
            json(entry),
        ],
    )
}

/// For a change that is ready, at the place of another in the queue.
pub(super) fn queueing_at(place: i64, entry: &FeedEntry) -> Query {
    let insert = "INSERT INTO feed_queue (place, id, workspace_id, dataset_id, entry) VALUES ($1, $2, $3, $4, $5)";
    query(
        insert,
        [
            int(place),
            text(entry.id),
            text(entry.workspace),
            text(entry.dataset),
            json(entry),
        ],
    )
}

pub fn requeueing(commit: CommitId) -> Query {
    let update = "UPDATE feed_queue SET place = COALESCE((SELECT MAX(place) + 1 FROM feed_queue WHERE place >= $1), $1) \
        WHERE commit_id = $2";
    query(update, [micros(Millis::now()), text(commit)])
}

fn cursor(row: &Row) -> sqlx::Result<Cursor> {
    Ok(Cursor::after(row.int("seq")?, row.parse("id")?))
}

pub struct FeedFilter<'a> {
    pub positions: RangeInclusive<i64>,
    /// With none, every workspace's.
    pub workspaces: &'a [ObjectId],
    pub dataset: Option<ObjectId>,
    pub newest_first: bool,
    pub limit: usize,
}

impl Index {
    /// Queues a change that is about to be made to a held table. Unless [`Self::settle_held_change`] is called first,
    /// it goes into the feed as uncertain when the hold ends.
    pub async fn queue_held_change(&self, entry: &FeedEntry) -> Result<()> {
        let statements = vec![
            queueing(
                &FeedEntry {
                    uncertain: true,
                    ..entry.clone()
                },
                None,
            ),
            query(
                "UPDATE feed_queue SET awaits_hold = 1 WHERE id = $1",
                [text(entry.id)],
            ),
        ];
        self.execute_all(statements, Durability::Synced)
            .await
            .map(drop)
    }

    /// Says for sure whether that change was made.
    pub async fn settle_held_change(&self, entry: &FeedEntry, was_made: bool) -> Result<()> {
        let statement = if was_made {
            query(
                "UPDATE feed_queue SET awaits_hold = 0, entry = $2 WHERE id = $1",
                [text(entry.id), json(entry)],
            )
        } else {
            query("DELETE FROM feed_queue WHERE id = $1", [text(entry.id)])
        };
        self.execute(statement).await.map(drop)
    }

    /// Gives positions to a batch of what is ready. It writes only if there is something to do.
    pub async fn publish_changes(&self) -> Result<()> {
        static HAS_WORK: LazyLock<String> = LazyLock::new(|| {
            format!(
                "SELECT 1 AS one WHERE EXISTS ({}) OR EXISTS ({})",
                *READY, *VOID
            )
        });
        if self
            .select(query(&HAS_WORK, []), |_| Ok(()))
            .await?
            .is_empty()
        {
            return Ok(());
        }
        let publish = format!(
            "INSERT INTO feed (seq, place, id, workspace_id, dataset_id, entry) \
             SELECT (SELECT head FROM feed_state) + ROW_NUMBER() OVER (ORDER BY place, id), \
             place, id, workspace_id, dataset_id, entry FROM ({}) ready",
            *READY
        );
        let published = "SELECT place, id FROM feed WHERE seq > (SELECT head FROM feed_state)";
        let statements = vec![
            query("UPDATE feed_state SET head = head", []),
            query(&publish, []),
            query(
                &format!("DELETE FROM feed_queue WHERE (place, id) IN ({published})"),
                [],
            ),
            query(
                &format!("DELETE FROM feed_queue WHERE (place, id) IN ({})", *VOID),
                [],
            ),
            query(
                "UPDATE feed_state SET head = (SELECT MAX(seq) FROM feed)",
                [],
            ),
        ];
        self.execute_all(statements, Durability::Synced)
            .await
            .map(drop)
    }

    /// Just before the oldest change that is kept.
    pub async fn feed_start(&self) -> Result<Cursor> {
        self.select_one(
            query("SELECT seq, id FROM feed ORDER BY seq LIMIT 1", []),
            cursor,
        )
        .await
    }

    pub async fn feed_end(&self) -> Result<Cursor> {
        self.select_one(
            query("SELECT seq, id FROM feed ORDER BY seq DESC LIMIT 1", []),
            cursor,
        )
        .await
    }

    /// If so, it also has all that came after.
    pub async fn feed_has(&self, wanted: Cursor) -> Result<bool> {
        let select = query(
            "SELECT seq, id FROM feed WHERE seq = $1",
            [int(wanted.position)],
        );
        Ok(self.select(select, cursor).await? == [wanted])
    }

    pub async fn feed_entries(&self, filter: FeedFilter<'_>) -> Result<Vec<Published>> {
        let conditions = Conditions::new("seq >= ?", int(*filter.positions.start()))
            .and("seq <= ?", Some(int(*filter.positions.end())))
            .and("dataset_id = ?", filter.dataset.map(text))
            .and_list("workspace_id IN (?)", filter.workspaces.iter().map(text));
        let select = format!(
            "SELECT seq, id, entry FROM feed WHERE {} AND entry IS NOT NULL ORDER BY seq {} LIMIT {}",
            conditions.clause(),
            if filter.newest_first { "DESC" } else { "ASC" },
            filter.limit
        );
        let read = |row: &Row| {
            Ok(Published {
                cursor: cursor(row)?,
                entry: row.json("entry")?,
            })
        };
        self.select(query(&select, conditions.values), read).await
    }

    /// The newest of the old rows stays as the start, so that a reader who has missed nothing can go on.
    pub async fn prune_feed(&self, before: Millis) -> Result<()> {
        let start = "SELECT COALESCE((SELECT seq - 1 FROM feed WHERE place >= $1 ORDER BY seq LIMIT 1), head) AS seq FROM feed_state";
        let start = self
            .select_one(query(start, [micros(before)]), |row| row.int("seq"))
            .await?;
        self.prune("feed", "seq", "seq < $1 ORDER BY seq", int(start))
            .await
    }
}
