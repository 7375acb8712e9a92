//! Counts the NaNs in new data files whose writer did not.
//!
//! A column's bounds leave NaNs out, so without that count they cannot show that it is in a range.

use std::sync::Arc;

use arrow_array::ArrayRef;
use futures_util::{StreamExt, TryStreamExt, stream};
use icefront_core::catalog::Digest;
use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::{FileStats, Inspection};

use crate::TableFiles;
use crate::fault::{FileError, Result};
use crate::manifest::ManifestEntry;
use crate::read::{RowReader, ScanTask, leaf_values};
use crate::store::{Store, decoding};
use crate::table::Table;
use crate::write::count_nans;

const MAX_CONCURRENT_FILES: usize = 4;

impl TableFiles<'_> {
    /// The statistics of these files, with each count of NaNs that a rule needs.
    pub(super) async fn with_nan_counts(
        &self,
        metadata: &TableState,
        files: Vec<ManifestEntry>,
        inspection: &Inspection,
    ) -> Result<Vec<FileStats>> {
        let mut complete = Vec::new();
        let mut incomplete = Vec::new();
        for entry in files {
            let stats = entry.file.to_stats();
            match inspection.columns_to_search_for_nans(&stats) {
                ids if ids.is_empty() => complete.push(stats),
                ids => incomplete.push((entry, stats, ids)),
            }
        }
        if incomplete.is_empty() {
            return Ok(complete);
        }

        let table = Arc::new(Table::new(metadata)?);
        let search = |(entry, mut stats, ids): (ManifestEntry, FileStats, Vec<i64>)| {
            let table = table.clone();
            let known = self.files.cache.counts.clone();
            let dataset = self.permit.dataset().id;
            self.store.on_thread(move |store| {
                let entry = Arc::new(entry);
                for column in stats.columns.iter_mut().filter(|one| ids.contains(&one.id)) {
                    let key = (dataset, digest_of(&entry, column.id));
                    let count = || nans_in(store, &table, &entry, column.id);
                    column.nans = Some(known.get_or_insert_with(&key, count)?);
                }
                Ok(stats)
            })
        };
        let searches = stream::iter(incomplete).map(search);
        let counted: Vec<_> = searches
            .buffered(MAX_CONCURRENT_FILES)
            .try_collect()
            .await?;
        complete.extend(counted);
        Ok(complete)
    }
}

/// Names a column of a file. A file that is mended and committed again has another snapshot.
fn digest_of(entry: &ManifestEntry, id: i64) -> Digest {
    let numbers = [entry.snapshot_id.unwrap_or(0), id].map(i64::to_le_bytes);
    Digest::of(&[b"nans", entry.file.path.as_bytes(), numbers.as_flattened()])
}

fn nans_in(store: &Store, table: &Table, entry: &Arc<ManifestEntry>, id: i64) -> Result<u64> {
    let mut nans = 0;
    read_field(store, table, entry, id, |values| nans += count_nans(values))?;
    Ok(nans)
}

/// Gives `visit` all the values that a data file has of one field, whatever is deleted.
pub(super) fn read_field(
    store: &Store,
    table: &Table,
    entry: &Arc<ManifestEntry>,
    id: i64,
    mut visit: impl FnMut(&ArrayRef),
) -> Result<()> {
    let lacking = || FileError::Invalid(format!("the table has no field {id}"));
    let id = i32::try_from(id).map_err(|_| lacking())?;
    let column = table.column_of_only(id).ok_or_else(lacking)?;
    let task = ScanTask {
        data: entry.clone(),
        deletes: Vec::new(),
    };

    for batch in RowReader::new(store, table, vec![column.clone()]).open(&task)? {
        let batch = batch?;
        let values = decoding(&entry.file.path, || {
            leaf_values(batch.column(0), &column, id)
        })?;
        visit(&values);
    }
    Ok(())
}
