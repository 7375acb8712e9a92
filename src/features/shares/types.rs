//! The requests and answers of the routes for shares.

use icefront_core::catalog::{ObjectId, ObjectPath};
use icefront_core::shares::ShareEnd;
use icefront_core::time::Time;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::query;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Offer {
    /// A table or a schema.
    pub on: ObjectPath,
    /// A workspace. The answer does not say whether it exists.
    pub to: String,
    /// What the recipient sees before it accepts. The default is the object's own name.
    pub name: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    /// A catalog, and the name of a new schema in it.
    #[serde(rename = "as")]
    #[schema(value_type = Vec<String>, min_items = 2, max_items = 2)]
    pub schema: [String; 2],
}

icefront_core::text_enum! {
    ShareStatus { Offered = "offered", Accepted = "accepted" }
}

/// Each side sees its own names, and of the other only the workspace's.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ShareDetails {
    pub id: ObjectId,
    pub name: String,
    pub status: ShareStatus,
    pub created_at: Time,
    /// For the provider.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// For the recipient.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// For the provider, what is shared. For the recipient, the schema that it was accepted as.
    #[schema(required)]
    pub on: Option<ObjectPath>,
    /// Whether it is of one table, which has been dropped or is only declared.
    #[serde(default)]
    pub lacks_table: bool,
}

/// With the status that it had last.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct EndedShareDetails {
    #[serde(flatten)]
    pub share: ShareDetails,
    pub how: ShareEnd,
    pub ended_at: Time,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ShareList {
    pub offered: Vec<ShareDetails>,
    pub received: Vec<ShareDetails>,
    /// For a manager of the workspace: the last 100 that have ended, for as long as access events are kept.
    #[serde(default)]
    pub ended: Vec<EndedShareDetails>,
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Ending {
    /// Whether to refuse, with 409, if the share has been accepted.
    #[serde(default, deserialize_with = "query::flag")]
    #[param(default = false)]
    pub only_if_offered: bool,
}
