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

impl ObjectService {
    /// Returns all that the caller may see, empty containers too.
    pub(super) async fn tree(&self, call: &Call) -> Result<Tree> {
        let walk = |access: &Access<'_>| {
            access.audit_read(access.workspace);
            Ok(subtree(access, access.workspace.into()))
        };
        self.authorizer.read(call, walk).await
    }

    /// Returns a page of one level of the tree, in the order of the names.
    pub(super) async fn children(&self, call: &Call, query: ChildrenQuery) -> Result<Children> {
        let after = query.after.as_deref().map(fold);
        let list = |access: &Access<'_>| {
            let parent = access.container(&query.on)?;
            access.audit_read(parent);
            let mut children = access.children(parent, after.as_deref()).filter(is_in_tree);
            let page = children.by_ref().take(query.limit.0 as usize);
            let objects = page.map(|child| Child {
                node: node(access, child),
                privileges: access.usable(child).iter().collect(),
            });
            Ok(Children {
                objects: objects.collect(),
                more: children.next().is_some(),
            })
        };
        self.authorizer.read(call, list).await
    }

    /// Describes one object, as far as the caller's privileges on it allow.
    pub(super) async fn show(&self, call: &Call, query: ObjectQuery) -> Result<ObjectDetails> {
        let describe = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            access.audit_read(object);
            let held = access.held(object);
            let properties = match object {
                Object::Container(container) if container.level != Level::Workspace => {
                    Some(container.properties.clone())
                }
                _ => None,
            };
            let answer = ObjectDetails {
                node: node(access, object),
                on: access.path(object).into(),
                privileges: access.usable(object).iter().collect(),
                restricted: access.is_restricted(object),
                properties: properties.filter(|_| held.has(Privilege::Browse)),
                tags: Vec::new(),
                columns: None,
                row_count: None,
                row_count_exact: None,
                size_bytes: None,
                view_definition: None,
            };
            let tags: Vec<_> = access.tags_on(object).cloned().collect();
            Ok((answer, held, tags))
        };
        let ((mut answer, held, tags), pinned) =
            self.authorizer.read_and_pin(call, describe).await?;

        let is_dataset = answer.node.has_table.is_some();
        let mut fields = Vec::new();
        if is_dataset && held.has(Privilege::Browse) {
            let id = answer.node.id;
            let mut stored = self.index.details_of(&[id]).await?;
            let mut details = stored.remove(&id).unwrap_or_default();
            pinned.with_access(|access| access.hide_columns(id, &mut details))?;
            let columns = Column::all_in(&details);
            fields = Field::all_in(&columns);
            answer.columns = Some(columns.into_iter().map(object_column).collect());
            answer.node.comment = Some(details.comment);
            if held.has(Privilege::ReadData) {
                answer.row_count = Some(details.totals.rows);
                answer.row_count_exact = details.totals.rows.map(|_| details.totals.exact);
                answer.size_bytes = Some(details.totals.bytes);
                answer.view_definition = Some(details.view_definition);
            }
        }

        answer.tags = tags
            .iter()
            .filter_map(|tag| tags::name_tag(answer.on.clone(), tag, &fields))
            .collect();
        answer.tags.sort();
        Ok(answer)
    }
}

/// Summarizes an object. Without `BROWSE`, the summary has little more than its name.
pub(crate) fn node(access: &Access<'_>, object: Object<'_>) -> Node {
    let mut node = Node::bare(object);
    if !access.held(object).has(Privilege::Browse) {
        return node;
    }
    node.owner = Some(access.owner_name(object).map(str::to_owned));

    let schema = match object {
        Object::Container(container) => {
            node.comment = Some(container.properties.get(Container::COMMENT).cloned());
            Some(container)
        }
        Object::Dataset(_) => access.receiving_schema(object),
        Object::Resource(resource) => {
            add_definition(access, resource, &mut node);
            None
        }
    };
    let share = schema.and_then(|schema| access.share_at(schema));
    node.shared_by = share.map(|share| share.provider_name.to_string());
    node.lacks_table = share.is_some_and(|share| access.lacks_table(share));
    node
}

/// Adds what defines a resource to its summary.
fn add_definition(access: &Access<'_>, resource: &Resource, node: &mut Node) {
    node.comment = Some(resource.comment.clone());
    node.location = resource.location().map(Location::to_string);
    node.credential = resource
        .credential()
        .and_then(|id| access.visible_by_id(id))
        .map(|credential| credential.name().to_string());
    match resource.definition.clone() {
        Definition::Credential(Authority::Role(role)) => node.role = Some(role),
        Definition::Credential(Authority::Secret(reference)) => node.secret = Some(reference),
        Definition::Connection {
            system, address, ..
        } => {
            node.system = Some(system);
            node.address = Some(address);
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
        Level::Schema => {
            tree.datasets = Some(others);
            tree.volumes = Some(volumes);
        }
    }
    tree
}

fn object_column(column: Column) -> ObjectColumn {
    ObjectColumn {
        field_id: column.id,
        r#type: sql_type(&column.iceberg_type).name,
        name: column.name,
        nullable: !column.required,
        comment: column.doc,
    }
}
