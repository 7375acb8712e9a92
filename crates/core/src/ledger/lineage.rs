//! Lineage: what operations read, and which tables they then wrote.

use crate::catalog::{ObjectId, PrincipalId};
use crate::operations::OperationId;
use crate::time::Millis;

/// An object that was read under an operation id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Input {
    pub workspace: ObjectId,
    pub operation: OperationId,
    pub object: ObjectId,
    /// Who loaded it, or [`PrincipalId::NONE`] if the opener declared it.
    pub reader: PrincipalId,
}

/// An edge of the lineage graph: some operations read `from`, and then committed to `to`.
#[derive(Clone, Debug)]
pub struct Edge {
    pub from: ObjectId,
    pub to: ObjectId,
    /// How many operations did so.
    pub operations: i64,
    pub last_operation: OperationId,
    pub last_at: Millis,
    /// Whether the last was an OpenLineage run, which the ledger does not have.
    pub is_reported: bool,
}

impl Edge {
    /// Adds what another source of lineage says of the same two objects.
    pub fn merge(&mut self, other: &Self) {
        let operations = self.operations + other.operations;
        if other.last_at > self.last_at {
            self.clone_from(other);
        }
        self.operations = operations;
    }
}
