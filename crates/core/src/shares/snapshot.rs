//! Shares as records: their part of the snapshot, and their words in the audit.
//!
//! A shared table stays its provider's. It is no child of the recipient's schema in which it shows.

use std::sync::Arc;

use super::share::{EndedShare, Share, ShareEnd};
use crate::audit::{AuditedObjectChange, Verb};
use crate::catalog::{Container, Dataset, Kind, Object, ObjectId, fold};
use crate::snapshot::{IndexSnapshot, Record, RecordWrite, SnapshotDiff};
use crate::time::Millis;

/// Whether a share can show a dataset. It shows no view, since a view names its tables as the
/// provider does, and those names mean something else to the recipient.
fn is_shareable(dataset: &Dataset) -> bool {
    dataset.kind == Kind::Table && dataset.lifecycle.is_live() && dataset.branch.is_none()
}

fn is_shareable_object(object: &Object<'_>) -> bool {
    matches!(object, Object::Dataset(dataset) if is_shareable(dataset))
}

impl IndexSnapshot {
    pub fn share(&self, id: ObjectId) -> Option<&Arc<Share>> {
        self.shares.get(&id)
    }

    /// Lists the shares that a workspace has offered, and the shares offered to it.
    pub fn shares(&self, workspace: ObjectId) -> impl Iterator<Item = &Arc<Share>> {
        self.shares
            .values()
            .filter(move |share| [share.provider, share.recipient].contains(&workspace))
    }

    /// Lists the shares of exactly this table or schema.
    pub fn shares_of(&self, object: ObjectId) -> impl Iterator<Item = &Arc<Share>> {
        self.shares
            .values()
            .filter(move |share| share.object == object)
    }

    /// Returns the share that was accepted as this schema.
    pub fn share_at(&self, schema: ObjectId) -> Option<&Arc<Share>> {
        self.shares_by_schema.get(&schema)
    }

    /// Finds one of a share's tables by its name.
    pub fn shared_table(&self, share: &Share, name: &str) -> Option<Object<'_>> {
        let found = match self.object(share.object)? {
            Object::Container(schema) => self.child(schema, name),
            table if fold(table.name().as_str()) == fold(name) => Some(table),
            _ => None,
        };
        found.filter(is_shareable_object)
    }

    /// Lists a share's tables in the order of their name keys, starting past the key `after`.
    pub fn shared_tables<'a>(
        &'a self,
        share: &Share,
        after: Option<&'a str>,
    ) -> Box<dyn Iterator<Item = Object<'a>> + 'a> {
        let is_past =
            move |table: &Object<'_>| after.is_none_or(|after| table.name().key().as_str() > after);
        match self.object(share.object) {
            Some(Object::Container(schema)) => {
                Box::new(self.children(schema, after).filter(is_shareable_object))
            }
            table => Box::new(
                table
                    .into_iter()
                    .filter(is_shareable_object)
                    .filter(is_past),
            ),
        }
    }

    /// Lists the schemas of `recipient` in which another workspace's dataset shows.
    pub fn receiving_schemas(
        &self,
        recipient: ObjectId,
        dataset: &Dataset,
    ) -> impl Iterator<Item = &Arc<Container>> + use<'_> {
        let is_shareable = is_shareable(dataset);
        let accepted_shares_of = move |id| {
            self.accepted_shares
                .range([id, recipient, ObjectId::NONE]..=[id, recipient, ObjectId::MAX])
        };
        [dataset.id, dataset.schema]
            .into_iter()
            .filter(move |_| is_shareable)
            .flat_map(accepted_shares_of)
            .filter_map(|[_, _, schema]| self.container(*schema))
    }

    /// Returns the writes that end a share, and take away the recipient's schema.
    pub(crate) fn end_share(&self, share: &Share, how: ShareEnd) -> Vec<RecordWrite> {
        let shared = self.object(share.object);
        let ended = EndedShare {
            share: share.clone(),
            how,
            at: Millis::now(),
            names: shared.map(|shared| self.path(shared)).unwrap_or_default(),
        };

        let mut writes = match share.schema.and_then(|id| self.object(id)) {
            Some(schema) => self.writes_to_remove(schema),
            None => Vec::new(),
        };
        writes.push(RecordWrite::RemoveShare(share.id));
        writes.push(RecordWrite::EndedShare(ended.into()));
        writes
    }
}

impl Record for Share {
    type Shared = Arc<Self>;
    type Key = ObjectId;

    fn record_key(&self) -> Self::Key {
        self.id
    }

    fn store_in(snapshot: &mut IndexSnapshot, share: Arc<Self>) {
        Self::remove_from(snapshot, share.id);

        if let Some(schema) = share.schema {
            snapshot.shares_by_schema.insert(schema, share.clone());
            snapshot
                .accepted_shares
                .insert([share.object, share.recipient, schema]);
        }
        snapshot.shares.insert(share.id, share);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, id: Self::Key) {
        if let Some(old) = snapshot.shares.remove(&id)
            && let Some(schema) = old.schema
        {
            snapshot.shares_by_schema.remove(&schema);
            snapshot
                .accepted_shares
                .remove(&[old.object, old.recipient, schema]);
        }
    }

    fn cascade(snapshot: &IndexSnapshot, removed: Object<'_>) -> Vec<RecordWrite> {
        snapshot
            .shares_of(removed.id())
            .flat_map(|share| snapshot.end_share(share, ShareEnd::Deleted))
            .collect()
    }

    fn audit_store(diff: &SnapshotDiff<'_>, new: &Arc<Self>) -> Vec<AuditedObjectChange> {
        // A share that passes to a table's successor is neither offered nor accepted anew.
        let old = diff.before.share(new.id);
        if old.is_some_and(|old| old.object != new.object) {
            return Vec::new();
        }

        let (object, change) = match new.schema {
            Some(schema) => (schema, Verb::Accept.alone().was(&new.provider_name)),
            None => (new.object, Verb::Offer.alone().to(&new.recipient_name)),
        };
        diff.after.audit_under(object, [change])
    }

    /// The end of a share goes into each side's audit, with the other side's name.
    fn audit_removal(diff: &SnapshotDiff<'_>, id: &Self::Key) -> Vec<AuditedObjectChange> {
        let Some(old) = diff.before.share(*id) else {
            return Vec::new();
        };
        let ended_with = |other_side| [Verb::EndShare.alone().was(other_side)];
        let received_as = old.schema.unwrap_or(old.recipient);

        let mut changes = diff
            .before
            .audit_under(old.object, ended_with(&old.recipient_name));
        changes.extend(
            diff.before
                .audit_under(received_as, ended_with(&old.provider_name)),
        );
        changes
    }
}
