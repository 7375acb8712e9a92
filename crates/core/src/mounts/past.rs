//! [`Past`], a workspace's names at an earlier time.

use std::sync::Arc;

use imbl::OrdMap;

use super::{Names, Spot};
use crate::catalog::{Container, ObjectId};
use crate::time::Millis;

/// How a workspace's names at one time differ from today's. It is told of each change since then,
/// oldest first.
#[derive(Clone)]
pub struct Past {
    pub at: Millis,
    /// The version of the Index up to which it has all changes.
    pub version: i64,
    pub(super) names: Names,
    /// Stand-ins for catalogs and schemas, for those that are gone.
    pub(super) containers: OrdMap<ObjectId, Arc<Container>>,
    /// For each dataset that has been rebuilt since, the one that has its grants now.
    pub(super) heirs: OrdMap<ObjectId, ObjectId>,
}

impl Past {
    pub fn new(at: Millis) -> Self {
        Self {
            at,
            version: i64::MIN,
            names: Names::default(),
            containers: OrdMap::new(),
            heirs: OrdMap::new(),
        }
    }

    /// Notes where a dataset was before a change.
    pub fn note_dataset(&mut self, id: ObjectId, before: Option<Spot>) {
        if !self.names.has(id) {
            self.names.insert(id, before);
        }
    }

    /// Notes a catalog or a schema as it was before a rename or a drop.
    pub fn note_container(&mut self, before: Container) {
        if !self.names.has(before.id) && before.created_at <= self.at {
            let spot = Spot {
                parent: before.parent,
                name: before.name.clone(),
            };
            self.names.insert(before.id, Some(spot));
            self.containers.insert(before.id, before.into());
        }
    }

    pub fn set_heirs(&mut self, heirs: impl IntoIterator<Item = (ObjectId, ObjectId)>) {
        self.heirs = heirs.into_iter().collect();
    }

    pub fn size_in_memory(&self) -> usize {
        const ENTRY: usize = 320;
        ENTRY * (1 + self.names.len() + self.heirs.len())
    }
}
