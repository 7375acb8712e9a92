//! The states of a dataset. `transitions` has every way to go from one to another.
//!
//! A create or a drop writes to two systems, the Index and the upstream. So its state is stored
//! before the upstream is asked, and holds all that is needed to finish or undo it after a crash.

use std::mem::discriminant;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::container::Properties;
use super::id::{CommitId, ObjectId, PrincipalId};
use super::location::Location;
use super::name::Name;
use crate::time::Millis;

/// A dataset's state. The Index stores it as it serializes, so a change to a field's name needs a
/// migration.
///
/// The data is boxed because nearly every dataset is `Active`, and there may be millions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifecycle {
    /// It has a name and no table yet. A create of that name fills it.
    Declared(Box<Declaration>),
    /// Its creator may write files, and has yet to commit. Unless it was declared, it is hidden and
    /// holds no name.
    Staged(Box<Stage>),
    /// The name is claimed, and the upstream may or may not have the table.
    Creating(Box<Creating>),
    /// It has a name and a table, and can be read and written.
    Active,
    /// It can be read, and takes no commits while it is repaired.
    Held(Box<Hold>),
    /// Other metadata is being registered over it. It is hidden until that has been checked.
    Replacing(Box<Replacing>),
    /// The name is free, and the table is kept for undrop.
    Dropped(Box<Dropped>),
    /// It is dropped, and set aside for a new table in its location. If that table is created, this
    /// one is deleted. Otherwise it goes back to `Dropped`.
    Displaced(Box<Displaced>),
    /// It can no longer be undropped, and the table is being dropped upstream.
    Deleting(Box<Deleting>),
    /// The upstream no longer has the table. Its grants are kept a while, for a table that may
    /// succeed it.
    Deleted(Box<Deleted>),
    /// A create that never reached the upstream. The record is kept in case it still does.
    Abandoned(Box<Abandoned>),
    /// A separate record that keeps the locations of something that is gone, while they may hold
    /// its files.
    Remains(Box<Remains>),
    /// A hidden table, whose location holds what some restricted readers get of another. It has no
    /// location until the upstream has made it.
    Copy(Box<RestrictedCopy>),
}

/// The data of [`Lifecycle::Declared`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declaration {
    /// The principal that chose the name, unless it was a manager of the schema.
    ///
    /// The declaration's owner and grants then apply only to a table that the same principal
    /// creates. Otherwise anyone could declare a name in order to own what another puts there.
    pub only_for: Option<PrincipalId>,
    /// Whether engines' listings leave it out. dbt cannot build a table that it finds listed and
    /// cannot load.
    #[serde(default)]
    pub is_unlisted: bool,
}

/// The data of [`Lifecycle::Staged`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stage {
    pub by: PrincipalId,
    pub since: Millis,
    pub expires: Millis,
    /// The declaration that the stage fills, to which the dataset returns if the create fails.
    pub declared: Option<Declaration>,
    /// The UUID by which the stage's commit is recognised, once the upstream has given one.
    pub table: Option<Uuid>,
    /// The table's storage settings, without secrets. They are kept because the upstream cannot
    /// load a staged table.
    pub storage: Properties,
}

/// The data of [`Lifecycle::Creating`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Creating {
    pub by: PrincipalId,
    pub since: Millis,
    /// The declaration that the create fills, to which the dataset returns if the create fails.
    pub declared: Option<Declaration>,
    pub origin: Origin,
}

/// Where a new table's metadata comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Create,
    /// A metadata file that the caller chose, which has yet to pass the guards.
    Register,
    /// The commit that ends a stage. `table` and `storage` are the stage's.
    Commit {
        commit: CommitId,
        table: Uuid,
        storage: Properties,
    },
}

/// The data of [`Lifecycle::Held`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    pub since: Millis,
    pub until: Millis,
}

/// The data of [`Lifecycle::Replacing`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replacing {
    pub by: PrincipalId,
    pub since: Millis,
    /// After this the upstream can no longer act on the register.
    pub until: Millis,
    /// The metadata file to go back to. Until it is known, no register is sent.
    pub previous_metadata: Option<String>,
    /// Set if the dataset was dropped before, as it will be again if the replacement is refused.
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

/// The data of [`Lifecycle::Dropped`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dropped {
    pub by: PrincipalId,
    pub since: Millis,
    /// When it can no longer be undropped.
    pub until: Millis,
    /// Whether its files are to be deleted then.
    pub purge: bool,
}

/// The data of [`Lifecycle::Deleting`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deleting {
    pub since: Millis,
    /// Whether its files are deleted too.
    pub purge: bool,
    /// Who dropped it. `None` for a table that never had its name, and so has no drop to go back
    /// to.
    pub by: Option<PrincipalId>,
    /// How its files are to be deleted. This is set once the upstream has shown that the table is
    /// there, and before the table is dropped.
    pub plan: Option<Purge>,
}

/// How a table's files are deleted, once the upstream has dropped it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Purge {
    pub since: Millis,
    /// The location that the upstream is asked to empty.
    pub by_upstream: Option<Location>,
    /// The table's metadata file, which is deleted last. While it is there, the files around it are
    /// still that table's.
    pub last_file: Option<Location>,
}

/// The data of [`Lifecycle::Displaced`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Displaced {
    pub since: Millis,
    pub drop: Dropped,
    /// The file from which the table can be registered again. A table that still loads is not
    /// dropped upstream until this is known.
    pub metadata_file: Option<String>,
}

