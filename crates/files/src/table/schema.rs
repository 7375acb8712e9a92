//! Iceberg's types, and the Arrow types that hold their values in memory.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_schema::{DataType, Field as ArrowField, FieldRef, Fields};
use icefront_core::protocol::columns::Column;
use serde_json::Value;

/// The longest `fixed` that is read. Each row takes that much memory, even a null.
const MAX_FIXED_BYTES: i32 = 1 << 20;

/// A column, or a part of one.
#[derive(Clone, Debug)]
pub struct Field {
    pub id: i32,
    pub name: String,
    pub required: bool,
    pub kind: Type,
    /// Its value in the files that were written before it was added, in Iceberg's JSON form.
    pub initial_default: Option<Value>,
}

#[derive(Clone, Debug)]
pub enum Type {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: i8,
    },
    Date,
    Time,
    Timestamp {
        unit: TimeUnit,
        in_utc: bool,
    },
    String,
    Uuid,
    Fixed(i32),
    Binary,
    /// Always null, and in no file.
    Unknown,
    /// Held as its two encoded parts, which are not decoded.
    Variant,
    /// A geometry or a geography, which is held as its encoded bytes.
    Spatial {
        is_geography: bool,
        crs: Option<String>,
        algorithm: Option<String>,
    },
    /// A type that icefront does not know, by its name. It is neither read nor written.
    Other(String),
    Struct(Vec<Field>),
    List(Box<Field>),
    /// Its key and its value.
    Map(Box<[Field; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    Micros,
    Nanos,
}

impl TimeUnit {
    pub(crate) fn nanos(self) -> i64 {
        match self {
            Self::Micros => 1000,
            Self::Nanos => 1,
        }
    }
}

impl Field {
    pub const ROW_ID: i32 = 2_147_483_540;
    pub const LAST_UPDATED_SEQUENCE_NUMBER: i32 = 2_147_483_539;

    pub fn optional(id: i32, name: &str, kind: Type) -> Self {
        Self {
            id,
            name: name.to_owned(),
            required: false,
            kind,
            initial_default: None,
        }
    }

    /// The two columns of format 3's row lineage. A copy that reads and writes them keeps it.
    pub fn row_lineage() -> [Self; 2] {
        [
            (Self::ROW_ID, "_row_id"),
            (
                Self::LAST_UPDATED_SEQUENCE_NUMBER,
                "_last_updated_sequence_number",
            ),
        ]
        .map(|(id, name)| Self::optional(id, name, Type::Long))
    }

    pub(super) fn from_column(column: &Column) -> Result<Self> {
        Ok(Self {
            id: column.id.try_into()?,
            name: column.name.clone(),
            required: column.required,
            kind: Type::parse(&column.iceberg_type)?,
            initial_default: column.initial_default.clone(),
        })
    }

    /// The element of a list, or the key or the value of a map, from the JSON of that type.
    fn part_of(json: &Value, name: &str) -> Result<Self> {
        let id = json[format!("{name}-id")].as_i64();
        let id = id.with_context(|| format!("a list or a map has no {name}-id"))?;
        Ok(Self {
            required: name == "key" || json[format!("{name}-required")] == true,
            ..Self::optional(id.try_into()?, name, Type::parse(&json[name])?)
        })
    }

    /// The field with this id, after the structs that it is in. Lists and maps are not searched.
    pub(crate) fn path_to(fields: &[Self], id: i32) -> Option<Vec<&Self>> {
        fields.iter().find_map(|field| {
            let mut path = match &field.kind {
                _ if field.id == id => Vec::new(),
                Type::Struct(inner) => Self::path_to(inner, id)?,
                _ => return None,
            };
            path.insert(0, field);
            Some(path)
        })
    }

    /// The columns as files store them, which is without the fields of the type `unknown`.
    pub fn stored(fields: &[Self]) -> Vec<Self> {
        let mut stored = fields.to_vec();
        remove_unknown(&mut stored);
        stored
    }

    pub fn to_arrow(&self) -> FieldRef {
        let is_nullable = !self.required || matches!(self.kind, Type::Unknown);
        Arc::new(ArrowField::new(
            &self.name,
            self.kind.to_arrow(),
            is_nullable,
        ))
    }

    pub fn all_to_arrow(fields: &[Self]) -> Fields {
        fields.iter().map(Self::to_arrow).collect()
    }
}

fn remove_unknown(fields: &mut Vec<Field>) {
    fn visit(kind: &mut Type) {
        match kind {
            Type::Struct(fields) => remove_unknown(fields),
            Type::List(element) => visit(&mut element.kind),
            Type::Map(parts) => parts.iter_mut().for_each(|part| visit(&mut part.kind)),
            _ => {}
        }
    }
    fields.retain(|field| !matches!(field.kind, Type::Unknown));
    for field in fields {
        visit(&mut field.kind);
    }
}

impl Type {
    fn parse(json: &Value) -> Result<Self> {
        if let Some(name) = json.as_str() {
            return Ok(Self::primitive(name).unwrap_or_else(|| Self::Other(name.to_owned())));
        }
        let part = |name| Field::part_of(json, name);
        Ok(match json["type"].as_str() {
            Some("list") => Self::List(Box::new(part("element")?)),
            Some("map") => Self::Map(Box::new([part("key")?, part("value")?])),
            kind => {
                ensure!(kind == Some("struct"), "{json} is no type");
                let columns: Vec<Column> = serde::Deserialize::deserialize(&json["fields"])?;
                let fields = columns.iter().map(Field::from_column);
                Self::Struct(fields.collect::<Result<_>>()?)
            }
        })
    }

    fn primitive(text: &str) -> Option<Self> {
        let (name, arguments) = text.split_once(['(', '[']).unwrap_or((text, ""));
        let arguments = arguments.trim_end().trim_end_matches([')', ']']).split(',');
        let mut arguments = arguments.map(str::trim).filter(|text| !text.is_empty());
        let timestamp = |unit, in_utc| Self::Timestamp { unit, in_utc };

        Some(match name.trim().to_ascii_lowercase().as_str() {
            "boolean" => Self::Boolean,
            "int" => Self::Int,
            "long" => Self::Long,
            "float" => Self::Float,
            "double" => Self::Double,
            "decimal" => {
                let precision: u8 = arguments.next()?.parse().ok()?;
                let scale: i8 = arguments.next()?.parse().ok()?;
                let is_valid =
                    (1..=38).contains(&precision) && u8::try_from(scale).ok()? <= precision;
                is_valid.then_some(Self::Decimal { precision, scale })?
            }
            "date" => Self::Date,
            "time" => Self::Time,
            "timestamp" => timestamp(TimeUnit::Micros, false),
            "timestamptz" => timestamp(TimeUnit::Micros, true),
            "timestamp_ns" => timestamp(TimeUnit::Nanos, false),
            "timestamptz_ns" => timestamp(TimeUnit::Nanos, true),
            "string" => Self::String,
            "uuid" => Self::Uuid,
            "fixed" => {
                let length = arguments.next()?.parse().ok()?;
                let is_valid = (1..=MAX_FIXED_BYTES).contains(&length);
                is_valid.then_some(Self::Fixed(length))?
            }
            "binary" => Self::Binary,
            "unknown" => Self::Unknown,
            "variant" => Self::Variant,
            name @ ("geometry" | "geography") => Self::Spatial {
                is_geography: name == "geography",
                crs: arguments.next().map(str::to_owned),
                algorithm: arguments.next().map(str::to_owned),
            },
            _ => return None,
        })
    }

    /// Text and bytes are held as views, so a value that a file repeats takes its room only once.
    pub fn to_arrow(&self) -> DataType {
        use arrow_schema::TimeUnit::{Microsecond, Nanosecond};
        match self {
            Self::Boolean => DataType::Boolean,
            Self::Int => DataType::Int32,
            Self::Long => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal { precision, scale } => DataType::Decimal128(*precision, *scale),
            Self::Date => DataType::Date32,
            Self::Time => DataType::Time64(Microsecond),
            Self::Timestamp { unit, in_utc } => {
                let unit = match unit {
                    TimeUnit::Micros => Microsecond,
                    TimeUnit::Nanos => Nanosecond,
                };
                // This name of UTC needs no table of time zones.
                DataType::Timestamp(unit, in_utc.then(|| "+00:00".into()))
            }
            Self::String => DataType::Utf8View,
            Self::Uuid => DataType::FixedSizeBinary(16),
            Self::Fixed(length) => DataType::FixedSizeBinary(*length),
            Self::Binary | Self::Spatial { .. } => DataType::BinaryView,
            Self::Unknown | Self::Other(_) => DataType::Null,
            Self::Variant => DataType::Struct(Field::all_to_arrow(&Self::variant_parts())),
            Self::Struct(fields) => DataType::Struct(Field::all_to_arrow(fields)),
            Self::List(element) => DataType::List(element.to_arrow()),
            Self::Map(parts) => {
                let entry = DataType::Struct(Field::all_to_arrow(&**parts));
                DataType::Map(Arc::new(ArrowField::new("key_value", entry, false)), false)
            }
        }
    }

    /// The two parts of a variant. They have no field ids.
    pub(crate) fn variant_parts() -> [Field; 2] {
        ["metadata", "value"].map(|name| Field {
            required: true,
            ..Field::optional(0, name, Self::Binary)
        })
    }

    /// Whether icefront knows what the values mean, at every depth.
    pub(crate) fn is_decoded(&self) -> bool {
        match self {
            Self::Unknown | Self::Variant | Self::Spatial { .. } | Self::Other(_) => false,
            Self::Struct(fields) => fields.iter().all(|field| field.kind.is_decoded()),
            Self::List(element) => element.kind.is_decoded(),
            Self::Map(parts) => parts.iter().all(|part| part.kind.is_decoded()),
            _ => true,
        }
    }

    /// The fewest bytes that hold every decimal of this precision.
    pub(crate) fn decimal_bytes(precision: u8) -> u8 {
        let largest = 10u128.pow(precision.into()) - 1;
        (1..16)
            .find(|bytes| largest >> (8 * bytes - 1) == 0)
            .unwrap_or(16)
    }
}
