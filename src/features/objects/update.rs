//! Changes an object's name, comment, owner or properties.

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::{Effect, Verb};
use icefront_core::catalog::{Container, Dataset, Ident, Level, Object, ObjectKind};
use icefront_core::error::{Error, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::rest::Rename;
use icefront_core::resources::Resource;
use icefront_core::restrictions::Arrival;
use icefront_runtime::config;

use super::types::ObjectUpdate;
use super::{Found, ObjectService, check_comment};
use crate::authorize::{Call, Plan};
use crate::datasets::check_properties;

impl ObjectService {
    pub(super) async fn update(&self, call: &Call, update: ObjectUpdate) -> Result<()> {
        let given = [
            update.name.is_some(),
            update.comment.is_some(),
            update.owner.is_some(),
            update.properties.is_some(),
        ];
        if given.into_iter().filter(|is_given| *is_given).count() != 1 {
            return Err(Error::bad_request(
                "Give exactly one of `name`, `comment`, `owner` and `properties`",
            ));
        }
        check_comment(update.comment.as_ref())?;
        call.audit_intent([match (&update.name, &update.owner) {
            (Some(name), _) => Verb::Rename.alone().to(name),
            (_, Some(owner)) => Verb::SetOwner.alone().to(owner),
            _ => Verb::Update.alone(),
        }]);

        // A dataset is renamed as an engine would rename it.
        let found = self.look_up(call, &update.on).await?;
        if let (Some(name), Found::Dataset(kind, source)) = (&update.name, found) {
            let destination = Ident {
                name: name.clone(),
                ..source.clone()
            };
            let rename = Rename {
                source,
                destination,
            };
            return self.datasets.rename(call, kind, &rename).await;
        }

        let plan = |access: &Access<'_>| self.plan_update(access, &update);
        let Some(dataset) = self.authorizer.change(call, plan).await? else {
            return Ok(());
        };
        call.audit_change((&dataset).into(), Verb::Update.alone().to("comment"));
        let comment = update.comment.as_deref().unwrap_or_default();
        let events = call.events_to_store(Effect::Done);
        self.index.store_comment(&dataset, comment, &events).await
    }

    /// Plans an update. A dataset's comment is not in its record, so for that this writes nothing,
    /// and returns the dataset.
    fn plan_update(
        &self,
        access: &Access<'_>,
        update: &ObjectUpdate,
    ) -> Result<Plan<Option<Arc<Dataset>>>> {
        let object = access.object(&update.on)?;
        access.require(object, Privilege::Manage)?;
        let has_properties = matches!(object.kind(), ObjectKind::Catalog | ObjectKind::Schema);
        if update.properties.is_some() && !has_properties {
            return Err(Error::bad_request(
                "Only a catalog or a schema has `properties` here. Set a table's with an engine",
            ));
        }

        let mut owner = object.owner();
        let mut changes = Vec::new();
        if let Some(name) = &update.owner {
            if object.kind() == ObjectKind::Workspace {
                return Err(Error::bad_request(
                    "A workspace has no owner. Grant `admin` or MANAGE on it instead",
                ));
            }
            let (principal, records) = self.principals.find(access, name)?;
            owner = principal.id;
            changes = records;
        }

        match object {
            Object::Dataset(dataset) if update.comment.is_some() => {
                return Ok((Vec::new(), Some(dataset.clone())));
            }
            Object::Dataset(dataset) => {
                let mut next = Dataset::clone(dataset);
                next.owner = owner;
                changes.push(next.into());
            }
            Object::Resource(resource) => {
                let mut next = updated_resource(access, resource, update)?;
                next.owner = owner;
                changes.push(next.into());
            }
            Object::Container(container) => {
                let mut next = updated_container(access, &self.config.storage, container, update)?;
                next.owner = owner;
                changes.extend(access.writes_to_store_container(next, Arrival::Requested));
            }
        }
        Ok((changes, None))
    }
}

fn updated_resource(
    access: &Access<'_>,
    resource: &Arc<Resource>,
    update: &ObjectUpdate,
) -> Result<Resource> {
    let mut next = Resource::clone(resource);
    if let Some(name) = &update.name {
        if let Some(schema) = access
            .parent(resource)
            .filter(|parent| parent.level == Level::Schema)
        {
            access
                .writing_to(resource)?
                .require(resource, Privilege::Manage)?;
            access.writing_in(schema, name)?;
        }
        next.name = resource.kind().name(name)?;
        access.refuse_duplicate_name(Object::from(resource).parent(), &next.name, resource.id)?;
    }
    if let Some(text) = &update.comment {
        next.comment = Some(text.clone()).filter(|text| !text.is_empty());
    }
    Ok(next)
}

fn updated_container(
    access: &Access<'_>,
    storage: &config::Storage,
    container: &Arc<Container>,
    update: &ObjectUpdate,
) -> Result<Container> {
    let mut next = Container::clone(container);
    if let Some(name) = &update.name {
        if container.level == Level::Workspace {
            return Err(Error::bad_request(
                "A workspace is renamed with `icefront workspace rename`",
            ));
        }
        access.check_container_rename(container)?;
        next.name = container.level.parse_name(name)?;
        access.refuse_duplicate_name(container.parent, &next.name, container.id)?;
    }

    if let Some(text) = &update.comment {
        if text.is_empty() {
            next.properties.remove(Container::COMMENT);
        } else {
            next.properties
                .insert(Container::COMMENT.to_owned(), text.clone());
        }
    }
    for (key, value) in update.properties.iter().flatten() {
        if let Some(value) = value {
            check_property_key(key)?;
            next.properties.insert(key.clone(), value.clone());
        } else {
            next.properties.remove(key);
        }
    }
    check_properties(access, storage, container, Some(container), &next)?;
    Ok(next)
}

/// Refuses a key under `icefront.` that means nothing to the gateway.
pub(crate) fn check_property_key(key: &str) -> Result<()> {
    let known = [Container::REBUILDS, Container::REBASE_APPENDS];
    if key.starts_with("icefront.") && !known.contains(&key) {
        return Err(Error::bad_request(format!(
            "icefront knows no property {key:?}. It knows {} and {}",
            Container::REBUILDS,
            Container::REBASE_APPENDS
        )));
    }
    Ok(())
}
