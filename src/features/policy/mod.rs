//! Policies: a workspace's groups, grants, rules and tags as one document, which is exported,
//! planned and applied. Each kind has a file that compares it with what is stored.

mod apply;
pub mod cli;
mod export_file;
mod file;
mod grants;
mod groups;
mod position;
mod rules;
mod tags;
pub mod types;

use std::collections::BTreeSet;
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::error::Result;
use icefront_core::grants::Privilege;
use icefront_core::rules::Rule;
use icefront_core::snapshot::RecordWrite;
use icefront_index::Index;
use icefront_runtime::concurrency::blocking_in_place;
use icefront_runtime::config::Config;

use self::groups::{named_group, refuse_pruned_groups};
use self::tags::changes_to_tags;
use self::types::{Difference, Policy, PolicyExport};
use crate::authorize::{Authorizer, Call, Plan};
use crate::components::Components;
use crate::features::columns::{ColumnReader, TableColumns, tables_of};
use crate::features::grants::GrantService;
use crate::features::groups::GroupService;
use crate::features::rules::RuleService;
use crate::features::service::Service;
use crate::features::tags::binding::tables_with_columns;
use crate::features::tags::{TagService, visible_tags};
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
        handler: |service, request, ()| service.export(request.call),
    }

    /// Show what a policy would change. Needs `MANAGE` on the workspace.
    PlanPolicy {
        route: Post "/policy/plan" as "plan_policy",
        takes: Json<Policy>,
        gives: OK Difference,
        handler: |service, request, body| service.plan(request.call, body),
    }

    /// Apply a policy: in one transaction, or if it makes over 2,000 changes, in steps that fail
    /// closed. Needs `MANAGE` on the workspace.
    ApplyPolicy {
        route: Post "/policy/apply" as "apply_policy",
        takes: Json<Policy>,
        gives: OK Difference,
        handler: |service, request, body| service.apply(request.call, body),
    }
}

/// Exports, plans and applies policies. It checks each item through the service of that item's own
/// feature.
pub struct PolicyService {
    config: Arc<Config>,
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
            config: components.config.clone(),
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
    async fn export(&self, call: &Call) -> Result<PolicyExport> {
        let export = |access: &Access<'_>| {
            let groups = access.principals()?.filter(|one| one.is_local_group());
            let grants: BTreeSet<_> = access.all_grants()?.into_values().collect();
            let policy = PolicyExport {
                grants: Vec::from_iter(grants),
                rules: Vec::new(),
                groups: groups.map(|group| named_group(access, group)).collect(),
                tags: Vec::new(),
                owners: access.ownerships(),
            };
            let rules = access.all_rules()?.into_iter().cloned().collect();
            Ok((policy, rules, visible_tags(access, |_, _| true)))
        };
        let ((policy, rules, tags), pinned) = self.authorizer.read_and_pin(call, export).await?;

        // Rules and tags show their columns by the names that those have now.
        let rules = self.columns.current_rules(rules).await?;
        let rules = pinned
            .with_access(|access| rules.iter().map(|rule| access.named_rule(rule)).collect())?;
        Ok(PolicyExport {
            rules,
            tags: self.tags.name_tags(tags).await?,
            ..policy
        })
    }

    /// Says what applying a policy would change.
    async fn plan(&self, call: &Call, policy: Policy) -> Result<Difference> {
        let columns = self.columns_for(call, &policy).await?;
        let plan = |access: &Access<'_>| self.changes_for(access, &policy, &columns);
        let (_, planned) = self.as_manager(call, plan).await?;
        Ok(self.with_warnings(call, planned, &columns).await)
    }

    /// Checks that the caller manages the workspace, and then does work whose time grows with the
    /// policy. That holds up no other task, and its decisions are not audited one by one.
    async fn as_manager<T>(
        &self,
        call: &Call,
        work: impl FnOnce(&Access<'_>) -> Result<T>,
    ) -> Result<T> {
        let require = |access: &Access<'_>| access.require(access.workspace, Privilege::Manage);
        let (_, pinned) = self.authorizer.read_and_pin(call, require).await?;
        blocking_in_place(|| pinned.with_access(work))?
    }

    /// Returns the difference, with warnings about the rules that cannot do all that they seem to.
    async fn with_warnings(
        &self,
        call: &Call,
        planned: Planned,
        columns: &TableColumns,
    ) -> Difference {
        let mut warnings = self
            .rules
            .unreachable_file_warnings(call, &planned.rules)
            .await;
        for rule in &planned.rules {
            if columns.has_lost_column(rule) {
                warnings.push(format!(
                    "The column of the rule {} has been dropped, so no new rows can pass it. \
                     Remove the rule, or set it again by itself to move it to another column",
                    rule.name
                ));
            }
        }
        Difference {
            warnings,
            ..planned.difference
        }
    }

    /// Reads the columns of the tables whose columns the policy names, and of those with rules or
    /// tags that it may lack.
    async fn columns_for(&self, call: &Call, policy: &Policy) -> Result<TableColumns> {
        self.index.refresh().await?;
        let find_tables = |access: &Access<'_>| {
            let mut tables = Vec::new();
            if let Some(tags) = &policy.tags {
                let on_columns = tags.iter().filter(|tag| tag.column.is_some());
                tables.extend(on_columns.filter_map(|tag| access.id_at(&tag.on)));
                tables.extend(tables_with_columns(&visible_tags(access, |_, _| true)));
            }
            let stored_rules = access.all_rules()?;
            if let Some(rules) = &policy.rules {
                let on_columns = rules.iter().filter(|rule| rule.column.is_some());
                tables.extend(on_columns.filter_map(|rule| access.id_at(&rule.on)));
                tables.extend(tables_of(stored_rules));
            }
            Ok(tables)
        };
        let tables = self.as_manager(call, find_tables).await?;
        self.columns.columns_of(tables).await
    }

    /// Returns all the writes that a policy needs. Groups come first, so that the rest can name a
    /// new one, and cannot name one that is pruned.
    fn changes_for(
        &self,
        access: &Access<'_>,
        policy: &Policy,
        columns: &TableColumns,
    ) -> Result<Plan<Planned>> {
        let current = access.all_grants()?;
        let prune = policy.prune;
        let (mut changes, groups) = match &policy.groups {
            Some(listed) => self.changes_to_groups(access, listed, prune)?,
            None => Plan::default(),
        };
        refuse_pruned_groups(access, policy, &changes)?;

        let (of_grants, of_rules, of_tags) = access.with_writes(&changes, |access| {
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
        let (of_rules, rules) = of_rules?.unwrap_or_default();
        let (of_tags, tags) = of_tags?.unwrap_or_default();

        let removed_grant = |change: &RecordWrite| match change {
            RecordWrite::RemoveGrant(grant) => current.get(&grant.with_expiry(None)),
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
        changes.extend(of_grants);
        changes.extend(of_rules);
        changes.extend(of_tags);

        // Each mention of a user or a group with no record has made one. The first is enough.
        let mut recorded = BTreeSet::new();
        changes.retain(|change| match change {
            RecordWrite::Principal(principal) => recorded.insert(principal.id),
            _ => true,
        });
        access.refuse_lockout(&changes)?;

        let difference = Difference {
            grants,
            rules: rules.difference,
            groups,
            tags,
            owners: access.ownerships(),
            warnings: Vec::new(),
        };
        let rules = rules.listed;
        Ok((changes, Planned { difference, rules }))
    }
}

/// What a policy comes to.
struct Planned {
    difference: Difference,
    /// Every rule that it lists, changed or not.
    rules: Vec<Rule>,
}
