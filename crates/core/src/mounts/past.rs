//! [`Past`], a workspace's names at an earlier time.

use std::collections::BTreeSet;
use std::sync::Arc;

use imbl::OrdMap;

use super::{Names, Spot};
use crate::catalog::{Container, ObjectId, folded};
use crate::feed::Place;
use crate::rebuilds::Slot;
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
    /// For each name that has been left since and the version of that change, the dataset that left
    /// it and the name to which that went.
    departures: OrdMap<(Slot, i64), (ObjectId, Option<Slot>)>,
    /// The names that have been taken since, by their folded paths then, each with that change's version.
    arrivals: OrdMap<(Vec<String>, i64), Slot>,
}

impl Past {
    pub fn new(at: Millis) -> Self {
        Self {
            at,
            version: i64::MIN,
            names: Names::default(),
            containers: OrdMap::new(),
            heirs: OrdMap::new(),
            departures: OrdMap::new(),
            arrivals: OrdMap::new(),
        }
    }

    /// Notes where a dataset was before and after the change with this version.
    pub fn note_dataset(
        &mut self,
        id: ObjectId,
        version: i64,
        before: Option<&Place>,
        after: Option<&Place>,
    ) {
        let before = before.and_then(Place::spot);
        let to = after.and_then(|after| Some(after.spot()?.slot()));
        if let Some((after, to)) = after.zip(to.clone()) {
            self.arrivals.insert((folded(&after.names), version), to);
        }
        if let Some(before) = &before {
            self.departures.insert((before.slot(), version), (id, to));
        }
        if !self.names.has(id) {
            self.names.insert(id, before);
        }
    }

    /// Follows a name through the renames since, and so too its path in any other schema. Returns all
    /// the names to which that leads, and the datasets that have had one of them on the way.
    pub(super) fn follow(
        &self,
        name: &Spot,
        path: &[String],
    ) -> (BTreeSet<Slot>, BTreeSet<ObjectId>) {
        let mut names = BTreeSet::new();
        let mut datasets = BTreeSet::new();
        // The earliest comes first, so each name is followed once.
        let mut arrivals = BTreeSet::from([(i64::MIN, name.slot())]);
        let at_path = self
            .arrivals
            .range((folded(path), i64::MIN)..=(folded(path), i64::MAX));
        arrivals.extend(at_path.map(|((_, version), slot)| (*version, slot.clone())));
        while let Some((since, slot)) = arrivals.pop_first() {
            if !names.insert(slot.clone()) {
                continue;
            }
            let later = self
                .departures
                .range((slot.clone(), since)..=(slot, i64::MAX));
            for ((_, version), (dataset, to)) in later {
                datasets.insert(*dataset);
                arrivals.extend(to.clone().map(|to| (*version, to)));
            }
        }
        (names, datasets)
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
        ENTRY
            * (1 + self.names.len()
                + self.heirs.len()
                + self.departures.len()
                + self.arrivals.len())
    }
}
