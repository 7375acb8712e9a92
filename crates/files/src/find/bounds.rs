//! Whether a manifest's entry shows a matching value itself, as a bound or as a partition.

use arrow_array::{Array, ArrayRef, UInt64Array, new_null_array};
use arrow_select::concat::concat;
use arrow_select::take::take;

use crate::filter::RowFilter;
use crate::manifest::DataFile;
use crate::read::scalar_to_array;
use crate::table::{Scalar, Table, Type};

/// The most combinations of the filter's columns' values that are tried.
const MAX_COMBINATIONS: usize = 4096;

/// Whether the filter is true for some combination of the values that an entry shows.
pub(super) fn shows_match(
    file: &DataFile,
    table: &Table,
    filter: &RowFilter,
) -> anyhow::Result<bool> {
    let mut columns = Vec::new();
    for field in filter.ids.iter().filter_map(|id| table.field(*id)) {
        let mut values = shown_values(file, table, field.id, &field.kind);
        if values.is_empty() {
            values.push(new_null_array(&field.kind.to_arrow(), 1));
        }
        columns.push(concat(
            &values.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
        )?);
    }
    if columns
        .iter()
        .all(|values| values.logical_null_count() == values.len())
    {
        return Ok(false);
    }

    let lengths = columns.iter().map(arrow_array::Array::len);
    let rows = lengths.fold(1, usize::saturating_mul).min(MAX_COMBINATIONS);
    let mut period = 1;
    for values in &mut columns {
        let positions = (0..rows).map(|row| (row / period % values.len()) as u64);
        let combined = take(values, &UInt64Array::from_iter_values(positions), None)?;
        period = period.saturating_mul(values.len());
        *values = combined;
    }
    Ok(filter.evaluate_leaves(columns, rows)?.true_count() > 0)
}

/// Each value as an array of one. A bound that is no value of the type, such as text that was cut
/// within a character, is left out.
fn shown_values(file: &DataFile, table: &Table, id: i32, kind: &Type) -> Vec<ArrayRef> {
    let bounds = file
        .column(id)
        .into_iter()
        .flat_map(|column| [&column.lower, &column.upper])
        .flatten();
    let bounds = bounds.map(|bound| Scalar::from_bound(bound, kind));
    let identities = table.identity_partitions(id);
    let partitions = file
        .partition
        .iter()
        .filter(|part| part.field_id.is_some_and(|id| identities.contains(&id)));
    let values = bounds.chain(partitions.map(|part| part.value.clone().into_type(kind)));
    values
        .filter_map(|value| scalar_to_array(&value.ok()?, kind).ok())
        .collect()
}
