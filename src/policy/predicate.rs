//! The one predicate.

use super::roles;
use crate::model::{Caller, Level, Object, PrincipalId, Privilege, Privileges, Snapshot, State};

/// All that `caller` may do to `object`: by ownership or grant, on it or above it.
pub fn held(snapshot: &Snapshot, caller: &Caller, object: Object<'_>) -> Privileges {
    let mut held = Privileges::NONE;
    if object.workspace() != caller.workspace {
        return held;
    }
    for id in object.lineage() {
        let owner =
            if id == object.id() { Some(object.owner()) } else { snapshot.container(id).map(|c| c.owner) };
        for principal in principals(caller) {
            if owner == Some(principal) {
                held |= Privileges::ALL_BUT_REGISTER;
            }
            for name in snapshot.granted(id, principal) {
                held |= roles::expand(name);
            }
        }
    }
    if let Object::Dataset(dataset) = object
        && let Some(operation) = dataset.born_in.and_then(|key| snapshot.operation(key))
        && operation.executor == caller.id
    {
        held |= Privilege::WriteData.with_implied() | Privilege::WriteProperties.with_implied();
    }
    held
}

/// Whether `caller`, who holds `held` on `object`, may know that it exists.
///
/// A grant shows its object and the path down to it. A container also shows to whoever may create in it,
/// because engines check for a schema before they create a table.
pub(super) fn shows(snapshot: &Snapshot, caller: &Caller, object: Object<'_>, held: Privileges) -> bool {
    let by_privilege = match object {
        Object::Dataset(dataset) if dataset.state != State::Active => return false,
        Object::Dataset(_) => false,
        Object::Container(container) => match container.level {
            Level::Workspace => true,
            Level::Catalog => held.has(Privilege::Create) || held.has(Privilege::CreateNamespace),
            Level::Schema => held.has(Privilege::Create),
        },
    };
    object.workspace() == caller.workspace
        && (by_privilege
            || held.has(Privilege::Browse)
            || principals(caller).any(|principal| snapshot.footholds(principal, object).next().is_some()))
}

pub fn visible(snapshot: &Snapshot, caller: &Caller, object: Object<'_>) -> bool {
    shows(snapshot, caller, object, held(snapshot, caller, object))
}

pub(super) fn principals(caller: &Caller) -> impl Iterator<Item = PrincipalId> {
    std::iter::once(caller.id).chain(caller.groups.iter().copied())
}
