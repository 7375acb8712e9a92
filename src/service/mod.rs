//! The rules. Each request is a method of [`Gateway`] that reads as the list of its steps.

pub mod admin;
mod audit;
mod cache;
mod call;
mod commit;
mod decide;
mod doubt;
pub mod fleet;
pub mod information;
mod lifecycle;
mod lineage;
mod load;
mod login;
mod namespaces;
mod operations;
mod planning;
mod reconcile;
mod storage;

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use call::Call;
pub use commit::Committed;
pub use load::Answer;
pub use login::Proof;
pub use namespaces::{Page, Paging, PropertiesUpdated};
pub use operations::{OpenOperation, OperationReport};
pub use planning::PlanStep;
pub use storage::Which;

use self::audit::Audit;
use self::cache::MetadataCache;
use crate::auth::{Throttle, Tokens, secrets};
use crate::config::{Config, Readers};
use crate::index::Index;
use crate::model::{ErrorKind, Result};
use crate::telemetry::METRICS;
use crate::upstream::{Feature, Upstream};

/// How long a resend, or a request with an `Idempotency-Key`, is sure to be known again.
pub const REPLAY_WINDOW: Duration = Duration::from_mins(30);

pub struct Gateway {
    pub config: Config,
    pub index: Index,
    pub upstream: Upstream,
    pub tokens: Tokens,
    /// Requests that change something. They run to their end whether or not the client stays.
    pub writes: TaskTracker,
    audit: Audit,
    logins: Throttle,
    metadata: MetadataCache,
    storage: storage::Cache,
    commits: commit::Desk,
    totals: information::UnstoredTotals,
    inputs: lineage::UnstoredInputs,
    background: TaskTracker,
    stopping: CancellationToken,
}

impl Gateway {
    pub async fn open(config: Config) -> anyhow::Result<Arc<Self>> {
        config.check()?;
        let upstream = Upstream::new(&config)?;
        let index = Index::open(&config.index).await?;
        let signing_key = match &config.auth.signing_key {
            Some(key) => key.expose().to_owned(),
            None => index.signing_key(secrets::random().expose()).await?,
        };
        Ok(Arc::new(Self {
            tokens: Tokens::new(&config.auth, &signing_key, &upstream.http)?,
            writes: TaskTracker::new(),
            audit: Audit::default(),
            logins: Throttle::new(config.limits.failed_logins_per_minute),
            metadata: MetadataCache::new(&config.cache),
            storage: storage::Cache::new(),
            commits: commit::Desk::default(),
            totals: information::UnstoredTotals::default(),
            inputs: lineage::UnstoredInputs::default(),
            background: TaskTracker::new(),
            stopping: CancellationToken::new(),
            index,
            upstream,
            config,
        }))
    }

    /// Starts what a serving replica does between requests.
    pub fn start(self: &Arc<Self>) {
        if self.config.storage.readers == Some(Readers::ShareWriteCredentials) {
            tracing::warn!(
                "storage.readers is share-write-credentials: every reader gets keys that can write and delete"
            );
        }
        self.every(self.config.index.poll_interval, |gateway| async move {
            // A failure is logged where it happens, and shows as staleness.
            let _ = gateway.index.refresh().await;
        });
        self.every(Duration::from_secs(1), |gateway| async move {
            gateway.audit.flush(&gateway.index).await;
            gateway.store_totals().await;
            gateway.store_inputs().await;
        });
        self.every(self.config.reconciler.interval, |gateway| async move { gateway.reconcile().await });
        self.every(self.config.reconciler.interval * 12, |gateway| async move { gateway.prune().await });
    }

    fn every<F: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        pause: Duration,
        step: fn(Arc<Self>) -> F,
    ) {
        let gateway = self.clone();
        self.background.spawn(self.stopping.clone().run_until_cancelled_owned(async move {
            loop {
                // A task of its own, so that a panic ends one round and not the loop.
                let round = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(step(gateway.clone())));
                let _ = round.await;
                tokio::time::sleep(pause).await;
            }
        }));
    }

    /// Lets writes in flight finish, and stores what is still only in memory.
    pub async fn stop(&self) {
        self.writes.close();
        self.writes.wait().await;
        self.stopping.cancel();
        self.background.close();
        self.background.wait().await;
        self.record_late_outcomes().await;
        self.store_totals().await;
        self.store_inputs().await;
        self.audit.close(&self.index).await;
        self.index.close().await;
    }

    pub fn render_metrics(&self) -> String {
        METRICS.index_staleness.set(self.index.staleness().as_secs_f64());
        METRICS.render()
    }

    /// Refuses a request for a part of the protocol that the caller's warehouse does not serve.
    pub async fn require_feature(&self, call: &Call, feature: Feature) -> Result<()> {
        let warehouse = self.decide(call, |access| Ok(access.workspace.warehouse.clone())).await?;
        if self.upstream.warehouse(&warehouse).await?.has(feature) {
            return Ok(());
        }
        Err(ErrorKind::Unsupported.with(format!("The upstream catalog does not serve {}", call.action)))
    }

    /// How long after a request's arrival the upstream may still act on it. Only then does absence count.
    fn horizon(&self) -> Duration {
        self.config.commits.wait + self.config.upstream.timeout
    }
}
