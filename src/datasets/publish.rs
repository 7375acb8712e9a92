//! Making a dataset visible once the upstream has it, if what the upstream has passes the guards.

use icefront_core::access::Permit;
use icefront_core::access::guards::{self, Guards};
use icefront_core::catalog::{Dataset, Location, Transition};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::create::path_properties;
use icefront_core::protocol::metadata::Placement;
use icefront_core::time::Millis;
use icefront_upstream::http::Reply;

use super::Datasets;

/// Why a dataset that the upstream has was not published.
pub enum Unpublished {
    /// It failed a guard, and must go.
    Refused(Error),
    /// It will be looked at again.
    NotYet,
}

/// The places that a table's metadata puts files in.
pub fn locations_in(dataset: &Dataset, placement: &Placement) -> Result<Vec<Location>> {
    let registered = dataset.lifecycle.is_being_registered();
    if registered {
        guards::refuse_steering(placement.properties.keys().map(String::as_str))?;
    }
    if path_properties(&placement.properties).count() >= guards::MAX_LOCATIONS {
        return Err(Error::bad_request(format!(
            "A dataset has at most {} locations",
            guards::MAX_LOCATIONS
        )));
    }
    let read = if registered {
        Location::chosen
    } else {
        Location::parse
    };
    let own = read(&placement.location)?;
    let mut paths = path_properties(&placement.properties)
        .map(|text| read(&text))
        .collect::<Result<Vec<_>>>()?;
    // A path around a new table that its creator did not choose is the whole warehouse's.
    let is_created = dataset.lifecycle.creator().is_some() && !registered;
    paths.retain(|path| !(is_created && path.contains(&own)));
    Ok([vec![own], paths].concat())
}

impl Datasets {
    /// Takes the transition `finish`, with these locations.
    pub(super) async fn publish(
        &self,
        permit: &Permit,
        finish: fn(&Dataset) -> Transition,
        locations: &[Location],
    ) -> Result<Permit, Unpublished> {
        let step = |now: &Dataset, guards: Guards<'_>| {
            let Transition::To(next) = finish(now) else {
                return Ok(Transition::Stay);
            };
            for location in locations {
                if now.lifecycle.is_being_registered() && !now.owns(location) {
                    guards.refuse_outside_external(now.workspace, location)?;
                    let areas =
                        guards.storage_areas(self.config.storage.area_settings(), now.workspace);
                    areas
                        .check_chosen([location])
                        .map_err(|refusal| Error::bad_request(refusal.message))?;
                }
                guards.refuse_overlap(now.id, location)?;
            }
            Ok(Transition::To(next.claiming(locations)))
        };
        match self.authorizer.advance(permit, step).await {
            Ok(Some(published)) if published.dataset().lifecycle.has_table() => Ok(published),
            Err(error) if error.kind == ErrorKind::BadRequest => Err(Unpublished::Refused(error)),
            _ => Err(Unpublished::NotYet),
        }
    }

    /// Publishes a dataset as this reply of the upstream's has it.
    pub(super) async fn publish_as_loaded(
        &self,
        permit: &Permit,
        finish: fn(&Dataset) -> Transition,
        reply: &Reply,
    ) -> Result<Permit, Unpublished> {
        let placement = reply
            .metadata::<Placement>()
            .map_err(|_| Unpublished::NotYet)?
            .metadata;
        let locations = locations_in(permit.dataset(), &placement).map_err(Unpublished::Refused)?;
        let hidden_at = Millis::now();
        let published = self.publish(permit, finish, &locations).await?;
        self.details
            .record_as_of(&published, reply, hidden_at)
            .await;
        Ok(published)
    }

    /// Finishes a create that reached the upstream. One that fails a guard is taken out again, without its files.
    pub(super) async fn finish_create(&self, permit: &Permit, reply: &Reply) -> Result<Permit> {
        match self
            .publish_as_loaded(permit, Dataset::finish_create, reply)
            .await
        {
            Ok(permit) => Ok(permit),
            Err(Unpublished::NotYet) => Err(Error::state_unknown()),
            Err(Unpublished::Refused(refusal)) => {
                self.delete(permit, false).await.and(Err(refusal))
            }
        }
    }
}
