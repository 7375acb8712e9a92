//! Which workspace a request is for, and who its caller is there.

use std::sync::Arc;

use crate::audit::{AccessOutcome, Decision, Subject};
use crate::catalog::{Container, Level, ObjectId};
use crate::error::{Error, ErrorKind, Result};
use crate::principals::{Caller, Identity, Principal};
use crate::snapshot::IndexSnapshot;

/// The workspace or catalog that a request's names are relative to. It is never proof of access.
#[derive(Clone, Debug)]
pub enum Scope {
    /// From a route's prefix.
    Mounted {
        workspace: ObjectId,
        catalog: Option<ObjectId>,
    },
    /// The `warehouse` of a config request: `workspace` or `workspace/catalog`, and perhaps `@` and more.
    Warehouse(String),
    /// From an admin route.
    Named {
        workspace: String,
        catalog: Option<String>,
    },
    /// The one workspace that the caller belongs to.
    Own,
}

impl Scope {
    /// Reads the prefix of a route, as [`Self::prefix`] writes it.
    pub fn from_prefix(prefix: &str) -> Self {
        // A prefix that does not parse becomes an id that nothing has, and so looks like any
        // unknown one.
        let id = |text: &str| text.parse().unwrap_or(ObjectId::MAX);
        match prefix.split_once('_') {
            Some((workspace, catalog)) => Self::Mounted {
                workspace: id(workspace),
                catalog: Some(id(catalog)),
            },
            None => Self::Mounted {
                workspace: id(prefix),
                catalog: None,
            },
        }
    }

    /// Reads a warehouse's name into a scope, and what follows its `@`. A workspace or a catalog that
    /// has the whole name comes first.
    pub(super) fn in_warehouse<'n>(
        snapshot: &IndexSnapshot,
        name: &'n str,
    ) -> (Self, Option<&'n str>) {
        let named = |name: &str| {
            let (workspace, catalog) = name
                .split_once('/')
                .map_or((name, None), |(workspace, catalog)| {
                    (workspace, Some(catalog))
                });
            let found = snapshot.workspace(workspace);
            let exists = found.is_some_and(|found| {
                catalog.is_none_or(|catalog| snapshot.child(found, catalog).is_some())
            });
            (
                Self::Named {
                    workspace: workspace.to_owned(),
                    catalog: catalog.map(str::to_owned),
                },
                exists,
            )
        };
        match (named(name), name.rsplit_once('@')) {
            ((_, false), Some((plain, at))) => (named(plain).0, Some(at)),
            ((whole, _), _) => (whole, None),
        }
    }

    /// The route prefix for a mount. It is made of ids, so that it survives renames.
    pub fn prefix(root: &Container) -> String {
        match root.level {
            Level::Workspace => root.id.to_string(),
            Level::Catalog | Level::Schema => format!("{}_{}", root.workspace, root.id),
        }
    }

    /// The error for a scope that does not exist, or that the caller may not enter.
    pub(super) fn missing(&self) -> Error {
        ErrorKind::NoSuchWarehouse.with(match self {
            Self::Named {
                workspace,
                catalog: None,
            } => format!("Workspace does not exist: {workspace}"),
            Self::Named {
                workspace,
                catalog: Some(catalog),
            } => {
                format!("Warehouse does not exist: {workspace}/{catalog}")
            }
            Self::Warehouse(name) => format!("Warehouse does not exist: {name}"),
            Self::Mounted { .. } => {
                "Warehouse does not exist: take the prefix from /v1/config".to_owned()
            }
            Self::Own => "This token belongs to no workspace".to_owned(),
        })
    }
}

