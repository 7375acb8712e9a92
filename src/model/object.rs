use std::sync::Arc;

use super::{Container, Dataset, Level, Name, ObjectId, PrincipalId, Resource, ResourceKind};

/// Anything that can be granted on.
#[derive(Clone, Copy, Debug)]
pub enum Object<'a> {
    Container(&'a Arc<Container>),
    Dataset(&'a Arc<Dataset>),
    Resource(&'a Arc<Resource>),
}

/// The ids of catalog, schema and dataset that lead to an object, with [`ObjectId::NONE`] below its own
/// level. In this order, everything under an object sorts right after it.
pub type Trail = [ObjectId; 3];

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

    pub fn noun(self) -> &'static str {
        match self {
            Self::Container(container) => container.level.as_str(),
            Self::Dataset(dataset) => dataset.kind.as_str(),
            Self::Resource(resource) => resource.kind().as_str(),
        }
    }

    pub fn trail(self) -> Trail {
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

    pub fn is(self, kind: ResourceKind) -> bool {
        matches!(self, Self::Resource(resource) if resource.kind() == kind)
    }

    /// Whether it is something that can be read or written, and so a part of lineage.
    pub fn holds_data(self) -> bool {
        matches!(self, Self::Dataset(_)) || self.is(ResourceKind::Volume) || self.is(ResourceKind::Connection)
    }

    /// The ids from its workspace down to itself.
    pub fn ancestry(self) -> impl Iterator<Item = ObjectId> {
        std::iter::once(self.workspace()).chain(self.trail().into_iter().filter(|id| *id != ObjectId::NONE))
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
