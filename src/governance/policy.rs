//! A workspace's groups, grants, rules and tags as one document.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use super::binding::{Columns, tables_of};
use super::grants::CheckedGrant;
use super::{Governance, groups, tags};
use crate::authorize::{Call, Plan};
use crate::model::{Change, Error, Grant, Millis, Principal, Result, Verb};
use crate::policy::Access;
use crate::wire::admin::{
    Difference, Differences, NamedGrant, NamedGroup, NamedRule, NamedTag, Policy, PolicyExport, PolicyGrant,
};

/// Says where a mistake is: at its `source`, or else at its position among those of its kind.
fn mistake(source: Option<&String>, kind: &str, at: usize, why: impl Display) -> Error {
    Error::bad_request(format!("{}: {why}", source.cloned().unwrap_or_else(|| format!("{kind} {}", at + 1))))
}

fn named_group(access: &Access<'_>, group: &Principal) -> NamedGroup {
    let name = group.name.strip_prefix("group:").unwrap_or(&group.name).to_owned();
    let disabled = group.disabled.then_some(true);
    NamedGroup { name, members: access.principal_names(&group.members), disabled, source: None }
}

impl Governance {
    pub async fn export_policy(&self, call: &Call) -> Result<PolicyExport> {
        let export = |access: &Access<'_>| {
            let groups = access.principals()?.filter(|one| one.is_local_group());
            let policy = PolicyExport {
                grants: Vec::from_iter(access.all_grants()?.into_values().collect::<BTreeSet<_>>()),
                rules: Vec::new(),
                groups: groups.map(|group| named_group(access, group)).collect(),
                tags: Vec::new(),
                owners: access.ownerships(),
            };
            Ok((
                policy,
                access.all_rules()?.into_iter().cloned().collect(),
                tags::placed(access, |_, _| true),
            ))
        };
        let ((policy, rules, tags), pinned) = self.authorizer.read_and_pin(call, export).await?;
        let rules = self.current_rules(rules).await?;
        let rules = pinned.look(|access| rules.iter().map(|rule| access.named_rule(rule)).collect())?;
        Ok(PolicyExport { rules, tags: self.name_tags(tags).await?, ..policy })
    }

    /// What applying a policy would change.
    pub async fn plan_policy(&self, call: &Call, policy: Policy) -> Result<Difference> {
        let columns = self.columns_for(call, &policy).await?;
        Ok(self.authorizer.read(call, |access| self.changes_for(access, &policy, &columns)).await?.1)
    }

    /// All in one transaction.
    pub async fn apply_policy(&self, call: &Call, policy: Policy) -> Result<Difference> {
        call.intends([Verb::Update.alone().to("policy")]);
        let columns = self.columns_for(call, &policy).await?;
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

    /// Those of the tables whose columns the policy names, or have rules or tags that it may lack.
    async fn columns_for(&self, call: &Call, policy: &Policy) -> Result<Columns> {
        self.index.refresh().await?;
        let of_rules =
            policy.rules.iter().flatten().filter(|rule| rule.column.is_some()).map(|rule| &rule.on);
        let of_tags = policy.tags.iter().flatten().filter(|tag| tag.column.is_some()).map(|tag| &tag.on);
        let named: Vec<_> = of_rules.chain(of_tags).collect();
        let tables = |access: &Access<'_>| {
            if !access.manages(access.workspace.id) {
                return Ok(Vec::new());
            }
            let tagged = tags::placed(access, |_, _| policy.tags.is_some());
            Ok(named
                .iter()
                .filter_map(|on| access.id_at(on))
                .chain(tags::tables_with_columns(&tagged))
                .chain(tables_of(access.all_rules()?.into_iter().filter(|_| policy.rules.is_some())))
                .collect())
        };
        self.columns_of(self.authorizer.read(call, tables).await?).await
    }

    /// Groups come first, so that the rest can name a new one, and cannot name one that is pruned.
    fn changes_for(
        &self,
        access: &Access<'_>,
        policy: &Policy,
        columns: &Columns,
    ) -> Result<Plan<Difference>> {
        let (current, prune) = (access.all_grants()?, policy.prune);
        let (mut changes, groups) = match &policy.groups {
            Some(listed) => self.changes_to_groups(access, listed, prune)?,
            None => Plan::default(),
        };
        refuse_pruned_groups(access, policy, &changes)?;
        let ((of_grants, grants), (of_rules, rules), (of_tags, tags)) = access.after(&changes, |access| {
            let rules =
                policy.rules.as_ref().map(|listed| self.changes_to_rules(access, listed, prune, columns));
            let tags = policy.tags.as_ref().map(|listed| changes_to_tags(access, listed, prune, columns));
            let grants = self.changes_to_grants(access, &policy.grants, &current, prune)?;
            Ok::<_, Error>((
                grants,
                rules.transpose()?.unwrap_or_default(),
                tags.transpose()?.unwrap_or_default(),
            ))
        })?;
        // A pruned group's grants are among those that are pruned.
        changes.retain(
            |change| !matches!(change, Change::RemoveGrant(one) if current.contains_key(&one.until(None))),
        );
        changes.extend([of_grants, of_rules, of_tags].into_iter().flatten());
        // Each mention of a user or a group with no record has made one.
        let mut recorded = BTreeSet::new();
        changes.retain(|change| !matches!(change, Change::Principal(one) if !recorded.insert(one.id)));
        access.refuse_lockout(&changes)?;
        Ok((changes, Difference { grants, rules, groups, tags, owners: access.ownerships() }))
    }

    fn changes_to_groups(
        &self,
        access: &Access<'_>,
        listed: &[NamedGroup],
        prune: bool,
    ) -> Result<Plan<Differences<NamedGroup>>> {
        let (mut wanted, mut changes, mut difference) = (BTreeSet::new(), Vec::new(), Differences::default());
        for (at, NamedGroup { name, members, disabled, source }) in listed.iter().enumerate() {
            let checked = groups::full_name(name).and_then(|name| self.check_group(access, &name, members));
            let (records, mut group) = checked.map_err(|why| mistake(source.as_ref(), "group", at, why))?;
            group.disabled = disabled.unwrap_or(group.disabled);
            if !wanted.insert(Principal::key(&group.name)) {
                return Err(mistake(
                    source.as_ref(),
                    "group",
                    at,
                    format_args!("an earlier group is named {name} too"),
                ));
            }
            let old = access.principal(group.id);
            if old.is_none_or(|old| **old != group) {
                difference
                    .note_set(access.after(&records, |after| named_group(after, &group)), old.is_some());
                changes.extend(records.into_iter().chain([group.into()]));
            }
        }
        let is_unlisted =
            |one: &Principal| one.is_local_group() && !wanted.contains(&Principal::key(&one.name));
        let unlisted: Vec<&Principal> =
            access.principals()?.map(|one| &**one).filter(|one| is_unlisted(one)).collect();
        for group in &unlisted {
            difference.note_unlisted(named_group(access, group), prune);
        }
        if prune && !unlisted.is_empty() {
            changes.extend(access.removal_of_groups(&unlisted)?);
            access.refuse_lockout(&changes)?;
        }
        Ok((changes, difference))
    }

    fn changes_to_grants(
        &self,
        access: &Access<'_>,
        listed: &[PolicyGrant],
        current: &BTreeMap<Grant, NamedGrant>,
        prune: bool,
    ) -> Result<Plan<Differences<NamedGrant>>> {
        let mut wanted = BTreeMap::<Grant, CheckedGrant>::new();
        let end = |one: &CheckedGrant| one.grant.expires_at.unwrap_or(Millis(i64::MAX));
        for (at, PolicyGrant { principal, privilege, on, expires_at, source, .. }) in
            listed.iter().enumerate()
        {
            let request =
                NamedGrant { expires_at: *expires_at, ..NamedGrant::new(principal, privilege, on.clone()) };
            let checked = self
                .check_giving(access, &request)
                .map_err(|why| mistake(source.as_ref(), "grant", at, why))?;
            // Of two mentions, the one that lasts longer counts.
            if wanted.get(&checked.grant.until(None)).is_none_or(|earlier| end(earlier) < end(&checked)) {
                wanted.insert(checked.grant.until(None), checked);
            }
        }
        let (mut changes, mut difference) = (Vec::new(), Differences::default());
        for (grant, old) in current {
            let has_ended = wanted.get(grant).map(|one| one.grant.has_ended());
            if has_ended != Some(false) {
                let goes = prune || has_ended.is_some();
                changes.extend(goes.then(|| Change::RemoveGrant(grant.clone())));
                difference.note_unlisted(old.clone(), goes);
            }
        }
        for (key, CheckedGrant { grant, named, principal }) in wanted {
            let old = current.get(&key);
            if !grant.has_ended() && old.is_none_or(|old| old.expires_at != named.expires_at) {
                changes.extend(principal.into_iter().chain([grant.into()]));
                difference.note_set(named, old.is_some());
            }
        }
        Ok((changes, difference.sorted()))
    }

    fn changes_to_rules(
        &self,
        access: &Access<'_>,
        listed: &[NamedRule],
        prune: bool,
        columns: &Columns,
    ) -> Result<Plan<Differences<NamedRule>>> {
        let (mut wanted, mut changes, mut difference) = (BTreeSet::new(), Vec::new(), Differences::default());
        for (at, named) in listed.iter().enumerate() {
            let checked = self.check_rule(access, &named.name, &named.fields(), columns);
            let (records, rule) = checked.map_err(|why| mistake(named.source.as_ref(), "rule", at, why))?;
            if !wanted.insert(rule.id) {
                return Err(mistake(
                    named.source.as_ref(),
                    "rule",
                    at,
                    format_args!("an earlier rule is named {} too", rule.name),
                ));
            }
            let old = access.rule_named(&rule.name).map(|(old, _)| old);
            let shown = columns.current(&rule);
            if old.is_none_or(|old| columns.current(old) != shown) {
                difference.note_set(
                    NamedRule { except: named.except.clone(), ..access.named_rule(&shown) },
                    old.is_some(),
                );
            }
            // A new name for the same column is no difference, but is stored so that the old one is free.
            if old.is_none_or(|old| **old != rule) {
                changes.extend(records.into_iter().chain([rule.into()]));
            }
        }
        for rule in access.all_rules()?.into_iter().filter(|rule| !wanted.contains(&rule.id)) {
            changes.extend(prune.then_some(Change::RemoveRule(rule.id)));
            difference.note_unlisted(access.named_rule(&columns.current(rule)), prune);
        }
        Ok((changes, difference))
    }
}

