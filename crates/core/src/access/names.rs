//! Whether a name is free, said without showing what the caller may not see.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::view::Access;
use crate::catalog::{Container, Dataset, Kind, Level, Name, Object, ObjectId, ObjectKind, fold};
use crate::error::{Error, ErrorKind, Result};
use crate::feed::Place;
use crate::snapshot::RecordWrite;

/// What has a name.
#[derive(Clone, Copy)]
pub enum Holder<'a> {
    Visible(Object<'a>),
    Hidden,
}

/// A create found its name taken by something that the caller may see.
pub struct NameTaken {
    pub by: ObjectKind,
    pub refusal: Error,
}

impl From<NameTaken> for Error {
    fn from(taken: NameTaken) -> Self {
        taken.refusal
    }
}

impl<'a> Access<'a> {
    /// What has this name in `parent`, other than the object `own`.
    pub fn holder(
        &self,
        parent: &Container,
        name: &str,
        own: Option<ObjectId>,
    ) -> Option<Holder<'a>> {
        let holder = self
            .snapshot
            .child(parent, name)
            .filter(|holder| Some(holder.id()) != own)?;
        Some(if self.sees(holder) {
            Holder::Visible(holder)
        } else {
            Holder::Hidden
        })
    }

    /// The changes that store a dataset which comes back under a name. It succeeds no one there.
    pub fn undropping(&self, restored: Dataset) -> Vec<RecordWrite> {
        self.snapshot.taking_name(restored, None, |_| false)
    }

    /// Those of some datasets that had this name, are dropped now, and that the caller manages.
    pub fn dropped_once_named(
        &self,
        path: &[String],
        former: &[(ObjectId, Place)],
    ) -> BTreeSet<ObjectId> {
        let Some((name, schema)) = path.split_last() else {
            return BTreeSet::new();
        };
        let schema = self
            .resolve(schema.iter().map(String::as_str))
            .map(Object::id);
        let is_dropped = |id| {
            self.snapshot
                .dataset(id)
                .is_some_and(|one| !one.lifecycle.is_live())
        };
        let named = former
            .iter()
            .filter(|(_, place)| Some(place.schema) == schema && fold(place.name()) == fold(name));
        named
            .map(|(id, _)| *id)
            .filter(|id| is_dropped(*id) && self.manages(*id))
            .collect()
    }

    /// Whether a container holds nothing at all, seen or not.
    pub fn is_empty(&self, container: &Container) -> bool {
        self.snapshot.children(container, None).next().is_none()
    }

    /// The dataset of this kind and name, if the caller may see it.
    pub fn existing(&self, schema: &Container, name: &str, kind: Kind) -> Option<&'a Arc<Dataset>> {
        match self.holder(schema, name, None)? {
            Holder::Visible(Object::Dataset(dataset)) if dataset.kind == kind => Some(dataset),
            _ => None,
        }
    }

    /// The declared dataset that a create of this name would fill.
    pub fn declared(&self, schema: &Container, name: &str, kind: Kind) -> Option<&'a Arc<Dataset>> {
        self.existing(schema, name, kind)
            .filter(|dataset| dataset.lifecycle.is_declared())
    }

    /// Refuses with 409 if the name is taken by something that the caller may see. This comes before any 403,
    /// so that create-if-missing works for a caller who may not create.
    pub fn refuse_visible(
        &self,
        schema: &Arc<Container>,
        name: &str,
        kind: Kind,
    ) -> Result<(), NameTaken> {
        let Some(holder) = self.child(schema, name).filter(|holder| self.sees(*holder)) else {
            return Ok(());
        };
        self.audit_read(holder);
        let what = match holder {
            Object::Dataset(holder) if holder.kind == kind => kind.title().to_owned(),
            Object::Dataset(holder) => format!("{} with same name", holder.kind.title()),
            _ => "Volume with same name".to_owned(),
        };
        Err(NameTaken {
            by: holder.kind(),
            refusal: self.taken(schema, name, &what),
        })
    }

    /// Refuses a new dataset with 409 if anything has the name, without saying what.
    pub fn refuse_taken(&self, schema: &Arc<Container>, name: &str, kind: Kind) -> Result<()> {
        self.snapshot
            .child(schema, name)
            .map_or(Ok(()), |_| Err(self.taken(schema, name, kind.title())))
    }

    /// Refuses any other new or renamed object with 409 if a sibling has its name, without saying what.
    pub fn refuse_sibling(&self, parent: ObjectId, name: &Name, own: ObjectId) -> Result<()> {
        match self
            .snapshot
            .container(parent)
            .and_then(|parent| self.holder(parent, name.as_str(), Some(own)))
        {
            Some(_) => Err(ErrorKind::AlreadyExists
                .with(format!("An object of this name already exists: {name}"))),
            None => Ok(()),
        }
    }

    fn taken(&self, schema: &Arc<Container>, name: &str, holder: &str) -> Error {
        let namespace = self.names(schema.into()).join(".");
        ErrorKind::AlreadyExists.with(format!("{holder} already exists: {namespace}.{name}"))
    }

    /// If these names are those of a visible catalog's `information_schema`, its names as the mount spells them.
    /// It is in no listing of namespaces, since DuckDB has a schema of that name of its own.
    pub fn information_schema(&self, names: &[String]) -> Option<Vec<String>> {
        let (_, parent) = names
            .split_last()
            .filter(|(last, _)| fold(last) == Container::INFORMATION_SCHEMA)?;
        let catalog = self
            .container(parent)
            .ok()
            .filter(|container| container.level == Level::Catalog)?;
        self.audit_read(catalog);
        Some(
            self.names(catalog.into())
                .into_iter()
                .chain([Container::INFORMATION_SCHEMA.to_owned()])
                .collect(),
        )
    }

    /// Adds to the error for a missing name how its namespace is written, if the client has joined two levels with a
    /// dot, or has named the catalog that it mounts. It speaks only of a schema that the caller may see.
    pub(crate) fn with_namespace_hint(&self, missing: Error, namespace: &[String]) -> Error {
        let levels = match namespace {
            [joined] => joined.split_once('.'),
            [catalog, schema] => Some((&**catalog, &**schema)),
            _ => None,
        };
        let Some((catalog, schema)) = levels else {
            return missing;
        };
        let is_seen = |found: Option<Object<'_>>| {
            found.is_some_and(|found| matches!(found, Object::Container(_)) && self.sees(found))
        };
        if is_seen(self.resolve(namespace.iter().map(String::as_str))) {
            return missing;
        }
        let hint = match self.root.level {
            Level::Workspace if is_seen(self.resolve([catalog, schema])) => format!(
                "The namespace was sent as one level, and has two: [{catalog:?}, {schema:?}]. Have the client send \
                 both, or set its warehouse to \"{}/{catalog}\" and use the namespace {schema:?}",
                self.workspace.name
            ),
            Level::Catalog
                if fold(catalog) == fold(self.root.name.as_str())
                    && is_seen(self.resolve([schema])) =>
            {
                format!(
                    "This warehouse is the catalog {catalog:?} already, so the namespace is just {schema:?}"
                )
            }
            _ => return missing,
        };
        missing.kind.with(format!("{}. {hint}", missing.message))
    }
}
