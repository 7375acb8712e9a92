//! The feed: each change to a dataset that took effect or may have, in one order that every replica
//! agrees on.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::{ChangeId, ObjectId, PrincipalId, fold};
use crate::error::Error;
use crate::operations::OperationId;
use crate::time::Millis;

crate::text_enum! {
    /// What happened to a dataset.
    ChangeType {
        Commit = "commit",
        Create = "create",
        Rename = "rename",
        Drop = "drop",
        Undrop = "undrop",
    }
}

/// For whom a change is made, and under which operation id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Actor {
    pub principal: Arc<str>,
    pub operation: Option<OperationId>,
}

/// Where a dataset was at some time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub catalog: ObjectId,
    pub schema: ObjectId,
    pub names: Vec<String>,
}

/// One change to a dataset, as the Index stores it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FeedEntry {
    pub id: ChangeId,
    pub kind: ChangeType,
    pub at: Millis,
    pub workspace: ObjectId,
    pub dataset: ObjectId,
    pub place: Place,
    pub actor: Actor,
    /// Where a rename took it from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Place>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshots: Vec<i64>,
    /// The branches and tags that a commit moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refs: Vec<String>,
    /// Whether it is unknown if the change took effect.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uncertain: bool,
    /// For a drop: the dataset's own grants, which may go with it, and its owner, who has no
    /// privilege here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holders: Vec<(PrincipalId, Option<Box<str>>)>,
}

/// An entry that has been given its position in the feed.
pub struct Published {
    pub cursor: Cursor,
    pub entry: FeedEntry,
}

/// The point in the feed just after one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub position: i64,
    /// A part of that entry's id. A restored Index uses the same positions again, and not the same
    /// ids.
    check: u32,
}

impl Cursor {
    /// Returns the cursor after the entry with this position and id.
    pub fn after(position: i64, entry: ChangeId) -> Self {
        let [.., a, b, c, d] = entry.0.into_bytes();
        Self {
            position,
            check: u32::from_be_bytes([a, b, c, d]),
        }
    }

    /// Reads a cursor, but only in the exact form in which it is shown.
    fn parse(text: &str) -> Option<Self> {
        let (position, check) = text.split_once('-')?;
        let cursor = Self {
            position: position.parse().ok()?,
            check: u32::from_str_radix(check, 16).ok()?,
        };
        (cursor.to_string() == text).then_some(cursor)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:08x}", self.position, self.check)
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text).ok_or_else(|| {
            Error::bad_request(
                "`after` is not a cursor. Give the `next` of an earlier answer, or `now`",
            )
        })
    }
}

/// What a reader of the feed asks about: an object wherever it goes, and whatever has its names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watched {
    /// The object that had the names. If none had them, it is [`ObjectId::MAX`], which no object
    /// has.
    pub id: ObjectId,
    pub names: Vec<String>,
}

impl Watched {
    /// Whether these names begin with the watched names.
    pub fn covers(&self, names: &[String]) -> bool {
        self.names.len() <= names.len()
            && self
                .names
                .iter()
                .zip(names)
                .all(|(own, name)| fold(own) == fold(name))
    }
}
