//! Who may see remains, and who may reuse their locations. Remains keep the locations of a table,
//! stage or volume that is gone, for as long as those may hold its files.

use std::sync::Arc;

use super::view::Access;
use super::writing::WriteAccess;
use super::{guards, predicate};
use crate::catalog::{Dataset, Kind, LeftBy, Location, Object, ObjectId, Remains, UpstreamName};
use crate::error::{ErrorKind, Result};
use crate::grants::{Privilege, Privileges};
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

    /// Looks up remains by id. They are visible only to their managers.
    pub fn remains_by_id(&self, id: ObjectId) -> Option<&'a Arc<Dataset>> {
        let dataset = self.snapshot.dataset(id)?;
        if dataset.lifecycle.as_remains().is_none() || dataset.workspace != self.workspace.id {
            return None;
        }
        self.require(dataset, Privilege::Manage).ok()?;
        Some(dataset)
    }

    /// Like [`Self::remains_by_id`], but with an error that says why there is nothing to release.
    pub fn remains_to_release(&self, id: ObjectId) -> Result<&'a Arc<Dataset>> {
        if let Some(remains) = self.remains_by_id(id) {
            return Ok(remains);
        }
        if self.dropped_by_id(id).is_ok() {
            return Err(ErrorKind::Conflict
                .with("It can still be undropped, and needs its locations for that"));
        }
        Err(ErrorKind::NotFound.with(format!("No remains have the id {}", id.0)))
    }

    /// The writes that keep an abandoned stage's locations as remains. There are none if the
    /// dataset with this id is not a stage.
    pub fn writes_to_abandon_stage(&self, id: ObjectId) -> Vec<RecordWrite> {
        if let Some(stage) = self.snapshot.dataset(id)
            && let Some(creator) = stage.lifecycle.creator()
            && let Some(remains) = stage.to_remains(LeftBy::Stage, creator, &stage.locations)
        {
            return self.snapshot.writes_to_release_locations(
                stage.id,
                &stage.locations,
                Some(remains),
            );
        }
        Vec::new()
    }

    /// The writes that remove a resource. A volume's location stays claimed, as remains.
    pub fn writes_to_remove_resource(
        &self,
        resource: &Arc<Resource>,
        env: &str,
    ) -> Vec<RecordWrite> {
        let mut writes = self.writes_to_remove(resource);

        if resource.kind() == ResourceKind::Volume
            && let Some(schema) = self.parent(resource)
            && let Some(location) = resource.location()
        {
            // Remains are dataset records, so the volume is first described as a table.
            let upstream = UpstreamName::in_env(env);
            let as_table = Dataset {
                id: resource.id,
                owner: resource.owner,
                ..Dataset::new(schema, resource.name.clone(), Kind::Table, upstream)
            };
            let locations = std::slice::from_ref(location);
            let remains = as_table.to_remains(LeftBy::Volume, self.caller.id, locations);
            writes.extend(self.snapshot.writes_to_release_locations(
                resource.id,
                locations,
                remains,
            ));
        }
        writes
    }

    /// The writes by which a new volume takes over the remains that lie in its location.
    pub fn writes_to_trim_remains(&self, location: &Location) -> Vec<RecordWrite> {
        self.snapshot
            .writes_to_trim_remains(std::slice::from_ref(location))
    }
}

impl WriteAccess<'_, '_> {
    /// The remains that overlap a location. Refuses unless this change may reuse all of them.
    pub fn reusable_remains_in(&self, location: &Location) -> Result<Vec<Arc<Dataset>>> {
        let mut found = Vec::new();
        for object in self.access.snapshot.overlapping(location) {
            let Object::Dataset(old) = object else {
                continue;
            };
            let Some(remains) = old.lifecycle.as_remains() else {
                continue;
            };

            if !self.may_reuse(old, remains) {
                return Err(guards::overlap_error(location));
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

    /// Whether this change may put a table among the files of some remains. The caller must have
    /// left them or manage them, and must be able to purge them or register a table there.
    fn may_reuse(&self, old: &Arc<Dataset>, remains: &Remains) -> bool {
        let access = self.access;
        if old.workspace != access.workspace.id {
            return false;
        }

        let caller_holds = access.held(old);
        let opener_holds = predicate::held(access.snapshot, self.opener(), old.into());
        let reaches_files = |held: Privileges| held.has(Privilege::Register) || held.allows_purge();
        let both_reach_files = reaches_files(caller_holds) && reaches_files(opener_holds);
        if remains.by != access.caller.id {
            return both_reach_files && caller_holds.has(Privilege::Manage);
        }

        // Whoever staged a table may stage it again, though an executor holds nothing on what it
        // staged.
        let stages_again = remains.left_by == LeftBy::Stage && old.owner == self.opener().id;
        both_reach_files || stages_again
    }
}
