//! Checks that a caller holds a privilege, and issues permits.

use std::sync::Arc;

use super::permit::Permit;
use super::predicate;
use super::view::Access;
use crate::audit::AccessOutcome;
use crate::catalog::{Dataset, Object};
use crate::error::{Error, Result};
use crate::grants::{Privilege, Privileges};
use crate::mounts::Mount;
use crate::operations::Operation;
use crate::principals::Caller;
use crate::time::Millis;

impl Access<'_> {
    /// Refuses unless the caller holds `privilege` on an object that it may see, and records the
    /// decision. Returns all the privileges that it holds there.
    pub fn require<'o>(
        &self,
        object: impl Into<Object<'o>>,
        privilege: Privilege,
    ) -> Result<Privileges> {
        let object = object.into();
        let operation = self.operation_to_audit(object, privilege);
        self.require_of(&self.caller, object, privilege, operation)
    }

    /// Like [`Self::require`], for `party`, which is the caller or the opener of `operation`.
    pub(super) fn require_of(
        &self,
        party: &Caller,
        object: Object<'_>,
        privilege: Privilege,
        operation: Option<&Operation>,
    ) -> Result<Privileges> {
        let held = if party.id == self.caller.id {
            self.held(object)
        } else {
            // An opener may be an executor too, but its own operations do not matter here.
            predicate::granted(self.snapshot, party, object)
        };

        let subject = self.subject(object);
        if held.has(privilege) {
            self.record_decision(subject, Some(privilege), AccessOutcome::Allowed, operation);
            Ok(held)
        } else {
            self.record_decision(subject, Some(privilege), AccessOutcome::Denied, operation);
            Err(self.lacks_privilege(party, object, privilege))
        }
    }

    /// The error that says why `party` lacks a privilege.
    fn lacks_privilege(&self, party: &Caller, object: Object<'_>, privilege: Privilege) -> Error {
        let is_caller = party.id == self.caller.id;
        if let Some(why) = self.mount.and_then(|mount| mount.why_read_only(object))
            && !Privilege::ReadData.with_implied().has(privilege)
        {
            return Error::forbidden(format!(
                "The {} cannot be changed: {why}",
                self.describe(object)
            ));
        }
        if let Object::Dataset(table) = object
            && is_caller
            && (predicate::allowed(self.snapshot, party, object).has(privilege)
                || self.is_restricted_by_proxy(party, object))
        {
            return self.refusal_of_restricted(table);
        }
        if let Some(executor) = &party.executor
            && predicate::granted(self.snapshot, party, object).has(privilege)
        {
            return Error::forbidden(format!(
                "{} lacks {privilege} on {}, and so cannot do that for {}",
                executor.name,
                self.describe(object),
                party.name
            ));
        }
        if is_caller && predicate::granted(self.snapshot, party, object).has(privilege) {
            return self.refusal_for_executor(object, privilege);
        }

        let lack = format!(
            "{} lacks {privilege} on {}",
            party.name,
            self.describe(object)
        );
        if predicate::ceiling(self.snapshot, party, object).has(privilege) {
            return Error::forbidden(lack);
        }
        let why = "a share is read-only, and is granted on as a whole schema";
        Error::forbidden(format!("{lack}, and cannot be given it: {why}"))
    }

    /// Like [`Self::require`], but returns a permit for the dataset.
    pub fn permit(&self, dataset: &Arc<Dataset>, privilege: Privilege) -> Result<Permit> {
        let held = self.require(dataset, privilege)?;
        Ok(self.permit_with(dataset, held))
    }

    /// A permit that gives `held` on a dataset. The caller of this has made the decision already.
    pub(crate) fn permit_with(&self, dataset: &Arc<Dataset>, held: Privileges) -> Permit {
        let mut permit = Permit::new(
            self.snapshot,
            dataset,
            self.storage_privileges(dataset, held),
            Millis::earliest(
                self.held_until(dataset, Privilege::ReadData),
                self.snapshot.outcome_end(&self.caller, dataset),
            ),
            self.mount_depth(),
            self.receiving_schema(dataset.into()),
        );
        permit.at = self.mount.map(Mount::at);
        permit
    }
}
