//! Limits on a temporary manager: one whose `MANAGE` comes only from grants and memberships that
//! expire.
//!
//! The grants and memberships that it gives expire with its `MANAGE`. Every other way to give
//! access is permanent, and so is refused.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::predicate;
use super::view::Access;
use crate::catalog::{Dataset, Object};
use crate::error::{Error, Result};
use crate::grants::{Grant, Privilege, roles};
use crate::operations::target_key;
use crate::principals::{Caller, Principal};
use crate::resources::ResourceKind;
use crate::rules::Rule;
use crate::shares::Share;
use crate::snapshot::RecordWrite;
use crate::time::Millis;

/// Stands for no expiry where ends are compared.
const FOREVER: Millis = Millis(i64::MAX);
/// Stands for the end of a grant or membership that does not exist yet.
const NOT_HELD: Millis = Millis(0);

/// The expiry of access that is requested until `asked`, by a manager whose `MANAGE` lasts until
/// `limit`. `None` is no expiry. Access that already lasts until `existing` is not cut short by the
/// manager's limit.
fn bounded(asked: Option<Millis>, limit: Millis, existing: Millis) -> Option<Millis> {
    let latest = limit.max(existing);
    if latest == FOREVER {
        return asked;
    }
    Millis::earliest(asked, Some(latest))
}

