//! [`WriteAccess`], through which every change to a dataset is decided.

use std::sync::Arc;

use super::permit::Permit;
use super::predicate;
use super::predicate::executors;
use super::view::Access;
use crate::audit::AccessOutcome;
use crate::catalog::{Container, Dataset, Lifecycle, Location, Object, PrincipalId};
use crate::error::{Error, Result};
use crate::feed::Actor;
use crate::grants::{Grant, Privilege, Privileges, roles};
use crate::operations::{Operation, target_key};
use crate::principals::Caller;
use crate::rules::Act;
use crate::snapshot::RecordWrite;

/// The access of a caller that is about to change one dataset name.
///
/// If an open operation has that name as a target, the change is made under it, and the operation's
/// opener needs each privilege as well.
pub struct WriteAccess<'s, 'a> {
    pub access: &'s Access<'a>,
    /// The caller's open operation that has the name as a target.
    pub operation: Option<&'a Arc<Operation>>,
    /// The name, as a [`target_key`].
    pub target: String,
    /// The operation's opener, with the groups that it has now.
    opener: Option<Caller>,
}

impl<'a> Access<'a> {
    /// Begins a change to an existing object.
    pub fn writing_to<'o>(&self, object: impl Into<Object<'o>>) -> Result<WriteAccess<'_, 'a>> {
        let object = object.into();
        self.writing(object, &self.path(object))
    }

    /// Begins a change that takes a new name in a schema.
    pub fn writing_in(&self, schema: &Arc<Container>, name: &str) -> Result<WriteAccess<'_, 'a>> {
        self.writing(schema.into(), &self.snapshot.path_in(schema, name))
    }

    /// Finds the operation that has `path` as a target. Refuses if it has stopped, or if the caller
    /// needs one and there is none. The audit records a refusal on `object`.
    fn writing(&self, object: Object<'_>, path: &[String]) -> Result<WriteAccess<'_, 'a>> {
        let target = target_key(path);
        let operation = self.snapshot.operation_on(self.caller.id, &target);

        let refusal = match operation {
            Some(operation) => executors::stop_reason(self.snapshot, operation),
            None if self.is_executor() => Some(format!(
                "{} changes only the targets of an open operation, and {} is not one. Open an \
                 operation first",
                self.caller.name,
                path.join("."),
            )),
            None => None,
        };
        if let Some(refusal) = refusal {
            let operation = operation.map(Arc::as_ref);
            self.record_decision(self.subject(object), None, AccessOutcome::Denied, operation);
            return Err(Error::forbidden(refusal));
        }

        let opener = operation.map(|operation| self.snapshot.with_groups(operation.opener.clone()));
        Ok(WriteAccess {
            access: self,
            operation,
            target,
            opener,
        })
    }
}

impl WriteAccess<'_, '_> {
    /// The principal on whose behalf the change is made: the operation's opener, or else the
    /// caller.
    pub fn opener(&self) -> &Caller {
        self.opener.as_ref().unwrap_or(&self.access.caller)
    }

    /// The write that creates the opener's principal record, if it has none yet. It needs one
    /// before it can own anything.
    pub fn writes_to_create_opener(&self) -> Result<Vec<RecordWrite>> {
        self.access.writes_to_create_principal(self.opener())
    }

    /// Binds a declaration whose name this change chooses to the opener, unless the opener is a
    /// permanent manager of the schema, or the declaration is bound already.
    pub fn bind_declaration(&self, declared: Dataset, schema: &Arc<Container>) -> Dataset {
        let manages =
            predicate::manages_permanently(self.access.snapshot, self.opener(), schema.into());
        if manages || bound_to(&declared).is_some() {
            declared
        } else {
            declared.declared_only_for(self.opener().id)
        }
    }

    /// Prepares a declaration for the create that fills it, and returns the writes that go with
    /// that. A declaration that is bound to someone else loses its owner and its grants.
    pub fn fill_declaration(&self, declared: &Dataset) -> (Dataset, Vec<RecordWrite>) {
        let opener = self.opener().id;
        let declared = Dataset {
            created_under: self.operation.map(|operation| operation.key),
            ..declared.clone()
        };
        if bound_to(&declared).is_none_or(|principal| principal == opener) {
            return (declared, Vec::new());
        }

        let grants = self.access.snapshot.grants_on(declared.id);
        let revocations = grants.map(RecordWrite::RemoveGrant).collect();
        let taken_over = Dataset {
            owner: opener,
            ..declared.declared_only_for(opener)
        };
        (taken_over, revocations)
    }

    /// The write that releases a dataset's name when this change drops or renames it, so that
    /// another dataset can succeed it.
    pub fn write_to_release_name(&self, dataset: &Arc<Dataset>) -> Option<RecordWrite> {
        self.access
            .snapshot
            .write_to_release_name(dataset, self.opener().id)
    }

