//! Objects as the caller may see them: one in detail, a container's page by page, by search, or all at once.

use std::sync::Arc;

use super::Governance;
use crate::authorize::Call;
use crate::model::{
    Authority, Container, Definition, Level, Location, Object, ObjectKind, Privilege, Resource, ResourceKind,
    Result, fold,
};
use crate::policy::Access;
use crate::wire::admin::{
    Child, Children, ChildrenQuery, Node, ObjectColumn, ObjectDetails, ObjectQuery, Placed, SearchQuery,
    SearchResults, Tree,
};
use crate::wire::columns::{Column, sql_type};

pub(super) fn node(access: &Access<'_>, object: Object<'_>) -> Node {
    let mut node = Node::bare(object);
    if !access.held(object).has(Privilege::Browse) {
        return node;
    }
    node.owner = Some(access.owner(object).map(str::to_owned));
    let schema = match object {
        Object::Container(container) => {
            node.comment = Some(container.properties.get(Container::COMMENT).cloned());
            Some(container)
        }
        Object::Dataset(_) => access.received_in(object),
        Object::Resource(resource) => {
            define(access, resource, &mut node);
            None
        }
    };
    node.shared_by =
        schema.and_then(|schema| access.share_at(schema)).map(|share| share.provider_name.to_string());
    node
}

fn define(access: &Access<'_>, resource: &Resource, node: &mut Node) {
    node.comment = Some(resource.comment.clone());
    node.location = resource.location().map(Location::to_string);
    node.credential = resource
        .credential()
        .and_then(|id| access.visible(id))
        .map(|credential| credential.name().to_string());
    match resource.definition.clone() {
        Definition::Credential(Authority::Role(role)) => node.role = Some(role),
        Definition::Credential(Authority::Secret(reference)) => node.secret = Some(reference),
        Definition::Connection { system, address, .. } => {
            (node.system, node.address) = (Some(system), Some(address));
        }
        Definition::Volume { .. } | Definition::Location { .. } => {}
    }
}

/// Credentials, external locations and connections are in a workspace, but not in its tree.
fn is_in_tree(object: &Object<'_>) -> bool {
    !matches!(object, Object::Resource(resource) if resource.kind() != ResourceKind::Volume)
}

fn subtree<'a>(access: &Access<'a>, object: Object<'a>) -> Tree {
    let mut tree =
        Tree { node: node(access, object), catalogs: None, schemas: None, datasets: None, volumes: None };
    let Object::Container(container) = object else { return tree };
    let children = access.children(container, None).filter(is_in_tree).map(|child| subtree(access, child));
    let (volumes, others) = children.partition(|child| child.node.kind == ObjectKind::Volume);
    match container.level {
        Level::Workspace => tree.catalogs = Some(others),
        Level::Catalog => tree.schemas = Some(others),
        Level::Schema => (tree.datasets, tree.volumes) = (Some(others), Some(volumes)),
    }
    tree
}

struct Search<'t> {
    /// Folded. With a dot in it, it may also match across the names of a path.
    text: &'t str,
    limit: usize,
    found: Vec<Placed>,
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
                self.found.push(Placed {
                    node: node(access, child),
                    on: access.path_in(parent, child.name()).into(),
                });
            }
            if let Object::Container(container) = child {
                self.descend(access, container, &[above, &name, "."].concat());
            }
        }
    }
}

impl Governance {
    /// All that the caller may see, empty containers too.
    pub async fn tree(&self, call: &Call) -> Result<Tree> {
        let walk = |access: &Access<'_>| {
            access.shown(access.workspace);
            Ok(subtree(access, access.workspace.into()))
        };
        self.authorizer.read(call, walk).await
    }

    /// One level of the tree, in the order of the names.
    pub async fn children(&self, call: &Call, query: ChildrenQuery) -> Result<Children> {
        let after = query.after.as_deref().map(fold);
        let list = |access: &Access<'_>| {
            let parent = access.container(&query.on)?;
            access.shown(parent);
            let mut children = access.children(parent, after.as_deref()).filter(is_in_tree);
            let page = children.by_ref().take(query.limit.0 as usize);
            let objects = page.map(|child| Child {
                node: node(access, child),
                privileges: access.held(child).iter().collect(),
            });
            Ok(Children { objects: objects.collect(), more: children.next().is_some() })
        };
        self.authorizer.read(call, list).await
    }

    pub async fn search(&self, call: &Call, query: SearchQuery) -> Result<SearchResults> {
        let limit = query.limit.0 as usize;
        let search = |access: &Access<'_>| {
            access.shown(access.workspace);
            let mut search = Search { text: &fold(&query.q), limit, found: Vec::new() };
            search.descend(access, access.workspace, "");
            let more = search.found.len() > limit;
            search.found.truncate(limit);
            Ok(SearchResults { objects: search.found, more })
        };
        self.authorizer.read(call, search).await
    }

    pub async fn describe(&self, call: &Call, ObjectQuery { on }: ObjectQuery) -> Result<ObjectDetails> {
        let look = |access: &Access<'_>| {
            let object = access.object(&on)?;
            access.shown(object);
            let path = match access.received_in(object) {
                // Two shares may have it, and this is the one that was asked for.
                Some(_) => access.path_in(access.container(&on[..2])?, object.name()),
                None => access.path(object),
            };
            let properties = match object {
                Object::Container(container) if container.level != Level::Workspace => {
                    Some(container.properties.clone())
                }
                _ => None,
            };
            Ok((node(access, object), path, access.held(object), properties))
        };
        let (node, path, held, properties) = self.authorizer.read(call, look).await?;
        let is_dataset = node.has_table.is_some();
        let mut described = ObjectDetails {
            node,
            on: path.into(),
            privileges: held.iter().collect(),
            properties: properties.filter(|_| held.has(Privilege::Browse)),
            columns: None,
            row_count: None,
            row_count_exact: None,
            size_bytes: None,
            view_definition: None,
        };
        if is_dataset && held.has(Privilege::Browse) {
            let id = described.node.id;
            let details = self.index.details_of(&[id]).await?.remove(&id).unwrap_or_default();
            let columns = Column::all_in(&details).into_iter().map(|column| ObjectColumn {
                r#type: sql_type(&column.iceberg_type).name,
                name: column.name,
                nullable: !column.required,
                comment: column.doc,
            });
            (described.columns, described.node.comment) = (Some(columns.collect()), Some(details.comment));
            if held.has(Privilege::ReadData) {
                described.row_count = Some(details.totals.rows);
                described.row_count_exact = details.totals.rows.map(|_| details.totals.exact);
                described.size_bytes = Some(details.totals.bytes);
                described.view_definition = Some(details.view_definition);
            }
        }
        Ok(described)
    }
}
