//! Makes a Parquet file's schema out of the flat list of fields in its footer.
//!
//! Only the annotations that change how values are decoded are kept. So a column with any other,
//! such as a UUID, JSON or a geometry, is read as its bytes.

use std::slice::Iter;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow_schema::{DataType, FieldRef, Fields};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{SchemaDescriptor, Type};

use super::thrift::{Kind, Thrift};
use crate::store::Held;

const MAX_DEPTH: usize = 64;
const MAX_FIXED_BYTES: i32 = 1 << 20;
const INT96: u8 = 3;

/// One field of the schema. Those inside a group follow it.
#[derive(Default)]
pub(super) struct Element {
    pub name: String,
    physical: Option<u8>,
    length: i32,
    repetition: u8,
    children: usize,
    id: Option<i32>,
    /// The older form of annotation, and the two numbers of a decimal in it.
    converted: Option<u8>,
    scale: i32,
    precision: i32,
    logical: Option<LogicalType>,
}

impl Element {
    pub fn decode(thrift: &mut Thrift<'_>, kind: Kind) -> Result<Self> {
        let mut it = Self::default();
        thrift.fields(kind, |thrift, id, kind| {
            match id {
                1 => it.physical = Some(thrift.integer(kind)?),
                2 => it.length = thrift.integer(kind)?,
                3 => it.repetition = thrift.integer(kind)?,
                4 => it.name = str::from_utf8(thrift.binary(kind)?)?.into(),
                5 => it.children = thrift.integer(kind)?,
                6 => it.converted = Some(thrift.integer(kind)?),
                7 => it.scale = thrift.integer(kind)?,
                8 => it.precision = thrift.integer(kind)?,
                9 => it.id = Some(thrift.integer(kind)?),
                10 => it.logical = decode_logical(thrift, kind)?,
                _ => thrift.skip(kind)?,
            }
            Ok(())
        })?;
        Ok(it)
    }

    /// The annotation in its newer form, whichever the file has.
    fn annotation(&self) -> Option<LogicalType> {
        let integer = |position: u8, is_signed| LogicalType::Integer {
            bit_width: 8 << position,
            is_signed,
        };
        self.logical.clone().or(match self.converted {
            Some(0) => Some(LogicalType::String),
            Some(1) => Some(LogicalType::Map),
            Some(3) => Some(LogicalType::List),
            Some(5) => Some(LogicalType::Decimal {
                scale: self.scale,
                precision: self.precision,
            }),
            Some(6) => Some(LogicalType::Date),
            Some(7) => Some(time(TimeUnit::MILLIS)),
            Some(8) => Some(time(TimeUnit::MICROS)),
            Some(9) => Some(timestamp(TimeUnit::MILLIS)),
            Some(10) => Some(timestamp(TimeUnit::MICROS)),
            Some(number @ 11..=14) => Some(integer(number - 11, false)),
            _ => None,
        })
    }

    fn to_leaf(&self, number: u8, repetition: Repetition) -> Result<Type> {
        let (physical, length) = match number {
            0 => (Physical::BOOLEAN, -1),
            1 => (Physical::INT32, -1),
            2 => (Physical::INT64, -1),
            INT96 => (Physical::FIXED_LEN_BYTE_ARRAY, 12),
            4 => (Physical::FLOAT, -1),
            5 => (Physical::DOUBLE, -1),
            6 => (Physical::BYTE_ARRAY, -1),
            7 if (1..=MAX_FIXED_BYTES).contains(&self.length) => {
                (Physical::FIXED_LEN_BYTE_ARRAY, self.length)
            }
            _ => bail!("its column {:?} has no type that can be read", self.name),
        };
        let annotation = self.annotation().filter(|_| number != INT96);
        let mut leaf = Type::primitive_type_builder(&self.name, physical)
            .with_repetition(repetition)
            .with_length(length)
            .with_id(self.id);
        if let Some(LogicalType::Decimal { scale, precision }) = annotation {
            leaf = leaf.with_scale(scale).with_precision(precision);
        }
        Ok(leaf.with_logical_type(annotation).build()?)
    }
}

/// Whether a time is adjusted to UTC does not change its number, so it is not kept.
fn time(unit: TimeUnit) -> LogicalType {
    LogicalType::Time {
        is_adjusted_to_u_t_c: false,
        unit,
    }
}

fn timestamp(unit: TimeUnit) -> LogicalType {
    LogicalType::Timestamp {
        is_adjusted_to_u_t_c: false,
        unit,
    }
}

