//! [`PinnedView`], which keeps one snapshot for the whole of a long answer.

use std::cell::RefCell;
use std::sync::Arc;

use icefront_core::access::{Access, Scope};
use icefront_core::error::Result;
use icefront_core::operations::OperationId;
use icefront_core::principals::Identity;
use icefront_core::snapshot::IndexSnapshot;

use super::call::Call;

/// A caller's view of the snapshot on which a read was allowed, for making the rest of that read's
/// answer.
pub struct PinnedView {
    snapshot: Arc<IndexSnapshot>,
    identity: Identity,
    scope: Scope,
    label: Option<OperationId>,
}

impl PinnedView {
    pub(super) fn new(snapshot: Arc<IndexSnapshot>, call: &Call) -> Self {
        Self {
            snapshot,
            identity: call.identity.clone(),
            scope: call.scope.clone(),
            label: call.label.clone(),
        }
    }

    /// Calls `inspect` with the caller's access to that snapshot. Nothing is audited, since the
    /// audit has the read already.
    pub fn with_access<T>(&self, inspect: impl FnOnce(&Access<'_>) -> T) -> Result<T> {
        let decisions = RefCell::default();
        let access = Access::enter(&self.snapshot, &self.identity, &self.scope, &decisions)?;
        Ok(inspect(&access.with_operation_id(self.label.as_ref())))
    }
}
