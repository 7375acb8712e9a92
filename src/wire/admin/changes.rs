use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::input::{Limit, query};
use crate::catalog::{ChangeId, ObjectId, ObjectPath};
use crate::model::{ChangeType, Cursor, FeedEntry};
use crate::operations::OperationId;
use crate::time::Time;

query!(ChangesQuery {
    /// The `next` of the answer before, or `now`. Without it, the feed begins at the oldest change that is kept.
    after: Option<String>,
    /// Only the changes to this object or inside it, and to whatever has its names.
    on: ObjectPath,
    /// How many seconds to wait, up to 60, if there is no change yet.
    wait: Option<u32>,
    /// The newest changes, in place of those after a cursor.
    latest: bool,
    limit: Limit,
});

/// A change to a table or view that took effect, or may have.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct FeedChange {
    pub id: ChangeId,
    pub r#type: ChangeType,
    pub time: Time,
    /// Its names then. For a shared table, or if the caller cannot see the schema that it was in, its names now.
    pub object: ObjectPath,
    pub dataset: ObjectId,
    /// Under an operation, the opener. Null for a shared table.
    #[schema(required)]
    pub principal: Option<String>,
    /// The id of an operation, or a label.
    #[schema(required)]
    pub operation: Option<OperationId>,
    /// Those that a commit added.
    pub snapshot_ids: Vec<String>,
    /// The branches and tags that a commit moved, made or removed.
    pub refs: Vec<String>,
    /// True if nothing shows whether it took effect. Should that show later, it comes again as a change of its own.
    #[serde(default)]
    pub uncertain: bool,
    /// Its names before a rename, if the caller may see that schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<ObjectPath>,
    /// As `after`, this goes on from just after this change.
    pub cursor: String,
}

impl FeedChange {
    /// Without who made it.
    pub fn anonymous(cursor: Cursor, entry: &FeedEntry, names: Vec<String>) -> Self {
        Self {
            id: entry.id,
            r#type: entry.kind,
            time: entry.at.into(),
            object: names.into(),
            dataset: entry.dataset,
            principal: None,
            operation: None,
            snapshot_ids: entry.snapshots.iter().map(i64::to_string).collect(),
            refs: entry.refs.clone(),
            uncertain: entry.uncertain,
            from: None,
            cursor: cursor.to_string(),
        }
    }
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
    pub on: ObjectPath,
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
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WebhookList {
    pub webhooks: Vec<WebhookDetails>,
}
