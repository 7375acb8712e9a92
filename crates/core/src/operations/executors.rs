//! The part of the predicate for executors: principals marked `require_operation`, such as a shared Spark.
//!
//! An executor's grants say what it can be asked to do. It sees, reads and writes a dataset only for the opener of a
//! running operation, and only as far as that opener could itself.

use super::operation::{Operation, OperationId, target_key};
use crate::access::{Access, predicate};
use crate::catalog::Object;
use crate::error::Error;
use crate::grants::{Privilege, Privileges};
use crate::principals::Caller;
use crate::snapshot::IndexSnapshot;
use crate::time::Millis;

/// What one operation allows its executor on one object.
pub(crate) struct Allowance<'a> {
    pub operation: &'a Operation,
    /// With the groups that it has now.
    opener: Caller,
    gives: Privileges,
}

/// The privileges that an executor has on an object only under an operation. An engine must see catalogs and schemas to
/// start at all. Creates and drops are asked of the opener by [`crate::access::WriteAccess`].
fn governed(object: Object<'_>) -> Privileges {
    let all = Privilege::WriteData.with_implied() | Privilege::WriteProperties.with_implied();
    if matches!(object, Object::Container(_)) {
        all.without(Privilege::Browse.into())
    } else {
        all
    }
}

/// An executor's open operations, or only the one that its request names.
fn counted<'a>(
    snapshot: &'a IndexSnapshot,
    executor: &Caller,
) -> impl Iterator<Item = &'a Operation> + use<'a> {
    let named = executor.named_operation;
    snapshot
        .operations_of(executor.id)
        .filter(move |one| named.is_none_or(|key| key == one.key))
}

/// Why an open operation allows nothing now, if it does not.
fn why_stopped(snapshot: &IndexSnapshot, operation: &Operation) -> Option<String> {
    if operation.lease_until.has_passed() {
        Some(format!(
            "The lease of operation {} has run out. Close it and open another",
            operation.id
        ))
    } else if snapshot
        .principal(operation.opener.id)
        .is_none_or(|opener| opener.disabled)
    {
        Some(format!(
            "Operation {} was opened by {}, who is disabled",
            operation.id, operation.opener.name
        ))
    } else {
        None
    }
}

/// The counted operations that are about an object, each with the most that it can allow there: first the one that has
/// it as a target, then those that have it as an input, and then those with no inputs.
fn covering<'a>(
    snapshot: &'a IndexSnapshot,
    executor: &Caller,
    object: Object<'_>,
) -> impl Iterator<Item = (&'a Operation, Privileges)> + use<'a> {
    let can_be_target =
        object.workspace() == executor.workspace && !matches!(object, Object::Container(_));
    let holder = can_be_target
        .then(|| snapshot.operation_on(executor.id, &target_key(&snapshot.path(object))))
        .flatten()
        .filter(|one| executor.named_operation.is_none_or(|key| key == one.key));
    let id = object.id();
    let by_input = counted(snapshot, executor).filter(move |one| one.inputs.contains(&id));
    // An opener that is an executor itself may read nothing but what it names.
    let by_opener = counted(snapshot, executor)
        .filter(|one| one.inputs.is_empty() && !snapshot.is_executor(one.opener.id));
    let reading = by_input
        .chain(by_opener)
        .map(|one| (one, Privilege::ReadData.with_implied()));
    holder
        .map(|one| (&**one, Privileges::ALL))
        .into_iter()
        .chain(reading)
}

fn allowances<'a, 'o>(
    snapshot: &'a IndexSnapshot,
    executor: &Caller,
    object: Object<'o>,
) -> impl Iterator<Item = Allowance<'a>> + use<'a, 'o> {
    let running = covering(snapshot, executor, object)
        .filter(|(one, _)| why_stopped(snapshot, one).is_none());
    running.map(move |(operation, most)| {
        let opener = snapshot.with_groups(operation.opener.clone());
        let gives = predicate::granted(snapshot, &opener, object) & most & governed(object);
        Allowance {
            operation,
            opener,
            gives,
        }
    })
}

/// The most that operations leave of a caller's grants on an object. For anyone but an executor, that is everything.
pub(crate) fn limit(snapshot: &IndexSnapshot, caller: &Caller, object: Object<'_>) -> Privileges {
    if !snapshot.is_executor(caller.id) {
        return Privileges::ALL;
    }
    let mut limit = Privileges::ALL.without(governed(object));
    for allowance in allowances(snapshot, caller, object) {
        limit |= allowance.gives;
        // Only the first can give more than reading.
        if limit.has(Privilege::ReadData) {
            break;
        }
    }
    limit
}

