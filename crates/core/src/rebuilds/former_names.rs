//! Which tables have replaced which, by the names that they have had.
//!
//! Only a schema that keeps rebuilds records that as it happens. This works it out for any schema.

use std::collections::{BTreeMap, BTreeSet};

use super::{ReleasedName, Slot};
use crate::catalog::ObjectId;
use crate::time::Millis;
use crate::undo::NameChange;

/// The names that some datasets have had, each one's oldest first.
#[derive(Default)]
pub struct FormerNames(BTreeMap<ObjectId, Vec<Stay>>);

struct Stay {
    name: Slot,
    /// When it was given the name, unless that is forgotten.
    since: Option<Millis>,
}

/// A name whose earlier holders are wanted.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Lead<'a> {
    since: Option<Millis>,
    name: &'a Slot,
    is_build_name: bool,
}

impl FormerNames {
    /// Changes must come oldest first.
    pub fn note(&mut self, change: &NameChange) {
        let stays = self.0.entry(change.dataset).or_default();
        for (place, since) in [(&change.from, None), (&change.to, Some(change.at))] {
            let name = place.as_ref().and_then(|place| Some(place.spot()?.slot()));
            if let Some(name) = name
                && stays.last().is_none_or(|last| last.name != name)
            {
                stays.push(Stay { name, since });
            }
        }
    }

    pub(crate) fn of(&self, dataset: ObjectId) -> impl Iterator<Item = &Slot> {
        self.0
            .get(&dataset)
            .into_iter()
            .flatten()
            .map(|stay| &stay.name)
    }

    /// The datasets that had a name before `table` did, and so on back through their names.
    ///
    /// Unrelated tables may be built under one name, or be moved aside to one. So a name under which
    /// a table was only built leads just to those that ended there, and the names that one had after
    /// it was replaced lead nowhere.
    pub fn replaced_by(&self, table: ObjectId) -> BTreeSet<ObjectId> {
        let mut holders = BTreeMap::<_, Vec<_>>::new();
        for (id, stays) in self.0.iter().filter(|(id, _)| **id != table) {
            for (position, stay) in stays.iter().enumerate() {
                holders.entry(&stay.name).or_default().push((*id, position));
            }
        }

        let mut replaced = BTreeSet::new();
        let mut followed = BTreeSet::new();
        // The latest comes first, so each name is followed once.
        let mut leads: BTreeSet<_> = self.leads_of(table).collect();
        while let Some(lead) = leads.pop_last() {
            if !followed.insert((lead.name, lead.is_build_name)) {
                continue;
            }
            for (id, position) in holders.get(lead.name).into_iter().flatten() {
                let stays = &self.0[id];
                let ended_there = position + 1 == stays.len();
                if stays[*position].since <= lead.since && (ended_there || !lead.is_build_name) {
                    replaced.insert(*id);
                    leads.extend(self.leads_of(*id).take(*position));
                }
            }
        }
        replaced
    }

    fn leads_of(&self, dataset: ObjectId) -> impl Iterator<Item = Lead<'_>> {
        let stays = self.0.get(&dataset).map_or(&[][..], Vec::as_slice);
        let was_built_aside = match stays {
            [first, second, ..] => first
                .since
                .zip(second.since)
                .is_some_and(|(made, moved)| moved < made + ReleasedName::LIFETIME),
            _ => false,
        };
        stays.iter().enumerate().map(move |(position, stay)| Lead {
            since: stay.since,
            name: &stay.name,
            is_build_name: position == 0 && was_built_aside,
        })
    }
}
