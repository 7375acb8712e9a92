//! Set-up. No token is good for more than a workspace, so these are for whoever can open the Index.

use anyhow::{Result, bail};

use super::Credentials;
use super::principals::with_new_secret;
use crate::model::{Change, Container, ErrorKind, Grant, ObjectId, Principal, PrincipalId, Properties};
use crate::policy::roles;
use crate::service::Gateway;

impl Gateway {
    /// Makes a workspace with `main.default` in it. `warehouse` names one that the upstream has already.
    pub async fn create_workspace(&self, name: &str, warehouse: Option<&str>) -> Result<()> {
        let workspace = Container::workspace(ObjectId::generate(), name, warehouse)?;
        let taken = || ErrorKind::AlreadyExists.with(format!("Workspace already exists: {name}"));
        if self.index.snapshot().workspace(name).is_some() {
            bail!(taken());
        }
        self.upstream.ensure_warehouse(&workspace.warehouse).await?;
        let catalog = workspace.child("main", PrincipalId::NONE, Properties::new())?;
        let schema = catalog.child("default", PrincipalId::NONE, Properties::new())?;
        let changes = vec![workspace.into(), catalog.into(), schema.into()];
        Ok(self
            .upkeep(|snapshot| snapshot.workspace(name).map_or(Ok((changes, ())), |_| Err(taken())))
            .await?)
    }

    /// Makes a service principal an admin of a workspace, creating or enabling it, and gives it one more secret.
    pub async fn appoint_admin(&self, workspace: &str, name: &str) -> Result<Credentials> {
        let appointed = self.upkeep(|snapshot| {
            let missing =
                || ErrorKind::NoSuchWarehouse.with(format!("Workspace does not exist: {workspace}"));
            let workspace = snapshot.workspace(workspace).ok_or_else(missing)?;
            let principal = match snapshot.principal_named(workspace.id, name) {
                Some(known) => Principal { disabled: false, ..Principal::clone(known) },
                None => Principal::new(workspace.id, name)?,
            };
            let grant =
                Grant { object: workspace.id, principal: principal.id, privilege: roles::ADMIN.into() };
            let (principal, credentials) = with_new_secret(principal, None)?;
            Ok((vec![Change::from(principal), grant.into()], credentials))
        });
        Ok(appointed.await?)
    }
}
