//! Containers, datasets and resources as records: how they enter and leave a snapshot.
//!
//! No object is removed by a cascade. Whoever removes a container removes its contents first.

use std::sync::Arc;

use super::records::IndexSnapshot;
use super::write::{Record, RecordWrite, SnapshotDiff};
use crate::audit::AuditedObjectChange;
use crate::catalog::{Container, Dataset, Level, Object, ObjectId, PrincipalId};
use crate::resources::{Resource, ResourceKind};

impl Record for Container {
    type Shared = Arc<Self>;
    type Key = (Level, ObjectId);

    fn record_key(&self) -> Self::Key {
        (self.level, self.id)
    }

    fn store_in(snapshot: &mut IndexSnapshot, container: Arc<Self>) {
        Self::remove_from(snapshot, container.record_key());

        snapshot.index_object(Object::Container(&container));
        if let Some(location) = container.location() {
            snapshot.locations.insert((location, container.id));
        }
        snapshot.containers.insert(container.id, container);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, (_, id): Self::Key) {
        let Some(old) = snapshot.containers.remove(&id) else {
            return;
        };
        snapshot.unindex_object(Object::Container(&old));
        if let Some(location) = old.location() {
            snapshot.locations.remove(&(location, id));
        }
    }

    fn cascade(_: &IndexSnapshot, _: Object<'_>) -> Vec<RecordWrite> {
        Vec::new()
    }

    fn audit_store(diff: &SnapshotDiff<'_>, new: &Arc<Self>) -> Vec<AuditedObjectChange> {
        diff.audit_stored_object(new.into())
    }

    fn audit_removal(diff: &SnapshotDiff<'_>, (_, id): &Self::Key) -> Vec<AuditedObjectChange> {
        diff.audit_removed_object(*id)
    }
}

impl Record for Dataset {
    type Shared = Arc<Self>;
    type Key = ObjectId;

    fn record_key(&self) -> Self::Key {
        self.id
    }

    fn store_in(snapshot: &mut IndexSnapshot, dataset: Arc<Self>) {
        Self::remove_from(snapshot, dataset.record_key());

        snapshot.index_object(Object::Dataset(&dataset));
        for location in &dataset.locations {
            snapshot.locations.insert((location.clone(), dataset.id));
        }
        if let Some((_, due)) = dataset.lifecycle.schedule() {
            snapshot.due.insert((due, dataset.id));
        }
        if let Some((uuid, _)) = dataset.lifecycle.staged_table() {
            snapshot.stages.insert(uuid, dataset.id);
        }
        if let Some(copy) = dataset.lifecycle.as_copy() {
            snapshot.copies.insert((copy.of, copy.key), dataset.id);
        }
        snapshot.index_on_branch(&dataset);
        snapshot.datasets.insert(dataset.id, dataset);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, id: Self::Key) {
        let Some(old) = snapshot.datasets.get(&id).cloned() else {
            return;
        };
        snapshot.datasets.remove(&id);

        snapshot.unindex_object(Object::Dataset(&old));
        if let Some(branch) = old.branch {
            snapshot.unname_on_branch(branch, id);
        }
        for location in &old.locations {
            snapshot.locations.remove(&(location.clone(), id));
        }
        if let Some((_, due)) = old.lifecycle.schedule() {
            snapshot.due.remove(&(due, id));
        }
        if let Some((uuid, _)) = old.lifecycle.staged_table() {
            snapshot.stages.remove(&uuid);
        }
        // Another copy may have taken its place already, in the same set of writes.
        if let Some(copy) = old.lifecycle.as_copy()
            && snapshot.copies.get(&(copy.of, copy.key)) == Some(&id)
        {
            snapshot.copies.remove(&(copy.of, copy.key));
        }
    }

    fn cascade(_: &IndexSnapshot, _: Object<'_>) -> Vec<RecordWrite> {
        Vec::new()
    }

    fn audit_store(diff: &SnapshotDiff<'_>, new: &Arc<Self>) -> Vec<AuditedObjectChange> {
        diff.audit_stored_object(new.into())
    }

    fn audit_removal(diff: &SnapshotDiff<'_>, id: &Self::Key) -> Vec<AuditedObjectChange> {
        diff.audit_removed_object(*id)
    }
}

impl Record for Resource {
    type Shared = Arc<Self>;
    type Key = (ResourceKind, ObjectId);

