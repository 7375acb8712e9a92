use std::sync::Arc;

use crate::model::{Dataset, Object, Privilege, Privileges, Snapshot};

/// Proof that the predicate allowed work on a dataset. The upstream can be addressed with nothing else.
#[derive(Clone)]
pub struct Permit {
    snapshot: Arc<Snapshot>,
    dataset: Arc<Dataset>,
    held: Privileges,
    /// How many leading names the caller's mount leaves out.
    mount_depth: usize,
}

impl Permit {
    pub(super) fn new(
        snapshot: &Arc<Snapshot>,
        dataset: &Arc<Dataset>,
        held: Privileges,
        mount_depth: usize,
    ) -> Self {
        Self { snapshot: snapshot.clone(), dataset: dataset.clone(), held, mount_depth }
    }

    /// For the gateway's own work of finishing what a caller was allowed to begin. It gives no storage access.
    pub fn for_upkeep(snapshot: &Arc<Snapshot>, dataset: &Arc<Dataset>) -> Self {
        Self::new(snapshot, dataset, Privileges::NONE, 0)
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

    pub fn workspace_name(&self) -> &str {
        self.snapshot.container(self.dataset.workspace).map_or("", |workspace| workspace.name.as_str())
    }

    /// The dataset's names below its workspace.
    pub fn path(&self) -> Vec<String> {
        self.snapshot.path(Object::Dataset(&self.dataset))
    }

    /// The dataset's logical name, as the caller would write it.
    pub fn label(&self) -> String {
        self.path()[self.mount_depth..].join(".")
    }
}
