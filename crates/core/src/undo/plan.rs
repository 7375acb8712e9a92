//! What an undo does to names: each table or view that an operation created, renamed or dropped goes back to the name
//! that it had before, or to none.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::name_change::NameChange;
use crate::access::{Access, Permit};
use crate::catalog::{Container, Dataset, Lifecycle, Name, ObjectId};
use crate::error::Result;
use crate::feed::Place;
use crate::grants::Privilege;
use crate::rebuilds::Slot;
use crate::rules::Act;
use crate::snapshot::RecordWrite;
use crate::time::Millis;

/// What an operation did to one dataset's name, in sum.
pub struct NameHistory {
    pub before: Option<Place>,
    pub after: Option<Place>,
    /// When it first changed the name.
    pub since: Millis,
    pub by: BTreeSet<String>,
    /// The dataset that has its owner, grants, shares, rules and tags now, if it has been succeeded.
    pub successor: Option<ObjectId>,
    /// Why it cannot be undropped, if the upstream has said so.
    pub unloadable: Option<String>,
}

pub type NameHistories = BTreeMap<ObjectId, NameHistory>;

impl NameHistory {
    /// Sums up changes, which come oldest first.
    pub fn of_each(changes: Vec<NameChange>) -> NameHistories {
        let mut all = NameHistories::new();
        for NameChange {
            dataset,
            principal,
            from,
            to,
            at,
        } in changes
        {
            let history = all.entry(dataset).or_insert_with(|| Self {
                before: from,
                after: None,
                since: at,
                by: BTreeSet::new(),
                successor: None,
                unloadable: None,
            });
            history.after = to;
            history.by.insert(principal);
        }
        all
    }
}

/// One dataset's way back.
pub struct NameMove {
    /// With the dataset as it is now.
    pub permit: Permit,
    /// Its schema and name afterwards. With none, it is dropped.
    pub to: Option<(Arc<Container>, Name)>,
}

impl NameMove {
    pub fn dataset(&self) -> &Arc<Dataset> {
        self.permit.dataset()
    }

    pub fn is_undrop(&self) -> bool {
        !self.dataset().lifecycle.is_live()
    }

    fn source(&self) -> Option<Slot> {
        (!self.is_undrop()).then(|| Slot::new(self.dataset().schema, &self.dataset().name))
    }

    fn destination(&self) -> Option<Slot> {
        self.to
            .as_ref()
            .map(|(schema, name)| Slot::new(schema.id, name))
    }
}

#[derive(Default)]
pub struct NamePlan {
    pub moves: BTreeMap<ObjectId, NameMove>,
    /// Why a dataset cannot go back.
    pub impossible: BTreeMap<ObjectId, String>,
}

fn same_name(one: Option<&Place>, other: Option<&Place>) -> bool {
    one.map(|place| (place.schema, place.name())) == other.map(|place| (place.schema, place.name()))
}

