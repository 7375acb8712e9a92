//! Takes a column's bounds from a new file's values, where common writers misstate them.
//!
//! DuckDB's bounds of timestamps in nanoseconds can be microseconds too high. pyarrow gives a row
//! group with very long text no bounds, and PyIceberg then takes the other groups' for the file's.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::{Content, Inspection};

use super::nans::read_field;
use crate::TableFiles;
use crate::fault::Result;
use crate::manifest::{DataFile, ManifestEntry};
use crate::table::Table;

/// The fields whose bounds a rule goes by, and that may be wrong for this file.
fn doubtful_fields(file: &DataFile, inspection: &Inspection) -> Vec<i32> {
    let fields = inspection.fields_with_ranges();
    let doubtful = fields.filter(|field| match &*field.primitive_type {
        "timestamp_ns" | "timestamptz_ns" => true,
        "string" => file.split_offsets.len() > 1,
        _ => false,
    });
    let ids = doubtful.filter_map(|field| field.id.try_into().ok());
    ids.filter(|_| file.content == Content::Data).collect()
}

/// The least and the greatest values so far.
#[derive(Default)]
struct Range {
    texts: Option<(String, String)>,
    times: Option<(i64, i64)>,
}

fn widen<T: Ord + Clone>(range: &mut Option<(T, T)>, values: impl Iterator<Item = T>) {
    for value in values {
        let (least, greatest) = range.take().unwrap_or((value.clone(), value.clone()));
        *range = Some((least.min(value.clone()), greatest.max(value)));
    }
}

impl Range {
    fn add(&mut self, values: &ArrayRef) {
        if let Some(texts) = values.as_string_view_opt() {
            let ends = [texts.iter().flatten().min(), texts.iter().flatten().max()];
            widen(
                &mut self.texts,
                ends.into_iter().flatten().map(str::to_owned),
            );
        } else if let Some(times) = values.as_primitive_opt::<TimestampNanosecondType>() {
            widen(&mut self.times, times.iter().flatten());
        }
    }

    /// In Iceberg's binary form.
    fn into_bounds(self) -> Option<(Vec<u8>, Vec<u8>)> {
        let binary = |time: i64| time.to_le_bytes().to_vec();
        let times = self
            .times
            .map(|(least, most)| (binary(least), binary(most)));
        times.or(self.texts.map(|(least, most)| (least.into(), most.into())))
    }
}

impl TableFiles<'_> {
    pub(super) async fn with_true_bounds(
        &self,
        metadata: &TableState,
        mut files: Vec<ManifestEntry>,
        inspection: &Inspection,
    ) -> Result<Vec<ManifestEntry>> {
        let of_entry = |entry: &ManifestEntry| doubtful_fields(&entry.file, inspection);
        let doubtful: Vec<_> = files.iter().map(of_entry).collect();
        if doubtful.iter().all(Vec::is_empty) {
            return Ok(files);
        }

        let table = Table::new(metadata)?;
        let measure = move |store: &_| {
            for (entry, ids) in files.iter_mut().zip(doubtful) {
                let stated = Arc::new(entry.clone());
                let columns = entry.file.columns.iter_mut();
                for column in columns.filter(|column| ids.contains(&column.id)) {
                    let mut range = Range::default();
                    read_field(store, &table, &stated, column.id.into(), |all| {
                        range.add(all);
                    })?;
                    (column.lower, column.upper) = range.into_bounds().unzip();
                }
            }
            Ok(files)
        };
        self.store.on_thread(measure).await
    }
}