/// Refuses a grant or a rule that names a group which these changes remove.
fn refuse_pruned_groups(access: &Access<'_>, policy: &Policy, changes: &[Change]) -> Result<()> {
    let removed = |change: &Change| if let Change::RemovePrincipal(id) = change { Some(*id) } else { None };
    let pruned: BTreeSet<_> = changes.iter().filter_map(removed).collect();
    let check = |name: &String, source: Option<&String>, kind: &str, at: usize| {
        if access.principal_named(name).is_some_and(|group| pruned.contains(&group.id)) {
            let why = format_args!(
                "{name} would be pruned, since it is not among the policy's groups. List it too"
            );
            return Err(mistake(source, kind, at, why));
        }
        Ok(())
    };
    for (at, grant) in policy.grants.iter().enumerate() {
        check(&grant.principal, grant.source.as_ref(), "grant", at)?;
    }
    for (at, rule) in policy.rules.iter().flatten().enumerate() {
        rule.except.iter().try_for_each(|name| check(name, rule.source.as_ref(), "rule", at))?;
    }
    Ok(())
}

fn changes_to_tags(
    access: &Access<'_>,
    listed: &[NamedTag],
    prune: bool,
    columns: &Columns,
) -> Result<Plan<Differences<NamedTag>>> {
    let mut current: BTreeMap<_, _> = tags::placed(access, |_, tag| !tag.is_unbound())
        .into_iter()
        .map(|(on, tag)| ([tag.on, tag.id()], (on, tag)))
        .collect();
    let (mut wanted, mut changes, mut difference) = (BTreeSet::new(), Vec::new(), Differences::default());
    for (at, named) in listed.iter().enumerate() {
        let tag = tags::check_tag(access, named, columns)
            .map_err(|why| mistake(named.source.as_ref(), "tag", at, why))?;
        if !wanted.insert([tag.on, tag.id()]) {
            return Err(mistake(
                named.source.as_ref(),
                "tag",
                at,
                format_args!("an earlier tag there has the key {} too", tag.key),
            ));
        }
        let old = current.remove(&[tag.on, tag.id()]).map(|(_, old)| old);
        if old.as_ref().is_none_or(|old| (&old.key, &old.value) != (&tag.key, &tag.value)) {
            difference.note_set(NamedTag { source: None, ..named.clone() }, old.is_some());
            changes.push(tag.into());
        }
    }
    for (on, tag) in current.into_values() {
        if let Some(named) = tags::named(on, &tag, columns.of(tag.on)) {
            changes.extend(prune.then(|| Change::removing_tag(&tag)));
            difference.note_unlisted(named, prune);
        }
    }
    Ok((changes, difference.sorted()))
}
