//! Making, altering and dropping objects by their full names.

use std::sync::Arc;

use serde::Deserialize;

use super::resources::refuse_in_use;
use crate::model::{
    Change, Container, Dataset, Error, ErrorKind, Ident, Kind, Level, Name, Object, ObjectId, Pin, Privilege,
    Properties, Resource, ResourceKind, Result, State,
};
use crate::policy::Access;
use crate::service::decide::enrolment;
use crate::service::namespaces::check_properties;
use crate::service::{Call, Gateway};
use crate::wire::rest::Rename;

const MAX_COMMENT: usize = 16 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewObject {
    /// One name makes a catalog, two a schema, and three declare a dataset.
    pub on: Vec<String>,
    pub comment: Option<String>,
    pub kind: Option<Kind>,
}

/// One change at a time, so that a request is done whole or not at all.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ObjectUpdate {
    pub on: Vec<String>,
    pub name: Option<String>,
    /// The empty text removes it.
    pub comment: Option<String>,
    pub owner: Option<String>,
}

pub(super) fn check_comment(comment: Option<&String>) -> Result<()> {
    match comment {
        Some(text) if text.len() > MAX_COMMENT => {
            Err(Error::bad_request(format!("A comment has at most {MAX_COMMENT} bytes")))
        }
        _ => Ok(()),
    }
}

/// Refuses with 409 if anything but `own` has this name, without saying what.
pub(super) fn refuse_sibling(
    access: &Access<'_>,
    parent: ObjectId,
    name: &Name,
    own: ObjectId,
) -> Result<()> {
    let holder =
        access.snapshot.container(parent).and_then(|parent| access.snapshot.child(parent, name.as_str()));
    match holder {
        Some(holder) if holder.id() != own => {
            Err(ErrorKind::AlreadyExists.with(format!("An object of this name already exists: {name}")))
        }
        _ => Ok(()),
    }
}

/// Which rules an object's rename and drop follow.
enum Found {
    Container,
    Dataset(Kind, Ident),
    Resource,
}

