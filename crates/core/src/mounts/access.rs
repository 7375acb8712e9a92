//! How an [`Access`] finds objects on a mount, and what its caller holds there.

use std::sync::Arc;

use itertools::Itertools;

use super::{At, Mount, Names, Past, Spot};
use crate::access::{Access, predicate};
use crate::branches::Branch;
use crate::catalog::{Container, Dataset, Level, Name, Object, ObjectId};
use crate::error::{Error, ErrorKind, Result};
use crate::grants::{Privilege, Privileges};
use crate::principals::Caller;

impl<'a> Access<'a> {
    /// The same caller's view of an earlier time.
    #[must_use]
    pub fn as_of(mut self, past: &'a Past) -> Self {
        self.mount = Some(Mount::AsOf(past));
        self
    }

    /// The same caller's view of a branch.
    pub fn on_branch(mut self, id: ObjectId) -> Result<Self> {
        let branch = self
            .snapshot
            .branch(id)
            .filter(|branch| self.shows_branch(branch));
        let gone = || {
            ErrorKind::NoSuchWarehouse
                .with("Warehouse does not exist: its branch has been published or dropped")
        };
        self.mount = Some(Mount::Branch(branch.ok_or_else(gone)?));
        Ok(self)
    }

    /// Reads what follows the `@` in a warehouse's name.
    pub fn find_mount(&self, text: &str) -> Result<At> {
        if let Some(at) = At::time_in(text) {
            return Ok(At::Time(at));
        }
        match self.branch_named(text) {
            Ok(branch) => Ok(At::Branch(branch.id)),
            Err(_) => Err(ErrorKind::NoSuchWarehouse.with(format!(
                "Warehouse does not exist: {text:?} is neither a branch of it nor a time such as 2026-01-31T08:00:00Z"
            ))),
        }
    }

