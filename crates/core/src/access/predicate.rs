//! The one predicate.

use crate::catalog::{Level, Object, ObjectId, PrincipalId};
use crate::grants::{Grant, Privilege, Privileges, roles};
use crate::operations::{Operation, executors};
use crate::principals::Caller;
use crate::snapshot::IndexSnapshot;
use crate::time::Millis;

/// Why a caller holds some privileges on an object.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Grant(&'a Grant),
    Ownership {
        of: ObjectId,
        by: PrincipalId,
    },
    /// It created the dataset under this operation, which is still open.
    Operation(&'a Operation),
}

impl Source<'_> {
    /// When it ceases to count for `caller`: at its own end, or with the membership by which it is the caller's.
    pub fn end(self, snapshot: &IndexSnapshot, caller: &Caller) -> Option<Millis> {
        let (holder, own_end) = match self {
            Self::Grant(grant) => (grant.principal, grant.expires_at),
            Self::Ownership { by, .. } => (by, None),
            Self::Operation(_) => return None,
        };
        own_end
            .into_iter()
            .chain(snapshot.membership_end(caller, holder))
            .min()
    }

    pub fn gives(self) -> Privileges {
        match self {
            Self::Grant(grant) => roles::expand(&grant.privilege),
            Self::Ownership { .. } => Privileges::ALL_BUT_REGISTER,
            Self::Operation(_) => {
                Privilege::WriteData.with_implied() | Privilege::WriteProperties.with_implied()
            }
        }
    }
}

/// All that `caller` may do to `object`.
pub fn held(snapshot: &IndexSnapshot, caller: &Caller, object: Object<'_>) -> Privileges {
    granted(snapshot, caller, object) & executors::limit(snapshot, caller, object)
}

/// All that the grants and ownerships of `caller` give on `object`. An executor needs an operation to use them.
pub(crate) fn granted(snapshot: &IndexSnapshot, caller: &Caller, object: Object<'_>) -> Privileges {
    let mut held = Privileges::NONE;
    sources(snapshot, caller, object, |source| held |= source.gives());
    held & ceiling(snapshot, caller, object)
}

/// When `caller` will cease to hold a privilege that it has, if that is known.
pub fn held_until(
    snapshot: &IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
    privilege: Privilege,
) -> Option<Millis> {
    let by_operation = executors::allowance(snapshot, caller, object, privilege);
    let by_operation = by_operation.map(|allowance| allowance.end(snapshot, object, privilege));
    granted_until(snapshot, caller, object, privilege)
        .into_iter()
        .chain(by_operation)
        .min()
}

/// When the grants that give `caller` a privilege will all have ended, if they all do.
pub(crate) fn granted_until(
    snapshot: &IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
    privilege: Privilege,
) -> Option<Millis> {
    if !snapshot.has_access_that_ends() {
        return None;
    }
    let mut last = None;
    let mut lasts = false;
    sources(snapshot, caller, object, |source| {
        if source.gives().has(privilege) {
            let end = source.end(snapshot, caller);
            lasts |= end.is_none();
            last = last.max(end);
        }
    });
    // With no source at all, the last one has ended since the caller was let in.
    (!lasts).then(|| last.unwrap_or_else(Millis::now))
}

/// Whether `caller` has a `MANAGE` on `object` that has no end.
pub(crate) fn manages_for_good(
    snapshot: &IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
) -> bool {
    granted(snapshot, caller, object).has(Privilege::Manage)
        && granted_until(snapshot, caller, object, Privilege::Manage).is_none()
}

/// The most that any grant can give. What comes through a share can only be read, and its schema granted on.
pub fn ceiling(snapshot: &IndexSnapshot, caller: &Caller, object: Object<'_>) -> Privileges {
    let reading = Privilege::ReadData.with_implied();
    match object {
        _ if object.workspace() != caller.workspace => reading,
        Object::Container(schema) if snapshot.share_at(schema.id).is_some() => {
            reading | Privilege::Manage.into()
        }
        _ => Privileges::ALL,
    }
}

/// Reports each ownership and grant of the caller's, on the object or above it. For another workspace's table,
/// those are the ones on the schemas in which it was received.
pub fn sources<'a>(
    snapshot: &'a IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
    mut found: impl FnMut(Source<'a>),
) {
    if object.workspace() == caller.workspace {
        own_sources(snapshot, caller, object, &mut found);
    } else if let Object::Dataset(dataset) = object {
        for schema in snapshot.receiving(caller.workspace, dataset) {
            own_sources(snapshot, caller, schema.into(), &mut found);
        }
    }
}

fn own_sources<'a>(
    snapshot: &'a IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
    found: &mut impl FnMut(Source<'a>),
) {
    for id in object.ancestry() {
        let owner = if id == object.id() {
            Some(object.owner())
        } else {
            snapshot.container(id).map(|c| c.owner)
        };
        for principal in principals(caller) {
            if owner == Some(principal) {
                found(Source::Ownership {
                    of: id,
                    by: principal,
                });
            }
            snapshot
                .granted(id, principal)
                .map(Source::Grant)
                .for_each(&mut *found);
        }
    }
    if let Object::Dataset(dataset) = object
        && let Some(operation) = dataset
            .created_under
            .and_then(|key| snapshot.operation(key))
        && operation.executor == caller.id
    {
        found(Source::Operation(operation));
    }
}

/// Whether the grants of `caller`, which give `held` on `object`, let it know that the object exists.
///
/// A grant shows its object and the path down to it. A container also shows to whoever may create in it,
/// because engines check for a schema before they create a table.
pub(crate) fn shows(
    snapshot: &IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
    held: Privileges,
) -> bool {
    let by_privilege = match object {
        Object::Dataset(dataset) if !dataset.lifecycle.is_listed() => return false,
        _ if object.workspace() != caller.workspace => return held.has(Privilege::Browse),
        Object::Dataset(_) | Object::Resource(_) => false,
        Object::Container(container) => match container.level {
            Level::Workspace => true,
            Level::Catalog => held.has(Privilege::Create) || held.has(Privilege::CreateNamespace),
            Level::Schema => held.has(Privilege::Create),
        },
    };
    by_privilege
        || held.has(Privilege::Browse)
        || principals(caller).any(|principal| snapshot.holdings(principal, object).next().is_some())
}

/// Whether `caller` may know that `object` exists.
pub fn visible(snapshot: &IndexSnapshot, caller: &Caller, object: Object<'_>) -> bool {
    visible_by_grants(snapshot, caller, object)
        && executors::limit(snapshot, caller, object).has(Privilege::Browse)
}

pub(crate) fn visible_by_grants(
    snapshot: &IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
) -> bool {
    shows(snapshot, caller, object, granted(snapshot, caller, object))
}

pub(crate) fn principals(caller: &Caller) -> impl Iterator<Item = PrincipalId> {
    std::iter::once(caller.id).chain(caller.groups.iter().copied())
}
