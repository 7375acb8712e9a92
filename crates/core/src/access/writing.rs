use std::sync::Arc;

use super::permit::Permit;
use super::view::Access;
use crate::audit::AccessOutcome;
use crate::catalog::{Container, Dataset, Lifecycle, Location, Object};
use crate::error::{Error, Result};
use crate::feed::Actor;
use crate::grants::{Grant, Privilege, Privileges};
use crate::operations::{Operation, target_key};
use crate::principals::Caller;
use crate::snapshot::RecordWrite;

/// A caller about to change one dataset name, under the open operation that holds the name if there is one.
/// Each privilege is then needed by the operation's opener as well.
pub struct WriteAccess<'s, 'a> {
    pub access: &'s Access<'a>,
    pub operation: Option<&'a Arc<Operation>>,
    pub target: String,
    /// The operation's, with the groups that it has now.
    opener: Option<Caller>,
}

impl<'a> Access<'a> {
    pub fn writing_to<'o>(&self, object: impl Into<Object<'o>>) -> Result<WriteAccess<'_, 'a>> {
        let object = object.into();
        self.writing(object, &self.path(object))
    }

    /// For a name that is about to be taken.
    pub fn writing_in(&self, schema: &Arc<Container>, name: &str) -> Result<WriteAccess<'_, 'a>> {
        self.writing(schema.into(), &self.snapshot.path_in(schema, name))
    }

    fn writing(&self, object: Object<'_>, path: &[String]) -> Result<WriteAccess<'_, 'a>> {
        let target = target_key(path);
        let operation = self.snapshot.operation_on(self.caller.id, &target);
        let principal = |id| self.snapshot.principal(id);
        let refusal = match operation {
            None if principal(self.caller.id).is_some_and(|caller| caller.require_operation) => {
                format!(
                    "{} changes only the targets of an open operation, and {} is not one. Open an operation first",
                    self.caller.name,
                    path.join("."),
                )
            }
            Some(operation) if operation.lease_until.has_passed() => {
                format!(
                    "The lease of operation {} has run out. Close it and open another",
                    operation.id
                )
            }
            Some(operation)
                if principal(operation.opener.id).is_none_or(|opener| opener.disabled) =>
            {
                format!(
                    "Operation {} was opened by {}, who is disabled",
                    operation.id, operation.opener.name
                )
            }
            _ => {
                let opener =
                    operation.map(|operation| self.snapshot.with_groups(operation.opener.clone()));
                return Ok(WriteAccess {
                    access: self,
                    operation,
                    target,
                    opener,
                });
            }
        };
        self.note(
            self.subject(object),
            None,
            AccessOutcome::Denied,
            operation.map(Arc::as_ref),
        );
        Err(Error::forbidden(refusal))
    }
}

impl WriteAccess<'_, '_> {
    /// On whose behalf the change is made.
    pub fn opener(&self) -> &Caller {
        self.opener.as_ref().unwrap_or(&self.access.caller)
    }

    /// The record that the opener needs before it owns anything, if it has none yet.
    pub fn opener_record(&self) -> Result<Vec<RecordWrite>> {
        self.access.record_of(self.opener())
    }

    /// A declaration whose name this change chooses, bound to the opener unless that manages its schema for good.
    pub fn naming(&self, declared: Dataset, schema: &Arc<Container>) -> Dataset {
        let manages =
            super::predicate::manages_for_good(self.access.snapshot, self.opener(), schema.into());
        let is_bound = declared
            .lifecycle
            .declaration()
            .is_some_and(|declaration| declaration.only_for.is_some());
        if manages || is_bound {
            declared
        } else {
            declared.declared_only_for(self.opener().id)
        }
    }

    /// A declaration as this change may fill it. One that is bound to someone else loses its owner and, by the changes
    /// that come with it, its grants.
    pub fn filling(&self, declared: &Dataset) -> (Dataset, Vec<RecordWrite>) {
        let opener = self.opener().id;
        let declared = Dataset {
            created_under: self.operation.map(|operation| operation.key),
            ..declared.clone()
        };
        if declared
            .lifecycle
            .declaration()
            .and_then(|declaration| declaration.only_for)
            .is_none_or(|only| only == opener)
        {
            return (declared, Vec::new());
        }
        let grants = self
            .access
            .snapshot
            .grants_on(declared.id)
            .map(RecordWrite::RemoveGrant)
            .collect();
        (
            Dataset {
                owner: opener,
                ..declared.declared_only_for(opener)
            },
            grants,
        )
    }

