//! Grants and ownerships as the admin API shows them: by names, not ids.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::catalog::ObjectPath;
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
