//! Compares a policy's principals with the workspace's.

use std::collections::BTreeSet;

use icefront_core::access::Access;
use icefront_core::error::{Error, Result};
use icefront_core::principals::{Principal, PrincipalKind};

use super::PolicyService;
use super::position::Position;
use super::types::{Differences, NamedPrincipal};
use crate::authorize::Plan;

impl PolicyService {
    /// Returns the writes that make the principals those listed, and what they change. A service
    /// that is pruned is disabled, since the ledger and the audit go on naming it.
    pub(super) fn changes_to_principals(
        &self,
        access: &Access<'_>,
        listed: &[NamedPrincipal],
        prune: bool,
    ) -> Result<Plan<Differences<NamedPrincipal>>> {
        let mut wanted = BTreeSet::new();
        let mut changes = Vec::new();
        let mut difference = Differences::default();
        for (index, named) in listed.iter().enumerate() {
            let position = Position::new(named.source.as_deref(), "principal", index);
            let principal = self
                .check_principal(access, named)
                .map_err(|why| position.error(why))?;
            if !wanted.insert(Principal::key(&principal.name)) {
                return Err(
                    position.error(format!("an earlier principal is named {} too", named.name))
                );
            }
            let old = access.principal(principal.id);
            if old.is_none_or(|old| **old != principal) {
                difference.note_set(named_principal(&principal), old.is_some());
                changes.push(principal.into());
            }
        }

        for old in access.principals()? {
            let is_unlisted =
                old.kind == PrincipalKind::Service && !wanted.contains(&Principal::key(&old.name));
            if !is_unlisted || old.disabled {
                continue;
            }
            if prune && old.id == access.caller.id {
                return Err(Error::bad_request(format!(
                    "{} would be disabled, since it is not among the policy's principals. List it too",
                    old.name
                )));
            }
            let pruned = Principal {
                disabled: prune,
                ..Principal::clone(old)
            };
            difference.note_unlisted(named_principal(&pruned), prune);
            changes.extend(prune.then(|| pruned.into()));
        }
        Ok((changes, difference))
    }

    fn check_principal(&self, access: &Access<'_>, named: &NamedPrincipal) -> Result<Principal> {
        let fresh = Principal::new(access.workspace.id, &named.name)?;
        if fresh.is_local_group() {
            return Err(Error::bad_request(
                "A local group goes among the policy's groups",
            ));
        }
        let old = match access.principal_named(&named.name) {
            None if fresh.kind == PrincipalKind::Service => fresh,
            _ => Principal::clone(&self.principals.find(access, &named.name)?.0),
        };
        if named.disabled == Some(true) && old.id == access.caller.id {
            return Err(Error::bad_request(
                "A principal cannot disable itself. Ask another manager",
            ));
        }
        Ok(Principal {
            require_operation: named.require_operation,
            disabled: named.disabled.unwrap_or(old.disabled),
            ..old
        })
    }
}

/// Whether an export lists a principal. An issuer's user exists without that.
pub(super) fn is_exported(principal: &Principal) -> bool {
    let is_marked = principal.disabled || principal.require_operation;
    principal.kind == PrincipalKind::Service || (is_marked && !principal.is_local_group())
}

pub(super) fn named_principal(principal: &Principal) -> NamedPrincipal {
    NamedPrincipal {
        name: principal.name.to_string(),
        require_operation: principal.require_operation,
        disabled: principal.disabled.then_some(true),
        source: None,
    }
}
