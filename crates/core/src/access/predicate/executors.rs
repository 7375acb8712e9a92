//! The part of the predicate for executors: principals marked `require_operation`, such as a shared
//! Spark.
//!
//! An executor's grants say what it can be asked to do. It sees, reads and writes a dataset only
//! for the opener of a running operation, and only as far as that opener could itself.

use super::sources::{granted, granted_until};
use crate::catalog::Object;
use crate::grants::{Privilege, Privileges};
use crate::operations::{Operation, target_key};
use crate::principals::Caller;
use crate::snapshot::IndexSnapshot;
use crate::time::Millis;

/// What one operation allows its executor to do to one object.
pub(crate) struct Allowance<'a> {
    pub operation: &'a Operation,
    /// The operation's opener, with the groups that it has now.
    opener: Caller,
    gives: Privileges,
}

/// The privileges that an executor holds on `object` only under an operation.
///
/// An engine must see catalogs and schemas to start at all, so `BROWSE` on those is exempt. Creates
/// and drops are checked against the opener by [`WriteAccess`](crate::access::WriteAccess).
fn gated_privileges(object: Object<'_>) -> Privileges {
    let all = Privilege::WriteData.with_implied() | Privilege::WriteProperties.with_implied();
    if matches!(object, Object::Container(_)) {
        all.without(Privilege::Browse.into())
    } else {
        all
    }
}

/// The operations that count for an executor's request: the one that the request names, or else all
/// of its open ones.
pub(crate) fn eligible_operations<'a>(
    snapshot: &'a IndexSnapshot,
    executor: &Caller,
) -> impl Iterator<Item = &'a Operation> + use<'a> {
    let named = executor.named_operation;
    snapshot
        .operations_of(executor.id)
        .filter(move |operation| named.is_none_or(|key| key == operation.key))
}

/// Why an open operation allows nothing now, as a message for the caller. `None` if it is running.
pub(crate) fn stop_reason(snapshot: &IndexSnapshot, operation: &Operation) -> Option<String> {
    let Operation { id, opener, .. } = operation;
    if operation.lease_until.has_passed() {
        return Some(format!(
            "The lease of operation {id} has run out. Close it and open another"
        ));
    }
    if snapshot
        .principal(opener.id)
        .is_none_or(|record| record.disabled)
    {
        return Some(format!(
            "Operation {id} was opened by {}, who is disabled",
            opener.name
        ));
    }
    None
}

/// The operations that cover an object, each with the most that it can allow there. First comes the
/// one that has the object as a target, then those that have it as an input, and then those that
/// list no inputs.
pub(crate) fn covering<'a>(
    snapshot: &'a IndexSnapshot,
    executor: &Caller,
    object: Object<'_>,
) -> impl Iterator<Item = (&'a Operation, Privileges)> + use<'a> {
    let id = object.id();
    let by_target =
        targeting(snapshot, executor, object).map(|operation| (operation, Privileges::ALL));
    let by_input = eligible_operations(snapshot, executor)
        .filter(move |operation| operation.inputs.contains(&id));
    // An opener that is an executor itself may read nothing but what it names.
    let without_inputs = eligible_operations(snapshot, executor).filter(|operation| {
        operation.inputs.is_empty() && !snapshot.is_executor(operation.opener.id)
    });

    let reading = by_input
        .chain(without_inputs)
        .map(|operation| (operation, Privilege::ReadData.with_implied()));
    by_target.into_iter().chain(reading)
}

/// The operation that has an object as a target, if that operation counts for this request.
fn targeting<'a>(
    snapshot: &'a IndexSnapshot,
    executor: &Caller,
    object: Object<'_>,
) -> Option<&'a Operation> {
    if object.workspace() != executor.workspace || matches!(object, Object::Container(_)) {
        return None;
    }
    let target = target_key(&snapshot.path(object));
    let operation = snapshot.operation_on(executor.id, &target)?;
    let counts = executor
        .named_operation
        .is_none_or(|key| key == operation.key);
    counts.then_some(operation)
}

/// What each running operation that covers an object allows its executor there.
fn allowances<'a, 'o>(
    snapshot: &'a IndexSnapshot,
    executor: &Caller,
    object: Object<'o>,
) -> impl Iterator<Item = Allowance<'a>> + use<'a, 'o> {
    let running = covering(snapshot, executor, object)
        .filter(|(operation, _)| stop_reason(snapshot, operation).is_none());
    running.map(move |(operation, most)| {
        let opener = snapshot.with_groups(operation.opener.clone());
        let gives = granted(snapshot, &opener, object) & most & gated_privileges(object);
        Allowance {
            operation,
            opener,
            gives,
        }
    })
}

/// The most that a caller can use of its grants on an object. Only an executor is limited, and a
/// user for whom one acts.
pub(crate) fn limit(snapshot: &IndexSnapshot, caller: &Caller, object: Object<'_>) -> Privileges {
    if let Some(executor) = &caller.executor {
        return granted(snapshot, executor, object);
    }
    if !snapshot.is_executor(caller.id) {
        return Privileges::ALL;
    }
    let mut limit = Privileges::ALL.without(gated_privileges(object));
    for allowance in allowances(snapshot, caller, object) {
        limit |= allowance.gives;
        // Only the first allowance can give more than reading.
        if limit.has(Privilege::ReadData) {
            break;
        }
    }
    limit
}

/// The allowance that gives an executor a privilege on an object. `None` if it needs none, or has
/// none.
pub(crate) fn allowance<'a>(
    snapshot: &'a IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
    privilege: Privilege,
) -> Option<Allowance<'a>> {
    if !snapshot.is_executor(caller.id) || !gated_privileges(object).has(privilege) {
        return None;
    }
    allowances(snapshot, caller, object).find(|allowance| allowance.gives.has(privilege))
}

impl Allowance<'_> {
    /// When the allowance ends unless it is renewed: with the lease, or before that with the
    /// opener's grants.
    pub fn end(
        &self,
        snapshot: &IndexSnapshot,
        object: Object<'_>,
        privilege: Privilege,
    ) -> Millis {
        let lease = self.operation.lease_until;
        granted_until(snapshot, &self.opener, object, privilege).map_or(lease, |end| end.min(lease))
    }
}