    /// The writes that store a dataset under the name that this change gives it. A predecessor that
    /// lives on under another name keeps the grants that let the same caller drop it afterwards.
    pub fn writes_to_take_name(&self, named: Dataset) -> Vec<RecordWrite> {
        let snapshot = self.access.snapshot;
        let opener = self.opener();

        // A table with grants, shares or rules of its own succeeds another only for a manager of
        // that one. Otherwise a rebuilder could grant itself anything on its own table, and carry
        // that into another's place.
        let may_succeed = !snapshot.has_grants_shares_or_rules(named.id)
            || snapshot
                .last_with_name(&named)
                .is_some_and(|old| predicate::manages_permanently(snapshot, opener, old.into()));

        let predecessor_keeps = |grant: &Grant| {
            let mut own =
                predicate::principals(&self.access.caller).chain(predicate::principals(opener));
            own.any(|id| id == grant.principal) && roles::allows_drop(grant)
        };
        snapshot.writes_to_take_name(named, may_succeed.then_some(opener.id), predecessor_keeps)
    }

    /// The writes that rename a table into a declaration's place, as dbt's first build does. It takes
    /// what a create there would, and what a rebuild would.
    pub fn writes_to_replace_declaration(
        &self,
        declared: &Arc<Dataset>,
        named: Dataset,
    ) -> Result<Vec<RecordWrite>> {
        let snapshot = self.access.snapshot;
        let opener = self.opener();
        self.require(declared, Privilege::WriteData)?;
        if snapshot.has_grants_shares_or_rules(named.id) {
            self.require(declared, Privilege::Manage)?;
        }
        self.check_rules(declared, Act::RenameForRebuild)?;
        let inherits = bound_to(declared).is_none_or(|principal| principal == opener.id);
        Ok(snapshot.writes_to_replace_declaration(declared, named, inherits))
    }

    /// Permits for the dropped datasets in a location that this change may delete to make room.
    pub fn displaceable(&self, location: &Location) -> Vec<Permit> {
        let snapshot = self.access.snapshot;
        snapshot
            .overlapping(location)
            .filter_map(|object| snapshot.dataset(object.id()))
            .filter(|old| self.may_displace(old))
            .map(|old| self.access.permit_with(old, Privileges::NONE))
            .collect()
    }

    /// Whether `old` is a dropped dataset that the caller dropped or manages. The new table's
    /// storage keys reach the old one's files, so this also needs the privileges of a purge.
    fn may_displace(&self, old: &Arc<Dataset>) -> bool {
        let access = self.access;
        if old.workspace != access.workspace.id
            || old.branch != access.mounted_branch().map(|branch| branch.id)
        {
            return false;
        }
        let drop = match &old.lifecycle {
            Lifecycle::Dropped(drop) => drop,
            Lifecycle::Displaced(displaced) => &displaced.drop,
            _ => return false,
        };

        // An executor drops for many openers, so its name on the drop says nothing of this one.
        let caller_holds = access.held(old);
        let opener_holds = predicate::held(access.snapshot, self.opener(), old.into());
        let is_responsible = drop.by == access.caller.id || caller_holds.has(Privilege::Manage);
        is_responsible && caller_holds.allows_purge() && opener_holds.allows_purge()
    }

    /// Refuses unless both the caller and the opener hold `privilege`. Returns all the privileges
    /// that the caller holds on the object.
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

    /// Like [`Self::require`], but returns a permit to change the dataset.
    pub fn permit(&self, dataset: &Arc<Dataset>, privilege: Privilege) -> Result<Permit> {
        let held = self.require(dataset, privilege)?;
        Ok(self.permit_with(dataset, held))
    }

    /// A permit that gives `held` on a dataset, and says who is changing it.
    fn permit_with(&self, dataset: &Arc<Dataset>, held: Privileges) -> Permit {
        let opened = self.operation.map(|operation| &operation.id);
        let actor = Actor {
            principal: self.opener().name.clone(),
            operation: opened.or(self.access.label).cloned(),
        };

        let mut permit = self.access.permit_with(dataset, held);
        permit.actor = Some(Arc::new(actor));
        permit
    }

    /// Requires the privilege `by` on `schema`, and returns an owner's permit for the dataset that
    /// is being created there.
    pub fn permit_to_create(
        &self,
        schema: &Arc<Container>,
        created: &Arc<Dataset>,
        by: Privilege,
    ) -> Result<Permit> {
        self.require(schema, by)?;
        if self.access.is_restricted(created) {
            return Err(self.access.refusal_of_restricted(created));
        }
        Ok(self.permit_with(created, Privileges::ALL_BUT_REGISTER))
    }
}

/// The principal that a declaration is bound to, if there is one.
fn bound_to(declared: &Dataset) -> Option<PrincipalId> {
    declared.lifecycle.declaration()?.only_for
}
