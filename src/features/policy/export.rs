//! Lists all that a policy can say of a workspace.

use std::collections::BTreeSet;

use icefront_core::access::Access;
use icefront_core::catalog::{Kind, Level, Object, ObjectPath};
use icefront_core::error::Result;

use super::PolicyService;
use super::comments::DatasetComments;
use super::groups::named_group;
use super::maintenance::named_maintenance;
use super::namespaces::named_namespace;
use super::principals::{is_exported, named_principal};
use super::resources::named_resource;
use super::restrictions::in_policy;
use super::types::{NamedDataset, PolicyExport};
use crate::authorize::Call;
use crate::features::tags::visible_tags;

impl PolicyService {
    pub(super) async fn export(&self, call: &Call) -> Result<PolicyExport> {
        let find = |access: &Access<'_>| access.as_policy_reader(|access| Ok(access.workspace.id));
        let (workspace, pinned) = self.authorizer.read_and_pin(call, find).await?;
        let list = |access: &Access<'_>| {
            let rules = access.all_rules()?.into_iter().cloned().collect();
            let restrictions = in_policy(access).cloned().collect();
            let masking = visible_tags(access, |_, tag| access.masks_by(tag));
            Ok((
                rules,
                restrictions,
                visible_tags(access, |_, _| true),
                masking,
            ))
        };
        let (rules, restrictions, mut tags, masking) =
            pinned.with_access(|access| access.as_policy_reader(list))??;

        // Columns are shown by the names that they have now.
        let restrictions = self.columns.current_restrictions(restrictions).await?;
        tags.splice(..0, self.tags.on_masked_columns(masking).await?);
        let rules = self.columns.current_rules(rules).await?;
        let tags = self.tags.name_tags(tags).await?;
        let comments = DatasetComments {
            by_managers: self
                .index
                .managers_comments(workspace)
                .await?
                .into_iter()
                .collect(),
            ..DatasetComments::default()
        };

        let export = |access: &Access<'_>| {
            let groups = access.principals()?.filter(|one| one.is_local_group());
            let principals = access.principals()?.filter(|one| is_exported(one));
            let grants: BTreeSet<_> = access.all_grants()?.into_values().collect();
            let mut policy = PolicyExport {
                principals: principals.map(|one| named_principal(one)).collect(),
                groups: groups.map(|group| named_group(access, group)).collect(),
                grants: Vec::from_iter(grants),
                rules: rules.iter().map(|rule| access.named_rule(rule)).collect(),
                restrictions: restrictions
                    .iter()
                    .map(|one| access.named_restriction(one))
                    .collect(),
                tags,
                owners: access.ownerships(),
                ..PolicyExport::default()
            };
            add_objects(access, &mut policy, &comments)?;
            Ok(policy)
        };
        pinned.with_access(|access| access.as_policy_reader(export))?
    }
}

/// Adds the objects, with their comments and settings. Of the datasets, it adds those that the
/// policy speaks of.
fn add_objects(
    access: &Access<'_>,
    policy: &mut PolicyExport,
    comments: &DatasetComments,
) -> Result<()> {
    let mut named = BTreeSet::<ObjectPath>::new();
    named.extend(policy.grants.iter().map(|grant| grant.on.clone()));
    named.extend(policy.rules.iter().map(|rule| rule.on.clone()));
    named.extend(policy.restrictions.iter().map(|one| one.on.clone()));
    named.extend(policy.tags.iter().map(|tag| tag.on.clone()));

    for object in access.own_objects()? {
        let comment = comments.named(access, object);
        let setting = access
            .maintenance_on(object)
            .map(|setting| named_maintenance(access, object, setting.options));
        match object {
            Object::Container(container) if container.level == Level::Workspace => {}
            Object::Container(container) => {
                policy.namespaces.push(named_namespace(access, container));
            }
            Object::Resource(_) => policy.resources.push(named_resource(access, object)),
            Object::Dataset(dataset) => {
                let name = access.path(object).into();
                if comment.is_some() || setting.is_some() || named.contains(&name) {
                    let kind = Some(dataset.kind).filter(|kind| *kind != Kind::Table);
                    policy.datasets.push(NamedDataset {
                        name,
                        kind,
                        source: None,
                    });
                }
            }
        }
        policy.comments.extend(comment);
        policy.maintenance.extend(setting);
    }
    Ok(())
}
