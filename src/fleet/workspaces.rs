//! Set-up. No token is good for more than a workspace, so these are for whoever can open the Index.

use std::sync::Arc;

use anyhow::{Result, bail};
use icefront_core::catalog::{Container, Level, ObjectId, ObjectKind, PrincipalId, Properties};
use icefront_core::error::ErrorKind;
use icefront_core::grants::{Grant, roles};
use icefront_core::principals::Principal;
use icefront_core::snapshot::RecordWrite;

use super::{Finding, Fleet, Verdict, workspace_named};
use crate::auth::secrets;
use crate::features::principals::types::Credentials;
use crate::features::principals::with_new_secret;

impl Fleet {
    pub fn workspaces(&self) -> Vec<Arc<Container>> {
        self.system.snapshot().workspaces().cloned().collect()
    }

    /// The warehouse of the workspace with this name, if there is one.
    pub fn warehouse_of(&self, workspace: &str) -> Option<String> {
        self.system
            .snapshot()
            .workspace(workspace)
            .map(|workspace| workspace.warehouse.clone())
    }

    /// Whether these credentials would get a token.
    pub fn accepts(&self, credentials: &Credentials) -> bool {
        let snapshot = self.system.snapshot();
        let principal = credentials
            .client_id
            .parse()
            .ok()
            .and_then(|id| snapshot.principal(id));
        principal.is_some_and(|principal| {
            secrets::matching(principal, &credentials.client_secret).is_some()
        })
    }
    /// What to tell whoever has just made this workspace, if its warehouse is only a name.
    pub async fn warehouse_warning(&self, workspace: &str) -> Option<String> {
        let warehouse = self.warehouse_of(workspace)?;
        self.upstream.takes_any_warehouse().await.then(|| {
            format!(
                "Warning: the upstream answers for any warehouse's name, and nothing shows that anyone made {warehouse}. \
                 If it has one warehouse, this workspace's tables go there, beside any other's."
            )
        })
    }

    /// Makes a workspace with `main.default` in it. `warehouse` names one that the upstream has already.
    pub async fn create_workspace(&self, name: &str, warehouse: Option<&str>) -> Result<()> {
        let workspace = Container::workspace(ObjectId::generate(), name, warehouse)?;
        let taken = || ErrorKind::AlreadyExists.with(format!("Workspace already exists: {name}"));
        if self.system.snapshot().workspace(name).is_some() {
            bail!(taken());
        }
        self.upstream.ensure_warehouse(&workspace.warehouse).await?;
        let catalog = workspace.child("main", PrincipalId::NONE, Properties::new())?;
        let schema = catalog.child("default", PrincipalId::NONE, Properties::new())?;
        let changes = vec![workspace.into(), catalog.into(), schema.into()];
        Ok(self
            .system
            .change("create_workspace", |snapshot| {
                snapshot
                    .workspace(name)
                    .map_or(Ok((changes, ())), |_| Err(taken()))
            })
            .await?)
    }

    pub async fn rename_workspace(&self, old: &str, new: &str) -> Result<()> {
        let name = Level::Workspace.name(new)?;
        let renamed = self.system.change("rename_workspace", |snapshot| {
            let workspace = workspace_named(snapshot, old)?;
            if snapshot
                .workspace(new)
                .is_some_and(|holder| holder.id != workspace.id)
            {
                return Err(
                    ErrorKind::AlreadyExists.with(format!("Workspace already exists: {new}"))
                );
            }
            Ok((
                vec![
                    Container {
                        name,
                        ..Container::clone(workspace)
                    }
                    .into(),
                ],
                (),
            ))
        });
        Ok(renamed.await?)
    }

    /// Removes a workspace that has no datasets left, with its other objects, shares, webhooks and principals. Its warehouse,
    /// ledger and access events stay, and so do the files of its remains.
    pub async fn drop_workspace(&self, name: &str, apply: bool) -> Result<Finding> {
        let dropped = self.system.change("drop_workspace", |snapshot| {
            let workspace = workspace_named(snapshot, name)?;
            let own = snapshot.datasets().filter(|dataset| dataset.workspace == workspace.id);
            let (remains, datasets): (Vec<_>, Vec<_>) = own.partition(|dataset| {
                dataset.lifecycle.as_remains().is_some_and(|remains| remains.purge.is_none())
            });
            if let count @ 1.. = datasets.len() {
                return Err(ErrorKind::NotEmpty.with(format!(
                    "Workspace {name} still has {count} datasets, counting staged and dropped ones"
                )));
            }
            let mut changes: Vec<_> =
                snapshot.principals(workspace.id).map(|one| RecordWrite::RemovePrincipal(one.id)).collect();
            changes.extend(remains.iter().flat_map(|one| snapshot.removal((*one).into())));
            let received = snapshot.shares(workspace.id).filter(|share| share.recipient == workspace.id);
            changes.extend(received.map(|share| RecordWrite::RemoveShare(share.id)));
            let webhooks = snapshot.webhooks().filter(|one| one.owner.workspace == workspace.id);
            changes.extend(webhooks.map(|one| RecordWrite::RemoveWebhook(one.id)));
            let objects: Vec<_> = snapshot.walk(workspace.into()).collect();
            changes.extend(objects.iter().rev().flat_map(|object| snapshot.removal(*object)));
            let count = |kind| objects.iter().filter(|object| object.kind() == kind).count();
            let mut detail = format!(
                "workspace {name}, with {} catalogs, {} volumes, {} shares and {} principals",
                count(ObjectKind::Catalog),
                count(ObjectKind::Volume),
                snapshot.shares(workspace.id).count(),
                snapshot.principals(workspace.id).count()
            );
            if let count @ 1.. = remains.len() {
                detail = format!(
                    "{detail}. It releases {count} remains, whose files stay; `dropped list` shows them"
                );
            }
            changes.retain(|_| apply);
            Ok((changes, Finding::new(if apply { Verdict::Done } else { Verdict::Planned }, "drop", detail)))
        });
        Ok(dropped.await?)
    }

    /// Makes a service principal an admin of a workspace, creating or enabling it, and gives it one more secret.
    pub async fn appoint_admin(&self, workspace: &str, name: &str) -> Result<Credentials> {
        let appointed = self.system.change("appoint_admin", |snapshot| {
            let workspace = workspace_named(snapshot, workspace)?;
            let principal = match snapshot.principal_named(workspace.id, name) {
                Some(known) => Principal {
                    disabled: false,
                    ..Principal::clone(known)
                },
                None => Principal::new(workspace.id, name)?,
            };
            let grant = Grant::new(workspace.id, principal.id, roles::ADMIN);
            let (mut changes, credentials) = with_new_secret(principal, None)?;
            changes.push(grant.into());
            Ok((changes, credentials))
        });
        Ok(appointed.await?)
    }
}
