//! The few facts that the gateway reads out of table and view metadata.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use uuid::Uuid;

use crate::model::{Error, Properties, Result};

/// Reads what an upstream answered, or a part of a commit that is then checked against it.
pub fn read<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| Error::bad_request(format!("Cannot read metadata: {error}")))
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Answer<M> {
    pub metadata_location: Option<String>,
    pub metadata: M,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Placement {
    pub table_uuid: Option<Uuid>,
    pub location: String,
    #[serde(default)]
    pub properties: Properties,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct History {
    #[serde(default)]
    pub last_sequence_number: i64,
    #[serde(default)]
    pub snapshots: Vec<Snapshot>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Snapshot {
    pub snapshot_id: i64,
    pub parent_snapshot_id: Option<i64>,
    #[serde(default)]
    pub sequence_number: i64,
    pub manifest_list: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Layout {
    pub current_schema_id: i64,
    pub schemas: Vec<Schema>,
    #[serde(default)]
    pub sort_orders: Vec<SortOrder>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Schema {
    #[serde(default)]
    pub schema_id: i64,
    pub fields: Vec<Column>,
}

#[derive(Deserialize)]
pub struct Column {
    pub id: i64,
    pub name: String,
    #[serde(rename = "type")]
    pub type_json: Box<RawValue>,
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

impl Schema {
    /// The columns that a sort order can use, by id: those at the top, and those inside structs.
    pub fn sortable_columns(&self) -> BTreeMap<i64, String> {
        let mut columns = BTreeMap::new();
        for column in &self.fields {
            columns.insert(column.id, column.name.clone());
            if let Ok(inner) = serde_json::from_str::<Self>(column.type_json.get()) {
                columns.extend(inner.sortable_columns());
            }
        }
        columns
    }
}