crate::text_enum! {
    /// What has left files behind.
    LeftBy { Table = "table", Stage = "stage", Volume = "volume" }
}

/// The data of [`Lifecycle::Remains`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remains {
    pub since: Millis,
    pub left_by: LeftBy,
    /// The id of the table, stage or volume that is gone.
    pub of: ObjectId,
    /// Who dropped or staged it.
    pub by: PrincipalId,
    /// Set while the files are being deleted.
    pub purge: Option<Purge>,
    /// Why the last purge left the files.
    pub why: Option<String>,
}

/// The data of [`Lifecycle::Copy`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RestrictedCopy {
    pub of: ObjectId,
    /// The key of the outcome that it holds.
    pub key: Uuid,
    /// The principals, groups and shares of the reader for whom it was made.
    pub audience: Vec<PrincipalId>,
    /// That reader's workspace.
    pub reader: ObjectId,
    /// The Spark worker that may write its files.
    pub filled_by: Option<PrincipalId>,
}

/// The data of [`Lifecycle::Deleted`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deleted {
    pub since: Millis,
    pub until: Millis,
}

/// The data of [`Lifecycle::Abandoned`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abandoned {
    pub since: Millis,
    pub next_check: Millis,
}

impl Lifecycle {
    /// How long the reconciler leaves a step to the request that began it. This applies to the
    /// states in which both can safely work at once.
    pub const RECONCILER_DELAY: Duration = Duration::from_secs(2);

    /// The state's name, by which SQL selects datasets.
    pub fn state_name(&self) -> &'static str {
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
            Self::Copy(_) => "copy",
        }
    }

    /// Whether the dataset has a name and no table. A create of it may be staged.
    pub fn is_declared(&self) -> bool {
        !matches!(self, Self::Creating(_)) && self.declaration().is_some()
    }

    /// The dataset's declaration, if it is declared or a create is filling one.
    pub fn declaration(&self) -> Option<Declaration> {
        match self {
            Self::Declared(declaration) => Some(**declaration),
            Self::Staged(stage) => stage.declared,
            Self::Creating(creating) => creating.declared,
            _ => None,
        }
    }

    /// Whether the dataset has a table that callers can load.
    pub fn is_live(&self) -> bool {
        matches!(self, Self::Active | Self::Held(_))
    }

    /// Whether the dataset appears in listings.
    pub fn is_listed(&self) -> bool {
        self.is_live() || self.is_declared()
    }

    /// Whether the dataset keeps other objects from taking its name.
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

    /// Whether its files are being deleted.
    pub fn is_being_purged(&self) -> bool {
        match self {
            Self::Deleting(deleting) => deleting.purge,
            Self::Remains(remains) => remains.purge.is_some(),
            _ => false,
        }
    }

    pub fn as_copy(&self) -> Option<&RestrictedCopy> {
        if let Self::Copy(copy) = self {
            Some(copy)
        } else {
            None
        }
    }

    /// Whether a new table or volume may have been allowed into the dataset's locations.
    pub fn yields_locations(&self) -> bool {
        matches!(self, Self::Displaced(_) | Self::Remains(_))
    }

    /// The principal that is creating the dataset, if a create is under way.
    pub fn creator(&self) -> Option<PrincipalId> {
        match self {
            Self::Staged(stage) => Some(stage.by),
            Self::Creating(creating) => Some(creating.by),
            _ => None,
        }
    }

    /// The UUID and storage settings that the upstream gave a stage, until the commit that ends it
    /// has landed.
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

    /// Whether the dataset's metadata comes from a file that a caller chose, and so has yet to pass
    /// the guards.
    pub fn is_being_registered(&self) -> bool {
        match self {
            Self::Replacing(_) => true,
            Self::Creating(creating) => creating.origin == Origin::Register,
            _ => false,
        }
    }

    /// When this state began, and when the reconciler next looks at it. `None` for a state that can
    /// last.
    pub fn schedule(&self) -> Option<(Millis, Millis)> {
        let after_head_start = |since: Millis| Some((since, since + Self::RECONCILER_DELAY));
        match self {
            Self::Declared(_) | Self::Active | Self::Copy(_) => None,
            Self::Staged(stage) => Some((stage.since, stage.expires)),
            Self::Creating(creating) => after_head_start(creating.since),
            Self::Held(hold) => Some((hold.since, hold.until)),
            Self::Replacing(replacing) => Some((replacing.since, replacing.until)),
            Self::Dropped(dropped) => Some((dropped.since, dropped.until)),
            Self::Displaced(displaced) => after_head_start(displaced.since),
            Self::Remains(remains) => after_head_start(remains.purge.as_ref()?.since),
            Self::Deleting(deleting) => after_head_start(deleting.since),
            Self::Deleted(deleted) => Some((deleted.since, deleted.until)),
            Self::Abandoned(abandoned) => Some((abandoned.since, abandoned.next_check)),
        }
    }

    /// Whether this is still the state that was `seen`, and not a later one of the same kind.
    pub fn is_same_state_as(&self, seen: &Self) -> bool {
        let since = |state: &Self| state.schedule().map(|(since, _)| since);
        discriminant(self) == discriminant(seen) && since(self) == since(seen)
    }
}
