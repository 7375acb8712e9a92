//! The admin API's answers on who holds a privilege, and why.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::named::NamedGrant;
use crate::catalog::{ObjectKind, ObjectPath};
use crate::principals::PrincipalKind;
use crate::restrictions::RestrictionDetails;
use crate::rules::RuleDetails;
use crate::time::Time;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    pub allowed: bool,
    pub disabled: bool,
    /// Whether it is marked `require_operation`. Then `allowed` goes by the operations that are open now.
    pub needs_operation: bool,
    pub because: Vec<Reason>,
    /// The narrowest grant that would allow it, if any would.
    #[schema(required)]
    pub missing: Option<NamedGrant>,
    /// For a privilege that writes, the rules that reach the object. One that freezes it takes `allowed` away.
    #[serde(default)]
    pub rules: Vec<RuleDetails>,
    /// The restrictions that reach the object. One that binds leaves a copy to read, and nothing to write.
    #[serde(default)]
    pub restrictions: Vec<RestrictionDetails>,
    /// The groups that were counted.
    #[serde(default)]
    pub groups: Vec<String>,
}

crate::text_enum! {
    ReasonKind { Grant = "grant", Ownership = "ownership", Operation = "operation" }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Reason {
    pub by: ReasonKind,
    pub principal: String,
    /// The privilege or role of a grant, or the id of an operation.
    #[schema(required)]
    pub what: Option<String>,
    pub on: ObjectPath,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Holder {
    pub principal: String,
    pub kind: PrincipalKind,
    /// If so, it holds nothing until it is enabled.
    pub disabled: bool,
    /// Whether it reads a restricted copy.
    #[serde(default)]
    pub restricted: bool,
    /// When the last of its reasons ends, if they all do.
    #[schema(required)]
    pub expires_at: Option<Time>,
    pub because: Vec<Reason>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Reached {
    #[serde(flatten)]
    pub reason: Reason,
    pub kind: ObjectKind,
}
