//! The predicate the other way round: all who hold a privilege on an object, and all that one principal holds.

use std::collections::{BTreeMap, BTreeSet};

use super::Access;
use super::predicate::{self, Source};
use crate::model::{Caller, Object, Privilege, Result};
use crate::wire::admin::{Holder, Reached, Time};

impl<'a> Access<'a> {
    /// In the order of their names, for a manager of the object. A local group comes with each of its members.
    pub fn holders(&self, object: Object<'a>, privilege: Privilege) -> Result<impl Iterator<Item = Holder>> {
        self.require(self.granted_on(object), Privilege::Manage)?;
        let (snapshot, mut places, mut ids) = (self.snapshot, vec![object], BTreeSet::new());
        if let Object::Dataset(dataset) = object {
            places.extend(snapshot.receiving(self.workspace.id, dataset).map(Object::from));
            ids.extend(
                dataset.created_under.and_then(|key| snapshot.operation(key)).map(|open| open.executor),
            );
        }
        for above in places.into_iter().flat_map(Object::ancestry).filter_map(|id| snapshot.object(id)) {
            ids.extend(snapshot.grants_on(above.id()).map(|grant| grant.principal).chain([above.owner()]));
        }
        let named = ids.iter().filter_map(|id| self.principal(*id));
        let members = named.clone().flat_map(|group| &group.members).filter_map(|id| self.principal(*id));
        let candidates: BTreeMap<_, _> = named.chain(members).map(|one| (&one.name, one)).collect();
        Ok(candidates.into_values().filter_map(move |principal| {
            let subject = snapshot.with_groups(Caller::from(&**principal));
            let because = self.reasons(&subject, object, privilege);
            (!because.is_empty()).then(|| Holder {
                principal: principal.name.to_string(),
                kind: principal.kind,
                disabled: principal.disabled,
                expires_at: predicate::held_until(snapshot, &subject, object, privilege).map(Time),
                because,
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
            paths.filter_map(move |path| Some((holder, snapshot.object_at(self.workspace.id, path)?)))
        });
        Ok(held.flat_map(move |(by, object)| {
            let highest =
                object.ancestry().find(|id| snapshot.object(*id).is_some_and(|above| above.owner() == by));
            let owned = highest.filter(|id| *id == object.id()).map(|of| Source::Ownership { of, by });
            let sources = owned.into_iter().chain(snapshot.granted(object.id(), by).map(Source::Grant));
            sources.map(move |source| Reached {
                reason: self.reason(subject, object, source),
                kind: object.kind(),
            })
        }))
    }
}
