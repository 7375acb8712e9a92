//! What leaving a name and taking one come to, in a schema that keeps what rebuilds would shed.

use std::sync::Arc;

use super::{Change, IndexSnapshot};
use crate::model::{Dataset, Grant, Millis, ObjectId, PrincipalId, Share, Slot, Succession, Vacancy};

impl IndexSnapshot {
    pub fn vacancies(&self) -> impl Iterator<Item = &Arc<Vacancy>> {
        self.vacancies.values()
    }

    pub fn keeps_rebuilds(&self, schema: ObjectId) -> bool {
        self.container(schema).is_some_and(|schema| schema.keeps_rebuilds())
    }

    /// The change that goes with a drop, or a rename away, by this principal.
    pub fn leaving_name(&self, dataset: &Dataset, by: PrincipalId) -> Option<Change> {
        if !dataset.lifecycle.is_live() || !self.keeps_rebuilds(dataset.schema) {
            return None;
        }
        let was_bare = dataset.owner == by
            && self.grants_on(dataset.id).next().is_none()
            && self.shares_of(dataset.id).next().is_none();
        let slot = Slot::new(dataset.schema, &dataset.name);
        Some(Vacancy { slot, dataset: dataset.id, by, was_bare, since: Millis::now() }.into())
    }

    /// The changes that store `named`, which has just come by its name, with all that it takes over.
    ///
    /// `by` created or renamed it, and is `None` for any other way to a name. `stays` picks the grants that the
    /// predecessor keeps as well.
    pub fn taking_name(
        &self,
        named: Dataset,
        by: Option<PrincipalId>,
        stays: impl Fn(&Grant) -> bool,
    ) -> Vec<Change> {
        let slot = Slot::new(named.schema, &named.name);
        let Some(vacancy) = self.vacancies.get(&slot) else { return vec![named.into()] };
        let mut changes = vec![Change::RemoveVacancy(slot)];
        let Some(old) = self.predecessor(vacancy, &named).filter(|_| by == Some(vacancy.by)) else {
            changes.push(named.into());
            return changes;
        };
        let (successor, succession) =
            (named.id, Change::Succession(Succession { predecessor: old.id, successor: named.id }));
        if vacancy.was_bare {
            changes.extend([named.into(), succession]);
            return changes;
        }
        changes.push(Dataset { owner: old.owner, ..named }.into());
        if old.owner != vacancy.by {
            changes.push(Dataset { owner: PrincipalId::NONE, ..Dataset::clone(old) }.into());
        }
        changes.extend(
            self.shares_of(old.id).map(|share| Share { object: successor, ..Share::clone(share) }.into()),
        );
        changes.extend(self.grants_on(old.id).map(|grant| Grant { object: successor, ..grant }.into()));
        // Between the two, where the Index has both sets of grants and can copy who gave each.
        changes.push(succession);
        changes.extend(self.grants_on(old.id).filter(|grant| !stays(grant)).map(Change::RemoveGrant));
        changes
    }

    fn predecessor(&self, vacancy: &Vacancy, named: &Dataset) -> Option<&Arc<Dataset>> {
        let old = self.dataset(vacancy.dataset).filter(|old| old.id != named.id && old.kind == named.kind)?;
        // A table that was built under one name and renamed at once, as dbt's are, only borrowed that name. The next
        // one to be built there is no successor of it.
        let is_created = self.dataset(named.id).is_none_or(|before| !before.lifecycle.is_live());
        let borrowed =
            vacancy.was_bare && old.lifecycle.is_live() && vacancy.since < old.created_at + Vacancy::LIFE;
        let succeeds = named.owner == vacancy.by && named.lifecycle.is_live() && !(is_created && borrowed);
        (succeeds && !vacancy.has_lapsed() && self.keeps_rebuilds(named.schema)).then_some(old)
    }
}
