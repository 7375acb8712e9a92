//! The value of a field that a file lacks, as an array of one.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow_array::{
    Array, ArrayRef, BinaryViewArray, BooleanArray, Decimal128Array, FixedSizeBinaryArray,
    Float64Array, Int32Array, Int64Array, ListArray, MapArray, StringArray, StructArray,
    new_empty_array, new_null_array,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::DataType;
use arrow_select::concat::concat;
use serde_json::Value;
use uuid::Uuid;

use super::convert::{cast_exactly, with_type};
use crate::table::{Field, Scalar, Type};

/// A field's initial default, or null.
pub(super) fn initial_value(field: &Field) -> Result<ArrayRef> {
    let json = field.initial_default.as_ref().unwrap_or(&Value::Null);
    if let Type::Other(kind) = &field.kind {
        bail!("icefront does not know its type {kind}");
    }
    let may_be_null = !field.required || matches!(field.kind, Type::Unknown);
    ensure!(
        may_be_null || !json.is_null(),
        "that is required, and has no default"
    );
    from_json(json, &field.kind).context("its default cannot be read")
}

/// What each repeat of an array's one value takes.
pub(super) fn bytes_per_row(value: &dyn Array) -> usize {
    match value.data_type() {
        DataType::Utf8View | DataType::BinaryView => size_of::<u128>(),
        _ => value.to_data().get_slice_memory_size().unwrap_or(0),
    }
}

/// A partition's value.
pub(crate) fn from_scalar(value: &Scalar, kind: &Type) -> Result<ArrayRef> {
    let target = kind.to_arrow();
    let plain: ArrayRef = match (value, &target) {
        (Scalar::Null, _) => new_null_array(&target, 1),
        (Scalar::Integer(value), DataType::Boolean) => {
            Arc::new(BooleanArray::from(vec![*value != 0]))
        }
        (Scalar::Integer(value), DataType::Decimal128(..)) => {
            Arc::new(Decimal128Array::from(vec![*value]).with_data_type(target.clone()))
        }
        (Scalar::Integer(value), DataType::Int32 | DataType::Date32) => {
            Arc::new(Int32Array::from(vec![i32::try_from(*value)?]))
        }
        (Scalar::Integer(value), _) => {
            let value = Int64Array::from(vec![i64::try_from(*value)?]);
            with_type(&value, target.clone())?
        }
        (Scalar::Float(bits), _) => Arc::new(Float64Array::from(vec![f64::from_bits(*bits)])),
        (Scalar::Bytes(bytes), DataType::FixedSizeBinary(length)) => {
            let one = [Some(bytes)].into_iter();
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(
                one, *length,
            )?)
        }
        (Scalar::Bytes(bytes), _) => Arc::new(BinaryViewArray::from(vec![&bytes[..]])),
    };
    cast_exactly(&plain, &target)
}

/// A value in the specification's JSON form.
fn from_json(json: &Value, kind: &Type) -> Result<ArrayRef> {
    let target = kind.to_arrow();
    let text = json
        .as_str()
        .map_or_else(|| json.to_string(), str::to_owned);
    match (kind, &target) {
        _ if json.is_null() => Ok(new_null_array(&target, 1)),
        (Type::Uuid, _) => from_scalar(&Scalar::Bytes(text.parse::<Uuid>()?.into()), kind),
        (Type::Fixed(_) | Type::Binary, _) => from_scalar(&Scalar::Bytes(hex::decode(text)?), kind),
        (Type::Struct(fields), DataType::Struct(arrow_fields)) => {
            ensure!(json.is_object(), "a struct's is no object");
            let value_of = |field: &Field| match json.get(field.id.to_string()) {
                Some(json) => from_json(json, &field.kind),
                None => initial_value(field),
            };
            let values = fields.iter().map(value_of).collect::<Result<_>>()?;
            let one = StructArray::try_new_with_length(arrow_fields.clone(), values, None, 1);
            Ok(Arc::new(one?))
        }
        (Type::List(element), DataType::List(arrow_element)) => {
            let items = items_from_json(json, &element.kind)?;
            let offsets = OffsetBuffer::from_lengths([items.len()]);
            Ok(Arc::new(ListArray::try_new(
                arrow_element.clone(),
                offsets,
                items,
                None,
            )?))
        }
        (Type::Map(parts), DataType::Map(entry, _)) => {
            let keys = items_from_json(&json["keys"], &parts[0].kind)?;
            let values = items_from_json(&json["values"], &parts[1].kind)?;
            let fields = Field::all_to_arrow(&**parts);
            let entries = StructArray::try_new(fields, vec![keys, values], None)?;
            let offsets = OffsetBuffer::from_lengths([entries.len()]);
            Ok(Arc::new(MapArray::try_new(
                entry.clone(),
                offsets,
                entries,
                None,
                false,
            )?))
        }
        _ if !kind.is_decoded() => bail!("its type can have no default but null"),
        _ => cast_exactly(&StringArray::from(vec![text]), &target),
    }
}

fn items_from_json(json: &Value, kind: &Type) -> Result<ArrayRef> {
    let items = json.as_array().context("a list's is no array")?.iter();
    let items: Vec<_> = items
        .map(|item| from_json(item, kind))
        .collect::<Result<_>>()?;
    if items.is_empty() {
        return Ok(new_empty_array(&kind.to_arrow()));
    }
    let items: Vec<&dyn Array> = items.iter().map(AsRef::as_ref).collect();
    Ok(concat(&items)?)
}
