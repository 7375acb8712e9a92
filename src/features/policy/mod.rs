//! A workspace's groups, grants, rules and tags as one document.

pub mod cli;
mod file;
pub mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::catalog::fold;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::{Grant, NamedGrant, roles};
use icefront_core::principals::Principal;
use icefront_core::rules::{NamedRule, Rule};
use icefront_core::snapshot::RecordWrite;
use icefront_core::tags::Tag;
use icefront_core::time::Millis;
use icefront_index::Index;

use self::types::{Difference, Differences, NamedGroup, Policy, PolicyExport, PolicyGrant};
use crate::authorize::{Authorizer, Call, Plan};
use crate::components::Components;
use crate::features::columns::{ColumnReader, Columns, tables_of};
use crate::features::grants::{CheckedGrant, GrantService};
use crate::features::groups::GroupService;
use crate::features::rules::RuleService;
use crate::features::rules::binding::DroppedColumn;
use crate::features::service::Service;
use crate::features::tags::TagService;
use crate::features::tags::types::NamedTag;
use crate::features::{groups, tags};
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing};

endpoints! {
    service: PolicyService,

    /// List all the workspace's local groups, grants, rules and tags. Needs `MANAGE` on the
    /// workspace.
    ExportPolicy {
        route: Get "/policy" as "export_policy",
        takes: Nothing,
        gives: OK PolicyExport,
        handler: |service, request, ()| service.export_policy(request.call),
    }

    /// Show what a policy would change. Needs `MANAGE` on the workspace.
    PlanPolicy {
        route: Post "/policy/plan" as "plan_policy",
        takes: Json<Policy>,
        gives: OK Difference,
        handler: |service, request, body| service.plan_policy(request.call, body),
    }

    /// Apply a policy in one transaction. Needs `MANAGE` on the workspace.
    ApplyPolicy {
        route: Post "/policy/apply" as "apply_policy",
        takes: Json<Policy>,
        gives: OK Difference,
        handler: |service, request, body| service.apply_policy(request.call, body),
    }
}

pub struct PolicyService {
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    columns: ColumnReader,
    grants: GrantService,
    groups: GroupService,
    rules: RuleService,
    tags: TagService,
}

impl Service for PolicyService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            columns: ColumnReader::new(components),
            grants: GrantService::new(components)?,
            groups: GroupService::new(components)?,
            rules: RuleService::new(components)?,
            tags: TagService::new(components)?,
        })
    }
}

