use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::input::query;
use super::{NamedRule, ObjectPath, RuleDetails, Time};
use crate::model::{Privilege, text_enum};

/// A grant as people write it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedGrant {
    /// `user:ISSUER:SUBJECT`, `group:ISSUER:NAME`, or a service principal's name, which has no colon.
    pub principal: String,
    /// A privilege, or the role `viewer`, `editor` or `admin`, in any letter case.
    pub privilege: String,
    pub on: ObjectPath,
    /// Who gave it, in an object's list of grants, if that is recorded. A request may have it, and it is ignored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted_by: Option<String>,
    /// When, likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted_at: Option<Time>,
}

impl NamedGrant {
    pub fn new(principal: impl Into<String>, privilege: impl Into<String>, on: ObjectPath) -> Self {
        Self {
            principal: principal.into(),
            privilege: privilege.into(),
            on,
            granted_by: None,
            granted_at: None,
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct GrantList {
    pub grants: Vec<NamedGrant>,
    /// The owners of the object and of those above it, who hold every privilege on it but `TABLE_REGISTER`.
    #[serde(default)]
    pub owners: Vec<Owner>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Owner {
    pub principal: String,
    pub on: ObjectPath,
}

/// What one principal owns in the workspace. No policy gives or takes that.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Ownerships {
    pub principal: String,
    pub count: i64,
    /// The highest of them in the tree.
    pub first: ObjectPath,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PolicyExport {
    pub grants: Vec<NamedGrant>,
    #[serde(default)]
    pub rules: Vec<NamedRule>,
    #[serde(default)]
    pub owners: Vec<Ownerships>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub grants: Vec<PolicyGrant>,
    /// Without this field, the workspace's rules are left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<Vec<NamedRule>>,
    /// Whether to remove the grants and rules that it does not list.
    #[serde(default)]
    pub prune: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyGrant {
    pub principal: String,
    pub privilege: String,
    pub on: ObjectPath,
    /// Where it was written, such as `grants.toml, line 7`, for errors.
    pub source: Option<String>,
    /// Ignored, so that a listed grant can be sent back as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted_by: Option<String>,
    /// Ignored likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted_at: Option<Time>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Difference {
    pub added: Vec<NamedGrant>,
    pub removed: Vec<NamedGrant>,
    /// Not in the policy, and kept because `prune` was off.
    pub unlisted: Vec<NamedGrant>,
    #[serde(default)]
    pub owners: Vec<Ownerships>,
    #[serde(default)]
    pub rules: RulesDifference,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct RulesDifference {
    pub added: Vec<NamedRule>,
    /// As they are to be.
    pub changed: Vec<NamedRule>,
    pub removed: Vec<NamedRule>,
    pub unlisted: Vec<NamedRule>,
}

query!(ExplainQuery {
    /// The default is the caller.
    principal: Option<String>,
    /// Groups to assume that it is in. Only a user's token says which it is in.
    group: Vec<String>,
    privilege: Privilege,
    on: ObjectPath,
});

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    pub allowed: bool,
    pub disabled: bool,
    /// Whether it can change the object only under an open operation.
    pub needs_operation: bool,
    pub because: Vec<Reason>,
    /// The narrowest grant that would allow it, if any would.
    #[schema(required)]
    pub missing: Option<NamedGrant>,
    /// For a privilege that writes, the rules that reach the object. One that freezes it takes `allowed` away.
    #[serde(default)]
    pub rules: Vec<RuleDetails>,
}

text_enum! {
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
}
