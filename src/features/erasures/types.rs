//! The request and the answer of the route for erasures.

use icefront_core::catalog::{ObjectId, ObjectPath};
use icefront_core::maintenance::TableReport;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewErasure {
    /// A table, or the schema, the catalog or the workspace whose tables are to be searched.
    pub on: ObjectPath,
    /// SQL as in a restriction. Tables that lack one of its columns are passed over.
    pub r#where: String,
    /// Whether to answer with the plan, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
}

/// A job that has been queued, with 202, or for a dry run a plan, with 200.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ErasureAnswer {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<ObjectId>,
    /// The tables that have the filter's columns, or cannot be searched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tables: Option<Vec<TableReport>>,
}
