//! Local groups. Who is in one is asked anew for each decision, so leaving it counts at once.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::principal::{Caller, Principal};
use crate::catalog::{ObjectId, PrincipalId};
use crate::rules::Rule;
use crate::snapshot::{IndexSnapshot, RecordWrite};
use crate::time::Millis;

impl IndexSnapshot {
    /// The local groups that have this member, disabled or not.
    pub fn groups_of(&self, member: PrincipalId) -> impl Iterator<Item = &Arc<Principal>> {
        let groups = self
            .memberships
            .range((member, PrincipalId::NONE)..=(member, PrincipalId::MAX));
        groups
            .filter_map(|(_, group)| self.principal(*group))
            .filter(move |group| !group.membership_has_ended(member))
    }

    /// When a caller's place in one of its groups ends, if it does. It may be in it several ways.
    pub fn membership_end(&self, caller: &Caller, group: PrincipalId) -> Option<Millis> {
        self.membership_ends.get(&group)?;
        let ends = &self.principal(group)?.member_ends;
        let ways = caller
            .groups
            .iter()
            .chain([&caller.id])
            .filter(|id| self.memberships.contains(&(**id, group)));
        ways.map(|id| ends.get(id).copied())
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .max()
    }

    /// The local groups that still name a member whose membership has ended.
    pub fn groups_with_ended_members(&self) -> impl Iterator<Item = &Arc<Principal>> {
        self.membership_ends
            .iter()
            .filter(|(_, end)| end.has_passed())
            .filter_map(|(id, _)| self.principal(*id))
    }

    /// The caller with those of its issuer's groups that are enabled and have not lapsed, and the local groups that it is in now.
    pub fn with_groups(&self, mut caller: Caller) -> Caller {
        if caller.groups_have_lapsed() {
            caller.groups.clear();
        }
        caller.groups.retain(|id| {
            self.principal(*id)
                .is_some_and(|one| !one.disabled && !one.is_local_group())
        });
        if !self.memberships.is_empty() {
            let local = caller
                .groups
                .iter()
                .chain([&caller.id])
                .flat_map(|id| self.groups_of(*id));
            let local: BTreeSet<_> = local
                .filter(|group| !group.disabled)
                .map(|group| group.id)
                .collect();
            caller.groups.extend(local);
        }
        caller
    }

    /// The changes that remove some of a workspace's local groups, with their grants and their exceptions from rules.
    pub fn removal_of_groups(
        &self,
        workspace: ObjectId,
        groups: &BTreeSet<PrincipalId>,
    ) -> Vec<RecordWrite> {
        let grants = self
            .grants
            .iter()
            .filter(|((_, holder), _)| groups.contains(holder));
        let grants = grants
            .flat_map(|(_, grants)| grants.iter().cloned())
            .map(RecordWrite::RemoveGrant);
        let rules = self.rules(workspace).filter_map(|rule| {
            let except: Vec<_> = rule
                .except
                .iter()
                .copied()
                .filter(|id| !groups.contains(id))
                .collect();
            (except != rule.except).then(|| {
                Rule {
                    except,
                    ..Rule::clone(rule)
                }
                .into()
            })
        });
        grants
            .chain(rules)
            .chain(groups.iter().copied().map(RecordWrite::RemovePrincipal))
            .collect()
    }
}
