//! The state of a table that commits are checked against: its refs, snapshots and schemas.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use uuid::Uuid;

use super::json::Object;
use super::metadata::{self, Layout, LoadResult, null_as_default};
use crate::catalog::Properties;
use crate::error::Result;
use crate::ledger::{MAIN, REPLACE};
use crate::time::Millis;

/// The keys of the totals in a snapshot's summary.
pub const TOTALS: [&str; 6] = [
    "total-records",
    "total-data-files",
    "total-files-size",
    "total-delete-files",
    "total-position-deletes",
    "total-equality-deletes",
];

/// A table's metadata, in a form for looking things up.
#[derive(Default)]
pub struct TableState {
    pub uuid: Option<Uuid>,
    pub location: String,
    pub refs: BTreeMap<String, Ref>,
    pub snapshots: HashMap<i64, SnapshotInfo>,
    pub properties: Properties,
    pub layout: Layout,
    pub counters: Counters,
    /// Whether the upstream asks its readers to hide some rows or values.
    pub has_read_restrictions: bool,
}

/// The numbers that a new snapshot continues from, and that requirements ask about.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct Counters {
    pub format_version: u8,
    #[serde(deserialize_with = "null_as_default")]
    pub last_sequence_number: i64,
    #[serde(deserialize_with = "null_as_default")]
    pub next_row_id: u64,
    pub last_updated_ms: Option<i64>,
    pub current_schema_id: Option<i64>,
    pub last_column_id: Option<i64>,
    pub last_partition_id: Option<i64>,
    pub default_spec_id: Option<i64>,
    pub default_sort_order_id: Option<i64>,
    #[serde(deserialize_with = "null_as_default")]
    pub partition_specs: Vec<PartitionSpec>,
    /// The fields of the current spec, which may be the only one that a table of format 1 has.
    partition_spec: Option<Vec<PartitionField>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct PartitionSpec {
    #[serde(default)]
    pub spec_id: i32,
    #[serde(default, deserialize_with = "null_as_default")]
    pub fields: Vec<PartitionField>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct PartitionField {
    /// Format 1 need not give it.
    pub field_id: Option<i32>,
    /// A transform of several columns has none.
    pub source_id: Option<i32>,
    #[serde(default)]
    pub name: String,
    pub transform: String,
}

/// A branch or a tag, with the fields that `set-snapshot-ref` has.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Ref {
    pub snapshot_id: i64,
    pub r#type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_ref_age_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_snapshot_age_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_snapshots_to_keep: Option<i64>,
}

impl Ref {
    pub fn new(snapshot_id: i64, is_tag: bool) -> Self {
        Self {
            snapshot_id,
            r#type: if is_tag { "tag" } else { "branch" }.to_owned(),
            ..Self::default()
        }
    }

    /// Returns the same ref, with its retention settings, at another snapshot.
    #[must_use]
    pub fn at(&self, snapshot_id: i64) -> Self {
        Self {
            snapshot_id,
            ..self.clone()
        }
    }

    /// Makes the `set-snapshot-ref` update that stores this ref under `name`.
    pub fn to_update(&self, name: &str) -> Value {
        let mut update = json!(self);
        update["action"] = "set-snapshot-ref".into();
        update["ref-name"] = name.into();
        update
    }

    pub fn is_tag(&self) -> bool {
        !self.r#type.eq_ignore_ascii_case("branch")
    }
}

/// One snapshot of a table.
pub struct SnapshotInfo {
    pub parent: Option<i64>,
    /// It is 0 in format 1.
    pub sequence_number: i64,
    /// The summary's `operation`. It is empty if a snapshot of format 1 has none.
    pub operation: String,
    /// The manifest list's location. A snapshot of format 1 need not have one.
    pub manifest_list: Option<String>,
    pub timestamp_ms: i64,
    pub schema_id: Option<i64>,
    /// Whether the snapshot is in a commit that has yet to land.
    pub is_proposed: bool,
    /// The summary's JSON text.
    summary: Option<Box<RawValue>>,
}

impl SnapshotInfo {
    /// Whether it is a compaction or a merge of manifests, whoever made it.
    pub fn is_maintenance(&self) -> bool {
        self.operation == REPLACE
    }

