//! The records of a rebuild.
//!
//! Grants follow a dataset and not its name, so a tool that replaces a table with a new one would
//! lose them. In a schema that asks for it, the new table succeeds the old and inherits them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::catalog::{Name, NameKey, ObjectId, PrincipalId};
use crate::error::Error;
use crate::time::Millis;

/// A name in a schema.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub schema: ObjectId,
    pub name: NameKey,
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.schema, self.name.as_str())
    }
}

impl FromStr for Slot {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parts = text
            .split_once('/')
            .and_then(|(schema, key)| Some((schema.parse().ok()?, key)));
        let (schema, key) =
            parts.ok_or_else(|| Error::bad_request("it is not a schema's id and a name"))?;
        Ok(Self {
            schema,
            name: NameKey::stored(key),
        })
    }
}

impl Slot {
    pub fn new(schema: ObjectId, name: &Name) -> Self {
        Self {
            schema,
            name: name.key(),
        }
    }
}

/// A name that a dataset has left, by a drop or a rename, and that nothing has taken since.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReleasedName {
    pub slot: Slot,
    pub dataset: ObjectId,
    /// Who dropped or renamed it. Only a dataset that this principal owns can succeed it.
    pub by: PrincipalId,
    /// Whether the dataset had no grant, share, rule, tag or other owner when it left. If so, any that
    /// it has now came under another name, and are not passed on.
    pub was_bare: bool,
    /// The restrictions that protected the dataset when it left.
    pub protection: Vec<ObjectId>,
    pub since: Millis,
}

impl ReleasedName {
    /// How long after its release a name can still make a successor.
    pub const LIFETIME: Duration = Duration::from_hours(1);

    pub fn has_lapsed(&self) -> bool {
        (self.since + Self::LIFETIME).has_passed()
    }
}

/// Says that one dataset takes another's place. The comment, lineage and history, which no snapshot
/// holds, pass on with this.
#[derive(Clone, Copy, Debug)]
pub struct Succession {
    pub predecessor: ObjectId,
    pub successor: ObjectId,
    /// Whether the successor's grants count for the predecessor too, where a time or a branch still
    /// shows that. They do not if its rebuilder, who owns the successor, had no say in them.
    pub passes_grants: bool,
}
