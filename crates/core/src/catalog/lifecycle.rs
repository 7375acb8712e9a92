//! A dataset's life: its states, and every transition between them. `docs/reference/architecture.md` has the diagram.
//!
//! A create or a drop writes to two systems, so its state is stored before the upstream is asked, and holds all that
//! is needed to finish or undo it after a crash.

use std::mem::discriminant;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::container::{Container, Properties};
use super::dataset::{Dataset, Kind, UpstreamName};
use super::id::{CommitId, ObjectId, PrincipalId};
use super::location::Location;
use super::name::Name;
use crate::time::Millis;

/// A dataset's state. The Index stores it as it serializes, so a change to a field's name needs a migration.
///
/// The data is boxed because nearly every dataset is `Active`, and there may be millions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifecycle {
    /// It has a name and no table yet. A create of that name fills it.
    Declared(Box<Declaration>),
    /// Its creator may write files, and has yet to commit. Unless it was declared, it is hidden and holds no name.
    Staged(Box<Stage>),
    /// The name is claimed, and the upstream may or may not have the table.
    Creating(Box<Creating>),
    Active,
    /// It can be read, and takes no commits while it is repaired.
    Held(Box<Hold>),
    /// Other metadata is being registered over it. It is hidden until that has been checked.
    Replacing(Box<Replacing>),
    /// The name is free, and the table is kept for undrop.
    Dropped(Box<Dropped>),
    /// Dropped, and set aside for a new table in its location. It ends if that one is made, and otherwise goes back.
    Displaced(Box<Displaced>),
    /// Past undrop: the table is being dropped upstream.
    Deleting(Box<Deleting>),
    /// The upstream no longer has the table. Its grants are kept a while, for a table that may succeed it.
    Deleted(Box<Deleted>),
    /// A create that never reached the upstream. The record is kept in case it still does.
    Abandoned(Box<Abandoned>),
    /// A record of its own, which keeps the locations of something that is gone while they may hold its files.
    Remains(Box<Remains>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declaration {
    /// Who chose its name, unless that was a manager of its schema. Its owner and grants then hold only for a table
    /// that the same principal makes, or anyone could declare a name to own what another puts there.
    pub only_for: Option<PrincipalId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stage {
    pub by: PrincipalId,
    pub since: Millis,
    pub expires: Millis,
    /// The declaration that it fills, which is what is left if it comes to nothing.
    pub declared: Option<Declaration>,
    /// The UUID by which its commit is recognised, once the upstream has given one.
    pub table: Option<Uuid>,
    /// Its storage settings without secrets, since the upstream cannot load a staged table.
    pub storage: Properties,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Creating {
    pub by: PrincipalId,
    pub since: Millis,
    /// The declaration that it fills, which is what is left if it comes to nothing.
    pub declared: Option<Declaration>,
    pub origin: Origin,
}

/// Where a new table's metadata comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Create,
    /// A file that the caller chose, which is yet to pass the guards.
    Register,
    /// The commit that ends a stage. `table` and `storage` are the stage's.
    Commit {
        commit: CommitId,
        table: Uuid,
        storage: Properties,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    pub since: Millis,
    pub until: Millis,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replacing {
    pub by: PrincipalId,
    pub since: Millis,
    /// After this the upstream can no longer act on the register.
    pub until: Millis,
    /// The metadata file to go back to. Until it is known, no register is sent.
    pub previous_metadata: Option<String>,
    /// Set if a refused replacement leaves it dropped.
    pub was_dropped: Option<FormerDrop>,
}

/// Where a dropped dataset was, and how it was dropped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FormerDrop {
    pub catalog: ObjectId,
    pub schema: ObjectId,
    pub name: Name,
    pub drop: Dropped,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dropped {
    pub by: PrincipalId,
    pub since: Millis,
    pub until: Millis,
    /// Whether its files are to go when that time is up.
    pub purge: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deleting {
    pub since: Millis,
    /// Whether its files go too.
    pub purge: bool,
    /// Who dropped it. `None` for a table that never had its name, and so has no drop to go back to.
    pub by: Option<PrincipalId>,
    /// How its files are to go. It is set once the upstream has shown that the table is there, and before it is dropped.
    pub plan: Option<Purge>,
}

/// How a table's files are deleted, once the upstream has dropped it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Purge {
    pub since: Millis,
    /// The location that the upstream is asked to empty.
    pub by_upstream: Option<Location>,
    /// The table's metadata file, which is deleted last. While it is there, the files around it are still that table's.
    pub last_file: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Displaced {
    pub since: Millis,
    pub drop: Dropped,
    /// The file to register it from again. The upstream is not asked to drop a table that loads until this is known.
    pub metadata_file: Option<String>,
}

crate::text_enum! {
    /// What has left files behind.
    LeftBy { Table = "table", Stage = "stage", Volume = "volume" }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remains {
    pub since: Millis,
    pub left_by: LeftBy,
    /// The id that it had.
    pub of: ObjectId,
    /// Who dropped or staged it.
    pub by: PrincipalId,
    /// Set while the files are being deleted.
    pub purge: Option<Purge>,
    /// Why a purge has left them.
    pub why: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deleted {
    pub since: Millis,
    pub until: Millis,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abandoned {
    pub since: Millis,
    pub next_check: Millis,
}

impl Lifecycle {
    /// How long a step is left to the request that began it, where the reconciler's help can do no harm.
    pub const HEAD_START: Duration = Duration::from_secs(2);

    /// The state's name, by which SQL picks datasets.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Declared(_) => "declared",
            Self::Staged(_) => "staged",
            Self::Creating(_) => "creating",
            Self::Active => "active",
            Self::Held(_) => "held",
            Self::Replacing(_) => "replacing",
            Self::Dropped(_) => "dropped",
            Self::Displaced(_) => "displaced",
            Self::Remains(_) => "remains",
            Self::Deleting(_) => "deleting",
            Self::Deleted(_) => "deleted",
            Self::Abandoned(_) => "abandoned",
        }
    }

    /// Whether it has a name and no table, be it with a create staged.
    pub fn is_declared(&self) -> bool {
        !matches!(self, Self::Creating(_)) && self.declaration().is_some()
    }

    /// The declaration that it is, or that a create is filling.
    pub fn declaration(&self) -> Option<Declaration> {
        match self {
            Self::Declared(declaration) => Some(**declaration),
            Self::Staged(stage) => stage.declared,
            Self::Creating(creating) => creating.declared,
            _ => None,
        }
    }

    /// Whether it has a table that callers can load.
    pub fn is_live(&self) -> bool {
        matches!(self, Self::Active | Self::Held(_))
    }

    pub fn is_listed(&self) -> bool {
        self.is_live() || self.is_declared()
    }

    pub fn holds_name(&self) -> bool {
        self.is_listed() || matches!(self, Self::Creating(_) | Self::Replacing(_))
    }

    /// Whether the upstream is known to have the table.
    pub fn has_table(&self) -> bool {
        self.is_live() || self.as_dropped().is_some()
    }

    pub fn as_dropped(&self) -> Option<&Dropped> {
        if let Self::Dropped(dropped) = self {
            Some(dropped)
        } else {
            None
        }
    }

    pub fn as_remains(&self) -> Option<&Remains> {
        if let Self::Remains(remains) = self {
            Some(remains)
        } else {
            None
        }
    }

    /// Whether a new table or volume may have been let into its locations.
    pub fn gives_way(&self) -> bool {
        matches!(self, Self::Displaced(_) | Self::Remains(_))
    }

    /// Who has a create of it under way.
    pub fn creator(&self) -> Option<PrincipalId> {
        match self {
            Self::Staged(stage) => Some(stage.by),
            Self::Creating(creating) => Some(creating.by),
            _ => None,
        }
    }

    /// The UUID and storage settings that the upstream gave a stage, until the commit that ends it has landed.
    pub fn staged_table(&self) -> Option<(Uuid, &Properties)> {
        match self {
            Self::Staged(stage) => Some((stage.table?, &stage.storage)),
            Self::Creating(creating) => match &creating.origin {
                Origin::Commit { table, storage, .. } => Some((*table, storage)),
                Origin::Create | Origin::Register => None,
            },
            _ => None,
        }
    }

    /// Whether its metadata comes from a file that a caller chose, and so is yet to pass the guards.
    pub fn is_being_registered(&self) -> bool {
        matches!(self, Self::Replacing(_))
            || matches!(self, Self::Creating(new) if new.origin == Origin::Register)
    }

    /// When this state began, and when the reconciler next looks at it. `None` for a state that can last.
    pub fn schedule(&self) -> Option<(Millis, Millis)> {
        Some(match self {
            Self::Declared(_) | Self::Active => return None,
            Self::Staged(stage) => (stage.since, stage.expires),
            Self::Creating(creating) => (creating.since, creating.since + Self::HEAD_START),
            Self::Held(hold) => (hold.since, hold.until),
            Self::Replacing(replacing) => (replacing.since, replacing.until),
            Self::Dropped(dropped) => (dropped.since, dropped.until),
            Self::Displaced(displaced) => (displaced.since, displaced.since + Self::HEAD_START),
            Self::Remains(remains) => remains
                .purge
                .as_ref()
                .map(|purge| (purge.since, purge.since + Self::HEAD_START))?,
            Self::Deleting(deleting) => (deleting.since, deleting.since + Self::HEAD_START),
            Self::Deleted(deleted) => (deleted.since, deleted.until),
            Self::Abandoned(abandoned) => (abandoned.since, abandoned.next_check),
        })
    }

    /// Whether this is still the state that was `seen`, and not a later one of the same kind.
    pub fn is_still(&self, seen: &Self) -> bool {
        let since = |state: &Self| state.schedule().map(|(since, _)| since);
        discriminant(self) == discriminant(seen) && since(self) == since(seen)
    }
}

/// How a dataset comes by its table.
#[derive(Clone, Copy)]
pub enum Start {
    Stage { expires: Millis },
    Create,
    Register,
}

/// What a step makes of a dataset.
pub enum Transition {
    /// It is not in the state that the step is for. Another request or replica came first.
    Stay,
    To(Dataset),
    Remove,
}

/// The transitions that begin something. Each is planned under the Index's lock, by a request that has just looked the
/// dataset up, and so knows its state.
impl Dataset {
    fn entering(&self, lifecycle: Lifecycle) -> Self {
        Self {
            lifecycle,
            ..self.clone()
        }
    }

    /// Declared → Declared, when someone who does not manage its schema has chosen its name.
    #[must_use]
    pub fn declared_only_for(&self, principal: PrincipalId) -> Self {
        let declaration = Declaration {
            only_for: Some(principal),
        };
        self.entering(match &self.lifecycle {
            Lifecycle::Staged(stage) => Lifecycle::Staged(
                Stage {
                    declared: Some(declaration),
                    ..Stage::clone(stage)
                }
                .into(),
            ),
            _ => Lifecycle::Declared(declaration.into()),
        })
    }

    /// Declared → Staged or Creating. `declared` says that the declaration is stored, and not made for this create.
    #[must_use]
    pub fn started(&self, start: Start, by: PrincipalId, declared: bool) -> Self {
        let since = Millis::now();
        let declared = self.lifecycle.declaration().filter(|_| declared);
        let creating = |origin| {
            Lifecycle::Creating(
                Creating {
                    by,
                    since,
                    declared,
                    origin,
                }
                .into(),
            )
        };
        let lifecycle = match start {
            Start::Stage { expires } => Lifecycle::Staged(
                Stage {
                    by,
                    since,
                    expires,
                    declared,
                    table: None,
                    storage: Properties::new(),
                }
                .into(),
            ),
            Start::Create => creating(Origin::Create),
            Start::Register => creating(Origin::Register),
        };
        // A later stage of a declaration takes the place of an earlier one, and of its locations.
        Self {
            locations: Box::default(),
            ..self.entering(lifecycle)
        }
    }

    /// Declared → Active, for a table that the upstream has already.
    #[must_use]
    pub fn adopted(&self) -> Self {
        self.entering(Lifecycle::Active)
    }

    /// Active or Dropped → Replacing, under the name that the register gives.
    #[must_use]
    pub fn replacing(
        &self,
        schema: &Container,
        name: &Name,
        by: PrincipalId,
        until: Millis,
    ) -> Self {
        let was_dropped = self.lifecycle.as_dropped().map(|drop| FormerDrop {
            catalog: self.catalog,
            schema: self.schema,
            name: self.name.clone(),
            drop: drop.clone(),
        });
        let replacing = Replacing {
            by,
            since: Millis::now(),
            until,
            previous_metadata: None,
            was_dropped,
        };
        self.moved_to(schema, name)
            .entering(Lifecycle::Replacing(replacing.into()))
    }

    /// Active → Dropped.
    #[must_use]
    pub fn dropped(&self, by: PrincipalId, until: Millis, purge: bool) -> Self {
        self.entering(Lifecycle::Dropped(
            Dropped {
                by,
                since: Millis::now(),
                until,
                purge,
            }
            .into(),
        ))
    }

    /// Dropped → Active.
    #[must_use]
    pub fn undropped(&self) -> Self {
        self.entering(Lifecycle::Active)
    }

    /// Active or Dropped → Deleting.
    #[must_use]
    pub fn deleting(&self, by: PrincipalId, purge: bool) -> Self {
        self.entering(Lifecycle::Deleting(
            Deleting {
                since: Millis::now(),
                purge,
                by: Some(by),
                plan: None,
            }
            .into(),
        ))
    }

    /// Dropped or Displaced → Displaced.
    #[must_use]
    pub fn displaced(&self) -> Self {
        let since = Millis::now();
        let displaced = match &self.lifecycle {
            Lifecycle::Dropped(drop) => Displaced {
                since,
                drop: Dropped::clone(drop),
                metadata_file: None,
            },
            Lifecycle::Displaced(earlier) => Displaced {
                since,
                ..Displaced::clone(earlier)
            },
            _ => return self.clone(),
        };
        self.entering(Lifecycle::Displaced(displaced.into()))
    }

    /// The new record that keeps these locations of a table, if there are any. A view's hold none of its readers' data.
    pub fn remains(
        &self,
        left_by: LeftBy,
        by: PrincipalId,
        locations: &[Location],
    ) -> Option<Self> {
        let remains = Remains {
            since: Millis::now(),
            left_by,
            of: self.id,
            by,
            purge: None,
            why: None,
        };
        (self.kind == Kind::Table && !locations.is_empty()).then(|| Self {
            id: ObjectId::generate(),
            upstream: UpstreamName::in_env(self.upstream_namespace()),
            created_under: None,
            locations: locations.into(),
            ..self.entering(Lifecycle::Remains(remains.into()))
        })
    }

    /// Remains → Remains, with a purge under way or else with the reason why there is none.
    #[must_use]
    pub fn with_purge(&self, purge: Option<Purge>, why: Option<String>) -> Self {
        let Some(remains) = self.lifecycle.as_remains() else {
            return self.clone();
        };
        self.entering(Lifecycle::Remains(
            Remains {
                purge,
                why,
                ..remains.clone()
            }
            .into(),
        ))
    }

    /// Remains → Remains, whose files are to be deleted.
    #[must_use]
    pub fn purging(&self) -> Self {
        let under_way = self
            .lifecycle
            .as_remains()
            .and_then(|remains| remains.purge.clone());
        let new = Purge {
            since: Millis::now(),
            by_upstream: None,
            last_file: None,
        };
        self.with_purge(Some(under_way.unwrap_or(new)), None)
    }
}

/// The transitions that go on with something, after a wait for the upstream or for time to pass. Anything may have
/// happened meanwhile, so each is a compare-and-set. `seen` is the state that the wait began in.
impl Dataset {
    fn if_still(&self, seen: &Lifecycle, next: impl FnOnce() -> Transition) -> Transition {
        if self.lifecycle.is_still(seen) {
            next()
        } else {
            Transition::Stay
        }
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
        self.if_still(seen, || {
            Transition::To(self.entering(Lifecycle::Staged(answered.into())))
        })
    }

    /// Staged → Creating. `named` is the same stage, with the name and the owner that its commit gives it.
    pub fn commit_stage(&self, named: &Self, commit: CommitId) -> Transition {
        let Lifecycle::Staged(stage) = &self.lifecycle else {
            return Transition::Stay;
        };
        let Some((table, storage)) = named
            .lifecycle
            .staged_table()
            .filter(|(table, _)| stage.table == Some(*table))
        else {
            return Transition::Stay;
        };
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
        match &self.lifecycle {
            Lifecycle::Creating(new) if matches!(new.origin, Origin::Commit { commit, .. } if commit == refused) => {
                Transition::To(self.entering(stage.clone()))
            }
            _ => Transition::Stay,
        }
    }

    /// Creating → Active.
    pub fn finish_create(&self) -> Transition {
        match self.lifecycle {
            Lifecycle::Creating(_) => Transition::To(self.entering(Lifecycle::Active)),
            _ => Transition::Stay,
        }
    }

    /// Creating or Abandoned → Abandoned, which frees its name and locations. It is checked less often as it ages.
    pub fn abandon(&self, seen: &Lifecycle) -> Transition {
        let now = Millis::now();
        let since = if let Lifecycle::Abandoned(abandoned) = seen {
            abandoned.since
        } else {
            now
        };
        let abandoned = Lifecycle::Abandoned(
            Abandoned {
                since,
                next_check: now + now.since(since),
            }
            .into(),
        );
        self.if_still(seen, || {
            Transition::To(Self {
                locations: Box::default(),
                ..self.entering(abandoned)
            })
        })
    }

    /// Active → Held.
    pub fn hold(&self, until: Millis) -> Transition {
        let held = Lifecycle::Held(
            Hold {
                since: Millis::now(),
                until,
            }
            .into(),
        );
        self.if_still(&Lifecycle::Active, || Transition::To(self.entering(held)))
    }

    /// Held → Active.
    pub fn end_hold(&self, seen: &Lifecycle) -> Transition {
        self.if_still(seen, || Transition::To(self.entering(Lifecycle::Active)))
    }

    /// Replacing → Replacing, with the way back.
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
        Transition::To(match replacing.was_dropped.clone() {
            Some(FormerDrop {
                catalog,
                schema,
                name,
                drop,
            }) => Self {
                catalog,
                schema,
                name,
                ..self.entering(Lifecycle::Dropped(drop.into()))
            },
            None => self.entering(Lifecycle::Active),
        })
    }

    /// Dropped → Active, when what was to follow the drop has failed.
    pub fn undrop(&self, seen: &Lifecycle) -> Transition {
        self.if_still(seen, || Transition::To(self.entering(Lifecycle::Active)))
    }

    /// Displaced → Displaced, with the way back.
    pub fn record_metadata_file(&self, seen: &Lifecycle, file: &str) -> Transition {
        let Lifecycle::Displaced(displaced) = &self.lifecycle else {
            return Transition::Stay;
        };
        let noted = Displaced {
            metadata_file: Some(file.to_owned()),
            ..Displaced::clone(displaced)
        };
        self.if_still(seen, || {
            Transition::To(self.entering(Lifecycle::Displaced(noted.into())))
        })
    }

    /// Displaced → Dropped, as it was before.
    pub fn undo_displacement(&self, seen: &Lifecycle) -> Transition {
        let Lifecycle::Displaced(displaced) = &self.lifecycle else {
            return Transition::Stay;
        };
        self.if_still(seen, || {
            Transition::To(self.entering(Lifecycle::Dropped(displaced.drop.clone().into())))
        })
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
        self.if_still(seen, || {
            Transition::To(self.entering(Lifecycle::Deleting(deleting.into())))
        })
    }

    /// Deleting → Deleting, with a plan for its files. The first plan stands.
    pub fn plan_purge(&self, seen: &Lifecycle, plan: &Purge) -> Transition {
        match &self.lifecycle {
            Lifecycle::Deleting(deleting) if deleting.plan.is_none() => {
                let planned = Deleting {
                    plan: Some(plan.clone()),
                    ..Deleting::clone(deleting)
                };
                self.if_still(seen, || {
                    Transition::To(self.entering(Lifecycle::Deleting(planned.into())))
                })
            }
            _ => Transition::Stay,
        }
    }

    /// Remains → Remains with only the locations that a purge could not empty, or gone if there are none.
    pub fn end_purge(
        &self,
        seen: &Lifecycle,
        staying: &[Location],
        why: Option<String>,
    ) -> Transition {
        self.if_still(seen, || match staying {
            [] => Transition::Remove,
            _ => Transition::To(Self {
                locations: staying.into(),
                ..self.with_purge(None, why)
            }),
        })
    }

    /// Dropped or Deleting → Dropped, when the table cannot or must not be dropped upstream now.
    pub fn keep_dropped(&self, seen: &Lifecycle, until: Millis) -> Transition {
        let dropped = match *seen {
            Lifecycle::Dropped(ref dropped) => Dropped {
                until,
                ..Dropped::clone(dropped)
            },
            Lifecycle::Deleting(ref deleting) => match **deleting {
                Deleting {
                    since,
                    purge,
                    by: Some(by),
                    ..
                } => Dropped {
                    by,
                    since,
                    until,
                    purge,
                },
                Deleting { by: None, .. } => return Transition::Stay,
            },
            _ => return Transition::Stay,
        };
        self.if_still(seen, || {
            Transition::To(self.entering(Lifecycle::Dropped(dropped.into())))
        })
    }

    /// Deleting → Deleted, which frees its locations.
    pub fn await_successor(&self, seen: &Lifecycle, until: Millis) -> Transition {
        let deleted = Lifecycle::Deleted(
            Deleted {
                since: Millis::now(),
                until,
            }
            .into(),
        );
        self.if_still(seen, || {
            Transition::To(Self {
                locations: Box::default(),
                ..self.entering(deleted)
            })
        })
    }

    /// Staged, Creating, Deleting, Deleted or Abandoned → gone, once the upstream does not have the table and never will. A
    /// declaration that was to be filled stays.
    pub fn remove(&self, seen: &Lifecycle) -> Transition {
        self.if_still(seen, || match self.lifecycle.declaration() {
            Some(declaration) => {
                let declared = self.entering(Lifecycle::Declared(declaration.into()));
                Transition::To(Self {
                    locations: Box::default(),
                    created_under: None,
                    ..declared
                })
            }
            None => Transition::Remove,
        })
    }
}

impl Transition {
    /// The same transition, in which the dataset also takes these locations.
    #[must_use]
    pub fn claiming(self, locations: &[Location]) -> Self {
        match self {
            Self::To(dataset) => Self::To(dataset.claiming(locations)),
            other => other,
        }
    }
}
