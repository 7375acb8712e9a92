use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::principals::PrincipalDetails;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct GroupList {
    pub groups: Vec<PrincipalDetails>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewGroup {
    /// Service principals, and issuers' users and groups. At most 10,000.
    pub members: Vec<String>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GroupUpdate {
    pub add: Vec<String>,
    pub remove: Vec<String>,
}

/// A local group as a policy has it.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedGroup {
    /// With or without `group:`.
    pub name: String,
    pub members: Vec<String>,
    /// Without this field, a group stays as it is, and a new one is enabled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disabled: Option<bool>,
    /// Where it was written, such as `groups.toml, line 7`, for errors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}
