//! Finds containers, datasets and resources, by id and by name.

use std::fmt::Display;
use std::iter;
use std::ops::Bound;
use std::sync::Arc;

use imbl::OrdMap;
use uuid::Uuid;

use super::records::IndexSnapshot;
use crate::catalog::{Container, Dataset, Kind, Level, Name, Object, ObjectId, fold};
use crate::resources::Resource;
use crate::time::Millis;

impl IndexSnapshot {
    pub fn container(&self, id: ObjectId) -> Option<&Arc<Container>> {
        self.containers.get(&id)
    }

    pub fn dataset(&self, id: ObjectId) -> Option<&Arc<Dataset>> {
        self.datasets.get(&id)
    }

    /// A table that is live, or that is dropped and can be brought back.
    pub fn kept_table(&self, id: ObjectId) -> Option<&Arc<Dataset>> {
        self.dataset(id)
            .filter(|one| one.kind == Kind::Table && one.lifecycle.has_table())
    }

    pub fn resource(&self, id: ObjectId) -> Option<&Arc<Resource>> {
        self.resources.get(&id)
    }

    pub fn object(&self, id: ObjectId) -> Option<Object<'_>> {
        self.container(id)
            .map(Object::from)
            .or_else(|| self.child_by_id(Level::Schema, id))
    }

    pub fn resources(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.resources.values()
    }

    pub fn datasets(&self) -> impl ExactSizeIterator<Item = &Arc<Dataset>> {
        self.datasets.values()
    }

    pub fn workspace(&self, name: &str) -> Option<&Arc<Container>> {
        self.container(self.child_id(ObjectId::NONE, name)?)
    }

    pub fn workspaces(&self) -> impl Iterator<Item = &Arc<Container>> {
        self.child_ids(ObjectId::NONE, None)
            .filter_map(|id| self.container(id))
    }

    /// Returns the object that has claimed this name in `parent`.
    pub fn child(&self, parent: &Container, name: &str) -> Option<Object<'_>> {
        self.child_by_id(parent.level, self.child_id(parent.id, name)?)
    }

    /// Lists a container's children in the order of their name keys, starting past the key `after`.
    pub fn children<'a>(
        &'a self,
        parent: &Container,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Object<'a>> + use<'a> {
        let level = parent.level;
        self.child_ids(parent.id, after)
            .filter_map(move |id| self.child_by_id(level, id))
    }

    /// Lists the children whose name keys pass a test. The others are never looked up, which is
    /// what would take the time.
    pub fn children_where<'a>(
        &'a self,
        parent: &'a Container,
        test: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = Object<'a>> {
        let names = self.children.get(&parent.id).into_iter().flatten();
        names
            .filter(move |(key, _)| test(key.as_str()))
            .filter_map(|(_, id)| self.child_by_id(parent.level, *id))
    }

    pub fn child_count(&self, parent: ObjectId) -> usize {
        self.children.get(&parent).map_or(0, OrdMap::len)
    }

    /// Lists an object and all that is named in it, each container before what it holds.
    pub fn walk<'a>(&'a self, root: Object<'a>) -> Box<dyn Iterator<Item = Object<'a>> + 'a> {
        let Object::Container(container) = root else {
            return Box::new(iter::once(root));
        };
        let descendants = self
            .children(container, None)
            .flat_map(|child| self.walk(child));
        Box::new(iter::once(root).chain(descendants))
    }

    /// Returns the ids of the catalog and the schema that these names begin with. Each is
    /// [`ObjectId::NONE`] if there is none.
    pub fn catalog_and_schema_ids(&self, workspace: ObjectId, names: &[String]) -> [ObjectId; 2] {
        let child = |parent, name: Option<&String>| self.child_id(parent?, name?);
        let catalog = child(Some(workspace), names.first());
        let schema = child(catalog, names.get(1));
        [catalog, schema].map(|id| id.unwrap_or(ObjectId::NONE))
    }

    /// Returns an object's names below the workspace. A dropped dataset may have outlived its
    /// schema, whose former name is then used.
    pub fn path(&self, object: Object<'_>) -> Vec<String> {
        let name_of = |id| {
            if id == object.id() {
                return object.name().as_str();
            }
            match self.container(id) {
                Some(container) => container.name.as_str(),
                None => self.former_names.get(&id).map_or("?", Name::as_str),
            }
        };
        let ids = object.ancestry().skip(1);
        ids.map(|id| name_of(id).to_owned()).collect()
    }

    /// Returns the names that lead to `name` in a container, whether or not anything has that name.
    pub fn path_in(&self, parent: &Arc<Container>, name: impl Display) -> Vec<String> {
        let mut path = self.path(parent.into());
        path.push(name.to_string());
        path
    }

    /// Returns the staged create of the table with this Iceberg UUID.
    pub fn stage(&self, table_uuid: Uuid) -> Option<&Arc<Dataset>> {
        self.dataset(*self.stages.get(&table_uuid)?)
    }

    /// Lists the staged creates whose tables the upstream has given a UUID.
    pub fn stages(&self) -> impl Iterator<Item = &Arc<Dataset>> {
        self.stages.values().filter_map(|id| self.dataset(*id))
    }

    /// Lists the datasets in a temporary state, each with when it is due, the soonest first.
    pub fn datasets_by_due_time(&self) -> impl Iterator<Item = (Millis, &Arc<Dataset>)> {
        self.due
            .iter()
            .filter_map(|(due, id)| Some((*due, self.dataset(*id)?)))
    }

    fn child_id(&self, parent: ObjectId, name: &str) -> Option<ObjectId> {
        self.children.get(&parent)?.get(&*fold(name)).copied()
    }

    fn child_ids<'a>(
        &'a self,
        parent: ObjectId,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = ObjectId> {
        let start = after.map_or(Bound::Unbounded, Bound::Excluded);
        self.children
            .get(&parent)
            .into_iter()
            .flat_map(move |names| names.range::<_, str>((start, Bound::Unbounded)))
            .map(|(_, id)| *id)
    }

    /// Finds an object whose parent is at this level, trying the most likely map first.
    fn child_by_id(&self, parent: Level, id: ObjectId) -> Option<Object<'_>> {
        let usual = match parent {
            Level::Schema => self.dataset(id).map(Object::from),
            Level::Workspace | Level::Catalog => self.container(id).map(Object::from),
        };
        usual.or_else(|| self.resource(id).map(Object::from))
    }
}
