//! What leaving a name and taking one come to, in a schema that keeps what rebuilds would shed.

use std::collections::HashSet;
use std::sync::Arc;

use super::rebuild::{ReleasedName, Slot, Succession};
use crate::catalog::{Dataset, ObjectId, PrincipalId};
use crate::grants::Grant;
use crate::rules::Rule;
use crate::shares::Share;
use crate::snapshot::{IndexSnapshot, RecordWrite};
use crate::tags::Tag;
use crate::time::Millis;

impl IndexSnapshot {
    pub fn vacancies(&self) -> impl Iterator<Item = &Arc<ReleasedName>> {
        self.vacancies.values()
    }

    pub fn keeps_rebuilds(&self, schema: ObjectId) -> bool {
        self.container(schema)
            .is_some_and(|schema| schema.keeps_rebuilds())
    }

    /// Whether it has grants, shares or rules of its own.
    pub fn is_given_out(&self, dataset: ObjectId) -> bool {
        self.grants_on(dataset).next().is_some()
            || self.shares_of(dataset).next().is_some()
            || !self.rules_on(dataset).is_empty()
    }

    /// The dataset that has left the name which `named` is taking.
    pub fn last_with_name(&self, named: &Dataset) -> Option<&Arc<Dataset>> {
        self.dataset(
            self.vacancies
                .get(&Slot::new(named.schema, &named.name))?
                .dataset,
        )
    }

    /// The table that was renamed away from the name which `named` is taking.
    pub fn renamed_from(&self, named: &Dataset) -> Option<&Arc<Dataset>> {
        let vacancy = self.vacancies.get(&Slot::new(named.schema, &named.name))?;
        self.dataset(vacancy.dataset)
            .filter(|old| old.id != named.id && old.lifecycle.is_live())
    }

    /// What goes with any changes. A dataset that is moved, undropped, granted on or given away after it has left a
    /// name is a dataset in its own right, and whatever takes that name must not strip it.
    pub fn ending_vacancies(&self, changes: &[RecordWrite]) -> Vec<RecordWrite> {
        if self.vacancies.is_empty() {
            return Vec::new();
        }
        let is_live = |id: &ObjectId| self.dataset(*id).is_some_and(|now| now.lifecycle.is_live());
        let standing = |one: &Dataset| {
            (
                one.lifecycle.is_live(),
                one.schema,
                one.name.key(),
                one.owner,
            )
        };
        let mut in_use = HashSet::new();
        let mut settled = Vec::new();
        for change in changes {
            match change {
                RecordWrite::Grant(grant) | RecordWrite::RemoveGrant(grant) => {
                    in_use.extend(Some(grant.object).filter(is_live));
                }
                RecordWrite::Share(share) => in_use.extend(Some(share.object).filter(is_live)),
                RecordWrite::Dataset(next) if next.lifecycle.is_live() => {
                    in_use.extend(
                        self.dataset(next.id)
                            .filter(|now| standing(now) != standing(next))
                            .map(|now| now.id),
                    );
                }
                RecordWrite::ReleasedName(vacancy) => settled.push(&vacancy.slot),
                RecordWrite::RemoveReleasedName(slot) => settled.push(slot),
                _ => {}
            }
        }
        let ended = self.vacancies().filter(|one| {
            in_use.contains(&one.dataset)
                && !settled.contains(&&one.slot)
                && self.keeps_rebuilds(one.slot.schema)
        });
        ended
            .map(|vacancy| RecordWrite::RemoveReleasedName(vacancy.slot.clone()))
            .collect()
    }

