//! Reverse look-ups of the predicate: who holds a privilege on an object, and what one principal
//! holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::privilege::Privilege;
use super::reasons::{Holder, Reached};
use crate::access::predicate::Source;
use crate::access::{Access, predicate};
use crate::catalog::{Object, ObjectId, PrincipalId};
use crate::error::Result;
use crate::principals::{Caller, Principal};
use crate::time::Time;

impl<'a> Access<'a> {
    /// The principals whose grants or ownerships may reach an object, with the members of those
    /// that are local groups, in the order of their names. Requires `MANAGE`.
    fn candidates(&self, object: Object<'a>) -> Result<impl Iterator<Item = &'a Arc<Principal>>> {
        self.require(self.granted_on(object), Privilege::Manage)?;
        let snapshot = self.snapshot;

        let mut ids = BTreeSet::new();
        let mut reached: Vec<_> = object.ancestry().collect();
        if let Object::Dataset(dataset) = object {
            for schema in snapshot.receiving_schemas(self.workspace.id, dataset) {
                reached.extend(Object::from(schema).ancestry());
            }
            if let Some(operation) = dataset
                .created_under
                .and_then(|key| snapshot.operation(key))
            {
                ids.insert(operation.executor);
            }
        }
        for above in reached.into_iter().filter_map(|id| snapshot.object(id)) {
            ids.insert(above.owner());
            ids.extend(snapshot.grants_on(above.id()).map(|grant| grant.principal));
        }

        let mut by_name = BTreeMap::new();
        for principal in ids.into_iter().filter_map(|id| self.principal(id)) {
            by_name.insert(&principal.name, principal);
            for member in principal
                .members
                .iter()
                .filter_map(|id| self.principal(*id))
            {
                by_name.insert(&member.name, member);
            }
        }
        Ok(by_name.into_values())
    }

    /// The names of the executors whose grants give a privilege on an object, and whose operations
    /// do not just now.
    pub fn idle_executors(&self, object: Object<'a>, privilege: Privilege) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for principal in self.candidates(object)? {
            if !principal.require_operation {
                continue;
            }
            let executor = self.snapshot.caller_for(principal);
            if predicate::granted(self.snapshot, &executor, object).has(privilege)
                && !predicate::held(self.snapshot, &executor, object).has(privilege)
            {
                names.push(principal.name.to_string());
            }
        }
        Ok(names)
    }

    /// The principals that hold a privilege on an object, in the order of their names, for a
    /// manager of the object.
    pub fn holders(
        &self,
        object: Object<'a>,
        privilege: Privilege,
    ) -> Result<impl Iterator<Item = Holder>> {
        let snapshot = self.snapshot;
        let candidates = self.candidates(object)?;

        Ok(candidates.filter_map(move |principal| {
            let subject = snapshot.caller_for(principal);
            if !self.usable_by(&subject, object).has(privilege) {
                return None;
            }
            let until = predicate::held_until(snapshot, &subject, object, privilege);
            Some(Holder {
                principal: principal.name.to_string(),
                kind: principal.kind,
                disabled: principal.disabled,
                restricted: snapshot.restricts(&subject, object),
                expires_at: until.map(Time),
                because: self.reasons(&subject, object, privilege),
            })
        }))
    }

    /// The grants and ownerships of `subject` and its groups, for a manager of the workspace. An
    /// ownership inside a container with the same owner is left out.
    pub fn holdings_of(&self, subject: &Caller) -> Result<impl Iterator<Item = Reached>> {
        self.require(self.workspace, Privilege::Manage)?;
        let snapshot = self.snapshot;

        let holdings = predicate::principals(subject).flat_map(move |holder| {
            snapshot
                .holdings(holder, self.workspace.into())
                .filter_map(|path| snapshot.object_at(self.workspace.id, path))
                .map(move |object| (holder, object))
        });
        Ok(holdings.flat_map(move |(holder, object)| {
            self.sources_on(object, holder).map(move |source| Reached {
                reason: self.reason(subject, object, source),
                kind: object.kind(),
            })
        }))
    }

    /// One principal's grants on exactly this object, after its ownership of the object if it owns
    /// nothing above.
    fn sources_on(
        &self,
        object: Object<'_>,
        holder: PrincipalId,
    ) -> impl Iterator<Item = Source<'a>> + use<'a> {
        let snapshot = self.snapshot;
        let id = object.id();
        let is_owned = |id: &ObjectId| {
            snapshot
                .object(*id)
                .is_some_and(|above| above.owner() == holder)
        };
        let is_highest_owned = object.ancestry().find(is_owned) == Some(id);

        let ownership = is_highest_owned.then_some(Source::Ownership { of: id, by: holder });
        let grants = snapshot.granted(id, holder).map(Source::Grant);
        ownership.into_iter().chain(grants)
    }
}