impl PolicyService {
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
        let rules = self.columns.current_rules(rules).await?;
        let rules =
            pinned.look(|access| rules.iter().map(|rule| access.named_rule(rule)).collect())?;
        Ok(PolicyExport {
            rules,
            tags: self.tags.name_tags(tags).await?,
            ..policy
        })
    }

    /// What applying a policy would change.
    pub async fn plan_policy(&self, call: &Call, policy: Policy) -> Result<Difference> {
        let columns = self.columns_for(call, &policy).await?;
        let (_, planned) = self
            .authorizer
            .read(call, |access| self.changes_for(access, &policy, &columns))
            .await?;
        Ok(self.with_warnings(call, planned, &columns).await)
    }

    /// All in one transaction.
    pub async fn apply_policy(&self, call: &Call, policy: Policy) -> Result<Difference> {
        call.intends([Verb::Update.alone().to("policy")]);
        let columns = self.columns_for(call, &policy).await?;
        let planned = self
            .authorizer
            .change(call, |access| self.changes_for(access, &policy, &columns))
            .await?;
        self.rules
            .outwait_commits(
                call,
                &planned.rules,
                "The policy is stored",
                "Apply the policy again",
            )
            .await?;
        Ok(self.with_warnings(call, planned, &columns).await)
    }

    async fn with_warnings(&self, call: &Call, planned: Planned, columns: &Columns) -> Difference {
        let lost_column = |rule: &Rule| {
            format!(
                "The column of the rule {} has been dropped, so no new rows can pass it. Remove the rule, or set it again \
                 by itself to move it to another column",
                rule.name
            )
        };
        let mut warnings = self.rules.unreachable_files(call, &planned.rules).await;
        warnings.extend(
            planned
                .rules
                .iter()
                .filter(|rule| columns.has_lost_column(rule))
                .map(lost_column),
        );
        Difference {
            warnings,
            ..planned.difference
        }
    }

    /// Those of the tables whose columns the policy names, or have rules or tags that it may lack.
    async fn columns_for(&self, call: &Call, policy: &Policy) -> Result<Columns> {
        self.index.refresh().await?;
        let of_rules = policy
            .rules
            .iter()
            .flatten()
            .filter(|rule| rule.column.is_some())
            .map(|rule| &rule.on);
        let of_tags = policy
            .tags
            .iter()
            .flatten()
            .filter(|tag| tag.column.is_some())
            .map(|tag| &tag.on);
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
                .chain(tables_of(
                    access
                        .all_rules()?
                        .into_iter()
                        .filter(|_| policy.rules.is_some()),
                ))
                .collect())
        };
        self.columns
            .columns_of(self.authorizer.read(call, tables).await?)
            .await
    }

    /// Groups come first, so that the rest can name a new one, and cannot name one that is pruned.
    fn changes_for(
        &self,
        access: &Access<'_>,
        policy: &Policy,
        columns: &Columns,
    ) -> Result<Plan<Planned>> {
        let current = access.all_grants()?;
        let prune = policy.prune;
        let (mut changes, groups) = match &policy.groups {
            Some(listed) => self.changes_to_groups(access, listed, prune)?,
            None => Plan::default(),
        };
        refuse_pruned_groups(access, policy, &changes)?;
        let (of_grants, of_rules, of_tags) = access.after(&changes, |access| {
            let grants = policy
                .grants
                .as_ref()
                .map(|listed| self.changes_to_grants(access, listed, &current, prune));
            let rules = policy
                .rules
                .as_ref()
                .map(|listed| self.changes_to_rules(access, listed, prune, columns));
            let tags = policy
                .tags
                .as_ref()
                .map(|listed| changes_to_tags(access, listed, prune, columns));
            (grants.transpose(), rules.transpose(), tags.transpose())
        });
        let (of_grants, mut grants) = of_grants?.unwrap_or_default();
        let (of_rules, (rules, listed_rules)) = of_rules?.unwrap_or_default();
        let (of_tags, tags) = of_tags?.unwrap_or_default();
        let removed_grant = |change: &RecordWrite| match change {
            RecordWrite::RemoveGrant(grant) => current.get(&grant.until(None)),
            _ => None,
        };
        if policy.grants.is_some() {
            // A pruned group's grants are among those that are pruned.
            changes.retain(|change| removed_grant(change).is_none());
        } else {
            grants
                .removed
                .extend(changes.iter().filter_map(removed_grant).cloned());
        }
        changes.extend([of_grants, of_rules, of_tags].into_iter().flatten());
        // Each mention of a user or a group with no record has made one.
        let mut recorded = BTreeSet::new();
        changes.retain(
            |change| !matches!(change, RecordWrite::Principal(one) if !recorded.insert(one.id)),
        );
        access.refuse_lockout(&changes)?;
        let difference = Difference {
            grants,
            rules,
            groups,
            tags,
            owners: access.ownerships(),
            warnings: Vec::new(),
        };
        Ok((
            changes,
            Planned {
                difference,
                rules: listed_rules,
            },
        ))
    }

    fn changes_to_groups(
        &self,
        access: &Access<'_>,
        listed: &[NamedGroup],
        prune: bool,
    ) -> Result<Plan<Differences<NamedGroup>>> {
        let mut wanted = BTreeSet::new();
        let mut changes = Vec::new();
        let mut difference = Differences::default();
        for (
            at,
            NamedGroup {
                name,
                members,
                disabled,
                source,
            },
        ) in listed.iter().enumerate()
        {
            let checked = groups::full_name(name)
                .and_then(|name| self.groups.check_group(access, &name, members));
            let (records, mut group) =
                checked.map_err(|why| mistake(source.as_ref(), "group", at, why))?;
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
                difference.note_set(
                    access.after(&records, |after| named_group(after, &group)),
                    old.is_some(),
                );
                changes.extend(records.into_iter().chain([group.into()]));
            }
        }
        let is_unlisted =
            |one: &Principal| one.is_local_group() && !wanted.contains(&Principal::key(&one.name));
        let unlisted: Vec<&Principal> = access
            .principals()?
            .map(|one| &**one)
            .filter(|one| is_unlisted(one))
            .collect();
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
        let mut dropped = DroppedGrants::of(access)?;
        for (
            at,
            PolicyGrant {
                principal,
                privilege,
                on,
                expires_at,
                source,
                ..
            },
        ) in listed.iter().enumerate()
        {
            let request = NamedGrant {
                expires_at: *expires_at,
                ..NamedGrant::new(principal, privilege, on.clone())
            };
            let is_on_dropped = dropped.note_listed(access, &request);
            let has_ended = expires_at.is_some_and(|end| end.0.has_passed());
            let checked = match self.grants.check_giving(access, &request) {
                Err(why) if why.kind == ErrorKind::NotFound && (has_ended || is_on_dropped) => {
                    continue;
                }
                checked => checked.map_err(|why| mistake(source.as_ref(), "grant", at, why))?,
            };
            // Of two mentions, the one that lasts longer counts.
            if wanted
                .get(&checked.grant.until(None))
                .is_none_or(|earlier| end(earlier) < end(&checked))
            {
                wanted.insert(checked.grant.until(None), checked);
            }
        }
        let mut changes = Vec::new();
        let mut difference = Differences::default();
        for (grant, old) in current {
            let has_ended = wanted.get(grant).map(|one| one.grant.has_ended());
            if has_ended != Some(false) {
                let goes = prune || has_ended.is_some();
                changes.extend(goes.then(|| RecordWrite::RemoveGrant(grant.clone())));
                difference.note_unlisted(old.clone(), goes);
            }
        }
        for (
            key,
            CheckedGrant {
                grant,
                named,
                principal,
            },
        ) in wanted
        {
            let old = current.get(&key);
            if !grant.has_ended() && old.is_none_or(|old| old.expires_at != named.expires_at) {
                changes.extend(principal.into_iter().chain([grant.into()]));
                difference.note_set(named, old.is_some());
            }
        }
        dropped.add_changes(&mut changes, &mut difference, prune);
        Ok((changes, difference.sorted()))
    }

    /// Also gives the rules as they are to be.
    fn changes_to_rules(
        &self,
        access: &Access<'_>,
        listed: &[NamedRule],
        prune: bool,
        columns: &Columns,
    ) -> Result<Plan<(Differences<NamedRule>, Vec<Rule>)>> {
        let mut rules = Vec::new();
        let mut wanted = BTreeSet::new();
        let mut changes = Vec::new();
        let mut difference = Differences::default();
        for (at, named) in listed.iter().enumerate() {
            let checked = self.rules.check_rule(
                access,
                &named.name,
                &named.fields(),
                columns,
                DroppedColumn::Keep,
            );
            let (records, rule) =
                checked.map_err(|why| mistake(named.source.as_ref(), "rule", at, why))?;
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
                    NamedRule {
                        except: named.except.clone(),
                        ..access.named_rule(&shown)
                    },
                    old.is_some(),
                );
            }
            // A new name for the same column is no difference, but is stored so that the old one is free.
            if old.is_none_or(|old| **old != rule) {
                changes.extend(records.into_iter().chain([rule.clone().into()]));
            }
            rules.push(rule);
        }
        for rule in access
            .all_rules()?
            .into_iter()
            .filter(|rule| !wanted.contains(&rule.id))
        {
            changes.extend(prune.then_some(RecordWrite::RemoveRule(rule.id)));
            difference.note_unlisted(access.named_rule(&columns.current(rule)), prune);
        }
        Ok((changes, (difference, rules)))
    }
}

