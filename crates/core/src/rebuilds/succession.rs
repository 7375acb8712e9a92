//! What a dataset inherits by taking a released name, in a schema that keeps rebuilds.

use std::iter::once;
use std::sync::Arc;

use super::rebuild::{ReleasedName, Slot, Succession};
use crate::audit::{AuditedObjectChange, Verb};
use crate::catalog::{Dataset, Kind, ObjectId, PrincipalId};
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
        let Some(released) = self.released_at(&slot).filter(|_| named.branch.is_none()) else {
            return vec![named.into()];
        };

        if named.kind == Kind::View && self.awaits_protected_table(&slot) {
            return vec![named.into()];
        }
        let mut writes = vec![RecordWrite::RemoveReleasedName(released.slot.clone())];
        writes.extend(self.writes_to_protect_name(released, &named));
        let predecessor = self.predecessor(released, &named);
        let Some(old) = predecessor.filter(|_| by == Some(released.by)) else {
            writes.push(named.into());
            return writes;
        };

        let succession = Succession {
            predecessor: old.id,
            successor: named.id,
            passes_grants: !released.was_bare || old.owner == released.by,
        };
        writes.extend(self.move_tags(succession));
        if released.protection.is_empty() && old.lifecycle.is_live() && !self.is_protected(&named) {
            // Masks have come to go by these since, so both tables need them.
            let masking = self.tags_on(old.id).filter(|tag| self.masks_by(tag));
            writes.extend(self.writes_to_copy_tags(masking, named.id));
        }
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

    /// Returns the writes that put a table which was made under another name in a declaration's place.
    /// Unless it `inherits`, it gets only the declaration's protection.
    pub(crate) fn writes_to_replace_declaration(
        &self,
        declared: &Arc<Dataset>,
        mut named: Dataset,
        inherits: bool,
    ) -> Vec<RecordWrite> {
        let mut passing = self.writes_to_pass_on_protection(declared, &named);
        if inherits {
            if declared.owner != PrincipalId::NONE {
                named.owner = declared.owner;
            }
            passing.extend(self.writes_to_succeed(Succession {
                predecessor: declared.id,
                successor: named.id,
                passes_grants: true,
            }));
        }
        let removal = self.writes_to_remove_declaration(declared, &passing);
        [passing, removal, vec![named.into()]].concat()
    }

    /// Returns the writes that remove a declaration, without what `passing` gives to its table.
    pub(crate) fn writes_to_remove_declaration(
        &self,
        declared: &Arc<Dataset>,
        passing: &[RecordWrite],
    ) -> Vec<RecordWrite> {
        self.after(passing).writes_to_remove(declared.into())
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
            passes_grants: true,
        };
        let earlier_grants = self.stored_grants_on(predecessor).cloned();

        let mut writes: Vec<_> = earlier_grants.map(RecordWrite::RemoveGrant).collect();
        if let Some((table, restored)) = self.dataset(successor).zip(self.dataset(predecessor)) {
            writes.extend(self.writes_to_take_protection_back(table, restored));
        }
        writes.extend(self.writes_to_succeed(reversed));
        writes
    }

    /// Returns the writes that move to a successor all but its owner and its protection.
    pub(crate) fn writes_to_succeed(&self, succession: Succession) -> Vec<RecordWrite> {
        [
            self.move_tags(succession),
            self.move_maintenance(succession),
            self.hand_over(succession, |_| false),
        ]
        .concat()
    }

    /// Returns the writes that move to a successor the tags which no restriction goes by. The others
    /// go with its protection.
    fn move_tags(&self, succession: Succession) -> Vec<RecordWrite> {
        let tags = self
            .tags_on(succession.predecessor)
            .filter(|tag| !self.masks_by(tag));
        self.writes_to_move_tags(tags, succession.successor)
    }

    /// Returns the writes that move tags to another table.
    pub(crate) fn writes_to_move_tags<'t>(
        &self,
        tags: impl Iterator<Item = &'t Arc<Tag>>,
        to: ObjectId,
    ) -> Vec<RecordWrite> {
        let mut writes = Vec::new();
        for tag in tags {
            writes.extend(self.writes_to_copy_tags(once(tag), to));
            writes.push(RecordWrite::removing_tag(tag));
        }
        writes
    }

    /// Returns the writes that copy tags to another table. A tag that it already has is kept.
    pub(crate) fn writes_to_copy_tags<'t>(
        &self,
        tags: impl Iterator<Item = &'t Arc<Tag>>,
        to: ObjectId,
    ) -> Vec<RecordWrite> {
        let copy = |tag: &Arc<Tag>| Tag {
            on: to,
            ..Tag::clone(tag)
        };
        tags.filter(|tag| self.tag([to, tag.id()]).is_none())
            .map(|tag| copy(tag).into())
            .collect()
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
            ..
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
