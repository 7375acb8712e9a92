//! Creating, renaming and dropping workspaces, and appointing their admins.
//!
//! No token is good for more than one workspace, so these are for whoever can open the Index.

use std::sync::Arc;

use anyhow::{Result, bail};
use icefront_core::catalog::{Container, Level, ObjectId, ObjectKind, PrincipalId, Properties};
use icefront_core::error::{Error, ErrorKind};
use icefront_core::grants::{Grant, roles};
use icefront_core::principals::Principal;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};

use super::{Finding, Fleet, Verdict, workspace_named};
use crate::auth::secrets;
use crate::features::principals::types::Credentials;
use crate::features::principals::with_new_secret;

impl Fleet {
    pub(crate) fn workspaces(&self) -> Vec<Arc<Container>> {
        self.system.snapshot().workspaces().cloned().collect()
    }

    /// The warehouse of the workspace with this name, if there is one.
    pub(crate) fn warehouse_of(&self, workspace: &str) -> Option<String> {
        self.system
            .snapshot()
            .workspace(workspace)
            .map(|workspace| workspace.warehouse.clone())
    }

    /// Whether these credentials would get a token.
    pub(crate) fn accepts_credentials(&self, credentials: &Credentials) -> bool {
        let Ok(id) = credentials.client_id.parse() else {
            return false;
        };
        self.system
            .snapshot()
            .principal(id)
            .is_some_and(|principal| {
                secrets::matching(principal, &credentials.client_secret).is_some()
            })
    }

    /// A warning for whoever has just made this workspace, if the upstream takes any name for a
    /// warehouse, so that the workspace may not have one of its own.
    pub(crate) async fn warehouse_warning(&self, workspace: &str) -> Option<String> {
        let warehouse = self.warehouse_of(workspace)?;
        if !self.upstream.accepts_any_warehouse().await {
            return None;
        }
        Some(format!(
            "Warning: the upstream answers for any warehouse's name, \
             and nothing shows that anyone made {warehouse}. \
             If it has one warehouse, this workspace's tables go there, beside any other's."
        ))
    }

    /// Makes a workspace with `main.default` in it. `warehouse` names one that the upstream has.
    pub(crate) async fn create_workspace(&self, name: &str, warehouse: Option<&str>) -> Result<()> {
        let workspace = Container::workspace(ObjectId::generate(), name, warehouse)?;
        if self.system.snapshot().workspace(name).is_some() {
            bail!(already_exists(name));
        }
        self.upstream.ensure_warehouse(&workspace.warehouse).await?;

        let catalog = workspace.new_child("main", PrincipalId::NONE, Properties::new())?;
        let schema = catalog.new_child("default", PrincipalId::NONE, Properties::new())?;
        let writes = vec![workspace.into(), catalog.into(), schema.into()];
        let created = self.system.change("create_workspace", |snapshot| {
            if snapshot.workspace(name).is_some() {
                return Err(already_exists(name));
            }
            Ok((writes, ()))
        });
        Ok(created.await?)
    }

    pub(crate) async fn rename_workspace(&self, old: &str, new: &str) -> Result<()> {
        let name = Level::Workspace.parse_name(new)?;
        let renamed = self.system.change("rename_workspace", |snapshot| {
            let workspace = workspace_named(snapshot, old)?;
            let holder = snapshot.workspace(new);
            if holder.is_some_and(|holder| holder.id != workspace.id) {
                return Err(already_exists(new));
            }
            let next = Container {
                name,
                ..Container::clone(workspace)
            };
            Ok((vec![next.into()], ()))
        });
        Ok(renamed.await?)
    }

    /// Removes a workspace that has no datasets left, with its other objects, shares, webhooks and
    /// principals. Its warehouse, ledger and access events stay, and so do the files of its
    /// remains.
    pub(crate) async fn drop_workspace(&self, name: &str, apply: bool) -> Result<Finding> {
        let dropped = self.system.change("drop_workspace", |snapshot| {
            let (writes, summary) = plan_drop(snapshot, name)?;
            let finding = Finding::new(Verdict::of_change(apply), "drop", summary);
            let writes = if apply { writes } else { Vec::new() };
            Ok((writes, finding))
        });
        Ok(dropped.await?)
    }

    /// Makes a service principal an admin of a workspace, creating or enabling it, and gives it one
    /// more secret.
    pub(crate) async fn appoint_admin(&self, workspace: &str, name: &str) -> Result<Credentials> {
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
            let (mut writes, credentials) = with_new_secret(principal, None)?;
            writes.push(grant.into());
            Ok((writes, credentials))
        });
        Ok(appointed.await?)
    }
}

fn already_exists(workspace: &str) -> Error {
    ErrorKind::AlreadyExists.with(format!("Workspace already exists: {workspace}"))
}

/// The writes that remove a workspace with all that is in it, and a summary for the operator.
fn plan_drop(snapshot: &IndexSnapshot, name: &str) -> Result<(Vec<RecordWrite>, String), Error> {
    let workspace = workspace_named(snapshot, name)?;
    // Remains that are being purged count as datasets.
    let (remains, datasets): (Vec<_>, Vec<_>) = snapshot
        .datasets()
        .filter(|dataset| dataset.workspace == workspace.id)
        .partition(|dataset| {
            let remains = dataset.lifecycle.as_remains();
            remains.is_some_and(|remains| remains.purge.is_none())
        });
    if !datasets.is_empty() {
        return Err(ErrorKind::NotEmpty.with(format!(
            "Workspace {name} still has {} datasets, counting staged and dropped ones",
            datasets.len()
        )));
    }

    let mut writes = Vec::new();
    for principal in snapshot.principals(workspace.id) {
        writes.push(RecordWrite::RemovePrincipal(principal.id));
    }
    for &dataset in &remains {
        writes.extend(snapshot.writes_to_remove(dataset.into()));
    }
    for share in snapshot.shares(workspace.id) {
        if share.recipient == workspace.id {
            writes.push(RecordWrite::RemoveShare(share.id));
        }
    }
    for webhook in snapshot.webhooks() {
        if webhook.owner.workspace == workspace.id {
            writes.push(RecordWrite::RemoveWebhook(webhook.id));
        }
    }
    let objects: Vec<_> = snapshot.walk(workspace.into()).collect();
    for &object in objects.iter().rev() {
        writes.extend(snapshot.writes_to_remove(object));
    }

    let count = |kind| {
        objects
            .iter()
            .filter(|object| object.kind() == kind)
            .count()
    };
    let mut summary = format!(
        "workspace {name}, with {} catalogs, {} volumes, {} shares and {} principals",
        count(ObjectKind::Catalog),
        count(ObjectKind::Volume),
        snapshot.shares(workspace.id).count(),
        snapshot.principals(workspace.id).count()
    );
    if !remains.is_empty() {
        summary = format!(
            "{summary}. It releases {} remains, whose files stay; `dropped list` shows them",
            remains.len()
        );
    }
    Ok((writes, summary))
}
