//! What an [`Access`] shows of open operations, and how it explains an executor's refusals.

use std::sync::Arc;

use super::operation::{Operation, OperationId, target_key};
use crate::access::predicate::executors;
use crate::access::{Access, predicate};
use crate::catalog::{Object, PrincipalId};
use crate::error::Error;
use crate::grants::Privilege;

impl<'a> Access<'a> {
    /// Whether the caller is an operation's opener or executor, or manages the workspace.
    pub fn is_party(&self, operation: &Operation) -> bool {
        let caller = self.caller.id;
        caller == operation.opener.id
            || caller == operation.executor
            || self.manages(self.workspace.id)
    }

    /// The current record of an operation, if it is still open.
    pub fn still_open(&self, operation: &Operation) -> Option<&'a Arc<Operation>> {
        self.snapshot.operation(operation.key)
    }

    /// Whether an open operation of this workspace has this id.
    pub fn is_open(&self, id: &OperationId) -> bool {
        self.snapshot
            .operations()
            .any(|open| open.workspace == self.workspace.id && open.id == *id)
    }

    /// Whether an open operation of this executor has this dataset name as a target.
    pub fn is_target(&self, executor: PrincipalId, target: &[String]) -> bool {
        self.snapshot
            .operation_on(executor, &target_key(target))
            .is_some()
    }

    /// Sets the operation id from the request's header. If it names one of an executor's open
    /// operations, the executor's other operations do not count.
    #[must_use]
    pub fn with_operation_id(mut self, label: Option<&'a OperationId>) -> Self {
        self.label = label;
        if let Some(label) = label
            && self.is_executor()
        {
            let mut open = self.snapshot.operations_of(self.caller.id);
            let named = open.find(|operation| operation.id == *label);
            self.caller.named_operation = named.map(|operation| operation.key);
        }
        self
    }

    /// Whether the caller is marked `require_operation`.
    pub(crate) fn is_executor(&self) -> bool {
        self.snapshot.is_executor(self.caller.id)
    }

    /// The operation that the audit names for an executor's read: the one that allows it, or else
    /// the only one that counts.
    pub(crate) fn operation_to_audit(
        &self,
        object: Object<'_>,
        privilege: Privilege,
    ) -> Option<&'a Operation> {
        if !self.is_executor() || matches!(object, Object::Container(_)) {
            return None;
        }
        if let Some(allowance) =
            executors::allowance(self.snapshot, &self.caller, object, privilege)
        {
            return Some(allowance.operation);
        }

        let mut operations = executors::eligible_operations(self.snapshot, &self.caller);
        match (operations.next(), operations.next()) {
            (only, None) => only,
            _ => None,
        }
    }

    /// The error for an executor whose own grants make an object visible, but whose operations do
    /// not. `None` if the object is to stay hidden.
    ///
    /// The error says what to do, and so reveals that the object exists. While operations run,
    /// their openers read the answer, so it is given only if one of them may see the object too.
    pub(crate) fn executor_refusal_to_show(&self, object: Object<'_>) -> Option<Error> {
        let snapshot = self.snapshot;
        if !self.is_executor() || !predicate::visible_by_grants(snapshot, &self.caller, object) {
            return None;
        }

        let mut running = executors::eligible_operations(snapshot, &self.caller)
            .filter(|operation| executors::stop_reason(snapshot, operation).is_none())
            .peekable();
        let opener_sees = |operation: &Operation| {
            let opener = snapshot.with_groups(operation.opener.clone());
            predicate::visible_by_grants(snapshot, &opener, object)
        };
        let may_reveal = running.peek().is_none() || running.any(opener_sees);
        may_reveal.then(|| self.refusal_for_executor(object, Privilege::Browse))
    }

    /// The error that says why an executor lacks a privilege that its own grants give, and what to
    /// do about that.
    pub(crate) fn refusal_for_executor(&self, object: Object<'_>, privilege: Privilege) -> Error {
        let executor = &self.caller.name;
        let what = self.describe(object);
        let covering = executors::covering(self.snapshot, &self.caller, object)
            .find(|(_, most)| most.has(privilege));

        let Some((operation, _)) = covering else {
            let lists = if Privilege::ReadData.with_implied().has(privilege) {
                "targets or inputs"
            } else {
                "targets"
            };
            return Error::forbidden(format!(
                "{executor} reads only under an open operation, and changes only the targets of an \
                 open operation. Open one with {executor} as its executor, and with {what} among \
                 its {lists}"
            ));
        };
        if let Some(reason) = executors::stop_reason(self.snapshot, operation) {
            return Error::forbidden(reason);
        }
        Error::forbidden(format!(
            "{} lacks {privilege} on {what}, and {executor} works for it under operation {}",
            operation.opener.name, operation.id
        ))
    }
}
