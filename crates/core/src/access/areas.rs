//! Where a caller may put data: under a schema's `location`, in external locations, and in the
//! operator's `storage.areas`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::guards::Guards;
use super::view::Access;
use super::writing::WriteAccess;
use crate::catalog::{Container, Location, Object, ObjectId, fold};
use crate::error::{Error, ErrorKind, Result};
use crate::grants::Privilege;
use crate::resources::{Resource, ResourceKind};
use crate::snapshot::IndexSnapshot;

fn is_external_location(object: Object<'_>) -> bool {
    object.is(ResourceKind::Location)
}

/// The external location that a chosen location lies in. Once a workspace has any, a location
/// outside them is refused, as is one that overlaps another workspace's.
fn external_location<'s>(
    snapshot: &'s IndexSnapshot,
    workspace: ObjectId,
    location: &Location,
) -> Result<Option<&'s Arc<Resource>>> {
    let around = snapshot.resource_around(ResourceKind::Location, location);
    if let Some(own) = around.filter(|around| around.workspace == workspace) {
        return Ok(Some(own));
    }

    let mut top_level = snapshot
        .container(workspace)
        .into_iter()
        .flat_map(|root| snapshot.children(root, None));
    if top_level.any(is_external_location)
        || snapshot.overlapping(location).any(is_external_location)
    {
        return Err(Error::bad_request(format!(
            "The location {location} is in none of this workspace's external locations. \
             Choose one that is, or if it comes from the schema's `location` property, change that"
        )));
    }
    Ok(None)
}

/// The object on which a caller needs `TABLE_REGISTER` to choose a location.
///
/// That is the external location that it lies in, whose credential it would use, or else
/// `otherwise`. The workspace stands in for an external location that the caller may not see.
pub fn register_target<'o>(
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

/// Checks a location that a caller chose for a dataset or a volume in `schema`. Anyone may choose
/// one under the schema's own location, and any other needs `TABLE_REGISTER`.
pub fn check_chosen(
    writing: &WriteAccess<'_, '_>,
    schema: Option<&Arc<Container>>,
    on: Object<'_>,
    location: &Location,
) -> Result<()> {
    let access = writing.access;
    let external = external_location(access.snapshot, access.workspace.id, location);
    let external_root = match &external {
        Ok(Some(external)) => external.location(),
        Ok(None) | Err(_) => None,
    };
    let is_under_schema = schema
        .and_then(|schema| schema.location())
        .is_some_and(|own| {
            // A schema's location around an external location gives no right to that one's
            // credential.
            let is_usable = external_root.is_none_or(|root| root.contains(&own));
            is_usable && own != *location && own.contains(location)
        });

    if !is_under_schema
        && let Err(lack) =
            writing.require(register_target(access, location, on), Privilege::Register)
    {
        let message = format!(
            "{lack}, which it takes to choose the location {location}. Leave the choice to the \
             catalog, or choose one under the schema's `location` property"
        );
        return Err(lack.reworded(ErrorKind::Forbidden, message));
    }

    // A missing privilege is reported before a location outside the external locations.
    external.map(drop)
}

/// Whether `object` is a schema whose location lies in `location`.
fn has_schema_inside(object: Object<'_>, location: &Location) -> bool {
    let Object::Container(schema) = object else {
        return false;
    };
    schema.location().is_some_and(|own| location.contains(&own))
}

/// Whether a list of workspace names in the config includes this workspace. `*` includes all.
pub fn lists_workspace(workspaces: &[String], workspace: &Container) -> bool {
    workspaces
        .iter()
        .any(|listed| listed == "*" || fold(listed) == fold(workspace.name.as_str()))
}

/// One `[[storage.areas]]` table of the config file: the prefixes and roles that some workspaces
/// may use.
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

/// The prefixes and roles for which a workspace may have icefront make storage keys.
pub struct StorageAreas<'a> {
    storage: AreaSettings<'a>,
    snapshot: &'a IndexSnapshot,
    workspace: ObjectId,
}

