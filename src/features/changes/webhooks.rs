//! Setting, listing and removing webhooks.

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::catalog::Name;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::feed::{Cursor, Webhook};
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;
use icefront_runtime::config::{Address, Config};

use super::types::{NewWebhook, WebhookDetails, WebhookList, WebhookSecret};
use super::{ChangeService, event, parse_cursor};
use crate::auth::secrets;
use crate::authorize::Call;

impl ChangeService {
    pub(super) async fn list_webhooks(&self, call: &Call) -> Result<WebhookList> {
        self.index.refresh().await?;
        let list = |access: &Access<'_>| {
            access.audit_read(access.workspace);
            let with_names = |webhook: Arc<Webhook>| {
                let names = access.names_now(&webhook.on);
                (webhook, names)
            };
            let webhooks: Vec<_> = access.webhooks().into_iter().map(with_names).collect();
            Ok((access.caller.id, webhooks))
        };
        let (caller, webhooks) = self.authorizer.read(call, list).await?;

        let mut progress = self.index.webhook_progress().await?;
        let details = |(webhook, names): (Arc<Webhook>, Option<Vec<String>>)| {
            let progress = progress.remove(&webhook.id)?;
            let is_stopped = progress.is_stopped();
            let is_waiting = progress.failures > 0 && !progress.is_sending && !is_stopped;
            let (last_error_at, last_error) = progress
                .last_error
                .map(|(at, text)| (at.into(), text))
                .unzip();
            // The path and the query may hold a secret of its owner's.
            let url = if webhook.owner.id == caller {
                &webhook.url
            } else {
                webhook.origin()
            };
            Some(WebhookDetails {
                id: webhook.public_id(),
                name: webhook.name.to_string(),
                owner: webhook.owner.name.to_string(),
                url: url.to_owned(),
                is_object_missing: names.is_none(),
                on: names.unwrap_or_else(|| webhook.on.names.clone()).into(),
                cursor: progress.cursor.to_string(),
                last_delivery: progress.delivered_at.map(Into::into),
                lag_seconds: progress.waiting_since.map_or(0, |since| {
                    Millis::now().since(since).as_secs().cast_signed()
                }),
                failures: progress.failures,
                last_error,
                last_error_at,
                next_try_at: is_waiting.then(|| progress.not_before.max(Millis::now()).into()),
                is_stopped,
            })
        };
        Ok(WebhookList {
            webhooks: webhooks.into_iter().filter_map(details).collect(),
        })
    }

    /// Makes a webhook, or changes the caller's own with this name.
    pub(super) async fn set_webhook(
        &self,
        call: &Call,
        name: &str,
        request: NewWebhook,
    ) -> Result<WebhookSecret> {
        call.audit_intent([Verb::SetWebhook.alone().to(name)]);
        let name = Name::new(name)?;
        self.authorizer
            .read(call, |access| access.watch_for_webhook(&request.on))
            .await?;
        let url = allowed_address(&self.config, &request.url)?;
        let start = self.start_cursor(request.after.as_deref()).await?;

        let plan = |access: &Access<'_>| {
            let old = access.webhook_named(&name);
            if old.is_some_and(|old| old.owner.id != access.caller.id) {
                return Err(ErrorKind::AlreadyExists
                    .with(format!("Someone else's webhook is named {name} already")));
            }
            let webhook = Webhook {
                id: Webhook::id_of(access.workspace.id, &name),
                name: name.clone(),
                owner: call.caller_to_store(access, old.map(|old| &old.owner)),
                on: access.watch_for_webhook(&request.on)?,
                url: url.to_string(),
                key: old.map_or_else(
                    || secrets::random().expose().to_owned(),
                    |old| old.key.clone(),
                ),
            };
            let answer = WebhookSecret {
                secret: old.is_none().then(|| event::secret(&webhook)),
            };

            let mut changes = access.writes_to_create_principal(&access.caller)?;
            if old.is_none() || request.after.is_some() {
                changes.push(RecordWrite::WebhookCursor(webhook.id, start));
            }
            changes.push(webhook.into());
            Ok((changes, answer))
        };
        self.authorizer.change(call, plan).await
    }

    pub(super) async fn remove_webhook(&self, call: &Call, name: &str) -> Result<()> {
        call.audit_intent([Verb::RemoveWebhook.alone().was(name)]);
        let plan = |access: &Access<'_>| {
            let webhook = find_webhook(access, name)?;
            Ok((vec![RecordWrite::RemoveWebhook(webhook.id)], ()))
        };
        self.authorizer.change(call, plan).await
    }

    pub(super) async fn retry_webhook(&self, call: &Call, name: &str) -> Result<()> {
        self.index.refresh().await?;
        let find = |access: &Access<'_>| Ok(find_webhook(access, name)?.id);
        let webhook = self.authorizer.read(call, find).await?;
        self.index.retry_webhook(webhook).await
    }

    /// Returns the cursor from which a webhook goes on: the one that was given, or the feed's end.
    async fn start_cursor(&self, after: Option<&str>) -> Result<Cursor> {
        if let Some(cursor) = parse_cursor(after)? {
            self.feed.check_kept(cursor).await?;
            return Ok(cursor);
        }
        self.feed.follower.catch_up().await?;
        self.index.feed_end().await
    }
}

fn find_webhook<'a>(access: &Access<'a>, name: &str) -> Result<&'a Arc<Webhook>> {
    let found = access
        .webhook_named(&Name::new(name)?)
        .filter(|webhook| access.may_see_webhook(webhook));
    let webhook =
        found.ok_or_else(|| ErrorKind::NotFound.with(format!("Webhook does not exist: {name}")))?;
    access.audit_read(access.workspace);
    Ok(webhook)
}

/// Reads a webhook's URL, and refuses one that is not under an address in `webhooks.allow`.
pub(super) fn allowed_address(config: &Config, url: &str) -> Result<Address> {
    let address: Address = url
        .parse()
        .map_err(|why| Error::bad_request(format!("Cannot read `url`: {why}")))?;
    if config.webhooks.allows(&address) {
        return Ok(address);
    }
    Err(Error::bad_request(format!(
        "This address at {} is not under any in icefront's webhooks.allow. Ask its operator to add it",
        address.origin()
    )))
}
