//! The tables of the feed and of its queue.
//!
//! A change is queued in the transaction that makes it, or that records its commit's intent. Any
//! replica then gives positions to the changes that are known to have taken effect, and that no
//! unsettled commit to their dataset precedes.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use icefront_core::catalog::{CommitId, ObjectId};
use icefront_core::error::Result;
use icefront_core::feed::{Cursor, FeedEntry, Published};
use icefront_core::time::Millis;

use super::pages::{Bindings, Range, union_all};
use crate::Index;
use crate::database::Durability;
use crate::sql::{Query, Row, Value, int, json, maybe_text, query, text};

/// The most changes that are given positions at a time.
const BATCH: usize = 5000;

/// Returns an SQL expression for a column of the ledger's entry for the queued change `q`. It is a
/// subquery, since a join could read the whole ledger.
pub(super) fn of_commit(column: &str) -> String {
    format!(
        "(SELECT {column} FROM dataset_transactions t WHERE t.commit_id = q.commit_id \
         AND t.part = 0)"
    )
}

/// Selects the queued changes that can be given positions now.
///
/// An open commit holds back its dataset's later changes. A watched commit holds back those that
/// came after the last look for it. A table that a commit creates is not there for readers until
/// its record says so.
static READY: LazyLock<String> = LazyLock::new(|| {
    let status = of_commit("status");
    let state = "COALESCE((SELECT state FROM datasets d WHERE d.id = q.dataset_id), '')";
    let holds_from = format!(
        "CASE {status} WHEN 'pending' THEN place WHEN 'unknown' THEN place \
         WHEN 'unverifiable' THEN absent_at END"
    );
    let held = format!(
        "SELECT dataset_id, MIN({holds_from}) AS place FROM feed_queue q \
         WHERE commit_id IS NOT NULL GROUP BY dataset_id"
    );
    format!(
        "SELECT q.* FROM feed_queue q LEFT JOIN ({held}) held ON held.dataset_id = q.dataset_id \
         WHERE (held.place IS NULL OR q.place < held.place) \
         AND (q.awaits_hold = 0 OR {state} <> 'held') \
         AND (q.commit_id IS NULL OR ({status} = 'committed' AND {state} <> 'creating')) \
         ORDER BY q.place, q.id LIMIT {BATCH}"
    )
});

/// Selects the queued changes of commits that will never be known to have landed. The feed has an
/// uncertain copy of any that may have.
static VOID: LazyLock<String> = LazyLock::new(|| {
    let is_void =
        of_commit("status = 'rejected' OR (status = 'unverifiable' AND watch_at IS NULL)");
    format!(
        "SELECT place, id FROM feed_queue q WHERE commit_id IS NOT NULL \
         AND COALESCE({is_void}, TRUE)"
    )
});

/// Returns a time in microseconds, the unit of the queue's `place`.
pub(super) fn micros(at: Millis) -> Value {
    int(at.0.saturating_mul(1000))
}

/// Returns the statement that puts a change at the end of the queue. With a `commit`, it does
/// nothing unless the ledger has that commit.
pub fn enqueue(entry: &FeedEntry, commit: Option<CommitId>) -> Query {
    let insert = "INSERT INTO feed_queue (place, id, workspace_id, dataset_id, commit_id, entry) \
        SELECT COALESCE((SELECT MAX(place) + 1 FROM feed_queue \
        WHERE place >= $1), $1), $2, $3, $4, $5, $6 \
        WHERE $5 IS NULL OR EXISTS (SELECT 1 FROM dataset_transactions WHERE commit_id = $5)";
    let values = [
        micros(entry.at),
        text(entry.id),
        text(entry.workspace),
        text(entry.dataset),
        maybe_text(commit),
        json(entry),
    ];
    query(insert, values)
}

/// Returns the statement that queues a change which is ready, at the place of another.
pub(super) fn enqueue_at(place: i64, entry: &FeedEntry) -> Query {
    let insert = "INSERT INTO feed_queue (place, id, workspace_id, dataset_id, entry) \
        VALUES ($1, $2, $3, $4, $5)";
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

/// Returns the statement that moves a commit's changes to the end of the queue.
pub fn move_to_end(commit: CommitId) -> Query {
    let update = "UPDATE feed_queue SET place = COALESCE((SELECT MAX(place) + 1 FROM feed_queue \
        WHERE place >= $1), $1) \
        WHERE commit_id = $2";
    query(update, [micros(Millis::now()), text(commit)])
}

/// Returns the statement that keeps a dataset's later changes out of the feed until its watched
/// commits have been looked for again.
pub(super) fn hold_for_watched_commits(dataset: ObjectId) -> Query {
    let update =
        "UPDATE feed_queue SET absent_at = place WHERE absent_at IS NOT NULL AND dataset_id = $1";
    query(update, [text(dataset)])
}

fn read_cursor(row: &Row) -> sqlx::Result<Cursor> {
    Ok(Cursor::after(row.int("seq")?, row.parse("id")?))
}

/// Which entries of the feed to list.
pub struct FeedFilter<'a> {
    pub positions: RangeInclusive<i64>,
    /// The workspaces whose entries are wanted. If this is empty, every workspace's are.
    pub workspaces: &'a [ObjectId],
    pub dataset: Option<ObjectId>,
    pub newest_first: bool,
    pub limit: usize,
}