    /// The branch that the request's mount shows.
    pub fn mounted_branch(&self) -> Option<&'a Arc<Branch>> {
        match self.mount? {
            Mount::Branch(branch) => Some(branch),
            Mount::AsOf(_) => None,
        }
    }

    /// Refuses something that a mount of a time or a branch does not serve.
    pub fn refuse_on_mount(&self, what: &str) -> Result<()> {
        match self.mount {
            None => Ok(()),
            Some(_) => Err(Error::bad_request(format!(
                "A warehouse with @ in its name does not {what}"
            ))),
        }
    }

    fn names(&self) -> Option<&'a Names> {
        match self.mount? {
            Mount::AsOf(past) => Some(&past.names),
            Mount::Branch(branch) => self.snapshot.branch_names.get(&branch.id),
        }
    }

    /// Where the mount shows an object, if that is not simply where it is today.
    fn moved_spot(&self, id: ObjectId) -> Option<&'a Spot> {
        self.names()?.spot(id)
    }

    /// An object's name as the mount has it.
    pub fn name_of(&self, object: Object<'a>) -> &'a Name {
        self.moved_spot(object.id())
            .map_or(object.name(), |spot| &spot.name)
    }

    /// Where the mount shows a dataset.
    pub fn spot_of(&self, dataset: &Dataset) -> Spot {
        self.moved_spot(dataset.id)
            .cloned()
            .unwrap_or_else(|| Spot::of(dataset))
    }

    /// An object's names below the workspace, as the mount has them.
    pub(crate) fn mounted_path(&self, object: Object<'_>) -> Vec<String> {
        if self.mount.is_none() || object.id() == self.workspace.id {
            return self.snapshot.path(object);
        }
        let (parent, name) = match self.moved_spot(object.id()) {
            Some(spot) => (spot.parent, &spot.name),
            None => (object.parent(), object.name()),
        };
        let mut path = self
            .mounted_object(parent)
            .map(|parent| self.mounted_path(parent))
            .unwrap_or_default();
        path.push(name.to_string());
        path
    }

    /// The object with an id that the mount's names have. `None` if it is gone for good.
    fn mounted_object(&self, id: ObjectId) -> Option<Object<'a>> {
        match (self.snapshot.object(id), self.mount?) {
            (Some(Object::Dataset(dataset)), _) if !dataset.can_be_mounted() => None,
            (None, Mount::AsOf(past)) => past.containers.get(&id).map(Object::from),
            (found, _) => found,
        }
    }

    /// Whether the mount shows an object where it is today.
    pub(crate) fn keeps_in_place(&self, object: Object<'_>) -> bool {
        let Some(mount) = self.mount else {
            return true;
        };
        let created_at = match object {
            Object::Dataset(dataset) if !dataset.is_named_on_main() => return false,
            Object::Dataset(dataset) => dataset.created_at,
            Object::Container(container) => container.created_at,
            Object::Resource(_) => return true,
        };
        let is_newer = matches!(mount, Mount::AsOf(past) if created_at > past.at);
        !is_newer && self.names().is_none_or(|names| !names.has(object.id()))
    }

    /// The object that has this name in `parent` on the mount, whether or not the caller may see it.
    pub(crate) fn holder_of(&self, parent: &Container, name: &str) -> Option<Object<'a>> {
        let moved = self.names().and_then(|names| {
            names
                .named(parent.id, name)
                .find_map(|id| self.mounted_object(id))
        });
        moved.or_else(|| {
            self.snapshot
                .child(parent, name)
                .filter(|today| self.keeps_in_place(*today))
        })
    }

    /// The children of a container on the mount, in the order of their name keys.
    pub(crate) fn mounted_children<'s>(
        &'s self,
        parent: &'a Container,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Object<'a>> + 's {
        let kept = self
            .snapshot
            .children(parent, after)
            .filter(|child| self.keeps_in_place(*child));
        kept.merge_by(self.moved_children(parent.id, after), |one, other| {
            self.name_of(*one).key() <= self.name_of(*other).key()
        })
    }

    fn moved_children<'s>(
        &'s self,
        parent: ObjectId,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Object<'a>> + 's {
        let ids = self
            .names()
            .into_iter()
            .flat_map(move |names| names.children(parent, after));
        ids.filter_map(|id| self.mounted_object(id))
    }

    /// The names that the mount has in a schema for datasets that are gone for good. They are only
    /// for a caller who may browse it.
    pub fn lost_names(&self, schema: &Arc<Container>) -> Vec<&'a Name> {
        let Some(names) = self
            .names()
            .filter(|_| self.held(schema).has(Privilege::Browse))
        else {
            return Vec::new();
        };
        let lost = names
            .children(schema.id, None)
            .filter(|id| self.mounted_object(*id).is_none());
        lost.filter_map(|id| Some(&names.spot(id)?.name)).collect()
    }

    /// The dataset that has taken over a rebuilt one's grants and restrictions.
    fn heir_of(&self, dataset: &Dataset) -> Option<Object<'a>> {
        let heir = match self.mount? {
            Mount::AsOf(past) => *past.heirs.get(&dataset.id)?,
            Mount::Branch(branch) => self.snapshot.branched(branch.id, dataset.id)?.heir?,
        };
        self.snapshot.object(heir)
    }

    /// Whether a restriction binds `party` on a table that stands in this one's place today.
    pub(crate) fn is_restricted_by_proxy(&self, party: &Caller, object: Object<'_>) -> bool {
        let Object::Dataset(table) = object else {
            return false;
        };
        if self.snapshot.restrictions.is_empty() {
            return false;
        }
        let Some(mount) = self.mount else {
            return false;
        };
        let path = self.mounted_path(object);
        let in_its_place = path
            .iter()
            .try_fold(Object::from(self.workspace), |parent, name| match parent {
                Object::Container(parent) => self.snapshot.child(parent, name),
                _ => None,
            });
        // A table that has not moved has another in its place if its schema was swapped.
        let moved = self.moved_spot(table.id).into_iter();
        let mut proxies = in_its_place
            .into_iter()
            .chain(self.heir_of(table))
            .chain(moved.flat_map(|spot| self.followers_of(mount, spot, &path)));
        proxies.any(|proxy| proxy.id() != table.id && self.snapshot.restricts(party, proxy))
    }

    /// The tables that have had a name that the mount shows, wherever they are now,
    /// and those that have replaced them there.
    fn followers_of(&self, mount: Mount<'_>, spot: &Spot, path: &[String]) -> Vec<Object<'a>> {
        let snapshot = self.snapshot;
        let (names, datasets) = match mount {
            Mount::AsOf(past) => past.follow(spot, path),
            Mount::Branch(branch) => return snapshot.followers_on(branch.id, spot),
        };
        let holders = names.iter().flat_map(|name| snapshot.standing_at(name));
        let others = datasets.iter().filter_map(|id| snapshot.object(*id));
        holders.chain(others).collect()
    }

    /// The predicate's answer for the caller, as the mount widens and narrows it.
    pub(crate) fn held_on(&self, mount: Mount<'_>, object: Object<'_>) -> Privileges {
        let mut held = predicate::allowed(self.snapshot, &self.caller, object);
        if let Object::Dataset(dataset) = object
            && let Some(heir) = self.heir_of(dataset)
        {
            held |= predicate::allowed(self.snapshot, &self.caller, heir);
        }
        if self.snapshot.restricts(&self.caller, object)
            || self.is_restricted_by_proxy(&self.caller, object)
        {
            held = held & Privilege::Manage.with_implied();
        }
        let is_writable =
            matches!(mount, Mount::Branch(branch) if object.id_path()[0] == branch.catalog);
        if is_writable {
            held
        } else {
            held & Privilege::ReadData.with_implied()
        }
    }

    /// Whether the caller may see an object by what only the mount shows.
    pub(crate) fn sees_on_mount(&self, object: Object<'_>) -> bool {
        let has_visible_child = |parent| {
            self.moved_children(parent, None)
                .any(|child| self.sees(child))
        };
        match object {
            Object::Dataset(dataset) => {
                self.moved_spot(dataset.id).is_some()
                    && dataset.lifecycle.has_table()
                    && self.held(dataset).has(Privilege::Browse)
            }
            Object::Container(catalog) if catalog.level == Level::Catalog => {
                has_visible_child(catalog.id)
                    || self
                        .snapshot
                        .children(catalog, None)
                        .any(|schema| has_visible_child(schema.id()))
            }
            Object::Container(container) => has_visible_child(container.id),
            Object::Resource(_) => false,
        }
    }
}
