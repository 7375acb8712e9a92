//! [`Access`] itself: how a caller gets one, and the questions that it puts to the predicate.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::predicate;
use super::scope::{Scope, member_of, non_member_decision, own_workspace};
use crate::audit::Decision;
use crate::catalog::{Container, Level, Object, ObjectId};
use crate::error::{Error, Result};
use crate::grants::{Privilege, Privileges};
use crate::mounts::{At, Mount};
use crate::operations::OperationId;
use crate::principals::{Caller, Identity, Principal};
use crate::snapshot::{IndexSnapshot, RecordWrite};
use crate::time::Millis;

/// One caller's view of one snapshot. It finds only what the caller may see, and records each
/// decision for the audit.
#[derive(Clone)]
pub struct Access<'a> {
    pub(crate) snapshot: &'a Arc<IndexSnapshot>,
    pub caller: Caller,
    /// The workspace that the request is for.
    pub workspace: &'a Arc<Container>,
    /// The container that the request's names are relative to: the workspace, or one of its
    /// catalogs.
    pub root: &'a Arc<Container>,
    /// The operation id in the request's header.
    pub label: Option<&'a OperationId>,
    /// The time or the branch that the request is for.
    pub(crate) mount: Option<Mount<'a>>,
    /// The decisions made so far, which the audit is to record.
    pub(crate) decisions: &'a RefCell<Vec<Decision>>,
    /// The schema through which a shared table was last looked up. One table may come through two
    /// shares, and is then named by this schema.
    pub(super) last_received: Cell<ObjectId>,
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
            mount: None,
            decisions,
            last_received: Cell::default(),
        }
    }

    /// The view of a request's caller. Fails if the caller is not a member of the workspace in
    /// `scope`, or may not see its catalog.
    pub fn enter(
        snapshot: &'a Arc<IndexSnapshot>,
        identity: &Identity,
        scope: &Scope,
        decisions: &'a RefCell<Vec<Decision>>,
    ) -> Result<Self> {
        let workspace = match scope {
            Scope::Warehouse(name) => {
                return Self::enter(
                    snapshot,
                    identity,
                    &Scope::in_warehouse(snapshot, name).0,
                    decisions,
                );
            }
            Scope::Mounted { workspace, .. } => snapshot
                .container(*workspace)
                .filter(|container| container.level == Level::Workspace),
            Scope::Named { workspace, .. } => snapshot.workspace(workspace),
            Scope::Own => own_workspace(snapshot, identity)?,
        };
        let caller = match workspace {
            Some(workspace) => member_of(snapshot, identity, workspace)?,
            None => None,
        };
        let (Some(workspace), Some(caller)) = (workspace, caller) else {
            decisions
                .borrow_mut()
                .push(non_member_decision(snapshot, identity)?);
            return Err(scope.missing());
        };

        let mut access = Self::new(snapshot, caller, workspace, decisions);
        let catalog = match scope {
            Scope::Mounted {
                catalog: Some(id), ..
            } => snapshot
                .object(*id)
                .filter(|catalog| catalog.parent() == workspace.id),
            Scope::Named {
                catalog: Some(name),
                ..
            } => snapshot.child(workspace, name),
            _ => return Ok(access),
        };
        let Some(Object::Container(catalog)) = access.if_visible(catalog, Vec::new)? else {
            return Err(scope.missing());
        };
        access.root = catalog;
        Ok(access)
    }

    /// The view of a stored caller, such as a webhook's owner, with the groups that it has now.
    pub fn on_behalf_of(
        snapshot: &'a Arc<IndexSnapshot>,
        caller: &Caller,
        decisions: &'a RefCell<Vec<Decision>>,
    ) -> Result<Self> {
        let is_enabled = snapshot
            .principal(caller.id)
            .is_some_and(|record| !record.disabled);
        let workspace = match snapshot.container(caller.workspace) {
            Some(workspace) if is_enabled => workspace,
            _ => return Err(Error::forbidden(format!("{} is disabled", caller.name))),
        };

        let caller = snapshot.with_groups(caller.clone());
        Ok(Self::new(snapshot, caller, workspace, decisions))
    }

    /// Calls `then` with the view that the caller would have if `writes` were stored. The caller
    /// keeps the groups that it has now.
    pub fn with_writes<T>(&self, writes: &[RecordWrite], then: impl FnOnce(&Access<'_>) -> T) -> T {
        let draft = Arc::new(self.snapshot.after(writes));
        let access = Access::new(&draft, self.caller.clone(), self.workspace, self.decisions);
        then(&access)
    }

    /// Calls `inspect` with the view that the caller would have if it were not marked
    /// `require_operation`. That is the view in which an executor opens an operation of its own.
    pub fn without_operation_limit<T>(&self, inspect: impl FnOnce(&Access<'_>) -> T) -> T {
        match self.snapshot.principal(self.caller.id) {
            Some(record) if record.require_operation => {
                let unmarked = Principal {
                    require_operation: false,
                    ..Principal::clone(record)
                };
                self.with_writes(&[unmarked.into()], inspect)
            }
            _ => self.with_writes(&[], inspect),
        }
    }

    /// The time or the branch in a warehouse's name, if it has one.
    pub fn mount_in(&self, warehouse: &str) -> Result<Option<At>> {
        let (_, at) = Scope::in_warehouse(self.snapshot, warehouse);
        at.map(|text| self.find_mount(text)).transpose()
    }

    /// When a privilege that the caller holds on an object expires. `None` if no end is known.
    pub fn held_until<'o>(
        &self,
        object: impl Into<Object<'o>>,
        privilege: Privilege,
    ) -> Option<Millis> {
        predicate::held_until(self.snapshot, &self.caller, object.into(), privilege)
    }

    /// The privileges that the caller holds on an object. Records no decision.
    pub fn held<'o>(&self, object: impl Into<Object<'o>>) -> Privileges {
        match self.mount {
            None => predicate::held(self.snapshot, &self.caller, object.into()),
            Some(mount) => self.held_on(mount, object.into()),
        }
    }

    /// Whether the caller may know that an object exists. Records no decision.
    pub fn sees(&self, object: Object<'_>) -> bool {
        predicate::visible(self.snapshot, &self.caller, object)
            || (self.mount.is_some() && self.sees_on_mount(object))
    }

    /// Whether the caller holds a privilege on the object with this id, which may be a dropped one.
    pub fn holds(&self, id: ObjectId, privilege: Privilege) -> bool {
        self.snapshot
            .object(id)
            .is_some_and(|object| self.held(object).has(privilege))
    }

    /// Whether the caller holds `MANAGE` on the object with this id.
    pub fn manages(&self, id: ObjectId) -> bool {
        self.holds(id, Privilege::Manage)
    }

    /// The writes that remove an object, with its grants, rules and tags, and the shares of it.
    pub fn writes_to_remove<'o>(&self, object: impl Into<Object<'o>>) -> Vec<RecordWrite> {
        let object = object.into();
        let mut writes = self.snapshot.writes_to_remove(object);
        if let Object::Container(container) = object {
            writes.extend(self.snapshot.writes_to_protect_dropped(container.id));
            writes.extend(self.snapshot.writes_to_keep_names(container));
        }
        writes
    }
}
