//! The feed of changes, and the webhooks that deliver it. The Index's `tables/feed.rs` says how
//! changes get their order.

pub mod cli;
mod delivery;
mod event;
mod feed;
mod tail;
pub mod types;
mod webhooks;

use std::sync::Arc;

use self::feed::Feed;
use self::types::{ChangeList, ChangesQuery, NewWebhook, WebhookList, WebhookSecret};
use self::webhooks::Webhooks;
use crate::components::Components;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing, Query};

endpoints! {
    service: ChangeService,

    /// Read the feed of changes, or wait for it to go on. It has those to datasets where the caller
    /// holds `TABLE_READ_DATA`.
    Changes {
        route: Get "/changes" as "read_changes",
        kind: LongPoll,
        takes: Query<ChangesQuery>,
        gives: OK ChangeList,
        handler: |service, request, query| service.feed.read(request.call, query),
    }

    /// List the caller's webhooks, or with `MANAGE` on the workspace, everyone's.
    ListWebhooks {
        route: Get "/webhooks" as "list_webhooks",
        takes: Nothing,
        gives: OK WebhookList,
        handler: |service, request, ()| service.webhooks.list(request.call),
    }

    /// Make a webhook, or change the caller's own. It gets the changes that the caller gets from
    /// the feed.
    SetWebhook {
        route: Put "/webhooks/{name}" as "set_webhook",
        kind: Secret,
        takes: Json<NewWebhook>,
        gives: OK WebhookSecret,
        handler: |service, request, body|
            service.webhooks.set(request.call, &request.name()?, body),
    }

    /// Remove a webhook. For its owner, or with `MANAGE` on the workspace.
    RemoveWebhook {
        route: Delete "/webhooks/{name}" as "remove_webhook",
        takes: Nothing,
        gives: NO_CONTENT,
        handler: |service, request, ()| service.webhooks.remove(request.call, &request.name()?),
    }
}

pub struct ChangeService {
    pub feed: Arc<Feed>,
    pub webhooks: Webhooks,
}

impl Service for ChangeService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        let Components {
            config,
            index,
            authorizer,
            ..
        } = components;
        let feed = Arc::new(Feed::new(config.clone(), index.clone(), authorizer.clone()));
        let webhooks = Webhooks::new(
            config.clone(),
            index.clone(),
            authorizer.clone(),
            feed.clone(),
        )?;
        Ok(Self { feed, webhooks })
    }
}
