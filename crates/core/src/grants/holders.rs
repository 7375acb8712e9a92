//! The predicate the other way round: all who hold a privilege on an object, and all that one principal holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::privilege::Privilege;
use super::reasons::{Holder, Reached};
use crate::access::Access;
use crate::access::predicate::{self, Source};
use crate::catalog::Object;
use crate::error::Result;
use crate::principals::{Caller, Principal};
use crate::time::Time;

impl<'a> Access<'a> {
    /// All whose grants or ownerships may reach an object, by name. A local group comes with each of its members.
    fn candidates(&self, object: Object<'a>) -> Result<impl Iterator<Item = &'a Arc<Principal>>> {
        self.require(self.granted_on(object), Privilege::Manage)?;
        let snapshot = self.snapshot;
        let mut places = vec![object];
        let mut ids = BTreeSet::new();
        if let Object::Dataset(dataset) = object {
            places.extend(
                snapshot
                    .receiving(self.workspace.id, dataset)
                    .map(Object::from),
            );
            ids.extend(
                dataset
                    .created_under
                    .and_then(|key| snapshot.operation(key))
                    .map(|open| open.executor),
            );
        }
        for above in places
            .into_iter()
            .flat_map(Object::ancestry)
            .filter_map(|id| snapshot.object(id))
        {
            ids.extend(
                snapshot
                    .grants_on(above.id())
                    .map(|grant| grant.principal)
                    .chain([above.owner()]),
            );
        }
        let named = ids.iter().filter_map(|id| self.principal(*id));
        let members = named
            .clone()
            .flat_map(|group| &group.members)
            .filter_map(|id| self.principal(*id));
        let candidates: BTreeMap<_, _> = named.chain(members).map(|one| (&one.name, one)).collect();
        Ok(candidates.into_values())
    }

    /// The names of the executors whose grants give a privilege on an object, and whose operations do not just now.
    pub fn idle_executors(&self, object: Object<'a>, privilege: Privilege) -> Result<Vec<String>> {
        let is_idle = |principal: &&Arc<Principal>| {
            let subject = self.snapshot.with_groups(Caller::from(&***principal));
            predicate::granted(self.snapshot, &subject, object).has(privilege)
                && !predicate::held(self.snapshot, &subject, object).has(privilege)
        };
        let executors = self.candidates(object)?.filter(|one| one.require_operation);
        Ok(executors
            .filter(is_idle)
            .map(|one| one.name.to_string())
            .collect())
    }

    /// All who hold a privilege on an object, in the order of their names, for a manager of the object.
    pub fn holders(
        &self,
        object: Object<'a>,
        privilege: Privilege,
    ) -> Result<impl Iterator<Item = Holder>> {
        let snapshot = self.snapshot;
        Ok(self.candidates(object)?.filter_map(move |principal| {
            let subject = snapshot.with_groups(Caller::from(&**principal));
            predicate::held(snapshot, &subject, object)
                .has(privilege)
                .then(|| Holder {
                    principal: principal.name.to_string(),
                    kind: principal.kind,
                    disabled: principal.disabled,
                    expires_at: predicate::held_until(snapshot, &subject, object, privilege)
                        .map(Time),
                    because: self.reasons(&subject, object, privilege),
                })
        }))
    }

    /// The grants and ownerships of `subject` and its groups, for a manager of the workspace. What one of them owns
    /// inside a container that it owns too is left out.
    pub fn reach(&self, subject: &Caller) -> Result<impl Iterator<Item = Reached>> {
        self.require(self.workspace, Privilege::Manage)?;
        let snapshot = self.snapshot;
        let held = predicate::principals(subject).flat_map(move |holder| {
            let paths = snapshot.holdings(holder, self.workspace.into());
            paths.filter_map(move |path| {
                Some((holder, snapshot.object_at(self.workspace.id, path)?))
            })
        });
        Ok(held.flat_map(move |(by, object)| {
            let highest = object.ancestry().find(|id| {
                snapshot
                    .object(*id)
                    .is_some_and(|above| above.owner() == by)
            });
            let owned = highest
                .filter(|id| *id == object.id())
                .map(|of| Source::Ownership { of, by });
            let sources = owned
                .into_iter()
                .chain(snapshot.granted(object.id(), by).map(Source::Grant));
            sources.map(move |source| Reached {
                reason: self.reason(subject, object, source),
                kind: object.kind(),
            })
        }))
    }
}
