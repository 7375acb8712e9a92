//! What a dataset inherits by taking a released name, in a schema that keeps rebuilds.

use std::sync::Arc;

use super::rebuild::{ReleasedName, Slot, Succession};
use crate::audit::{AuditedObjectChange, Verb};
use crate::catalog::{Dataset, ObjectId, PrincipalId};
use crate::grants::Grant;
use crate::maintenance::MaintenanceSetting;
use crate::rules::Rule;
use crate::shares::Share;
use crate::snapshot::{IndexSnapshot, RecordWrite, SnapshotDiff};
use crate::tags::Tag;

impl IndexSnapshot {
    /// Returns the writes that store `named`, which has just got its name, with all it inherits.
    ///
    /// `by` created or renamed it, and is `None` if it got the name in any other way. `stays` picks
    /// the grants that the predecessor keeps as well.
    pub fn writes_to_take_name(
        &self,
        mut named: Dataset,
        by: Option<PrincipalId>,
        stays: impl Fn(&Grant) -> bool,
    ) -> Vec<RecordWrite> {
        let slot = Slot::new(named.schema, &named.name);
        let Some(released) = self.released_names.get(&slot) else {
            return vec![named.into()];
        };

        let mut writes = vec![RecordWrite::RemoveReleasedName(slot)];
        let predecessor = self.predecessor(released, &named);
        let Some(old) = predecessor.filter(|_| by == Some(released.by)) else {
            writes.push(named.into());
            return writes;
        };

        let succession = Succession {
            predecessor: old.id,
            successor: named.id,
        };
        writes.extend(self.move_tags(succession));
        writes.extend(self.move_maintenance(succession));
        if released.was_bare {
            writes.push(named.into());
            writes.push(RecordWrite::Succession(succession));
            return writes;
        }

        named.owner = old.owner;
        writes.push(named.into());
        if old.owner != released.by {
            let ownerless = Dataset {
                owner: PrincipalId::NONE,
                ..Dataset::clone(old)
            };
            writes.push(ownerless.into());
        }
        writes.extend(self.hand_over(succession, stays));
        writes
    }

    /// Returns the writes that give a table which has been succeeded all that its successor has
    /// now, except the owner. The table's own earlier grants go, so that none comes back that has
    /// been revoked since.
    pub fn writes_to_reverse_succession(
        &self,
        successor: ObjectId,
        predecessor: ObjectId,
    ) -> Vec<RecordWrite> {
        let reversed = Succession {
            predecessor: successor,
            successor: predecessor,
        };
        let earlier_grants = self.stored_grants_on(predecessor).cloned();

        let mut writes: Vec<_> = earlier_grants.map(RecordWrite::RemoveGrant).collect();
        writes.extend(self.move_tags(reversed));
        writes.extend(self.move_maintenance(reversed));
        writes.extend(self.hand_over(reversed, |_| false));
        writes
    }

    /// Returns the writes that move tags to a successor. A tag that it already has is kept.
    fn move_tags(&self, succession: Succession) -> Vec<RecordWrite> {
        let Succession {
            predecessor,
            successor,
        } = succession;

        let mut writes = Vec::new();
        for tag in self.tags_on(predecessor) {
            if self.tag([successor, tag.id()]).is_none() {
                let moved = Tag {
                    on: successor,
                    ..Tag::clone(tag)
                };
                writes.push(moved.into());
            }
        }
        for tag in self.tags_on(predecessor) {
            writes.push(RecordWrite::removing_tag(tag));
        }
        writes
    }

    /// Returns the writes that move a table's own setting of maintenance to its successor.
    fn move_maintenance(&self, succession: Succession) -> Vec<RecordWrite> {
        let Some(setting) = self.maintenance_on(succession.predecessor) else {
            return Vec::new();
        };
        let moved = MaintenanceSetting {
            on: succession.successor,
            ..MaintenanceSetting::clone(setting)
        };
        vec![
            moved.into(),
            RecordWrite::RemoveMaintenanceSetting(setting.on),
        ]
    }

    /// Returns the writes that move shares, rules and grants to a successor. `stays` picks the
    /// grants that the predecessor keeps as well.
    fn hand_over(
        &self,
        succession: Succession,
        stays: impl Fn(&Grant) -> bool,
    ) -> Vec<RecordWrite> {
        let Succession {
            predecessor,
            successor,
        } = succession;

        let mut writes = Vec::new();
        for share in self.shares_of(predecessor) {
            let moved = Share {
                object: successor,
                ..Share::clone(share)
            };
            writes.push(moved.into());
        }
        for rule in self.rules_on(predecessor) {
            let moved = Rule {
                on: successor,
                ..Rule::clone(rule)
            };
            writes.push(moved.into());
        }
        for mut grant in self.grants_on(predecessor) {
            grant.object = successor;
            writes.push(grant.into());
        }

        // At this point the Index has both sets of grants, and can copy who gave each.
        writes.push(RecordWrite::Succession(succession));
        let removed = self.grants_on(predecessor).filter(|grant| !stays(grant));
        writes.extend(removed.map(RecordWrite::RemoveGrant));
        writes
    }

    /// Returns the dataset that `named` succeeds by taking this name, if it succeeds any.
    fn predecessor(&self, released: &ReleasedName, named: &Dataset) -> Option<&Arc<Dataset>> {
        let old = self.dataset(released.dataset)?;
        if old.id == named.id || old.kind != named.kind {
            return None;
        }

        // A table that was built under one name and renamed at once, as dbt's are, had that name
        // only for the build. The next table to be built there is no successor of it.
        let was_build_name = released.was_bare
            && old.lifecycle.is_live()
            && released.since < old.created_at + ReleasedName::LIFETIME;
        let is_new = self
            .dataset(named.id)
            .is_none_or(|before| !before.lifecycle.is_live());
        if is_new && was_build_name {
            return None;
        }

        let succeeds = named.owner == released.by
            && named.lifecycle.is_live()
            && !released.has_lapsed()
            && self.keeps_rebuilds(named.schema);
        succeeds.then_some(old)
    }
}

impl SnapshotDiff<'_> {
    pub(crate) fn audit_succession(&self, succession: Succession) -> Vec<AuditedObjectChange> {
        let succeeded = Verb::Succeed.alone().was(succession.predecessor.0);
        self.after.audit_under(succession.successor, [succeeded])
    }
}