    fn record_key(&self) -> Self::Key {
        (self.kind(), self.id)
    }

    fn store_in(snapshot: &mut IndexSnapshot, resource: Arc<Self>) {
        Self::remove_from(snapshot, resource.record_key());

        snapshot.index_object(Object::Resource(&resource));
        if let Some(location) = resource.location() {
            snapshot.locations.insert((location.clone(), resource.id));
        }
        snapshot.resources.insert(resource.id, resource);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, (_, id): Self::Key) {
        let Some(old) = snapshot.resources.remove(&id) else {
            return;
        };
        snapshot.unindex_object(Object::Resource(&old));
        if let Some(location) = old.location() {
            snapshot.locations.remove(&(location.clone(), id));
        }
    }

    fn cascade(_: &IndexSnapshot, _: Object<'_>) -> Vec<RecordWrite> {
        Vec::new()
    }

    fn audit_store(diff: &SnapshotDiff<'_>, new: &Arc<Self>) -> Vec<AuditedObjectChange> {
        diff.audit_stored_object(new.into())
    }

    fn audit_removal(diff: &SnapshotDiff<'_>, (_, id): &Self::Key) -> Vec<AuditedObjectChange> {
        diff.audit_removed_object(*id)
    }
}

impl IndexSnapshot {
    /// Returns the other record that has the name which a write would give to its own record.
    pub fn holder_of_name(&self, write: &RecordWrite) -> Option<RecordWrite> {
        let named: Object<'_> = match write {
            RecordWrite::Container(container) => container.into(),
            RecordWrite::Dataset(dataset) if dataset.has_name_on_main() => dataset.into(),
            RecordWrite::Resource(resource) => resource.into(),
            RecordWrite::Principal(principal) => {
                let holder = self.principal_named(principal.workspace, &principal.name)?;
                return (holder.id != principal.id).then(|| RecordWrite::Principal(holder.clone()));
            }
            _ => return None,
        };

        let siblings = self.children.get(&named.parent())?;
        let holder = *siblings.get(&named.name().key())?;
        if holder == named.id() {
            return None;
        }
        Some(match self.object(holder)? {
            Object::Container(container) => RecordWrite::Container(container.clone()),
            Object::Dataset(dataset) => RecordWrite::Dataset(dataset.clone()),
            Object::Resource(resource) => RecordWrite::Resource(resource.clone()),
        })
    }

    /// Adds an object to its parent's names, and to the holdings of its owner and grantees.
    fn index_object(&mut self, object: Object<'_>) {
        if holds_name(object) {
            let siblings = self.children.entry(object.parent()).or_default();
            siblings.insert(object.name().key(), object.id());
        }
        if is_listed(object) {
            for holder in self.grantees_and_owner(object) {
                self.add_holding(holder, object.id_path());
            }
        }
    }

    /// Undoes [`Self::index_object`].
    fn unindex_object(&mut self, object: Object<'_>) {
        let key = object.name().key();
        // The name may have gone to another object already, in the same set of writes.
        if let Some(siblings) = self.children.get_mut(&object.parent())
            && siblings.get(&key) == Some(&object.id())
        {
            siblings.remove(&key);
            if siblings.is_empty() {
                self.children.remove(&object.parent());
            }
        }

        for holder in self.grantees_and_owner(object) {
            self.remove_holding(holder, object.id_path());
        }
    }

    fn grantees_and_owner(&self, object: Object<'_>) -> Vec<PrincipalId> {
        let grants = self.stored_grants_on(object.id());
        let mut holders: Vec<_> = grants.map(|grant| grant.principal).collect();
        if object.owner() != PrincipalId::NONE {
            holders.push(object.owner());
        }
        holders
    }
}

/// Whether an object claims its name. Only a dataset can lack that claim.
fn holds_name(object: Object<'_>) -> bool {
    match object {
        Object::Dataset(dataset) => dataset.has_name_on_main(),
        Object::Container(_) | Object::Resource(_) => true,
    }
}

/// Whether an object shows in listings. Only a dataset can be left out of them.
pub(crate) fn is_listed(object: Object<'_>) -> bool {
    match object {
        Object::Dataset(dataset) => dataset.is_listed(),
        Object::Container(_) | Object::Resource(_) => true,
    }
}
