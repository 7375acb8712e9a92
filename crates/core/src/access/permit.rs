//! [`Permit`], the proof that work on a dataset was allowed.

use std::sync::Arc;

use crate::catalog::{Container, Dataset, ObjectId};
use crate::feed::{Actor, ChangeType, FeedEntry};
use crate::grants::{Privilege, Privileges};
use crate::mounts::At;
use crate::restrictions::Restricted;
use crate::snapshot::{IndexSnapshot, RecordWrite, Version};
use crate::tags::Tag;
use crate::time::Millis;

/// Proof that work on a dataset was allowed. The upstream can be addressed with nothing else.
///
/// Request code gets one from an [`Access`](super::Access), which asks the predicate first. Every
/// other way to make one takes a whole snapshot, which request code never has.
#[derive(Clone)]
pub struct Permit {
    pub(crate) snapshot: Arc<IndexSnapshot>,
    dataset: Arc<Dataset>,
    held: Privileges,
    /// When the caller's right to read the dataset expires. `None` if no end is known.
    pub reads_until: Option<Millis>,
    /// How many leading names the caller's mount leaves out.
    mount_depth: usize,
    /// The caller's schema that receives the dataset, if it is shared by another workspace.
    received_in: Option<Arc<Container>>,
    /// Who is making the change. Only a permit to change something has one.
    pub(crate) actor: Option<Arc<Actor>>,
    /// What a restricted reader gets in place of the table.
    pub(crate) restricted: Option<Arc<Restricted>>,
    /// The time or the branch that the caller's mount shows.
    pub(crate) at: Option<At>,
}

impl Permit {
    pub(crate) fn new(
        snapshot: &Arc<IndexSnapshot>,
        dataset: &Arc<Dataset>,
        held: Privileges,
        reads_until: Option<Millis>,
        mount_depth: usize,
        received_in: Option<&Arc<Container>>,
    ) -> Self {
        Self {
            snapshot: snapshot.clone(),
            dataset: dataset.clone(),
            held,
            reads_until,
            mount_depth,
            received_in: received_in.cloned(),
            actor: None,
            at: None,
            restricted: None,
        }
    }

    /// A permit for background work, which gives no storage access. `clippy.toml` forbids calling
    /// this outside `authorize`.
    pub fn without_caller(snapshot: &Arc<IndexSnapshot>, dataset: &Arc<Dataset>) -> Self {
        Self::new(snapshot, dataset, Privileges::NONE, None, 0, None)
    }

    /// The same permit, with its dataset as another snapshot has it. `None` if the dataset is gone.
    pub fn as_of(&self, snapshot: &Arc<IndexSnapshot>) -> Option<Self> {
        let dataset = snapshot.dataset(self.dataset.id)?;
        Some(Self {
            snapshot: snapshot.clone(),
            dataset: dataset.clone(),
            ..self.clone()
        })
    }

    /// The same permit, with its dataset as a plan is about to store it. The id, workspace and
    /// upstream name are kept, so that a permit cannot be redirected to another table.
    #[must_use]
    pub fn with_planned_dataset(&self, dataset: Dataset) -> Self {
        let planned = Dataset {
            id: self.dataset.id,
            workspace: self.dataset.workspace,
            upstream: self.dataset.upstream.clone(),
            ..dataset
        };
        Self {
            dataset: Arc::new(planned),
            ..self.clone()
        }
    }

    /// A permit for the same caller on one of this table's restricted copies.
    pub(crate) fn for_copy(&self, copy: &Arc<Dataset>, privilege: Privilege) -> Self {
        Self {
            dataset: copy.clone(),
            held: privilege.with_implied(),
            restricted: None,
            ..self.clone()
        }
    }

    /// The write that stores the dataset as this permit has it.
    pub fn to_write(&self) -> RecordWrite {
        RecordWrite::Dataset(self.dataset.clone())
    }

    pub fn dataset(&self) -> &Arc<Dataset> {
        &self.dataset
    }

    /// Who is making the change, if this is a permit to change something.
    pub fn actor(&self) -> Option<&Actor> {
        self.actor.as_deref()
    }

    /// The feed entry for a change to the dataset, under the names that it has in this permit.
    pub fn feed_entry(&self, kind: ChangeType, actor: Actor) -> FeedEntry {
        self.snapshot.feed_entry(kind, &self.dataset, actor)
    }

    /// The version of the snapshot that this permit was read from.
    pub fn version(&self) -> Version {
        self.snapshot.version
    }

    /// Whether the caller held this privilege on the dataset when the permit was issued.
    pub fn allows(&self, privilege: Privilege) -> bool {
        self.held.has(privilege)
    }

    /// The upstream warehouse that has the dataset.
    pub fn warehouse(&self) -> &str {
        self.snapshot
            .container(self.dataset.workspace)
            .map_or("", |workspace| &workspace.warehouse)
    }

    /// The dataset's tags. A shared table shows none, since they are its provider's.
    pub fn tags(&self) -> impl Iterator<Item = &Arc<Tag>> {
        self.snapshot
            .tags_on(self.dataset.id)
            .filter(|tag| !self.is_shared() && !tag.is_unbound())
    }

    /// Whether the dataset is another workspace's, received through a share.
    pub fn is_shared(&self) -> bool {
        self.received_in.is_some()
    }

    /// The caller's workspace, which for a shared table is not the table's.
    pub fn workspace(&self) -> ObjectId {
        self.received_in
            .as_ref()
            .map_or(self.dataset.workspace, |schema| schema.workspace)
    }

    /// The name of the caller's workspace.
    pub fn workspace_name(&self) -> &str {
        self.snapshot
            .container(self.workspace())
            .map_or("", |workspace| workspace.name.as_str())
    }

    /// The dataset's names below the caller's workspace.
    pub fn path(&self) -> Vec<String> {
        match &self.received_in {
            Some(schema) => self.snapshot.path_in(schema, &self.dataset.name),
            None => self.snapshot.path((&self.dataset).into()),
        }
    }

    /// The dataset's logical name, as the caller would write it.
    pub fn display_name(&self) -> String {
        self.path()[self.mount_depth..].join(".")
    }
}
