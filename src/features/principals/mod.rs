//! Service principals and their secrets, and the records of users and groups.

pub mod cli;
pub mod lookup;
pub mod types;

use std::sync::Arc;
use std::time::Duration;

use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::catalog::fold;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::principals::{Caller, Principal, PrincipalKind};
use icefront_core::time::Millis;
use icefront_index::Index;
use icefront_runtime::config::Config;

use self::lookup::PrincipalLookup;
use self::types::{
    CallerDetails, Credentials, NewPrincipal, PrincipalDetails, PrincipalList, PrincipalUpdate,
    Reach, ReachQuery, Rotation, SeenUser,
};
use crate::auth::secrets;
use crate::authorize::{Authorizer, Call, Plan};
use crate::components::Components;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing, Query};

const DEFAULT_OVERLAP_SECONDS: u32 = 3600;

endpoints! {
    service: PrincipalService,

    /// Say who the caller is, and what it holds on the workspace. Needs no privilege.
    Me {
        route: Get "/me" as "show_caller",
        takes: Nothing,
        gives: OK CallerDetails,
        handler: |service, request, ()| service.show_caller(request.call),
    }

    /// List service principals, and the users and groups that have a record. Needs `MANAGE` on the
    /// workspace.
    ListPrincipals {
        route: Get "/principals" as "list_principals",
        takes: Nothing,
        gives: OK PrincipalList,
        handler: |service, request, ()| service.list(request.call),
    }

    /// Create a service principal. Needs `MANAGE` on the workspace.
    CreatePrincipal {
        route: Post "/principals" as "create_principal",
        kind: Secret,
        takes: Json<NewPrincipal>,
        gives: CREATED Credentials,
        handler: |service, request, body| service.create(request.call, body),
    }

    /// Describe a principal, with its groups and all that it can reach. Needs `MANAGE` on the
    /// workspace.
    ShowPrincipal {
        route: Get "/principals/{name}" as "show_principal",
        takes: Query<ReachQuery>,
        gives: OK Reach,
        handler: |service, request, query| service.show(request.call, &request.name()?, query),
    }

    /// Set whether a principal is disabled, or needs an operation to write. Needs `MANAGE` on the
    /// workspace.
    UpdatePrincipal {
        route: Patch "/principals/{name}" as "update_principal",
        takes: Json<PrincipalUpdate>,
        gives: OK PrincipalDetails,
        handler: |service, request, body|
            service.update(request.call, &request.name()?, body),
    }

    /// Give a service principal a new secret. Needs `MANAGE` on the workspace.
    RotateSecret {
        route: Post "/principals/{name}/secrets" as "rotate_secret",
        kind: Secret,
        takes: Json<Rotation>,
        gives: CREATED Credentials,
        handler: |service, request, body|
            service.rotate_secret(request.call, &request.name()?, body),
    }
}

/// Keeps service principals and their secrets, and the switches on any principal.
pub struct PrincipalService {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    principals: PrincipalLookup,
}

impl Service for PrincipalService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            config: components.config.clone(),
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            principals: PrincipalLookup::new(components),
        })
    }
}

