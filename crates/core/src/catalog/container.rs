//! Workspaces, catalogs and schemas, which hold other objects.

use std::collections::BTreeMap;

use super::id::{ObjectId, PrincipalId};
use super::location::Location;
use super::name::{Name, fold};
use crate::error::{Error, Result};
use crate::time::Millis;

/// The key-value properties of a container or a table.
pub type Properties = BTreeMap<String, String>;

crate::text_enum! {
    /// How deep a container is in the tree.
    Level { Workspace = "workspace", Catalog = "catalog", Schema = "schema" }
}

impl Level {
    /// The level of the containers that one at this level holds. A schema holds none.
    pub fn child_level(self) -> Option<Self> {
        match self {
            Self::Workspace => Some(Self::Catalog),
            Self::Catalog => Some(Self::Schema),
            Self::Schema => None,
        }
    }

    /// Checks a name for a container at this level.
    pub fn parse_name(self, text: &str) -> Result<Name> {
        let name = Name::new(text)?;
        match self {
            Self::Workspace | Self::Catalog if text.contains(['/', '.']) => {
                Err(Error::bad_request(format!(
                    "Invalid name {text:?}: a {self} name has no `/` or `.`"
                )))
            }
            Self::Schema if fold(text) == Container::INFORMATION_SCHEMA => Err(Error::bad_request(
                "The schema name information_schema is reserved",
            )),
            _ => Ok(name),
        }
    }
}

/// A workspace, catalog or schema.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Container {
    pub id: ObjectId,
    pub level: Level,
    pub workspace: ObjectId,
    /// [`ObjectId::NONE`] for a workspace.
    pub parent: ObjectId,
    pub name: Name,
    pub owner: PrincipalId,
    pub properties: Properties,
    /// A workspace's warehouse in the upstream; empty at other levels.
    pub warehouse: String,
    pub created_at: Millis,
}

impl Container {
    /// The property that holds a description.
    pub const COMMENT: &str = "comment";
    /// The property that says where a schema's datasets go.
    pub const LOCATION: &str = "location";
    /// The location that Java clients are shown for a schema that has none. A location under this
    /// one leaves the choice to the catalog.
    ///
    /// Without a location, Trino creates a table at once, and then fails because its folder is not
    /// empty.
    pub const DEFAULT_LOCATION: &str = "icefront://default";
    /// The property that, set to `keep`, makes a schema [keep rebuilds](Self::keeps_rebuilds).
    pub const REBUILDS: &str = "icefront.rebuilds";
    /// The property that says whether conflicting appends are rebased. A table can set it too, and
    /// then overrides its schema.
    pub const REBASE_APPENDS: &str = "icefront.rebase-appends";
    /// The name of the virtual schema that every catalog has.
    pub const INFORMATION_SCHEMA: &str = "information_schema";

    /// A new workspace with no owner. Its upstream warehouse is `w_<id>` unless one is given.
    pub fn workspace(id: ObjectId, name: &str, warehouse: Option<&str>) -> Result<Self> {
        Ok(Self {
            id,
            level: Level::Workspace,
            workspace: id,
            parent: ObjectId::NONE,
            name: Level::Workspace.parse_name(name)?,
            owner: PrincipalId::NONE,
            properties: Properties::new(),
            warehouse: warehouse.map_or_else(|| format!("w_{id}"), str::to_owned),
            created_at: Millis::now(),
        })
    }

    /// A new catalog or schema in this container.
    pub fn new_child(
        &self,
        name: &str,
        owner: PrincipalId,
        properties: Properties,
    ) -> Result<Self> {
        let level = self.level.child_level().ok_or_else(|| {
            Error::bad_request(format!(
                "Schema {} holds tables and views, not further namespaces",
                self.name
            ))
        })?;
        Ok(Self {
            id: ObjectId::generate(),
            level,
            workspace: self.workspace,
            parent: self.id,
            name: level.parse_name(name)?,
            owner,
            properties,
            warehouse: String::new(),
            created_at: Millis::now(),
        })
    }

    /// Whether a location is [`Self::DEFAULT_LOCATION`] or lies under it.
    pub fn is_default_location(text: &str) -> bool {
        text.strip_prefix(Self::DEFAULT_LOCATION)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Where a new dataset or volume goes if its creator chooses no place, in the spelling of this
    /// schema's location.
    pub fn folder_for(&self, id: ObjectId) -> Option<String> {
        let area = self.properties.get(Self::LOCATION)?;
        Some(format!("{}/{}", area.trim_end_matches('/'), id.0))
    }

    /// Whether a rebuilt table in this schema succeeds the one that had its name.
    pub fn keeps_rebuilds(&self) -> bool {
        self.level == Level::Schema
            && self
                .properties
                .get(Self::REBUILDS)
                .is_some_and(|value| value.eq_ignore_ascii_case("keep"))
    }

    /// Where this schema's datasets live, if it says so.
    pub fn location(&self) -> Option<Location> {
        Location::parse(self.properties.get(Self::LOCATION)?).ok()
    }
}
