//! What lies where in storage, across all workspaces.

use std::sync::Arc;

use super::IndexSnapshot;
use crate::model::{Dataset, Location, Object, ObjectId, Resource, ResourceKind};

impl IndexSnapshot {
    /// The ids of whatever has this location or one above it, innermost first.
    fn around(&self, location: &Location) -> impl Iterator<Item = ObjectId> {
        let at =
            |place: Location| self.locations.range((place.clone(), ObjectId::NONE)..=(place, ObjectId::MAX));
        location.ancestry().flat_map(at).map(|(_, id)| *id)
    }

    /// The datasets in whose locations this one lies, innermost first.
    pub fn holders_of(&self, location: &Location) -> impl Iterator<Item = &Arc<Dataset>> {
        self.around(location).filter_map(|id| self.dataset(id))
    }

    /// The volume or the external location in which this location lies. Neither kind nests.
    pub fn resource_around(&self, kind: ResourceKind, location: &Location) -> Option<&Arc<Resource>> {
        self.around(location).filter_map(|id| self.resource(id)).find(|resource| resource.kind() == kind)
    }

    /// Whatever has a location around or inside this one, schemas and external locations too.
    pub fn overlapping<'a>(&'a self, location: &'a Location) -> impl Iterator<Item = Object<'a>> {
        let after = self.locations.range((location.start_of_contents(), ObjectId::NONE)..);
        let inside = after.take_while(|(place, _)| location.contains(place)).map(|(_, id)| *id);
        self.around(location).chain(inside).filter_map(|id| self.object(id))
    }
}
