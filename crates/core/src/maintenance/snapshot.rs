//! The settings of maintenance in the snapshot: finding, storing and auditing them.

use std::sync::Arc;

use super::setting::MaintenanceSetting;
use crate::audit::{AuditedObjectChange, Verb};
use crate::catalog::{Object, ObjectId};
use crate::snapshot::{IndexSnapshot, Record, RecordWrite, SnapshotDiff};

impl IndexSnapshot {
    pub fn maintenance_on(&self, object: ObjectId) -> Option<&Arc<MaintenanceSetting>> {
        self.maintenance.get(&object)
    }

    /// The nearest setting on an object or above it.
    pub fn maintenance_reaching(&self, object: Object<'_>) -> Option<&Arc<MaintenanceSetting>> {
        let ancestry = object.ancestry();
        ancestry.filter_map(|id| self.maintenance_on(id)).last()
    }
}

impl Record for MaintenanceSetting {
    type Shared = Arc<Self>;
    type Key = ObjectId;

    fn record_key(&self) -> Self::Key {
        self.on
    }

    fn store_in(snapshot: &mut IndexSnapshot, setting: Arc<Self>) {
        snapshot.maintenance.insert(setting.on, setting);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, on: Self::Key) {
        snapshot.maintenance.remove(&on);
    }

    fn cascade(snapshot: &IndexSnapshot, removed: Object<'_>) -> Vec<RecordWrite> {
        let setting = snapshot.maintenance_on(removed.id());
        Vec::from_iter(setting.map(|setting| RecordWrite::RemoveMaintenanceSetting(setting.on)))
    }

    fn audit_store(diff: &SnapshotDiff<'_>, new: &Arc<Self>) -> Vec<AuditedObjectChange> {
        if diff.before.maintenance_on(new.on) == Some(new) {
            return Vec::new();
        }
        let set = Verb::SetMaintenance.alone().to(new.options);
        diff.after.audit_under(new.on, [set])
    }

    fn audit_removal(diff: &SnapshotDiff<'_>, on: &Self::Key) -> Vec<AuditedObjectChange> {
        let old = diff.before.maintenance_on(*on);
        let removed = old.map(|old| Verb::RemoveMaintenance.alone().was(old.options));
        diff.before.audit_under(*on, removed)
    }
}
