use icefront_core::catalog::ObjectPath;
use icefront_core::grants::{NamedGrant, Owner, Privilege};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::input::query;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct GrantList {
    pub grants: Vec<NamedGrant>,
    /// The owners of the object and of those above it, who hold every privilege on it but `TABLE_REGISTER`.
    #[serde(default)]
    pub owners: Vec<Owner>,
}

query!(ExplainQuery {
    /// The default is the caller.
    principal: Option<String>,
    /// Its issuer's groups to assume that a user is in, since only its token names those.
    group: Vec<String>,
    privilege: Privilege,
    on: ObjectPath,
});
