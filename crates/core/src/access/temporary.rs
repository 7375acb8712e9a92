//! What a temporary manager may store: one whose `MANAGE` comes only from grants and memberships that end.
//!
//! The grants and memberships that it gives end with its `MANAGE`. Any other way to give access has no end, and is refused.

use std::sync::Arc;

use super::predicate;
use super::view::Access;
use crate::catalog::{Dataset, Object, PrincipalId};
use crate::error::{Error, Result};
use crate::grants::{Grant, Privilege, roles};
use crate::operations::target_key;
use crate::principals::{Caller, Principal};
use crate::resources::ResourceKind;
use crate::rules::Rule;
use crate::shares::Share;
use crate::snapshot::RecordWrite;
use crate::time::Millis;

/// The end of something that is asked for until `asked`, by a manager until `limit`. `None` is no end. What was there
/// already until `had` is not cut short for the manager's sake.
fn bounded(asked: Option<Millis>, limit: Millis, had: Millis) -> Option<Millis> {
    let latest = limit.max(had);
    if latest == FOR_GOOD {
        asked
    } else {
        Some(asked.map_or(latest, |asked| asked.min(latest)))
    }
}

const FOR_GOOD: Millis = Millis(i64::MAX);
const NOT_AT_ALL: Millis = Millis(0);

