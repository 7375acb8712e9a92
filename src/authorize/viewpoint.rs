use std::cell::RefCell;

use super::{Authorizer, Call};
use crate::index::Snapshots;
use crate::model::{Caller, Identity, OperationId, Result};
use crate::policy::{Access, Scope};

/// A caller's view of whatever snapshot is the latest, for work that lasts. Its grants are asked anew at each look.
pub struct Viewpoint {
    pub(super) snapshots: Snapshots,
    pub(super) of: Viewer,
}

pub(super) enum Viewer {
    Request(Identity, Scope, Option<OperationId>),
    /// The owner of something that works in the background.
    Owner(Caller),
}

impl Viewpoint {
    /// The audit has the request that began the work, and is not told again.
    pub fn look<T>(&self, at: impl FnOnce(&Access<'_>) -> T) -> Result<T> {
        let (snapshot, decisions) = (self.snapshots.trusted()?, RefCell::default());
        let access = match &self.of {
            Viewer::Request(identity, scope, label) => Access::enter(&snapshot, identity, scope, &decisions)
                .map(|access| access.labelled(label.as_ref())),
            Viewer::Owner(caller) => Access::on_behalf_of(&snapshot, caller, &decisions),
        };
        access.map(|access| at(&access))
    }
}

impl Authorizer {
    pub fn viewpoint(&self, call: &Call) -> Viewpoint {
        Viewpoint {
            snapshots: self.snapshots.clone(),
            of: Viewer::Request(call.identity.clone(), call.scope.clone(), call.label.clone()),
        }
    }
}
