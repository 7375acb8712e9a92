//! Works out all the writes that a policy needs, one kind of entry after another.

use std::collections::BTreeSet;
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::{Dataset, ObjectId};
use icefront_core::error::Result;
use icefront_core::rules::Rule;
use icefront_core::snapshot::RecordWrite;
use icefront_runtime::concurrency::blocking_in_place;

use super::PolicyService;
use super::comments::{DatasetComments, changes_to_comments};
use super::groups::refuse_pruned_groups;
use super::maintenance::changes_to_maintenance;
use super::tags::changes_to_tags;
use super::types::{Difference, Policy};
use crate::authorize::{Call, Plan};
use crate::features::columns::{TableColumns, tables_of};
use crate::features::restrictions::tables_to_check;
use crate::features::tags::binding::tables_with_columns;
use crate::features::tags::visible_tags;

/// What a plan needs from the Index, beside its snapshot.
pub(super) struct Stored {
    pub columns: TableColumns,
    comments: DatasetComments,
}

/// What a policy comes to.
#[derive(Default)]
pub(super) struct Planned {
    pub difference: Difference,
    /// Every rule that it lists, changed or not.
    pub rules: Vec<Rule>,
    /// The objects of the restrictions that it sets or changes.
    pub restricted: Vec<ObjectId>,
    /// Each dataset whose comment is to be set, or with `None` removed.
    pub comments: Vec<(Arc<Dataset>, Option<String>)>,
}

