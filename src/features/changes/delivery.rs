//! Delivering the feed to webhooks. Every replica tries, and none needs to lead: before each
//! delivery, one of them stores that it is sending, by a compare-and-set that keeps the others away
//! for as long as a delivery can take.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use icefront_core::catalog::ObjectId;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::feed::{Cursor, FeedChange, Progress, Webhook};
use icefront_core::time::Millis;
use icefront_index::Index;
use icefront_runtime::config::Config;
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::http::Http;
use tokio::time::{MissedTickBehavior, interval};

use super::event;
use super::failure::Failure;
use super::feed::{Feed, Page};
use super::tail::{Tail, TailReceiver};
use super::webhooks::allowed_address;
use crate::authorize::{SnapshotView, System};
use crate::components::Components;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// A cursor that has only passed over others' changes is stored no more often than this.
const IDLE_WRITE_INTERVAL: Duration = Duration::from_secs(5);

/// Posts each webhook's changes to it, one at a time and in order.
pub struct Deliverer {
    config: Arc<Config>,
    index: Arc<Index>,
    feed: Arc<Feed>,
    http: Http,
}

impl Deliverer {
    pub(super) fn new(components: &Components, feed: Arc<Feed>) -> anyhow::Result<Self> {
        Ok(Self {
            config: components.config.clone(),
            index: components.index.clone(),
            feed,
            http: Http::for_webhooks(&components.config.webhooks)?,
        })
    }

