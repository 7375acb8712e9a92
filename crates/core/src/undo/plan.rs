//! Plans what an undo does to names. Each table or view that an operation created, renamed or
//! dropped goes back to the name that it had before, or to none.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::history::{NameHistories, NameHistory};
use crate::access::{Access, Permit};
use crate::catalog::{Container, Dataset, Lifecycle, Name, Object, ObjectId};
use crate::error::Result;
use crate::feed::Place;
use crate::grants::Privilege;
use crate::rebuilds::Slot;
use crate::rules::Act;
use crate::snapshot::RecordWrite;

/// The drop, rename or undrop that takes one dataset back.
pub struct NameMove {
    /// A permit for the dataset as it is now.
    pub permit: Permit,
    /// The dataset's schema and name afterwards, or `None` to drop it.
    pub to: Option<(Arc<Container>, Name)>,
}

impl NameMove {
    pub fn dataset(&self) -> &Arc<Dataset> {
        self.permit.dataset()
    }

    pub fn is_undrop(&self) -> bool {
        !self.dataset().lifecycle.is_live()
    }

    /// Returns the name that the move frees.
    fn source(&self) -> Option<Slot> {
        let dataset = self.dataset();
        (!self.is_undrop()).then(|| Slot::new(dataset.schema, &dataset.name))
    }

    /// Returns the name that the move takes.
    fn destination(&self) -> Option<Slot> {
        let (schema, name) = self.to.as_ref()?;
        Some(Slot::new(schema.id, name))
    }
}

/// What an undo will do to names. A dataset that is already back in place is in neither map.
#[derive(Default)]
pub struct NamePlan {
    pub moves: BTreeMap<ObjectId, NameMove>,
    /// The datasets that cannot go back, each with the reason.
    pub impossible: BTreeMap<ObjectId, String>,
}

/// The plan for one dataset, before the others are taken into account.
enum DatasetPlan {
    AlreadyInPlace,
    Move(NameMove),
    Impossible(String),
}

/// What entitles a caller to undrop a dataset in an undo.
#[derive(Clone, Copy, PartialEq, Eq)]
enum UndropRight {
    /// It needs `MANAGE` on the dataset, as any undrop does.
    Manage,
    /// The undrop only takes back what the caller did or could do, so the right to create suffices.
    ManageOrCreate,
}

fn same_name(one: Option<&Place>, other: Option<&Place>) -> bool {
    one.map(|place| (place.schema, place.name())) == other.map(|place| (place.schema, place.name()))
}

