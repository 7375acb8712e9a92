//! Which tables have replaced which, by the names that they have had.
//!
//! Only a schema that keeps rebuilds records that as it happens. This works it out for any schema.

use std::collections::{BTreeMap, BTreeSet};

use super::{ReleasedName, Slot};
use crate::catalog::{Container, Dataset, ObjectId, fold, folded};
use crate::snapshot::IndexSnapshot;
use crate::time::Millis;
use crate::undo::NameChange;

/// The names that some datasets have had, and those that schemas and catalogs have lost.
#[derive(Default)]
pub struct FormerNames {
    /// Each dataset's oldest comes first.
    stays: BTreeMap<ObjectId, Vec<Stay>>,
    of_containers: BTreeSet<(ObjectId, String)>,
}

struct Stay {
    slot: Slot,
    /// The folded path when it began and when it ended. They differ if the schema was renamed.
    first_path: Vec<String>,
    last_path: Vec<String>,
    /// When it began, unless that is forgotten.
    since: Option<Millis>,
}

/// A name in a schema, or once that is gone, in any schema with its path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Slot(&'a Slot),
    Path(&'a [String]),
}

/// A name whose earlier holders are wanted.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Lead<'a> {
    since: Option<Millis>,
    key: Key<'a>,
    is_build_name: bool,
}

/// The datasets that have no name any more, by the names under which they may have been replaced.
pub struct Replacements<'a> {
    names: &'a FormerNames,
    /// Each with the position of that name among its own.
    gone: BTreeMap<Key<'a>, Vec<(ObjectId, usize)>>,
}

impl FormerNames {
    /// Changes must come oldest first.
    pub fn note(&mut self, change: &NameChange) {
        let stays = self.stays.entry(change.dataset).or_default();
        for (place, since) in [(&change.from, None), (&change.to, Some(change.at))] {
            let Some((slot, path)) = place
                .as_ref()
                .and_then(|place| Some((place.spot()?.slot(), folded(&place.names))))
            else {
                continue;
            };
            match stays.last_mut() {
                Some(last) if last.slot == slot => last.last_path = path,
                _ => stays.push(Stay {
                    slot,
                    first_path: path.clone(),
                    last_path: path,
                    since,
                }),
            }
        }
    }

    /// Takes a schema or a catalog as it was before a rename or a drop.
    pub fn note_container(&mut self, former: &Container) {
        let name = fold(former.name.as_str()).into_owned();
        self.of_containers.insert((former.id, name));
    }

    /// Whether a table's last name was below this path, by any name that its schema and catalog have
    /// had. `record` is the table's, or that of its remains.
    pub(crate) fn ended_below(&self, table: ObjectId, record: &Dataset, path: &[String]) -> bool {
        let Some(last) = self.stays.get(&table).and_then(|stays| stays.last()) else {
            return false;
        };
        let levels = [record.catalog, record.schema, table].into_iter();
        let mut wanted = levels.zip(&last.last_path).zip(folded(path));
        wanted.all(|((id, had), name)| *had == name || self.of_containers.contains(&(id, name)))
    }

    /// A table is replaced under its last name, or under the one from which it was moved aside to that.
    pub(crate) fn replacements(&self, snapshot: &IndexSnapshot) -> Replacements<'_> {
        let mut gone = BTreeMap::<_, Vec<_>>::new();
        for (id, stays) in &self.stays {
            if snapshot
                .dataset(*id)
                .is_some_and(|one| one.lifecycle.holds_name())
            {
                continue;
            }
            for (position, stay) in stays.iter().enumerate().rev().take(2) {
                let key = match snapshot.container(stay.slot.schema) {
                    Some(_) => Key::Slot(&stay.slot),
                    None => Key::Path(&stay.last_path),
                };
                gone.entry(key).or_default().push((*id, position));
            }
        }
        Replacements { names: self, gone }
    }

    /// The leads that a dataset's first `count` names give.
    fn leads_of(&self, dataset: ObjectId, count: usize) -> impl Iterator<Item = Lead<'_>> {
        let stays = self.stays.get(&dataset).map_or(&[][..], Vec::as_slice);
        let was_built_aside = match stays {
            [first, second, ..] => first
                .since
                .zip(second.since)
                .is_some_and(|(made, moved)| moved < made + ReleasedName::LIFETIME),
            _ => false,
        };
        let stays = stays.iter().take(count).enumerate();
        stays.flat_map(move |(position, stay)| {
            [Key::Slot(&stay.slot), Key::Path(&stay.first_path)].map(|key| Lead {
                since: stay.since,
                key,
                is_build_name: position == 0 && was_built_aside,
            })
        })
    }
}

impl Replacements<'_> {
    /// Those that had a name before `table` did, and so on back through their names.
    ///
    /// Unrelated tables may be built under one name, or be moved aside to one. So a name under which
    /// a table was only built leads just to those that ended there, and the name that one had after
    /// it was replaced leads nowhere.
    pub fn replaced_by(&self, table: ObjectId) -> BTreeSet<ObjectId> {
        let mut replaced = BTreeSet::new();
        let mut followed = BTreeSet::new();
        // The latest comes first, so each name is followed once.
        let mut leads: BTreeSet<_> = self.names.leads_of(table, usize::MAX).collect();
        while let Some(lead) = leads.pop_last() {
            if !followed.insert((lead.key, lead.is_build_name)) {
                continue;
            }
            for (id, position) in self.gone.get(&lead.key).into_iter().flatten() {
                let stays = &self.names.stays[id];
                let ended_there = position + 1 == stays.len();
                if stays[*position].since <= lead.since && (ended_there || !lead.is_build_name) {
                    replaced.insert(*id);
                    leads.extend(self.names.leads_of(*id, *position));
                }
            }
        }
        replaced
    }
}
