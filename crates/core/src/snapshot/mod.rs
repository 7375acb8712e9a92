//! The Index as requests see it: immutable, in memory, and cheap to copy and change.

mod apply;
mod build;
mod places;
#[cfg(any(test, feature = "testing"))]
pub mod random;

use std::collections::HashSet;
use std::fmt::Display;
use std::ops::Bound;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use uuid::Uuid;

pub use self::apply::RecordWrite;
pub(crate) use self::apply::is_listed;
use crate::catalog::{
    Container, Dataset, Level, Location, Name, NameKey, Object, ObjectId, OperationKey,
    PrincipalId, fold,
};
use crate::feed::Webhook;
use crate::grants::Grant;
use crate::operations::Operation;
use crate::principals::Principal;
use crate::rebuilds::{ReleasedName, Slot};
use crate::resources::Resource;
use crate::rules::Rule;
use crate::shares::Share;
use crate::tags::Tag;
use crate::time::Millis;

/// One state of the Index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Version {
    pub number: i64,
    /// Random, since a restored Index uses the same numbers again.
    pub token: i64,
}

/// Persistent maps share all that a change leaves alone, so a new version costs what the change costs.
#[derive(Clone, Default)]
#[cfg_attr(any(test, feature = "testing"), derive(PartialEq))]
pub struct IndexSnapshot {
    pub version: Version,
    pub(crate) containers: OrdMap<ObjectId, Arc<Container>>,
    pub(crate) datasets: OrdMap<ObjectId, Arc<Dataset>>,
    pub(crate) resources: OrdMap<ObjectId, Arc<Resource>>,
    /// Claimed names by parent. Workspaces are under [`ObjectId::NONE`].
    pub(crate) children: OrdMap<ObjectId, OrdMap<NameKey, ObjectId>>,
    /// Those of schemas, datasets, volumes and external locations.
    pub(crate) locations: OrdSet<(Location, ObjectId)>,
    pub(crate) stages: OrdMap<Uuid, ObjectId>,
    pub(crate) due: OrdSet<(Millis, ObjectId)>,
    pub(crate) principals: OrdMap<PrincipalId, Arc<Principal>>,
    pub(crate) principal_names: OrdMap<(ObjectId, String), PrincipalId>,
    /// Each member, with a local group that it is in.
    pub(crate) memberships: OrdSet<(PrincipalId, PrincipalId)>,
    /// When the first membership ends, of each local group in which any does.
    pub(crate) membership_ends: OrdMap<PrincipalId, Millis>,
    /// Those that have ended stay until the reconciler removes them.
    pub(crate) grants: OrdMap<(ObjectId, PrincipalId), Arc<[Grant]>>,
    pub(crate) grant_ends: OrdSet<(Millis, Grant)>,
    /// The id paths of the listed objects that each principal owns or has a grant on, by their first two ids.
    pub(crate) holdings: OrdMap<(PrincipalId, [ObjectId; 2]), OrdSet<ObjectId>>,
    /// Open operations only.
    pub(crate) operations: OrdMap<OperationKey, Arc<Operation>>,
    pub(crate) targets: OrdMap<(PrincipalId, String), OperationKey>,
    pub(crate) operations_by_executor: OrdSet<(PrincipalId, OperationKey)>,
    /// The principals marked `require_operation`.
    pub(crate) executors: OrdSet<PrincipalId>,
    pub(crate) shares: OrdMap<ObjectId, Arc<Share>>,
    /// Accepted shares, by the recipient's schema.
    pub(crate) shares_by_schema: OrdMap<ObjectId, Arc<Share>>,
    /// For each accepted share: what is shared, the recipient, and its schema.
    pub(crate) receivers: OrdSet<[ObjectId; 3]>,
    pub(crate) vacancies: OrdMap<Slot, Arc<ReleasedName>>,
    pub(crate) rules: OrdMap<ObjectId, Arc<Rule>>,
    pub(crate) rules_by_object: OrdMap<ObjectId, Arc<[Arc<Rule>]>>,
    pub(crate) webhooks: OrdMap<ObjectId, Arc<Webhook>>,
    /// By their objects' ids and their own.
    pub(crate) tags: OrdMap<[ObjectId; 2], Arc<Tag>>,
    pub(crate) unbound_tags: OrdSet<[ObjectId; 2]>,
    /// Those of the catalogs and schemas that a dataset has outlived.
    pub(crate) former_names: OrdMap<ObjectId, Name>,
}

