//! What an [`Access`] shows of a workspace's grants and owners. Listing them needs `MANAGE`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::named::{NamedGrant, Owner, Ownerships};
use super::privilege::{Grant, Privilege, Privileges};
use super::roles;
use crate::access::{Access, predicate};
use crate::catalog::{Container, Dataset, Level, Object};
use crate::error::{Error, Result};
use crate::principals::Principal;
use crate::snapshot::RecordWrite;
use crate::time::Time;

/// Whether a caller holds `MANAGE`, from the weakest answer to the strongest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Manages {
    No,
    Temporarily,
    Permanently,
}

impl<'a> Access<'a> {
    /// The grants on an object and on those above it, for a manager of the object.
    pub fn grants_reaching(&self, object: Object<'_>) -> Result<Vec<(Grant, NamedGrant)>> {
        self.require(object, Privilege::Manage)?;
        let grants = object.ancestry().flat_map(|id| self.snapshot.grants_on(id));
        Ok(self.with_names(grants))
    }

    /// The owners of an object and of those above it, for a manager of it.
    pub fn owners_reaching(&self, object: Object<'_>) -> Result<Vec<Owner>> {
        self.require(object, Privilege::Manage)?;

        let mut owners = Vec::new();
        for above in object.ancestry().filter_map(|id| self.snapshot.object(id)) {
            if let Some(owner) = self.owner_name(above) {
                owners.push(Owner {
                    principal: owner.to_owned(),
                    on: self.path(above).into(),
                });
            }
        }
        Ok(owners)
    }

    /// How much each principal owns. The list is empty unless the caller manages the workspace.
    pub fn ownerships(&self) -> Vec<Ownerships> {
        if !self.manages(self.workspace.id) {
            return Vec::new();
        }

        let mut by_owner = BTreeMap::<&str, (i64, Object<'_>)>::new();
        for object in self.snapshot.walk(self.workspace.into()) {
            let Some(owner) = self.owner_name(object) else {
                continue;
            };
            let (count, highest) = by_owner.entry(owner).or_insert((0, object));
            *count += 1;
            if object.ancestry().count() < highest.ancestry().count() {
                *highest = object;
            }
        }

        by_owner
            .into_iter()
            .map(|(owner, (count, highest))| Ownerships {
                principal: owner.to_owned(),
                count,
                first: self.path(highest).into(),
            })
            .collect()
    }

    /// All grants in the workspace but those on dropped datasets, for a manager of it. The keys
    /// have no expiry.
    pub fn all_grants(&self) -> Result<BTreeMap<Grant, NamedGrant>> {
        self.require(self.workspace, Privilege::Manage)?;
        let grants = self
            .snapshot
            .walk(self.workspace.into())
            .flat_map(|object| self.snapshot.grants_on(object.id()));
        Ok(grants
            .filter_map(|grant| Some((grant.with_expiry(None), self.named(&grant)?)))
            .collect())
    }

    /// The grants that an undrop or a rebuild would bring back, each under the name that its
    /// dataset had.
    pub fn grants_on_dropped(&self) -> Result<Vec<(Grant, NamedGrant)>> {
        self.require(self.workspace, Privilege::Manage)?;
        let datasets = self
            .snapshot
            .datasets()
            .filter(|dataset| dataset.workspace == self.workspace.id);
        let dropped = datasets.filter(|dataset| !dataset.lifecycle.holds_name());
        let grants = dropped.flat_map(|dataset| self.snapshot.grants_on(dataset.id));
        Ok(self.with_names(grants))
    }

    /// Counts the grants on a dataset that the caller manages.
    pub fn grant_count(&self, dataset: &Dataset) -> usize {
        self.snapshot.grants_on(dataset.id).count()
    }

    /// A grant by names. `None` if its object or its principal is gone.
    fn named(&self, grant: &Grant) -> Option<NamedGrant> {
        let object = self.snapshot.object(grant.object)?;
        let principal = self.principal_name(grant.principal)?;
        let on = self.snapshot.path(object);
        Some(NamedGrant {
            expires_at: grant.expires_at.map(Time),
            ..NamedGrant::new(principal, &*grant.privilege, on.into())
        })
    }

    /// Pairs each grant with its form by names, and leaves out those that have none.
    fn with_names(&self, grants: impl Iterator<Item = Grant>) -> Vec<(Grant, NamedGrant)> {
        grants
            .filter_map(|grant| self.named(&grant).map(|named| (grant, named)))
            .collect()
    }

    /// Each grantee's privileges on a dataset that is listed in `schema`. A caller who does not
    /// manage the dataset sees only its own and its groups'.
    ///
    /// The value is the level of the nearest container whose grant gives the privilege, or `None`
    /// for a grant on the dataset itself.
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
        let ceiling = predicate::ceiling(self.snapshot, &self.caller, dataset.into());

        // This goes from the workspace down, so a nearer grant overwrites a farther one.
        let mut nearest = BTreeMap::new();
        for id in granted_on.ancestry() {
            let level = self.snapshot.container(id).map(|container| container.level);
            let mut add = |grant: &Grant| {
                let grantee = self.principal_name(grant.principal).unwrap_or_default();
                for privilege in (roles::expand(&grant.privilege) & ceiling).iter() {
                    nearest.insert((grantee, privilege), level);
                }
            };

            if manages {
                for grant in self.snapshot.grants_on(id) {
                    add(&grant);
                }
            } else {
                for own in predicate::principals(&self.caller) {
                    self.snapshot.granted(id, own).for_each(&mut add);
                }
            }
        }
        nearest
    }