impl PrincipalService {
    /// Says who the caller is in this workspace, and what it holds on the whole of it.
    async fn show_caller(&self, call: &Call) -> Result<CallerDetails> {
        let describe = |access: &Access<'_>| {
            access.audit_read(access.workspace);
            Ok(CallerDetails {
                name: access.caller.name.to_string(),
                workspace: access.workspace.name.to_string(),
                privileges: access.held(access.workspace).iter().collect(),
                groups: access.principal_names(&access.caller.groups),
                undrop_seconds: self.config.retention.undrop.as_secs(),
            })
        };
        self.authorizer.read(call, describe).await
    }

    async fn list(&self, call: &Call) -> Result<PrincipalList> {
        let require = |access: &Access<'_>| access.require(access.workspace, Privilege::Manage);
        self.authorizer.read(call, require).await?;
        let seen = if self.config.auth.issuers.is_empty() {
            Vec::new()
        } else {
            self.index.seen_users().await?
        };

        let list = |access: &Access<'_>| {
            let principals = access
                .principals()?
                .map(|one| details(access, one))
                .collect();
            let unrecorded = seen
                .iter()
                .filter(|user| access.principal_named(&user.name).is_none());
            let mut through_groups: Vec<_> = unrecorded
                .filter_map(|user| seen_here(access, user))
                .collect();
            through_groups.sort_by(|a, b| a.name.cmp(&b.name));
            Ok(PrincipalList {
                principals,
                through_groups,
            })
        };
        self.authorizer.read(call, list).await
    }

    async fn create(&self, call: &Call, request: NewPrincipal) -> Result<Credentials> {
        call.audit_intent([Verb::Create.of(&request.name)]);
        let plan = |access: &Access<'_>| {
            access.require(access.workspace, Privilege::Manage)?;
            if access.principal_named(&request.name).is_some() {
                return Err(ErrorKind::AlreadyExists
                    .with(format!("Principal already exists: {}", request.name)));
            }
            let principal = Principal::new(access.workspace.id, &request.name)?;
            let principal = Principal {
                require_operation: request.require_operation,
                ..principal
            };
            with_new_secret(principal, None)
        };
        self.authorizer.change(call, plan).await
    }

    /// Describes a principal, and all that it can reach.
    async fn show(&self, call: &Call, name: &str, query: ReachQuery) -> Result<Reach> {
        self.index.refresh().await?;
        let seen = if query.group.is_empty() {
            self.index.seen_user(name).await?
        } else {
            None
        };
        let describe = |access: &Access<'_>| {
            access.require(access.workspace, Privilege::Manage)?;
            let (principal, _) = self.principals.find(access, name)?;
            let seen = seen.as_ref().and_then(|user| seen_here(access, user));
            let groups = seen.as_ref().map_or(&query.group, |seen| &seen.groups);
            let subject = self
                .principals
                .assuming(access, Caller::from(&*principal), groups)?;
            let mut all = access.holdings_of(&subject)?;
            Ok(Reach {
                principal: details(access, &principal),
                groups: access.principal_names(&subject.groups),
                reaches: all.by_ref().take(query.limit.0 as usize).collect(),
                more: all.next().is_some(),
                seen_at: seen.map(|seen| seen.seen_at),
            })
        };
        self.authorizer.read(call, describe).await
    }

    async fn update(
        &self,
        call: &Call,
        name: &str,
        update: PrincipalUpdate,
    ) -> Result<PrincipalDetails> {
        let mut intent = Vec::new();
        if let Some(disabled) = update.disabled {
            let verb = if disabled {
                Verb::Disable
            } else {
                Verb::Enable
            };
            intent.push(verb.of(name));
        }
        if let Some(required) = update.require_operation {
            intent.push(Verb::RequireOperation.of(name).to(required));
        }
        call.audit_intent(intent);

        let plan = |access: &Access<'_>| {
            access.require(access.workspace, Privilege::Manage)?;
            let (old, _) = self.principals.find(access, name)?;
            if update.disabled == Some(true) && old.id == access.caller.id {
                return Err(Error::bad_request(
                    "A principal cannot disable itself. Ask another manager",
                ));
            }
            let new = Principal {
                disabled: update.disabled.unwrap_or(old.disabled),
                require_operation: update.require_operation.unwrap_or(old.require_operation),
                ..Principal::clone(&old)
            };
            let answer = details(access, &new);
            let changes = vec![new.into()];
            access.refuse_lockout(&changes)?;
            Ok((changes, answer))
        };
        self.authorizer.change(call, plan).await
    }

    /// Gives a principal a new secret. Its older ones, and their tokens, end after the overlap.
    async fn rotate_secret(
        &self,
        call: &Call,
        name: &str,
        rotation: Rotation,
    ) -> Result<Credentials> {
        call.audit_intent([Verb::NewSecret.of(name)]);
        let seconds = rotation.overlap_seconds.unwrap_or(DEFAULT_OVERLAP_SECONDS);
        let overlap = Duration::from_secs(seconds.into());
        let plan = |access: &Access<'_>| {
            access.require(access.workspace, Privilege::Manage)?;
            let (principal, _) = self.principals.find(access, name)?;
            with_new_secret(Principal::clone(&principal), Some(overlap))
        };
        self.authorizer.change(call, plan).await
    }
}

/// What a workspace may know of a user. That is nothing, unless one of its groups has a record there.
fn seen_here(access: &Access<'_>, user: &icefront_index::SeenUser) -> Option<SeenUser> {
    let workspace = fold(access.workspace.name.as_str());
    let may_enter = user
        .workspaces
        .as_ref()
        .is_none_or(|all| all.iter().any(|name| *name == workspace));
    let mut groups = user.groups.clone();
    groups.retain(|group| access.principal_named(group).is_some());
    (may_enter && !groups.is_empty()).then(|| SeenUser {
        name: user.name.clone(),
        groups,
        seen_at: user.seen_at.into(),
    })
}

/// Adds a secret. With an `overlap`, the older ones end after it.
pub fn with_new_secret(
    mut principal: Principal,
    overlap: Option<Duration>,
) -> Result<Plan<Credentials>> {
    if principal.kind != PrincipalKind::Service {
        let why = if principal.is_local_group() {
            "is a group"
        } else {
            "signs in through its issuer"
        };
        return Err(Error::bad_request(format!(
            "{} {why}, and has no secret here",
            principal.name
        )));
    }

    let end = overlap.map(|overlap| Millis::now() + overlap);
    for old in &mut principal.secrets {
        old.expires_at = Millis::earliest(old.expires_at, end);
    }
    principal
        .secrets
        .retain(|old| !old.expires_at.is_some_and(Millis::has_passed));

    let (secret, record) = secrets::generate();
    principal.secrets.push(record);
    let credentials = Credentials {
        client_id: principal.id.to_string(),
        client_secret: secret.expose().to_owned(),
    };
    Ok((vec![principal.into()], credentials))
}

/// Returns a principal as the API shows it.
pub(crate) fn details(access: &Access<'_>, principal: &Principal) -> PrincipalDetails {
    PrincipalDetails {
        id: principal.id.0.to_string(),
        name: principal.name.to_string(),
        kind: principal.kind,
        client_id: (!principal.secrets.is_empty()).then(|| principal.id.to_string()),
        require_operation: principal.require_operation,
        disabled: principal.disabled,
        created_at: principal.created_at.into(),
        members: principal
            .is_local_group()
            .then(|| access.principal_names(&principal.present_members())),
        member_ends: principal
            .member_ends
            .iter()
            .filter(|(_, end)| !end.has_passed())
            .filter_map(|(member, end)| {
                Some((access.principal_name(*member)?.to_owned(), (*end).into()))
            })
            .collect(),
    }
}