/// Objects and their names.
impl IndexSnapshot {
    pub fn container(&self, id: ObjectId) -> Option<&Arc<Container>> {
        self.containers.get(&id)
    }

    pub fn dataset(&self, id: ObjectId) -> Option<&Arc<Dataset>> {
        self.datasets.get(&id)
    }

    pub fn resource(&self, id: ObjectId) -> Option<&Arc<Resource>> {
        self.resources.get(&id)
    }

    pub fn object(&self, id: ObjectId) -> Option<Object<'_>> {
        self.container(id)
            .map(Object::from)
            .or_else(|| self.child_of(Level::Schema, id))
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

    /// Whatever has claimed this name in `parent`.
    pub fn child(&self, parent: &Container, name: &str) -> Option<Object<'_>> {
        self.child_of(parent.level, self.child_id(parent.id, name)?)
    }

    /// In the order of their keys, starting past the key `after`.
    pub fn children<'a>(
        &'a self,
        parent: &Container,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Object<'a>> + use<'a> {
        let level = parent.level;
        self.child_ids(parent.id, after)
            .filter_map(move |id| self.child_of(level, id))
    }

    /// Those whose keys pass a test. The others are never looked up, which is what would take the time.
    pub fn children_where<'a>(
        &'a self,
        parent: &'a Container,
        test: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = Object<'a>> {
        let names = self.children.get(&parent.id).into_iter().flatten();
        names
            .filter(move |(key, _)| test(key.as_str()))
            .filter_map(|(_, id)| self.child_of(parent.level, *id))
    }

    pub fn child_count(&self, parent: ObjectId) -> usize {
        self.children.get(&parent).map_or(0, OrdMap::len)
    }

    /// The catalog and the schema that these names begin with, as far as there are any.
    pub fn within(&self, workspace: ObjectId, names: &[String]) -> [ObjectId; 2] {
        let child = |parent, name: Option<&String>| self.child_id(parent?, name?);
        let catalog = child(Some(workspace), names.first());
        [catalog, child(catalog, names.get(1))].map(|id| id.unwrap_or(ObjectId::NONE))
    }

    pub fn stages(&self) -> impl Iterator<Item = &Arc<Dataset>> {
        self.stages.values().filter_map(|id| self.dataset(*id))
    }

    fn child_id(&self, parent: ObjectId, name: &str) -> Option<ObjectId> {
        self.children.get(&parent)?.get(&*fold(name)).copied()
    }

    fn child_ids<'a>(
        &'a self,
        parent: ObjectId,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = ObjectId> {
        let range = (
            after.map_or(Bound::Unbounded, Bound::Excluded),
            Bound::Unbounded,
        );
        self.children
            .get(&parent)
            .into_iter()
            .flat_map(move |names| names.range::<_, str>(range))
            .map(|(_, id)| *id)
    }

    fn child_of(&self, parent: Level, id: ObjectId) -> Option<Object<'_>> {
        let usual = match parent {
            Level::Schema => self.dataset(id).map(Object::from),
            Level::Workspace | Level::Catalog => self.container(id).map(Object::from),
        };
        usual.or_else(|| self.resource(id).map(Object::from))
    }

    /// Its names below the workspace. A dropped dataset may have outlived its schema.
    pub fn path(&self, object: Object<'_>) -> Vec<String> {
        let name = |id| match self.container(id) {
            _ if id == object.id() => object.name().to_string(),
            Some(container) => container.name.to_string(),
            None => self
                .former_names
                .get(&id)
                .map_or("?", Name::as_str)
                .to_owned(),
        };
        object.ancestry().skip(1).map(name).collect()
    }

    /// The names that lead to `name` in a container, whether or not anything has it.
    pub fn path_in(&self, parent: &Arc<Container>, name: impl Display) -> Vec<String> {
        let mut path = self.path(parent.into());
        path.push(name.to_string());
        path
    }

    /// The changes that forget the names of removed containers which no dataset is in any more.
    pub fn forgetting_names(&self) -> Vec<RecordWrite> {
        let mut unused: Vec<_> = self.former_names.keys().copied().collect();
        if !unused.is_empty() {
            let used: HashSet<_> = self
                .unsettled()
                .flat_map(|(_, one)| [one.catalog, one.schema])
                .collect();
            unused.retain(|id| !used.contains(id));
        }
        unused
            .into_iter()
            .map(RecordWrite::RemoveFormerName)
            .collect()
    }

    pub fn stage(&self, table_uuid: Uuid) -> Option<&Arc<Dataset>> {
        self.dataset(*self.stages.get(&table_uuid)?)
    }

    /// Every dataset whose state cannot last, with when it is due, the soonest first.
    pub fn unsettled(&self) -> impl Iterator<Item = (Millis, &Arc<Dataset>)> {
        self.due
            .iter()
            .filter_map(|(due, id)| Some((*due, self.dataset(*id)?)))
    }
}

