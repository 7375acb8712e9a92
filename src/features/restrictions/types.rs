//! The requests and answers of the routes for restrictions.

use icefront_core::catalog::ObjectPath;
use icefront_core::restrictions::RestrictionDetails;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::query;

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RestrictionsQuery {
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
    /// Also those on the objects inside it.
    #[serde(default, deserialize_with = "query::flag")]
    #[param(default = false)]
    pub below: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RestrictionList {
    pub restrictions: Vec<RestrictionDetails>,
}

/// What a restriction that has been set does beside what it says.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct RestrictionEffects {
    /// The principals and groups that could write to a table in its reach, and whom it binds.
    pub stopped_writers: Vec<String>,
    pub warnings: Vec<String>,
}
