//! Operators' tools, which hold the Index against the upstream. They act for whoever can open the Index, and are
//! the one place that shows upstream names.

mod adopt;
mod census;
mod consolidate;
mod doctor;
mod recover;
mod repair;
mod workspaces;

use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::catalog::{Container, Dataset, ObjectPath, UpstreamName};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::protocol::path::SEPARATOR;
use icefront_core::snapshot::IndexSnapshot;
use icefront_index::Index;
use icefront_runtime::config::Config;
use icefront_upstream::http::Reply;
use icefront_upstream::{Failure, Presence, Upstream, pauses};
use serde::Serialize;

pub use self::adopt::Mapping;
pub use self::recover::Mending;
use crate::authorize::System;
use crate::datasets::{Datasets, DetailsRecorder};
use crate::journal::Journal;
use crate::storage::Storage;

const TRIES: usize = 5;
const AT_ONCE: usize = 4;

icefront_core::text_enum! {
    /// In rising order of what it means for an exit code. Something that is wrong is so whatever else is unknown.
    Verdict { Ok = "ok", Note = "note", Planned = "planned", Done = "done", CouldNotTell = "could not tell", Wrong = "wrong" }
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub verdict: Verdict,
    /// A fixed word or two, for scripts to match on.
    pub topic: &'static str,
    /// Workspace, catalog, schema and name, where there is a dataset.
    pub dataset: Option<ObjectPath>,
    /// The upstream's namespace levels and name.
    pub upstream: Option<ObjectPath>,
    pub detail: String,
}

impl Finding {
    pub fn new(verdict: Verdict, topic: &'static str, detail: impl Into<String>) -> Self {
        Self {
            verdict,
            topic,
            dataset: None,
            upstream: None,
            detail: detail.into(),
        }
    }

    fn about(self, permit: &Permit) -> Self {
        let dataset = permit.dataset();
        let names = [permit.workspace_name().to_owned()]
            .into_iter()
            .chain(permit.path())
            .collect();
        Self {
            dataset: Some(ObjectPath(names)),
            ..self.at(dataset.upstream_namespace(), &dataset.upstream_name())
        }
    }

    fn at(self, namespace: &str, name: &str) -> Self {
        Self {
            upstream: Some(ObjectPath(
                namespace
                    .split(SEPARATOR)
                    .chain([name])
                    .map(str::to_owned)
                    .collect(),
            )),
            ..self
        }
    }
}

/// Told how much of some long work is done, and how much there is.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

fn upstream_path(dataset: &Dataset) -> String {
    format!(
        "{}.{}",
        dataset.upstream_namespace().replace(SEPARATOR, "."),
        dataset.upstream_name()
    )
}

fn why(failure: Failure) -> String {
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

/// One workspace, or all.
fn workspaces(snapshot: &IndexSnapshot, only: Option<&str>) -> Result<Vec<Arc<Container>>> {
    Ok(match only {
        Some(name) => vec![workspace_named(snapshot, name)?.clone()],
        None => snapshot.workspaces().cloned().collect(),
    })
}

/// Asks again a few times before it gives up. A refusal is an answer.
async fn retried<T, Sent: Future<Output = Result<T, Failure>>>(
    ask: impl Fn() -> Sent,
) -> Result<T, Failure> {
    for pause in pauses().skip(1).take(TRIES - 1) {
        match ask().await {
            Err(failure) if !failure.is_lasting() => {
                tokio::time::sleep(pause).await;
            }
            answer => return answer,
        }
    }
    ask().await
}

pub struct Fleet {
    config: Arc<Config>,
    index: Arc<Index>,
    system: System,
    upstream: Arc<Upstream>,
    storage: Arc<Storage>,
    datasets: Arc<Datasets>,
    details: Arc<DetailsRecorder>,
    journal: Arc<Journal>,
}

impl Fleet {
    #[expect(
        clippy::too_many_arguments,
        reason = "one for each component that it uses"
    )]
    pub fn new(
        config: Arc<Config>,
        index: Arc<Index>,
        system: System,
        upstream: Arc<Upstream>,
        storage: Arc<Storage>,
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
            datasets,
            details,
            journal,
        }
    }

    /// A permit for the same dataset, as if it had its usual upstream name in `env`.
    fn as_if_in(&self, env: &str, permit: &Permit) -> Permit {
        self.system.permit(&Arc::new(Dataset {
            upstream: UpstreamName::in_env(env),
            ..Dataset::clone(permit.dataset())
        }))
    }
    /// The datasets of one workspace or all that should have a table, in the order of their names.
    fn tables(&self, only: Option<&str>) -> Result<Vec<Permit>> {
        let snapshot = self.system.snapshot();
        let ids: Vec<_> = workspaces(&snapshot, only)?
            .iter()
            .map(|workspace| workspace.id)
            .collect();
        let members = snapshot
            .datasets()
            .filter(|dataset| dataset.lifecycle.has_table() && ids.contains(&dataset.workspace));
        let mut permits: Vec<_> = members.map(|dataset| self.system.permit(dataset)).collect();
        permits.sort_by_cached_key(|permit| (permit.workspace_name().to_owned(), permit.path()));
        Ok(permits)
    }

    async fn find_patiently(&self, permit: &Permit) -> Presence<Reply> {
        retried(|| {
            self.upstream
                .load(permit, icefront_upstream::Load::default())
        })
        .await
        .into()
    }
}
