//! The tree of catalogs, schemas and datasets, by their full names.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{
    Change, Container, Dataset, Error, ErrorKind, Ident, Kind, Level, Name, Object, ObjectId, Pin, Privilege,
    Properties, Result, State,
};
use crate::policy::Access;
use crate::service::decide::enrolment;
use crate::service::namespaces::check_properties;
use crate::service::{Call, Gateway};
use crate::wire::columns::{Column, sql_type};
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

fn node(access: &Access<'_>, object: Object<'_>) -> Value {
    let mut node = json!({"id": object.id(), "name": object.name(), "kind": object.noun()});
    if let Object::Dataset(dataset) = object {
        node["has_table"] = (dataset.state == State::Active).into();
    }
    if crate::policy::predicate::held(access.snapshot, &access.caller, object).has(Privilege::Browse) {
        node["owner"] = json!(access.snapshot.principal(object.owner()).map(|owner| &owner.name));
        if let Object::Container(container) = object {
            node["comment"] = json!(container.properties.get(Container::COMMENT));
        }
    }
    node
}

fn subtree<'a>(access: &Access<'a>, object: Object<'a>) -> Value {
    let mut tree = node(access, object);
    if let Object::Container(container) = object {
        let key = container.level.below().map_or("datasets".to_owned(), |level| format!("{level}s"));
        tree[key] = access.children(container, None).map(|child| subtree(access, child)).collect();
    }
    tree
}

fn check_comment(comment: Option<&String>) -> Result<()> {
    match comment {
        Some(text) if text.len() > MAX_COMMENT => {
            Err(Error::bad_request(format!("A comment has at most {MAX_COMMENT} bytes")))
        }
        _ => Ok(()),
    }
}

fn refuse_sibling(access: &Access<'_>, parent: &Container, name: &str, own: ObjectId) -> Result<()> {
    match access.snapshot.child(parent, name) {
        Some(holder) if holder.id() != own => {
            Err(ErrorKind::AlreadyExists.with(format!("Namespace already exists: {name}")))
        }
        _ => Ok(()),
    }
}

impl Gateway {
    /// All that the caller may see, empty containers too.
    pub async fn tree(&self, call: &Call) -> Result<Value> {
        self.decide(call, |access| {
            access.shown(access.workspace);
            Ok(subtree(access, access.workspace.into()))
        })
        .await
    }

    pub async fn describe(&self, call: &Call, on: &[String]) -> Result<Value> {
        let look = |access: &Access<'_>| {
            let object = access.object(on)?;
            access.shown(object);
            let (held, mut described) = (access.held(object), node(access, object));
            described["on"] = access.snapshot.path(object).into();
            described["privileges"] = json!(held.iter().collect::<Vec<_>>());
            let detailed = matches!(object, Object::Dataset(_)) && held.has(Privilege::Browse);
            Ok((described, held, detailed.then(|| (object.workspace(), object.id()))))
        };
        let (mut described, held, dataset) = self.decide(call, look).await?;
        if let Some((workspace, id)) = dataset {
            let details = self.index.details(workspace, Some(id)).await?.remove(&id).unwrap_or_default();
            let column = |one: Column| json!({"name": one.name, "type": sql_type(&one.iceberg_type).name, "nullable": !one.required, "comment": one.doc});
            described["columns"] = serde_json::from_str::<Vec<Column>>(&details.columns)
                .unwrap_or_default()
                .into_iter()
                .map(column)
                .collect();
            described["comment"] = details.comment.into();
            if held.has(Privilege::ReadData) {
                (described["row_count"], described["size_bytes"]) =
                    (details.totals.rows.into(), details.totals.bytes.into());
                described["view_definition"] = details.view_definition.into();
            }
        }
        Ok(described)
    }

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
        if let (Some(name), Some((kind, source))) = (&update.name, self.dataset_at(call, &update.on).await?) {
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

    /// Drops an empty catalog or schema, or a dataset as an engine would, without a purge.
    pub async fn drop_object(&self, call: &Call, on: &[String]) -> Result<()> {
        match self.dataset_at(call, on).await? {
            Some((kind, ident)) => self.drop_dataset(call, kind, &ident, false).await,
            None if on.is_empty() => {
                Err(Error::bad_request("A workspace is dropped with `icefront workspace drop`"))
            }
            None => self.drop_namespace(call, on).await,
        }
    }

    async fn dataset_at(&self, call: &Call, on: &[String]) -> Result<Option<(Kind, Ident)>> {
        self.decide(call, |access| match access.object(on)? {
            Object::Dataset(dataset) => Ok(Some((dataset.kind, Ident::from_path(on)?))),
            Object::Container(_) => Ok(None),
        })
        .await
    }
}

fn altered(access: &Access<'_>, container: &Arc<Container>, update: &ObjectUpdate) -> Result<Container> {
    let mut next = Container::clone(container);
    if let Some(name) = &update.name {
        let parent =
            access.snapshot.container(container.parent).filter(|_| container.level != Level::Workspace);
        let parent = parent
            .ok_or_else(|| Error::bad_request("A workspace is renamed with `icefront workspace rename`"))?;
        next.name = container.level.name(name)?;
        refuse_sibling(access, parent, name, container.id)?;
    }
    match update.comment.as_deref() {
        Some("") => drop(next.properties.remove(Container::COMMENT)),
        Some(text) => drop(next.properties.insert(Container::COMMENT.to_owned(), text.to_owned())),
        None => {}
    }
    check_properties(access, container, container.properties.get(Container::LOCATION), &next.properties)?;
    Ok(next)
}
