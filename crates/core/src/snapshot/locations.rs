//! Finds what lies where in storage, across all workspaces.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::records::IndexSnapshot;
use super::write::RecordWrite;
use crate::catalog::{Dataset, Kind, Lifecycle, Location, Object, ObjectId};
use crate::resources::{Resource, ResourceKind};

impl IndexSnapshot {
    /// Lists the ids of the objects that have this location or one above it, innermost first.
    fn ids_around(&self, location: &Location) -> impl Iterator<Item = ObjectId> {
        let entries_at = |prefix: Location| {
            self.locations
                .range((prefix.clone(), ObjectId::NONE)..=(prefix, ObjectId::MAX))
        };
        location.ancestry().flat_map(entries_at).map(|(_, id)| *id)
    }

    /// Lists the datasets that claim a location around this one, innermost first.
    pub fn claimants_of(&self, location: &Location) -> impl Iterator<Item = &Arc<Dataset>> {
        self.ids_around(location).filter_map(|id| self.dataset(id))
    }

    /// Lists the other datasets and the volumes of a table's workspace that have a location around
    /// this one. A restricted copy is none of them, so no table can keep one from being deleted.
    pub fn lenders_of(
        &self,
        borrower: &Dataset,
        location: &Location,
    ) -> impl Iterator<Item = ObjectId> {
        let workspace_of = |id: ObjectId| match self.dataset(id) {
            Some(copy) if copy.lifecycle.as_copy().is_some() => None,
            Some(dataset) => Some(dataset.workspace),
            None => self.resource(id).map(|volume| volume.workspace),
        };
        self.ids_around(location)
            .filter(move |id| *id != borrower.id && workspace_of(*id) == Some(borrower.workspace))
    }

    /// Lists the [claimants](Self::claimants_of) whose storage can still be used. The others may
    /// share their location with a new table.
    pub fn usable_claimants_of(&self, location: &Location) -> impl Iterator<Item = &Arc<Dataset>> {
        self.claimants_of(location).filter(|dataset| {
            !dataset.lifecycle.yields_locations()
                && !matches!(dataset.lifecycle, Lifecycle::Deleting(_))
        })
    }

    /// Returns the writes that take away from remains each of their locations that lies inside
    /// `locations`, since something else is now responsible for it. Remains that are being purged
    /// keep theirs.
    pub fn writes_to_trim_remains(&self, locations: &[Location]) -> Vec<RecordWrite> {
        let overlapping: BTreeSet<_> = locations
            .iter()
            .flat_map(|location| self.overlapping(location))
            .map(Object::id)
            .collect();
        let is_outside = |own: &&Location| !locations.iter().any(|outer| outer.contains(own));

        let mut writes = Vec::new();
        for old in overlapping.into_iter().filter_map(|id| self.dataset(id)) {
            let Some(remains) = old.lifecycle.as_remains() else {
                continue;
            };
            if remains.purge.is_some() {
                continue;
            }

            let kept: Box<[_]> = old.locations.iter().filter(is_outside).cloned().collect();
            if kept.is_empty() {
                writes.extend(self.writes_to_remove(old.into()));
            } else if kept.len() < old.locations.len() {
                let trimmed = Dataset {
                    locations: kept,
                    ..Dataset::clone(old)
                };
                writes.push(trimmed.into());
            }
        }
        writes
    }

    /// Returns the writes that go with the object `id` giving up `locations`.
    ///
    /// Its `remains` replace any older remains there. They do not keep a location that lies inside
    /// another table, which has taken the object's place.
    pub fn writes_to_release_locations(
        &self,
        id: ObjectId,
        locations: &[Location],
        remains: Option<Dataset>,
    ) -> Vec<RecordWrite> {
        let mut writes = self.writes_to_trim_remains(locations);
        let Some(mut remains) = remains else {
            return writes;
        };

        let is_other_table = |dataset: &Arc<Dataset>| {
            dataset.id != id && dataset.kind == Kind::Table && dataset.lifecycle.has_table()
        };
        let is_unclaimed = |location: &&Location| !self.claimants_of(location).any(is_other_table);
        remains.locations = remains
            .locations
            .iter()
            .filter(is_unclaimed)
            .cloned()
            .collect();
        if !remains.locations.is_empty() {
            writes.push(remains.into());
        }
        writes
    }

    /// Returns the volume or the external location in which this location lies. Neither kind nests.
    pub fn resource_around(
        &self,
        kind: ResourceKind,
        location: &Location,
    ) -> Option<&Arc<Resource>> {
        self.ids_around(location)
            .filter_map(|id| self.resource(id))
            .find(|resource| resource.kind() == kind)
    }

    /// Lists the objects with a location around or inside this one, including schemas and external
    /// locations.
    pub fn overlapping<'a>(&'a self, location: &'a Location) -> impl Iterator<Item = Object<'a>> {
        let inside = self
            .locations
            .range((location.start_of_contents(), ObjectId::NONE)..)
            .take_while(|(other, _)| location.contains(other))
            .map(|(_, id)| *id);
        self.ids_around(location)
            .chain(inside)
            .filter_map(|id| self.object(id))
    }
}
