//! The parts of a gateway that serve the Iceberg routes, and that features are built from.

use std::sync::Arc;

use icefront_files::Files;
use icefront_index::Index;
use icefront_runtime::concurrency::Budget;
use icefront_runtime::config::Config;
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::Upstream;
use tokio_util::task::TaskTracker;

use crate::auth::{Authenticator, Keys};
use crate::authorize::{Audit, Authorizer};
use crate::commit::Commits;
use crate::copies::Copies;
use crate::datasets::{Datasets, Namespaces};
use crate::jobs::Workers;
use crate::load::{Loader, Planner};
use crate::storage::Storage;

/// The components that serve requests. `index` and `upstream` do not know who is calling, so a
/// feature asks `authorizer` before it shows what it reads from them.
pub struct Components {
    pub config: Arc<Config>,
    pub index: Arc<Index>,
    pub upstream: Arc<Upstream>,
    pub authorizer: Arc<Authorizer>,
    pub authenticator: Authenticator,
    pub audit: Arc<Audit>,
    pub storage: Arc<Storage>,
    pub loader: Arc<Loader>,
    pub files: Arc<Files>,
    pub planner: Planner,
    pub namespaces: Arc<Namespaces>,
    pub datasets: Arc<Datasets>,
    pub commits: Arc<Commits>,
    pub copies: Arc<Copies>,
    pub workers: Arc<Workers>,
    pub keys: Arc<Keys>,
    /// Requests that change something. They run to their end whether or not the client stays.
    pub writes: TaskTracker,
    /// The memory budget for the upstream's responses and the gateway's own.
    pub answer_memory: Arc<Budget>,
}

impl Components {
    /// Says why a load balancer should send requests elsewhere, or `None` if the gateway is ready.
    pub fn unready_reason(&self) -> Option<&'static str> {
        if self.index.halt().is_some() {
            Some("the Index is a copy, or lacks changes\n")
        } else if self.index.check_fresh().is_err() {
            Some("the Index is out of reach\n")
        } else if self.index.is_out_of_space() {
            Some("the Index has no room on its disk\n")
        } else {
            None
        }
    }

    /// Updates the gauges that are sampled, and renders all metrics for Prometheus.
    pub fn render_metrics(&self) -> String {
        METRICS
            .index_staleness
            .set(self.index.staleness().as_secs_f64());
        METRICS
            .answer_bytes
            .set(self.answer_memory.used().try_into().unwrap_or(i64::MAX));
        METRICS.render()
    }
}
