//! Finds the columns that a dictionary would only make larger, such as ids.
//!
//! Parquet's writer finds that out once the dictionary is full, which costs as much time again as
//! writing the column does.

use std::collections::HashSet;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use parquet::file::properties::WriterProperties;

/// How many values must all differ. A column of 100,000 different ones seldom has so many in a row.
const SAMPLE_ROWS: usize = 2000;

/// Turns the dictionary off for each column that repeats no value in a file's first rows.
pub(super) fn without_useless_dictionaries(
    properties: &WriterProperties,
    first_rows: &RecordBatch,
) -> WriterProperties {
    let mut builder = properties.clone().into_builder();
    for (field, values) in first_rows
        .schema_ref()
        .fields()
        .iter()
        .zip(first_rows.columns())
    {
        if values.len() >= SAMPLE_ROWS && all_differ(&values.slice(0, SAMPLE_ROWS)) {
            builder = builder.set_column_dictionary_enabled(field.name().as_str().into(), false);
        }
    }
    builder.build()
}

fn all_differ(values: &ArrayRef) -> bool {
    let data = values.to_data();
    let distinct: HashSet<&[u8]> = if let Some(texts) = values.as_string_view_opt() {
        texts.bytes_iter().collect()
    } else if let Some(bytes) = values.as_binary_view_opt() {
        bytes.bytes_iter().collect()
    } else if let Some(width) = values.data_type().primitive_width() {
        let numbers = data.buffers()[0].chunks(width).skip(data.offset());
        numbers.take(values.len()).collect()
    } else {
        return false;
    };
    distinct.len() == values.len()
}