impl Access<'_> {
    /// Each move takes the privileges, and obeys the rules, of the drop, rename or undrop that it is. Only `partial`
    /// passes over a refusal.
    pub fn plan_names(&self, histories: &NameHistories, partial: bool) -> Result<NamePlan> {
        let mut plan = NamePlan::default();
        for (id, history) in histories {
            let obstacle = match self.way_back(*id, history, histories) {
                Ok(Ok(moved)) => {
                    plan.moves.extend(moved.map(|moved| (*id, moved)));
                    continue;
                }
                Ok(Err(obstacle)) => obstacle,
                Err(refusal) if partial => refusal.message,
                Err(refusal) => return Err(refusal),
            };
            plan.impossible.insert(*id, obstacle);
        }
        while let Some((id, obstacle)) = self.first_blocked(&plan, histories) {
            plan.moves.remove(&id);
            plan.impossible.insert(id, obstacle.to_owned());
        }
        Ok(plan)
    }

    /// The move that takes a dataset back, none if it is back already, or else what is in the way.
    fn way_back(
        &self,
        id: ObjectId,
        history: &NameHistory,
        all: &NameHistories,
    ) -> Result<Result<Option<NameMove>, String>> {
        let obstacle = |what: &str| Ok(Err(what.to_owned()));
        let dataset = self.snapshot.dataset(id);
        if dataset.is_some_and(|dataset| matches!(dataset.lifecycle, Lifecycle::Replacing(_))) {
            return obstacle("Other metadata is being registered over it");
        }
        let now = dataset
            .filter(|one| one.lifecycle.is_live())
            .map(|one| self.snapshot.place_of(one));
        let before = history.before.as_ref();
        if same_name(before, now.as_ref()) || same_name(before, history.after.as_ref()) {
            return Ok(Ok(None));
        }
        let Some(dataset) = dataset.filter(|dataset| dataset.lifecycle.has_table()) else {
            return obstacle(
                "It has been purged, a new table has its location, or its time for an undrop is up",
            );
        };
        if !same_name(history.after.as_ref(), now.as_ref()) {
            return obstacle("It has been renamed, dropped or undropped since");
        } else if let Some(why) = &history.unloadable {
            return obstacle(why);
        }
        // Refuses a hidden one without its name.
        self.live_dataset(id)?;
        let Some(place) = before else {
            let writing = self.writing_to(dataset)?;
            let permit = writing.permit(dataset, Privilege::Drop)?;
            writing.obey_drop(dataset)?;
            return Ok(Ok(Some(NameMove { permit, to: None })));
        };
        let Some(schema) = self.snapshot.container(place.schema) else {
            return obstacle("The schema that it was in has been dropped");
        };
        let name = Name::new(place.name())?;
        let permit = if now.is_some() {
            self.permit_to_rename(dataset, schema, &name)?
        } else {
            // The table that took its place goes by this undo too, which takes what the rebuild took.
            let is_swap = history
                .successor
                .is_some_and(|successor| all.contains_key(&successor));
            self.permit_to_undrop(
                dataset,
                schema,
                &name,
                is_swap || history.by.contains(&*self.caller.name),
            )?
        };
        Ok(Ok(Some(NameMove {
            permit,
            to: Some((schema.clone(), name)),
        })))
    }

    fn permit_to_rename(
        &self,
        dataset: &Arc<Dataset>,
        schema: &Arc<Container>,
        name: &Name,
    ) -> Result<Permit> {
        let writing = self.writing_to(dataset)?;
        let permit = writing.permit(dataset, Privilege::Drop)?;
        self.writing_in(schema, name.as_str())?
            .require(schema, Privilege::Create)?;
        if schema.id != dataset.schema {
            writing.require(dataset, Privilege::Manage)?;
        }
        writing.obey_move(dataset, schema)?;
        let can_be_succeeded = self.snapshot.keeps_rebuilds(dataset.schema);
        writing.check_rules(
            dataset,
            if can_be_succeeded {
                Act::GiveWay
            } else {
                Act::Rename
            },
        )?;
        writing.obey_naming(&Arc::new(dataset.moved_to(schema, name)), Act::Rename)?;
        Ok(permit)
    }

    /// An undrop takes `MANAGE` on the dataset, unless it only takes back what the caller could do or did.
    fn permit_to_undrop(
        &self,
        dataset: &Arc<Dataset>,
        schema: &Arc<Container>,
        name: &Name,
        is_within_reach: bool,
    ) -> Result<Permit> {
        if !self.sees(schema.into()) {
            return Err(self.hidden_dataset(dataset));
        }
        let writing = self.writing_in(schema, name.as_str())?;
        let permit = if is_within_reach && !self.manages(dataset.id) {
            writing.permit_to_create(schema, dataset, Privilege::Create)?
        } else {
            writing.permit(dataset, Privilege::Manage)?
        };
        if schema.id != dataset.schema {
            writing.require(schema, Privilege::Create)?;
        }
        writing.obey_move(dataset, schema)?;
        writing.obey_naming(&Arc::new(dataset.moved_to(schema, name)), Act::Create)?;
        Ok(permit)
    }

    /// A move that depends on a dataset which stays where it is.
    fn first_blocked(
        &self,
        plan: &NamePlan,
        histories: &NameHistories,
    ) -> Option<(ObjectId, &'static str)> {
        let wanted_in_vain: BTreeSet<_> = (plan.impossible.keys())
            .filter_map(|id| histories[id].before.as_ref())
            .filter_map(|place| Some(Slot::new(place.schema, &Name::new(place.name()).ok()?)))
            .collect();
        let mut taken = BTreeSet::new();
        plan.moves.iter().find_map(|(id, moved)| {
            let holder = moved
                .to
                .as_ref()
                .and_then(|(schema, name)| self.snapshot.child(schema, name.as_str()));
            let is_held = holder.is_some_and(|holder| !plan.moves.contains_key(&holder.id()));
            let stays = |successor| {
                let is_live = self
                    .snapshot
                    .dataset(successor)
                    .is_some_and(|one| one.lifecycle.is_live());
                is_live && !plan.moves.contains_key(&successor)
            };
            if is_held || moved.destination().is_some_and(|slot| !taken.insert(slot)) {
                Some((
                    *id,
                    "Another dataset has the name that it had. Undo what put that there first",
                ))
            } else if moved.to.is_some() && histories[id].successor.is_some_and(stays) {
                Some((
                    *id,
                    "Its successor has been renamed or rebuilt since. Undo that first",
                ))
            } else if moved
                .source()
                .is_some_and(|slot| wanted_in_vain.contains(&slot))
            {
                Some((
                    *id,
                    "It stays, since the table that it replaced cannot come back",
                ))
            } else {
                None
            }
        })
    }

    /// The changes that carry a plan out. `drop` gives the record of a dataset that loses its name.
    pub fn undoing_names(
        &self,
        plan: &NamePlan,
        histories: &NameHistories,
        drop: impl Fn(&Dataset) -> Dataset,
    ) -> Vec<RecordWrite> {
        let filled: BTreeSet<_> = plan
            .moves
            .values()
            .filter_map(NameMove::destination)
            .collect();
        let mut leaving = Vec::new();
        let mut arriving = Vec::new();
        let mut handed_back = Vec::new();
        for (id, moved) in &plan.moves {
            let dataset = moved.dataset();
            if moved.source().is_some_and(|slot| !filled.contains(&slot)) {
                leaving.extend(self.snapshot.leaving_name(dataset, self.caller.id));
            }
            let Some((schema, name)) = &moved.to else {
                leaving.push(drop(dataset).into());
                continue;
            };
            let mut restored = dataset.moved_to(schema, name);
            if moved.is_undrop() {
                restored = restored.undropped();
            }
            if let Some(successor) = histories[id]
                .successor
                .and_then(|id| self.snapshot.dataset(id))
            {
                restored.owner = successor.owner;
                handed_back.extend(self.snapshot.handing_back(successor.id, *id));
            }
            arriving.extend(self.undropping(restored));
        }
        [leaving, arriving, handed_back].concat()
    }
}
