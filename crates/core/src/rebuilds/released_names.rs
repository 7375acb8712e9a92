//! Released names as records: when one is stored, and when it is forgotten.

use std::collections::HashSet;
use std::sync::Arc;

use super::rebuild::{ReleasedName, Slot};
use crate::audit::AuditedObjectChange;
use crate::catalog::{Container, Dataset, Digest, Kind, Object, ObjectId, PrincipalId, folded};
use crate::snapshot::{IndexSnapshot, Record, RecordWrite, SnapshotDiff};
use crate::time::Millis;

impl IndexSnapshot {
    /// Lists every workspace's released names.
    pub fn released_names(&self) -> impl Iterator<Item = &Arc<ReleasedName>> {
        self.released_names.values()
    }

    /// Whether a schema asks that a rebuilt table inherit from the one that it replaces.
    pub fn keeps_rebuilds(&self, schema: ObjectId) -> bool {
        self.container(schema)
            .is_some_and(|schema| schema.keeps_rebuilds())
    }

    /// Whether a dataset has grants, shares or rules of its own.
    pub fn has_grants_shares_or_rules(&self, dataset: ObjectId) -> bool {
        self.grants_on(dataset).next().is_some()
            || self.shares_of(dataset).next().is_some()
            || !self.rules_on(dataset).is_empty()
    }

    /// Returns the dataset that has left the name which `named` is taking.
    pub fn last_with_name(&self, named: &Dataset) -> Option<&Arc<Dataset>> {
        let slot = Slot::new(named.schema, &named.name);
        self.dataset(self.released_at(&slot)?.dataset)
    }

    /// Finds a name that has been left in this schema, or in another that had its path.
    pub(super) fn released_at(&self, slot: &Slot) -> Option<&Arc<ReleasedName>> {
        self.released_names.get(slot).or_else(|| {
            let schema = self.container(slot.schema)?;
            self.released_names.get(&self.slot_by_path(schema, slot))
        })
    }

    /// The slot under which a name waits for the next schema with this one's path.
    fn slot_by_path(&self, schema: &Arc<Container>, slot: &Slot) -> Slot {
        let names = folded(&self.path(schema.into()));
        let mut parts = vec![&schema.workspace.0.as_bytes()[..]];
        parts.extend(names.iter().map(String::as_bytes));
        Slot {
            schema: ObjectId(Digest::of(&parts).as_uuid()),
            name: slot.name.clone(),
        }
    }

    /// Returns the writes by which the names in a schema that is dropped or renamed stay protected in
    /// the next one with its path.
    pub(crate) fn writes_to_keep_names(&self, schema: &Arc<Container>) -> Vec<RecordWrite> {
        let released = self
            .released_names()
            .filter(|released| released.slot.schema == schema.id)
            .map(|released| ReleasedName::clone(released));
        let held = self
            .tables_in(schema)
            .map(|table| self.released_name_of(table, table.owner));
        let keep = |released: ReleasedName| ReleasedName {
            slot: self.slot_by_path(schema, &released.slot),
            since: Millis(0),
            ..released
        };
        released
            .chain(held)
            .filter(|released| self.passes_protection(released))
            .map(|released| keep(released).into())
            .collect()
    }

    /// Returns the writes by which the tables in a renamed schema take the names that wait at their
    /// new paths.
    pub(crate) fn writes_to_take_kept_names(&self, schema: &Container) -> Vec<RecordWrite> {
        let mut takers: Vec<_> = self
            .tables_in(schema)
            .filter_map(|table| {
                Some((
                    self.released_at(&Slot::new(table.schema, &table.name))?,
                    table,
                ))
            })
            .collect();
        // One table may have left several names. Its restrictions go to the one that it has now.
        takers.sort_by_key(|(released, _)| {
            let old = self.dataset(released.dataset);
            old.is_none_or(|old| old.name.key() != released.slot.name)
        });

        let mut draft = self.clone();
        let mut writes = Vec::new();
        for (released, table) in takers {
            let protecting = draft.writes_to_protect_name(released, table);
            draft = draft.after(&protecting);
            writes.push(RecordWrite::RemoveReleasedName(released.slot.clone()));
            writes.extend(protecting);
        }
        writes
    }

