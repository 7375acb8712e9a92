//! Operations as records. A snapshot holds only the open ones.

use std::sync::Arc;

use super::records::IndexSnapshot;
use super::write::{Record, RecordWrite, SnapshotDiff};
use crate::audit::AuditedObjectChange;
use crate::catalog::{Object, OperationKey, PrincipalId};
use crate::operations::{Operation, OperationStatus, target_key};

impl IndexSnapshot {
    pub fn operation(&self, key: OperationKey) -> Option<&Arc<Operation>> {
        self.operations.get(&key)
    }

    pub fn operations(&self) -> impl Iterator<Item = &Arc<Operation>> {
        self.operations.values()
    }

    /// Lists the open operations of one executor, the oldest first.
    pub fn operations_of(&self, executor: PrincipalId) -> impl Iterator<Item = &Operation> {
        self.operations_by_executor
            .range((executor, OperationKey::NONE)..=(executor, OperationKey::MAX))
            .filter_map(|(_, key)| self.operation(*key).map(Arc::as_ref))
    }

    /// Returns the open operation that holds a [`target_key`] for this executor.
    pub fn operation_on(&self, executor: PrincipalId, target: &str) -> Option<&Arc<Operation>> {
        let key = self
            .operations_by_target
            .get(&(executor, target.to_owned()))?;
        self.operation(*key)
    }

    /// Lists the target keys of all the operations that this executor has open.
    pub fn targets_of(&self, executor: PrincipalId) -> impl Iterator<Item = &str> {
        self.operations_by_target
            .range((executor, String::new())..)
            .take_while(move |((of, _), _)| *of == executor)
            .map(|((_, target), _)| target.as_str())
    }
}

impl Record for Operation {
    type Shared = Arc<Self>;
    type Key = OperationKey;

    fn record_key(&self) -> Self::Key {
        self.key
    }

    fn store_in(snapshot: &mut IndexSnapshot, operation: Arc<Self>) {
        let Self { key, executor, .. } = *operation;
        Self::remove_from(snapshot, key);
        if operation.status != OperationStatus::Open {
            return;
        }

        for target in &operation.targets {
            snapshot
                .operations_by_target
                .insert((executor, target_key(target)), key);
        }
        snapshot.operations_by_executor.insert((executor, key));
        snapshot.operations.insert(key, operation);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, key: Self::Key) {
        let Some(old) = snapshot.operations.remove(&key) else {
            return;
        };
        snapshot.operations_by_executor.remove(&(old.executor, key));
        for target in &old.targets {
            // The target may have gone to another operation already, in the same set of writes.
            let target = (old.executor, target_key(target));
            if snapshot.operations_by_target.get(&target) == Some(&key) {
                snapshot.operations_by_target.remove(&target);
            }
        }
    }

    /// An operation ends by itself, whatever becomes of its targets.
    fn cascade(_: &IndexSnapshot, _: Object<'_>) -> Vec<RecordWrite> {
        Vec::new()
    }

    /// An operation's own record tells its history, so the audit does not.
    fn audit_store(_: &SnapshotDiff<'_>, _: &Arc<Self>) -> Vec<AuditedObjectChange> {
        Vec::new()
    }

    fn audit_removal(_: &SnapshotDiff<'_>, _: &Self::Key) -> Vec<AuditedObjectChange> {
        Vec::new()
    }
}
