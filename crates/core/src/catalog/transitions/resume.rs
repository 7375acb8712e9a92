//! The transitions that go on with something, after a wait for the upstream or for time to pass.
//!
//! Anything may have happened meanwhile, so each is a compare-and-set. `seen` is the state in which
//! the wait began.

use uuid::Uuid;

use crate::catalog::container::Properties;
use crate::catalog::dataset::Dataset;
use crate::catalog::id::CommitId;
use crate::catalog::lifecycle::{
    Abandoned, Creating, Deleted, Deleting, Displaced, Dropped, Hold, Lifecycle, Origin, Purge,
    Replacing, Stage,
};
use crate::catalog::location::Location;
use crate::catalog::{PrincipalId, RestrictedCopy};
use crate::time::Millis;

/// The result of a step in a dataset's life.
pub enum Transition {
    /// The dataset is not in the state that the step is for. Another request or replica came first.
    Stay,
    /// The dataset is to be stored like this.
    To(Dataset),
    /// The dataset's record is to be removed.
    Remove,
}

impl Transition {
    /// The same transition, in which the dataset also takes these locations.
    #[must_use]
    pub fn with_locations(self, locations: &[Location]) -> Self {
        match self {
            Self::To(dataset) => Self::To(dataset.with_locations(locations)),
            other => other,
        }
    }
}

impl Dataset {
    /// Gives `next` if the dataset is still in the state that was `seen`, and otherwise stays.
    fn if_still(&self, seen: &Lifecycle, next: Transition) -> Transition {
        if self.lifecycle.is_same_state_as(seen) {
            next
        } else {
            Transition::Stay
        }
    }

    /// Enters the state `next` if the dataset is still in the state that was `seen`.
    fn enter_if_still(&self, seen: &Lifecycle, next: Lifecycle) -> Transition {
        self.if_still(seen, Transition::To(self.entering(next)))
    }

    /// Staged → Staged, with what the upstream answered.
    pub fn record_stage(
        &self,
        seen: &Lifecycle,
        table: Option<Uuid>,
        storage: Properties,
    ) -> Transition {
        let Lifecycle::Staged(stage) = &self.lifecycle else {
            return Transition::Stay;
        };
        let answered = Stage {
            table,
            storage,
            ..Stage::clone(stage)
        };
        self.enter_if_still(seen, Lifecycle::Staged(answered.into()))
    }

    /// Staged → Creating. `named` is the same stage, with the name and the owner that its commit
    /// gives it.
    pub fn commit_stage(&self, named: &Self, commit: CommitId) -> Transition {
        let Lifecycle::Staged(stage) = &self.lifecycle else {
            return Transition::Stay;
        };
        let Some((table, storage)) = named.lifecycle.staged_table() else {
            return Transition::Stay;
        };
        if stage.table != Some(table) {
            return Transition::Stay;
        }

        let origin = Origin::Commit {
            commit,
            table,
            storage: storage.clone(),
        };
        let creating = Creating {
            by: stage.by,
            since: Millis::now(),
            declared: stage.declared,
            origin,
        };
        Transition::To(Self {
            locations: self.locations.clone(),
            ..named.entering(Lifecycle::Creating(creating.into()))
        })
    }

    /// Creating → Staged, when this commit was refused. The stage lives on, to be committed again.
    pub fn return_to_stage(&self, stage: &Lifecycle, refused: CommitId) -> Transition {
        if let Lifecycle::Creating(creating) = &self.lifecycle
            && let Origin::Commit { commit, .. } = creating.origin
            && commit == refused
        {
            return Transition::To(self.entering(stage.clone()));
        }
        Transition::Stay
    }

    /// Creating → Active.
    pub fn finish_create(&self) -> Transition {
        match self.lifecycle {
            Lifecycle::Creating(_) => Transition::To(self.entering(Lifecycle::Active)),
            _ => Transition::Stay,
        }
    }

    /// Creating or Abandoned → Abandoned, which frees its name and locations. It is checked less
    /// often as it ages.
    pub fn abandon(&self, seen: &Lifecycle) -> Transition {
        let now = Millis::now();
        let since = match seen {
            Lifecycle::Abandoned(abandoned) => abandoned.since,
            _ => now,
        };
        let abandoned = Abandoned {
            since,
            next_check: now + now.since(since),
        };

        let next = self.entering(Lifecycle::Abandoned(abandoned.into()));
        self.if_still(seen, Transition::To(next.without_locations()))
    }

    /// Active → Held.
    pub fn hold(&self, until: Millis) -> Transition {
        let hold = Hold {
            since: Millis::now(),
            until,
        };
        self.enter_if_still(&Lifecycle::Active, Lifecycle::Held(hold.into()))
    }

    /// Held → Active.
    pub fn end_hold(&self, seen: &Lifecycle) -> Transition {
        self.enter_if_still(seen, Lifecycle::Active)
    }

    /// Replacing → Replacing, with the metadata file to go back to.
    pub fn record_previous_metadata(&self, file: Option<String>) -> Transition {
        let Lifecycle::Replacing(replacing) = &self.lifecycle else {
            return Transition::Stay;
        };
        let replacing = Replacing {
            previous_metadata: file,
            ..Replacing::clone(replacing)
        };
        Transition::To(self.entering(Lifecycle::Replacing(replacing.into())))
    }

    /// Replacing → Active, with the new metadata.
    pub fn finish_replacement(&self) -> Transition {
        match self.lifecycle {
            Lifecycle::Replacing(_) => Transition::To(self.entering(Lifecycle::Active)),
            _ => Transition::Stay,
        }
    }