/// What a policy comes to.
struct Planned {
    difference: Difference,
    /// All that it lists, changed or not.
    rules: Vec<Rule>,
}

/// Says where a mistake is: at its `source`, or else at its position among those of its kind.
fn mistake(source: Option<&String>, kind: &str, at: usize, why: impl Display) -> Error {
    Error::bad_request(format!(
        "{}: {why}",
        source
            .cloned()
            .unwrap_or_else(|| format!("{kind} {}", at + 1))
    ))
}

fn named_group(access: &Access<'_>, group: &Principal) -> NamedGroup {
    let name = group
        .name
        .strip_prefix("group:")
        .unwrap_or(&group.name)
        .to_owned();
    let disabled = group.disabled.then_some(true);
    NamedGroup {
        name,
        members: access.principal_names(&group.members),
        disabled,
        source: None,
    }
}

/// The grants on dropped datasets. A policy speaks of them by the names that those had, so that neither an undrop nor a
/// rebuild brings back what it took away.
struct DroppedGrants {
    stored: Vec<(Grant, NamedGrant)>,
    /// For the key of each of them, the latest end with which the policy lists it, if it does.
    listed: BTreeMap<GrantKey, Option<Millis>>,
}

/// A grant's object by its folded names, its principal and its privilege.
type GrantKey = (Vec<String>, String, String);

impl DroppedGrants {
    const NO_END: Millis = Millis(i64::MAX);

    fn of(access: &Access<'_>) -> Result<Self> {
        let stored = access.grants_on_dropped()?;
        let listed = stored
            .iter()
            .map(|(_, named)| (Self::key(named), None))
            .collect();
        Ok(Self { stored, listed })
    }

    fn key(grant: &NamedGrant) -> GrantKey {
        (
            grant.on.iter().map(|name| fold(name).to_string()).collect(),
            grant.principal.clone(),
            grant.privilege.clone(),
        )
    }

