use std::cell::RefCell;
use std::sync::Arc;

use crate::model::{Identity, IndexSnapshot, Result};
use crate::policy::{Access, Scope};

/// A caller's view of the snapshot on which a read was allowed, for making the rest of that read's answer.
pub struct Pinned {
    pub(super) snapshot: Arc<IndexSnapshot>,
    pub(super) identity: Identity,
    pub(super) scope: Scope,
}

impl Pinned {
    /// The audit has the read already, and is not told again.
    pub fn look<T>(&self, at: impl FnOnce(&Access<'_>) -> T) -> Result<T> {
        let decisions = RefCell::default();
        Access::enter(&self.snapshot, &self.identity, &self.scope, &decisions).map(|access| at(&access))
    }
}