    fn tables_in<'a>(&'a self, schema: &'a Container) -> impl Iterator<Item = &'a Arc<Dataset>> {
        self.children(schema, None).filter_map(|child| match child {
            Object::Dataset(table) if table.kind == Kind::Table => Some(table),
            _ => None,
        })
    }

    /// Whether a protected table has left this name. It then stays released while views have it.
    pub(super) fn awaits_protected_table(&self, slot: &Slot) -> bool {
        self.protector_of(slot).is_some()
    }

    /// Returns the table that has left this name, if the next one there is to get its protection.
    fn protector_of(&self, slot: &Slot) -> Option<&Arc<Dataset>> {
        let released = self.released_at(slot)?;
        self.dataset(released.dataset)
            .filter(|_| self.passes_protection(released))
    }

    /// Lists what has a name on `main` today, and the table that still protects it.
    pub(crate) fn standing_at<'a>(
        &'a self,
        slot: &Slot,
    ) -> impl Iterator<Item = Object<'a>> + use<'a> {
        let holder = self
            .container(slot.schema)
            .and_then(|schema| self.child(schema, slot.name.as_str()));
        holder
            .into_iter()
            .chain(self.protector_of(slot).map(Object::from))
    }

    /// Whether the next table with this one's name is to get its protection.
    pub(crate) fn protects_its_name(&self, table: &Dataset) -> bool {
        let protector = self.protector_of(&Slot::new(table.schema, &table.name));
        self.container(table.schema).is_some() && protector.is_some_and(|one| one.id == table.id)
    }

    fn passes_protection(&self, released: &ReleasedName) -> bool {
        let is_protected = |table: &Arc<Dataset>| {
            self.is_protected(table) || self.tags_masked_at(released).next().is_some()
        };
        !released.protection.is_empty() && self.dataset(released.dataset).is_some_and(is_protected)
    }

    /// Returns the table that was renamed away from the name which `named` is taking.
    pub fn renamed_from(&self, named: &Dataset) -> Option<&Arc<Dataset>> {
        let released = self
            .released_names
            .get(&Slot::new(named.schema, &named.name))?;
        self.dataset(released.dataset)
            .filter(|old| old.id != named.id && old.lifecycle.is_live() && named.branch.is_none())
    }

    /// Returns the write that goes with a drop, or a rename away, by this principal.
    ///
    /// The name is recorded if its schema keeps rebuilds, if rules reach the table, or if it is
    /// protected. Rules also guard a name that their table has left, and protection always follows.
    pub fn write_to_release_name(
        &self,
        dataset: &Arc<Dataset>,
        by: PrincipalId,
    ) -> Option<RecordWrite> {
        let is_recorded = self.keeps_rebuilds(dataset.schema)
            || self.has_rules(dataset)
            || self.is_protected(dataset);
        let slot = Slot::new(dataset.schema, &dataset.name);
        let is_kept = self
            .released_names
            .get(&slot)
            .is_some_and(|earlier| self.passes_protection(earlier));
        let is_awaited = dataset.lifecycle.is_declared() && self.is_protected(dataset);
        if !(dataset.is_named_on_main() || is_awaited) || !is_recorded || is_kept {
            return None;
        }
        Some(self.released_name_of(dataset, by).into())
    }

    fn released_name_of(&self, dataset: &Dataset, by: PrincipalId) -> ReleasedName {
        let has_other_owner = dataset.owner != by && dataset.owner != PrincipalId::NONE;
        let has_tags = dataset.owner == by && self.tags_on(dataset.id).next().is_some();
        ReleasedName {
            slot: Slot::new(dataset.schema, &dataset.name),
            dataset: dataset.id,
            by,
            was_bare: !has_other_owner && !has_tags && !self.has_grants_shares_or_rules(dataset.id),
            protection: self.protection(dataset).map(|one| one.id).collect(),
            since: Millis::now(),
        }
    }

    /// Returns the ends of released names that go with these writes.
    ///
    /// A dataset that is moved, undropped, granted on or given away after it has left a name is in
    /// use in its own right. Whatever takes that name must not take its grants away. A protected
    /// table's name only lapses, so that the next table there is protected too.
    pub fn writes_to_cancel_released_names(&self, writes: &[RecordWrite]) -> Vec<RecordWrite> {
        if self.released_names.is_empty() {
            return Vec::new();
        }

        let in_use: HashSet<_> = writes
            .iter()
            .filter_map(|write| self.dataset_put_to_use(write))
            .collect();
        let mut written_slots = Vec::new();
        for write in writes {
            match write {
                RecordWrite::ReleasedName(released) => written_slots.push(&released.slot),
                RecordWrite::RemoveReleasedName(slot) => written_slots.push(slot),
                _ => {}
            }
        }

        self.released_names()
            .filter(|released| in_use.contains(&released.dataset))
            .filter(|released| !written_slots.contains(&&released.slot))
            .filter(|released| self.keeps_rebuilds(released.slot.schema))
            .map(|released| {
                if !self.awaits_protected_table(&released.slot) {
                    return RecordWrite::RemoveReleasedName(released.slot.clone());
                }
                ReleasedName {
                    since: Millis(0),
                    ..ReleasedName::clone(released)
                }
                .into()
            })
            .collect()
    }

    /// Returns the dataset that a write moves, undrops, gives away, shares or changes a grant on.
    fn dataset_put_to_use(&self, write: &RecordWrite) -> Option<ObjectId> {
        let id = match write {
            RecordWrite::Grant(grant) | RecordWrite::RemoveGrant(grant) => grant.object,
            RecordWrite::Share(share) => share.object,
            RecordWrite::Dataset(new) if new.lifecycle.is_live() => {
                let old = self.dataset(new.id)?;
                let is_as_before = old.lifecycle.is_live()
                    && old.schema == new.schema
                    && old.name.key() == new.name.key()
                    && old.owner == new.owner;
                return (!is_as_before).then_some(new.id);
            }
            _ => return None,
        };
        self.dataset(id)?.lifecycle.is_live().then_some(id)
    }

    /// Lists the released names that can be forgotten. Rules guard a renamed table's old name for
    /// as long as they reach that table, and protection waits for as long as its table has a record.
    pub fn expired_released_names(&self) -> impl Iterator<Item = &Arc<ReleasedName>> {
        let is_guarded = |released: &ReleasedName| {
            let table = self.dataset(released.dataset);
            let has_rules = self.container(released.slot.schema).is_some()
                && table.is_some_and(|table| table.lifecycle.is_live() && self.has_rules(table));
            has_rules || self.passes_protection(released)
        };
        self.released_names()
            .filter(move |released| released.has_lapsed() && !is_guarded(released))
    }

    fn has_rules(&self, dataset: &Arc<Dataset>) -> bool {
        self.rules_reaching(dataset.into()).next().is_some()
    }
}

impl Record for ReleasedName {
    type Shared = Arc<Self>;
    type Key = Slot;

    fn record_key(&self) -> Self::Key {
        self.slot.clone()
    }

    fn store_in(snapshot: &mut IndexSnapshot, released: Arc<Self>) {
        snapshot
            .released_names
            .insert(released.record_key(), released);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, slot: Self::Key) {
        snapshot.released_names.remove(&slot);
    }

    /// A released name lapses by itself, and the reconciler then removes it.
    fn cascade(_: &IndexSnapshot, _: Object<'_>) -> Vec<RecordWrite> {
        Vec::new()
    }

    /// The drop or rename that releases a name is audited itself.
    fn audit_store(_: &SnapshotDiff<'_>, _: &Arc<Self>) -> Vec<AuditedObjectChange> {
        Vec::new()
    }

    fn audit_removal(_: &SnapshotDiff<'_>, _: &Self::Key) -> Vec<AuditedObjectChange> {
        Vec::new()
    }
}
