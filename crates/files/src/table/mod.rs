//! What reading and writing files needs of a table's metadata: its schemas, partition specs and
//! name mapping. None of it is taken from a manifest's header.

mod name_mapping;
mod partition;
mod scalar;
mod schema;

use std::collections::HashMap;

use icefront_core::catalog::Properties;
use icefront_core::protocol::table_state::TableState;
use serde_json::json;

pub(crate) use self::name_mapping::MappedField;
pub use self::partition::{Partition, PartitionField, PartitionSpec};
pub use self::scalar::Scalar;
pub(crate) use self::scalar::narrow;
pub use self::schema::{Field, TimeUnit, Type};
use crate::fault::{FileError, Result};

const NAME_MAPPING: &str = "schema.name-mapping.default";

/// One of a table's schemas.
pub(crate) struct Schema {
    pub id: i64,
    pub fields: Vec<Field>,
    /// As a manifest's header has it.
    pub json: String,
}

/// A table, as its files' reader and writer see it.
pub struct Table {
    pub(crate) format_version: u8,
    pub(crate) location: String,
    pub(crate) properties: Properties,
    /// The current schema, and then all of them from the newest to the oldest.
    pub(crate) schemas: Vec<Schema>,
    specs: HashMap<i32, PartitionSpec>,
    /// The mapping of the columns, or why the table's property is none.
    pub(crate) name_mapping: Option<std::result::Result<Vec<MappedField>, String>>,
}

impl Table {
    pub fn new(state: &TableState) -> Result<Self> {
        let mut schemas = Vec::new();
        for schema in state.layout.history() {
            let fields = schema.fields.iter().map(Field::from_column);
            let fields = fields.collect::<anyhow::Result<_>>().map_err(|error| {
                FileError::Invalid(format!("the table's schema cannot be read: {error}"))
            })?;
            let id = schema.schema_id;
            let json = json!({"type": "struct", "schema-id": id, "fields": schema.fields});
            let json = json.to_string();
            schemas.push(Schema { id, fields, json });
        }

        let name_mapping = state.properties.get(NAME_MAPPING).map(|json| {
            MappedField::parse_all(json)
                .map_err(|error| format!("{NAME_MAPPING} is wrong: {error}"))
        });
        let mut table = Self {
            format_version: state.counters.format_version,
            location: state.location.trim_end_matches('/').to_owned(),
            properties: state.properties.clone(),
            schemas,
            specs: HashMap::new(),
            name_mapping,
        };
        for spec in &state.counters.partition_specs {
            let resolved = PartitionSpec::new(spec, |id| Some(table.field(id)?.kind.clone()));
            table.specs.insert(spec.spec_id, resolved);
        }
        Ok(table)
    }

    /// The same table, as it is read with another of its schemas.
    pub(crate) fn with_current_schema(mut self, id: Option<i64>) -> Self {
        if let Some(position) = self.schemas.iter().position(|schema| Some(schema.id) == id) {
            self.schemas[..=position].rotate_right(1);
        }
        self
    }

    /// The same table, with a spec of no fields for the files that no manifest names.
    pub(crate) fn with_empty_spec(mut self, id: i32) -> Self {
        self.specs.insert(
            id,
            PartitionSpec {
                id,
                fields: Vec::new(),
            },
        );
        self
    }

    /// The ids of the partition fields that hold a field's own values.
    pub(crate) fn identity_partitions(&self, source: i32) -> Vec<i32> {
        let fields = self.specs.values().flat_map(|spec| &spec.fields);
        fields
            .filter(|field| field.source_id == Some(source) && field.transform == "identity")
            .map(|field| field.id)
            .collect()
    }

    /// The columns of the current schema.
    pub fn columns(&self) -> &[Field] {
        self.schemas.first().map_or(&[], |schema| &schema.fields)
    }

    pub fn spec(&self, id: i32) -> Result<&PartitionSpec> {
        self.specs.get(&id).ok_or_else(|| {
            FileError::Invalid(format!(
                "a manifest has the partition spec {id}, which the table lacks"
            ))
        })
    }

    /// A column or a struct's field, as the newest schema that has it says.
    pub(crate) fn field(&self, id: i32) -> Option<&Field> {
        let mut schemas = self.schemas.iter();
        schemas.find_map(|schema| Field::path_to(&schema.fields, id)?.pop())
    }

    /// The column that holds one field, cut down to that field, with everything in it optional.
    /// The field may have been dropped since.
    pub(crate) fn column_of_only(&self, id: i32) -> Option<Field> {
        let mut schemas = self.schemas.iter();
        let mut path = schemas.find_map(|schema| Field::path_to(&schema.fields, id))?;
        let mut column = Field {
            required: false,
            ..path.pop()?.clone()
        };
        while let Some(parent) = path.pop() {
            column = Field {
                initial_default: parent.initial_default.clone(),
                ..Field::optional(parent.id, &parent.name, Type::Struct(vec![column]))
            };
        }
        Some(column)
    }
}
