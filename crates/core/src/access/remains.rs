//! Who may see the remains of what is gone, and who may have a place among them.

use std::sync::Arc;

use super::view::Access;
use super::writing::WriteAccess;
use super::{guards, predicate};
use crate::catalog::{Dataset, Kind, LeftBy, Location, Object, ObjectId, Remains, UpstreamName};
use crate::error::{ErrorKind, Result};
use crate::grants::Privilege;
use crate::principals::Caller;
use crate::resources::{Resource, ResourceKind};
use crate::snapshot::RecordWrite;

impl<'a> Access<'a> {
    /// The remains that the caller manages.
    pub fn remains(&self) -> impl Iterator<Item = (&'a Arc<Dataset>, &'a Remains)> {
        let own = self
            .snapshot
            .datasets()
            .filter(|dataset| dataset.workspace == self.workspace.id);
        let remains = own.filter_map(|dataset| Some((dataset, dataset.lifecycle.as_remains()?)));
        remains.filter(|(dataset, _)| self.held(*dataset).has(Privilege::Manage))
    }

    /// Remains exist only for those who manage them.
    pub fn remains_by_id(&self, id: ObjectId) -> Option<&'a Arc<Dataset>> {
        self.snapshot.dataset(id).filter(|dataset| {
            dataset.lifecycle.as_remains().is_some()
                && dataset.workspace == self.workspace.id
                && self.require(*dataset, Privilege::Manage).is_ok()
        })
    }

    pub fn remains_to_release(&self, id: ObjectId) -> Result<&'a Arc<Dataset>> {
        self.remains_by_id(id)
            .ok_or_else(|| match self.dropped_by_id(id) {
                Ok(_) => ErrorKind::Conflict
                    .with("It can still be undropped, and needs its locations for that"),
                Err(_) => ErrorKind::NotFound.with(format!("No remains have the id {}", id.0)),
            })
    }

    /// The changes that keep the locations of the dataset with this id, if it is a stage, which is being given up.
    pub fn leaving_stage(&self, id: ObjectId) -> Vec<RecordWrite> {
        let Some(stage) = self.snapshot.dataset(id) else {
            return Vec::new();
        };
        let by = stage.lifecycle.creator();
        let remains = by.and_then(|by| stage.remains(LeftBy::Stage, by, &stage.locations));
        remains
            .map(|remains| {
                self.snapshot
                    .vacating(stage.id, &stage.locations, Some(remains))
            })
            .unwrap_or_default()
    }

    /// The changes that remove a resource. A volume's location stays claimed.
    pub fn removal_of_resource(&self, resource: &Arc<Resource>, env: &str) -> Vec<RecordWrite> {
        let mut changes = self.removal(resource);
        let location = resource
            .location()
            .filter(|_| resource.kind() == ResourceKind::Volume);
        if let Some((schema, location)) = self.parent(resource).zip(location) {
            let named = Dataset::new(
                schema,
                resource.name.clone(),
                Kind::Table,
                UpstreamName::in_env(env),
            );
            let locations = std::slice::from_ref(location);
            let remains = Dataset {
                id: resource.id,
                owner: resource.owner,
                ..named
            };
            let remains = remains.remains(LeftBy::Volume, self.caller.id, locations);
            changes.extend(self.snapshot.vacating(resource.id, locations, remains));
        }
        changes
    }

    /// The changes by which a new volume takes over the remains that lie in it.
    pub fn covering(&self, location: &Location) -> Vec<RecordWrite> {
        self.snapshot.covering(std::slice::from_ref(location))
    }
}

impl WriteAccess<'_, '_> {
    /// The remains that overlap a location, if the change may have a place among their files. That is for whoever
    /// left them or manages them, and could purge them or register a table there.
    pub fn remains_in(&self, location: &Location) -> Result<Vec<Arc<Dataset>>> {
        let access = self.access;
        let held = |party: &Caller, old: &Arc<Dataset>| {
            predicate::held(access.snapshot, party, old.into())
        };
        let mut found = Vec::new();
        for object in access.snapshot.overlapping(location) {
            let Object::Dataset(old) = object else {
                continue;
            };
            let Some(remains) = old.lifecycle.as_remains() else {
                continue;
            };
            let callers = held(&access.caller, old);
            let reaches_files = [callers, held(self.opener(), old)].iter().all(|held| {
                held.has(Privilege::Register)
                    || (held.has(Privilege::Drop) && held.has(Privilege::WriteData))
            });
            // Whoever staged a table may stage it again, though an executor holds nothing on what it staged.
            let restages = remains.left_by == LeftBy::Stage && old.owner == self.opener().id;
            let is_entitled = if remains.by == access.caller.id {
                reaches_files || restages
            } else {
                reaches_files && callers.has(Privilege::Manage)
            };
            if !is_entitled || old.workspace != access.workspace.id {
                return Err(guards::overlap(location));
            }
            if remains.purge.is_some() {
                return Err(ErrorKind::Unavailable.with(
                    "A purge is still deleting the files in this location. Try again later",
                ));
            }
            found.push(old.clone());
        }
        Ok(found)
    }
}
