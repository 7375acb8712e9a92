//! The Parquet schema that the table specification gives to Iceberg's types.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use parquet::basic::{
    EdgeInterpolationAlgorithm, LogicalType, Repetition, TimeUnit as ParquetUnit, Type as Physical,
};
use parquet::schema::types::{SchemaDescriptor, Type as ParquetType, TypePtr};

use crate::table::{Field, TimeUnit, Type};

pub(super) fn to_parquet(columns: &[Field]) -> Result<SchemaDescriptor> {
    ensure!(!columns.is_empty(), "there are none");
    let root = ParquetType::group_type_builder("table").with_fields(all_fields(columns)?);
    Ok(SchemaDescriptor::new(Arc::new(root.build()?)))
}

fn all_fields(fields: &[Field]) -> Result<Vec<TypePtr>> {
    let with_id = |field| to_field(field, Some(field.id));
    fields.iter().map(with_id).collect()
}

fn to_field(field: &Field, id: Option<i32>) -> Result<TypePtr> {
    let repetition = if field.to_arrow().is_nullable() {
        Repetition::OPTIONAL
    } else {
        Repetition::REQUIRED
    };
    let repeated = |name, fields: &[Field]| {
        let group = ParquetType::group_type_builder(name)
            .with_repetition(Repetition::REPEATED)
            .with_fields(all_fields(fields)?);
        anyhow::Ok(vec![Arc::new(group.build()?)])
    };

    let (logical, fields) = match &field.kind {
        Type::Struct(fields) => {
            let name = &field.name;
            ensure!(!fields.is_empty(), "the struct {name:?} has no fields");
            (None, all_fields(fields)?)
        }
        Type::List(element) => {
            let fields = repeated("list", std::slice::from_ref(element))?;
            (Some(LogicalType::List), fields)
        }
        Type::Map(parts) => (Some(LogicalType::Map), repeated("key_value", &**parts)?),
        Type::Variant => {
            let parts = Type::variant_parts();
            let parts = parts.iter().map(|part| to_field(part, None));
            let logical = LogicalType::Variant {
                specification_version: Some(1),
            };
            (Some(logical), parts.collect::<Result<_>>()?)
        }
        _ => return to_leaf(field, repetition, id),
    };
    let group = ParquetType::group_type_builder(&field.name)
        .with_repetition(repetition)
        .with_id(id)
        .with_logical_type(logical)
        .with_fields(fields);
    Ok(Arc::new(group.build()?))
}

fn to_leaf(field: &Field, repetition: Repetition, id: Option<i32>) -> Result<TypePtr> {
    let leaf = |physical, logical| {
        ParquetType::primitive_type_builder(&field.name, physical).with_logical_type(logical)
    };
    let fixed = |length, logical| leaf(Physical::FIXED_LEN_BYTE_ARRAY, logical).with_length(length);

    let builder = match &field.kind {
        Type::Boolean => leaf(Physical::BOOLEAN, None),
        Type::Int => leaf(Physical::INT32, None),
        Type::Long => leaf(Physical::INT64, None),
        Type::Float => leaf(Physical::FLOAT, None),
        Type::Double => leaf(Physical::DOUBLE, None),
        Type::Decimal { precision, scale } => {
            let logical = Some(LogicalType::Decimal {
                scale: (*scale).into(),
                precision: (*precision).into(),
            });
            let builder = match precision {
                ..=9 => leaf(Physical::INT32, logical),
                10..=18 => leaf(Physical::INT64, logical),
                _ => fixed(Type::decimal_bytes(*precision).into(), logical),
            };
            let builder = builder.with_precision((*precision).into());
            builder.with_scale((*scale).into())
        }
        Type::Date => leaf(Physical::INT32, Some(LogicalType::Date)),
        Type::Time => {
            let logical = LogicalType::Time {
                is_adjusted_to_u_t_c: false,
                unit: ParquetUnit::MICROS,
            };
            leaf(Physical::INT64, Some(logical))
        }
        Type::Timestamp { unit, in_utc } => {
            let logical = LogicalType::Timestamp {
                is_adjusted_to_u_t_c: *in_utc,
                unit: match unit {
                    TimeUnit::Micros => ParquetUnit::MICROS,
                    TimeUnit::Nanos => ParquetUnit::NANOS,
                },
            };
            leaf(Physical::INT64, Some(logical))
        }
        Type::String => leaf(Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Type::Uuid => fixed(16, Some(LogicalType::Uuid)),
        Type::Fixed(length) => fixed(*length, None),
        Type::Binary => leaf(Physical::BYTE_ARRAY, None),
        Type::Unknown => leaf(Physical::INT32, Some(LogicalType::Unknown)),
        Type::Spatial {
            is_geography,
            crs,
            algorithm,
        } => {
            let crs = crs.clone();
            let logical = if *is_geography {
                let algorithm = algorithm.as_deref().map(to_algorithm).transpose()?;
                LogicalType::Geography { crs, algorithm }
            } else {
                LogicalType::Geometry { crs }
            };
            leaf(Physical::BYTE_ARRAY, Some(logical))
        }
        _ => bail!("icefront does not know the type of {:?}", field.name),
    };
    let builder = builder.with_repetition(repetition).with_id(id);
    Ok(Arc::new(builder.build()?))
}

fn to_algorithm(name: &str) -> Result<EdgeInterpolationAlgorithm> {
    Ok(name.to_ascii_uppercase().parse()?)
}
