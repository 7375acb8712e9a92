//! A table's refs, the descent of its snapshots, and its schemas.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use uuid::Uuid;

use super::json::Object;
use super::metadata::{self, Layout, LoadResult, null_as_default};
use crate::catalog::Properties;
use crate::error::Result;
use crate::ledger::MAIN;

/// The totals that a snapshot's summary has.
pub const TOTALS: [&str; 6] = [
    "total-records",
    "total-data-files",
    "total-files-size",
    "total-delete-files",
    "total-position-deletes",
    "total-equality-deletes",
];

#[derive(Default)]
pub struct TableState {
    pub uuid: Option<Uuid>,
    pub refs: BTreeMap<String, Ref>,
    pub snapshots: HashMap<i64, Link>,
    pub properties: Properties,
    pub layout: Layout,
    pub counters: Counters,
}

/// The numbers that a new snapshot goes on from, and that requirements ask about.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct Counters {
    pub format_version: u8,
    #[serde(deserialize_with = "null_as_default")]
    pub last_sequence_number: i64,
    #[serde(deserialize_with = "null_as_default")]
    pub next_row_id: u64,
    pub current_schema_id: Option<i64>,
    pub last_column_id: Option<i64>,
    pub last_partition_id: Option<i64>,
    pub default_spec_id: Option<i64>,
    pub default_sort_order_id: Option<i64>,
    #[serde(deserialize_with = "null_as_default")]
    pub partition_specs: Vec<Spec>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Spec {
    pub spec_id: i32,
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
        Self {
            snapshot_id,
            r#type: if is_tag { "tag" } else { "branch" }.to_owned(),
            ..Self::default()
        }
    }

    #[must_use]
    pub fn at(&self, snapshot_id: i64) -> Self {
        Self {
            snapshot_id,
            ..self.clone()
        }
    }

    /// The update that makes this the ref with that name.
    pub fn setting(&self, name: &str) -> Value {
        let mut update = json!(self);
        (update["action"], update["ref-name"]) = ("set-snapshot-ref".into(), name.into());
        update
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
    /// Format 1 need not have one.
    pub manifest_list: Option<String>,
    pub timestamp_ms: i64,
    pub schema_id: Option<i64>,
    /// Whether a commit is only about to add it.
    pub is_proposed: bool,
    /// The whole of it, in JSON.
    summary: Option<Box<RawValue>>,
}

impl Link {
    pub fn summary(&self, key: &str) -> Option<String> {
        Object::parse(self.summary.as_ref()?.get(), "a summary")
            .ok()?
            .get(key)
            .ok()?
    }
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
    manifest_list: Option<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    timestamp_ms: i64,
    schema_id: Option<i64>,
    summary: Option<Box<RawValue>>,
}

impl From<StoredSnapshot> for (i64, Link) {
    fn from(stored: StoredSnapshot) -> Self {
        let StoredSnapshot {
            snapshot_id,
            parent_snapshot_id: parent,
            manifest_list,
            timestamp_ms,
            schema_id,
            summary,
        } = stored;
        let link = Link {
            parent,
            operation: String::new(),
            manifest_list,
            timestamp_ms,
            schema_id,
            is_proposed: false,
            summary,
        };
        (
            snapshot_id,
            Link {
                operation: link.summary("operation").unwrap_or_default(),
                ..link
            },
        )
    }
}

impl TableState {
    /// From the answer to a load.
    pub fn read(loaded: &[u8]) -> Result<Self> {
        let Stored {
            table_uuid,
            current_snapshot_id,
            mut refs,
            snapshots,
            properties,
        } = metadata::read::<LoadResult<Stored>>(loaded)?.metadata;
        // Format 1 need not list `main`, and -1 stands for no snapshot.
        if let Some(current) = current_snapshot_id.filter(|id| *id != -1) {
            refs.entry(MAIN.to_owned())
                .or_insert_with(|| Ref::new(current, false));
        }
        Ok(Self {
            uuid: table_uuid,
            refs,
            snapshots: snapshots.into_iter().map(Into::into).collect(),
            properties,
            layout: metadata::read::<LoadResult<Layout>>(loaded)?.metadata,
            counters: metadata::read::<LoadResult<Counters>>(loaded)?.metadata,
        })
    }

    /// Takes in a snapshot of a commit, in JSON. An upstream refuses an id that the table has, or keeps the first.
    pub fn add_snapshot(&mut self, json: &str) -> Result<()> {
        let (id, link) = metadata::read::<StoredSnapshot>(json.as_bytes())?.into();
        self.snapshots.entry(id).or_insert(Link {
            is_proposed: true,
            ..link
        });
        Ok(())
    }

    pub fn head(&self, name: &str) -> Option<i64> {
        self.refs.get(name).map(|found| found.snapshot_id)
    }

    /// Whether a commit's requirement is met. One that cannot be read is not.
    pub fn meets(&self, requirement: &Object<'_>) -> bool {
        let counters = &self.counters;
        let is = |key, own: Option<i64>| {
            requirement
                .get::<i64>(key)
                .is_ok_and(|wanted| wanted == own)
        };
        match requirement
            .require::<String>("type")
            .unwrap_or_default()
            .as_str()
        {
            "assert-table-uuid" => requirement
                .get::<Uuid>("uuid")
                .is_ok_and(|wanted| wanted == self.uuid),
            "assert-ref-snapshot-id" => requirement
                .require::<String>("ref")
                .is_ok_and(|name| is("snapshot-id", self.head(&name))),
            "assert-last-assigned-field-id" => {
                is("last-assigned-field-id", counters.last_column_id)
            }
            "assert-current-schema-id" => is("current-schema-id", counters.current_schema_id),
            "assert-last-assigned-partition-id" => {
                is("last-assigned-partition-id", counters.last_partition_id)
            }
            "assert-default-spec-id" => is("default-spec-id", counters.default_spec_id),
            "assert-default-sort-order-id" => {
                is("default-sort-order-id", counters.default_sort_order_id)
            }
            _ => false,
        }
    }

    /// A snapshot and its ancestors, as far as the table names them. A writer can make a circle, so this is bounded.
    pub fn ancestry(&self, of: Option<i64>) -> impl Iterator<Item = i64> {
        std::iter::successors(of, |id| self.snapshots.get(id)?.parent)
            .take(self.snapshots.len() + 1)
    }
}
