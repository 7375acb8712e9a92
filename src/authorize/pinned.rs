use std::cell::RefCell;
use std::sync::Arc;

use icefront_core::access::{Access, Scope};
use icefront_core::error::Result;
use icefront_core::operations::OperationId;
use icefront_core::principals::Identity;
use icefront_core::snapshot::IndexSnapshot;

use super::call::Call;

/// A caller's view of the snapshot on which a read was allowed, for making the rest of that read's answer.
pub struct Pinned {
    snapshot: Arc<IndexSnapshot>,
    identity: Identity,
    scope: Scope,
    label: Option<OperationId>,
}

impl Pinned {
    pub(super) fn new(snapshot: Arc<IndexSnapshot>, call: &Call) -> Self {
        Self {
            snapshot,
            identity: call.identity.clone(),
            scope: call.scope.clone(),
            label: call.label.clone(),
        }
    }

    /// The audit has the read already, and is not told again.
    pub fn look<T>(&self, at: impl FnOnce(&Access<'_>) -> T) -> Result<T> {
        let decisions = RefCell::default();
        Access::enter(&self.snapshot, &self.identity, &self.scope, &decisions)
            .map(|access| at(&access.labelled(self.label.as_ref())))
    }
}
