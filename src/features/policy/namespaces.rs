//! Compares a policy's catalogs, schemas and datasets with the workspace's. None is ever dropped.

use std::collections::BTreeSet;

use icefront_core::access::Access;
use icefront_core::catalog::{Container, Declaration, Ident, Kind, Object, folded};
use icefront_core::error::{Error, Result};
use icefront_core::restrictions::Arrival;

use super::PolicyService;
use super::position::Position;
use super::types::{Differences, NamedDataset, NamedNamespace, Policy};
use crate::authorize::Plan;
use crate::datasets::check_properties;
use crate::features::objects::check_comment;
use crate::features::objects::update::check_property_key;

impl PolicyService {
    /// Returns the writes that create and change the listed namespaces, and what they change.
    pub(super) fn changes_to_namespaces(
        &self,
        access: &Access<'_>,
        policy: &Policy,
    ) -> Result<Plan<Differences<NamedNamespace>>> {
        let mut changes = Vec::new();
        let mut difference = Differences::default();
        let mut wanted = BTreeSet::new();
        let commented: BTreeSet<_> = policy
            .comments
            .iter()
            .flatten()
            .map(|comment| folded(&comment.on))
            .collect();

        // A schema may be listed before its catalog.
        for is_schema in [false, true] {
            let catalogs = changes.clone();
            access.with_writes(&catalogs, |access| {
                // Two new namespaces may have names at which one restriction waits.
                let mut passed_on = Vec::new();
                let listed = policy.namespaces.iter().flatten().enumerate();
                for (index, named) in
                    listed.filter(|(_, named)| (named.name.len() > 1) == is_schema)
                {
                    let position = Position::new(named.source.as_deref(), "namespace", index);
                    let key = folded(&named.name);
                    let keeps_comment = commented.contains(&key);
                    if !wanted.insert(key) {
                        return Err(position
                            .error(format!("an earlier namespace is named {} too", named.name)));
                    }
                    let planned = self.plan_namespace(access, named, policy.prune, keeps_comment);
                    if let Some((container, was_there)) =
                        planned.map_err(|why| position.error(why))?
                    {
                        let shown = NamedNamespace {
                            name: named.name.clone(),
                            ..named_namespace(access, &container)
                        };
                        difference.note_set(shown, was_there);
                        let writes = access.with_writes(&passed_on, |access| {
                            access.writes_to_store_container(container, Arrival::Declared)
                        });
                        if writes.len() > 1 {
                            passed_on.extend(writes.clone());
                        }
                        changes.extend(writes);
                    }
                }
                Ok(())
            })?;
        }
        Ok((changes, difference))
    }

    /// Returns a namespace as it is to be and whether it exists, unless it is so already.
    fn plan_namespace(
        &self,
        access: &Access<'_>,
        named: &NamedNamespace,
        prune: bool,
        keeps_comment: bool,
    ) -> Result<Option<(Container, bool)>> {
        let Some((name, parent)) = named.name.split_last() else {
            return Err(Error::bad_request("A namespace needs a name"));
        };
        check_comment(named.comment.as_ref())?;
        named
            .properties
            .keys()
            .try_for_each(|key| check_property_key(key))?;
        let parent = access.container(parent)?;
        let old = access.container(&named.name).ok();

        let mut next = match old {
            Some(old) => Container::clone(old),
            None => parent.new_child(name, access.caller.id, named.properties.clone())?,
        };
        access.refuse_duplicate_name(parent.id, &next.name, next.id)?;
        if prune {
            next.properties
                .retain(|key, _| keeps_comment && key == Container::COMMENT);
        }
        next.properties.extend(named.properties.clone());
        if let Some(comment) = &named.comment {
            next.properties
                .insert(Container::COMMENT.to_owned(), comment.clone());
        }
        check_properties(
            access,
            &self.config.storage,
            old.unwrap_or(parent),
            old.map(|old| &**old),
            &next,
        )?;
        Ok(old
            .is_none_or(|old| **old != next)
            .then_some((next, old.is_some())))
    }

    /// Returns the writes that declare the listed datasets which are missing.
    pub(super) fn changes_to_datasets(
        &self,
        access: &Access<'_>,
        listed: &[NamedDataset],
    ) -> Result<Plan<Differences<NamedDataset>>> {
        let mut changes = Vec::new();
        let mut difference = Differences::default();
        let mut wanted = BTreeSet::new();
        for (index, named) in listed.iter().enumerate() {
            let position = Position::new(named.source.as_deref(), "dataset", index);
            if !wanted.insert(folded(&named.name)) {
                return Err(
                    position.error(format!("an earlier dataset is named {} too", named.name))
                );
            }
            let kind = named.kind.unwrap_or(Kind::Table);
            if matches!(access.object(&named.name), Ok(Object::Dataset(old)) if old.kind == kind) {
                continue;
            }
            let unlisted = Declaration {
                is_unlisted: true,
                ..Declaration::default()
            };
            let planned = Ident::from_path(&named.name).and_then(|ident| {
                self.datasets
                    .plan_declaration(access, &ident, kind, unlisted)
            });
            changes.extend(planned.map_err(|why| position.error(why))?.0);
            difference.added.push(NamedDataset {
                name: named.name.clone(),
                kind: Some(kind),
                source: None,
            });
        }
        Ok((changes, difference))
    }
}

/// Returns a catalog or a schema as a policy has it.
pub(super) fn named_namespace(access: &Access<'_>, container: &Container) -> NamedNamespace {
    let mut properties = container.properties.clone();
    NamedNamespace {
        name: access.path_of(container.id).unwrap_or_default().into(),
        comment: properties.remove(Container::COMMENT),
        properties,
        source: None,
    }
}
