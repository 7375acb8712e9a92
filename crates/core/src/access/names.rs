//! Checks whether a name is free, without revealing objects that the caller may not see.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::view::Access;
use crate::catalog::{Container, Dataset, Kind, Name, Object, ObjectId, ObjectKind, fold};
use crate::error::{Error, ErrorKind, Result};
use crate::feed::Place;
use crate::rebuilds::FormerNames;
use crate::restrictions::Arrival;
use crate::snapshot::RecordWrite;

/// The object that has a name, as far as the caller may know.
#[derive(Clone, Copy)]
pub enum NameHolder<'a> {
    Visible(Object<'a>),
    Hidden,
}

/// The error of a create whose name is taken by an object that the caller may see.
pub struct NameTaken {
    pub by: ObjectKind,
    pub refusal: Error,
}

impl From<NameTaken> for Error {
    fn from(name_taken: NameTaken) -> Self {
        name_taken.refusal
    }
}

impl<'a> Access<'a> {
    /// The object that has this name in `parent`, unless it is the object `own`.
    pub fn name_holder(
        &self,
        parent: &Container,
        name: &str,
        own: Option<ObjectId>,
    ) -> Option<NameHolder<'a>> {
        let holder = self.holder_of(parent, name)?;
        if Some(holder.id()) == own {
            None
        } else if self.sees(holder) {
            Some(NameHolder::Visible(holder))
        } else {
            Some(NameHolder::Hidden)
        }
    }

    /// The writes that store a container, which may be new or have another name now.
    pub fn writes_to_store_container(&self, next: Container, arrival: Arrival) -> Vec<RecordWrite> {
        self.snapshot.writes_to_store_container(next, arrival)
    }

    /// The writes that store an undropped dataset under a name. It does not succeed any table that
    /// had the name. `names` are those of the dropped and the [protected](Self::protected_tables) tables.
    pub fn writes_to_undrop(&self, restored: Dataset, names: &FormerNames) -> Vec<RecordWrite> {
        let replacements = names.replacements(self.snapshot);
        let followers = self
            .protected_tables()
            .filter(|table| replacements.replaced_by(table.id()).contains(&restored.id));
        let mut writes = self
            .snapshot
            .writes_to_protect_undropped(&restored, followers);
        writes.extend(self.snapshot.writes_to_protect_elsewhere(&restored));
        writes.extend(self.snapshot.writes_to_take_name(restored, None, |_| false));
        writes
    }

    /// The ids of the dropped datasets that once had the name `path` and that the caller manages.
    /// `former` lists the candidates, each with a place that it had.
    pub fn dropped_once_named(
        &self,
        path: &[String],
        former: &[(ObjectId, Place)],
    ) -> BTreeSet<ObjectId> {
        let mut found = BTreeSet::new();
        let Some((name, namespace)) = path.split_last() else {
            return found;
        };
        let Some(schema) = self.resolve(namespace.iter().map(String::as_str)) else {
            return found;
        };

        for (id, place) in former {
            let had_name = place.schema == schema.id() && fold(place.name()) == fold(name);
            if had_name
                && let Some(dataset) = self.snapshot.dataset(*id)
                && !dataset.lifecycle.is_live()
                && self.manages(*id)
            {
                found.insert(*id);
            }
        }
        found
    }

    /// Whether a container has no children: visible, hidden or on a branch.
    pub fn is_empty(&self, container: &Container) -> bool {
        self.snapshot.children(container, None).next().is_none()
            && self.branch_using(container).is_none()
    }

    /// The dataset of this kind and name, if the caller may see it.
    pub fn visible_dataset_in(
        &self,
        schema: &Container,
        name: &str,
        kind: Kind,
    ) -> Option<&'a Arc<Dataset>> {
        match self.name_holder(schema, name, None)? {
            NameHolder::Visible(Object::Dataset(dataset)) if dataset.kind == kind => Some(dataset),
            _ => None,
        }
    }

    /// The declared dataset that a create of this name would fill.
    pub fn declared(&self, schema: &Container, name: &str, kind: Kind) -> Option<&'a Arc<Dataset>> {
        self.visible_dataset_in(schema, name, kind)
            .filter(|dataset| dataset.lifecycle.is_declared())
    }

    /// Refuses with 409 if the name is taken by something that the caller may see. This comes
    /// before any 403, so that create-if-missing works for a caller who may not create.
    pub fn refuse_visibly_taken(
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
            refusal: self.name_taken(schema, name, &what),
        })
    }

    /// Refuses a new dataset with 409 if anything has the name, without saying what.
    pub fn refuse_taken(&self, schema: &Arc<Container>, name: &str, kind: Kind) -> Result<()> {
        match self.holder_of(schema, name) {
            Some(_) => Err(self.name_taken(schema, name, kind.title())),
            None => Ok(()),
        }
    }

    /// Refuses any other new or renamed object with 409 if a sibling has its name, without saying
    /// what.
    pub fn refuse_duplicate_name(
        &self,
        parent: ObjectId,
        name: &Name,
        own: ObjectId,
    ) -> Result<()> {
        if let Some(parent) = self.snapshot.container(parent)
            && self.name_holder(parent, name.as_str(), Some(own)).is_some()
        {
            let message = format!("An object of this name already exists: {name}");
            return Err(ErrorKind::AlreadyExists.with(message));
        }
        Ok(())
    }

    /// The error for a name that is taken. `holder` begins the message.
    fn name_taken(&self, schema: &Arc<Container>, name: &str, holder: &str) -> Error {
        let namespace = self.mount_path(schema.into()).join(".");
        ErrorKind::AlreadyExists.with(format!("{holder} already exists: {namespace}.{name}"))
    }
}
