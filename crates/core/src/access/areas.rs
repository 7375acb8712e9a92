//! Where a caller may put things: under a schema's `location`, in external locations, and in the operator's
//! `storage.areas`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::guards::Guards;
use super::view::Access;
use super::writing::WriteAccess;
use crate::catalog::{Container, Location, Object, ObjectId, fold};
use crate::error::{Error, Result};
use crate::grants::Privilege;
use crate::resources::{Resource, ResourceKind};
use crate::snapshot::IndexSnapshot;

fn is_external(object: Object<'_>) -> bool {
    object.is(ResourceKind::Location)
}

/// The external location that a chosen location lies in. Once a workspace has any, there must be one.
fn external_location<'s>(
    snapshot: &'s IndexSnapshot,
    workspace: ObjectId,
    location: &Location,
) -> Result<Option<&'s Arc<Resource>>> {
    let around = snapshot.resource_around(ResourceKind::Location, location);
    if let Some(own) = around.filter(|around| around.workspace == workspace) {
        return Ok(Some(own));
    }
    let mut own = snapshot
        .container(workspace)
        .into_iter()
        .flat_map(|root| snapshot.children(root, None));
    if own.any(is_external) || snapshot.overlapping(location).any(is_external) {
        return Err(Error::bad_request(format!(
            "The location {location} is in none of this workspace's external locations. \
             Choose one that is, or if it comes from the schema's `location` property, change that"
        )));
    }
    Ok(None)
}

/// What it takes `TABLE_REGISTER` on to choose a location: the external location that it lies in, whose credential
/// it would use, or else `otherwise`. The workspace stands in for one that the caller may not see.
pub fn chosen_on<'o>(
    access: &Access<'o>,
    location: &Location,
    otherwise: Object<'o>,
) -> Object<'o> {
    match external_location(access.snapshot, access.workspace.id, location) {
        Ok(Some(area)) if access.sees(area.into()) => area.into(),
        Ok(Some(_)) => access.workspace.into(),
        Ok(None) | Err(_) => otherwise,
    }
}

/// Checks a location that a caller chose for a dataset or a volume in `schema`. Anyone may choose under the schema's own.
pub fn check_chosen(
    writing: &WriteAccess<'_, '_>,
    schema: Option<&Arc<Container>>,
    on: Object<'_>,
    location: &Location,
) -> Result<()> {
    let access = writing.access;
    let own = schema.and_then(|schema| schema.location());
    let area = external_location(access.snapshot, access.workspace.id, location);
    // A schema's location that is around an external location gives no right to that one's credential.
    let bounds = area
        .as_ref()
        .ok()
        .copied()
        .flatten()
        .and_then(|area| area.location());
    let own = own.filter(|own| bounds.is_none_or(|bounds| bounds.contains(own)));
    if !own.is_some_and(|own| own != *location && own.contains(location)) {
        writing.require(chosen_on(access, location, on), Privilege::Register).map_err(|lack| {
            let advice =
                "Leave the choice to the catalog, or choose one under the schema's `location` property";
            Error::forbidden(format!("{lack}, which it takes to choose the location {location}. {advice}"))
        })?;
    }
    area.map(drop)
}

fn has_schema_inside(object: Object<'_>, location: &Location) -> bool {
    matches!(object, Object::Container(schema) if schema.location().is_some_and(|own| location.contains(&own)))
}

/// Whether a list of workspaces in the config has this one.
pub fn lists(workspaces: &[String], workspace: &Container) -> bool {
    workspaces
        .iter()
        .any(|listed| listed == "*" || fold(listed) == fold(workspace.name.as_str()))
}

/// One `[[storage.areas]]` table of the config file: the prefixes and roles that some workspaces may use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StorageArea {
    pub workspaces: Vec<String>,
    pub prefixes: Vec<String>,
    pub roles: Vec<String>,
}

/// The operator's settings that bound where workspaces may put things.
#[derive(Clone, Copy)]
pub struct AreaSettings<'a> {
    pub areas: &'a [StorageArea],
    /// Whether icefront has a source of storage keys of its own.
    pub makes_keys: bool,
}

/// The prefixes and roles for which a workspace may have icefront make keys.
pub struct StorageAreas<'a> {
    storage: AreaSettings<'a>,
    snapshot: &'a IndexSnapshot,
    workspace: ObjectId,
}