impl FeedFilter<'_> {
    /// Returns the query for a page of entries.
    pub(super) fn select_page(&self) -> Query {
        const COLUMNS: &str = "seq, id, entry";
        let mut bindings = Bindings::default();
        let first = bindings.bind(int(*self.positions.start()));
        let last = bindings.bind(int(*self.positions.end()));
        let mut conditions = vec![format!(
            "seq >= {first} AND seq <= {last} AND entry IS NOT NULL"
        )];
        let workspaces = BTreeSet::from_iter(self.workspaces);
        let workspaces: Vec<_> = workspaces
            .into_iter()
            .map(|id| bindings.bind(text(id)))
            .collect();

        let (column, values) = match self.dataset {
            Some(dataset) => {
                if !workspaces.is_empty() {
                    let listed = workspaces.join(", ");
                    conditions.push(format!("(workspace_id IN ({listed})) IS TRUE"));
                }
                ("dataset_id", vec![bindings.bind(text(dataset))])
            }
            None => ("workspace_id", workspaces),
        };
        let range_of = |value: &String| {
            let range = Range {
                table: "feed",
                column,
                value,
                order: &["seq"],
                newest_first: self.newest_first,
            };
            range.select(COLUMNS, &conditions, self.limit)
        };
        let rows = if values.is_empty() {
            format!("feed WHERE {}", conditions[0])
        } else {
            let ranges: Vec<_> = values.iter().map(range_of).collect();
            format!("({}) ranges", union_all(&ranges))
        };

        let direction = if self.newest_first { "DESC" } else { "ASC" };
        bindings.into_query(&format!(
            "SELECT {COLUMNS} FROM {rows} ORDER BY seq {direction} LIMIT {}",
            self.limit
        ))
    }
}

impl Index {
    /// Queues a change that is about to be made to a held table. Unless
    /// [`Self::settle_held_change`] is called first, it goes into the feed as uncertain when the
    /// hold ends.
    pub async fn queue_held_change(&self, entry: &FeedEntry) -> Result<()> {
        let uncertain = FeedEntry {
            uncertain: true,
            ..entry.clone()
        };
        let mark = "UPDATE feed_queue SET awaits_hold = 1 WHERE id = $1";
        let statements = vec![enqueue(&uncertain, None), query(mark, [text(entry.id)])];
        self.execute_all(statements, Durability::Synced).await?;
        Ok(())
    }

    /// Records for sure whether a change from [`Self::queue_held_change`] was made.
    pub async fn settle_held_change(&self, entry: &FeedEntry, was_made: bool) -> Result<()> {
        let statement = if was_made {
            query(
                "UPDATE feed_queue SET awaits_hold = 0, entry = $2 WHERE id = $1",
                [text(entry.id), json(entry)],
            )
        } else {
            query("DELETE FROM feed_queue WHERE id = $1", [text(entry.id)])
        };
        self.execute(statement).await?;
        Ok(())
    }

    /// Gives positions to a batch of what is ready. It writes only if there is something to do.
    pub async fn publish_changes(&self) -> Result<()> {
        static HAS_WORK: LazyLock<String> = LazyLock::new(|| {
            format!(
                "SELECT 1 AS one WHERE EXISTS ({}) OR EXISTS ({})",
                *READY, *VOID
            )
        });
        let work = self.select(query(&HAS_WORK, []), |_| Ok(())).await?;
        if work.is_empty() {
            return Ok(());
        }

        let publish = format!(
            "INSERT INTO feed (seq, place, id, workspace_id, dataset_id, entry) \
             SELECT (SELECT head FROM feed_state) + ROW_NUMBER() OVER (ORDER BY place, id), \
             place, id, workspace_id, dataset_id, entry FROM ({}) ready",
            *READY
        );
        let published = "SELECT place, id FROM feed WHERE seq > (SELECT head FROM feed_state)";
        let statements = [
            // This takes the lock under which positions are given out.
            "UPDATE feed_state SET head = head",
            &publish,
            &format!("DELETE FROM feed_queue WHERE (place, id) IN ({published})"),
            &format!("DELETE FROM feed_queue WHERE (place, id) IN ({})", *VOID),
            "UPDATE feed_state SET head = (SELECT MAX(seq) FROM feed)",
        ];
        let statements = statements.map(|statement| query(statement, [])).into();
        self.execute_all(statements, Durability::Synced).await?;
        Ok(())
    }

    /// Returns the cursor just before the oldest change that is kept.
    pub async fn feed_start(&self) -> Result<Cursor> {
        let select = "SELECT seq, id FROM feed ORDER BY seq LIMIT 1";
        self.select_one(query(select, []), read_cursor).await
    }

    /// Returns the cursor just after the newest change.
    pub async fn feed_end(&self) -> Result<Cursor> {
        let select = "SELECT seq, id FROM feed ORDER BY seq DESC LIMIT 1";
        self.select_one(query(select, []), read_cursor).await
    }

    /// Whether the feed has the entry of this cursor. If so, it also has all that came after.
    pub async fn feed_has(&self, wanted: Cursor) -> Result<bool> {
        let select = query(
            "SELECT seq, id FROM feed WHERE seq = $1",
            [int(wanted.position)],
        );
        Ok(self.select(select, read_cursor).await? == [wanted])
    }

    pub async fn feed_entries(&self, filter: FeedFilter<'_>) -> Result<Vec<Published>> {
        let read = |row: &Row| {
            Ok(Published {
                cursor: read_cursor(row)?,
                entry: row.json("entry")?,
            })
        };
        self.select(filter.select_page(), read).await
    }

    /// Deletes the changes from before this time. The newest of them stays to mark the start, so
    /// that a reader who has missed nothing can go on.
    pub async fn prune_feed(&self, before: Millis) -> Result<()> {
        let start = "SELECT COALESCE((SELECT seq - 1 FROM feed WHERE place >= $1 \
            ORDER BY seq LIMIT 1), head) AS seq FROM feed_state";
        let start = self
            .select_one(query(start, [micros(before)]), |row| row.int("seq"))
            .await?;
        self.prune("feed", "seq", "seq < $1 ORDER BY seq", int(start))
            .await
    }
}
