//! Making, altering and dropping objects by their full names.

pub mod cli;
pub mod tree;
pub mod types;

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::{Effect, Verb};
use icefront_core::catalog::{
    Container, Dataset, Ident, Kind, Level, Object, ObjectId, ObjectKind, Properties,
};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::rest::Rename;
use icefront_core::resources::{Resource, ResourceKind};
use icefront_index::Index;
use icefront_runtime::config;
use icefront_runtime::config::Config;

use self::types::{
    Children, ChildrenQuery, CreatedObject, NewObject, ObjectDetails, ObjectDrop, ObjectQuery,
    ObjectUpdate, Tree,
};
use crate::authorize::{Authorizer, Call};
use crate::components::Components;
use crate::datasets::{Datasets, Namespaces, check_properties};
use crate::features::principals::lookup::PrincipalLookup;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing, Query};

const MAX_COMMENT: usize = 16 << 10;

endpoints! {
    service: ObjectService,

    /// Read the tree of all that the caller may see. Needs no privilege.
    Tree {
        route: Get "/tree" as "read_tree",
        takes: Nothing,
        gives: OK Tree,
        handler: |service, request, ()| service.tree(request.call),
    }

    /// List one level of the tree, a page at a time. Needs a container that the caller may see.
    Children {
        route: Get "/children" as "list_children",
        takes: Query<ChildrenQuery>,
        gives: OK Children,
        handler: |service, request, query| service.children(request.call, query),
    }

    /// Describe an object that the caller may see. Its details need `BROWSE` or `TABLE_READ_DATA`.
    ShowObject {
        route: Get "/objects" as "show_object",
        takes: Query<ObjectQuery>,
        gives: OK ObjectDetails,
        handler: |service, request, query| service.describe(request.call, query),
    }

    /// Create a catalog or schema, or declare a dataset. Needs `NAMESPACE_CREATE` or `TABLE_CREATE`
    /// on the parent.
    CreateObject {
        route: Post "/objects" as "create_object",
        takes: Json<NewObject>,
        gives: CREATED CreatedObject,
        handler: |service, request, body| service.create_object(request.call, body),
    }

    /// Change an object's name, comment or owner. Needs `MANAGE`, but to rename a dataset,
    /// `TABLE_DROP` on it and `TABLE_CREATE` on its schema.
    UpdateObject {
        route: Patch "/objects" as "update_object",
        takes: Json<ObjectUpdate>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.update_object(request.call, body),
    }

    /// Drop a dataset or volume, which needs `TABLE_DROP`, or any other object that is empty and
    /// unused, which needs `MANAGE`.
    DropObject {
        route: Delete "/objects" as "drop_object",
        takes: Json<ObjectDrop>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.drop_object(request.call, body),
    }
}

pub struct ObjectService {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    namespaces: Arc<Namespaces>,
    datasets: Arc<Datasets>,
    principals: PrincipalLookup,
}

impl Service for ObjectService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            config: components.config.clone(),
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            namespaces: components.namespaces.clone(),
            datasets: components.datasets.clone(),
            principals: PrincipalLookup::new(components),
        })
    }
}

impl ObjectService {
    pub async fn create_object(&self, call: &Call, request: NewObject) -> Result<CreatedObject> {
        check_comment(request.comment.as_ref())?;
        if request.on.len() < 3 && request.kind.is_none() {
            let properties: Properties = request
                .comment
                .iter()
                .map(|text| (Container::COMMENT.to_owned(), text.clone()))
                .collect();
            self.namespaces
                .create(
                    call,
                    &icefront_core::protocol::rest::CreateNamespace {
                        namespace: request.on.to_vec(),
                        properties,
                    },
                )
                .await?;
            return self
                .authorizer
                .read(call, |access| {
                    Ok(CreatedObject {
                        id: access.object(&request.on)?.id(),
                    })
                })
                .await;
        }
        let ident = Ident::from_path(&request.on)?;
        let kind = request.kind.unwrap_or(Kind::Table);
        let dataset = self.datasets.declare(call, &ident, kind).await?;
        if let Some(comment) = &request.comment {
            let half_done = |_| {
                ErrorKind::StateUnknown.with(format!(
                    "{ident} was declared, but its comment may not have been stored"
                ))
            };
            self.index
                .store_comment(&dataset, comment, &[])
                .await
                .map_err(half_done)?;
        }
        Ok(CreatedObject { id: dataset.id })
    }

