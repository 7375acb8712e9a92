//! Which tables have replaced which, by the names that they have had.
//!
//! Only a schema that keeps rebuilds records that as it happens. This works it out for any schema.

use std::collections::{BTreeMap, BTreeSet};

use super::{ReleasedName, Slot};
use crate::catalog::{ObjectId, folded};
use crate::snapshot::IndexSnapshot;
use crate::time::Millis;
use crate::undo::NameChange;

/// The names that some datasets have had, each one's oldest first.
#[derive(Default)]
pub struct FormerNames(BTreeMap<ObjectId, Vec<Stay>>);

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
        let stays = self.0.entry(change.dataset).or_default();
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

    /// Whether a dataset's last name was below this path.
    pub(crate) fn ended_below(&self, dataset: ObjectId, path: &[String]) -> bool {
        let last = self.0.get(&dataset).and_then(|stays| stays.last());
        last.is_some_and(|last| last.last_path.starts_with(&folded(path)))
    }

    /// A table is replaced under its last name, or under the one from which it was moved aside to that.
    pub(crate) fn replacements(&self, snapshot: &IndexSnapshot) -> Replacements<'_> {
        let mut gone = BTreeMap::<_, Vec<_>>::new();
        for (id, stays) in &self.0 {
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
        let stays = self.0.get(&dataset).map_or(&[][..], Vec::as_slice);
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
                let stays = &self.names.0[id];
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