/// Principals, operations and webhooks.
impl IndexSnapshot {
    pub fn principal(&self, id: PrincipalId) -> Option<&Arc<Principal>> {
        self.principals.get(&id)
    }

    pub fn principal_named(&self, workspace: ObjectId, name: &str) -> Option<&Arc<Principal>> {
        self.principal(
            *self
                .principal_names
                .get(&(workspace, Principal::key(name)))?,
        )
    }

    pub fn principals(&self, workspace: ObjectId) -> impl Iterator<Item = &Arc<Principal>> {
        let names = self.principal_names.range((workspace, String::new())..);
        names
            .take_while(move |((of, _), _)| *of == workspace)
            .filter_map(|(_, id)| self.principal(*id))
    }

    /// A workspace and all that is named in it, each container before what it holds.
    pub fn walk<'a>(&'a self, root: Object<'a>) -> Box<dyn Iterator<Item = Object<'a>> + 'a> {
        let Object::Container(container) = root else {
            return Box::new(std::iter::once(root));
        };
        Box::new(
            std::iter::once(root).chain(
                self.children(container, None)
                    .flat_map(|child| self.walk(child)),
            ),
        )
    }

    pub fn webhook(&self, id: ObjectId) -> Option<&Arc<Webhook>> {
        self.webhooks.get(&id)
    }

    pub fn webhooks(&self) -> impl Iterator<Item = &Arc<Webhook>> {
        self.webhooks.values()
    }

    pub fn operation(&self, key: OperationKey) -> Option<&Arc<Operation>> {
        self.operations.get(&key)
    }

    pub fn operations(&self) -> impl Iterator<Item = &Arc<Operation>> {
        self.operations.values()
    }

    /// Whether a principal is marked `require_operation`.
    pub fn is_executor(&self, id: PrincipalId) -> bool {
        self.executors.contains(&id)
    }

    /// The open operations of one executor, the oldest first.
    pub fn operations_of(&self, executor: PrincipalId) -> impl Iterator<Item = &Operation> {
        let keys = self
            .operations_by_executor
            .range((executor, OperationKey::NONE)..=(executor, OperationKey::MAX));
        keys.filter_map(|(_, key)| self.operation(*key).map(Arc::as_ref))
    }

    /// The open operation that holds a [`target_key`](crate::operations::target_key) for this executor.
    pub fn operation_on(&self, executor: PrincipalId, target: &str) -> Option<&Arc<Operation>> {
        self.operation(*self.targets.get(&(executor, target.to_owned()))?)
    }

    /// The target keys of all that this executor has open.
    pub fn targets_of(&self, executor: PrincipalId) -> impl Iterator<Item = &str> {
        let held = self.targets.range((executor, String::new())..);
        held.take_while(move |((of, _), _)| *of == executor)
            .map(|((_, target), _)| target.as_str())
    }
}
