//! Objects as the caller may see them: one in detail, a container's page by page, by search, or all at once.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::model::{
    Authority, Container, Definition, Error, Level, Object, Privilege, Resource, ResourceKind, Result, State,
    fold,
};
use crate::policy::Access;
use crate::service::{Call, Gateway};
use crate::wire::columns::{Column, sql_type};

pub(super) fn node(access: &Access<'_>, object: Object<'_>) -> Value {
    let mut node = json!({"id": object.id(), "name": object.name(), "kind": object.noun()});
    if let Object::Dataset(dataset) = object {
        node["has_table"] = (dataset.state == State::Active).into();
    }
    if !access.held(object).has(Privilege::Browse) {
        return node;
    }
    node["owner"] = access.owner(object).into();
    let schema = match object {
        Object::Container(container) => {
            node["comment"] = json!(container.properties.get(Container::COMMENT));
            Some(container)
        }
        Object::Dataset(_) => access.received_in(object),
        Object::Resource(resource) => {
            define(access, resource, &mut node);
            None
        }
    };
    if let Some(share) = schema.and_then(|schema| access.snapshot.share_at(schema.id)) {
        node["shared_by"] = json!(share.provider_name);
    }
    node
}

fn with_privileges(access: &Access<'_>, object: Object<'_>) -> Value {
    let mut node = node(access, object);
    node["privileges"] = json!(access.held(object).iter().collect::<Vec<_>>());
    node
}

fn define(access: &Access<'_>, resource: &Resource, node: &mut Value) {
    node["comment"] = json!(resource.comment);
    match &resource.definition {
        Definition::Volume { location } | Definition::Location { location, .. } => {
            node["location"] = json!(location);
        }
        Definition::Credential(Authority::Role(role)) => node["role"] = json!(role),
        Definition::Credential(Authority::Secret(reference)) => node["secret"] = json!(reference),
        Definition::Connection { system, address, .. } => {
            (node["system"], node["address"]) = (json!(system), json!(address));
        }
    }
    let credential = resource.credential().and_then(|id| access.snapshot.object(id));
    if let Some(credential) = credential.filter(|credential| access.sees(*credential)) {
        node["credential"] = json!(credential.name());
    }
}

/// Credentials, external locations and connections are in a workspace, but not in its tree.
fn is_in_tree(object: &Object<'_>) -> bool {
    !matches!(object, Object::Resource(resource) if resource.kind() != ResourceKind::Volume)
}

fn subtree<'a>(access: &Access<'a>, object: Object<'a>) -> Value {
    let mut tree = node(access, object);
    let Object::Container(container) = object else { return tree };
    let (volumes, others): (Vec<_>, _) = access
        .children(container, None)
        .filter(is_in_tree)
        .partition(|child| matches!(child, Object::Resource(_)));
    let subtrees =
        |objects: Vec<Object<'a>>| objects.into_iter().map(|child| subtree(access, child)).collect();
    tree[container.level.below().map_or("datasets".to_owned(), |level| format!("{level}s"))] =
        subtrees(others);
    if container.level == Level::Schema {
        tree["volumes"] = subtrees(volumes);
    }
    tree
}

struct Search<'t> {
    /// Folded. With a dot in it, it may also match across the names of a path.
    text: &'t str,
    limit: usize,
    found: Vec<Value>,
}

impl Search<'_> {
    /// Stops at one past the limit.
    fn descend<'a>(&mut self, access: &Access<'a>, parent: &'a Arc<Container>, above: &str) {
        let (text, has_dot) = (self.text, self.text.contains('.'));
        let matches = |key: &str| key.contains(text) || (has_dot && [above, key].concat().contains(text));
        for child in access.children_where(parent, |key| parent.level != Level::Schema || matches(key)) {
            if self.found.len() > self.limit {
                return;
            }
            let name = fold(child.name().as_str());
            if matches(&name) {
                let mut found = node(access, child);
                found["on"] = access.snapshot.path_in(parent, child.name()).into();
                self.found.push(found);
            }
            if let Object::Container(container) = child {
                self.descend(access, container, &[above, &name, "."].concat());
            }
        }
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

    /// One level of the tree, in the order of the names, starting past the name `after`.
    pub async fn children(
        &self,
        call: &Call,
        on: &[String],
        after: Option<&str>,
        limit: usize,
    ) -> Result<Value> {
        let after = after.map(fold);
        self.decide(call, |access| {
            let parent = access.container(on)?;
            access.shown(parent);
            let mut children = access.children(parent, after.as_deref()).filter(is_in_tree);
            let page: Vec<_> =
                children.by_ref().take(limit).map(|child| with_privileges(access, child)).collect();
            Ok(json!({"objects": page, "more": children.next().is_some()}))
        })
        .await
    }

    pub async fn search(&self, call: &Call, text: &str, limit: usize) -> Result<Value> {
        if text.is_empty() {
            return Err(Error::bad_request("The query parameter `q` is missing"));
        }
        self.decide(call, |access| {
            access.shown(access.workspace);
            let mut search = Search { text: &fold(text), limit, found: Vec::new() };
            search.descend(access, access.workspace, "");
            let more = search.found.len() > limit;
            search.found.truncate(limit);
            Ok(json!({"objects": search.found, "more": more}))
        })
        .await
    }

    pub async fn describe(&self, call: &Call, on: &[String]) -> Result<Value> {
        let look = |access: &Access<'_>| {
            let object = access.object(on)?;
            access.shown(object);
            let (held, mut described) = (access.held(object), with_privileges(access, object));
            described["on"] = match access.received_in(object) {
                // Two shares may have it, and this is the one that was asked for.
                Some(_) => access.snapshot.path_in(access.container(&on[..2])?, object.name()).into(),
                None => access.path(object).into(),
            };

            let detailed = matches!(object, Object::Dataset(_)) && held.has(Privilege::Browse);
            Ok((described, held, detailed.then(|| object.id())))
        };
        let (mut described, held, dataset) = self.decide(call, look).await?;
        if let Some(id) = dataset {
            let details = self.index.details_of(&[id]).await?.remove(&id).unwrap_or_default();
            let column = |one: Column| {
                let name = sql_type(&one.iceberg_type).name;
                json!({"name": one.name, "type": name, "nullable": !one.required, "comment": one.doc})
            };
            let columns: Vec<Column> = serde_json::from_str(&details.columns).unwrap_or_default();
            described["columns"] = columns.into_iter().map(column).collect();
            described["comment"] = details.comment.into();
            if held.has(Privilege::ReadData) {
                described["row_count"] = details.totals.rows.into();
                described["size_bytes"] = details.totals.bytes.into();
                described["view_definition"] = details.view_definition.into();
            }
        }
        Ok(described)
    }
}
