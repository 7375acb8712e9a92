use std::sync::Arc;

use crate::catalog::{Container, Dataset, ObjectId};
use crate::feed::{Actor, ChangeType, FeedEntry};
use crate::grants::{Privilege, Privileges};
use crate::snapshot::{IndexSnapshot, RecordWrite, Version};
use crate::tags::Tag;
use crate::time::Millis;

/// Proof that work on a dataset was allowed. The upstream can be addressed with nothing else.
///
/// Request code gets one from an [`Access`](super::view::Access), which asks the predicate first. The other ways to one all
/// take a whole snapshot, which request code never has.
#[derive(Clone)]
pub struct Permit {
    pub(crate) snapshot: Arc<IndexSnapshot>,
    dataset: Arc<Dataset>,
    held: Privileges,
    /// When the caller may no longer read it, if that is known.
    pub reads_until: Option<Millis>,
    /// How many leading names the caller's mount leaves out.
    mount_depth: usize,
    /// The caller's schema in which it shows, if it is another workspace's.
    received_in: Option<Arc<Container>>,
    /// Only a permit to change something has one.
    pub(crate) actor: Option<Arc<Actor>>,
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
        }
    }

    /// For work that no caller is asking for now. It gives no storage access. `clippy.toml` keeps it to `authorize`.
    pub fn without_caller(snapshot: &Arc<IndexSnapshot>, dataset: &Arc<Dataset>) -> Self {
        Self::new(snapshot, dataset, Privileges::NONE, None, 0, None)
    }

    /// The same permit with its dataset as another snapshot has it; `None` if it is gone.
    pub fn as_of(&self, snapshot: &Arc<IndexSnapshot>) -> Option<Self> {
        let dataset = snapshot.dataset(self.dataset.id)?;
        Some(Self {
            snapshot: snapshot.clone(),
            dataset: dataset.clone(),
            ..self.clone()
        })
    }

    /// The same permit with its dataset as a plan is about to store it. It cannot be turned to another table.
    #[must_use]
    pub fn planned(&self, dataset: Dataset) -> Self {
        let Dataset {
            id,
            workspace,
            upstream,
            ..
        } = Dataset::clone(&self.dataset);
        Self {
            dataset: Arc::new(Dataset {
                id,
                workspace,
                upstream,
                ..dataset
            }),
            ..self.clone()
        }
    }

    /// The change that stores its dataset.
    pub fn change(&self) -> RecordWrite {
        RecordWrite::Dataset(self.dataset.clone())
    }

    pub fn dataset(&self) -> &Arc<Dataset> {
        &self.dataset
    }

    pub fn actor(&self) -> Option<&Actor> {
        self.actor.as_deref()
    }

    /// What the feed is to say of a change to its dataset, under the names that it has here.
    pub fn feed_entry(&self, kind: ChangeType, actor: Actor) -> FeedEntry {
        self.snapshot.feed_entry(kind, &self.dataset, actor)
    }

    /// That of the snapshot which gave it.
    pub fn version(&self) -> Version {
        self.snapshot.version
    }

    pub fn allows(&self, privilege: Privilege) -> bool {
        self.held.has(privilege)
    }

    pub fn warehouse(&self) -> &str {
        self.snapshot
            .container(self.dataset.workspace)
            .map_or("", |workspace| &workspace.warehouse)
    }

    /// Its dataset's. A shared table's are its provider's affair.
    pub fn tags(&self) -> impl Iterator<Item = &Arc<Tag>> {
        self.snapshot
            .tags_on(self.dataset.id)
            .filter(|tag| !self.is_shared() && !tag.is_unbound())
    }

    pub fn is_shared(&self) -> bool {
        self.received_in.is_some()
    }

    /// The caller's workspace, which for a shared table is not the table's.
    pub fn workspace(&self) -> ObjectId {
        self.received_in
            .as_ref()
            .map_or(self.dataset.workspace, |schema| schema.workspace)
    }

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
    pub fn label(&self) -> String {
        self.path()[self.mount_depth..].join(".")
    }
}
