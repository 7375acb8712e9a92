//! The record of a volume, a storage credential, an external location or a connection.

use serde::{Deserialize, Serialize};

use crate::catalog::{Container, Level, Location, Name, ObjectId, PrincipalId};
use crate::error::{Error, Result};
use crate::time::Millis;

crate::text_enum! {
    ResourceKind {
        Volume = "volume",
        Credential = "credential",
        Location = "location",
        Connection = "connection",
    }
}

impl ResourceKind {
    /// Checks the name of a resource of this kind, and returns it as it is stored.
    ///
    /// A volume is named in its schema. The others are named in their workspace, as
    /// `connection/crm`, which is a name that no catalog can have.
    pub fn name(self, text: &str) -> Result<Name> {
        let name = Name::new(text)?;
        match self {
            Self::Volume => Ok(name),
            _ if text.contains(['/', '.']) => Err(Error::bad_request(format!(
                "Invalid name {text:?}: a {self} name has no `/` or `.`"
            ))),
            _ => Name::new(&format!("{self}/{text}")),
        }
    }
}

/// How to get access to an outside system. It is never the secret itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Authority {
    /// A role that the gateway may assume.
    Role(String),
    /// Where a secret is kept, such as `config:partner` or `vault:kv/crm`.
    Secret(String),
}

impl Authority {
    /// Returns the entry of `storage.secrets` that it refers to, if its secret is kept in
    /// icefront's own config.
    pub fn config_secret(&self) -> Option<&str> {
        match self {
            Self::Secret(reference) => reference.strip_prefix("config:"),
            Self::Role(_) => None,
        }
    }
}

/// What a resource is, and what it refers to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Definition {
    Volume {
        location: Location,
    },
    Credential(Authority),
    Location {
        location: Location,
        credential: ObjectId,
    },
    Connection {
        system: String,
        address: String,
        credential: Option<ObjectId>,
    },
}

/// A governed object that the upstream knows nothing of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    pub id: ObjectId,
    pub workspace: ObjectId,
    /// A volume's catalog and schema. Both are [`ObjectId::NONE`] for any other kind.
    pub catalog: ObjectId,
    pub schema: ObjectId,
    pub name: Name,
    pub owner: PrincipalId,
    pub comment: Option<String>,
    pub definition: Definition,
    pub created_at: Millis,
}

impl Definition {
    pub fn kind(&self) -> ResourceKind {
        match self {
            Self::Volume { .. } => ResourceKind::Volume,
            Self::Credential(_) => ResourceKind::Credential,
            Self::Location { .. } => ResourceKind::Location,
            Self::Connection { .. } => ResourceKind::Connection,
        }
    }
}

impl Resource {
    /// Makes a resource with a new id, no owner and no comment.
    pub fn new(parent: &Container, name: &str, definition: Definition) -> Result<Self> {
        let [catalog, schema] = if parent.level == Level::Schema {
            [parent.parent, parent.id]
        } else {
            [ObjectId::NONE; 2]
        };
        Ok(Self {
            id: ObjectId::generate(),
            workspace: parent.workspace,
            catalog,
            schema,
            name: definition.kind().name(name)?,
            owner: PrincipalId::NONE,
            comment: None,
            definition,
            created_at: Millis::now(),
        })
    }

    pub fn kind(&self) -> ResourceKind {
        self.definition.kind()
    }

    pub fn location(&self) -> Option<&Location> {
        match &self.definition {
            Definition::Volume { location } | Definition::Location { location, .. } => {
                Some(location)
            }
            Definition::Credential(_) | Definition::Connection { .. } => None,
        }
    }

    /// Returns the id of the credential that it names, if any.
    pub fn credential(&self) -> Option<ObjectId> {
        match self.definition {
            Definition::Location { credential, .. } => Some(credential),
            Definition::Connection { credential, .. } => credential,
            Definition::Volume { .. } | Definition::Credential(_) => None,
        }
    }
}
