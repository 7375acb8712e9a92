//! The requests and answers of the routes for branches.

use icefront_core::catalog::{Kind, Name, ObjectId, ObjectPath};
use icefront_core::operations::OperationId;
use icefront_core::rules::CheckResult;
use icefront_core::time::Time;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBranch {
    /// A catalog.
    pub on: ObjectPath,
    /// When it is dropped by itself. The default is never.
    pub expires_at: Option<Time>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BranchDetails {
    pub id: ObjectId,
    #[schema(value_type = String)]
    pub name: Name,
    pub on: ObjectPath,
    /// What an engine sets its `warehouse` to.
    pub warehouse: String,
    #[schema(required)]
    pub owner: Option<String>,
    pub created_at: Time,
    #[schema(required)]
    pub expires_at: Option<Time>,
    pub is_being_published: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BranchSet {
    pub branch: BranchDetails,
    /// False if it was there already, and only its end was set.
    pub is_new: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BranchList {
    pub branches: Vec<BranchDetails>,
}

icefront_core::text_enum! {
    /// What a branch does to a table or view.
    ChangeOnBranch { Created = "created", Replaced = "replaced", Written = "written", Renamed = "renamed", Dropped = "dropped" }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TableDiff {
    /// Its names on the branch, or for one that is dropped, on `main`.
    pub object: ObjectPath,
    pub kind: Kind,
    pub change: ChangeOnBranch,
    /// Its names on `main`, if the branch has renamed it.
    #[schema(required)]
    pub from: Option<ObjectPath>,
    /// Null if there is no such table, or its rows cannot be counted.
    #[schema(required)]
    pub rows_on_main: Option<i64>,
    #[schema(required)]
    pub rows_on_branch: Option<i64>,
    /// The columns that differ, such as `+ total DOUBLE` and `- note STRING`.
    pub columns: Vec<String>,
    /// What each expectation says of its rows.
    pub checks: Vec<CheckResult>,
    /// What `main` has done to it since the branch was made.
    #[schema(required)]
    pub conflict: Option<String>,
    /// The privilege that the caller lacks to publish it, or the rule that refuses that.
    #[schema(required)]
    pub refusal: Option<String>,
    /// The rules that it breaks, and that only warn.
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BranchDiff {
    pub tables: Vec<TableDiff>,
    /// How many more it changes, of which the caller may not read all.
    pub hidden: usize,
    /// Whether the caller could publish it now.
    pub can_publish: bool,
    /// It changes with anything that a publish would do.
    pub digest: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Publish {
    /// The `digest` of a diff. If the branch would now publish anything else, it is refused.
    pub digest: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PublishedBranch {
    /// The id by which it can be undone.
    pub operation: OperationId,
    pub tables: Vec<TableDiff>,
}
