//! The operator's commands, which compare the Index with the upstream and mend their differences.
//!
//! They act for whoever can open the Index, and are the only place that shows upstream names.

mod adopt;
mod census;
mod check;
mod consolidate;
mod doctor;
mod finding;
mod mapping;
mod recover;
mod repair;
mod upstream_names;
mod workspaces;

use std::sync::Arc;

use backon::Retryable;
use icefront_core::access::Permit;
use icefront_core::catalog::{Container, Dataset, UpstreamName};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::snapshot::IndexSnapshot;
use icefront_files::Files;
use icefront_index::Index;
use icefront_runtime::config::Config;
use icefront_upstream::http::Reply;
use icefront_upstream::{Failure, LoadOptions, Presence, Upstream, retry_delays};

pub(crate) use self::finding::{Finding, Verdict};
pub(crate) use self::mapping::Mapping;
pub(crate) use self::recover::RecoveryMode;
use crate::authorize::System;
use crate::datasets::{Datasets, DetailsRecorder};
use crate::journal::Journal;
use crate::storage::Storage;

/// How many times a failed request to the upstream is sent again.
const RETRIES: usize = 4;

/// A callback that is told how many steps of a long command are done, and how many there are.
pub(crate) type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// The components that the fleet commands use. Each command is a method, in a file of its own.
pub struct Fleet {
    config: Arc<Config>,
    index: Arc<Index>,
    system: System,
    upstream: Arc<Upstream>,
    storage: Arc<Storage>,
    files: Arc<Files>,
    datasets: Arc<Datasets>,
    details: Arc<DetailsRecorder>,
    journal: Arc<Journal>,
}

impl Fleet {
    #[expect(
        clippy::too_many_arguments,
        reason = "one for each component that it uses"
    )]
    pub(crate) fn new(
        config: Arc<Config>,
        index: Arc<Index>,
        system: System,
        upstream: Arc<Upstream>,
        storage: Arc<Storage>,
        files: Arc<Files>,
        datasets: Arc<Datasets>,
        details: Arc<DetailsRecorder>,
        journal: Arc<Journal>,
    ) -> Self {
        Self {
            config,
            index,
            system,
            upstream,
            storage,
            files,
            datasets,
            details,
            journal,
        }
    }

    /// A permit for the same dataset, as if it had its usual upstream name in `env`.
    fn permit_in_env(&self, env: &str, permit: &Permit) -> Permit {
        self.system.permit(&Arc::new(Dataset {
            upstream: UpstreamName::in_env(env),
            ..Dataset::clone(permit.dataset())
        }))
    }

    /// The datasets that should have a table, in one workspace or in all, sorted by name.
    fn datasets_with_tables(&self, workspace: Option<&str>) -> Result<Vec<Permit>> {
        let snapshot = self.system.snapshot();
        let workspace_ids: Vec<_> = selected_workspaces(&snapshot, workspace)?
            .iter()
            .map(|workspace| workspace.id)
            .collect();

        let mut permits: Vec<_> = snapshot
            .datasets()
            .filter(|dataset| dataset.lifecycle.has_table())
            .filter(|dataset| workspace_ids.contains(&dataset.workspace))
            .map(|dataset| self.system.permit(dataset))
            .collect();
        permits.sort_by_cached_key(|permit| (permit.workspace_name().to_owned(), permit.path()));
        Ok(permits)
    }

    async fn load_with_retries(&self, permit: &Permit) -> Presence<Reply> {
        let loaded = with_retries(|| self.upstream.load(permit, LoadOptions::default())).await;
        loaded.into()
    }
}

/// Sends a request to the upstream, and again a few times if it fails. A refusal is not retried.
async fn with_retries<T, Sent: Future<Output = Result<T, Failure>>>(
    send: impl Fn() -> Sent,
) -> Result<T, Failure> {
    send.retry(retry_delays().skip(1).take(RETRIES))
        .sleep(tokio::time::sleep)
        .when(|failure| !failure.is_permanent())
        .await
}

/// What to tell the operator about a failed request to the upstream.
fn failure_text(failure: Failure) -> String {
    match failure {
        Failure::Refused(refusal) | Failure::NotDone(refusal) => refusal.message,
        _ => "the upstream gave no answer".to_owned(),
    }
}

fn workspace_named<'s>(snapshot: &'s IndexSnapshot, name: &str) -> Result<&'s Arc<Container>> {
    snapshot
        .workspace(name)
        .ok_or_else(|| ErrorKind::NoSuchWarehouse.with(format!("Workspace does not exist: {name}")))
}

/// The workspace with this name, or all of them if there is no name.
fn selected_workspaces(
    snapshot: &IndexSnapshot,
    name: Option<&str>,
) -> Result<Vec<Arc<Container>>> {
    Ok(match name {
        Some(name) => vec![workspace_named(snapshot, name)?.clone()],
        None => snapshot.workspaces().cloned().collect(),
    })
}
