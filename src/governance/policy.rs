//! A workspace's grants and rules as one document.

use std::collections::{BTreeMap, BTreeSet};

use super::Governance;
use super::binding::Columns;
use crate::authorize::{Call, Plan};
use crate::model::{Change, Error, Grant, ObjectId, Result, Rule, Verb};
use crate::policy::Access;
use crate::wire::admin::{
    Difference, NamedGrant, NamedRule, ObjectPath, Policy, PolicyExport, PolicyGrant, RulesDifference,
};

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

/// The objects of the rules that name a column.
fn with_columns(policy: &Policy) -> Vec<&ObjectPath> {
    policy.rules.iter().flatten().filter(|rule| rule.column.is_some()).map(|rule| &rule.on).collect()
}

impl Governance {
    pub async fn export_policy(&self, call: &Call) -> Result<PolicyExport> {
        let export = |access: &Access<'_>| {
            Ok(PolicyExport {
                grants: only_in(&access.all_grants()?, &BTreeMap::new()),
                rules: access.all_rules()?.into_iter().map(|rule| access.named_rule(rule)).collect(),
                owners: access.ownerships(),
            })
        };
        self.authorizer.read(call, export).await
    }

    /// What applying a policy would change.
    pub async fn plan_policy(&self, call: &Call, policy: Policy) -> Result<Difference> {
        self.index.refresh().await?;
        let columns = self.columns_of(call, &with_columns(&policy)).await?;
        Ok(self.authorizer.read(call, |access| self.changes_for(access, &policy, &columns)).await?.1)
    }

    /// All in one transaction.
    pub async fn apply_policy(&self, call: &Call, policy: Policy) -> Result<Difference> {
        call.intends([Verb::Update.alone().to("policy")]);
        let columns = self.columns_of(call, &with_columns(&policy)).await?;
        let plan = |access: &Access<'_>| {
            let (changes, difference) = self.changes_for(access, &policy, &columns)?;
            let object = |change: &Change| if let Change::Rule(rule) = change { Some(rule.on) } else { None };
            let ruled: Vec<_> = changes.iter().filter_map(object).collect();
            Ok((changes, (difference, access.workspace.id, ruled)))
        };
        let (difference, workspace, ruled) = self.authorizer.change(call, plan).await?;
        if !ruled.is_empty() {
            self.outwait_commits(call, workspace, &ruled).await;
        }
        Ok(difference)
    }

    fn changes_for(
        &self,
        access: &Access<'_>,
        policy: &Policy,
        columns: &Columns,
    ) -> Result<Plan<Difference>> {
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
        let (owners, mut rules) = (access.ownerships(), RulesDifference::default());
        if let Some(listed) = &policy.rules {
            let more;
            (more, rules) = self.changes_to_rules(access, listed, policy.prune, columns)?;
            let is_new =
                |change: &Change| !matches!(change, Change::Principal(one) if !principals.insert(one.id));
            changes.extend(more.into_iter().filter(is_new));
        }
        if !policy.prune {
            return Ok((changes, Difference { owners, added, removed: Vec::new(), unlisted, rules }));
        }
        changes
            .extend(current.into_keys().filter(|grant| !wanted.contains_key(grant)).map(Change::RemoveGrant));
        access.refuse_lockout(&changes)?;
        Ok((changes, Difference { owners, added, removed: unlisted, unlisted: Vec::new(), rules }))
    }

    fn changes_to_rules(
        &self,
        access: &Access<'_>,
        listed: &[NamedRule],
        prune: bool,
        columns: &Columns,
    ) -> Result<Plan<RulesDifference>> {
        let (mut wanted, mut changes) = (BTreeSet::<ObjectId>::new(), Vec::new());
        let mut difference = RulesDifference::default();
        for (at, named) in (1..).zip(listed) {
            let source = named.source.clone().unwrap_or_else(|| format!("rule {at}"));
            let mistake = |why: &dyn std::fmt::Display| Error::bad_request(format!("{source}: {why}"));
            let (records, rule) = self
                .check_rule(access, &named.name, &named.fields(), columns)
                .map_err(|why| mistake(&why))?;
            if !wanted.insert(rule.id) {
                return Err(mistake(&format_args!("an earlier rule is named {} too", rule.name)));
            }
            let list = match access.rule_named(&rule.name) {
                Some((old, _)) if **old == rule => continue,
                Some(_) => &mut difference.changed,
                None => &mut difference.added,
            };
            list.push(NamedRule { except: named.except.clone(), ..access.named_rule(&rule) });
            changes.extend(records.into_iter().chain([rule.into()]));
        }
        let unlisted: Vec<&Rule> = access
            .all_rules()?
            .into_iter()
            .map(|rule| &**rule)
            .filter(|rule| !wanted.contains(&rule.id))
            .collect();
        changes.extend(unlisted.iter().filter(|_| prune).map(|rule| Change::RemoveRule(rule.id)));
        let list = if prune { &mut difference.removed } else { &mut difference.unlisted };
        list.extend(unlisted.into_iter().map(|rule| access.named_rule(rule)));
        Ok((changes, difference))
    }
}
