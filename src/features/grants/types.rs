//! The requests and answers of the routes for grants.

use icefront_core::catalog::ObjectPath;
use icefront_core::grants::{Holder, NamedGrant, Owner, Privilege};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::features::shares::types::ShareDetails;
use crate::http::query::Count;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct GrantList {
    pub grants: Vec<NamedGrant>,
    /// The owners of the object and of those above it, who hold every privilege on it but `TABLE_REGISTER`.
    #[serde(default)]
    pub owners: Vec<Owner>,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ExplainQuery {
    /// The default is the caller.
    pub principal: Option<String>,
    /// Its issuer's groups to assume that a user is in, since only its token names those.
    #[serde(default)]
    pub group: Vec<String>,
    #[param(inline)]
    pub privilege: Privilege,
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct HoldersQuery {
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
    /// The default is `TABLE_READ_DATA`.
    #[param(inline)]
    pub privilege: Option<Privilege>,
    #[serde(default)]
    #[param(inline)]
    pub limit: Count<1000, 100_000>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Holders {
    /// By name. Each member of a local group is here too. Who is in an issuer's group, only the issuer knows.
    pub holders: Vec<Holder>,
    pub more: bool,
    /// The principals marked `require_operation` that would hold it under an operation, and have none for it now.
    #[serde(default)]
    pub executors: Vec<String>,
    /// For `BROWSE` and `TABLE_READ_DATA`: the shares by which other workspaces have it, or can accept it.
    pub shares: Vec<ShareDetails>,
}
