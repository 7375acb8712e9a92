//! A workspace's principals and grants. A method that lists them refuses a caller who does not manage them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Access, predicate, roles};
use crate::model::{
    Caller, Change, Container, Dataset, Error, Grant, IndexSnapshot, Level, Object, Principal, PrincipalId,
    Privilege, Result,
};
use crate::wire::admin::{NamedGrant, Owner, Ownerships};

impl<'a> Access<'a> {
    pub fn principal_named(&self, name: &str) -> Option<&'a Arc<Principal>> {
        self.snapshot.principal_named(self.workspace.id, name)
    }

    /// Its name, unless it is someone in another workspace.
    pub fn principal_name(&self, id: PrincipalId) -> Option<&'a str> {
        let own = self.snapshot.principal(id).filter(|principal| principal.workspace == self.workspace.id);
        own.map(|principal| &*principal.name)
    }

    pub fn principals(&self) -> Result<impl Iterator<Item = &'a Arc<Principal>>> {
        self.require(self.workspace, Privilege::Manage)?;
        Ok(self.snapshot.principals(self.workspace.id))
    }

    /// The record that a user needs before it owns anything, if it has none yet.
    pub fn record_of(&self, caller: &Caller) -> Result<Vec<Change>> {
        match self.snapshot.principal(caller.id) {
            Some(_) => Ok(Vec::new()),
            None => Ok(vec![Principal::new(caller.workspace, &caller.name)?.into()]),
        }
    }

    /// The grants that reach an object: those above it, and its own.
    pub fn grants_reaching(&self, object: Object<'_>) -> Result<Vec<(Grant, NamedGrant)>> {
        self.require(object, Privilege::Manage)?;
        let grants = object.ancestry().flat_map(|id| self.snapshot.grants_on(id));
        Ok(grants.filter_map(|grant| self.named(&grant).map(|named| (grant, named))).collect())
    }

    /// The owners of an object and of those above it, for a manager of it.
    pub fn owners_reaching(&self, object: Object<'_>) -> Result<Vec<Owner>> {
        self.require(object, Privilege::Manage)?;
        let owner = |above: Object<'_>| {
            Some(Owner { principal: self.owner(above)?.to_owned(), on: self.path(above).into() })
        };
        Ok(object.ancestry().filter_map(|id| self.snapshot.object(id)).filter_map(owner).collect())
    }

    /// What each principal owns, for a manager of the workspace.
    pub fn ownerships(&self) -> Vec<Ownerships> {
        let mut tally = BTreeMap::<&str, (i64, Object<'_>)>::new();
        let is_manager = self.manages(self.workspace.id);
        for object in self.snapshot.walk(self.workspace.into()).take_while(|_| is_manager) {
            let Some(owner) = self.owner(object) else { continue };
            let (count, first) = tally.entry(owner).or_insert((0, object));
            *count += 1;
            *first = std::cmp::min_by_key(*first, object, |one| one.ancestry().count());
        }
        let summary = |(owner, (count, first)): (&str, _)| Ownerships {
            principal: owner.to_owned(),
            count,
            first: self.path(first).into(),
        };
        tally.into_iter().map(summary).collect()
    }

    /// All of the workspace's, less those on dropped datasets. Those come back with an undrop, and are never pruned.
    pub fn all_grants(&self) -> Result<BTreeMap<Grant, NamedGrant>> {
        self.require(self.workspace, Privilege::Manage)?;
        let grants =
            self.snapshot.walk(self.workspace.into()).flat_map(|object| self.snapshot.grants_on(object.id()));
        Ok(grants.filter_map(|grant| self.named(&grant).map(|named| (grant, named))).collect())
    }

    fn named(&self, grant: &Grant) -> Option<NamedGrant> {
        let on = self.snapshot.path(self.snapshot.object(grant.object)?);
        Some(NamedGrant::new(self.principal_name(grant.principal)?, &*grant.privilege, on.into()))
    }

    /// Each grantee's privileges on a dataset that shows in `schema`, with the level of the nearest container whose
    /// grant gives it, or none for a grant on the dataset. A caller who does not manage it sees its own and its groups'.
    pub fn privileges_on(
        &self,
        schema: &Arc<Container>,
        dataset: &Arc<Dataset>,
    ) -> BTreeMap<(&'a str, Privilege), Option<Level>> {
        let granted_on: Object<'_> =
            if dataset.workspace == schema.workspace { dataset.into() } else { schema.into() };
        let manages = self.held(granted_on).has(Privilege::Manage);
        let most = predicate::ceiling(self.snapshot, &self.caller, dataset.into());
        let mut nearest = BTreeMap::new();
        for id in granted_on.ancestry() {
            let level = self.snapshot.container(id).map(|container| container.level);
            let mut add = |principal, name: &str| {
                let grantee = self.principal_name(principal).unwrap_or_default();
                nearest.extend(
                    (roles::expand(name) & most).iter().map(|privilege| ((grantee, privilege), level)),
                );
            };
            if manages {
                self.snapshot.grants_on(id).for_each(|grant| add(grant.principal, &grant.privilege));
            } else {
                for own in predicate::principals(&self.caller) {
                    self.snapshot.granted(id, own).iter().for_each(|name| add(own, name));
                }
            }
        }
        nearest
    }

    /// A workspace whose last manager steps down can be recovered only by someone who can open the Index.
    pub fn refuse_lockout(&self, changes: &[Change]) -> Result<()> {
        let mut after = IndexSnapshot::clone(self.snapshot);
        for change in changes {
            after.apply(change.clone());
        }
        let manages =
            |snapshot| predicate::held(snapshot, &self.caller, self.workspace.into()).has(Privilege::Manage);
        if manages(self.snapshot) && !manages(&after) {
            return Err(Error::bad_request(format!(
                "This would take MANAGE on the workspace from {}, who is asking. Keep that grant, or ask another manager",
                self.caller.name
            )));
        }
        Ok(())
    }
}