    /// What goes with its dropping a dataset, or renaming it away, in case another is to succeed it.
    pub fn leaving_name(&self, dataset: &Arc<Dataset>) -> Option<RecordWrite> {
        self.access.snapshot.leaving_name(dataset, self.opener().id)
    }

    /// The changes that store a dataset under the name that this change gives it. A predecessor that lives on under
    /// another name keeps the grants by which the same caller can go on to drop it.
    pub fn taking_name(&self, named: Dataset) -> Vec<RecordWrite> {
        let is_own = |id| {
            [&self.access.caller, self.opener()]
                .into_iter()
                .flat_map(super::predicate::principals)
                .any(|own| own == id)
        };
        let stays =
            |grant: &Grant| is_own(grant.principal) && crate::grants::roles::lets_drop(grant);
        // Otherwise a rebuilder could grant itself anything on its own table, and carry that into another's place.
        let snapshot = self.access.snapshot;
        let may_succeed = !snapshot.is_given_out(named.id)
            || snapshot.last_with_name(&named).is_some_and(|old| {
                super::predicate::manages_for_good(snapshot, self.opener(), old.into())
            });
        snapshot.taking_name(named, may_succeed.then_some(self.opener().id), stays)
    }

    /// The dropped datasets in this location that the change may end to make room: those that its caller dropped or
    /// manages. The new table's keys reach the old one's files, so it takes what a purge of them takes.
    pub fn displaceable(&self, location: &Location) -> Vec<Permit> {
        let access = self.access;
        let snapshot = self.access.snapshot;
        let held = |party: &Caller, old: &Arc<Dataset>| {
            super::predicate::held(snapshot, party, old.into())
        };
        let may_end = |old: &Arc<Dataset>| {
            let drop = match &old.lifecycle {
                _ if old.workspace != access.workspace.id => return false,
                Lifecycle::Dropped(drop) => drop,
                Lifecycle::Displaced(displaced) => &displaced.drop,
                _ => return false,
            };
            // An executor drops for many, so its own name on the drop says nothing of the opener.
            let callers = held(&access.caller, old);
            let openers = held(self.opener(), old);
            (drop.by == access.caller.id || callers.has(Privilege::Manage))
                && [callers, openers]
                    .iter()
                    .all(|held| held.has(Privilege::Drop) && held.has(Privilege::WriteData))
        };
        let found = snapshot
            .overlapping(location)
            .filter_map(|object| snapshot.dataset(object.id()));
        found
            .filter(|old| may_end(old))
            .map(|old| access.permit_with(old, Privileges::NONE))
            .collect()
    }

    pub fn require<'o>(
        &self,
        object: impl Into<Object<'o>>,
        privilege: Privilege,
    ) -> Result<Privileges> {
        let object = object.into();
        let operation = self.operation.map(Arc::as_ref);
        let held = self
            .access
            .require_of(&self.access.caller, object, privilege, operation)?;
        if let Some(opener) = &self.opener {
            self.access
                .require_of(opener, object, privilege, operation)?;
        }
        Ok(held)
    }

    pub fn permit(&self, dataset: &Arc<Dataset>, privilege: Privilege) -> Result<Permit> {
        Ok(self.permit_with(dataset, self.require(dataset, privilege)?))
    }

    fn permit_with(&self, dataset: &Arc<Dataset>, held: Privileges) -> Permit {
        let operation = self
            .operation
            .map(|operation| &operation.id)
            .or(self.access.label)
            .cloned();
        let mut permit = self.access.permit_with(dataset, held);
        permit.actor = Some(
            Actor {
                principal: self.opener().name.clone(),
                operation,
            }
            .into(),
        );
        permit
    }

    /// A permit for a dataset that is being made in `schema`, with all that its maker may do to it.
    pub fn permit_to_create(
        &self,
        schema: &Arc<Container>,
        created: &Arc<Dataset>,
        by: Privilege,
    ) -> Result<Permit> {
        self.require(schema, by)?;
        Ok(self.permit_with(created, Privileges::ALL_BUT_REGISTER))
    }
}
