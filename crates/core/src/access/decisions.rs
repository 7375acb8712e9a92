//! Records the decisions that an [`Access`] makes, for the audit.

use super::view::Access;
use crate::audit::{AccessOutcome, Decision, Subject};
use crate::catalog::{Object, ObjectId};
use crate::error::{ErrorKind, Result};
use crate::grants::Privilege;
use crate::operations::Operation;
use crate::snapshot::RecordWrite;

/// The audit keeps at most this many names of a missing object. No real path is as deep.
const MAX_AUDITED_NAMES: usize = 4;
/// The audit keeps at most this many characters of each of those names. No real name is as long.
const MAX_AUDITED_CHARS: usize = 256;

impl<'a> Access<'a> {
    /// Records that the caller was shown an object, for a request that needs only to see it.
    pub fn audit_read(&self, object: impl Into<Object<'a>>) {
        self.record_on(object.into(), None, AccessOutcome::Allowed);
    }

    /// Runs `ask`, and forgets the decisions that it makes. It is for a listing that says what the caller
    /// could do, and does none of it.
    pub fn without_audit(&self, ask: impl FnOnce()) {
        let made_before = self.decisions.borrow().len();
        ask();
        self.decisions.borrow_mut().truncate(made_before);
    }

    /// Records a decision on an object. For an executor, it names the operation and its opener.
    pub(crate) fn record_on(
        &self,
        object: Object<'_>,
        privilege: Option<Privilege>,
        outcome: AccessOutcome,
    ) {
        let operation = self.operation_to_audit(object, privilege.unwrap_or(Privilege::Browse));
        self.record_decision(self.subject(object), privilege, outcome, operation);
    }

    /// Records that nothing has these names under the root.
    pub(super) fn record_missing(&self, names: &[String]) {
        let mut path = self.snapshot.path(self.root.into());
        for name in names.iter().take(MAX_AUDITED_NAMES) {
            path.push(name.chars().take(MAX_AUDITED_CHARS).collect());
        }
        self.record_decision(
            self.subject_by_names(path),
            None,
            AccessOutcome::Missing,
            None,
        );
    }

    /// Records a decision for the audit, unless it repeats the last one.
    pub(crate) fn record_decision(
        &self,
        subject: Subject,
        privilege: Option<Privilege>,
        outcome: AccessOutcome,
        operation: Option<&Operation>,
    ) {
        let decision = Decision {
            workspace: self.workspace.id,
            principal: self.caller.sender().name.clone(),
            on_behalf_of: self
                .caller
                .on_behalf_of(operation.map(|operation| &operation.opener)),
            subject,
            privilege,
            outcome,
            operation: operation.map(|operation| operation.id.clone()),
            breached: None,
        };
        let mut decisions = self.decisions.borrow_mut();
        if decisions.last() != Some(&decision) {
            decisions.push(decision);
        }
    }

    /// How the audit refers to an object. A shared table is given by its names in this workspace,
    /// since its id would lead to its provider's names.
    pub(crate) fn subject(&self, object: Object<'_>) -> Subject {
        if object.workspace() == self.workspace.id {
            object.into()
        } else {
            self.subject_by_names(self.path(object))
        }
    }

    /// An audit subject that has names and no id.
    fn subject_by_names(&self, names: Vec<String>) -> Subject {
        Subject {
            object: None,
            within: self
                .snapshot
                .catalog_and_schema_ids(self.workspace.id, &names),
            names,
        }
    }

    /// Refuses a request that has resolved its name to an object other than `id`, which is the one
    /// that the client meant.
    ///
    /// It passes if a decision was made on that object, or if `writes` change the principal or
    /// webhook with that id.
    pub fn check_expected_object(&self, id: ObjectId, writes: &[RecordWrite]) -> Result<()> {
        let changes_it = |write: &RecordWrite| match write {
            RecordWrite::Principal(principal) => principal.id.0 == id.0,
            RecordWrite::RemovePrincipal(principal) => principal.0 == id.0,
            RecordWrite::Webhook(webhook) => webhook.public_id() == id,
            RecordWrite::RemoveWebhook(removed) => self
                .snapshot
                .webhook(*removed)
                .is_some_and(|webhook| webhook.public_id() == id),
            _ => false,
        };
        let decisions = self.decisions.borrow();
        let was_decided_on = decisions
            .iter()
            .any(|decision| decision.subject.object == Some(id));

        if was_decided_on || writes.iter().any(changes_it) {
            return Ok(());
        }
        Err(ErrorKind::Conflict
            .with("Another object has taken this name since you looked at it. Nothing was changed"))
    }
}