    /// A warning for a grant that would not do what it seems to.
    pub fn grant_warning(&self, grant: &Grant, grantee: &Principal) -> Option<String> {
        let object = self.snapshot.object(grant.object)?;
        let privilege = &grant.privilege;
        let gives_any_of =
            |possible| roles::without_implied(privilege) & possible != Privileges::NONE;

        if !gives_any_of(roles::meaningful_on(object.kind())) {
            Some(format!("{privilege} means nothing on a {}", object.kind()))
        } else if !gives_any_of(predicate::ceiling(self.snapshot, &self.caller, object)) {
            Some(format!(
                "a share is read-only, so {privilege} gives no more than reading it"
            ))
        } else if grantee.disabled {
            Some(format!("{} is disabled", grantee.name))
        } else if grantee.is_local_group() && grantee.members.is_empty() {
            Some(format!("{} has no members", grantee.name))
        } else {
            None
        }
    }

    /// Refuses writes that take the caller's `MANAGE` on the workspace away, or make it expire. A
    /// workspace whose last manager steps down can be recovered only by someone who can open the
    /// Index.
    pub fn refuse_lockout(&self, writes: &[RecordWrite]) -> Result<()> {
        let before = self.workspace_manage();
        #[expect(
            clippy::redundant_closure_for_method_calls,
            reason = "it must take any lifetime"
        )]
        let after = self.with_writes(writes, |access| access.workspace_manage());
        if after < before {
            return Err(Error::bad_request(format!(
                "This would take MANAGE on the workspace from {}, who is asking. Keep that grant, \
                 or ask another manager",
                self.caller.name
            )));
        }
        Ok(())
    }

    /// How the caller manages the workspace, with the groups that it has in this snapshot.
    fn workspace_manage(&self) -> Manages {
        let caller = self.snapshot.with_groups(self.caller.clone());
        let workspace = self.workspace.into();
        if !predicate::held(self.snapshot, &caller, workspace).has(Privilege::Manage) {
            return Manages::No;
        }
        match predicate::held_until(self.snapshot, &caller, workspace, Privilege::Manage) {
            Some(_) => Manages::Temporarily,
            None => Manages::Permanently,
        }
    }
}
