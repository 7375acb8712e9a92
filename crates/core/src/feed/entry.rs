//! The feed: each change to a dataset that took effect or may have, in one order that every replica agrees on.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::{ChangeId, ObjectId, PrincipalId, fold};
use crate::error::Error;
use crate::operations::OperationId;
use crate::time::Millis;

crate::text_enum! {
    ChangeType { Commit = "commit", Create = "create", Rename = "rename", Drop = "drop", Undrop = "undrop" }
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
    /// Whether nothing shows if it took effect.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uncertain: bool,
    /// For a drop: the dataset's own grants and its owner, which may go with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holders: Vec<(PrincipalId, Option<Box<str>>)>,
}

/// An entry that has its position.
pub struct Published {
    pub cursor: Cursor,
    pub entry: FeedEntry,
}

/// The point in the feed just after one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub position: i64,
    /// A part of that entry's id. A restored Index uses the same positions again, and not the same ids.
    check: u32,
}

impl Cursor {
    pub fn after(position: i64, entry: ChangeId) -> Self {
        let [.., a, b, c, d] = entry.0.into_bytes();
        Self {
            position,
            check: u32::from_be_bytes([a, b, c, d]),
        }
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
        let read = |(position, check): (&str, &str)| {
            Some(Self {
                position: position.parse().ok()?,
                check: u32::from_str_radix(check, 16).ok()?,
            })
        };
        let cursor = text
            .split_once('-')
            .and_then(read)
            .filter(|cursor| cursor.to_string() == text);
        cursor.ok_or_else(|| {
            Error::bad_request(
                "`after` is not a cursor. Give the `next` of an earlier answer, or `now`",
            )
        })
    }
}

/// What a reader of the feed asks about: an object wherever it goes, and whatever has its names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watched {
    /// [`ObjectId::MAX`], which nothing has, if nothing had the names.
    pub id: ObjectId,
    pub names: Vec<String>,
}

impl Watched {
    pub fn covers(&self, names: &[String]) -> bool {
        self.names.len() <= names.len()
            && self
                .names
                .iter()
                .zip(names)
                .all(|(own, name)| fold(own) == fold(name))
    }
}
