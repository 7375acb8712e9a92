//! What lies where in storage, across all workspaces.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::IndexSnapshot;
use super::apply::RecordWrite;
use crate::catalog::{Dataset, Kind, Lifecycle, Location, Object, ObjectId};
use crate::resources::{Resource, ResourceKind};

impl IndexSnapshot {
    /// The ids of whatever has this location or one above it, innermost first.
    fn around(&self, location: &Location) -> impl Iterator<Item = ObjectId> {
        let at = |place: Location| {
            self.locations
                .range((place.clone(), ObjectId::NONE)..=(place, ObjectId::MAX))
        };
        location.ancestry().flat_map(at).map(|(_, id)| *id)
    }

    /// The datasets that claim a location around this one, innermost first.
    pub fn claimants_of(&self, location: &Location) -> impl Iterator<Item = &Arc<Dataset>> {
        self.around(location).filter_map(|id| self.dataset(id))
    }

    /// Those of [`Self::claimants_of`] whose storage can still be used. The others may share their place with a new table.
    pub fn holders_of(&self, location: &Location) -> impl Iterator<Item = &Arc<Dataset>> {
        self.claimants_of(location).filter(|one| {
            !one.lifecycle.gives_way() && !matches!(one.lifecycle, Lifecycle::Deleting(_))
        })
    }

    /// The changes that take from any remains the locations that lie in these, for which something else now answers.
    pub fn covering(&self, locations: &[Location]) -> Vec<RecordWrite> {
        let found = locations
            .iter()
            .flat_map(|location| self.overlapping(location));
        let ids: BTreeSet<_> = found.map(Object::id).collect();
        let is_idle = |one: &&Arc<Dataset>| {
            one.lifecycle
                .as_remains()
                .is_some_and(|one| one.purge.is_none())
        };
        let trim = |old: &Arc<Dataset>| {
            let is_outside =
                |own: &&Location| !locations.iter().any(|location| location.contains(own));
            let kept: Box<[_]> = old.locations.iter().filter(is_outside).cloned().collect();
            match kept.len() {
                0 => self.removal(old.into()),
                count if count == old.locations.len() => Vec::new(),
                _ => vec![
                    Dataset {
                        locations: kept,
                        ..Dataset::clone(old)
                    }
                    .into(),
                ],
            }
        };
        ids.into_iter()
            .filter_map(|id| self.dataset(id))
            .filter(is_idle)
            .flat_map(trim)
            .collect()
    }

    /// The changes that go with the object `id` giving up `locations`. Its `remains` stand for any older ones there, and
    /// need not keep what lies in a table that has taken its place.
    pub fn vacating(
        &self,
        id: ObjectId,
        locations: &[Location],
        remains: Option<Dataset>,
    ) -> Vec<RecordWrite> {
        let mut changes = self.covering(locations);
        let Some(remains) = remains else {
            return changes;
        };
        let is_successor = |one: &Arc<Dataset>| {
            one.id != id && one.kind == Kind::Table && one.lifecycle.has_table()
        };
        let kept = remains
            .locations
            .iter()
            .filter(|location| !self.claimants_of(location).any(is_successor));
        let locations: Box<[_]> = kept.cloned().collect();
        if !locations.is_empty() {
            changes.push(
                Dataset {
                    locations,
                    ..remains
                }
                .into(),
            );
        }
        changes
    }

    /// The volume or the external location in which this location lies. Neither kind nests.
    pub fn resource_around(
        &self,
        kind: ResourceKind,
        location: &Location,
    ) -> Option<&Arc<Resource>> {
        self.around(location)
            .filter_map(|id| self.resource(id))
            .find(|resource| resource.kind() == kind)
    }

    /// Whatever has a location around or inside this one, schemas and external locations too.
    pub fn overlapping<'a>(&'a self, location: &'a Location) -> impl Iterator<Item = Object<'a>> {
        let after = self
            .locations
            .range((location.start_of_contents(), ObjectId::NONE)..);
        let inside = after
            .take_while(|(place, _)| location.contains(place))
            .map(|(_, id)| *id);
        self.around(location)
            .chain(inside)
            .filter_map(|id| self.object(id))
    }
}
