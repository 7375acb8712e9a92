//! The requests and answers of the routes for search.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::features::objects::types::Placed;
use crate::http::query;
use crate::http::query::Limit;

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SearchQuery {
    /// A part of a name, column, comment or tag, in any letter case. With a dot, it also matches across the names of a
    /// path, and as `key=value`, across a tag.
    #[serde(deserialize_with = "query::non_empty")]
    pub q: String,
    /// Leaves out columns, comments and tags.
    #[serde(default, deserialize_with = "query::flag")]
    #[param(default = false)]
    pub names_only: bool,
    #[serde(default)]
    #[param(inline)]
    pub limit: Limit,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SearchResults {
    /// Each once: first those found by name, then by tag, and then by column or comment.
    pub objects: Vec<Found>,
    pub more: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Found {
    #[serde(flatten)]
    pub object: Placed,
    /// Up to five of the places in it that have the text. It is empty if the name has.
    #[serde(default)]
    pub matches: Vec<Match>,
}

icefront_core::text_enum! {
    MatchKind { Tag = "tag", Column = "column", Comment = "comment" }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Match {
    pub kind: MatchKind,
    /// The column that matches, or whose tag or comment does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// The tag as `key=value`, or the part of the comment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}