/// The service principal that holds a token, or `None` for a user. Fails if the principal is gone or
/// disabled, or if the secret that the token was issued for has ended.
pub fn identify<'a>(
    snapshot: &'a IndexSnapshot,
    identity: &Identity,
) -> Result<Option<&'a Arc<Principal>>> {
    let (principal, secret) = match identity {
        Identity::User(_) => return Ok(None),
        Identity::Service {
            principal, secret, ..
        } => (principal, secret),
        Identity::Acting(acting) if snapshot.is_executor(acting.executor) => {
            identify(snapshot, &acting.subject)?;
            (&acting.executor, &acting.secret)
        }
        Identity::Acting(_) => {
            return Err(ErrorKind::Unauthenticated
                .with("Only a principal that is marked `require_operation` can act for another"));
        }
    };
    match snapshot.principal(*principal) {
        Some(found) if found.live_secrets().any(|live| live.id == *secret) => Ok(Some(found)),
        _ => {
            Err(ErrorKind::Unauthenticated
                .with("The token has ended with its principal or its secret"))
        }
    }
}

/// The caller that an identity is in a workspace, with its groups. `None` if it is not a member.
pub fn member_of(
    snapshot: &IndexSnapshot,
    identity: &Identity,
    workspace: &Container,
) -> Result<Option<Caller>> {
    let Identity::User(user) = identity else {
        let service = identify(snapshot, identity)?;
        let member = service.filter(|service| service.workspace == workspace.id);
        let service = member.map(|member| snapshot.caller_for(member));
        return match (identity, service) {
            (Identity::Acting(acting), Some(executor)) => {
                let subject = member_of(snapshot, &acting.subject, workspace)?;
                let subject = subject.filter(|subject| !snapshot.is_executor(subject.id));
                Ok(subject.map(|subject| Caller {
                    executor: Some(executor.into()),
                    ..subject
                }))
            }
            (_, service) => Ok(service),
        };
    };
    if !user.belongs_to(workspace) {
        return Ok(None);
    }

    let id = Principal::derived_id(workspace.id, &user.name);
    if snapshot.principal(id).is_some_and(|record| record.disabled) {
        return Err(ErrorKind::Unauthenticated.with(format!("{} is disabled", user.name)));
    }

    let groups = user
        .groups
        .iter()
        .filter_map(|name| snapshot.principal_named(workspace.id, name));
    let caller = Caller {
        groups: groups.map(|group| group.id).collect(),
        ..Caller::new(id, workspace.id, user.name.clone())
    };
    Ok(Some(snapshot.with_groups(caller)))
}

/// The one workspace that an identity belongs to. Fails if it belongs to several.
pub(super) fn own_workspace<'a>(
    snapshot: &'a IndexSnapshot,
    identity: &Identity,
) -> Result<Option<&'a Arc<Container>>> {
    let Identity::User(user) = identity else {
        let service = identify(snapshot, identity)?;
        return Ok(service.and_then(|service| snapshot.container(service.workspace)));
    };
    let mut own = snapshot
        .workspaces()
        .filter(|workspace| user.belongs_to(workspace));
    match (own.next(), own.next()) {
        (first, None) => Ok(first),
        _ => Err(Error::bad_request(
            "This token belongs to several workspaces: set `warehouse` to one of them",
        )),
    }
}

/// The decision to record for an attempt on a foreign or unknown workspace.
///
/// It goes in the audit of the caller's own workspace, so that neither workspace learns the other's
/// names. A user has no single workspace, and is filed under none.
pub(super) fn non_member_decision(
    snapshot: &IndexSnapshot,
    identity: &Identity,
) -> Result<Decision> {
    let (workspace, principal) = match (identity, identify(snapshot, identity)?) {
        (_, Some(principal)) => (principal.workspace, principal.name.clone()),
        (Identity::User(user), None) => (ObjectId::NONE, user.name.clone()),
        (_, None) => (ObjectId::NONE, "".into()),
    };
    Ok(Decision {
        workspace,
        principal,
        on_behalf_of: None,
        subject: Subject::NOTHING,
        privilege: None,
        outcome: AccessOutcome::Missing,
        operation: None,
        breached: None,
    })
}
