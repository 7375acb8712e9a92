use std::cell::RefCell;

use icefront_core::access::{Access, Scope};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::operations::OperationId;
use icefront_core::principals::{Caller, Identity};
use icefront_core::time::Millis;
use icefront_index::Snapshots;

use super::Authorizer;
use super::call::Call;

/// A caller's view of whatever snapshot is the latest, for work that lasts. Its grants are asked anew at each look.
pub struct SnapshotView {
    pub(super) snapshots: Snapshots,
    pub(super) of: Viewer,
}

pub(super) enum Viewer {
    Request(Identity, Scope, Option<OperationId>),
    /// The owner of something that works in the background.
    Owner(Caller),
}

impl SnapshotView {
    /// When the token of a request ends, and with it this view.
    pub fn ends_at(&self) -> Option<Millis> {
        match &self.of {
            Viewer::Request(identity, ..) => Some(identity.expires_at()),
            Viewer::Owner(_) => None,
        }
    }

    /// If an owner's issuer's groups have lapsed, the view that it would have with them.
    pub fn before_lapse(&self) -> Option<Self> {
        let Viewer::Owner(owner) = &self.of else {
            return None;
        };
        (owner.groups_have_lapsed() && !owner.groups.is_empty()).then(|| Self {
            snapshots: self.snapshots.clone(),
            of: Viewer::Owner(Caller {
                vouched: None,
                ..owner.clone()
            }),
        })
    }

    /// The audit has the request that began the work, and is not told again.
    pub fn look<T>(&self, at: impl FnOnce(&Access<'_>) -> T) -> Result<T> {
        let snapshot = self.snapshots.trusted()?;
        let decisions = RefCell::default();
        let access = match &self.of {
            Viewer::Request(identity, ..) if identity.expires_at().has_passed() => {
                Err(ErrorKind::Unauthenticated.with("The token has expired"))
            }
            Viewer::Request(identity, scope, label) => {
                Access::enter(&snapshot, identity, scope, &decisions)
                    .map(|access| access.labelled(label.as_ref()))
            }
            Viewer::Owner(caller) => Access::on_behalf_of(&snapshot, caller, &decisions),
        };
        access.map(|access| at(&access))
    }
}

impl Authorizer {
    pub fn viewpoint(&self, call: &Call) -> SnapshotView {
        SnapshotView {
            snapshots: self.snapshots.clone(),
            of: Viewer::Request(
                call.identity.clone(),
                call.scope.clone(),
                call.label.clone(),
            ),
        }
    }
}
