//! The hidden tables that hold restricted copies: finding one, and the permits for them.

use std::sync::Arc;

use uuid::Uuid;

use super::audience::binds;
use super::outcome::Restricted;
use crate::access::guards::Guards;
use crate::access::{Access, Permit, predicate};
use crate::audit::AccessOutcome;
use crate::catalog::{Dataset, Lifecycle, ObjectId, PrincipalId, RestrictedCopy, UpstreamName};
use crate::error::{Error, Result};
use crate::grants::{Privilege, Privileges};
use crate::principals::Caller;
use crate::snapshot::IndexSnapshot;
use crate::time::Millis;

impl IndexSnapshot {
    /// Lists every workspace's copies.
    pub fn copies(&self) -> impl Iterator<Item = &Arc<Dataset>> {
        self.copies.values().filter_map(|id| self.dataset(*id))
    }

    pub fn copies_of(&self, table: ObjectId) -> impl Iterator<Item = &Arc<Dataset>> {
        let own = self
            .copies
            .range((table, Uuid::nil())..=(table, Uuid::max()));
        own.filter_map(|(_, id)| self.dataset(*id))
    }

    /// The table that a copy is of, and what it is to hold. `None` if the table has been dropped,
    /// or if those for whom the copy was made now get something else.
    pub fn source_of(&self, copy: &Dataset) -> Option<(&Arc<Dataset>, Restricted)> {
        let made_for = copy.lifecycle.as_copy()?;
        let table = self
            .dataset(made_for.of)
            .filter(|table| table.lifecycle.holds_name())?;
        let restricted = self.outcome(table, made_for.audience.clone())?;
        (restricted.key == made_for.key && !restricted.is_pending).then_some((table, restricted))
    }
}

impl Permit {
    /// Whether another permit gives the same outcome as this one, or likewise none.
    pub fn has_outcome_of(&self, other: &Self) -> bool {
        let outcome = |permit: &Self| permit.restricted().map(|one| (one.key, one.is_pending));
        outcome(self) == outcome(other)
    }

    /// The same permit, for a reader who gets this outcome in place of the table.
    #[must_use]
    pub fn with_outcome(mut self, restricted: Restricted) -> Self {
        self.restricted = Some(Arc::new(restricted));
        self
    }

    /// What the reader gets in place of the table. Nothing of the table's own may reach it.
    pub fn restricted(&self) -> Option<&Restricted> {
        self.restricted.as_deref()
    }

    /// All the copies of its table.
    pub fn copies(&self) -> impl Iterator<Item = &Arc<Dataset>> {
        self.snapshot.copies_of(self.dataset().id)
    }

    /// The permit to read a restricted reader's copy, if there is one yet.
    pub fn copy(&self) -> Option<Self> {
        let id = self
            .snapshot
            .copies
            .get(&(self.dataset().id, self.restricted()?.key))?;
        Some(self.for_copy(self.snapshot.dataset(*id)?, Privilege::ReadData))
    }

    /// The record of a new copy for a restricted reader. Returns `None` if it has one, and refuses
    /// if the table has `quota` copies for its workspace.
    pub fn new_copy(&self, env: &str, quota: usize) -> Result<Option<Dataset>> {
        let table = self.dataset();
        let Some(restricted) = self.restricted().filter(|_| self.copy().is_none()) else {
            return Ok(None);
        };
        let reader = self.workspace();
        let is_readers = |copy: &&Arc<Dataset>| {
            copy.lifecycle
                .as_copy()
                .is_some_and(|copy| copy.reader == reader)
        };
        let copies = self.snapshot.copies_of(table.id).filter(is_readers);
        if copies
            .filter(|copy| self.snapshot.source_of(copy).is_some())
            .count()
            >= quota
        {
            return Err(Error::forbidden(format!(
                "{} has {quota} restricted copies already, each for other filters and masks (icefront's quotas.copies)",
                self.display_name()
            )));
        }
        let copy = RestrictedCopy {
            of: table.id,
            key: restricted.key,
            audience: restricted.audience.clone(),
            reader,
            filled_by: None,
        };
        Ok(Some(Dataset {
            id: ObjectId::generate(),
            owner: PrincipalId::NONE,
            created_under: None,
            branch: None,
            upstream: UpstreamName::in_env(env),
            locations: Box::default(),
            lifecycle: Lifecycle::Copy(copy.into()),
            created_at: Millis::now(),
            ..Dataset::clone(table)
        }))
    }

