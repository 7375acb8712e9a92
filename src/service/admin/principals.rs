use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::auth::secrets;
use crate::config::Secret;
use crate::model::{
    Change, Error, ErrorKind, Millis, Principal, PrincipalId, PrincipalKind, Privilege, Result,
};
use crate::policy::Access;
use crate::service::{Call, Gateway};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewPrincipal {
    pub name: String,
    #[serde(default)]
    pub require_operation: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PrincipalUpdate {
    pub disabled: Option<bool>,
    pub require_operation: Option<bool>,
}

/// Shown once. The Index keeps only the secret's hash.
pub struct Credentials {
    pub client_id: PrincipalId,
    pub client_secret: Secret,
}

/// Adds a secret. With an `overlap`, the older ones end after it.
pub(super) fn with_new_secret(
    mut principal: Principal,
    overlap: Option<Duration>,
) -> Result<(Principal, Credentials)> {
    if principal.kind != PrincipalKind::Service {
        return Err(Error::bad_request(format!(
            "{} signs in through its issuer, and has no secret here",
            principal.name
        )));
    }
    let end = overlap.map(|overlap| Millis::now() + overlap);
    for old in &mut principal.secrets {
        old.expires_at = old.expires_at.into_iter().chain(end).min();
    }
    principal.secrets.retain(|old| !old.expires_at.is_some_and(Millis::has_passed));
    let (client_secret, record) = secrets::generate();
    principal.secrets.push(record);
    let client_id = principal.id;
    Ok((principal, Credentials { client_id, client_secret }))
}

fn missing(name: &str) -> Error {
    ErrorKind::NotFound.with(format!("Principal does not exist: {name}"))
}

impl Gateway {
    /// A principal by name. A user or group of a known issuer exists without a record; this then makes one.
    pub(super) fn principal(&self, access: &Access<'_>, name: &str) -> Result<(Arc<Principal>, Vec<Change>)> {
        if let Some(known) = access.snapshot.principal_named(access.workspace.id, name) {
            return Ok((known.clone(), Vec::new()));
        }
        let fresh = Arc::new(Principal::new(access.workspace.id, name)?);
        match name.split(':').nth(1) {
            Some(issuer) if self.tokens.has_issuer(issuer) => {
                Ok((fresh.clone(), vec![Change::Principal(fresh)]))
            }
            Some(issuer) => Err(ErrorKind::NotFound.with(format!("No issuer is named {issuer:?}"))),
            None => Err(missing(name)),
        }
    }

    pub async fn create_principal(&self, call: &Call, request: &NewPrincipal) -> Result<Credentials> {
        self.change(call, |access| {
            access.require(access.workspace, Privilege::Manage)?;
            if access.snapshot.principal_named(access.workspace.id, &request.name).is_some() {
                return Err(
                    ErrorKind::AlreadyExists.with(format!("Principal already exists: {}", request.name))
                );
            }
            let principal = Principal::new(access.workspace.id, &request.name)?;
            let (principal, credentials) = with_new_secret(
                Principal { require_operation: request.require_operation, ..principal },
                None,
            )?;
            Ok((vec![principal.into()], credentials))
        })
        .await
    }

    /// Who the caller is in this workspace, and what it holds on the whole of it.
    pub async fn introduce(&self, call: &Call) -> Result<Value> {
        self.decide(call, |access| {
            access.shown(access.workspace);
            let privileges: Vec<_> = access.held(access.workspace).iter().collect();
            Ok(json!({"name": access.caller.name, "workspace": access.workspace.name, "privileges": privileges}))
        })
        .await
    }

    pub async fn principals(&self, call: &Call) -> Result<Vec<Arc<Principal>>> {
        self.decide(call, |access| {
            access.require(access.workspace, Privilege::Manage)?;
            Ok(access.snapshot.principals(access.workspace.id).cloned().collect())
        })
        .await
    }

    pub async fn update_principal(
        &self,
        call: &Call,
        name: &str,
        update: &PrincipalUpdate,
    ) -> Result<Principal> {
        self.change(call, |access| {
            access.require(access.workspace, Privilege::Manage)?;
            let (old, _) = self.principal(access, name)?;
            if update.disabled == Some(true) && old.id == access.caller.id {
                return Err(Error::bad_request("A principal cannot disable itself. Ask another manager"));
            }
            let new = Principal {
                disabled: update.disabled.unwrap_or(old.disabled),
                require_operation: update.require_operation.unwrap_or(old.require_operation),
                ..Principal::clone(&old)
            };
            Ok((vec![new.clone().into()], new))
        })
        .await
    }

    /// Gives a principal a new secret. Its older ones, and their tokens, end after `overlap`.
    pub async fn rotate_secret(&self, call: &Call, name: &str, overlap: Duration) -> Result<Credentials> {
        self.change(call, |access| {
            access.require(access.workspace, Privilege::Manage)?;
            let (principal, credentials) =
                with_new_secret(Principal::clone(&self.principal(access, name)?.0), Some(overlap))?;
            Ok((vec![principal.into()], credentials))
        })
        .await
    }
}
