//! The few facts that the gateway reads out of table and view metadata.

use serde::{Deserialize, Deserializer};
use uuid::Uuid;

use super::columns::Schema;
use super::json::to_json;
use crate::catalog::{Details, Properties, Totals};
use crate::error::{Error, Result};
use crate::protocol::columns::Column;

/// Decodes an upstream's answer, or a part of a commit that is then checked against one.
pub fn read<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    serde_json::from_slice(json)
        .map_err(|error| Error::bad_request(format!("Cannot read metadata: {error}")))
}

/// Reads null as the default value, because Go writes an empty list or map as null.
pub(super) fn null_as_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// The answer to a load. `M` is the part of the metadata that is wanted.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct LoadResult<M> {
    pub metadata_location: Option<String>,
    pub metadata: M,
}

/// The part of the metadata that says which table it is, and where its files go.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Placement {
    pub table_uuid: Option<Uuid>,
    pub location: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub properties: Properties,
}

/// The part of the metadata that lists a table's snapshots.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct History {
    #[serde(default, deserialize_with = "null_as_default")]
    pub last_sequence_number: i64,
    pub current_snapshot_id: Option<i64>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub snapshots: Vec<Snapshot>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Snapshot {
    pub snapshot_id: i64,
    pub parent_snapshot_id: Option<i64>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub sequence_number: i64,
    pub manifest_list: Option<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub timestamp_ms: i64,
    #[serde(default, deserialize_with = "null_as_default")]
    pub summary: Properties,
}

/// The part of the metadata that names files other than manifest lists.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct OtherFiles {
    /// The earlier metadata files, oldest first.
    #[serde(deserialize_with = "null_as_default")]
    pub metadata_log: Vec<EarlierMetadata>,
    #[serde(deserialize_with = "null_as_default")]
    pub statistics: Vec<StatisticsFile>,
    #[serde(deserialize_with = "null_as_default")]
    pub partition_statistics: Vec<StatisticsFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct EarlierMetadata {
    pub metadata_file: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct StatisticsFile {
    pub snapshot_id: i64,
    pub statistics_path: String,
}

/// The part of the metadata that lists a table's schemas and sort orders.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Layout {
    current_schema_id: Option<i64>,
    #[serde(default, deserialize_with = "null_as_default")]
    schemas: Vec<Schema>,
    /// The current schema, which may be the only one that a table of format 1 has.
    schema: Option<Schema>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub sort_orders: Vec<SortOrder>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct SortOrder {
    pub order_id: i64,
    pub fields: Vec<SortField>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct SortField {
    pub source_id: Option<i64>,
    #[serde(default)]
    pub transform: String,
    #[serde(default)]
    pub direction: String,
    #[serde(default)]
    pub null_order: String,
}

impl Layout {
    pub fn schema(&self, id: i64) -> Option<&Schema> {
        self.schemas
            .iter()
            .chain(&self.schema)
            .find(|schema| schema.schema_id == id)
    }

    /// Returns the current schema, and then all the schemas from the newest to the oldest.
    pub fn history(&self) -> Vec<&Schema> {
        let mut all: Vec<_> = self.schemas.iter().collect();
        all.sort_by_key(|schema| std::cmp::Reverse(schema.schema_id));
        self.current_schema().into_iter().chain(all).collect()
    }

    pub fn has_one_schema(&self) -> bool {
        self.schemas.len() <= 1
    }

    /// The columns of each schema of [`Self::history`].
    pub fn columns_by_age(&self) -> Vec<&[Column]> {
        self.history()
            .into_iter()
            .map(|schema| &schema.fields[..])
            .collect()
    }

    /// Adds a commit's schema, and makes it current.
    pub fn set_schema(&mut self, schema: Schema) {
        self.schemas.extend(self.schema.take());
        self.schema = Some(schema);
        self.current_schema_id = None;
    }

    pub fn set_schema_id(&mut self, id: i64) {
        self.current_schema_id = Some(id);
    }

    pub fn current_schema(&self) -> Option<&Schema> {
        self.current_schema_id
            .and_then(|id| self.schema(id))
            .or(self.schema.as_ref())
    }

    /// Returns the ids of the sort orders that use a column which the current schema lacks.
    pub fn orphan_sort_orders(&self) -> Vec<i64> {
        let columns = self
            .current_schema()
            .map(Schema::sortable_columns)
            .unwrap_or_default();
        let is_orphan = |order: &&SortOrder| {
            order
                .fields
                .iter()
                .filter_map(|field| field.source_id)
                .any(|id| !columns.contains_key(&id))
        };
        self.sort_orders
            .iter()
            .filter(is_orphan)
            .map(|order| order.order_id)
            .collect()
    }
}

/// What a table's or a view's metadata says for `information_schema`.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct DetailedMetadata {
    #[serde(flatten)]
    history: History,
    current_schema_id: Option<i64>,
    current_version_id: Option<i64>,
    #[serde(default, deserialize_with = "null_as_default")]
    schemas: Vec<Schema>,
    schema: Option<Schema>,
    #[serde(default, deserialize_with = "null_as_default")]
    versions: Vec<ViewVersion>,
    #[serde(default, deserialize_with = "null_as_default")]
    properties: Properties,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct ViewVersion {
    version_id: i64,
    schema_id: i64,
    representations: Vec<Representation>,
}

#[derive(Deserialize)]
struct Representation {
    sql: Option<String>,
}

/// Reads what `information_schema` shows of a table or view, from the answer to a load.
pub fn details(loaded: &[u8]) -> Result<Details> {
    let mut metadata = read::<LoadResult<DetailedMetadata>>(loaded)?.metadata;

    let mut versions = metadata.versions.into_iter();
    let view_version =
        versions.find(|version| Some(version.version_id) == metadata.current_version_id);

    let schema_id = match &view_version {
        Some(version) => Some(version.schema_id),
        None => metadata.current_schema_id,
    };
    let mut schemas = metadata.schemas.into_iter();
    let schema = schemas
        .find(|schema| Some(schema.schema_id) == schema_id)
        .or(metadata.schema);
    let columns = schema.map(|schema| schema.fields).unwrap_or_default();

    let history = metadata.history;
    let mut snapshots = history.snapshots.iter();
    let current =
        snapshots.find(|snapshot| Some(snapshot.snapshot_id) == history.current_snapshot_id);
    let totals = match current {
        Some(current) => Totals::from_summary(|key| current.summary.get(key).cloned()),
        None if view_version.is_some() => Totals::default(),
        None => Totals {
            rows: Some(0),
            exact: true,
            bytes: Some(0),
        },
    };

    let representations = view_version
        .map(|version| version.representations)
        .unwrap_or_default();
    Ok(Details {
        columns: to_json(&columns),
        comment: metadata.properties.remove("comment"),
        view_definition: representations.into_iter().find_map(|one| one.sql),
        totals,
    })
}
