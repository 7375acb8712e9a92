//! What a branch changes, as far as the Index knows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Branch, Branched};
use crate::catalog::{Dataset, Kind, Lifecycle, Object, ObjectId, UpstreamName};
use crate::mounts::Spot;
use crate::rules::Rule;
use crate::snapshot::IndexSnapshot;

/// What a branch does to one dataset.
#[derive(Clone, PartialEq)]
pub struct Change {
    pub dataset: Arc<Dataset>,
    /// Its name before the branch was made. `None` if the branch has created it.
    pub from: Option<Spot>,
    /// Its name on the branch. `None` if the branch has dropped it.
    pub to: Option<Spot>,
    /// Whether the branch has committed to its ref in this table of `main`.
    pub is_written: bool,
    /// The dataset of `main` that the branch has taken away from the name which this one gets,
    /// or has renamed to that and then dropped.
    pub replaces: Option<Arc<Dataset>>,
    /// Whether a dataset that the branch has created takes this one's name, and so succeeds it.
    pub is_succeeded: bool,
    /// What has become of its names on `main`, if that keeps it from being published.
    pub conflict: Option<&'static str>,
    /// The rules that reach it under either name.
    pub rules: Vec<Arc<Rule>>,
}

impl Change {
    pub fn is_new(&self) -> bool {
        self.from.is_none()
    }

    /// The dataset that it succeeds.
    pub fn predecessor(&self) -> Option<&Arc<Dataset>> {
        self.replaces
            .as_ref()
            .filter(|old| self.is_new() && old.kind == self.dataset.kind)
    }

    /// The name that it gives up for another or for none.
    pub(super) fn left_spot(&self) -> Option<&Spot> {
        self.from
            .as_ref()
            .filter(|from| self.to.as_ref().is_none_or(|to| !to.collides_with(from)))
    }

    /// The name that it takes.
    pub(super) fn new_spot(&self) -> Option<&Spot> {
        self.to.as_ref().filter(|to| {
            self.from
                .as_ref()
                .is_none_or(|from| !to.collides_with(from))
        })
    }
}

impl IndexSnapshot {
    /// A dataset's record as it will be on `main`.
    pub(super) fn as_published(&self, change: &Change) -> Option<Dataset> {
        let to = change.to.as_ref()?;
        Some(Dataset {
            branch: None,
            ..change
                .dataset
                .moved_to(self.container(to.parent)?, &to.name)
        })
    }

    pub(crate) fn changes_of(&self, branch: &Branch) -> Vec<Change> {
        let change = |dataset: &Arc<Dataset>, from, to, is_written| Change {
            dataset: dataset.clone(),
            from,
            to,
            is_written,
            replaces: None,
            is_succeeded: false,
            conflict: None,
            rules: Vec::new(),
        };
        let mut changes: Vec<_> = self
            .datasets_made_on(branch.id)
            .map(|own| change(own, None, Some(Spot::of(own)), false))
            .collect();
        for branched in self.all_branched(branch.id) {
            let is_written =
                branched.now.is_some() && branched.fork.is_some_and(|fork| fork.is_written);
            if is_written || branched.before != branched.now {
                // One that is gone for good has no record, and still stands in the way.
                let dataset = self
                    .dataset(branched.dataset)
                    .cloned()
                    .or_else(|| self.stand_in_for(branch, branched));
                changes.extend(dataset.map(|dataset| {
                    change(
                        &dataset,
                        branched.before.clone(),
                        branched.now.clone(),
                        is_written,
                    )
                }));
            }
        }

        let leavers = changes
            .iter()
            .filter_map(|one| Some((one.left_spot()?.slot(), one.dataset.clone())));
        let leavers: BTreeMap<_, _> = leavers.collect();
        for one in &mut changes {
            one.replaces = one
                .new_spot()
                .and_then(|to| leavers.get(&to.slot()))
                .cloned();
        }
        let succeeded: BTreeSet<ObjectId> = changes
            .iter()
            .filter_map(|one| Some(one.predecessor()?.id))
            .collect();
        self.find_replaced_on_trails(branch, &mut changes);
        for one in &mut changes {
            one.is_succeeded = succeeded.contains(&one.dataset.id);
            one.conflict = self.conflict_of_names(one);
            one.rules = self
                .rules_reaching((&one.dataset).into())
                .cloned()
                .collect();
            if let Some(published) = self.as_published(one) {
                one.rules
                    .extend(self.rules_reaching((&Arc::new(published)).into()).cloned());
            }
        }
        changes
    }

    fn stand_in_for(&self, branch: &Branch, gone: &Branched) -> Option<Arc<Dataset>> {
        let before = gone.before.as_ref()?;
        let upstream = UpstreamName::in_env("");
        let named = Dataset::new(
            self.container(before.parent)?,
            before.name.clone(),
            Kind::Table,
            upstream,
        );
        Some(Arc::new(Dataset {
            id: gone.dataset,
            created_at: branch.created_at,
            ..named
        }))
    }

    fn conflict_of_names(&self, change: &Change) -> Option<&'static str> {
        if change.is_new() && !change.dataset.lifecycle.is_live() {
            return Some("its create is not settled yet");
        }
        if !change.is_new() && Spot::on_main(&change.dataset) != change.from {
            return Some("main has rebuilt, renamed or dropped it since");
        }
        let to = change.new_spot()?;
        let Some(schema) = self.container(to.parent) else {
            return Some("its schema has been dropped");
        };
        match self.child(schema, to.name.as_str())? {
            holder
                if change
                    .replaces
                    .as_ref()
                    .is_some_and(|old| old.id == holder.id()) =>
            {
                None
            }
            Object::Dataset(holder)
                if matches!(holder.lifecycle, Lifecycle::Declared(_)) && change.is_new() =>
            {
                None
            }
            _ => Some("main has given its name to another since"),
        }
    }
}
