//! Local groups: those whose members icefront keeps.

use std::collections::BTreeSet;
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::catalog::{Name, PrincipalId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::principals::{Principal, PrincipalKind};
use icefront_core::snapshot::RecordWrite;

use super::Governance;
use super::principals::details;
use crate::admin::{GroupList, GroupUpdate, NewGroup, PrincipalDetails};
use crate::authorize::{Call, Plan};

const MAX_MEMBERS: usize = 10_000;

/// The principal's name of a group that is written with or without `group:`.
pub(super) fn full_name(name: &str) -> Result<String> {
    match name.strip_prefix("group:").unwrap_or(name) {
        own if own.is_empty() || own.contains(':') => Err(Error::bad_request(format!(
            "Invalid name {name:?}: a local group's name is not empty, and has no colon. An issuer keeps its own groups"
        ))),
        own => Name::new(own).map(|_| format!("group:{own}")),
    }
}

fn existing<'a>(access: &Access<'a>, name: &str) -> Result<&'a Arc<Principal>> {
    access.require(access.workspace, Privilege::Manage)?;
    access
        .principal_named(name)
        .ok_or_else(|| ErrorKind::NotFound.with(format!("Group does not exist: {name}")))
}

fn check_size(members: usize) -> Result<()> {
    let too_many = || Error::bad_request(format!("A group has at most {MAX_MEMBERS} members"));
    (members <= MAX_MEMBERS).then_some(()).ok_or_else(too_many)
}

/// The plan that stores a group, after the records that its members need.
fn storing(
    access: &Access<'_>,
    (mut changes, group): Plan<Principal>,
) -> Result<Plan<PrincipalDetails>> {
    changes.push(group.clone().into());
    access.refuse_lockout(&changes)?;
    let answer = access.after(&changes, |after| details(after, &group));
    Ok((changes, answer))
}

impl Governance {
    pub async fn groups(&self, call: &Call) -> Result<GroupList> {
        let mut groups = self.principals(call).await?.principals;
        groups.retain(|one| one.kind == PrincipalKind::Group);
        Ok(GroupList { groups })
    }

    /// Makes a group, or replaces its members.
    pub async fn set_group(
        &self,
        call: &Call,
        name: &str,
        request: NewGroup,
    ) -> Result<PrincipalDetails> {
        let name = full_name(name)?;
        call.intends([Verb::Update.of(&name)]);
        self.authorizer
            .change(call, |access| {
                storing(access, self.check_group(access, &name, &request.members)?)
            })
            .await
    }

    /// Adding a member twice, or removing one that is not there, is no mistake. A member that is added again stays for
    /// as long as a new one would.
    pub async fn update_group(
        &self,
        call: &Call,
        name: &str,
        update: GroupUpdate,
    ) -> Result<PrincipalDetails> {
        let name = full_name(name)?;
        call.intends([Verb::Update.of(&name)]);
        let plan = |access: &Access<'_>| {
            let old = existing(access, &name)?;
            let (records, mut members) = self.members(access, &update.add)?;
            let added = members.clone();
            members.extend(old.present_members());
            for name in &update.remove {
                members.remove(&self.principal(access, name)?.0.id);
            }
            check_size(members.len())?;
            let mut group = old.with_members(members.into_iter().collect());
            group
                .member_ends
                .retain(|member, _| !added.contains(member));
            storing(access, (records, access.bound_members(group)))
        };
        self.authorizer.change(call, plan).await
    }

    /// Its grants go with it.
    pub async fn drop_group(&self, call: &Call, name: &str) -> Result<()> {
        let name = full_name(name)?;
        call.intends([Verb::Drop.of(&name)]);
        let plan = |access: &Access<'_>| {
            let changes = access.removal_of_groups(&[existing(access, &name)?])?;
            access.refuse_lockout(&changes).map(|()| (changes, ()))
        };
        self.authorizer.change(call, plan).await
    }

    /// The group with this full name as it is to be, and the records that its members need first.
    pub(super) fn check_group(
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
        let (records, members) = self.members(access, members)?;
        Ok((
            records,
            access.bound_members(group.with_members(members.into_iter().collect())),
        ))
    }

    fn members(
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
            let (member, record) = self.principal(access, name)?;
            if ids.insert(member.id) {
                records.extend(record);
            }
        }
        Ok((records, ids))
    }
}
