//! Partition specs, and the partition that a file is in.

use icefront_core::protocol::table_state;

use super::scalar::Scalar;
use super::schema::Type;
use crate::fault::{FileError, Result};
use crate::manifest::{DataFile, PartitionValue};

/// The id of a spec's first field, where format 1 gives none.
const FIRST_FIELD_ID: i32 = 1000;

pub struct PartitionSpec {
    pub id: i32,
    pub fields: Vec<PartitionField>,
}

pub struct PartitionField {
    pub id: i32,
    pub name: String,
    pub source_id: Option<i32>,
    pub transform: String,
    /// The type of the transform's result.
    pub kind: Type,
}

/// A partition of a table: a spec, and a value for each of its fields.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Partition {
    pub spec_id: i32,
    pub values: Vec<Scalar>,
}

impl PartitionSpec {
    /// `type_of` gives the type of a source column by its field id.
    pub(super) fn new(
        spec: &table_state::PartitionSpec,
        type_of: impl Fn(i32) -> Option<Type>,
    ) -> Self {
        let mut fields = Vec::new();
        for (default_id, field) in (FIRST_FIELD_ID..).zip(&spec.fields) {
            let transform = field.transform.to_ascii_lowercase();
            let kind = match transform.split('[').next().unwrap_or_default() {
                "identity" | "truncate" => field.source_id.and_then(&type_of),
                "void" => field.source_id.and_then(&type_of).or(Some(Type::Int)),
                "bucket" | "year" | "month" | "hour" => Some(Type::Int),
                "day" => Some(Type::Date),
                _ => None,
            };
            fields.push(PartitionField {
                id: field.field_id.unwrap_or(default_id),
                name: field.name.clone(),
                source_id: field.source_id,
                kind: kind.unwrap_or_else(|| Type::Other(transform.clone())),
                transform,
            });
        }
        Self {
            id: spec.spec_id,
            fields,
        }
    }

    /// Whether all of its files are in one partition.
    pub fn is_unpartitioned(&self) -> bool {
        self.fields.iter().all(|field| field.transform == "void")
    }

    /// The partition of a file whose manifest has this spec.
    pub fn partition_of(&self, file: &DataFile) -> Result<Partition> {
        let has_ids = file.partition.iter().all(|value| value.field_id.is_some());
        let mut values = Vec::new();
        for (position, field) in self.fields.iter().enumerate() {
            let stored = if has_ids {
                let mut all = file.partition.iter();
                all.find(|value| value.field_id == Some(field.id))
            } else {
                file.partition.get(position)
            };
            let value = match stored {
                None if field.transform == "void" => Ok(Scalar::Null),
                None => Err(anyhow::anyhow!("it has no value for {:?}", field.name)),
                Some(PartitionValue {
                    value: Scalar::Integer(days),
                    is_date: true,
                    ..
                }) => Ok(Scalar::date_as(*days, &field.kind)),
                Some(stored) => stored.value.clone().into_type(&field.kind),
            };
            values.push(value.map_err(|error| {
                FileError::unreadable(&file.path, error.context("its manifest's partition"))
            })?);
        }
        Ok(Partition {
            spec_id: self.id,
            values,
        })
    }
}