/// Plans one more kind of entry on top of `writes`, and adds its own to them.
fn then<T>(
    access: &Access<'_>,
    writes: &mut Vec<RecordWrite>,
    plan: impl FnOnce(&Access<'_>) -> Result<Plan<T>>,
) -> Result<T> {
    let (more, planned) = access.with_writes(writes, plan)?;
    writes.extend(more);
    Ok(planned)
}

impl PolicyService {
    /// Says what applying a policy would change.
    pub(super) async fn plan(&self, call: &Call, policy: Policy) -> Result<Difference> {
        let stored = self.read_stored(call, &policy).await?;
        let plan = |access: &Access<'_>| {
            let (objects, planned) = self.changes_to_objects(access, &policy, &stored)?;
            access.with_writes(&objects, |access| {
                self.changes_to_access(access, &policy, &stored.columns, planned)
            })
        };
        let (_, planned) = self.as_reader(call, plan).await?;
        Ok(self.with_warnings(call, planned, &stored.columns).await)
    }

    /// Checks that the caller may read the policy, and then does work whose time grows with it. That
    /// holds up no other task, and its decisions are not audited one by one.
    pub(super) async fn as_reader<T>(
        &self,
        call: &Call,
        work: impl FnOnce(&Access<'_>) -> Result<T>,
    ) -> Result<T> {
        let require = |access: &Access<'_>| access.as_policy_reader(|_| Ok(()));
        let ((), pinned) = self.authorizer.read_and_pin(call, require).await?;
        blocking_in_place(|| pinned.with_access(|access| access.as_policy_reader(work)))?
    }

    /// Returns the difference, with warnings about the rules that cannot do all that they seem to.
    pub(super) async fn with_warnings(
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
        warnings.extend(planned.difference.warnings);
        warnings.extend(
            self.restrictions
                .storage_warnings(call, &planned.restricted)
                .await,
        );
        Difference {
            warnings,
            ..planned.difference
        }
    }

    /// Reads the columns of the tables whose columns the policy names, and of those with rules or
    /// tags that it may lack. If it has comments, it reads those of datasets too.
    pub(super) async fn read_stored(&self, call: &Call, policy: &Policy) -> Result<Stored> {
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
            for restriction in policy.restrictions.iter().flatten() {
                tables.extend(tables_to_check(access, &restriction.on));
            }
            let comments = policy.comments.iter().flatten();
            let commented: Vec<_> = comments
                .filter_map(|comment| access.id_at(&comment.on))
                .collect();
            Ok((access.workspace.id, tables, commented))
        };
        let (workspace, tables, commented) = self.as_reader(call, find_tables).await?;

        let mut comments = DatasetComments::default();
        if policy.comments.is_some() {
            comments
                .by_managers
                .extend(self.index.managers_comments(workspace).await?);
            let details = self.index.details_of(&commented).await?.into_iter();
            comments
                .shown
                .extend(details.filter_map(|(id, details)| Some((id, details.comment?))));
        }
        Ok(Stored {
            columns: self.columns.columns_of(tables).await?,
            comments,
        })
    }

    /// Returns the writes for the entries that say what there is. None of them decides who may do
    /// what, so they can be stored before the rest.
    pub(super) fn changes_to_objects(
        &self,
        access: &Access<'_>,
        policy: &Policy,
        stored: &Stored,
    ) -> Result<Plan<Planned>> {
        let mut planned = Planned::default();
        let difference = &mut planned.difference;
        let mut writes = Vec::new();
        difference.namespaces = then(access, &mut writes, |access| {
            self.changes_to_namespaces(access, policy)
        })?;
        if let Some(listed) = &policy.resources {
            difference.resources = then(access, &mut writes, |access| {
                self.changes_to_resources(access, listed)
            })?;
        }
        if let Some(listed) = &policy.datasets {
            difference.datasets = then(access, &mut writes, |access| {
                self.changes_to_datasets(access, listed)
            })?;
        }
        if let Some(listed) = &policy.maintenance {
            difference.maintenance = then(access, &mut writes, |access| {
                changes_to_maintenance(access, listed, policy.prune)
            })?;
        }
        if let Some(listed) = &policy.comments {
            let comments = then(access, &mut writes, |access| {
                changes_to_comments(access, listed, policy.prune, &stored.comments)
            })?;
            difference.comments = comments.difference;
            planned.comments = comments.on_datasets;
        }
        // The record of their owner is no part of the policy. An apply adds it.
        writes.retain(|write| !matches!(write, RecordWrite::Principal(_)));
        Ok((writes, planned))
    }

    /// Returns the writes for the other entries, and adds to `planned`. Principals and groups come
    /// first, so that the rest can name a new one, and cannot name a group that is pruned.
    pub(super) fn changes_to_access(
        &self,
        access: &Access<'_>,
        policy: &Policy,
        columns: &TableColumns,
        planned: Planned,
    ) -> Result<Plan<Planned>> {
        let current = access.all_grants()?;
        let prune = policy.prune;
        let (mut changes, principals) = match &policy.principals {
            Some(listed) => self.changes_to_principals(access, listed, prune)?,
            None => Plan::default(),
        };
        let groups = policy.groups.as_ref().map(|listed| {
            then(access, &mut changes, |access| {
                self.changes_to_groups(access, listed, prune)
            })
        });
        let groups = groups.transpose()?.unwrap_or_default();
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

        // A mask may go by a tag that the same policy sets.
        let restrictions = policy.restrictions.as_ref().map(|listed| {
            let earlier = [&changes[..], &of_tags].concat();
            access.with_writes(&earlier, |access| {
                self.changes_to_restrictions(access, listed, prune, columns)
            })
        });
        let (of_restrictions, restrictions) = restrictions.transpose()?.unwrap_or_default();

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
        changes.extend(of_restrictions);
        changes.extend(of_tags);

        // Each mention of a user or a group with no record has made one. The first is enough.
        let mut recorded = BTreeSet::new();
        changes.retain(|change| match change {
            RecordWrite::Principal(principal) => recorded.insert(principal.id),
            _ => true,
        });
        access.refuse_lockout(&changes)?;

        let difference = Difference {
            principals,
            grants,
            rules: rules.difference,
            groups,
            tags: tags.difference,
            owners: access.ownerships(),
            restrictions: restrictions.difference,
            warnings: [tags.warnings, restrictions.warnings].concat(),
            ..planned.difference
        };
        let planned = Planned {
            difference,
            rules: rules.listed,
            restricted: restrictions.objects,
            ..planned
        };
        Ok((changes, planned))
    }
}
