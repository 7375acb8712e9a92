//! [`Object`], which gives containers, datasets and resources one interface.

use std::sync::Arc;

use super::container::{Container, Level};
use super::dataset::{Dataset, Kind};
use super::id::{ObjectId, PrincipalId};
use super::name::Name;
use crate::resources::{Resource, ResourceKind};

/// Anything that can be granted on.
#[derive(Clone, Copy, Debug)]
pub enum Object<'a> {
    Container(&'a Arc<Container>),
    Dataset(&'a Arc<Dataset>),
    Resource(&'a Arc<Resource>),
}

crate::text_enum! {
    /// The kind of an [`Object`].
    ObjectKind {
        Workspace = "workspace",
        Catalog = "catalog",
        Schema = "schema",
        Table = "table",
        View = "view",
        Volume = "volume",
        Credential = "credential",
        Location = "location",
        Connection = "connection",
    }
}

/// The ids of catalog, schema and dataset that lead to an object, with [`ObjectId::NONE`] below its
/// own level. In this order, everything under an object sorts right after it.
pub type IdPath = [ObjectId; 3];

impl<'a> Object<'a> {
    pub fn id(self) -> ObjectId {
        match self {
            Self::Container(container) => container.id,
            Self::Dataset(dataset) => dataset.id,
            Self::Resource(resource) => resource.id,
        }
    }

    pub fn name(self) -> &'a Name {
        match self {
            Self::Container(container) => &container.name,
            Self::Dataset(dataset) => &dataset.name,
            Self::Resource(resource) => &resource.name,
        }
    }

    pub fn workspace(self) -> ObjectId {
        match self {
            Self::Container(container) => container.workspace,
            Self::Dataset(dataset) => dataset.workspace,
            Self::Resource(resource) => resource.workspace,
        }
    }

    /// The id of the container that it is in. [`ObjectId::NONE`] for a workspace.
    pub fn parent(self) -> ObjectId {
        match self {
            Self::Container(container) => container.parent,
            Self::Dataset(dataset) => dataset.schema,
            Self::Resource(volume) if volume.kind() == ResourceKind::Volume => volume.schema,
            Self::Resource(resource) => resource.workspace,
        }
    }

    pub fn owner(self) -> PrincipalId {
        match self {
            Self::Container(container) => container.owner,
            Self::Dataset(dataset) => dataset.owner,
            Self::Resource(resource) => resource.owner,
        }
    }

    pub fn kind(self) -> ObjectKind {
        match self {
            Self::Container(container) => match container.level {
                Level::Workspace => ObjectKind::Workspace,
                Level::Catalog => ObjectKind::Catalog,
                Level::Schema => ObjectKind::Schema,
            },
            Self::Dataset(dataset) => match dataset.kind {
                Kind::Table => ObjectKind::Table,
                Kind::View => ObjectKind::View,
            },
            Self::Resource(resource) => match resource.kind() {
                ResourceKind::Volume => ObjectKind::Volume,
                ResourceKind::Credential => ObjectKind::Credential,
                ResourceKind::Location => ObjectKind::Location,
                ResourceKind::Connection => ObjectKind::Connection,
            },
        }
    }

    pub fn id_path(self) -> IdPath {
        match self {
            Self::Container(container) => match container.level {
                Level::Workspace => [ObjectId::NONE; 3],
                Level::Catalog => [container.id, ObjectId::NONE, ObjectId::NONE],
                Level::Schema => [container.parent, container.id, ObjectId::NONE],
            },
            Self::Dataset(dataset) => [dataset.catalog, dataset.schema, dataset.id],
            Self::Resource(volume) if volume.kind() == ResourceKind::Volume => {
                [volume.catalog, volume.schema, volume.id]
            }
            Self::Resource(resource) => [resource.id, ObjectId::NONE, ObjectId::NONE],
        }
    }

    /// Whether it is a resource of this kind.
    pub fn is(self, kind: ResourceKind) -> bool {
        matches!(self, Self::Resource(resource) if resource.kind() == kind)
    }

    /// Whether it is something that can be read or written, and so a part of lineage.
    pub fn holds_data(self) -> bool {
        matches!(self, Self::Dataset(_))
            || self.is(ResourceKind::Volume)
            || self.is(ResourceKind::Connection)
    }

    /// The ids from its workspace down to itself.
    pub fn ancestry(self) -> impl Iterator<Item = ObjectId> + use<> {
        let below_workspace = self
            .id_path()
            .into_iter()
            .filter(|id| *id != ObjectId::NONE);
        std::iter::once(self.workspace()).chain(below_workspace)
    }
}

impl<'a> From<&'a Arc<Container>> for Object<'a> {
    fn from(container: &'a Arc<Container>) -> Self {
        Self::Container(container)
    }
}

impl<'a> From<&'a Arc<Dataset>> for Object<'a> {
    fn from(dataset: &'a Arc<Dataset>) -> Self {
        Self::Dataset(dataset)
    }
}

impl<'a> From<&'a Arc<Resource>> for Object<'a> {
    fn from(resource: &'a Arc<Resource>) -> Self {
        Self::Resource(resource)
    }
}