/// The operation by which an executor has a privilege on an object, if it needs one and has one.
pub(crate) fn allowance<'a>(
    snapshot: &'a IndexSnapshot,
    caller: &Caller,
    object: Object<'_>,
    privilege: Privilege,
) -> Option<Allowance<'a>> {
    let needs_one = snapshot.is_executor(caller.id) && governed(object).has(privilege);
    needs_one
        .then(|| allowances(snapshot, caller, object).find(|one| one.gives.has(privilege)))
        .flatten()
}

impl Allowance<'_> {
    /// When it ends unless it is renewed: with the lease, or before that with the opener's grants.
    pub fn end(
        &self,
        snapshot: &IndexSnapshot,
        object: Object<'_>,
        privilege: Privilege,
    ) -> Millis {
        let lease = self.operation.lease_until;
        predicate::granted_until(snapshot, &self.opener, object, privilege)
            .map_or(lease, |end| end.min(lease))
    }
}

impl<'a> Access<'a> {
    /// The same view for a request with this operation id in its header. If that is one of an executor's open
    /// operations, no other counts.
    #[must_use]
    pub fn labelled(mut self, label: Option<&'a OperationId>) -> Self {
        self.label = label;
        if let Some(label) = label.filter(|_| self.is_executor()) {
            let named = self
                .snapshot
                .operations_of(self.caller.id)
                .find(|one| one.id == *label);
            self.caller.named_operation = named.map(|one| one.key);
        }
        self
    }

    pub(crate) fn is_executor(&self) -> bool {
        self.snapshot.is_executor(self.caller.id)
    }

    /// The operation that the audit names for an executor's read: the one that allows it, or else the only one there is.
    pub(crate) fn operation_behind(
        &self,
        object: Object<'_>,
        privilege: Privilege,
    ) -> Option<&'a Operation> {
        if !self.is_executor() || matches!(object, Object::Container(_)) {
            return None;
        }
        let only = || {
            let mut all = counted(self.snapshot, &self.caller);
            all.next().filter(|_| all.next().is_none())
        };
        allowance(self.snapshot, &self.caller, object, privilege)
            .map(|one| one.operation)
            .or_else(only)
    }

    /// The refusal for an executor whose own grants would show it an object, and whose operations do not.
    ///
    /// It says what to do, and so shows that the object exists. While operations run, their users read the answer, so it
    /// is given only if one of them may see the object too.
    pub(crate) fn refusal_to_show(&self, object: Object<'_>) -> Option<Error> {
        let snapshot = &**self.snapshot;
        if !self.is_executor() || !predicate::visible_by_grants(snapshot, &self.caller, object) {
            return None;
        }
        let mut running = counted(snapshot, &self.caller)
            .filter(|one| why_stopped(snapshot, one).is_none())
            .peekable();
        let opener_sees = |operation: &Operation| {
            predicate::visible_by_grants(
                snapshot,
                &snapshot.with_groups(operation.opener.clone()),
                object,
            )
        };
        (running.peek().is_none() || running.any(opener_sees))
            .then(|| self.refusal_for_executor(object, Privilege::Browse))
    }

    /// Why an executor lacks a privilege that its own grants give, and what to do about that.
    pub(crate) fn refusal_for_executor(&self, object: Object<'_>, privilege: Privilege) -> Error {
        let snapshot = &**self.snapshot;
        let executor = &self.caller.name;
        let what = self.describe(object);
        let about_it =
            covering(snapshot, &self.caller, object).find(|(_, most)| most.has(privilege));
        Error::forbidden(match about_it {
            Some((operation, _)) => why_stopped(snapshot, operation).unwrap_or_else(|| {
                let Operation { opener, id, .. } = operation;
                format!(
                    "{} lacks {privilege} on {what}, and {executor} works for it under operation {id}",
                    opener.name
                )
            }),
            None => format!(
                "{executor} reads only under an open operation, and changes only the targets of an open operation. \
                 Open one with {executor} as its executor, and with {what} among its {}",
                if Privilege::ReadData.with_implied().has(privilege) {
                    "targets or inputs"
                } else {
                    "targets"
                },
            ),
        })
    }
}
