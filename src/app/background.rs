//! The work that a serving replica does between requests, and how it stops.

use std::sync::Arc;
use std::time::Duration;

use icefront_core::error::Result;
use icefront_core::time::Millis;
use icefront_runtime::config::Readers;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::App;
use crate::components::Components;

/// How long the Index keeps its log of changes for replicas that are behind.
const CHANGE_LOG_RETENTION: Duration = Duration::from_hours(1);
/// How often to look for changes that the journal lacks. Looking costs no query.
const JOURNAL_POLL_INTERVAL: Duration = Duration::from_millis(200);
/// A worker waits for jobs by itself, so this matters only while it may not work.
const WORKER_PAUSE: Duration = Duration::from_millis(50);
/// How long a shutdown spends on deleting unused manifest lists.
const FINAL_GC_TIMEOUT: Duration = Duration::from_secs(2);

impl App {
    /// Starts the periodic tasks. A read-only replica only follows the Index and flushes its audit.
    ///
    /// The tasks ignore errors: a failure of the Index is logged where it happens, and the next
    /// round tries the work again.
    pub fn start_background_work(self: &Arc<Self>) {
        let config = self.config();
        if config.storage.readers == Some(Readers::ShareWriteCredentials) {
            tracing::warn!(
                "storage.readers is share-write-credentials: every reader gets keys that can write and delete"
            );
        }

        // These two run until the app stops, and are started again only after a panic.
        self.every(config.index.poll_interval, |app| async move {
            app.components.index.keep_polling().await;
        });
        self.every(config.index.poll_interval, |app| async move {
            app.components.index.keep_announcing().await;
        });
        self.every(Duration::from_secs(1), |app| async move {
            let _ = app.components.index.sweep().await;
            let _ = app.components.index.check_space().await;
        });
        self.every(config.index.poll_interval, |app| async move {
            let _ = app.features.changes.feed.poll().await;
        });
        self.every(Duration::from_secs(1), |app| async move {
            app.components.authorizer.flush().await;
        });
        if config.server.read_only {
            tracing::warn!(
                "serving read-only: every change is refused, and unfinished work is left as it is"
            );
            return;
        }

        self.every(JOURNAL_POLL_INTERVAL, |app| async move {
            app.journal.keep_up().await;
        });
        self.every_while_confirmed(config.index.poll_interval, |app| async move {
            app.features.changes.webhooks.deliver(&app.system).await;
        });
        self.every_while_confirmed(config.index.poll_interval, |app| async move {
            app.system.follow_tokens(&app.tokens).await;
        });
        self.every_while_confirmed(Duration::from_secs(1), |app| async move {
            app.components.commits.delete_unused_lists(false).await;
        });
        self.every_while_confirmed(config.reconciler.interval, |app| async move {
            let _ = app.reconcile().await;
        });
        self.every_while_confirmed(config.reconciler.interval, |app| async move {
            app.components.datasets.finish_purges(&app.system).await;
        });
        self.every_while_confirmed(config.reconciler.interval, |app| async move {
            let _ = app.components.copies.keep_up(&app.system).await;
        });
        if config.files.count_rows {
            self.every_while_confirmed(config.reconciler.interval, |app| async move {
                let _ = app.components.datasets.count_due_tables(&app.system).await;
            });
        }
        self.every_while_confirmed(config.reconciler.interval * 12, |app| async move {
            let _ = app.prune().await;
        });
        self.start_jobs();
    }

    /// Starts what a process needs that runs jobs and serves no client.
    pub fn start_worker(self: &Arc<Self>) {
        self.every(self.config().index.poll_interval, |app| async move {
            app.components.index.keep_polling().await;
        });
        self.every(JOURNAL_POLL_INTERVAL, |app| async move {
            app.journal.keep_up().await;
        });
        self.every_while_confirmed(Duration::from_secs(1), |app| async move {
            let _ = app.components.index.check_space().await;
            app.components.commits.flush().await;
            app.components.commits.delete_unused_lists(false).await;
        });
        self.start_jobs();
    }

    fn start_jobs(self: &Arc<Self>) {
        let config = self.config();
        for _ in 0..config.worker.threads {
            self.every_while_confirmed(WORKER_PAUSE, |app| async move {
                app.features.maintenance.work(&app.system).await;
            });
            self.every_while_confirmed(WORKER_PAUSE, |app| async move {
                app.components.copies.work(&app.system).await;
            });
            self.every_while_confirmed(WORKER_PAUSE, |app| async move {
                app.features.erasures.work(&app.system).await;
            });
        }
        if config.worker.threads > 0 {
            self.every_while_confirmed(config.reconciler.interval, |app| async move {
                let maintenance = &app.features.maintenance;
                let _ = maintenance.survey_due_tables(&app.system).await;
            });
        }
    }

    /// Lets writes in flight finish, and stores what is still only in memory.
    pub async fn stop(&self) {
        let Components {
            writes,
            commits,
            index,
            ..
        } = &*self.components;
        writes.close();
        writes.wait().await;

        self.stopping.cancel();
        self.background.close();
        self.background.wait().await;
        self.components.workers.give_jobs_back().await;
        let _ = index.leave().await;

        commits.flush().await;
        let _ = tokio::time::timeout(FINAL_GC_TIMEOUT, commits.delete_unused_lists(true)).await;
        self.flush_journal().await;
        self.components.authorizer.close().await;
        index.close().await;
    }

    /// Has each component finish its own interrupted work.
    async fn reconcile(&self) -> Result<()> {
        let Components {
            index,
            commits,
            datasets,
            ..
        } = &*self.components;
        index.refresh().await?;
        commits.reconcile(&self.system).await;
        datasets.reconcile(&self.system).await;
        self.features.reconcile(&self.system).await;
        Ok(())
    }

    /// Deletes the records that are past their retention.
    async fn prune(&self) -> Result<()> {
        let Components {
            config,
            index,
            commits,
            authorizer,
            ..
        } = &*self.components;
        let retention = &config.retention;

        let now = Millis::now();
        index
            .prune_changes(now - CHANGE_LOG_RETENTION, now - retention.journal)
            .await?;
        self.features.changes.feed.prune().await?;
        self.features.jobs.prune().await?;
        index
            .prune_ended_shares(Millis::now() - retention.access_events)
            .await?;
        authorizer.prune(retention).await?;
        commits.prune(&self.system).await
    }

    /// Like [`Self::every`], for work that a copy of the Index must never do. A round is skipped
    /// unless the journal has confirmed that this Index is its own.
    fn every_while_confirmed<F: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        pause: Duration,
        round: fn(Arc<Self>) -> F,
    ) {
        self.every(pause, move |app| async move {
            if app.journal.is_confirmed() {
                round(app).await;
            }
        });
    }

    /// Runs `round` now, and again `pause` after each run ends, until the app stops.
    fn every<F: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        pause: Duration,
        round: impl Fn(Arc<Self>) -> F + Send + 'static,
    ) {
        let app = self.clone();
        let rounds = async move {
            loop {
                // A task of its own, so that a panic ends one round and not the loop.
                let _ = AbortOnDropHandle::new(tokio::spawn(round(app.clone()))).await;
                sleep(pause).await;
            }
        };
        self.background
            .spawn(self.stopping.clone().run_until_cancelled_owned(rounds));
    }
}
