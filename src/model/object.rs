use std::sync::Arc;

use super::{Container, Dataset, Level, Name, ObjectId, PrincipalId};

/// Anything that can be granted on.
#[derive(Clone, Copy, Debug)]
pub enum Object<'a> {
    Container(&'a Arc<Container>),
    Dataset(&'a Arc<Dataset>),
}

/// The ids of catalog, schema and dataset that lead to an object, with [`ObjectId::NONE`] below its own
/// level. In this order, everything under an object sorts right after it.
pub type Trail = [ObjectId; 3];

impl<'a> Object<'a> {
    pub fn id(self) -> ObjectId {
        match self {
            Self::Container(container) => container.id,
            Self::Dataset(dataset) => dataset.id,
        }
    }

    pub fn name(self) -> &'a Name {
        match self {
            Self::Container(container) => &container.name,
            Self::Dataset(dataset) => &dataset.name,
        }
    }

    pub fn workspace(self) -> ObjectId {
        match self {
            Self::Container(container) => container.workspace,
            Self::Dataset(dataset) => dataset.workspace,
        }
    }

    pub fn parent(self) -> ObjectId {
        match self {
            Self::Container(container) => container.parent,
            Self::Dataset(dataset) => dataset.schema,
        }
    }

    pub fn owner(self) -> PrincipalId {
        match self {
            Self::Container(container) => container.owner,
            Self::Dataset(dataset) => dataset.owner,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Container(container) => container.level.as_str(),
            Self::Dataset(dataset) => dataset.kind.as_str(),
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
        }
    }

    /// The ids from its workspace down to itself.
    pub fn lineage(self) -> impl Iterator<Item = ObjectId> {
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
