//! What the admin API says of dropped datasets and remains, and the request to undrop one.

use icefront_core::catalog::{Kind, LeftBy, ObjectId, ObjectPath};
use icefront_core::time::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DroppedDataset {
    pub id: ObjectId,
    pub dataset: ObjectPath,
    pub kind: Kind,
    #[schema(required)]
    pub dropped_by: Option<String>,
    pub dropped_at: Time,
    pub kept_until: Time,
    /// If so, it can be undropped only with a `to`.
    #[serde(default)]
    pub schema_is_gone: bool,
    /// How many grants come back with it. A rebuild has moved those that it had to its successor.
    #[serde(default)]
    pub grants: usize,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DroppedList {
    pub dropped: Vec<DroppedDataset>,
    /// The newest 1,000.
    #[serde(default)]
    pub remains: Vec<RemainsEntry>,
    /// How many older remains are left out.
    #[serde(default)]
    pub more_remains: usize,
}

/// The locations of something that is gone for good. They stay claimed, because they may still hold its files.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct RemainsEntry {
    pub id: ObjectId,
    /// The name that it last had.
    pub object: ObjectPath,
    pub left_by: LeftBy,
    pub locations: Vec<String>,
    #[schema(required)]
    pub dropped_by: Option<String>,
    pub since: Time,
    /// Whether the files are being deleted.
    pub purging: bool,
    /// Why a purge has left them.
    #[schema(required)]
    pub why: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Undrop {
    /// Catalog, schema and a new name. The default is where it was.
    pub to: Option<ObjectPath>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Undropped {
    pub dataset: ObjectPath,
}
