//! Local groups: those whose members icefront keeps.

pub mod cli;
pub mod types;

use std::collections::BTreeSet;
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::catalog::{Name, PrincipalId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::principals::{Principal, PrincipalKind};
use icefront_core::snapshot::RecordWrite;

use self::types::{GroupList, GroupUpdate, NewGroup};
use crate::authorize::{Authorizer, Call, Plan};
use crate::components::Components;
use crate::features::principals::details;
use crate::features::principals::lookup::PrincipalLookup;
use crate::features::principals::types::PrincipalDetails;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing};

const MAX_MEMBERS: usize = 10_000;

endpoints! {
    service: GroupService,

    /// List the local groups, and the issuers' groups that have a record. Needs `MANAGE` on the
    /// workspace.
    ListGroups {
        route: Get "/groups" as "list_groups",
        takes: Nothing,
        gives: OK GroupList,
        handler: |service, request, ()| service.list(request.call),
    }

    /// Make a local group, or replace its members. It is granted to as `group:{name}`. Needs
    /// `MANAGE` on the workspace.
    SetGroup {
        route: Put "/groups/{name}" as "set_group",
        takes: Json<NewGroup>,
        gives: OK PrincipalDetails,
        handler: |service, request, body| service.set(request.call, &request.name()?, body),
    }

    /// Add members to a local group, or remove some. Needs `MANAGE` on the workspace.
    UpdateGroup {
        route: Patch "/groups/{name}" as "update_group",
        takes: Json<GroupUpdate>,
        gives: OK PrincipalDetails,
        handler: |service, request, body|
            service.update(request.call, &request.name()?, body),
    }

    /// Remove a local group that owns nothing, with its grants. Needs `MANAGE` on the workspace.
    DropGroup {
        route: Delete "/groups/{name}" as "drop_group",
        takes: Nothing,
        gives: NO_CONTENT,
        handler: |service, request, ()| service.drop_group(request.call, &request.name()?),
    }
}

/// Keeps local groups and their members.
pub struct GroupService {
    authorizer: Arc<Authorizer>,
    principals: PrincipalLookup,
}

impl Service for GroupService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            authorizer: components.authorizer.clone(),
            principals: PrincipalLookup::new(components),
        })
    }
}

impl GroupService {
    async fn list(&self, call: &Call) -> Result<GroupList> {
        let list = |access: &Access<'_>| {
            let groups = access
                .principals()?
                .filter(|one| one.kind == PrincipalKind::Group);
            Ok(GroupList {
                groups: groups.map(|group| details(access, group)).collect(),
            })
        };
        self.authorizer.read(call, list).await
    }

    /// Makes a group, or replaces its members.
    async fn set(&self, call: &Call, name: &str, request: NewGroup) -> Result<PrincipalDetails> {
        let name = full_name(name)?;
        call.audit_intent([Verb::Update.of(&name)]);
        let plan = |access: &Access<'_>| {
            let (records, group) = self.check_group(access, &name, &request.members)?;
            plan_store(access, records, &group)
        };
        self.authorizer.change(call, plan).await
    }

    /// Adds and removes members. Adding one twice, or removing one that is not there, is no
    /// mistake. A member that is added again stays for as long as a new one would.
    async fn update(
        &self,
        call: &Call,
        name: &str,
        update: GroupUpdate,
    ) -> Result<PrincipalDetails> {
        let name = full_name(name)?;
        call.audit_intent([Verb::Update.of(&name)]);
        let plan = |access: &Access<'_>| {
            let old = find_group(access, &name)?;
            let (records, mut members) = self.find_members(access, &update.add)?;
            let added = members.clone();
            members.extend(old.present_members());
            for name in &update.remove {
                let (member, _) = self.principals.find(access, name)?;
                members.remove(&member.id);
            }
            check_size(members.len())?;

            let mut group = old.with_members(members.into_iter().collect());
            group
                .member_ends
                .retain(|member, _| !added.contains(member));
            plan_store(access, records, &access.limit_member_expiry(group))
        };
        self.authorizer.change(call, plan).await
    }

    /// Drops a group, with its grants.
    async fn drop_group(&self, call: &Call, name: &str) -> Result<()> {
        let name = full_name(name)?;
        call.audit_intent([Verb::Drop.of(&name)]);
        let plan = |access: &Access<'_>| {
            let changes = access.writes_to_remove_groups(&[find_group(access, &name)?])?;
            access.refuse_lockout(&changes)?;
            Ok((changes, ()))
        };
        self.authorizer.change(call, plan).await
    }

    /// Builds the group with this full name as it is to be, with the records that its members need
    /// first.
    pub(crate) fn check_group(
        &self,
        access: &Access<'_>,
        name: &str,
        members: &[String],
    ) -> Result<Plan<Principal>> {
        access.require(access.workspace, Privilege::Manage)?;
        let group = match access.principal_named(name) {
            Some(old) => Principal::clone(old),
            None => Principal::new(access.workspace.id, name)?,
        };
        let (records, members) = self.find_members(access, members)?;
        let group = group.with_members(members.into_iter().collect());
        Ok((records, access.limit_member_expiry(group)))
    }

    /// Resolves the names of members, and returns the records that they need first.
    fn find_members(
        &self,
        access: &Access<'_>,
        names: &[String],
    ) -> Result<Plan<BTreeSet<PrincipalId>>> {
        check_size(names.len())?;
        let mut records = Vec::<RecordWrite>::new();
        let mut ids = BTreeSet::new();
        for name in names {
            if Principal::new(access.workspace.id, name)?.is_local_group() {
                return Err(Error::bad_request(format!(
                    "{name} cannot be a member: local groups do not nest"
                )));
            }
            let (member, record) = self.principals.find(access, name)?;
            if ids.insert(member.id) {
                records.extend(record);
            }
        }
        Ok((records, ids))
    }
}

/// Returns the principal name of a group that is written with or without `group:`.
pub(crate) fn full_name(name: &str) -> Result<String> {
    match name.strip_prefix("group:").unwrap_or(name) {
        own if own.is_empty() || own.contains(':') => Err(Error::bad_request(format!(
            "Invalid name {name:?}: a local group's name is not empty, and has no colon. An issuer keeps its own groups"
        ))),
        own => Name::new(own).map(|_| format!("group:{own}")),
    }
}

/// Finds a group, for a manager of the workspace.
fn find_group<'a>(access: &Access<'a>, name: &str) -> Result<&'a Arc<Principal>> {
    access.require(access.workspace, Privilege::Manage)?;
    access
        .principal_named(name)
        .ok_or_else(|| ErrorKind::NotFound.with(format!("Group does not exist: {name}")))
}

fn check_size(members: usize) -> Result<()> {
    if members > MAX_MEMBERS {
        return Err(Error::bad_request(format!(
            "A group has at most {MAX_MEMBERS} members"
        )));
    }
    Ok(())
}

/// Adds the write of a group to `changes`, which has the records that its members need.
fn plan_store(
    access: &Access<'_>,
    mut changes: Vec<RecordWrite>,
    group: &Principal,
) -> Result<Plan<PrincipalDetails>> {
    changes.push(group.clone().into());
    access.refuse_lockout(&changes)?;
    let answer = access.with_writes(&changes, |after| details(after, group));
    Ok((changes, answer))
}