impl Access<'_> {
    /// Limits a plan's writes to what the caller's `MANAGE` allows: shortens grants and
    /// memberships, and refuses other lasting access. Every plan comes through here, so that no
    /// route can forget it.
    pub fn limit_to_manage_expiry(&self, writes: Vec<RecordWrite>) -> Result<Vec<RecordWrite>> {
        if !self.snapshot.has_temporary_access() || !self.has_used_manage() {
            return Ok(writes);
        }

        // A dataset that takes or leaves a name only carries over the owner, grants, rules and
        // shares that were there already.
        if writes.iter().any(|write| self.changes_name_or_state(write)) {
            for write in &writes {
                if let RecordWrite::Dataset(new) = write {
                    self.check_move(new)?;
                }
            }
            return Ok(writes);
        }

        writes
            .into_iter()
            .map(|write| self.bound_write(write))
            .collect()
    }

    /// Whether any decision so far was about `MANAGE`.
    fn has_used_manage(&self) -> bool {
        let decisions = self.decisions.borrow();
        decisions
            .iter()
            .any(|decision| decision.privilege == Some(Privilege::Manage))
    }

    /// Whether a write creates, renames or moves a dataset, or changes its state.
    fn changes_name_or_state(&self, write: &RecordWrite) -> bool {
        let RecordWrite::Dataset(new) = write else {
            return false;
        };
        self.snapshot.dataset(new.id).is_none_or(|old| {
            old.schema != new.schema || old.name != new.name || old.lifecycle != new.lifecycle
        })
    }

    /// Shortens or refuses one write.
    fn bound_write(&self, write: RecordWrite) -> Result<RecordWrite> {
        match &write {
            RecordWrite::Grant(grant) => return Ok(self.limit_grant_expiry(grant).into()),
            RecordWrite::Principal(new) => {
                self.check_principal(new)?;
                return Ok(self.limit_member_expiry(Principal::clone(new)).into());
            }
            RecordWrite::Container(new) => self.check_owner(new.into())?,
            RecordWrite::Dataset(new) => self.check_owner(new.into())?,
            RecordWrite::Resource(new) => self.check_owner(new.into())?,
            RecordWrite::Rule(new) => self.check_exceptions(new)?,
            RecordWrite::Share(new) => self.check_share(new)?,
            RecordWrite::Restriction(_)
            | RecordWrite::RemoveRestriction(_)
            | RecordWrite::Tag(_)
            | RecordWrite::RemoveTag(_) => self.check_restriction(&write)?,
            _ => {}
        }
        Ok(write)
    }

    /// A grant, shortened so that it expires no later than the caller's `MANAGE`.
    pub fn limit_grant_expiry(&self, grant: &Grant) -> Grant {
        let object = self.snapshot.object(grant.object);
        let mut limit = object.and_then(|object| self.held_until(object, Privilege::Manage));
        // Only a manager of the workspace can give `TABLE_REGISTER`.
        if roles::expand(&grant.privilege).has(Privilege::Register) {
            limit = Millis::earliest(limit, self.held_until(self.workspace, Privilege::Manage));
        }

        let existing = match self.snapshot.stored_grant(grant) {
            Some(old) => old.expires_at.unwrap_or(FOREVER),
            None => NOT_HELD,
        };
        grant.with_expiry(bounded(
            grant.expires_at,
            limit.unwrap_or(FOREVER),
            existing,
        ))
    }

    /// A group, with its memberships shortened so that they expire no later than the caller's
    /// `MANAGE`.
    pub fn limit_member_expiry(&self, group: Principal) -> Principal {
        let Some(limit) = self.held_until(self.workspace, Privilege::Manage) else {
            return group;
        };
        let old = self.snapshot.principal(group.id);

        let mut member_ends = BTreeMap::new();
        for member in &group.members {
            let existing = match old {
                Some(old) if old.members.binary_search(member).is_ok() => {
                    old.member_ends.get(member).copied().unwrap_or(FOREVER)
                }
                _ => NOT_HELD,
            };
            let asked = group.member_ends.get(member).copied();
            if let Some(end) = bounded(asked, limit, existing) {
                member_ends.insert(*member, end);
            }
        }
        Principal {
            member_ends,
            ..group
        }
    }

    /// Refuses to let a temporary manager move a dataset to another schema, where every grant on
    /// that schema would reach it.
    pub fn refuse_move_by_temporary_manager(
        &self,
        dataset: &Arc<Dataset>,
        opener: &Caller,
    ) -> Result<()> {
        let act = "move it to another schema";
        self.refuse_temporary(&self.caller, dataset.into(), act)?;
        self.refuse_temporary(opener, dataset.into(), act)
    }

    /// Refuses `act` if `party` manages `object` only temporarily.
    fn refuse_temporary(&self, party: &Caller, object: Object<'_>, act: &str) -> Result<()> {
        match predicate::granted_until(self.snapshot, party, object, Privilege::Manage) {
            None => Ok(()),
            Some(end) => Err(Error::forbidden(format!(
                "{} has MANAGE on {} only until {end}, and so cannot {act}: that would give \
                 access which outlasts it. Ask a manager whose MANAGE has no end",
                party.name,
                self.describe(object),
            ))),
        }
    }

    fn refuse_temporary_in_workspace(&self, act: &str) -> Result<()> {
        self.refuse_temporary(&self.caller, self.workspace.into(), act)
    }

    /// Refuses a temporary manager's move of a dataset to another schema.
    fn check_move(&self, new: &Dataset) -> Result<()> {
        let old = match self.snapshot.dataset(new.id) {
            Some(old) if old.schema != new.schema => old,
            _ => return Ok(()),
        };

        let target = target_key(&self.path(old.into()));
        let operation = self.snapshot.operation_on(self.caller.id, &target);
        let opener = operation.map(|operation| self.snapshot.with_groups(operation.opener.clone()));
        self.refuse_move_by_temporary_manager(old, opener.as_ref().unwrap_or(&self.caller))
    }

    /// Refuses a temporary manager's change of owner, or a new resource that it would own.
    fn check_owner(&self, new: Object<'_>) -> Result<()> {
        match (self.snapshot.object(new.id()), new) {
            (Some(old), _) if old.owner() != new.owner() => {
                self.refuse_temporary(&self.caller, old, "give it another owner")
            }
            // Creating any resource but a volume needs `MANAGE`, and its creator owns it.
            (None, Object::Resource(made)) if made.kind() != ResourceKind::Volume => self
                .refuse_temporary_in_workspace(&format!(
                    "make a {}, which it would own",
                    new.kind()
                )),
            _ => Ok(()),
        }
    }

    /// Refuses a temporary manager's change that gives a principal lasting access.
    fn check_principal(&self, new: &Principal) -> Result<()> {
        let old = self.snapshot.principal(new.id);
        let is_known = |id| old.is_some_and(|old| old.secrets.iter().any(|secret| secret.id == id));
        let adds_secret = new.secrets.iter().any(|secret| !is_known(secret.id));

        let act = if adds_secret && new.id != self.caller.id {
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

    /// Refuses a temporary manager's new exception from a rule.
    fn check_exceptions(&self, new: &Rule) -> Result<()> {
        let old = self.snapshot.rule(new.id);
        let is_known = |id| old.is_some_and(|old| old.except.contains(id));
        let adds_exception = !new.except.iter().all(is_known);

        match self.snapshot.object(new.on) {
            Some(object) if adds_exception => {
                self.refuse_temporary(&self.caller, object, "make an exception from a rule")
            }
            _ => Ok(()),
        }
    }

    /// Refuses a temporary manager's change to a restriction, or to a tag that one goes by.
    fn check_restriction(&self, write: &RecordWrite) -> Result<()> {
        let object = |id| self.snapshot.object(id);
        let restricted = match self.snapshot.replaced_by(write) {
            Some(RecordWrite::Restriction(old)) => object(old.managed_at()),
            Some(RecordWrite::Tag(old)) => object(old.on).filter(|_| self.snapshot.masks_by(&old)),
            _ => None,
        };
        restricted.map_or(Ok(()), |object| {
            self.refuse_temporary(&self.caller, object, "change what a restriction hides")
        })
    }

    /// Refuses to let a temporary manager offer or accept a share.
    fn check_share(&self, new: &Share) -> Result<()> {
        let act = if new.schema.is_some() {
            "accept a share"
        } else {
            "offer a share"
        };
        self.refuse_temporary_in_workspace(act)
    }
}
