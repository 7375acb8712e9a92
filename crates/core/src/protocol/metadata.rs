//! The few facts that the gateway reads out of table and view metadata.

use serde::{Deserialize, Deserializer};
use uuid::Uuid;

use super::columns::Schema;
use crate::catalog::{Details, Properties, Totals};
use crate::error::{Error, Result};

/// Reads what an upstream answered, or a part of a commit that is then checked against it.
pub fn read<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    serde_json::from_slice(json)
        .map_err(|error| Error::bad_request(format!("Cannot read metadata: {error}")))
}

/// Go writes an empty list or map as null.
pub(super) fn null_as_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct LoadResult<M> {
    pub metadata_location: Option<String>,
    pub metadata: M,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Placement {
    pub table_uuid: Option<Uuid>,
    pub location: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub properties: Properties,
}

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

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Layout {
    current_schema_id: Option<i64>,
    #[serde(default, deserialize_with = "null_as_default")]
    schemas: Vec<Schema>,
    /// Format 1 may have only this.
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
}

impl Layout {
    pub fn schema(&self, id: i64) -> Option<&Schema> {
        self.schemas
            .iter()
            .chain(&self.schema)
            .find(|schema| schema.schema_id == id)
    }

    /// The current one first, and then the others from the newest.
    pub fn history(&self) -> Vec<&Schema> {
        let mut all: Vec<_> = self.schemas.iter().collect();
        all.sort_by_key(|schema| std::cmp::Reverse(schema.schema_id));
        self.current_schema().into_iter().chain(all).collect()
    }

    /// Takes in a schema that a commit adds, as the current one.
    pub fn set_schema(&mut self, schema: Schema) {
        self.schemas.extend(self.schema.take());
        (self.current_schema_id, self.schema) = (None, Some(schema));
    }

    pub fn set_schema_id(&mut self, id: i64) {
        self.current_schema_id = Some(id);
    }

    pub fn current_schema(&self) -> Option<&Schema> {
        self.current_schema_id
            .and_then(|id| self.schema(id))
            .or(self.schema.as_ref())
    }

    /// The sort orders that use a column which the current schema lacks.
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
struct Described {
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

/// The details in the answer to a load.
pub fn details(loaded: &[u8]) -> Result<Details> {
    let Described {
        history,
        current_schema_id,
        current_version_id,
        schemas,
        schema,
        versions,
        mut properties,
    } = read::<LoadResult<Described>>(loaded)?.metadata;
    let version = versions
        .into_iter()
        .find(|version| Some(version.version_id) == current_version_id);
    let schema_id = version
        .as_ref()
        .map(|version| version.schema_id)
        .or(current_schema_id);
    let columns = schemas
        .into_iter()
        .find(|schema| Some(schema.schema_id) == schema_id)
        .or(schema)
        .map(|schema| schema.fields);
    let totals = match history
        .snapshots
        .iter()
        .find(|snapshot| Some(snapshot.snapshot_id) == history.current_snapshot_id)
    {
        Some(current) => Totals::from_summary(|key| current.summary.get(key).cloned()),
        None if version.is_some() => Totals::default(),
        None => Totals {
            rows: Some(0),
            exact: true,
            bytes: Some(0),
        },
    };
    Ok(Details {
        columns: super::json::to_json(&columns.unwrap_or_default()),
        comment: properties.remove("comment"),
        view_definition: version
            .and_then(|version| version.representations.into_iter().find_map(|one| one.sql)),
        totals,
    })
}