impl Access<'_> {
    /// A plan's changes as they may be stored. Every plan comes through here, so that no route can forget it.
    pub fn bound_by_manage(&self, changes: Vec<RecordWrite>) -> Result<Vec<RecordWrite>> {
        let used_manage = || {
            self.decisions
                .borrow()
                .iter()
                .any(|one| one.privilege == Some(Privilege::Manage))
        };
        if !self.snapshot.has_access_that_ends() || !used_manage() {
            return Ok(changes);
        }
        // A dataset that takes or leaves a name brings along the owner, grants, rules and shares that were there.
        let only_carries = changes.iter().any(|change| match change {
            RecordWrite::Dataset(new) => self.snapshot.dataset(new.id).is_none_or(|old| {
                (old.schema, &old.name, &old.lifecycle) != (new.schema, &new.name, &new.lifecycle)
            }),
            _ => false,
        });
        let bound = |change: RecordWrite| {
            match &change {
                RecordWrite::Dataset(new) if only_carries => self.check_move(new)?,
                _ if only_carries => {}
                RecordWrite::Grant(grant) => return Ok(self.bound_grant(grant).into()),
                RecordWrite::Principal(new) => {
                    self.check_principal(new)?;
                    return Ok(self.bound_members(Principal::clone(new)).into());
                }
                RecordWrite::Container(new) => self.check_owner(new.into())?,
                RecordWrite::Dataset(new) => self.check_owner(new.into())?,
                RecordWrite::Resource(new) => self.check_owner(new.into())?,
                RecordWrite::Rule(new) => self.check_exceptions(new)?,
                RecordWrite::Share(new) => self.check_share(new)?,
                _ => {}
            }
            Ok(change)
        };
        changes.into_iter().map(bound).collect()
    }

    /// A grant with the end that the caller can give it.
    pub fn bound_grant(&self, grant: &Grant) -> Grant {
        let needs_workspace = roles::expand(&grant.privilege).has(Privilege::Register);
        let managed = self.snapshot.object(grant.object).into_iter();
        let managed = managed.chain(needs_workspace.then_some(self.workspace.into()));
        let limit = managed
            .filter_map(|object| self.held_until(object, Privilege::Manage))
            .min();
        let had = self
            .snapshot
            .stored_grant(grant)
            .map_or(NOT_AT_ALL, |old| old.expires_at.unwrap_or(FOR_GOOD));
        grant.until(bounded(grant.expires_at, limit.unwrap_or(FOR_GOOD), had))
    }

    /// A group with the ends that the caller can give its members.
    pub fn bound_members(&self, group: Principal) -> Principal {
        let Some(limit) = self.held_until(self.workspace, Privilege::Manage) else {
            return group;
        };
        let old = self.snapshot.principal(group.id);
        let end = |member: &PrincipalId| {
            let old = old.filter(|old| old.members.binary_search(member).is_ok());
            let had = old.map_or(NOT_AT_ALL, |old| {
                old.member_ends.get(member).copied().unwrap_or(FOR_GOOD)
            });
            Some((
                *member,
                bounded(group.member_ends.get(member).copied(), limit, had)?,
            ))
        };
        Principal {
            member_ends: group.members.iter().filter_map(end).collect(),
            ..group
        }
    }

    /// Refuses to move a dataset to another schema for a temporary manager, since all who hold that schema would hold it.
    pub fn refuse_lasting_move(&self, dataset: &Arc<Dataset>, opener: &Caller) -> Result<()> {
        [&self.caller, opener].into_iter().try_for_each(|party| {
            self.refuse_temporary(party, dataset.into(), "move it to another schema")
        })
    }

    fn refuse_temporary(&self, party: &Caller, object: Object<'_>, act: &str) -> Result<()> {
        match predicate::granted_until(self.snapshot, party, object, Privilege::Manage) {
            None => Ok(()),
            Some(end) => Err(Error::forbidden(format!(
                "{} has MANAGE on {} only until {end}, and so cannot {act}: that would give access which outlasts it. \
                 Ask a manager whose MANAGE has no end",
                party.name,
                self.describe(object),
            ))),
        }
    }

    fn refuse_temporary_in_workspace(&self, act: &str) -> Result<()> {
        self.refuse_temporary(&self.caller, self.workspace.into(), act)
    }

    fn check_move(&self, new: &Dataset) -> Result<()> {
        let Some(old) = self
            .snapshot
            .dataset(new.id)
            .filter(|old| old.schema != new.schema)
        else {
            return Ok(());
        };
        let operation = self
            .snapshot
            .operation_on(self.caller.id, &target_key(&self.path(old.into())));
        let opener = operation.map(|operation| self.snapshot.with_groups(operation.opener.clone()));
        self.refuse_lasting_move(old, opener.as_ref().unwrap_or(&self.caller))
    }

    fn check_owner(&self, new: Object<'_>) -> Result<()> {
        match (self.snapshot.object(new.id()), new) {
            (Some(old), _) if old.owner() != new.owner() => {
                self.refuse_temporary(&self.caller, old, "give it another owner")
            }
            // It takes `MANAGE` to make one of these, and its maker owns it.
            (None, Object::Resource(made)) if made.kind() != ResourceKind::Volume => self
                .refuse_temporary_in_workspace(&format!(
                    "make a {}, which it would own",
                    new.kind()
                )),
            _ => Ok(()),
        }
    }

    fn check_principal(&self, new: &Principal) -> Result<()> {
        let old = self.snapshot.principal(new.id);
        let is_known = |id| old.is_some_and(|old| old.secrets.iter().any(|secret| secret.id == id));
        let act =
            if new.id != self.caller.id && !new.secrets.iter().all(|secret| is_known(secret.id)) {
                "make a secret for"
            } else if old.is_some_and(|old| old.disabled && !new.disabled) {
                "enable"
            } else if old.is_some_and(|old| old.require_operation && !new.require_operation) {
                "take `require_operation` off"
            } else {
                return Ok(());
            };
        self.refuse_temporary_in_workspace(&format!("{act} {}", new.name))
    }

    fn check_exceptions(&self, new: &Rule) -> Result<()> {
        let known = self
            .snapshot
            .rule(new.id)
            .map_or(&[][..], |old| &old.except);
        match self
            .snapshot
            .object(new.on)
            .filter(|_| new.except.iter().any(|id| !known.contains(id)))
        {
            Some(object) => {
                self.refuse_temporary(&self.caller, object, "make an exception from a rule")
            }
            None => Ok(()),
        }
    }

    fn check_share(&self, new: &Share) -> Result<()> {
        self.refuse_temporary_in_workspace(if new.schema.is_some() {
            "accept a share"
        } else {
            "offer a share"
        })
    }
}