    /// Whether it only stands for there being no snapshot yet.
    fn is_blank(&self) -> bool {
        self.is_maintenance()
            && self.parent.is_none()
            && self
                .summary("total-data-files")
                .is_some_and(|count| count == "0")
    }

    /// Returns one value of the snapshot's summary.
    pub fn summary(&self, key: &str) -> Option<String> {
        let json = self.summary.as_ref()?.get();
        let summary = Object::parse(json, "a summary").ok()?;
        summary.get(key).ok()?
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct StoredAnswer {
    metadata: StoredTable,
    #[serde(default, deserialize_with = "null_as_default")]
    read_restrictions: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct StoredTable {
    table_uuid: Option<Uuid>,
    #[serde(default)]
    location: String,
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
    sequence_number: i64,
    manifest_list: Option<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    timestamp_ms: i64,
    schema_id: Option<i64>,
    summary: Option<Box<RawValue>>,
}

impl From<StoredSnapshot> for SnapshotInfo {
    fn from(stored: StoredSnapshot) -> Self {
        let mut snapshot = Self {
            parent: stored.parent_snapshot_id,
            sequence_number: stored.sequence_number,
            operation: String::new(),
            manifest_list: stored.manifest_list,
            timestamp_ms: stored.timestamp_ms,
            schema_id: stored.schema_id,
            is_proposed: false,
            summary: stored.summary,
        };
        snapshot.operation = snapshot.summary("operation").unwrap_or_default();
        snapshot
    }
}

impl TableState {
    /// Reads the answer to a load.
    pub fn read(loaded: &[u8]) -> Result<Self> {
        let answer: StoredAnswer = metadata::read(loaded)?;
        let stored = answer.metadata;
        let restricts = |value: &Value| !value.is_null() && *value != json!([]);

        let mut counters = metadata::read::<LoadResult<Counters>>(loaded)?.metadata;
        if counters.partition_specs.is_empty() {
            let fields = counters.partition_spec.take().unwrap_or_default();
            let only_spec = PartitionSpec { spec_id: 0, fields };
            counters.partition_specs.push(only_spec);
        }

        // Format 1 need not list `main`, and -1 stands for no snapshot.
        let mut refs = stored.refs;
        if let Some(current) = stored.current_snapshot_id.filter(|id| *id != -1) {
            refs.entry(MAIN.to_owned())
                .or_insert_with(|| Ref::new(current, false));
        }

        let snapshots = stored.snapshots.into_iter();
        Ok(Self {
            uuid: stored.table_uuid,
            location: stored.location,
            refs,
            snapshots: snapshots
                .map(|snapshot| (snapshot.snapshot_id, snapshot.into()))
                .collect(),
            properties: stored.properties,
            layout: metadata::read::<LoadResult<Layout>>(loaded)?.metadata,
            counters,
            has_read_restrictions: answer.read_restrictions.values().any(restricts),
        })
    }

    /// Adds a commit's snapshot from its JSON text, unless its id is taken: an upstream then
    /// refuses it, or keeps the first.
    pub fn add_snapshot(&mut self, json: &str) -> Result<()> {
        let stored: StoredSnapshot = metadata::read(json.as_bytes())?;
        let id = stored.snapshot_id;
        self.snapshots.entry(id).or_insert(SnapshotInfo {
            is_proposed: true,
            ..stored.into()
        });
        Ok(())
    }

    /// Adds a commit's partition spec, unless its id is taken.
    pub fn add_spec(&mut self, spec: PartitionSpec) {
        let specs = &mut self.counters.partition_specs;
        if specs.iter().all(|known| known.spec_id != spec.spec_id) {
            specs.push(spec);
        }
    }

    /// Returns the snapshot that a branch or tag points at.
    pub fn head(&self, name: &str) -> Option<i64> {
        self.refs.get(name).map(|found| found.snapshot_id)
    }

    /// Whether a commit's requirement is met. One that cannot be read is not.
    pub fn meets(&self, requirement: &Object<'_>) -> bool {
        let counters = &self.counters;
        let asks_for = |key, own: Option<i64>| {
            requirement
                .get::<i64>(key)
                .is_ok_and(|wanted| wanted == own)
        };

        let kind: String = requirement.require("type").unwrap_or_default();
        match kind.as_str() {
            "assert-table-uuid" => requirement
                .get::<Uuid>("uuid")
                .is_ok_and(|wanted| wanted == self.uuid),
            "assert-ref-snapshot-id" => requirement
                .require::<String>("ref")
                .is_ok_and(|name| asks_for("snapshot-id", self.head(&name))),
            "assert-last-assigned-field-id" => {
                asks_for("last-assigned-field-id", counters.last_column_id)
            }
            "assert-current-schema-id" => asks_for("current-schema-id", counters.current_schema_id),
            "assert-last-assigned-partition-id" => {
                asks_for("last-assigned-partition-id", counters.last_partition_id)
            }
            "assert-default-spec-id" => asks_for("default-spec-id", counters.default_spec_id),
            "assert-default-sort-order-id" => {
                asks_for("default-sort-order-id", counters.default_sort_order_id)
            }
            _ => false,
        }
    }

    /// Returns the snapshot that last changed the rows which this one has. It may have expired.
    pub fn before_maintenance(&self, id: i64) -> i64 {
        let changed_rows = |id: &i64| {
            let snapshot = self.snapshots.get(id);
            snapshot.is_none_or(|snapshot| !snapshot.is_maintenance())
        };
        self.ancestry(Some(id)).find(changed_rows).unwrap_or(id)
    }

    /// Whether two snapshots differ by maintenance alone. `None` is no snapshot.
    pub fn have_same_rows(&self, one: Option<i64>, other: Option<i64>) -> bool {
        let is_blank = |id: &i64| self.snapshots.get(id).is_some_and(SnapshotInfo::is_blank);
        let rows_of = |id| Some(self.before_maintenance(id)).filter(|id| !is_blank(id));
        one.and_then(rows_of) == other.and_then(rows_of)
    }

    /// Returns a branch to which `main` could be fast-forwarded.
    pub fn branch_ahead_of_main(&self) -> Option<&str> {
        let head = self.head(MAIN)?;
        let is_ahead = |target: &Ref| {
            let mut earlier = self.ancestry(Some(target.snapshot_id)).skip(1);
            !target.is_tag() && earlier.any(|id| id == head)
        };
        let (name, _) = self.refs.iter().find(|(_, target)| is_ahead(target))?;
        Some(name)
    }

    /// `main`, and the branches that are where it is, which so can still be published. Those stay
    /// if the schema has changed since, because some engines read a branch with its snapshot's.
    pub fn branches_that_compactions_move(&self) -> Vec<String> {
        let head = self.head(MAIN);
        let schema = head.and_then(|id| self.snapshots.get(&id)?.schema_id);
        let has_same_schema = schema.is_none() || schema == self.counters.current_schema_id;
        let follows = |target: &Ref| !target.is_tag() && Some(target.snapshot_id) == head;
        let refs = self.refs.iter();
        refs.filter(|(name, target)| *name == MAIN || (has_same_schema && follows(target)))
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// For a plan: adds the snapshot that a compaction would have made a moment ago.
    pub fn imagine_compaction(&mut self) {
        let Some(id) = (i64::MIN..0).find(|id| !self.snapshots.contains_key(id)) else {
            return;
        };
        let moved = self.branches_that_compactions_move();
        let snapshot = SnapshotInfo {
            parent: self.head(MAIN),
            sequence_number: self.counters.last_sequence_number + 1,
            operation: REPLACE.to_owned(),
            manifest_list: None,
            timestamp_ms: Millis::now().0 - 1,
            schema_id: self.counters.current_schema_id,
            is_proposed: true,
            summary: None,
        };
        self.snapshots.insert(id, snapshot);
        for (name, target) in &mut self.refs {
            if moved.contains(name) {
                target.snapshot_id = id;
            }
        }
    }

    /// Returns a snapshot and its ancestors, as far as the table names them. The walk is bounded,
    /// because a writer can make a cycle of parents.
    pub fn ancestry(&self, of: Option<i64>) -> impl Iterator<Item = i64> {
        std::iter::successors(of, |id| self.snapshots.get(id)?.parent)
            .take(self.snapshots.len() + 1)
    }
}
