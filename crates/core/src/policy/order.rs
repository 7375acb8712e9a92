//! Divides a policy's writes into steps that fail closed.
//!
//! Everything that takes access away comes before anything that gives some. So each state on the
//! way allows no more than the old one, or no more than the new one.

use std::collections::{BTreeMap, BTreeSet};

use crate::access::Access;
use crate::catalog::{ObjectId, PrincipalId};
use crate::grants::Grant;
use crate::principals::Principal;
use crate::snapshot::{IndexSnapshot, Record, RecordWrite};
use crate::time::Millis;

/// When a write is stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    /// The records of new users, and new groups without their members. They give nothing, and the
    /// later writes may name them.
    Introduce,
    /// What only takes access away: revokes, earlier ends, members that leave, and new rules,
    /// restrictions and tags.
    Narrow,
    /// What both takes and gives, and so cannot be divided: changed rules and restrictions, and
    /// the caller's change from one source of `MANAGE` to another.
    Switch,
    /// What only gives access: grants, later ends, members that join, and removed rules,
    /// restrictions and tags.
    Widen,
    /// The removal of groups, which nothing names by then.
    Retire,
}

/// Identifies a record that a policy can write.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Principal(PrincipalId),
    Grant(Grant),
    Rule(ObjectId),
    Restriction(ObjectId),
    Tag([ObjectId; 2]),
}

impl Key {
    pub(super) fn of(write: &RecordWrite) -> Option<Self> {
        Some(match write {
            RecordWrite::Principal(new) => Self::Principal(new.id),
            RecordWrite::RemovePrincipal(id) => Self::Principal(*id),
            RecordWrite::Grant(grant) | RecordWrite::RemoveGrant(grant) => {
                Self::Grant(grant.with_expiry(None))
            }
            RecordWrite::Rule(new) => Self::Rule(new.id),
            RecordWrite::RemoveRule(id) => Self::Rule(*id),
            RecordWrite::Restriction(new) => Self::Restriction(new.id),
            RecordWrite::RemoveRestriction(id) => Self::Restriction(*id),
            RecordWrite::Tag(new) => Self::Tag(new.record_key()),
            RecordWrite::RemoveTag(ids) => Self::Tag(*ids),
            _ => return None,
        })
    }
}

/// Keeps only the last write to each record.
fn last_of_each(mut writes: Vec<RecordWrite>) -> Vec<RecordWrite> {
    let mut seen = BTreeSet::new();
    writes.reverse();
    writes.retain(|write| Key::of(write).is_none_or(|key| seen.insert(key)));
    writes.reverse();
    writes
}

/// Counts the changes in a write. Each member that joins or leaves a group is one.
pub(super) fn changes_in(snapshot: &IndexSnapshot, write: &RecordWrite) -> usize {
    let RecordWrite::Principal(new) = write else {
        return 1;
    };
    let old = snapshot.principal(new.id);
    let old_members: BTreeSet<_> = old.iter().flat_map(|old| &old.members).collect();
    let new_members = BTreeSet::from_iter(&new.members);
    old_members
        .symmetric_difference(&new_members)
        .count()
        .max(1)
}

/// Returns the steps in which to store writes. There is always at least one. A step has at most
/// `max_changes`, unless it has what cannot be divided.
pub(super) fn divide(
    access: &Access<'_>,
    writes: Vec<RecordWrite>,
    max_changes: usize,
) -> Vec<Vec<RecordWrite>> {
    let snapshot = &**access.snapshot;
    let writes = last_of_each(writes);
    let changes_in_all = |writes: &[RecordWrite]| -> usize {
        writes.iter().map(|write| changes_in(snapshot, write)).sum()
    };
    if changes_in_all(&writes) <= max_changes {
        return vec![writes];
    }

    let mut phased = Vec::new();
    for write in writes {
        phased.extend(phases_of(snapshot, write));
    }
    keep_caller_a_manager(access, &mut phased);
    let mut by_phase = BTreeMap::<Phase, Vec<RecordWrite>>::new();
    for (phase, write) in phased {
        by_phase.entry(phase).or_default().push(write);
    }

    let mut steps = Vec::new();
    for (phase, writes) in by_phase {
        let units = match phase {
            Phase::Switch => indivisible_units(snapshot, last_of_each(writes)),
            _ => writes.into_iter().map(|write| vec![write]).collect(),
        };
        let mut step = Vec::new();
        let mut changes = 0;
        for unit in units {
            let more = changes_in_all(&unit);
            if changes > 0 && changes + more > max_changes {
                steps.push(std::mem::take(&mut step));
                changes = 0;
            }
            step.extend(unit);
            changes += more;
        }
        steps.push(step);
    }
    steps
}

