//! What branches ask of every other change: that they keep their names, and that a publish is not
//! disturbed.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Branch, Branched, Fork, Judged};
use crate::access::Permit;
use crate::catalog::{Dataset, ObjectId};
use crate::error::{Error, ErrorKind, Result};
use crate::mounts::{At, Spot};
use crate::protocol::updates::{Step, Updates};
use crate::rebuilds::Succession;
use crate::snapshot::{IndexSnapshot, RecordWrite};

fn being_published(branch: &Branch) -> Error {
    ErrorKind::Conflict.with(format!(
        "The branch {} is being published, and changes this too. Try again",
        branch.name
    ))
}

impl IndexSnapshot {
    /// The writes by which each branch keeps the names that `writes` change on `main`. Every change
    /// to the Index comes through here, so that none can forget it.
    pub fn writes_to_keep_branches(&self, writes: &[RecordWrite]) -> Result<Vec<RecordWrite>> {
        if self.branches.is_empty() {
            return Ok(Vec::new());
        }
        let is_written = |branch: &Branch| {
            writes.iter().any(|write| matches!(write, RecordWrite::Branch(new) if new.id == branch.id && new.state != branch.state))
        };
        let branches: Vec<_> = self
            .branches()
            .filter(|branch| branch.is_live() && !is_written(branch))
            .collect();

        let mut kept = BTreeMap::<[ObjectId; 2], Branched>::new();
        for write in writes {
            for branch in &branches {
                match write {
                    RecordWrite::Dataset(new) => {
                        let old = self.dataset(new.id).map(Arc::as_ref);
                        self.refuse_disturbing(branch, old, new)?;
                        if let Some(branched) = self.to_keep(branch, old, new) {
                            kept.entry([branch.id, new.id]).or_insert(branched);
                        }
                        if let Some((from, to)) =
                            old.and_then(Spot::on_main).zip(Spot::on_main(new))
                            && from != to
                        {
                            self.follow_rename_on_main(branch.id, &from, &to, &mut kept);
                        }
                    }
                    RecordWrite::Succession(succession) if succession.passes_grants => {
                        self.note_heir(branch.id, *succession, &mut kept);
                    }
                    _ => {}
                }
            }
        }
        Ok(kept.into_values().map(RecordWrite::from).collect())
    }

    /// Makes a successor the heir of its predecessor, and of those whose heir that was.
    fn note_heir(
        &self,
        branch: ObjectId,
        succession: Succession,
        kept: &mut BTreeMap<[ObjectId; 2], Branched>,
    ) {
        let is_passed_on = |one: &Branched| {
            one.before.is_some()
                && [Some(one.dataset), one.heir].contains(&Some(succession.predecessor))
        };
        for one in self.all_branched(branch).filter(|one| is_passed_on(one)) {
            kept.entry([branch, one.dataset])
                .or_insert_with(|| Branched::clone(one))
                .heir = Some(succession.successor);
        }
        if let Some(just_kept) = kept.get_mut(&[branch, succession.predecessor])
            && just_kept.before.is_some()
        {
            just_kept.heir = Some(succession.successor);
        }
    }

    /// The record that a branch needs if a dataset goes from `old` to `new`, and it has none yet.
    fn to_keep(&self, branch: &Branch, old: Option<&Dataset>, new: &Dataset) -> Option<Branched> {
        let spot = |dataset: &Dataset| {
            Spot::on_main(dataset).filter(|_| dataset.catalog == branch.catalog)
        };
        let before = old.and_then(spot);
        if before == spot(new) || self.branched(branch.id, new.id).is_some() {
            return None;
        }
        Some(Branched {
            now: before.clone(),
            before,
            ..self.branched_or_new(branch.id, new)
        })
    }

    /// Refuses to change a dataset that a branch is publishing, or to take a name that it gives one.
    fn refuse_disturbing(
        &self,
        branch: &Branch,
        old: Option<&Dataset>,
        new: &Dataset,
    ) -> Result<()> {
        let Some(publication) = branch.publication() else {
            return Ok(());
        };
        let is_as_before =
            old.is_some_and(|old| old.lifecycle == new.lifecycle && Spot::of(old) == Spot::of(new));
        let mut concerned = vec![new.id];
        if new.has_name_on_main()
            && let Some(names) = self.branch_names.get(&branch.id)
        {
            concerned.extend(names.named(new.schema, new.name.as_str()));
        }
        if !is_as_before
            && concerned
                .iter()
                .any(|id| publication.datasets.contains_key(id))
        {
            return Err(being_published(branch));
        }
        Ok(())
    }

    /// The branch that is publishing a change to a dataset, and what it has judged of that.
    pub fn publishing(&self, dataset: ObjectId) -> Option<(&Arc<Branch>, Judged)> {
        self.publishing
            .values()
            .find_map(|branch| Some((branch, *branch.publication()?.datasets.get(&dataset)?)))
    }

    /// A branch that shows a dataset in this schema.
    pub fn branch_using(&self, schema: ObjectId) -> Option<&Arc<Branch>> {
        self.branches()
            .filter(|branch| branch.is_live())
            .find(|branch| {
                let mut ids = self
                    .branch_names
                    .get(&branch.id)
                    .into_iter()
                    .flat_map(|names| names.children(schema, None));
                ids.any(|id| {
                    self.dataset(id)
                        .is_some_and(|dataset| dataset.can_be_mounted())
                })
            })
    }
}

impl Permit {
    /// The live branches that show this dataset of `main`.
    pub fn branches(&self) -> impl Iterator<Item = &Arc<Branch>> {
        let dataset = self.dataset();
        let shows = |branch: &&Arc<Branch>| {
            self.snapshot
                .branched_or_new(branch.id, dataset)
                .now
                .is_some()
        };
        self.snapshot
            .branches()
            .filter(|branch| branch.is_live())
            .filter(shows)
    }

    /// Where a branch's ref began in this table, if it may have one.
    pub fn fork_of(&self, branch: &Branch) -> Option<Fork> {
        self.snapshot.branched(branch.id, self.dataset().id)?.fork
    }

    /// The dataset as it was before the publish that is changing it, if one is.
    pub fn before_publish(&self) -> Option<Judged> {
        Some(self.snapshot.publishing(self.dataset().id)?.1)
    }

    /// Refuses a commit that a branch's state does not let in. `made_on` is the branch that had the
    /// dataset when the commit was allowed. An engine reaches a branch's ref only by its mount.
    pub fn check_branches(
        &self,
        made_on: Option<ObjectId>,
        updates: &Updates<'_>,
        is_engines: bool,
    ) -> Result<()> {
        if let Some((branch, _)) = self.snapshot.publishing(self.dataset().id) {
            return Err(being_published(branch));
        }
        let refs = updates.steps.iter().filter_map(|step| match step {
            Step::SetRef { name, .. } | Step::RemoveRef(name) => Branch::id_in_ref(name),
            _ => None,
        });
        for id in refs.chain(made_on) {
            let Some(branch) = self.snapshot.branch(id) else {
                return Err(ErrorKind::Conflict
                    .with("This would write to a branch that has been published or dropped"));
            };
            if is_engines && self.mount() != Some(At::Branch(id)) {
                return Err(Error::forbidden(format!(
                    "This ref belongs to the branch {0}. Write to it through a warehouse that ends in @{0}",
                    branch.name
                )));
            }
            branch.require_open()?;
        }
        Ok(())
    }
}
