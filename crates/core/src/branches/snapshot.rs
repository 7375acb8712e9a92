//! Branches as records: their part of the snapshot, and their words in the audit.

use std::sync::Arc;

use super::{Branch, BranchState, Branched};
use crate::audit::AuditedObjectChange;
use crate::catalog::{Dataset, Object, ObjectId};
use crate::mounts::{Names, Spot};
use crate::snapshot::{IndexSnapshot, Record, RecordWrite, SnapshotDiff, Verb};

impl IndexSnapshot {
    pub fn branch(&self, id: ObjectId) -> Option<&Arc<Branch>> {
        self.branches.get(&id)
    }

    /// Lists every workspace's branches, in every state.
    pub fn branches(&self) -> impl Iterator<Item = &Arc<Branch>> {
        self.branches.values()
    }

    pub(crate) fn live_branches_of(&self, catalog: ObjectId) -> impl Iterator<Item = &Arc<Branch>> {
        self.branches()
            .filter(move |branch| branch.catalog == catalog && branch.is_live())
    }

    pub fn branched(&self, branch: ObjectId, dataset: ObjectId) -> Option<&Arc<Branched>> {
        self.branched.get(&[branch, dataset])
    }

    pub fn all_branched(&self, branch: ObjectId) -> impl Iterator<Item = &Arc<Branched>> {
        let keys = [branch, ObjectId::NONE]..=[branch, ObjectId::MAX];
        self.branched.range(keys).map(|(_, branched)| branched)
    }

    /// A branch's record of one of `main`'s datasets, or the one that says that nothing has changed.
    pub(super) fn branched_or_new(&self, branch: ObjectId, dataset: &Dataset) -> Branched {
        let spot = Spot::on_main(dataset).filter(|_| {
            self.branch(branch)
                .is_some_and(|branch| branch.catalog == dataset.catalog)
        });
        let unchanged = || Branched {
            branch,
            dataset: dataset.id,
            workspace: dataset.workspace,
            before: spot.clone(),
            now: spot.clone(),
            heir: None,
            fork: None,
            trail_on_main: Vec::new(),
            trail_on_branch: Vec::new(),
        };
        self.branched(branch, dataset.id)
            .map_or_else(unchanged, |known| Branched::clone(known))
    }

    /// The datasets that have been created on a branch, and have their names there.
    pub fn datasets_made_on(&self, branch: ObjectId) -> impl Iterator<Item = &Arc<Dataset>> {
        let ids = self
            .branch_names
            .get(&branch)
            .into_iter()
            .flat_map(Names::ids);
        ids.filter_map(|id| self.dataset(id))
            .filter(move |dataset| dataset.branch == Some(branch))
    }

    /// Gives a dataset its name on the branch that has made it, if one has.
    pub(crate) fn index_on_branch(&mut self, dataset: &Dataset) {
        if let Some(branch) = dataset.branch.filter(|_| dataset.lifecycle.holds_name()) {
            self.name_on_branch(branch, dataset.id, Some(Spot::of(dataset)));
        }
    }

    fn name_on_branch(&mut self, branch: ObjectId, dataset: ObjectId, spot: Option<Spot>) {
        self.branch_names
            .entry(branch)
            .or_default()
            .insert(dataset, spot);
    }

    pub(crate) fn unname_on_branch(&mut self, branch: ObjectId, dataset: ObjectId) {
        if let Some(names) = self.branch_names.get_mut(&branch) {
            names.remove(dataset);
            if names.is_empty() {
                self.branch_names.remove(&branch);
            }
        }
    }
}

impl Record for Branch {
    type Shared = Arc<Self>;
    type Key = ObjectId;

    fn record_key(&self) -> Self::Key {
        self.id
    }

    fn store_in(snapshot: &mut IndexSnapshot, branch: Arc<Self>) {
        Self::remove_from(snapshot, branch.id);
        if branch.publication().is_some() {
            snapshot.publishing.insert(branch.id, branch.clone());
        }
        snapshot.branches.insert(branch.id, branch);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, id: Self::Key) {
        snapshot.publishing.remove(&id);
        snapshot.branches.remove(&id);
    }

    /// A branch has refs to remove, so it only ends with its catalog.
    fn cascade(snapshot: &IndexSnapshot, removed: Object<'_>) -> Vec<RecordWrite> {
        let branches = snapshot.live_branches_of(removed.id());
        branches
            .map(|branch| branch.entering(BranchState::Ending).into())
            .collect()
    }

    fn audit_store(diff: &SnapshotDiff<'_>, new: &Arc<Self>) -> Vec<AuditedObjectChange> {
        let change = match diff.before.branch(new.id) {
            None => Verb::CreateBranch.alone().to(&new.name),
            Some(old) if old.expires_at != new.expires_at => Verb::Update
                .alone()
                .to(format_args!("the end of the branch {}", new.name)),
            Some(old) if old.is_live() && !new.is_live() => match old.publication() {
                Some(publication) => Verb::PublishBranch
                    .alone()
                    .was(&new.name)
                    .to(&publication.operation),
                None => Verb::DropBranch.alone().was(&new.name),
            },
            Some(_) => return Vec::new(),
        };
        diff.before.audit_under(new.catalog, [change])
    }

    fn audit_removal(_: &SnapshotDiff<'_>, _: &Self::Key) -> Vec<AuditedObjectChange> {
        Vec::new()
    }
}

impl Record for Branched {
    type Shared = Arc<Self>;
    /// The ids of the branch and of the dataset.
    type Key = [ObjectId; 2];

    fn record_key(&self) -> Self::Key {
        [self.branch, self.dataset]
    }

    fn store_in(snapshot: &mut IndexSnapshot, new: Arc<Self>) {
        snapshot.name_on_branch(new.branch, new.dataset, new.now.clone());
        snapshot.branched.insert(new.record_key(), new);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, key: Self::Key) {
        if let Some(old) = snapshot.branched.remove(&key) {
            snapshot.unname_on_branch(old.branch, old.dataset);
        }
    }

    /// One that has a name stays, so that the branch can say that its table is gone.
    fn cascade(snapshot: &IndexSnapshot, removed: Object<'_>) -> Vec<RecordWrite> {
        let all = snapshot
            .branches()
            .filter_map(|branch| snapshot.branched(branch.id, removed.id()));
        let nameless = all.filter(|one| one.before.is_none());
        nameless
            .map(|one| RecordWrite::RemoveBranched(one.record_key()))
            .collect()
    }

    /// What `main` does to a name is audited itself.
    fn audit_store(diff: &SnapshotDiff<'_>, new: &Arc<Self>) -> Vec<AuditedObjectChange> {
        let old = diff
            .before
            .branched(new.branch, new.dataset)
            .map_or(&new.before, |old| &old.now);
        let Some(branch) = diff.after.branch(new.branch).filter(|_| *old != new.now) else {
            return Vec::new();
        };
        let name = new
            .now
            .as_ref()
            .map_or("nothing", |spot| spot.name.as_str());
        let change = Verb::Update
            .alone()
            .to(format_args!("{name} on the branch {}", branch.name));
        diff.after.audit_under(new.dataset, [change])
    }

    fn audit_removal(_: &SnapshotDiff<'_>, _: &Self::Key) -> Vec<AuditedObjectChange> {
        Vec::new()
    }
}
