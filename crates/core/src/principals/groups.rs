//! Which groups a caller is in. Membership of a local group is looked up for each decision, so
//! leaving one takes effect at once.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::caller::Caller;
use super::principal::Principal;
use crate::catalog::{ObjectId, PrincipalId};
use crate::rules::Rule;
use crate::snapshot::{IndexSnapshot, RecordWrite};
use crate::time::Millis;

impl IndexSnapshot {
    /// The local groups that have this member now, whether they are disabled or not.
    pub fn groups_of(&self, member: PrincipalId) -> impl Iterator<Item = &Arc<Principal>> {
        let groups = self
            .memberships
            .range((member, PrincipalId::NONE)..=(member, PrincipalId::MAX));
        groups
            .filter_map(|(_, group)| self.principal(*group))
            .filter(move |group| !group.membership_has_ended(member))
    }

    /// When a caller's membership of a group ends, if it does. The caller may be a member both
    /// itself and through its issuer's groups, and then the last of those counts.
    pub fn membership_end(&self, caller: &Caller, group: PrincipalId) -> Option<Millis> {
        if !self.membership_ends.contains_key(&group) {
            return None;
        }
        let ends = &self.principal(group)?.member_ends;

        let mut latest = None;
        for member in caller.groups.iter().chain([&caller.id]) {
            if self.memberships.contains(&(*member, group)) {
                // One membership with no end is enough for the whole to have none.
                let end = *ends.get(member)?;
                latest = latest.max(Some(end));
            }
        }
        latest
    }

    /// The local groups that still name a member whose membership has ended.
    pub fn groups_with_ended_members(&self) -> impl Iterator<Item = &Arc<Principal>> {
        self.membership_ends
            .iter()
            .filter(|(_, end)| end.has_passed())
            .filter_map(|(id, _)| self.principal(*id))
    }

    /// The caller with the groups that count now: those of its issuer's that are enabled and have
    /// not lapsed, and the enabled local groups that have the caller or one of those.
    pub fn with_groups(&self, mut caller: Caller) -> Caller {
        if caller.groups_have_lapsed() {
            caller.groups.clear();
        }
        caller.groups.retain(|id| {
            self.principal(*id)
                .is_some_and(|group| !group.disabled && !group.is_local_group())
        });

        if !self.memberships.is_empty() {
            let members = caller.groups.iter().chain([&caller.id]);
            let local: BTreeSet<_> = members
                .flat_map(|member| self.groups_of(*member))
                .filter(|group| !group.disabled)
                .map(|group| group.id)
                .collect();
            caller.groups.extend(local);
        }
        caller
    }

    /// A principal as a caller, with the local groups that it is in now.
    pub(crate) fn caller_for(&self, principal: &Principal) -> Caller {
        self.with_groups(Caller::from(principal))
    }

    /// The writes that remove some of a workspace's local groups, with their grants and their
    /// places in rules and restrictions.
    pub fn writes_to_remove_groups(
        &self,
        workspace: ObjectId,
        groups: &BTreeSet<PrincipalId>,
    ) -> Vec<RecordWrite> {
        let mut writes = Vec::new();
        for ((_, grantee), grants) in &self.grants {
            if groups.contains(grantee) {
                writes.extend(grants.iter().cloned().map(RecordWrite::RemoveGrant));
            }
        }

        for rule in self.rules(workspace) {
            if rule.except.iter().any(|id| groups.contains(id)) {
                let mut rule = Rule::clone(rule);
                rule.except.retain(|id| !groups.contains(id));
                writes.push(rule.into());
            }
        }

        for restriction in self.restrictions() {
            if restriction.principals().any(|id| groups.contains(&id)) {
                writes.push(restriction.without(groups).into());
            }
        }
        writes.extend(groups.iter().copied().map(RecordWrite::RemovePrincipal));
        writes
    }
}
