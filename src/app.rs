//! Builds the components, each from the ones below it, and runs their background work. It decides nothing.

use std::sync::Arc;
use std::time::Duration;

use icefront_core::error::Result;
use icefront_core::time::Millis;
use icefront_files::Files;
use icefront_index::Index;
use icefront_runtime::config::{Config, Readers, Secret};
use icefront_upstream::Upstream;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::auth::{Authenticator, Tokens, secrets};
use crate::authorize::{Audit, Authorizer, System};
use crate::commit::Commits;
use crate::components::Components;
use crate::datasets::{Datasets, DetailsRecorder, Namespaces};
use crate::features::Features;
use crate::fleet::Fleet;
use crate::http::endpoint::RouteKind;
use crate::http::spec::HttpVerb;
use crate::journal::Journal;
use crate::load::{Loader, Planner};
use crate::storage::{IndexState, Storage};

/// How long the Index keeps its log of changes for replicas that are behind.
const CHANGE_LOG: Duration = Duration::from_hours(1);

/// How soon a change is on its way to the journal. Looking costs no query.
const JOURNAL_POLL: Duration = Duration::from_millis(200);

pub struct App {
    pub components: Arc<Components>,
    pub features: Arc<Features>,
    /// For operators' commands. No route is given it.
    pub fleet: Fleet,
    pub tokens: Arc<Tokens>,
    pub journal: Arc<Journal>,
    system: System,

    background: TaskTracker,
    stopping: CancellationToken,
}

impl App {
    #[expect(clippy::too_many_lines, reason = "one statement for each component")]
    pub async fn open(config: Config) -> anyhow::Result<Arc<Self>> {
        config.check()?;
        let upstream = Arc::new(Upstream::new(&config)?);
        let config = Arc::new(config);
        let answer_memory = upstream.http.budget().clone();
        let snapshots = Index::open(&config.index).await?;
        let index = snapshots.index().clone();
        let stored_key = index.signing_key(secrets::random().expose()).await?;
        let signing_key = config
            .auth
            .signing_key
            .as_ref()
            .map_or(&*stored_key, Secret::expose);
        let tokens = Arc::new(Tokens::new(&config.auth, signing_key, &upstream.http)?);

        let audit = Arc::<Audit>::default();
        // These three are all that ever hold the snapshot.
        let authenticator = Authenticator::new(tokens.clone(), snapshots.clone(), &config.limits);
        let authorizer = Arc::new(Authorizer::new(snapshots.clone(), audit.clone(), &config));
        let system = System::new(snapshots);
        let journal = Arc::new(Journal::new(
            config.clone(),
            index.clone(),
            system.clone(),
            upstream.clone(),
            &stored_key,
        )?);

        let storage = Arc::new(Storage::new(
            config.clone(),
            authorizer.clone(),
            upstream.clone(),
        ));
        let loader = Arc::new(Loader::new(
            config.clone(),
            index.clone(),
            authorizer.clone(),
            upstream.clone(),
            storage.clone(),
        ));
        let planner = Planner::new(authorizer.clone(), upstream.clone(), tokens.clone());
        let namespaces = Arc::new(Namespaces::new(
            config.clone(),
            authorizer.clone(),
            upstream.clone(),
        ));
        let details = Arc::new(DetailsRecorder::new(index.clone(), upstream.clone()));
        let files = Arc::new(Files::new(
            config.clone(),
            Arc::new(IndexState {
                index: index.clone(),
                authorizer: authorizer.clone(),
            }),
            upstream.clone(),
            storage.clone(),
        ));
        let datasets = Arc::new(Datasets::new(
            config.clone(),
            index.clone(),
            authorizer.clone(),
            upstream.clone(),
            loader.clone(),
            details.clone(),
            files.clone(),
        ));
        let commits = Arc::new(Commits::new(
            config.clone(),
            index.clone(),
            authorizer.clone(),
            upstream.clone(),
            loader.clone(),
            datasets.clone(),
            details.clone(),
            files.clone(),
        ));
        let fleet = Fleet::new(
            config.clone(),
            index.clone(),
            system.clone(),
            upstream.clone(),
            storage.clone(),
            datasets.clone(),
            details,
            journal.clone(),
        );
        let components = Arc::new(Components {
            config,
            authenticator,
            audit,
            storage,
            loader,
            planner,
            namespaces,
            datasets,
            commits,
            files,
            upstream,
            authorizer,
            browsing_actions: browsing_actions(),
            writes: TaskTracker::new(),
            answer_memory,
            index,
        });
        let background = TaskTracker::new();
        let stopping = CancellationToken::new();
        Ok(Arc::new(Self {
            features: Arc::new(Features::new(&components)?),
            components,
            fleet,
            tokens,
            journal,
            system,
            background,
            stopping,
        }))
    }

