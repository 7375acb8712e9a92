use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::guards::Guards;
use super::permit::Permit;
use super::predicate;
use super::scope::{Scope, member_of, own_workspace, stranger};
use crate::audit::{AccessOutcome, Decision, Subject};
use crate::catalog::{Container, Dataset, Ident, Kind, Level, Name, Object, ObjectId};
use crate::error::{Error, ErrorKind, Result};
use crate::grants::{Privilege, Privileges};
use crate::operations::{Operation, OperationId};
use crate::principals::{Caller, Identity, Principal};
use crate::snapshot::{IndexSnapshot, RecordWrite};
use crate::time::Millis;

/// One caller's view of one snapshot. It finds only what the caller may see, and notes each decision.
pub struct Access<'a> {
    pub(crate) snapshot: &'a Arc<IndexSnapshot>,
    pub caller: Caller,
    pub workspace: &'a Arc<Container>,
    /// The workspace, or one of its catalogs.
    pub root: &'a Arc<Container>,
    /// The operation id in the request's header.
    pub label: Option<&'a OperationId>,
    pub(crate) decisions: &'a RefCell<Vec<Decision>>,
    /// The received schema that it last looked into. One table may come through two shares, and is named by that one.
    pub(crate) last_received: Cell<ObjectId>,
}

impl<'a> Access<'a> {
    fn new(
        snapshot: &'a Arc<IndexSnapshot>,
        caller: Caller,
        workspace: &'a Arc<Container>,
        decisions: &'a RefCell<Vec<Decision>>,
    ) -> Self {
        Self {
            snapshot,
            caller,
            workspace,
            root: workspace,
            label: None,
            decisions,
            last_received: Cell::default(),
        }
    }

    pub fn enter(
        snapshot: &'a Arc<IndexSnapshot>,
        identity: &Identity,
        scope: &Scope,
        decisions: &'a RefCell<Vec<Decision>>,
    ) -> Result<Self> {
        let workspace = match scope {
            Scope::Mounted { workspace, .. } => snapshot
                .container(*workspace)
                .filter(|c| c.level == Level::Workspace),
            Scope::Named { workspace, .. } => snapshot.workspace(workspace),
            Scope::Own => own_workspace(snapshot, identity)?,
        };
        let caller = workspace
            .map(|workspace| member_of(snapshot, identity, workspace))
            .transpose()?
            .flatten();
        let (Some(workspace), Some(caller)) = (workspace, caller) else {
            decisions.borrow_mut().push(stranger(snapshot, identity)?);
            return Err(scope.missing());
        };
        let mut access = Self::new(snapshot, caller, workspace, decisions);
        let catalog = match scope {
            Scope::Mounted {
                catalog: Some(id), ..
            } => snapshot.object(*id).filter(|c| c.parent() == workspace.id),
            Scope::Named {
                catalog: Some(name),
                ..
            } => snapshot.child(workspace, name),
            _ => return Ok(access),
        };
        match access.if_visible(catalog, Vec::new)? {
            Some(Object::Container(catalog)) => access.root = catalog,
            _ => return Err(scope.missing()),
        }
        Ok(access)
    }

    /// The view of a caller who is not asking now, with the groups that it has now.
    pub fn on_behalf_of(
        snapshot: &'a Arc<IndexSnapshot>,
        caller: &Caller,
        decisions: &'a RefCell<Vec<Decision>>,
    ) -> Result<Self> {
        let is_enabled = snapshot
            .principal(caller.id)
            .is_some_and(|one| !one.disabled);
        let workspace = snapshot.container(caller.workspace).filter(|_| is_enabled);
        let workspace =
            workspace.ok_or_else(|| Error::forbidden(format!("{} is disabled", caller.name)))?;
        Ok(Self::new(
            snapshot,
            snapshot.with_groups(caller.clone()),
            workspace,
            decisions,
        ))
    }

