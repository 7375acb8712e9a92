//! The requests and answers of the routes for policies.

use icefront_core::catalog::{Kind, ObjectPath, Properties};
use icefront_core::grants::{NamedGrant, Ownerships};
use icefront_core::maintenance::Orphans;
use icefront_core::restrictions::NamedRestriction;
use icefront_core::rules::NamedRule;
use icefront_core::time::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::features::tags::types::NamedTag;

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct PolicyExport {
    #[serde(default)]
    pub namespaces: Vec<NamedNamespace>,
    #[serde(default)]
    pub datasets: Vec<NamedDataset>,
    #[serde(default)]
    pub resources: Vec<NamedResource>,
    #[serde(default)]
    pub principals: Vec<NamedPrincipal>,
    #[serde(default)]
    pub comments: Vec<NamedComment>,
    #[serde(default)]
    pub maintenance: Vec<NamedMaintenance>,
    pub grants: Vec<NamedGrant>,
    #[serde(default)]
    pub rules: Vec<NamedRule>,
    #[serde(default)]
    pub restrictions: Vec<NamedRestriction>,
    #[serde(default)]
    pub groups: Vec<NamedGroup>,
    #[serde(default)]
    pub tags: Vec<NamedTag>,
    #[serde(default)]
    pub owners: Vec<Ownerships>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    /// Without this field, the workspace's grants are left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grants: Option<Vec<PolicyGrant>>,
    /// Its rules, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<Vec<NamedRule>>,
    /// Its restrictions, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restrictions: Option<Vec<NamedRestriction>>,
    /// Its local groups, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<NamedGroup>>,
    /// Its tags, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<NamedTag>>,
    /// Its principals, likewise. Pruning disables a service principal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principals: Option<Vec<NamedPrincipal>>,
    /// Its managers' comments, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comments: Option<Vec<NamedComment>>,
    /// Its settings of maintenance, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maintenance: Option<Vec<NamedMaintenance>>,
    /// Its catalogs and schemas. None is ever dropped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespaces: Option<Vec<NamedNamespace>>,
    /// Its tables and views, which are declared if they are missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub datasets: Option<Vec<NamedDataset>>,
    /// Its credentials, external locations, connections and volumes, which are created if they are missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Vec<NamedResource>>,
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

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    #[serde(flatten)]
    pub grants: Differences<NamedGrant>,
    #[serde(default)]
    pub rules: Differences<NamedRule>,
    #[serde(default)]
    pub restrictions: Differences<NamedRestriction>,
    #[serde(default)]
    pub groups: Differences<NamedGroup>,
    #[serde(default)]
    pub tags: Differences<NamedTag>,
    #[serde(default)]
    pub namespaces: Differences<NamedNamespace>,
    #[serde(default)]
    pub datasets: Differences<NamedDataset>,
    #[serde(default)]
    pub resources: Differences<NamedResource>,
    #[serde(default)]
    pub principals: Differences<NamedPrincipal>,
    #[serde(default)]
    pub comments: Differences<NamedComment>,
    #[serde(default)]
    pub maintenance: Differences<NamedMaintenance>,
    #[serde(default)]
    pub owners: Vec<Ownerships>,
    /// Why some of its rules and restrictions do more, or less, than they seem to.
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

impl Difference {
    /// Whether applying the policy would change nothing.
    pub fn is_empty(&self) -> bool {
        self.namespaces.is_empty()
            && self.datasets.is_empty()
            && self.resources.is_empty()
            && self.principals.is_empty()
            && self.groups.is_empty()
            && self.grants.is_empty()
            && self.rules.is_empty()
            && self.restrictions.is_empty()
            && self.tags.is_empty()
            && self.comments.is_empty()
            && self.maintenance.is_empty()
    }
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
    fn is_empty(&self) -> bool {
        self.added.is_empty() && self.changed.is_empty() && self.removed.is_empty()
    }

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

/// A catalog or a schema as a policy has it.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedNamespace {
    pub name: ObjectPath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(default)]
    #[schema(value_type = std::collections::BTreeMap<String, String>)]
    pub properties: Properties,
    /// Where it was written, for errors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// A table's or a view's name, so that a policy can speak of it before it is made.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedDataset {
    pub name: ObjectPath,
    /// The default is `table`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    /// Where it was written, for errors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// A resource, with the fields of the route that creates its kind.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedResource {
    /// Such as `connection/crm`, or a volume's three names.
    pub name: ObjectPath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credential: Option<String>,
    /// Where it was written, for errors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// A service principal, or an issuer's user or group. It never has a secret.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedPrincipal {
    pub name: String,
    #[serde(default)]
    pub require_operation: bool,
    /// Without this field, a principal stays as it is, and a new one is enabled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disabled: Option<bool>,
    /// Where it was written, for errors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// A comment on any object.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedComment {
    pub on: ObjectPath,
    pub text: String,
    /// Where it was written, for errors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// A setting of maintenance. An option that is left out has its default.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedMaintenance {
    pub on: ObjectPath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keep: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_snapshots: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub orphans: Option<Orphans>,
    /// Where it was written, for errors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}