    /// The change that goes with a drop, or a rename away, by this principal. Rules watch a name that their table has left.
    pub fn leaving_name(&self, dataset: &Arc<Dataset>, by: PrincipalId) -> Option<RecordWrite> {
        let is_watched = self.keeps_rebuilds(dataset.schema)
            || self.rules_reaching(dataset.into()).next().is_some();
        if !dataset.lifecycle.is_live() || !is_watched {
            return None;
        }
        let was_bare =
            [by, PrincipalId::NONE].contains(&dataset.owner) && !self.is_given_out(dataset.id);
        let slot = Slot::new(dataset.schema, &dataset.name);
        Some(
            ReleasedName {
                slot,
                dataset: dataset.id,
                by,
                was_bare,
                since: Millis::now(),
            }
            .into(),
        )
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
    ) -> Vec<RecordWrite> {
        let slot = Slot::new(named.schema, &named.name);
        let Some(vacancy) = self.vacancies.get(&slot) else {
            return vec![named.into()];
        };
        let mut changes = vec![RecordWrite::RemoveReleasedName(slot)];
        let Some(old) = self
            .predecessor(vacancy, &named)
            .filter(|_| by == Some(vacancy.by))
        else {
            changes.push(named.into());
            return changes;
        };
        let successor = named.id;
        changes.extend(self.moving_tags(old.id, successor));
        if vacancy.was_bare {
            changes.extend([
                named.into(),
                RecordWrite::Succession(Succession {
                    predecessor: old.id,
                    successor,
                }),
            ]);
            return changes;
        }
        changes.push(
            Dataset {
                owner: old.owner,
                ..named
            }
            .into(),
        );
        if old.owner != vacancy.by {
            changes.push(
                Dataset {
                    owner: PrincipalId::NONE,
                    ..Dataset::clone(old)
                }
                .into(),
            );
        }
        changes.extend(self.handing_over(old.id, successor, stays));
        changes
    }

    /// The changes that give a table which has been succeeded all that its successor has now, but for its owner. Its own
    /// grants from before go, so that none comes back that has been revoked since.
    pub fn handing_back(&self, successor: ObjectId, predecessor: ObjectId) -> Vec<RecordWrite> {
        let stale = self
            .stored_on(predecessor)
            .cloned()
            .map(RecordWrite::RemoveGrant);
        let tags = self.moving_tags(successor, predecessor);
        stale
            .chain(tags)
            .chain(self.handing_over(successor, predecessor, |_| false))
            .collect()
    }

    fn moving_tags(&self, from: ObjectId, to: ObjectId) -> Vec<RecordWrite> {
        let tags = self.tags_on(from).map(|tag| Tag {
            on: to,
            ..Tag::clone(tag)
        });
        let added = tags
            .filter(|tag| self.tag([to, tag.id()]).is_none())
            .map(RecordWrite::from);
        added
            .chain(self.tags_on(from).map(|tag| RecordWrite::removing_tag(tag)))
            .collect()
    }

    /// Moves shares, rules and grants. `stays` picks the grants that `from` keeps as well.
    fn handing_over(
        &self,
        from: ObjectId,
        to: ObjectId,
        stays: impl Fn(&Grant) -> bool,
    ) -> Vec<RecordWrite> {
        let mut changes: Vec<RecordWrite> = Vec::new();
        changes.extend(self.shares_of(from).map(|share| {
            Share {
                object: to,
                ..Share::clone(share)
            }
            .into()
        }));
        changes.extend(self.rules_on(from).iter().map(|rule| {
            Rule {
                on: to,
                ..Rule::clone(rule)
            }
            .into()
        }));
        changes.extend(self.grants_on(from).map(|grant| {
            Grant {
                object: to,
                ..grant
            }
            .into()
        }));
        // Between the two, where the Index has both sets of grants and can copy who gave each.
        changes.push(RecordWrite::Succession(Succession {
            predecessor: from,
            successor: to,
        }));
        changes.extend(
            self.grants_on(from)
                .filter(|grant| !stays(grant))
                .map(RecordWrite::RemoveGrant),
        );
        changes
    }

    fn predecessor(&self, vacancy: &ReleasedName, named: &Dataset) -> Option<&Arc<Dataset>> {
        let old = self
            .dataset(vacancy.dataset)
            .filter(|old| old.id != named.id && old.kind == named.kind)?;
        // A table that was built under one name and renamed at once, as dbt's are, only borrowed that name. The next
        // one to be built there is no successor of it.
        let is_created = self
            .dataset(named.id)
            .is_none_or(|before| !before.lifecycle.is_live());
        let borrowed = vacancy.was_bare
            && old.lifecycle.is_live()
            && vacancy.since < old.created_at + ReleasedName::LIFE;
        let succeeds =
            named.owner == vacancy.by && named.lifecycle.is_live() && !(is_created && borrowed);
        (succeeds && !vacancy.has_lapsed() && self.keeps_rebuilds(named.schema)).then_some(old)
    }
}
