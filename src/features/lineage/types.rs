//! The requests and answers of the routes for lineage.

use icefront_core::catalog::{ObjectId, ObjectKind, ObjectPath};
use icefront_core::operations::OperationId;
use icefront_core::time::Time;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::http::query::Count;

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LineageQuery {
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
    /// Steps each way.
    #[serde(default)]
    #[param(inline)]
    pub depth: Count<3, 10>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LineageGraph {
    pub nodes: Vec<LineageNode>,
    pub edges: Vec<LineageEdge>,
    /// Whether nodes past 200 were left out.
    pub truncated: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LineageNode {
    pub id: ObjectId,
    pub on: ObjectPath,
    pub kind: ObjectKind,
    /// Steps from the object that was asked about: below zero for its sources, and above for its products.
    pub distance: i64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LineageEdge {
    pub from: ObjectId,
    pub to: ObjectId,
    pub operations: i64,
    /// With `TABLE_READ_DATA` on `to`, whose snapshots show it anyway.
    #[schema(required)]
    pub last_operation_id: Option<OperationId>,
    pub last_at: Time,
    /// Whether the last of them was an OpenLineage run, whose id `last_operation_id` then is.
    #[serde(default)]
    pub is_reported: bool,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventQuery {
    /// What the engine calls its warehouse, such as DuckDB's `lake`. Without it, a name is `catalog.schema.table`.
    pub alias: Option<String>,
    /// The engine's warehouse, such as `acme/main@dev`.
    pub warehouse: Option<String>,
}

/// An OpenLineage event. Its other fields are ignored.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunEvent {
    /// A run gives edges once it has had a `COMPLETE`.
    pub event_type: Option<String>,
    /// An event about a job or a dataset has none, and is passed over.
    pub run: Option<EventRun>,
    #[serde(default)]
    pub inputs: Vec<EventDataset>,
    #[serde(default)]
    pub outputs: Vec<EventDataset>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventRun {
    /// A UUID, or anything else that an operation id can be.
    pub run_id: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct EventDataset {
    pub namespace: String,
    pub name: String,
}

/// What came of an event's inputs and outputs.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct EventTaken {
    pub matched: usize,
    /// Those that are not here, or that the caller may not read or write.
    pub passed_over: usize,
}
