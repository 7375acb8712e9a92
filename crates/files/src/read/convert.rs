//! Turns a decoded leaf column into the table's type.
//!
//! That takes the specification's promotions, and the other physical types that engines import
//! under a logical one. A value that does not fit is an error, and never a null. Only a time that
//! is finer than its column is rounded, down, as engines round it.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, FixedSizeBinaryArray, Int64Array, make_array, new_null_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, TimeUnit as ArrowUnit};

use crate::store::Store;
use crate::table::{TimeUnit, Type};

const NANOS_PER_DAY: i64 = 86_400_000_000_000;
/// The Julian day of 1970-01-01.
const EPOCH_DAY: i64 = 2_440_588;
const OUT_OF_RANGE: &str = "it has a time that its type cannot hold";

/// Casts, and fails for a value that the target cannot hold.
pub(super) fn cast_exactly(values: &dyn Array, target: &DataType) -> Result<ArrayRef> {
    let options = CastOptions {
        safe: false,
        ..CastOptions::default()
    };
    Ok(cast_with_options(values, target, &options)?)
}

pub(super) fn convert(values: &ArrayRef, kind: &Type, store: &Store) -> Result<ArrayRef> {
    use DataType::{BinaryView, FixedSizeBinary, Float16, Float32, Int32, Int64, Utf8View};

    let target = kind.to_arrow();
    let source = values.data_type();
    if *source == target {
        return Ok(values.clone());
    }
    // A `fixed` takes its whole length even for a null.
    let _room = match target {
        FixedSizeBinary(length) => {
            let size = values.len().saturating_mul(length.unsigned_abs() as usize);
            Some(store.allowance.hold(size)?)
        }
        _ => None,
    };

    match (source, kind) {
        (DataType::Null, _) | (_, Type::Unknown) => Ok(new_null_array(&target, values.len())),
        (_, Type::Int | Type::Long) if source.is_integer() => cast_exactly(values, &target),
        (
            DataType::Decimal128(_, stored) | DataType::Decimal256(_, stored),
            Type::Decimal { scale, .. },
        ) if stored <= scale => cast_exactly(values, &target),
        (Float16 | Float32, Type::Float | Type::Double)
        | (Int32, Type::Date)
        | (BinaryView, Type::String)
        | (Utf8View | FixedSizeBinary(_), Type::Binary | Type::Spatial { .. }) => {
            let values = match source {
                FixedSizeBinary(_) => &cast_exactly(values, &DataType::Binary)?,
                _ => values,
            };
            cast_exactly(values, &target)
        }
        (BinaryView, Type::Uuid | Type::Fixed(_)) if let FixedSizeBinary(length) = target => {
            let values = values.as_binary_view().iter();
            let fixed = FixedSizeBinaryArray::try_from_sparse_iter_with_size(values, length)?;
            Ok(Arc::new(fixed))
        }
        (Int64, Type::Time | Type::Timestamp { .. }) => with_type(values.as_primitive(), target),
        (DataType::Time32(stored) | DataType::Time64(stored), Type::Time) => {
            rescale(values, nanos_in(*stored), TimeUnit::Micros, target)
        }
        (DataType::Timestamp(stored, _), Type::Timestamp { unit, .. }) => {
            rescale(values, nanos_in(*stored), *unit, target)
        }
        (DataType::Date32, Type::Timestamp { unit, .. }) => {
            rescale(values, NANOS_PER_DAY, *unit, target)
        }
        _ => bail!("the file has {source}, which is not of the table's type"),
    }
}

fn nanos_in(unit: ArrowUnit) -> i64 {
    match unit {
        ArrowUnit::Second => 1_000_000_000,
        ArrowUnit::Millisecond => 1_000_000,
        ArrowUnit::Microsecond => 1000,
        ArrowUnit::Nanosecond => 1,
    }
}

/// Gives times that count in steps of `stored_nanos` another unit.
fn rescale(
    values: &ArrayRef,
    stored_nanos: i64,
    unit: TimeUnit,
    target: DataType,
) -> Result<ArrayRef> {
    let plain = match values.data_type().primitive_width() {
        Some(4) => cast_exactly(&cast_exactly(values, &DataType::Int32)?, &DataType::Int64)?,
        _ => cast_exactly(values, &DataType::Int64)?,
    };
    let plain = plain.as_primitive::<Int64Type>();
    let rescaled: Int64Array = if stored_nanos >= unit.nanos() {
        let factor = stored_nanos / unit.nanos();
        plain.try_unary(|value| value.checked_mul(factor).context(OUT_OF_RANGE))?
    } else {
        let divisor = unit.nanos() / stored_nanos;
        plain.unary(|value| value.div_euclid(divisor))
    };
    with_type(&rescaled, target)
}

/// The same numbers, as times or timestamps.
pub(super) fn with_type(values: &Int64Array, target: DataType) -> Result<ArrayRef> {
    let data = values.to_data().into_builder().data_type(target).build()?;
    Ok(make_array(data))
}

/// Converts old timestamps: the nanoseconds of a day in eight bytes, and its Julian number in four.
pub(super) fn from_int96(values: &ArrayRef, kind: &Type) -> Result<ArrayRef> {
    let Type::Timestamp { unit, .. } = kind else {
        bail!("the file has a timestamp, which is not of the table's type");
    };
    let to_time = |bytes: &[u8]| {
        let (nanos, day) = bytes.split_at(8);
        let nanos = i64::from_le_bytes(nanos.try_into()?);
        let days = i64::from(i32::from_le_bytes(day.try_into()?)) - EPOCH_DAY;
        match unit {
            // Spark's own sum overflows when it writes the last years, so it must here too.
            TimeUnit::Micros => {
                let micros = days.wrapping_mul(NANOS_PER_DAY / 1000);
                Ok(micros.wrapping_add(nanos / 1000))
            }
            TimeUnit::Nanos => {
                let sum = i128::from(days) * i128::from(NANOS_PER_DAY) + i128::from(nanos);
                i64::try_from(sum).context(OUT_OF_RANGE)
            }
        }
    };
    let values = values.as_fixed_size_binary().iter();
    let times = values.map(|bytes| bytes.map(to_time).transpose());
    with_type(&times.collect::<Result<_>>()?, kind.to_arrow())
}
