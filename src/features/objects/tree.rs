//! Objects as the caller may see them: one in detail, a container's page by page, or all at once.

use icefront_core::access::Access;
use icefront_core::catalog::{Container, Level, Location, Object, ObjectKind, fold};
use icefront_core::error::Result;
use icefront_core::grants::Privilege;
use icefront_core::protocol::columns::{Column, Field, sql_type};
use icefront_core::resources::{Authority, Definition, Resource, ResourceKind};

use super::ObjectService;
use super::types::{
    Child, Children, ChildrenQuery, Node, ObjectColumn, ObjectDetails, ObjectQuery, Tree,
};
use crate::authorize::Call;
use crate::features::tags;

pub(crate) fn node(access: &Access<'_>, object: Object<'_>) -> Node {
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
    let share = schema.and_then(|schema| access.share_at(schema));
    node.shared_by = share.map(|share| share.provider_name.to_string());
    node.lacks_table = share.is_some_and(|share| access.lacks_table(share));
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
        Definition::Connection {
            system, address, ..
        } => {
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
    let mut tree = Tree {
        node: node(access, object),
        catalogs: None,
        schemas: None,
        datasets: None,
        volumes: None,
    };
    let Object::Container(container) = object else {
        return tree;
    };
    let children = access
        .children(container, None)
        .filter(is_in_tree)
        .map(|child| subtree(access, child));
    let (volumes, others) = children.partition(|child| child.node.kind == ObjectKind::Volume);
    match container.level {
        Level::Workspace => tree.catalogs = Some(others),
        Level::Catalog => tree.schemas = Some(others),
        Level::Schema => (tree.datasets, tree.volumes) = (Some(others), Some(volumes)),
    }
    tree
}

impl ObjectService {
    /// All that the caller may see, empty containers too.
    pub async fn tree(&self, call: &Call) -> Result<Tree> {
        let walk = |access: &Access<'_>| {
            access.audit_read(access.workspace);
            Ok(subtree(access, access.workspace.into()))
        };
        self.authorizer.read(call, walk).await
    }

    /// One level of the tree, in the order of the names.
    pub async fn children(&self, call: &Call, query: ChildrenQuery) -> Result<Children> {
        let after = query.after.as_deref().map(fold);
        let list = |access: &Access<'_>| {
            let parent = access.container(&query.on)?;
            access.audit_read(parent);
            let mut children = access.children(parent, after.as_deref()).filter(is_in_tree);
            let page = children.by_ref().take(query.limit.0 as usize);
            let objects = page.map(|child| Child {
                node: node(access, child),
                privileges: access.held(child).iter().collect(),
            });
            Ok(Children {
                objects: objects.collect(),
                more: children.next().is_some(),
            })
        };
        self.authorizer.read(call, list).await
    }

    pub async fn describe(
        &self,
        call: &Call,
        ObjectQuery { on }: ObjectQuery,
    ) -> Result<ObjectDetails> {
        let look = |access: &Access<'_>| {
            let object = access.object(&on)?;
            access.audit_read(object);
            let properties = match object {
                Object::Container(container) if container.level != Level::Workspace => {
                    Some(container.properties.clone())
                }
                _ => None,
            };
            let tags: Vec<_> = access.tags_on(object).cloned().collect();
            Ok((
                node(access, object),
                access.path(object),
                access.held(object),
                properties,
                tags,
            ))
        };
        let (node, path, held, properties, tags) = self.authorizer.read(call, look).await?;
        let is_dataset = node.has_table.is_some();
        let mut described = ObjectDetails {
            node,
            on: path.into(),
            privileges: held.iter().collect(),
            properties: properties.filter(|_| held.has(Privilege::Browse)),
            tags: Vec::new(),
            columns: None,
            row_count: None,
            row_count_exact: None,
            size_bytes: None,
            view_definition: None,
        };
        let mut fields = Vec::new();
        if is_dataset && held.has(Privilege::Browse) {
            let id = described.node.id;
            let details = self
                .index
                .details_of(&[id])
                .await?
                .remove(&id)
                .unwrap_or_default();
            let columns = Column::all_in(&details);
            fields = Field::all_in(&columns);
            let columns = columns.into_iter().map(|column| ObjectColumn {
                field_id: column.id,
                r#type: sql_type(&column.iceberg_type).name,
                name: column.name,
                nullable: !column.required,
                comment: column.doc,
            });
            (described.columns, described.node.comment) =
                (Some(columns.collect()), Some(details.comment));
            if held.has(Privilege::ReadData) {
                described.row_count = Some(details.totals.rows);
                described.row_count_exact = details.totals.rows.map(|_| details.totals.exact);
                described.size_bytes = Some(details.totals.bytes);
                described.view_definition = Some(details.view_definition);
            }
        }
        described.tags = tags
            .iter()
            .filter_map(|tag| tags::named(described.on.clone(), tag, &fields))
            .collect();
        described.tags.sort();
        Ok(described)
    }
}
