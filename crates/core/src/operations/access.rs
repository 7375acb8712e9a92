//! Open operations, and who has a say in them.

use std::sync::Arc;

use super::operation::{Operation, OperationId, target_key};
use crate::access::Access;
use crate::catalog::PrincipalId;

impl<'a> Access<'a> {
    /// Whether the caller is an operation's opener or executor, or manages the workspace.
    pub fn is_party(&self, operation: &Operation) -> bool {
        [operation.opener.id, operation.executor].contains(&self.caller.id)
            || self.manages(self.workspace.id)
    }

    /// An operation as it is now, if it is still open.
    pub fn still_open(&self, operation: &Operation) -> Option<&'a Arc<Operation>> {
        self.snapshot.operation(operation.key)
    }

    /// Whether an open operation of this workspace has this id.
    pub fn is_open(&self, id: &OperationId) -> bool {
        self.snapshot
            .operations()
            .any(|open| open.workspace == self.workspace.id && open.id == *id)
    }

    /// Whether an open operation holds this dataset name for this executor.
    pub fn is_target(&self, executor: PrincipalId, target: &[String]) -> bool {
        self.snapshot
            .operation_on(executor, &target_key(target))
            .is_some()
    }
}
