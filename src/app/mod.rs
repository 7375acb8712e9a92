//! Builds the components, each from the ones below it. It makes no decisions.

mod background;

use std::sync::Arc;

use icefront_core::error::Result;
use icefront_files::Files;
use icefront_index::Index;
use icefront_runtime::config::{Config, Secret};
use icefront_upstream::Upstream;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::auth::{Authenticator, Keys, Tokens, secrets};
use crate::authorize::{Audit, Authorizer, System};
use crate::commit::Commits;
use crate::components::Components;
use crate::copies::Copies;
use crate::datasets::{Datasets, DetailsRecorder, Namespaces};
use crate::features::Features;
use crate::fleet::Fleet;
use crate::jobs::Workers;
use crate::journal::Journal;
use crate::load::{Loader, Planner};
use crate::storage::{IndexState, Storage};

/// One gateway process's components and features.
pub struct App {
    pub components: Arc<Components>,
    pub features: Arc<Features>,
    /// Runs operators' commands. No route is given it.
    pub fleet: Fleet,
    pub tokens: Arc<Tokens>,
    pub journal: Arc<Journal>,
    system: System,
    background: TaskTracker,
    /// Cancelled to end the background work.
    stopping: CancellationToken,
}

impl App {
    /// Checks the config, opens the Index, and builds everything on it. No background work starts.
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

        let keys = Arc::new(Keys::new(&stored_key, signing_key));
        let writes = TaskTracker::new();
        let workers = Arc::new(Workers::new(config.clone(), index.clone(), writes.clone()));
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
        let copies = Arc::new(Copies::new(
            config.clone(),
            index.clone(),
            authorizer.clone(),
            loader.clone(),
            datasets.clone(),
            files.clone(),
            workers.clone(),
            keys.clone(),
        ));
        let fleet = Fleet::new(
            config.clone(),
            index.clone(),
            system.clone(),
            upstream.clone(),
            storage.clone(),
            files.clone(),
            datasets.clone(),
            details,
            journal.clone(),
        );
        let components = Arc::new(Components {
            config,
            index,
            upstream,
            authorizer,
            authenticator,
            audit,
            storage,
            loader,
            files,
            planner,
            namespaces,
            datasets,
            commits,
            copies,
            workers,
            keys,
            writes,
            answer_memory,
        });

        Ok(Arc::new(Self {
            features: Arc::new(Features::new(&components)?),
            components,
            fleet,
            tokens,
            journal,
            system,
            background: TaskTracker::new(),
            stopping: CancellationToken::new(),
        }))
    }

    /// Like [`Self::open`], for a process that may make changes. It also starts the journal, which
    /// halts the Index if that is a copy or lacks changes.
    pub async fn open_to_write(config: Config) -> anyhow::Result<Arc<Self>> {
        let app = Self::open(config).await?;
        if !app.config().server.read_only {
            app.journal.start().await;
        }
        Ok(app)
    }

    /// Fails if the journal has found the Index to be a copy, or to lack changes.
    pub fn refuse_if_halted(&self) -> Result<()> {
        self.components.index.refuse_if_halted()
    }

    pub fn config(&self) -> &Config {
        &self.components.config
    }

    /// Writes the latest changes to the journal, before the process ends. If that fails, the next
    /// replica writes them.
    pub async fn flush_journal(&self) {
        if !self.config().server.read_only
            && let Err(error) = self.journal.flush().await
        {
            tracing::warn!("the journal lacks the latest changes: {error}");
        }
    }
}
