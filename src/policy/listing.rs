//! Listings and look-ups that are not by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Access, Permit, predicate};
use crate::model::{
    Container, Dataset, Ident, Level, Location, Millis, Object, ObjectId, Outcome, Privilege, Privileges,
    Result, State, Subject,
};

/// Spark deletes a table's files itself, after it has dropped the name.
const DROPPER_GRACE: std::time::Duration = std::time::Duration::from_mins(5);

impl<'a> Access<'a> {
    /// What the caller may see in a container, in the order of the names' keys, starting past `after`.
    pub fn children<'s>(
        &'s self,
        parent: &'a Arc<Container>,
        after: Option<&'a str>,
    ) -> Box<dyn Iterator<Item = Object<'a>> + 's> {
        let inherited = self.held(parent);
        if let Some(share) = self.snapshot.share_at(parent.id).filter(|_| inherited.has(Privilege::Browse)) {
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
        // A schema may be huge, so begin with what the caller has a hold on.
        let held = predicate::principals(&self.caller)
            .flat_map(|principal| self.snapshot.footholds(principal, parent.into()))
            .filter_map(|[_, _, id]| self.snapshot.object(id));
        let on_loan = self
            .snapshot
            .targets_of(self.caller.id)
            .filter_map(|target| self.snapshot.child(parent, target.rsplit('\u{1f}').next()?));
        let sorted: BTreeMap<_, _> = held.chain(on_loan).map(|child| (child.name().key(), child)).collect();
        let rest = sorted.into_iter().filter(move |(key, _)| after.is_none_or(|after| key.as_str() > after));
        Box::new(rest.map(|(_, child)| child).filter(|child| self.sees(*child)))
    }

    /// What the caller may see in a container, of those whose names' keys pass a test.
    pub fn children_where<'s>(
        &'s self,
        parent: &'a Arc<Container>,
        test: impl Fn(&str) -> bool + 's,
    ) -> Box<dyn Iterator<Item = Object<'a>> + 's> {
        if self.held(parent).has(Privilege::Browse) && self.snapshot.share_at(parent.id).is_none() {
            return Box::new(self.snapshot.children_where(parent, test).filter(|child| self.sees(*child)));
        }
        Box::new(self.children(parent, None).filter(move |child| test(child.name().key().as_str())))
    }

    /// The dropped datasets that the caller manages.
    pub fn dropped(&self) -> impl Iterator<Item = &'a Arc<Dataset>> {
        let unsettled = self.snapshot.unsettled().map(|(_, dataset)| dataset);
        unsettled
            .filter(|dataset| dataset.state == State::Dropped && self.held(*dataset).has(Privilege::Manage))
    }

    /// Whether the caller has a create under way with this name.
    pub fn has_staged(&self, ident: &Ident) -> bool {
        let schema = self.resolve(ident.namespace.iter().map(String::as_str)).map(Object::id);
        self.snapshot.unsettled().any(|(_, dataset)| {
            matches!(dataset.state, State::Staged | State::Declared | State::Creating)
                && (Some(dataset.schema), dataset.name.as_str()) == (schema, &ident.name)
                && dataset.pending().actor == self.caller.id
        })
    }

    /// Notes a request for storage that belongs to no dataset of this workspace.
    pub fn refused_location(&self, location: &Location) {
        self.note(Subject::Names(vec![location.to_string()]), None, Outcome::Missing, None);
    }

    /// A permit for a dataset's storage, found by id or location. `None` means that it is hidden.
    ///
    /// Storage is needed a little before a table has its name, and a little after it has lost it.
    pub fn storage_permit(&self, id: ObjectId, privilege: Privilege) -> Result<Option<Permit>> {
        let Some(dataset) = self.snapshot.dataset(id) else { return Ok(None) };
        let own_step = dataset.pending.as_deref().filter(|pending| pending.actor == self.caller.id);
        let allowed = match (dataset.state, own_step) {
            (State::Active, _) => self.sees(dataset.into()),
            (State::Dropped, Some(drop)) => Millis::now() < drop.since + DROPPER_GRACE,
            (State::Staged | State::Declared | State::Creating, Some(step)) if step.stage.is_some() => {
                let Some(schema) = self.snapshot.container(dataset.schema) else { return Ok(None) };
                self.require(schema, Privilege::Create)?;
                return Ok(Some(self.permit_with(dataset, Privileges::ALL_BUT_REGISTER)));
            }
            _ => false,
        };
        if !allowed {
            if dataset.workspace == self.workspace.id {
                self.note(Subject::Object(id), Some(privilege), Outcome::Hidden, None);
            }
            return Ok(None);
        }
        self.permit(dataset, privilege).map(Some)
    }
}
