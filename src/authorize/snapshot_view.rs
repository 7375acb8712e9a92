//! [`SnapshotView`], by which long-running work follows a caller's changing access.

use std::cell::RefCell;

use icefront_core::access::{Access, Scope};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::mounts::At;
use icefront_core::operations::OperationId;
use icefront_core::principals::{Caller, Identity};
use icefront_core::time::Millis;
use icefront_index::Snapshots;

use super::Authorizer;
use super::call::Call;

/// A caller's view of whichever snapshot is the latest, for long-running work. The caller's grants
/// are checked again each time it is used.
pub struct SnapshotView {
    snapshots: Snapshots,
    viewer: Viewer,
}

/// Whose view it is.
enum Viewer {
    /// The caller of a request that is still being answered.
    Request {
        identity: Identity,
        scope: Scope,
        /// The branch of its mount. A view of an earlier time shows today.
        at: Option<At>,
        label: Option<OperationId>,
    },
    /// The owner of something that works in the background, such as a webhook.
    Owner(Caller),
}

impl SnapshotView {
    pub(super) fn of_owner(snapshots: Snapshots, owner: Caller) -> Self {
        Self {
            snapshots,
            viewer: Viewer::Owner(owner),
        }
    }

    /// When the request's token expires, and this view with it.
    pub fn ends_at(&self) -> Option<Millis> {
        match &self.viewer {
            Viewer::Request { identity, .. } => Some(identity.expires_at()),
            Viewer::Owner(_) => None,
        }
    }

    /// The view that an owner would have if its issuer's groups had not lapsed. `None` if none
    /// have.
    pub fn with_lapsed_groups(&self) -> Option<Self> {
        let Viewer::Owner(owner) = &self.viewer else {
            return None;
        };
        if !owner.groups_have_lapsed() || owner.groups.is_empty() {
            return None;
        }

        let owner = Caller {
            vouched: None,
            ..owner.clone()
        };
        Some(Self::of_owner(self.snapshots.clone(), owner))
    }

    /// Calls `inspect` with the caller's current access. Nothing is audited, since the audit has
    /// the request that began the work.
    pub fn with_access<T>(&self, inspect: impl FnOnce(&Access<'_>) -> T) -> Result<T> {
        let snapshot = self.snapshots.trusted()?;
        let decisions = RefCell::default();

        let access = match &self.viewer {
            Viewer::Request {
                identity,
                scope,
                at,
                label,
            } => {
                if identity.expires_at().has_passed() {
                    return Err(ErrorKind::Unauthenticated.with("The token has expired"));
                }
                let access = Access::enter(&snapshot, identity, scope, &decisions)?
                    .with_operation_id(label.as_ref());
                match at {
                    Some(At::Branch(id)) => access.on_branch(*id)?,
                    _ => access,
                }
            }
            Viewer::Owner(owner) => Access::on_behalf_of(&snapshot, owner, &decisions)?,
        };
        Ok(inspect(&access))
    }
}

impl Authorizer {
    /// The view of a request's caller, for work that outlasts one snapshot.
    pub fn snapshot_view(&self, call: &Call) -> SnapshotView {
        SnapshotView {
            snapshots: self.snapshots.clone(),
            viewer: Viewer::Request {
                identity: call.identity.clone(),
                scope: call.scope.clone(),
                at: call.at,
                label: call.label.clone(),
            },
        }
    }
}
