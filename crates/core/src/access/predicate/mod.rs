//! The predicate: the one function that says which privileges a caller holds on an object.
//!
//! `sources` adds up grants and ownerships. `executors` limits an executor to what its operations
//! allow, and a token that acts for a user to what both may do. A restriction then takes away all
//! that reaches a table's data.

#[cfg(test)]
mod cases;
pub(crate) mod executors;
#[cfg(test)]
mod model;
mod sources;

pub(crate) use self::sources::{
    Source, ceiling, granted, granted_until, is_visible_with, manages_permanently, principals,
    sources, visible_by_grants,
};
use crate::catalog::Object;
use crate::grants::{Privilege, Privileges};
use crate::principals::Caller;
use crate::snapshot::IndexSnapshot;
use crate::time::Millis;

/// The privileges that `caller` holds on `object`. This is the predicate.
pub fn held(snapshot: &IndexSnapshot, caller: &Caller, object: Object<'_>) -> Privileges {
    let allowed = allowed(snapshot, caller, object);
    if snapshot.restricts(caller, object) {
        return allowed & Privilege::Manage.with_implied();
    }
    allowed
}

/// The privileges that `caller` would hold on `object` if no restriction bound it.
pub(crate) fn allowed(snapshot: &IndexSnapshot, caller: &Caller, object: Object<'_>) -> Privileges {
    granted(snapshot, caller, object) & executors::limit(snapshot, caller, object)
}

/// When a privilege that `caller` holds on `object` expires. `None` if no end is known.
pub(crate) fn held_until(
    snapshot: &IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
    privilege: Privilege,
) -> Option<Millis> {
    let operation_end = executors::allowance(snapshot, caller, object, privilege)
        .map(|allowance| allowance.end(snapshot, object, privilege));
    let grants_end = granted_until(snapshot, caller, object, privilege);
    let executor = caller.executor.as_ref();
    let executor_end =
        executor.and_then(|executor| granted_until(snapshot, executor, object, privilege));
    [grants_end, operation_end, executor_end]
        .into_iter()
        .flatten()
        .min()
}

/// Whether `caller` may know that `object` exists.
pub fn visible(snapshot: &IndexSnapshot, caller: &Caller, object: Object<'_>) -> bool {
    if let Some(executor) = &caller.executor {
        return visible_by_grants(snapshot, caller, object)
            && visible_by_grants(snapshot, executor, object);
    }
    visible_by_grants(snapshot, caller, object)
        && executors::limit(snapshot, caller, object).has(Privilege::Browse)
}
