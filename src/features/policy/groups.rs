//! Compares a policy's local groups with the workspace's.

use std::collections::BTreeSet;

use icefront_core::access::Access;
use icefront_core::error::Result;
use icefront_core::principals::Principal;
use icefront_core::snapshot::RecordWrite;

use super::PolicyService;
use super::position::Position;
use super::types::{Differences, NamedGroup, Policy};
use crate::authorize::Plan;
use crate::features::groups::full_name;

impl PolicyService {
    /// Returns the writes that make the local groups those listed, and what they change.
    pub(super) fn changes_to_groups(
        &self,
        access: &Access<'_>,
        listed: &[NamedGroup],
        prune: bool,
    ) -> Result<Plan<Differences<NamedGroup>>> {
        let mut wanted = BTreeSet::new();
        let mut changes = Vec::new();
        let mut difference = Differences::default();
        for (index, named) in listed.iter().enumerate() {
            let position = Position::new(named.source.as_deref(), "group", index);
            let checked = full_name(&named.name)
                .and_then(|name| self.groups.check_group(access, &name, &named.members));
            let (member_records, mut group) = checked.map_err(|why| position.error(why))?;
            group.disabled = named.disabled.unwrap_or(group.disabled);
            if !wanted.insert(Principal::key(&group.name)) {
                return Err(position.error(format!("an earlier group is named {} too", named.name)));
            }

            let old = access.principal(group.id);
            if old.is_none_or(|old| **old != group) {
                let shown = access.with_writes(&member_records, |after| named_group(after, &group));
                difference.note_set(shown, old.is_some());
                changes.extend(member_records);
                changes.push(group.into());
            }
        }

        let mut unlisted: Vec<&Principal> = Vec::new();
        for group in access.principals()? {
            if group.is_local_group() && !wanted.contains(&Principal::key(&group.name)) {
                difference.note_unlisted(named_group(access, group), prune);
                unlisted.push(group);
            }
        }
        if prune && !unlisted.is_empty() {
            changes.extend(access.writes_to_remove_groups(&unlisted)?);
            access.refuse_lockout(&changes)?;
        }
        Ok((changes, difference))
    }
}

/// Refuses a grant, a rule or a restriction that names a group which these changes remove.
pub(super) fn refuse_pruned_groups(
    access: &Access<'_>,
    policy: &Policy,
    changes: &[RecordWrite],
) -> Result<()> {
    let mut pruned = BTreeSet::new();
    for change in changes {
        if let RecordWrite::RemovePrincipal(id) = change {
            pruned.insert(*id);
        }
    }
    let check = |name: &str, position: Position<'_>| {
        let named = access.principal_named(name);
        if named.is_some_and(|group| pruned.contains(&group.id)) {
            return Err(position.error(format!(
                "{name} would be pruned, since it is not among the policy's groups. List it too"
            )));
        }
        Ok(())
    };

    for (index, grant) in policy.grants.iter().flatten().enumerate() {
        let position = Position::new(grant.source.as_deref(), "grant", index);
        check(&grant.principal, position)?;
    }
    for (index, rule) in policy.rules.iter().flatten().enumerate() {
        let position = Position::new(rule.source.as_deref(), "rule", index);
        for name in &rule.except {
            check(name, position)?;
        }
    }
    for (index, restriction) in policy.restrictions.iter().flatten().enumerate() {
        let position = Position::new(restriction.source.as_deref(), "restriction", index);
        let given_rows = restriction
            .rows
            .iter()
            .flatten()
            .flat_map(|entry| &entry.to);
        for name in restriction.except.iter().chain(given_rows) {
            check(name, position)?;
        }
    }
    Ok(())
}

/// Returns a local group as a policy has it.
pub(super) fn named_group(access: &Access<'_>, group: &Principal) -> NamedGroup {
    let name = group
        .name
        .strip_prefix("group:")
        .unwrap_or(&group.name)
        .to_owned();
    let disabled = group.disabled.then_some(true);
    NamedGroup {
        name,
        members: access.principal_names(&group.members),
        disabled,
        source: None,
    }
}
