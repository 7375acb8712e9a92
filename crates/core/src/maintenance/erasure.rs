//! Which datasets an erasure reaches, and what its filter means in each.

use std::sync::Arc;

use crate::access::{Access, Permit};
use crate::catalog::{Dataset, Kind, LeftBy, Object, ObjectId, ObjectKind};
use crate::error::{Error, ErrorKind, Result};
use crate::filter::{Filter, Predicate};
use crate::grants::{Privilege, Privileges};
use crate::mounts::Spot;
use crate::protocol::columns::Field;
use crate::protocol::table_state::TableState;
use crate::rebuilds::FormerNames;

/// A table, or what is left of one, that an erasure must account for.
pub struct ErasureTarget {
    pub permit: Permit,
    /// Why the caller may not erase in it.
    pub refusal: Option<Error>,
}

fn may_have_rows(dataset: &Dataset) -> bool {
    let remains = dataset.lifecycle.as_remains();
    dataset.kind == Kind::Table
        && !dataset.locations.is_empty()
        && dataset.lifecycle.as_copy().is_none()
        && remains.is_none_or(|remains| remains.left_by != LeftBy::Volume)
}

/// The id of a table, or for remains, of the one that left them.
fn table_of(dataset: &Dataset) -> ObjectId {
    let remains = dataset.lifecycle.as_remains();
    remains.map_or(dataset.id, |remains| remains.of)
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

    /// The tables whose former names say what an erasure at an object reaches: those that have no
    /// name any more, and the object itself.
    pub fn erasure_candidates(&self, on: ObjectId) -> Vec<ObjectId> {
        let is_gone = |one: &&Arc<Dataset>| {
            one.workspace == self.workspace.id && may_have_rows(one) && !one.lifecycle.holds_name()
        };
        let gone = self.snapshot.datasets().filter(is_gone);
        gone.map(|one| table_of(one)).chain([on]).collect()
    }

    /// The tables at or below an object in every state, and their remains. For a table, those are
    /// also its `predecessors` in rebuilds, the candidates that it has replaced by their `names`, and
    /// what replaces it on a branch.
    pub fn erasure_targets(
        &self,
        on: ObjectId,
        predecessors: &[ObjectId],
        names: &FormerNames,
    ) -> Result<Vec<ErasureTarget>> {
        let object = self
            .snapshot
            .object(on)
            .ok_or_else(|| ErrorKind::NotFound.with("Its object is gone"))?;
        let path = self.snapshot.path(object);
        let was_below = |dataset: &Dataset| {
            self.snapshot.container(dataset.schema).is_none()
                && names.ended_below(table_of(dataset), dataset, &path)
        };
        let replacements = names.replacements(self.snapshot);
        let mut replaced = replacements.replaced_by(on);
        replaced.extend(predecessors);
        if matches!(object, Object::Dataset(_)) {
            let namesakes = self.snapshot.datasets().filter(|one| was_below(one));
            replaced.extend(namesakes.flat_map(|one| replacements.replaced_by(table_of(one))));
        }
        let replaces_it_on_branch = |dataset: &Dataset| {
            let spot = Spot::of(dataset);
            dataset.branch.is_some_and(|branch| {
                let mut displaced = self.snapshot.displaced_on(branch, &spot);
                displaced.any(|old| old.id == on || replaced.contains(&old.id))
            })
        };
        let is_reached = |dataset: &&Arc<Dataset>| {
            let has_its_name = matches!(object, Object::Dataset(table) if table.schema == dataset.schema && table.name.key() == dataset.name.key());
            let is_below = Object::from(*dataset)
                .ancestry()
                .any(|above| above == object.id());
            may_have_rows(dataset)
                && (is_below
                    || was_below(dataset)
                    || has_its_name
                    || replaced.contains(&table_of(dataset))
                    || replaces_it_on_branch(dataset))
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
