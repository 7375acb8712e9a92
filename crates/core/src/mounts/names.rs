//! The names in which a mount differs from today's catalog.

use std::ops::Bound;

use imbl::{OrdMap, OrdSet};
use serde::{Deserialize, Serialize};

use crate::catalog::{Dataset, Name, NameKey, ObjectId, fold};
use crate::rebuilds::Slot;

/// Where an object is: the container that has it, and its name there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spot {
    pub parent: ObjectId,
    pub name: Name,
}

impl Spot {
    pub fn of(dataset: &Dataset) -> Self {
        Self {
            parent: dataset.schema,
            name: dataset.name.clone(),
        }
    }

    /// Where a dataset is on `main`, if it has a table there.
    pub fn on_main(dataset: &Dataset) -> Option<Self> {
        dataset.is_named_on_main().then(|| Self::of(dataset))
    }

    pub fn slot(&self) -> Slot {
        Slot::new(self.parent, &self.name)
    }

    /// Whether no two objects could have these at once.
    pub fn collides_with(&self, other: &Self) -> bool {
        self.parent == other.parent && self.name.key() == other.name.key()
    }
}

/// The objects that a mount shows elsewhere than they are today, or not at all.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Names {
    spots: OrdMap<ObjectId, Option<Spot>>,
    /// A name may have several, of which all but one are gone.
    children: OrdSet<(ObjectId, NameKey, ObjectId)>,
}

impl Names {
    pub fn insert(&mut self, id: ObjectId, spot: Option<Spot>) {
        self.remove(id);
        if let Some(spot) = &spot {
            self.children.insert((spot.parent, spot.name.key(), id));
        }
        self.spots.insert(id, spot);
    }

    pub fn remove(&mut self, id: ObjectId) {
        if let Some(Some(spot)) = self.spots.remove(&id) {
            self.children.remove(&(spot.parent, spot.name.key(), id));
        }
    }

    pub fn len(&self) -> usize {
        self.spots.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spots.is_empty()
    }

    /// Whether it has a say in where an object is.
    pub fn has(&self, id: ObjectId) -> bool {
        self.spots.contains_key(&id)
    }

    pub fn spot(&self, id: ObjectId) -> Option<&Spot> {
        self.spots.get(&id)?.as_ref()
    }

    pub fn ids(&self) -> impl Iterator<Item = ObjectId> {
        self.spots.keys().copied()
    }

    pub fn named<'n>(
        &'n self,
        parent: ObjectId,
        name: &str,
    ) -> impl Iterator<Item = ObjectId> + use<'n> {
        let key = NameKey::stored(&fold(name));
        let all = (parent, key.clone(), ObjectId::NONE)..=(parent, key, ObjectId::MAX);
        self.children.range(all).map(|(_, _, id)| *id)
    }

    /// Lists the objects in a container in the order of their name keys, starting past the key `after`.
    pub fn children<'n>(
        &'n self,
        parent: ObjectId,
        after: Option<&str>,
    ) -> impl Iterator<Item = ObjectId> + use<'n> {
        let start = (
            parent,
            NameKey::stored(after.unwrap_or_default()),
            ObjectId::MAX,
        );
        self.children
            .range((Bound::Excluded(start), Bound::Unbounded))
            .take_while(move |(of, _, _)| *of == parent)
            .map(|(_, _, id)| *id)
    }
}
