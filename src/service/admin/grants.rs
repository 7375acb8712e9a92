use serde::{Deserialize, Serialize};

use crate::model::{Change, Error, Grant, Privilege, Result, Snapshot};
use crate::policy::{Access, predicate, roles};
use crate::service::{Call, Gateway};

/// A grant as people write it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GrantRequest {
    pub principal: String,
    pub privilege: String,
    pub on: Vec<String>,
}

impl GrantRequest {
    pub fn of(snapshot: &Snapshot, grant: &Grant) -> Option<Self> {
        let (principal, on) = (snapshot.principal(grant.principal)?, snapshot.object(grant.object)?);
        Some(Self {
            principal: principal.name.to_string(),
            privilege: grant.privilege.to_string(),
            on: snapshot.path(on),
        })
    }
}

/// A workspace whose last manager steps down can be recovered only by someone who can open the Index.
pub(super) fn refuse_lockout(access: &Access<'_>, changes: &[Change]) -> Result<()> {
    let mut after = Snapshot::clone(access.snapshot);
    for change in changes {
        after.apply(change.clone());
    }
    let manages =
        |snapshot| predicate::held(snapshot, &access.caller, access.workspace.into()).has(Privilege::Manage);
    if manages(access.snapshot) && !manages(&after) {
        return Err(Error::bad_request(format!(
            "This would take MANAGE on the workspace from {}, who is asking. Keep that grant, or ask another manager",
            access.caller.name
        )));
    }
    Ok(())
}

impl Gateway {
    /// Gives a grant or takes it away. Doing either twice is no mistake.
    pub async fn set_grant(&self, call: &Call, request: &GrantRequest, present: bool) -> Result<()> {
        self.change(call, |access| {
            let changes = self.plan_grant(access, request, present)?;
            refuse_lockout(access, &changes).map(|()| (changes, ()))
        })
        .await
    }

    pub(super) fn plan_grant(
        &self,
        access: &Access<'_>,
        request: &GrantRequest,
        present: bool,
    ) -> Result<Vec<Change>> {
        let privilege = roles::canonical(&request.privilege)?;
        let object = access.object(&request.on)?;
        access.require(object, Privilege::Manage)?;
        // It lets its holder point a table at any place in storage, which no owner of one schema may allow.
        if present && roles::expand(privilege).has(Privilege::Register) {
            access.require(access.workspace, Privilege::Manage)?;
        }
        let (principal, mut changes) = self.principal(access, &request.principal)?;
        let grant = Grant { object: object.id(), principal: principal.id, privilege: privilege.into() };
        changes.push(if present { Change::Grant(grant) } else { Change::RemoveGrant(grant) });
        Ok(changes)
    }

    /// The grants that reach an object: those above it, and its own.
    pub async fn grants(&self, call: &Call, on: &[String]) -> Result<Vec<GrantRequest>> {
        self.decide(call, |access| {
            let (snapshot, object) = (access.snapshot, access.object(on)?);
            access.require(object, Privilege::Manage)?;

            Ok(object
                .ancestry()
                .flat_map(|id| snapshot.grants_on(id))
                .filter_map(|grant| GrantRequest::of(snapshot, &grant))
                .collect())
        })
        .await
    }
}
