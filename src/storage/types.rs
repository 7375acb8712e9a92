//! The admin API's request for a volume's keys, and its answer.

use std::collections::BTreeMap;

use icefront_core::catalog::ObjectPath;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::query;

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct VolumeKeysQuery {
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
    /// Whether they are to write and delete too.
    #[serde(default, deserialize_with = "query::flag")]
    #[param(default = false)]
    pub write: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct VolumeKeys {
    pub location: String,
    pub writes: bool,
    /// Iceberg's `s3.` settings: the keys, their expiry and the region.
    pub config: BTreeMap<String, String>,
}
