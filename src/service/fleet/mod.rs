//! Operators' tools, which hold the Index against the upstream. They are the one place that shows physical names.

mod adopt;
mod census;
mod consolidate;
mod doctor;
mod repair;

use std::sync::Arc;

use serde::Serialize;

pub use adopt::Mapping;

use super::Gateway;
use super::admin::workspace_named;
use super::doubt::pauses;
use crate::model::{Container, Dataset, Result, Snapshot, text_enum};
use crate::policy::Permit;
use crate::upstream::http::Reply;
use crate::upstream::{Failure, Presence};
use crate::wire::path::SEPARATOR;

const TRIES: usize = 5;
const AT_ONCE: usize = 4;

text_enum! {
    /// In rising order of what it means for an exit code. Something that is wrong is so whatever else is unknown.
    Verdict { Ok = "ok", Note = "note", Planned = "planned", Done = "done", CouldNotTell = "could not tell", Wrong = "wrong" }
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub verdict: Verdict,
    /// A fixed word or two, for scripts to match on.
    pub topic: &'static str,
    /// Workspace, catalog, schema and name, where there is a dataset.
    pub dataset: Option<Vec<String>>,
    /// The upstream's namespace levels and name.
    pub upstream: Option<Vec<String>>,
    pub detail: String,
}

impl Finding {
    pub fn new(verdict: Verdict, topic: &'static str, detail: impl Into<String>) -> Self {
        Self { verdict, topic, dataset: None, upstream: None, detail: detail.into() }
    }

    fn about(self, permit: &Permit) -> Self {
        let dataset = permit.dataset();
        let names = [permit.workspace_name().to_owned()].into_iter().chain(permit.path()).collect();
        Self { dataset: Some(names), ..self.at(dataset.physical_namespace(), &dataset.physical_name()) }
    }

    fn at(self, namespace: &str, name: &str) -> Self {
        Self { upstream: Some(namespace.split(SEPARATOR).chain([name]).map(str::to_owned).collect()), ..self }
    }
}

/// Told how much of some long work is done, and how much there is.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

fn physical(dataset: &Dataset) -> String {
    format!("{}.{}", dataset.physical_namespace().replace(SEPARATOR, "."), dataset.physical_name())
}

fn why(failure: Failure) -> String {
    match failure {
        Failure::Refused(refusal) => refusal.message,
        _ => "the upstream gave no answer".to_owned(),
    }
}

/// One workspace, or all.
fn workspaces(snapshot: &Snapshot, only: Option<&str>) -> Result<Vec<Arc<Container>>> {
    Ok(match only {
        Some(name) => vec![workspace_named(snapshot, name)?.clone()],
        None => snapshot.workspaces().cloned().collect(),
    })
}

/// Asks again a few times before it gives up. A refusal is an answer.
async fn retried<T, Asked: Future<Output = Result<T, Failure>>>(
    ask: impl Fn() -> Asked,
) -> Result<T, Failure> {
    for pause in pauses().skip(1).take(TRIES - 1) {
        match ask().await {
            Err(failure) if failure.refused_with().is_none_or(|status| status == 429) => {
                tokio::time::sleep(pause).await;
            }
            answer => return answer,
        }
    }
    ask().await
}

impl Gateway {
    /// The datasets of one workspace or all that should have a table, in the order of their names.
    fn fleet(&self, only: Option<&str>) -> Result<Vec<Permit>> {
        let snapshot = self.index.snapshot();
        let ids: Vec<_> = workspaces(&snapshot, only)?.iter().map(|workspace| workspace.id).collect();
        let members = snapshot
            .datasets()
            .filter(|dataset| dataset.state.has_table() && ids.contains(&dataset.workspace));
        let mut permits: Vec<_> = members.map(|dataset| Permit::for_upkeep(&snapshot, dataset)).collect();
        permits.sort_by_cached_key(|permit| (permit.workspace_name().to_owned(), permit.path()));
        Ok(permits)
    }

    async fn find_patiently(&self, permit: &Permit) -> Presence<Reply> {
        retried(|| self.upstream.load(permit, crate::upstream::Load::default())).await.into()
    }
}