    /// Goes on with a plan as if its first changes were stored. The caller keeps the groups that it has now.
    pub fn after<T>(&self, changes: &[RecordWrite], go_on: impl FnOnce(&Access<'_>) -> T) -> T {
        let mut after = IndexSnapshot::clone(self.snapshot);
        for change in changes {
            after.apply(change.clone());
        }
        go_on(&Access::new(
            &Arc::new(after),
            self.caller.clone(),
            self.workspace,
            self.decisions,
        ))
    }

    /// The caller's view as if it needed no operation, in which an executor may open one of its own.
    pub fn by_own_grants<T>(&self, look: impl FnOnce(&Access<'_>) -> T) -> T {
        let own = self
            .snapshot
            .principal(self.caller.id)
            .filter(|own| own.require_operation);
        let unmarked = own.map(|own| {
            RecordWrite::from(Principal {
                require_operation: false,
                ..Principal::clone(own)
            })
        });
        self.after(unmarked.as_slice(), look)
    }

    /// When the caller will cease to hold a privilege that it has, if that is known.
    pub fn held_until<'o>(
        &self,
        object: impl Into<Object<'o>>,
        privilege: Privilege,
    ) -> Option<Millis> {
        predicate::held_until(self.snapshot, &self.caller, object.into(), privilege)
    }

    pub fn held<'o>(&self, object: impl Into<Object<'o>>) -> Privileges {
        predicate::held(self.snapshot, &self.caller, object.into())
    }

    pub fn sees(&self, object: Object<'_>) -> bool {
        predicate::visible(self.snapshot, &self.caller, object)
    }

