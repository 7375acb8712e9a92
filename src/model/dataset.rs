use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    CommitId, Container, Error, ErrorKind, Location, Millis, Name, ObjectId, OperationKey, PrincipalId,
    Properties, text_enum,
};

text_enum! {
    Kind { Table = "table", View = "view" }
}

impl Kind {
    /// As it begins a sentence. Clients and Apache's compatibility kit match on these texts.
    pub fn title(self) -> &'static str {
        match self {
            Self::Table => "Table",
            Self::View => "View",
        }
    }

    pub fn missing(self, name: impl fmt::Display) -> Error {
        let kind = match self {
            Self::Table => ErrorKind::NoSuchTable,
            Self::View => ErrorKind::NoSuchView,
        };
        kind.with(format!("{} does not exist: {name}", self.title()))
    }
}

text_enum! {
    /// Where a dataset is between birth and death. A step that is under way has a [`Pending`].
    State {
        /// Registered by name, with no table yet. A create of that name fills it.
        Declared = "declared",
        /// Invisible, with no claim on its name, until its creator commits.
        Staged = "staged",
        /// The name is claimed, and the upstream may or may not have the table.
        Creating = "creating",
        Active = "active",
        /// Other metadata is being registered over it, and is not yet checked.
        Replacing = "replacing",
        /// The name is free, and the table is kept for undrop.
        Dropped = "dropped",
        /// Past undrop: the table is being dropped upstream.
        Deleting = "deleting",
        /// The tombstone of a create that never arrived, kept in case it still does.
        Abandoned = "abandoned",
    }
}

impl State {
    pub fn holds_name(self) -> bool {
        matches!(self, Self::Declared | Self::Creating | Self::Active | Self::Replacing)
    }

    pub fn is_listed(self) -> bool {
        matches!(self, Self::Declared | Self::Active)
    }

    /// Whether the upstream is known to have the table.
    pub fn has_table(self) -> bool {
        matches!(self, Self::Active | Self::Dropped)
    }
}

/// What is needed to finish or undo the step that a dataset is in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pending {
    pub since: Millis,
    /// When the reconciler next looks at it.
    pub due: Millis,
    /// Who staged, created or dropped it.
    pub actor: PrincipalId,
    /// The table UUID that the upstream gave a stage, by which its commit is recognised.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<Uuid>,
    /// The commit that is ending the stage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
    /// A stage's storage settings without secrets, since the upstream cannot load a staged table.
    #[serde(skip_serializing_if = "Properties::is_empty")]
    pub storage: Properties,
    /// Whether its metadata comes from a file that the caller chose, and so is yet to pass the guards.
    pub registered: bool,
    /// Whether a create that comes to nothing leaves it declared.
    pub declared: bool,
    /// Whether deleting it removes its files too.
    pub purge: bool,
    /// The metadata file to go back to if a replacement is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_metadata: Option<String>,
    /// Set if a refused replacement leaves it dropped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub was_dropped: Option<Box<Former>>,
}

/// Where a dropped dataset was, and how it was dropped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Former {
    pub catalog: ObjectId,
    pub schema: ObjectId,
    pub name: Name,
    pub drop: Pending,
}

impl Pending {
    pub fn until(due: Millis, actor: PrincipalId) -> Self {
        Self { since: Millis::now(), due, actor, ..Self::default() }
    }
}

/// Where the upstream keeps a dataset. It has no `Display`: callers never see a physical name.
#[derive(Clone)]
pub struct Pin(
    /// The namespace's levels joined by U+001F, and then a NUL and the name, unless that is `ds_<id>`, as nearly
    /// every dataset's is. One string, because there may be millions.
    Box<str>,
);

impl Pin {
    pub fn in_env(env: &str) -> Self {
        Self(env.into())
    }

    /// Whether this is `ds_<id>` in that namespace.
    pub fn is_in_env(&self, env: &str) -> bool {
        *self.0 == *env
    }

    pub fn stored(id: ObjectId, namespace: &str, name: &str) -> Self {
        Self(if name == born_name(id) { namespace.into() } else { format!("{namespace}\0{name}").into() })
    }
}

fn born_name(id: ObjectId) -> String {
    ["ds_", id.0.simple().encode_lower(&mut Uuid::encode_buffer())].concat()
}

impl fmt::Debug for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Pin(..)")
    }
}

/// A table or a view.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub id: ObjectId,
    pub workspace: ObjectId,
    pub catalog: ObjectId,
    pub schema: ObjectId,
    pub name: Name,
    pub kind: Kind,
    pub owner: PrincipalId,
    /// The operation that created it, whose executor may use it until the close.
    pub born_in: Option<OperationKey>,
    pub pin: Pin,
    /// Every place that it has been given. None is given up while the dataset lives: old files stay there.
    pub locations: Box<[Location]>,
    pub state: State,
    pub pending: Option<Box<Pending>>,
    pub created_at: Millis,
}

impl Dataset {
    /// An active dataset with a new id and no owner.
    pub fn new(schema: &Container, name: Name, kind: Kind, pin: Pin) -> Self {
        Self {
            id: ObjectId::generate(),
            workspace: schema.workspace,
            catalog: schema.parent,
            schema: schema.id,
            name,
            kind,
            owner: PrincipalId::NONE,
            born_in: None,
            pin,
            locations: Box::default(),
            state: State::Active,
            pending: None,
            created_at: Millis::now(),
        }
    }

    /// What is left when a create comes to nothing: the declaration that it was to fill, if there was one.
    pub fn unborn(&self) -> Option<Self> {
        let declared = Self {
            state: State::Declared,
            pending: None,
            locations: Box::default(),
            born_in: None,
            ..self.clone()
        };
        self.pending().declared.then_some(declared)
    }

    /// For the upstream client, the Index and operators' tools alone.
    pub fn physical_namespace(&self) -> &str {
        self.pin.0.split_once('\0').map_or(&self.pin.0, |(namespace, _)| namespace)
    }

    /// For the upstream client, the Index and operators' tools alone.
    pub fn physical_name(&self) -> Cow<'_, str> {
        self.pin.0.split_once('\0').map_or_else(|| born_name(self.id).into(), |(_, name)| name.into())
    }

    pub fn owns(&self, location: &Location) -> bool {
        self.locations.iter().any(|own| own.contains(location))
    }

    pub fn pending(&self) -> Pending {
        self.pending.as_deref().cloned().unwrap_or_default()
    }

    #[must_use]
    pub fn entering(&self, state: State, pending: Pending) -> Self {
        Self { state, pending: Some(Box::new(pending)), ..self.clone() }
    }

    #[must_use]
    pub fn activated(&self) -> Self {
        Self { state: State::Active, pending: None, ..self.clone() }
    }

    #[must_use]
    pub fn claiming(mut self, more: &[Location]) -> Self {
        for location in more {
            if !self.owns(location) {
                self.locations = self.locations.iter().chain([location]).cloned().collect();
            }
        }
        self
    }
}
