//! Creating, registering, renaming and dropping datasets, and the namespaces that they are in.
//!
//! Two systems are written, so each step is stored in the Index first, and [`Datasets::reconcile`] finishes or undoes
//! what a crash left. `model/lifecycle.rs` has the states.

mod claims;
mod create;
mod delete;
mod details;
mod displace;
mod drop;
mod hold;
mod namespaces;
mod publish;
mod reconcile;
mod register;
mod remains;
mod rename;
pub mod types;
mod undrop;
mod views;

use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::catalog::{Dataset, Lifecycle, Transition};
use icefront_core::error::Result;
use icefront_index::Index;
use icefront_runtime::config::Config;
use icefront_upstream::Upstream;

pub use self::claims::{Claim, lost_the_name};
pub use self::details::DetailsRecorder;
pub use self::drop::Purged;
pub use self::namespaces::{Namespaces, Page, Paging, check_properties};
pub use self::publish::locations_in;
pub use self::undrop::was_undropped;
use crate::authorize::{Authorizer, Plan};
use crate::files::Files;
use crate::load::Loader;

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
    pub fn new(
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

    /// Takes a transition that needs no guard. It is given the dataset as it is, and the state that the permit saw.
    async fn advance(
        &self,
        permit: &Permit,
        transition: impl Fn(&Dataset, &Lifecycle) -> Transition,
    ) -> Result<Option<Permit>> {
        self.authorizer
            .advance(permit, |now, _| {
                Ok(transition(now, &permit.dataset().lifecycle))
            })
            .await
    }

    /// Removes the record of a dataset that the upstream does not have, and that has left no file. A declaration stays.
    async fn remove(&self, permit: &Permit) -> Result<()> {
        self.loader.forget(permit.dataset().id);
        self.advance(permit, Dataset::remove).await.map(drop)
    }
}

/// The plan that stores a permit's dataset as `next`, and goes on with it so.
fn becoming(permit: &Permit, next: Dataset) -> Plan<Permit> {
    let permit = permit.planned(next);
    (vec![permit.change()], permit)
}
