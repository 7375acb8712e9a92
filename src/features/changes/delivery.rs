//! Delivering the feed to webhooks. Every replica tries, and none needs to lead: before each delivery, one of them
//! stores that it is sending, by a compare-and-set that keeps the others away for as long as a delivery can take.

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
use icefront_runtime::telemetry::METRICS;
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval};

use super::event;
use super::feed::Page;
use super::tail::Tail;
use super::webhooks::Webhooks;
use crate::authorize::{SnapshotView, System};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// A cursor that has only passed over others' changes is stored no more often than this.
const IDLE_WRITES: Duration = Duration::from_secs(5);

type Tails = watch::Receiver<Option<Tail>>;

impl Webhooks {
    /// Never returns. With no webhook, it asks the Index nothing.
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
            let tails: &Tails = subscription.get_or_insert_with(|| self.feed.follower.subscribe());
            for (webhook, progress) in due
                .into_iter()
                .filter(|(webhook, _)| busy.insert(webhook.id))
            {
                let viewpoint = system.viewpoint_of(&webhook.owner);
                let tails = tails.clone();
                running.push(async move {
                    // A failure of the Index is logged where it happens, and the work is as due in the next round.
                    let _ = self.work_off(&webhook, &viewpoint, &tails, progress).await;
                    webhook.id
                });
            }
        }
    }

    /// Those that no one is at work on, and that are not backing off. `None` if there are no webhooks at all.
    async fn due(&self, system: &System) -> Option<Vec<(Arc<Webhook>, Progress)>> {
        if system.snapshot().webhooks().next().is_none() {
            measure(&HashMap::new());
            return None;
        }
        // In this order, so that no webhook is older than its progress: setting one changes both.
        let (Ok(progress), Ok(snapshot)) = (
            self.index.webhook_progress().await,
            system.fresh_snapshot().await,
        ) else {
            return Some(Vec::new());
        };
        measure(&progress);
        let due = progress
            .into_iter()
            .filter(|(_, progress)| progress.not_before.has_passed());
        Some(
            due.filter_map(|(id, progress)| Some((snapshot.webhook(id)?.clone(), progress)))
                .collect(),
        )
    }

    /// Delivers until there is nothing more, a delivery fails, or someone else has stored progress.
    async fn work_off(
        &self,
        webhook: &Webhook,
        owner: &SnapshotView,
        tails: &Tails,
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
                        break error.message;
                    }
                    Err(error) => return Err(error),
                };
            let Some(change) = changes.first() else {
                let is_idle = !progress.is_sending
                    && progress.waiting_since.is_none()
                    && progress.failures == 0;
                if is_idle
                    && (next == progress.cursor || !(progress.stored_at + IDLE_WRITES).has_passed())
                {
                    return Ok(());
                }
                let not_before = Millis::default();
                let mut idle = Progress {
                    cursor: next,
                    is_sending: false,
                    not_before,
                    waiting_since: None,
                    failures: 0,
                    ..progress
                };
                return self
                    .index
                    .store_progress(webhook.id, &mut idle)
                    .await
                    .map(drop);
            };
            let longest = self.config.webhooks.timeout + 2 * self.config.index.timeout;
            (progress.is_sending, progress.not_before) = (true, Millis::now() + longest);
            progress.waiting_since = Some(change.time.0);
            if !self.index.store_progress(webhook.id, &mut progress).await? {
                return Ok(());
            }
            if let Err(failure) = self.send(webhook, change).await {
                break failure;
            }
            (progress.cursor, progress.delivered_at, progress.failures) =
                (next, Some(Millis::now()), 0);
        };
        tracing::warn!(webhook = %webhook.id, origin = webhook.origin(), failure, "a webhook's delivery failed");
        let backoff = FIRST_BACKOFF.saturating_mul(1 << progress.failures.clamp(0, 30));
        (progress.is_sending, progress.not_before) = (
            false,
            Millis::now() + backoff.min(self.config.webhooks.max_backoff),
        );
        (progress.failures, progress.last_error) =
            (progress.failures + 1, Some((Millis::now(), failure)));
        self.index
            .store_progress(webhook.id, &mut progress)
            .await
            .map(drop)
    }

    /// The next change to deliver. It is refused if that would pass over one for which the owner needs groups that have
    /// lapsed, since its next token may name them again.
    async fn next_page(
        &self,
        tail: &Tail,
        webhook: &Webhook,
        owner: &SnapshotView,
        after: Cursor,
    ) -> Result<Page> {
        let page = self.feed.page(tail, owner, &webhook.on, after, 1).await?;
        // Asked afterwards, since they may lapse while the page is read.
        let Some(with_groups) = owner.before_lapse() else {
            return Ok(page);
        };
        let fuller = self
            .feed
            .page(tail, &with_groups, &webhook.on, after, 1)
            .await?;
        let id = |page: &Page| page.changes.first().map(|change| change.id);
        if id(&fuller) == id(&page) {
            return Ok(page);
        }
        Err(Error::forbidden(format!(
            "It is paused: {} may read the next change only through its issuer's groups, and the newest token that icefront \
             has seen of that user has ended. It goes on with that user's next request",
            webhook.owner.name
        )))
    }

    async fn send(&self, webhook: &Webhook, change: &FeedChange) -> Result<(), String> {
        // The setting may have changed since the webhook was made.
        self.allowed_address(&webhook.url)
            .map_err(|error| error.message)?;
        let (headers, body) = event::signed(webhook, change);
        let sent = match self.http.notify(&webhook.url, headers, body).await {
            Ok(status) if status.is_success() => Ok(()),
            Ok(status) if status.is_redirection() => Err(format!(
                "It answered {status}, and redirects are not followed"
            )),
            Ok(status) => Err(format!("It answered {status}")),
            Err(cause) => Err(format!("It did not answer: {cause}")),
        };
        METRICS
            .webhook_deliveries
            .with_label_values(&[if sent.is_ok() { "delivered" } else { "failed" }])
            .inc();
        sent
    }
}

fn measure(all: &HashMap<ObjectId, Progress>) {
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
