//! Lists what a caller may see, and finds dropped and staged datasets, which hold no name.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use uuid::Uuid;

use super::predicate;
use super::view::Access;
use crate::audit::AccessOutcome;
use crate::catalog::{
    Container, Dataset, Dropped, Ident, Kind, Level, Lifecycle, Location, Name, Object, ObjectId,
};
use crate::error::{Error, ErrorKind, Result};
use crate::grants::Privilege;
use crate::operations::target_name;
use crate::resources::Resource;
use crate::time::Millis;

impl<'a> Access<'a> {
    /// The children of a container that the caller may see, in the order of their names' keys,
    /// starting past the key `after`.
    pub fn children<'s>(
        &'s self,
        parent: &'a Arc<Container>,
        after: Option<&'a str>,
    ) -> Box<dyn Iterator<Item = Object<'a>> + 's> {
        if self.mount.is_some() && self.snapshot.share_at(parent.id).is_none() {
            return Box::new(
                self.mounted_children(parent, after)
                    .filter(|child| self.sees(*child)),
            );
        }
        let children = self.children_by_grants(parent, after);
        if self.is_executor() || self.caller.executor.is_some() {
            Box::new(children.filter(|child| self.sees(*child)))
        } else {
            children
        }
    }

    /// Like [`Self::children`], but may include some that an executor's operations hide.
    fn children_by_grants<'s>(
        &'s self,
        parent: &'a Arc<Container>,
        after: Option<&'a str>,
    ) -> Box<dyn Iterator<Item = Object<'a>> + 's> {
        let inherited = self.held(parent);
        let browses_parent = inherited.has(Privilege::Browse);

        if browses_parent && let Some(share) = self.snapshot.share_at(parent.id) {
            self.last_received.set(parent.id);
            let tables = self.snapshot.shared_tables(share, after);
            return Box::new(tables.filter(|table| self.keeps_in_place(*table)));
        }
        if !browses_parent && parent.level == Level::Schema {
            return Box::new(self.children_held(parent, after));
        }

        // Privileges on the parent reach its children, so with `BROWSE` a child needs no look-up of
        // its own.
        let is_visible = move |child: &Object<'a>| {
            let reaching = inherited & predicate::ceiling(self.snapshot, &self.caller, *child);
            predicate::is_visible_with(self.snapshot, &self.caller, *child, reaching)
                || self.sees(*child)
        };
        Box::new(self.snapshot.children(parent, after).filter(is_visible))
    }

    /// The visible children of a schema that the caller may not browse. A schema may be huge, so
    /// this starts from what the caller owns, has a grant on, or has as an operation's target.
    fn children_held(
        &self,
        schema: &'a Arc<Container>,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = Object<'a>> {
        let held = predicate::principals(&self.caller)
            .flat_map(|principal| self.snapshot.holdings(principal, schema.into()))
            .filter_map(|[_, _, id]| self.snapshot.object(id));
        let targets = self
            .snapshot
            .targets_of(self.caller.id)
            .filter_map(|target| self.snapshot.child(schema, target_name(target)));
        let by_key: BTreeMap<_, _> = held
            .chain(targets)
            .map(|child| (child.name().key(), child))
            .collect();

        by_key
            .into_iter()
            .filter(move |(key, _)| after.is_none_or(|after| key.as_str() > after))
            .map(|(_, child)| child)
            .filter(|child| self.sees(*child))
    }

    /// The children of a container that the caller may see and whose names' keys pass `test`.
    pub fn children_where<'s>(
        &'s self,
        parent: &'a Arc<Container>,
        test: impl Fn(&str) -> bool + 's,
    ) -> Box<dyn Iterator<Item = Object<'a>> + 's> {
        let browses_parent = self.held(parent).has(Privilege::Browse);
        if browses_parent && self.snapshot.share_at(parent.id).is_none() {
            let matching = self.snapshot.children_where(parent, test);
            return Box::new(matching.filter(|child| self.sees(*child)));
        }

        let visible = self.children(parent, None);
        Box::new(visible.filter(move |child| test(child.name().key().as_str())))
    }

    /// The volumes, credentials, external locations and connections that pass a test, and that the
    /// caller may browse.
    pub fn resources_where(
        &self,
        test: impl Fn(&Resource) -> bool,
    ) -> impl Iterator<Item = &'a Arc<Resource>> {
        self.snapshot
            .resources()
            .filter(move |resource| test(resource) && self.held(*resource).has(Privilege::Browse))
    }

    /// The dropped datasets that the caller manages.
    pub fn dropped_datasets(&self) -> impl Iterator<Item = (&'a Arc<Dataset>, &'a Dropped)> {
        let unsettled = self
            .snapshot
            .datasets_by_due_time()
            .map(|(_, dataset)| dataset);
        let dropped =
            unsettled.filter_map(|dataset| Some((dataset, dataset.lifecycle.as_dropped()?)));
        dropped.filter(|(dataset, _)| {
            dataset.branch.is_none() && self.held(*dataset).has(Privilege::Manage)
        })
    }

    /// Looks up a dropped dataset by id. It is visible only to its managers.
    pub fn dropped_by_id(&self, id: ObjectId) -> Result<&'a Arc<Dataset>> {
        if let Some(dataset) = self.snapshot.dataset(id)
            && dataset.lifecycle.as_dropped().is_some()
            && dataset.workspace == self.workspace.id
            && dataset.branch.is_none()
            && self.require(dataset, Privilege::Manage).is_ok()
        {
            return Ok(dataset);
        }
        Err(ErrorKind::NotFound.with(format!("No dropped dataset has the id {}", id.0)))
    }

    /// Looks up a dataset by id. `None` if it has been dropped. One that the caller may not see is
    /// refused, without its name.
    pub fn live_dataset(&self, id: ObjectId) -> Result<Option<&'a Arc<Dataset>>> {
        let found = self.snapshot.dataset(id);
        match found.filter(|dataset| dataset.lifecycle.holds_name()) {
            Some(own) if own.branch.is_some() => Err(ErrorKind::Conflict.with(
                "This concerns a table that only a branch has. Drop it there, or drop the branch",
            )),
            Some(hidden) if !self.sees(hidden.into()) => Err(self.hidden_dataset_error(hidden)),
            found => Ok(found),
        }
    }

    /// Records and returns the refusal of a change that concerns a dataset which the caller may not
    /// see. The error does not name the dataset.
    pub fn hidden_dataset_error(&self, hidden: &Arc<Dataset>) -> Error {
        self.record_decision(
            self.subject(hidden.into()),
            None,
            AccessOutcome::Hidden,
            None,
        );
        Error::forbidden(format!(
            "This concerns a table that {} may not see",
            self.caller.name
        ))
    }

    /// The dropped dataset in whose locations a file lies, if the caller manages it.
    pub fn dropped_containing(&self, file: &Location, kind: Kind) -> Option<&'a Arc<Dataset>> {
        let mut holders = self.snapshot.usable_claimants_of(file);
        holders.find(|old| {
            old.lifecycle.as_dropped().is_some()
                && old.branch.is_none()
                && old.kind == kind
                && self.manages(old.id)
        })
    }

    /// The create that the caller has staged under this table UUID.
    pub fn own_stage(&self, table: Uuid) -> Option<&'a Arc<Dataset>> {
        let stage = self.snapshot.stage(table)?;
        self.staged_by_caller_at(stage).map(|_| stage)
    }

    /// The creates that the caller has staged under this name, the latest first.
    pub fn own_stages(&self, schema: &Container, name: &Name) -> Vec<&'a Arc<Dataset>> {
        let is_match = |stage: &&Arc<Dataset>| {
            stage.schema == schema.id
                && self.staged_by_caller_at(stage).is_some()
                && stage.name.key() == name.key()
        };
        let mut stages: Vec<_> = self.snapshot.stages().filter(is_match).collect();
        stages.sort_by_key(|stage| Reverse(self.staged_by_caller_at(stage)));
        stages
    }

    /// When the caller staged a dataset. `None` if it is not one of the caller's stages.
    fn staged_by_caller_at(&self, dataset: &Dataset) -> Option<Millis> {
        match &dataset.lifecycle {
            Lifecycle::Staged(stage)
                if stage.by == self.caller.id
                    && dataset.branch == self.mounted_branch().map(|branch| branch.id) =>
            {
                Some(stage.since)
            }
            _ => None,
        }
    }

    /// Whether the caller has a create under way with this name.
    pub fn has_staged(&self, ident: &Ident) -> bool {
        let Some(schema) = self.resolve(ident.namespace.iter().map(String::as_str)) else {
            return false;
        };
        self.snapshot.datasets_by_due_time().any(|(_, dataset)| {
            dataset.lifecycle.creator() == Some(self.caller.id)
                && dataset.schema == schema.id()
                && dataset.name.as_str() == ident.name
        })
    }
}
