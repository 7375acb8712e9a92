//! Birth and death. Two systems are written, so each step is recorded first, and the reconciler finishes or
//! undoes what a crash left. The steps that both take are here.

mod create;
mod drop;
mod register;
mod rename;

use std::sync::Arc;
use std::time::Duration;

use super::Gateway;
use super::load::garbled;
use crate::index::LedgerFilter;
use crate::model::{Change, Dataset, Error, Location, Millis, ObjectId, Pending, Result, Snapshot, State};
use crate::policy::{Permit, areas, guards};
use crate::upstream::http::Reply;
use crate::wire::create::path_properties;
use crate::wire::metadata::{self, Answer, Placement};

/// How long a step is left to the request that began it, where the reconciler's help can do no harm.
pub const SOON: Duration = Duration::from_secs(2);

/// Why a dataset that the upstream has was not published.
pub enum Unpublished {
    /// It failed a guard, and must go.
    Refused(Error),
    /// It will be looked at again.
    NotYet,
}

pub(super) fn placement(reply: &Reply) -> Result<Answer<Placement>> {
    metadata::read(&reply.body).map_err(|error| garbled(&error).into())
}

/// The places that a table's metadata puts files in.
pub(super) fn locations(dataset: &Dataset, placement: &Placement) -> Result<Vec<Location>> {
    let registered = dataset.pending().registered;
    if registered {
        guards::refuse_steering(placement.properties.keys().map(String::as_str))?;
    }
    if path_properties(&placement.properties).count() >= guards::MAX_LOCATIONS {
        return Err(Error::bad_request(format!("A dataset has at most {} locations", guards::MAX_LOCATIONS)));
    }
    let read = if registered { Location::chosen } else { Location::parse };
    std::iter::once(placement.location.clone())
        .chain(path_properties(&placement.properties))
        .map(|text| read(&text))
        .collect()
}

impl Gateway {
    /// Changes a dataset only if it is still in `from`, and returns it as it then is.
    pub(super) async fn transition(
        &self,
        id: ObjectId,
        from: &[State],
        next: impl FnOnce(&Snapshot, &Dataset) -> Result<Option<Dataset>>,
    ) -> Result<Option<Arc<Dataset>>> {
        self.upkeep(|snapshot| {
            let now = snapshot.dataset(id);
            let Some(dataset) = now.filter(|dataset| from.contains(&dataset.state)) else {
                return Ok((Vec::new(), now.cloned()));
            };
            Ok(match next(snapshot, dataset)?.map(Arc::new) {
                Some(next) => (vec![Change::Dataset(next.clone())], Some(next)),
                None => (snapshot.removal(dataset.into()), None),
            })
        })
        .await
    }

    /// Waits for the commits that began before a dataset was closed to them.
    pub(super) async fn drain_commits(&self, dataset: &Dataset) -> Result<()> {
        // One that was judged a moment ago may not be in the ledger yet.
        tokio::time::sleep(self.config.index.poll_interval.min(SOON)).await;
        for pause in super::doubt::pauses() {
            let open = LedgerFilter {
                dataset: Some(dataset.id),
                open_only: true,
                ..LedgerFilter::of(dataset.workspace, 1)
            };
            if self.index.entries(open).await?.is_empty() {
                break;
            }
            tokio::time::sleep(pause).await;
        }
        Ok(())
    }

    /// Removes the record of a dataset that the upstream does not have, and never will. A declaration stays.
    pub(super) async fn forget(&self, id: ObjectId, from: State) -> Result<()> {
        self.metadata.forget(id);
        let unborn =
            |_: &_, now: &Dataset| Ok(if now.pending.is_none() { Some(now.clone()) } else { now.unborn() });
        self.transition(id, &[from], unborn).await.map(drop)
    }

    /// Makes a dataset visible, with its locations.
    pub(super) async fn publish(
        &self,
        id: ObjectId,
        from: State,
        locations: &[Location],
    ) -> Result<Arc<Dataset>, Unpublished> {
        let from = [from];
        let published = self.transition(id, &from, |snapshot, dataset| {
            for location in locations {
                guards::refuse_overlap(snapshot, id, location)?;
                if dataset.pending().registered && !dataset.owns(location) {
                    areas::external_location(snapshot, dataset.workspace, location)?;
                }
            }
            Ok(Some(dataset.activated().claiming(locations)))
        });
        match published.await {
            Ok(Some(dataset)) if matches!(dataset.state, State::Active | State::Dropped) => Ok(dataset),
            Err(error) if error.kind == crate::model::ErrorKind::BadRequest => {
                Err(Unpublished::Refused(error))
            }
            _ => Err(Unpublished::NotYet),
        }
    }

    /// Publishes a dataset as the upstream has it, if that passes the guards.
    async fn admit(&self, permit: &Permit, reply: &Reply) -> Result<Permit, Unpublished> {
        let placement = placement(reply).map_err(|_| Unpublished::NotYet)?.metadata;
        let locations = locations(permit.dataset(), &placement).map_err(Unpublished::Refused)?;
        let published =
            permit.following(self.publish(permit.dataset().id, permit.dataset().state, &locations).await?);
        self.record_details(&published, reply).await;
        Ok(published)
    }

    /// Finishes a create that reached the upstream. One that fails a guard is taken out again, without its files.
    pub(super) async fn roll_forward(&self, permit: &Permit, reply: &Reply) -> Result<Permit> {
        match self.admit(permit, reply).await {
            Ok(permit) => Ok(permit),
            Err(Unpublished::NotYet) => Err(super::doubt::state_unknown()),
            Err(Unpublished::Refused(refusal)) => {
                self.doom(permit, State::Creating, false).await?;
                Err(refusal)
            }
        }
    }

    /// Leaves the state `from` for good, and only then deletes the table upstream.
    pub(super) async fn doom(&self, permit: &Permit, from: State, purge: bool) -> Result<()> {
        let due =
            |now: &Dataset| from != State::Dropped || now.pending().since == permit.dataset().pending().since;
        let states = [from];
        let doomed = self.transition(permit.dataset().id, &states, |_, now| {
            Ok(Some(if due(now) { deleting(now, purge) } else { now.clone() }))
        });
        if let Some(dataset) = doomed.await?.filter(|dataset| dataset.state == State::Deleting) {
            self.delete(&permit.following(dataset)).await;
        }
        Ok(())
    }

    /// Drops a doomed table upstream. If that fails, its record stays for the reconciler. True if it is done.
    pub(super) async fn delete(&self, permit: &Permit) -> bool {
        let dataset = permit.dataset();
        let deletion = tokio::time::timeout(
            self.config.commits.wait,
            self.upstream.delete(permit, dataset.pending().purge),
        );
        match deletion.await {
            Ok(Ok(())) => return self.forget(dataset.id, State::Deleting).await.is_ok(),
            Ok(Err(failure)) => {
                tracing::warn!(dataset = %dataset.id, "a drop will be tried again: {}", Error::from(failure));
            }
            Err(_) => {
                tracing::warn!(dataset = %dataset.id, "a drop will be tried again: the upstream did not answer");
            }
        }
        false
    }
}

fn deleting(dataset: &Dataset, purge: bool) -> Dataset {
    dataset.entering(
        State::Deleting,
        Pending { purge, ..Pending::until(Millis::now() + SOON, dataset.pending().actor) },
    )
}
