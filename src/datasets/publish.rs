//! Making a dataset visible once the upstream has it, if what the upstream has passes the guards.

use icefront_core::access::Permit;
use icefront_core::access::guards::{self, Guards};
use icefront_core::catalog::{Dataset, Location, Transition};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::create::path_properties;
use icefront_core::protocol::metadata::Placement;
use icefront_core::time::Millis;
use icefront_upstream::http::Reply;

use super::{Datasets, state_unknown_after};

/// Why a dataset that the upstream has was not published.
pub(super) enum Unpublished {
    /// It failed a guard, and must be taken out of the upstream again.
    Refused(Error),
    /// The reconciler will look at it again. The error tells the caller that the state is unknown.
    NotYet(Error),
}

/// The locations that a dataset's metadata puts files in: its own, and then those of its
/// properties.
pub(crate) fn locations_in(dataset: &Dataset, placement: &Placement) -> Result<Vec<Location>> {
    let is_registered = dataset.lifecycle.is_being_registered();
    if is_registered {
        guards::refuse_client_settings(placement.properties.keys().map(String::as_str))?;
    }
    if path_properties(&placement.properties).count() >= guards::MAX_LOCATIONS {
        return Err(Error::bad_request(format!(
            "A dataset has at most {} locations",
            guards::MAX_LOCATIONS
        )));
    }

    let parse = if is_registered {
        Location::parse_chosen
    } else {
        Location::parse
    };
    let is_created = dataset.lifecycle.creator().is_some() && !is_registered;
    let mut locations = vec![parse(&placement.location)?];
    for text in path_properties(&placement.properties) {
        let path = parse(&text)?;
        // A path around a new table, which its creator did not choose, is the whole warehouse's.
        let is_warehouse_default = is_created && path.contains(&locations[0]);
        if !is_warehouse_default {
            locations.push(path);
        }
    }
    Ok(locations)
}

impl Datasets {
    /// Stores the transition `finish`, and claims `locations` with it, if they pass the guards.
    pub(super) async fn publish(
        &self,
        permit: &Permit,
        finish: fn(&Dataset) -> Transition,
        locations: &[Location],
    ) -> Result<Permit, Unpublished> {
        let step = |current: &Dataset, guards: Guards<'_>| {
            let Transition::To(next) = finish(current) else {
                return Ok(Transition::Stay);
            };
            for location in locations {
                if current.lifecycle.is_being_registered() && !current.owns(location) {
                    guards.refuse_outside_external(current.workspace, location)?;
                    let settings = self.config.storage.area_settings();
                    guards
                        .storage_areas(settings, current.workspace)
                        .check_chosen([location])
                        .map_err(|refusal| Error::bad_request(refusal.message))?;
                }
                guards.refuse_overlap(current.id, location)?;
            }
            Ok(Transition::To(next.with_locations(locations)))
        };

        match self.authorizer.advance(permit, step).await {
            Ok(Some(published)) if published.dataset().lifecycle.has_table() => Ok(published),
            Ok(_) => Err(Unpublished::NotYet(Error::state_unknown())),
            Err(error) if error.kind == ErrorKind::BadRequest => Err(Unpublished::Refused(error)),
            Err(error) => Err(Unpublished::NotYet(state_unknown_after(error))),
        }
    }

    /// Publishes a dataset with the locations in the upstream's `reply`, and records its columns.
    pub(super) async fn publish_as_loaded(
        &self,
        permit: &Permit,
        finish: fn(&Dataset) -> Transition,
        reply: &Reply,
    ) -> Result<Permit, Unpublished> {
        let placement = reply
            .metadata::<Placement>()
            .map_err(|error| Unpublished::NotYet(state_unknown_after(error)))?
            .metadata;
        let locations = locations_in(permit.dataset(), &placement).map_err(Unpublished::Refused)?;

        let hidden_at = Millis::now();
        let published = self.publish(permit, finish, &locations).await?;
        self.details
            .record_as_of(&published, reply, hidden_at)
            .await;
        Ok(published)
    }

    /// Finishes a create that reached the upstream. A table that fails a guard is dropped there
    /// again, and its files are left.
    pub(super) async fn finish_create(&self, permit: &Permit, reply: &Reply) -> Result<Permit> {
        match self
            .publish_as_loaded(permit, Dataset::finish_create, reply)
            .await
        {
            Ok(published) => Ok(published),
            Err(Unpublished::NotYet(error)) => Err(error),
            Err(Unpublished::Refused(refusal)) => {
                self.delete_leaving_files(permit).await?;
                Err(refusal)
            }
        }
    }
}
