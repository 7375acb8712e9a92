//! Listings and look-ups that are not by name.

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
use crate::resources::Resource;

impl<'a> Access<'a> {
    /// What the caller may see in a container, in the order of the names' keys, starting past `after`.
    pub fn children<'s>(
        &'s self,
        parent: &'a Arc<Container>,
        after: Option<&'a str>,
    ) -> Box<dyn Iterator<Item = Object<'a>> + 's> {
        if self.is_executor() {
            return Box::new(
                self.children_by_grants(parent, after)
                    .filter(|child| self.sees(*child)),
            );
        }
        self.children_by_grants(parent, after)
    }

    /// Like [`Self::children`], but an executor's operations may hide some of these.
    fn children_by_grants<'s>(
        &'s self,
        parent: &'a Arc<Container>,
        after: Option<&'a str>,
    ) -> Box<dyn Iterator<Item = Object<'a>> + 's> {
        let inherited = self.held(parent);
        if let Some(share) = self
            .snapshot
            .share_at(parent.id)
            .filter(|_| inherited.has(Privilege::Browse))
        {
            self.last_received.set(parent.id);
            return self.snapshot.shared_tables(share, after);
        }
        if inherited.has(Privilege::Browse) || parent.level != Level::Schema {
            // What is held on the parent reaches its children, so with BROWSE they need no look-up of their own.
            let shows = move |child: &Object<'a>| {
                let reaching = inherited & predicate::ceiling(self.snapshot, &self.caller, *child);
                predicate::shows(self.snapshot, &self.caller, *child, reaching) || self.sees(*child)
            };
            return Box::new(self.snapshot.children(parent, after).filter(shows));
        }
        // A schema may be huge, so begin with what the caller owns or has a grant on.
        let held = predicate::principals(&self.caller)
            .flat_map(|principal| self.snapshot.holdings(principal, parent.into()))
            .filter_map(|[_, _, id]| self.snapshot.object(id));
        let being_written = self
            .snapshot
            .targets_of(self.caller.id)
            .filter_map(|target| self.snapshot.child(parent, target.rsplit('\u{1f}').next()?));
        let sorted: BTreeMap<_, _> = held
            .chain(being_written)
            .map(|child| (child.name().key(), child))
            .collect();
        let rest = sorted
            .into_iter()
            .filter(move |(key, _)| after.is_none_or(|after| key.as_str() > after));
        Box::new(
            rest.map(|(_, child)| child)
                .filter(|child| self.sees(*child)),
        )
    }

    /// What the caller may see in a container, of those whose names' keys pass a test.
    pub fn children_where<'s>(
        &'s self,
        parent: &'a Arc<Container>,
        test: impl Fn(&str) -> bool + 's,
    ) -> Box<dyn Iterator<Item = Object<'a>> + 's> {
        if self.held(parent).has(Privilege::Browse) && self.snapshot.share_at(parent.id).is_none() {
            return Box::new(
                self.snapshot
                    .children_where(parent, test)
                    .filter(|child| self.sees(*child)),
            );
        }
        Box::new(
            self.children(parent, None)
                .filter(move |child| test(child.name().key().as_str())),
        )
    }

    /// The volumes, credentials, external locations and connections that pass a test, and that the caller may browse.
    pub fn resources_where(
        &self,
        test: impl Fn(&Resource) -> bool,
    ) -> impl Iterator<Item = &'a Arc<Resource>> {
        self.snapshot
            .resources()
            .filter(move |resource| test(resource) && self.held(*resource).has(Privilege::Browse))
    }

    /// The dropped datasets that the caller manages.
    pub fn dropped(&self) -> impl Iterator<Item = (&'a Arc<Dataset>, &'a Dropped)> {
        let unsettled = self.snapshot.unsettled().map(|(_, dataset)| dataset);
        let dropped =
            unsettled.filter_map(|dataset| Some((dataset, dataset.lifecycle.as_dropped()?)));
        dropped.filter(|(dataset, _)| self.held(*dataset).has(Privilege::Manage))
    }

    /// A dropped dataset, which exists only for those who manage it.
    pub fn dropped_by_id(&self, id: ObjectId) -> Result<&'a Arc<Dataset>> {
        let found = self
            .snapshot
            .dataset(id)
            .filter(|dataset| dataset.lifecycle.as_dropped().is_some());
        let managed = found.filter(|dataset| {
            dataset.workspace == self.workspace.id
                && self.require(*dataset, Privilege::Manage).is_ok()
        });
        managed.ok_or_else(|| {
            ErrorKind::NotFound.with(format!("No dropped dataset has the id {}", id.0))
        })
    }

    /// A dataset by its id, or `None` if it has been dropped. One that the caller may not see is refused without its name.
    pub fn live_dataset(&self, id: ObjectId) -> Result<Option<&'a Arc<Dataset>>> {
        match self
            .snapshot
            .dataset(id)
            .filter(|dataset| dataset.lifecycle.holds_name())
        {
            Some(hidden) if !self.sees(hidden.into()) => Err(self.hidden_dataset(hidden)),
            found => Ok(found),
        }
    }

    /// The refusal of a change to a dataset that the caller may not see, and so has not named.
    pub(crate) fn hidden_dataset(&self, hidden: &Arc<Dataset>) -> Error {
        self.note(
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
    pub fn dropped_around(&self, file: &Location, kind: Kind) -> Option<&'a Arc<Dataset>> {
        let mut holders = self.snapshot.holders_of(file);
        holders.find(|old| {
            old.lifecycle.as_dropped().is_some() && old.kind == kind && self.manages(old.id)
        })
    }

    /// The create that the caller has staged under this table UUID.
    pub fn own_stage(&self, table: Uuid) -> Option<&'a Arc<Dataset>> {
        let is_own = |dataset: &&Arc<Dataset>| matches!(&dataset.lifecycle, Lifecycle::Staged(stage) if stage.by == self.caller.id);
        self.snapshot.stage(table).filter(is_own)
    }

    /// The creates that the caller has staged under this name, the latest first.
    pub fn own_stages(&self, schema: &Container, name: &Name) -> Vec<&'a Arc<Dataset>> {
        let began = |dataset: &Dataset| match &dataset.lifecycle {
            Lifecycle::Staged(stage) if stage.by == self.caller.id => Some(stage.since),
            _ => None,
        };
        let is_it = |one: &&Arc<Dataset>| {
            one.schema == schema.id && began(one).is_some() && one.name.key() == name.key()
        };
        let mut stages: Vec<_> = self.snapshot.stages().filter(is_it).collect();
        stages.sort_by_key(|one| std::cmp::Reverse(began(one)));
        stages
    }

    /// Whether the caller has a create under way with this name.
    pub fn has_staged(&self, ident: &Ident) -> bool {
        let schema = self
            .resolve(ident.namespace.iter().map(String::as_str))
            .map(Object::id);
        self.snapshot.unsettled().any(|(_, dataset)| {
            dataset.lifecycle.creator() == Some(self.caller.id)
                && (Some(dataset.schema), dataset.name.as_str()) == (schema, &ident.name)
        })
    }
}