    /// Whatever has these names under the root, seen or not.
    pub(crate) fn resolve<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Option<Object<'a>> {
        names
            .into_iter()
            .try_fold(Object::Container(self.root), |parent, name| match parent {
                Object::Container(parent) => self.child(parent, name),
                Object::Dataset(_) | Object::Resource(_) => None,
            })
    }

    pub(crate) fn child(&self, parent: &Arc<Container>, name: &str) -> Option<Object<'a>> {
        self.snapshot.child(parent, name).or_else(|| {
            // The same table may be seen through another share, which says nothing for this one.
            let share = self
                .snapshot
                .share_at(parent.id)
                .filter(|_| self.sees(parent.into()))?;
            self.last_received.set(parent.id);
            self.snapshot.shared_table(share, name)
        })
    }

    /// Makes hidden and missing one answer for the caller, and two for the audit.
    fn if_visible(
        &self,
        found: Option<Object<'a>>,
        names: impl FnOnce() -> Vec<String>,
    ) -> Result<Option<Object<'a>>> {
        match found {
            Some(object) if self.sees(object) => return Ok(found),
            Some(object) => {
                if let Some(refusal) = self.refusal_to_show(object) {
                    self.note_on(object, None, AccessOutcome::Denied);
                    return Err(refusal);
                }
                self.note_on(object, None, AccessOutcome::Hidden);
            }
            None => {
                let mut path = self.snapshot.path(self.root.into());
                // No name is this long or this deep, and the audit need not keep more of one that is.
                path.extend(
                    names()
                        .iter()
                        .take(4)
                        .map(|name| name.chars().take(256).collect()),
                );
                self.note(self.by_names(path), None, AccessOutcome::Missing, None);
            }
        }
        Ok(None)
    }

    pub fn object(&self, names: &[String]) -> Result<Object<'a>> {
        self.if_visible(self.resolve(names.iter().map(String::as_str)), || {
            names.to_vec()
        })?
        .ok_or_else(|| {
            ErrorKind::NotFound.with(format!("Object does not exist: {}", names.join(".")))
        })
    }

    /// An object by its id, if the caller may see it.
    pub fn visible(&self, id: ObjectId) -> Option<Object<'a>> {
        self.snapshot.object(id).filter(|object| self.sees(*object))
    }

    /// Whether the caller holds a privilege on the object with this id, which may be a dropped one.
    pub fn holds(&self, id: ObjectId, privilege: Privilege) -> bool {
        self.snapshot
            .object(id)
            .is_some_and(|object| self.held(object).has(privilege))
    }

    pub fn manages(&self, id: ObjectId) -> bool {
        self.holds(id, Privilege::Manage)
    }

    /// The container that an object is in. A dropped dataset may have outlived its schema.
    pub fn parent(&self, object: impl Into<Object<'a>>) -> Option<&'a Arc<Container>> {
        self.snapshot
            .container(object.into().parent())
            .filter(|parent| parent.workspace == self.workspace.id)
    }

    pub fn guards(&self) -> Guards<'a> {
        Guards::on(self.snapshot)
    }

    /// The changes that remove an object, with its grants, rules and tags, and the shares of it.
    pub fn removal<'o>(&self, object: impl Into<Object<'o>>) -> Vec<RecordWrite> {
        self.snapshot.removal(object.into())
    }

    /// A catalog or schema; the root itself for no names.
    pub fn container(&self, names: &[String]) -> Result<&'a Arc<Container>> {
        let found = self.resolve(names.iter().map(String::as_str));
        let found = found.filter(|found| matches!(found, Object::Container(_)));
        if let Some(Object::Container(container)) = self.if_visible(found, || names.to_vec())? {
            return Ok(container);
        }
        let name = names.join(".");
        let missing = ErrorKind::NoSuchNamespace.with(format!("Namespace does not exist: {name}"));
        Err(self.with_namespace_hint(missing, names))
    }

    /// The schema in which a dataset is to be made.
    pub fn schema(&self, names: &[String]) -> Result<&'a Arc<Container>> {
        let container = self.container(names)?;
        if container.level == Level::Schema {
            return Ok(container);
        }
        let what = self.describe(container.into());
        Err(Error::bad_request(format!(
            "Tables, views and volumes go in a schema, not straight in {what}"
        )))
    }

    /// A missing namespace is reported as a missing dataset: engines probe for names such as `t.snapshots`,
    /// and any other answer ends their query.
    pub fn dataset(&self, ident: &Ident, kind: Kind) -> Result<&'a Arc<Dataset>> {
        let dataset = self.listed(ident, kind)?;
        if dataset.lifecycle.is_declared() {
            self.audit_read(dataset);
            return Err(kind.missing(format_args!("{ident} is registered but has no {kind} yet")));
        }
        Ok(dataset)
    }

    /// Like [`Self::dataset`], but it may be only declared.
    pub fn listed(&self, ident: &Ident, kind: Kind) -> Result<&'a Arc<Dataset>> {
        let found = self
            .resolve(ident.path())
            .filter(|found| matches!(found, Object::Dataset(d) if d.kind == kind));
        match self.if_visible(found, || ident.path().map(str::to_owned).collect())? {
            Some(Object::Dataset(dataset)) => Ok(dataset),
            _ => Err(self.with_namespace_hint(kind.missing(ident), &ident.namespace)),
        }
    }

    /// Notes that the caller was shown an object, where seeing it is all that the request takes.
    pub fn audit_read(&self, object: impl Into<Object<'a>>) {
        self.note_on(object.into(), None, AccessOutcome::Allowed);
    }

    /// Refuses unless the caller holds `privilege` on an object that it may see.
    pub fn require<'o>(
        &self,
        object: impl Into<Object<'o>>,
        privilege: Privilege,
    ) -> Result<Privileges> {
        let object = object.into();
        self.require_of(
            &self.caller,
            object,
            privilege,
            self.operation_behind(object, privilege),
        )
    }

    pub(crate) fn require_of(
        &self,
        party: &Caller,
        object: Object<'_>,
        privilege: Privilege,
        operation: Option<&Operation>,
    ) -> Result<Privileges> {
        // An opener's own operations are beside the point.
        let ask = if party.id == self.caller.id {
            predicate::held
        } else {
            predicate::granted
        };
        let held = ask(self.snapshot, party, object);
        let outcome = if held.has(privilege) {
            AccessOutcome::Allowed
        } else {
            AccessOutcome::Denied
        };
        self.note(self.subject(object), Some(privilege), outcome, operation);
        if held.has(privilege) {
            return Ok(held);
        }
        if party.id == self.caller.id
            && predicate::granted(self.snapshot, party, object).has(privilege)
        {
            return Err(self.refusal_for_executor(object, privilege));
        }
        let lack = format!(
            "{} lacks {privilege} on {}",
            party.name,
            self.describe(object)
        );
        if predicate::ceiling(self.snapshot, party, object).has(privilege) {
            return Err(Error::forbidden(lack));
        }
        let why = "a share is read-only, and is granted on as a whole schema";
        Err(Error::forbidden(format!(
            "{lack}, and cannot be given it: {why}"
        )))
    }

    pub fn permit(&self, dataset: &Arc<Dataset>, privilege: Privilege) -> Result<Permit> {
        Ok(self.permit_with(dataset, self.require(dataset, privilege)?))
    }

    pub(crate) fn permit_with(&self, dataset: &Arc<Dataset>, held: Privileges) -> Permit {
        Permit::new(
            self.snapshot,
            dataset,
            self.unfrozen(dataset, held),
            self.held_until(dataset, Privilege::ReadData),
            self.mount_depth(),
            self.received_in(dataset.into()),
        )
    }

    /// For another workspace's table, the schema of this one in which the caller finds it.
    pub fn received_in(&self, object: Object<'_>) -> Option<&'a Arc<Container>> {
        match object {
            Object::Dataset(dataset) if dataset.workspace != self.workspace.id => self
                .snapshot
                .receiving(self.workspace.id, dataset)
                .min_by_key(|schema| {
                    (
                        schema.id != self.last_received.get(),
                        !self.sees((*schema).into()),
                    )
                }),
            _ => None,
        }
    }

    /// An object's names below the caller's workspace. Those in another workspace are never shown.
    pub fn path(&self, object: Object<'_>) -> Vec<String> {
        match self.received_in(object) {
            Some(schema) => self.snapshot.path_in(schema, object.name()),
            None if object.workspace() == self.workspace.id => self.snapshot.path(object),
            None => Vec::new(),
        }
    }

    /// The names that lead to `name` in a container, whether or not anything has it.
    pub fn path_in(&self, parent: &Arc<Container>, name: &Name) -> Vec<String> {
        self.snapshot.path_in(parent, name)
    }

    /// What an object in a record is called now, if the caller manages it or may see it.
    pub fn path_of(&self, id: ObjectId) -> Option<Vec<String>> {
        let known = self
            .snapshot
            .object(id)
            .filter(|object| self.manages(id) || self.sees(*object));
        known.map(|object| self.path(object))
    }

    /// The audit has a shared table by its names here, since its id would lead to its provider's.
    pub(crate) fn subject(&self, object: Object<'_>) -> Subject {
        if object.workspace() == self.workspace.id {
            object.into()
        } else {
            self.by_names(self.path(object))
        }
    }

    fn by_names(&self, names: Vec<String>) -> Subject {
        Subject {
            object: None,
            within: self.snapshot.within(self.workspace.id, &names),
            names,
        }
    }

    /// The name of its owner, unless that is someone in another workspace.
    pub fn owner(&self, object: Object<'_>) -> Option<&'a str> {
        self.principal_name(object.owner())
    }

    fn mount_depth(&self) -> usize {
        usize::from(self.root.level == Level::Catalog)
    }

    /// An object's names as this mount writes them.
    pub fn names(&self, object: Object<'_>) -> Vec<String> {
        self.path(object)
            .into_iter()
            .skip(self.mount_depth())
            .collect()
    }

    /// Such as `table main.sales.orders`.
    pub fn describe(&self, object: Object<'_>) -> String {
        match self.path(object) {
            path if path.is_empty() => format!("{} {}", object.kind(), object.name()),
            path => format!("{} {}", object.kind(), path.join(".")),
        }
    }

    /// Refuses unless the predicate has been asked about this very object, or the changes are to this very principal or webhook.
    pub fn check_is_about(&self, id: ObjectId, changes: &[RecordWrite]) -> Result<()> {
        let changes_it = |change: &RecordWrite| match change {
            RecordWrite::Principal(one) => one.id.0 == id.0,
            RecordWrite::RemovePrincipal(one) => one.0 == id.0,
            RecordWrite::Webhook(one) => one.public_id() == id,
            RecordWrite::RemoveWebhook(one) => self
                .snapshot
                .webhook(*one)
                .is_some_and(|one| one.public_id() == id),
            _ => false,
        };
        let is_it = self
            .decisions
            .borrow()
            .iter()
            .any(|decision| decision.subject.object == Some(id))
            || changes.iter().any(changes_it);
        is_it.then_some(()).ok_or_else(|| {
            ErrorKind::Conflict.with(
                "Another object has taken this name since you looked at it. Nothing was changed",
            )
        })
    }

    /// Notes a decision on an object, with the opener for whom an executor asked.
    pub(crate) fn note_on(
        &self,
        object: Object<'_>,
        privilege: Option<Privilege>,
        outcome: AccessOutcome,
    ) {
        let operation = self.operation_behind(object, privilege.unwrap_or(Privilege::Browse));
        self.note(self.subject(object), privilege, outcome, operation);
    }

    pub(crate) fn note(
        &self,
        subject: Subject,
        privilege: Option<Privilege>,
        outcome: AccessOutcome,
        operation: Option<&Operation>,
    ) {
        let decision = Decision {
            workspace: self.workspace.id,
            principal: self.caller.name.clone(),
            on_behalf_of: operation.map(|operation| operation.opener.name.clone()),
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
}
