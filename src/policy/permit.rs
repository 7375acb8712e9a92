use std::sync::Arc;

use crate::model::{Container, Dataset, ObjectId, Privilege, Privileges, Snapshot};

/// Proof that the predicate allowed work on a dataset. The upstream can be addressed with nothing else.
#[derive(Clone)]
pub struct Permit {
    snapshot: Arc<Snapshot>,
    dataset: Arc<Dataset>,
    held: Privileges,
    /// How many leading names the caller's mount leaves out.
    mount_depth: usize,
    /// The caller's schema in which it shows, if it is another workspace's.
    received_in: Option<Arc<Container>>,
}

impl Permit {
    pub(super) fn new(
        snapshot: &Arc<Snapshot>,
        dataset: &Arc<Dataset>,
        held: Privileges,
        mount_depth: usize,
        received_in: Option<&Arc<Container>>,
    ) -> Self {
        Self {
            snapshot: snapshot.clone(),
            dataset: dataset.clone(),
            held,
            mount_depth,
            received_in: received_in.cloned(),
        }
    }

    /// For the gateway's own work of finishing what a caller was allowed to begin. It gives no storage access.
    pub fn for_upkeep(snapshot: &Arc<Snapshot>, dataset: &Arc<Dataset>) -> Self {
        Self::new(snapshot, dataset, Privileges::NONE, 0, None)
    }

    /// The same permit, after a step that changed the dataset's record.
    #[must_use]
    pub fn following(&self, dataset: Arc<Dataset>) -> Self {
        debug_assert_eq!(dataset.id, self.dataset.id);
        Self { dataset, ..self.clone() }
    }

    pub fn dataset(&self) -> &Arc<Dataset> {
        &self.dataset
    }

    pub fn allows(&self, privilege: Privilege) -> bool {
        self.held.has(privilege)
    }

    pub fn warehouse(&self) -> &str {
        self.snapshot.container(self.dataset.workspace).map_or("", |workspace| &workspace.warehouse)
    }

    pub fn is_shared(&self) -> bool {
        self.received_in.is_some()
    }

    /// The caller's workspace, which for a shared table is not the table's.
    pub fn workspace(&self) -> ObjectId {
        self.received_in.as_ref().map_or(self.dataset.workspace, |schema| schema.workspace)
    }

    pub fn workspace_name(&self) -> &str {
        self.snapshot.container(self.workspace()).map_or("", |workspace| workspace.name.as_str())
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