    pub async fn update_object(&self, call: &Call, update: ObjectUpdate) -> Result<()> {
        let texts = [&update.name, &update.comment, &update.owner]
            .into_iter()
            .flatten()
            .count();
        if texts + usize::from(update.properties.is_some()) != 1 {
            return Err(Error::bad_request(
                "Give exactly one of `name`, `comment`, `owner` and `properties`",
            ));
        }
        check_comment(update.comment.as_ref())?;
        call.intends([match (&update.name, &update.owner) {
            (Some(name), _) => Verb::Rename.alone().to(name),
            (_, Some(owner)) => Verb::SetOwner.alone().to(owner),
            _ => Verb::Update.alone(),
        }]);
        if let (Some(name), Found::Dataset(kind, source)) =
            (&update.name, self.look_up(call, &update.on).await?)
        {
            let destination = Ident {
                name: name.clone(),
                ..source.clone()
            };
            return self
                .datasets
                .rename(
                    call,
                    kind,
                    &Rename {
                        source,
                        destination,
                    },
                )
                .await;
        }
        let plan = |access: &Access<'_>| {
            let object = access.object(&update.on)?;
            access.require(object, Privilege::Manage)?;
            if update.properties.is_some()
                && !matches!(object.kind(), ObjectKind::Catalog | ObjectKind::Schema)
            {
                return Err(Error::bad_request(
                    "Only a catalog or a schema has `properties` here. Set a table's with an engine",
                ));
            }
            let (owner, mut changes) = match &update.owner {
                Some(_) if object.kind() == ObjectKind::Workspace => {
                    return Err(Error::bad_request(
                        "A workspace has no owner. Grant `admin` or MANAGE on it instead",
                    ));
                }
                Some(name) => self
                    .principals
                    .find(access, name)
                    .map(|(principal, changes)| (principal.id, changes))?,
                None => (object.owner(), Vec::new()),
            };
            changes.push(match object {
                Object::Dataset(dataset) if update.comment.is_some() => {
                    return Ok((Vec::new(), Some(dataset.clone())));
                }
                Object::Dataset(dataset) => Dataset {
                    owner,
                    ..Dataset::clone(dataset)
                }
                .into(),
                Object::Resource(resource) => Resource {
                    owner,
                    ..altered_resource(access, resource, &update)?
                }
                .into(),
                Object::Container(container) => Container {
                    owner,
                    ..altered(access, &self.config.storage, container, &update)?
                }
                .into(),
            });
            Ok((changes, None))
        };
        match self.authorizer.change(call, plan).await? {
            Some(dataset) => {
                call.alters((&dataset).into(), Verb::Update.alone().to("comment"));
                let comment = update.comment.as_deref().unwrap_or_default();
                self.index
                    .store_comment(&dataset, comment, &call.events_to_store(Effect::Done))
                    .await
            }
            None => Ok(()),
        }
    }

    /// A dataset is dropped as an engine would, without a purge. A volume's files stay where they are.
    pub async fn drop_object(&self, call: &Call, request: ObjectDrop) -> Result<()> {
        let on = &request.on;
        call.intends([Verb::Drop.alone()]);
        let drop_resource = |access: &Access<'_>| {
            let object @ Object::Resource(resource) = access.object(on)? else {
                return Err(
                    ErrorKind::Conflict.with("Another object has taken this name meanwhile")
                );
            };
            if resource.kind() == ResourceKind::Volume {
                access
                    .writing_to(object)?
                    .require(object, Privilege::Drop)?;
            } else {
                access.require(object, Privilege::Manage)?;
            }
            access.refuse_in_use(resource)?;
            Ok((access.removal_of_resource(resource, &self.config.env), ()))
        };
        match self.look_up(call, on).await? {
            Found::Dataset(kind, ident) => {
                self.datasets.drop_dataset(call, kind, &ident, false).await
            }
            Found::Resource => self.authorizer.change(call, drop_resource).await,
            Found::Container if on.is_empty() => Err(Error::bad_request(
                "A workspace is dropped with `icefront workspace drop`",
            )),
            Found::Container => self.namespaces.drop_namespace(call, on).await,
        }
    }

    async fn look_up(&self, call: &Call, on: &[String]) -> Result<Found> {
        self.authorizer
            .read(call, |access| {
                Ok(match access.object(on)? {
                    Object::Container(_) => Found::Container,
                    Object::Dataset(dataset) => Found::Dataset(dataset.kind, Ident::from_path(on)?),
                    Object::Resource(_) => Found::Resource,
                })
            })
            .await
    }
}

pub(crate) fn check_comment(comment: Option<&String>) -> Result<()> {
    match comment {
        Some(text) if text.len() > MAX_COMMENT => Err(Error::bad_request(format!(
            "A comment has at most {MAX_COMMENT} bytes"
        ))),
        _ => Ok(()),
    }
}

/// Which path an object's rename and drop take.
enum Found {
    Container,
    Dataset(Kind, Ident),
    Resource,
}

fn altered_resource(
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
        access.refuse_sibling(Object::from(resource).parent(), &next.name, resource.id)?;
    }
    if let Some(text) = &update.comment {
        next.comment = Some(text.clone()).filter(|text| !text.is_empty());
    }
    Ok(next)
}

fn altered(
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
        access.obey_rename(container)?;
        next.name = container.level.name(name)?;
        access.refuse_sibling(container.parent, &next.name, container.id)?;
    }
    match update.comment.as_deref() {
        Some("") => drop(next.properties.remove(Container::COMMENT)),
        Some(text) => drop(
            next.properties
                .insert(Container::COMMENT.to_owned(), text.to_owned()),
        ),
        None => {}
    }
    for (key, value) in update.properties.clone().unwrap_or_default() {
        match value {
            Some(_)
                if key.starts_with("icefront.")
                    && ![Container::REBUILDS, Container::REBASE_APPENDS].contains(&&*key) =>
            {
                return Err(Error::bad_request(format!(
                    "icefront knows no property {key:?}. It knows {} and {}",
                    Container::REBUILDS,
                    Container::REBASE_APPENDS
                )));
            }
            Some(value) => drop(next.properties.insert(key, value)),
            None => drop(next.properties.remove(&key)),
        }
    }
    check_properties(access, storage, container, Some(container), &next)?;
    Ok(next)
}

/// The workspace, and the object that is asked about unless that is the workspace itself.
pub(crate) fn managed<'a>(
    access: &Access<'a>,
    on: &[String],
) -> Result<(ObjectId, Option<Object<'a>>)> {
    let object = access.object(on)?;
    access.require(object, Privilege::Manage)?;
    Ok((access.workspace.id, Some(object).filter(|_| !on.is_empty())))
}
