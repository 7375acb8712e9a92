use icefront_core::catalog::ObjectPath;
use icefront_core::grants::{Holder, Privilege, Reached};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::input::{Count, query};
use super::principals::PrincipalDetails;
use super::shares::ShareDetails;

query!(HoldersQuery {
    on: ObjectPath,
    /// The default is `TABLE_READ_DATA`.
    privilege: Option<Privilege>,
    limit: Count<1000, 100_000>,
});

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

query!(ReachQuery {
    /// Its issuer's groups to assume that a user is in, since only its token names those.
    group: Vec<String>,
    limit: Count<1000, 100_000>,
});

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Reach {
    #[serde(flatten)]
    pub principal: PrincipalDetails,
    /// The enabled groups that were counted.
    pub groups: Vec<String>,
    /// Its grants and ownerships, and then its groups'. Each reaches all that is in its object.
    pub reaches: Vec<Reached>,
    pub more: bool,
}
