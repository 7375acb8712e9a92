//! The statistics of the rows that deletes leave. A manifest's still count the deleted ones.

use std::sync::Arc;

use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::{FileStats, Inspection};

use super::metrics_for;
use crate::TableFiles;
use crate::fault::Result;
use crate::read::{DeleteIndex, RowReader};
use crate::table::Table;
use crate::write::measure;

impl TableFiles<'_> {
    /// Each data file of a snapshot. One that has deletes and does not pass is measured anew.
    pub async fn live_stats(
        &self,
        metadata: &TableState,
        snapshot_id: i64,
        inspection: &Inspection,
    ) -> Result<Vec<FileStats>> {
        let list = self.manifest_list(metadata, Some(snapshot_id)).await?;
        let (delete_manifests, data_manifests): (Vec<_>, Vec<_>) = list
            .with_live_files()
            .partition(|manifest| manifest.has_deletes);
        let delete_files = self.committed_entries(&delete_manifests).await?;
        let data_files = self
            .store
            .live_entries(&data_manifests, &metrics_for(inspection))
            .await?;
        let data_files = self
            .with_true_bounds(metadata, data_files, inspection)
            .await?;
        let mut measured: Vec<_> = data_files
            .iter()
            .map(|entry| entry.file.to_stats())
            .collect();
        let passes: Vec<_> = measured
            .iter()
            .map(|file| inspection.accepts(&[file]))
            .collect();

        let table = Table::new(metadata)?;
        let ids = inspection.columns().unwrap_or_default();
        let remeasure = move |store: &_| {
            let mut deletes = DeleteIndex::default();
            for delete in delete_files.iter().flat_map(|entries| entries.iter()) {
                deletes.add(&table, delete.clone())?;
            }
            let mut columns = table.columns().to_vec();
            let holders: Vec<_> = ids
                .iter()
                .filter_map(|id| table.column_of_only((*id).try_into().ok()?))
                .collect();
            columns.retain(|column| holders.iter().any(|holder| holder.id == column.id));

            let mut reader = RowReader::new(store, &table, columns.clone());
            for ((entry, stats), passes) in data_files.into_iter().zip(&mut measured).zip(passes) {
                let task = deletes.task(&table, Arc::new(entry))?;
                if !passes && !task.deletes.is_empty() {
                    let mut file = task.data.file.clone();
                    (file.rows, file.columns) = measure(&table, &columns, reader.open(&task)?)?;
                    *stats = file.to_stats();
                }
            }
            measured.retain(|file| file.rows > 0);
            Ok(measured)
        };
        self.store.on_thread(remeasure).await
    }
}
