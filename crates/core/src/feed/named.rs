//! An entry of the feed as its readers get it: by names, not ids.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::entry::{ChangeType, Cursor, FeedEntry};
use crate::catalog::{ChangeId, ObjectId, ObjectPath};
use crate::operations::OperationId;
use crate::time::Time;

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
    /// Returns a change that does not say who made it, or what it was renamed from.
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
