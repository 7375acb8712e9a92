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
}
