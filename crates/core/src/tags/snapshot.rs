//! Tags as records: their part of the snapshot, and their words in the audit.

use std::sync::Arc;

use super::tag::Tag;
use crate::audit::{AuditedObjectChange, Verb};
use crate::catalog::{Object, ObjectId};
use crate::snapshot::{IndexSnapshot, Record, RecordWrite, SnapshotDiff};

impl RecordWrite {
    pub fn removing_tag(tag: &Tag) -> Self {
        Self::RemoveTag(tag.record_key())
    }
}

impl IndexSnapshot {
    /// Finds a tag by its object's id and its own.
    pub fn tag(&self, ids: [ObjectId; 2]) -> Option<&Arc<Tag>> {
        self.tags.get(&ids)
    }

    pub fn tags(&self, workspace: ObjectId) -> impl Iterator<Item = &Arc<Tag>> {
        self.tags
            .values()
            .filter(move |tag| tag.workspace == workspace)
    }

    /// Lists the tags on an object and on its columns.
    pub fn tags_on(&self, object: ObjectId) -> impl Iterator<Item = &Arc<Tag>> {
        // Every load comes here, so an Index with no tags skips setting up the range.
        let keys = [object, ObjectId::NONE]..=[object, ObjectId::MAX];
        let entries = (!self.tags.is_empty()).then(|| self.tags.range(keys));
        entries.into_iter().flatten().map(|(_, tag)| tag)
    }

    /// Lists every workspace's [unbound](Tag::is_unbound) tags.
    pub fn unbound_tags(&self) -> impl Iterator<Item = &Arc<Tag>> {
        self.unbound_tags.iter().filter_map(|ids| self.tag(*ids))
    }
}

impl Record for Tag {
    type Shared = Arc<Self>;
    /// The object's id, and the tag's own.
    type Key = [ObjectId; 2];

    fn record_key(&self) -> Self::Key {
        [self.on, self.id()]
    }

    fn store_in(snapshot: &mut IndexSnapshot, tag: Arc<Self>) {
        let ids = tag.record_key();
        if tag.is_unbound() {
            snapshot.unbound_tags.insert(ids);
        }
        snapshot.tags.insert(ids, tag);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, ids: Self::Key) {
        snapshot.unbound_tags.remove(&ids);
        snapshot.tags.remove(&ids);
    }

    fn cascade(snapshot: &IndexSnapshot, removed: Object<'_>) -> Vec<RecordWrite> {
        let tags = snapshot.tags_on(removed.id());
        tags.map(|tag| RecordWrite::removing_tag(tag)).collect()
    }

    fn audit_store(diff: &SnapshotDiff<'_>, new: &Arc<Self>) -> Vec<AuditedObjectChange> {
        if diff.before.tag(new.record_key()) == Some(new) {
            return Vec::new();
        }
        let set = Verb::SetTag.alone().to(describe(new));
        diff.after.audit_under(new.on, [set])
    }

    fn audit_removal(diff: &SnapshotDiff<'_>, ids: &Self::Key) -> Vec<AuditedObjectChange> {
        let Some(old) = diff.before.tag(*ids) else {
            return Vec::new();
        };
        let removed = Verb::RemoveTag.alone().was(describe(old));
        diff.before.audit_under(old.on, [removed])
    }
}

/// Describes a tag with its column, as in `pii=true on email`.
fn describe(tag: &Tag) -> String {
    match &tag.column {
        Some(column) => format!("{tag} on {}", column.name),
        None => tag.to_string(),
    }
}
