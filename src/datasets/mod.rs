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
mod rename;
mod undrop;

use std::sync::Arc;

pub use claims::{Claim, lost_the_name};
pub use details::DetailsRecorder;
pub use namespaces::{Namespaces, Page, Paging, PropertiesUpdated, check_properties};
pub use publish::locations_in;
pub use undrop::was_undropped;

use crate::authorize::{Authorizer, Plan};
use crate::config::Config;
use crate::index::Index;
use crate::load::Loader;
use crate::model::{Dataset, Lifecycle, Millis, Result, Transition, Vacancy};
use crate::policy::{Guards, Permit};
use crate::upstream::Upstream;

pub struct Datasets {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    loader: Arc<Loader>,
    details: Arc<DetailsRecorder>,
}

impl Datasets {
    pub fn new(
        config: Arc<Config>,
        index: Arc<Index>,
        authorizer: Arc<Authorizer>,
        upstream: Arc<Upstream>,
        loader: Arc<Loader>,
        details: Arc<DetailsRecorder>,
    ) -> Self {
        Self { config, index, authorizer, upstream, loader, details }
    }

    /// Takes a transition that needs no guard. It is given the dataset as it is, and the state that the permit saw.
    async fn advance(
        &self,
        permit: &Permit,
        transition: impl Fn(&Dataset, &Lifecycle) -> Transition,
    ) -> Result<Option<Permit>> {
        self.authorizer.advance(permit, |now, _| Ok(transition(now, &permit.dataset().lifecycle))).await
    }

    /// Removes the record of a dataset that the upstream does not have, and never will. A declaration stays.
    async fn remove(&self, permit: &Permit) -> Result<()> {
        self.loader.forget(permit.dataset().id);
        let seen = &permit.dataset().lifecycle;
        let had_name = matches!(seen, Lifecycle::Deleting(deleting) if deleting.by.is_some());
        let step = |now: &Dataset, guards: Guards<'_>| {
            let may_be_succeeded = had_name && guards.keeps_rebuilds(now.schema);
            Ok(if may_be_succeeded {
                now.await_successor(seen, Millis::now() + Vacancy::LIFE)
            } else {
                now.remove(seen)
            })
        };
        self.authorizer.advance(permit, step).await.map(drop)
    }
}

/// The plan that stores a permit's dataset as `next`, and goes on with it so.
fn becoming(permit: &Permit, next: Dataset) -> Plan<Permit> {
    let permit = permit.planned(next);
    (vec![permit.change()], permit)
}
