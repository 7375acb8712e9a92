//! The requests and answers of the routes for rules.

use icefront_core::catalog::{Ident, ObjectPath};
use icefront_core::rules::{CheckResult, RuleDetails};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::query;

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RulesQuery {
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
    /// Also those on the objects inside it.
    #[serde(default, deserialize_with = "query::flag")]
    #[param(default = false)]
    pub below: bool,
}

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

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct QualityQuery {
    /// A table.
    #[serde(with = "query::dataset")]
    #[param(value_type = ObjectPath, inline)]
    pub on: Ident,
    /// A branch or tag, which is judged as if it were published now. For `main`, the default, all its files are judged.
    pub r#ref: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Quality {
    /// The branch or tag that was judged.
    #[serde(default)]
    pub r#ref: String,
    /// The snapshot that was judged. Null if the table has none.
    #[schema(required)]
    pub snapshot: Option<String>,
    /// False if a rule that refuses has not passed.
    pub passes: bool,
    pub results: Vec<CheckResult>,
}