impl StorageAreas<'_> {
    /// Until the operator gives an area, a lone workspace has no bounds, and nor has any if icefront makes no keys.
    fn is_bounded(&self) -> bool {
        !self.storage.areas.is_empty()
            || (self.storage.makes_keys && self.snapshot.workspaces().nth(1).is_some())
    }

    /// Refuses `wanted` unless one of the workspace's areas `allows` it. `setting` is the list that lacks it.
    fn check(
        &self,
        wanted: &str,
        lack: &str,
        setting: &str,
        allows: impl Fn(&StorageArea) -> bool,
    ) -> Result<()> {
        let workspace = self.snapshot.container(self.workspace);
        let is_own =
            |area: &&StorageArea| workspace.is_some_and(|own| lists(&area.workspaces, own));
        if !self.is_bounded() || self.storage.areas.iter().filter(is_own).any(allows) {
            return Ok(());
        }
        let name = workspace.map_or("", |own| own.name.as_str());
        Err(Error::forbidden(format!(
            "{wanted} is {lack} that icefront's `storage.areas` lists for this workspace. To allow it, the operator \
             adds [[storage.areas]] with workspaces = [{name:?}] and {setting} = [{wanted:?}]"
        )))
    }

    /// Refuses a place for a volume or an external location that the operator has not given to the workspace.
    pub fn check_place(&self, location: &Location) -> Result<()> {
        let holds =
            |prefix: &String| Location::parse(prefix).is_ok_and(|prefix| prefix.contains(location));
        self.check(location.as_str(), "in no prefix", "prefixes", |area| {
            area.prefixes.iter().any(holds)
        })
    }

    /// The same for the places that a caller chose for a dataset or a schema. No keys open a local folder.
    pub fn check_chosen<'l>(
        &self,
        locations: impl IntoIterator<Item = &'l Location>,
    ) -> Result<()> {
        let mut remote = locations
            .into_iter()
            .filter(|location| location.local_path().is_none());
        remote.try_for_each(|location| self.check_place(location))
    }

    pub fn check_role(&self, role: &str) -> Result<()> {
        self.check(role, "no role", "roles", |area| {
            area.roles.iter().any(|listed| listed == role)
        })
    }
}

impl<'a> Access<'a> {
    pub fn storage_areas(&self, storage: AreaSettings<'a>) -> StorageAreas<'a> {
        self.guards().storage_areas(storage, self.workspace.id)
    }
}

impl<'a> Guards<'a> {
    pub fn storage_areas(self, storage: AreaSettings<'a>, workspace: ObjectId) -> StorageAreas<'a> {
        StorageAreas {
            storage,
            snapshot: self.snapshot,
            workspace,
        }
    }

    /// Refuses a chosen location that is outside the workspace's external locations, once it has any.
    pub fn refuse_outside_external(self, workspace: ObjectId, location: &Location) -> Result<()> {
        external_location(self.snapshot, workspace, location).map(drop)
    }

    /// A volume around a schema's location would leave that schema no room for its tables.
    pub fn check_volume(self, location: &Location) -> Result<()> {
        if self
            .snapshot
            .overlapping(location)
            .any(|other| has_schema_inside(other, location))
        {
            return Err(Error::bad_request(format!(
                "The location {location} holds that of a schema. Choose another"
            )));
        }
        self.refuse_overlap_among_remains(ObjectId::NONE, location)
    }

    /// A new external location overlaps no other and nothing of another workspace's, and is not a part of a volume.
    pub fn check_external(self, workspace: ObjectId, area: &Location) -> Result<()> {
        let is_in_the_way = |other: Object<'_>| match other {
            Object::Container(_) => {
                other.workspace() != workspace && has_schema_inside(other, area)
            }
            Object::Resource(one) if one.location().is_some_and(|own| !area.contains(own)) => true,
            _ => other.workspace() != workspace || is_external(other),
        };
        if self.snapshot.overlapping(area).any(is_in_the_way) {
            return Err(Error::bad_request(format!(
                "The location {area} overlaps another external location or what another workspace keeps, or is inside a volume"
            )));
        }
        Ok(())
    }
}
