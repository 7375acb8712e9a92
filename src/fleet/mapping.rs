//! The mapping from upstream tables to dataset names, which `export` writes and `adopt` reads.

use icefront_core::access::Permit;
use icefront_core::error::Result;
use icefront_core::protocol::path::SEPARATOR;
use serde::{Deserialize, Serialize};

use super::Fleet;

/// One row of a mapping: a table of the upstream, and the name that it has or is to have.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mapping {
    /// The namespace's levels, joined by dots.
    pub upstream_namespace: String,
    pub upstream_name: String,
    pub catalog: String,
    pub schema: String,
    pub name: String,
    /// The file and line that the row was read from, for error messages.
    #[serde(skip)]
    pub source: String,
}

impl Mapping {
    fn of(permit: &Permit) -> Option<Self> {
        let [catalog, schema, name] = permit.path().try_into().ok()?;
        let dataset = permit.dataset();
        Some(Self {
            upstream_namespace: dataset.upstream_namespace().replace(SEPARATOR, "."),
            upstream_name: dataset.upstream_name().into_owned(),
            catalog,
            schema,
            name,
            source: String::new(),
        })
    }
}

impl Fleet {
    /// Lists which upstream table has which name in a workspace. Only the Index knows this.
    pub(crate) fn export_mapping(&self, workspace: &str) -> Result<Vec<Mapping>> {
        let permits = self.datasets_with_tables(Some(workspace))?;
        let live = permits
            .iter()
            .filter(|permit| permit.dataset().lifecycle.is_live());
        Ok(live.filter_map(Mapping::of).collect())
    }
}
