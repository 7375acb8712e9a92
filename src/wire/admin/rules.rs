use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ObjectPath;
use super::input::query;
use crate::model::{Demand, Error, MAIN, Name, Result, Rule, RuleKind, RuleMode};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRule {
    /// A table, or the schema, catalog or workspace whose tables it is to reach, now and later.
    pub on: ObjectPath,
    pub kind: RuleKind,
    /// The branch or tag that a `protected-ref` protects. The default is `main`.
    pub r#ref: Option<String>,
    /// The principals and groups that it does not bind. Under an operation, the opener is the one who counts.
    #[serde(default)]
    pub except: Vec<String>,
    /// The default is `refuse`.
    pub mode: Option<RuleMode>,
}

impl NewRule {
    pub fn demand(&self) -> Result<Demand> {
        Ok(match (self.kind, self.r#ref.as_deref()) {
            (RuleKind::ProtectedRef, name) => {
                let name = Name::new(name.unwrap_or(MAIN));
                let name = name.map_err(|error| Error::bad_request(format!("Cannot read `ref`: {error}")))?;
                Demand::ProtectedRef { name: name.to_string() }
            }
            (kind, Some(_)) => {
                return Err(Error::bad_request(format!("A rule of the kind {kind} has no `ref`")));
            }
            (RuleKind::Frozen, None) => Demand::Frozen,
            (RuleKind::AppendOnly, None) => Demand::AppendOnly,
            (RuleKind::StableSchema, None) => Demand::StableSchema,
        })
    }
}

/// A rule as a policy has it: its name, and the fields that setting it takes.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedRule {
    pub name: String,
    pub on: ObjectPath,
    pub kind: RuleKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#ref: Option<String>,
    #[serde(default)]
    pub except: Vec<String>,
    pub mode: Option<RuleMode>,
    /// Where it was written, such as `rules.toml, line 7`, for errors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl NamedRule {
    pub fn new(rule: &Rule, on: ObjectPath, except: Vec<String>) -> Self {
        let (kind, r#ref) = (rule.demand.kind(), rule.demand.ref_name().map(str::to_owned));
        Self { name: rule.name.to_string(), on, kind, r#ref, except, mode: Some(rule.mode), source: None }
    }

    pub fn fields(&self) -> NewRule {
        let Self { on, kind, r#ref, except, mode, .. } = self.clone();
        NewRule { on, kind, r#ref, except, mode }
    }
}

query!(RulesQuery {
    on: ObjectPath,
    /// Also those on the objects inside it.
    below: bool,
});

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RuleDetails {
    pub name: String,
    pub on: ObjectPath,
    pub kind: RuleKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#ref: Option<String>,
    pub mode: RuleMode,
    /// Only for a manager of its object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub except: Option<Vec<String>>,
    /// Whether it binds the caller, or in an explanation, whoever was asked about.
    pub binds: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RuleList {
    pub rules: Vec<RuleDetails>,
}
