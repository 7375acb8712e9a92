//! The admin API's requests and answers. Each is one type, which the route reads or writes, the command line sends or
//! shows, and the OpenAPI document describes. Their doc comments are that document's descriptions.
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::Millis;

mod grants;
mod information;
mod input;
mod objects;
mod operations;
mod path;
mod principals;
mod records;
mod resources;
mod shares;

pub use grants::*;
pub use information::*;
pub use input::{AdminInput, Count, Limit, Nothing, Schemas};
pub use objects::*;
pub use operations::*;
pub use path::ObjectPath;
pub use principals::*;
pub use records::*;
pub use resources::*;
pub use shares::*;

/// A moment, in RFC 3339 and UTC.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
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

impl TryFrom<String> for Time {
    type Error = humantime::TimestampError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let since_1970 = humantime::parse_rfc3339(&text)?.duration_since(std::time::UNIX_EPOCH);
        Ok(Self(Millis(0) + since_1970.unwrap_or_default()))
    }
}
