//! Checks a policy's steps: all of them before the first is stored, and each one when it is.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::order::{Key, changes_in, divide};
use crate::access::Access;
use crate::access::quotas::{self, Quotas};
use crate::catalog::{ObjectId, PrincipalId};
use crate::error::Result;
use crate::grants::Privilege;
use crate::rules::Rule;
use crate::snapshot::{IndexSnapshot, RecordWrite, is_listed};
use crate::time::Millis;

/// The writes of one transaction, with what they take for granted.
pub struct Step {
    writes: Vec<RecordWrite>,
    /// For each write, the record that it is to replace.
    replaced: Vec<Option<RecordWrite>>,
    /// The snapshot in which the policy's names were resolved.
    planned_on: Arc<IndexSnapshot>,
    /// How many changes the writes make.
    pub changes: usize,
}

impl Access<'_> {
    pub fn check_quotas(&self, quotas: &Quotas, writes: &[RecordWrite]) -> Result<()> {
        quotas::check(quotas, self.snapshot, writes)
    }

    /// Divides a policy's writes into steps of about `max_changes`. Refuses them if any step would
    /// be refused.
    pub fn plan_steps(
        &self,
        writes: Vec<RecordWrite>,
        max_changes: usize,
        quotas: &Quotas,
    ) -> Result<Vec<Step>> {
        let writes = self.limit_to_manage_expiry(writes)?;
        let mut draft = IndexSnapshot::clone(self.snapshot);
        let mut steps = Vec::new();
        for writes in divide(self, writes, max_changes) {
            quotas::check(quotas, &draft, &writes)?;
            let replaced = writes
                .iter()
                .map(|write| draft.replaced_by(write))
                .collect();
            let changes = writes.iter().map(|write| changes_in(&draft, write)).sum();
            for write in &writes {
                draft.apply(write.clone());
            }
            steps.push(Step {
                writes,
                replaced,
                planned_on: self.snapshot.clone(),
                changes,
            });
        }
        Ok(steps)
    }

    /// Authorizes a step, and returns its writes. Returns `None` if someone has changed what the
    /// step takes for granted, so that the policy must be planned again.
    pub fn writes_of_step(&self, step: &Step) -> Result<Option<Vec<RecordWrite>>> {
        self.require(self.workspace, Privilege::Manage)?;
        let keys: BTreeSet<_> = step.writes.iter().filter_map(Key::of).collect();
        let exists = |id: &PrincipalId| {
            self.snapshot.principal(*id).is_some() || keys.contains(&Key::Principal(*id))
        };

        let mut writes = Vec::new();
        let mut objects = BTreeSet::new();
        for (write, replaced) in step.writes.iter().zip(&step.replaced) {
            let current = self.snapshot.replaced_by(write);
            // Anyone may have given an issuer's user its record meanwhile, and that one stays.
            if current.is_some() && replaced.is_none() && only_introduces(write) {
                continue;
            }
            let is_as_planned = is_same_record(current.as_ref(), replaced.as_ref())
                && self.snapshot.holder_of_name(write).is_none()
                && principals_named_by(write).iter().all(exists);
            if !is_as_planned {
                return Ok(None);
            }
            objects.extend(object_of(write));
            writes.push(with_current_time(write, replaced.as_ref()));
        }

        let is_in_place = |id: &ObjectId| place(self.snapshot, *id) == place(&step.planned_on, *id);
        if !objects.iter().all(is_in_place) || self.leaves_traces_of_groups(&writes, &keys)? {
            return Ok(None);
        }
        for object in objects.iter().filter_map(|id| self.snapshot.object(*id)) {
            if is_listed(object) {
                self.require(object, Privilege::Manage)?;
            }
        }
        self.refuse_lockout(&writes)?;
        Ok(Some(writes))
    }

    /// Whether a group that `writes` remove has grants or exceptions which they do not remove.
    /// `keys` are those of `writes`.
    fn leaves_traces_of_groups(
        &self,
        writes: &[RecordWrite],
        keys: &BTreeSet<Key>,
    ) -> Result<bool> {
        let mut groups = Vec::new();
        for write in writes {
            if let RecordWrite::RemovePrincipal(id) = write {
                groups.extend(self.principal(*id).map(Arc::as_ref));
            }
        }
        if groups.is_empty() {
            return Ok(false);
        }
        let needed = self.writes_to_remove_groups(&groups)?;
        Ok(needed
            .iter()
            .filter_map(Key::of)
            .any(|key| !keys.contains(&key)))
    }
}

/// Whether a write gives an issuer's user or group its record, and says nothing of it.
fn only_introduces(write: &RecordWrite) -> bool {
    matches!(write, RecordWrite::Principal(new) if new.issuer().is_some() && !new.disabled && !new.require_operation)
}

fn is_same_record(a: Option<&RecordWrite>, b: Option<&RecordWrite>) -> bool {
    match (a, b) {
        (None, None) => true,
        (Some(RecordWrite::Principal(a)), Some(RecordWrite::Principal(b))) => a == b,
        (Some(RecordWrite::Grant(a)), Some(RecordWrite::Grant(b))) => a == b,
        (Some(RecordWrite::Rule(a)), Some(RecordWrite::Rule(b))) => a == b,
        (Some(RecordWrite::Restriction(a)), Some(RecordWrite::Restriction(b))) => a == b,
        (Some(RecordWrite::Tag(a)), Some(RecordWrite::Tag(b))) => a == b,
        _ => false,
    }
}

fn principals_named_by(write: &RecordWrite) -> &[PrincipalId] {
    match write {
        RecordWrite::Principal(group) => &group.members,
        RecordWrite::Grant(grant) => std::slice::from_ref(&grant.principal),
        RecordWrite::Rule(rule) => &rule.except,
        _ => &[],
    }
}

/// Returns the object that a write's record is on, if the write names it.
fn object_of(write: &RecordWrite) -> Option<ObjectId> {
    match write {
        RecordWrite::Grant(grant) | RecordWrite::RemoveGrant(grant) => Some(grant.object),
        RecordWrite::Rule(rule) => Some(rule.on),
        RecordWrite::Restriction(restriction) => Some(restriction.on),
        RecordWrite::Tag(tag) => Some(tag.on),
        RecordWrite::RemoveTag([on, _]) => Some(*on),
        _ => None,
    }
}

/// Returns an object's names, and whether it is listed under them.
fn place(snapshot: &IndexSnapshot, id: ObjectId) -> Option<(Vec<String>, bool)> {
    let object = snapshot.object(id)?;
    Some((snapshot.path(object), is_listed(object)))
}

/// Dates a rule that is set anew by when it is stored, and not by when it was planned.
fn with_current_time(write: &RecordWrite, replaced: Option<&RecordWrite>) -> RecordWrite {
    match (write, replaced) {
        (RecordWrite::Rule(new), Some(RecordWrite::Rule(old))) if new.since == old.since => {
            write.clone()
        }
        (RecordWrite::Rule(new), _) => RecordWrite::from(Rule {
            since: Millis::now(),
            ..Rule::clone(new)
        }),
        _ => write.clone(),
    }
}
