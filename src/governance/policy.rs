//! A workspace's grants as one document.

use std::collections::{BTreeMap, BTreeSet};

use super::Governance;
use crate::authorize::{Call, Plan};
use crate::model::{Change, Error, Grant, Result, Verb};
use crate::policy::Access;
use crate::wire::admin::{Difference, NamedGrant, Policy, PolicyExport, PolicyGrant};

/// Those of `these` that are not among `others`, in the order of their names.
fn only_in(these: &BTreeMap<Grant, NamedGrant>, others: &BTreeMap<Grant, NamedGrant>) -> Vec<NamedGrant> {
    let mut named: Vec<_> = these
        .iter()
        .filter(|(grant, _)| !others.contains_key(grant))
        .map(|(_, named)| named.clone())
        .collect();
    named.sort();
    named
}

impl Governance {
    pub async fn export_policy(&self, call: &Call) -> Result<PolicyExport> {
        let export = |access: &Access<'_>| {
            Ok(PolicyExport {
                grants: only_in(&access.all_grants()?, &BTreeMap::new()),
                owners: access.ownerships(),
            })
        };
        self.authorizer.read(call, export).await
    }

    /// What applying a policy would change.
    pub async fn plan_policy(&self, call: &Call, policy: Policy) -> Result<Difference> {
        self.index.refresh().await?;
        Ok(self.authorizer.read(call, |access| self.changes_for(access, &policy)).await?.1)
    }

    /// All in one transaction.
    pub async fn apply_policy(&self, call: &Call, policy: Policy) -> Result<Difference> {
        call.intends([Verb::Update.alone().to("policy")]);
        self.authorizer.change(call, |access| self.changes_for(access, &policy)).await
    }

    fn changes_for(&self, access: &Access<'_>, policy: &Policy) -> Result<Plan<Difference>> {
        let (current, mut wanted) = (access.all_grants()?, BTreeMap::new());
        let (mut principals, mut changes) = (BTreeSet::new(), Vec::new());
        for (at, PolicyGrant { principal, privilege, on, source, .. }) in (1..).zip(&policy.grants) {
            let request = NamedGrant::new(principal, privilege, on.clone());
            let source = || source.clone().unwrap_or_else(|| format!("grant {at}"));
            let checked = self
                .check_giving(access, &request)
                .map_err(|error| Error::bad_request(format!("{}: {error}", source())))?;
            if principals.insert(checked.grant.principal) {
                changes.extend(checked.principal);
            }
            wanted.insert(checked.grant, checked.named);
        }
        changes
            .extend(wanted.keys().filter(|grant| !current.contains_key(grant)).cloned().map(Change::Grant));
        let (added, unlisted) = (only_in(&wanted, &current), only_in(&current, &wanted));
        let owners = access.ownerships();
        if !policy.prune {
            return Ok((changes, Difference { owners, added, removed: Vec::new(), unlisted }));
        }
        changes
            .extend(current.into_keys().filter(|grant| !wanted.contains_key(grant)).map(Change::RemoveGrant));
        access.refuse_lockout(&changes)?;
        Ok((changes, Difference { owners, added, removed: unlisted, unlisted: Vec::new() }))
    }
}
