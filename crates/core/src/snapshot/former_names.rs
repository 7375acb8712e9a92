//! The names of removed catalogs and schemas, kept while a dropped dataset is still in one.

use std::collections::HashSet;

use super::records::IndexSnapshot;
use super::write::{Record, RecordWrite, SnapshotDiff};
use crate::audit::AuditedObjectChange;
use crate::catalog::{Name, Object, ObjectId};

/// The name of a container that a dataset has outlived.
#[derive(Clone, Debug)]
pub struct FormerName {
    pub container: ObjectId,
    pub name: Name,
}

impl Record for FormerName {
    type Shared = Self;
    type Key = ObjectId;

    fn record_key(&self) -> Self::Key {
        self.container
    }

    fn store_in(snapshot: &mut IndexSnapshot, former: Self) {
        snapshot.former_names.insert(former.container, former.name);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, id: Self::Key) {
        snapshot.former_names.remove(&id);
    }

    /// Keeps the name of a container that some dataset is still in.
    fn cascade(snapshot: &IndexSnapshot, removed: Object<'_>) -> Vec<RecordWrite> {
        let Object::Container(container) = removed else {
            return Vec::new();
        };
        let is_outlived = snapshot
            .datasets_by_due_time()
            .any(|(_, dataset)| [dataset.catalog, dataset.schema].contains(&container.id));
        if !is_outlived {
            return Vec::new();
        }

        let former = Self {
            container: container.id,
            name: container.name.clone(),
        };
        vec![former.into()]
    }

    fn audit_store(_: &SnapshotDiff<'_>, _: &Self) -> Vec<AuditedObjectChange> {
        Vec::new()
    }

    fn audit_removal(_: &SnapshotDiff<'_>, _: &Self::Key) -> Vec<AuditedObjectChange> {
        Vec::new()
    }
}

impl IndexSnapshot {
    /// Returns the writes that forget the names of removed containers which no dataset is in.
    pub fn writes_to_forget_former_names(&self) -> Vec<RecordWrite> {
        if self.former_names.is_empty() {
            return Vec::new();
        }
        let in_use: HashSet<_> = self
            .datasets_by_due_time()
            .flat_map(|(_, dataset)| [dataset.catalog, dataset.schema])
            .collect();
        let unused = self.former_names.keys().filter(|id| !in_use.contains(id));
        unused.copied().map(RecordWrite::RemoveFormerName).collect()
    }
}