    /// Where a new dataset in this one's schema goes, unless the upstream is to choose.
    pub fn default_location(&self) -> Option<String> {
        let schema = self.snapshot.container(self.dataset().schema)?;
        Guards::on(&self.snapshot).default_location_in(schema, self.dataset().id)
    }
}

impl Access<'_> {
    /// A permit to read a dataset. If the caller is restricted there, the permit says what it gets,
    /// and gives no access to the table's storage.
    pub fn permit_to_read(&self, dataset: &Arc<Dataset>) -> Result<Permit> {
        // A copy goes by its own table's restrictions, and is made only while that has a name.
        let has_copy = || {
            dataset.lifecycle.holds_name()
                && !self.snapshot.restricts_on_main(&self.caller, dataset)
                && !self.is_restricted_by_proxy(&self.caller, dataset.into())
        };
        let reads = || {
            predicate::allowed(self.snapshot, &self.caller, dataset.into()).has(Privilege::ReadData)
                && has_copy()
        };
        match self.snapshot.outcome_for(&self.caller, dataset) {
            Some(restricted) if reads() => {
                self.record_on(
                    dataset.into(),
                    Some(Privilege::ReadData),
                    AccessOutcome::Allowed,
                );
                Ok(self
                    .permit_with(dataset, Privileges::NONE)
                    .with_outcome(restricted))
            }
            _ => self.permit(dataset, Privilege::ReadData),
        }
    }

    /// A permit to read a table as `subject` would, for a manager who may read all of it.
    pub fn permit_to_read_as(&self, subject: &Caller, table: &Arc<Dataset>) -> Result<Permit> {
        self.require(self.granted_on(table.into()), Privilege::Manage)?;
        let permit = self.permit(table, Privilege::ReadData)?;
        if !self
            .usable_by(subject, table.into())
            .has(Privilege::ReadData)
        {
            return Err(Error::forbidden(format!(
                "{} may not read {}",
                subject.name,
                self.describe(table.into())
            )));
        }
        Ok(match self.snapshot.outcome_for(subject, table) {
            Some(restricted) => permit.with_outcome(restricted),
            None => permit,
        })
    }

    /// A permit for a copy's storage: for its own readers, and for the Spark worker that fills it.
    pub(crate) fn copy_permit(&self, copy: &Arc<Dataset>, privilege: Privilege) -> Option<Permit> {
        let made_for = copy.lifecycle.as_copy()?;
        let table = self
            .snapshot
            .dataset(made_for.of)
            .filter(|table| self.sees((*table).into()))?;
        if made_for.filled_by == Some(self.caller.id) {
            return Some(
                self.permit(table, Privilege::WriteData)
                    .ok()?
                    .for_copy(copy, Privilege::WriteData),
            );
        }
        let own = self.permit_to_read(table).ok()?.copy()?;
        (own.dataset().id == copy.id && privilege == Privilege::ReadData).then_some(own)
    }

    /// Authorizes a Spark worker to fill a copy. Returns the permit to read the table with the
    /// copy's outcome, and the one to write the copy.
    ///
    /// The worker learns the keys of the hashes. So no hash in their workspaces may bind it.
    pub fn permits_to_fill(&self, copy: ObjectId) -> Option<(Permit, Permit)> {
        let copy = self.snapshot.dataset(copy)?;
        let (table, restricted) = self.snapshot.source_of(copy)?;
        let audience: Vec<_> = predicate::principals(&self.caller).collect();
        let may_know_key = |workspace| {
            let mut own = self
                .snapshot
                .restrictions()
                .filter(|one| one.workspace == workspace);
            workspace == self.workspace.id && own.all(|one| !one.hashes() || !binds(one, &audience))
        };
        if !restricted.hashing_workspaces().all(may_know_key) {
            return None;
        }
        let permit = self.permit(table, Privilege::WriteData).ok()?;
        let filling = permit.for_copy(copy, Privilege::WriteData);
        Some((permit.with_outcome(restricted), filling))
    }
}
