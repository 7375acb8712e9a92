//! Finds objects by name or by id. A hidden object gets the same answer as a missing one.

use std::sync::Arc;

use super::view::Access;
use crate::audit::AccessOutcome;
use crate::catalog::{Container, Dataset, Ident, Kind, Level, Object, ObjectId, fold};
use crate::error::{Error, ErrorKind, Result};

impl<'a> Access<'a> {
    /// Looks up an object of any kind by its names.
    pub fn object(&self, names: &[String]) -> Result<Object<'a>> {
        let found = self.resolve(names.iter().map(String::as_str));
        let visible = self.if_visible(found, || names.to_vec())?;
        visible.ok_or_else(|| {
            ErrorKind::NotFound.with(format!("Object does not exist: {}", names.join(".")))
        })
    }

    /// Looks up a catalog or schema. No names mean the root itself.
    pub fn container(&self, names: &[String]) -> Result<&'a Arc<Container>> {
        let found = self.resolve(names.iter().map(String::as_str));
        let found = found.filter(|found| matches!(found, Object::Container(_)));
        if let Some(Object::Container(container)) = self.if_visible(found, || names.to_vec())? {
            return Ok(container);
        }
        let name = names.join(".");
        let missing = ErrorKind::NoSuchNamespace.with(format!("Namespace does not exist: {name}"));
        Err(self.with_namespace_hint(missing, names))
    }

    /// Looks up the schema in which a dataset or volume is to be created.
    pub fn schema(&self, names: &[String]) -> Result<&'a Arc<Container>> {
        let container = self.container(names)?;
        if container.level == Level::Schema {
            return Ok(container);
        }
        let what = self.describe(container.into());
        Err(Error::bad_request(format!(
            "Tables, views and volumes go in a schema, not straight in {what}"
        )))
    }

    /// Looks up a dataset that has a table or view upstream.
    ///
    /// A missing namespace is reported as a missing dataset: engines probe for names such as
    /// `t.snapshots`, and any other answer ends their query.
    pub fn dataset(&self, ident: &Ident, kind: Kind) -> Result<&'a Arc<Dataset>> {
        let dataset = self.dataset_or_declaration(ident, kind)?;
        if dataset.lifecycle.is_declared() {
            self.audit_read(dataset);
            return Err(kind.not_found(format_args!("{ident} is registered but has no {kind} yet")));
        }
        Ok(dataset)
    }

    /// Like [`Self::dataset`], but also finds a dataset that is only declared.
    pub fn dataset_or_declaration(&self, ident: &Ident, kind: Kind) -> Result<&'a Arc<Dataset>> {
        let found = self
            .resolve(ident.path())
            .filter(|found| matches!(found, Object::Dataset(dataset) if dataset.kind == kind));
        match self.if_visible(found, || ident.path().map(str::to_owned).collect())? {
            Some(Object::Dataset(dataset)) => Ok(dataset),
            _ if self.is_lost(ident) => Err(kind.not_found(format_args!(
                "{ident} was there, and has been purged or is no longer kept"
            ))),
            _ => Err(self.with_namespace_hint(kind.not_found(ident), &ident.namespace)),
        }
    }

    /// Whether the mount has a name for a dataset that is gone for good.
    fn is_lost(&self, ident: &Ident) -> bool {
        let Some(Object::Container(schema)) = self
            .mount
            .and_then(|_| self.resolve(ident.namespace.iter().map(String::as_str)))
        else {
            return false;
        };
        self.lost_names(schema)
            .iter()
            .any(|name| fold(name.as_str()) == fold(&ident.name))
    }

    /// Looks up an object by its id, if the caller may see it.
    pub fn visible_by_id(&self, id: ObjectId) -> Option<Object<'a>> {
        self.snapshot.object(id).filter(|object| self.sees(*object))
    }

    /// The container that an object is in. A dropped dataset may have outlived its schema.
    pub fn parent(&self, object: impl Into<Object<'a>>) -> Option<&'a Arc<Container>> {
        self.snapshot
            .container(object.into().parent())
            .filter(|parent| parent.workspace == self.workspace.id)
    }

    /// The object that has these names under the root, whether or not the caller may see it.
    pub(crate) fn resolve<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Option<Object<'a>> {
        let mut found = Object::Container(self.root);
        for name in names {
            let Object::Container(parent) = found else {
                return None;
            };
            found = self.child(parent, name)?;
        }
        Some(found)
    }

    /// The object that has this name in `parent`, whether or not the caller may see it. A shared
    /// table is found only through a schema that the caller may see.
    pub(crate) fn child(&self, parent: &Arc<Container>, name: &str) -> Option<Object<'a>> {
        if let Some(child) = self.holder_of(parent, name) {
            return Some(child);
        }

        let share = self.snapshot.share_at(parent.id)?;
        // The same table may be visible through another share, which gives no right to this one.
        if !self.sees(parent.into()) {
            return None;
        }
        self.last_received.set(parent.id);
        self.snapshot
            .shared_table(share, name)
            .filter(|table| self.keeps_in_place(*table))
    }

    /// Returns `found` if the caller may see it. Otherwise the caller gets the same `None` for a
    /// hidden object as for a missing one, and the audit records which it was.
    pub(super) fn if_visible(
        &self,
        found: Option<Object<'a>>,
        names: impl FnOnce() -> Vec<String>,
    ) -> Result<Option<Object<'a>>> {
        let Some(object) = found else {
            self.record_missing(&names());
            return Ok(None);
        };
        if self.sees(object) {
            return Ok(Some(object));
        }

        if let Some(refusal) = self.executor_refusal_to_show(object) {
            self.record_on(object, None, AccessOutcome::Denied);
            return Err(refusal);
        }
        self.record_on(object, None, AccessOutcome::Hidden);
        Ok(None)
    }

    /// If these are the names of a visible catalog's `information_schema`, returns them as the
    /// mount spells them.
    ///
    /// That schema is in no listing of namespaces, since DuckDB has its own of that name.
    pub fn information_schema(&self, names: &[String]) -> Option<Vec<String>> {
        let (last, parent) = names.split_last()?;
        if fold(last) != Container::INFORMATION_SCHEMA || self.mount.is_some() {
            return None;
        }
        let catalog = self.container(parent).ok()?;
        if catalog.level != Level::Catalog {
            return None;
        }

        self.audit_read(catalog);
        let mut names = self.mount_path(catalog.into());
        names.push(Container::INFORMATION_SCHEMA.to_owned());
        Some(names)
    }

    /// Adds a hint on how to write the namespace to the error for a missing name, if the client has
    /// joined two levels with a dot, or has repeated the catalog that it mounts. The hint only ever
    /// names a schema that the caller may see.
    fn with_namespace_hint(&self, missing: Error, namespace: &[String]) -> Error {
        let levels = match namespace {
            [joined] => joined.split_once('.'),
            [catalog, schema] => Some((&**catalog, &**schema)),
            _ => None,
        };
        let Some((catalog, schema)) = levels else {
            return missing;
        };

        let is_visible_container = |found: Option<Object<'_>>| {
            found.is_some_and(|found| matches!(found, Object::Container(_)) && self.sees(found))
        };
        if is_visible_container(self.resolve(namespace.iter().map(String::as_str))) {
            return missing;
        }

        let hint = match self.root.level {
            Level::Workspace if is_visible_container(self.resolve([catalog, schema])) => format!(
                "The namespace was sent as one level, and has two: [{catalog:?}, {schema:?}]. \
                 Have the client send both, or set its warehouse to \"{}/{catalog}\" and use the \
                 namespace {schema:?}",
                self.workspace.name
            ),
            Level::Catalog
                if fold(catalog) == fold(self.root.name.as_str())
                    && is_visible_container(self.resolve([schema])) =>
            {
                format!(
                    "This warehouse is the catalog {catalog:?} already, so the namespace is just \
                     {schema:?}"
                )
            }
            _ => return missing,
        };
        missing.kind.with(format!("{}. {hint}", missing.message))
    }
}