fn decode_logical(thrift: &mut Thrift<'_>, kind: Kind) -> Result<Option<LogicalType>> {
    let mut logical = None;
    thrift.fields(kind, |thrift, which, kind| {
        // Each annotation is a struct of up to two numbers, a flag and a unit.
        let mut numbers = [0i32; 2];
        let mut flag = false;
        let mut unit = None;
        thrift.fields(kind, |thrift, id, kind| match (id, kind) {
            (_, Kind::True | Kind::False) => {
                flag = kind == Kind::True;
                Ok(())
            }
            (1, Kind::Byte | Kind::I32) => thrift.integer(kind).map(|n| numbers[0] = n),
            (2, Kind::I32) => thrift.integer(kind).map(|n| numbers[1] = n),
            (2, Kind::Struct) => thrift.fields(kind, |thrift, id, kind| {
                unit = match id {
                    1 => Some(TimeUnit::MILLIS),
                    2 => Some(TimeUnit::MICROS),
                    3 => Some(TimeUnit::NANOS),
                    _ => None,
                };
                thrift.skip(kind)
            }),
            _ => thrift.skip(kind),
        })?;

        let unit = || unit.context("it has a time in an unknown unit");
        logical = match which {
            1 => Some(LogicalType::String),
            2 => Some(LogicalType::Map),
            3 => Some(LogicalType::List),
            5 => Some(LogicalType::Decimal {
                scale: numbers[0],
                precision: numbers[1],
            }),
            6 => Some(LogicalType::Date),
            7 => Some(time(unit()?)),
            8 => Some(timestamp(unit()?)),
            10 if !flag => Some(LogicalType::Integer {
                bit_width: numbers[0].try_into()?,
                is_signed: false,
            }),
            11 => Some(LogicalType::Unknown),
            15 => Some(LogicalType::Float16),
            _ => None,
        };
        Ok(())
    })?;
    Ok(logical)
}

/// Returns the schema, and the positions of its leaf columns of the type INT96.
pub(super) fn build(
    elements: &[Element],
    held: &mut Held,
) -> Result<(SchemaDescriptor, Vec<usize>)> {
    let (root, rest) = elements.split_first().context("it has no schema")?;
    let mut builder = Builder {
        elements: rest.iter(),
        leaves: 0,
        int96_leaves: Vec::new(),
        held,
    };
    let fields = builder.children(root.children, 0, 0)?;
    let root = Type::group_type_builder("table").with_fields(fields);
    let schema = SchemaDescriptor::new(Arc::new(root.build()?));
    Ok((schema, builder.int96_leaves))
}

struct Builder<'a> {
    elements: Iter<'a, Element>,
    leaves: usize,
    int96_leaves: Vec<usize>,
    held: &'a mut Held,
}

impl Builder<'_> {
    /// `path_bytes` is the length of the names of the groups around these fields.
    fn children(
        &mut self,
        count: usize,
        depth: usize,
        path_bytes: usize,
    ) -> Result<Vec<Arc<Type>>> {
        ensure!(depth <= MAX_DEPTH, "its schema is too deep");
        let mut fields = Vec::new();
        for _ in 0..count {
            fields.push(Arc::new(self.field(depth, path_bytes)?));
        }
        Ok(fields)
    }

    fn field(&mut self, depth: usize, path_bytes: usize) -> Result<Type> {
        const MAP_KEY_VALUE: u8 = 2;
        let element = self.elements.next().context("its schema ends too soon")?;
        let repetition = match element.repetition {
            0 => Repetition::REQUIRED,
            1 => Repetition::OPTIONAL,
            _ => Repetition::REPEATED,
        };
        if let Some(physical) = element.physical.filter(|_| element.children == 0) {
            // The crate gives each leaf a copy of its whole path.
            self.held.grow(2 * path_bytes)?;
            if physical == INT96 {
                self.int96_leaves.push(self.leaves);
            }
            self.leaves += 1;
            return element.to_leaf(physical, repetition);
        }

        let path_bytes = path_bytes + size_of::<String>() + element.name.len();
        let mut group = Type::group_type_builder(&element.name)
            .with_repetition(repetition)
            .with_id(element.id)
            .with_logical_type(element.annotation())
            .with_fields(self.children(element.children, depth + 1, path_bytes)?);
        if element.converted == Some(MAP_KEY_VALUE) {
            group = group.with_converted_type(ConvertedType::MAP_KEY_VALUE);
        }
        Ok(group.build()?)
    }
}

/// The Arrow types that a file's columns are decoded to.
pub(super) fn to_arrow(schema: &SchemaDescriptor) -> Result<Fields> {
    let plain = parquet_to_arrow_schema(schema, None)?;
    Ok(plain.fields().iter().map(with_views).collect())
}

/// The same field, with its text and bytes held as views.
fn with_views(field: &FieldRef) -> FieldRef {
    let kind = match field.data_type() {
        DataType::Utf8 => DataType::Utf8View,
        DataType::Binary => DataType::BinaryView,
        DataType::List(element) => DataType::List(with_views(element)),
        DataType::Map(entry, is_sorted) => DataType::Map(with_views(entry), *is_sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(with_views).collect()),
        _ => return field.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(kind))
}
