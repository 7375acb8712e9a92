//! The requests and answers of the routes for the feed and webhooks.

use icefront_core::catalog::{ObjectId, ObjectPath};
use icefront_core::feed::FeedChange;
use icefront_core::time::Time;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::query;
use crate::http::query::Limit;

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ChangesQuery {
    /// The `next` of the answer before, or `now`. Without it, the feed begins at the oldest change that is kept.
    pub after: Option<String>,
    /// Only the changes to this object or inside it, and to whatever has its names.
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
    /// How many seconds to wait, up to 60, if there is no change yet.
    #[serde(default, deserialize_with = "query::optional_number")]
    pub wait: Option<u32>,
    /// The newest changes, in place of those after a cursor.
    #[serde(default, deserialize_with = "query::flag")]
    #[param(default = false)]
    pub latest: bool,
    #[serde(default)]
    #[param(inline)]
    pub limit: Limit,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ChangeList {
    /// Oldest first.
    pub changes: Vec<FeedChange>,
    /// The `after` of the next request.
    pub next: String,
    /// Whether the feed goes on past `next` already. A page may be empty without being the last.
    pub more: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    /// It must be under one of the addresses in the setting `webhooks.allow`.
    pub url: String,
    /// The default is the workspace.
    #[serde(default)]
    pub on: ObjectPath,
    /// A cursor, or `now`. Without it, a new webhook begins now, and one that exists goes on from where it is.
    pub after: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WebhookSecret {
    /// What deliveries are signed with, as Standard Webhooks writes it. Null if the webhook existed, and keeps its own.
    #[schema(required)]
    pub secret: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WebhookDetails {
    /// One that is removed and set again has another.
    pub id: ObjectId,
    pub name: String,
    pub owner: String,
    /// For any but its owner, without the path and the query.
    pub url: String,
    /// The names that its object has now.
    pub on: ObjectPath,
    /// Whether nothing that the caller may see has those names.
    #[serde(default)]
    pub is_object_missing: bool,
    /// All before this has been delivered.
    pub cursor: String,
    #[schema(required)]
    pub last_delivery: Option<Time>,
    /// The age of the oldest change that is yet to be delivered; 0 if there is none.
    pub lag_seconds: i64,
    /// Since the last delivery.
    pub failures: i64,
    #[schema(required)]
    pub last_error: Option<String>,
    #[schema(required)]
    pub last_error_at: Option<Time>,
    /// After a failure, when it is tried again.
    #[schema(required)]
    pub next_try_at: Option<Time>,
    /// Whether its receiver has answered 410, so that it waits to be retried.
    #[serde(default)]
    pub is_stopped: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WebhookList {
    pub webhooks: Vec<WebhookDetails>,
}
