//! The names by which a caller knows objects. A shared table is named as its recipient sees it.

use std::sync::Arc;

use super::view::Access;
use crate::catalog::{Container, Level, Name, Object, ObjectId};

impl<'a> Access<'a> {
    /// An object's names below the caller's workspace. Another workspace's names are never shown.
    pub fn path(&self, object: Object<'_>) -> Vec<String> {
        match self.receiving_schema(object) {
            Some(schema) => self.snapshot.path_in(schema, object.name()),
            None if object.workspace() == self.workspace.id => self.mounted_path(object),
            None => Vec::new(),
        }
    }

    /// The names that lead to `name` in a container, whether or not anything has it.
    pub fn path_in(&self, parent: &Arc<Container>, name: &Name) -> Vec<String> {
        self.snapshot.path_in(parent, name)
    }

    /// The current names of the object with this id, if the caller manages it or may see it.
    pub fn path_of(&self, id: ObjectId) -> Option<Vec<String>> {
        let object = self.snapshot.object(id)?;
        let is_known = self.manages(id) || self.sees(object);
        is_known.then(|| self.path(object))
    }

    /// An object's names relative to the mount.
    pub fn mount_path(&self, object: Object<'_>) -> Vec<String> {
        self.path(object)
            .into_iter()
            .skip(self.mount_depth())
            .collect()
    }

    /// An object's kind and full name for a message, such as `table main.sales.orders`.
    pub fn describe(&self, object: Object<'_>) -> String {
        let path = self.path(object);
        if path.is_empty() {
            format!("{} {}", object.kind(), object.name())
        } else {
            format!("{} {}", object.kind(), path.join("."))
        }
    }

    /// The name of an object's owner, unless that is someone in another workspace.
    pub fn owner_name(&self, object: Object<'_>) -> Option<&'a str> {
        self.principal_name(object.owner())
    }

    /// The schema of this workspace through which the caller finds another workspace's table.
    /// `None` for any other object.
    pub fn receiving_schema(&self, object: Object<'_>) -> Option<&'a Arc<Container>> {
        let Object::Dataset(dataset) = object else {
            return None;
        };
        if dataset.workspace == self.workspace.id {
            return None;
        }

        // Prefer the schema that the request came through, and then one that the caller may see.
        let schemas = self.snapshot.receiving_schemas(self.workspace.id, dataset);
        schemas.min_by_key(|schema| {
            let is_last_used = schema.id == self.last_received.get();
            let is_visible = self.sees((*schema).into());
            (!is_last_used, !is_visible)
        })
    }

    /// How many leading names the mount leaves out: one if it is a catalog.
    pub(super) fn mount_depth(&self) -> usize {
        usize::from(self.root.level == Level::Catalog)
    }
}
