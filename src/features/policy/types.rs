//! The requests and answers of the routes for policies.

use icefront_core::catalog::ObjectPath;
use icefront_core::grants::{NamedGrant, Ownerships};
use icefront_core::rules::NamedRule;
use icefront_core::time::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::features::tags::types::NamedTag;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PolicyExport {
    pub grants: Vec<NamedGrant>,
    #[serde(default)]
    pub rules: Vec<NamedRule>,
    #[serde(default)]
    pub groups: Vec<NamedGroup>,
    #[serde(default)]
    pub tags: Vec<NamedTag>,
    #[serde(default)]
    pub owners: Vec<Ownerships>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    /// Without this field, the workspace's grants are left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grants: Option<Vec<PolicyGrant>>,
    /// Its rules, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<Vec<NamedRule>>,
    /// Its local groups, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<NamedGroup>>,
    /// Its tags, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<NamedTag>>,
    /// Whether to remove what it does not list, of the kinds that it has.
    #[serde(default)]
    pub prune: bool,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyGrant {
    pub principal: String,
    pub privilege: String,
    pub on: ObjectPath,
    /// If this has passed, the grant is not given, and is removed if it is there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    /// Where it was written, such as `grants.toml, line 7`, for errors.
    pub source: Option<String>,
    /// Ignored, so that a listed grant can be sent back as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted_by: Option<String>,
    /// Ignored likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted_at: Option<Time>,
    /// Ignored likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Difference {
    #[serde(flatten)]
    pub grants: Differences<NamedGrant>,
    #[serde(default)]
    pub rules: Differences<NamedRule>,
    #[serde(default)]
    pub groups: Differences<NamedGroup>,
    #[serde(default)]
    pub tags: Differences<NamedTag>,
    #[serde(default)]
    pub owners: Vec<Ownerships>,
    /// Why some of its rules cannot do all that they seem to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Differences<T> {
    pub added: Vec<T>,
    /// As they are to be.
    #[serde(default = "Vec::new")]
    pub changed: Vec<T>,
    pub removed: Vec<T>,
    /// Not in the policy, and kept because `prune` was off.
    pub unlisted: Vec<T>,
}

impl<T> Default for Differences<T> {
    fn default() -> Self {
        Self {
            added: Vec::new(),
            changed: Vec::new(),
            removed: Vec::new(),
            unlisted: Vec::new(),
        }
    }
}

impl<T> Differences<T> {
    /// Notes one that the policy has, and that is new or `was_there` in another form.
    pub fn note_set(&mut self, one: T, was_there: bool) {
        if was_there {
            self.changed.push(one);
        } else {
            self.added.push(one);
        }
    }

    /// Notes one that the policy lacks.
    pub fn note_unlisted(&mut self, one: T, prune: bool) {
        if prune {
            self.removed.push(one);
        } else {
            self.unlisted.push(one);
        }
    }
}

impl<T: Ord> Differences<T> {
    #[must_use]
    pub fn sorted(mut self) -> Self {
        for list in [
            &mut self.added,
            &mut self.changed,
            &mut self.removed,
            &mut self.unlisted,
        ] {
            list.sort();
        }
        self
    }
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
