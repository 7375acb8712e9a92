//! The requests and answers of the routes for undo.

use std::collections::BTreeSet;

use icefront_core::catalog::{ObjectId, ObjectPath};
use icefront_core::operations::OperationId;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Undo {
    /// Only say what it would do, or why it would be refused.
    #[serde(default)]
    pub dry_run: bool,
    /// Also discard what others have committed on top.
    #[serde(default)]
    pub force: bool,
    /// Take back the rest, if there is something that cannot be taken back.
    #[serde(default)]
    pub partial: bool,
    /// The `plan` of a dry run. If the undo would now do anything else, it is refused.
    pub plan: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UndoReport {
    /// The undo's own id in the ledger, by which it can be undone. Null if nothing was changed.
    #[schema(required)]
    pub id: Option<OperationId>,
    /// An earlier undo of the operation that still holds. What that took back is not in this plan.
    #[schema(required)]
    pub undone_by: Option<OperationId>,
    /// A row for each ref that goes back.
    pub tables: Vec<UndoneRef>,
    /// A row for each table or view that is dropped, renamed or undropped.
    pub names: Vec<UndoneName>,
    /// False if it takes several steps: it moves both refs and names, or the upstream has no transactions.
    pub atomic: bool,
    /// What cannot be taken back. There is some only with `partial`.
    pub impossible: Vec<LeftAlone>,
    /// What else the operation did, which is no obstacle and stays as it is.
    pub stays: Vec<LeftAlone>,
    /// A digest of `tables`, `names` and `impossible`.
    pub plan: String,
}

impl UndoReport {
    pub fn changes_nothing(&self) -> bool {
        self.tables.is_empty() && self.names.is_empty()
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UndoneRef {
    pub object: ObjectPath,
    pub r#ref: String,
    /// The snapshot that it is at. Null if the operation removed it.
    #[schema(required)]
    pub from: Option<String>,
    /// The snapshot that it goes back to. Null if it is removed, which for `main` leaves the table empty.
    #[schema(required)]
    pub to: Option<String>,
    /// Whose commits are taken back. Anyone can commit under a label.
    pub by: BTreeSet<String>,
    /// Who else has committed to it since, such as `ann (job-7)`. There are some only with `force`.
    pub discards: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UndoneName {
    pub dataset: ObjectId,
    /// Its names now. Null if it is dropped, and so is undropped.
    #[schema(required)]
    pub from: Option<ObjectPath>,
    /// The names that it had before. Null if it had none, and so is dropped.
    #[schema(required)]
    pub to: Option<ObjectPath>,
    /// Whose changes are taken back.
    pub by: BTreeSet<String>,
    /// Who else has committed to a table that is dropped. There are some only with `force`.
    pub discards: Vec<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct LeftAlone {
    /// Null if it is hidden from the caller, or gone for good.
    #[schema(required)]
    pub object: Option<ObjectPath>,
    pub what: String,
}
