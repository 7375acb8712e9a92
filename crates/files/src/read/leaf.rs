//! Takes the values of one field out of the structs that it is in.

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_select::nullif::nullif;

use crate::table::{Field, Type};

/// The values of the field `id`, which is `column` or lies in it. A null struct gives a null.
pub(crate) fn leaf_values(values: &ArrayRef, column: &Field, id: i32) -> Result<ArrayRef> {
    let Type::Struct(fields) = &column.kind else {
        return Ok(values.clone());
    };
    if column.id == id {
        return Ok(values.clone());
    }

    let holds_it = |field| Field::path_to(std::slice::from_ref(field), id).is_some();
    let position = fields.iter().position(holds_it);
    let position = position.context("a struct lacks a field")?;
    let inner = values.as_struct().column(position);
    let inner = leaf_values(inner, &fields[position], id)?;
    match values.nulls() {
        Some(nulls) => Ok(nullif(&inner, &BooleanArray::from(!nulls.inner()))?),
        None => Ok(inner),
    }
}
