//! The record of a table or view, and its name in the upstream.

use std::borrow::Cow;
use std::fmt;

use uuid::Uuid;

use super::container::Container;
use super::id::{ObjectId, OperationKey, PrincipalId};
use super::lifecycle::Lifecycle;
use super::location::Location;
use super::name::Name;
use crate::error::{Error, ErrorKind};
use crate::time::Millis;

crate::text_enum! {
    /// Whether a dataset is a table or a view.
    Kind { Table = "table", View = "view" }
}

impl Kind {
    /// The kind as it begins a sentence. Clients and Apache's compatibility kit match on these
    /// texts.
    pub fn title(self) -> &'static str {
        match self {
            Self::Table => "Table",
            Self::View => "View",
        }
    }

    /// The error for a table or view that does not exist.
    pub fn not_found(self, name: impl fmt::Display) -> Error {
        let kind = match self {
            Self::Table => ErrorKind::NoSuchTable,
            Self::View => ErrorKind::NoSuchView,
        };
        kind.with(format!("{} does not exist: {name}", self.title()))
    }
}

/// Where the upstream keeps a dataset. It has no `Display`, because callers never see it.
#[derive(Clone, PartialEq, Eq)]
pub struct UpstreamName(
    /// The namespace's levels joined by U+001F. A NUL and the name follow, unless the name is
    /// `ds_<id>`, as nearly every dataset's is. It is one string because there may be millions.
    Box<str>,
);

impl UpstreamName {
    /// The usual upstream name: `ds_<id>` in the namespace `env`.
    pub fn in_env(env: &str) -> Self {
        Self(env.into())
    }

    /// Whether this is `ds_<id>` in that namespace.
    pub fn is_in_env(&self, env: &str) -> bool {
        *self.0 == *env
    }

    /// The upstream name of the dataset with this id, from its namespace and name.
    pub fn stored(id: ObjectId, namespace: &str, name: &str) -> Self {
        if name == usual_name(id) {
            Self(namespace.into())
        } else {
            Self(format!("{namespace}\0{name}").into())
        }
    }
}

/// The name that icefront gives a dataset upstream: `ds_<id>`.
fn usual_name(id: ObjectId) -> String {
    let mut buffer = Uuid::encode_buffer();
    let digits = id.0.simple().encode_lower(&mut buffer);
    ["ds_", digits].concat()
}

impl fmt::Debug for UpstreamName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("UpstreamName(..)")
    }
}

/// A table or a view.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dataset {
    pub id: ObjectId,
    pub workspace: ObjectId,
    pub catalog: ObjectId,
    pub schema: ObjectId,
    pub name: Name,
    pub kind: Kind,
    pub owner: PrincipalId,
    /// The operation that created it, whose executor may use it until the close.
    pub created_under: Option<OperationKey>,
    /// The branch that has created it, until that is published. It has its name there alone.
    pub branch: Option<ObjectId>,
    pub upstream: UpstreamName,
    /// Every location that it has claimed. None is given up while the dataset lives, since old
    /// files stay there.
    pub locations: Box<[Location]>,
    pub lifecycle: Lifecycle,
    pub created_at: Millis,
}

impl Dataset {
    /// The table property in which an undrop notes, in milliseconds, when the drop that it undid
    /// was made.
    pub const UNDROP_MARK: &str = "icefront.undropped";

    /// A declared dataset with a new id and no owner.
    pub fn new(schema: &Container, name: Name, kind: Kind, upstream: UpstreamName) -> Self {
        Self {
            id: ObjectId::generate(),
            workspace: schema.workspace,
            catalog: schema.parent,
            schema: schema.id,
            name,
            kind,
            owner: PrincipalId::NONE,
            created_under: None,
            branch: None,
            upstream,
            locations: Box::default(),
            lifecycle: Lifecycle::Declared(Box::default()),
            created_at: Millis::now(),
        }
    }

    /// Its namespace in the upstream. This is only for the upstream client, the Index and
    /// operators' tools.
    pub fn upstream_namespace(&self) -> &str {
        match self.upstream.0.split_once('\0') {
            Some((namespace, _)) => namespace,
            None => &self.upstream.0,
        }
    }

    /// Its name in the upstream. This is only for the upstream client, the Index and operators'
    /// tools.
    pub fn upstream_name(&self) -> Cow<'_, str> {
        match self.upstream.0.split_once('\0') {
            Some((_, name)) => name.into(),
            None => usual_name(self.id).into(),
        }
    }

    /// Whether it keeps other objects on `main` from taking its name.
    pub fn has_name_on_main(&self) -> bool {
        self.branch.is_none() && self.lifecycle.holds_name()
    }

    /// Whether it appears in the listings of `main`.
    pub fn is_listed(&self) -> bool {
        self.branch.is_none() && self.lifecycle.is_listed()
    }

    /// Whether its table goes by its name on `main`. One that is being registered over keeps it meanwhile.
    pub fn is_named_on_main(&self) -> bool {
        self.branch.is_none()
            && match &self.lifecycle {
                Lifecycle::Replacing(replacing) => replacing.was_dropped.is_none(),
                other => other.is_live(),
            }
    }

    /// Whether it is only declared, and left out of engines' listings.
    pub fn is_unlisted(&self) -> bool {
        self.lifecycle
            .declaration()
            .is_some_and(|declaration| declaration.is_unlisted)
    }

    /// Whether a time or a branch that has a name for it still has something to show.
    pub(crate) fn can_be_mounted(&self) -> bool {
        self.lifecycle.has_table() || (self.lifecycle.holds_name() && !self.lifecycle.is_declared())
    }

    /// Whether a location lies in one that the dataset has claimed.
    pub fn owns(&self, location: &Location) -> bool {
        self.locations.iter().any(|own| own.contains(location))
    }

    /// The same dataset under another name, which may be in another schema.
    #[must_use]
    pub fn moved_to(&self, schema: &Container, name: &Name) -> Self {
        Self {
            catalog: schema.parent,
            schema: schema.id,
            name: name.clone(),
            ..self.clone()
        }
    }

    /// The same dataset, with a claim on each of these locations that it does not own yet.
    #[must_use]
    pub fn with_locations(mut self, more: &[Location]) -> Self {
        for location in more {
            if !self.owns(location) {
                self.locations = self.locations.iter().chain([location]).cloned().collect();
            }
        }
        self
    }
}
