//! The request and the answer of the route that lists what a time or a branch shows.

use icefront_core::catalog::{Kind, ObjectPath};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AsOfQuery {
    /// What follows the `@` in a warehouse's name: a time, a date or a branch.
    pub at: String,
    /// The catalog, schema or dataset to look at, by the names that it has there.
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AsOf {
    /// What an engine sets its `warehouse` to.
    pub warehouse: String,
    pub tables: Vec<TableAsOf>,
    /// Whether there are more than the 1,000 that are listed.
    pub more: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TableAsOf {
    /// The names that it has there.
    pub object: ObjectPath,
    /// Null if it is gone for good.
    #[schema(required)]
    pub kind: Option<Kind>,
    /// Null if it has none, or the caller is restricted on it.
    #[schema(required)]
    pub snapshot: Option<String>,
    /// Why the caller cannot read it there. Null if it can.
    #[schema(required)]
    pub problem: Option<String>,
}
