//! A workspace's principals and grants. A method that lists them refuses a caller who does not manage them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::named::{NamedGrant, Owner, Ownerships};
use super::privilege::{Grant, Privilege, Privileges};
use super::roles;
use crate::access::{Access, predicate};
use crate::catalog::{Container, Dataset, Level, Object, PrincipalId};
use crate::error::{Error, ErrorKind, Result};
use crate::principals::{Caller, Principal, PrincipalKind};
use crate::snapshot::RecordWrite;
use crate::time::Time;

impl<'a> Access<'a> {
    pub fn principal_named(&self, name: &str) -> Option<&'a Arc<Principal>> {
        self.snapshot.principal_named(self.workspace.id, name)
    }

    /// Unless it is someone in another workspace.
    pub fn principal(&self, id: PrincipalId) -> Option<&'a Arc<Principal>> {
        self.snapshot
            .principal(id)
            .filter(|principal| principal.workspace == self.workspace.id)
    }

    pub fn principal_name(&self, id: PrincipalId) -> Option<&'a str> {
        self.principal(id).map(|principal| &*principal.name)
    }

    /// Sorted.
    pub fn principal_names(&self, ids: &[PrincipalId]) -> Vec<String> {
        let mut names: Vec<_> = ids
            .iter()
            .filter_map(|id| self.principal_name(*id))
            .map(str::to_owned)
            .collect();
        names.sort();
        names
    }

    /// Someone who is not asking, with its local groups. Only a token says which of an issuer's it is in, so those are
    /// `assumed`. A group that no token could put it in is refused.
    pub fn as_member_of(&self, mut subject: Caller, assumed: &[Arc<Principal>]) -> Result<Caller> {
        let issuer = Principal::new(subject.workspace, &subject.name)?
            .issuer()
            .map(str::to_owned);
        for group in assumed {
            let why = match group.issuer() {
                _ if group.kind != PrincipalKind::Group => "that is not a group",
                None => "icefront keeps that group's members, and counts them unasked",
                Some(_) if issuer.is_none() => "only an issuer's users are in its groups",
                Some(other) if issuer.as_deref() != Some(other) => "that is another issuer's group",
                Some(_) => {
                    subject.groups.push(group.id);
                    continue;
                }
            };
            return Err(Error::bad_request(format!(
                "{} cannot be taken to be in {}: {why}",
                subject.name, group.name
            )));
        }
        subject.groups.sort();
        subject.groups.dedup();
        Ok(self.snapshot.with_groups(subject))
    }

    pub fn principals(&self) -> Result<impl Iterator<Item = &'a Arc<Principal>>> {
        self.require(self.workspace, Privilege::Manage)?;
        Ok(self.snapshot.principals(self.workspace.id))
    }

    /// The record that a user needs before it owns anything, if it has none yet.
    pub fn record_of(&self, caller: &Caller) -> Result<Vec<RecordWrite>> {
        match self.snapshot.principal(caller.id) {
            Some(_) => Ok(Vec::new()),
            None => Ok(vec![Principal::new(caller.workspace, &caller.name)?.into()]),
        }
    }

    /// The grants that reach an object: those above it, and its own.
    pub fn grants_reaching(&self, object: Object<'_>) -> Result<Vec<(Grant, NamedGrant)>> {
        self.require(object, Privilege::Manage)?;
        let grants = object.ancestry().flat_map(|id| self.snapshot.grants_on(id));
        Ok(grants
            .filter_map(|grant| self.named(&grant).map(|named| (grant, named)))
            .collect())
    }

    /// The owners of an object and of those above it, for a manager of it.
    pub fn owners_reaching(&self, object: Object<'_>) -> Result<Vec<Owner>> {
        self.require(object, Privilege::Manage)?;
        let owner = |above: Object<'_>| {
            Some(Owner {
                principal: self.owner(above)?.to_owned(),
                on: self.path(above).into(),
            })
        };
        Ok(object
            .ancestry()
            .filter_map(|id| self.snapshot.object(id))
            .filter_map(owner)
            .collect())
    }

    /// What each principal owns, for a manager of the workspace.
    pub fn ownerships(&self) -> Vec<Ownerships> {
        let mut tally = BTreeMap::<&str, (i64, Object<'_>)>::new();
        let is_manager = self.manages(self.workspace.id);
        for object in self
            .snapshot
            .walk(self.workspace.into())
            .take_while(|_| is_manager)
        {
            let Some(owner) = self.owner(object) else {
                continue;
            };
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

    /// All of the workspace's, less those on dropped datasets. The keys have no ends.
    pub fn all_grants(&self) -> Result<BTreeMap<Grant, NamedGrant>> {
        self.require(self.workspace, Privilege::Manage)?;
        let grants = self
            .snapshot
            .walk(self.workspace.into())
            .flat_map(|object| self.snapshot.grants_on(object.id()));
        Ok(grants
            .filter_map(|grant| Some((grant.until(None), self.named(&grant)?)))
            .collect())
    }

    /// Those that an undrop or a rebuild would bring back, each under the name that its dataset had.
    pub fn grants_on_dropped(&self) -> Result<Vec<(Grant, NamedGrant)>> {
        self.require(self.workspace, Privilege::Manage)?;
        let datasets = self
            .snapshot
            .datasets()
            .filter(|dataset| dataset.workspace == self.workspace.id);
        let dropped = datasets.filter(|dataset| !dataset.lifecycle.holds_name());
        let grants = dropped.flat_map(|dataset| self.snapshot.grants_on(dataset.id));
        Ok(grants
            .filter_map(|grant| self.named(&grant).map(|named| (grant, named)))
            .collect())
    }

    fn named(&self, grant: &Grant) -> Option<NamedGrant> {
        let on = self.snapshot.path(self.snapshot.object(grant.object)?);
        let named = NamedGrant::new(
            self.principal_name(grant.principal)?,
            &*grant.privilege,
            on.into(),
        );
        Some(NamedGrant {
            expires_at: grant.expires_at.map(Time),
            ..named
        })
    }

    /// Each grantee's privileges on a dataset that shows in `schema`, with the level of the nearest container whose
    /// grant gives it, or none for a grant on the dataset. A caller who does not manage it sees its own and its groups'.
    pub fn privileges_on(
        &self,
        schema: &Arc<Container>,
        dataset: &Arc<Dataset>,
    ) -> BTreeMap<(&'a str, Privilege), Option<Level>> {
        let granted_on: Object<'_> = if dataset.workspace == schema.workspace {
            dataset.into()
        } else {
            schema.into()
        };
        let manages = self.held(granted_on).has(Privilege::Manage);
        let most = predicate::ceiling(self.snapshot, &self.caller, dataset.into());
        let mut nearest = BTreeMap::new();
        for id in granted_on.ancestry() {
            let level = self.snapshot.container(id).map(|container| container.level);
            let mut add = |principal, name: &str| {
                let grantee = self.principal_name(principal).unwrap_or_default();
                nearest.extend(
                    (roles::expand(name) & most)
                        .iter()
                        .map(|privilege| ((grantee, privilege), level)),
                );
            };
            if manages {
                self.snapshot
                    .grants_on(id)
                    .for_each(|grant| add(grant.principal, &grant.privilege));
            } else {
                for own in predicate::principals(&self.caller) {
                    self.snapshot
                        .granted(id, own)
                        .for_each(|grant| add(own, &grant.privilege));
                }
            }
        }
        nearest
    }

    /// Why a grant would not do what it seems to, if it would not.
    pub fn doubt_about(&self, grant: &Grant, grantee: &Principal) -> Option<String> {
        let object = self.snapshot.object(grant.object)?;
        let gives_any = |possible| roles::essence(&grant.privilege) & possible != Privileges::NONE;
        let Principal { name, .. } = grantee;
        Some(if !gives_any(roles::meaningful_on(object.kind())) {
            format!("{} means nothing on a {}", grant.privilege, object.kind())
        } else if !gives_any(predicate::ceiling(self.snapshot, &self.caller, object)) {
            format!(
                "a share is read-only, so {} gives no more than reading it",
                grant.privilege
            )
        } else if grantee.disabled {
            format!("{name} is disabled")
        } else if grantee.is_local_group() && grantee.members.is_empty() {
            format!("{name} has no members")
        } else {
            return None;
        })
    }

    /// The changes that remove local groups. What one owned would be left with no owner, so it must own nothing.
    pub fn removal_of_groups(&self, groups: &[&Principal]) -> Result<Vec<RecordWrite>> {
        for group in groups {
            let held = self.snapshot.holdings(group.id, self.workspace.into());
            let mut held = held.filter_map(|path| self.snapshot.object_at(self.workspace.id, path));
            if let Some(owned) = held.find(|object| object.owner() == group.id) {
                let owns = format!(
                    "{} owns the {}. Give that another owner first",
                    group.name,
                    self.describe(owned)
                );
                return Err(ErrorKind::Conflict.with(owns));
            }
        }
        Ok(self.snapshot.removal_of_groups(
            self.workspace.id,
            &groups.iter().map(|group| group.id).collect(),
        ))
    }

    /// A workspace whose last manager steps down can be recovered only by someone who can open the Index.
    pub fn refuse_lockout(&self, changes: &[RecordWrite]) -> Result<()> {
        // Whether it manages the workspace, and whether that lasts.
        let standing = |access: &Access<'_>| {
            let caller = access.snapshot.with_groups(self.caller.clone());
            let workspace = self.workspace.into();
            let manages =
                predicate::held(access.snapshot, &caller, workspace).has(Privilege::Manage);
            (
                manages,
                manages
                    && predicate::held_until(
                        access.snapshot,
                        &caller,
                        workspace,
                        Privilege::Manage,
                    )
                    .is_none(),
            )
        };
        if self.after(changes, standing) < standing(self) {
            return Err(Error::bad_request(format!(
                "This would take MANAGE on the workspace from {}, who is asking. Keep that grant, or ask another manager",
                self.caller.name
            )));
        }
        Ok(())
    }
}
