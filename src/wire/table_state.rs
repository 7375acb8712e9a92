//! A table's refs, the descent of its snapshots, and its schemas.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::metadata::{self, Layout, LoadResult, null_as_default};
use crate::model::{MAIN, Properties, Result};

pub struct TableState {
    pub uuid: Option<Uuid>,
    pub refs: BTreeMap<String, Ref>,
    pub snapshots: HashMap<i64, Link>,
    pub properties: Properties,
    pub layout: Layout,
}

/// A branch or a tag, with the fields that `set-snapshot-ref` has.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Ref {
    pub snapshot_id: i64,
    pub r#type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_ref_age_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_snapshot_age_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    min_snapshots_to_keep: Option<i64>,
}

impl Ref {
    pub fn new(snapshot_id: i64, is_tag: bool) -> Self {
        Self { snapshot_id, r#type: if is_tag { "tag" } else { "branch" }.to_owned(), ..Self::default() }
    }

    #[must_use]
    pub fn at(&self, snapshot_id: i64) -> Self {
        Self { snapshot_id, ..self.clone() }
    }

    pub fn is_tag(&self) -> bool {
        !self.r#type.eq_ignore_ascii_case("branch")
    }
}

/// How a snapshot came from its parent.
pub struct Link {
    pub parent: Option<i64>,
    /// Empty if a snapshot of format 1 does not say.
    pub operation: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Stored {
    table_uuid: Option<Uuid>,
    current_snapshot_id: Option<i64>,
    #[serde(default, deserialize_with = "null_as_default")]
    refs: BTreeMap<String, Ref>,
    #[serde(default, deserialize_with = "null_as_default")]
    snapshots: Vec<StoredSnapshot>,
    #[serde(default, deserialize_with = "null_as_default")]
    properties: Properties,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct StoredSnapshot {
    snapshot_id: i64,
    parent_snapshot_id: Option<i64>,
    #[serde(default, deserialize_with = "null_as_default")]
    summary: Summary,
}

#[derive(Default, Deserialize)]
struct Summary {
    #[serde(default)]
    operation: String,
}

impl TableState {
    /// From the answer to a load.
    pub fn read(loaded: &[u8]) -> Result<Self> {
        let Stored { table_uuid, current_snapshot_id, mut refs, snapshots, properties } =
            metadata::read::<LoadResult<Stored>>(loaded)?.metadata;
        // Format 1 need not list `main`, and -1 stands for no snapshot.
        if let Some(current) = current_snapshot_id.filter(|id| *id != -1) {
            refs.entry(MAIN.to_owned()).or_insert_with(|| Ref::new(current, false));
        }
        let link = |one: StoredSnapshot| {
            (one.snapshot_id, Link { parent: one.parent_snapshot_id, operation: one.summary.operation })
        };
        Ok(Self {
            uuid: table_uuid,
            refs,
            snapshots: snapshots.into_iter().map(link).collect(),
            properties,
            layout: metadata::read::<LoadResult<Layout>>(loaded)?.metadata,
        })
    }

    pub fn head(&self, name: &str) -> Option<i64> {
        self.refs.get(name).map(|found| found.snapshot_id)
    }

    /// A snapshot and its ancestors, as far as the table names them. A writer can make a circle, so this is bounded.
    pub fn ancestry(&self, of: Option<i64>) -> impl Iterator<Item = i64> {
        std::iter::successors(of, |id| self.snapshots.get(id)?.parent).take(self.snapshots.len() + 1)
    }
}
