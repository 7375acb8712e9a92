//! Writes the live rows of a group of data files anew, and counts them before and after.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::BooleanArray;
use arrow_array::RecordBatch;
use arrow_select::filter::filter_record_batch;
use icefront_runtime::config;

use super::groups::Group;
use super::sorter::Sorter;
use crate::TableFiles;
use crate::fault::{FileError, Result};
use crate::filter::RowFilter;
use crate::manifest::{DataFile, ManifestEntry};
use crate::read::{RowReader, ScanTask};
use crate::store::Store;
use crate::table::Field;
use crate::write::DataWriter;

/// How many files are opened at once, so that a far store is not waited for file by file.
const READ_AHEAD: usize = 32;

/// A group, and the files that have its live rows. No snapshot has those yet.
pub struct Rewritten {
    pub group: Group,
    pub(super) files: Vec<DataFile>,
}

impl TableFiles<'_> {
    /// Adds one to `files_done` for each file that it has read.
    pub async fn rewrite(&self, group: Group, files_done: Arc<AtomicU64>) -> Result<Rewritten> {
        let rewrite = move |store: &Store| {
            let files = group.rewrite(store, &files_done)?;
            Ok(Rewritten { group, files })
        };
        self.store.afresh().on_thread(rewrite).await
    }
}

impl Group {
    fn rewrite(&self, store: &Store, files_done: &AtomicU64) -> Result<Vec<DataFile>> {
        let mut columns = Field::stored(self.table.columns());
        if self.table.format_version >= 3 {
            columns.extend(Field::row_lineage());
        }
        let memory = config::bytes(store.allowance.limits.max_bytes);
        let tested = self
            .erasing
            .as_ref()
            .map_or(&[][..], |filter| &filter.columns);
        let mut reader = RowReader::new(store, &self.table, [&columns, tested].concat());
        let mut writer = DataWriter::new(store, &self.table, columns, &self.partition)?;
        writer.limit_row_groups(memory / 4);
        // Several files always become one, so that no compaction can go round in circles.
        if self.files() > 1 {
            writer.keep_to_one_file();
        }

        let order = self.sort_order.as_deref();
        let sorter = order.map(|order| Sorter::new(order, memory / 4));
        let mut sorter = sorter.transpose().map_err(cannot_sort)?;
        let mut rows_kept = 0;
        let mut take = |mut batch: RecordBatch| {
            if let Some(filter) = &self.erasing {
                batch = without_matches(&batch, filter).map_err(|error| {
                    FileError::Invalid(format!("its rows cannot be tested: {error}"))
                })?;
            }
            rows_kept += batch.num_rows() as u64;
            match &mut sorter {
                Some(sorter) => sorter.add(batch).map_err(cannot_sort),
                None => writer.write(&batch),
            }
        };
        for tasks in self.tasks.chunks(READ_AHEAD) {
            store.read_ahead(tasks.iter().map(|task| task.data.file.path.as_str()))?;
            for task in tasks {
                read_whole(&mut reader, task, &mut take)?;
                files_done.fetch_add(1, Ordering::Relaxed);
            }
        }
        if let Some(sorter) = sorter {
            let sorting = sorter.finish(&mut |batch| Ok(writer.write(batch)?));
            sorting.map_err(cannot_sort)?;
        }

        let mut files = writer.finish()?;
        for file in &mut files {
            file.sort_order_id = order.map(|order| order.id);
        }
        let rows_stored = self.count_stored(store, &files)?;
        if rows_stored != rows_kept {
            return Err(FileError::Invalid(format!(
                "{rows_kept} rows were read, and the new files have {rows_stored}"
            )));
        }
        Ok(files)
    }

    /// Counts the rows of the new files, as the store has them.
    fn count_stored(&self, store: &Store, files: &[DataFile]) -> Result<u64> {
        let mut reader = RowReader::new(store, &self.table, Vec::new());
        let count = |file: &DataFile| {
            let data = Arc::new(ManifestEntry {
                spec_id: self.partition.spec_id,
                file: file.clone(),
                ..ManifestEntry::default()
            });
            let deletes = Vec::new();
            read_whole(&mut reader, &ScanTask { data, deletes }, &mut |_| Ok(()))
        };
        files.iter().map(count).sum()
    }
}

/// Gives a file's live rows to `take`, and returns their number. The file must have as many rows as
/// its manifest says.
pub(crate) fn read_whole(
    reader: &mut RowReader<'_>,
    task: &ScanTask,
    take: &mut dyn FnMut(RecordBatch) -> Result<()>,
) -> Result<u64> {
    let mut batches = reader.open(task)?;
    let mut live_rows = 0;
    for batch in &mut batches {
        let batch = batch?;
        live_rows += batch.num_rows() as u64;
        take(batch)?;
    }

    let file = &task.data.file;
    let found = batches.rows_passed();
    if found != file.rows {
        let reason = format!("it has {found} rows, and its manifest says {}", file.rows);
        return Err(FileError::unreadable(&file.path, reason));
    }
    Ok(live_rows)
}

/// The rows for which a filter is not true. The batch ends with its columns, which are left out.
fn without_matches(batch: &RecordBatch, filter: &RowFilter) -> anyhow::Result<RecordBatch> {
    let width = batch.num_columns() - filter.columns.len();
    let matches = filter.evaluate(&batch.columns()[width..], batch.num_rows())?;
    let is_kept: BooleanArray = matches
        .iter()
        .map(|truth| Some(truth != Some(true)))
        .collect();
    Ok(filter_record_batch(
        &batch.project(&(0..width).collect::<Vec<_>>())?,
        &is_kept,
    )?)
}

/// A fault of the writer stays what it is.
fn cannot_sort(error: anyhow::Error) -> FileError {
    let other = |error| FileError::Invalid(format!("its rows cannot be sorted: {error}"));
    error.downcast().unwrap_or_else(other)
}