impl Gateway {
    pub async fn create_object(&self, call: &Call, request: &NewObject) -> Result<ObjectId> {
        check_comment(request.comment.as_ref())?;
        if request.on.len() < 3 && request.kind.is_none() {
            let properties: Properties =
                request.comment.iter().map(|text| (Container::COMMENT.to_owned(), text.clone())).collect();
            self.create_namespace(
                call,
                &crate::wire::rest::CreateNamespace { namespace: request.on.clone(), properties },
            )
            .await?;
            return self.decide(call, |access| access.object(&request.on).map(Object::id)).await;
        }
        let (ident, kind) = (Ident::from_path(&request.on)?, request.kind.unwrap_or(Kind::Table));
        let declare = |access: &Access<'_>| {
            let (schema, name) = (access.schema(&ident.namespace)?, Name::new(&ident.name)?);
            access.refuse_visible(schema, &ident.name, kind)?;
            let acting = access.acting_in(schema, &ident.name)?;
            acting.require(schema, Privilege::Create)?;
            access.refuse_taken(schema, &ident.name, kind)?;
            let dataset = Dataset::new(schema, name, kind, Pin::in_env(&self.config.env));
            let dataset = Arc::new(Dataset { state: State::Declared, owner: acting.opener().id, ..dataset });
            let mut changes = enrolment(access.snapshot, acting.opener())?;
            changes.push(Change::Dataset(dataset.clone()));
            Ok((changes, dataset))
        };
        let dataset = self.change(call, declare).await?;
        if request.comment.is_some() {
            let half_done = |_| {
                ErrorKind::StateUnknown
                    .with(format!("{ident} was declared, but its comment may not have been stored"))
            };
            self.index.store_comment(&dataset, request.comment.as_deref()).await.map_err(half_done)?;
        }
        Ok(dataset.id)
    }

    pub async fn update_object(&self, call: &Call, update: &ObjectUpdate) -> Result<()> {
        if [&update.name, &update.comment, &update.owner].into_iter().flatten().count() != 1 {
            return Err(Error::bad_request("Give exactly one of `name`, `comment` and `owner`"));
        }
        check_comment(update.comment.as_ref())?;
        if let (Some(name), Found::Dataset(kind, source)) =
            (&update.name, self.look_up(call, &update.on).await?)
        {
            let destination = Ident { name: name.clone(), ..source.clone() };
            return self.rename(call, kind, &Rename { source, destination }).await;
        }
        let plan = |access: &Access<'_>| {
            let object = access.object(&update.on)?;
            access.require(object, Privilege::Manage)?;
            let (owner, mut changes) = match &update.owner {
                Some(name) => {
                    self.principal(access, name).map(|(principal, changes)| (principal.id, changes))?
                }
                None => (object.owner(), Vec::new()),
            };
            changes.push(match object {
                Object::Dataset(dataset) if update.comment.is_some() => {
                    return Ok((Vec::new(), Some(dataset.clone())));
                }
                Object::Dataset(dataset) => Dataset { owner, ..Dataset::clone(dataset) }.into(),
                Object::Resource(resource) => {
                    Resource { owner, ..altered_resource(access, resource, update)? }.into()
                }
                Object::Container(container) => {
                    Container { owner, ..altered(access, container, update)? }.into()
                }
            });
            Ok((changes, None))
        };
        match self.change(call, plan).await? {
            Some(dataset) => {
                self.index
                    .store_comment(&dataset, update.comment.as_deref().filter(|text| !text.is_empty()))
                    .await
            }
            None => Ok(()),
        }
    }

    /// A dataset is dropped as an engine would, without a purge. A volume's files stay where they are.
    pub async fn drop_object(&self, call: &Call, on: &[String]) -> Result<()> {
        let drop_resource = |access: &Access<'_>| {
            let object @ Object::Resource(resource) = access.object(on)? else {
                return Err(ErrorKind::Conflict.with("Another object has taken this name meanwhile"));
            };
            if resource.kind() == ResourceKind::Volume {
                access.acting_on(object)?.require(object, Privilege::Drop)?;
            } else {
                access.require(object, Privilege::Manage)?;
            }
            refuse_in_use(access, resource).map(|()| (access.snapshot.removal(object), ()))
        };
        match self.look_up(call, on).await? {
            Found::Dataset(kind, ident) => self.drop_dataset(call, kind, &ident, false).await,
            Found::Resource => self.change(call, drop_resource).await,
            Found::Container if on.is_empty() => {
                Err(Error::bad_request("A workspace is dropped with `icefront workspace drop`"))
            }
            Found::Container => self.drop_namespace(call, on).await,
        }
    }

    async fn look_up(&self, call: &Call, on: &[String]) -> Result<Found> {
        self.decide(call, |access| {
            Ok(match access.object(on)? {
                Object::Container(_) => Found::Container,
                Object::Dataset(dataset) => Found::Dataset(dataset.kind, Ident::from_path(on)?),
                Object::Resource(_) => Found::Resource,
            })
        })
        .await
    }
}

fn altered_resource(
    access: &Access<'_>,
    resource: &Arc<Resource>,
    update: &ObjectUpdate,
) -> Result<Resource> {
    let mut next = Resource::clone(resource);
    if let Some(name) = &update.name {
        if let Some(schema) = access.snapshot.container(resource.schema) {
            access.acting_on(resource)?.require(resource, Privilege::Manage)?;
            access.acting_in(schema, name)?;
        }
        next.name = resource.kind().name(name)?;
        refuse_sibling(access, Object::from(resource).parent(), &next.name, resource.id)?;
    }
    if let Some(text) = &update.comment {
        next.comment = Some(text.clone()).filter(|text| !text.is_empty());
    }
    Ok(next)
}

fn altered(access: &Access<'_>, container: &Arc<Container>, update: &ObjectUpdate) -> Result<Container> {
    let mut next = Container::clone(container);
    if let Some(name) = &update.name {
        if container.level == Level::Workspace {
            return Err(Error::bad_request("A workspace is renamed with `icefront workspace rename`"));
        }
        next.name = container.level.name(name)?;
        refuse_sibling(access, container.parent, &next.name, container.id)?;
    }
    match update.comment.as_deref() {
        Some("") => drop(next.properties.remove(Container::COMMENT)),
        Some(text) => drop(next.properties.insert(Container::COMMENT.to_owned(), text.to_owned())),
        None => {}
    }
    check_properties(access, container, container.properties.get(Container::LOCATION), &next.properties)?;
    Ok(next)
}