impl Access<'_> {
    /// Plans the moves that take each dataset back.
    ///
    /// A move needs the privileges, and obeys the rules, of the drop, rename or undrop that it is.
    /// A refusal fails the whole plan, unless `partial` is set: then it only makes that move
    /// impossible.
    pub fn plan_names(&self, histories: &NameHistories, partial: bool) -> Result<NamePlan> {
        let mut plan = NamePlan::default();
        for (id, history) in histories {
            let planned = match self.plan_dataset(*id, history, histories) {
                Err(refusal) if partial => DatasetPlan::Impossible(refusal.message),
                other => other?,
            };
            match planned {
                DatasetPlan::AlreadyInPlace => {}
                DatasetPlan::Move(name_move) => {
                    plan.moves.insert(*id, name_move);
                }
                DatasetPlan::Impossible(why) => {
                    plan.impossible.insert(*id, why);
                }
            }
        }

        // Each move that is given up can block others.
        while let Some((id, why)) = self.first_blocked_move(&plan, histories) {
            plan.moves.remove(&id);
            plan.impossible.insert(id, why.to_owned());
        }
        Ok(plan)
    }

    /// Plans for one dataset. It fails if the caller's privileges or a rule refuse the move.
    fn plan_dataset(
        &self,
        id: ObjectId,
        history: &NameHistory,
        histories: &NameHistories,
    ) -> Result<DatasetPlan> {
        let impossible = |why: &str| Ok(DatasetPlan::Impossible(why.to_owned()));

        let dataset = self.snapshot.dataset(id);
        if dataset.is_some_and(|dataset| matches!(dataset.lifecycle, Lifecycle::Replacing(_))) {
            return impossible("Other metadata is being registered over it");
        }

        let live = dataset.filter(|dataset| dataset.lifecycle.is_live());
        let now = live.map(|dataset| self.snapshot.place_of(dataset));
        let before = history.before.as_ref();
        let after = history.after.as_ref();
        if same_name(before, now.as_ref()) || same_name(before, after) {
            return Ok(DatasetPlan::AlreadyInPlace);
        }

        let Some(dataset) = dataset.filter(|dataset| dataset.lifecycle.has_table()) else {
            return impossible(
                "It has been purged, a new table has its location, or its time for an undrop is up",
            );
        };
        if !same_name(after, now.as_ref()) {
            return impossible("It has been renamed, dropped or undropped since");
        }
        if let Some(why) = &history.unloadable {
            return impossible(why);
        }
        // This refuses a dataset that the caller may not see, without giving its name away.
        self.live_dataset(id)?;

        let Some(before) = before else {
            let permit = self.permit_to_drop(dataset)?;
            return Ok(DatasetPlan::Move(NameMove { permit, to: None }));
        };
        let Some(schema) = self.snapshot.container(before.schema) else {
            return impossible("The schema that it was in has been dropped");
        };
        let name = Name::new(before.name())?;
        let permit = if live.is_some() {
            self.permit_to_rename(dataset, schema, &name)?
        } else {
            self.permit_to_undrop(
                dataset,
                schema,
                &name,
                self.undrop_right(history, histories),
            )?
        };
        let to = Some((schema.clone(), name));
        Ok(DatasetPlan::Move(NameMove { permit, to }))
    }

    fn permit_to_drop(&self, dataset: &Arc<Dataset>) -> Result<Permit> {
        let writing = self.writing_to(dataset)?;
        let permit = writing.permit(dataset, Privilege::Drop)?;
        writing.check_drop_rules(dataset)?;
        Ok(permit)
    }

    fn permit_to_rename(
        &self,
        dataset: &Arc<Dataset>,
        schema: &Arc<Container>,
        name: &Name,
    ) -> Result<Permit> {
        let writing = self.writing_to(dataset)?;
        let permit = writing.permit(dataset, Privilege::Drop)?;
        let writing_in_schema = self.writing_in(schema, name.as_str())?;
        writing_in_schema.require(schema, Privilege::Create)?;
        if schema.id != dataset.schema {
            writing.require(dataset, Privilege::Manage)?;
        }

        let can_be_succeeded = self.snapshot.keeps_rebuilds(dataset.schema);
        let leaving = if can_be_succeeded {
            Act::RenameForRebuild
        } else {
            Act::Rename
        };
        writing.check_move_rules(dataset, schema)?;
        writing.check_rules(dataset, leaving)?;
        writing.check_naming_rules(&Arc::new(dataset.moved_to(schema, name)), Act::Rename)?;
        Ok(permit)
    }

    fn undrop_right(&self, history: &NameHistory, histories: &NameHistories) -> UndropRight {
        // Undoing a whole rebuild, successor and all, needs only what the rebuild needed.
        let undoes_rebuild = history
            .successor
            .is_some_and(|successor| histories.contains_key(&successor));
        let is_own_drop = history.by.contains(&*self.caller.name);
        if undoes_rebuild || is_own_drop {
            UndropRight::ManageOrCreate
        } else {
            UndropRight::Manage
        }
    }

    fn permit_to_undrop(
        &self,
        dataset: &Arc<Dataset>,
        schema: &Arc<Container>,
        name: &Name,
        right: UndropRight,
    ) -> Result<Permit> {
        if !self.sees(schema.into()) {
            return Err(self.hidden_dataset_error(dataset));
        }
        let writing = self.writing_in(schema, name.as_str())?;
        let permit = if right == UndropRight::ManageOrCreate && !self.manages(dataset.id) {
            writing.permit_to_create(schema, dataset, Privilege::Create)?
        } else {
            writing.permit(dataset, Privilege::Manage)?
        };
        if schema.id != dataset.schema {
            writing.require(schema, Privilege::Create)?;
        }

        writing.check_move_rules(dataset, schema)?;
        writing.check_naming_rules(&Arc::new(dataset.moved_to(schema, name)), Act::Create)?;
        Ok(permit)
    }

    /// Finds a move that depends on a dataset which stays where it is, and says why it is blocked.
    fn first_blocked_move(
        &self,
        plan: &NamePlan,
        histories: &NameHistories,
    ) -> Option<(ObjectId, &'static str)> {
        // The former names of the datasets that cannot go back.
        let unrestored: BTreeSet<_> = plan
            .impossible
            .keys()
            .filter_map(|id| histories[id].before.as_ref())
            .filter_map(|place| Some(Slot::new(place.schema, &Name::new(place.name()).ok()?)))
            .collect();
        let stays_live = |id: ObjectId| {
            let dataset = self.snapshot.dataset(id);
            dataset.is_some_and(|dataset| dataset.lifecycle.is_live())
                && !plan.moves.contains_key(&id)
        };

        let mut destinations = BTreeSet::new();
        for (id, name_move) in &plan.moves {
            if let Some((schema, name)) = &name_move.to {
                let holder = self.snapshot.child(schema, name.as_str());
                let holder_stays =
                    holder.is_some_and(|holder| !plan.moves.contains_key(&holder.id()));
                let is_first_claim = destinations.insert(Slot::new(schema.id, name));
                if holder_stays || !is_first_claim {
                    let why =
                        "Another dataset has the name that it had. Undo what put that there first";
                    return Some((*id, why));
                }
                if histories[id].successor.is_some_and(stays_live) {
                    let why = "Its successor has been renamed or rebuilt since. Undo that first";
                    return Some((*id, why));
                }
            }
            if name_move
                .source()
                .is_some_and(|slot| unrestored.contains(&slot))
            {
                let why = "It stays, since the table that it replaced cannot come back";
                return Some((*id, why));
            }
        }
        None
    }

    /// Returns the writes that carry a plan out. `dropped` makes the record of a dropped dataset.
    pub fn writes_for_name_plan(
        &self,
        plan: &NamePlan,
        histories: &NameHistories,
        dropped: impl Fn(&Dataset) -> Dataset,
    ) -> Vec<RecordWrite> {
        let destinations: BTreeSet<_> = plan
            .moves
            .values()
            .filter_map(NameMove::destination)
            .collect();
        let left_at: BTreeMap<_, _> = histories
            .iter()
            .filter_map(|(id, history)| Some((history.after.as_ref()?.spot()?.slot(), *id)))
            .collect();
        let mut leaving = Vec::new();
        let mut arriving = Vec::new();
        let mut handed_back = Vec::new();

        for (id, name_move) in &plan.moves {
            let dataset = name_move.dataset();
            if name_move
                .source()
                .is_some_and(|slot| !destinations.contains(&slot))
            {
                leaving.extend(self.snapshot.write_to_release_name(dataset, self.caller.id));
            }
            let Some((schema, name)) = &name_move.to else {
                leaving.push(dropped(dataset).into());
                continue;
            };

            let mut restored = dataset.moved_to(schema, name);
            if name_move.is_undrop() {
                restored = restored.undropped();
            }
            let successor = histories[id]
                .successor
                .and_then(|id| self.snapshot.dataset(id));
            if let Some(successor) = successor {
                restored.owner = successor.owner;
                handed_back.extend(
                    self.snapshot
                        .writes_to_reverse_succession(successor.id, *id),
                );
            } else if let Some(Object::Dataset(holder)) = self.snapshot.child(schema, name.as_str())
                && holder.id != *id
            {
                handed_back.extend(
                    self.snapshot
                        .writes_to_take_protection_back(holder, &restored),
                );
            }
            if name_move.is_undrop() {
                // The table that the operation put in its place may have been renamed since.
                let follower = left_at
                    .get(&Slot::new(schema.id, name))
                    .and_then(|id| self.snapshot.object(*id));
                arriving.extend(
                    self.snapshot
                        .writes_to_protect_undropped(&restored, follower.into_iter()),
                );
            }
            arriving.extend(self.snapshot.writes_to_take_name(restored, None, |_| false));
        }
        [leaving, arriving, handed_back].concat()
    }
}
