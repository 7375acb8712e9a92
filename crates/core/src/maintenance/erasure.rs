//! Which datasets an erasure reaches, and what its filter means in each.

use std::sync::Arc;

use crate::access::{Access, Permit};
use crate::catalog::{Dataset, Kind, LeftBy, Object, ObjectId, ObjectKind};
use crate::error::{Error, ErrorKind, Result};
use crate::filter::{Filter, Predicate};
use crate::grants::{Privilege, Privileges};
use crate::protocol::columns::Field;
use crate::protocol::table_state::TableState;

/// A table, or what is left of one, that an erasure must account for.
pub struct ErasureTarget {
    pub permit: Permit,
    /// Why the caller may not erase in it.
    pub refusal: Option<Error>,
}

impl<'a> Access<'a> {
    /// Requires the privileges for an erasure at an object.
    pub fn require_erasable(&self, object: Object<'a>) -> Result<()> {
        self.require(object, Privilege::Manage)?;
        self.require(object, Privilege::WriteData)?;
        if object.kind() != ObjectKind::Table && !matches!(object, Object::Container(_)) {
            return Err(Error::bad_request(format!(
                "The {} has no rows to erase. Name a table, a schema, a catalog or the workspace",
                self.describe(object)
            )));
        }
        Ok(())
    }

    /// The tables at or below an object in every state, and their remains. For a table, those are
    /// also the dropped ones with its name, and its `predecessors` in rebuilds.
    pub fn erasure_targets(
        &self,
        on: ObjectId,
        predecessors: &[ObjectId],
    ) -> Result<Vec<ErasureTarget>> {
        let object = self
            .snapshot
            .object(on)
            .ok_or_else(|| ErrorKind::NotFound.with("Its object is gone"))?;
        let is_reached = |dataset: &&Arc<Dataset>| {
            let remains = dataset.lifecycle.as_remains();
            let id = remains.map_or(dataset.id, |remains| remains.of);
            let has_its_name = matches!(object, Object::Dataset(table) if table.schema == dataset.schema && table.name.key() == dataset.name.key());
            let is_below = Object::from(*dataset)
                .ancestry()
                .any(|above| above == object.id());
            let may_have_rows = dataset.kind == Kind::Table
                && !dataset.locations.is_empty()
                && dataset.lifecycle.as_copy().is_none()
                && remains.is_none_or(|remains| remains.left_by != LeftBy::Volume);
            may_have_rows && (is_below || has_its_name || predecessors.contains(&id))
        };
        let target = |dataset: &Arc<Dataset>| ErasureTarget {
            permit: self.permit_with(dataset, Privileges::NONE),
            refusal: self.require_erasable_dataset(dataset).err(),
        };
        let mut targets: Vec<_> = self
            .snapshot
            .datasets()
            .filter(is_reached)
            .map(target)
            .collect();
        targets.sort_by_cached_key(|target| (target.permit.path(), target.permit.dataset().id));
        Ok(targets)
    }

    fn require_erasable_dataset(&self, dataset: &Arc<Dataset>) -> Result<()> {
        let held = self.held(dataset);
        if self.is_restricted(dataset) {
            return Err(self.refusal_of_restricted(dataset));
        }
        if held.has(Privilege::Manage) && held.has(Privilege::WriteData) {
            return Ok(());
        }
        Err(Error::forbidden(format!(
            "{} lacks MANAGE or TABLE_WRITE_DATA on it",
            self.caller.name
        )))
    }
}

impl Filter {
    /// Binds it for an erasure. A name means the column that has it, or else the one that had it
    /// last, since a dropped column's values are still in the files.
    pub fn bind_in_history(&self, table: &TableState) -> Result<Option<Predicate>> {
        let schemas: Vec<_> = table
            .layout
            .columns_by_age()
            .into_iter()
            .map(Field::all_in)
            .collect();
        self.bind(|name| {
            let id = schemas
                .iter()
                .find_map(|fields| Field::named(fields, name))?
                .id;
            schemas.iter().flatten().find(|field| field.id == id)
        })
    }
}
