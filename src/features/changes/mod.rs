//! The feed of changes, and the webhooks that deliver it. The Index's `tables/feed.rs` says how
//! changes get their order.
//!
//! `feed` reads pages of it for any viewer, `tail` keeps its newest part in memory, `webhooks`
//! keeps their records, `delivery` posts to them, and `event` builds what is posted.

pub mod cli;
mod delivery;
mod event;
mod failure;
mod feed;
mod tail;
pub mod types;
mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use icefront_core::error::{Error, Result};
use icefront_core::feed::Cursor;
use icefront_core::time::Millis;
use icefront_index::Index;
use icefront_runtime::config::Config;
use icefront_runtime::telemetry::Wait;
use tokio::time::Instant;

use self::delivery::Deliverer;
use self::feed::{Feed, Page};
use self::types::{ChangeList, ChangesQuery, NewWebhook, WebhookList, WebhookSecret};
use crate::authorize::{Authorizer, Call};
use crate::components::Components;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing, Query};

const MAX_WAIT_SECONDS: u32 = 60;

endpoints! {
    service: ChangeService,

    /// Read the feed of changes, or wait for it to go on. It has those to datasets where the caller
    /// holds `TABLE_READ_DATA`.
    Changes {
        route: Get "/changes" as "read_changes",
        kind: LongPoll,
        takes: Query<ChangesQuery>,
        gives: OK ChangeList,
        handler: |service, request, query| service.read(request.call, query),
    }

    /// List the caller's webhooks, or with `MANAGE` on the workspace, everyone's.
    ListWebhooks {
        route: Get "/webhooks" as "list_webhooks",
        takes: Nothing,
        gives: OK WebhookList,
        handler: |service, request, ()| service.list_webhooks(request.call),
    }

    /// Make a webhook, or change the caller's own. It gets the changes that the caller gets from
    /// the feed.
    SetWebhook {
        route: Put "/webhooks/{name}" as "set_webhook",
        kind: Secret,
        takes: Json<NewWebhook>,
        gives: OK WebhookSecret,
        handler: |service, request, body|
            service.set_webhook(request.call, &request.name()?, body),
    }

    /// Have a webhook that is failing or stopped tried again now. For its owner, or with `MANAGE` on
    /// the workspace.
    RetryWebhook {
        route: Post "/webhooks/{name}/retry" as "retry_webhook",
        takes: Nothing,
        gives: NO_CONTENT,
        handler: |service, request, ()| service.retry_webhook(request.call, &request.name()?),
    }

    /// Remove a webhook. For its owner, or with `MANAGE` on the workspace.
    RemoveWebhook {
        route: Delete "/webhooks/{name}" as "remove_webhook",
        takes: Nothing,
        gives: NO_CONTENT,
        handler: |service, request, ()| service.remove_webhook(request.call, &request.name()?),
    }
}

/// Serves the feed, and keeps and delivers webhooks.
pub struct ChangeService {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    pub feed: Arc<Feed>,
    /// The background work that delivers to webhooks.
    pub webhooks: Deliverer,
}

impl Service for ChangeService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        let feed = Arc::new(Feed::new(components));
        Ok(Self {
            config: components.config.clone(),
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            webhooks: Deliverer::new(components, feed.clone())?,
            feed,
        })
    }
}

impl ChangeService {
    /// Answers with a page of changes. If there is none yet, it waits for one as long as the query
    /// allows.
    async fn read(&self, call: &Call, query: ChangesQuery) -> Result<ChangeList> {
        let wait = checked_wait(&query)?;
        // A connection that waits looks like an idle one.
        let mut deadline = Instant::now() + wait.min(self.config.limits.idle_timeout / 2);
        let cursor = parse_cursor(query.after.as_deref())?;
        let on = self
            .authorizer
            .read(call, |access| access.watch(&query.on, cursor.is_some()))
            .await?;
        let view = self.authorizer.snapshot_view(call);
        let limit = query.limit.0 as usize;
        // The wait ends with the reader's token, and the reader comes back with a new one.
        if let Some(end) = view.ends_at() {
            let left = end.since(Millis::now()).min(deadline - Instant::now());
            deadline = Instant::now() + left;
        }

        let mut tails = self.feed.follower.subscribe();
        self.feed.follower.catch_up().await?;
        let mut after = if query.after.is_none() && !query.latest {
            Some(self.index.feed_start().await?)
        } else {
            cursor
        };
        loop {
            let tail = tails
                .borrow_and_update()
                .clone()
                .expect("a subscriber that has caught up has a tail");
            let Page { changes, next } = if query.latest {
                self.feed.latest(&tail, &view, &on, limit).await?
            } else {
                let after = after.unwrap_or(tail.end());
                self.feed.page(&tail, &view, &on, after, limit).await?
            };
            let more = next.position < tail.end().position;
            drop(tail);

            let _waiting = Wait::Client.begin();
            let is_ready = !changes.is_empty() || more || Instant::now() >= deadline;
            if is_ready || !self.feed.wait_for_more(&mut tails, deadline).await {
                return Ok(ChangeList {
                    changes,
                    next: next.to_string(),
                    more,
                });
            }
            after = Some(next);
        }
    }
}

/// Returns how long a query asks to wait, if that is allowed.
fn checked_wait(query: &ChangesQuery) -> Result<Duration> {
    let seconds = query.wait.unwrap_or(0);
    if seconds > MAX_WAIT_SECONDS {
        return Err(Error::bad_request(format!(
            "`wait` is from 0 to {MAX_WAIT_SECONDS}"
        )));
    }
    if query.latest && (query.after.is_some() || seconds > 0) {
        return Err(Error::bad_request(
            "`latest` goes with neither `after` nor `wait`",
        ));
    }
    Ok(Duration::from_secs(seconds.into()))
}

/// Reads a request's `after`. Returns `None` if it is absent or `now`.
fn parse_cursor(after: Option<&str>) -> Result<Option<Cursor>> {
    match after {
        None | Some("now") => Ok(None),
        Some(cursor) => Ok(Some(cursor.parse()?)),
    }
}
