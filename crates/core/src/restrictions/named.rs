//! Restrictions as the API has them: by names, not ids. Doc comments here are in the OpenAPI document.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::restriction::MaskKind;
use crate::catalog::ObjectPath;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRestriction {
    /// A table, or the schema, catalog or workspace whose tables it is to reach, now and later.
    pub on: ObjectPath,
    /// The principals, groups and shares (`share:NAME`) that it does not bind.
    #[serde(default)]
    pub except: Vec<String>,
    /// With this, a caller gets the rows of every entry that names it, and none if none does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Vec<NamedRows>>,
    #[serde(default)]
    pub masks: Vec<NamedMask>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedRows {
    /// Principals, groups and shares (`share:NAME`).
    pub to: Vec<String>,
    /// SQL over one table's columns and literals.
    pub r#where: String,
}

/// It has either `tag` or `column`.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedMask {
    /// It masks the columns that have this tag: `key`, or `key=value`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    pub with: MaskKind,
}

/// A restriction as a policy has it: its name, and the fields that setting it takes.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedRestriction {
    pub name: String,
    pub on: ObjectPath,
    #[serde(default)]
    pub except: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Vec<NamedRows>>,
    #[serde(default)]
    pub masks: Vec<NamedMask>,
    /// Where it was written, such as `privacy.toml, line 7`, for errors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl NamedRestriction {
    /// Returns the request that sets it.
    pub fn to_request(&self) -> NewRestriction {
        NewRestriction {
            on: self.on.clone(),
            except: self.except.clone(),
            rows: self.rows.clone(),
            masks: self.masks.clone(),
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RestrictionDetails {
    pub name: String,
    pub on: ObjectPath,
    /// Whether it binds the caller, or in an explanation, whoever was asked about.
    pub binds: bool,
    /// This and the next two are only for a manager of its object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub except: Option<Vec<String>>,
    /// In an explanation, only the entries that name whoever was asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Vec<NamedRows>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub masks: Option<Vec<NamedMask>>,
}

/// Such as `hash tag pii`, or `hide salary`.
impl std::fmt::Display for NamedMask {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.tag {
            Some(tag) => write!(f, "{} tag {tag}", self.with),
            None => write!(
                f,
                "{} {}",
                self.with,
                self.column.as_deref().unwrap_or_default()
            ),
        }
    }
}

/// Such as `region = 'EU' to group:eu`.
impl std::fmt::Display for NamedRows {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} to {}", self.r#where, self.to.join(", "))
    }
}
