//! Creating, registering, renaming and dropping datasets, and the namespaces that they are in.
//!
//! Most of these write to both the Index and the upstream. Each step is stored in the Index first,
//! so that [`Datasets::reconcile`] can finish or undo what a crash left. [`Lifecycle`] has the
//! states.
//!
//! Throughout, `current` is a dataset as the Index has it at the moment of a write, and `seen` is
//! the state that the permit was made for. A transition happens only if the two still agree.

mod claims;
mod copies;
mod counts;
mod create;
mod delete;
mod details;
mod displace;
mod drop;
mod hold;
mod idempotency;
mod imports;
mod namespaces;
mod properties;
mod publish;
mod purge;
mod reconcile;
mod register;
mod remains;
mod rename;
mod replace;
mod stage;
pub mod types;
mod undrop;
mod views;

use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::catalog::{Dataset, Lifecycle, Transition};
use icefront_core::error::{Error, Result};
use icefront_files::Files;
use icefront_index::Index;
use icefront_runtime::config::Config;
use icefront_upstream::http::Reply;
use icefront_upstream::{Failure, LoadOptions, Upstream};

pub(crate) use self::claims::{Claim, name_taken_meanwhile};
pub(crate) use self::details::DetailsRecorder;
pub(crate) use self::drop::PurgeStatus;
pub(crate) use self::namespaces::{Namespaces, Page, Paging};
pub(crate) use self::properties::check_properties;
pub(crate) use self::publish::locations_in;
pub(crate) use self::undrop::was_undropped;
use crate::authorize::{Authorizer, Plan};
use crate::load::Loader;

/// The service that takes tables and views through their lifecycle.
pub struct Datasets {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    loader: Arc<Loader>,
    details: Arc<DetailsRecorder>,
    files: Arc<Files>,
}

impl Datasets {
    pub(crate) fn new(
        config: Arc<Config>,
        index: Arc<Index>,
        authorizer: Arc<Authorizer>,
        upstream: Arc<Upstream>,
        loader: Arc<Loader>,
        details: Arc<DetailsRecorder>,
        files: Arc<Files>,
    ) -> Self {
        Self {
            config,
            index,
            authorizer,
            upstream,
            loader,
            details,
            files,
        }
    }

    /// Stores a transition that needs no guard. `transition` is given the current dataset, and the
    /// state that the permit saw. Returns the permit for the dataset as it then is, unless it is
    /// gone.
    async fn advance(
        &self,
        permit: &Permit,
        transition: impl Fn(&Dataset, &Lifecycle) -> Transition,
    ) -> Result<Option<Permit>> {
        let seen = &permit.dataset().lifecycle;
        self.authorizer
            .advance(permit, |current, _| Ok(transition(current, seen)))
            .await
    }

    /// Removes the record of a dataset that the upstream does not have, and that has left no file.
    /// If it was to fill a declaration, the declaration stays.
    async fn remove(&self, permit: &Permit) -> Result<()> {
        self.loader.forget(permit.dataset().id);
        self.advance(permit, Dataset::remove).await?;
        Ok(())
    }
}

/// The plan that stores `next` in place of a permit's dataset, and gives a permit for `next`.
fn plan_to_store(permit: &Permit, next: Dataset) -> Plan<Permit> {
    let permit = permit.with_planned_dataset(next);
    (vec![permit.to_write()], permit)
}

/// Loads a dataset with only the snapshots that its branches and tags point to.
async fn load_refs_only(upstream: &Upstream, permit: &Permit) -> Result<Reply, Failure> {
    let options = LoadOptions {
        refs_only: true,
        ..LoadOptions::default()
    };
    upstream.load(permit, options).await
}

/// The answer when a step fails after the upstream may have been changed. The caller must not take
/// it for a refusal, so the step's own error is kept only for the log.
fn state_unknown_after(cause: impl Into<Error>) -> Error {
    let cause = cause.into();
    Error::state_unknown().caused_by(cause.blame(), cause)
}
