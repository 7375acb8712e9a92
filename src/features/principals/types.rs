//! The requests and answers of the routes for principals.

use std::collections::BTreeMap;

use icefront_core::grants::{Privilege, Reached};
use icefront_core::principals::PrincipalKind;
use icefront_core::time::Time;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::query::Count;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CallerDetails {
    pub name: String,
    pub workspace: String,
    /// Those that it holds on the whole workspace.
    pub privileges: Vec<Privilege>,
    /// Those of its groups that the workspace knows.
    #[serde(default)]
    pub groups: Vec<String>,
    /// For how long a dropped dataset can be undropped here.
    #[serde(default)]
    pub undrop_seconds: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPrincipal {
    /// With no colon.
    pub name: String,
    /// Whether it may read and write only under an open operation.
    #[serde(default)]
    pub require_operation: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PrincipalUpdate {
    pub disabled: Option<bool>,
    pub require_operation: Option<bool>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    /// How long the older secrets, and their tokens, still work. The default is 3600.
    pub overlap_seconds: Option<u32>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Credentials {
    pub client_id: String,
    /// Shown only this once. The Index keeps its hash.
    pub client_secret: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PrincipalDetails {
    /// A group that is dropped and made again has another.
    #[serde(default)]
    pub id: String,
    pub name: String,
    pub kind: PrincipalKind,
    #[schema(required)]
    pub client_id: Option<String>,
    pub require_operation: bool,
    pub disabled: bool,
    pub created_at: Time,
    /// On a local group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members: Option<Vec<String>>,
    /// When each membership ends, for those that were given under a `MANAGE` that ends.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub member_ends: BTreeMap<String, Time>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PrincipalList {
    pub principals: Vec<PrincipalDetails>,
    /// The users who have no record, and whose newest token had a group that does.
    #[serde(default)]
    pub through_groups: Vec<SeenUser>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SeenUser {
    pub name: String,
    /// Those that the workspace knows.
    pub groups: Vec<String>,
    /// To within an hour.
    pub seen_at: Time,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReachQuery {
    /// Its issuer's groups to assume that a user is in, since only its token names those. The
    /// default is those in its newest token that icefront has seen.
    #[serde(default)]
    pub group: Vec<String>,
    #[serde(default)]
    #[param(inline)]
    pub limit: Count<1000, 100_000>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Reach {
    #[serde(flatten)]
    pub principal: PrincipalDetails,
    /// The enabled groups that were counted.
    pub groups: Vec<String>,
    /// Its grants and ownerships, and then its groups'. Each reaches all that is in its object.
    pub reaches: Vec<Reached>,
    pub more: bool,
    /// If its issuer's groups are those of its newest token, when that was last seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen_at: Option<Time>,
}
