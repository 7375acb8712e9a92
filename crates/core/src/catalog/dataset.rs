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

/// Where the upstream keeps a dataset. It has no `Display`, because callers never see it.
#[derive(Clone, PartialEq, Eq)]
pub struct UpstreamName(
    /// The namespace's levels joined by U+001F, and then a NUL and the name, unless that is `ds_<id>`, as nearly
    /// every dataset's is. One string, because there may be millions.
    Box<str>,
);

impl UpstreamName {
    pub fn in_env(env: &str) -> Self {
        Self(env.into())
    }

    /// Whether this is `ds_<id>` in that namespace.
    pub fn is_in_env(&self, env: &str) -> bool {
        *self.0 == *env
    }

    pub fn stored(id: ObjectId, namespace: &str, name: &str) -> Self {
        Self(if name == usual_name(id) {
            namespace.into()
        } else {
            format!("{namespace}\0{name}").into()
        })
    }
}

fn usual_name(id: ObjectId) -> String {
    [
        "ds_",
        id.0.simple().encode_lower(&mut Uuid::encode_buffer()),
    ]
    .concat()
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
    pub upstream: UpstreamName,
    /// Every place that it has been given. None is given up while the dataset lives: old files stay there.
    pub locations: Box<[Location]>,
    pub lifecycle: Lifecycle,
    pub created_at: Millis,
}

impl Dataset {
    /// The table property in which an undrop notes, in milliseconds, when the drop that it undid was made.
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
            upstream,
            locations: Box::default(),
            lifecycle: Lifecycle::Declared(Box::default()),
            created_at: Millis::now(),
        }
    }

    /// For the upstream client, the Index and operators' tools alone.
    pub fn upstream_namespace(&self) -> &str {
        self.upstream
            .0
            .split_once('\0')
            .map_or(&self.upstream.0, |(namespace, _)| namespace)
    }

    /// For the upstream client, the Index and operators' tools alone.
    pub fn upstream_name(&self) -> Cow<'_, str> {
        self.upstream
            .0
            .split_once('\0')
            .map_or_else(|| usual_name(self.id).into(), |(_, name)| name.into())
    }

    pub fn owns(&self, location: &Location) -> bool {
        self.locations.iter().any(|own| own.contains(location))
    }

    #[must_use]
    pub fn moved_to(&self, schema: &Container, name: &Name) -> Self {
        Self {
            catalog: schema.parent,
            schema: schema.id,
            name: name.clone(),
            ..self.clone()
        }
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
