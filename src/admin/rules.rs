use icefront_core::catalog::ObjectPath;
use icefront_core::rules::RuleDetails;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::input::query;

query!(RulesQuery {
    on: ObjectPath,
    /// Also those on the objects inside it.
    below: bool,
});

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RuleList {
    pub rules: Vec<RuleDetails>,
}

/// What setting a rule has to say. Most often that is nothing, and the answer is 204.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct RuleWarnings(pub Option<Warnings>);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Warnings {
    /// Why the rule, which is set, cannot do all that it seems to.
    pub warnings: Vec<String>,
}
