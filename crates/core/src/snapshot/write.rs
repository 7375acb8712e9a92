//! Writes of records: the trait that every record implements, and the enum that carries a write.

use std::fmt::Debug;

use super::records::IndexSnapshot;
use crate::audit::{AuditChange, AuditedObjectChange};
use crate::catalog::{Lifecycle, Object, ObjectId, PrincipalId};
use crate::feed::Cursor;
use crate::rebuilds::Succession;
use crate::shares::EndedShare;

/// A kind of record that the Index stores and every snapshot holds.
///
/// No method has a default, so that a new record cannot overlook one.
pub trait Record: Sized {
    /// The record as a write carries it. That is `Arc<Self>`, unless the record is small.
    type Shared: From<Self> + Clone + Debug;

    /// What identifies one record, and so is all that its removal carries.
    type Key: Clone + Debug;

    fn record_key(&self) -> Self::Key;

    /// Puts a record into a snapshot, in place of any with the same key.
    fn store_in(snapshot: &mut IndexSnapshot, record: Self::Shared);

    /// Takes a record out of a snapshot, if it is there.
    fn remove_from(snapshot: &mut IndexSnapshot, key: Self::Key);

    /// Returns the writes to records of this kind that go with the removal of an object.
    fn cascade(snapshot: &IndexSnapshot, removed: Object<'_>) -> Vec<RecordWrite>;

    /// Says in the audit's words what storing a record does.
    fn audit_store(diff: &SnapshotDiff<'_>, new: &Self::Shared) -> Vec<AuditedObjectChange>;

    /// Says in the audit's words what removing a record does.
    fn audit_removal(diff: &SnapshotDiff<'_>, key: &Self::Key) -> Vec<AuditedObjectChange>;
}

/// Declares [`RecordWrite`], and the functions that pass each of its variants to its [`Record`].
macro_rules! declare_writes {
    ($($module:ident :: $record:ident, $removal:ident;)+) => {
        /// The new value of one record, or its removal. A set of writes gives the same snapshot in
        /// any order.
        #[derive(Clone, Debug)]
        pub enum RecordWrite {
            $(
                $record(<crate::$module::$record as Record>::Shared),
                $removal(<crate::$module::$record as Record>::Key),
            )+
            /// Notes that one dataset has succeeded another. No snapshot holds this.
            Succession(Succession),
            /// Makes a webhook go on from this point in the feed. No snapshot holds this.
            WebhookCursor(ObjectId, Cursor),
            /// Notes how a share ended. No snapshot holds this.
            EndedShare(Box<EndedShare>),
        }

        $(
            impl From<crate::$module::$record> for RecordWrite {
                fn from(record: crate::$module::$record) -> Self {
                    Self::$record(record.into())
                }
            }
        )+

        impl IndexSnapshot {
            /// Changes this snapshot by one write.
            pub fn apply(&mut self, write: RecordWrite) {
                self.count_memory(&write);
                match write {
                    $(
                        RecordWrite::$record(new) => {
                            <crate::$module::$record as Record>::store_in(self, new)
                        }
                        RecordWrite::$removal(key) => {
                            <crate::$module::$record as Record>::remove_from(self, key)
                        }
                    )+
                    RecordWrite::Succession(_)
                    | RecordWrite::WebhookCursor(..)
                    | RecordWrite::EndedShare(_) => {}
                }
            }

            /// Returns the writes to every kind of record that go with the removal of an object.
            fn cascade(&self, removed: Object<'_>) -> Vec<RecordWrite> {
                let mut writes = Vec::new();
                $(writes.extend(<crate::$module::$record as Record>::cascade(self, removed));)+
                writes
            }
        }

        impl SnapshotDiff<'_> {
            fn audit(&self, write: &RecordWrite) -> Vec<AuditedObjectChange> {
                match write {
                    $(
                        RecordWrite::$record(new) => {
                            <crate::$module::$record as Record>::audit_store(self, new)
                        }
                        RecordWrite::$removal(key) => {
                            <crate::$module::$record as Record>::audit_removal(self, key)
                        }
                    )+
                    RecordWrite::Succession(succession) => self.audit_succession(*succession),
                    RecordWrite::WebhookCursor(..) | RecordWrite::EndedShare(_) => Vec::new(),
                }
            }
        }
    };
}

crate::with_records!(declare_writes);

impl RecordWrite {
    /// Whether it only begins a create or a register, which the upstream can still refuse.
    pub fn awaits_upstream(&self) -> bool {
        let Self::Dataset(dataset) = self else {
            return false;
        };
        matches!(
            dataset.lifecycle,
            Lifecycle::Creating(_) | Lifecycle::Replacing(_) | Lifecycle::Staged(_)
        )
    }
}

impl IndexSnapshot {
    /// Whether a replica that lacks this write allows nothing that the write forbids, and shows
    /// nothing that it changes. Such a write need not wait for other replicas, since a replica
    /// catches up before it refuses.
    pub fn only_adds(&self, write: &RecordWrite) -> bool {
        let is_hidden = |id| {
            self.dataset(id)
                .is_none_or(|old| !old.lifecycle.is_listed())
        };
        match write {
            RecordWrite::Dataset(new) => is_hidden(new.id),
            RecordWrite::RemoveDataset(id) => is_hidden(*id),
            RecordWrite::Container(new) => self.container(new.id).is_none(),
            RecordWrite::Grant(new) => self.stored_grant(new).is_none_or(|old| old == new),
            // An issuer's user may be let in by its groups before it has a record.
            RecordWrite::Principal(new) => {
                self.principal(new.id).is_none() && !new.disabled && !new.require_operation
            }
            RecordWrite::ReleasedName(_)
            | RecordWrite::RemoveReleasedName(_)
            | RecordWrite::Succession(_) => true,
            _ => false,
        }
    }

    /// Returns the snapshot as it would be after these writes.
    #[must_use]
    pub fn after(&self, writes: &[RecordWrite]) -> Self {
        let mut next = self.clone();
        for write in writes {
            next.apply(write.clone());
        }
        next
    }

    /// Returns the writes that remove an object, with all that depends on it, such as its grants,
    /// rules, tags and shares.
    pub fn writes_to_remove(&self, object: Object<'_>) -> Vec<RecordWrite> {
        let mut writes = self.cascade(object);
        writes.push(match object {
            Object::Container(container) => RecordWrite::RemoveContainer(container.record_key()),
            Object::Dataset(dataset) => RecordWrite::RemoveDataset(dataset.record_key()),
            Object::Resource(resource) => RecordWrite::RemoveResource(resource.record_key()),
        });
        writes
    }

    /// Says in the audit's words what these writes would do. One that changes nothing is left out.
    pub fn audit_changes(&self, writes: &[RecordWrite]) -> Vec<AuditedObjectChange> {
        let after = self.after(writes);
        let diff = SnapshotDiff {
            before: self,
            after: &after,
        };
        writes.iter().flat_map(|write| diff.audit(write)).collect()
    }

    /// Files changes in the audit under an object. Returns none if this snapshot lacks the object.
    pub(crate) fn audit_under(
        &self,
        object: ObjectId,
        changes: impl IntoIterator<Item = AuditChange>,
    ) -> Vec<AuditedObjectChange> {
        match self.object(object) {
            Some(object) => AuditedObjectChange::all_about(object, changes),
            None => Vec::new(),
        }
    }
}

/// The snapshots before and after all the writes of one transaction.
pub struct SnapshotDiff<'a> {
    pub(crate) before: &'a IndexSnapshot,
    pub(crate) after: &'a IndexSnapshot,
}

impl SnapshotDiff<'_> {
    /// Returns a principal's latest name, or an empty text if neither snapshot has the principal.
    pub(crate) fn principal_name(&self, id: PrincipalId) -> &str {
        self.after
            .principal(id)
            .or_else(|| self.before.principal(id))
            .map_or("", |principal| &principal.name)
    }
}
