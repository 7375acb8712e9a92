//! Objects by their full names: creating, showing, updating and dropping them.

pub mod cli;
pub mod tree;
pub mod types;
pub(super) mod update;

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::catalog::{Container, Ident, Kind, Object, ObjectId, Properties};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::rest::CreateNamespace;
use icefront_core::resources::ResourceKind;
use icefront_index::Index;
use icefront_runtime::config::Config;

use self::types::{
    Children, ChildrenQuery, CreatedObject, NewObject, ObjectDetails, ObjectDrop, ObjectQuery,
    ObjectUpdate, Tree,
};
use crate::authorize::{Authorizer, Call};
use crate::components::Components;
use crate::datasets::{Datasets, Namespaces};
use crate::features::principals::lookup::PrincipalLookup;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing, Query};

const MAX_COMMENT_BYTES: usize = 16 << 10;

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
        handler: |service, request, query| service.show(request.call, query),
    }

    /// Create a catalog or schema, or declare a dataset. Needs `NAMESPACE_CREATE` or `TABLE_CREATE`
    /// on the parent.
    CreateObject {
        route: Post "/objects" as "create_object",
        takes: Json<NewObject>,
        gives: CREATED CreatedObject,
        handler: |service, request, body| service.create(request.call, body),
    }

    /// Change an object's name, comment or owner. Needs `MANAGE`, but to rename a dataset,
    /// `TABLE_DROP` on it and `TABLE_CREATE` on its schema.
    UpdateObject {
        route: Patch "/objects" as "update_object",
        takes: Json<ObjectUpdate>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.update(request.call, body),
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

/// Serves what catalogs, schemas, datasets and resources have in common.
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
    /// Creates a catalog or a schema, or declares a dataset.
    async fn create(&self, call: &Call, request: NewObject) -> Result<CreatedObject> {
        check_comment(request.comment.as_ref())?;
        let id = if request.on.len() < 3 && request.kind.is_none() {
            self.create_container(call, &request).await?
        } else {
            self.declare_dataset(call, &request).await?
        };
        Ok(CreatedObject { id })
    }

    async fn create_container(&self, call: &Call, request: &NewObject) -> Result<ObjectId> {
        let mut properties = Properties::new();
        if let Some(comment) = &request.comment {
            properties.insert(Container::COMMENT.to_owned(), comment.clone());
        }
        let create = CreateNamespace {
            namespace: request.on.to_vec(),
            properties,
        };
        self.namespaces.create(call, &create).await?;
        let find = |access: &Access<'_>| Ok(access.object(&request.on)?.id());
        self.authorizer.read(call, find).await
    }

    async fn declare_dataset(&self, call: &Call, request: &NewObject) -> Result<ObjectId> {
        let ident = Ident::from_path(&request.on)?;
        let kind = request.kind.unwrap_or(Kind::Table);
        let dataset = self.datasets.declare(call, &ident, kind).await?;
        if let Some(comment) = &request.comment
            && let Err(error) = self.index.store_comment(&dataset, comment, &[]).await
        {
            let message = format!("{ident} was declared, but its comment may not have been stored");
            return Err(error.reworded(ErrorKind::StateUnknown, message));
        }
        Ok(dataset.id)
    }

    /// Drops an object. A dataset is dropped as an engine would, without a purge. A volume's files
    /// stay where they are.
    async fn drop_object(&self, call: &Call, request: ObjectDrop) -> Result<()> {
        let on = &request.on;
        call.audit_intent([Verb::Drop.alone()]);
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
            Ok((
                access.writes_to_remove_resource(resource, &self.config.env),
                (),
            ))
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
        Some(text) if text.len() > MAX_COMMENT_BYTES => Err(Error::bad_request(format!(
            "A comment has at most {MAX_COMMENT_BYTES} bytes"
        ))),
        _ => Ok(()),
    }
}

/// What a path names, which decides who renames or drops it.
enum Found {
    Container,
    Dataset(Kind, Ident),
    Resource,
}

/// Requires `MANAGE` on the object at `on`. Returns the workspace's id, and the object unless it is
/// the workspace itself.
pub(crate) fn require_managed<'a>(
    access: &Access<'a>,
    on: &[String],
) -> Result<(ObjectId, Option<Object<'a>>)> {
    let object = access.object(on)?;
    access.require(object, Privilege::Manage)?;
    Ok((access.workspace.id, Some(object).filter(|_| !on.is_empty())))
}
