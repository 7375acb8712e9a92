//! The names that datasets have in the upstream, as the fleet commands read and compare them.

use std::collections::BTreeSet;

use icefront_core::catalog::{Dataset, ObjectId};
use icefront_core::protocol::path::SEPARATOR;
use icefront_core::snapshot::IndexSnapshot;

/// The envs that are recognised even if the config names another.
pub(super) const USUAL_ENVS: [&str; 4] = ["prod", "staging", "test", "dev"];

/// The full name of a table or view in the upstream.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct UpstreamIdent {
    pub warehouse: String,
    pub namespace: String,
    pub name: String,
}

/// The upstream names of all the datasets that may have a table.
pub(super) fn recorded_idents(snapshot: &IndexSnapshot) -> BTreeSet<UpstreamIdent> {
    let mut idents = BTreeSet::new();
    for dataset in snapshot.datasets() {
        if dataset.lifecycle.is_declared() || dataset.lifecycle.as_remains().is_some() {
            continue;
        }
        if let Some(workspace) = snapshot.container(dataset.workspace) {
            idents.insert(UpstreamIdent {
                warehouse: workspace.warehouse.clone(),
                namespace: dataset.upstream_namespace().to_owned(),
                name: dataset.upstream_name().into_owned(),
            });
        }
    }
    idents
}

/// A dataset's upstream namespace and name, joined by dots.
pub(super) fn upstream_path(dataset: &Dataset) -> String {
    let namespace = dataset.upstream_namespace().replace(SEPARATOR, ".");
    format!("{namespace}.{}", dataset.upstream_name())
}

/// The id in a name of the form `ds_<hex>`, if it is spelt exactly as icefront spells it.
pub(super) fn id_in_name(name: &str) -> Option<ObjectId> {
    let id: ObjectId = name.strip_prefix("ds_")?.parse().ok()?;
    let is_reserved = id == ObjectId::NONE || id == ObjectId::MAX;
    (format!("ds_{id}") == name && !is_reserved).then_some(id)
}
