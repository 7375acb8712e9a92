use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::input::query;
use super::rules::RuleDetails;
use crate::catalog::ObjectPath;
use crate::model::{Privilege, RuleKind, RuleMode};
use crate::time::Time;

/// A grant as people write it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedGrant {
    /// `user:ISSUER:SUBJECT`, `group:ISSUER:NAME`, a local `group:NAME`, or a service principal's name, which has no colon.
    pub principal: String,
    /// A privilege, or the role `viewer`, `editor` or `admin`, in any letter case.
    pub privilege: String,
    pub on: ObjectPath,
    /// When it ends. Giving a grant again replaces this, and without one, it then lasts. It ends no later than
    /// the giver's `MANAGE`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    /// Who gave it, in an object's list of grants, if that is recorded. A request may have it, and it is ignored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted_by: Option<String>,
    /// When, likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted_at: Option<Time>,
    /// Why it does not do what it seems to, likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

impl NamedGrant {
    pub fn new(principal: impl Into<String>, privilege: impl Into<String>, on: ObjectPath) -> Self {
        Self {
            principal: principal.into(),
            privilege: privilege.into(),
            on,
            expires_at: None,
            warning: None,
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

query!(ExplainQuery {
    /// The default is the caller.
    principal: Option<String>,
    /// Its issuer's groups to assume that a user is in, since only its token names those.
    group: Vec<String>,
    privilege: Privilege,
    on: ObjectPath,
});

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
    /// The groups that were counted.
    #[serde(default)]
    pub groups: Vec<String>,
}

impl RuleDetails {
    /// Whether it stops every write by the principal that was asked about.
    pub fn freezes(&self) -> bool {
        self.binds && self.kind == RuleKind::Frozen && self.mode == RuleMode::Refuse
    }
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
