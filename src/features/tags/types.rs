//! The requests and answers of the routes for tags.

use icefront_core::catalog::ObjectPath;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::query;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedTag {
    pub on: ObjectPath,
    /// Of a table, as it is called now. A field of a struct is `struct.field`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// A name without `=`. Keys that differ only by letter case are the same.
    pub key: String,
    /// At most 1,000 bytes, on one line.
    #[serde(default)]
    pub value: String,
    /// Where it was written, such as `tags.toml, line 7`, for errors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// A tag to set or to remove.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TagChange {
    pub on: ObjectPath,
    pub column: Option<String>,
    /// The column's id. The change gets 409 if its name has gone to another.
    pub field_id: Option<i64>,
    pub key: String,
    /// A removal that has one gets 409 if the tag has another.
    pub value: Option<String>,
}

impl From<&TagChange> for NamedTag {
    fn from(
        TagChange {
            on,
            column,
            key,
            value,
            ..
        }: &TagChange,
    ) -> Self {
        let value = value.clone().unwrap_or_default();
        Self {
            on: on.clone(),
            column: column.clone(),
            key: key.clone(),
            value,
            source: None,
        }
    }
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TagsQuery {
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
    /// Also those on the objects inside it.
    #[serde(default, deserialize_with = "query::flag")]
    #[param(default = false)]
    pub below: bool,
    /// Only those with this key.
    pub key: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TagList {
    pub tags: Vec<NamedTag>,
}
