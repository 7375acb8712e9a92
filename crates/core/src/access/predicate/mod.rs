//! The predicate: the one function that says which privileges a caller holds on an object.
//!
//! It is the intersection of two parts. `sources` adds up grants and ownerships, and `executors`
//! limits an executor to what its operations allow.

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
    Millis::earliest(grants_end, operation_end)
}

/// Whether `caller` may know that `object` exists.
pub fn visible(snapshot: &IndexSnapshot, caller: &Caller, object: Object<'_>) -> bool {
    visible_by_grants(snapshot, caller, object)
        && executors::limit(snapshot, caller, object).has(Privilege::Browse)
}