    /// Delivers to every webhook that is due, and never returns. With no webhook, it asks the Index
    /// nothing.
    pub async fn deliver(&self, system: &System) {
        let mut running = FuturesUnordered::new();
        let mut busy = HashSet::new();
        let mut subscription = None;
        let mut ticks = interval(self.config.index.poll_interval);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let mut due = pin!(ticks.tick().then(|_| self.due(system)));
            let due = loop {
                tokio::select! {
                    due = &mut due => break due,
                    Some(id) = running.next() => busy.retain(|other| *other != id),
                }
            };

            let Some(due) = due else {
                subscription = None;
                continue;
            };
            let tails: &TailReceiver =
                subscription.get_or_insert_with(|| self.feed.follower.subscribe());
            for (webhook, progress) in due {
                if !busy.insert(webhook.id) {
                    continue;
                }
                let view = system.snapshot_view_of(&webhook.owner);
                let tails = tails.clone();
                running.push(async move {
                    // A failure of the Index is logged where it happens, and the work is as due in
                    // the next round.
                    let _ = self
                        .deliver_pending(&webhook, &view, &tails, progress)
                        .await;
                    webhook.id
                });
            }
        }
    }

    /// Returns the webhooks that no replica is delivering to, and that are not backing off, or
    /// `None` if there are no webhooks at all.
    async fn due(&self, system: &System) -> Option<Vec<(Arc<Webhook>, Progress)>> {
        if system.snapshot().webhooks().next().is_none() {
            record_metrics(&HashMap::new());
            return None;
        }
        // They are read in this order so that no webhook is older than its progress: setting one
        // changes both.
        let (Ok(progress), Ok(snapshot)) = (
            self.index.webhook_progress().await,
            system.fresh_snapshot().await,
        ) else {
            return Some(Vec::new());
        };
        record_metrics(&progress);
        let due = progress
            .into_iter()
            .filter(|(_, progress)| progress.not_before.has_passed());
        Some(
            due.filter_map(|(id, progress)| Some((snapshot.webhook(id)?.clone(), progress)))
                .collect(),
        )
    }

    /// Delivers until there is nothing more, a delivery fails, or someone else has stored progress.
    async fn deliver_pending(
        &self,
        webhook: &Webhook,
        owner: &SnapshotView,
        tails: &TailReceiver,
        mut progress: Progress,
    ) -> Result<()> {
        let failure = loop {
            let Some(tail) = tails.borrow().clone() else {
                return Ok(());
            };
            let Page { changes, next } =
                match self.next_page(&tail, webhook, owner, progress.cursor).await {
                    Ok(page) => page,
                    Err(error) if matches!(error.kind, ErrorKind::Gone | ErrorKind::Forbidden) => {
                        break error.message.into();
                    }
                    Err(error) => return Err(error),
                };
            let Some(change) = changes.first() else {
                return self.store_idle(webhook, progress, next).await;
            };

            // Storing this keeps the other replicas away for as long as the delivery can take.
            let longest = self.config.webhooks.timeout + 2 * self.config.index.timeout;
            progress.is_sending = true;
            progress.not_before = Millis::now() + longest;
            progress.waiting_since = Some(change.time.0);
            if !self.index.store_progress(webhook.id, &mut progress).await? {
                return Ok(());
            }
            if let Err(failure) = self.send(webhook, change).await {
                break failure;
            }
            progress.cursor = next;
            progress.delivered_at = Some(Millis::now());
            progress.failures = 0;
        };
        self.store_failure(webhook, progress, failure).await
    }

    /// Stores that a webhook has nothing to deliver up to `next`. If it was idle already, its
    /// cursor is stored only every `IDLE_WRITE_INTERVAL`.
    async fn store_idle(&self, webhook: &Webhook, progress: Progress, next: Cursor) -> Result<()> {
        let was_idle =
            !progress.is_sending && progress.waiting_since.is_none() && progress.failures == 0;
        let was_just_stored = !(progress.stored_at + IDLE_WRITE_INTERVAL).has_passed();
        if was_idle && (next == progress.cursor || was_just_stored) {
            return Ok(());
        }
        let mut idle = Progress {
            cursor: next,
            is_sending: false,
            not_before: Millis::default(),
            waiting_since: None,
            failures: 0,
            ..progress
        };
        self.index.store_progress(webhook.id, &mut idle).await?;
        Ok(())
    }

    /// Stores a failed delivery, and when to try again. The back-off goes by the stored count of
    /// failures, since any replica may make the next try.
    async fn store_failure(
        &self,
        webhook: &Webhook,
        mut progress: Progress,
        failure: Failure,
    ) -> Result<()> {
        let Failure {
            message: failure,
            not_before,
        } = failure;
        tracing::warn!(webhook = %webhook.id, origin = webhook.origin(), failure, "a webhook's delivery failed");
        let backoff = FIRST_BACKOFF.saturating_mul(1 << progress.failures.clamp(0, 30));
        progress.is_sending = false;
        progress.not_before =
            not_before.max(Millis::now() + backoff.min(self.config.webhooks.max_backoff));
        progress.failures += 1;
        progress.last_error = Some((Millis::now(), failure));
        self.index.store_progress(webhook.id, &mut progress).await?;
        Ok(())
    }

    /// Returns a page with the next change to deliver. It fails if that would pass over a change
    /// for which the owner needs groups that have lapsed, since the owner's next token may name
    /// them again.
    async fn next_page(
        &self,
        tail: &Tail,
        webhook: &Webhook,
        owner: &SnapshotView,
        after: Cursor,
    ) -> Result<Page> {
        let page = self.feed.page(tail, owner, &webhook.on, after, 1).await?;
        // This is asked afterwards, since they may lapse while the page is read.
        let Some(with_groups) = owner.with_lapsed_groups() else {
            return Ok(page);
        };
        let page_with_groups = self
            .feed
            .page(tail, &with_groups, &webhook.on, after, 1)
            .await?;
        let id = |page: &Page| page.changes.first().map(|change| change.id);
        if id(&page_with_groups) == id(&page) {
            return Ok(page);
        }
        Err(Error::forbidden(format!(
            "It is paused: {} may read the next change only through its issuer's groups, and the newest token that icefront \
             has seen of that user has ended. It goes on with that user's next request",
            webhook.owner.name
        )))
    }

    /// Posts one change.
    async fn send(&self, webhook: &Webhook, change: &FeedChange) -> Result<(), Failure> {
        // The setting may have changed since the webhook was made.
        allowed_address(&self.config, &webhook.url).map_err(|error| error.message)?;
        let (headers, body) = event::signed(webhook, change);
        let sent = match self.http.notify(&webhook.url, headers, body).await {
            Ok((status, _)) if status.is_success() => Ok(()),
            Ok((status, headers)) => Err(Failure::of_answer(status, &headers)),
            Err(cause) => Err(format!("It did not answer: {cause}").into()),
        };
        METRICS
            .webhook_deliveries
            .with_label_values(&[if sent.is_ok() { "delivered" } else { "failed" }])
            .inc();
        sent
    }
}

fn record_metrics(all: &HashMap<ObjectId, Progress>) {
    let oldest = all.values().filter_map(|one| one.waiting_since).min();
    let last = all
        .values()
        .filter_map(|one| one.delivered_at)
        .max()
        .unwrap_or_default();
    METRICS
        .webhook_lag
        .set(oldest.map_or(0.0, |since| Millis::now().since(since).as_secs_f64()));
    METRICS
        .webhook_last_delivery
        .set(last.since(Millis::default()).as_secs_f64());
    METRICS
        .webhooks_failing
        .set(all.values().map(|one| i64::from(one.failures > 0)).sum());
}
