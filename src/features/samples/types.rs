//! The requests and answers of the routes for samples.

use icefront_core::catalog::{Ident, ObjectPath};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::http::query;
use crate::http::query::Count;

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SampleQuery {
    /// A table.
    #[serde(with = "query::dataset")]
    #[param(value_type = ObjectPath, inline)]
    pub on: Ident,
    #[serde(default)]
    #[param(inline)]
    pub limit: Count<20, 1000>,
    /// Show the table as this principal or group would get it. That needs `MANAGE` too.
    pub principal: Option<String>,
    /// An issuer's group to assume that the principal is in.
    #[serde(default)]
    pub group: Vec<String>,
    /// A time or a branch, as after the `@` in a warehouse's name.
    pub at: Option<String>,
}
