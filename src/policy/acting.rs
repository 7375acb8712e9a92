use std::sync::Arc;

use super::{Access, Permit};
use crate::model::{
    Caller, Container, Dataset, Error, ErrorKind, Kind, Object, Operation, Outcome, Privilege, Privileges,
    Result, State, target_key,
};

/// A caller about to change one dataset name, under the open operation that holds the name if there is one.
/// Each privilege is then needed by the operation's opener as well.
pub struct Acting<'s, 'a> {
    pub access: &'s Access<'a>,
    pub operation: Option<&'a Arc<Operation>>,
    pub target: String,
}

impl<'a> Access<'a> {
    pub fn acting_on<'o>(&self, object: impl Into<Object<'o>>) -> Result<Acting<'_, 'a>> {
        let object = object.into();
        self.acting(object, &self.path(object))
    }

    /// For a name that is about to be taken.
    pub fn acting_in(&self, schema: &Arc<Container>, name: &str) -> Result<Acting<'_, 'a>> {
        self.acting(schema.into(), &self.snapshot.path_in(schema, name))
    }

    fn acting(&self, object: Object<'_>, path: &[String]) -> Result<Acting<'_, 'a>> {
        let target = target_key(path);
        let operation = self.snapshot.operation_on(self.caller.id, &target);
        let principal = |id| self.snapshot.principal(id);
        let refusal = match operation {
            None if principal(self.caller.id).is_some_and(|caller| caller.require_operation) => format!(
                "{} changes only the targets of an open operation, and {} is not one. Open an operation first",
                self.caller.name,
                path.join("."),
            ),
            Some(operation) if operation.lease_until.has_passed() => {
                format!("The lease of operation {} has run out. Close it and open another", operation.id)
            }
            Some(operation) if principal(operation.opener.id).is_none_or(|opener| opener.disabled) => {
                format!("Operation {} was opened by {}, who is disabled", operation.id, operation.opener.name)
            }
            _ => return Ok(Acting { access: self, operation, target }),
        };
        self.note(self.subject(object), None, Outcome::Denied, operation.map(Arc::as_ref));
        Err(Error::forbidden(refusal))
    }

    /// The declared dataset that a create of this name would fill.
    pub fn declared(&self, schema: &Container, name: &str, kind: Kind) -> Option<&'a Arc<Dataset>> {
        let Object::Dataset(holder) = self.snapshot.child(schema, name)? else { return None };
        (holder.state == State::Declared && holder.kind == kind && self.sees(holder.into())).then_some(holder)
    }

    /// Refuses with 409 if the name is taken by something that the caller may see. This comes before any 403,
    /// so that create-if-missing works for a caller who may not create.
    pub fn refuse_visible(&self, schema: &Arc<Container>, name: &str, kind: Kind) -> Result<()> {
        let Some(holder) = self.child(schema, name).filter(|holder| self.sees(*holder)) else {
            return Ok(());
        };
        self.shown(holder);
        let holder = match holder {
            Object::Dataset(holder) if holder.kind == kind => kind.title().to_owned(),
            Object::Dataset(holder) => format!("{} with same name", holder.kind.title()),
            _ => "Volume with same name".to_owned(),
        };
        Err(self.taken(schema, name, &holder))
    }

    /// Refuses with 409 if anything has the name, without saying what.
    pub fn refuse_taken(&self, schema: &Arc<Container>, name: &str, kind: Kind) -> Result<()> {
        self.snapshot.child(schema, name).map_or(Ok(()), |_| Err(self.taken(schema, name, kind.title())))
    }

    fn taken(&self, schema: &Arc<Container>, name: &str, holder: &str) -> Error {
        let namespace = self.names(schema.into()).join(".");
        ErrorKind::AlreadyExists.with(format!("{holder} already exists: {namespace}.{name}"))
    }
}

impl Acting<'_, '_> {
    /// On whose behalf the change is made.
    pub fn opener(&self) -> &Caller {
        self.operation.map_or(&self.access.caller, |operation| &operation.opener)
    }

    pub fn require<'o>(&self, object: impl Into<Object<'o>>, privilege: Privilege) -> Result<Privileges> {
        let (object, operation) = (object.into(), self.operation.map(Arc::as_ref));
        let held = self.access.require_of(&self.access.caller, object, privilege, operation)?;
        if let Some(operation) = operation {
            let mut opener = operation.opener.clone();
            opener
                .groups
                .retain(|id| self.access.snapshot.principal(*id).is_some_and(|group| !group.disabled));
            self.access.require_of(&opener, object, privilege, Some(operation))?;
        }
        Ok(held)
    }

    pub fn permit(&self, dataset: &Arc<Dataset>, privilege: Privilege) -> Result<Permit> {
        Ok(self.access.permit_with(dataset, self.require(dataset, privilege)?))
    }

    /// A permit for a dataset that is being made in `schema`, with all that its maker may do to it.
    pub fn permit_to_create(
        &self,
        schema: &Arc<Container>,
        newborn: &Arc<Dataset>,
        by: Privilege,
    ) -> Result<Permit> {
        self.require(schema, by)?;
        Ok(self.access.permit_with(newborn, Privileges::ALL_BUT_REGISTER))
    }
}