impl StorageAreas<'_> {
    /// Whether the areas are enforced. Until the operator configures one, they are enforced only if
    /// icefront makes keys and there are several workspaces.
    fn is_bounded(&self) -> bool {
        !self.storage.areas.is_empty()
            || (self.storage.makes_keys && self.snapshot.workspaces().nth(1).is_some())
    }

    /// Refuses `wanted` unless one of the workspace's areas `allows` it. For the message, `lack`
    /// says what is wrong, and `setting` names the list that lacks it.
    fn check(
        &self,
        wanted: &str,
        lack: &str,
        setting: &str,
        allows: impl Fn(&StorageArea) -> bool,
    ) -> Result<()> {
        let workspace = self.snapshot.container(self.workspace);
        let is_own = |area: &&StorageArea| {
            workspace.is_some_and(|own| lists_workspace(&area.workspaces, own))
        };
        if !self.is_bounded() || self.storage.areas.iter().filter(is_own).any(allows) {
            return Ok(());
        }
        let name = workspace.map_or("", |own| own.name.as_str());
        Err(Error::forbidden(format!(
            "{wanted} is {lack} that icefront's `storage.areas` lists for this workspace. To \
             allow it, the operator adds [[storage.areas]] with workspaces = [{name:?}] and \
             {setting} = [{wanted:?}]"
        )))
    }

    /// Refuses a location for a volume or an external location that is in none of the workspace's
    /// areas.
    pub fn check_location(&self, location: &Location) -> Result<()> {
        let contains_it =
            |prefix: &String| Location::parse(prefix).is_ok_and(|prefix| prefix.contains(location));
        self.check(location.as_str(), "in no prefix", "prefixes", |area| {
            area.prefixes.iter().any(contains_it)
        })
    }

    /// Like [`Self::check_location`], for the locations that a caller chose for a dataset or a schema.
    /// Local folders are exempt, since no keys open them.
    pub fn check_chosen<'l>(
        &self,
        locations: impl IntoIterator<Item = &'l Location>,
    ) -> Result<()> {
        for location in locations {
            if location.local_path().is_none() {
                self.check_location(location)?;
            }
        }
        Ok(())
    }

    /// Refuses a role that is in none of the workspace's areas.
    pub fn check_role(&self, role: &str) -> Result<()> {
        self.check(role, "no role", "roles", |area| {
            area.roles.iter().any(|listed| listed == role)
        })
    }
}

impl<'a> Access<'a> {
    /// The storage areas of the caller's workspace.
    pub fn storage_areas(&self, storage: AreaSettings<'a>) -> StorageAreas<'a> {
        self.guards().storage_areas(storage, self.workspace.id)
    }
}

impl<'a> Guards<'a> {
    /// The storage areas of any workspace.
    pub fn storage_areas(self, storage: AreaSettings<'a>, workspace: ObjectId) -> StorageAreas<'a> {
        StorageAreas {
            storage,
            snapshot: self.snapshot,
            workspace,
        }
    }

    /// Refuses a chosen location that is outside the workspace's external locations, once it has
    /// any.
    pub fn refuse_outside_external(self, workspace: ObjectId, location: &Location) -> Result<()> {
        external_location(self.snapshot, workspace, location).map(drop)
    }

    /// Checks the location of a new volume. It may not overlap a dataset or another volume, nor
    /// contain a schema's location, which would leave that schema no room for its tables.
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

    /// Checks a new external location. It may not overlap another one or anything of another
    /// workspace's, nor lie inside a volume.
    pub fn check_external(self, workspace: ObjectId, area: &Location) -> Result<()> {
        let is_in_the_way = |other: Object<'_>| match other {
            Object::Container(_) => {
                other.workspace() != workspace && has_schema_inside(other, area)
            }
            Object::Resource(resource)
                if resource.location().is_some_and(|own| !area.contains(own)) =>
            {
                true
            }
            _ => other.workspace() != workspace || is_external_location(other),
        };
        if self.snapshot.overlapping(area).any(is_in_the_way) {
            return Err(Error::bad_request(format!(
                "The location {area} overlaps another external location or what another workspace \
                 keeps, or is inside a volume"
            )));
        }
        Ok(())
    }
}
