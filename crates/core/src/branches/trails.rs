//! Where renames have led from a table's name, on `main` and on a branch.
//!
//! A branch's own renames and rebuilds move no restriction until it is published, and `main`'s may
//! take one far from the table that the branch still shows. The trails say which tables belong together.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Branch, Branched, Change};
use crate::access::Access;
use crate::catalog::{Dataset, Kind, Object, ObjectId};
use crate::mounts::Spot;
use crate::snapshot::{IndexSnapshot, RecordWrite};

impl Branched {
    /// Whether a name is the one that it had, or is on this trail of it.
    fn leads_to(&self, trail: &[Spot], name: &Spot) -> bool {
        let mut names = self.before.iter().chain(trail);
        names.any(|one| one.collides_with(name))
    }

    /// Whether a rename makes this trail of it longer.
    fn follows(&self, trail: &[Spot], from: &Spot, to: &Spot) -> bool {
        self.leads_to(trail, from) && !self.leads_to(trail, to)
    }
}

impl Access<'_> {
    /// The writes for a rename on a branch: the trails that it makes longer, and the new name of a
    /// dataset of `main`.
    pub fn writes_to_rename_on(
        &self,
        branch: &Branch,
        dataset: &Dataset,
        to: &Spot,
    ) -> Vec<RecordWrite> {
        let snapshot = self.snapshot;
        let from = self.spot_of(dataset);
        let record_of = |table: &Dataset| (table.id, snapshot.branched_or_new(branch.id, table));

        let mut records: BTreeMap<_, _> = snapshot
            .displaced_on(branch.id, &from)
            .map(|table| record_of(table))
            .collect();
        if dataset.branch.is_none() {
            let (id, mut own) = record_of(dataset);
            own.now = Some(to.clone());
            records.insert(id, own);
        }
        for record in records.values_mut() {
            if !record.leads_to(&record.trail_on_branch, to) {
                record.trail_on_branch.push(to.clone());
            }
        }
        records.into_values().map(RecordWrite::from).collect()
    }
}

impl IndexSnapshot {
    /// The tables of `main` whose protection is due to whatever has this name on a branch.
    pub(crate) fn displaced_on<'a>(
        &'a self,
        branch: ObjectId,
        name: &'a Spot,
    ) -> impl Iterator<Item = &'a Arc<Dataset>> {
        let awaiting = self.standing_at(&name.slot()).filter_map(|one| match one {
            Object::Dataset(table)
                if Spot::on_main(table).is_none_or(|own| !own.collides_with(name)) =>
            {
                Some(table)
            }
            _ => None,
        });
        self.all_branched(branch)
            .filter(|one| one.leads_to(&one.trail_on_branch, name))
            .filter_map(|one| self.dataset(one.dataset))
            .chain(awaiting)
    }

    /// The same, and those that have taken their places on `main` since the branch was made.
    pub(crate) fn followers_on<'a>(&'a self, branch: ObjectId, name: &Spot) -> Vec<Object<'a>> {
        let mut followers: Vec<_> = self.standing_at(&name.slot()).collect();
        for one in self.all_branched(branch) {
            if one.leads_to(&one.trail_on_branch, name) {
                let on_main = one.before.iter().chain(&one.trail_on_main);
                followers.extend(self.object(one.dataset));
                followers.extend(on_main.flat_map(|name| self.standing_at(&name.slot())));
            }
        }
        followers
    }

    /// Adds a rename on `main` to the trails that it makes longer. `kept` has the records that are
    /// about to be stored.
    pub(super) fn follow_rename_on_main(
        &self,
        branch: ObjectId,
        from: &Spot,
        to: &Spot,
        kept: &mut BTreeMap<[ObjectId; 2], Branched>,
    ) {
        let is_longer = |one: &Branched| one.follows(&one.trail_on_main, from, to);
        for one in self.all_branched(branch).filter(|one| is_longer(one)) {
            kept.entry([branch, one.dataset])
                .or_insert_with(|| Branched::clone(one));
        }
        for one in kept.values_mut() {
            if one.branch == branch && is_longer(one) {
                one.trail_on_main.push(to.clone());
            }
        }
    }

    /// Lets a new table replace one that the branch has dropped, if it is the first on that one's trail
    /// and nothing else replaces that.
    pub(super) fn find_replaced_on_trails(&self, branch: &Branch, changes: &mut [Change]) {
        let replaced: BTreeSet<_> = changes
            .iter()
            .filter_map(|one| Some(one.replaces.as_ref()?.id))
            .collect();
        let mut takers: BTreeMap<_, _> = changes
            .iter_mut()
            .filter(|one| one.is_new() && one.replaces.is_none())
            .filter_map(|one| Some((one.to.as_ref()?.slot(), one)))
            .collect();
        for record in self.all_branched(branch.id) {
            let is_dropped = record.before.is_some() && record.now.is_none();
            let Some(old) = self
                .dataset(record.dataset)
                .filter(|old| is_dropped && !replaced.contains(&old.id))
            else {
                continue;
            };
            let mut trail = record.trail_on_branch.iter();
            if let Some(taker) = trail.find_map(|name| takers.remove(&name.slot())) {
                taker.replaces = Some(old.clone());
            }
        }
    }

    /// The writes that protect the tables on a branch's trails, once `publish` has given them their names.
    pub(super) fn writes_to_protect_trails(
        &self,
        branch: &Branch,
        changes: &[Change],
        publish: &[RecordWrite],
    ) -> Vec<RecordWrite> {
        if self.restrictions.is_empty() {
            return Vec::new();
        }
        let arrivals: BTreeMap<_, _> = changes
            .iter()
            .filter(|change| change.dataset.kind == Kind::Table)
            .filter_map(|change| Some((change.new_spot()?.slot(), change.dataset.id)))
            .collect();
        let mut draft = self.after(publish);

        let mut writes = Vec::new();
        for one in self.all_branched(branch.id) {
            let trail = one.trail_on_branch.iter();
            let takers = trail.filter_map(|name| arrivals.get(&name.slot()));
            for taker in takers.filter(|taker| **taker != one.dataset) {
                let Some((old, taker)) = draft.dataset(one.dataset).zip(draft.dataset(*taker))
                else {
                    continue;
                };
                for write in draft.writes_to_pass_on_protection(old, taker) {
                    draft.apply(write.clone());
                    writes.push(write);
                }
            }
        }
        writes
    }
}
