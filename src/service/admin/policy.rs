//! A workspace's grants as one document.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::GrantRequest;
use super::grants::refuse_lockout;
use crate::model::{Change, Error, Grant, Privilege, Result, Snapshot};
use crate::policy::Access;
use crate::service::decide::Plan;
use crate::service::{Call, Gateway};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub grants: Vec<PolicyGrant>,
    /// Whether grants that it does not list are to go.
    #[serde(default)]
    pub prune: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PolicyGrant {
    pub principal: String,
    pub privilege: String,
    pub on: Vec<String>,
    /// Where it was written, such as `grants.toml, line 7`, for errors.
    pub source: Option<String>,
}

#[derive(Serialize)]
pub struct Difference {
    added: Vec<GrantRequest>,
    removed: Vec<GrantRequest>,
    /// Not in the policy, and kept because `prune` was off.
    unlisted: Vec<GrantRequest>,
}

/// Those on dropped datasets are left out, and so are never pruned: they come back with an undrop.
fn current(access: &Access<'_>) -> Result<BTreeSet<Grant>> {
    access.require(access.workspace, Privilege::Manage)?;
    Ok(access
        .snapshot
        .walk(access.workspace.into())
        .flat_map(|object| access.snapshot.grants_on(object.id()))
        .collect())
}

fn written<'g>(snapshot: &Snapshot, grants: impl Iterator<Item = &'g Grant>) -> Vec<GrantRequest> {
    grants
        .filter_map(|grant| GrantRequest::of(snapshot, grant))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

impl Gateway {
    pub async fn export_policy(&self, call: &Call) -> Result<Vec<GrantRequest>> {
        self.decide(call, |access| Ok(written(access.snapshot, current(access)?.iter()))).await
    }

    /// What a policy would change. With `apply` it does, all in one transaction.
    pub async fn enact_policy(&self, call: &Call, policy: &Policy, apply: bool) -> Result<Difference> {
        let plan = |access: &Access<'_>| self.plan_policy(access, policy);
        if apply {
            return self.change(call, plan).await;
        }
        self.index.refresh().await?;
        Ok(self.decide(call, plan).await?.1)
    }

    fn plan_policy(&self, access: &Access<'_>, policy: &Policy) -> Result<Plan<Difference>> {
        let (current, mut wanted) = (current(access)?, BTreeSet::new());
        let (mut after, mut changes) = (Snapshot::clone(access.snapshot), Vec::new());
        for (at, PolicyGrant { principal, privilege, on, source }) in (1..).zip(&policy.grants) {
            let request =
                GrantRequest { principal: principal.clone(), privilege: privilege.clone(), on: on.clone() };
            let located = |error| {
                Error::bad_request(format!(
                    "{}: {error}",
                    source.clone().unwrap_or_else(|| format!("grant {at}"))
                ))
            };
            for change in self.plan_grant(access, &request, true).map_err(located)? {
                let is_new = match &change {
                    Change::Grant(grant) => wanted.insert(grant.clone()) && !current.contains(grant),
                    Change::Principal(principal) => after.principal(principal.id).is_none(),
                    _ => true,
                };
                if is_new {
                    after.apply(change.clone());
                    changes.push(change);
                }
            }
        }
        let added = written(&after, wanted.difference(&current));
        let unlisted = written(&after, current.difference(&wanted));
        if !policy.prune {
            return Ok((changes, Difference { added, removed: Vec::new(), unlisted }));
        }
        changes.extend(current.difference(&wanted).cloned().map(Change::RemoveGrant));
        refuse_lockout(access, &changes)?;
        Ok((changes, Difference { added, removed: unlisted, unlisted: Vec::new() }))
    }
}