    /// Like [`Self::open`], for a process that may change things. It halts if the Index is a copy, or lacks changes.
    pub async fn open_to_write(config: Config) -> anyhow::Result<Arc<Self>> {
        let app = Self::open(config).await?;
        if !app.config().server.read_only {
            app.journal.start().await;
        }
        Ok(app)
    }

    pub fn refuse_if_halted(&self) -> Result<()> {
        self.components.index.refuse_if_halted()
    }

    pub fn config(&self) -> &Config {
        &self.components.config
    }

    /// Starts what a serving replica does between requests.
    pub fn start(self: &Arc<Self>) {
        let config = self.config();
        if config.storage.readers == Some(Readers::ShareWriteCredentials) {
            tracing::warn!(
                "storage.readers is share-write-credentials: every reader gets keys that can write and delete"
            );
        }
        // A failure of the Index is logged where it happens, and the work is as due in the next round.
        self.every(config.index.poll_interval, |app| async move {
            drop(app.components.index.poll().await)
        });
        self.every(config.index.poll_interval, |app| async move {
            drop(app.features.changes.feed.poll().await)
        });
        self.every(Duration::from_secs(1), |app| async move {
            app.components.authorizer.flush().await
        });
        if config.server.read_only {
            tracing::warn!(
                "serving read-only: every change is refused, and unfinished work is left as it is"
            );
            return;
        }
        self.every(
            JOURNAL_POLL,
            |app| async move { app.journal.keep_up().await },
        );
        self.every_if_no_copy(config.index.poll_interval, |app| async move {
            app.features.changes.webhooks.deliver(&app.system).await;
        });
        self.every_if_no_copy(config.index.poll_interval, |app| async move {
            app.system.follow_tokens(&app.tokens).await;
        });
        self.every_if_no_copy(Duration::from_secs(1), |app| async move {
            app.components.commits.remove_leftovers(false).await;
        });
        self.every_if_no_copy(config.reconciler.interval, |app| async move {
            drop(app.reconcile().await)
        });
        self.every_if_no_copy(config.reconciler.interval, |app| async move {
            app.components.datasets.finish_purges(&app.system).await;
        });
        self.every_if_no_copy(config.reconciler.interval * 12, |app| async move {
            drop(app.prune().await)
        });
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
        commits.flush().await;
        let _ = tokio::time::timeout(Duration::from_secs(2), commits.remove_leftovers(true)).await;
        self.flush_journal().await;
        self.components.authorizer.close().await;
        index.close().await;
    }

    /// For a process that is about to end. What it does not write, the next replica does.
    pub async fn flush_journal(&self) {
        if !self.config().server.read_only
            && let Err(error) = self.journal.flush().await
        {
            tracing::warn!("the journal lacks the latest changes: {error}");
        }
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

    async fn prune(&self) -> Result<()> {
        let Components {
            config,
            index,
            commits,
            ..
        } = &*self.components;
        index
            .prune_changes(
                Millis::now() - CHANGE_LOG,
                Millis::now() - config.retention.journal,
            )
            .await?;
        self.features.changes.feed.prune().await?;
        index
            .prune_ended_shares(Millis::now() - config.retention.access_events)
            .await?;
        self.components.authorizer.prune(&config.retention).await?;
        commits.prune(&self.system).await
    }

    /// Like [`Self::every`], for work that must be done only by the Index that the journal knows as its own.
    fn every_if_no_copy<F: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        pause: Duration,
        step: fn(Arc<Self>) -> F,
    ) {
        self.every(pause, move |app| async move {
            if app.journal.is_confirmed() {
                step(app).await;
            }
        });
    }

    fn every<F: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        pause: Duration,
        step: impl Fn(Arc<Self>) -> F + Send + 'static,
    ) {
        let app = self.clone();
        self.background
            .spawn(self.stopping.clone().run_until_cancelled_owned(async move {
                loop {
                    // A task of its own, so that a panic ends one round and not the loop.
                    let _ = AbortOnDropHandle::new(tokio::spawn(step(app.clone()))).await;
                    sleep(pause).await;
                }
            }));
    }
}

/// The names of the admin routes that only look at the catalog, and give no rows and no keys.
fn browsing_actions() -> Vec<&'static str> {
    Features::routes()
        .iter()
        .map(|mounted| mounted.route)
        .filter(|route| route.spec.verb == HttpVerb::Get && route.kind != RouteKind::Secret)
        .map(|route| route.spec.name)
        .collect()
}
