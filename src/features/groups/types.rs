//! The requests and answers of the routes for groups.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::features::principals::types::PrincipalDetails;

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