/// Says when to store a write. A group may be stored twice: first with only what its old and its
/// new form have in common.
fn phases_of(snapshot: &IndexSnapshot, write: RecordWrite) -> Vec<(Phase, RecordWrite)> {
    let phase = match (&write, snapshot.replaced_by(&write)) {
        (RecordWrite::Principal(new), None) if !new.members.is_empty() => {
            let empty = new.with_members(Vec::new()).into();
            return vec![(Phase::Introduce, empty), (Phase::Widen, write)];
        }
        (RecordWrite::Principal(_), None) => Phase::Introduce,
        (RecordWrite::Principal(new), Some(RecordWrite::Principal(old))) => {
            match in_common(&old, new) {
                common if common == **new => Phase::Narrow,
                common if common == *old => Phase::Widen,
                common => return vec![(Phase::Narrow, common.into()), (Phase::Widen, write)],
            }
        }
        (RecordWrite::RemovePrincipal(_), Some(RecordWrite::Principal(old))) => {
            let empty = old.with_members(Vec::new()).into();
            return vec![(Phase::Narrow, empty), (Phase::Retire, write)];
        }
        (RecordWrite::Grant(new), Some(RecordWrite::Grant(old)))
            if Millis::earliest(new.expires_at, old.expires_at) == new.expires_at =>
        {
            Phase::Narrow
        }
        (RecordWrite::Rule(_) | RecordWrite::Restriction(_), Some(_)) => Phase::Switch,
        // A mask may go by the old value or by the new one.
        (RecordWrite::Tag(_), Some(_)) if snapshot.restrictions().next().is_some() => Phase::Switch,
        (
            RecordWrite::RemoveGrant(_)
            | RecordWrite::Rule(_)
            | RecordWrite::Restriction(_)
            | RecordWrite::Tag(_),
            _,
        ) => Phase::Narrow,
        _ => Phase::Widen,
    };
    vec![(phase, write)]
}

/// Returns the form of a group that gives only what both of these give.
fn in_common(old: &Principal, new: &Principal) -> Principal {
    let mut members = new.members.clone();
    members.retain(|member| old.members.binary_search(member).is_ok());
    let end_of = |member: &PrincipalId| {
        let [old_end, new_end] = [old, new].map(|group| group.member_ends.get(member).copied());
        Some((*member, Millis::earliest(old_end, new_end)?))
    };
    Principal {
        disabled: old.disabled || new.disabled,
        require_operation: old.require_operation || new.require_operation,
        member_ends: members.iter().filter_map(end_of).collect(),
        members,
        ..new.clone()
    }
}

/// If the narrowing alone would take the caller's `MANAGE` on the workspace away, moves every write
/// that bears on it into [`Phase::Switch`].
fn keep_caller_a_manager(access: &Access<'_>, phased: &mut [(Phase, RecordWrite)]) {
    let caller = &access.caller;
    let mut own: BTreeSet<_> = caller.groups.iter().copied().chain([caller.id]).collect();
    let joined = phased.iter().filter_map(|(_, write)| match write {
        RecordWrite::Principal(group) if group.members.iter().any(|id| own.contains(id)) => {
            Some(group.id)
        }
        _ => None,
    });
    let joined: Vec<_> = joined.collect();
    own.extend(joined);

    let bears_on_caller = |write: &RecordWrite| match write {
        RecordWrite::Grant(grant) | RecordWrite::RemoveGrant(grant) => {
            grant.object == access.workspace.id && own.contains(&grant.principal)
        }
        RecordWrite::Principal(group) => own.contains(&group.id),
        _ => false,
    };
    let narrowing: Vec<_> = phased
        .iter()
        .filter(|(phase, write)| *phase == Phase::Narrow && bears_on_caller(write))
        .map(|(_, write)| write.clone())
        .collect();
    if access.refuse_lockout(&narrowing).is_ok() {
        return;
    }
    for (phase, write) in phased {
        if matches!(phase, Phase::Narrow | Phase::Widen) && bears_on_caller(write) {
            *phase = Phase::Switch;
        }
    }
}

/// Divides the writes of [`Phase::Switch`] as far as is safe. If they only change rules that stay
/// on their tables, each table can switch by itself.
fn indivisible_units(snapshot: &IndexSnapshot, writes: Vec<RecordWrite>) -> Vec<Vec<RecordWrite>> {
    let table_of = |write: &RecordWrite| {
        let RecordWrite::Rule(new) = write else {
            return None;
        };
        let old = snapshot.rule(new.id)?;
        (old.on == new.on && snapshot.dataset(new.on).is_some()).then_some(new.on)
    };
    if writes.iter().any(|write| table_of(write).is_none()) {
        return vec![writes];
    }

    let mut by_table = BTreeMap::<_, Vec<_>>::new();
    for write in writes {
        by_table.entry(table_of(&write)).or_default().push(write);
    }
    by_table.into_values().collect()
}
