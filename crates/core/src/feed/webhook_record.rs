//! Webhooks as records: their part of the snapshot, and their words in the audit.

use std::sync::Arc;

use super::webhook::Webhook;
use crate::audit::{AuditedObjectChange, Verb};
use crate::catalog::{Object, ObjectId};
use crate::snapshot::{IndexSnapshot, Record, RecordWrite, SnapshotDiff};

impl IndexSnapshot {
    pub fn webhook(&self, id: ObjectId) -> Option<&Arc<Webhook>> {
        self.webhooks.get(&id)
    }

    /// Lists every workspace's webhooks.
    pub fn webhooks(&self) -> impl Iterator<Item = &Arc<Webhook>> {
        self.webhooks.values()
    }
}

impl Record for Webhook {
    type Shared = Arc<Self>;
    type Key = ObjectId;

    fn record_key(&self) -> Self::Key {
        self.id
    }

    fn store_in(snapshot: &mut IndexSnapshot, webhook: Arc<Self>) {
        snapshot.webhooks.insert(webhook.id, webhook);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, id: Self::Key) {
        snapshot.webhooks.remove(&id);
    }

    /// A webhook outlives the object that it watches, and goes on watching its names. Whoever
    /// removes a workspace removes its webhooks.
    fn cascade(_: &IndexSnapshot, _: Object<'_>) -> Vec<RecordWrite> {
        Vec::new()
    }

    fn audit_store(diff: &SnapshotDiff<'_>, new: &Arc<Self>) -> Vec<AuditedObjectChange> {
        let old = diff.before.webhook(new.id);
        if old.is_some_and(|old| new.only_renews(old)) {
            return Vec::new();
        }

        let description = format!("{} at {}", new.name, new.origin());
        let set = Verb::SetWebhook.of(&new.owner.name).to(description);
        diff.after.audit_under(new.owner.workspace, [set])
    }

    fn audit_removal(diff: &SnapshotDiff<'_>, id: &Self::Key) -> Vec<AuditedObjectChange> {
        let Some(old) = diff.before.webhook(*id) else {
            return Vec::new();
        };
        let removed = Verb::RemoveWebhook.of(&old.owner.name).was(&old.name);
        diff.before.audit_under(old.owner.workspace, [removed])
    }
}
