//! Who may read a workspace's policy, and the parts of it that no other feature lists.

use std::sync::Arc;

use crate::access::{Access, predicate};
use crate::catalog::{Object, PrincipalId};
use crate::error::Result;
use crate::grants::{Grant, Privilege, roles};
use crate::maintenance::MaintenanceSetting;
use crate::principals::Caller;

impl<'a> Access<'a> {
    /// Calls `read` with a manager's view, if the caller manages the workspace or has the role
    /// `policy-reader` on it. Nothing that `read` plans may be stored.
    pub fn as_policy_reader<T>(&self, read: impl FnOnce(&Access<'_>) -> Result<T>) -> Result<T> {
        let workspace = self.workspace.id;
        if self.manages(workspace) || !self.is_policy_reader() {
            self.require(self.workspace, Privilege::Manage)?;
            return read(self);
        }

        self.require(self.workspace, Privilege::Browse)?;
        // It has no record, so neither it nor its grant is in any listing.
        let manager = Caller::new(PrincipalId::generate(), workspace, self.caller.name.clone());
        let grant = Grant::new(workspace, manager.id, roles::ADMIN);
        let unaudited = std::cell::RefCell::default();
        let mut view: Access<'_> = self.clone();
        view.caller = manager;
        view.decisions = &unaudited;
        view.with_writes(&[grant.into()], read)
    }

    fn is_policy_reader(&self) -> bool {
        let own: Vec<_> = predicate::principals(&self.caller).collect();
        let mut grants = self.snapshot.grants_on(self.workspace.id);
        self.caller.executor.is_none()
            && grants.any(|grant| {
                &*grant.privilege == roles::POLICY_READER && own.contains(&grant.principal)
            })
    }

    /// Every object of the workspace's own, each before what is in it.
    pub fn own_objects(&self) -> Result<impl Iterator<Item = Object<'a>> + use<'a>> {
        self.require(self.workspace, Privilege::Manage)?;
        let snapshot = self.snapshot;
        let all = snapshot.walk(self.workspace.into());
        Ok(all.filter(move |object| snapshot.share_at(object.id()).is_none()))
    }

    /// The setting on exactly this object, which the caller has found.
    pub fn maintenance_on(&self, object: Object<'_>) -> Option<&'a Arc<MaintenanceSetting>> {
        self.snapshot.maintenance_on(object.id())
    }
}
