//! Says in the audit's words what became of a container, a dataset or a resource.

use std::collections::BTreeSet;
use std::mem::discriminant;

use super::change::AuditChange;
use super::event::AuditedObjectChange;
use crate::catalog::{Container, Dataset, Lifecycle, Object, ObjectId};
use crate::resources::Resource;
use crate::snapshot::{IndexSnapshot, SnapshotDiff, Verb};

impl SnapshotDiff<'_> {
    pub(crate) fn audit_stored_object(&self, new: Object<'_>) -> Vec<AuditedObjectChange> {
        let name = full_name(self.after, new);
        let Some(old) = self.before.object(new.id()) else {
            // Remains come with the drop of what leaves them, which is audited itself.
            if matches!(new, Object::Dataset(new) if new.lifecycle.as_remains().is_some()) {
                return Vec::new();
            }
            return AuditedObjectChange::all_about(new, [Verb::Create.alone().to(name)]);
        };

        let mut changes = match (old, new) {
            (Object::Dataset(old), Object::Dataset(new)) => dataset_changes(old, new, &name),
            (Object::Container(old), Object::Container(new)) => {
                Vec::from_iter(container_change(old, new))
            }
            (Object::Resource(old), Object::Resource(new)) => {
                Vec::from_iter(resource_change(old, new))
            }
            _ => Vec::new(),
        };

        let old_name = full_name(self.before, old);
        let is_undrop = changes.iter().any(|change| change.what == Verb::Undrop);
        if old_name != name && !is_undrop {
            changes.push(Verb::Rename.alone().was(old_name).to(name));
        }
        if old.owner() != new.owner() {
            let old_owner = self.principal_name(old.owner());
            let new_owner = self.principal_name(new.owner());
            changes.push(Verb::SetOwner.alone().was(old_owner).to(new_owner));
        }
        AuditedObjectChange::all_about(new, changes)
    }

    pub(crate) fn audit_removed_object(&self, id: ObjectId) -> Vec<AuditedObjectChange> {
        let Some(old) = self.before.object(id) else {
            return Vec::new();
        };
        let dropped = Verb::Drop.alone().was(full_name(self.before, old));
        AuditedObjectChange::all_about(old, [dropped])
    }
}

/// Returns an object's names joined by dots, or for a workspace, its own name.
fn full_name(snapshot: &IndexSnapshot, object: Object<'_>) -> String {
    let path = snapshot.path(object);
    if path.is_empty() {
        object.name().to_string()
    } else {
        path.join(".")
    }
}

fn dataset_changes(old: &Dataset, new: &Dataset, name: &str) -> Vec<AuditChange> {
    let mut changes = Vec::new();
    if old.upstream != new.upstream {
        changes.push(Verb::Move.alone());
    }
    if old.branch != new.branch {
        changes.push(Verb::Create.alone().to(name));
    }
    match transition_verb(&old.lifecycle, &new.lifecycle) {
        Some(verb @ (Verb::Drop | Verb::Delete)) => changes.push(verb.alone().was(name)),
        Some(verb) => changes.push(verb.alone().to(name)),
        None => {}
    }
    changes
}

/// Says what a request is doing to a dataset by taking it from one state to another.
fn transition_verb(old: &Lifecycle, new: &Lifecycle) -> Option<Verb> {
    match new {
        Lifecycle::Remains(remains) if remains.purge.is_some() => Some(Verb::Delete),
        _ if discriminant(old) == discriminant(new) => None,
        Lifecycle::Dropped(_) => Some(Verb::Drop),
        Lifecycle::Deleting(_) => Some(Verb::Delete),
        Lifecycle::Creating(_) | Lifecycle::Staged(_) => Some(Verb::Create),
        Lifecycle::Replacing(_) => Some(Verb::Update),
        Lifecycle::Active if old.as_dropped().is_some() => Some(Verb::Undrop),
        _ => None,
    }
}

/// Names the properties that changed. Their values are left out, since people put secrets in them.
fn container_change(old: &Container, new: &Container) -> Option<AuditChange> {
    let keys = old.properties.keys().chain(new.properties.keys());
    let changed: BTreeSet<_> = keys
        .filter(|key| old.properties.get(*key) != new.properties.get(*key))
        .map(String::as_str)
        .collect();
    if changed.is_empty() {
        return None;
    }
    Some(Verb::Update.alone().to(Vec::from_iter(changed).join(", ")))
}

fn resource_change(old: &Resource, new: &Resource) -> Option<AuditChange> {
    if old.definition != new.definition {
        let old_json = serde_json::json!(old.definition);
        let new_json = serde_json::json!(new.definition);
        Some(Verb::Update.alone().was(old_json).to(new_json))
    } else if old.comment != new.comment {
        Some(Verb::Update.alone().to("comment"))
    } else {
        None
    }
}