    /// Replacing → Active or Dropped, as it was before.
    pub fn undo_replacement(&self) -> Transition {
        let Lifecycle::Replacing(replacing) = &self.lifecycle else {
            return Transition::Stay;
        };
        let Some(former) = replacing.was_dropped.clone() else {
            return Transition::To(self.entering(Lifecycle::Active));
        };

        Transition::To(Self {
            catalog: former.catalog,
            schema: former.schema,
            name: former.name,
            ..self.entering(Lifecycle::Dropped(former.drop.into()))
        })
    }

    /// Dropped → Active, when what was to follow the drop has failed.
    pub fn undrop(&self, seen: &Lifecycle) -> Transition {
        self.enter_if_still(seen, Lifecycle::Active)
    }

    /// Displaced → Displaced, with the metadata file to go back to.
    pub fn record_metadata_file(&self, seen: &Lifecycle, file: &str) -> Transition {
        let Lifecycle::Displaced(displaced) = &self.lifecycle else {
            return Transition::Stay;
        };
        let noted = Displaced {
            metadata_file: Some(file.to_owned()),
            ..Displaced::clone(displaced)
        };
        self.enter_if_still(seen, Lifecycle::Displaced(noted.into()))
    }

    /// Displaced → Dropped, as it was before.
    pub fn undo_displacement(&self, seen: &Lifecycle) -> Transition {
        let Lifecycle::Displaced(displaced) = &self.lifecycle else {
            return Transition::Stay;
        };
        self.enter_if_still(seen, Lifecycle::Dropped(displaced.drop.clone().into()))
    }

    /// Creating, Dropped, Displaced or Abandoned → Deleting.
    pub fn mark_deleting(&self, seen: &Lifecycle, purge: bool) -> Transition {
        let by = match seen {
            Lifecycle::Dropped(dropped) => Some(dropped.by),
            Lifecycle::Displaced(displaced) => Some(displaced.drop.by),
            _ => None,
        };
        let deleting = Deleting {
            since: Millis::now(),
            purge,
            by,
            plan: None,
        };
        self.enter_if_still(seen, Lifecycle::Deleting(deleting.into()))
    }

    /// Deleting → Deleting, with a plan for its files. The first plan stands.
    pub fn plan_purge(&self, seen: &Lifecycle, plan: &Purge) -> Transition {
        let Lifecycle::Deleting(deleting) = &self.lifecycle else {
            return Transition::Stay;
        };
        if deleting.plan.is_some() {
            return Transition::Stay;
        }

        let planned = Deleting {
            plan: Some(plan.clone()),
            ..Deleting::clone(deleting)
        };
        self.enter_if_still(seen, Lifecycle::Deleting(planned.into()))
    }

    /// Remains → Remains with only the locations that a purge could not empty, or gone if there are
    /// none.
    pub fn end_purge(
        &self,
        seen: &Lifecycle,
        staying: &[Location],
        why: Option<String>,
    ) -> Transition {
        if staying.is_empty() {
            return self.if_still(seen, Transition::Remove);
        }
        let rest = Self {
            locations: staying.into(),
            ..self.with_purge(None, why)
        };
        self.if_still(seen, Transition::To(rest))
    }

    /// Dropped or Deleting → Dropped, when the table cannot or must not be dropped upstream now.
    pub fn keep_dropped(&self, seen: &Lifecycle, until: Millis) -> Transition {
        let dropped = match seen {
            Lifecycle::Dropped(dropped) => Dropped {
                until,
                ..Dropped::clone(dropped)
            },
            Lifecycle::Deleting(deleting) => {
                let Some(by) = deleting.by else {
                    return Transition::Stay;
                };
                Dropped {
                    by,
                    since: deleting.since,
                    until,
                    purge: deleting.purge,
                }
            }
            _ => return Transition::Stay,
        };
        self.enter_if_still(seen, Lifecycle::Dropped(dropped.into()))
    }

    /// Copy → Deleting, with its files.
    pub fn retire_copy(&self) -> Transition {
        match self.lifecycle {
            Lifecycle::Copy(_) => Transition::To(self.deleting(PrincipalId::NONE, true)),
            _ => Transition::Stay,
        }
    }

    /// Copy → Copy, with the Spark worker that may write it, or with none.
    pub fn set_filler(&self, filled_by: Option<PrincipalId>) -> Transition {
        match self.lifecycle.as_copy() {
            Some(copy) if copy.filled_by != filled_by => {
                let copy = RestrictedCopy {
                    filled_by,
                    ..copy.clone()
                };
                Transition::To(self.entering(Lifecycle::Copy(copy.into())))
            }
            _ => Transition::Stay,
        }
    }

    /// Deleting → Deleted, or Deleted for longer.
    pub fn await_successor(&self, seen: &Lifecycle, until: Millis) -> Transition {
        self.if_still(seen, Transition::To(self.deleted(until)))
    }

    /// Any state → Deleted, which frees its locations.
    #[must_use]
    pub fn deleted(&self, until: Millis) -> Self {
        let deleted = Deleted {
            since: Millis::now(),
            until,
        };
        self.entering(Lifecycle::Deleted(deleted.into()))
            .without_locations()
    }

    /// Staged, Creating, Deleting, Deleted or Abandoned → gone, once the upstream does not have the
    /// table and never will. A declaration that was to be filled stays.
    pub fn remove(&self, seen: &Lifecycle) -> Transition {
        let Some(declaration) = self.lifecycle.declaration() else {
            return self.if_still(seen, Transition::Remove);
        };
        let declared = Self {
            created_under: None,
            ..self.entering(Lifecycle::Declared(declaration.into()))
        };
        self.if_still(seen, Transition::To(declared.without_locations()))
    }
}
