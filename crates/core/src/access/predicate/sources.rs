//! The part of the predicate that reads grants, ownerships and shares. It does not know that an
//! executor needs an operation: `executors` adds that.

use crate::catalog::{Level, Object, ObjectId, PrincipalId};
use crate::grants::{Grant, Privilege, Privileges, roles};
use crate::operations::Operation;
use crate::principals::Caller;
use crate::snapshot::IndexSnapshot;
use crate::time::Millis;

/// One reason why a caller holds privileges on an object.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    /// A grant to the caller or one of its groups, on the object or above it.
    Grant(&'a Grant),
    /// The principal `by`, which is the caller or one of its groups, owns the object `of`.
    Ownership { of: ObjectId, by: PrincipalId },
    /// The caller created the dataset as the executor of this operation, which is still open.
    Operation(&'a Operation),
}

impl Source<'_> {
    /// When this source stops counting for `caller`: at its own expiry, or when the group
    /// membership through which the caller has it ends.
    pub(crate) fn end(self, snapshot: &IndexSnapshot, caller: &Caller) -> Option<Millis> {
        let (holder, own_end) = match self {
            Self::Grant(grant) => (grant.principal, grant.expires_at),
            Self::Ownership { by, .. } => (by, None),
            Self::Operation(_) => return None,
        };
        Millis::earliest(own_end, snapshot.membership_end(caller, holder))
    }

    /// The privileges that this source gives.
    pub(crate) fn gives(self) -> Privileges {
        match self {
            Self::Grant(grant) => roles::expand(&grant.privilege),
            Self::Ownership { .. } => Privileges::ALL_BUT_REGISTER,
            Self::Operation(_) => {
                Privilege::WriteData.with_implied() | Privilege::WriteProperties.with_implied()
            }
        }
    }
}

/// The privileges that the grants and ownerships of `caller` give on `object`. An executor also
/// needs an operation to use them.
pub(crate) fn granted(snapshot: &IndexSnapshot, caller: &Caller, object: Object<'_>) -> Privileges {
    let mut held = Privileges::NONE;
    sources(snapshot, caller, object, |source| held |= source.gives());
    held & ceiling(snapshot, caller, object)
}

/// When the last source that gives `caller` a privilege expires. `None` if one never does.
pub(crate) fn granted_until(
    snapshot: &IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
    privilege: Privilege,
) -> Option<Millis> {
    if !snapshot.has_temporary_access() {
        return None;
    }

    let mut latest_end = None;
    let mut is_permanent = false;
    sources(snapshot, caller, object, |source| {
        if source.gives().has(privilege) {
            let end = source.end(snapshot, caller);
            is_permanent |= end.is_none();
            latest_end = latest_end.max(end);
        }
    });
    if is_permanent {
        return None;
    }

    // With no source at all, the last one has expired since the request was allowed.
    Some(latest_end.unwrap_or_else(Millis::now))
}

/// Whether `caller` has a `MANAGE` on `object` that never expires.
pub(crate) fn manages_permanently(
    snapshot: &IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
) -> bool {
    granted(snapshot, caller, object).has(Privilege::Manage)
        && granted_until(snapshot, caller, object, Privilege::Manage).is_none()
}

/// The most that any grant can give on `object`. A shared table can only be read, and the schema
/// that receives a share can only be read and granted on.
pub(crate) fn ceiling(snapshot: &IndexSnapshot, caller: &Caller, object: Object<'_>) -> Privileges {
    let reading = Privilege::ReadData.with_implied();
    match object {
        _ if object.workspace() != caller.workspace => reading,
        Object::Container(schema) if snapshot.share_at(schema.id).is_some() => {
            reading | Privilege::Manage.into()
        }
        _ => Privileges::ALL,
    }
}

/// Calls `found` with each source of the caller's privileges, on the object or above it. For
/// another workspace's table, those are the sources on the schemas that receive it.
pub(crate) fn sources<'a>(
    snapshot: &'a IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
    mut found: impl FnMut(Source<'a>),
) {
    if object.workspace() == caller.workspace {
        sources_in_workspace(snapshot, caller, object, &mut found);
    } else if let Object::Dataset(dataset) = object {
        for schema in snapshot.receiving_schemas(caller.workspace, dataset) {
            sources_in_workspace(snapshot, caller, schema.into(), &mut found);
        }
    }
}

/// Like [`sources`], for an object in the caller's own workspace.
fn sources_in_workspace<'a>(
    snapshot: &'a IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
    found: &mut impl FnMut(Source<'a>),
) {
    for id in object.ancestry() {
        let owner = if id == object.id() {
            Some(object.owner())
        } else {
            snapshot.container(id).map(|container| container.owner)
        };
        for principal in principals(caller) {
            if owner == Some(principal) {
                found(Source::Ownership {
                    of: id,
                    by: principal,
                });
            }
            for grant in snapshot.granted(id, principal) {
                found(Source::Grant(grant));
            }
        }
    }

    if let Object::Dataset(dataset) = object
        && let Some(key) = dataset.created_under
        && let Some(operation) = snapshot.operation(key)
        && operation.executor == caller.id
    {
        found(Source::Operation(operation));
    }
}

/// Whether the grants of `caller`, which give `held` on `object`, let it know that the object
/// exists.
///
/// A grant makes its object visible, and the path down to it. A container is also visible to
/// whoever may create in it, because engines check for a schema before they create a table.
pub(crate) fn is_visible_with(
    snapshot: &IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
    held: Privileges,
) -> bool {
    let is_implied = match object {
        Object::Dataset(dataset) if !dataset.is_listed() => return false,
        _ if object.workspace() != caller.workspace => return held.has(Privilege::Browse),
        Object::Dataset(_) | Object::Resource(_) => false,
        Object::Container(container) => match container.level {
            Level::Workspace => true,
            Level::Catalog => held.has(Privilege::Create) || held.has(Privilege::CreateNamespace),
            Level::Schema => held.has(Privilege::Create),
        },
    };
    is_implied
        || held.has(Privilege::Browse)
        || principals(caller).any(|principal| snapshot.holdings(principal, object).next().is_some())
}

/// Like [`visible`](super::visible), but ignores an executor's need for an operation.
pub(crate) fn visible_by_grants(
    snapshot: &IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
) -> bool {
    is_visible_with(snapshot, caller, object, granted(snapshot, caller, object))
}

/// The principals whose grants count for `caller`: itself, and then its groups.
pub(crate) fn principals(caller: &Caller) -> impl Iterator<Item = PrincipalId> {
    std::iter::once(caller.id).chain(caller.groups.iter().copied())
}
