//! Reading the feed, and waiting for it to go on.

use std::sync::Arc;
use std::time::Duration;

use icefront_core::access::Access;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::feed::{Cursor, FeedChange, Published, Watched};
use icefront_core::time::Millis;
use icefront_index::{FeedFilter, Index};
use icefront_runtime::config::Config;
use icefront_runtime::telemetry::Wait;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::tail::{Follower, Tail};
use super::types::{ChangeList, ChangesQuery};
use crate::authorize::{Authorizer, Call, SnapshotView};

const MAX_WAIT_SECONDS: u32 = 60;
/// One page goes through at most this many chunks of changes that turn out not to be for its reader.
const MAX_CHUNKS: usize = 50;
const CHUNK: usize = 1000;

pub struct Feed {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    pub(super) follower: Follower,
    /// Readers that are far behind must leave the Index's connections to commits.
    queries: Semaphore,
    closing: CancellationToken,
}

pub(super) struct Page {
    pub changes: Vec<FeedChange>,
    pub next: Cursor,
}

impl Feed {
    pub fn new(config: Arc<Config>, index: Arc<Index>, authorizer: Arc<Authorizer>) -> Self {
        let follower = Follower::new(index.clone(), !config.server.read_only);
        Self {
            config,
            index,
            authorizer,
            follower,
            queries: Semaphore::new(2),
            closing: CancellationToken::new(),
        }
    }

    /// What a serving replica does every `index.poll_interval`.
    pub async fn poll(&self) -> Result<()> {
        if self.index.is_reachable() {
            self.follower.catch_up().await
        } else {
            Ok(())
        }
    }

    /// Answers those who wait, so that they can go to another replica.
    pub fn close(&self) {
        self.closing.cancel();
    }

    pub async fn prune(&self) -> Result<()> {
        self.index
            .prune_feed(Millis::now() - self.config.retention.changes)
            .await
    }

    pub async fn read(&self, call: &Call, query: ChangesQuery) -> Result<ChangeList> {
        let wait = query.wait.unwrap_or(0);
        if wait > MAX_WAIT_SECONDS {
            return Err(Error::bad_request(format!(
                "`wait` is from 0 to {MAX_WAIT_SECONDS}"
            )));
        } else if query.latest && (query.after.is_some() || wait > 0) {
            return Err(Error::bad_request(
                "`latest` goes with neither `after` nor `wait`",
            ));
        }
        // A connection that waits looks like an idle one.
        let until = Instant::now()
            + Duration::from_secs(wait.into()).min(self.config.limits.idle_timeout / 2);
        let given = query
            .after
            .as_deref()
            .filter(|after| *after != "now")
            .map(str::parse)
            .transpose()?;
        let on = self
            .authorizer
            .read(call, |access| access.watch(&query.on, given.is_some()))
            .await?;
        let viewpoint = self.authorizer.viewpoint(call);
        let limit = query.limit.0 as usize;
        // The reader comes back with a new token.
        let until = viewpoint.ends_at().map_or(until, |end| {
            Instant::now() + end.since(Millis::now()).min(until - Instant::now())
        });

        let mut tails = self.follower.subscribe();
        self.follower.catch_up().await?;
        let mut after = match (given, &query.after) {
            (None, None) if !query.latest => Some(self.index.feed_start().await?),
            _ => given,
        };
        loop {
            let tail = tails
                .borrow_and_update()
                .clone()
                .expect("a subscriber that has caught up has a tail");
            let Page { changes, next } = if query.latest {
                self.latest(&tail, &viewpoint, &on, limit).await?
            } else {
                self.page(&tail, &viewpoint, &on, after.unwrap_or(tail.end()), limit)
                    .await?
            };
            let more = next.position < tail.end().position;
            drop(tail);
            let _waiting = Wait::Client.begin();
            let news = timeout_at(until, self.closing.run_until_cancelled(tails.changed()));
            if !changes.is_empty()
                || more
                || Instant::now() >= until
                || !matches!(news.await, Ok(Some(_)))
            {
                return Ok(ChangeList {
                    changes,
                    next: next.to_string(),
                    more,
                });
            }
            after = Some(next);
        }
    }

    /// What a viewer gets after a cursor, as far as the tail goes.
    pub(super) async fn page(
        &self,
        tail: &Tail,
        viewpoint: &SnapshotView,
        on: &Watched,
        after: Cursor,
        limit: usize,
    ) -> Result<Page> {
        let mut page = Page {
            changes: Vec::new(),
            next: after,
        };
        for size in std::iter::once(limit.clamp(16, CHUNK)).chain([CHUNK; MAX_CHUNKS]) {
            let (entries, end) = match tail.after(page.next) {
                Some(entries) => (entries, tail.end()),
                None => {
                    self.stored_after(page.next, tail.end(), viewpoint, size)
                        .await?
                }
            };
            viewpoint.look(|access| {
                for entry in &entries {
                    page.changes.extend(access.change(entry, on));
                    if page.changes.len() == limit {
                        return page.next = entry.cursor;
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

    /// A chunk from the Index, and the cursor up to which it is complete.
    async fn stored_after(
        &self,
        after: Cursor,
        end: Cursor,
        viewpoint: &SnapshotView,
        limit: usize,
    ) -> Result<(Vec<Arc<Published>>, Cursor)> {
        #[expect(
            clippy::redundant_closure_for_method_calls,
            reason = "the method is not general over lifetimes"
        )]
        let _turn = self.queries.acquire().await;
        let workspaces = &viewpoint.look(|access| access.feed_workspaces())?;
        let positions = after.position.saturating_add(1)..=end.position;
        let filter = FeedFilter {
            positions,
            workspaces,
            dataset: None,
            newest_first: false,
            limit,
        };
        let entries = self.index.feed_entries(filter).await?;
        // Afterwards, since the oldest changes may have been pruned meanwhile.
        self.check_kept(after).await?;
        let last = entries.get(limit - 1).map(|last| last.cursor);
        let end = last.unwrap_or(std::cmp::max_by_key(after, end, |cursor| cursor.position));
        Ok((entries.into_iter().map(Arc::new).collect(), end))
    }

    pub(super) async fn check_kept(&self, cursor: Cursor) -> Result<()> {
        if self.index.feed_has(cursor).await? {
            return Ok(());
        }
        Err(ErrorKind::Gone.with(format!(
            "The feed no longer has the cursor {cursor}: it is older than icefront's retention.changes, or the Index has been \
             restored. Changes may have been missed. Look at the tables anew, and go on from `now`"
        )))
    }

    async fn latest(
        &self,
        tail: &Tail,
        viewpoint: &SnapshotView,
        on: &Watched,
        limit: usize,
    ) -> Result<Page> {
        let mut changes = Vec::new();
        let mut until = tail.end().position;
        let dataset = (on.names.len() == 3).then_some(on.id);
        let workspaces = &viewpoint.look(|access| {
            if dataset.is_some() {
                Vec::new()
            } else {
                access.feed_workspaces()
            }
        })?;
        for size in std::iter::once(limit).chain([CHUNK; MAX_CHUNKS]) {
            let _turn = self.queries.acquire().await;
            let filter = FeedFilter {
                positions: 0..=until,
                workspaces,
                dataset,
                newest_first: true,
                limit: size,
            };
            let entries = self.index.feed_entries(filter).await?;
            let shown = |access: &Access<'_>| {
                changes.extend(entries.iter().filter_map(|one| access.change(one, on)))
            };
            viewpoint.look(shown)?;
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
