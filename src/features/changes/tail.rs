//! The newest part of the feed, in memory, so that one query serves however many readers are
//! waiting.

use std::sync::Arc;

use icefront_core::error::Result;
use icefront_core::feed::{Cursor, Published};
use icefront_index::{FeedFilter, Index};
use icefront_runtime::concurrency::SingleFlight;
use imbl::Vector;
use tokio::sync::watch;

const MAX_TAIL_ENTRIES: usize = 1024;
const MAX_TAIL_BYTES: usize = 16 << 20;

/// A subscription to the tail.
pub type TailReceiver = watch::Receiver<Option<Tail>>;

/// All the changes from `start` on, up to some moment. The Index snapshot is at least as new as
/// they are.
#[derive(Clone)]
pub struct Tail {
    start: Cursor,
    entries: Vector<Arc<Published>>,
}

impl Tail {
    pub fn end(&self) -> Cursor {
        self.entries.last().map_or(self.start, |last| last.cursor)
    }

    /// Returns the changes after a cursor, or `None` if the cursor is not in the tail.
    pub fn after(&self, cursor: Cursor) -> Option<Vec<Arc<Published>>> {
        let skipped = usize::try_from(cursor.position - self.start.position).ok()?;
        let at_position = match skipped {
            0 => self.start,
            _ => self.entries.get(skipped - 1)?.cursor,
        };
        // A restored Index may have given the position to another change.
        if at_position != cursor {
            return None;
        }
        Some(self.entries.skip(skipped).into_iter().collect())
    }

    /// Adds the next changes, and drops the oldest that there is no room for. A reader finds those
    /// in the Index.
    fn extend(&mut self, next: Vec<Published>) {
        self.entries.extend(next.into_iter().map(Arc::new));
        let mut bytes: usize = self.entries.iter().map(|one| size_in_memory(one)).sum();
        while (self.entries.len() > MAX_TAIL_ENTRIES || bytes > MAX_TAIL_BYTES)
            && let Some(oldest) = self.entries.pop_front()
        {
            bytes -= size_in_memory(&oldest);
            self.start = oldest.cursor;
        }
    }
}

/// Estimates the memory of a change. Only its lists can be long.
fn size_in_memory(Published { entry, .. }: &Published) -> usize {
    const WITHOUT_LISTS: usize = 2048;
    const ITEM: usize = 64;
    let items = entry.snapshots.len() + entry.refs.len() + entry.holders.len();
    WITHOUT_LISTS + items * ITEM + entry.refs.iter().map(String::len).sum::<usize>()
}

/// Keeps the tail up to date for its subscribers.
pub struct TailFollower {
    index: Arc<Index>,
    /// Whether this replica publishes queued changes. A read-only one does not.
    publishes: bool,
    /// The tail is kept only while someone is subscribed.
    tail: watch::Sender<Option<Tail>>,
    rounds: SingleFlight<(), Result<()>>,
    one_at_a_time: tokio::sync::Mutex<()>,
}

impl TailFollower {
    pub fn new(index: Arc<Index>, publishes: bool) -> Self {
        Self {
            index,
            publishes,
            tail: watch::Sender::default(),
            rounds: SingleFlight::default(),
            one_at_a_time: tokio::sync::Mutex::default(),
        }
    }

    /// Subscribes to the tail, which is there from the end of the next [`Self::catch_up`] on.
    pub fn subscribe(&self) -> TailReceiver {
        self.tail.subscribe()
    }

    /// Brings the feed and the tail up to a moment after this was called.
    pub async fn catch_up(&self) -> Result<()> {
        self.rounds.share(&(), || self.round()).await
    }

    async fn round(&self) -> Result<()> {
        let _guard = self.one_at_a_time.lock().await;
        // What cannot be published now stays queued, and the rest can still be read.
        if self.publishes {
            let _ = self.index.publish_changes().await;
        }
        if self.tail.is_closed() {
            self.tail.send_replace(None);
            return Ok(());
        }

        let end = self.index.feed_end().await?;
        let old = self.tail.borrow().clone();
        if old.as_ref().is_some_and(|old| old.end() == end) {
            return Ok(());
        }
        let new = self.extended(old, end).await?.unwrap_or(Tail {
            start: end,
            entries: Vector::new(),
        });
        self.index.refresh().await?;
        // A reader may load a table as soon as it hears of its change, and from any replica.
        self.index.wait_for_leases().await;
        self.tail.send_replace(Some(new));
        Ok(())
    }

    /// Returns the old tail with the changes up to `end`, or `None` if the feed has gone further
    /// than a tail holds, or has been restored.
    async fn extended(&self, old: Option<Tail>, end: Cursor) -> Result<Option<Tail>> {
        let is_near = |old: &Tail| {
            usize::try_from(end.position - old.end().position)
                .is_ok_and(|ahead| ahead <= MAX_TAIL_ENTRIES)
        };
        let Some(mut tail) = old.filter(is_near) else {
            return Ok(None);
        };

        let positions = tail.end().position + 1..=end.position;
        let filter = FeedFilter {
            positions,
            workspaces: &[],
            dataset: None,
            newest_first: false,
            limit: MAX_TAIL_ENTRIES,
        };
        let entries = self.index.feed_entries(filter).await?;
        if !self.index.feed_has(tail.end()).await? {
            return Ok(None);
        }

        tail.extend(entries);
        Ok(Some(tail))
    }
}

#[cfg(test)]
mod tests {
    use icefront_core::catalog::{ChangeId, ObjectId};
    use serde_json::json;

    use super::*;

    #[test]
    fn large_changes_push_older_ones_out_of_the_tail() {
        let id = ChangeId::generate();
        let object = ObjectId::generate();
        let cursor = |position| Cursor::after(position, id);
        let large = |position| {
            let entry = json!({
                "id": id, "kind": "commit", "at": 0, "workspace": object, "dataset": object,
                "place": {"catalog": object, "schema": object, "names": []},
                "actor": {"principal": "ann"}, "refs": ["x".repeat(MAX_TAIL_BYTES / 3)],
            });
            Published {
                cursor: cursor(position),
                entry: serde_json::from_value(entry).unwrap(),
            }
        };
        let mut tail = Tail {
            start: cursor(0),
            entries: Vector::new(),
        };

        tail.extend((1..=3).map(large).collect());
        assert!(tail.after(cursor(0)).is_none());
        assert_eq!(tail.after(cursor(1)).unwrap().len(), 2);
        assert_eq!(tail.end(), cursor(3));
    }
}