    /// False if a grant that the policy lists is none of these.
    fn note_listed(&mut self, access: &Access<'_>, grant: &NamedGrant) -> bool {
        let (Some(principal), Ok(privilege)) = (
            access.principal_named(&grant.principal),
            roles::canonical(&grant.privilege),
        ) else {
            return false;
        };
        let key = Self::key(&NamedGrant::new(
            &*principal.name,
            privilege,
            grant.on.clone(),
        ));
        let Some(latest) = self.listed.get_mut(&key) else {
            return false;
        };
        *latest = Some(grant.expires_at.map_or(Self::NO_END, |end| end.0)).max(*latest);
        true
    }

    /// They are only ever removed or shortened.
    fn add_changes(
        self,
        changes: &mut Vec<RecordWrite>,
        difference: &mut Differences<NamedGrant>,
        prune: bool,
    ) {
        for (grant, named) in self.stored {
            match self.listed.get(&Self::key(&named)).copied().flatten() {
                end if end.map_or(prune, Millis::has_passed) => {
                    changes.push(RecordWrite::RemoveGrant(grant));
                    difference.removed.push(named);
                }
                Some(end) if end < grant.expires_at.unwrap_or(Self::NO_END) => {
                    changes.push(grant.until(Some(end)).into());
                    difference.changed.push(NamedGrant {
                        expires_at: Some(end.into()),
                        ..named
                    });
                }
                _ => {}
            }
        }
    }
}

/// Refuses a grant or a rule that names a group which these changes remove.
fn refuse_pruned_groups(
    access: &Access<'_>,
    policy: &Policy,
    changes: &[RecordWrite],
) -> Result<()> {
    let removed = |change: &RecordWrite| {
        if let RecordWrite::RemovePrincipal(id) = change {
            Some(*id)
        } else {
            None
        }
    };
    let pruned: BTreeSet<_> = changes.iter().filter_map(removed).collect();
    let check = |name: &String, source: Option<&String>, kind: &str, at: usize| {
        if access
            .principal_named(name)
            .is_some_and(|group| pruned.contains(&group.id))
        {
            let why = format_args!(
                "{name} would be pruned, since it is not among the policy's groups. List it too"
            );
            return Err(mistake(source, kind, at, why));
        }
        Ok(())
    };
    for (at, grant) in policy.grants.iter().flatten().enumerate() {
        check(&grant.principal, grant.source.as_ref(), "grant", at)?;
    }
    for (at, rule) in policy.rules.iter().flatten().enumerate() {
        rule.except
            .iter()
            .try_for_each(|name| check(name, rule.source.as_ref(), "rule", at))?;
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
    let mut wanted = BTreeSet::new();
    let mut changes = Vec::new();
    let mut difference = Differences::default();
    let place = |tag: &NamedTag, column: &str| {
        (
            access.id_at(&tag.on),
            fold(&tag.key).to_string(),
            fold(column).to_string(),
        )
    };
    let places: BTreeSet<_> = listed
        .iter()
        .filter_map(|tag| Some(place(tag, tag.column.as_ref()?)))
        .collect();
    for (at, named) in listed.iter().enumerate() {
        let checked = match tags::former_column(access, named, columns, |column| {
            places.contains(&place(named, column))
        }) {
            None => tags::check_tag(access, named, columns),
            column => tags::check_tag(
                access,
                &NamedTag {
                    column: None,
                    ..named.clone()
                },
                columns,
            )
            .map(|tag| Tag { column, ..tag }),
        };
        let tag = checked.map_err(|why| mistake(named.source.as_ref(), "tag", at, why))?;
        if !wanted.insert([tag.on, tag.id()]) {
            return Err(mistake(
                named.source.as_ref(),
                "tag",
                at,
                format_args!("an earlier tag there has the key {} too", tag.key),
            ));
        }
        let old = current.remove(&[tag.on, tag.id()]).map(|(_, old)| old);
        if old
            .as_ref()
            .is_none_or(|old| (&old.key, &old.value) != (&tag.key, &tag.value))
        {
            difference.note_set(
                NamedTag {
                    source: None,
                    ..named.clone()
                },
                old.is_some(),
            );
        }
        // A new name for the same column is no difference, but is stored so that the old one is free.
        if old.is_none_or(|old| *old != tag) {
            changes.push(tag.into());
        }
    }
    for (on, tag) in current.into_values() {
        if let Some(named) = tags::named(on, &tag, columns.of(tag.on)) {
            changes.extend(prune.then(|| RecordWrite::removing_tag(&tag)));
            difference.note_unlisted(named, prune);
        }
    }
    Ok((changes, difference.sorted()))
}
