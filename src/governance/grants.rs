//! Giving, taking away, listing and explaining grants.

use super::Governance;
use crate::authorize::Call;
use crate::model::{Caller, Change, Grant, Millis, Privilege, Result, Verb};
use crate::policy::{Access, roles};
use crate::wire::admin::{ExplainQuery, Explanation, GrantList, NamedGrant, ObjectQuery};

/// A grant that the caller may give or take away.
pub(super) struct CheckedGrant {
    pub grant: Grant,
    /// As the Index spells its names.
    pub named: NamedGrant,
    /// The record that its principal needs first, if it has none yet.
    pub principal: Vec<Change>,
}

impl Governance {
    /// Giving a grant twice is no mistake.
    pub async fn grant(&self, call: &Call, request: NamedGrant) -> Result<()> {
        call.intends([Verb::Grant.of(&request.principal).privilege(&request.privilege)]);
        let plan = |access: &Access<'_>| {
            let checked = self.check_giving(access, &request)?;
            Ok(([checked.principal, vec![Change::Grant(checked.grant)]].concat(), ()))
        };
        self.authorizer.change(call, plan).await
    }

    /// Taking away a grant that is not there is no mistake.
    pub async fn revoke(&self, call: &Call, request: NamedGrant) -> Result<()> {
        call.intends([Verb::Revoke.of(&request.principal).privilege(&request.privilege)]);
        let plan = |access: &Access<'_>| {
            let checked = self.check_grant(access, &request, false)?;
            let changes = [checked.principal, vec![Change::RemoveGrant(checked.grant)]].concat();
            access.refuse_lockout(&changes).map(|()| (changes, ()))
        };
        self.authorizer.change(call, plan).await
    }

    pub(super) fn check_giving(&self, access: &Access<'_>, request: &NamedGrant) -> Result<CheckedGrant> {
        self.check_grant(access, request, true)
    }

    fn check_grant(&self, access: &Access<'_>, request: &NamedGrant, gives: bool) -> Result<CheckedGrant> {
        let privilege = roles::canonical(&request.privilege)?;
        let object = access.object(&request.on)?;
        access.require(object, Privilege::Manage)?;
        // It lets its holder point a table at any place in storage, which no owner of one schema may allow.
        if gives && roles::expand(privilege).has(Privilege::Register) {
            access.require(access.workspace, Privilege::Manage)?;
        }
        let (principal, record) = self.principal(access, &request.principal)?;
        Ok(CheckedGrant {
            grant: Grant { object: object.id(), principal: principal.id, privilege: privilege.into() },
            named: NamedGrant::new(&*principal.name, privilege, access.path(object).into()),
            principal: record,
        })
    }

    /// The grants and owners that reach an object: those above it, and its own.
    pub async fn grants(&self, call: &Call, query: ObjectQuery) -> Result<GrantList> {
        let list = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            Ok((access.grants_reaching(object)?, access.owners_reaching(object)?))
        };
        let (grants, owners) = self.authorizer.read(call, list).await?;
        let givers = self.index.givers(&grants.iter().map(|(grant, _)| grant).collect::<Vec<_>>()).await?;
        let given = |((_, named), giver): ((Grant, NamedGrant), Option<(String, Millis)>)| {
            let (granted_by, granted_at) = giver.map(|(by, at)| (by, at.into())).unzip();
            NamedGrant { granted_by, granted_at, ..named }
        };
        Ok(GrantList { grants: grants.into_iter().zip(givers).map(given).collect(), owners })
    }

    /// Anyone may ask about itself. To ask about another takes `MANAGE` on the object.
    pub async fn explain(&self, call: &Call, query: ExplainQuery) -> Result<Explanation> {
        let explain = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            let named = query.principal.as_deref().filter(|name| **name != *access.caller.name);
            if named.is_none() && query.group.is_empty() {
                access.shown(object);
            } else {
                access.require(access.granted_on(object), Privilege::Manage)?;
            }
            let mut subject = match named {
                Some(name) => Caller::from(&*self.principal(access, name)?.0),
                None => access.caller.clone(),
            };
            for name in &query.group {
                let (group, _) = self.principal(access, name)?;
                subject.groups.extend((!group.disabled).then_some(group.id));
            }
            Ok(access.explain(&subject, object, query.privilege))
        };
        self.authorizer.read(call, explain).await
    }
}
