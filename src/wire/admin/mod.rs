//! The admin API's requests and answers. Each is one type, which the route reads or writes, the command line sends or
//! shows, and the OpenAPI document describes. Their doc comments are that document's descriptions.
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::Millis;

mod changes;
mod grants;
mod groups;
mod holders;
mod information;
mod input;
mod objects;
mod operations;
mod path;
mod policy;
mod principals;
mod quality;
mod records;
mod resources;
mod rules;
mod search;
mod shares;
mod tags;
mod terms;
mod undo;

pub use changes::*;
pub use grants::*;
pub use groups::*;
pub use holders::*;
pub use information::*;
pub use input::{AdminInput, Count, Limit, Nothing, Schemas};
pub use objects::*;
pub use operations::*;
pub use path::ObjectPath;
pub use policy::*;
pub use principals::*;
pub use quality::*;
pub use records::*;
pub use resources::*;
pub use rules::*;
pub use search::*;
pub use shares::*;
pub use tags::*;
pub use terms::Terms;
pub use undo::*;

/// A moment, in RFC 3339. One with no offset is in UTC, as are all in answers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(into = "String", try_from = "String")]
#[schema(value_type = String, format = DateTime)]
pub struct Time(pub Millis);

impl From<Millis> for Time {
    fn from(at: Millis) -> Self {
        Self(at)
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.0.to_string()
    }
}

impl std::fmt::Display for Time {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl std::str::FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(at) = chrono::DateTime::parse_from_rfc3339(text) {
            return Ok(Self(Millis(at.timestamp_millis())));
        }
        let at = humantime::parse_rfc3339_weak(text)
            .map_err(|_| format!("`{text}` is not a time, such as 2026-01-31T08:00:00Z"))?;
        Ok(Self(Millis(0) + at.duration_since(std::time::UNIX_EPOCH).unwrap_or_default()))
    }
}
