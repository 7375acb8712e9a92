//! Reads pages of the feed for a viewer: from the tail in memory, or else from the Index.

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::error::{ErrorKind, Result};
use icefront_core::feed::{Cursor, FeedChange, Published, Watched};
use icefront_core::time::Millis;
use icefront_index::{FeedFilter, Index};
use icefront_runtime::config::Config;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::tail::{Tail, TailFollower, TailReceiver};
use crate::authorize::SnapshotView;
use crate::components::Components;

/// One page goes through at most this many chunks of changes that turn out not to be for its
/// reader.
const MAX_CHUNKS: usize = 50;
const CHUNK_ENTRIES: usize = 1000;

/// The feed as one replica reads it. Requests and webhooks share it.
pub struct Feed {
    config: Arc<Config>,
    index: Arc<Index>,
    pub(super) follower: TailFollower,
    /// Bounds the queries of readers that are far behind, which must leave the Index's connections
    /// to commits.
    queries: Semaphore,
    /// Cancelled at shutdown, which ends every wait.
    closing: CancellationToken,
}

/// Some changes, and the cursor from which to go on.
pub(super) struct Page {
    pub changes: Vec<FeedChange>,
    pub next: Cursor,
}

impl Feed {
    pub(super) fn new(components: &Components) -> Self {
        let publishes = !components.config.server.read_only;
        Self {
            config: components.config.clone(),
            index: components.index.clone(),
            follower: TailFollower::new(components.index.clone(), publishes),
            queries: Semaphore::new(2),
            closing: CancellationToken::new(),
        }
    }

    /// Publishes queued changes, and brings the tail up to date. A serving replica calls this every
    /// `index.poll_interval`.
    pub async fn poll(&self) -> Result<()> {
        if self.index.is_reachable() {
            self.follower.catch_up().await
        } else {
            Ok(())
        }
    }

    /// Ends every wait, so that the readers can go to another replica.
    pub fn close(&self) {
        self.closing.cancel();
    }

    /// Deletes the changes that are older than `retention.changes`.
    pub async fn prune(&self) -> Result<()> {
        self.index
            .prune_feed(Millis::now() - self.config.retention.changes)
            .await
    }

    /// Waits for the tail to change. Returns false at the deadline, or at shutdown.
    pub(super) async fn wait_for_more(&self, tails: &mut TailReceiver, deadline: Instant) -> bool {
        let changed = self.closing.run_until_cancelled(tails.changed());
        matches!(timeout_at(deadline, changed).await, Ok(Some(_)))
    }

    /// Returns the changes that a viewer may see after a cursor, as far as the tail goes.
    pub(super) async fn page(
        &self,
        tail: &Tail,
        view: &SnapshotView,
        on: &Watched,
        after: Cursor,
        limit: usize,
    ) -> Result<Page> {
        let mut page = Page {
            changes: Vec::new(),
            next: after,
        };
        for size in
            std::iter::once(limit.clamp(16, CHUNK_ENTRIES)).chain([CHUNK_ENTRIES; MAX_CHUNKS])
        {
            let (entries, end) = match tail.after(page.next) {
                Some(entries) => (entries, tail.end()),
                None => self.stored_after(page.next, tail.end(), view, size).await?,
            };
            view.with_access(|access| {
                for entry in &entries {
                    page.changes.extend(access.feed_change(entry, on));
                    if page.changes.len() == limit {
                        page.next = entry.cursor;
                        return;
                    }
                }
                page.next = end;
            })?;
            if page.changes.len() == limit || page.next.position >= tail.end().position {
                break;
            }
        }
        Ok(page)
    }

    /// Reads a chunk from the Index, and returns it with the cursor up to which it is complete.
    async fn stored_after(
        &self,
        after: Cursor,
        end: Cursor,
        view: &SnapshotView,
        limit: usize,
    ) -> Result<(Vec<Arc<Published>>, Cursor)> {
        let _query_slot = self.queries.acquire().await;
        #[expect(
            clippy::redundant_closure_for_method_calls,
            reason = "the method is not general over lifetimes"
        )]
        let workspaces = &view.with_access(|access| access.feed_workspaces())?;
        let positions = after.position.saturating_add(1)..=end.position;
        let filter = FeedFilter {
            positions,
            workspaces,
            dataset: None,
            newest_first: false,
            limit,
        };
        let entries = self.index.feed_entries(filter).await?;
        // This is checked afterwards, since the oldest changes may have been pruned meanwhile.
        self.check_kept(after).await?;
        let last = entries.get(limit - 1).map(|last| last.cursor);
        let end = last.unwrap_or(std::cmp::max_by_key(after, end, |cursor| cursor.position));
        Ok((entries.into_iter().map(Arc::new).collect(), end))
    }

    /// Fails if the feed no longer has a cursor.
    pub(super) async fn check_kept(&self, cursor: Cursor) -> Result<()> {
        if self.index.feed_has(cursor).await? {
            return Ok(());
        }
        Err(ErrorKind::Gone.with(format!(
            "The feed no longer has the cursor {cursor}: it is older than icefront's retention.changes, or the Index has been \
             restored. Changes may have been missed. Look at the tables anew, and go on from `now`"
        )))
    }

    /// Returns the newest changes that a viewer may see, oldest first.
    pub(super) async fn latest(
        &self,
        tail: &Tail,
        view: &SnapshotView,
        on: &Watched,
        limit: usize,
    ) -> Result<Page> {
        let mut changes = Vec::new();
        let mut until = tail.end().position;
        // Only a dataset has three names.
        let dataset = (on.names.len() == 3).then_some(on.id);
        let workspaces = &view.with_access(|access| {
            if dataset.is_some() {
                Vec::new()
            } else {
                access.feed_workspaces()
            }
        })?;
        for size in std::iter::once(limit).chain([CHUNK_ENTRIES; MAX_CHUNKS]) {
            let _query_slot = self.queries.acquire().await;
            let filter = FeedFilter {
                positions: 0..=until,
                workspaces,
                dataset,
                newest_first: true,
                limit: size,
            };
            let entries = self.index.feed_entries(filter).await?;
            let shown = |access: &Access<'_>| {
                changes.extend(entries.iter().filter_map(|one| access.feed_change(one, on)));
            };
            view.with_access(shown)?;
            match entries.get(size - 1).filter(|_| changes.len() < limit) {
                Some(oldest) => until = oldest.cursor.position - 1,
                None => break,
            }
        }
        Ok(Page {
            changes: changes.into_iter().take(limit).rev().collect(),
            next: tail.end(),
        })
    }
}
