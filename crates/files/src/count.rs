//! Counts a snapshot's rows exactly, with its deletes applied, and the bytes of its files.

use icefront_core::protocol::table_state::TableState;

use crate::TableFiles;
use crate::fault::Result;
use crate::manifest::{FileFormat, listed_rows};
use crate::read::{DeleteIndex, RowReader, ScanTask};
use crate::table::Table;

impl TableFiles<'_> {
    /// The rows that a reader of a snapshot gets. Only the data files that have deletes are opened,
    /// and only the columns that equality deletes compare are read.
    pub async fn count_rows(&self, state: &TableState, snapshot_id: i64) -> Result<u64> {
        // Old snapshots are counted too, and their lists would push newer ones out of the cache.
        let list = self.store.read_list_of(state, snapshot_id).await?;
        let (delete_manifests, data_manifests): (Vec<_>, Vec<_>) = list
            .with_live_files()
            .partition(|manifest| manifest.has_deletes);
        if delete_manifests.is_empty()
            && let Some(rows) = listed_rows(data_manifests.iter().copied())
        {
            return Ok(rows);
        }

        let table = Table::new(state)?;
        let delete_files = self.committed_entries(&delete_manifests).await?;
        let data_files = self.committed_entries(&data_manifests).await?;
        let dataset = self.permit.dataset().id;
        let known = self.files.cache.counts.clone();
        let count = move |store: &_| {
            let mut deletes = DeleteIndex::default();
            for delete in delete_files.iter().flat_map(|entries| entries.iter()) {
                deletes.add(&table, delete.clone())?;
            }

            let mut reader = RowReader::new(store, &table, Vec::new());
            let mut total = 0u64;
            for data in data_files.iter().flat_map(|entries| entries.iter()) {
                let task = deletes.task(&table, data.clone())?;
                let rows = if let Some(rows) = rows_by_manifests(&task) {
                    rows
                } else {
                    let key = (dataset, task.digest());
                    known.get_or_insert_with(&key, || read(&mut reader, &task))?
                };
                total = total.saturating_add(rows);
            }
            Ok(total)
        };
        self.store.on_thread(count).await
    }

    /// The size of a snapshot's data files and delete files.
    pub async fn count_bytes(&self, state: &TableState, snapshot_id: i64) -> Result<u64> {
        let list = self.manifest_list(state, Some(snapshot_id)).await?;
        let manifests: Vec<_> = list.with_live_files().collect();
        let entries = self.committed_entries(&manifests).await?;
        let files = entries.iter().flat_map(|entries| entries.iter());
        // Many deletion vectors can share a file.
        let sizes = files.map(|entry| entry.file.content_size.unwrap_or(entry.file.size));
        Ok(sizes.fold(0, u64::saturating_add))
    }
}

/// The live rows of a data file, if its manifests are enough to tell.
fn rows_by_manifests(task: &ScanTask) -> Option<u64> {
    let rows = task.data.file.rows;
    match &task.deletes[..] {
        [] => Some(rows),
        [only] if only.file.format == FileFormat::Puffin => rows.checked_sub(only.file.rows),
        _ => None,
    }
}

fn read(reader: &mut RowReader<'_>, task: &ScanTask) -> Result<u64> {
    let batches = reader.open(task)?;
    batches.map(|batch| Ok(batch?.num_rows() as u64)).sum()
}
